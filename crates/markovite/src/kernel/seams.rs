//! Runs a plan's pieces in lanes, and joins those of each long sequence exactly.
//!
//! A filter forgets its start. So a piece *assumes* the messages that reach it, from a guess run
//! over the steps just outside it, and *delivers* messages to its neighbours. Where the two differ,
//! the delivered one is assumed and the task runs again. The first piece assumes nothing, so when
//! every seam agrees, every message is true. A sequence whose seams do not settle, or whose numbers
//! fail the tests of [`super::range`], is given up, and its task runs again without it.

use std::sync::OnceLock;

use super::lanes::{Batch, Lane, Outcome, Pass, Runner, coincide, neutral_guess, read_message};
use super::plan::{Costs, Piece, Plan, group};
use super::problem::{Direction, Problem};
use super::range::{FULL, SEAM_FLOOR, TRUSTED, TRUSTED_PRODUCT};
use super::reader::BadValue;
use super::sink::Job;
use super::vector::{LANES, Row};
use crate::Statistics;

/// Messages that differ by less than this ratio agree. It bounds the relative error that a seam
/// adds to any probability, and that error fades as the chain forgets.
const TOLERANCE: f64 = 2e-11;
const MOST_ROUNDS: usize = 8;

/// The four messages that each piece of a cut sequence keeps.
#[derive(Clone, Copy)]
enum Slot {
    AssumedBefore,
    AssumedAfter,
    DeliveredLast,
    DeliveredFirst,
}

fn slot(states: usize, piece: usize, slot: Slot) -> std::ops::Range<usize> {
    let start = (4 * piece + slot as usize) * states;
    start..start + states
}

struct Task<'a> {
    pieces: std::ops::Range<usize>,
    /// What must be run again.
    pending: Option<Pass>,
    result: Result<Statistics, BadValue>,
    /// Viterbi's tables, if they are kept.
    runner: Option<Runner<'a>>,
}

struct Round<'a, 'r> {
    problem: &'a Problem<'a>,
    job: Job<'a>,
    given_up: &'r [bool],
    /// Zero after the first round, when the assumed messages come from the neighbours.
    warm_up: usize,
    guess: OnceLock<Vec<f64>>,
    /// Whether Viterbi's tables stay between rounds. A traceback is then so cheap to redo that
    /// it needs no warm-up, which matters when the pieces are short.
    keeps_tables: bool,
}

/// Sets each piece's `log`, and adds the sequences that were given up to `plan.solo`.
/// Returns each task's statistics.
pub fn run(problem: &Problem, job: Job, plan: &mut Plan) -> Result<Vec<Statistics>, BadValue> {
    let (states, cost) = (problem.states(), Costs::of(problem, job).batch);
    let longest = |batch: &[Piece]| batch.iter().map(|piece| piece.len).max().unwrap_or(0);
    let cycles: Vec<_> =
        plan.pieces.chunks(LANES).map(|batch| (longest(batch) + 8) * cost).collect();
    let mut tasks: Vec<_> = group(problem, job, &cycles)
        .into_iter()
        .map(|batches| batches.start * LANES..plan.pieces.len().min(batches.end * LANES))
        .map(|pieces| Task {
            pieces,
            pending: Some(Pass::Whole),
            result: Err(BadValue),
            runner: None,
        })
        .collect();
    let keeps_tables = matches!(job, Job::Decode(_))
        && plan.cut > 0
        && tasks.len() == cycles.len()
        && tasks.len() <= 2;
    let mut messages = vec![0.0; 4 * states * plan.cut];
    let mut given_up = vec![false; problem.data.sequences()];
    let mut misses = vec![usize::MAX; plan.cut];
    for number in 1.. {
        let warm_up = if number == 1 { plan.warm_up } else { 0 };
        let round = Round {
            problem,
            job,
            given_up: &given_up,
            warm_up,
            guess: OnceLock::new(),
            keeps_tables,
        };
        let (mut pieces, mut rest) = (&mut plan.pieces[..], &mut messages[..]);
        let mut pending = Vec::new();
        for task in &mut tasks {
            let own = pieces.split_off_mut(..task.pieces.len()).unwrap_or_default();
            let slots =
                rest.split_off_mut(..rest.len().min(4 * states * own.len())).unwrap_or_default();
            if task.pending.is_some() {
                pending.push((task, own, slots));
            }
        }
        problem.engine.for_each(pending.into_iter(), |(task, own, slots)| {
            task.result = round.run_task(task, own, slots)
        });
        if tasks.iter().any(|task| task.result.is_err()) {
            return Err(BadValue);
        }

        let already = plan.solo.len();
        let mut stale = Vec::new();
        let mut first = 0;
        for pieces in plan.pieces[..plan.cut].chunk_by(|a, b| a.sequence == b.sequence) {
            let (sequence, before) = (pieces[0].sequence, stale.len());
            if !given_up[sequence] {
                mend_seams(job, states, first..first + pieces.len(), &mut messages, &mut stale);
                // A chain that forgets mends most of its seams in each round.
                let missed = stale.len() - before;
                let stuck = missed > 0 && (number >= MOST_ROUNDS || missed > 2 + misses[first] / 2);
                misses[first] = missed;
                if stuck || pieces.iter().any(|piece| piece.log.is_nan()) {
                    stale.truncate(before);
                    plan.solo.push(sequence);
                }
            }
            first += pieces.len();
        }
        let whole = plan.pieces[plan.cut..].iter();
        plan.solo.extend(
            whole
                .filter(|piece| piece.log.is_nan() && !given_up[piece.sequence])
                .map(|piece| piece.sequence),
        );
        plan.solo[already..].iter().for_each(|&sequence| given_up[sequence] = true);
        if job.counts() && plan.solo.len() > already {
            // Other jobs' rows are simply written again; counts must be taken back.
            let mut fresh = plan.solo[already..].to_vec();
            fresh.sort_unstable();
            stale.extend(
                (0..plan.pieces.len())
                    .filter(|&at| fresh.binary_search(&plan.pieces[at].sequence).is_ok())
                    .map(|at| (at, Slot::AssumedBefore)),
            );
        }
        if stale.is_empty() {
            break;
        }
        for (piece, changed) in stale {
            let owner = tasks.partition_point(|task| task.pieces.end <= piece);
            let pending = &mut tasks[owner].pending;
            let traceback = keeps_tables
                && matches!(changed, Slot::AssumedAfter)
                && *pending != Some(Pass::Whole);
            *pending = Some(if traceback { Pass::Traceback } else { Pass::Whole });
        }
    }
    if keeps_tables {
        // So that each thread gets memory back for its next job.
        problem.engine.for_each(tasks.iter_mut(), |task| task.runner = None);
    }
    tasks.into_iter().map(|task| task.result).collect()
}

/// Makes each of one sequence's `pieces` assume what its neighbours delivered, where it did not,
/// and adds what changed to `stale`.
fn mend_seams(
    job: Job,
    states: usize,
    pieces: std::ops::Range<usize>,
    messages: &mut [f64],
    stale: &mut Vec<(usize, Slot)>,
) {
    for right in pieces.start + 1..pieces.end {
        let forward = (right - 1, Slot::DeliveredLast, right, Slot::AssumedBefore);
        let backward = (right, Slot::DeliveredFirst, right - 1, Slot::AssumedAfter);
        for (giver, delivered, taker, assumed) in
            [forward, backward].into_iter().take(1 + usize::from(job.looks_back()))
        {
            let (from, to) = (slot(states, giver, delivered), slot(states, taker, assumed));
            if !coincide(job, &messages[from.clone()], &messages[to.clone()], TOLERANCE) {
                messages.copy_within(from, to.start);
                stale.push((taker, assumed));
            }
        }
    }
}

impl<'a> Round<'a, '_> {
    fn run_task(
        &self,
        task: &mut Task<'a>,
        pieces: &mut [Piece],
        mut messages: &mut [f64],
    ) -> Result<Statistics, BadValue> {
        let mut runner = task.runner.take().unwrap_or_else(|| Runner::new(self.problem, self.job));
        let pending = task.pending.take().unwrap_or(Pass::Whole);
        for pieces in pieces.chunks_mut(LANES) {
            let slots = messages.len().min(4 * self.problem.states() * LANES);
            let messages = messages.split_off_mut(..slots).unwrap_or_default();
            let mut pass = pending;
            if self.warm_up > 0 && !messages.is_empty() {
                self.assume(&mut runner, Direction::Forward, pieces, messages)?;
                if self.keeps_tables {
                    // The next round brings the true last states.
                } else if let Job::Decode(_) = self.job {
                    // The best state before a seam depends on the scores there, so they come first.
                    runner.run(&self.batch(pieces, messages), Pass::Scores)?;
                    self.keep(runner.outcome.last.rows(), Slot::DeliveredLast, messages);
                    self.assume(
                        &mut Runner::new(self.problem, self.job),
                        Direction::Backward,
                        pieces,
                        messages,
                    )?;
                    pass = Pass::Traceback;
                } else if self.job.looks_back() {
                    self.assume(&mut runner, Direction::Backward, pieces, messages)?;
                }
            }
            runner.run(&self.batch(pieces, messages), pass)?;
            self.keep(runner.outcome.last.rows(), Slot::DeliveredLast, messages);
            self.keep(runner.outcome.first.rows(), Slot::DeliveredFirst, messages);
            self.judge(&runner.outcome, pieces);
        }
        if self.keeps_tables {
            task.runner = Some(runner);
            return Ok(Statistics::default());
        }
        Ok(runner.finish())
    }

    /// Finds the messages that reach a batch in `direction`, by running a guess over the steps
    /// next to each piece.
    fn assume(
        &self,
        runner: &mut Runner,
        direction: Direction,
        pieces: &[Piece],
        messages: &mut [f64],
    ) -> Result<(), BadValue> {
        let guess = &self.guess.get_or_init(|| neutral_guess(self.problem, self.job))[..];
        let batch = batch_of(pieces, |lane, piece| {
            let (rows, end) = (self.problem.data.sequence(piece.sequence), piece.start + piece.len);
            let (start, end) = match direction {
                Direction::Forward => {
                    (piece.start.saturating_sub(self.warm_up).max(rows.start), piece.start)
                }
                Direction::Backward => (end, rows.end.min(end + self.warm_up)),
            };
            let (before, after) = match (self.job, direction) {
                _ if start == end => return Lane::default(),
                (Job::Decode(_), Direction::Backward) => {
                    (Some(&messages[slot(guess.len(), lane, Slot::DeliveredLast)]), None)
                }
                _ => ((start > rows.start).then_some(guess), (end < rows.end).then_some(guess)),
            };
            Lane { sequence: piece.sequence, start, len: end - start, before, after }
        });
        runner.run(&batch, Pass::Message(direction))?;
        match direction {
            Direction::Forward => {
                self.keep(runner.outcome.last.rows(), Slot::AssumedBefore, messages)
            }
            Direction::Backward => {
                self.keep(runner.outcome.first.rows(), Slot::AssumedAfter, messages)
            }
        }
        Ok(())
    }

    /// Copies each lane of `rows` to one slot of its piece, if that has slots.
    fn keep(&self, rows: &[Row], which: Slot, messages: &mut [f64]) {
        for (lane, slots) in messages.chunks_exact_mut(4 * rows.len()).enumerate() {
            read_message(self.job, rows, lane, &mut slots[slot(rows.len(), 0, which)]);
        }
    }

    fn batch<'m>(&self, pieces: &[Piece], messages: &'m [f64]) -> Batch<'m> {
        batch_of(pieces, |lane, &Piece { sequence, start, len, .. }| {
            let rows = self.problem.data.sequence(sequence);
            let assumed = |which| &messages[slot(self.problem.states(), lane, which)];
            let before = (start > rows.start).then(|| assumed(Slot::AssumedBefore));
            let after = (start + len < rows.end).then(|| assumed(Slot::AssumedAfter));
            if self.given_up[sequence] {
                Lane::default()
            } else {
                Lane { sequence, start, len, before, after }
            }
        })
    }

    /// Sets each piece's `log`, if its numbers passed their test.
    fn judge(&self, outcome: &Outcome, pieces: &mut [Piece]) {
        for (lane, piece) in pieces.iter_mut().enumerate() {
            let continues =
                piece.start + piece.len < self.problem.data.sequence(piece.sequence).end;
            let log = if continues { outcome.continuing.0[lane] } else { outcome.ending.0[lane] };
            let trusted = match self.job {
                Job::Decode(_) => log.is_finite(),
                // What a seam's floor covers is tested by the next piece; anything more is not.
                Job::Score | Job::Filter(_) => {
                    outcome.lowest.0[lane] >= TRUSTED
                        && (!continues || outcome.top.0[lane] >= FULL / SEAM_FLOOR)
                }
                _ => outcome.lowest_product.0[lane] >= TRUSTED_PRODUCT,
            };
            piece.log = if trusted { log } else { f64::NAN };
        }
    }
}

#[inline(always)]
fn batch_of<'a>(pieces: &[Piece], lane: impl Fn(usize, &Piece) -> Lane<'a>) -> Batch<'a> {
    let mut batch = Batch::default();
    for (index, (place, piece)) in batch.iter_mut().zip(pieces).enumerate() {
        *place = lane(index, piece);
    }
    batch
}

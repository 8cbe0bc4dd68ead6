//! Runs a plan's pieces in lanes, and joins those of each long sequence exactly.
//!
//! A filter forgets its start. So a piece *assumes* the messages that reach it, from a guess run
//! over the steps just outside it, and *delivers* messages to its neighbours. Where the two differ,
//! the delivered one is assumed and the task runs again. The first piece assumes nothing, so when
//! every seam agrees, every message is true. A sequence whose seams do not settle, or whose numbers
//! fail the tests of [`super::range`], is given up, and its task runs again without it.

use super::drive::Progress;

use super::job::Job;
use super::lanes::{Batch, Lane, Outcome, Pass, Runner, coincide, neutral_guess, read_message};
use super::plan::{Costs, Joining, Piece, Plan, group};
use super::problem::{Direction, Problem};
use super::range::{SEAM_TOLERANCE, TRUSTED_PRODUCT};
use super::reader::BadValue;
use super::sink::Sink;
use super::vector::{LANES, Row};
use crate::Statistics;
use crate::sum::Sum;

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
    /// The work so far, if it is mended in place.
    runner: Option<Runner<'a>>,
}

struct Round<'a, 'r> {
    problem: &'a Problem<'a>,
    job: Job<'a>,
    given_up: &'r [bool],
    guess: &'r [f64],
    joining: Joining,
    /// Whether the messages must be guessed, and do not yet come from the neighbours.
    first: bool,
    /// Whether the backward passes run too.
    returning: bool,
}

/// Runs the plan's pieces, and adds their results, or the sequences given up, to `progress`.
pub fn run(
    problem: &Problem,
    job: Job,
    plan: &mut Plan,
    progress: &mut Progress,
) -> Result<(), BadValue> {
    let (states, guess, in_place) =
        (problem.states(), neutral_guess(problem, job), plan.joining.in_place);
    let mut tasks = tasks(problem, job, plan);
    let mut messages = guess.repeat(4 * plan.pieces.len());
    if let Job::Decode(_) = job {
        (0..plan.pieces.len())
            .for_each(|piece| messages[slot(states, piece, Slot::AssumedAfter)].fill(0.0));
    }
    let mut given_up = vec![false; problem.data.sequences()];
    let mut misses = vec![usize::MAX; plan.pieces.len()];
    // Smoothing in place settles its forward messages first, so as to join the two only once.
    let (mut returning, mut number) = (job.looks_back() && !(in_place && job.smooths()), 0);
    loop {
        number += 1;
        let round = Round {
            problem,
            job,
            given_up: &given_up,
            guess: &guess,
            joining: plan.joining,
            first: number == 1,
            returning,
        };
        round.run(&mut tasks, &mut plan.pieces, &mut messages)?;
        let (mut stale, mut first) = (Vec::new(), 0);
        for pieces in plan.pieces.chunk_by(|a, b| a.sequence == b.sequence) {
            let (sequence, own, before) =
                (pieces[0].sequence, first..first + pieces.len(), stale.len());
            first = own.end;
            if given_up[sequence] {
                continue;
            }
            mend_seams(job, returning, states, own.clone(), &mut messages, &mut stale);
            // A chain that forgets mends most of its seams in each round.
            let missed = stale.len() - before;
            let earlier = std::mem::replace(&mut misses[own.start], missed);
            let stuck = number >= MOST_ROUNDS
                || (number > plan.joining.patience && missed > 2 + earlier / 2);
            if (missed > 0 && stuck) || pieces.iter().any(|piece| piece.log.is_nan()) {
                stale.truncate(before);
                given_up[sequence] = true;
                progress.solo.push(sequence);
                // Other jobs' rows are simply written again; counts must be taken back.
                stale
                    .extend(own.filter(|_| job.counts()).map(|piece| (piece, Slot::AssumedBefore)));
            } else {
                progress.logs[sequence] = Sum::of(pieces.iter().map(|piece| piece.log));
            }
        }
        if stale.is_empty() {
            if returning == job.looks_back() {
                break;
            }
            (returning, number) = (true, 0);
            misses.fill(usize::MAX);
            tasks.iter_mut().for_each(|task| task.pending = Some(Pass::Return));
        }
        for (piece, changed) in stale {
            let owner = tasks.partition_point(|task| task.pieces.end <= piece);
            let pending = &mut tasks[owner].pending;
            let traceback =
                in_place && matches!(changed, Slot::AssumedAfter) && *pending != Some(Pass::Whole);
            *pending = Some(if traceback { Pass::Return } else { Pass::Whole });
        }
    }
    if in_place && job.looks_back() {
        // So that each thread gets its tables' memory back for its next job.
        problem.engine.for_each(tasks.iter_mut(), |task| task.runner = None);
    }
    progress.statistics.extend(tasks.into_iter().flat_map(|task| task.result));
    Ok(())
}

fn tasks<'a>(problem: &Problem, job: Job, plan: &Plan) -> Vec<Task<'a>> {
    let cost = Costs::of(problem, job).batch;
    let longest = |batch: &[Piece]| batch.iter().map(|piece| piece.len).max().unwrap_or(0);
    let cycles: Vec<_> = plan.pieces.chunks(LANES).map(|batch| longest(batch) * cost).collect();
    let each_alone = || (0..cycles.len()).map(|batch| batch..batch + 1).collect();
    let task = |batches: std::ops::Range<usize>| Task {
        pieces: batches.start * LANES..plan.pieces.len().min(batches.end * LANES),
        pending: Some(Pass::Whole),
        result: Err(BadValue),
        runner: None,
    };
    if plan.joining.in_place { each_alone() } else { group(problem, job, &cycles) }
        .into_iter()
        .map(task)
        .collect()
}

/// Makes each of one sequence's `pieces` assume what its neighbours delivered, where it did not,
/// and adds what changed to `stale`.
fn mend_seams(
    job: Job,
    returning: bool,
    states: usize,
    pieces: std::ops::Range<usize>,
    messages: &mut [f64],
    stale: &mut Vec<(usize, Slot)>,
) {
    for right in pieces.start + 1..pieces.end {
        let forward = (right - 1, Slot::DeliveredLast, right, Slot::AssumedBefore);
        let backward = (right, Slot::DeliveredFirst, right - 1, Slot::AssumedAfter);
        for (giver, delivered, taker, assumed) in
            [forward, backward].into_iter().take(1 + usize::from(returning))
        {
            let (from, to) = (slot(states, giver, delivered), slot(states, taker, assumed));
            if !coincide(job, &messages[from.clone()], &messages[to.clone()], SEAM_TOLERANCE) {
                messages.copy_within(from, to.start);
                stale.push((taker, assumed));
            }
        }
    }
}

impl<'a> Round<'a, '_> {
    /// Runs the tasks that are pending.
    fn run(
        &self,
        tasks: &mut [Task<'a>],
        mut pieces: &mut [Piece],
        mut messages: &mut [f64],
    ) -> Result<(), BadValue> {
        let mut pending = Vec::new();
        for task in tasks.iter_mut() {
            let own = pieces.split_off_mut(..task.pieces.len()).unwrap_or_default();
            let slots =
                messages.split_off_mut(..4 * self.guess.len() * own.len()).unwrap_or_default();
            if let Some(pass) = task.pending.take() {
                pending.push((task, pass, own, slots));
            }
        }
        self.problem.engine.for_each(pending.into_iter(), |(task, pass, pieces, messages)| {
            task.result = if self.joining.in_place {
                let runner = task.runner.get_or_insert_with(|| Runner::new(self.problem, self.job));
                self.mend_batch(runner, pass, pieces, messages)
            } else {
                self.run_batches(pieces, messages)
            };
        });
        if tasks.iter().any(|task| task.result.is_err()) { Err(BadValue) } else { Ok(()) }
    }

    fn mend_batch(
        &self,
        runner: &mut Runner<'a>,
        pass: Pass,
        pieces: &mut [Piece],
        messages: &mut [f64],
    ) -> Result<Statistics, BadValue> {
        if pass == Pass::Whole {
            runner.run_stages(&self.batch(pieces, messages))?;
        }
        let mut statistics = Statistics::default();
        if self.returning {
            if self.first && self.job.smooths() {
                let (scout, warm_up) =
                    (&mut Runner::new(self.problem, Job::Score), runner.mended * 5 / 4 + 16);
                self.assume(scout, Direction::Backward, warm_up, pieces, messages)?;
            }
            runner.sink = Sink::new(self.problem, self.job);
            runner.run(&self.batch(pieces, messages), Pass::Return)?;
            statistics = runner.finish();
        }
        self.conclude(&runner.outcome, pieces, messages);
        Ok(statistics)
    }

    fn run_batches(
        &self,
        pieces: &mut [Piece],
        messages: &mut [f64],
    ) -> Result<Statistics, BadValue> {
        let mut runner = Runner::new(self.problem, self.job);
        for (pieces, messages) in
            pieces.chunks_mut(LANES).zip(messages.chunks_mut(4 * self.guess.len() * LANES))
        {
            let (mut pass, warm_up) = (Pass::Whole, self.joining.warm_up);
            if self.first {
                self.assume(&mut runner, Direction::Forward, warm_up, pieces, messages)?;
                if self.job.smooths() {
                    self.assume(&mut runner, Direction::Backward, warm_up, pieces, messages)?;
                } else if self.job.looks_back() {
                    // The best state before a seam depends on the scores there, so they come first.
                    runner.run(&self.batch(pieces, messages), Pass::Tables)?;
                    self.keep(runner.outcome.last.rows(), Slot::DeliveredLast, messages);
                    self.assume(
                        &mut Runner::new(self.problem, self.job),
                        Direction::Backward,
                        warm_up,
                        pieces,
                        messages,
                    )?;
                    pass = Pass::Return;
                }
            }
            runner.run(&self.batch(pieces, messages), pass)?;
            self.conclude(&runner.outcome, pieces, messages);
        }
        Ok(runner.finish())
    }

    /// Finds the messages that reach a batch in `direction`, by running a guess over the steps
    /// next to each piece.
    fn assume(
        &self,
        runner: &mut Runner,
        direction: Direction,
        warm_up: usize,
        pieces: &[Piece],
        messages: &mut [f64],
    ) -> Result<(), BadValue> {
        let guess = self.guess;
        let batch = batch_of(pieces, |lane, piece| {
            let (rows, end) = (self.problem.data.sequence(piece.sequence), piece.start + piece.len);
            let (start, end) = match direction {
                Direction::Forward => {
                    (piece.start.saturating_sub(warm_up).max(rows.start), piece.start)
                }
                Direction::Backward => (end, rows.end.min(end + warm_up)),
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

    /// Keeps the delivered messages, and each piece's `log` if its numbers passed their test.
    fn conclude(&self, outcome: &Outcome, pieces: &mut [Piece], messages: &mut [f64]) {
        self.keep(outcome.last.rows(), Slot::DeliveredLast, messages);
        self.keep(outcome.first.rows(), Slot::DeliveredFirst, messages);
        for (lane, piece) in pieces.iter_mut().enumerate() {
            let continues =
                piece.start + piece.len < self.problem.data.sequence(piece.sequence).end;
            let log = if continues { outcome.continuing.0[lane] } else { outcome.ending.0[lane] };
            let trusted = match self.job {
                job if job.maximises() => log.is_finite(),
                job if !job.looks_back() => outcome.passes_one_sided(lane, continues),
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

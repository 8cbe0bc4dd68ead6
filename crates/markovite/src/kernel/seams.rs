//! Runs a plan's pieces in lanes, and joins those of each long sequence exactly.
//!
//! A filter forgets its start. So a piece *assumes* the messages that reach it, from a guess run
//! over the steps just outside it, and *delivers* messages to its neighbours. Where the two differ,
//! the delivered one is assumed and the task runs again. The first piece assumes nothing, so when
//! every seam agrees, every message is true. A sequence whose seams do not settle, or whose numbers
//! fail the tests of [`super::range`], is given up, and its task runs again without it.

use std::sync::OnceLock;

use super::lanes::{Batch, Lane, Pass, Runner, coincide, neutral_guess, read_message};
use super::plan::{Costs, Piece, Plan, group};
use super::problem::{Direction, Problem};
use super::range::{FULL, SEAM_FLOOR, TRUSTED, TRUSTED_PRODUCT};
use super::reader::BadValue;
use super::sink::Job;
use super::vector::LANES;
use crate::Statistics;

/// Messages that differ by less than this ratio agree. Rounding alone reaches about 1e-14.
const TOLERANCE: f64 = 5e-13;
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

struct Task {
    pieces: std::ops::Range<usize>,
    pending: bool,
    result: Result<Statistics, BadValue>,
}

struct Round<'a> {
    problem: &'a Problem<'a>,
    job: Job<'a>,
    given_up: &'a [bool],
    /// Zero after the first round, when the assumed messages come from the neighbours.
    warm_up: usize,
    guess: OnceLock<Vec<f64>>,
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
        .map(|pieces| Task { pieces, pending: true, result: Err(BadValue) })
        .collect();
    let mut messages = vec![0.0; 4 * states * plan.cut];
    let mut given_up = vec![false; problem.data.sequences()];
    let mut misses = vec![usize::MAX; plan.cut];
    for number in 1.. {
        let warm_up = if number == 1 { plan.warm_up } else { 0 };
        let round = Round { problem, job, given_up: &given_up, warm_up, guess: OnceLock::new() };
        let (mut pieces, mut rest) = (&mut plan.pieces[..], &mut messages[..]);
        let mut pending = Vec::new();
        for task in &mut tasks {
            let own = pieces.split_off_mut(..task.pieces.len()).unwrap_or_default();
            let slots =
                rest.split_off_mut(..rest.len().min(4 * states * own.len())).unwrap_or_default();
            if std::mem::take(&mut task.pending) {
                pending.push((&mut task.result, own, slots));
            }
        }
        problem.engine.for_each(pending.into_iter(), |(result, own, slots)| {
            *result = round.run_task(own, slots)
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
                    .filter(|&at| fresh.binary_search(&plan.pieces[at].sequence).is_ok()),
            );
        }
        if stale.is_empty() {
            break;
        }
        for piece in stale {
            let owner = tasks.partition_point(|task| task.pieces.end <= piece);
            tasks[owner].pending = true;
        }
    }
    tasks.into_iter().map(|task| task.result).collect()
}

/// Makes each of one sequence's `pieces` assume what its neighbours delivered, where it did not,
/// and adds those pieces to `stale`.
fn mend_seams(
    job: Job,
    states: usize,
    pieces: std::ops::Range<usize>,
    messages: &mut [f64],
    stale: &mut Vec<usize>,
) {
    for right in pieces.start + 1..pieces.end {
        let forward = (right - 1, Slot::DeliveredLast, right, Slot::AssumedBefore);
        let backward = (right, Slot::DeliveredFirst, right - 1, Slot::AssumedAfter);
        for (giver, delivered, taker, assumed) in
            [forward, backward].into_iter().take(1 + usize::from(job.looks_back()))
        {
            let (delivered, assumed) =
                (slot(states, giver, delivered), slot(states, taker, assumed));
            if !coincide(job, &messages[delivered.clone()], &messages[assumed.clone()], TOLERANCE) {
                messages.copy_within(delivered, assumed.start);
                stale.push(taker);
            }
        }
    }
}

impl Round<'_> {
    fn run_task(
        &self,
        pieces: &mut [Piece],
        mut messages: &mut [f64],
    ) -> Result<Statistics, BadValue> {
        let mut runner = Runner::new(self.problem, self.job);
        for pieces in pieces.chunks_mut(LANES) {
            let slots = messages.len().min(4 * self.problem.states() * LANES);
            let messages = messages.split_off_mut(..slots).unwrap_or_default();
            if self.warm_up > 0 && !messages.is_empty() {
                self.assume(&mut runner, pieces, messages)?;
            }
            self.run_batch(&mut runner, pieces, messages)?;
        }
        Ok(runner.finish())
    }

    /// Fills the assumed messages of a batch, by running guesses over the steps around each piece.
    fn assume(
        &self,
        runner: &mut Runner,
        pieces: &[Piece],
        messages: &mut [f64],
    ) -> Result<(), BadValue> {
        let (states, decoding) = (self.problem.states(), matches!(self.job, Job::Decode(_)));
        let guess = &self.guess.get_or_init(|| neutral_guess(self.problem, self.job))[..];
        let window = |piece: &Piece, from: usize, to: usize| {
            let rows = self.problem.data.sequence(piece.sequence);
            let (start, end) = (from.max(rows.start), to.min(rows.end));
            let (before, after) = (
                (start > rows.start).then_some(guess),
                (end < rows.end && !decoding).then_some(guess),
            );
            let lane = Lane { sequence: piece.sequence, start, len: end - start, before, after };
            if lane.len > 0 { lane } else { Lane::default() }
        };
        let mut keep = |batch: &Batch, rows: &[_], which| {
            for lane in (0..pieces.len()).filter(|&lane| batch[lane].len > 0) {
                read_message(self.job, rows, lane, &mut messages[slot(states, lane, which)]);
            }
        };
        let batch = batch_of(pieces, |_, piece| {
            window(piece, piece.start.saturating_sub(self.warm_up), piece.start)
        });
        runner.run(&batch, Pass::Message(Direction::Forward))?;
        keep(&batch, runner.outcome.last.rows(), Slot::AssumedBefore);
        if !self.job.looks_back() {
            return Ok(());
        }
        let end = |piece: &Piece| piece.start + piece.len;
        let mut batch =
            batch_of(pieces, |_, piece| window(piece, end(piece), end(piece) + self.warm_up));
        let mut scores = Vec::new();
        if decoding {
            // The state before a seam depends on the scores there too, so those come first.
            let lead = batch_of(pieces, |lane, piece| match batch[lane].len {
                0 => Lane::default(),
                _ => window(piece, end(piece).saturating_sub(self.warm_up), end(piece)),
            });
            runner.run(&lead, Pass::Message(Direction::Forward))?;
            scores.resize(LANES * states, 0.0);
            for (index, (lane, scores)) in
                batch.iter_mut().zip(scores.chunks_exact_mut(states)).enumerate()
            {
                read_message(self.job, runner.outcome.last.rows(), index, scores);
                lane.before = lane.before.and(Some(scores));
            }
        }
        runner.run(&batch, Pass::Message(Direction::Backward))?;
        keep(&batch, runner.outcome.first.rows(), Slot::AssumedAfter);
        Ok(())
    }

    fn run_batch(
        &self,
        runner: &mut Runner,
        pieces: &mut [Piece],
        messages: &mut [f64],
    ) -> Result<(), BadValue> {
        let (states, data) = (self.problem.states(), self.problem.data);
        let cut = messages.len() / (4 * states);
        let continues = |lane: usize, piece: &Piece| {
            lane < cut && piece.start + piece.len < data.sequence(piece.sequence).end
        };
        let batch = batch_of(pieces, |lane, piece| {
            let &Piece { sequence, start, len, .. } = piece;
            let before = (lane < cut && start > data.sequence(sequence).start)
                .then(|| &messages[slot(states, lane, Slot::AssumedBefore)]);
            let after =
                continues(lane, piece).then(|| &messages[slot(states, lane, Slot::AssumedAfter)]);
            if self.given_up[sequence] {
                Lane::default()
            } else {
                Lane { sequence, start, len, before, after }
            }
        });
        runner.run(&batch, Pass::Whole)?;
        let outcome = &runner.outcome;
        for (lane, piece) in pieces.iter_mut().enumerate() {
            let continues = continues(lane, piece);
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
            if lane < cut {
                read_message(
                    self.job,
                    outcome.last.rows(),
                    lane,
                    &mut messages[slot(states, lane, Slot::DeliveredLast)],
                );
                read_message(
                    self.job,
                    outcome.first.rows(),
                    lane,
                    &mut messages[slot(states, lane, Slot::DeliveredFirst)],
                );
            }
        }
        Ok(())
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

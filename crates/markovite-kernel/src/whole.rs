//! Runs whole sequences in lanes, sixteen of similar length at a time.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::drive::Progress;
use super::job::Job;
use super::lanes::{Batch, Lane, Pass, Runner};
use super::plan::{Costs, Plan, group, steps_within_limit};
use super::problem::Problem;
use super::range::{TRUSTED, TRUSTED_PRODUCT};
use super::reader::BadValue;
use super::vector::LANES;
use crate::Statistics;

/// Many sequences are sorted this many at a time, by their own task, so that the sorting is
/// shared out too and a batch reads nearby memory.
const WINDOW: usize = 1024;

enum Share<'a> {
    Sorted(&'a [usize]),
    Unsorted(Range<usize>),
}

struct Whole<'a> {
    problem: &'a Problem<'a>,
    job: Job<'a>,
    plan: &'a Plan,
    costs: Costs,
    /// The most steps that a batch's tables may have.
    limit: usize,
    /// The bits of each sequence's log-likelihood.
    logs: Vec<AtomicU64>,
}

/// Runs the sequences that `plan` does not cut, or leaves them to be run alone.
pub fn run(problem: &Problem, job: Job, plan: &Plan) -> Result<Progress, BadValue> {
    let (data, costs) = (problem.data, Costs::of(problem, job));
    let logs = (0..data.sequences()).map(|_| AtomicU64::new(0)).collect();
    let whole = Whole { problem, job, plan, costs, limit: steps_within_limit(problem, job), logs };
    let (mut progress, mut order) = (Progress::default(), Vec::new());
    let shares: Vec<_> = if data.sequences() > 8 * WINDOW {
        let first = |window: usize| data.sequences().min(window * WINDOW);
        let rows =
            |window| data.sequence(first(window + 1) - 1).end - data.sequence(first(window)).start;
        let windows = 0..data.sequences().div_ceil(WINDOW);
        let cycles: Vec<_> =
            windows.map(|window| (rows(window) + 4 * WINDOW) / LANES * costs.batch).collect();
        group(problem, job, &cycles)
            .into_iter()
            .map(|task| Share::Unsorted(first(task.start)..first(task.end)))
            .collect()
    } else {
        whole.arrange(0..data.sequences(), &mut order, &mut progress.solo);
        let cycles: Vec<_> = order
            .chunks(LANES)
            .map(|batch| (data.sequence(batch[0]).len() + 4) * costs.batch)
            .collect();
        let sorted = |task: Range<usize>| {
            Share::Sorted(&order[task.start * LANES..order.len().min(task.end * LANES)])
        };
        group(problem, job, &cycles).into_iter().map(sorted).collect()
    };
    let mut tasks: Vec<_> = shares.into_iter().map(|share| (share, Err(BadValue))).collect();
    problem.engine.for_each(tasks.iter_mut(), |(share, result)| *result = whole.run_task(share));
    for (_, result) in tasks {
        let (statistics, solo) = result?;
        progress.statistics.push(statistics);
        progress.solo.extend(solo);
    }
    progress.logs = whole.logs.into_iter().map(|bits| f64::from_bits(bits.into_inner())).collect();
    Ok(progress)
}

impl Whole<'_> {
    /// Returns the statistics, and the sequences that must run alone.
    fn run_task(&self, share: &Share) -> Result<(Statistics, Vec<usize>), BadValue> {
        let mut failed = Vec::new();
        loop {
            let (mut runner, mut solo) = (Runner::new(self.problem, self.job), Vec::new());
            let mut task = Task {
                runner: &mut runner,
                skipped: &failed,
                failed: Vec::new(),
                two_sided: self.job.looks_back(),
            };
            match share {
                Share::Sorted(order) => self.run_batches(&mut task, order)?,
                Share::Unsorted(sequences) => {
                    let mut order = Vec::new();
                    for first in sequences.clone().step_by(WINDOW) {
                        self.arrange(
                            first..sequences.end.min(first + WINDOW),
                            &mut order,
                            &mut solo,
                        );
                        self.run_batches(&mut task, &order)?;
                    }
                }
            }
            // Other jobs' rows are simply written again; counts must be taken back.
            let (spoiled, mut fresh) = (self.job.counts() && !task.failed.is_empty(), task.failed);
            failed.append(&mut fresh);
            failed.sort_unstable();
            if !spoiled {
                solo.append(&mut failed);
                return Ok((runner.finish(), solo));
            }
        }
    }

    fn run_batches(&self, task: &mut Task, order: &[usize]) -> Result<(), BadValue> {
        let mut batch = Batch::default();
        for sequences in order.chunks(LANES) {
            batch[sequences.len()..].fill(Lane::default());
            for (lane, &sequence) in batch.iter_mut().zip(sequences) {
                let rows = self.problem.data.sequence(sequence);
                let len =
                    if task.skipped.binary_search(&sequence).is_ok() { 0 } else { rows.len() };
                (lane.sequence, lane.start, lane.len) = (sequence, rows.start, len);
            }
            let scoring = matches!(self.job, Job::Score);
            let fits = scoring && batch[0].len <= steps_within_limit(self.problem, Job::Count);
            let mut tested = task.two_sided && (fits || !scoring);
            task.runner
                .run(&batch, if scoring && tested { Pass::TwoSidedScore } else { Pass::Whole })?;
            let doubted = |lane: usize| task.runner.outcome.lowest.0[lane] < TRUSTED;
            if fits && !tested && (0..sequences.len()).any(doubted) {
                // A state that falls far behind for good fails only the one-sided test. Models
                // that have one have it in most sequences.
                (task.two_sided, tested) = (true, true);
                task.runner.run(&batch, Pass::TwoSidedScore)?;
            }
            let outcome = &task.runner.outcome;
            for (index, lane) in batch.iter().enumerate().filter(|(_, lane)| lane.len > 0) {
                let log = outcome.ending.0[index];
                let trusted = match self.job {
                    job if job.maximises() => log.is_finite(),
                    _ if tested => outcome.lowest_product.0[index] >= TRUSTED_PRODUCT,
                    _ => outcome.lowest.0[index] >= TRUSTED,
                };
                self.logs[lane.sequence].store(log.to_bits(), Relaxed);
                if !trusted {
                    task.failed.push(lane.sequence);
                }
            }
        }
        Ok(())
    }

    /// Makes `order` the uncut ones of `sequences`, longest first. One that is too long, or would
    /// keep too few lanes busy, goes to `solo` instead.
    fn arrange(&self, sequences: Range<usize>, order: &mut Vec<usize>, solo: &mut Vec<usize>) {
        let len = |sequence: usize| self.problem.data.sequence(sequence).len();
        sort_longest_first(sequences, len, order);
        let (mut kept, mut next) =
            (0, order.partition_point(|&sequence| self.plan.cuts(len(sequence))));
        while next < order.len() {
            let batch = next..order.len().min(next + LANES);
            let (longest, steps) =
                (len(order[next]), order[batch.clone()].iter().map(|&sequence| len(sequence) + 16));
            if longest > self.limit
                || steps.sum::<usize>() * self.costs.solo < (longest + 4) * self.costs.batch
            {
                solo.push(order[next]);
                next += 1;
            } else {
                order.copy_within(batch.clone(), kept);
                (kept, next) = (kept + batch.len(), batch.end);
            }
        }
        order.truncate(kept);
    }
}

struct Task<'t, 'a> {
    runner: &'t mut Runner<'a>,
    /// The sequences that failed an earlier attempt, in order.
    skipped: &'t [usize],
    failed: Vec<usize>,
    /// Whether batches get the two-sided test.
    two_sided: bool,
}

/// Counts lengths where they are short: comparing would cost more than such sequences' steps.
fn sort_longest_first(
    sequences: Range<usize>,
    len: impl Fn(usize) -> usize,
    order: &mut Vec<usize>,
) {
    order.clear();
    order.extend(sequences.clone());
    let longest = sequences.clone().map(&len).max().unwrap_or(0);
    if longest > order.len() {
        return order.sort_by_key(|&sequence| Reverse(len(sequence)));
    }
    let mut places = vec![0; longest + 1];
    sequences.clone().for_each(|sequence| places[longest + 1 - len(sequence)] += 1);
    (1..=longest).for_each(|rank| places[rank] += places[rank - 1]);
    for sequence in sequences {
        let place = &mut places[longest - len(sequence)];
        order[*place] = sequence;
        *place += 1;
    }
}

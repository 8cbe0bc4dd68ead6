//! A table of messages as logarithms, which lose no state.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::Simd;

use super::{Scale, fixed_moves};
use crate::kernel::{Buffer, Job, Lanes, Output, Problem, Row, Scan, pages, with_simd};
use crate::stepwise::exponentiate;
use crate::sum::Sum;
use crate::{Engine, Inference, Result};

/// Whether a forward message is from before its step's likelihoods, or after them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

pub struct Messages {
    pub logs: Vec<f64>,
    /// What each row leaves out.
    shared: Buffer,
}

/// Some rows of a table that is being made.
pub struct Task<'a> {
    pub rows: Range<usize>,
    pub logs: &'a mut [f64],
    /// For each step, what its own row leaves out, and what it adds to that of all later ones.
    pub terms: &'a mut [f64],
}

impl<'a> Task<'a> {
    pub fn blocks(self, size: usize) -> impl Iterator<Item = Task<'a>> {
        let (end, len) = (self.rows.end, self.logs.len() / self.rows.len());
        let parts = self.logs.chunks_mut(size * len).zip(self.terms.chunks_mut(2 * size));
        let task =
            move |(first, (logs, terms))| Task { rows: first..end.min(first + size), logs, terms };
        self.rows.step_by(size).zip(parts).map(task)
    }
}

impl Messages {
    /// The forward messages. Inner state `i` belongs to the entry `i` modulo `len`: those are added
    /// up after the likelihoods, and before them the first stands for all.
    pub fn new(inference: &Inference, side: Side, len: usize) -> Result<Self> {
        let problem = &Problem { end: None, ..inference.problem };
        let (moves, n) = (fixed_moves(problem)?, problem.states());
        let mut logs = pages::zeros(problem.data.rows() * len);
        // Fresh memory costs more than the work, so one table serves for both if it can.
        let mut apart = (len < n).then(|| Buffer::new(problem.data.rows() * n));
        Inference::new(*problem)
            .total(Job::LogPredict(&Output::new(apart.as_deref_mut().unwrap_or(&mut logs))))?;
        // The kernels scale each prediction to sum to 1. This much of a state's weight went into it.
        let onward = |from| {
            let mut weights = moves.weights.logs()[moves.row(from)].to_vec();
            exponentiate(&mut weights) + weights.iter().sum::<f64>().ln() + moves.weights.offset
        };
        let onward: Vec<_> = (0..n).map(onward).collect();
        Self::by_tasks(problem, logs, std::iter::repeat(()), |task, ()| {
            let (mut scan, mut scratch) = (Scan::new(problem), Buffer::default());
            for block in task.blocks(Scan::block_rows(n)) {
                let steps = scan.seek(block.rows.clone());
                let mut rows = scratch.take_rows(steps * (2 * n + len + 2));
                let [before, after, out, terms] = [n, n, len, 2]
                    .map(|width| rows.split_off_mut(..steps * width).unwrap_or_default());
                scan.load(
                    apart.as_ref().map_or(block.logs, |all| &all[block.rows.start * n..]),
                    n,
                    before,
                );
                for (step, lane, _) in scan.firsts() {
                    let own = before[step * n..].iter_mut().zip(problem.start.logs());
                    own.for_each(|(row, &log)| row.0[lane] = log);
                }
                let offsets = scan.logs(after)?;
                with_simd!(problem.engine.level, simd => for (step, offset) in offsets.iter().enumerate() {
                    let (before, after) = (&before[step * n..][..n], &mut after[step * n..][..n]);
                    for (after, before) in after.iter_mut().zip(before) {
                        after.store(after.load(simd) + before.load(simd));
                    }
                    for (entry, out) in out[step * len..][..len].iter_mut().enumerate() {
                        out.store(match side {
                            Side::Before => before[entry].load(simd),
                            Side::After if len == n => after[entry].load(simd),
                            Side::After => log_sum(simd, after[entry..].iter().step_by(len).map(|row| (row, 0.0))),
                        });
                    }
                    let kept = log_sum(simd, after.iter().zip(onward.iter().copied()));
                    terms[2 * step] = if side == Side::After { *offset } else { Row::ZERO };
                    terms[2 * step + 1].store(kept + offset.load(simd));
                });
                scan.store(out, block.logs);
                scan.store(terms, block.terms);
            }
            Some(())
        })
    }

    /// The same in any scale.
    pub fn table(inference: &Inference, side: Side, len: usize, scale: Scale) -> Result<Vec<f64>> {
        let problem = Problem { end: None, ..inference.problem };
        if scale != Scale::Scaled || len < problem.states() {
            return Self::new(inference, side, len)?.converted(scale, problem.engine);
        }
        let mut table = pages::zeros(problem.data.rows() * len);
        let output = &Output::new(&mut table).of_inner_states();
        Inference::new(problem).total(if side == Side::After {
            Job::Filter(output)
        } else {
            Job::Predict(output)
        })?;
        Ok(table)
    }

    /// Has `fill` write each [`Scan::task_rows`] rows of `logs`, given the next of `extras`.
    pub fn by_tasks<T: Send>(
        problem: &Problem,
        mut logs: Vec<f64>,
        extras: impl Iterator<Item = T> + Send,
        fill: impl Fn(Task, T) -> Option<()> + Sync,
    ) -> Result<Self> {
        let (data, failed) = (problem.data, AtomicBool::new(false));
        let mut terms = Buffer::new(2 * data.rows());
        let whole = Task { rows: 0..data.rows(), logs: &mut logs, terms: &mut terms };
        let tasks = whole.blocks(Scan::task_rows(problem.states())).zip(extras);
        problem.engine.for_each(tasks, |(task, extra)| {
            _ = failed.fetch_or(fill(task, extra).is_none(), Relaxed)
        });
        if failed.into_inner() {
            return Err(problem.fault());
        }
        for sequence in 0..data.sequences() {
            let mut total = Sum::default();
            total.add(problem.start.offset);
            for row in data.sequence(sequence) {
                let (own, passed_on) = (terms[2 * row], terms[2 * row + 1]);
                terms[row] = total.value() + own;
                total.add(passed_on);
            }
        }
        terms.resize(data.rows());
        Ok(Self { logs, shared: terms })
    }

    pub fn converted(mut self, scale: Scale, engine: Engine) -> Result<Vec<f64>> {
        let len = self.logs.len() / self.shared.len();
        let rows = Scan::task_rows(len);
        let mut results = vec![Ok(()); self.shared.len().div_ceil(rows)];
        let tasks =
            self.logs.chunks_mut(rows * len).zip(self.shared.chunks(rows)).zip(&mut results);
        engine.for_each(tasks, |((table, shared), result)| {
            *result = scale.convert(engine.level, table, shared)
        });
        results.into_iter().collect::<Result<()>>().map(|()| self.logs)
    }
}

/// ln Σ e^(row + term).
#[inline(always)]
fn log_sum<'a, S: Simd>(simd: S, parts: impl Iterator<Item = (&'a Row, f64)> + Clone) -> Lanes<S> {
    let (mut top, mut sum) = (Lanes::splat(simd, f64::NEG_INFINITY), Lanes::splat(simd, 0.0));
    for (row, term) in parts.clone() {
        top = top.max(row.load(simd) + term);
    }
    let finite = top.max(top.same(f64::MIN));
    for (row, term) in parts {
        sum = sum + (row.load(simd) + term - finite).max(sum.same(-700.0)).exp();
    }
    top + sum.ln()
}

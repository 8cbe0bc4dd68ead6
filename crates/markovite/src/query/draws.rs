//! Paths drawn from the posterior, each from its last step back.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rand::Rng;

use super::filtered::{Filtered, TRUSTED_SUM};
use super::{Arrival, arrivals, by_sequences, fixed_moves};
use crate::kernel::{Problem, logarithms, pages};
use crate::sample::{Generator, generator_for};
use crate::stepwise::{check_size, exponentiate};
use crate::{Inference, Result, check};

/// About how many steps one generator draws.
const TASK_STEPS: usize = 1 << 14;

struct Drawing<'a> {
    problem: &'a Problem<'a>,
    filtered: Filtered<'a>,
    /// The ways into each state, and then those to a sequence's end. The likeliest come first, so
    /// that a draw mostly stops where the processor expects.
    arrivals: &'a [Vec<Arrival>],
}

impl Drawing<'_> {
    /// Returns nothing if it meets a sum that cannot be trusted.
    fn draw(
        &self,
        rows: Range<usize>,
        generator: &mut Generator,
        weights: &mut Vec<f64>,
        path: &mut [usize],
    ) -> Option<()> {
        let states = self.problem.states();
        let (table, mut state) =
            (&self.filtered.table[rows.start * states..rows.end * states], states);
        for (out, filtered) in path.iter_mut().zip(table.chunks_exact(states)).rev() {
            let (ways, share) = (&self.arrivals[state], generator.random());
            let taken = if self.filtered.in_logs {
                weights.clear();
                weights.extend(ways.iter().map(|way| filtered[way.from] + way.log));
                exponentiate(weights);
                choose(weights.iter().copied(), share)
            } else {
                choose(ways.iter().map(|way| filtered[way.from] * way.plain), share)
            };
            state = ways[taken?].from;
            *out = self.problem.visible_state(state);
        }
        Some(())
    }
}

/// The index at which `weights` pass this `share` of their sum.
#[inline(always)]
fn choose(mut weights: impl Iterator<Item = f64> + Clone, share: f64) -> Option<usize> {
    let (total, mut sum) = (weights.clone().sum::<f64>(), 0.0);
    (total >= TRUSTED_SUM).then_some(())?;
    // The point is below the total, so an entry of weight zero is never the answer.
    weights.position(|weight| {
        sum += weight;
        sum > share * total
    })
}

impl Inference<'_> {
    /// Fills `paths`, a matrix with a column for each step, with paths drawn from
    /// P(path | the data). A seed always gives the same paths.
    pub fn sample_paths_into(&self, seed: u64, paths: &mut [usize]) -> Result<()> {
        let (problem, data) = (&self.problem, self.problem.data);
        check::length("paths", paths.len(), paths.len().next_multiple_of(data.rows()))?;
        let mut arrivals = arrivals(fixed_moves(problem)?);
        arrivals.iter_mut().for_each(|ways| ways.sort_by(|a, b| b.log.total_cmp(&a.log)));
        let ones = vec![1.0; problem.states()];
        let (ends, logs) = problem
            .end
            .map_or_else(|| (&ones[..], logarithms(&ones)), |end| (end.plain(), end.logs().into()));
        let ending = |from: usize| Arrival { from, plain: ends[from], log: logs[from] };
        arrivals.push((0..problem.states()).map(ending).collect());
        self.with_filtered(|filtered| {
            let (drawing, trusted) =
                (Drawing { problem, filtered, arrivals: &arrivals }, AtomicBool::new(true));
            problem.engine.for_each(
                by_sequences(data, paths, TASK_STEPS).into_iter().zip(0..),
                |((mut sequence, mut paths), task)| {
                    let (mut generator, mut weights) = (generator_for(seed, task), Vec::new());
                    while let Some(path) = paths.split_off_mut(..data.sequence(sequence).len()) {
                        if drawing
                            .draw(data.sequence(sequence), &mut generator, &mut weights, path)
                            .is_none()
                        {
                            return trusted.store(false, Relaxed);
                        }
                        sequence = if sequence + 1 < data.sequences() { sequence + 1 } else { 0 };
                    }
                },
            );
            trusted.into_inner()
        })
    }

    /// `count` paths drawn from P(path | the data), end to end.
    pub fn sample_paths(&self, count: usize, seed: u64) -> Result<Vec<usize>> {
        let rows = self.problem.data.rows();
        check_size("count", &format!("{count} paths"), 8.0 * count as f64 * rows as f64)?;
        let mut paths = pages::zeros(count * rows);
        self.sample_paths_into(seed, &mut paths).map(|()| paths)
    }
}

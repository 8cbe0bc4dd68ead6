//! The posterior of each step together with the next.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::Simd;

use super::filtered::{Filtered, TRUSTED_SUM};
use super::{Arrival, arrivals, fixed_moves};
use crate::kernel::{
    Buffer, Job, Lanes, Output, Problem, Row, Scan, pages, power_of_two, with_simd,
};
use crate::stepwise::check_size;
use crate::{Inference, Result, check};

/// The pairs that lead to a state which is less likely than this may be given as zero.
const NEGLIGIBLE: f64 = power_of_two(-200);

struct Pairing<'a> {
    problem: &'a Problem<'a>,
    arrivals: &'a [Vec<Arrival>],
    filtered: Filtered<'a>,
    smoothed: &'a [f64],
}

impl Pairing<'_> {
    /// Writes the matrices of the moves into `rows`, unless it meets a sum that cannot be trusted.
    fn fill(&self, rows: Range<usize>, mut pairs: &mut [f64]) -> bool {
        let (problem, n) = (self.problem, self.problem.states());
        let (cells, mut scan) = (problem.visible_states().pow(2), Scan::new(problem));
        let [mut scratch, mut staging]: [Buffer; 2] = Default::default();
        let size = Scan::block_rows(n.max(cells / 4));
        for first in rows.clone().step_by(size) {
            let end = rows.end.min(first + size);
            let steps = scan.seek(first..end);
            let mut room = scratch.take_rows(steps * (2 * n + cells) + n);
            let [filtered, smoothed, out] =
                [n, n, cells].map(|width| room.split_off_mut(..steps * width).unwrap_or_default());
            scan.load(&self.filtered.table[(first - 1) * n..], n, filtered);
            scan.load(&self.smoothed[first * n..end * n], n, smoothed);
            for (step, lane, _) in scan.firsts() {
                smoothed[step * n..][..n].iter_mut().for_each(|row| row.0[lane] = 0.0);
            }
            let inputs = filtered.chunks_exact(n).zip(smoothed.chunks_exact(n));
            let trusted = with_simd!(problem.engine.level, simd => {
                let mut trusted = true;
                for ((filtered, smoothed), out) in inputs.zip(out.chunks_exact_mut(cells)) {
                    trusted &= self.step(simd, [filtered, smoothed], room, out);
                }
                trusted
            });
            if !trusted {
                return false;
            }
            if scan.firsts().next().is_none() {
                scan.store(out, pairs.split_off_mut(..(end - first) * cells).unwrap_or_default());
                continue;
            }
            // No move leads into a sequence's first row.
            scan.store(out, staging.resize((end - first) * cells));
            let mut next = first;
            for stop in scan.firsts().map(|(.., row)| row).chain([end]) {
                let run = &staging[(next.min(stop) - first) * cells..(stop - first) * cells];
                pairs.split_off_mut(..run.len()).unwrap_or_default().copy_from_slice(run);
                next = stop + 1;
            }
        }
        true
    }

    #[inline(always)]
    fn step<S: Simd>(
        &self,
        simd: S,
        [filtered, smoothed]: [&[Row]; 2],
        weights: &mut [Row],
        out: &mut [Row],
    ) -> bool {
        let (problem, zero) = (self.problem, Lanes::splat(simd, 0.0));
        let (states, mut doubtful) = (problem.visible_states(), zero.gt(zero));
        for row in out.iter_mut() {
            row.store(zero);
        }
        for (next, (ways, chance)) in self.arrivals.iter().zip(smoothed).enumerate() {
            let (mut top, mut total) = (zero.same(f64::MIN), zero);
            for way in ways.iter().filter(|_| self.filtered.in_logs) {
                top = top.max(filtered[way.from].load(simd) + way.log);
            }
            for (way, kept) in ways.iter().zip(weights.iter_mut()) {
                let mut weight = filtered[way.from].load(simd);
                if self.filtered.in_logs {
                    let (log, least) = (weight + way.log - top, zero.same(-280.0));
                    weight = log.gt(least).keep(log.max(least).exp());
                } else {
                    weight = weight * way.plain;
                }
                total = total + weight;
                kept.store(weight);
            }
            let (chance, trusted) = (chance.load(simd), total.ge(zero.same(TRUSTED_SUM)));
            doubtful = doubtful | (trusted.not() & chance.gt(zero.same(NEGLIGIBLE)));
            let share = trusted.keep(chance * total.max(zero.same(TRUSTED_SUM)).recip());
            let column = problem.visible_state(next);
            for (way, weight) in ways.iter().zip(&*weights) {
                let cell = &mut out[problem.visible_state(way.from) * states + column];
                cell.store(weight.load(simd).mul_add(share, cell.load(simd)));
            }
        }
        !doubtful.any()
    }
}

impl Inference<'_> {
    /// P(state, next state | the whole sequence): a states x states matrix for each move, of which
    /// a sequence has one fewer than steps.
    pub fn pairwise(&self) -> Result<Vec<f64>> {
        let (data, cells) = (self.problem.data, self.states() * self.states());
        let moves = data.rows() - data.sequences();
        check_size("data", "a matrix for each of its moves", 8.0 * moves as f64 * cells as f64)?;
        let mut pairs = pages::zeros(moves * cells);
        self.pairwise_into(&mut pairs).map(|()| pairs)
    }

    /// Writes those matrices.
    pub fn pairwise_into(&self, pairs: &mut [f64]) -> Result<()> {
        let (problem, data, cells) = (&self.problem, self.problem.data, self.states().pow(2));
        check::length("pairs", pairs.len(), (data.rows() - data.sequences()) * cells)?;
        let arrivals = &arrivals(fixed_moves(problem)?);
        let inner = data.rows() * problem.states();
        check_size("data", "its tables of probabilities", 16.0 * inner as f64)?;
        let mut smoothed = Buffer::new(inner);
        self.total(Job::Smooth(&Output::new(&mut smoothed).of_inner_states()))?;
        let size = Scan::task_rows(cells.max(problem.states()));
        let moves_before = |row: usize| row - data.locate(row - 1).0 - 1;
        self.with_filtered(|filtered| {
            let pairing = Pairing { problem, arrivals, filtered, smoothed: &smoothed };
            let (mut rest, trusted) = (&mut *pairs, AtomicBool::new(true));
            let tasks = (1..data.rows()).step_by(size).map(|first| {
                let end = data.rows().min(first + size);
                let own = rest.split_off_mut(..(moves_before(end) - moves_before(first)) * cells);
                (first..end, own.unwrap_or_default())
            });
            problem.engine.for_each(tasks, |(rows, pairs)| {
                _ = trusted.fetch_and(pairing.fill(rows, pairs), Relaxed)
            });
            trusted.into_inner()
        })
    }
}

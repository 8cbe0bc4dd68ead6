//! The values and the pointers of Viterbi's table.

use super::Arrival;
use super::messages::Task;
use crate::kernel::{Buffer, LANES, Lanes, Problem, Row, Scan, with_simd};
use crate::stepwise::NOWHERE;

/// Takes each step of Viterbi's recursion again from the scores before it, to learn its pointers
/// and what its scores leave out.
pub struct BestWays<'a> {
    pub problem: &'a Problem<'a>,
    pub(super) arrivals: Vec<Vec<Arrival>>,
    pub scores: Buffer,
    pub len: usize,
    /// Whether an inner state at the first step holds a state before it.
    pub has_origins: bool,
}

impl BestWays<'_> {
    pub fn fill(&self, task: Task, pointers: &mut [isize]) -> Option<()> {
        let (n, len, mut scan) = (self.problem.states(), self.len, Scan::new(self.problem));
        let (mut scratch, size) = (Buffer::default(), Scan::block_rows(n));
        let places: Vec<_> = (0..n).map(|inner| (inner % len + 1) as f64).collect();
        for (block, pointers) in task.blocks(size).zip(pointers.chunks_mut(size * len)) {
            let (first, steps) = (block.rows.start, scan.seek(block.rows.clone()));
            let mut rows = scratch.take_rows(steps * (3 * n + 2 * len + 3));
            let [before, now, logs, values, from, terms, begins] = [n, n, n, len, len, 2, 1]
                .map(|width| rows.split_off_mut(..steps * width).unwrap_or_default());
            scan.load(&self.scores[first * n..], n, now);
            // Each lane's first step follows the last of the lane before it.
            before[n..].copy_from_slice(&now[..(steps - 1) * n]);
            for (state, (row, last)) in before.iter_mut().zip(&now[(steps - 1) * n..]).enumerate() {
                row.0[1..].copy_from_slice(&last.0[..LANES - 1]);
                row.0[0] = self.scores[first.saturating_sub(1) * n + state];
            }
            begins.fill(Row::ZERO);
            scan.firsts().for_each(|(step, lane, _)| begins[step].0[lane] = 1.0);
            let offsets = scan.logs(logs)?;
            with_simd!(self.problem.engine.level, simd => for step in 0..steps {
                let (nowhere, zero) = (Lanes::splat(simd, NOWHERE), Lanes::splat(simd, 0.0));
                let (begins, before) = (begins[step].load(simd).gt(zero), &before[step * n..][..n]);
                let (mut top, mut kept_top) = (nowhere, nowhere);
                for entry in 0..len {
                    let (mut value, mut pointer, mut inner, mut origin) = (nowhere, zero, entry, 1.0);
                    while inner < n {
                        let (mut best, mut source) = (nowhere, zero);
                        for way in &self.arrivals[inner] {
                            let score = before[way.from].load(simd) + way.log;
                            source = score.gt(best).select(zero.same(places[way.from]), source);
                            best = best.max(score);
                        }
                        let start = zero.same(self.problem.log_start(inner));
                        let score = begins.select(start, best) + logs[step * n + inner].load(simd);
                        let source = begins.select(zero.same(if self.has_origins { origin } else { 0.0 }), source);
                        (pointer, value) = (score.gt(value).select(source, pointer), value.max(score));
                        kept_top = kept_top.max(now[step * n + inner].load(simd));
                        (inner, origin) = (inner + len, origin + 1.0);
                    }
                    top = top.max(value);
                    values[step * len + entry].store(value);
                    from[step * len + entry].store(pointer.to_integer_bits());
                }
                terms[2 * step] = offsets[step];
                terms[2 * step + 1].store(offsets[step].load(simd) + (top - kept_top));
            });
            scan.store(values, block.logs);
            scan.store(terms, block.terms);
            scan.store(from, bytemuck::cast_slice_mut(pointers));
            pointers.iter_mut().for_each(|place| *place -= 1);
        }
        Some(())
    }
}

//! Smoothing at a fixed lag.
//!
//! A step's *reversal* is the matrix P(state | next state, observations so far). It takes the
//! smoothed probabilities of the next step to those of this one, so the answer for the step `lag`
//! ago is the product of the reversals since then with the newest filtered probabilities. All
//! of these numbers are probabilities, so nothing can run out of range.
//!
//! A long window's product is kept in two parts, as a queue is kept in two stacks. The newer part
//! grows by one matrix a step. For the older part, the product from each of its steps on was
//! computed at once, so dropping a step needs no inverse. When it runs out, the whole window
//! becomes the older part. That is two matrix products a step, whatever the lag.

use std::mem::swap;

use fearless_simd::{Level, Simd};

use super::sweep::{LOG_TRUSTED, TRUSTED};
use super::{MOST_BYTES, Operator, Step, Sweep, check_size, flat, flat_mut, normalise};
use crate::kernel::{LANES, Lanes, Row, with_simd};
use crate::weights::Weights;
use crate::{Result, Transitions};

/// Drops what could turn subnormal in the next product.
#[inline(always)]
fn trimmed<S: Simd>(values: Lanes<S>) -> Lanes<S> {
    values.gt(values.same(TRUSTED)).keep(values)
}

/// The reversals of the steps that have not been answered, in a ring.
#[derive(Debug)]
struct Reversals {
    level: Level,
    /// The pattern that they share.
    backward: Operator,
    lag: usize,
    weights: Vec<Row>,
    oldest: usize,
    len: usize,
}

impl Reversals {
    /// Where the one that is `index` steps after the oldest lies in `weights`.
    fn place(&self, index: usize) -> std::ops::Range<usize> {
        let slot = self.oldest + index;
        let first = if slot >= self.lag { slot - self.lag } else { slot } * self.backward.terms();
        first..first + self.backward.terms()
    }

    /// Multiplies each of `columns` by one reversal.
    fn apply(&self, index: usize, columns: &[Row], out: &mut [Row]) {
        let (weights, rows) = (&self.weights[self.place(index)], self.backward.rows());
        with_simd!(self.level, simd => {
            for (column, out) in columns.chunks(rows).zip(out.chunks_mut(rows)) {
                for (row, out) in out.iter_mut().enumerate() {
                    out.store(trimmed(self.backward.sum(simd, weights, column, row)));
                }
            }
        });
    }

    /// Adds that of the step which `sweep` has just taken.
    fn push(&mut self, sweep: &Sweep, scratch: &mut [Vec<Row>; 3]) {
        let place = self.place(self.len);
        self.len += 1;
        if self.weights.len() < place.end {
            self.weights.resize(place.end, Row::ZERO);
        }
        let (backward, out) = (&self.backward, &mut self.weights[place]);
        let [logs, tops, sums] = scratch;
        if sweep.was_plain {
            return with_simd!(self.level, simd => {
                for (inverse, next) in sums.iter_mut().zip(&sweep.message.rows) {
                    let next = next.load(simd);
                    inverse.store(next.same(1.0) / next.max(next.same(TRUSTED / 2.0)));
                }
                let mut out = out.iter_mut();
                for (row, posterior) in sweep.posterior.iter().enumerate() {
                    for ((next, weight), out) in backward.of_row(row, &backward.plain).zip(&mut out) {
                        out.store(trimmed(posterior.load(simd) * weight.load(simd) * flat(sums)[next]));
                    }
                }
            });
        }
        sweep.write_log_posterior(logs);
        let (tops, sums) = (flat_mut(tops), flat_mut(sums));
        tops.fill(f64::MIN);
        sums.fill(0.0);
        with_simd!(self.level, simd => {
            for (term, (row, next)) in backward.places().enumerate() {
                let joint = logs[row].load(simd) + backward.logs[term].load(simd);
                tops[next] = tops[next].max(joint.largest());
                out[term].store(joint);
            }
            for ((_, next), out) in backward.places().zip(out.iter_mut()) {
                let (log, least) = (out.load(simd) - tops[next], Lanes::splat(simd, LOG_TRUSTED));
                out.store(log.gt(least).keep(log.max(least).exp()));
                sums[next] += out.load(simd).sum();
            }
            for ((_, next), out) in backward.places().zip(out) {
                out.store(out.load(simd) * sums[next].max(0.5).recip());
            }
        });
    }
}

/// The window's product in its two parts. A matrix is its columns, end to end.
#[derive(Debug)]
struct Product {
    /// For each step of the older part, the product from it on. The oldest is the last.
    older: Vec<Row>,
    newer: Vec<Row>,
    spare: Vec<Row>,
    identity: Vec<Row>,
}

impl Product {
    fn new(states: usize, rows: usize) -> Self {
        let mut identity = vec![Row::ZERO; states * rows];
        (0..states).for_each(|state| flat_mut(&mut identity)[state * (rows * LANES + 1)] = 1.0);
        Self { older: Vec::new(), newer: identity.clone(), spare: identity.clone(), identity }
    }

    /// Multiplies `vector` by the whole window, and drops the window's oldest step.
    fn pop(&mut self, reversals: &Reversals, vector: &mut [Row], between: &mut [Row]) {
        let size = self.identity.len();
        if self.older.is_empty() {
            self.older.resize(reversals.len * size, Row::ZERO);
            let mut later = &self.identity[..];
            for (index, product) in (0..reversals.len).rev().zip(self.older.chunks_mut(size)) {
                reversals.apply(index, later, product);
                later = product;
            }
            self.newer.copy_from_slice(&self.identity);
        }
        let rest = self.older.len() - size;
        with_simd!(reversals.level, simd => {
            multiply(simd, &self.newer, vector, between);
            multiply(simd, &self.older[rest..], between, vector);
        });
        self.older.truncate(rest);
    }

    /// Takes in the newest reversal.
    fn push(&mut self, reversals: &Reversals) {
        if self.older.is_empty() {
            return;
        }
        let (backward, rows) = (&reversals.backward, reversals.backward.rows());
        let weights = &reversals.weights[reversals.place(reversals.len - 1)];
        with_simd!(reversals.level, simd => {
            for row in &mut self.spare {
                row.store(Lanes::splat(simd, 0.0));
            }
            for (block, columns) in self.newer.chunks(LANES * rows).enumerate() {
                let states = LANES.min(backward.states - block * LANES);
                for (next, weights) in backward.of_row(block, weights) {
                    for (row, out) in self.spare[next * rows..][..rows].iter_mut().enumerate() {
                        let mut sum = out.load(simd);
                        for (state, &weight) in weights.0[..states].iter().enumerate() {
                            sum = columns[state * rows + row].load(simd).mul_add(sum.same(weight), sum);
                        }
                        out.store(trimmed(sum));
                    }
                }
            }
        });
        swap(&mut self.newer, &mut self.spare);
    }
}

#[inline(always)]
fn multiply<S: Simd>(simd: S, matrix: &[Row], vector: &[Row], out: &mut [Row]) {
    let rows = out.len();
    for (row, out) in out.iter_mut().enumerate() {
        let (mut sum, mut at) = (Lanes::splat(simd, 0.0), row);
        for &weight in flat(vector) {
            let Some(column) = matrix.get(at) else { break };
            sum = column.load(simd).mul_add(sum.same(weight), sum);
            at += rows;
        }
        out.store(trimmed(sum));
    }
}

#[derive(Debug)]
pub struct Window {
    pub sweep: Sweep,
    reversals: Reversals,
    /// None where it is cheaper to go through the reversals one by one.
    product: Option<Product>,
    answer: Vec<Row>,
    scratch: [Vec<Row>; 3],
}

impl Window {
    pub fn new(
        transitions: &Transitions,
        start: &Weights,
        lag: usize,
        level: Level,
    ) -> Result<Self> {
        let backward = Operator::backward(transitions);
        let (states, rows) = (backward.states, backward.rows());
        let bytes = |each: usize| lag as f64 * (each * size_of::<Row>()) as f64;
        check_size("lag", &format!("a lag of {lag}"), bytes(backward.terms()))?;
        let one_by_one = lag.saturating_mul(backward.terms() + 8);
        // Two matrix products, which stay in the cache, as a long window does not.
        let in_parts = 5 * states * (backward.terms() + rows + 8) / 4;
        let worthwhile =
            in_parts < one_by_one && bytes(backward.terms() + states * rows) <= MOST_BYTES;
        Ok(Self {
            sweep: Sweep::new(Operator::forward(transitions), Some(start), level),
            reversals: Reversals { level, backward, lag, weights: Vec::new(), oldest: 0, len: 0 },
            product: worthwhile.then(|| Product::new(states, rows)),
            answer: vec![Row::ZERO; rows],
            scratch: [(); 3].map(|()| vec![Row::ZERO; rows]),
        })
    }

    /// Takes a step, and says whether there is now an [`Self::answer`] for the one `lag` before
    /// it. If no state allows the step, this returns none and changes nothing.
    pub fn step(&mut self, step: Step) -> Option<bool> {
        let Self { sweep, reversals, product, answer, scratch } = self;
        if !sweep.step(step) {
            return None;
        }
        let full = reversals.len == reversals.lag;
        if full {
            answer.copy_from_slice(&sweep.posterior);
            if reversals.lag == 0 {
                return Some(true);
            }
            match product {
                Some(product) => product.pop(reversals, answer, &mut scratch[0]),
                None => {
                    for index in (0..reversals.len).rev() {
                        reversals.apply(index, answer, &mut scratch[0]);
                        swap(answer, &mut scratch[0]);
                    }
                }
            }
            normalise(&mut flat_mut(answer)[..sweep.states()]);
            reversals.oldest =
                if reversals.oldest + 1 == reversals.lag { 0 } else { reversals.oldest + 1 };
            reversals.len -= 1;
        }
        reversals.push(sweep, scratch);
        product.iter_mut().for_each(|product| product.push(reversals));
        Some(full)
    }

    pub fn answer(&self) -> &[Row] {
        &self.answer
    }

    /// The steps that have not been answered.
    pub fn pending(&self) -> usize {
        self.reversals.len
    }

    /// Ends a sequence that has steps: gives `visit` the index and the answer of each pending one,
    /// the newest first, and begins anew. If it cannot end here, this returns false instead.
    pub fn finish(
        &mut self,
        (start, end): (&Weights, Option<&Weights>),
        mut visit: impl FnMut(usize, &[Row]),
    ) -> bool {
        let Some(mut answer) = self.sweep.ending(end) else { return false };
        for index in (0..self.reversals.len).rev() {
            normalise(flat_mut(&mut answer));
            visit(index, &answer);
            if index > 0 {
                self.reversals.apply(index - 1, &answer, &mut self.scratch[0]);
                swap(&mut answer, &mut self.scratch[0]);
            }
        }
        self.restart(start);
        true
    }

    /// Drops the pending steps, and begins anew.
    pub fn restart(&mut self, start: &Weights) {
        (self.reversals.oldest, self.reversals.len) = (0, 0);
        self.product.iter_mut().for_each(|product| product.older.clear());
        self.sweep.restart(Some(start));
    }
}

//! The term ln(Γ(a + k) / (Γ(a) k!)) of a law of counts, where each state has its own shape a.
//!
//! It is too dear to compute at every step. So a small count reads it from a table and is only
//! tallied, and a large one needs just two terms of Stirling's series.

use std::sync::OnceLock;

use fearless_simd::Simd;

use super::special::{digamma_gap, large_log_factorials, stirling_rest, trigamma_gap};
use crate::kernel::{self, Buffer, Lanes, Level, Row, with_simd};

/// The counts below this are in the table.
const SMALL: usize = 256;

/// What a [`Rising`] counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::emission) enum Counted {
    Successes,
    Failures,
    /// This term is subtracted.
    Trials,
}

#[derive(Debug, Clone)]
pub(super) struct Rising {
    counted: Counted,
    shapes: Vec<f64>,
    /// For each state, what the series for a large count needs.
    constants: OnceLock<Vec<Constants>>,
    /// A row for each small count, and one of zeros.
    table: OnceLock<Vec<f64>>,
}

#[derive(Debug, Clone, Copy)]
struct Constants {
    shape: f64,
    inverse: f64,
    log_less_1: f64,
    /// What ln Γ and its two derivatives have at the shape, beyond their leading terms.
    rests: [f64; 3],
}

impl Constants {
    /// The shape plus `k`, its inverse, and the logarithm of its ratio to the shape.
    #[inline(always)]
    fn grown<S: Simd>(&self, k: Lanes<S>) -> [Lanes<S>; 3] {
        let (z, ratio) = (k + self.shape, k * self.inverse);
        let inverse = z.recip();
        // This puts back what adding 1 rounds away.
        let lost = ratio - ((ratio + 1.0) - 1.0);
        [z, inverse, lost.mul_add(inverse * self.shape, (ratio + 1.0).ln())]
    }
}

impl Rising {
    pub fn new(counted: Counted, shapes: Vec<f64>) -> Self {
        Self { counted, shapes, constants: OnceLock::new(), table: OnceLock::new() }
    }

    fn sign(&self) -> f64 {
        if self.counted == Counted::Trials { -1.0 } else { 1.0 }
    }

    fn constants(&self) -> &[Constants] {
        let of = |&shape: &f64| {
            let rests = [stirling_rest(shape), digamma_gap(shape), trigamma_gap(shape)];
            Constants { shape, inverse: 1.0 / shape, log_less_1: shape.ln() - 1.0, rests }
        };
        self.constants.get_or_init(|| self.shapes.iter().map(of).collect())
    }

    fn table(&self) -> &[f64] {
        self.table.get_or_init(|| {
            let states = self.shapes.len();
            let mut ratios = vec![1.0; (SMALL + 1) * states];
            for (row, k) in ratios.chunks_exact_mut(states).take(SMALL).skip(1).zip(1..) {
                let (before, inverse) = (f64::from(k - 1), f64::from(k).recip());
                row.iter_mut()
                    .zip(&self.shapes)
                    .for_each(|(ratio, a)| *ratio = (a + before) * inverse);
            }
            let mut table = kernel::logarithms(&ratios);
            (states..SMALL * states).for_each(|at| table[at] += table[at - states]);
            table
        })
    }

    /// Writes each step's count, and that as a key to the table. Says whether any is small, and
    /// whether any is large.
    fn read(
        &self,
        level: Level,
        inputs: &[Row],
        counts: &mut [Row],
        keys: &mut [Row],
    ) -> (bool, bool) {
        with_simd!(level, simd => {
            let limit = Lanes::splat(simd, SMALL as f64);
            let (mut least, mut most) = (limit, limit.same(0.0));
            for ((input, count), key) in inputs.chunks_exact(2).zip(counts).zip(keys) {
                let k = match self.counted {
                    Counted::Successes => input[0].load(simd),
                    Counted::Failures => input[1].load(simd) - input[0].load(simd),
                    Counted::Trials => input[1].load(simd),
                };
                count.store(k);
                key.store(k.min(limit));
                (least, most) = (least.min(k), most.max(k));
            }
            (limit.gt(least).any(), most.ge(limit).any())
        })
    }

    /// Adds the term to a row for each step and state.
    pub fn add_logs(&self, level: Level, inputs: &[Row], logs: &mut [Row]) {
        let (states, steps, sign) = (self.shapes.len(), inputs.len() / 2, self.sign());
        let mut scratch = Buffer::of_rows(2 * steps + logs.len());
        let (counts, rest) = scratch.rows_mut().split_at_mut(steps);
        let (keys, found) = rest.split_at_mut(steps);
        let (any_small, any_large) = self.read(level, inputs, counts, keys);
        if any_small {
            kernel::look_up_rows(level, self.table(), keys, found);
        }
        let constants = if any_large { self.constants() } else { &[] };
        with_simd!(level, simd => {
            for (log, term) in logs.iter_mut().zip(&*found).take(if any_small { usize::MAX } else { 0 }) {
                log.store(log.load(simd) + term.load(simd) * sign);
            }
            for (k, logs) in counts.iter().zip(logs.chunks_exact_mut(states)).take(if any_large { steps } else { 0 }) {
                let large = k.load(simd).ge(Lanes::splat(simd, SMALL as f64));
                if !large.any() {
                    continue;
                }
                let k = k.load(simd).max(Lanes::splat(simd, SMALL as f64));
                let factorial = large_log_factorials(k);
                for (log, own) in logs.iter_mut().zip(constants) {
                    let [z, inverse, growth] = own.grown(k);
                    let series = inverse * (inverse * inverse * (-1.0 / 360.0) + 1.0 / 12.0) - own.rests[0];
                    let term = (z - 0.5).mul_add(growth, k * own.log_less_1) - factorial + series;
                    log.store(log.load(simd) + large.keep(term * sign));
                }
            }
        });
    }

    /// The tallies, laid out like the table; then each state's two derivatives at large counts.
    pub fn sums(&self) -> usize {
        (SMALL + 3) * self.shapes.len()
    }

    pub fn accumulate(&self, level: Level, inputs: &[Row], weights: &[Row], sums: &mut [f64]) {
        let (states, steps) = (self.shapes.len(), inputs.len() / 2);
        let (tallies, derivatives) = sums.split_at_mut((SMALL + 1) * states);
        let mut scratch = Buffer::of_rows(2 * steps);
        let (counts, keys) = scratch.rows_mut().split_at_mut(steps);
        let (any_small, any_large) = self.read(level, inputs, counts, keys);
        if any_small {
            kernel::tally_rows(level, keys, weights, tallies);
        }
        let constants = if any_large { self.constants() } else { &[] };
        with_simd!(level, simd => {
            for (state, (own, sums)) in constants.iter().zip(derivatives.chunks_exact_mut(2)).enumerate() {
                let (limit, [mut slope, mut bend]) = (Lanes::splat(simd, SMALL as f64), [Lanes::splat(simd, 0.0); 2]);
                for (k, weights) in counts.iter().zip(weights.chunks_exact(states)) {
                    let large = k.load(simd).ge(limit);
                    if !large.any() {
                        continue;
                    }
                    let (k, weight) = (k.load(simd).max(limit), large.keep(weights[state].load(simd)));
                    let [_, inverse, growth] = own.grown(k);
                    let square = inverse * inverse;
                    let gap = inverse * (inverse * (square * (-1.0 / 120.0) + 1.0 / 12.0) + 0.5);
                    slope = (growth - (gap - own.rests[1])).mul_add(weight, slope);
                    let gap = square * (inverse * (1.0 / 6.0) + 0.5) - own.rests[2];
                    bend = (gap - k * inverse * own.inverse).mul_add(weight, bend);
                }
                (sums[0], sums[1]) = (sums[0] + slope.sum(), sums[1] + bend.sum());
            }
        });
    }

    /// One state's weighted sums of the term's first two derivatives by the shape, without its sign.
    pub fn derivatives(&self, sums: &[f64], state: usize) -> [f64; 2] {
        let states = self.shapes.len();
        let large = &sums[(SMALL + 1) * states + 2 * state..];
        // Each count above j has a factor of shape + j.
        let (mut above, mut slope, mut bend) = (0.0, large[0], large[1]);
        for j in (0..SMALL - 1).rev() {
            above += sums[(j + 1) * states + state];
            if above > 0.0 {
                let inverse = 1.0 / (self.shapes[state] + j as f64);
                (slope, bend) = (slope + above * inverse, bend - above * inverse * inverse);
            }
        }
        [slope, bend]
    }
}

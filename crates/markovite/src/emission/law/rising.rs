//! The term ln(Γ(a + k) / (Γ(a) k!)) of a law of counts, where each state has its own shape a.
//!
//! It is too dear to compute at every step. So a small count reads it from a table and is only
//! tallied, and a large one needs just two terms of Stirling's series.

use std::ops::Range;
use std::sync::OnceLock;

use super::counts::{TABULATED, by_count, by_lane, counts_block};
use super::special::{digamma_gap, large_log_factorials, stirling_rest, trigamma_gap};
use crate::kernel::{self, Buffer, LANES, Lanes, Level, Row, with_simd};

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
    /// The counts below this are small.
    reach: usize,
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

/// The small counts of a block.
enum Small {
    None,
    /// So few that they are taken one by one.
    Few,
    Many,
}

/// Calls `visit` with the step, the lane and the value of each small count.
fn each_small(
    level: Level,
    reach: usize,
    counts: &[Row],
    mut visit: impl FnMut(usize, usize, usize),
) {
    with_simd!(level, simd => for (step, k) in counts.iter().enumerate() {
        for lane in Lanes::splat(simd, reach as f64).gt(k.load(simd)).lanes() {
            visit(step, lane, k.0[lane] as usize);
        }
    });
}

/// A law's inputs for successive `counts`, which fill whole steps.
fn inputs_of(counts: Range<usize>) -> Vec<Row> {
    let steps = counts.len() / LANES;
    counts_block(counts)[..steps].iter().flat_map(|&row| [row, row]).collect()
}

impl Rising {
    pub fn new(counted: Counted, shapes: Vec<f64>) -> Self {
        Self {
            counted,
            shapes,
            reach: TABULATED,
            constants: OnceLock::new(),
            table: OnceLock::new(),
        }
    }

    /// What it counts in a row of a value and its amount.
    pub fn count_in(&self, row: &[f64]) -> f64 {
        match self.counted {
            Counted::Successes => row[0],
            Counted::Failures => row[1] - row[0],
            Counted::Trials => row[1],
        }
    }

    /// The same term with a wider table, which the series fills. `reach` is whole steps of lanes.
    pub fn widened(&self, level: Level, reach: usize) -> Self {
        let states = self.shapes.len();
        let mut logs = vec![Row::ZERO; (reach / LANES + 1) * states];
        let own = &mut logs[..reach / LANES * states];
        self.of_successes().add_logs(level, &inputs_of(0..reach), own);
        Self { reach, table: by_count(&logs, states, reach + 1).into(), ..self.clone() }
    }

    /// The sums of this term widened, as it lays them out itself.
    pub fn narrowed(&self, level: Level, wide: &[f64]) -> Vec<f64> {
        let states = self.shapes.len();
        let (tallies, last) = wide.split_at(wide.len() - 3 * states);
        let (kept, beyond) = tallies.split_at(self.reach * states);
        let (mut sums, weights) = ([kept, last].concat(), by_lane(beyond, states));
        if !weights.is_empty() {
            let inputs = inputs_of(self.reach..self.reach + weights.len() / states * LANES);
            self.of_successes().accumulate(level, &inputs, &weights, &mut sums);
        }
        sums
    }

    pub fn counts_successes(&self) -> bool {
        self.counted == Counted::Successes
    }

    fn of_successes(&self) -> Self {
        Self { counted: Counted::Successes, ..self.clone() }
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
            let mut ratios = vec![1.0; (self.reach + 1) * states];
            for (row, k) in ratios.chunks_exact_mut(states).take(self.reach).skip(1).zip(1..) {
                let (before, inverse) = (f64::from(k - 1), f64::from(k).recip());
                row.iter_mut()
                    .zip(&self.shapes)
                    .for_each(|(ratio, a)| *ratio = (a + before) * inverse);
            }
            let mut table = kernel::logarithms(&ratios);
            (states..self.reach * states).for_each(|at| table[at] += table[at - states]);
            table
        })
    }

    /// Writes each step's count, and that as a key to the table. Says how many are small, and
    /// whether any is large.
    fn read(
        &self,
        level: Level,
        inputs: &[Row],
        counts: &mut [Row],
        keys: &mut [Row],
    ) -> (Small, bool) {
        with_simd!(level, simd => {
            let limit = Lanes::splat(simd, self.reach as f64);
            let mut small = limit.same(0.0);
            for ((input, count), key) in inputs.chunks_exact(2).zip(counts).zip(keys) {
                let k = match self.counted {
                    Counted::Successes => input[0].load(simd),
                    Counted::Failures => input[1].load(simd) - input[0].load(simd),
                    Counted::Trials => input[1].load(simd),
                };
                count.store(k);
                key.store(k.min(limit));
                small = small + limit.gt(k).keep(k.same(1.0));
            }
            let (small, all) = (small.sum() as usize, inputs.len() / 2 * LANES);
            let how = if small == 0 { Small::None } else if 8 * small < all { Small::Few } else { Small::Many };
            (how, small < all)
        })
    }

    /// Adds the term to a row for each step and state.
    pub fn add_logs(&self, level: Level, inputs: &[Row], logs: &mut [Row]) {
        let (states, steps, sign) = (self.shapes.len(), inputs.len() / 2, self.sign());
        let mut scratch = Buffer::of_rows(2 * steps + logs.len());
        let (counts, rest) = scratch.rows_mut().split_at_mut(steps);
        let (keys, found) = rest.split_at_mut(steps);
        let (small, any_large) = self.read(level, inputs, counts, keys);
        match small {
            Small::None => {}
            Small::Few => each_small(level, self.reach, counts, |step, lane, count| {
                let terms =
                    logs[step * states..].iter_mut().zip(&self.table()[count * states..][..states]);
                terms.for_each(|(log, term)| log.0[lane] += sign * term);
            }),
            Small::Many => {
                kernel::look_up_rows(level, self.table(), keys, found);
                with_simd!(level, simd => for (log, term) in logs.iter_mut().zip(&*found) {
                    log.store(log.load(simd) + term.load(simd) * sign);
                });
            }
        }
        if !any_large {
            return;
        }
        let constants = self.constants();
        with_simd!(level, simd => {
            for (k, logs) in counts.iter().zip(logs.chunks_exact_mut(states)) {
                let large = k.load(simd).ge(Lanes::splat(simd, self.reach as f64));
                if !large.any() {
                    continue;
                }
                let k = k.load(simd).max(Lanes::splat(simd, self.reach as f64));
                let (factorial, sign) = (large_log_factorials(k), large.keep(k.same(sign)));
                for (log, own) in logs.iter_mut().zip(constants) {
                    let (z, growth) = (k + own.shape, (k * own.inverse).ln_1p());
                    let inverse = z.rough_recip();
                    let rest = k.mul_add(k.same(own.log_less_1), k.same(-own.rests[0]) - factorial);
                    let series = (inverse * inverse).polynomial(&[-1.0 / 360.0, 1.0 / 12.0]);
                    let term = inverse.mul_add(series, (z - 0.5).mul_add(growth, rest));
                    log.store(term.mul_add(sign, log.load(simd)));
                }
            }
        });
    }

    /// The tallies, laid out like the table; then each state's two derivatives at large counts.
    pub fn sums(&self) -> usize {
        (self.reach + 3) * self.shapes.len()
    }

    pub fn accumulate(&self, level: Level, inputs: &[Row], weights: &[Row], sums: &mut [f64]) {
        let (states, steps) = (self.shapes.len(), inputs.len() / 2);
        let (tallies, derivatives) = sums.split_at_mut((self.reach + 1) * states);
        let mut scratch = Buffer::of_rows(2 * steps);
        let (counts, keys) = scratch.rows_mut().split_at_mut(steps);
        let (small, any_large) = self.read(level, inputs, counts, keys);
        match small {
            Small::None => {}
            Small::Few => each_small(level, self.reach, counts, |step, lane, count| {
                let terms =
                    tallies[count * states..][..states].iter_mut().zip(&weights[step * states..]);
                terms.for_each(|(tally, weight)| *tally += weight.0[lane]);
            }),
            Small::Many => kernel::tally_rows(level, keys, weights, tallies),
        }
        let constants = if any_large { self.constants() } else { &[] };
        with_simd!(level, simd => {
            for (state, (own, sums)) in constants.iter().zip(derivatives.chunks_exact_mut(2)).enumerate() {
                let (limit, [mut slope, mut bend]) = (Lanes::splat(simd, self.reach as f64), [Lanes::splat(simd, 0.0); 2]);
                for (k, weights) in counts.iter().zip(weights.chunks_exact(states)) {
                    let large = k.load(simd).ge(limit);
                    if !large.any() {
                        continue;
                    }
                    let (k, weight) = (k.load(simd).max(limit), large.keep(weights[state].load(simd)));
                    let (inverse, growth) = ((k + own.shape).recip(), (k * own.inverse).ln_1p());
                    let square = inverse * inverse;
                    let gap = inverse.mul_add(square.polynomial(&[1.0 / 120.0, -1.0 / 12.0]), k.same(-0.5));
                    slope = inverse.mul_add(gap, growth + own.rests[1]).mul_add(weight, slope);
                    let gap = square.mul_add(inverse.polynomial(&[1.0 / 6.0, 0.5]), k.same(-own.rests[2]));
                    bend = (k * -own.inverse).mul_add(inverse, gap).mul_add(weight, bend);
                }
                (sums[0], sums[1]) = (sums[0] + slope.sum(), sums[1] + bend.sum());
            }
        });
    }

    /// One state's weighted sums of the term's first two derivatives by the shape, without its sign.
    pub fn derivatives(&self, sums: &[f64], state: usize) -> [f64; 2] {
        let states = self.shapes.len();
        let large = &sums[(self.reach + 1) * states + 2 * state..];
        // Each count above j has a factor of shape + j.
        let (mut above, mut slope, mut bend) = (0.0, large[0], large[1]);
        for j in (0..self.reach - 1).rev() {
            above += sums[(j + 1) * states + state];
            if above > 0.0 {
                let inverse = 1.0 / (self.shapes[state] + j as f64);
                (slope, bend) = (slope + above * inverse, bend - above * inverse * inverse);
            }
        }
        [slope, bend]
    }
}

//! Gaussian rows with missing values. Their density is that of the columns that are there.
//!
//! With a diagonal covariance, a missing value is simply left out of its column's sums. With a
//! matrix, the E-step puts in its mean and variance given the rest of its row.

use fearless_simd::Simd;

use super::{Gaussian, Root};
use crate::emission::gaps::Apart;
use crate::kernel::{self, Block, Buffer, LANES, Lanes, Level, Row, Source, with_simd};

const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;

impl Gaussian {
    /// The log-density of a row that has gaps, computed plainly.
    pub(super) fn marginal_log_density(&self, row: &[f64], state: usize) -> f64 {
        let seen: Vec<_> = (0..self.width).filter(|&i| !row[i].is_nan()).collect();
        let pairs = seen.iter().flat_map(|&i| seen.iter().map(move |&j| (i, j)));
        let matrix = pairs.map(|(i, j)| self.covariance_entry(state, i, j)).collect();
        let means = seen.iter().map(|&i| self.means[state * self.width + i]).collect();
        let values: Vec<_> = seen.iter().map(|&i| row[i]).collect();
        // Of a row that has nothing, there is no Gaussian, and nothing to explain.
        Self::new(1, means, super::Covariance::Full(matrix))
            .map_or(0.0, |part| part.log_density(&values, 0))
    }

    pub(super) fn logs_with_gaps(&self, level: Level, block: &mut Block) {
        let width = self.width;
        let Root::Diagonal { inverse } = &self.root else {
            return self.logs_apart(level, block);
        };
        with_simd!(level, simd => {
            for (x, logs, _) in block.steps() {
                for (state, log) in logs.iter_mut().enumerate() {
                    let mut sum = Lanes::splat(simd, 0.0);
                    for (x, at) in x.iter().zip(state * width..) {
                        let x = x.load(simd);
                        let z = (x - self.means[at]) * inverse[at];
                        sum = sum - x.eq(x).keep(z.mul_add(z, z.same(self.log_roots[at] + HALF_LN_TAU)));
                    }
                    log.store(sum);
                }
            }
        });
    }

    pub(super) fn accumulate_with_gaps(
        &self,
        level: Level,
        x: &[Row],
        weights: &[Row],
        sums: &mut [f64],
    ) {
        let (states, width) = (self.states(), self.width);
        let (moments, absent) = sums.split_at_mut(states * (width + self.products()));
        if matches!(self.root, Root::Triangular { .. }) {
            return self.moments_apart(level, x, weights, moments, absent);
        }
        with_simd!(level, simd => {
            for (at, (&centre, absent)) in self.centres().iter().zip(absent).enumerate() {
                let (state, column) = (at / width, at % width);
                let [mut first, mut second, mut unseen] = [Lanes::splat(simd, 0.0); 3];
                for (x, weights) in x.chunks_exact(width).zip(weights.chunks_exact(states)) {
                    let (x, weight) = (x[column].load(simd), weights[state].load(simd));
                    let deviation = x.eq(x).keep(x - centre);
                    let weighted = deviation * weight;
                    (first, second) = (first + weighted, weighted.mul_add(deviation, second));
                    unseen = unseen + x.eq(x).not().keep(weight);
                }
                moments[2 * state * width + column] += first.sum();
                moments[(2 * state + 1) * width + column] += second.sum();
                *absent += unseen.sum();
            }
        });
    }

    fn logs_apart(&self, level: Level, block: &mut Block) {
        let Some(Apart { places, filled }) = Apart::new(level, block.observations, self.width)
        else {
            return self.conditioned_logs(level, block);
        };
        self.logs(
            level,
            &mut Block {
                observations: filled.rows(),
                likelihoods: block.likelihoods,
                offsets: block.offsets,
            },
        );
        let (gappy, steps) =
            (places.pack(block.observations, self.width, f64::NAN), places.steps());
        let mut logs = Buffer::of_rows(steps * self.states());
        let offsets = &mut block.offsets[..steps];
        self.conditioned_logs(
            level,
            &mut Block { observations: gappy.rows(), likelihoods: logs.rows_mut(), offsets },
        );
        places.unpack(logs.rows(), self.states(), block.likelihoods);
    }

    fn moments_apart(
        &self,
        level: Level,
        x: &[Row],
        weights: &[Row],
        moments: &mut [f64],
        absent: &mut [f64],
    ) {
        let Some(Apart { places, filled }) = Apart::new(level, x, self.width) else {
            return self.conditioned_moments(level, x, weights, moments, absent);
        };
        let (states, mut whole) = (self.states(), Buffer::of_rows(weights.len()));
        whole.rows_mut().copy_from_slice(weights);
        places.unpack(
            Buffer::filled(places.steps() * states * LANES, 0.0).rows(),
            states,
            whole.rows_mut(),
        );
        kernel::full_moments(
            level,
            self.centres(),
            self.width,
            filled.rows(),
            whole.rows(),
            moments,
        );
        let (x, weights) =
            (places.pack(x, self.width, f64::NAN), places.pack(weights, states, 0.0));
        self.conditioned_moments(level, x.rows(), weights.rows(), moments, absent);
    }

    fn conditioned_logs(&self, level: Level, block: &mut Block) {
        let mut sweep = Sweep::new(self.width);
        for state in 0..self.states() {
            sweep.choose(self, state);
            with_simd!(level, simd => {
                for (x, logs, _) in block.steps() {
                    logs[state].store(sweep.run::<_, false>(simd, x));
                }
            });
        }
    }

    fn conditioned_moments(
        &self,
        level: Level,
        x: &[Row],
        weights: &[Row],
        moments: &mut [f64],
        absent: &mut [f64],
    ) {
        let (states, width) = (self.states(), self.width);
        let mut sweep = Sweep::new(width);
        let mut scratch = Buffer::of_rows(x.len() + x.len() / width + width * width);
        let (filled, rest) = scratch.rows_mut().split_at_mut(x.len());
        let (doubts, counted) = rest.split_at_mut(width * width);
        let origin = vec![0.0; width];
        for (state, sums) in moments.chunks_exact_mut(width + width * width).enumerate() {
            sweep.choose(self, state);
            doubts.fill(Row::ZERO);
            let centres = &self.centres()[state * width..][..width];
            let unseen = with_simd!(level, simd => {
                let mut unseen = Lanes::splat(simd, 0.0);
                for (step, (x, filled)) in x.chunks_exact(width).zip(filled.chunks_exact_mut(width)).enumerate() {
                    sweep.run::<_, true>(simd, x);
                    // A row that has nothing is left out, which spares EM from creeping.
                    let (whole, mut weight) = (weights[step * states + state].load(simd), unseen.same(0.0));
                    for x in x {
                        weight = x.load(simd).eq(x.load(simd)).select(whole, weight);
                    }
                    unseen = unseen + (whole - weight);
                    counted[step].store(weight);
                    for i in 0..width {
                        let value = x[i].load(simd);
                        let expected = value.same(sweep.means[i] - centres[i]) - sweep.residuals()[i].load(simd);
                        filled[i].store(value.eq(value).select(value - centres[i], expected));
                        let weight = value.eq(value).not().keep(weight);
                        for (other, at) in x[..=i].iter().zip(i * width..) {
                            let doubt = other.load(simd).eq(other.load(simd)).not().keep(sweep.work.rows()[at].load(simd));
                            let sum = doubt.mul_add(weight, doubts[at].load(simd));
                            doubts[at].store(sum);
                        }
                    }
                }
                unseen.sum()
            });
            kernel::full_moments(level, &origin, width, filled, counted, sums);
            kernel::add_columns(level, doubts, &mut sums[width..]);
            absent[state * width..][..width].iter_mut().for_each(|absent| *absent += unseen);
        }
    }
}

/// Conditions one state's Gaussian on the values that each lane has, a column at a time.
struct Sweep {
    means: Vec<f64>,
    covariance: Vec<f64>,
    /// The covariance that is left (its lower triangle), then the residuals, then the pivot's column.
    work: Buffer,
}

impl Sweep {
    fn new(width: usize) -> Self {
        let work = Buffer::of_rows(width * (width + 2));
        Self { means: vec![0.0; width], covariance: vec![0.0; width * width], work }
    }

    fn choose(&mut self, family: &Gaussian, state: usize) {
        let width = self.means.len();
        self.means.copy_from_slice(&family.means[state * width..][..width]);
        for (at, entry) in self.covariance.iter_mut().enumerate() {
            *entry = family.covariance_entry(state, at / width, at % width);
        }
    }

    /// For a missing value, its mean minus its mean given the others.
    #[inline(always)]
    fn residuals(&self) -> &[Row] {
        &self.work.rows()[self.covariance.len()..]
    }

    /// The log-density of what is there. With `ALL`, the missing columns are brought up to date too.
    #[inline(always)]
    fn run<S: Simd, const ALL: bool>(&mut self, simd: S, x: &[Row]) -> Lanes<S> {
        let width = self.means.len();
        let (left, rest) = self.work.rows_mut().split_at_mut(width * width);
        let (residuals, column) = rest.split_at_mut(width);
        for i in 0..width {
            let value = x[i].load(simd);
            residuals[i].store(value.eq(value).keep(value - self.means[i]));
            for (entry, &first) in
                left[i * width..][..=i].iter_mut().zip(&self.covariance[i * width..])
            {
                entry.store(value.same(first));
            }
        }
        let [mut square, mut exponent, mut count] = [Lanes::splat(simd, 0.0); 3];
        let mut mantissa = square.same(1.0);
        for k in 0..width {
            let seen = x[k].load(simd).eq(x[k].load(simd));
            let pivot = left[k * width + k].load(simd).max(square.same(f64::MIN_POSITIVE));
            let (variance, residual) =
                (seen.select(pivot, pivot.same(1.0)), residuals[k].load(simd));
            let precision = seen.keep(variance.recip());
            square = (residual * precision).mul_add(residual, square);
            // The determinant is kept as a mantissa and an exponent, so that one logarithm serves.
            let product = mantissa * variance.mantissa();
            (mantissa, exponent) =
                (product.mantissa(), exponent + variance.exponent() + product.exponent());
            count = count + seen.keep(count.same(1.0));
            let first = if ALL { 0 } else { k + 1 };
            for i in first..width {
                column[i].store(left[i.max(k) * width + i.min(k)].load(simd));
            }
            for i in first..width {
                let slope = column[i].load(simd) * precision;
                let rest = residuals[i].load(simd) - slope * residual;
                residuals[i].store(rest);
                for (entry, other) in left[i * width..][first..=i].iter_mut().zip(&column[first..])
                {
                    entry.store(entry.load(simd) - slope * other.load(simd));
                }
            }
        }
        (square + mantissa.ln_scaled(exponent)) * -0.5 - count * HALF_LN_TAU
    }
}

//! A law written for sixteen values at once, and the loops that run it over a block.

use fearless_simd::Simd;

use super::Blocks;
use crate::kernel::{Buffer, Lanes, Level, Row, with_simd};

/// Up to five vectors. The compiler drops those that a law does not use.
pub(super) type Few<S> = [Lanes<S>; 5];

#[inline(always)]
pub(super) fn few<S: Simd, const N: usize>(values: [Lanes<S>; N]) -> Few<S> {
    let mut all = [values[0]; 5];
    all[..N].copy_from_slice(&values);
    all
}

/// Each function that takes vectors must be `#[inline(always)]`.
pub(super) trait Formula: Sync {
    const FEATURES: usize;
    const TERMS: usize;

    /// Whatever `log` and `terms` need of one state's parameters.
    fn constants(p: &[f64]) -> Vec<f64>;

    /// What is computed once for all states.
    fn features<S: Simd>(x: Lanes<S>, amount: Lanes<S>) -> Few<S>;

    /// The part of the log-density that depends on no parameter.
    #[inline(always)]
    fn carrier<S: Simd>(features: &Few<S>) -> Lanes<S> {
        features[0].same(0.0)
    }

    /// The rest of the log-density.
    fn log<S: Simd>(features: &Few<S>, constants: &[f64]) -> Lanes<S>;

    /// What the E-step takes weighted sums of.
    fn terms<S: Simd>(features: &Few<S>, constants: &[f64]) -> Few<S>;
}

impl<F: Formula> Blocks for F {
    fn terms(&self) -> usize {
        F::TERMS
    }

    fn constants(&self, p: &[f64]) -> Vec<f64> {
        F::constants(p)
    }

    fn logs(&self, level: Level, constants: &[Vec<f64>], inputs: &[Row], logs: &mut [Row]) {
        with_simd!(level, simd => {
            for (input, logs) in inputs.chunks_exact(2).zip(logs.chunks_exact_mut(constants.len())) {
                let features = F::features(input[0].load(simd), input[1].load(simd));
                let carrier = F::carrier(&features);
                for (log, constants) in logs.iter_mut().zip(constants) {
                    log.store(F::log(&features, constants) + carrier);
                }
            }
        });
    }

    fn accumulate(
        &self,
        level: Level,
        constants: &[Vec<f64>],
        inputs: &[Row],
        weights: &[Row],
        sums: &mut [f64],
    ) {
        let mut scratch = Buffer::of_rows(inputs.len() / 2 * F::FEATURES);
        let stored = scratch.rows_mut();
        with_simd!(level, simd => {
            for (input, rows) in inputs.chunks_exact(2).zip(stored.chunks_exact_mut(F::FEATURES)) {
                let features = F::features(input[0].load(simd), input[1].load(simd));
                for at in 0..F::FEATURES {
                    rows[at].store(features[at]);
                }
            }
            let states = constants.len();
            for (state, (constants, sums)) in constants.iter().zip(sums.chunks_exact_mut(F::TERMS)).enumerate() {
                let mut totals = few([Lanes::splat(simd, 0.0)]);
                for (rows, weights) in stored.chunks_exact(F::FEATURES).zip(weights.chunks_exact(states)) {
                    let (mut features, weight) = (few([rows[0].load(simd)]), weights[state].load(simd));
                    for at in 1..F::FEATURES {
                        features[at] = rows[at].load(simd);
                    }
                    let terms = F::terms(&features, constants);
                    for at in 0..F::TERMS {
                        totals[at] = terms[at].mul_add(weight, totals[at]);
                    }
                }
                for at in 0..F::TERMS {
                    sums[at] += totals[at].sum();
                }
            }
        });
    }
}

//! Scaled probabilities, as [`crate::range`] describes.

use fearless_simd::Simd;

use super::posterior::{Probabilities, Total};
use super::terms::{MARGIN, Pattern, View, ViewMut, fetch};
use super::walker::{Arithmetic, Scale, Step, Stop};
use crate::range::{FULL, TOP, TRUSTED_PRODUCT, lowest_nonzero, raise, share};
use crate::reader::Form;
use crate::vector::Oct;
use crate::vector::math::power_of_two;

/// A message is rescaled only when its top leaves the range from here to twice [`FULL`]. Testing
/// that is a predicted branch; finding the top would lengthen every step's chain of operations.
const LOW: f64 = FULL * power_of_two(-64);

pub struct Narrow;

impl Arithmetic for Narrow {
    const FORM: Form = Form::Scaled;

    fn record_size(states: usize) -> usize {
        states.next_multiple_of(8)
    }

    #[inline(always)]
    fn propagate<S: Simd, const DIAGONAL: bool>(
        simd: S,
        pattern: Pattern,
        weights: View,
        message: View,
        predicted: &mut ViewMut,
    ) {
        let (weights, zero) = (weights.values.as_chunks::<8>().0, Oct::splat(simd, 0.0));
        for ((first, sources), out) in pattern.groups().zip(predicted.values.chunks_exact_mut(8)) {
            let (fours, rest) = sources.as_chunks::<4>();
            let (weight_fours, weight_rest) = weights[first..][..sources.len()].as_chunks::<4>();
            let mut sum = zero;
            for (&source, weight) in rest.iter().zip(weight_rest) {
                sum = fetch::<S, DIAGONAL>(simd, message.values, source)
                    .mul_add(Oct::load(simd, weight), sum);
            }
            if !fours.is_empty() {
                // Four sums, so that each need not wait for the last.
                let mut sums = [sum, zero, zero, zero];
                for (sources, weights) in fours.iter().zip(weight_fours) {
                    for k in 0..4 {
                        let x = fetch::<S, DIAGONAL>(simd, message.values, sources[k]);
                        sums[k] = x.mul_add(Oct::load(simd, &weights[k]), sums[k]);
                    }
                }
                sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
            }
            sum.store(out);
        }
    }

    #[inline(always)]
    fn weigh<S: Simd>(
        predicted: View,
        likelihoods: View,
        scale: &mut Scale,
        lowest: &mut Oct<S>,
        message: &mut ViewMut,
    ) -> bool {
        let (simd, len) = (lowest.simd(), predicted.values.len());
        let (factor, mut top) = (lowest.same(scale.factor), lowest.same(0.0));
        let inputs =
            predicted.values.chunks_exact(8).zip(likelihoods.values[..len].chunks_exact(8));
        for (out, (predicted, likelihood)) in
            message.values[MARGIN..][..len].chunks_exact_mut(8).zip(inputs)
        {
            let predicted = Oct::load(simd, predicted);
            *lowest = lowest_nonzero(*lowest, predicted);
            let product = raise(predicted * (Oct::load(simd, likelihood) * factor), 1.0);
            top = top.max(product);
            product.store(out);
        }
        *scale = Scale { removed: scale.removed + scale.pending, ..Scale::NONE };
        if top.gt(top.same(LOW)).any() && !top.gt(top.same(2.0 * FULL)).any() {
            return true;
        }
        let top = top.largest();
        let exponent = (top.max(1.0).to_bits() >> 52) as i32 - 1023 - TOP;
        (scale.pending, scale.factor) = (f64::from(exponent), power_of_two(-exponent));
        top > 0.0
    }

    #[inline(always)]
    fn record<S: Simd>(simd: S, _states: usize, step: &Step, index: usize, table: &mut [f64]) {
        let len = step.predicted.values.len();
        copy(simd, &step.message.values[MARGIN..], &mut table[index * len..][..len]);
    }
}

/// Fills `to`. For a few numbers this is far quicker than a call to `memcpy`.
#[inline(always)]
pub fn copy<S: Simd>(simd: S, from: &[f64], to: &mut [f64]) {
    if to.len() == 8 {
        Oct::load(simd, from).store(to);
    } else {
        to.copy_from_slice(&from[..to.len()]);
    }
}

impl Probabilities for Narrow {
    #[inline(always)]
    fn recorded(states: usize, index: usize, table: &[f64]) -> View<'_> {
        View { values: &table[index * Self::record_size(states)..], exponents: &[] }
    }

    #[inline(always)]
    fn join<S: Simd>(
        simd: S,
        ours: View,
        scale: Scale,
        theirs: View,
        posterior: &mut [f64],
    ) -> Result<Total, Stop> {
        let mut sum = Oct::splat(simd, 0.0);
        let inputs = ours.values.chunks_exact(8).zip(theirs.values.chunks_exact(8));
        for (out, (ours, theirs)) in posterior.chunks_exact_mut(8).zip(inputs) {
            let product = Oct::load(simd, ours) * scale.factor * Oct::load(simd, theirs);
            sum = sum + product;
            product.store(out);
        }
        let value = sum.sum();
        if value < TRUSTED_PRODUCT {
            return Err(Stop::OutOfRange);
        }
        normalise(simd, value, posterior);
        Ok(Total { value, exponent: scale.pending - f64::from(2 * TOP) })
    }

    #[inline(always)]
    fn log_shares<S: Simd>(simd: S, weights: View, logs: &mut [f64]) {
        let mut sum = Oct::splat(simd, 0.0);
        for weights in weights.values.chunks_exact(8) {
            sum = sum + Oct::load(simd, weights);
        }
        let inverse = sum.sum().recip();
        for (logs, weights) in logs.chunks_exact_mut(8).zip(weights.values.chunks_exact(8)) {
            (Oct::load(simd, weights) * inverse).ln_or_nowhere().store(logs);
        }
    }

    #[inline(always)]
    fn count<S: Simd, const DIAGONAL: bool>(
        simd: S,
        step: &Step,
        theirs: View,
        total: Total,
        sums: &mut [f64],
    ) {
        let (sums, scale) = (sums.as_chunks_mut::<8>().0, step.scale.factor * (1.0 / total.value));
        for ((first, sources), theirs) in step.pattern.groups().zip(theirs.values.chunks_exact(8)) {
            let ratio = Oct::load(simd, theirs) * scale;
            for (&source, sum) in sources.iter().zip(&mut sums[first..]) {
                fetch::<S, DIAGONAL>(simd, step.message.values, source)
                    .mul_add(ratio, Oct::load(simd, sum))
                    .store(sum);
            }
        }
    }
}

#[inline(always)]
pub fn normalise<S: Simd>(simd: S, total: f64, parts: &mut [f64]) {
    let (inverse, total) = (Oct::splat(simd, 1.0 / total), Oct::splat(simd, total));
    if parts.len() == 8 {
        // One division either way, and this one makes a certain state's probability exactly 1.
        return (share(Oct::load(simd, parts), total, total.same(1.0)) / total).store(parts);
    }
    for parts in parts.chunks_exact_mut(8) {
        share(Oct::load(simd, parts), total, inverse).store(parts);
    }
}

//! Probabilities with an exponent for each state, itself a double, so that no state is ever lost.
//! Zero is a mantissa of 0 with an exponent far below any other.

use fearless_simd::Simd;

use super::narrow::{copy, normalise};
use super::posterior::{Probabilities, Total};
use super::terms::{MARGIN, Pattern, View, ViewMut, fetch};
use super::walker::{Arithmetic, Scale, Step, Stop};
use crate::reader::Form;
use crate::vector::Oct;

pub struct Wide;

/// `mantissa` x 2^`exponent` as a plain number, or zero where that is far too small to matter.
#[inline(always)]
fn plain<S: Simd>(mantissa: Oct<S>, exponent: Oct<S>) -> Oct<S> {
    exponent.gt(exponent.same(-500.0)).keep(mantissa).times_power(exponent)
}

impl Arithmetic for Wide {
    const FORM: Form = Form::Split;

    fn record_size(states: usize) -> usize {
        2 * states.next_multiple_of(8)
    }

    #[inline(always)]
    fn propagate<S: Simd, const DIAGONAL: bool>(
        simd: S,
        pattern: Pattern,
        weights: View,
        message: View,
        predicted: &mut ViewMut,
    ) {
        let (mantissas, exponents) =
            (weights.values.as_chunks::<8>().0, weights.exponents.as_chunks::<8>().0);
        // The exponents of this many terms, between finding the largest and scaling to it.
        const KEPT: usize = 12;
        let mut kept = [Oct::splat(simd, 0.0); KEPT];
        let outputs =
            predicted.values.chunks_exact_mut(8).zip(predicted.exponents.chunks_exact_mut(8));
        for ((first, sources), (value_out, exponent_out)) in pattern.groups().zip(outputs) {
            let (mantissas, exponents) =
                (&mantissas[first..][..sources.len()], &exponents[first..][..sources.len()]);
            // Finite, so that subtracting it from minus infinity is not NaN.
            let (mut top, mut sum) = (Oct::splat(simd, f64::MIN), Oct::splat(simd, 0.0));
            for first in (0..sources.len()).step_by(KEPT) {
                let (sources, earlier) = (&sources[first..sources.len().min(first + KEPT)], top);
                for ((&source, exponent), kept) in
                    sources.iter().zip(&exponents[first..]).zip(&mut kept)
                {
                    *kept = fetch::<S, DIAGONAL>(simd, message.exponents, source)
                        + Oct::load(simd, exponent);
                    top = top.max(*kept);
                }
                if first > 0 {
                    sum = plain(sum, earlier - top);
                }
                for ((&source, mantissa), &kept) in
                    sources.iter().zip(&mantissas[first..]).zip(&kept)
                {
                    let weight = Oct::load(simd, mantissa).times_power(kept - top);
                    sum = fetch::<S, DIAGONAL>(simd, message.values, source).mul_add(weight, sum);
                }
            }
            sum.store(value_out);
            top.store(exponent_out);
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
        let (simd, nowhere) = (lowest.simd(), lowest.same(f64::NEG_INFINITY));
        let mut top = nowhere;
        for at in (0..predicted.values.len()).step_by(8) {
            let product = Oct::load(simd, &predicted.values[at..])
                * Oct::load(simd, &likelihoods.values[at..]);
            let exponent = (Oct::load(simd, &predicted.exponents[at..]) - scale.pending)
                + Oct::load(simd, &likelihoods.exponents[at..]);
            let possible = product.gt(product.same(0.0)) & exponent.gt(nowhere);
            let exponent = possible.select(exponent + product.exponent(), nowhere);
            top = top.max(exponent);
            possible.keep(product.mantissa()).store(&mut message.values[MARGIN + at..]);
            exponent.store(&mut message.exponents[MARGIN + at..]);
        }
        (scale.removed, scale.pending) = (scale.removed + scale.pending, top.largest());
        scale.pending > f64::NEG_INFINITY
    }

    #[inline(always)]
    fn record<S: Simd>(simd: S, _states: usize, step: &Step, index: usize, table: &mut [f64]) {
        let len = step.predicted.values.len();
        let (values, exponents) = table[2 * index * len..][..2 * len].split_at_mut(len);
        copy(simd, &step.message.values[MARGIN..], values);
        copy(simd, &step.message.exponents[MARGIN..], exponents);
    }
}

impl Probabilities for Wide {
    #[inline(always)]
    fn recorded(states: usize, index: usize, table: &[f64]) -> View<'_> {
        let size = Self::record_size(states);
        let (values, exponents) = table[index * size..][..size].split_at(size / 2);
        View { values, exponents }
    }

    #[inline(always)]
    fn join<S: Simd>(
        simd: S,
        ours: View,
        _scale: Scale,
        theirs: View,
        posterior: &mut [f64],
    ) -> Result<Total, Stop> {
        let mut top = Oct::splat(simd, f64::MIN);
        for at in (0..posterior.len()).step_by(8) {
            top = top.max(
                Oct::load(simd, &ours.exponents[at..]) + Oct::load(simd, &theirs.exponents[at..]),
            );
        }
        let (exponent, mut sum) = (top.largest(), top.same(0.0));
        for at in (0..posterior.len()).step_by(8) {
            let mantissa =
                Oct::load(simd, &ours.values[at..]) * Oct::load(simd, &theirs.values[at..]);
            let own =
                Oct::load(simd, &ours.exponents[at..]) + Oct::load(simd, &theirs.exponents[at..]);
            let product = plain(mantissa, own - exponent);
            sum = sum + product;
            product.store(&mut posterior[at..]);
        }
        let value = sum.sum();
        if value == 0.0 {
            return Err(Stop::Impossible(usize::MAX));
        }
        normalise(simd, value, posterior);
        Ok(Total { value, exponent })
    }

    #[inline(always)]
    fn log_shares<S: Simd>(simd: S, weights: View, logs: &mut [f64]) {
        let (mut top, mut sum) = (Oct::splat(simd, f64::MIN), Oct::splat(simd, 0.0));
        for exponents in weights.exponents.chunks_exact(8) {
            top = top.max(Oct::load(simd, exponents));
        }
        let top = top.largest();
        let parts = || weights.values.chunks_exact(8).zip(weights.exponents.chunks_exact(8));
        for (values, exponents) in parts() {
            sum = sum + plain(Oct::load(simd, values), Oct::load(simd, exponents) - top);
        }
        let (inverse, nowhere) = (sum.sum().recip(), sum.same(f64::NEG_INFINITY));
        for (logs, (values, exponents)) in logs.chunks_exact_mut(8).zip(parts()) {
            let share = Oct::load(simd, values) * inverse;
            let log = share.ln_scaled(Oct::load(simd, exponents) - top);
            share.gt(share.same(0.0)).select(log, nowhere).store(logs);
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
        for (group, (first, sources)) in step.pattern.groups().enumerate() {
            let ratio = Oct::load(simd, &theirs.values[8 * group..]) * (1.0 / total.value);
            let theirs = Oct::load(simd, &theirs.exponents[8 * group..]);
            for (term, &source) in (first..).zip(sources) {
                let at = 8 * term;
                let mantissa = fetch::<S, DIAGONAL>(simd, step.message.values, source)
                    * Oct::load(simd, &step.weights.values[at..]);
                // Summed in the order that the join's exponents were, so that huge ones cancel.
                let ours = fetch::<S, DIAGONAL>(simd, step.message.exponents, source)
                    + Oct::load(simd, &step.weights.exponents[at..]);
                let part = plain(mantissa * ratio, (ours + theirs) - total.exponent);
                (Oct::load(simd, &sums[at..]) + part).store(&mut sums[at..]);
            }
        }
    }
}

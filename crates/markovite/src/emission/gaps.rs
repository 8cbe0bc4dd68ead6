//! Missing values. A family looks for them once a block, so complete data keeps its own loops.

use std::borrow::Cow;

use super::places::Places;
use crate::kernel::{self, Buffer, LANES, Lanes, Level, Row, with_simd};

/// Whether any value in a block is missing.
pub(super) fn any(level: Level, observations: &[Row]) -> bool {
    with_simd!(level, simd => {
        // No sum of valid values overflows, and NaN spreads. Two sums overlap their latencies.
        let (pairs, rest) = observations.as_chunks::<2>();
        let mut first = Lanes::splat(simd, 0.0);
        let mut second = rest.first().unwrap_or(&Row::ZERO).load(simd);
        for [a, b] in pairs {
            (first, second) = (first + a.load(simd), second + b.load(simd));
        }
        let sum = first + second;
        sum.eq(sum).not().any()
    })
}

/// The rows of a block that have gaps.
pub(super) struct Apart {
    pub places: Places,
    /// The block, with 0 for each missing value.
    pub filled: Buffer,
}

impl Apart {
    /// Nothing, if most rows have gaps.
    pub fn new(level: Level, observations: &[Row], width: usize) -> Option<Self> {
        let rows = observations.len() / width * LANES;
        let (mut places, mut filled) =
            (Vec::with_capacity(rows), Buffer::of_rows(observations.len()));
        let steps = observations.chunks_exact(width).zip(filled.rows_mut().chunks_exact_mut(width));
        with_simd!(level, simd => for (step, (x, filled)) in steps.enumerate() {
            let mut whole = x[0].load(simd).eq(x[0].load(simd));
            for (x, filled) in x.iter().zip(filled) {
                let x = x.load(simd);
                filled.store(x.eq(x).keep(x));
                whole = whole & x.eq(x);
            }
            places.extend(whole.not().lanes().map(|lane| (step, lane)));
        });
        (1..=rows / 2).contains(&places.len()).then_some(Self { places: Places(places), filled })
    }
}

/// Adds the weighted values, with 0 for a missing one, to `totals`, and the weights of the missing
/// ones to `absent`. Both are states x columns.
pub(super) fn add_totals(
    level: Level,
    (observations, width): (&[Row], usize),
    posteriors: &[Row],
    (totals, absent): (&mut [f64], &mut [f64]),
) {
    let weights = (posteriors, totals.len() / width);
    if !any(level, observations) {
        return kernel::add_products(level, weights, (observations, width), totals);
    }
    let mut scratch = Buffer::of_rows(2 * observations.len());
    let (filled, flags) = scratch.rows_mut().split_at_mut(observations.len());
    with_simd!(level, simd => {
        for ((x, filled), flag) in observations.iter().zip(filled.iter_mut()).zip(flags.iter_mut()) {
            let x = x.load(simd);
            filled.store(x.eq(x).keep(x));
            flag.store(x.eq(x).not().keep(x.same(1.0)));
        }
    });
    kernel::add_products(level, weights, (filled, width), totals);
    kernel::add_products(level, weights, (flags, width), absent);
}

/// The `visits` that are not `absent`; none, if what is left is only rounding.
pub(super) fn present(visits: f64, absent: f64) -> f64 {
    if visits - absent > 1e-9 * visits { visits - absent } else { 0.0 }
}

/// Rows in which each missing value is the last one before it, or else the first after it. That
/// is near enough for clustering.
pub(super) fn bridged(values: &[f64], width: usize) -> Cow<'_, [f64]> {
    if !values.iter().any(|value| value.is_nan()) {
        return values.into();
    }
    let mut filled = values.to_vec();
    for column in 0..width {
        let first = values[column..].iter().step_by(width).find(|value| !value.is_nan());
        let mut last = first.copied().unwrap_or(0.0);
        for value in filled[column..].iter_mut().step_by(width) {
            last = if value.is_nan() { last } else { *value };
            *value = last;
        }
    }
    filled.into()
}

//! When scaled probabilities can be trusted.
//!
//! Scaling alone loses a state that falls 1e308 behind and later wins. So the scaled kernels keep
//! true zeros and *raise* everything else that is too small, which makes each message an upper
//! bound, and then test that what was raised cannot have mattered:
//!
//! - Messages are rescaled so that their largest entry is near 2^[`TOP`]. Likelihoods and
//!   transitions are at most 1, and at least 2^-[`TOP`]. A product is at least 1. Each raise thus
//!   adds at most about 1 to an entry, and no product of three is subnormal.
//! - One-sided, to score or filter: every nonzero entry after a transition is at least
//!   [`TRUSTED`], and so is the last message's sum.
//! - Two-sided, to smooth or fit: at every step, the sum of forward x backward is at least
//!   [`TRUSTED_PRODUCT`].
//!
//! A sequence that fails its test is redone with an exponent for each state.

use fearless_simd::{Level, Simd};

use super::vector::math::power_of_two;
use super::vector::{Row, Vector, with_simd};

pub const TOP: i32 = 480;
pub const FULL: f64 = power_of_two(TOP);
pub const SMALLEST_WEIGHT: f64 = power_of_two(-TOP);
pub const TRUSTED: f64 = power_of_two(160);
pub const TRUSTED_PRODUCT: f64 = TRUSTED * FULL;

/// If no transition is below this, no prediction is far below the largest. Products then cannot
/// underflow and need no raising, and the one-sided test need only watch the largest.
pub const MIXING_WEIGHT: f64 = power_of_two(-64);

/// What the entries of a message at a seam are raised to. Pieces rescale at different moments, so
/// their own floors differ; above this common one they can be compared.
pub const SEAM_FLOOR: f64 = power_of_two(80);

/// Messages at a seam agree if they differ by less than this ratio. It bounds the relative error
/// that the seam adds to any probability, and that error fades as the chain forgets.
pub const SEAM_TOLERANCE: f64 = 2e-11;

/// Posteriors and counts below this are reported as zero: they may be nothing but raises.
pub const NEGLIGIBLE: f64 = power_of_two(-400);

pub fn raise_weight(weight: f64) -> f64 {
    if weight > 0.0 { weight.max(SMALLEST_WEIGHT) } else { 0.0 }
}

/// Raises the nonzero lanes to at least `floor`.
#[inline(always)]
pub fn raise<S: Simd, const K: usize>(values: Vector<S, K>, floor: f64) -> Vector<S, K> {
    values.gt(values.same(0.0)).keep(values.max(values.same(floor)))
}

/// Lowers `lowest` to the nonzero lanes of `values`.
#[inline(always)]
pub fn lowest_nonzero<S: Simd, const K: usize>(
    lowest: Vector<S, K>,
    values: Vector<S, K>,
) -> Vector<S, K> {
    values.gt(values.same(0.0)).select(lowest.min(values), lowest)
}

/// `part` / `total`, given the inverse of the total, or zero where that is negligible.
#[inline(always)]
pub fn share<S: Simd, const K: usize>(
    part: Vector<S, K>,
    total: Vector<S, K>,
    inverse: Vector<S, K>,
) -> Vector<S, K> {
    part.gt(total * NEGLIGIBLE).keep(part) * inverse
}

pub fn raise_likelihoods(level: Level, rows: &mut [Row]) {
    with_simd!(level, simd => {
        for row in rows {
            row.store(raise(row.load(simd), SMALLEST_WEIGHT));
        }
    });
}

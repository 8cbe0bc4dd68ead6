//! Inverses of distribution functions.

use std::f64::consts::TAU;

pub(super) use crate::emission::normal_cdf;

/// How near a quantile comes to its level, as a share of the smaller tail.
const PRECISION: f64 = 1e-12;

/// The standard normal distribution's quantile: a rational guess (Abramowitz and Stegun, 26.2.23),
/// and one step of Halley's method.
pub(super) fn normal(probability: f64) -> f64 {
    let tail = probability.min(1.0 - probability);
    let t = (-2.0 * tail.ln()).sqrt();
    let guess = (2.515517 + t * (0.802853 + t * 0.010328))
        / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
        - t;
    let excess = normal_cdf(guess) - tail;
    let step = excess * TAU.sqrt() * (0.5 * guess * guess).exp();
    (guess - step / (1.0 + 0.5 * guess * step)).copysign(probability - 0.5)
}

/// The least value at which `cdf` reaches `level`, looked for ever further from `near`.
pub(super) fn around(cdf: impl Fn(f64) -> f64, level: f64, near: f64, whole: bool) -> f64 {
    let near = if near.is_finite() { near } else { 0.0 };
    let (near, first) =
        if whole { (near.round(), 1.0) } else { (near, 1e-12 * near.abs() + 1e-150) };
    let reach = |sign: f64| {
        let steps = std::iter::successors(Some(first), |step| Some(16.0 * step));
        let mut values = steps.map(|step| near + sign * step);
        values.find(|&x| x.abs() > 1e300 || (cdf(x) >= level) == (sign > 0.0)).unwrap_or(near)
    };
    between(&cdf, level, (reach(-1.0), reach(1.0)), whole)
}

/// The same, where it is known to be from `low` to `high`. False position does the work, with the
/// Illinois rule, and halving wherever that makes slow progress.
pub(super) fn between(
    cdf: impl Fn(f64) -> f64,
    level: f64,
    (mut low, mut high): (f64, f64),
    whole: bool,
) -> f64 {
    let mut below = cdf(low) - level;
    if below >= 0.0 || low == high {
        return low;
    }
    // A zero-inflated family jumps there.
    if low < 0.0 && high >= 0.0 && cdf(0.0) >= level && cdf(-f64::MIN_POSITIVE) < level {
        return 0.0;
    }
    let (mut above, mut was_above) = ((cdf(high) - level).max(0.0), None);
    for round in 1..400 {
        let share = if round % 4 == 0 || whole { 0.5 } else { below / (below - above) };
        let inside = |x: f64| x > low && x < high;
        let at = |share: f64| low + share * (high - low);
        let x = if whole {
            at(0.5).floor()
        } else if inside(at(share)) {
            at(share)
        } else {
            at(0.5)
        };
        if !inside(x) {
            break;
        }
        let gap = cdf(x) - level;
        if !whole && gap.abs() <= PRECISION * level.min(1.0 - level) {
            return x;
        }
        let stale = if was_above.replace(gap >= 0.0) == Some(gap >= 0.0) { 0.5 } else { 1.0 };
        if gap >= 0.0 {
            (high, above, below) = (x, gap, stale * below);
        } else {
            (low, below, above) = (x, gap, stale * above);
        }
    }
    high
}

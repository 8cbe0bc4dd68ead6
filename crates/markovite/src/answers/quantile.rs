//! Inverses of distribution functions.

/// How near a quantile comes to its level, as a share of the smaller tail.
pub(super) const PRECISION: f64 = 1e-12;
pub(super) const MOST_ROUNDS: usize = 400;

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
    let (low, high) = (reach(-1.0), reach(1.0));
    // A zero-inflated family jumps there.
    if low < 0.0 && high >= 0.0 && cdf(0.0) >= level && cdf(-f64::MIN_POSITIVE) < level {
        return 0.0;
    }
    between(&cdf, level, (low, high), whole)
}

/// The same, where it is known to be from `low` to `high`, with no jump but at whole numbers
/// or at `low`. False position does the work, on
/// the log-odds, which are nearly straight; with the Illinois rule, and halving now and then.
pub(super) fn between(
    cdf: impl Fn(f64) -> f64,
    level: f64,
    (mut low, mut high): (f64, f64),
    whole: bool,
) -> f64 {
    let gap = |x: f64| {
        let reached = cdf(x);
        // Near the level, this has the right sign whatever the rounding.
        ((reached - level) / (level * (1.0 - reached).max(1e-300)))
            .max(-1.0)
            .ln_1p()
            .clamp(-50.0, 50.0)
    };
    let mut below = gap(low);
    if below >= 0.0 || low == high {
        return low;
    }
    let (mut above, mut was_above) = (gap(high).max(0.0), None);
    for round in 1..MOST_ROUNDS {
        let share = if round % 8 == 0 || whole { 0.5 } else { below / (below - above) };
        let inside = |x: f64| x > low && x < high;
        let at = |share: f64| low + share * (high - low);
        let x = if whole {
            at(0.5).floor()
        } else if round % 16 == 0 && high > 0.0 {
            // Halving the exponent reaches the minute quantiles of a law that piles up at 0.
            if low < 0.0 {
                0.0
            } else {
                f64::from_bits(low.abs().to_bits().midpoint(high.to_bits()))
            }
        } else if inside(at(share)) {
            at(share)
        } else {
            at(0.5)
        };
        if !inside(x) {
            break;
        }
        let gap = gap(x);
        if !whole && gap.abs() <= PRECISION {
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

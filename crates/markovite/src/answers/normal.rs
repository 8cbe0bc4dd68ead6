//! The standard normal distribution's function and its inverse, for many values at once.

use std::f64::consts::TAU;

use fearless_simd::Simd;

use super::quantile::{MOST_ROUNDS, PRECISION};
use crate::Engine;
use crate::kernel::{LANES, Lanes, Level, Row, with_simd};

/// Chebyshev's fit to P(above z) e^(z²/2) / t, within 2e-16, in powers of 2 t - 1, where t = 5 / (5 + z).
const TAIL_SERIES: [f64; 20] = [
    2.6007953046001724e-09,
    -9.64659698843452e-09,
    -1.219460261438886e-08,
    8.352464099963163e-08,
    7.244621126813035e-08,
    -5.528162407769296e-07,
    -7.997424787649808e-07,
    3.3363856908511363e-06,
    9.953997462925256e-06,
    -1.1875370109893002e-05,
    -0.00010898015859828968,
    -0.00015957380686118023,
    0.0005986754028898132,
    0.004159013349049636,
    0.01382372773752051,
    0.03300407323483629,
    0.06270663133439248,
    0.09906112319397578,
    0.13307650057800996,
    0.15383860995001267,
];

/// P(above `z`) e^(z²/2), for `z` up to 40 and hardly below 0.
#[inline(always)]
fn scaled_tail<S: Simd>(z: Lanes<S>) -> Lanes<S> {
    let t = (z + 5.0).recip() * 5.0;
    (t + t - 1.0).polynomial(&TAIL_SERIES) * t
}

/// Applies a function of vectors to each of `$values`. NaN stays.
macro_rules! each {
    ($level:expr, $values:expr, $x:ident => $result:expr) => {{
        let len = $values.len();
        $values.resize(len.next_multiple_of(LANES), 0.5);
        with_simd!($level, simd => for group in $values.chunks_exact_mut(LANES) {
            let $x = Lanes::load(simd, group);
            $x.eq($x).select($result, $x).store(group);
        });
        $values.truncate(len);
    }};
}

/// P(at most `x`), and the density there times the root of 2π.
#[inline(always)]
fn cdf<S: Simd>(x: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let z = x.max(x * -1.0).min(x.same(37.0));
    let bell = (z * z * -0.5).exp();
    let tail = scaled_tail(z) * bell;
    (x.gt(x.same(0.0)).select(x.same(1.0) - tail, tail), bell)
}

/// Replaces each value with P(at most that).
pub(super) fn cdfs(level: Level, values: &mut Vec<f64>) {
    each!(level, values, x => cdf(x).0);
}

/// Replaces each probability, from 1e-300 to below 1, with its quantile: a rational guess (Abramowitz
/// and Stegun, 26.2.23), and one step of Halley's method.
pub(super) fn quantiles(level: Level, values: &mut Vec<f64>) {
    each!(level, values, p => {
        let tail = p.min(p.same(1.0) - p);
        let t = (tail.ln() * -2.0).sqrt();
        let below = t.polynomial(&[0.001308, 0.189269, 1.432788, 1.0]);
        let guess = t - t.polynomial(&[0.0, 0.010328, 0.802853, 2.515517]) * below.rough_recip();
        let step = (scaled_tail(guess) - tail * (guess * guess * 0.5).exp()) * TAU.sqrt();
        let z = guess + step * (guess * step * -0.5 + 1.0).recip();
        p.gt(p.same(0.5)).select(z, p.eq(p.same(0.5)).not().keep(z * -1.0))
    });
}

pub(super) fn quantile(probability: f64) -> f64 {
    let mut values = vec![probability];
    quantiles(Engine::default().level, &mut values);
    values[0]
}

/// One state of sixteen mixtures.
pub(super) struct Component {
    pub weights: Row,
    pub means: Row,
    pub deviation: f64,
}

/// Their quantiles at `probability`, given the standard normal's. It is Newton's method on the
/// logarithm of the smaller tail, with halving wherever that would leave what is known.
pub(super) fn mixture_quantiles(
    level: Level,
    parts: &[Component],
    probability: f64,
    standard: f64,
) -> Row {
    let (sign, tail) =
        if probability > 0.5 { (-1.0, 1.0 - probability) } else { (1.0, probability.max(1e-280)) };
    let mut found = Row::ZERO;
    with_simd!(level, simd => {
        let zero = Lanes::splat(simd, 0.0);
        let (mut low, mut high, mut x) = (zero.same(f64::MAX), zero.same(f64::MIN), zero);
        // A mixture's quantile lies among those of its parts.
        for part in parts {
            let (weight, own) = (part.weights.load(simd), (part.means.load(simd) + part.deviation * standard) * sign);
            (low, high) = (weight.gt(zero).select(low.min(own), low), weight.gt(zero).select(high.max(own), high));
            x = weight.mul_add(own, x);
        }
        x = x.max(low).min(high);
        for round in 1..MOST_ROUNDS {
            let (mut below, mut slope) = (zero.same(1e-300), zero.same(1e-300));
            for part in parts {
                let (weight, inverse) = (part.weights.load(simd), part.deviation.recip());
                let (own, bell) = cdf((x - part.means.load(simd) * sign) * inverse);
                (below, slope) = (weight.mul_add(own, below), weight.mul_add(bell * inverse, slope));
            }
            let gap = (below * tail.recip()).ln();
            (low, high) = (gap.ge(zero).select(low, x), gap.ge(zero).select(x, high));
            let (newton, middle) = (x - gap * below / slope * TAU.sqrt(), low + (high - low) * 0.5);
            let is_open = (gap * gap).gt(zero.same(PRECISION * PRECISION)) & middle.gt(low) & high.gt(middle);
            if !is_open.any() {
                break;
            }
            let next = if round % 8 == 0 { middle } else { (newton.gt(low) & high.gt(newton)).select(newton, middle) };
            x = is_open.select(next, x);
        }
        found.store(x * sign);
    });
    found
}

//! Special functions that several laws share, plain and on vectors.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};
use std::sync::LazyLock;

use fearless_simd::Simd;
use special::Gamma;

use crate::kernel::{Lanes, Row};

/// Below this count, k ln(rate) - rate - ln k! loses less than 1e-11 to cancellation.
pub const SMALL: usize = 1024;
/// From here on, Stirling's series is good to 1e-13.
const LARGE: f64 = 7.0;
/// The Bernoulli numbers B2, B4, ..., B12.
const BERNOULLI: [f64; 6] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0];

static LOG_FACTORIALS: LazyLock<[f64; SMALL]> =
    LazyLock::new(|| std::array::from_fn(|count| libm::lgamma(count as f64 + 1.0)));

/// ln `count`!
pub fn log_factorial(count: f64) -> f64 {
    LOG_FACTORIALS.get(count as usize).copied().unwrap_or_else(|| libm::lgamma(count + 1.0))
}

/// ln k!, for counts below [`SMALL`].
#[inline(always)]
pub fn small_log_factorials<S: Simd>(k: Lanes<S>) -> Lanes<S> {
    let (table, mut logs) = (&*LOG_FACTORIALS, Row::ZERO);
    for (log, count) in logs.0.iter_mut().zip(&k.to_indices()) {
        *log = table[count % SMALL];
    }
    logs.load(k.simd())
}

/// ln k!
#[inline(always)]
pub fn log_factorials<S: Simd>(k: Lanes<S>) -> Lanes<S> {
    let large = k.ge(k.same(SMALL as f64));
    let small = small_log_factorials(large.not().keep(k));
    if !large.any() {
        return small;
    }
    large.select(large_log_factorials(k.max(k.same(1.0))), small)
}

/// ln k!, for counts from 256.
#[inline(always)]
pub fn large_log_factorials<S: Simd>(k: Lanes<S>) -> Lanes<S> {
    let inverse = k.recip();
    let series = inverse * (inverse * inverse * (-1.0 / 360.0) + 1.0 / 12.0) + 0.5 * TAU.ln();
    (k + 0.5) * k.ln() - k + series
}

/// ln (`n` choose `k`).
pub fn log_choose(n: f64, k: f64) -> f64 {
    log_factorial(n) - log_factorial(k) - log_factorial(n - k)
}

/// The coefficient of each Bernoulli number in the series for the `order`th derivative of ln Γ.
fn coefficient(order: usize, index: usize) -> f64 {
    let n = 2.0 * (index + 1) as f64;
    BERNOULLI[index] / [n * (n - 1.0), n, 1.0][order]
}

/// The sum of those coefficients times powers of `square`.
fn series(order: usize, square: f64) -> f64 {
    (0..BERNOULLI.len()).rev().fold(0.0, |sum, index| sum * square + coefficient(order, index))
}

/// ln Γ(x) less Stirling's (x - 1/2) ln x - x + ln(2π) / 2.
pub fn stirling_rest(x: f64) -> f64 {
    match x < LARGE {
        true => libm::lgamma(x) - (x - 0.5) * x.ln() + x - 0.5 * TAU.ln(),
        false => series(0, 1.0 / (x * x)) / x,
    }
}

/// ln x - ψ(x).
pub fn digamma_gap(x: f64) -> f64 {
    if x < LARGE { x.ln() - x.digamma() } else { (0.5 + series(1, 1.0 / (x * x)) / x) / x }
}

/// ψ'(x) - 1 / x.
pub fn trigamma_gap(x: f64) -> f64 {
    if x < LARGE { x.trigamma() - 1.0 / x } else { (0.5 + series(2, 1.0 / (x * x)) / x) / (x * x) }
}

/// ln Γ(a + k) - ln Γ(a), without the cancellation that a large `a` brings.
pub fn log_rising(a: f64, k: f64) -> f64 {
    (a + k - 0.5) * (k / a).ln_1p() + k * (a.ln() - 1.0) + stirling_rest(a + k) - stirling_rest(a)
}

/// ln B(a, b).
pub fn log_beta(a: f64, b: f64) -> f64 {
    libm::lgamma(a.min(b)) - log_rising(a.max(b), a.min(b))
}

pub fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z * FRAC_1_SQRT_2)
}

/// P(at most `x`) under a gamma of scale 1.
pub fn gamma_cdf(x: f64, shape: f64) -> f64 {
    match shape < 1e7 {
        true => x.inc_gamma(shape),
        // The cube root is normal to within 1e-9 here (Wilson and Hilferty).
        false => normal_cdf(3.0 * shape.sqrt() * ((x / shape).cbrt() - 1.0 + 1.0 / (9.0 * shape))),
    }
}

pub fn poisson_cdf(count: f64, rate: f64) -> f64 {
    if count < 0.0 {
        return 0.0;
    }
    1.0 - gamma_cdf(rate, count.floor().min(1e300) + 1.0)
}

pub fn binomial_cdf(count: f64, trials: f64, p: f64) -> f64 {
    match count.floor() {
        ..0.0 => 0.0,
        k if k >= trials => 1.0,
        k => beta_cdf(1.0 - p, p, trials - k, k + 1.0),
    }
}

/// P(at most `x`) under a beta, by its continued fraction. `rest` is 1 - `x`, which the caller
/// may know more exactly.
pub fn beta_cdf(x: f64, rest: f64, a: f64, b: f64) -> f64 {
    if x <= 0.0 || rest <= 0.0 {
        return f64::from(x > 0.0);
    }
    let flipped = x * (b + 1.0) > rest * (a + 1.0);
    let (x, rest, a, b) = if flipped { (rest, x, b, a) } else { (x, rest, a, b) };
    let log = |x: f64, rest: f64| if x < 0.5 { x.ln() } else { (-rest).ln_1p() };
    let front = (a * log(x, rest) + b * log(rest, x) - log_beta(a, b)).exp() / a;
    // Lentz's method: the ratios of successive numerators and of successive denominators.
    let nonzero = |value: f64| if value.abs() < 1e-300 { 1e-300 } else { value };
    let (mut fraction, mut upper, mut lower) = (1.0, 1.0, 0.0);
    for m in (0..1 << 24).map(f64::from) {
        let odd = -(a + m) * (a + b + m) * x / ((a + 2.0 * m) * (a + 2.0 * m + 1.0));
        let even = (m + 1.0) * (b - m - 1.0) * x / ((a + 2.0 * m + 1.0) * (a + 2.0 * m + 2.0));
        let before = fraction;
        for term in [odd, even] {
            (upper, lower) = (nonzero(1.0 + term / upper), nonzero(1.0 + term * lower).recip());
            fraction *= upper * lower;
        }
        if (fraction / before - 1.0).abs() < 1e-15 {
            break;
        }
    }
    if flipped { 1.0 - front / fraction } else { front / fraction }
}

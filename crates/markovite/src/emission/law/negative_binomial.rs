//! Counts that scatter more than Poisson ones: the variance is mean + mean² / size.

use fearless_simd::Simd;

use super::formula::{Few, Formula, few};
use super::special::{RISING, beta_cdf, log_factorial, log_rising, rising, rising_constants};
use super::{Amount, Domain, Facts, Law, Limits, cautious_step};
use super::events::{Events, FEWEST};
use super::gamma::Gamma;
use crate::emission::{Key, Range};
use crate::kernel::Lanes;
use crate::sample::Generator;

pub(super) struct NegativeBinomial;

const FACTS: Facts = Facts { name: "negative-binomial", keys: &[Key::table("means", "Means", Range::Positive), Key::table("sizes", "Sizes", Range::Shape)], support: Domain::Counts, amount: Amount::Exposure, cost: 80 };

impl Formula for NegativeBinomial {
    const FEATURES: usize = 2;
    const TERMS: usize = 4;

    fn constants(p: &[f64]) -> Vec<f64> { [&rising_constants(p[1])[..], &[p[0] / p[1], (p[0] / p[1]).ln()]].concat() }

    #[inline(always)]
    fn features<S: Simd>(x: Lanes<S>, exposure: Lanes<S>) -> Few<S> { few([x, exposure]) }

    #[inline(always)]
    fn carrier<S: Simd>(features: &Few<S>) -> Lanes<S> { Events::carrier(features) }

    #[inline(always)]
    fn log<S: Simd>(&[k, exposure, ..]: &Few<S>, constants: &[f64]) -> Lanes<S> { let odds = exposure * constants[RISING];
rising(constants, k)[0] + k * constants[RISING + 1] - (k + constants[0]) * odds.ln_1p() }

    #[inline(always)]
    fn terms<S: Simd>(&[k, exposure, ..]: &Few<S>, constants: &[f64]) -> Few<S> { // The weighted count and mean, and two derivatives by the logarithm of the size.
let (size, odds, [_, slope, bend]) = (constants[0], exposure * constants[RISING], rising(constants, k));
let weight = (odds + 1.0).recip();
let (count, mean) = (k * weight, odds * weight * size);
let slope = (slope - odds.ln_1p()) * size + (mean - count);
few([count, mean, slope, slope + bend * (size * size) + mean - (mean - count) * weight]) }
}

impl Law for NegativeBinomial {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn log_density(&self, x: f64, amount: f64, p: &[f64]) -> f64 {
let odds = p[0] * amount / p[1];
log_rising(p[1], x) - log_factorial(x) + x * odds.ln() - (x + p[1]) * odds.ln_1p()
}

    fn cdf(&self, x: f64, amount: f64, p: &[f64]) -> f64 {
let mean = p[0] * amount;
beta_cdf(p[1] / (p[1] + mean), mean / (p[1] + mean), p[1], x + 1.0)
}

    fn mean(&self, amount: f64, p: &[f64]) -> f64 {
p[0] * amount
}

    fn outline(&self, amount: f64, p: &[f64]) -> (f64, f64) {
let mean = p[0] * amount;
(mean, (mean + mean * mean / p[1]).sqrt())
}

    fn sample(&self, amount: f64, p: &[f64], generator: &mut Generator) -> f64 {
Events.sample(amount, &[Gamma.sample(1.0, &[p[1], p[0] / p[1]], generator)], generator)
}

    fn start(&self, median: f64, spread: f64) -> Vec<f64> {
vec![median.max(spread), 3.0]
}

    fn estimate(&self, means: &[f64], p: &mut [f64], _limits: &Limits) -> bool {
// Where the exposure is one throughout, the mean is then exactly the data's.
p[0] *= means[0].max(FEWEST) / means[1];
p[1] *= cautious_step(means[2], means[3]).exp();
false
}

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
vec![(means[0] - means[1]) / p[0], means[2] / p[1]]
}
}

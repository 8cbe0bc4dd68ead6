//! Successes out of some trials, whose probability is drawn from a beta at each step.

use fearless_simd::Simd;

use super::formula::{Few, Formula, few};
use super::special::{RISING, log_beta, log_choose, log_rising, rising, rising_constants};
use super::{Amount, Domain, Facts, Law, Limits, cautious_step};
use super::beta::Beta;
use super::binomial::Binomial;
use crate::emission::{Key, Range};
use crate::kernel::Lanes;
use crate::sample::Generator;

pub(super) struct BetaBinomial;

const FACTS: Facts = Facts { name: "beta-binomial", keys: &[Key::table("alphas", "Alphas", Range::Shape), Key::table("betas", "Betas", Range::Shape)], support: Domain::Counts, amount: Amount::Trials, cost: 160 };

impl Formula for BetaBinomial {
    const FEATURES: usize = 3;
    const TERMS: usize = 4;

    fn constants(p: &[f64]) -> Vec<f64> { [p[0], p[1], p[0] + p[1]].map(rising_constants).concat() }

    #[inline(always)]
    fn features<S: Simd>(x: Lanes<S>, trials: Lanes<S>) -> Few<S> { few([x, trials - x, trials]) }

    #[inline(always)]
    fn carrier<S: Simd>(features: &Few<S>) -> Lanes<S> { Binomial::carrier(features) }

    #[inline(always)]
    fn log<S: Simd>(features: &Few<S>, constants: &[f64]) -> Lanes<S> { let mut log = features[0].same(0.0);
for ((constants, &count), sign) in constants.chunks_exact(RISING).zip(features).zip(&SIGNS) {
log = log + rising(constants, count)[0] * *sign;
}
log }

    #[inline(always)]
    fn terms<S: Simd>(features: &Few<S>, constants: &[f64]) -> Few<S> { // The three derivatives by the logarithms of the shapes, and what their sum's adds to them.
let mut terms = few([features[0].same(0.0)]);
for (at, constants) in constants.chunks_exact(RISING).take(3).enumerate() {
let ([_, slope, bend], shape) = (rising(constants, features[at]), constants[0]);
(terms[at], terms[3]) = (slope * shape, terms[3] + bend * (SIGNS[at] * shape * shape));
}
terms }
}

impl Law for BetaBinomial {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn log_density(&self, x: f64, amount: f64, p: &[f64]) -> f64 {
log_choose(amount, x) + log_rising(p[0], x) + log_rising(p[1], amount - x) - log_rising(p[0] + p[1], amount)
}

    fn cdf(&self, x: f64, amount: f64, p: &[f64]) -> f64 {
// The shorter side, term by term.
let side = |last: f64, a: f64, b: f64| {
let (mut log, mut sum) = (log_beta(a, b + amount) - log_beta(a, b), 0.0);
for k in (0..(last + 1.0) as u64).map(|k| k as f64) {
sum += log.exp();
log += ((amount - k) * (a + k) / ((k + 1.0) * (b + amount - k - 1.0))).ln();
}
sum
};
if 2.0 * x < amount { side(x, p[0], p[1]) } else { 1.0 - side(amount - x - 1.0, p[1], p[0]) }
}

    fn mean(&self, amount: f64, p: &[f64]) -> f64 {
amount * Beta.mean(1.0, p)
}

    fn outline(&self, amount: f64, p: &[f64]) -> (f64, f64) {
let (mean, deviation) = Beta.outline(1.0, p);
(mean, deviation * (1.0 + (p[0] + p[1]) / amount).sqrt())
}

    fn sample(&self, amount: f64, p: &[f64], generator: &mut Generator) -> f64 {
Binomial.sample(amount, &[Beta.sample(1.0, p, generator)], generator)
}

    fn start(&self, median: f64, _spread: f64) -> Vec<f64> {
let mean = median.clamp(0.05, 0.95);
vec![10.0 * mean, 10.0 * (1.0 - mean)]
}

    fn estimate(&self, means: &[f64], p: &mut [f64], _limits: &Limits) -> bool {
// The mean takes Minka's fixed-point step, and the sum of the shapes a step of its own.
let slope = means[0] + means[1] - means[2];
let total = (p[0] + p[1]) * cautious_step(slope, slope + means[3]).exp();
let total = total.min(Range::Shape.limits().1);
p.copy_from_slice(&[0, 1].map(|at| total * means[at] / (means[0] + means[1])));
false
}

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
[0, 1].map(|at| means[at] / p[at] - means[2] / (p[0] + p[1])).into()
}
}

/// How the terms of the successes, the failures and the trials enter the log-probability.
const SIGNS: [f64; 3] = [1.0, 1.0, -1.0];

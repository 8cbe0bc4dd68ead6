//! Counts that scatter more than Poisson ones: the variance is mean + mean² / size.

use fearless_simd::Simd;

use super::events::{Events, FEWEST};
use super::formula::{Few, Formula, few};
use super::gamma::Gamma;
use super::special::{beta_cdf, log_factorial, log_rising};
use super::{Amount, Counted, Domain, Facts, Law, Limits, cautious_step};
use crate::emission::{Key, Range};
use crate::kernel::Lanes;
use crate::sample::Generator;

pub(super) struct NegativeBinomial;

const FACTS: Facts = Facts {
    name: "negative-binomial",
    keys: &[
        Key::table("means", "Means", Range::Positive),
        Key::table("sizes", "Sizes", Range::Shape),
    ],
    support: Domain::Counts,
    amount: Amount::Exposure,
    cost: 50,
};

impl Formula for NegativeBinomial {
    const FEATURES: usize = 2;
    const TERMS: usize = 4;

    fn constants(p: &[f64]) -> Vec<f64> {
        let odds = p[0] / p[1];
        vec![p[1], odds, odds.ln(), odds.ln_1p(), 1.0 / (1.0 + odds)]
    }

    #[inline(always)]
    fn features<S: Simd>(x: Lanes<S>, exposure: Lanes<S>) -> Few<S> {
        few([x, exposure])
    }

    #[inline(always)]
    fn carrier<S: Simd>(&[k, exposure, ..]: &Few<S>) -> Lanes<S> {
        if is_one(exposure) { k.same(0.0) } else { k * exposure.ln() }
    }

    #[inline(always)]
    fn log<S: Simd>(&[k, exposure, ..]: &Few<S>, constants: &[f64]) -> Lanes<S> {
        k * constants[2] - (k + constants[0]) * growth(exposure, constants).0
    }

    #[inline(always)]
    fn terms<S: Simd>(&[k, exposure, ..]: &Few<S>, constants: &[f64]) -> Few<S> {
        let (odds, (log, weight)) = (exposure * constants[1], growth(exposure, constants));
        let (count, mean) = (k * weight, odds * weight * constants[0]);
        few([count, mean, log, (mean - count) * weight])
    }
}

#[inline(always)]
fn is_one<S: Simd>(exposure: Lanes<S>) -> bool {
    !exposure.eq(exposure.same(1.0)).not().any()
}

/// With odds of mean / size: ln(1 + odds), and 1 / (1 + odds).
#[inline(always)]
fn growth<S: Simd>(exposure: Lanes<S>, constants: &[f64]) -> (Lanes<S>, Lanes<S>) {
    if is_one(exposure) {
        return (exposure.same(constants[3]), exposure.same(constants[4]));
    }
    let odds = exposure * constants[1];
    (odds.ln_1p(), (odds + 1.0).recip())
}

/// The first two derivatives of the mean log-likelihood by the logarithm of the size.
fn by_size(means: &[f64], size: f64) -> (f64, f64) {
    let slope = size * (means[4] - means[2]) + (means[1] - means[0]);
    (slope, slope + size * size * means[5] + means[1] - means[3])
}

impl Law for NegativeBinomial {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn risings(&self, p: &[f64]) -> Vec<(Counted, f64)> {
        vec![(Counted::Successes, p[1])]
    }

    fn log_density(&self, x: f64, amount: f64, p: &[f64]) -> f64 {
        let odds = p[0] * amount / p[1];
        log_rising(p[1], x) - log_factorial(x) + x * odds.ln() - (x + p[1]) * odds.ln_1p()
    }

    fn cdf(&self, x: f64, amount: f64, p: &[f64]) -> f64 {
        let mean = p[0] * amount;
        beta_cdf(p[1] / (p[1] + mean), mean / (p[1] + mean), p[1], x + 1.0)
    }

    fn successive(&self, amount: f64, p: &[f64]) -> Option<[f64; 2]> {
        let growth = p[0] * amount / (p[0] * amount + p[1]);
        Some([p[1] * growth, growth])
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
        let (slope, bend) = by_size(means, p[1]);
        p[1] *= cautious_step(slope, bend).exp();
        false
    }

    fn information(&self, means: &[f64], p: &[f64]) -> Option<Vec<f64>> {
        let own = (-by_size(means, p[1]).1).max(0.0);
        Some(vec![means[1] / p[0] / p[0], 0.0, 0.0, own / (p[1] * p[1])])
    }

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
        vec![(means[0] - means[1]) / p[0], by_size(means, p[1]).0 / p[1]]
    }
}

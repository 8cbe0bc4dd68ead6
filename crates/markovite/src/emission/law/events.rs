//! Poisson counts in one column, which may have an exposure or extra zeros.

use fearless_simd::Simd;
use rand_distr::Distribution;

use super::formula::{Few, Formula, few};
use super::special::{log_factorial, log_factorials, poisson_cdf};
use super::{Amount, Domain, Facts, Law, Limits};
use crate::emission::{Key, Range};
use crate::kernel::Lanes;
use crate::sample::Generator;

pub(super) struct Events;

const FACTS: Facts = Facts {
    name: "poisson",
    keys: &[Key::table("rates", "Rates", Range::Positive)],
    support: Domain::Counts,
    amount: Amount::Exposure,
    cost: 4,
};

impl Formula for Events {
    const FEATURES: usize = 2;
    const TERMS: usize = 2;

    fn constants(p: &[f64]) -> Vec<f64> {
        vec![p[0], p[0].ln()]
    }

    #[inline(always)]
    fn features<S: Simd>(x: Lanes<S>, exposure: Lanes<S>) -> Few<S> {
        few([x, exposure])
    }

    #[inline(always)]
    fn carrier<S: Simd>(&[k, exposure, ..]: &Few<S>) -> Lanes<S> {
        k * exposure.ln() - log_factorials(k)
    }

    #[inline(always)]
    fn log<S: Simd>(&[k, exposure, ..]: &Few<S>, constants: &[f64]) -> Lanes<S> {
        k * constants[1] - exposure * constants[0]
    }

    #[inline(always)]
    fn terms<S: Simd>(features: &Few<S>, _constants: &[f64]) -> Few<S> {
        *features
    }
}

impl Law for Events {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn log_density(&self, x: f64, amount: f64, p: &[f64]) -> f64 {
        x * (p[0] * amount).ln() - p[0] * amount - log_factorial(x)
    }

    fn cdf(&self, x: f64, amount: f64, p: &[f64]) -> f64 {
        poisson_cdf(x, p[0] * amount)
    }

    fn successive(&self, amount: f64, p: &[f64]) -> Option<[f64; 2]> {
        Some([p[0] * amount, 0.0])
    }

    fn mean(&self, amount: f64, p: &[f64]) -> f64 {
        p[0] * amount
    }

    fn outline(&self, amount: f64, p: &[f64]) -> (f64, f64) {
        ((p[0] * amount).sqrt(), 0.5)
    }

    fn sample(&self, amount: f64, p: &[f64], generator: &mut Generator) -> f64 {
        // Only a mean of 0 has no distribution here.
        rand_distr::Poisson::new((p[0] * amount).min(1e18)).map_or(0.0, |law| law.sample(generator))
    }

    fn start(&self, median: f64, spread: f64) -> Vec<f64> {
        vec![median.max(spread)]
    }

    fn estimate(&self, means: &[f64], p: &mut [f64], _limits: &Limits) -> bool {
        p[0] = means[0].max(FEWEST) / means[1];
        false
    }

    fn information(&self, means: &[f64], p: &[f64]) -> Option<Vec<f64>> {
        Some(vec![means[1] / p[0]])
    }

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
        vec![means[0] / p[0] - means[1]]
    }
}

/// The least mean count that a fit gives a state, so that an event is never impossible.
pub(super) const FEWEST: f64 = 1e-10;

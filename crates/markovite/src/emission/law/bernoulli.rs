//! 0 or 1: a binomial of one trial.

use fearless_simd::Simd;

use super::binomial::Binomial;
use super::formula::{Few, Formula};
use super::{Amount, Domain, Facts, Law, Limits};
use crate::emission::{Key, Range};
use crate::kernel::Lanes;
use crate::sample::Generator;

pub(super) struct Bernoulli;

const FACTS: Facts = Facts {
    name: "bernoulli",
    keys: &[Key::table("probs", "Probabilities of a 1", Range::Probability)],
    support: Domain::Binary,
    amount: Amount::None,
    cost: 4,
};

impl Formula for Bernoulli {
    const FEATURES: usize = 2;
    const TERMS: usize = 2;

    fn constants(p: &[f64]) -> Vec<f64> {
        Binomial::constants(p)
    }

    #[inline(always)]
    fn features<S: Simd>(x: Lanes<S>, one: Lanes<S>) -> Few<S> {
        Binomial::features(x, one)
    }

    #[inline(always)]
    fn log<S: Simd>(features: &Few<S>, constants: &[f64]) -> Lanes<S> {
        Binomial::log(features, constants)
    }

    #[inline(always)]
    fn terms<S: Simd>(features: &Few<S>, _constants: &[f64]) -> Few<S> {
        *features
    }
}

impl Law for Bernoulli {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn log_density(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        Binomial.log_density(x, 1.0, p)
    }

    fn cdf(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        Binomial.cdf(x, 1.0, p)
    }

    fn mean(&self, _amount: f64, p: &[f64]) -> f64 {
        p[0]
    }

    fn outline(&self, _amount: f64, p: &[f64]) -> (f64, f64) {
        Binomial.outline(1.0, p)
    }

    fn sample(&self, _amount: f64, p: &[f64], generator: &mut Generator) -> f64 {
        Binomial.sample(1.0, p, generator)
    }

    fn start(&self, _median: f64, _spread: f64) -> Vec<f64> {
        vec![0.5]
    }

    fn estimate(&self, means: &[f64], p: &mut [f64], limits: &Limits) -> bool {
        Binomial.estimate(means, p, limits)
    }

    fn information(&self, means: &[f64], p: &[f64]) -> Option<Vec<f64>> {
        Binomial.information(means, p)
    }

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
        Binomial.gradient(means, p)
    }
}

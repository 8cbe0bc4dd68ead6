//! Waiting times: the exponential, with mean 1 / rate.

use fearless_simd::Simd;
use rand_distr::Distribution;

use super::formula::{Few, Formula, few};
use super::{Amount, Domain, Facts, Law, Limits};
use crate::emission::{Key, Range};
use crate::kernel::Lanes;
use crate::sample::Generator;

pub(super) struct Exponential;

const FACTS: Facts = Facts {
    name: "exponential",
    keys: &[Key::table("rates", "Rates", Range::Positive)],
    support: Domain::NonNegative,
    amount: Amount::None,
    cost: 2,
};

impl Formula for Exponential {
    const FEATURES: usize = 1;
    const TERMS: usize = 1;

    fn constants(p: &[f64]) -> Vec<f64> {
        vec![p[0], p[0].ln()]
    }

    #[inline(always)]
    fn features<S: Simd>(x: Lanes<S>, _amount: Lanes<S>) -> Few<S> {
        few([x])
    }

    #[inline(always)]
    fn log<S: Simd>(&[x, ..]: &Few<S>, constants: &[f64]) -> Lanes<S> {
        x.same(constants[1]) - x * constants[0]
    }

    #[inline(always)]
    fn terms<S: Simd>(features: &Few<S>, _constants: &[f64]) -> Few<S> {
        *features
    }
}

impl Law for Exponential {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn log_density(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        p[0].ln() - p[0] * x
    }

    fn cdf(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        -(-p[0] * x).exp_m1()
    }

    fn mean(&self, _amount: f64, p: &[f64]) -> f64 {
        1.0 / p[0]
    }

    fn outline(&self, _amount: f64, p: &[f64]) -> (f64, f64) {
        (-p[0].ln(), 1.3)
    }

    fn sample(&self, _amount: f64, p: &[f64], generator: &mut Generator) -> f64 {
        rand_distr::Exp::new(p[0]).map_or(f64::NAN, |law| law.sample(generator))
    }

    fn start(&self, median: f64, spread: f64) -> Vec<f64> {
        vec![1.0 / median.max(spread)]
    }

    fn estimate(&self, means: &[f64], p: &mut [f64], limits: &Limits) -> bool {
        let least = limits.floor.sqrt();
        p[0] = 1.0 / means[0].max(least);
        means[0] < least
    }

    fn information(&self, _means: &[f64], p: &[f64]) -> Option<Vec<f64>> {
        Some(vec![p[0].powi(-2)])
    }

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
        vec![1.0 / p[0] - means[0]]
    }
}

//! Successes out of some trials, each with one probability.

use fearless_simd::Simd;
use rand_distr::Distribution;

use super::formula::{Few, Formula, few};
use super::special::{binomial_cdf, log_choose, log_factorials};
use super::{Amount, Domain, Facts, Law, Limits, proportion, proportion_slope};
use crate::emission::{Key, Range};
use crate::kernel::Lanes;
use crate::sample::Generator;

pub(super) struct Binomial;

const FACTS: Facts = Facts {
    name: "binomial",
    keys: &[Key::table("probs", "Probabilities of a success", Range::Probability)],
    support: Domain::Counts,
    amount: Amount::Trials,
    cost: 6,
};

impl Formula for Binomial {
    const FEATURES: usize = 2;
    const TERMS: usize = 2;

    fn constants(p: &[f64]) -> Vec<f64> {
        vec![p[0].ln(), (-p[0]).ln_1p()]
    }

    #[inline(always)]
    fn features<S: Simd>(x: Lanes<S>, trials: Lanes<S>) -> Few<S> {
        few([x, trials - x])
    }

    #[inline(always)]
    fn carrier<S: Simd>(&[yes, no, ..]: &Few<S>) -> Lanes<S> {
        log_factorials(yes + no) - log_factorials(yes) - log_factorials(no)
    }

    #[inline(always)]
    fn log<S: Simd>(&[yes, no, ..]: &Few<S>, constants: &[f64]) -> Lanes<S> {
        let zero = yes.same(0.0);
        yes.gt(zero).keep(yes * constants[0]) + no.gt(zero).keep(no * constants[1])
    }

    #[inline(always)]
    fn terms<S: Simd>(features: &Few<S>, _constants: &[f64]) -> Few<S> {
        *features
    }
}

impl Law for Binomial {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn log_density(&self, x: f64, amount: f64, p: &[f64]) -> f64 {
        let times = |count: f64, log: f64| if count == 0.0 { 0.0 } else { count * log };
        log_choose(amount, x) + times(x, p[0].ln()) + times(amount - x, (-p[0]).ln_1p())
    }

    fn cdf(&self, x: f64, amount: f64, p: &[f64]) -> f64 {
        binomial_cdf(x, amount, p[0])
    }

    fn mean(&self, amount: f64, p: &[f64]) -> f64 {
        amount * p[0]
    }

    fn outline(&self, amount: f64, p: &[f64]) -> (f64, f64) {
        (p[0].sqrt().asin(), 0.5 / amount.sqrt())
    }

    fn sample(&self, amount: f64, p: &[f64], generator: &mut Generator) -> f64 {
        rand_distr::Binomial::new(amount as u64, p[0])
            .map_or(f64::NAN, |law| law.sample(generator) as f64)
    }

    fn start(&self, _median: f64, _spread: f64) -> Vec<f64> {
        vec![0.5]
    }

    fn estimate(&self, means: &[f64], p: &mut [f64], limits: &Limits) -> bool {
        p[0] = proportion(means[0], means[1], p[0], limits.smoothing);
        false
    }

    fn information(&self, means: &[f64], p: &[f64]) -> Option<Vec<f64>> {
        let spread = p[0] * (1.0 - p[0]);
        Some(vec![if spread > 0.0 { (means[0] + means[1]) / spread } else { 0.0 }])
    }

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
        vec![proportion_slope(means[0], means[1], p[0])]
    }
}

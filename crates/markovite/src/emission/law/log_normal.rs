//! Positive numbers whose logarithms are normal.

use std::f64::consts::TAU;

use fearless_simd::Simd;
use rand_distr::Distribution;

use super::formula::{Few, Formula, few};
use super::special::normal_cdf;
use super::{Amount, Domain, Facts, Law, Limits, floored};
use crate::emission::{Key, Range};
use crate::kernel::Lanes;
use crate::sample::Generator;

pub(super) struct LogNormal;

const FACTS: Facts = Facts {
    name: "log-normal",
    keys: &[
        Key::table("log_means", "Means of the logarithm", Range::Real),
        Key::table("log_deviations", "Standard deviations of the logarithm", Range::Positive),
    ],
    support: Domain::Positive,
    amount: Amount::None,
    cost: 5,
};

impl Formula for LogNormal {
    const FEATURES: usize = 1;
    const TERMS: usize = 2;

    fn constants(p: &[f64]) -> Vec<f64> {
        vec![p[0], 0.5f64.sqrt() / p[1], -p[1].ln() - 0.5 * TAU.ln()]
    }

    #[inline(always)]
    fn features<S: Simd>(x: Lanes<S>, _amount: Lanes<S>) -> Few<S> {
        few([x.ln()])
    }

    #[inline(always)]
    fn carrier<S: Simd>(&[log, ..]: &Few<S>) -> Lanes<S> {
        log.same(0.0) - log
    }

    #[inline(always)]
    fn log<S: Simd>(&[log, ..]: &Few<S>, constants: &[f64]) -> Lanes<S> {
        let z = (log - constants[0]) * constants[1];
        log.same(constants[2]) - z * z
    }

    #[inline(always)]
    fn terms<S: Simd>(&[log, ..]: &Few<S>, constants: &[f64]) -> Few<S> {
        let deviation = log - constants[0];
        few([deviation, deviation * deviation])
    }
}

impl Law for LogNormal {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn log_density(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        -0.5 * ((x.ln() - p[0]) / p[1]).powi(2) - x.ln() - p[1].ln() - 0.5 * TAU.ln()
    }

    fn cdf(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        normal_cdf((x.ln() - p[0]) / p[1])
    }

    fn mean(&self, _amount: f64, p: &[f64]) -> f64 {
        (p[0] + 0.5 * p[1] * p[1]).exp()
    }

    fn outline(&self, _amount: f64, p: &[f64]) -> (f64, f64) {
        (p[0], p[1])
    }

    fn sample(&self, _amount: f64, p: &[f64], generator: &mut Generator) -> f64 {
        rand_distr::LogNormal::new(p[0], p[1]).map_or(f64::NAN, |law| law.sample(generator))
    }

    fn start(&self, median: f64, _spread: f64) -> Vec<f64> {
        vec![median.max(1e-300).ln(), 1.0]
    }

    fn estimate(&self, means: &[f64], p: &mut [f64], limits: &Limits) -> bool {
        p[0] += means[0];
        let (precision, held) =
            floored(1.0 / (means[1] - means[0] * means[0]), (2.0 * p[0]).exp(), limits);
        p[1] = precision.sqrt().recip();
        held
    }

    fn restate(&self, sums: &mut [f64], weight: f64, from: &[f64], to: &[f64]) -> bool {
        let first = sums[0] - weight * (to[0] - from[0]);
        (sums[0], sums[1]) = (first, sums[1] - (to[0] - from[0]) * (sums[0] + first));
        true
    }

    fn information(&self, _means: &[f64], p: &[f64]) -> Option<Vec<f64>> {
        Some(vec![p[1].powi(-2), 0.0, 0.0, 2.0 * p[1].powi(-2)])
    }

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
        vec![means[0] / (p[1] * p[1]), (means[1] / (p[1] * p[1]) - 1.0) / p[1]]
    }
}

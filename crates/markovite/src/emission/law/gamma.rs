//! Positive numbers: the gamma, with mean shape x scale.

use std::f64::consts::TAU;

use fearless_simd::Simd;
use rand_distr::Distribution;

use super::formula::{Few, Formula, few};
use super::special::{digamma_gap, gamma_cdf, stirling_rest, trigamma_gap};
use super::{Amount, Domain, Facts, Law, Limits, floored};
use crate::emission::{Key, Range};
use crate::kernel::Lanes;
use crate::sample::Generator;

pub(super) struct Gamma;

const FACTS: Facts = Facts {
    name: "gamma",
    keys: &[
        Key::table("shapes", "Shapes", Range::Shape),
        Key::table("scales", "Scales", Range::Positive),
    ],
    support: Domain::Positive,
    amount: Amount::None,
    cost: 6,
};

impl Formula for Gamma {
    const FEATURES: usize = 2;
    const TERMS: usize = 2;

    fn constants(p: &[f64]) -> Vec<f64> {
        let (shape, mean) = (p[0], p[0] * p[1]);
        vec![shape, 1.0 / mean, mean.ln(), 0.5 * (shape / TAU).ln() - stirling_rest(shape)]
    }

    #[inline(always)]
    fn features<S: Simd>(x: Lanes<S>, _amount: Lanes<S>) -> Few<S> {
        few([x, x.ln()])
    }

    #[inline(always)]
    fn carrier<S: Simd>(&[x, log, ..]: &Few<S>) -> Lanes<S> {
        x.same(0.0) - log
    }

    #[inline(always)]
    fn log<S: Simd>(&[x, log, ..]: &Few<S>, constants: &[f64]) -> Lanes<S> {
        // About the mean, so that a large shape multiplies a small number.
        ((log - constants[2]) - (x * constants[1] - 1.0)) * constants[0] + constants[3]
    }

    #[inline(always)]
    fn terms<S: Simd>(features: &Few<S>, _constants: &[f64]) -> Few<S> {
        *features
    }
}

impl Law for Gamma {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn log_density(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        (p[0] - 1.0) * x.ln() - x / p[1] - libm::lgamma(p[0]) - p[0] * p[1].ln()
    }

    fn cdf(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        gamma_cdf(x / p[1], p[0])
    }

    fn mean(&self, _amount: f64, p: &[f64]) -> f64 {
        p[0] * p[1]
    }

    fn outline(&self, _amount: f64, p: &[f64]) -> (f64, f64) {
        (p[0] * p[1], p[0].sqrt() * p[1])
    }

    fn sample(&self, _amount: f64, p: &[f64], generator: &mut Generator) -> f64 {
        rand_distr::Gamma::new(p[0], p[1]).map_or(f64::NAN, |law| law.sample(generator))
    }

    fn start(&self, median: f64, spread: f64) -> Vec<f64> {
        vec![1.0, median.max(spread)]
    }

    fn estimate(&self, means: &[f64], p: &mut [f64], limits: &Limits) -> bool {
        // The shape solves ln a - ψ(a) = gap, which is nearly linear in 1 / a.
        let gap = (means[0].ln() - means[1]).max(1e-14);
        let mut shape = (3.0 - gap + ((gap - 3.0).powi(2) + 24.0 * gap).sqrt()) / (12.0 * gap);
        for _ in 0..4 {
            let slope = shape * shape * trigamma_gap(shape);
            shape = 1.0 / (1.0 / shape - (digamma_gap(shape) - gap) / slope);
        }
        let (shape, held) = floored(shape, means[0] * means[0], limits);
        p.copy_from_slice(&[shape, means[0] / shape]);
        held
    }

    fn information(&self, _means: &[f64], p: &[f64]) -> Option<Vec<f64>> {
        Some(vec![special::Gamma::trigamma(&p[0]), 1.0 / p[1], 1.0 / p[1], p[0] / p[1] / p[1]])
    }

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
        vec![means[1] - (p[0] * p[1]).ln() + digamma_gap(p[0]), (means[0] / p[1] - p[0]) / p[1]]
    }
}

//! Fractions: the beta, with mean alpha / (alpha + beta).

use fearless_simd::Simd;
use rand_distr::Distribution;
use special::Gamma;

use super::formula::{Few, Formula, few};
use super::special::{beta_cdf, log_beta};
use super::{Amount, Domain, Facts, Law, Limits, floored};
use crate::emission::{Key, Range};
use crate::kernel::Lanes;
use crate::sample::Generator;

pub(super) struct Beta;

const FACTS: Facts = Facts {
    name: "beta",
    keys: &[
        Key::table("alphas", "Alphas", Range::Shape),
        Key::table("betas", "Betas", Range::Shape),
    ],
    support: Domain::Fractions,
    amount: Amount::None,
    cost: 4,
};

impl Formula for Beta {
    const FEATURES: usize = 2;
    const TERMS: usize = 2;

    fn constants(p: &[f64]) -> Vec<f64> {
        vec![p[0] - 1.0, p[1] - 1.0, log_beta(p[0], p[1])]
    }

    #[inline(always)]
    fn features<S: Simd>(x: Lanes<S>, _amount: Lanes<S>) -> Few<S> {
        few([x.ln(), (x * -1.0).ln_1p()])
    }

    #[inline(always)]
    fn log<S: Simd>(&[log, log_rest, ..]: &Few<S>, constants: &[f64]) -> Lanes<S> {
        log * constants[0] + log_rest * constants[1] - constants[2]
    }

    #[inline(always)]
    fn terms<S: Simd>(features: &Few<S>, _constants: &[f64]) -> Few<S> {
        *features
    }
}

impl Law for Beta {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn log_density(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        (p[0] - 1.0) * x.ln() + (p[1] - 1.0) * (-x).ln_1p() - log_beta(p[0], p[1])
    }

    fn cdf(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        beta_cdf(x, 1.0 - x, p[0], p[1])
    }

    fn mean(&self, _amount: f64, p: &[f64]) -> f64 {
        p[0] / (p[0] + p[1])
    }

    fn outline(&self, _amount: f64, p: &[f64]) -> (f64, f64) {
        let total = p[0] + p[1];
        (p[0] / total, (p[0] * p[1] / (total + 1.0)).sqrt() / total)
    }

    fn sample(&self, _amount: f64, p: &[f64], generator: &mut Generator) -> f64 {
        rand_distr::Beta::new(p[0], p[1]).map_or(f64::NAN, |law| law.sample(generator))
    }

    fn start(&self, _median: f64, _spread: f64) -> Vec<f64> {
        vec![1.0, 1.0]
    }

    fn estimate(&self, means: &[f64], p: &mut [f64], limits: &Limits) -> bool {
        // Geometric means give a start that is exact for large shapes; Newton's method finishes.
        let (low, high) = (means[0].exp(), means[1].exp());
        let (total, held) = floored(0.5 / (-means[1].exp_m1() - low), low * high, limits);
        let mut shapes = [0.5 + low * total, 0.5 + high * total];
        for _ in 0..if held { 0 } else { 100 } {
            let (slopes, shared) =
                (self.gradient(means, &shapes), (shapes[0] + shapes[1]).trigamma());
            let [a, b] = shapes.map(|shape| shape.trigamma() - shared);
            let determinant = a * b - shared * shared;
            let steps = [b * slopes[0] + shared * slopes[1], shared * slopes[0] + a * slopes[1]]
                .map(|step| step / determinant);
            let change = (steps[0] / shapes[0]).abs().max((steps[1] / shapes[1]).abs());
            if !(1e-10..f64::MAX).contains(&change) {
                break;
            }
            shapes = [0, 1].map(|at| shapes[at] + steps[at] * (0.6 / change).min(1.0));
        }
        p.copy_from_slice(&shapes);
        held
    }

    fn information(&self, _means: &[f64], p: &[f64]) -> Option<Vec<f64>> {
        let both = (p[0] + p[1]).trigamma();
        Some(vec![p[0].trigamma() - both, -both, -both, p[1].trigamma() - both])
    }

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
        let both = (p[0] + p[1]).digamma();
        vec![means[0] - p[0].digamma() + both, means[1] - p[1].digamma() + both]
    }
}

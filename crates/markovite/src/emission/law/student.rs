//! Real numbers with heavy tails: Student's t, shifted and scaled.

use std::f64::consts::TAU;

use fearless_simd::Simd;
use rand_distr::Distribution;
use special::Gamma;

use super::formula::{Few, Formula, few};
use super::special::{beta_cdf, stirling_rest};
use super::{Amount, Domain, Facts, Law, Limits, cautious_step};
use crate::emission::{Key, Range};
use crate::kernel::Lanes;
use crate::sample::Generator;

pub(super) struct Student;

const FACTS: Facts = Facts {
    name: "student-t",
    keys: &[
        Key::table("locations", "Locations", Range::Real),
        Key::table("scales", "Scales", Range::Positive),
        Key::table("degrees", "Degrees of freedom", Range::Shape),
    ],
    support: Domain::Reals,
    amount: Amount::None,
    cost: 30,
};

impl Formula for Student {
    const FEATURES: usize = 1;
    const TERMS: usize = 5;

    fn constants(p: &[f64]) -> Vec<f64> {
        let half = 0.5 * p[2];
        let ratio =
            half * (0.5 / half).ln_1p() - 0.5 + stirling_rest(half + 0.5) - stirling_rest(half);
        vec![p[0], 1.0 / (p[1] * p[2].sqrt()), -half - 0.5, ratio - 0.5 * TAU.ln() - p[1].ln()]
    }

    #[inline(always)]
    fn features<S: Simd>(x: Lanes<S>, _amount: Lanes<S>) -> Few<S> {
        few([x])
    }

    #[inline(always)]
    fn log<S: Simd>(&[x, ..]: &Few<S>, constants: &[f64]) -> Lanes<S> {
        let y = distance(x, constants);
        (y * y).ln_1p() * constants[2] + constants[3]
    }

    #[inline(always)]
    fn terms<S: Simd>(&[x, ..]: &Few<S>, constants: &[f64]) -> Few<S> {
        let y = distance(x, constants);
        let weight = (y * y + 1.0).recip();
        let rest = y * y * weight;
        few([weight, weight * y, rest, (y * y).ln_1p(), rest * weight])
    }
}

impl Law for Student {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn log_density(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        let c = Self::constants(p);
        ((x - p[0]) * c[1]).powi(2).ln_1p() * c[2] + c[3]
    }

    fn cdf(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        let square = ((x - p[0]) / p[1]).powi(2).min(1e300);
        let tail =
            0.5 * beta_cdf(p[2] / (p[2] + square), square / (p[2] + square), 0.5 * p[2], 0.5);
        if x < p[0] { tail } else { 1.0 - tail }
    }

    fn mean(&self, _amount: f64, p: &[f64]) -> f64 {
        p[0]
    }

    fn outline(&self, _amount: f64, p: &[f64]) -> (f64, f64) {
        (p[0], p[1] * (1.0 + 1.0 / p[2]))
    }

    fn sample(&self, _amount: f64, p: &[f64], generator: &mut Generator) -> f64 {
        p[0] + p[1] * rand_distr::StudentT::new(p[2]).map_or(f64::NAN, |law| law.sample(generator))
    }

    fn start(&self, median: f64, spread: f64) -> Vec<f64> {
        vec![median, spread, 6.0]
    }

    fn estimate(&self, means: &[f64], p: &mut [f64], limits: &Limits) -> bool {
        // The weighted mean and variance are EM's step with its parameters expanded.
        let (shift, (slope, bend)) = (means[1] / means[0], by_degrees(means, p[2]));
        let variance = p[1] * p[1] * p[2] * (means[2] / means[0] - shift * shift);
        p[0] += shift * p[1] * p[2].sqrt();
        p[1] = variance.max(limits.floor).sqrt();
        p[2] *= cautious_step(slope, bend).exp();
        variance < limits.floor
    }

    fn information(&self, _means: &[f64], p: &[f64]) -> Option<Vec<f64>> {
        let (scale, degrees) = (p[1], p[2]);
        let (unit, both) =
            (1.0 / ((degrees + 3.0) * scale * scale), (degrees + 1.0) * (degrees + 3.0));
        let own = if degrees > 200.0 {
            3.5 / (both * both)
        } else {
            0.25 * ((0.5 * degrees).trigamma() - (0.5 * degrees + 0.5).trigamma())
                - (degrees + 5.0) / (2.0 * degrees * both)
        };
        let cross = -2.0 / (both * scale);
        Some(
            [
                [(degrees + 1.0) * unit, 0.0, 0.0],
                [0.0, 2.0 * degrees * unit, cross],
                [0.0, cross, own],
            ]
            .concat(),
        )
    }

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
        let power = p[2] + 1.0;
        vec![
            power * means[1] / (p[1] * p[2].sqrt()),
            (power * means[2] - 1.0) / p[1],
            by_degrees(means, p[2]).0 / p[2],
        ]
    }
}

/// (x - location) / (scale x the root of the degrees), short of where its square would overflow.
#[inline(always)]
fn distance<S: Simd>(x: Lanes<S>, constants: &[f64]) -> Lanes<S> {
    ((x - constants[0]) * constants[1]).min(x.same(1e153)).max(x.same(-1e153))
}

/// The first two derivatives of the mean log-likelihood by the logarithm of the degrees.
fn by_degrees(means: &[f64], degrees: f64) -> (f64, f64) {
    let half = 0.5 * degrees;
    // Those of ln Γ(half + 1/2) - ln Γ(half) - ln(half) / 2.
    let (slope, bend) = if half > 100.0 {
        let (first, third) = (0.125 / half, half.powi(-3) / 64.0);
        (first - third + half.powi(-5) / 128.0, 3.0 * third - first)
    } else {
        let slope = half * ((half + 0.5).digamma() - half.digamma());
        (slope - 0.5, slope + half * half * ((half + 0.5).trigamma() - half.trigamma()))
    };
    let (rest, log, product) = (means[2], means[3], means[4]);
    (
        slope - half * log + (half + 0.5) * rest,
        bend - half * log + degrees * rest - (half + 0.5) * product,
    )
}

//! Angles: the von Mises, a bell around a direction.

use std::f64::consts::{PI, TAU};

use fearless_simd::Simd;
use rand::Rng;

use super::formula::{Few, Formula, few};
use super::special::normal_cdf;
use super::univariate::wrapped;
use super::{Amount, Domain, Facts, Law, Limits, floored};
use crate::emission::{Key, Range};
use crate::kernel::Lanes;
use crate::sample::Generator;

pub(super) struct VonMises;

const FACTS: Facts = Facts {
    name: "von-mises",
    keys: &[
        Key::table("directions", "Mean directions", Range::Angle),
        Key::table("concentrations", "Concentrations", Range::Shape),
    ],
    support: Domain::Angles,
    amount: Amount::None,
    cost: 4,
};

impl Formula for VonMises {
    const FEATURES: usize = 2;
    const TERMS: usize = 2;

    fn constants(p: &[f64]) -> Vec<f64> {
        vec![p[1] * p[0].cos(), p[1] * p[0].sin(), p[1] + (TAU * bessel(p[1]).0).ln()]
    }

    #[inline(always)]
    fn features<S: Simd>(x: Lanes<S>, _amount: Lanes<S>) -> Few<S> {
        // Taylor's series on half of the angle, which is at most a quarter turn.
        let half = (x - (x * (1.0 / TAU)).round() * TAU) * 0.5;
        let (square, mut sine, mut cosine) = (half * half, x.same(0.0), x.same(0.0));
        for pair in &SERIES {
            (cosine, sine) =
                (cosine.mul_add(square, x.same(pair[0])), sine.mul_add(square, x.same(pair[1])));
        }
        let sine = sine * half;
        few([x.same(1.0) - sine * sine * 2.0, sine * cosine * 2.0])
    }

    #[inline(always)]
    fn log<S: Simd>(&[cosine, sine, ..]: &Few<S>, constants: &[f64]) -> Lanes<S> {
        cosine * constants[0] + sine * constants[1] - constants[2]
    }

    #[inline(always)]
    fn terms<S: Simd>(features: &Few<S>, _constants: &[f64]) -> Few<S> {
        *features
    }
}

impl Law for VonMises {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn log_density(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        -2.0 * p[1] * (0.5 * (x - p[0])).sin().powi(2) - (TAU * bessel(p[1]).0).ln()
    }

    fn cdf(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        turns(x.clamp(-PI, PI) - p[0], p[1]) - turns(-PI - p[0], p[1])
    }

    fn mean(&self, _amount: f64, p: &[f64]) -> f64 {
        wrapped(p[0])
    }

    fn outline(&self, _amount: f64, p: &[f64]) -> (f64, f64) {
        (p[0], (p[1] + 0.3).sqrt().recip())
    }

    fn sample(&self, _amount: f64, p: &[f64], generator: &mut Generator) -> f64 {
        // Best and Fisher's rejection from a wrapped Cauchy.
        let ratio = (0.5 + 0.5f64.hypot(p[1])) / p[1];
        loop {
            let z = (PI * generator.random::<f64>()).cos();
            let cosine = ((1.0 + ratio * z) / (ratio + z)).clamp(-1.0, 1.0);
            let room = p[1] * (ratio - cosine);
            if generator.random::<f64>() <= room * (1.0 - room).exp() {
                return wrapped(
                    p[0] + if generator.random() { cosine.acos() } else { -cosine.acos() },
                );
            }
        }
    }

    fn start(&self, _median: f64, _spread: f64) -> Vec<f64> {
        vec![0.0, 0.5]
    }

    fn estimate(&self, means: &[f64], p: &mut [f64], limits: &Limits) -> bool {
        // The concentration is that whose mean resultant length is the data's.
        let length = means[0].hypot(means[1]).clamp(1e-9, 1.0 - 1e-15);
        let mut kappa = length * (2.0 - length * length) / (1.0 - length * length);
        for _ in 0..if kappa < 1e6 { 4 } else { 0 } {
            let own = bessel(kappa).1;
            kappa -= (own - length) / (1.0 - own * own - own / kappa);
        }
        let (kappa, held) = floored(kappa, 1.0, limits);
        p.copy_from_slice(&[means[1].atan2(means[0]), kappa]);
        held
    }

    fn information(&self, means: &[f64], p: &[f64]) -> Option<Vec<f64>> {
        let length = bessel(p[1]).1;
        let spread =
            if p[1] < 1e4 { 1.0 - length * length - length / p[1] } else { 0.5 / (p[1] * p[1]) };
        Some(vec![p[1] * means[0].hypot(means[1]), 0.0, 0.0, spread.max(0.0)])
    }

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
        let (sine, cosine) = p[0].sin_cos();
        vec![
            p[1] * (means[1] * cosine - means[0] * sine),
            means[0] * cosine + means[1] * sine - bessel(p[1]).1,
        ]
    }
}

/// The coefficients of the cosine, and of the sine over its argument, from the highest power down.
const SERIES: [[f64; 2]; 11] = {
    let (mut series, mut k) = ([[1.0; 2]; 11], 1);
    while k < 11 {
        let cosine = -series[11 - k][1] / (2 * k) as f64;
        series[10 - k] = [cosine, cosine / (2 * k + 1) as f64];
        k += 1;
    }
    series
};

/// Beyond this concentration, series in its inverse take over.
const SHARP: f64 = 2000.0;

fn highest_order(kappa: f64) -> u32 {
    12 + (9.0 * kappa.sqrt()) as u32
}

/// The sum of `term(j)` I_j / I_0 over j from 1, and I_1 / I_0, by the backward recurrence.
fn fourier(kappa: f64, mut term: impl FnMut(f64) -> f64) -> (f64, f64) {
    let orders = (1..=highest_order(kappa)).rev().map(f64::from);
    orders.fold((0.0, 0.0), |(sum, later), j| {
        let ratio = kappa / (2.0 * j + kappa * later);
        (ratio * (term(j) + sum), ratio)
    })
}

/// e^-κ I_0(κ), and I_1(κ) / I_0(κ).
fn bessel(kappa: f64) -> (f64, f64) {
    if kappa < SHARP {
        let (sum, ratio) = fourier(kappa, |_| 1.0);
        return (1.0 / (1.0 + 2.0 * sum), ratio);
    }
    let t = 0.125 / kappa;
    let scaled = (1.0 + t * (1.0 + t * (4.5 + 37.5 * t))) / (TAU * kappa).sqrt();
    (scaled, 1.0 - t * (4.0 + t * (8.0 + 64.0 * t)))
}

/// The probability between the mean direction and `angle` from it, with 1 for each whole turn.
fn turns(angle: f64, kappa: f64) -> f64 {
    if kappa < SHARP {
        // Each order's sine is the last one's, turned back by the angle.
        let (mut point, turn) =
            ((f64::from(highest_order(kappa)) * angle).sin_cos(), angle.sin_cos());
        let term = |j: f64| {
            let (sine, cosine) = point;
            point = (sine * turn.1 - cosine * turn.0, cosine * turn.1 + sine * turn.0);
            sine / j
        };
        return (angle + 2.0 * fourier(kappa, term).0) / TAU;
    }
    let (within, t) = (wrapped(angle), 0.125 / kappa);
    let z = 2.0 * kappa.sqrt() * (0.5 * within).sin();
    let correction = z * t * (1.0 + 1.5 * t * (z * z + 3.0)) / (1.0 + t);
    (angle - within) / TAU + normal_cdf(z) - 0.5 - correction * (-0.5 * z * z).exp() / TAU.sqrt()
}

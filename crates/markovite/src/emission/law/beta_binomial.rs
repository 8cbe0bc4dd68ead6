//! Successes out of some trials, whose probability is drawn from a beta at each step.

use super::beta::Beta;
use super::binomial::Binomial;
use super::special::{log_beta, log_choose, log_rising};
use super::{Amount, Blocks, Counted, Domain, Facts, Law, Limits, cautious_step};
use crate::emission::{Key, Range};
use crate::kernel::{Level, Row};
use crate::sample::Generator;

pub(super) struct BetaBinomial;

const FACTS: Facts = Facts {
    name: "beta-binomial",
    keys: &[
        Key::table("alphas", "Alphas", Range::Shape),
        Key::table("betas", "Betas", Range::Shape),
    ],
    support: Domain::Counts,
    amount: Amount::Trials,
    cost: 40,
};

// The rising terms are all that there is.
impl Blocks for BetaBinomial {
    fn terms(&self) -> usize {
        0
    }

    fn constants(&self, _p: &[f64]) -> Vec<f64> {
        Vec::new()
    }

    fn logs(&self, _level: Level, _constants: &[Vec<f64>], _inputs: &[Row], logs: &mut [Row]) {
        logs.fill(Row::ZERO);
    }

    fn accumulate(&self, _: Level, _: &[Vec<f64>], _: &[Row], _: &[Row], _: &mut [f64]) {}
}

/// The first two derivatives of the mean log-likelihood by the logarithm of the sum of the shapes.
fn by_total(means: &[f64], p: &[f64]) -> (f64, f64) {
    let total = p[0] + p[1];
    let slope = p[0] * means[0] + p[1] * means[2] - total * means[4];
    (slope, slope + p[0] * p[0] * means[1] + p[1] * p[1] * means[3] - total * total * means[5])
}

impl Law for BetaBinomial {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn risings(&self, p: &[f64]) -> Vec<(Counted, f64)> {
        vec![(Counted::Successes, p[0]), (Counted::Failures, p[1]), (Counted::Trials, p[0] + p[1])]
    }

    fn log_density(&self, x: f64, amount: f64, p: &[f64]) -> f64 {
        log_choose(amount, x) + log_rising(p[0], x) + log_rising(p[1], amount - x)
            - log_rising(p[0] + p[1], amount)
    }

    fn cdf(&self, x: f64, amount: f64, p: &[f64]) -> f64 {
        // The shorter side, term by term, as multiples of e^log.
        let side = |last: f64, a: f64, b: f64| {
            let (mut log, mut term, mut sum) = (log_beta(a, b + amount) - log_beta(a, b), 1.0, 0.0);
            for k in (0..(last + 1.0) as u64).map(|k| k as f64) {
                sum += term;
                term *= (amount - k) * (a + k) / ((k + 1.0) * (b + (amount - k - 1.0)));
                if term > 1e100 {
                    (log, sum, term) = (log + f64::ln(term), sum / term, 1.0);
                } else if term < 1e-200 * sum {
                    break;
                }
            }
            (log + f64::ln(sum)).exp()
        };
        if 2.0 * x < amount {
            side(x, p[0], p[1])
        } else {
            1.0 - side(amount - x - 1.0, p[1], p[0])
        }
    }

    fn mean(&self, amount: f64, p: &[f64]) -> f64 {
        amount * Beta.mean(1.0, p)
    }

    fn outline(&self, amount: f64, p: &[f64]) -> (f64, f64) {
        let (mean, deviation) = Beta.outline(1.0, p);
        (mean, deviation * (1.0 + (p[0] + p[1]) / amount).sqrt())
    }

    fn sample(&self, amount: f64, p: &[f64], generator: &mut Generator) -> f64 {
        Binomial.sample(amount, &[Beta.sample(1.0, p, generator)], generator)
    }

    fn start(&self, median: f64, _spread: f64) -> Vec<f64> {
        let mean = median.clamp(0.05, 0.95);
        vec![10.0 * mean, 10.0 * (1.0 - mean)]
    }

    fn estimate(&self, means: &[f64], p: &mut [f64], _limits: &Limits) -> bool {
        // The mean takes Minka's fixed-point step, and the sum of the shapes a step of its own.
        let (total, yes, no) = (p[0] + p[1], p[0] * means[0], p[1] * means[2]);
        let (slope, bend) = by_total(means, p);
        let total = (total * cautious_step(slope, bend).exp()).min(Range::Shape.limits().1);
        p.copy_from_slice(&[yes, no].map(|part| total * part / (yes + no)));
        false
    }

    fn information(&self, means: &[f64], p: &[f64]) -> Option<Vec<f64>> {
        // The mean and the sum of the shapes are nearly independent.
        let total = p[0] + p[1];
        let by_total = (-by_total(means, p).1).max(0.0) / (total * total);
        let by_mean = (-means[1] - means[3]).max(0.0) / (total * total);
        let cross = by_total - by_mean * p[0] * p[1];
        Some(vec![by_total + by_mean * p[1] * p[1], cross, cross, by_total + by_mean * p[0] * p[0]])
    }

    fn gradient(&self, means: &[f64], _p: &[f64]) -> Vec<f64> {
        vec![means[0] - means[4], means[2] - means[4]]
    }
}

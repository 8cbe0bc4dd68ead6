//! Counts, Poisson distributed in each state.

use std::f64::consts::TAU;

use fearless_simd::Simd;
use rand_distr::Distribution;

use super::catalogue::Blueprint;
use super::law::special::{SMALL, log_factorial, poisson_cdf, small_log_factorials};
use super::{Description, Emission, Family, FamilyKind, Key, Range, Recipe, blend_rows, gaps};
use crate::emission::Local;
use crate::fit::{Points, Priors, Repair, Rules, priors};
use crate::kernel::{self, Block, Lanes, Level, Row, Source, Support, with_simd};
use crate::sample::{Discrete, Generator};
use crate::{Result, check};

const LARGEST_RATE: f64 = 1e15;

pub(super) const BLUEPRINT: Blueprint = Blueprint {
    name: "poisson",
    keys: &[Key::COLUMNS, Key::table("rates", "Rates", Range::Rate)],
    options: &[],
    choose: |_| Ok(FamilyKind::Poisson),
    build: |fields| {
        Ok(Poisson::new(fields.states(), fields.table("rates", fields.states())?)?.into())
    },
};

/// Each state has a rate for each column. The columns are independent within a state.
#[derive(Debug, Clone, PartialEq)]
pub struct Poisson {
    width: usize,
    rates: Vec<f64>,
    log_rates: Vec<f64>,
}

impl Poisson {
    /// From a states x columns matrix of rates. A rate of 0 emits only zeros.
    pub fn new(states: usize, rates: Vec<f64>) -> Result<Self> {
        let width = check::columns("rates", &rates, states)?;
        let valid = |rate| (0.0..=LARGEST_RATE).contains(&rate);
        check::entries("rates", &rates, width, "a rate from 0 to 1e15", valid)?;
        Ok(Self { width, log_rates: rates.iter().map(|rate| rate.ln()).collect(), rates })
    }

    /// The states x columns matrix of rates.
    pub fn rates(&self) -> &[f64] {
        &self.rates
    }

    /// The events and the exposure that the priors add for one rate.
    fn prior(&self, at: usize, rules: &Rules) -> (f64, f64) {
        let Priors { events, exposure, smoothing, .. } = rules.priors;
        let given = (priors::entry(events, at), priors::entry(exposure, at));
        if *smoothing == 0.0 || self.rates[at] == 0.0 {
            return given;
        }
        // So brief an exposure keeps a rate above 0, and drags down none, however large.
        let greatest = rules.column(at % self.width).greatest;
        (given.0 + smoothing, given.1 + smoothing / greatest.max(1.0))
    }

    /// Adds one column's log-probabilities to `logs`, but for the returned part that they share.
    #[inline(always)]
    fn add_column<S: Simd>(&self, k: Lanes<S>, column: usize, logs: &mut [Row]) -> Lanes<S> {
        let (zero, limit) = (k.same(0.0), k.same(SMALL as f64));
        let (seen, k) = (k.eq(k), k.eq(k).keep(k));
        let (positive, large) = (k.gt(zero), k.ge(limit));
        let any_large = large.any();
        let mut shared = zero - small_log_factorials(large.select(zero, k));
        let (big, mut inverse, mut log_big) = (k.max(limit), zero, zero);
        if any_large {
            // Stirling's series, whose leading terms are cancelled against each state's below.
            (inverse, log_big) = (k.same(1.0) / big, big.ln());
            let series = inverse * (inverse * inverse * (1.0 / 360.0) - 1.0 / 12.0);
            shared = large.select(series - (log_big + TAU.ln()) * 0.5, shared);
        }
        for (state, log) in logs.iter_mut().enumerate() {
            let at = state * self.width + column;
            let (rate, log_rate) = (k.same(self.rates[at]), k.same(self.log_rates[at]));
            let mut term = positive.keep(k * log_rate) - seen.keep(rate);
            if any_large {
                let excess = (rate - big) * inverse;
                let near = excess.gt(k.same(-0.5));
                let log_ratio = near.select(excess.max(k.same(-0.5)).ln_1p(), log_rate - log_big);
                term = large.select(big * (log_ratio - excess), term);
            }
            log.store(log.load(k.simd()) + term);
        }
        shared
    }
}

impl Source for Poisson {
    fn states(&self) -> usize {
        self.rates.len() / self.width
    }

    fn width(&self) -> usize {
        self.width
    }

    fn support(&self) -> Support<'_> {
        Support::Counts
    }

    fn cost(&self) -> usize {
        self.states() * kernel::EXP_COST + 4 * self.rates.len() + 16 * self.width
    }

    fn log_density(&self, row: &[f64], state: usize) -> f64 {
        let log_probability = |(&k, &rate): (&f64, &f64)| {
            if k.is_nan() {
                0.0
            } else if k == 0.0 {
                -rate
            } else if k < SMALL as f64 || rate < 0.5 * k {
                k * rate.ln() - rate - libm::lgamma(k + 1.0)
            } else {
                let excess = (rate - k) / k;
                let stirling = 0.5 * (TAU * k).ln() + 1.0 / (12.0 * k) - 1.0 / (360.0 * k.powi(3));
                k * (excess.ln_1p() - excess) - stirling
            }
        };
        row.iter().zip(&self.rates[state * self.width..]).map(log_probability).sum()
    }

    fn logs(&self, level: Level, block: &mut Block) {
        with_simd!(level, simd => {
            for (counts, logs, offset) in block.steps() {
                logs.fill(Row::ZERO);
                let mut shared = Lanes::splat(simd, 0.0);
                for (column, count) in counts.iter().enumerate() {
                    shared = shared + self.add_column(count.load(simd), column, logs);
                }
                offset.store(shared);
            }
        });
    }

    /// The total count in each state and column, then the visits at which it is missing.
    fn sums(&self) -> usize {
        2 * self.rates.len()
    }

    fn accumulate(&self, level: Level, observations: &[Row], posteriors: &[Row], sums: &mut [f64]) {
        gaps::add_totals(
            level,
            (observations, self.width),
            posteriors,
            sums.split_at_mut(self.rates.len()),
        );
    }
}

impl Family for Poisson {
    fn describe(&self) -> Description {
        Description::new(BLUEPRINT.name).with("rates", &[self.states(), self.width], self.rates())
    }

    fn cdf(&self, state: usize, column: usize, value: f64, row: &[f64]) -> f64 {
        poisson_cdf(value, self.mean(state, column, row))
    }

    fn mean(&self, state: usize, column: usize, _row: &[f64]) -> f64 {
        self.rates[state * self.width + column]
    }

    fn local(&self, sums: &[f64], visits: &[f64], rules: &Rules) -> Result<Local> {
        let mut local = Local { slopes: self.gradient(sums, visits), ..Local::default() };
        for (at, &rate) in self.rates.iter().enumerate().filter(|(_, rate)| **rate > 0.0) {
            let (events, exposure) = self.prior(at, rules);
            let steps = gaps::present(visits[at / self.width], sums[self.rates.len() + at]);
            local.slopes[at] += events / rate - exposure;
            local.information.push((at, at, (steps + exposure) / rate));
        }
        Ok(local)
    }

    fn gradient(&self, sums: &[f64], visits: &[f64]) -> Vec<f64> {
        let (totals, absent) = sums.split_at(self.rates.len());
        let slope = |(at, &rate): (usize, &f64)| match rate {
            0.0 => 0.0,
            _ => totals[at] / rate - gaps::present(visits[at / self.width], absent[at]),
        };
        self.rates.iter().enumerate().map(slope).collect()
    }

    fn sample(&self, states: &[usize], generator: &mut Generator, values: &mut Vec<f64>) {
        let law = |&rate: &f64| {
            let log_mass = |count: f64| count * rate.ln() - rate - log_factorial(count);
            let table =
                (rate > 0.0).then(|| Discrete::of_counts(log_mass, states.len() / self.states()));
            // Only a rate of 0 has no distribution here.
            (table.flatten(), rand_distr::Poisson::new(rate).ok())
        };
        let laws: Vec<_> = self.rates.iter().map(law).collect();
        for &state in states {
            for law in &laws[state * self.width..][..self.width] {
                values.push(match law {
                    (Some(table), _) => table.draw(generator) as f64,
                    (None, law) => law.map_or(0.0, |law| law.sample(generator)),
                });
            }
        }
    }

    fn parameters(&self) -> usize {
        self.rates.len()
    }

    fn kind(&self) -> FamilyKind {
        FamilyKind::Poisson
    }

    fn check_priors(&self, priors: &Priors) -> Result<()> {
        priors::check("events", &priors.events, self.rates.len(), -1.0)?;
        priors::check("exposure", &priors.exposure, self.rates.len(), 0.0)
    }

    fn maximise(
        &self,
        mut sums: Vec<f64>,
        visits: &[f64],
        rules: &Rules,
        _repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        let (absent, steps) = (sums.split_off(self.rates.len()), visits.iter().sum::<f64>());
        for (at, sum) in sums.iter_mut().enumerate() {
            let visits = gaps::present(visits[at / self.width], absent[at]);
            let weight = if rules.priors.against_all_steps { visits / steps } else { 1.0 };
            let (events, exposure) = self.prior(at, rules);
            let rate = (*sum + weight * events) / (visits + weight * exposure);
            *sum = if visits > 0.0 { rate.clamp(0.0, LARGEST_RATE) } else { self.rates[at] };
        }
        Ok(Self::new(visits.len(), sums)?.into())
    }

    fn log_prior(&self, rules: &Rules) -> f64 {
        let term = |at: usize| {
            let (events, exposure) = self.prior(at, rules);
            (if events == 0.0 { 0.0 } else { events * self.log_rates[at] })
                - exposure * self.rates[at]
        };
        (0..self.rates.len()).map(term).sum()
    }

    fn coordinates(&self, coordinates: &mut Vec<f64>) {
        coordinates.extend(self.rates.iter().map(|rate| rate.sqrt()));
    }

    fn at_coordinates(&self, roots: &[f64], _rules: &Rules) -> Option<Emission> {
        Self::new(self.states(), roots.iter().map(|root| root * root).collect())
            .ok()
            .map(Emission::from)
    }

    fn blend(&self, recipes: &[Recipe]) -> Result<Emission> {
        let mut rates = blend_rows(&self.rates, self.width, recipes);
        rates.iter_mut().for_each(|rate| *rate = rate.min(LARGEST_RATE));
        Ok(Self::new(recipes.len(), rates)?.into())
    }

    fn distance(&self, state: usize, other: &Emission, partner: usize) -> f64 {
        let Emission::Poisson(other) = other else { return f64::INFINITY };
        let pairs =
            self.rates[state * self.width..].iter().zip(&other.rates[partner * self.width..]);
        pairs.take(self.width).map(|(a, b)| 0.5 * (a.sqrt() - b.sqrt()).powi(2)).sum()
    }

    fn sort_keys(&self) -> Vec<Vec<f64>> {
        self.rates.chunks_exact(self.width).map(<[f64]>::to_vec).collect()
    }

    // The square root of a count has the same spread at any rate.
    fn points(&self, values: &[f64]) -> Points {
        let (width, values) = (self.width, gaps::bridged(values, self.width));
        Points::new(width, values.len() / width, |i, step| {
            (values[step * width + i] + 0.375).sqrt()
        })
    }
}

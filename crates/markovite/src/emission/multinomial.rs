//! Counts of several outcomes a step, out of any number of trials.

use rand_distr::{Binomial, Distribution};

use fearless_simd::Simd;

use super::catalogue::Blueprint;
use super::kind::Glimpse;
use super::law::special::{binomial_cdf, log_factorial, log_factorials};
use super::{
    Description, Emission, Family, FamilyKind, Key, KeyForm, Outcomes, Poisson, Recipe, blend_rows,
    distributions, gaps,
};
use crate::fit::{Points, Priors, Repair, Rules, priors};
use crate::kernel::{self, Block, Lanes, Level, Row, Source, Support, with_simd};
use crate::sample::Generator;
use crate::{Error, Result};

const MOST_TRIALS: u64 = 1 << 52;

pub(super) const BLUEPRINT: Blueprint = Blueprint {
    name: "multinomial",
    keys: &[
        Key::COLUMNS,
        Key::optional("trials", "Trials in a sampled row", KeyForm::Setting),
        Key::new("probs", "Probabilities of outcomes", KeyForm::Distributions(Outcomes::Columns)),
    ],
    options: &[],
    choose: |_| Ok(FamilyKind::Multinomial),
    build: |fields| {
        let probs = fields.table("probs", fields.states())?;
        Ok(Multinomial::new(fields.states(), probs, fields.count("trials")?.unwrap_or(1))?.into())
    },
};

/// Each state has a probability for each outcome. An observation is how often each occurred, and
/// its probability is that given its own total: that of the counts that are there, if some are
/// missing.
#[derive(Debug, Clone, PartialEq)]
pub struct Multinomial {
    /// Poisson counts with the probabilities for rates differ from these only by a factor.
    counts: Poisson,
    /// Each state's sum of rates, which that factor cancels.
    totals: Vec<f64>,
    trials: u64,
}

impl Multinomial {
    /// From a states x outcomes matrix whose rows sum to 1. Only sampling reads `trials`.
    pub fn new(states: usize, probs: Vec<f64>, trials: u64) -> Result<Self> {
        let width = distributions::check("probs", &probs, states)?;
        if trials > MOST_TRIALS {
            return Err(Error::invalid("trials", format!("{trials} is more than 2^52")));
        }
        let totals = probs.chunks_exact(width).map(|row| row.iter().sum()).collect();
        Ok(Self { counts: Poisson::new(states, probs)?, totals, trials })
    }

    /// The states x outcomes matrix.
    pub fn probs(&self) -> &[f64] {
        self.counts.rates()
    }

    /// The total of each row that is sampled. A fit without a starting model takes the median of
    /// some rows from all over the data.
    pub fn trials(&self) -> u64 {
        self.trials
    }

    /// One state in which all outcomes are equally likely.
    pub(super) fn blank(glimpse: &Glimpse) -> Result<Self> {
        let trials =
            (glimpse.median(|row| row.iter().sum()).unwrap_or(1.0) as u64).min(MOST_TRIALS);
        Self::new(1, vec![1.0 / glimpse.width as f64; glimpse.width], trials)
    }

    fn with_probs(&self, probs: Vec<f64>) -> Result<Emission> {
        Ok(Self::new(probs.len() / self.width(), probs, self.trials)?.into())
    }

    /// The total of a step's counts, and the probability in `state` of the outcomes that have one.
    #[inline(always)]
    fn seen<S: Simd>(&self, simd: S, counts: &[Row], state: usize) -> (Lanes<S>, Lanes<S>) {
        let [mut total, mut share] = [Lanes::splat(simd, 0.0); 2];
        for (count, &p) in counts.iter().zip(self.row(state)) {
            let count = count.load(simd);
            total = total + count.eq(count).keep(count);
            share = share + count.eq(count).keep(count.same(p));
        }
        (total, share)
    }

    /// The row's own total, if it has no gap.
    fn trials_in(&self, row: &[f64]) -> f64 {
        Some(row.iter().sum::<f64>()).filter(|total| !total.is_nan()).unwrap_or(self.trials as f64)
    }

    fn row(&self, state: usize) -> &[f64] {
        &self.probs()[state * self.width()..][..self.width()]
    }
}

impl Source for Multinomial {
    fn states(&self) -> usize {
        self.totals.len()
    }

    fn width(&self) -> usize {
        self.counts.width()
    }

    fn support(&self) -> Support<'_> {
        Support::Counts
    }

    fn cost(&self) -> usize {
        self.counts.cost() + 32
    }

    fn log_density(&self, row: &[f64], state: usize) -> f64 {
        let seen = || row.iter().zip(self.row(state)).filter(|(k, _)| !k.is_nan());
        let share = if seen().count() == row.len() { 1.0 } else { seen().map(|(_, p)| p).sum() };
        let term = |(&k, &p): (&f64, &f64)| match (k, p) {
            (0.0, _) => 0.0,
            (_, 0.0) => f64::NEG_INFINITY,
            _ => k * (p / share).ln() - log_factorial(k),
        };
        log_factorial(seen().map(|(k, _)| k).sum()) + seen().map(term).sum::<f64>()
    }

    fn logs(&self, level: Level, block: &mut Block) {
        self.counts.logs(level, block);
        with_simd!(level, simd => {
            for (counts, logs, offset) in block.steps() {
                let mut total = Lanes::splat(simd, 0.0);
                for count in counts {
                    total = total + count.load(simd);
                }
                let gaps = total.eq(total).not();
                for (state, log) in logs.iter_mut().enumerate() {
                    let mut factor = total.same(self.totals[state]);
                    if gaps.any() {
                        let share;
                        (total, share) = self.seen(simd, counts, state);
                        factor = share - gaps.keep(total * share.max(share.same(f64::MIN_POSITIVE)).ln());
                    }
                    log.store(log.load(simd) + factor);
                }
                offset.store(offset.load(simd) + log_factorials(total));
            }
        });
    }

    /// The total count in each state and column.
    fn sums(&self) -> usize {
        self.probs().len()
    }

    fn accumulate(&self, level: Level, observations: &[Row], posteriors: &[Row], sums: &mut [f64]) {
        if !gaps::any(level, observations) {
            let counts = (observations, self.width());
            return kernel::add_products(level, (posteriors, self.states()), counts, sums);
        }
        // A missing count is expected to be to the others as its probability is to theirs.
        with_simd!(level, simd => {
            let steps = observations.chunks_exact(self.width()).zip(posteriors.chunks_exact(self.states()));
            for (counts, weights) in steps {
                for (state, sums) in sums.chunks_exact_mut(self.width()).enumerate() {
                    let (total, share) = self.seen(simd, counts, state);
                    let (weight, each) = (weights[state].load(simd), total / share.max(share.same(1e-280)));
                    for ((sum, count), &p) in sums.iter_mut().zip(counts).zip(self.row(state)) {
                        let count = count.load(simd);
                        *sum += (weight * count.eq(count).select(count, each * p)).sum();
                    }
                }
            }
        });
    }
}

impl Family for Multinomial {
    fn describe(&self) -> Description {
        let description =
            Description::new(BLUEPRINT.name).with("trials", &[], [self.trials as f64]);
        description.with("probs", &[self.states(), self.width()], self.probs())
    }

    fn cdf(&self, state: usize, column: usize, value: f64, row: &[f64]) -> f64 {
        binomial_cdf(value, self.trials_in(row), self.row(state)[column].min(1.0))
    }

    fn cdf_amount(&self, row: &[f64]) -> Option<f64> {
        Some(self.trials_in(row))
    }

    fn mean(&self, state: usize, column: usize, row: &[f64]) -> f64 {
        self.trials_in(row) * self.row(state)[column]
    }

    fn gradient(&self, sums: &[f64], _visits: &[f64]) -> Vec<f64> {
        distributions::gradient(self.probs(), sums)
    }

    fn sample(&self, states: &[usize], generator: &mut Generator, values: &mut Vec<f64>) {
        // Each outcome takes a binomial share of the trials that the earlier ones left.
        let mut shares = self.probs().to_vec();
        for row in shares.chunks_exact_mut(self.width()) {
            let mut rest = 0.0;
            for p in row.iter_mut().rev() {
                rest += *p;
                *p = if rest > 0.0 { *p / rest } else { 0.0 };
            }
        }
        for &state in states {
            let mut left = self.trials;
            values.extend(shares[state * self.width()..][..self.width()].iter().map(|&share| {
                let count = Binomial::new(left, share).map_or(0, |count| count.sample(generator));
                left -= count;
                count as f64
            }));
        }
    }

    fn parameters(&self) -> usize {
        self.probs().len() - self.states()
    }

    fn kind(&self) -> FamilyKind {
        FamilyKind::Multinomial
    }

    fn check_priors(&self, priors: &Priors) -> Result<()> {
        priors::check("symbols", &priors.symbols, self.probs().len(), -1.0)
    }

    fn maximise(
        &self,
        sums: Vec<f64>,
        _visits: &[f64],
        rules: &Rules,
        _repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        self.with_probs(distributions::maximise(self.probs(), &sums, self.width(), rules.priors))
    }

    fn log_prior(&self, rules: &Rules) -> f64 {
        distributions::log_prior(self.probs(), self.width(), rules.priors)
    }

    fn coordinates(&self, coordinates: &mut Vec<f64>) {
        self.counts.coordinates(coordinates);
    }

    fn at_coordinates(&self, roots: &[f64], _rules: &Rules) -> Option<Emission> {
        self.with_probs(distributions::from_roots(roots, self.width())?).ok()
    }

    fn blend(&self, recipes: &[Recipe]) -> Result<Emission> {
        self.with_probs(blend_rows(self.probs(), self.width(), recipes))
    }

    fn distance(&self, state: usize, other: &Emission, partner: usize) -> f64 {
        let Emission::Multinomial(other) = other else { return f64::INFINITY };
        let overlap: f64 =
            self.row(state).iter().zip(other.row(partner)).map(|(p, q)| (p * q).sqrt()).sum();
        (-overlap.ln()).max(0.0) * self.trials.max(1) as f64
    }

    fn sort_keys(&self) -> Vec<Vec<f64>> {
        self.counts.sort_keys()
    }

    // The square root of a share has the same spread at any probability.
    fn points(&self, values: &[f64]) -> Points {
        let (width, values) = (self.width(), gaps::bridged(values, self.width()));
        let totals: Vec<_> =
            values.chunks_exact(width).map(|row| row.iter().sum::<f64>() + 1.0).collect();
        let share =
            |i: usize, step: usize| (values[step * width + i] + 1.0 / width as f64) / totals[step];
        Points::new(width, totals.len(), |i, step| share(i, step).sqrt())
    }
}

//! Counts of several outcomes a step, out of any number of trials.

use rand_distr::{Binomial, Distribution};

use super::poisson::log_factorial;
use super::{Emission, Family, FamilyKind, Poisson, Recipe, blend_rows, distributions};
use crate::fit::{Points, Priors, Repair, Rules, priors};
use crate::kernel::{Block, Lanes, Level, Row, Source, Support, with_simd};
use crate::sample::Generator;
use crate::{Data, Error, Result};

const MOST_TRIALS: u64 = 1 << 52;
/// The rows from which a fit takes the usual number of trials.
const SAMPLED_ROWS: usize = 255;

/// Each state has a probability for each outcome. An observation is how often each occurred, and
/// its probability is that given its own total.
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
    pub(super) fn blank(data: &Data) -> Result<Self> {
        let (mut row, count) = (vec![0.0; data.width()], data.rows().min(SAMPLED_ROWS));
        let total = |index: usize| {
            data.read_rows(index * data.rows() / count, &mut row);
            (row.iter().sum::<f64>() as u64).min(MOST_TRIALS)
        };
        let trials = *(0..count).map(total).collect::<Vec<_>>().select_nth_unstable(count / 2).1;
        Self::new(1, vec![1.0 / data.width() as f64; data.width()], trials)
    }

    fn with_probs(&self, probs: Vec<f64>) -> Result<Emission> {
        Ok(Self::new(probs.len() / self.width(), probs, self.trials)?.into())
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

    fn support(&self) -> Support {
        Support::Counts
    }

    fn cost(&self) -> usize {
        self.counts.cost() + 32
    }

    fn log_density(&self, row: &[f64], state: usize) -> f64 {
        let term =
            |(&k, p): (&f64, &f64)| if k == 0.0 { 0.0 } else { k * p.ln() - log_factorial(k) };
        log_factorial(row.iter().sum()) + row.iter().zip(self.row(state)).map(term).sum::<f64>()
    }

    fn logs(&self, level: Level, block: &mut Block) {
        self.counts.logs(level, block);
        with_simd!(level, simd => {
            for (counts, logs, offset) in block.steps() {
                let mut total = Lanes::splat(simd, 0.0);
                for count in counts {
                    total = total + count.load(simd);
                }
                let mut trials = Row::ZERO;
                trials.store(total);
                offset.0.iter_mut().zip(trials.0).for_each(|(offset, n)| *offset += log_factorial(n));
                for (log, &total) in logs.iter_mut().zip(&self.totals) {
                    log.store(log.load(simd) + total);
                }
            }
        });
    }

    /// The total count in each state and column.
    fn sums(&self) -> usize {
        self.counts.sums()
    }

    fn accumulate(&self, level: Level, observations: &[Row], posteriors: &[Row], sums: &mut [f64]) {
        self.counts.accumulate(level, observations, posteriors, sums);
    }
}

impl Family for Multinomial {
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
        let width = self.width();
        let totals: Vec<_> =
            values.chunks_exact(width).map(|row| row.iter().sum::<f64>() + 1.0).collect();
        let share =
            |i: usize, step: usize| (values[step * width + i] + 1.0 / width as f64) / totals[step];
        Points::new(width, totals.len(), |i, step| share(i, step).sqrt())
    }
}

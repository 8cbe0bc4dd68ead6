//! Real observations, from a mixture of Gaussians in each state.

use super::{Gaussian, MIXTURE};
use crate::emission::Local;
use crate::emission::{
    Description, Emission, Family, FamilyKind, Recipe, blend_rows, distributions,
};
use crate::fit::{Frozen, Points, Priors, Repair, Rules, priors};
use crate::kernel::{self, Block, Lanes, Level, Row, Source, Support, with_simd};
use crate::sample::{Discrete, Generator};
use crate::{Error, Result, Statistics, check};

/// The logarithm of a share so small that it is taken for none.
const NEGLIGIBLE_LOG: f64 = -270.0;
/// The most rows of components' likelihoods at a time, so that they stay in the first cache.
const SCRATCH_ROWS: usize = 96;

const MOST_COMPONENTS: usize = 1024;

/// Each state has the same number of Gaussian components, and a weight for each.
#[derive(Debug, Clone, PartialEq)]
pub struct Mixture {
    weights: Vec<f64>,
    log_weights: Vec<f64>,
    each: usize,
    gaussian: Gaussian,
}

impl Mixture {
    /// From a states x components matrix of weights whose rows sum to 1, and a [`Gaussian`] that
    /// has a state for each of its entries. A tied covariance is shared by all of them.
    pub fn new(states: usize, weights: Vec<f64>, gaussian: Gaussian) -> Result<Self> {
        let each = distributions::check("weights", &weights, states)?;
        check::length("weights", weights.len(), gaussian.states())?;
        Ok(Self { log_weights: kernel::logarithms(&weights), weights, each, gaussian })
    }

    /// The number of components in each state.
    pub fn components(&self) -> usize {
        self.each
    }

    /// The states x components matrix of weights.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// All of the components, state by state.
    pub fn gaussian(&self) -> &Gaussian {
        &self.gaussian
    }

    pub(crate) fn check_components(each: usize) -> Result<()> {
        if (1..=MOST_COMPONENTS).contains(&each) {
            return Ok(());
        }
        Err(Error::invalid("components", format!("{each} is not from 1 to {MOST_COMPONENTS}")))
    }

    /// Each state of `whole` as components along a diagonal: column by column, their offsets are
    /// multiplied by `turn`.
    pub(crate) fn spread_out(whole: &Gaussian, each: usize, turn: f64) -> Result<Self> {
        Self::check_components(each)?;
        let (states, width) = (whole.states(), whole.width);
        let copies: Vec<_> = (0..states * each).map(|at| vec![(at / each, 1.0)]).collect();
        let copies = whole.blended(&copies)?;
        let mean = |(at, mean): (usize, &f64)| {
            let (component, column) = (at / width, at % width);
            let offset = (2 * (component % each) + 1) as f64 / each as f64 - 1.0;
            let deviation = copies.covariance_entry(component, column, column).sqrt();
            mean + offset * turn.powi(column as i32) * deviation
        };
        let means = copies.means().iter().enumerate().map(mean).collect();
        let components = Gaussian::new(states * each, means, copies.covariance().clone())?;
        Self::new(states, vec![1.0 / each as f64; states * each], components)
    }

    /// The weighted sum of `term` over one state's components.
    fn average(&self, state: usize, term: impl Fn(usize) -> f64) -> f64 {
        (state * self.each..(state + 1) * self.each).map(|at| self.weights[at] * term(at)).sum()
    }

    /// The Gaussian that has one state's mean and spread.
    fn collapsed(&self, state: usize) -> Result<Gaussian> {
        let components = state * self.each..(state + 1) * self.each;
        self.gaussian.blended(&[components.map(|at| (at, self.weights[at])).collect()])
    }

    fn with(&self, weights: Vec<f64>, gaussian: Gaussian) -> Result<Emission> {
        Ok(Self::new(weights.len() / self.each, weights, gaussian)?.into())
    }

    /// Calls `visit` for a few steps at a time, with their observations, the first one's index, and
    /// each component's log-density.
    fn for_each_run(
        &self,
        level: Level,
        observations: &[Row],
        mut visit: impl FnMut(&[Row], usize, &mut [Row]),
    ) {
        let (width, all) = (self.width(), self.weights.len());
        let steps = (SCRATCH_ROWS / all).max(8).min(observations.len() / width).max(1);
        let mut scratch = vec![Row::ZERO; steps * (all + 1)];
        let (offsets, logs) = scratch.split_at_mut(steps);
        for (run, observations) in observations.chunks(steps * width).enumerate() {
            let count = observations.len() / width;
            let (likelihoods, offsets) = (&mut logs[..count * all], &mut offsets[..count]);
            self.gaussian.logs(level, &mut Block { observations, likelihoods, offsets });
            visit(observations, run * steps, likelihoods);
        }
    }
}

/// Turns one state's components' log-densities into weighted densities over the largest of them.
/// Returns the logarithm of that largest, and their sum.
#[inline(always)]
fn weigh<S: fearless_simd::Simd>(
    simd: S,
    rows: &mut [Row],
    log_weights: &[f64],
) -> (Lanes<S>, Lanes<S>) {
    let mut largest = Lanes::splat(simd, f64::MIN);
    for (row, &log_weight) in rows.iter().zip(log_weights) {
        largest = largest.max(row.load(simd) + log_weight);
    }
    let (mut sum, least) = (largest.same(0.0), largest.same(NEGLIGIBLE_LOG));
    for (row, &log_weight) in rows.iter_mut().zip(log_weights) {
        let log = row.load(simd) + log_weight - largest;
        let share = log.gt(least).keep(log.max(least).exp());
        row.store(share);
        sum = sum + share;
    }
    (largest, sum)
}

impl Source for Mixture {
    fn states(&self) -> usize {
        self.weights.len() / self.each
    }

    fn width(&self) -> usize {
        self.gaussian.width
    }

    fn support(&self) -> Support<'_> {
        Support::Reals
    }

    fn cost(&self) -> usize {
        self.gaussian.cost() + 3 * self.states() * kernel::EXP_COST
    }

    fn log_density(&self, row: &[f64], state: usize) -> f64 {
        let components = state * self.each..(state + 1) * self.each;
        let logs: Vec<_> = components
            .map(|at| self.log_weights[at] + self.gaussian.log_density(row, at))
            .collect();
        let largest = logs.iter().copied().fold(f64::MIN, f64::max);
        largest + logs.iter().map(|log| (log - largest).exp()).sum::<f64>().ln()
    }

    fn logs(&self, level: Level, block: &mut Block) {
        let (states, out) = (self.states(), &mut *block.likelihoods);
        self.for_each_run(level, block.observations, |_, first, logs| {
            with_simd!(level, simd => {
                let groups = logs.chunks_exact_mut(self.each).zip(self.log_weights.chunks_exact(self.each).cycle());
                for (out, (rows, log_weights)) in out[first * states..].iter_mut().zip(groups) {
                    let (largest, sum) = weigh(simd, rows, log_weights);
                    let log = largest + sum.max(sum.same(0.5)).ln();
                    out.store(sum.gt(sum.same(0.0)).select(log, sum.same(f64::NEG_INFINITY)));
                }
            });
        });
        block.offsets.fill(Row::ZERO);
    }

    /// The visits to each component, then the components' own sums.
    fn sums(&self) -> usize {
        self.weights.len() + self.gaussian.sums()
    }

    fn accumulate(&self, level: Level, observations: &[Row], posteriors: &[Row], sums: &mut [f64]) {
        let (states, (visits, moments)) = (self.states(), sums.split_at_mut(self.weights.len()));
        self.for_each_run(level, observations, |observations, first, shares| {
            with_simd!(level, simd => {
                let groups = shares.chunks_exact_mut(self.each).zip(self.log_weights.chunks_exact(self.each).cycle());
                for (posterior, (rows, log_weights)) in posteriors[first * states..].iter().zip(groups) {
                    let sum = weigh(simd, rows, log_weights).1;
                    let factor = posterior.load(simd) / sum.max(sum.same(0.5));
                    for row in rows {
                        row.store(row.load(simd) * factor);
                    }
                }
            });
            kernel::add_columns(level, shares, visits);
            self.gaussian.accumulate(level, observations, shares, moments);
        });
    }
}

impl Family for Mixture {
    fn describe(&self) -> Description {
        let shape = [self.states(), self.each];
        self.gaussian.add_arrays(Description::new(MIXTURE.name).with(
            "weights",
            &shape,
            self.weights(),
        ))
    }

    fn cdf(&self, state: usize, column: usize, value: f64, row: &[f64]) -> f64 {
        self.average(state, |component| self.gaussian.cdf(component, column, value, row))
    }

    fn mean(&self, state: usize, column: usize, row: &[f64]) -> f64 {
        self.average(state, |component| self.gaussian.mean(component, column, row))
    }

    fn local(&self, sums: &[f64], _visits: &[f64], rules: &Rules) -> Result<Local> {
        let (visits, moments) = sums.split_at(self.weights.len());
        let mut local = self.gaussian.quadratic(moments, visits, rules)?;
        local.floors.iter_mut().for_each(|floor| floor.state /= self.each);
        Ok(local.shifted(self.weights.len(), 0))
    }

    fn gradient(&self, sums: &[f64], _visits: &[f64]) -> Vec<f64> {
        let (visits, moments) = sums.split_at(self.weights.len());
        [distributions::gradient(&self.weights, visits), self.gaussian.gradient(moments, visits)]
            .concat()
    }

    fn sample(&self, states: &[usize], generator: &mut Generator, values: &mut Vec<f64>) {
        let rows = self.weights.chunks_exact(self.each);
        let choices: Vec<_> = rows
            .map(|row| Discrete::new(row.iter().copied()).for_draws(states.len() / self.states()))
            .collect();
        let draw = |&state: &usize| state * self.each + choices[state].draw(generator);
        self.gaussian.sample(&states.iter().map(draw).collect::<Vec<_>>(), generator, values);
    }

    fn parameters(&self) -> usize {
        self.free_parameters(Frozen::default())
    }

    fn free_parameters(&self, frozen: Frozen) -> usize {
        self.weights.len() - self.states() + self.gaussian.free_parameters(frozen)
    }

    fn kind(&self) -> FamilyKind {
        FamilyKind::Mixture { components: self.each, covariance: self.gaussian.covariance.kind() }
    }

    fn check_priors(&self, priors: &Priors) -> Result<()> {
        priors::check("symbols", &priors.symbols, self.weights.len(), -1.0)?;
        self.gaussian.check_priors(priors)
    }

    fn recentred(&self, statistics: &Statistics, rules: &Rules) -> Option<Emission> {
        let (visits, moments) = statistics.emission.split_at(self.weights.len());
        let gaussian = self.gaussian.with_better_centres(moments, visits, rules)?;
        self.with(self.weights.clone(), gaussian).ok()
    }

    fn maximise(
        &self,
        sums: Vec<f64>,
        _visits: &[f64],
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        let (visits, moments) = sums.split_at(self.weights.len());
        let mut own: Vec<_> = Repair::idle_states(visits).collect();
        let gaussian = self.gaussian.estimate(moments, visits, rules, &mut own)?;
        for repair in own {
            let repair = match repair {
                Repair::IdleState { state: at } => {
                    let (state, component) = (at / self.each, at % self.each);
                    let whole = Repair::IdleState { state };
                    if repairs.contains(&whole) {
                        whole
                    } else {
                        Repair::IdleComponent { state, component }
                    }
                }
                Repair::FlooredVariance { state, column } => {
                    Repair::FlooredVariance { state: state / self.each, column }
                }
                other => other,
            };
            if !repairs.contains(&repair) {
                repairs.push(repair);
            }
        }
        self.with(distributions::maximise(&self.weights, visits, self.each, rules.priors), gaussian)
    }

    fn log_prior(&self, rules: &Rules) -> f64 {
        distributions::log_prior(&self.weights, self.each, rules.priors)
            + self.gaussian.log_prior(rules)
    }

    fn coordinates(&self, coordinates: &mut Vec<f64>) {
        coordinates.extend(self.weights.iter().map(|weight| weight.sqrt()));
        self.gaussian.coordinates(coordinates);
    }

    fn scale_coordinates(&self, scales: &mut [f64]) {
        self.gaussian.scale_coordinates(&mut scales[self.weights.len()..]);
    }

    fn at_coordinates(&self, coordinates: &[f64], rules: &Rules) -> Option<Emission> {
        let (roots, rest) = coordinates.split_at(self.weights.len());
        let gaussian = self.gaussian.with_coordinates(rest, rules).ok()?;
        self.with(distributions::from_roots(roots, self.each)?, gaussian).ok()
    }

    fn blend(&self, recipes: &[Recipe]) -> Result<Emission> {
        let component = |at: usize| {
            let counterpart =
                |&(state, weight): &(usize, f64)| (state * self.each + at % self.each, weight);
            recipes[at / self.each].iter().map(counterpart).collect()
        };
        let components: Vec<_> = (0..recipes.len() * self.each).map(component).collect();
        self.with(
            blend_rows(&self.weights, self.each, recipes),
            self.gaussian.blended(&components)?,
        )
    }

    // Between the Gaussians with the same moments: that between mixtures has no closed form.
    fn distance(&self, state: usize, other: &Emission, partner: usize) -> f64 {
        let Emission::Mixture(other) = other else { return f64::INFINITY };
        match (self.collapsed(state), other.collapsed(partner)) {
            (Ok(ours), Ok(theirs)) => ours.bhattacharyya(0, &theirs, 0),
            _ => f64::INFINITY,
        }
    }

    fn sort_keys(&self) -> Vec<Vec<f64>> {
        let key =
            |state| self.collapsed(state).map_or(Vec::new(), |whole| whole.sort_keys().concat());
        (0..self.states()).map(key).collect()
    }

    fn points(&self, values: &[f64]) -> Points {
        self.gaussian.points(values)
    }
}

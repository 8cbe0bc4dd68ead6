//! The Gaussian M-step, and the floors that keep its variances positive.

use std::f64::consts::TAU;

use super::{Covariance, Gaussian, Root};
use crate::Result;
use crate::emission::{cholesky, gaps};
use crate::fit::priors::entry;
use crate::fit::survey::{CONSTANT_SHARE, FLOOR_SHARE};
use crate::fit::{Priors, Repair, Rules};
use crate::kernel::Source;

/// A variance about one point, taken from sums about another, has lost six digits if the square
/// of their distance is this many times larger.
const FAR: f64 = 1e6;
/// What a column must keep of its variance once the earlier columns have explained their part,
/// for the matrix to be safely positive definite.
const OWN_SHARE: f64 = 1e-10;

/// One state's sums.
pub(super) struct Moments<'a> {
    visits: f64,
    absent: &'a [f64],
    /// The point that the deviations are from.
    pub centre: &'a [f64],
    pub first: &'a [f64],
    second: &'a [f64],
}

impl Moments<'_> {
    /// The visits that a column's sums are over.
    pub fn count(&self, i: usize) -> f64 {
        gaps::present(self.visits, self.absent[i])
    }

    /// The sum of the products of two columns' deviations, where `j` is at most `i`.
    fn product(&self, i: usize, j: usize) -> f64 {
        let width = self.first.len();
        self.second[if self.second.len() == width { i } else { i * width + j }]
    }

    /// The same, about `mean`.
    pub fn scatter(&self, mean: &[f64], i: usize, j: usize) -> f64 {
        let shift = |k: usize| mean[k] - self.centre[k];
        self.product(i, j) - shift(i) * self.first[j]
            + shift(j) * (self.count(i) * shift(i) - self.first[i])
    }
}

impl Gaussian {
    pub(super) fn moments<'a>(
        &'a self,
        sums: &'a [f64],
        visits: &[f64],
        state: usize,
    ) -> Moments<'a> {
        let size = self.width + self.products();
        let (first, second) = sums[state * size..][..size].split_at(self.width);
        let centre = &self.centres()[state * self.width..][..self.width];
        let absent = &sums[self.states() * size + state * self.width..][..self.width];
        Moments { visits: visits[state], absent, centre, first, second }
    }

    /// The same densities with better centres, if these sums cannot give accurate variances.
    pub(super) fn with_better_centres(
        &self,
        sums: &[f64],
        visits: &[f64],
        rules: &Rules,
    ) -> Option<Self> {
        let mut centres = None;
        for state in (0..self.states()).filter(|&state| visits[state] > 0.0) {
            let moments = self.moments(sums, visits, state);
            for (i, centre) in
                moments.centre.iter().enumerate().filter(|&(i, _)| moments.count(i) > 0.0)
            {
                let shift = moments.first[i] / moments.count(i);
                let variance = moments.product(i, i) / moments.count(i) - shift * shift;
                let too_far = |variance: f64| shift * shift > FAR * variance;
                if too_far(variance) && too_far(rules.column(i).floor) && centre + shift != *centre
                {
                    centres.get_or_insert_with(|| self.centres().to_vec())
                        [state * self.width + i] += shift;
                }
            }
        }
        centres.is_some().then(|| Self { centres, ..self.clone() })
    }

    /// The normal-inverse-Wishart density that `estimate` maximises beside the likelihood.
    pub(super) fn log_prior_density(&self, priors: &Priors) -> f64 {
        let (width, tied) = (self.width, matches!(self.covariance, Covariance::Tied(_)));
        if [&priors.means_weight, &priors.scatter, &priors.scatter_weight]
            .iter()
            .all(|prior| prior.is_empty())
        {
            return 0.0;
        }
        let of_state = |state: usize| {
            let first = state * width;
            let away = |i: usize| {
                let offset = self.means[first + i] - entry(&priors.means, first + i);
                offset * entry(&priors.means_weight, first + i).sqrt()
            };
            let once = f64::from(!tied || state == 0);
            let prior = |at: usize| once * entry(&priors.scatter, state * self.products() + at);
            let trace: f64 = match &self.root {
                Root::Diagonal { .. } => (0..width)
                    .map(|i| (away(i) * away(i) + prior(i)) / self.covariance_entry(state, i, i))
                    .sum(),
                Root::Triangular { lower, .. } => {
                    let inverse = cholesky::invert(&lower[first * width..][..width * width], width);
                    let term = |row: &[f64], at: usize| {
                        let (i, j) = (at / width, at % width);
                        row[i] * row[j] * (away(i) * away(j) + prior(at))
                    };
                    inverse
                        .chunks_exact(width)
                        .flat_map(|row| (0..width * width).map(move |at| term(row, at)))
                        .sum()
                }
            };
            let log_root = -self.peaks[state] - 0.5 * width as f64 * TAU.ln();
            -0.5 * trace - once * entry(&priors.scatter_weight, state) * log_root
        };
        (0..self.states()).map(of_state).sum()
    }

    pub(super) fn estimate(
        &self,
        sums: &[f64],
        visits: &[f64],
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Self> {
        let (width, priors) = (self.width, rules.priors);
        let mut means = self.means.clone();
        let seen = |state: usize, i: usize| self.moments(sums, visits, state).count(i);
        let visited = (0..self.states()).filter(|&state| (0..width).any(|i| seen(state, i) > 0.0));
        for state in visited.clone().filter(|_| !rules.frozen.means) {
            let moments = self.moments(sums, visits, state);
            for (i, at) in
                (state * width..).take(width).enumerate().filter(|&(i, _)| moments.count(i) > 0.0)
            {
                let weight = entry(&priors.means_weight, at);
                let pull = weight * (entry(&priors.means, at) - moments.centre[i]);
                means[at] =
                    moments.centre[i] + (moments.first[i] + pull) / (moments.count(i) + weight);
            }
        }
        let mut covariance = self.covariance.clone();
        if rules.frozen.covariances {
            return Self::new(self.states(), means, covariance);
        }

        let scatter = |state: usize, i: usize, j: usize| {
            let (first, mean) = (state * width, &means[state * width..][..width]);
            let weight = |k| entry(&priors.means_weight, first + k).sqrt();
            let away = |k: usize| weight(k) * (mean[k] - entry(&priors.means, first + k));
            let from_prior = if priors.means_weight.is_empty() { 0.0 } else { away(i) * away(j) };
            self.moments(sums, visits, state).scatter(mean, i, j) + from_prior
        };
        let count = |state: usize, i: usize| seen(state, i) + entry(&priors.scatter_weight, state);
        let squares = |state: usize, i: usize| {
            scatter(state, i, i) + entry(&priors.scatter, state * width + i)
        };
        let mut floors = Floors::new(self, sums, visits, &means, rules);
        match &mut covariance {
            Covariance::Diagonal(variances) => {
                for (state, i) in visited.flat_map(|state| (0..width).map(move |i| (state, i))) {
                    if seen(state, i) > 0.0 {
                        variances[state * width + i] =
                            floors.raise(squares(state, i) / count(state, i), 0.0, state, i);
                    }
                }
            }
            Covariance::Spherical(variances) => {
                for state in visited {
                    let total: f64 = (0..width).map(|i| squares(state, i)).sum();
                    let count: f64 = (0..width).map(|i| count(state, i)).sum();
                    variances[state] = floors.raise_shared(total / count, state);
                }
            }
            Covariance::Full(matrices) => {
                for state in visited {
                    let first = state * width * width;
                    let prior = |i, j| entry(&priors.scatter, first + i * width + j);
                    let value = |i, j| (scatter(state, i, j) + prior(i, j)) / count(state, 0);
                    floors.fill(&mut matrices[first..][..width * width], state, value);
                }
            }
            Covariance::Tied(_) if visited.clone().next().is_none() => {}
            Covariance::Tied(matrix) => {
                let count = visited.clone().map(|state| seen(state, 0)).sum::<f64>()
                    + entry(&priors.scatter_weight, 0);
                floors.fill(matrix, 0, |i, j| {
                    let total: f64 = visited.clone().map(|state| scatter(state, i, j)).sum();
                    (total + entry(&priors.scatter, i * width + j)) / count
                });
            }
        }
        floors.report(&covariance, visits, repairs);
        Self::new(self.states(), means, covariance)
    }
}

/// Raises variances to their columns' floors, and remembers which.
struct Floors<'a> {
    rules: &'a Rules<'a>,
    /// For each column, a bound on its floor that costs no pass over the data.
    bounds: Vec<f64>,
    /// States and columns.
    raised: Vec<(usize, usize)>,
}

impl<'a> Floors<'a> {
    fn new(old: &Gaussian, sums: &[f64], visits: &[f64], means: &[f64], rules: &'a Rules) -> Self {
        let bound = |i: usize| {
            // The mean square about any point is at least the variance.
            let (mut square, mut steps, mut magnitude) = (0.0, f64::MIN_POSITIVE, 0.0f64);
            for state in 0..visits.len() {
                let moments = old.moments(sums, visits, state);
                square += moments.scatter(&means[..old.width], i, i);
                steps += moments.count(i);
                magnitude = magnitude.max(moments.centre[i].abs());
            }
            2.0 * (FLOOR_SHARE * square / steps + CONSTANT_SHARE * magnitude * magnitude) + 1e-300
        };
        Self { rules, bounds: (0..old.width).map(bound).collect(), raised: Vec::new() }
    }

    /// `variance`, or else the greater of its column's floor and `least`.
    fn raise(&mut self, variance: f64, least: f64, state: usize, column: usize) -> f64 {
        if variance > self.bounds[column].max(least) {
            return variance;
        }
        let floor = self.rules.column(column).floor.max(least);
        if variance < floor {
            self.raised.push((state, column));
        }
        variance.max(floor)
    }

    /// For a variance that all columns share: the lowest floor of those that vary.
    fn raise_shared(&mut self, variance: f64, state: usize) -> f64 {
        if self.bounds.iter().all(|&bound| variance > bound) {
            return variance;
        }
        let columns: Vec<_> = (0..self.bounds.len()).map(|i| self.rules.column(i)).collect();
        let rank = |&i: &usize| (columns[i].is_constant(), columns[i].floor.to_bits());
        self.raise(variance, 0.0, state, (0..columns.len()).min_by_key(rank).unwrap_or(0))
    }

    /// Writes a symmetric matrix from its lower triangle, adding to the diagonal wherever the
    /// variance that earlier columns leave unexplained is below the floor.
    fn fill(&mut self, matrix: &mut [f64], state: usize, value: impl Fn(usize, usize) -> f64) {
        let width = self.bounds.len();
        let mut lower = vec![0.0; width * width];
        for i in 0..width {
            for j in 0..=i {
                let known: f64 = (0..j).map(|k| lower[i * width + k] * lower[j * width + k]).sum();
                let mut entry = value(i, j);
                let rest = entry - known;
                lower[i * width + j] = if j < i {
                    rest / lower[j * width + j]
                } else {
                    let own = self.raise(rest, OWN_SHARE * known, state, i);
                    if own != rest {
                        entry = known + own;
                    }
                    own.sqrt()
                };
                (matrix[i * width + j], matrix[j * width + i]) = (entry, entry);
            }
        }
    }

    fn report(self, covariance: &Covariance, visits: &[f64], repairs: &mut Vec<Repair>) {
        let everywhere = match covariance {
            Covariance::Full(_) => visits.iter().filter(|&&visits| visits > 0.0).count(),
            Covariance::Tied(_) => 1,
            _ => usize::MAX,
        };
        for &(state, column) in &self.raised {
            let in_all = || self.raised.iter().filter(|at| at.1 == column).count() == everywhere;
            let earlier_vary = || self.raised.iter().filter(|at| at.1 < column).count() == 0;
            let repair = if self.rules.column(column).is_constant() {
                Repair::ConstantColumn { column }
            } else if column > 0 && in_all() && earlier_vary() {
                Repair::DependentColumn { column }
            } else {
                Repair::FlooredVariance { state, column }
            };
            if !repairs.contains(&repair) {
                repairs.push(repair);
            }
        }
    }
}

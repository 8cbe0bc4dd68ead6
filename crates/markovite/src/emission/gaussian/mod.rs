//! Real observations, normally distributed in each state.

mod carry;
mod compare;
mod describe;
mod estimate;
mod gaps;
mod local;
mod mixture;

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use rand_distr::{Distribution, StandardNormal};

pub(super) use describe::{BLUEPRINT, MIXTURE};
pub use mixture::Mixture;

use super::gaps::{any as any_gaps, bridged};
use super::kind::Glimpse;
use super::law::special::normal_cdf;
use super::{Description, Emission, Family, FamilyKind, MOST_PARAMETERS, Recipe, cholesky};
use crate::check::LARGEST_VALUE;
use crate::emission::{Local, Normal};
use crate::fit::{Frozen, Points, Priors, Repair, Rules, priors};
use crate::kernel::{self, Block, Level, Row, Source, Support, Whitening};
use crate::sample::Generator;
use crate::{Error, Result, Statistics, check};

/// The spread of a [`Gaussian`] with N states and D columns.
#[derive(Debug, Clone, PartialEq)]
pub enum Covariance {
    /// N x D variances: the columns are independent within a state.
    Diagonal(Vec<f64>),
    /// N variances: each state has one for all columns.
    Spherical(Vec<f64>),
    /// N matrices of D x D.
    Full(Vec<f64>),
    /// One matrix of D x D, which the states share.
    Tied(Vec<f64>),
}

/// The form of a [`Covariance`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum CovarianceKind {
    /// A variance for each state and column.
    #[default]
    Diagonal,
    /// A variance for each state.
    Spherical,
    /// A matrix for each state.
    Full,
    /// One matrix.
    Tied,
}

impl Covariance {
    /// Its numbers, whatever its form.
    pub fn values(&self) -> &[f64] {
        let (Self::Diagonal(all) | Self::Spherical(all) | Self::Full(all) | Self::Tied(all)) = self;
        all
    }

    /// Its form.
    pub fn kind(&self) -> CovarianceKind {
        match self {
            Self::Diagonal(_) => CovarianceKind::Diagonal,
            Self::Spherical(_) => CovarianceKind::Spherical,
            Self::Full(_) => CovarianceKind::Full,
            Self::Tied(_) => CovarianceKind::Tied,
        }
    }
}

/// Each state has a mean for each column, and a [`Covariance`].
#[derive(Debug, Clone, PartialEq)]
pub struct Gaussian {
    width: usize,
    means: Vec<f64>,
    covariance: Covariance,
    root: Root,
    /// The logarithms of each root's diagonal.
    log_roots: Vec<f64>,
    /// Each state's log-density at its mean.
    peaks: Vec<f64>,
    /// What the sums are deviations from, where that is not the means.
    centres: Option<Vec<f64>>,
}

/// A square root of each state's covariance, and its inverse over the square root of 2.
#[derive(Debug, Clone, PartialEq)]
enum Root {
    Diagonal { inverse: Vec<f64> },
    Triangular { lower: Vec<f64>, inverse: Whitening },
}

impl Gaussian {
    /// The peaks, means and scales of the log-densities, if the covariances are diagonal.
    pub(crate) fn diagonal_parts(&self) -> Option<[&[f64]; 3]> {
        let Root::Diagonal { inverse } = &self.root else { return None };
        Some([&self.peaks, &self.means, inverse])
    }

    /// From a states x columns matrix of means.
    pub fn new(states: usize, means: Vec<f64>, covariance: Covariance) -> Result<Self> {
        let width = check::columns("means", &means, states)?;
        let moderate = |mean: f64| mean.abs() <= LARGEST_VALUE;
        check::entries("means", &means, width, "a finite number within 1e150", moderate)?;
        let root = match &covariance {
            Covariance::Diagonal(variances) => Root::diagonal(variances, states, width, 1)?,
            Covariance::Spherical(variances) => Root::diagonal(variances, states, 1, width)?,
            Covariance::Full(matrices) => Root::triangular(matrices, states, width, 1)?,
            Covariance::Tied(matrix) => Root::triangular(matrix, 1, width, states)?,
        };
        let log_root = |at: usize| root.entry(width, at / width, at % width, at % width).ln();
        let log_roots: Vec<_> = (0..means.len()).map(log_root).collect();
        let peak = |logs: &[f64]| -logs.iter().sum::<f64>() - 0.5 * width as f64 * TAU.ln();
        let peaks = log_roots.chunks_exact(width).map(peak).collect();
        Ok(Self { width, means, covariance, root, log_roots, peaks, centres: None })
    }

    /// The states x columns matrix of means.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// The spread, in the form in which it was given.
    pub fn covariance(&self) -> &Covariance {
        &self.covariance
    }

    /// One state, roughly where the data is and as wide.
    pub(super) fn blank(kind: CovarianceKind, states: usize, glimpse: &Glimpse) -> Result<Self> {
        let width = glimpse.width;
        let matrices = matches!(kind, CovarianceKind::Full | CovarianceKind::Tied);
        if matrices && states.saturating_mul(width).saturating_mul(width) > MOST_PARAMETERS {
            let cause =
                format!("{width} columns are too many for covariance matrices of {states} states");
            return Err(Error::invalid("data", cause));
        }
        let (means, spreads): (_, Vec<_>) =
            (0..width).map(|i| glimpse.outline(|row| row[i])).unzip();
        let variances: Vec<_> = spreads.iter().map(|spread| spread * spread).collect();
        let entry =
            |at: usize| if at.is_multiple_of(width + 1) { variances[at / width] } else { 0.0 };
        let covariance = match kind {
            CovarianceKind::Diagonal => Covariance::Diagonal(variances),
            CovarianceKind::Spherical => {
                Covariance::Spherical(vec![variances.into_iter().fold(0.0, f64::max)])
            }
            CovarianceKind::Full => Covariance::Full((0..width * width).map(entry).collect()),
            CovarianceKind::Tied => Covariance::Tied((0..width * width).map(entry).collect()),
        };
        Self::new(1, means, covariance)
    }

    fn centres(&self) -> &[f64] {
        self.centres.as_deref().unwrap_or(&self.means)
    }

    /// How many products of two columns each state sums.
    fn products(&self) -> usize {
        match self.root {
            Root::Diagonal { .. } => self.width,
            Root::Triangular { .. } => self.width * self.width,
        }
    }
}

impl Root {
    fn diagonal(variances: &[f64], states: usize, columns: usize, copies: usize) -> Result<Self> {
        check::length("variances", variances.len(), states * columns)?;
        let positive = |variance: f64| variance > 0.0 && variance.is_normal();
        check::entries("variances", variances, columns, "a positive, finite number", positive)?;
        let copied = |variance: &f64| std::iter::repeat_n(FRAC_1_SQRT_2 / variance.sqrt(), copies);
        Ok(Self::Diagonal { inverse: variances.iter().flat_map(copied).collect() })
    }

    fn triangular(matrices: &[f64], count: usize, width: usize, copies: usize) -> Result<Self> {
        check::length("covariances", matrices.len(), count * width * width)?;
        let (mut lower, mut inverse) = (Vec::new(), Vec::new());
        for (index, matrix) in matrices.chunks_exact(width * width).enumerate() {
            let name =
                || if copies > 1 { "covariance".into() } else { format!("covariances[{index}]") };
            let factor =
                checked_factor(matrix, width).map_err(|cause| Error::invalid(name(), cause))?;
            inverse.extend(cholesky::invert(&factor, width).iter().map(|w| w * FRAC_1_SQRT_2));
            lower.extend(factor);
        }
        let inverse = Whitening::new(&inverse.repeat(copies), width);
        Ok(Self::Triangular { lower: lower.repeat(copies), inverse })
    }

    fn entry(&self, width: usize, state: usize, i: usize, j: usize) -> f64 {
        match self {
            Self::Diagonal { inverse } if i == j => FRAC_1_SQRT_2 / inverse[state * width + i],
            Self::Diagonal { .. } => 0.0,
            Self::Triangular { lower, .. } => lower[(state * width + i) * width + j],
        }
    }

    /// The columns of row `i` that may be nonzero.
    fn reach(&self, i: usize) -> std::ops::Range<usize> {
        if matches!(self, Self::Diagonal { .. }) { i..i + 1 } else { 0..i + 1 }
    }
}

fn checked_factor(matrix: &[f64], width: usize) -> std::result::Result<Vec<f64>, String> {
    let at = |i: usize, j: usize| matrix[i * width + j];
    for (i, j) in (0..width * width).map(|index| (index / width, index % width)) {
        if !at(i, j).is_finite() {
            return Err(format!("entry [{i}][{j}] is {}", at(i, j)));
        }
        if (at(i, j) - at(j, i)).abs() > 1e-6 * at(i, i).sqrt() * at(j, j).sqrt() {
            return Err(format!("it is not symmetric: entries [{i}][{j}] and [{j}][{i}] differ"));
        }
    }
    cholesky::factor(matrix, width).map_err(|column| {
        format!("it is not positive definite: column {column} has no variance of its own")
    })
}

impl Source for Gaussian {
    fn states(&self) -> usize {
        self.peaks.len()
    }

    fn width(&self) -> usize {
        self.width
    }

    fn support(&self) -> Support<'_> {
        Support::Reals
    }

    fn cost(&self) -> usize {
        self.states() * (kernel::EXP_COST + 2 * self.width + self.products())
    }

    fn log_density(&self, row: &[f64], state: usize) -> f64 {
        if row.iter().any(|x| x.is_nan()) {
            return self.marginal_log_density(row, state);
        }
        let root = |i, j| self.root.entry(self.width, state, i, j);
        let mut z = Vec::with_capacity(self.width);
        for (i, x) in row.iter().enumerate() {
            let explained: f64 =
                self.root.reach(i).filter(|&j| j < i).map(|j| root(i, j) * z[j]).sum();
            z.push((x - self.means[state * self.width + i] - explained) / root(i, i));
        }
        self.peaks[state] - 0.5 * z.iter().map(|z| z * z).sum::<f64>()
    }

    fn logs(&self, level: Level, block: &mut Block) {
        match &self.root {
            _ if any_gaps(level, block.observations) => self.logs_with_gaps(level, block),
            Root::Diagonal { inverse } => {
                kernel::diagonal_quadratics(level, &self.peaks, &self.means, inverse, block);
            }
            Root::Triangular { inverse, .. } => {
                kernel::full_quadratics(level, &self.peaks, &self.means, inverse, block);
            }
        }
        block.offsets.fill(Row::ZERO);
    }

    /// For each state, the sums of the deviations from its mean, then of their squares (or the
    /// lower triangle of their products). Deviations keep the precision that a large mean costs.
    /// After all of those, for each state and column, the visits that the sums leave out.
    fn sums(&self) -> usize {
        self.states() * (2 * self.width + self.products())
    }

    fn accumulate(&self, level: Level, observations: &[Row], posteriors: &[Row], sums: &mut [f64]) {
        if any_gaps(level, observations) {
            return self.accumulate_with_gaps(level, observations, posteriors, sums);
        }
        let sums = &mut sums[..self.sums() - self.means.len()];
        let moments = match self.root {
            Root::Diagonal { .. } => kernel::diagonal_moments,
            Root::Triangular { .. } => kernel::full_moments,
        };
        moments(level, self.centres(), self.width, observations, posteriors, sums);
    }
}

impl Family for Gaussian {
    fn describe(&self) -> Description {
        self.add_arrays(Description::new(BLUEPRINT.name))
    }

    fn cdf(&self, state: usize, column: usize, value: f64, row: &[f64]) -> f64 {
        let deviation = self.covariance_entry(state, column, column).sqrt();
        normal_cdf((value - self.mean(state, column, row)) / deviation)
    }

    fn normal(&self, state: usize, column: usize) -> Option<Normal> {
        let (level, variance) =
            (self.mean(state, column, &[]), self.covariance_entry(state, column, column));
        Some(Normal { level, deviation: variance.sqrt(), terms: Vec::new() })
    }

    fn mean(&self, state: usize, column: usize, _row: &[f64]) -> f64 {
        self.means[state * self.width + column]
    }

    fn local(&self, sums: &[f64], visits: &[f64], rules: &Rules) -> Result<Local> {
        self.quadratic(sums, visits, rules)
    }

    fn gradient(&self, sums: &[f64], visits: &[f64]) -> Vec<f64> {
        self.derivatives(sums, visits)
    }

    fn sample(&self, states: &[usize], generator: &mut Generator, values: &mut Vec<f64>) {
        let width = self.width;
        let Root::Triangular { lower, .. } = &self.root else {
            let root = |at: usize| self.root.entry(width, at / width, at % width, at % width);
            let laws: Vec<_> =
                self.means.iter().enumerate().map(|(at, &mean)| (mean, root(at))).collect();
            for &state in states {
                for (mean, root) in &laws[state * width..][..width] {
                    let noise: f64 = StandardNormal.sample(generator);
                    values.push(mean + root * noise);
                }
            }
            return;
        };
        let mut noise = vec![0.0; width];
        for &state in states {
            noise.fill_with(|| StandardNormal.sample(generator));
            for (i, at) in (state * width..).take(width).enumerate() {
                let terms = lower[at * width..][..=i].iter().zip(&noise);
                values.push(self.means[at] + terms.map(|(root, noise)| root * noise).sum::<f64>());
            }
        }
    }

    fn parameters(&self) -> usize {
        let triangle = self.width * (self.width + 1) / 2;
        self.means.len()
            + match &self.covariance {
                Covariance::Diagonal(variances) | Covariance::Spherical(variances) => {
                    variances.len()
                }
                Covariance::Full(_) => self.states() * triangle,
                Covariance::Tied(_) => triangle,
            }
    }

    fn free_parameters(&self, frozen: Frozen) -> usize {
        let (means, spread) = (self.means.len(), self.parameters() - self.means.len());
        usize::from(!frozen.means) * means + usize::from(!frozen.covariances) * spread
    }

    fn kind(&self) -> FamilyKind {
        FamilyKind::Gaussian(self.covariance.kind())
    }

    fn check_priors(&self, priors: &Priors) -> Result<()> {
        let tied = self.covariance.kind() == CovarianceKind::Tied;
        let spreads = if tied { 1 } else { self.states() };
        let least = if self.products() == self.width { 0.0 } else { f64::MIN };
        priors::check("means", &priors.means, self.means.len(), f64::MIN)?;
        priors::check("means_weight", &priors.means_weight, self.means.len(), 0.0)?;
        priors::check("scatter", &priors.scatter, spreads * self.products(), least)?;
        priors::check("scatter_weight", &priors.scatter_weight, spreads, 0.0)
    }

    fn recentred(&self, statistics: &Statistics, rules: &Rules) -> Option<Emission> {
        self.with_better_centres(&statistics.emission, &statistics.visits, rules)
            .map(Emission::from)
    }

    fn maximise(
        &self,
        sums: Vec<f64>,
        visits: &[f64],
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        Ok(self.estimate(&sums, visits, rules, repairs)?.into())
    }

    fn log_prior(&self, rules: &Rules) -> f64 {
        self.log_prior_density(rules.priors)
    }

    fn coordinates(&self, coordinates: &mut Vec<f64>) {
        self.push_coordinates(coordinates);
    }

    fn scale_coordinates(&self, scales: &mut [f64]) {
        self.write_scales(scales);
    }

    fn at_coordinates(&self, coordinates: &[f64], rules: &Rules) -> Option<Emission> {
        self.with_coordinates(coordinates, rules).ok().map(Emission::from)
    }

    fn blend(&self, recipes: &[Recipe]) -> Result<Emission> {
        Ok(self.blended(recipes)?.into())
    }

    fn distance(&self, state: usize, other: &Emission, partner: usize) -> f64 {
        let Emission::Gaussian(other) = other else { return f64::INFINITY };
        self.bhattacharyya(state, other, partner)
    }

    fn sort_keys(&self) -> Vec<Vec<f64>> {
        let key = |(state, means): (usize, &[f64])| {
            let variances = (0..self.width).map(|i| self.covariance_entry(state, i, i));
            means.iter().copied().chain(variances).collect()
        };
        self.means.chunks_exact(self.width).enumerate().map(key).collect()
    }

    fn points(&self, values: &[f64]) -> Points {
        let (width, values) = (self.width, bridged(values, self.width));
        Points::new(width, values.len() / width, |i, step| values[step * width + i]).standardised()
    }

    fn has_own_spread(&self) -> bool {
        self.covariance.kind() != CovarianceKind::Tied
    }
}

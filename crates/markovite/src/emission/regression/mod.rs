//! A Gaussian or a Poisson whose mean follows other columns, and its own earlier values.

mod carry;
mod describe;
mod estimate;
mod kernels;
mod kind;

pub(super) use describe::{GAUSSIAN, POISSON};
pub use kind::{Lag, RegressionKind};

use std::f64::consts::TAU;

use rand_distr::{Distribution, StandardNormal};

use super::law::special::{normal_cdf, poisson_cdf};
use super::{Description, Emission, Family, FamilyKind, Recipe, blend_rows, gaps};
use crate::check::{self, LARGEST_VALUE};
use crate::emission::{Local, Normal, Successive, Term};
use crate::fit::{Points, Priors, Repair, Rules};
use crate::kernel::Source;
use crate::sample::Generator;
use crate::{Error, Result};

/// The logarithm of a Poisson rate stays within this of 0, where its products are finite.
const LARGEST_LOG: f64 = 300.0;

/// In each state, intercept + slopes · regressors is a Gaussian's mean, or the logarithm of a
/// Poisson's rate.
///
/// Its columns are the observation, any exposure, the covariates, and then the lags, which
/// [`FamilyKind::with_lags`] adds. A step that lacks one of its lags is taken as given.
///
/// ```
/// use markovite::{Data, FamilyKind, FitOptions, fit};
///
/// let family: FamilyKind = "gaussian:lags=1".parse()?;
/// let rows = family.with_lags(&Data::new(&[16.0, 8.1, 3.9, 2.1, 0.9, 0.6, 0.2][..], 1)?)?;
/// let go_on = |_: &_| std::ops::ControlFlow::Continue(());
/// let model = fit(&Data::new(&rows, 2)?, &FitOptions::new(1, family), go_on)?.model;
/// assert!((model.emission_parameters()[1].value - 0.5).abs() < 0.01);
/// # Ok::<(), markovite::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Regression {
    kind: RegressionKind,
    /// For each state, the intercept and the slopes.
    coefficients: Vec<f64>,
    /// A Gaussian's, for each state.
    variances: Vec<f64>,
    /// The usual value of each column after the first. The sums are of deviations from these.
    usual: Vec<f64>,
    /// Roughly how far each regressor strays, if a fit has seen that. It only guides the search.
    spreads: Vec<f64>,
    /// `coefficients`, with each intercept where the regressors have their usual values.
    centred: Vec<f64>,
    /// For each of a Gaussian's states, 1 over the root of twice its variance, and its peak.
    scales: Vec<[f64; 2]>,
}

impl PartialEq for Regression {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, &self.coefficients, &self.variances, &self.usual)
            == (other.kind, &other.coefficients, &other.variances, &other.usual)
    }
}

impl Regression {
    /// From a row for each state, of its intercept and then its slopes; a Gaussian's variances;
    /// and a value of each column after the first, for sampling.
    pub fn new(
        kind: RegressionKind,
        coefficients: Vec<f64>,
        variances: Vec<f64>,
        usual: Vec<f64>,
    ) -> Result<Self> {
        let (features, moderate) = (kind.features(), |x: f64| x.abs() <= LARGEST_VALUE);
        let states = (coefficients.len() / features).max(1);
        kind.check()?;
        check::length("coefficients", coefficients.len(), states * features)?;
        check::length("variances", variances.len(), if kind.counts { 0 } else { states })?;
        check::length("usual", usual.len(), kind.width() - 1)?;
        check::entries(
            "coefficients",
            &coefficients,
            features,
            "a finite number within 1e150",
            moderate,
        )?;
        check::entries("variances", &variances, 1, "a positive, finite number", |v| {
            v > 0.0 && v.is_normal()
        })?;
        if !usual.iter().all(|&x| moderate(x)) || kind.exposure && usual[0] <= 0.0 {
            return Err(Error::invalid(
                "usual",
                "each must be within 1e150, and an exposure above 0",
            ));
        }
        let (spreads, centred) = (vec![1.0; features - 1], Vec::new());
        let scales = variances.iter().map(|v| [(0.5 / v).sqrt(), -0.5 * (TAU * v).ln()]).collect();
        let family = Self { kind, coefficients, variances, usual, spreads, centred, scales };
        Ok(Self { centred: family.shifted(&family.coefficients, 1.0), ..family })
    }

    /// For each state, the intercept and then the slopes.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// A Gaussian's variance in each state.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    /// The usual values of the regressors.
    fn centres(&self) -> &[f64] {
        &self.usual[usize::from(self.kind.exposure)..]
    }

    /// `coefficients` with their intercepts moved to the centres, or with a `sign` of -1 back.
    fn shifted(&self, coefficients: &[f64], sign: f64) -> Vec<f64> {
        let mut shifted = coefficients.to_vec();
        for row in shifted.chunks_exact_mut(self.kind.features()) {
            row[0] +=
                sign * row[1..].iter().zip(self.centres()).map(|(slope, x)| slope * x).sum::<f64>();
        }
        shifted
    }

    fn with(&self, coefficients: Vec<f64>, variances: Vec<f64>) -> Result<Self> {
        let family = Self::new(self.kind, coefficients, variances, self.usual.clone())?;
        Ok(Self { spreads: self.spreads.clone(), ..family })
    }

    fn row(&self, state: usize) -> &[f64] {
        &self.centred[state * self.kind.features()..][..self.kind.features()]
    }

    /// The value of a column after the first. Nothing stands in for a missing lag.
    fn given(&self, row: &[f64], column: usize) -> f64 {
        let is_lag = column + self.kind.lags >= row.len();
        if row[column].is_nan() && !is_lag { self.usual[column - 1] } else { row[column] }
    }

    fn expected(&self, state: usize, row: &[f64]) -> f64 {
        let (own, first) = (self.row(state), self.kind.first_regressor());
        let term = |at: usize| own[at + 1] * (self.given(row, first + at) - self.centres()[at]);
        let sum = own[0] + (0..own.len() - 1).map(term).sum::<f64>();
        let exposure = if self.kind.exposure { self.given(row, 1) } else { 1.0 };
        if self.kind.counts { exposure * sum.clamp(-LARGEST_LOG, LARGEST_LOG).exp() } else { sum }
    }

    /// How far a state's sum of terms must move for the data to show it.
    fn unit(&self, state: usize) -> f64 {
        match self.variances.get(state) {
            Some(variance) => variance.sqrt(),
            None => (self.expected(state, &vec![f64::NAN; self.width()]) + 0.1).sqrt().recip(),
        }
    }
}

impl Family for Regression {
    fn describe(&self) -> Description {
        self.description()
    }

    fn cdf(&self, state: usize, column: usize, value: f64, row: &[f64]) -> f64 {
        match (column, self.variances.get(state)) {
            (1.., _) => f64::NAN,
            (_, Some(variance)) => {
                normal_cdf((value - self.expected(state, row)) / variance.sqrt())
            }
            (_, None) => poisson_cdf(value, self.expected(state, row)),
        }
    }

    fn cdf_amount(&self, _row: &[f64]) -> Option<f64> {
        None
    }

    fn normal(&self, state: usize, column: usize) -> Option<Normal> {
        let (variance, own) = (self.variances.get(state).filter(|_| column == 0)?, self.row(state));
        let terms = (self.kind.first_regressor()..).zip(own[1..].iter().zip(self.centres()));
        let terms =
            terms.map(|(column, (&slope, &centre))| Term { column, slope, centre }).collect();
        Some(Normal { level: own[0], deviation: variance.sqrt(), terms })
    }

    fn successive(&self, state: usize, row: &[f64]) -> Option<Successive> {
        self.kind
            .counts
            .then(|| Successive { first: self.expected(state, row), ..Default::default() })
    }

    fn mean(&self, state: usize, column: usize, row: &[f64]) -> f64 {
        if column == 0 { self.expected(state, row) } else { self.given(row, column) }
    }

    fn local(&self, sums: &[f64], _visits: &[f64], rules: &Rules) -> Result<Local> {
        Ok(self.quadratic(sums, rules))
    }

    fn gradient(&self, sums: &[f64], _visits: &[f64]) -> Vec<f64> {
        self.derivatives(sums)
    }

    // Each sequence goes on from the last values of the one before, which it takes as given.
    fn sample(&self, states: &[usize], generator: &mut Generator, values: &mut Vec<f64>) {
        let mut row = [&[0.0], &self.usual[..]].concat();
        let first_lag = row.len() - self.kind.lags;
        for &state in states {
            let mean = self.expected(state, &row);
            row[0] = match self.variances.get(state) {
                Some(variance) => {
                    let noise: f64 = StandardNormal.sample(generator);
                    (mean + variance.sqrt() * noise).clamp(-LARGEST_VALUE, LARGEST_VALUE)
                }
                None => rand_distr::Poisson::new(mean.min(1e15))
                    .map_or(0.0, |law| law.sample(generator)),
            };
            values.extend_from_slice(&row);
            if self.kind.lags > 0 {
                row[first_lag..].rotate_right(1);
                row[first_lag] = row[0];
            }
        }
    }

    fn parameters(&self) -> usize {
        self.coefficients.len() + self.variances.len()
    }

    fn kind(&self) -> FamilyKind {
        FamilyKind::Regression(self.kind)
    }

    fn check_priors(&self, _priors: &Priors) -> Result<()> {
        Ok(())
    }

    fn maximise(
        &self,
        sums: Vec<f64>,
        _visits: &[f64],
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        Ok(self.estimate(&sums, rules, repairs)?.into())
    }

    fn log_prior(&self, _rules: &Rules) -> f64 {
        0.0
    }

    fn coordinates(&self, coordinates: &mut Vec<f64>) {
        coordinates.extend(&self.centred);
        coordinates.extend(self.variances.iter().map(|variance| 0.25 * variance.ln()));
    }

    fn scale_coordinates(&self, scales: &mut [f64]) {
        for (state, scales) in
            scales.chunks_exact_mut(self.kind.features()).take(self.states()).enumerate()
        {
            let (unit, spreads) = (self.unit(state), [1.0].iter().chain(&self.spreads));
            scales.iter_mut().zip(spreads).for_each(|(scale, spread)| *scale = 0.5 * spread / unit);
        }
    }

    fn at_coordinates(&self, coordinates: &[f64], _rules: &Rules) -> Option<Emission> {
        let (centred, logs) = coordinates.split_at(self.centred.len());
        let variances = logs.iter().map(|log| (4.0 * log).exp()).collect();
        self.with(self.shifted(centred, -1.0), variances).ok().map(Emission::from)
    }

    fn blend(&self, recipes: &[Recipe]) -> Result<Emission> {
        let coefficients = blend_rows(&self.coefficients, self.kind.features(), recipes);
        let variances =
            if self.kind.counts { Vec::new() } else { blend_rows(&self.variances, 1, recipes) };
        Ok(self.with(coefficients, variances)?.into())
    }

    // Between Gaussians as far apart as the two means usually are.
    fn distance(&self, state: usize, other: &Emission, partner: usize) -> f64 {
        let Emission::Regression(other) = other else { return f64::INFINITY };
        if other.kind != self.kind {
            return f64::INFINITY;
        }
        let theirs = self.shifted(
            &other.coefficients[partner * self.kind.features()..][..self.kind.features()],
            1.0,
        );
        let terms = self.row(state).iter().zip(theirs).zip([1.0].iter().chain(&self.spreads));
        let (s, t) = (self.unit(state), other.unit(partner));
        let square: f64 =
            terms.map(|((a, b), spread)| ((a - b) * spread / s.hypot(t)).powi(2)).sum();
        0.25 * square + 0.5 * (0.5 * (s / t + t / s)).ln()
    }

    fn sort_keys(&self) -> Vec<Vec<f64>> {
        let key =
            |state| self.row(state).iter().chain(self.variances.get(state)).copied().collect();
        (0..self.states()).map(key).collect()
    }

    // The residual tells intercepts apart, and its product with a regressor tells slopes apart.
    fn points(&self, values: &[f64]) -> Points {
        let (width, first) = (self.width(), self.kind.first_regressor());
        let values = gaps::bridged(values, width);
        let scaled = |x: f64| if self.kind.counts { (x + 0.375).sqrt() } else { x };
        let residuals: Vec<_> = values
            .chunks_exact(width)
            .map(|row| scaled(row[0]) - scaled(self.expected(0, row)))
            .collect();
        let coordinate = |axis: usize, step: usize| match axis {
            0 => residuals[step],
            1 => {
                if self.kind.lags > 0 {
                    values[step * width]
                } else {
                    residuals[step]
                }
            }
            _ => {
                let away = values[step * width + first + axis - 2] - self.centres()[axis - 2];
                residuals[step] * (away / self.spreads[axis - 2]).clamp(-1.0, 1.0)
            }
        };
        Points::new(1 + self.kind.features(), residuals.len(), coordinate).standardised()
    }

    fn has_own_spread(&self) -> bool {
        !self.kind.counts
    }
}

//! A Gaussian as named arrays, and the derivatives by them.

use super::{Covariance, CovarianceKind, Gaussian, Mixture, Root};
use crate::emission::catalogue::Blueprint;
use crate::emission::description::Fields;
use crate::emission::spec::Options;
use crate::emission::{Description, FamilyKind, Key, KeyForm, Outcomes, Range, cholesky};
use crate::kernel::Source;
use crate::names::{did_you_mean, quoted};
use crate::{Error, Result};

const MEANS: Key = Key::table("means", "Means", Range::Real);
const VARIANCES: Key = Key::optional("variances", "Variances", KeyForm::Variances);
const COVARIANCES: Key = Key::optional("covariances", "Covariances", KeyForm::Covariances);
const COVARIANCE: Key = Key::optional("covariance", "Shared covariance", KeyForm::SharedCovariance);
const WEIGHTS: Key =
    Key::new("weights", "Weights of components", KeyForm::Distributions(Outcomes::Components));

pub(in crate::emission) const BLUEPRINT: Blueprint = Blueprint {
    name: "gaussian",
    keys: &[Key::COLUMNS, MEANS, VARIANCES, COVARIANCES, COVARIANCE],
    options: &["covariance"],
    choose: |options| Ok(FamilyKind::Gaussian(form(options)?)),
    build: |fields| Ok(build(fields, fields.states())?.into()),
};

pub(in crate::emission) const MIXTURE: Blueprint = Blueprint {
    name: "mixture",
    keys: &[Key::COLUMNS, WEIGHTS, MEANS, VARIANCES, COVARIANCES, COVARIANCE],
    options: &["covariance", "components"],
    choose: |options| {
        let components = options.count("components")?.unwrap_or(2);
        Ok(FamilyKind::Mixture { components, covariance: form(options)? })
    },
    build: |fields| {
        let weights = fields.matrix("weights", fields.states(), None)?;
        let components = build(fields, weights.len())?;
        Ok(Mixture::new(fields.states(), weights, components)?.into())
    },
};

fn form(options: &Options) -> Result<CovarianceKind> {
    options.get("covariance").map_or(Ok(CovarianceKind::default()), str::parse)
}

impl CovarianceKind {
    const ALL: [Self; 4] = [Self::Diagonal, Self::Spherical, Self::Full, Self::Tied];

    /// The word for it, which also parses.
    pub fn name(self) -> &'static str {
        ["diagonal", "spherical", "full", "tied"][self as usize]
    }
}

impl std::str::FromStr for CovarianceKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = if text == "diag" { "diagonal" } else { text };
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let hint = did_you_mean(text, &Self::ALL.map(Self::name)).unwrap_or_default();
            let cause = format!("{} is not diagonal, spherical, full or tied{hint}", quoted(text));
            Error::invalid("covariance", cause)
        })
    }
}

fn build(fields: &mut Fields, count: usize) -> Result<Gaussian> {
    let means = fields.table("means", count)?;
    let width = means.len() / count.max(1);
    let spreads =
        (fields.array("variances")?, fields.array("covariances")?, fields.array("covariance")?);
    let covariance = match spreads {
        (Some(array), None, None) if array.shape.len() == 1 => {
            Covariance::Spherical(array.shaped("variances", &[&[count]])?)
        }
        (Some(array), None, None) => {
            Covariance::Diagonal(array.shaped("variances", &[&[count, width]])?)
        }
        (None, Some(array), None) => {
            Covariance::Full(array.shaped("covariances", &[&[count, width, width]])?)
        }
        (None, None, Some(array)) => {
            Covariance::Tied(array.shaped("covariance", &[&[width, width]])?)
        }
        _ => {
            let cause = "a Gaussian has exactly one of \"variances\", \"covariances\" (a matrix \
                         for each state) and \"covariance\" (one matrix for all)";
            return Err(Error::invalid("emission", cause));
        }
    };
    Gaussian::new(count, means, covariance)
}

impl Gaussian {
    pub(super) fn add_arrays(&self, description: Description) -> Description {
        let (count, width) = (self.states(), self.width);
        let description = description.with("means", &[count, width], self.means());
        match &self.covariance {
            Covariance::Diagonal(values) => {
                description.with("variances", &[count, width], &**values)
            }
            Covariance::Spherical(values) => description.with("variances", &[count], &**values),
            Covariance::Full(values) => {
                description.with("covariances", &[count, width, width], &**values)
            }
            Covariance::Tied(values) => description.with("covariance", &[width, width], &**values),
        }
    }

    /// By the means, and then by each entry of the spread.
    pub(super) fn derivatives(&self, sums: &[f64], visits: &[f64]) -> Vec<f64> {
        let (width, size) = (self.width, self.products());
        let (mut by_means, mut by_spread) = (Vec::new(), Vec::new());
        for (state, mean) in self.means.chunks_exact(width).enumerate() {
            let moments = self.moments(sums, visits, state);
            let pull =
                |i: usize| moments.first[i] - moments.count(i) * (mean[i] - moments.centre[i]);
            // How far the scatter exceeds what the covariance expects.
            let excess = |i: usize, j: usize| {
                moments.scatter(mean, i.max(j), i.min(j))
                    - moments.count(i) * self.covariance_entry(state, i, j)
            };
            let Root::Triangular { lower, .. } = &self.root else {
                let variance = |i| self.covariance_entry(state, i, i);
                by_means.extend((0..width).map(|i| pull(i) / variance(i)));
                by_spread
                    .extend((0..width).map(|i| 0.5 * excess(i, i) / variance(i) / variance(i)));
                continue;
            };
            let inverse = cholesky::invert(&lower[state * size..][..size], width);
            let product = |a: &dyn Fn(usize, usize) -> f64, b: &dyn Fn(usize, usize) -> f64| {
                let entry =
                    |at: usize| (0..width).map(|k| a(at / width, k) * b(k, at % width)).sum();
                (0..size).map(entry).collect::<Vec<f64>>()
            };
            let precision = product(&|i, k| inverse[k * width + i], &|k, j| inverse[k * width + j]);
            let precision = |i: usize, j: usize| precision[i * width + j];
            by_means.extend(
                (0..width).map(|i| (0..width).map(|j| precision(i, j) * pull(j)).sum::<f64>()),
            );
            let half = product(&precision, &excess);
            by_spread.extend(product(&|i, k| 0.5 * half[i * width + k], &precision));
        }
        match self.covariance.kind() {
            CovarianceKind::Spherical => {
                by_means.extend(by_spread.chunks(width).map(|row| row.iter().sum::<f64>()))
            }
            CovarianceKind::Tied => by_means
                .extend((0..size).map(|at| by_spread[at..].iter().step_by(size).sum::<f64>())),
            _ => by_means.extend(by_spread),
        }
        by_means
    }
}

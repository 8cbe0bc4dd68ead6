//! Emission families without their parameters: what a fit is asked for.

use std::fmt;

use super::description::check_names;
use super::{
    Categorical, CovarianceKind, Emission, Gaussian, LawKind, Multinomial, Poisson, Product,
    Regression, RegressionKind, Univariate,
};
use crate::fit::Rules;
use crate::{Error, Result};

/// The rows from all over the data that a first guess is made from.
const GLIMPSED_ROWS: usize = 255;

/// An emission family, without its parameters. Any can be parsed from text: see
/// [`EmissionSpec`](super::EmissionSpec).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum FamilyKind {
    /// One symbol a step.
    Categorical {
        /// The size of the alphabet. Without it, the largest symbol in the data is the last.
        symbols: Option<usize>,
    },
    /// Real numbers.
    Gaussian(CovarianceKind),
    /// Counts.
    Poisson,
    /// Real numbers, from several Gaussians in each state.
    Mixture {
        /// How many in each state.
        components: usize,
        /// The form of their spread.
        covariance: CovarianceKind,
    },
    /// Counts of several outcomes.
    Multinomial,
    /// One number a step, from a law such as the gamma.
    Univariate(LawKind),
    /// A number or a count whose mean follows other columns.
    Regression(RegressionKind),
    /// A family for each run of columns.
    Product(Vec<Factor>),
}

/// One part of a product of families.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Factor {
    /// Its family.
    pub kind: FamilyKind,
    /// How many columns it takes, those that it is given included.
    pub width: usize,
    /// The names of a categorical family's symbols.
    pub symbols: Option<Vec<String>>,
}

/// What one column of the data is to a family.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnKind {
    /// The indices of symbols.
    Symbols,
    /// Whole numbers from 0.
    Counts,
    /// Real numbers.
    Reals,
    /// Radians. The distribution function runs from -π to π.
    Angles,
    /// Not modelled but taken as given, like a number of trials or a covariate.
    Given,
}

impl FamilyKind {
    /// The name that the model file and `--emission` use.
    pub fn name(&self) -> String {
        match self {
            Self::Categorical { .. } => "categorical".into(),
            Self::Gaussian(_) => "gaussian".into(),
            Self::Poisson => "poisson".into(),
            Self::Mixture { .. } => "mixture".into(),
            Self::Multinomial => "multinomial".into(),
            Self::Univariate(law) => law.name(),
            Self::Regression(kind) => kind.name().into(),
            Self::Product(_) => "product".into(),
        }
    }

    /// The name, or those of a product's parts, as `--emission` would list them.
    pub fn names(&self) -> String {
        let Self::Product(factors) = self else { return self.name() };
        factors.iter().map(|factor| factor.kind.name()).collect::<Vec<_>>().join(",")
    }

    /// The form of the spread, for a Gaussian or a mixture.
    pub fn covariance(&self) -> Option<CovarianceKind> {
        match *self {
            Self::Gaussian(covariance) | Self::Mixture { covariance, .. } => Some(covariance),
            _ => None,
        }
    }

    pub(crate) fn has_a_gaussian(&self) -> bool {
        let Self::Product(factors) = self else { return self.covariance().is_some() };
        factors.iter().any(|factor| factor.kind.has_a_gaussian())
    }

    /// The number of columns, unless any number will do.
    pub fn width(&self) -> Option<usize> {
        match self {
            Self::Categorical { .. } => Some(1),
            Self::Univariate(law) => Some(law.width()),
            Self::Regression(kind) => Some(kind.width()),
            Self::Product(factors) => Some(factors.iter().map(|factor| factor.width).sum()),
            _ => None,
        }
    }

    /// What each of `width` columns is.
    pub fn columns(&self, width: usize) -> Vec<ColumnKind> {
        match self {
            Self::Categorical { .. } => vec![ColumnKind::Symbols],
            Self::Gaussian(_) | Self::Mixture { .. } => vec![ColumnKind::Reals; width],
            Self::Poisson | Self::Multinomial => vec![ColumnKind::Counts; width],
            Self::Univariate(law) => law.columns(),
            Self::Regression(kind) => kind.columns(),
            Self::Product(factors) => {
                factors.iter().flat_map(|factor| factor.kind.columns(factor.width)).collect()
            }
        }
    }

    /// The same, with the names of the symbols in `column` if it is a product's. A lone
    /// categorical family learns only their number.
    pub fn name_symbols(&mut self, mut column: usize, names: &[String]) {
        match self {
            Self::Categorical { symbols } => *symbols = Some(names.len()),
            Self::Product(factors) => {
                for factor in factors {
                    if column < factor.width {
                        factor.kind.name_symbols(column, names);
                        factor.symbols = Some(names.into());
                        return;
                    }
                    column -= factor.width;
                }
            }
            _ => {}
        }
    }

    pub(crate) fn check_columns(&self, names: &[String], width: usize) -> Result<()> {
        let observed = self.columns(width).into_iter().map(|kind| kind != ColumnKind::Given);
        check_names(names, width, &observed.collect::<Vec<_>>())
    }

    /// One state that can emit any valid observation, to grow a model of `states` from.
    pub(crate) fn blank(&self, states: usize, rules: &Rules) -> Result<Emission> {
        let (data, width) = (rules.data, rules.data.width());
        if let Some(wanted) = self.width().filter(|&wanted| wanted != width) {
            let cause = format!("it has {width} columns, but the family describes {wanted}");
            return Err(Error::invalid("data", cause));
        }
        let values = crate::fit::spaced_rows(data, rules.backend, GLIMPSED_ROWS);
        let mut glimpse = Glimpse { values, width };
        for (column, kind) in self.columns(width).into_iter().enumerate() {
            if kind != ColumnKind::Symbols
                && glimpse.values[column..].iter().step_by(width).all(|value| value.is_nan())
            {
                glimpse.seek(column, rules)?;
            }
        }
        self.blank_from(&glimpse, states, rules)
    }

    pub(super) fn blank_from(
        &self,
        glimpse: &Glimpse,
        states: usize,
        rules: &Rules,
    ) -> Result<Emission> {
        Ok(match self {
            Self::Categorical { symbols } => Categorical::blank(*symbols, states, rules)?.into(),
            Self::Gaussian(kind) => Gaussian::blank(*kind, states, glimpse)?.into(),
            Self::Mixture { components, covariance } => {
                let one =
                    Gaussian::blank(*covariance, states.saturating_mul(*components), glimpse)?;
                super::Mixture::spread_out(&one, *components, 1.0)?.into()
            }
            Self::Multinomial => Multinomial::blank(glimpse)?.into(),
            Self::Poisson => Poisson::new(1, vec![1.0; glimpse.width])?.into(),
            Self::Univariate(law) => Univariate::blank(*law, glimpse)?.into(),
            Self::Regression(kind) => Regression::blank(*kind, glimpse, rules)?.into(),
            Self::Product(factors) => Product::blank(factors, glimpse, states, rules)?.into(),
        })
    }
}

impl fmt::Display for FamilyKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Categorical { symbols: Some(count) } => {
                write!(formatter, "categorical ({count} symbols)")
            }
            Self::Gaussian(kind) => write!(formatter, "Gaussian ({})", kind.name()),
            Self::Mixture { components, covariance } => {
                write!(formatter, "mixture of {components} x {}", Self::Gaussian(*covariance))
            }
            Self::Poisson => write!(formatter, "Poisson"),
            _ => formatter.write_str(&self.names()),
        }
    }
}

/// A few rows from all over the data, which have not been checked.
pub(super) struct Glimpse {
    pub values: Vec<f64>,
    pub width: usize,
}

impl Glimpse {
    /// Adds rows in which a column that is mostly missing has a value.
    fn seek(&mut self, column: usize, rules: &Rules) -> Result<()> {
        let surveyed = rules.column(column);
        if surveyed.least > surveyed.greatest {
            let cause = "this column has no finite value in any row".into();
            return Err(Error::Observation { sequence: 0, position: 0, row: 0, column, cause });
        }
        for row in surveyed.extremes {
            let end = self.values.len();
            self.values.resize(end + self.width, 0.0);
            rules.data.read_rows(row, &mut self.values[end..]);
        }
        Ok(())
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.width)
    }

    pub fn part(&self, columns: std::ops::Range<usize>) -> Self {
        let values = self.rows().flat_map(|row| &row[columns.clone()]).copied().collect();
        Self { values, width: columns.len() }
    }

    /// The median of `value` over the rows where it is a usable number, if there are any.
    pub fn median(&self, value: impl Fn(&[f64]) -> f64) -> Option<f64> {
        let mut values: Vec<_> = self.rows().map(value).filter(|x| x.abs() <= 1e150).collect();
        let count = values.len();
        (count > 0).then(|| *values.select_nth_unstable_by(count / 2, f64::total_cmp).1)
    }

    /// The median of `value`, and a positive measure of its spread.
    pub fn outline(&self, value: impl Fn(&[f64]) -> f64) -> (f64, f64) {
        let centre = self.median(&value).unwrap_or(0.0);
        let away = |row: &[f64]| Some((value(row) - centre).abs()).filter(|&away| away > 1e-140);
        (centre, 1.5 * self.median(|row| away(row).unwrap_or(f64::NAN)).unwrap_or(1.0).min(1e140))
    }
}

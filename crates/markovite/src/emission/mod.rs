//! Emission families: P(observation | state).

mod categorical;
pub(crate) mod cholesky;
mod distributions;
mod gaussian;
mod multinomial;
mod poisson;

pub use categorical::Categorical;
pub use gaussian::{Covariance, CovarianceKind, Gaussian, Mixture};
pub use multinomial::Multinomial;
pub use poisson::Poisson;

use std::fmt;

use crate::fit::{Frozen, Points, Priors, Repair, Rules};
use crate::kernel::Source;
use crate::sample::Generator;
use crate::{Result, Statistics};

/// The old states that make up a new one, with weights that sum to 1.
pub(crate) type Recipe = Vec<(usize, f64)>;

/// What a family provides beyond the likelihoods and sums that the kernels ask of a [`Source`].
pub(crate) trait Family: Source {
    /// Appends a row to `values` for each of `states`.
    fn sample(&self, states: &[usize], generator: &mut Generator, values: &mut Vec<f64>);

    /// The number of free parameters.
    fn parameters(&self) -> usize;

    /// The number of them that are not `frozen`, when only some can be.
    fn free_parameters(&self, _frozen: Frozen) -> usize {
        self.parameters()
    }

    fn kind(&self) -> FamilyKind;

    /// Checks the priors that this family reads.
    fn check_priors(&self, priors: &Priors) -> Result<()>;

    /// The same densities, in a form whose sums would be accurate, if `statistics` are not.
    fn recentred(&self, _statistics: &Statistics, _rules: &Rules) -> Option<Emission> {
        None
    }

    /// The M-step, from this family's `sums`. A state without visits keeps its parameters.
    fn maximise(
        &self,
        sums: Vec<f64>,
        visits: &[f64],
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Emission>;

    /// The logarithm of the density of the priors that `maximise` adds, but for a constant.
    fn log_prior(&self, rules: &Rules) -> f64;

    /// Appends the parameters, in a form that suits extrapolation.
    fn coordinates(&self, coordinates: &mut Vec<f64>);

    /// Overwrites, where it is not 1, what a change in each coordinate is multiplied by to be
    /// free of units.
    fn scale_coordinates(&self, _scales: &mut [f64]) {}

    /// The family like this one that has these coordinates, if there is one.
    fn at_coordinates(&self, coordinates: &[f64], rules: &Rules) -> Option<Emission>;

    /// A family with a state for each recipe. One state with weight 1 is copied exactly.
    fn blend(&self, recipes: &[Recipe]) -> Result<Emission>;

    /// The Bhattacharyya distance from `state` to `other`'s state `partner`.
    fn distance(&self, state: usize, other: &Emission, partner: usize) -> f64;

    /// What each state is sorted by in the canonical order.
    fn sort_keys(&self) -> Vec<Vec<f64>>;

    /// Rows of observations as points to cluster.
    fn points(&self, values: &[f64]) -> Points;

    /// Whether observations are mere names, of which only several together point to a state.
    fn is_nominal(&self) -> bool {
        false
    }

    /// Whether states with one mean can differ in their spread.
    fn has_own_spread(&self) -> bool {
        false
    }
}

/// The weighted sums of the rows of a table that has one for each state.
fn blend_rows(table: &[f64], width: usize, recipes: &[Recipe]) -> Vec<f64> {
    let mut blended = vec![0.0; recipes.len() * width];
    for (row, recipe) in blended.chunks_exact_mut(width).zip(recipes) {
        for &(state, weight) in recipe {
            row.iter_mut().zip(&table[state * width..]).for_each(|(sum, x)| *sum += weight * x);
        }
    }
    blended
}

/// An emission family, without its parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
}

impl FamilyKind {
    /// The form of the spread, for a Gaussian or a mixture.
    pub fn covariance(self) -> Option<CovarianceKind> {
        match self {
            Self::Gaussian(covariance) | Self::Mixture { covariance, .. } => Some(covariance),
            _ => None,
        }
    }

    /// One state that can emit any valid observation, to grow a model of `states` from.
    pub(crate) fn blank(self, states: usize, rules: &Rules) -> Result<Emission> {
        Ok(match self {
            Self::Categorical { symbols } => Categorical::blank(symbols, states, rules)?.into(),
            Self::Gaussian(kind) | Self::Mixture { covariance: kind, .. } => {
                Gaussian::blank(kind, states, rules.data)?.into()
            }
            Self::Multinomial => Multinomial::blank(rules.data)?.into(),
            Self::Poisson => Poisson::new(1, vec![1.0; rules.data.width()])?.into(),
        })
    }
}

impl fmt::Display for FamilyKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Categorical { symbols: Some(count) } => {
                write!(formatter, "categorical ({count} symbols)")
            }
            Self::Categorical { symbols: None } => write!(formatter, "categorical"),
            Self::Gaussian(kind) => {
                write!(formatter, "Gaussian ({})", format!("{kind:?}").to_lowercase())
            }
            Self::Mixture { components, covariance } => {
                write!(formatter, "mixture of {components} x {}", Self::Gaussian(*covariance))
            }
            Self::Multinomial => write!(formatter, "multinomial"),
            Self::Poisson => write!(formatter, "Poisson"),
        }
    }
}

/// The most parameters that a fit makes up for a family: a search holds dozens of copies.
const MOST_PARAMETERS: usize = 1 << 24;

macro_rules! families {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {
        /// Any emission family.
        #[derive(Debug, Clone, PartialEq)]
        pub enum Emission {
            $($(#[$doc])* $name($name)),*
        }

        impl Emission {
            pub(crate) fn family(&self) -> &dyn Family {
                match self {
                    $(Self::$name(family) => family),*
                }
            }
        }

        $(impl From<$name> for Emission {
            fn from(family: $name) -> Self {
                Self::$name(family)
            }
        })*
    };
}

families! {
    /// One symbol a step.
    Categorical,
    /// Real numbers.
    Gaussian,
    /// Counts.
    Poisson,
    /// Real numbers, from several Gaussians in each state.
    Mixture,
    /// Counts of several outcomes.
    Multinomial,
}

impl Emission {
    /// The family, without its parameters.
    pub fn kind(&self) -> FamilyKind {
        self.family().kind()
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.family().states()
    }

    /// The number of columns in an observation.
    pub fn width(&self) -> usize {
        self.family().width()
    }

    /// The number of free parameters.
    pub fn parameters(&self) -> usize {
        self.family().parameters()
    }
}

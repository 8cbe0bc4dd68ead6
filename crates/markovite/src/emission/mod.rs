//! Emission families: P(observation | state).
//!
//! A family of one column is a file of [`law`]. One of several columns implements [`Family`], and
//! has a line in the [`catalogue`] and in `families!`. Everything else works from its
//! [`Description`].

mod carry;
mod catalogue;
mod categorical;
pub(crate) mod cholesky;
mod description;
mod distributions;
mod gaps;
mod gaussian;
mod kind;
mod law;
mod local;
mod multinomial;
mod parameters;
mod places;
mod poisson;
mod product;
mod regression;
mod shapes;
mod spec;
mod widen;

pub use catalogue::{Key, KeyForm, Listing, Outcomes, Range, families};
pub use categorical::Categorical;
pub use description::{Array, Description, Entry};
pub use gaussian::{Covariance, CovarianceKind, Gaussian, Mixture};
pub use kind::{ColumnKind, Factor, FamilyKind};
pub(crate) use law::special::normal_cdf;
pub use law::{Domain, LawKind, OwnLaw, Univariate, register};
pub(crate) use local::{Local, unconstrainable};
pub use multinomial::Multinomial;
pub use parameters::{EmissionParameter, LabelledArray};
pub use poisson::Poisson;
pub use product::Product;
pub use regression::{Lag, Regression, RegressionKind};
pub(crate) use shapes::{Normal, Successive, Term};
pub use spec::EmissionSpec;

use std::borrow::Cow;

use crate::fit::{Frozen, Points, Priors, Repair, Rules};
use crate::kernel::Source;
use crate::sample::Generator;
use crate::{Result, Statistics};

/// The old states that make up a new one, with weights that sum to 1.
pub(crate) type Recipe = Vec<(usize, f64)>;

/// What a family provides beyond the likelihoods and sums that the kernels ask of a [`Source`].
pub(crate) trait Family: Source {
    /// Its name and arrays, without the columns' names.
    fn describe(&self) -> Description;

    /// See [`Emission::cdf`].
    fn cdf(&self, state: usize, column: usize, value: f64, row: &[f64]) -> f64;

    /// The one number that `cdf` takes from `row`, such as its trials, unless it takes several.
    fn cdf_amount(&self, _row: &[f64]) -> Option<f64> {
        Some(1.0)
    }

    /// The distribution of `column`, if that is normal.
    fn normal(&self, _state: usize, _column: usize) -> Option<Normal> {
        None
    }

    /// That of the first column in the step `row`, if it has this shape.
    fn successive(&self, _state: usize, _row: &[f64]) -> Option<Successive> {
        None
    }

    /// See [`Emission::mean`].
    fn mean(&self, state: usize, column: usize, row: &[f64]) -> f64;

    /// The derivative of the expected log-likelihood by each entry of each estimated array that
    /// `describe` lists, as if no entry depended on another.
    fn gradient(&self, sums: &[f64], visits: &[f64]) -> Vec<f64>;

    /// The quadratic that a fit with fixed or tied parameters steps by. Tables of probabilities
    /// need none.
    fn local(&self, _sums: &[f64], _visits: &[f64], _rules: &Rules) -> Result<Local> {
        Err(unconstrainable(&self.kind().name()))
    }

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
    /// One number a step, from a law such as the gamma.
    Univariate,
    /// A number or a count whose mean follows other columns.
    Regression,
    /// A family for each run of columns.
    Product,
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

    /// The family that describes `column`, and its columns.
    pub(crate) fn part(&self, column: usize) -> (&Self, std::ops::Range<usize>) {
        match self {
            Self::Product(product) => product.locate(column),
            _ => (self, 0..self.width()),
        }
    }

    /// What each column is.
    pub fn columns(&self) -> Vec<ColumnKind> {
        self.kind().columns(self.width())
    }

    /// The names of the symbols in `column`, if it holds symbols: `0`, `1` and so on by default.
    pub fn symbols(&self, column: usize) -> Option<Cow<'_, [String]>> {
        match self {
            Self::Categorical(family) => {
                let numbered = || (0..family.symbols()).map(|symbol| symbol.to_string()).collect();
                Some(family.symbol_names().map_or_else(numbered, Cow::from))
            }
            Self::Product(product) => product.locate(column).0.symbols(0),
            _ => None,
        }
    }

    /// P(`column` is at most `value` | `state`), whatever the other columns hold. For P(it is less
    /// than `value`), ask at `value.next_down()`. Symbols count as their indices.
    ///
    /// `row` is the step's data, of which only the trials, exposure and the like are read. Where
    /// it has NaN, the model's usual ones serve. The result is NaN for a [`ColumnKind::Given`]
    /// column, where a lag is missing, and for a law of your own that does not say.
    ///
    /// # Panics
    /// If there is no such state or column, or `row` is not as wide as the family.
    pub fn cdf(&self, state: usize, column: usize, value: f64, row: &[f64]) -> f64 {
        assert!(state < self.states() && column < self.width() && row.len() == self.width());
        if value.is_nan() {
            value
        } else {
            self.family().cdf(state, column, value, row).clamp(0.0, 1.0)
        }
    }

    /// The mean of `column` in `state`, with `row` as for [`Self::cdf`]. Of angles it is the mean
    /// direction, and of a Student t its centre. A given column gives the value that is used.
    ///
    /// # Panics
    /// As [`Self::cdf`] does.
    pub fn mean(&self, state: usize, column: usize, row: &[f64]) -> f64 {
        assert!(state < self.states() && column < self.width() && row.len() == self.width());
        self.family().mean(state, column, row)
    }
}

//! Emission families: P(observation | state).

mod categorical;
mod cholesky;
mod gaussian;
mod poisson;

pub use categorical::Categorical;
pub use gaussian::{Covariance, CovarianceKind, Gaussian};
pub use poisson::Poisson;

use crate::fit::{Frozen, Priors, Repair, Rules};
use crate::kernel::Source;
use crate::sample::Generator;
use crate::{Result, Statistics};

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
}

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

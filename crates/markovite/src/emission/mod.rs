//! Emission families: P(observation | state).

mod categorical;
mod cholesky;
mod gaussian;
mod poisson;

pub use categorical::Categorical;
pub use gaussian::{Covariance, Gaussian};
pub use poisson::Poisson;

use crate::kernel::Source;
use crate::sample::Generator;

/// What a family provides beyond the likelihoods and sums that the kernels ask of a [`Source`].
pub(crate) trait Family: Source {
    /// Appends a row to `values` for each of `states`.
    fn sample(&self, states: &[usize], generator: &mut Generator, values: &mut Vec<f64>);

    /// The number of free parameters.
    fn parameters(&self) -> usize;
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

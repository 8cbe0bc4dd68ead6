//! The emission families by name.

use markovite::Emission;

/// A kind of emission, without its parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// One symbol a step.
    Categorical,
    /// Real numbers.
    Gaussian,
    /// Counts.
    Poisson,
}

impl Family {
    /// The family of `emission`.
    pub fn of(emission: &Emission) -> Self {
        match emission {
            Emission::Categorical(_) => Self::Categorical,
            Emission::Gaussian(_) => Self::Gaussian,
            Emission::Poisson(_) => Self::Poisson,
        }
    }

    /// The name that model files use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Categorical => "categorical",
            Self::Gaussian => "gaussian",
            Self::Poisson => "poisson",
        }
    }
}

//! What the Python package's hmmlearn estimators need beyond the ordinary interface: the halves
//! of a round, for hooks that work between them, and hmmlearn's own conventions.
//!
//! Matrices have a row for each state, or for each component of a mixture.

mod draws;
mod mixture;
mod moments;
mod tables;
mod variational;

pub use draws::{Chain, Emitter, Stream};
pub use mixture::MixtureRule;
pub use moments::Moments;
pub use tables::{log_densities, log_lattice, stationary};
pub use variational::{Conjugate, EmissionConjugate, Variational};

pub use crate::fit::{Dirichlets, likeliest_rows};

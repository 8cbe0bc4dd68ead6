//! Hidden Markov models: likelihoods, decoding, smoothing, fitting and sampling.
//!
//! ```
//! use markovite::{Categorical, Data, Hmm, Transitions};
//!
//! let weather = Hmm::new(
//!     vec![0.5, 0.5],
//!     Transitions::new(2, &[0.7, 0.3, 0.3, 0.7])?,
//!     Categorical::new(2, &[0.9, 0.1, 0.2, 0.8])?,
//! )?;
//! let umbrellas = Data::new(&[0u8, 0, 1, 0, 0][..], 1)?;
//! assert!((weather.score(&umbrellas)? + 3.372502).abs() < 1e-6);
//! assert_eq!(weather.decode(&umbrellas)?.path, [0, 0, 1, 0, 0]);
//! # Ok::<(), markovite::Error>(())
//! ```
//!
//! Matrices are slices in row-major order. States, sequences and positions count from 0.

mod answers;
mod change;
mod discrete;
mod emission;
mod fit;
mod form;
#[doc(hidden)]
pub mod hmmlearn;
mod inference;
mod model;
#[doc(hidden)]
pub mod names;
mod order;
mod parcel;
mod query;
pub mod reference;
mod sample;
mod stepwise;
mod stream;
mod stretches;
mod tables;
mod tagging;

use markovite_kernel::{self as kernel, check, sum, transitions, weights};

pub use answers::{
    Estimate, Forecast, ForecastOptions, Parameter, Prediction, ResidualOptions, Standing,
    Uncertainty, UncertaintyOptions, autocorrelations, class_probabilities, classify, first_rows,
    last_sequence, normal_scores,
};
pub use change::Change;
pub use emission::{
    Array, Categorical, ColumnKind, Covariance, CovarianceKind, Description, Domain, Emission,
    EmissionParameter, EmissionSpec, Entry, Factor, FamilyKind, Gaussian, Key, KeyForm,
    LabelledArray, Lag, LawKind, Listing, Mixture, Multinomial, Outcomes, OwnLaw, Poisson, Product,
    Range, Regression, RegressionKind, Univariate, families, register,
};
pub use fit::{
    Backend, Candidate, FitOptions, Fitted, Frozen, Init, Parts, Posterior, Priors, Progress,
    Repair, Start, Stop, fit, stationary_distribution,
};
pub use fit::{Checkpoints, ColumnSummary, OnlineEm, OnlineMemory, Remote, Summary, fit_with};
pub use fit::{Constraints, Structure};
pub use form::{Covariates, DurationKind, Durations, Dynamics, Form, FormKind, Switching};
pub use inference::{Decoded, Inference};
pub use kernel::{
    Data, Engine, Error, MAX_STATES, MISSING_CODE, Result, SimdLevel, Statistics, Store,
    Transitions, UNLABELLED, Values,
};
pub use model::Hmm;
pub use parcel::Parcel;
pub use query::{Counts, Scale, TableOptions, ViterbiTable};
pub use sample::Sample;
pub use stream::{Filter, FilterState, FixedLag, OnlineViterbi};
pub use tables::Tables;
pub use tagging::Vocabulary;

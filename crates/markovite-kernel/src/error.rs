//! What can go wrong, and where.

/// The result of any call that checks its input.
pub type Result<T> = std::result::Result<T, Error>;

/// A fault in the input. Positions count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter or an argument is not valid.
    #[error("{place}: {cause}")]
    Invalid {
        /// The argument or entry, such as `transitions[2]`.
        place: String,
        /// What is wrong with it.
        cause: String,
    },
    /// An observation is outside what the emission family can describe.
    #[error("sequence {sequence}, position {position}, column {column}: {cause}")]
    Observation {
        /// Which sequence.
        sequence: usize,
        /// The step within that sequence.
        position: usize,
        /// The step within all of the data.
        row: usize,
        /// Which column.
        column: usize,
        /// What is wrong with the value.
        cause: String,
    },
    /// The model gives a sequence probability zero, so it has no likeliest states.
    #[error(
        "sequence {sequence}, position {position}: the data is impossible under this model: \
         no state that can be reached here can emit this observation"
    )]
    Impossible {
        /// Which sequence.
        sequence: usize,
        /// The first step within that sequence that no path explains.
        position: usize,
        /// The same step within all of the data.
        row: usize,
    },
}

impl Error {
    #[doc(hidden)]
    pub fn invalid(place: impl Into<String>, cause: impl Into<String>) -> Self {
        Self::Invalid { place: place.into(), cause: cause.into() }
    }
}

//! What can go wrong.

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The model, a policy or an option is malformed.
    #[error("{0}")]
    Invalid(String),
    /// Without a discount or a horizon, the total is not a number.
    #[error(
        "the value of state {state} is unbounded: {cause}; give a discount below 1 or a horizon"
    )]
    Unbounded {
        /// The name of such a state.
        state: String,
        /// What happens there.
        cause: &'static str,
    },
    /// Rounding keeps the bound above the tolerance.
    #[error("the values cannot be proved to {0:e} in 64-bit arithmetic; allow a wider tolerance")]
    Precision(f64),
    /// The job does not fit in the memory that it may use.
    #[error("{what} would pass the memory limit of {} MiB", limit >> 20)]
    TooLarge {
        /// What is too large.
        what: String,
        /// The limit, in bytes.
        limit: usize,
    },
    /// Time ran out, or the caller asked to stop.
    #[error("gave up: {0}")]
    GaveUp(#[from] markovite_plan::GaveUp),
    /// A table cannot be read.
    #[error(transparent)]
    Table(#[from] markovite_io::Error),
    /// A PPDDL task cannot be read or grounded.
    #[error(transparent)]
    Task(#[from] markovite_plan::Error),
}

macro_rules! invalid {
    ($($text:tt)*) => {
        $crate::Error::Invalid(format!($($text)*))
    };
}
pub(crate) use invalid;

//! What can go wrong. Bad input, a proof that no plan exists and giving up are kept apart.

use std::fmt;
use std::time::Duration;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no answer.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The input is malformed, or uses a feature that is not supported.
    #[error("{}{message}", place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default())]
    Input {
        /// Where the fault is, if it is in one place.
        place: Option<Place>,
        /// What is wrong.
        message: String,
    },
    /// A given plan does not work.
    #[error("invalid plan: {0}")]
    InvalidPlan(crate::Flaw),
    /// No plan exists.
    #[error("proved unsolvable: {0}")]
    Unsolvable(String),
    /// A limit was reached; a plan may still exist.
    #[error("gave up: {0}")]
    GaveUp(#[from] GaveUp),
}

impl Error {
    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::Input { place: None, message: message.into() }
    }
}

/// The limit that was reached.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum GaveUp {
    /// The time limit.
    #[error("the time limit of {} s was reached", .0.as_secs_f64())]
    Time(Duration),
    /// The memory limit, in bytes.
    #[error("the memory limit of {} MiB was reached", *.0 as f64 / f64::from(1 << 20))]
    Memory(usize),
    /// The caller asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// An executor tried one step as often as it may.
    #[error("{action} was tried {attempts} times without lasting progress")]
    Retries {
        /// The step's action.
        action: String,
        /// How often it was tried.
        attempts: usize,
    },
    /// An executor planned anew as often as it may.
    #[error("no kernel holds, and the limit of {0} new plans was reached")]
    Replans(usize),
}

/// A position in a source text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The source's name, usually its path.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The character within the line, from 1.
    pub column: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Says that `word` is not a known `kind` of thing, and offers the nearest that is.
pub(crate) fn unknown<'a>(
    kind: &str,
    word: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    // Binary junk makes very long words, which are neither worth quoting nor comparing.
    let word: String = word.chars().take(100).collect();
    let nearest = known
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, candidate), candidate))
        .filter(|&(distance, _)| distance <= word.len().div_ceil(3))
        .min();
    let hint = nearest.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default();
    format!("unknown {kind} `{}`{hint}", word.escape_debug())
}

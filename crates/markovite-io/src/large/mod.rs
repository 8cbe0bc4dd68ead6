//! Data and answers that are larger than memory, kept in temporary files.

mod answer;
pub(crate) mod batches;
mod memory;
pub(crate) mod origin;
mod scatter;
pub(crate) mod spill;

pub use answer::{Question, StoredAnswer};
pub use memory::Memory;

use crate::Error;

/// Why reading in batches stopped.
pub(crate) enum Halt {
    Fault(Error),
    /// Something that needs all of the data in memory, as the subject of a sentence.
    Obstacle(&'static str),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

pub(crate) type Flow<T> = std::result::Result<T, Halt>;

//! Data and answers that are larger than memory, kept in temporary files.

pub(crate) mod batches;
mod memory;
pub(crate) mod origin;
pub(crate) mod packing;
pub(crate) mod scatter;
pub(crate) mod spill;
pub(crate) mod values;

pub use memory::Memory;

use crate::Error;

/// Why reading in batches stopped.
pub(crate) enum Halt {
    Fault(Error),
    /// Something that needs all of the data in memory, as the subject of a sentence.
    Obstacle(&'static str),
    /// Whoever asked for them needs no more.
    Enough,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

pub(crate) type Flow<T> = std::result::Result<T, Halt>;

//! Planning with PDDL: parse, ground, search, validate and execute.

mod error;
pub mod ground;
mod limits;
pub mod pddl;
mod tuples;

pub use error::{Error, GaveUp, Place, Result};
pub use limits::Limits;
pub use pddl::{Source, Task};

//! PDDL and PPDDL: from text to a [`Task`] whose names are all resolved.

mod declarations;
mod effect;
mod formula;
mod names;
mod plan_file;
mod sections;
mod syntax;
mod task;

pub(crate) use names::Names;
pub use syntax::Source;
pub use task::*;

//! Planning with PDDL: parse, ground, search, validate, and execute by triangle table.
//!
//! ```
//! use markovite_plan::{Options, Source, Task, plan, validate};
//!
//! let task = Task::parse(&[Source::new("door", "
//!     (define (domain door) (:predicates (open) (outside))
//!       (:action open :effect (open))
//!       (:action leave :precondition (open) :effect (outside)))
//!     (define (problem out) (:domain door) (:init) (:goal (outside)))")])?;
//! let found = plan(&task, &Options::default())?;
//! assert_eq!(task.plan_file(&found.steps), "(open)\n(leave)\n");
//! assert_eq!(validate(&task, &found.steps)?, 2.0);
//! # Ok::<(), markovite_plan::Error>(())
//! ```

mod error;
mod execute;
pub mod ground;
mod heuristic;
mod limits;
mod observation;
pub mod pddl;
mod search;
mod table;
mod tuples;
mod validate;
mod world;

pub use error::{Error, GaveUp, Place, Result};
pub use execute::{Decision, Executor, Patience};
pub use limits::{Budget, Limits};
pub use observation::Observation;
pub use pddl::{Fact, Source, Step, Task};
pub use search::{Options, Plan, Statistics, plan};
pub use table::{Entry, TriangleTable};
pub use validate::{Flaw, validate};
pub use world::{Claim, World};

//! Grounding: from schemas to the actions and facts that can be reached from the start.
//!
//! ```
//! use markovite_plan::{Limits, Source, Task, ground::GroundTask};
//!
//! let task = Task::parse(&[Source::new("coin", "
//!     (define (domain coin) (:predicates (heads))
//!       (:action toss :effect (probabilistic 2/5 (heads))))
//!     (define (problem win) (:domain coin) (:init) (:goal (heads)))")])?;
//! let ground = GroundTask::new(&task, &Limits::default())?;
//!
//! let toss = &ground.actions[0];
//! assert!(toss.precondition.holds(&ground.initial));
//! let mut success = 0.0;
//! toss.effect.for_each_outcome(&ground.initial, |outcome| {
//!     if ground.goal.holds(outcome.state) {
//!         success += outcome.probability;
//!     }
//! });
//! assert_eq!(success, 0.4);
//! # Ok::<(), markovite_plan::Error>(())
//! ```

mod condition;
mod effect;
mod explore;
mod instantiate;
mod join;
pub mod state;

pub use crate::{search::successors::Successors, tuples::TupleSet};
pub use condition::{Condition, Literal};
pub use effect::{Effect, Outcome};
pub(crate) use {condition::Rewritten, explore::ground};

use crate::limits::Budget;
use crate::pddl::{Fact, Step};
use crate::{Limits, Result, Task};

/// A task without variables. Facts that never change are compiled away.
///
/// A state is a slice of words, as long as `initial`, in which bit `i` tells whether `facts[i]`
/// holds; see [`state`].
#[derive(Debug, Clone)]
pub struct GroundTask {
    /// The facts that can change. [`Task::fact_name`] spells them.
    pub facts: Vec<Fact>,
    /// The actions that can be reached when deletes are ignored.
    pub actions: Vec<Action>,
    /// The state at the start.
    pub initial: Vec<u64>,
    /// What must hold at the end.
    pub goal: Condition,
}

/// An action with objects for all its parameters.
#[derive(Debug, Clone)]
pub struct Action {
    /// Which action this is. [`Task::step_name`] spells it.
    pub step: Step,
    /// When it applies.
    pub precondition: Condition,
    /// What it does.
    pub effect: Effect,
}

impl GroundTask {
    /// Grounds `task`. The only failure is to reach one of the `limits`.
    pub fn new(task: &Task, limits: &Limits) -> Result<Self> {
        Ok(explore::ground(task, &task.init, &Budget::new(limits))?)
    }
}

//! Markov decision processes: the best policy, its values, and an error bound that is true.
//!
//! ```
//! use markovite_mdp::{Builder, Objective, Options};
//!
//! let mut builder = Builder::default();
//! builder.action(0, -1.0, [(0, 0.75), (1, 0.25)]); // Try the lock: it opens one time in four.
//! builder.action(1, -5.0, [(1, 1.0)]); // Fetch the key.
//! builder.end_state();
//! builder.end_goal();
//! let door = builder.finish()?;
//!
//! let solution = door.solve(&Options { objective: Objective::Cost, ..Options::default() })?;
//! assert_eq!(solution.policy[0], Some(0));
//! assert!((solution.values[0] - 4.0).abs() <= solution.error_bound);
//! # Ok::<(), markovite_mdp::Error>(())
//! ```
//!
//! States and actions count from 0. A *choice* is one action in one state.

mod error;
mod follow;
mod graph;
mod input;
mod model;
mod solve;

pub use error::{Error, Result};
pub use follow::{PlanOutcome, SimulatedStep};
pub use input::{Arrays, Builder, Loaded, Transition, load};
pub use markovite_plan::Limits;
pub use model::{Choice, Mdp, Names};
pub use solve::{Method, Objective, Options, Solution};

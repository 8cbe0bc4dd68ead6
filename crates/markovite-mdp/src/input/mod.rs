//! The ways to make a model.

mod arrays;
mod builder;
mod files;
mod ppddl;
mod table;
mod transitions;

pub use arrays::Arrays;
pub use builder::Builder;
pub use files::{Loaded, load};
pub use transitions::Transition;

use crate::Result;
use crate::error::invalid;

fn goal_flags(states: usize, goals: &[usize]) -> Result<Vec<bool>> {
    let mut flags = vec![false; states];
    for &goal in goals {
        let missing = || invalid!("goal {goal} is not one of the {states} states");
        *flags.get_mut(goal).ok_or_else(missing)? = true;
    }
    Ok(flags)
}

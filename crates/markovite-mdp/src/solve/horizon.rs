//! A fixed number of steps: backward induction, exact but for rounding.

use markovite_plan::Budget;

use super::bellman::{Bellman, STATES_PER_TASK};
use super::{Method, Objective, Options, Solution, largest_magnitude};
use crate::graph::NONE;
use crate::{Error, Mdp, Result};

pub fn solve(mdp: &Mdp, steps: usize, options: &Options, budget: &Budget) -> Result<Solution> {
    let (states, limit) = (mdp.states(), options.limits.memory);
    if steps.saturating_mul(states).saturating_mul(size_of::<Option<u32>>()) > limit {
        let what = format!("a policy for {steps} steps and {states} states");
        return Err(Error::TooLarge { what, limit });
    }
    let probability = options.objective == Objective::Probability;
    let bellman = Bellman::new(mdp, options.discount, !probability);
    let at_the_end = |&goal: &bool| f64::from(u8::from(goal && probability));
    let mut values: Vec<_> = mdp.goals.iter().map(at_the_end).collect();
    let mut earlier = values.clone();
    let mut policy = vec![None; steps * states];
    let (rounding, mut error, mut size) = (bellman.relative_rounding(), 0.0, 1.0_f64);
    for actions in policy.chunks_mut(states).rev() {
        let tasks = earlier.chunks_mut(STATES_PER_TASK).zip(actions.chunks_mut(STATES_PER_TASK));
        options.engine.for_each(tasks.enumerate(), |(task, (earlier, actions))| {
            let outputs = earlier.iter_mut().zip(actions);
            for (state, (value, action)) in (task * STATES_PER_TASK..).zip(outputs) {
                let best = bellman.best(state, &values);
                *value = best.value;
                *action = (best.choice != NONE).then(|| mdp.action_of(state, best.choice as usize));
            }
        });
        std::mem::swap(&mut values, &mut earlier);
        let later_size = std::mem::replace(&mut size, largest_magnitude(&values));
        error = options.discount * error + rounding * size.max(later_size);
        budget.spend(mdp.transitions() + states)?;
    }
    Ok(Solution { values, policy, error_bound: 2.0 * error, method: Method::BackwardInduction })
}

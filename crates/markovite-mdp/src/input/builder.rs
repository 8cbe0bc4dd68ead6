//! Building a model state by state, and the checks that every model passes.

use std::sync::Arc;

use crate::error::invalid;
use crate::{Mdp, Names, Result};

/// Probabilities whose sum is this close to 1 are scaled to it: six digits, or 32-bit floats.
const SUM_TOLERANCE: f64 = 1e-5;

/// Whether `sum`, of `terms` probabilities, is 1 but for rounding.
#[inline]
pub(super) fn is_one(sum: f64, terms: usize) -> bool {
    (sum - 1.0).abs() <= terms as f64 * f64::EPSILON
}

/// Collects a model: the actions of state 0, its end, the actions of state 1, and so on.
pub struct Builder {
    mdp: Mdp<'static>,
    /// The first state that ended with no action, and was not said to.
    idle: Option<usize>,
}

impl Default for Builder {
    fn default() -> Self {
        let (targets, probabilities, rewards, actions, goals, names) = Default::default();
        let (choice_starts, entry_starts) = (vec![0], vec![0].into());
        let mdp = Mdp {
            choice_starts,
            entry_starts,
            targets,
            probabilities,
            rewards,
            actions,
            goals,
            has_goal_formula: false,
            names,
        };
        Self { mdp, idle: None }
    }
}

impl Builder {
    /// Gives the current state an action, with its expected reward and its (successor,
    /// probability) pairs. Repeated successors add up.
    pub fn action(
        &mut self,
        action: u32,
        reward: f64,
        outcomes: impl IntoIterator<Item = (u32, f64)>,
    ) {
        let (targets, probabilities) = (self.mdp.targets.to_mut(), self.mdp.probabilities.to_mut());
        for (target, probability) in outcomes.into_iter().filter(|outcome| outcome.1 != 0.0) {
            targets.push(target);
            probabilities.push(probability);
        }
        self.mdp.entry_starts.to_mut().push(targets.len() as u32);
        self.mdp.rewards.to_mut().push(reward);
        self.mdp.actions.push(action);
    }

    /// Ends a state that has actions.
    pub fn end_state(&mut self) {
        let state = self.mdp.states();
        self.end(false);
        if self.mdp.graph().choices(state).is_empty() {
            self.idle.get_or_insert(state);
        }
    }

    /// Ends a goal.
    pub fn end_goal(&mut self) {
        self.end(true);
    }

    /// Ends a state in which, if it has no action, the process stops short of a goal.
    pub fn end_state_or_dead_end(&mut self) {
        self.end(false);
    }

    fn end(&mut self, goal: bool) {
        self.mdp.goals.push(goal);
        self.mdp.choice_starts.push(self.mdp.rewards.len() as u32);
    }

    /// Names the states and actions.
    pub fn names(&mut self, names: Option<Arc<dyn Names>>) {
        self.mdp.names = names;
    }

    pub(super) fn bytes(&self) -> usize {
        12 * self.mdp.transitions() + 16 * self.mdp.rewards.len() + 5 * self.mdp.states()
    }

    /// Checks the model and returns it.
    pub fn finish(self) -> Result<Mdp<'static>> {
        let mut mdp = self.mdp;
        let states = mdp.states();
        if states == 0 {
            return Err(invalid!("the model has no states"));
        }
        if mdp.transitions().max(mdp.rewards.len()).max(states) >= u32::MAX as usize / 2 {
            return Err(invalid!("a model holds fewer than 2^31 states and transitions"));
        }
        if mdp.choice_starts[states] as usize != mdp.rewards.len() {
            return Err(invalid!("state {states} has actions, but was not ended"));
        }
        for state in 0..states {
            for choice in mdp.graph().choices(state) {
                check_and_scale(&mut mdp, state, choice).map_err(|cause| {
                    invalid!("{}: {cause}", mdp.quoted_choice(state, mdp.actions[choice]))
                })?;
            }
        }
        match self.idle {
            Some(state) => Err(invalid!(
                "state {} has no action: give it one, or name it as a goal",
                mdp.quoted_state(state)
            )),
            None => Ok(mdp),
        }
    }
}

fn check_and_scale(mdp: &mut Mdp, state: usize, number: usize) -> Result<(), String> {
    let choice = mdp.numbered_choice(state, number);
    let mut sum = 0.0;
    for (target, probability) in choice.outcomes() {
        if target as usize >= mdp.states() {
            return Err(format!("successor {target} is not one of the {} states", mdp.states()));
        }
        if !(0.0..=1.0 + SUM_TOLERANCE).contains(&probability) {
            return Err(format!("{probability} is not a probability"));
        }
        sum += probability;
    }
    if (sum - 1.0).abs() > SUM_TOLERANCE {
        return Err(format!("the probabilities sum to {}, not 1", sum as f32));
    }
    // The margin keeps sums of rewards from overflowing.
    if choice.reward.is_nan() || choice.reward.abs() > 1e100 {
        return Err(format!("the reward is {:e}, not a number within ±1e100", choice.reward));
    }
    if !is_one(sum, choice.targets.len()) {
        let entries = mdp.graph().entries(number);
        mdp.probabilities.to_mut()[entries].iter_mut().for_each(|probability| *probability /= sum);
    }
    Ok(())
}

//! Models from a list of transitions in any order.

use std::sync::Arc;

use crate::error::invalid;
use crate::{Builder, Mdp, Names, Result};

/// One way in which an action can turn out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Transition {
    /// The state in which the action is taken.
    pub state: u32,
    /// The action.
    pub action: u32,
    /// The state after it.
    pub next: u32,
    /// The probability of this outcome.
    pub probability: f64,
    /// The reward of this outcome.
    pub reward: f64,
    /// Whether the process ends here, whatever could be done in `next`.
    pub ends: bool,
}

impl Mdp<'static> {
    /// The model with these transitions. If one of them ends the process short of a goal, it
    /// leads to one more state, numbered `states`, which has no action.
    pub fn from_transitions(
        states: usize,
        mut transitions: Vec<Transition>,
        goals: &[usize],
        names: Option<Arc<dyn Names>>,
    ) -> Result<Self> {
        let goals = super::goal_flags(states, goals)?;
        let outside = |one: &&Transition| one.state.max(one.next) as usize >= states;
        if let Some(Transition { state, action, next, .. }) = transitions.iter().find(outside) {
            return Err(invalid!(
                "state {state}, action {action}, successor {next}: there are only {states} states"
            ));
        }
        transitions.sort_by_key(|one| (one.state, one.action));
        let stops = |one: &Transition| one.ends && !goals[one.next as usize];
        let mut builder = Builder::default();
        let same_choice =
            |a: &Transition, b: &Transition| (a.state, a.action) == (b.state, b.action);
        let mut choices = transitions.chunk_by(same_choice).peekable();
        for (state, &goal) in (0..).zip(&goals) {
            while let Some(choice) = choices.next_if(|choice| choice[0].state == state) {
                let target = |one: &Transition| if stops(one) { states as u32 } else { one.next };
                if !goal {
                    let outcomes = choice.iter().map(|one| (target(one), one.probability));
                    let rewards = choice.iter().map(|one| (one.probability, one.reward));
                    builder.action(choice[0].action, expected_reward(rewards), outcomes);
                }
            }
            if goal { builder.end_goal() } else { builder.end_state() }
        }
        if transitions.iter().any(stops) {
            builder.end_state_or_dead_end();
        }
        builder.names(names);
        builder.finish()
    }
}

/// The mean of (probability, reward) pairs. A fair bet gives exactly 0: rounding must not turn a
/// free loop into an endless gain.
pub(super) fn expected_reward(outcomes: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (mut mass, mut sum, mut size, mut terms) = (0.0, 0.0, 0.0, 0.0);
    for (probability, reward) in outcomes {
        mass += probability;
        sum += probability * reward;
        size += (probability * reward).abs();
        terms += 1.0;
    }
    if sum.is_finite() && sum.abs() <= terms * f64::EPSILON * size { 0.0 } else { sum / mass }
}

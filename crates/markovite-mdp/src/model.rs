//! The model: states, their choices, and the choices' successors, in compressed rows.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use crate::graph::Graph;

/// What states and actions are called in results and errors.
pub trait Names: Send + Sync {
    /// The name of a state.
    fn state(&self, state: usize) -> String;
    /// The name of an action, or `None` past the last.
    fn action(&self, action: u32) -> Option<String>;
}

/// A Markov decision process. Make one with a [`Builder`](crate::Builder) or a `from_` function.
///
/// The process ends in a goal, and in a state that has no action. A cost is a negative reward.
#[derive(Clone)]
pub struct Mdp<'a> {
    /// The first choice of each state, then the number of choices.
    pub(crate) choice_starts: Vec<u32>,
    /// The first entry of each choice, then the number of entries.
    pub(crate) entry_starts: Cow<'a, [u32]>,
    pub(crate) targets: Cow<'a, [u32]>,
    /// Positive, and with a sum that is 1 to rounding for each choice.
    pub(crate) probabilities: Cow<'a, [f64]>,
    pub(crate) rewards: Cow<'a, [f64]>,
    /// The action of each choice. If empty, each state numbers its own from 0.
    pub(crate) actions: Vec<u32>,
    pub(crate) goals: Vec<bool>,
    pub(crate) has_goal_formula: bool,
    pub(crate) names: Option<Arc<dyn Names>>,
}

/// One action in one state.
#[derive(Debug, Clone, Copy)]
pub struct Choice<'a> {
    /// The action's number.
    pub action: u32,
    /// The expected reward.
    pub reward: f64,
    /// The successors. One may be listed several times.
    pub targets: &'a [u32],
    /// The probability of each successor.
    pub probabilities: &'a [f64],
}

impl<'a> Choice<'a> {
    /// Each successor with its probability.
    pub fn outcomes(&self) -> impl Iterator<Item = (u32, f64)> + use<'a> {
        self.targets.iter().copied().zip(self.probabilities.iter().copied())
    }
}

impl Mdp<'_> {
    /// The number of states.
    pub fn states(&self) -> usize {
        self.goals.len()
    }

    /// The number of transitions.
    pub fn transitions(&self) -> usize {
        self.targets.len()
    }

    /// Whether `state` is a goal.
    pub fn is_goal(&self, state: usize) -> bool {
        self.goals[state]
    }

    /// Whether there is a goal. A PPDDL task has one even if no state that it can reach meets it.
    pub fn has_goal(&self) -> bool {
        self.has_goal_formula || self.goals.contains(&true)
    }

    /// What can be done in `state`: nothing in a goal.
    pub fn choices(&self, state: usize) -> impl Iterator<Item = Choice<'_>> {
        self.open_choices(state).map(move |choice| self.numbered_choice(state, choice))
    }

    /// What `action` does in `state`, if it can be taken there.
    pub fn choice(&self, state: usize, action: u32) -> Option<Choice<'_>> {
        self.choices(state).find(|choice| choice.action == action)
    }

    /// The name of a state, or else its number.
    pub fn state_name(&self, state: usize) -> String {
        self.names.as_ref().map_or_else(|| state.to_string(), |names| names.state(state))
    }

    /// The name of an action, or else its number.
    pub fn action_name(&self, action: u32) -> String {
        let name = self.names.as_ref().and_then(|names| names.action(action));
        name.unwrap_or_else(|| action.to_string())
    }

    /// The name of each state.
    pub fn state_names(&self) -> Vec<String> {
        (0..self.states()).map(|state| self.state_name(state)).collect()
    }

    /// The name of each action, if they have names.
    pub fn action_names(&self) -> Vec<String> {
        (0..).map_while(|action| self.names.as_ref()?.action(action)).collect()
    }

    /// A state as messages write it.
    pub(crate) fn quoted_state(&self, state: usize) -> String {
        self.quoted(self.state_name(state))
    }

    /// A choice as messages write it.
    pub(crate) fn quoted_choice(&self, state: usize, action: u32) -> String {
        let action = self.quoted(self.action_name(action));
        format!("state {}, action {action}", self.quoted_state(state))
    }

    fn quoted(&self, name: String) -> String {
        if self.names.is_some() { format!("{name:?}") } else { name }
    }

    #[inline]
    pub(crate) fn graph(&self) -> Graph<'_> {
        Graph {
            choice_starts: &self.choice_starts,
            entry_starts: &self.entry_starts,
            targets: &self.targets,
        }
    }

    /// Borrowed arrays have rows for goals too, which this leaves out.
    #[inline]
    pub(crate) fn open_choices(&self, state: usize) -> std::ops::Range<usize> {
        if self.goals[state] { 0..0 } else { self.graph().choices(state) }
    }

    #[inline]
    pub(crate) fn action_of(&self, state: usize, choice: usize) -> u32 {
        self.actions.get(choice).copied().unwrap_or(choice as u32 - self.choice_starts[state])
    }

    #[inline]
    pub(crate) fn numbered_choice(&self, state: usize, choice: usize) -> Choice<'_> {
        let entries = self.graph().entries(choice);
        Choice {
            action: self.action_of(state, choice),
            reward: self.rewards[choice],
            targets: &self.targets[entries.clone()],
            probabilities: &self.probabilities[entries],
        }
    }
}

impl fmt::Debug for Mdp<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mdp({} states, {} transitions)", self.states(), self.transitions())
    }
}

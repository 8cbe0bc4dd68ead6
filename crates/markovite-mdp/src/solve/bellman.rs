//! One step of look-ahead on the model as it was given, for the methods that run in parallel.

use crate::Mdp;
use crate::graph::{Graph, NONE};

/// The states in one thread's task. It is fixed, so the number of threads changes no result.
pub const STATES_PER_TASK: usize = 4096;

#[derive(Clone, Copy)]
pub struct Bellman<'a> {
    pub graph: Graph<'a>,
    probabilities: &'a [f64],
    rewards: &'a [f64],
    goals: &'a [bool],
    discount: f64,
    /// 1, or 0 to ignore the rewards.
    reward_weight: f64,
}

/// The best choice in a state.
pub struct Best {
    pub choice: u32,
    pub value: f64,
    /// The value of the next best.
    pub runner_up: f64,
}

impl<'a> Bellman<'a> {
    pub fn new(mdp: &'a Mdp, discount: f64, with_rewards: bool) -> Self {
        Self {
            graph: mdp.graph(),
            probabilities: &mdp.probabilities,
            rewards: &mdp.rewards,
            goals: &mdp.goals,
            discount,
            reward_weight: f64::from(u8::from(with_rewards)),
        }
    }

    #[inline(always)]
    pub fn row(&self, choice: usize) -> (&'a [u32], &'a [f64]) {
        let entries = self.graph.entries(choice);
        (&self.graph.targets[entries.clone()], &self.probabilities[entries])
    }

    #[inline(always)]
    pub fn value_of(&self, choice: usize, values: &[f64]) -> f64 {
        let now = self.reward_weight * self.rewards[choice];
        if self.discount == 0.0 {
            return now;
        }
        let (targets, probabilities) = self.row(choice);
        now + self.discount * expectation(targets, probabilities, values)
    }

    /// Where the process ends, it is taken to stay for ever and earn nothing.
    #[inline(always)]
    pub fn best(&self, state: usize, values: &[f64]) -> Best {
        let choices = self.graph.choices(state);
        let mut best = Best { choice: NONE, value: f64::MIN, runner_up: f64::MIN };
        if self.goals[state] || choices.is_empty() {
            return Best { value: self.discount * values[state], ..best };
        }
        for choice in choices {
            let value = self.value_of(choice, values);
            let better = value > best.value;
            best.runner_up = larger(best.runner_up, smaller(value, best.value));
            best.choice = std::hint::select_unpredictable(better, choice as u32, best.choice);
            best.value = larger(value, best.value);
        }
        best
    }

    /// The most that rounding adds to a look-ahead, relative to the largest value before or after.
    pub fn relative_rounding(&self) -> f64 {
        let starts = self.graph.entry_starts;
        let longest = starts.iter().zip(&starts[1..]).map(|(start, end)| end - start).max();
        // The sum's own error, the probabilities' distance from a sum of 1, and a few operations.
        (2.0 * f64::from(longest.unwrap_or(0)) + 4.0) * f64::EPSILON
    }
}

#[inline(always)]
pub fn expectation(targets: &[u32], probabilities: &[f64], values: &[f64]) -> f64 {
    let probabilities = &probabilities[..targets.len()];
    let term = |entry: usize| probabilities[entry] * values[targets[entry] as usize];
    // Most rows are so short that a loop would cost more than their sum.
    match targets.len() {
        1 => term(0),
        2 => term(0) + term(1),
        3 => term(0) + term(1) + term(2),
        4 => (term(0) + term(1)) + (term(2) + term(3)),
        5 => (term(0) + term(1)) + (term(2) + term(3)) + term(4),
        length => (0..length).fold(0.0, |sum, entry| sum + term(entry)),
    }
}

/// One instruction, where `f64::max` takes several to handle NaN.
#[inline(always)]
pub fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

#[inline(always)]
pub fn smaller<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

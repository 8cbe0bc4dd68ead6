//! Solving: the options, the result, and the choice of method.
//!
//! A horizon is solved backwards (`horizon`). A discounted model that mixes quickly is solved by
//! modified policy iteration (`modified`). Anything else is reduced to a `system` in which good
//! policies end (`reduce`), solved component by component (`relax`), and proved (`certify`).

mod bellman;
mod certify;
mod eliminate;
mod front;
mod gain;
mod horizon;
mod krylov;
mod modified;
mod order;
mod ordered;
mod packed;
mod reduce;
mod relax;
mod system;

use markovite::Engine;
use markovite_plan::{Budget, Limits};

use crate::error::invalid;
use crate::graph::NONE;
use crate::{Mdp, Result};

/// What a policy should achieve.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Objective {
    /// The greatest expected sum of rewards. If there is a goal and no reward is positive, this is
    /// [`Cost`](Self::Cost) with the opposite sign; otherwise a goal need not be reached.
    #[default]
    Reward,
    /// The least expected sum of costs, which are negative rewards. With no discount or horizon,
    /// only policies that surely reach a goal count, and a state that has none costs infinity.
    Cost,
    /// The greatest probability of reaching a goal.
    Probability,
}

impl Objective {
    /// `reward`, `cost` or `probability`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reward => "reward",
            Self::Cost => "cost",
            Self::Probability => "probability",
        }
    }
}

impl std::str::FromStr for Objective {
    type Err = crate::Error;

    fn from_str(name: &str) -> Result<Self> {
        let all = [Self::Reward, Self::Cost, Self::Probability];
        let unknown = || invalid!("the objective is reward, cost or probability, not {name:?}");
        all.into_iter().find(|objective| objective.name() == name).ok_or_else(unknown)
    }
}

/// What to solve for, and with what.
#[derive(Debug, Clone)]
pub struct Options {
    /// Reward by default.
    pub objective: Objective,
    /// What a reward one step later is worth, from 0 to 1; 1 by default.
    pub discount: f64,
    /// The number of steps, if it is limited.
    pub horizon: Option<usize>,
    /// The absolute error to prove; 1e-6 by default.
    pub tolerance: f64,
    /// The threads. Their number changes no bit of the result.
    pub engine: Engine,
    /// When to give up.
    pub limits: Limits,
}

impl Default for Options {
    fn default() -> Self {
        let (objective, horizon, engine, limits) = Default::default();
        Self { objective, discount: 1.0, horizon, tolerance: 1e-6, engine, limits }
    }
}

impl Options {
    pub(crate) fn check(&self) -> Result<()> {
        if !(0.0..=1.0).contains(&self.discount) {
            return Err(invalid!("the discount must be from 0 to 1, not {}", self.discount));
        }
        if !(self.tolerance > 0.0 && self.tolerance.is_finite()) {
            return Err(invalid!("the tolerance must be above 0, not {}", self.tolerance));
        }
        if self.objective == Objective::Probability && self.discount < 1.0 {
            return Err(invalid!("the probability of reaching a goal takes no discount"));
        }
        if self.horizon == Some(0) {
            return Err(invalid!("the horizon must be at least 1"));
        }
        Ok(())
    }
}

/// How a solution was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// Value iteration from the last step to the first.
    BackwardInduction,
    /// Improvement of the policy, in turn with its partial evaluation.
    ModifiedPolicyIteration,
    /// Value iteration in place, one strongly connected component after another.
    OrderedValueIteration,
}

impl Method {
    /// The name in plain words.
    pub fn name(self) -> &'static str {
        match self {
            Self::BackwardInduction => "backward induction",
            Self::ModifiedPolicyIteration => "modified policy iteration",
            Self::OrderedValueIteration => "ordered value iteration",
        }
    }
}

/// A policy and its values.
#[derive(Debug, Clone, PartialEq)]
pub struct Solution {
    /// Each state's reward, cost or probability, as the objective has it.
    pub values: Vec<f64>,
    /// Each state's action, or `None` where the process ends. With a horizon, this is steps x
    /// states, the first step first.
    pub policy: Vec<Option<u32>>,
    /// The optimal values and the policy's own are within this of `values` and of each other.
    /// It exceeds the tolerance only where the values are too large for 64-bit floats to meet that.
    pub error_bound: f64,
    /// The method that gave the result.
    pub method: Method,
}

impl Mdp<'_> {
    /// The best policy.
    pub fn solve(&self, options: &Options) -> Result<Solution> {
        self.solve_as(options, self.is_shortest_path())
    }

    pub(crate) fn is_shortest_path(&self) -> bool {
        let mut choices = (0..self.states()).flat_map(|state| self.open_choices(state));
        self.has_goal() && choices.all(|choice| self.rewards[choice] <= 0.0)
    }

    pub(crate) fn solve_as(&self, options: &Options, shortest_path: bool) -> Result<Solution> {
        options.check()?;
        let endless = options.discount == 1.0 && options.horizon.is_none();
        let needs_goal = match options.objective {
            Objective::Reward => false,
            Objective::Cost => endless,
            Objective::Probability => true,
        };
        if needs_goal && !self.has_goal() {
            return Err(invalid!(
                "the {} of reaching a goal needs a goal",
                options.objective.name()
            ));
        }
        let budget = Budget::new(&options.limits);
        let mut solution = match options.horizon {
            Some(steps) => horizon::solve(self, steps, options, &budget)?,
            None if endless && shortest_path && options.objective == Objective::Reward => {
                let as_cost = Options { objective: Objective::Cost, ..options.clone() };
                ordered::solve(self, None, &as_cost, &budget)?
            }
            None if endless => ordered::solve(self, None, options, &budget)?,
            None => match modified::solve(self, options, &budget)? {
                Ok(solution) => solution,
                Err(estimates) => ordered::solve(self, Some(&estimates), options, &budget)?,
            },
        };
        match options.objective {
            Objective::Reward => {}
            Objective::Cost => solution.values.iter_mut().for_each(|value| *value = 0.0 - *value),
            Objective::Probability => {
                solution.values.iter_mut().for_each(|value| *value = value.clamp(0.0, 1.0));
            }
        }
        Ok(solution)
    }

    /// The actions of one choice for each state.
    fn actions_of(&self, choices: &[u32]) -> impl Iterator<Item = Option<u32>> {
        let action = |(state, &choice): (usize, &u32)| {
            (choice != NONE).then(|| self.action_of(state, choice as usize))
        };
        choices.iter().enumerate().map(action)
    }
}

fn largest_magnitude(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| if value.abs() > most { value.abs() } else { most })
}

//! Models from PPDDL: the states that can be reached from the start, which is state 0.

use std::sync::Arc;

use markovite_plan::ground::{GroundTask, Successors, TupleSet, state};
use markovite_plan::pddl::Metric;
use markovite_plan::{Budget, Limits, Task};

use super::transitions::expected_reward;
use crate::{Builder, Error, Mdp, Names, Objective, Result};

/// Solving takes up to this many times the model's own memory, that included.
const SOLVER_MEMORY: usize = 4;

struct GroundNames {
    facts: Vec<String>,
    actions: Vec<String>,
    states: TupleSet<u64>,
}

impl Names for GroundNames {
    fn state(&self, number: usize) -> String {
        let facts = state::facts(&self.states[number as u32]);
        let mut facts: Vec<_> = facts.map(|fact| &*self.facts[fact as usize]).collect();
        facts.sort_unstable();
        if facts.is_empty() { "(and)".to_owned() } else { facts.join(" ") }
    }

    fn action(&self, action: u32) -> Option<String> {
        self.actions.get(action as usize).cloned()
    }
}

impl Mdp<'static> {
    /// The model of a PPDDL task, for one objective.
    ///
    /// An action costs what it adds to `total-cost` if that is the metric, and otherwise 1. Under
    /// [`Objective::Reward`] a task whose metric is `reward` earns that instead, with its
    /// `:goal-reward` on the step into a goal.
    pub fn from_task(task: &Task, objective: Objective, limits: &Limits) -> Result<Self> {
        let ground = GroundTask::new(task, limits)?;
        let successors = Successors::new(&ground);
        let budget = Budget::new(limits);
        let mut states = TupleSet::default();
        states.insert(&ground.initial);
        let mut builder = Builder::default();
        let (mut current, mut actions) = (ground.initial.clone(), Vec::new());
        let (mut outcomes, mut rewards) = (Vec::new(), Vec::new());
        let mut expanded = 0;
        while expanded < states.len() {
            current.copy_from_slice(&states[expanded as u32]);
            expanded += 1;
            if ground.goal.holds(&current) {
                builder.end_goal();
                continue;
            }
            successors.applicable(&current, &mut actions);
            actions.sort_unstable();
            for &action in &actions {
                let effect = &ground.actions[action as usize].effect;
                let room = limits.memory.saturating_sub(states.bytes()) / SOLVER_MEMORY;
                // Independent draws multiply, so one action can be too much.
                let added =
                    effect.count_outcomes(&current) * (12 + 2 * size_of_val(&*current)) as f64;
                if builder.bytes() as f64 + added > room as f64 {
                    let what = format!("the state space, at {} states so far,", states.len());
                    return Err(Error::TooLarge { what, limit: limits.memory });
                }
                effect.for_each_outcome(&current, |outcome| {
                    let reward = match (task.metric(), objective) {
                        (Metric::Reward, Objective::Reward) if ground.goal.holds(outcome.state) => {
                            outcome.reward + task.goal_reward()
                        }
                        (Metric::Reward, Objective::Reward) => outcome.reward,
                        (Metric::TotalCost, _) => -outcome.cost,
                        _ => -1.0,
                    };
                    outcomes.push((states.insert(outcome.state).0, outcome.probability));
                    rewards.push((outcome.probability, reward));
                });
                budget.spend(16 * outcomes.len())?;
                builder.action(action, expected_reward(rewards.drain(..)), outcomes.drain(..));
            }
            builder.end_state_or_dead_end();
        }
        let facts = ground.facts.iter().map(|fact| task.fact_name(fact)).collect();
        let actions = ground.actions.iter().map(|action| task.step_name(&action.step)).collect();
        builder.names(Some(Arc::new(GroundNames { facts, actions, states })));
        Ok(Self { has_goal_formula: true, ..builder.finish()? })
    }
}

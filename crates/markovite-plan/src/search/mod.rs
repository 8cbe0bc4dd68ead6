//! Finding plans: ground, simplify, search.

mod astar;
mod costs;
mod greedy;
mod novelty;
mod relevance;
mod shorten;
mod space;
mod stubborn;
pub(crate) mod successors;

use std::time::{Duration, Instant};

use crate::ground::{GroundTask, ground, state};
use crate::heuristic::Mutexes;
use crate::limits::Budget;
use crate::pddl::{Connective, Formula};
use crate::{Claim, Error, Fact, Limits, Result, Step, Task, World};

/// How to search.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Find a cheapest plan (A* with LM-cut) rather than any plan quickly.
    pub optimal: bool,
    /// When to give up.
    pub limits: Limits,
}

/// A plan that was found.
#[derive(Debug, Clone)]
pub struct Plan {
    /// The actions, in order.
    pub steps: Vec<Step>,
    /// The total cost under the problem's metric, or else the number of steps.
    pub cost: f64,
    /// What it took.
    pub statistics: Statistics,
}

/// The size of a task and the effort of its search.
#[derive(Debug, Clone, Copy, Default)]
pub struct Statistics {
    /// Facts that are reachable and matter to the goal.
    pub facts: usize,
    /// Actions that are reachable and matter to the goal.
    pub actions: usize,
    /// States whose successors were generated.
    pub expanded: usize,
    /// States for which the heuristic was computed.
    pub evaluated: usize,
    /// The time after grounding.
    pub search_time: Duration,
}

/// Finds a plan. The same task and options always give the same plan.
///
/// Fails with [`Error::Unsolvable`] only if no plan exists, and with [`Error::GaveUp`] at a limit.
pub fn plan(task: &Task, options: &Options) -> Result<Plan> {
    plan_from(task, &task.init, options)
}

pub(crate) fn plan_from(task: &Task, init: &[Fact], options: &Options) -> Result<Plan> {
    task.require_classical()?;
    let budget = Budget::new(&options.limits);
    let mut ground = ground(task, init, &budget)?;
    let started = Instant::now();
    if ground.goal.choices.iter().any(Vec::is_empty) {
        return Err(Error::Unsolvable(unreachable_goal(task, init, &ground)));
    }
    costs::apply_metric(task, &mut ground)?;
    relevance::prune(&mut ground);
    let mutexes = Mutexes::find(&ground, &budget)?;
    if let Some(pair) = mutexes.conflict(&ground.goal) {
        let [a, b] = pair.map(|fact| task.fact_name(&ground.facts[fact as usize]));
        let cause = if a == b {
            format!("{a}, which never holds")
        } else {
            format!("{a} and {b}, which never hold together")
        };
        return Err(Error::Unsolvable(format!("the goal needs {cause}")));
    }
    ground.actions.retain(|action| mutexes.conflict(&action.precondition).is_none());

    let mut statistics = Statistics {
        facts: ground.facts.len(),
        actions: ground.actions.len(),
        ..Statistics::default()
    };
    let found = if options.optimal {
        astar::search(&ground, &budget, &mut statistics)?
    } else {
        greedy::search(&ground, &mutexes, &budget, &mut statistics)?
    };
    let found = found.ok_or_else(|| {
        Error::Unsolvable(format!(
            "no reachable state meets the goal ({} states were searched)",
            statistics.evaluated
        ))
    })?;
    let (actions, cost) = shorten::shorten(&ground, found, &budget);
    statistics.search_time = started.elapsed();
    let steps =
        actions.iter().map(|&action| ground.actions[action as usize].step.clone()).collect();
    Ok(Plan { steps, cost, statistics })
}

/// Names a goal literal that is false at the start and that no reachable action changes.
fn unreachable_goal(task: &Task, init: &[Fact], ground: &GroundTask) -> String {
    let start: World = init.iter().cloned().collect();
    let mut literals = task.goal.operands(Connective::And).iter().filter_map(|part| match part {
        Formula::Atom(atom, value) => Some(Claim { fact: atom.fact(&[]), value: *value }),
        _ => None,
    });
    match literals
        .find(|claim| !start.satisfies(claim) && ground.facts.binary_search(&claim.fact).is_err())
    {
        Some(claim) => format!(
            "the goal needs {}, which no sequence of actions brings about",
            claim.name(task)
        ),
        None => "no sequence of actions meets the goal, even if nothing is ever deleted".to_owned(),
    }
}

/// A state-sized scratch buffer.
fn scratch(ground: &GroundTask) -> Vec<u64> {
    state::empty(ground.facts.len())
}

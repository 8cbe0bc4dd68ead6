//! Loops that do not lose in the long run, and so leave an undiscounted total without a value.

use markovite_plan::Budget;

use super::system::System;
use crate::graph::{Components, Graph, NONE, Predecessors};
use crate::{Error, Mdp, Result};

pub const GAINS: &str = "a loop there gains for ever";
const CANCELS: &str = "gains and losses cancel on a loop there, so their sum never settles";

/// A node of `system` on such a loop, and the cause.
pub fn find_in_system(system: &System, budget: &Budget) -> Result<Option<(u32, &'static str)>> {
    let mut allowed: Vec<_> = system.leaks.iter().map(|&leak| leak == 0.0).collect();
    if !allowed.iter().zip(&system.rewards).any(|(&allowed, &reward)| allowed && reward > 0.0) {
        return Ok(None);
    }
    let graph = system.graph();
    let loops = Predecessors::new(graph, &allowed).end_components(&mut allowed);
    let look_ahead = |row, values: &[f64]| system.value_of(row, values);
    find(graph, &system.rewards, &loops, &allowed, look_ahead, budget)
}

/// Fails if one of the end components `loops` of the model has such a loop.
pub fn refuse_model_loops(
    mdp: &Mdp,
    loops: &Components,
    allowed: &[bool],
    budget: &Budget,
) -> Result<()> {
    let bellman = super::bellman::Bellman::new(mdp, 1.0, true);
    let look_ahead = |choice, values: &[f64]| bellman.value_of(choice, values);
    match find(mdp.graph(), &mdp.rewards, loops, allowed, look_ahead, budget)? {
        Some((state, cause)) => {
            Err(Error::Unbounded { state: mdp.quoted_state(state as usize), cause })
        }
        None => Ok(()),
    }
}

/// The best mean reward of an end component lies between the least and the greatest change that a
/// look-ahead makes, and value iteration brings the two together. Half steps keep it from cycling.
fn find(
    graph: Graph,
    rewards: &[f64],
    loops: &Components,
    allowed: &[bool],
    look_ahead: impl Fn(usize, &[f64]) -> f64,
    budget: &Budget,
) -> Result<Option<(u32, &'static str)>> {
    let choices = |state: usize| graph.choices(state).filter(|&choice| allowed[choice]);
    let mut members: Vec<_> = (0..graph.states()).filter(|&s| loops.of_state[s] != NONE).collect();
    members.sort_by_key(|&state| loops.of_state[state]);
    let (mut values, mut changes) = (vec![0.0; graph.states()], Vec::new());
    for states in members.chunk_by(|&a, &b| loops.of_state[a] == loops.of_state[b]) {
        let earns = |state: &&usize| choices(**state).any(|choice| rewards[choice] > 0.0);
        let Some(&earner) = states.iter().find(earns) else { continue };
        let mut all_rewards = states.iter().flat_map(|&state| choices(state)).map(|c| rewards[c]);
        if all_rewards.all(|reward| reward >= 0.0) {
            return Ok(Some((earner as u32, GAINS)));
        }
        loop {
            let best =
                |state| choices(state).map(|c| look_ahead(c, &values)).fold(f64::MIN, f64::max);
            changes.clear();
            changes.extend(states.iter().map(|&state| best(state) - values[state]));
            let (mut low, mut high, mut size) = (f64::MAX, f64::MIN, 0.0_f64);
            for (&state, &change) in states.iter().zip(&changes) {
                values[state] += change / 2.0;
                (low, high, size) =
                    (low.min(change), high.max(change), size.max(values[state].abs()));
            }
            let noise = 1e-12 * size;
            if high < -noise {
                break;
            } else if low > noise {
                return Ok(Some((earner as u32, GAINS)));
            } else if high - low <= noise {
                return Ok(Some((earner as u32, CANCELS)));
            }
            budget.spend(states.len())?;
        }
    }
    Ok(None)
}

//! From a model to a [`System`], and from its solution back.
//!
//! The graph alone settles some states: goals, dead ends, and those that surely reach a goal when
//! that is all that counts. A set of states in which one can wander for free becomes a single node.
//! The nodes are ordered by component, and within one by their distance from its way out.

use markovite_plan::Budget;

use super::system::{System, Target};
use super::{Objective, Options, gain};
use crate::graph::{Components, Layers, NONE, Predecessors};
use crate::{Error, Mdp, Result};

pub struct Reduction<'a> {
    mdp: &'a Mdp<'a>,
    /// Each state's value, or NaN if it is the system's to find.
    values: Vec<f64>,
    /// The choice of each settled state.
    choices: Vec<u32>,
    node_of_state: Vec<u32>,
    /// The choice behind each row, or `NONE` for wandering for ever.
    origins: Vec<u32>,
    /// The choices that wander for free within a node, if there are any.
    free: Option<Vec<bool>>,
}

/// `estimates` come with a discount, and only guide the order.
pub fn reduce<'a>(
    mdp: &'a Mdp<'a>,
    estimates: Option<&[f64]>,
    options: &Options,
    budget: &Budget,
) -> Result<(System, Reduction<'a>)> {
    let (graph, states) = (mdp.graph(), mdp.states());
    let mut allowed = vec![true; mdp.rewards.len()];
    let mut values = vec![f64::NAN; states];
    for state in (0..states).filter(|&state| mdp.open_choices(state).is_empty()) {
        allowed[graph.choices(state)].fill(false);
        values[state] = 0.0;
    }
    let (choices, node_of_state) = (vec![NONE; states], vec![NONE; states]);
    let mut reduction =
        Reduction { mdp, values, choices, node_of_state, origins: Vec::new(), free: None };
    let predecessors = Predecessors::new(graph, &allowed);
    let (layers, components, wanders) = match estimates {
        Some(estimates) => {
            let components = graph.components(&allowed);
            let seeds = best_of_closed(mdp, &components, estimates);
            (predecessors.possibly(&seeds, &allowed), components, None)
        }
        None => {
            let (layers, wanders) = match options.objective {
                Objective::Probability => reduction.settle_probability(&predecessors, &mut allowed),
                objective => {
                    reduction.settle_total(objective, &predecessors, &mut allowed, budget)?
                }
            };
            (layers, graph.components(&allowed), wanders)
        }
    };
    drop(predecessors);
    let members = reduction.number_nodes(layers.order, &components, wanders.as_ref());
    let system = reduction.build(&members, &components, &allowed, options)?;
    if let Some((node, cause)) = gain::find_in_system(&system, budget)? {
        let state = members.iter().find(|&&state| reduction.node_of_state[state as usize] == node);
        return Err(reduction.unbounded(state.map_or(0, |&state| state as usize), cause));
    }
    Ok((system, reduction))
}

/// The most promising state of each component that has no way out.
fn best_of_closed(mdp: &Mdp, components: &Components, estimates: &[f64]) -> Vec<u32> {
    let (mut best, mut closed) = (vec![NONE; components.count], vec![true; components.count]);
    for (state, &own) in components.of_state.iter().enumerate() {
        let (best, closed) = (&mut best[own as usize], &mut closed[own as usize]);
        let stays = |&target: &u32| components.of_state[target as usize] == own;
        *closed = *closed && mdp.choices(state).all(|choice| choice.targets.iter().all(stays));
        if *best == NONE || estimates[state] > estimates[*best as usize] {
            *best = state as u32;
        }
    }
    best.into_iter().zip(closed).filter_map(|(state, closed)| closed.then_some(state)).collect()
}

impl Reduction<'_> {
    fn states_where(&self, test: impl Fn(usize) -> bool) -> Vec<u32> {
        (0..self.mdp.states()).filter(|&state| test(state)).map(|state| state as u32).collect()
    }

    fn settle_probability(
        &mut self,
        predecessors: &Predecessors,
        allowed: &mut [bool],
    ) -> (Layers, Option<Components>) {
        let mut safe = allowed.to_vec();
        let sure = predecessors.surely(&self.states_where(|s| self.mdp.is_goal(s)), &mut safe);
        self.steer(&sure, &safe);
        let layers = predecessors.possibly(&sure.order, allowed);
        for (state, &depth) in layers.depth.iter().enumerate() {
            if depth == 0 || depth == NONE {
                self.values[state] = f64::from(u8::from(depth == 0));
                allowed[self.mdp.graph().choices(state)].fill(false);
            }
        }
        (layers, self.find_wanders(predecessors, allowed.to_vec()))
    }

    fn settle_total(
        &mut self,
        objective: Objective,
        predecessors: &Predecessors,
        allowed: &mut [bool],
        budget: &Budget,
    ) -> Result<(Layers, Option<Components>)> {
        let mdp = self.mdp;
        let free = allowed.iter().zip(&*mdp.rewards).map(|(&a, &reward)| a && reward == 0.0);
        let wanders = self.find_wanders(predecessors, free.collect());
        let wandering = |state: usize| wanders.as_ref().is_some_and(|w| w.of_state[state] != NONE);
        let seeds = match objective {
            Objective::Cost => self.states_where(|state| mdp.is_goal(state)),
            _ => self.states_where(|state| self.values[state] == 0.0 || wandering(state)),
        };
        let before = (objective == Objective::Reward).then(|| allowed.to_vec());
        let layers = predecessors.surely(&seeds, allowed);
        let lost = self.states_where(|state| layers.depth[state] == NONE);
        lost.iter().for_each(|&state| self.values[state as usize] = f64::NEG_INFINITY);
        if let (Some(mut endless), Some(&first)) = (before, lost.first()) {
            // Minus infinity is right only if no loop among these states can gain.
            for state in self.states_where(|state| layers.depth[state] != NONE) {
                endless[mdp.graph().choices(state as usize)].fill(false);
            }
            let loops = predecessors.end_components(&mut endless);
            gain::refuse_model_loops(mdp, &loops, &endless, budget)?;
            if !mdp.has_goal() {
                return Err(self.unbounded(first as usize, "every policy risks losing for ever"));
            }
        }
        Ok((layers, wanders))
    }

    /// The end components of the choices in `free`.
    fn find_wanders(&mut self, within: &Predecessors, mut free: Vec<bool>) -> Option<Components> {
        let wanders = free.contains(&true).then(|| within.end_components(&mut free))?;
        self.free = free.contains(&true).then_some(free);
        Some(wanders)
    }

    /// Gives each state of `layers` but the seeds a choice that can get nearer to them. Any such
    /// policy arrives; taking the least expected depth keeps it from needing an age to.
    fn steer(&mut self, layers: &Layers, allowed: &[bool]) {
        let depth = |state: u32| layers.depth[state as usize];
        for &state in layers.order.iter().filter(|&&state| depth(state) > 0) {
            let mut least = f64::INFINITY;
            for number in self.mdp.open_choices(state as usize).filter(|&choice| allowed[choice]) {
                let choice = self.mdp.numbered_choice(state as usize, number);
                let mean: f64 = choice.outcomes().map(|(to, p)| p * f64::from(depth(to))).sum();
                if mean < least && choice.targets.iter().any(|&to| depth(to) < depth(state)) {
                    (least, self.choices[state as usize]) = (mean, number as u32);
                }
            }
        }
    }

    /// Numbers the nodes, and returns the unsettled states in the order of their nodes.
    fn number_nodes(
        &mut self,
        mut members: Vec<u32>,
        components: &Components,
        wanders: Option<&Components>,
    ) -> Vec<u32> {
        members.retain(|&state| self.values[state as usize].is_nan());
        members.sort_by_key(|&state| components.of_state[state as usize]);
        let mut node_of_wander = vec![NONE; wanders.map_or(0, |wanders| wanders.count)];
        let mut nodes = 0;
        for &state in &members {
            let mut alone = NONE;
            let wander = wanders.map_or(NONE, |wanders| wanders.of_state[state as usize]);
            let node = node_of_wander.get_mut(wander as usize).unwrap_or(&mut alone);
            if *node == NONE {
                (*node, nodes) = (nodes, nodes + 1);
            }
            self.node_of_state[state as usize] = *node;
        }
        if (nodes as usize) < members.len() {
            members.sort_by_key(|&state| self.node_of_state[state as usize]);
        }
        members
    }

    fn build(
        &mut self,
        members: &[u32],
        components: &Components,
        allowed: &[bool],
        options: &Options,
    ) -> Result<System> {
        let (mdp, discount) = (self.mdp, options.discount);
        let mut system = System::with_capacity(members.len(), allowed.len(), mdp.transitions());
        let mut origins = Vec::with_capacity(allowed.len());
        let node_of = |state: u32| self.node_of_state[state as usize];
        let target = |state: u32| match node_of(state) {
            NONE => Target::Known(self.values[state as usize]),
            node => Target::Node(node),
        };
        let component_of = |state: &u32| components.of_state[*state as usize];
        for component in members.chunk_by(|a, b| component_of(a) == component_of(b)) {
            for node in component.chunk_by(|&a, &b| node_of(a) == node_of(b)) {
                let mut can_wander = false;
                for state in node.iter().map(|&state| state as usize) {
                    for number in mdp.graph().choices(state).filter(|&choice| allowed[choice]) {
                        let choice = mdp.numbered_choice(state, number);
                        let counts = options.objective != Objective::Probability;
                        let reward = if counts { choice.reward } else { 0.0 };
                        let outcomes = choice.outcomes().map(|(to, p)| (target(to), discount * p));
                        if system.push_row(reward, 1.0 - discount, outcomes) {
                            origins.push(number as u32);
                        } else if reward > 0.0 {
                            return Err(self.unbounded(state, gain::GAINS));
                        } else {
                            can_wander |= reward == 0.0;
                        }
                    }
                }
                if can_wander && options.objective == Objective::Reward {
                    system.push_row(0.0, 1.0, std::iter::empty());
                    origins.push(NONE);
                }
                system.end_node();
            }
            system.end_component();
        }
        self.origins = origins;
        Ok(system)
    }

    fn unbounded(&self, state: usize, cause: &'static str) -> Error {
        Error::Unbounded { state: self.mdp.quoted_state(state), cause }
    }

    /// The value and the choice of each state, from the value and the row of each node.
    pub fn expand(mut self, values: &[f64], rows: &[u32]) -> (Vec<f64>, Vec<u32>) {
        let (mdp, free) = (self.mdp, self.free.take());
        let mut exits = Vec::new();
        for (state, &node) in self.node_of_state.iter().enumerate() {
            let mut own = mdp.open_choices(state);
            if node != NONE {
                self.values[state] = values[node as usize];
                let choice = self.origins[rows[node as usize] as usize];
                if own.contains(&(choice as usize)) {
                    self.choices[state] = choice;
                    exits.push(state as u32);
                }
            }
            if self.choices[state] == NONE {
                // Wander, unless steered below; in a lost state any choice is as good as another.
                let wander = free.as_ref().and_then(|free| own.clone().find(|&c| free[c]));
                self.choices[state] = wander.or(own.next()).map_or(NONE, |choice| choice as u32);
            }
        }
        if let Some(free) = free {
            self.steer(&Predecessors::new(mdp.graph(), &free).possibly(&exits, &free), &free);
        }
        (self.values, self.choices)
    }
}

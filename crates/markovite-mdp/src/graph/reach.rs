//! Which states can reach a set, possibly or surely.

use super::{Graph, NONE};

/// The graph reversed. Questions may allow only choices that were allowed when it was made.
pub struct Predecessors<'a> {
    pub(super) graph: Graph<'a>,
    starts: Vec<u32>,
    /// The choices that lead to each state from another, each with its own state.
    arrivals: Vec<[u32; 2]>,
}

/// The result of a backward breadth-first search.
pub struct Layers {
    /// The states that can reach a seed, the nearest first.
    pub order: Vec<u32>,
    /// The fewest steps from each state to a seed, or `NONE`.
    pub depth: Vec<u32>,
}

impl<'a> Predecessors<'a> {
    pub fn new(graph: Graph<'a>, allowed: &[bool]) -> Self {
        fn each_arrival(graph: Graph, allowed: &[bool], mut visit: impl FnMut(usize, [u32; 2])) {
            for state in 0..graph.states() {
                for choice in graph.choices(state).filter(|&choice| allowed[choice]) {
                    for &target in graph.successors(choice) {
                        if target as usize != state {
                            visit(target as usize, [choice as u32, state as u32]);
                        }
                    }
                }
            }
        }
        // Shifted by one, so that filling each list moves its start to its end.
        let mut starts = vec![0; graph.states() + 2];
        each_arrival(graph, allowed, |target, _| starts[target + 2] += 1);
        (2..starts.len()).for_each(|state| starts[state] += starts[state - 1]);
        let mut arrivals = vec![[0; 2]; starts[graph.states() + 1] as usize];
        each_arrival(graph, allowed, |target, arrival| {
            arrivals[starts[target + 1] as usize] = arrival;
            starts[target + 1] += 1;
        });
        Self { graph, starts, arrivals }
    }

    #[inline]
    pub fn arrivals_at(&self, state: u32) -> &[[u32; 2]] {
        let state = state as usize;
        &self.arrivals[self.starts[state] as usize..self.starts[state + 1] as usize]
    }

    /// The states that reach a seed with some probability.
    pub fn possibly(&self, seeds: &[u32], allowed: &[bool]) -> Layers {
        let mut depth = vec![NONE; self.graph.states()];
        seeds.iter().for_each(|&seed| depth[seed as usize] = 0);
        let mut order = seeds.to_vec();
        let mut done = 0;
        while let Some(&reached) = order.get(done) {
            done += 1;
            for &[choice, state] in self.arrivals_at(reached) {
                if depth[state as usize] == NONE && allowed[choice as usize] {
                    depth[state as usize] = depth[reached as usize] + 1;
                    order.push(state);
                }
            }
        }
        Layers { order, depth }
    }

    /// The states from which some policy reaches a seed with probability 1. Choices that risk any
    /// other state are no longer allowed.
    pub fn surely(&self, seeds: &[u32], allowed: &mut [bool]) -> Layers {
        let mut layers = self.possibly(seeds, allowed);
        let states = self.graph.states();
        if layers.order.len() == states {
            return layers;
        }
        let mut moving = self.count_moving(allowed);
        let mut handled = vec![false; states];
        loop {
            let is_new = |&state: &usize| layers.depth[state] == NONE && !handled[state];
            let mut lost: Vec<_> = (0..states).filter(is_new).map(|state| state as u32).collect();
            if lost.is_empty() {
                return layers;
            }
            for &state in &lost {
                handled[state as usize] = true;
                allowed[self.graph.choices(state as usize)].fill(false);
            }
            self.cut_off(&mut lost, &mut moving, allowed, |state| layers.depth[state] == 0);
            layers = self.possibly(seeds, allowed);
        }
    }

    /// For each state, how many allowed choices can leave it.
    pub(super) fn count_moving(&self, allowed: &[bool]) -> Vec<u32> {
        let count = |state| {
            let moves = |&choice: &usize| allowed[choice] && self.graph.moves(state, choice);
            self.graph.choices(state).filter(moves).count() as u32
        };
        (0..self.graph.states()).map(count).collect()
    }

    /// Forbids the choices that lead into `states`, and then those into any state that this leaves
    /// unable to move, unless it is spared. Without the cascade a chain would take quadratic time.
    pub(super) fn cut_off(
        &self,
        states: &mut Vec<u32>,
        moving: &mut [u32],
        allowed: &mut [bool],
        spared: impl Fn(usize) -> bool,
    ) {
        while let Some(cut) = states.pop() {
            for &[choice, state] in self.arrivals_at(cut) {
                if std::mem::take(&mut allowed[choice as usize]) {
                    moving[state as usize] -= 1;
                    if moving[state as usize] == 0 && !spared(state as usize) {
                        states.push(state);
                    }
                }
            }
        }
    }
}

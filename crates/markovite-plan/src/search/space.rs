//! The states that a search has met, each stored once, and the way to each.

use crate::tuples::TupleSet;

/// An action taken in a state.
#[derive(Clone, Copy, Default)]
pub(super) struct Edge {
    pub parent: u32,
    pub action: u32,
}

/// The start is state 0.
pub(super) struct Space {
    pub states: TupleSet<u64>,
    pub edges: Vec<Edge>,
}

impl Space {
    pub fn new(start: &[u64]) -> Self {
        let mut space = Self { states: TupleSet::default(), edges: Vec::new() };
        space.insert(start, Edge::default());
        space
    }

    /// Returns the state's number, and whether it is new. A known state keeps its edge.
    #[inline]
    pub fn insert(&mut self, state: &[u64], edge: Edge) -> (u32, bool) {
        let (number, new) = self.states.insert(state);
        if new {
            self.edges.push(edge);
        }
        (number, new)
    }

    /// The actions that lead from the start to `state`.
    pub fn path(&self, mut state: u32) -> Vec<u32> {
        let mut actions = Vec::new();
        while state != 0 {
            let edge = self.edges[state as usize];
            actions.push(edge.action);
            state = edge.parent;
        }
        actions.reverse();
        actions
    }

    pub fn bytes(&self) -> usize {
        self.states.bytes() + size_of_val(&self.edges[..])
    }
}

//! Novelty (Lipovetzky and Geffner): is there anything new in a state, among those as far from
//! the goal?

use crate::ground::state;

/// A table of pairs takes facts² bits for each distance, so larger tasks count single facts only.
const MAX_FACTS_FOR_PAIRS: usize = 1500;

pub(super) struct Novelty {
    facts: usize,
    /// For each distance: the facts seen, then for each fact those seen together with it.
    seen: Vec<Vec<u64>>,
    bytes: usize,
}

impl Novelty {
    pub fn new(facts: usize) -> Self {
        Self { facts, seen: Vec::new(), bytes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Records the state, and returns 1 if it has a new fact, 2 if a new pair, and else 3.
    pub fn record(&mut self, state: &[u64], distance: u32) -> u32 {
        let distance = distance as usize;
        let pairs = self.facts <= MAX_FACTS_FOR_PAIRS;
        self.seen.resize(self.seen.len().max(distance + 1), Vec::new());
        let seen = &mut self.seen[distance];
        if seen.is_empty() {
            *seen = vec![0; state.len() * if pairs { 1 + self.facts } else { 1 }];
            self.bytes += size_of_val(&seen[..]);
        }
        let mut merge = |row: usize| {
            let words = seen[row * state.len()..].iter_mut().zip(state);
            words.fold(0, |new, (seen, &word)| new | word & !std::mem::replace(seen, *seen | word))
                != 0
        };
        let new_fact = merge(0);
        let new_pairs = if pairs {
            state::facts(state).filter(|&fact| merge(1 + fact as usize)).count()
        } else {
            0
        };
        if new_fact {
            1
        } else if new_pairs > 0 {
            2
        } else {
            3
        }
    }
}

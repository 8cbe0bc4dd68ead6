//! The expected counts, in the user's states.

use crate::{Inference, Result};

/// What is expected of the hidden states, given the data. Sequences count by their weights.
#[derive(Debug, Clone, PartialEq)]
pub struct Counts {
    /// How often each state is that of a sequence's first step.
    pub starts: Vec<f64>,
    /// The steps in each state.
    pub visits: Vec<f64>,
    /// The moves from one step to the next, as a states x states matrix.
    pub transitions: Vec<f64>,
}

impl Inference<'_> {
    /// The expected starts, visits and moves, over all sequences.
    pub fn counts(&self) -> Result<Counts> {
        let (problem, states, inner) = (&self.problem, self.states(), self.statistics()?);
        let folded = |inner: &[f64]| {
            let mut sums = vec![0.0; states];
            inner
                .iter()
                .enumerate()
                .for_each(|(at, count)| sums[problem.visible_state(at)] += count);
            sums
        };
        let mut transitions = vec![0.0; states * states];
        let entries = problem.moves.fixed().into_iter().flat_map(|moves| moves.entries());
        for ((from, to, _), count) in entries.zip(&inner.transitions) {
            transitions[problem.visible_state(from) * states + problem.visible_state(to)] += count;
        }
        Ok(Counts { starts: folded(&inner.start), visits: folded(&inner.visits), transitions })
    }
}

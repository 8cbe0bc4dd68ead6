//! What can be known of a model without its numbers. A mask over the choices, `allowed`, says
//! which of them a question may use.

mod components;
mod reach;

use std::ops::Range;

pub use components::Components;
pub use reach::{Layers, Predecessors};

/// No state, choice or component.
pub const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Graph<'a> {
    pub choice_starts: &'a [u32],
    pub entry_starts: &'a [u32],
    pub targets: &'a [u32],
}

impl<'a> Graph<'a> {
    pub fn states(&self) -> usize {
        self.choice_starts.len() - 1
    }

    #[inline]
    pub fn choices(&self, state: usize) -> Range<usize> {
        self.choice_starts[state] as usize..self.choice_starts[state + 1] as usize
    }

    #[inline]
    pub fn entries(&self, choice: usize) -> Range<usize> {
        self.entry_starts[choice] as usize..self.entry_starts[choice + 1] as usize
    }

    #[inline]
    pub fn successors(&self, choice: usize) -> &'a [u32] {
        &self.targets[self.entries(choice)]
    }

    /// Whether `choice` can lead anywhere but back to `state`.
    #[inline]
    fn moves(&self, state: usize, choice: usize) -> bool {
        self.successors(choice).iter().any(|&target| target as usize != state)
    }
}

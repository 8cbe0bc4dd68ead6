//! Answers that are too large for memory, handed over a stretch at a time.

use crate::kernel::{Job, Output, Problem};
use crate::{Inference, Result};

/// Each query calls `put` with where a stretch begins in the whole answer, and with its contents.
/// Stretches come in any order and from any thread, and a later one replaces an earlier one. Together
/// with [`crate::Values::Stored`], this needs no memory that grows with the data. It runs on the CPU.
impl Inference<'_> {
    /// Like [`Self::decode_into`].
    pub fn decode_to(&self, put: &(dyn Fn(usize, &[usize]) + Sync)) -> Result<f64> {
        let states = |first, words: &[f64]| match self.problem.visible {
            None => put(first, bytemuck::cast_slice(words)),
            Some(visible) => {
                let shown = |word: &f64| visible.of[word.to_bits() as usize];
                put(first, &words.iter().map(shown).collect::<Vec<_>>());
            }
        };
        self.total(Job::Decode(&Output::to(&states)))
    }

    /// Like [`Self::smooth_into`].
    pub fn smooth_to(&self, put: &(dyn Fn(usize, &[f64]) + Sync)) -> Result<f64> {
        self.total(Job::Smooth(&Output::to(put)))
    }

    /// Like [`Self::filter_into`].
    pub fn filter_to(&self, put: &(dyn Fn(usize, &[f64]) + Sync)) -> Result<f64> {
        Self::new(Problem { end: None, ..self.problem }).total(Job::Filter(&Output::to(put)))
    }
}

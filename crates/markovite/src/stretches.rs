//! Answers that are too large for memory, handed over a stretch at a time.

use std::borrow::Cow;
use std::ops::Range;

use crate::kernel::{self, Job, Output, Problem};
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

    /// Like [`Self::likeliest_states_into`], but it returns the log-likelihood.
    pub fn likeliest_states_to(&self, put: &(dyn Fn(usize, &[usize]) + Sync)) -> Result<f64> {
        let states = |first, words: &[f64]| put(first, bytemuck::cast_slice(words));
        self.total(Job::Likeliest(&Output::to(&states)))
    }

    /// Like [`Self::path_log_probability`], for a path that these queries have given. Unless the
    /// chain is of the first order, that takes 12 bytes of memory a step.
    pub fn stretches_log_probability(
        &self,
        stretch: &(dyn Fn(Range<usize>) -> Cow<'static, [usize]> + Sync),
    ) -> Result<f64> {
        match self.scores_paths_directly() {
            true => kernel::score_stretches(&self.problem, stretch),
            false => self.path_log_probability(&stretch(0..self.problem.data.rows())),
        }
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

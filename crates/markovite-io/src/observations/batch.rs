//! Going through the rows of observations, whether they are in memory or must be read again.

use std::borrow::Cow;
use std::ops::Range;

use super::Observations;
use super::stored::Run;
use crate::{Answer, Error, Result};

/// Some consecutive rows. Observations that are in memory are one batch.
pub struct Batch<'a> {
    /// The rows, as observations of their own, whose steps count from 0.
    pub observations: &'a Observations,
    /// The index of its first input among all.
    pub(crate) file: usize,
    /// Where its sequences are among all, unless it is all of them.
    pub(super) runs: Option<&'a [Run]>,
}

impl Observations {
    /// Calls `visit` with each batch, in the order of the rows.
    pub fn each_batch<E: From<Error>>(
        &self,
        mut visit: impl FnMut(Batch) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let Some(stored) = &self.stored else {
            return visit(Batch { observations: self, file: 0, runs: None });
        };
        let mut outcome = Ok(());
        stored.read_again(&mut |batch| {
            outcome = visit(batch);
            outcome.is_ok()
        })?;
        outcome
    }
}

impl Batch<'_> {
    /// Each sequence's steps here, and its place in all of the data.
    pub(crate) fn sequences(&self) -> impl Iterator<Item = (Range<usize>, Run)> {
        self.observations.sequences().enumerate().map(|(sequence, steps)| {
            let own = Run { sequence, start: steps.start, len: steps.len() };
            (steps, self.runs.map_or(own, |runs| runs[sequence]))
        })
    }

    /// The state at each of its steps.
    pub fn path<'a>(&self, answer: &'a Answer) -> Result<Cow<'a, [usize]>> {
        self.gather(|steps| answer.states(steps))
    }

    /// A row of probabilities for each of its steps.
    pub fn probabilities<'a>(&self, answer: &'a Answer) -> Result<Cow<'a, [f64]>> {
        self.gather(|steps| answer.probabilities(steps))
    }

    fn gather<'a, T: Clone>(
        &self,
        read: impl Fn(Range<usize>) -> Result<Cow<'a, [T]>>,
    ) -> Result<Cow<'a, [T]>> {
        let Some(runs) = self.runs else { return read(0..self.observations.steps()) };
        let stretches = runs.chunk_by(|a, b| a.steps().end == b.start);
        let mut parts = stretches.map(|runs| read(runs[0].start..runs[runs.len() - 1].steps().end));
        let first = parts.next().expect("a batch has rows")?;
        parts.try_fold(first, |mut all, part| {
            all.to_mut().extend_from_slice(&part?);
            Ok(all)
        })
    }
}

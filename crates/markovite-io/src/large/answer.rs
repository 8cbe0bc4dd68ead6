//! A path or a table of probabilities, in a file.

use std::fs::File;
use std::ops::Range;

use markovite::{Data, Engine, Hmm};

use super::scatter::Scatter;
use super::spill::Spill;
use crate::Result;

/// A question whose answer has something for each step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Question {
    /// The likeliest path: a byte for each step, or two if there are more than 256 states.
    Decode,
    /// Smoothed probabilities: a double for each step and state.
    Smooth,
    /// Filtered probabilities, likewise.
    Filter,
}

/// The answer to a [`Question`].
pub struct StoredAnswer {
    /// The path's log-probability, or the log-likelihood.
    pub log: f64,
    spill: Spill,
    step_bytes: usize,
}

impl StoredAnswer {
    /// Puts the answer in `file`, which is empty, or else in a temporary one. The outer error is
    /// the file's, and the inner one is the core's.
    pub fn new(
        question: Question,
        (model, data, engine): (&Hmm, &Data, Engine),
        file: Option<File>,
    ) -> Result<markovite::Result<Self>> {
        let step_bytes = match question {
            Question::Decode => 1 + usize::from(model.states() > 256),
            _ => 8 * model.states(),
        };
        let len = data.rows() * step_bytes;
        let spill = file.map_or_else(|| Spill::zeroed(len), |file| Spill::in_file(file, len))?;
        let scatter = Scatter::new(spill, engine.threads());
        let narrow = |first: usize, states: &[usize]| {
            scatter.put(first, states.len(), |done, out| {
                out.iter_mut().zip(&states[done..]).for_each(|(out, &state)| *out = state as u8);
            });
        };
        let wide = |first: usize, states: &[usize]| {
            scatter.put(2 * first, 2 * states.len(), |done, out| {
                let pairs = out.as_chunks_mut().0.iter_mut().zip(&states[done / 2..]);
                pairs.for_each(|(out, &state)| *out = (state as u16).to_ne_bytes());
            });
        };
        let floats = |first: usize, values: &[f64]| {
            let bytes: &[u8] = bytemuck::cast_slice(values);
            scatter.put(8 * first, bytes.len(), |done, out| {
                out.copy_from_slice(&bytes[done..][..out.len()]);
            });
        };
        let log = model.on(data).map(|on| on.using(engine)).and_then(|on| match question {
            Question::Decode if step_bytes == 1 => on.decode_to(&narrow),
            Question::Decode => on.decode_to(&wide),
            Question::Smooth => on.smooth_to(&floats),
            Question::Filter => on.filter_to(&floats),
        });
        let spill = scatter.finish()?;
        Ok(log.map(|log| Self { log, spill, step_bytes }))
    }

    /// Visits the probabilities at one step. [`Self::check`] says whether they could be read.
    #[inline]
    pub fn probabilities(&self, step: usize, mut visit: impl FnMut(f64)) {
        let (states, mut some) = (self.step_bytes / 8, [0.0; 8]);
        for first in (0..states).step_by(8) {
            let some = &mut some[..(states - first).min(8)];
            self.spill.floats(step * states + first, some);
            some.iter().copied().for_each(&mut visit);
        }
    }

    /// The first failure to read the file, if there has been one.
    pub fn check(&self) -> Result<()> {
        self.spill.check()
    }

    /// Appends the path's states at these steps.
    pub fn states(&self, steps: Range<usize>, out: &mut Vec<u16>) -> Result<()> {
        let mut bytes = vec![0; steps.len() * self.step_bytes];
        self.spill.read(steps.start * self.step_bytes, &mut bytes);
        match self.step_bytes {
            1 => out.extend(bytes.iter().map(|&state| u16::from(state))),
            _ => out.extend(bytes.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair))),
        }
        self.check()
    }
}

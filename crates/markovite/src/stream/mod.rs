//! Answers for observations as they arrive: [`Filter`], [`FixedLag`] and [`OnlineViterbi`].
//!
//! Each takes one observation with `push`, or several rows with `extend`. An observation that is
//! not valid, or is impossible, is an error and changes nothing: the rows before it have been
//! taken and answered, and the stream can go on. The error's position counts from the stream's
//! start, and its row from the call's.

mod filter;
mod lag;
mod viterbi;

pub use filter::{Filter, FilterState};
pub use lag::FixedLag;
pub use viterbi::OnlineViterbi;

use std::ops::Range;
use std::sync::Arc;

use crate::kernel::LANES;
use crate::stepwise::{Likelihoods, Step};
use crate::{Data, Engine, Error, Hmm, Result, Values, check};

/// What the streams share: the model, and the way from observations to its likelihoods.
#[derive(Debug, Clone)]
struct Intake {
    model: Arc<Hmm>,
    likelihoods: Likelihoods,
    values: Vec<f64>,
    steps: usize,
}

impl Intake {
    fn new(model: Arc<Hmm>, engine: Engine) -> Self {
        let likelihoods = Likelihoods::new(model.lowered().source, engine.level);
        Self { values: vec![0.0; LANES * model.width()], model, likelihoods, steps: 0 }
    }

    fn rows(&self, values: Values) -> Result<usize> {
        Ok(Data::new(values, self.model.width())?.rows())
    }

    /// Gives `take` the likelihoods of one observation. It says whether that was possible.
    #[inline]
    fn one(&mut self, observation: &[f64], take: impl FnOnce(Step) -> bool) -> Result<()> {
        let source = self.model.lowered().source;
        if observation.len() * LANES != self.values.len() {
            check::length("observation", observation.len(), self.model.width())?;
        }
        if let Some(objection) = source.support().objection(observation) {
            return Err(self.refusal(0, objection));
        }
        self.likelihoods.compute(source, observation, 1);
        if !take(self.likelihoods.step(0)) {
            return Err(self.impossible(0));
        }
        self.steps += 1;
        Ok(())
    }

    /// The same for each of `rows`, whose number `take` gets too.
    fn each(
        &mut self,
        values: Values,
        rows: Range<usize>,
        mut take: impl FnMut(usize, Step) -> Result<bool>,
    ) -> Result<()> {
        let (source, width) = (self.model.lowered().source, self.model.width());
        for first in rows.clone().step_by(LANES) {
            let count = LANES.min(rows.end - first);
            let block = &mut self.values[..count * width];
            values.read(first * width, block);
            let objection = |(at, row)| Some((at, source.support().objection(row)?));
            let fault = block.chunks_exact(width).enumerate().find_map(objection);
            let valid = fault.as_ref().map_or(count, |fault| fault.0);
            if valid > 0 {
                self.likelihoods.compute(source, block, valid);
            }
            for step in 0..valid {
                if !take(first + step, self.likelihoods.step(step))? {
                    return Err(self.impossible(first + step));
                }
                self.steps += 1;
            }
            if let Some((at, objection)) = fault {
                return Err(self.refusal(first + at, objection));
            }
        }
        Ok(())
    }

    #[cold]
    fn refusal(&self, row: usize, (column, cause): (usize, String)) -> Error {
        Error::Observation { sequence: 0, position: self.steps, row, column, cause }
    }

    #[cold]
    fn impossible(&self, row: usize) -> Error {
        Error::Impossible { sequence: 0, position: self.steps, row }
    }

    fn cannot_end(&self) -> Error {
        let cause = format!("no state that step {} can be in may end a sequence", self.steps);
        Error::invalid("data", cause)
    }
}

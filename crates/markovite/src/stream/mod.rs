//! Answers for observations as they arrive: [`Filter`], [`FixedLag`] and [`OnlineViterbi`].
//!
//! Each takes one observation with `push`, or several rows with `extend`. An observation that is
//! not valid, or is impossible, is an error and changes nothing: the rows before it have been
//! taken and answered, and the stream can go on. The error's position counts from the stream's
//! start, and its row from the call's.
//!
//! A stream remembers the rows that lags refer to. So, unlike [`Data`], its rows have no columns for
//! the lags of an autoregression, and a lagged covariate is given with the row that it belongs to.

mod block;
mod filter;
mod lag;
mod memory;
mod viterbi;

pub use filter::{Filter, FilterState};
pub use lag::FixedLag;
pub use viterbi::OnlineViterbi;

use std::ops::Range;
use std::sync::Arc;

use self::memory::Memory;
use crate::kernel::LANES;
use crate::stepwise::{Likelihoods, Quadratics, Step, Steps};
use crate::{Data, Emission, Engine, Error, Hmm, Result, Values, check};

/// A quicker way to one observation's likelihoods than the family's own, which fills sixteen lanes.
#[derive(Debug)]
enum Shortcut {
    Symbols(Steps),
    Gaussian(Quadratics),
    None,
}

/// What the streams share: the model, and the way from observations to its likelihoods.
#[derive(Debug, Clone)]
struct Intake {
    model: Arc<Hmm>,
    likelihoods: Likelihoods,
    shortcut: Arc<Shortcut>,
    memory: Option<Memory>,
    /// The columns that are given.
    width: usize,
    values: Vec<f64>,
    steps: usize,
}

impl Intake {
    fn new(model: Arc<Hmm>, engine: Engine) -> Self {
        let source = model.lowered().source;
        let shortcut = match model.emission() {
            Emission::Gaussian(family) if model.emission().states() == source.states() => {
                family.diagonal_parts().map(Quadratics::new).map(Shortcut::Gaussian)
            }
            _ => Steps::of_symbols(source, engine.level).map(Shortcut::Symbols),
        };
        Self {
            likelihoods: Likelihoods::new(source, engine.level),
            shortcut: Arc::new(shortcut.unwrap_or(Shortcut::None)),
            memory: Memory::new(&model),
            width: model.width() - model.emission().kind().lags().len(),
            values: vec![0.0; LANES * model.width()],
            model,
            steps: 0,
        }
    }

    fn rows(&self, values: Values) -> Result<usize> {
        Ok(Data::new(values, self.width)?.rows())
    }

    /// Gives `take` the likelihoods of one observation, which is `row` of the call. It says whether
    /// that was possible.
    #[inline]
    fn one(
        &mut self,
        observation: &[f64],
        row: usize,
        take: impl FnOnce(Step) -> bool,
    ) -> Result<()> {
        if observation.len() != self.width {
            check::length("observation", observation.len(), self.width)?;
        }
        let step = match &*self.shortcut {
            Shortcut::Symbols(table) => table.of_symbol(observation[0]),
            Shortcut::Gaussian(family) => self.likelihoods.of_quadratics(family, observation),
            Shortcut::None => None,
        };
        let possible = match step {
            Some(step) => take(step),
            None => take(self.by_family(observation, row)?),
        };
        if !possible {
            return Err(self.impossible(row));
        }
        if let Some(memory) = &mut self.memory {
            memory.remember(observation, self.steps == 0);
        }
        self.steps += 1;
        Ok(())
    }

    fn by_family(&mut self, observation: &[f64], row: usize) -> Result<Step<'_>> {
        let source = self.model.lowered().source;
        let whole = self.memory.as_ref().map_or(observation, |memory| {
            let whole = &mut self.values[..source.width()];
            memory.complete(observation, self.steps == 0, whole);
            whole
        });
        if let Some(objection) = source.support().objection(whole) {
            return Err(self.refusal(row, objection));
        }
        self.likelihoods.compute(source, whole, 1);
        Ok(self.likelihoods.step(0))
    }

    /// The same for each of `rows`, whose number `take` gets too.
    fn each(
        &mut self,
        values: Values,
        rows: Range<usize>,
        mut take: impl FnMut(usize, Step) -> bool,
    ) -> Result<()> {
        let (source, width) = (self.model.lowered().source, self.width);
        if self.memory.is_some() {
            let mut observation = vec![0.0; width];
            return rows.into_iter().try_for_each(|row| {
                values.read(row * width, &mut observation);
                self.one(&observation, row, |step| take(row, step))
            });
        }
        let support = source.support();
        for first in rows.clone().step_by(LANES) {
            let count = LANES.min(rows.end - first);
            let block = &mut self.values[..count * width];
            values.read(first * width, block);
            let objection = |(at, row)| Some((at, support.objection(row)?));
            let fault = block.chunks_exact(width).enumerate().find_map(objection);
            let valid = fault.as_ref().map_or(count, |fault| fault.0);
            if valid > 0 {
                self.likelihoods.compute(source, block, valid);
            }
            for step in 0..valid {
                if !take(first + step, self.likelihoods.step(step)) {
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

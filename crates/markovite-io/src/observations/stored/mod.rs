//! Observations whose values are in a temporary file, and whose text is read again when needed.

mod gather;
mod history;
mod ledger;
mod recipe;

use std::ops::Range;

use markovite::{Engine, FitOptions};

pub(super) use self::gather::read;
use self::recipe::Recipe;
use super::keys::Keys;
use super::{Batch, Observations};
use crate::large::Halt;
use crate::large::values::SpilledValues;
use crate::{Memory, Place, Result};

/// The part of one sequence that is in one batch.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Run {
    pub sequence: usize,
    /// Its first step among all of the data's.
    pub start: usize,
    pub len: usize,
}

impl Run {
    pub fn steps(&self) -> Range<usize> {
        self.start..self.start + self.len
    }
}

pub(crate) struct Stored {
    recipe: Recipe,
    pub(super) values: SpilledValues,
    /// For each batch, a run for each of its sequences.
    runs: Vec<Vec<Run>>,
    pub(super) keys: Keys,
}

impl Stored {
    /// Reads the input again, for as long as `visit` returns true.
    pub(super) fn read_again(&self, visit: &mut dyn FnMut(Batch) -> bool) -> Result<()> {
        let changed = || Place::default().error("the data changed while it was being read");
        let mut runs = self.runs.iter();
        let outcome = self.recipe.each_input(&mut |drawer, file, input, _| {
            let observations = &drawer.draw(vec![input], Vec::new())?;
            let lengths = || observations.sequences().map(|steps| steps.len());
            let same = |runs: &&Vec<Run>| runs.iter().map(|run| run.len).eq(lengths());
            let runs = Some(&runs.next().filter(same).ok_or_else(changed)?[..]);
            if visit(Batch { observations, file, runs }) { Ok(()) } else { Err(Halt::Enough) }
        });
        match outcome {
            Ok(()) if runs.len() == 0 => Ok(()),
            Err(Halt::Enough) => Ok(()),
            Err(Halt::Fault(error)) => Err(error),
            _ => Err(changed()),
        }
    }

    pub(super) fn place(&self, step: usize, column: Option<usize>) -> Place {
        let mut found = None;
        let mut seek = |batch: Batch| {
            let holder = batch.sequences().find(|(_, run)| run.steps().contains(&step));
            found = holder
                .map(|(own, run)| batch.observations.place(own.start + step - run.start, column));
            found.is_none()
        };
        self.read_again(&mut seek).ok().and(found).unwrap_or_default()
    }
}

impl Observations {
    /// The limit on memory, if it has put the values in a temporary file. Then the input's other
    /// columns are at hand only a [`Batch`] at a time.
    pub(crate) fn memory(&self) -> Option<Memory> {
        self.stored.as_ref().map(|stored| stored.recipe.options.memory)
    }

    /// `engine`, with no more threads than the limit on memory allows for stored data.
    pub fn engine(&self, engine: Engine) -> Engine {
        self.memory().map_or(engine, |memory| memory.engine(engine))
    }

    /// Refuses a `job` on stored data that needs so many `bytes` beside it.
    pub(super) fn check_bytes(&self, job: impl std::fmt::Display, bytes: usize) -> Result<()> {
        let Some(memory) = self.memory().filter(|memory| bytes > memory.bytes()) else {
            return Ok(());
        };
        Err(Place::default().error(format!(
            "on {} steps, {job} would need about {} MiB of memory, which is more than {memory}; \
             allow more with --memory",
            self.steps(),
            bytes >> 20,
        )))
    }

    /// Refuses a job on stored data for which a model of so many `states` needs too much memory:
    /// the kernels keep four messages for each piece, and have shorter pieces with more states.
    pub fn check_room(&self, states: usize) -> Result<()> {
        if self.stored.is_none() {
            return Ok(());
        }
        let piece = ((128 << 10) / states).max(512);
        let in_long_sequences: usize = self.sequences().map(|steps| steps.len() / piece).sum();
        self.check_bytes(
            format_args!("{states} states"),
            in_long_sequences * (32 * states + 64) * 2,
        )
    }

    /// Likewise for a fit.
    pub fn check_room_to_fit(&self, options: &FitOptions) -> Result<()> {
        if options.form.durations.is_some() && options.form.longest.is_none() {
            self.check_bytes("--durations without --longest", 12 * self.steps())?;
        }
        self.check_room(*options.states.end())
    }
}

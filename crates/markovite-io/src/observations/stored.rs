//! Observations whose values are in a temporary file, and whose text is read again when needed.

use std::ops::Range;
use std::sync::Arc;

use markovite::{EmissionSpec, Engine, Hmm};

use super::roles::Purpose;
use super::{Files, Observations, Selection, names_of};
use crate::large::batches::each_table;
use crate::large::origin::Origin;
use crate::large::spill::SpilledValues;
use crate::large::{Flow, Halt};
use crate::{Error, Place, Result, Table};

/// How the batches are made, the same way each time.
pub(super) struct Recipe {
    pub files: Files,
    pub origins: Vec<Origin>,
    model: Option<Hmm>,
    family: Option<EmissionSpec>,
}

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
    pub(super) recipe: Arc<Recipe>,
    pub(super) values: SpilledValues,
    /// For each batch, a run for each of its sequences.
    pub(crate) runs: Vec<Vec<Run>>,
    /// The columns that name the sequences.
    pub(crate) keys: Vec<(String, Vec<String>)>,
}

/// Draws observations from one table after another, from the columns that the first has settled.
pub(super) struct Drawer<'a> {
    recipe: &'a Recipe,
    selection: Selection,
    chosen: Option<EmissionSpec>,
    file: Option<usize>,
}

impl Recipe {
    pub fn new(files: &Files, origins: Vec<Origin>, purpose: Purpose) -> Self {
        let (model, family) = match purpose {
            Purpose::Model(model) => (Some(model.clone()), None),
            Purpose::Fit(family) => (None, family.cloned()),
        };
        let mut files = files.clone();
        files.options.engine = files.options.memory.engine(files.options.engine);
        Self { files, origins, model, family }
    }

    pub fn purpose(&self) -> Purpose<'_> {
        self.model.as_ref().map_or(Purpose::Fit(self.family.as_ref()), Purpose::Model)
    }

    pub fn drawer(&self) -> Drawer<'_> {
        Drawer { recipe: self, selection: self.files.selection.clone(), chosen: None, file: None }
    }

    /// Calls `visit` with each batch of rows, and the index of its file.
    pub fn each_table(&self, mut visit: impl FnMut(usize, Table) -> Flow<()>) -> Flow<()> {
        let size = (self.files.options.memory.bytes() / 128).min(8 << 20);
        self.origins.iter().enumerate().try_for_each(|(file, origin)| {
            each_table(origin, &self.files.options, size, |table| visit(file, table))
        })
    }
}

impl Drawer<'_> {
    pub fn draw(&mut self, file: usize, table: Table) -> Result<Observations> {
        let (given, is_first) =
            (&self.recipe.files.selection, self.file.replace(file) != Some(file));
        let purpose = match self.recipe.purpose() {
            Purpose::Fit(family) => Purpose::Fit(family.or(self.chosen.as_ref())),
            purpose => purpose,
        };
        if is_first {
            self.selection.time.clone_from(&given.time);
            // The first file settles the columns of a new model.
            if self.recipe.model.is_some() || !table.has_header() {
                self.selection.columns.clone_from(&given.columns);
            }
        }
        let batch = Observations::read_batch(vec![table], &self.selection, purpose)?;
        if is_first {
            let input = &batch.inputs[0];
            self.selection.columns =
                batch.reading.family.without_lags(names_of(&input.table, &input.roles.modelled));
            self.selection.time = input.roles.time.map(|at| input.table.names()[at].clone());
            self.chosen = self.chosen.take().or(batch.reading.chosen.clone());
        }
        Ok(batch)
    }
}

impl Stored {
    /// Reads the input again. `visit` gets each batch, the index of its file, and its runs.
    pub(crate) fn each_batch(
        &self,
        mut visit: impl FnMut(&Observations, usize, &[Run]) -> Result<()>,
    ) -> Result<()> {
        let (mut drawer, mut runs) = (self.recipe.drawer(), self.runs.iter());
        let changed = || Place::default().error("the data changed while it was being read");
        let outcome = self.recipe.each_table(|file, table| {
            let batch = drawer.draw(file, table)?;
            let same = |runs: &&Vec<Run>| {
                runs.iter().map(|run| run.len).eq(batch.sequences().map(|s| s.len()))
            };
            Ok(visit(&batch, file, runs.next().filter(same).ok_or_else(changed)?)?)
        });
        match outcome {
            Ok(()) if runs.len() == 0 => Ok(()),
            Err(Halt::Fault(error)) => Err(error),
            _ => Err(changed()),
        }
    }

    pub(super) fn place(&self, step: usize, column: Option<usize>) -> Place {
        let found = self.each_batch(|batch, _, runs| {
            match runs.iter().zip(batch.sequences()).find(|(run, _)| run.steps().contains(&step)) {
                Some((run, own)) => {
                    Err(batch.place(own.start + step - run.start, column).error(""))
                }
                None => Ok(()),
            }
        });
        match found {
            Err(Error::Invalid { place, cause }) if cause.is_empty() => place,
            _ => Place::default(),
        }
    }
}

impl Observations {
    /// Whether the values are in a temporary file. Then [`crate::StoredAnswer`] holds the answers,
    /// and the input's other columns are at hand only a batch at a time.
    pub fn is_stored(&self) -> bool {
        self.stored.is_some()
    }

    /// `engine`, with no more threads than the limit on memory allows for stored data.
    pub fn engine(&self, engine: Engine) -> Engine {
        self.stored
            .as_ref()
            .map_or(engine, |stored| stored.recipe.files.options.memory.engine(engine))
    }

    /// Refuses if the values are not in memory.
    pub(crate) fn held_for(&self, obstacle: &str) -> Result<()> {
        self.stored.as_ref().map_or(Ok(()), |stored| Err(stored.recipe.files.refusal(obstacle)))
    }

    /// Refuses a job on stored data for which a model of so many `states` needs too much memory:
    /// the kernels keep four messages for each piece, and have shorter pieces with more states.
    pub fn check_room(&self, states: usize) -> Result<()> {
        let Some(memory) = self.stored.as_ref().map(|stored| stored.recipe.files.options.memory)
        else {
            return Ok(());
        };
        let piece = ((128 << 10) / states).max(512);
        let in_long_sequences: usize = self.sequences().map(|steps| steps.len() / piece).sum();
        let need = in_long_sequences * (32 * states + 64) * 2;
        if need <= memory.bytes() {
            return Ok(());
        }
        Err(Place::default().error(format!(
            "{states} states on {} steps need about {} MiB of memory, which is more than {memory}; \
             allow more with --memory",
            self.steps(),
            need >> 20,
        )))
    }
}

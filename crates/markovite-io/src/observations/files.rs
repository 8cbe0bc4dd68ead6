//! Reading files within a limit on memory: whole if they are small, and else in batches.

use std::io::{self, Read};
use std::path::PathBuf;

use markovite::{EmissionSpec, Hmm};

use super::roles::Purpose;
use super::stored::Recipe;
use super::{Observations, Selection, gather};
use crate::large::Halt;
use crate::large::origin::{self, Opened, Origin};
use crate::{Error, Format, Place, ReadOptions, Result, Table, formats};

/// The most memory that reading takes for each byte of input, in all but Parquet.
const SWELLING: usize = 16;

/// Data files, how to read them, and the memory that a job on them may use.
#[derive(Debug, Clone, Default)]
pub struct Files {
    /// The files; `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// How they are written, and the limit on memory.
    pub options: ReadOptions,
    /// Which columns to use.
    pub selection: Selection,
    /// What the job's answer takes for each step, if it is in memory.
    pub answer_bytes: usize,
    /// What needs all of the data in memory, if anything does, as the subject of a sentence.
    pub obstacle: Option<&'static str>,
}

impl Files {
    /// As [`Observations::for_model`]; but see [`Observations::is_stored`].
    pub fn for_model(&self, model: &Hmm) -> Result<Observations> {
        self.read(Purpose::Model(model), &mut io::stdin())
    }

    /// As [`Observations::for_fit`]; but see [`Observations::is_stored`].
    pub fn for_fit(&self, family: Option<&EmissionSpec>) -> Result<Observations> {
        self.read(Purpose::Fit(family), &mut io::stdin())
    }

    pub(super) fn read(&self, purpose: Purpose, stdin: &mut dyn Read) -> Result<Observations> {
        let room = self.options.memory.bytes() / (SWELLING + self.answer_bytes);
        let tables = match origin::open(&self.paths, stdin, room)? {
            Opened::Held(sources) => {
                let read = |source| Table::read(source, &self.options);
                sources.into_iter().map(read).collect::<Result<_>>()?
            }
            Opened::Large(origins) => {
                let recipe = std::sync::Arc::new(Recipe::new(self, origins, purpose));
                let obstacle = self.obstacle(purpose).map(Halt::Obstacle);
                match obstacle.map_or_else(|| gather::read(recipe.clone()), Err) {
                    Ok(observations) => return Ok(observations),
                    Err(Halt::Fault(error)) => return Err(error),
                    Err(Halt::Obstacle(obstacle)) => self
                        .squeeze(&recipe.origins, purpose)?
                        .ok_or_else(|| self.refusal(obstacle))?,
                }
            }
        };
        Observations::read(tables, &self.selection, purpose)
    }

    fn obstacle(&self, purpose: Purpose) -> Option<&'static str> {
        let follows =
            matches!(purpose, Purpose::Model(model) if !model.form().covariates().is_empty());
        let obstacles = [
            (self.selection.gap.is_some(), "--gap"),
            (follows || !self.selection.covariates.is_empty(), "a model with covariates"),
            (!self.selection.reserved.is_empty(), "a column of labels or weights"),
        ];
        self.obstacle.or(obstacles.into_iter().find(|pair| pair.0).map(|pair| pair.1))
    }

    /// The whole tables, if they fit after all, once their rows are counted.
    fn squeeze(&self, origins: &[Origin], purpose: Purpose) -> Result<Option<Vec<Table>>> {
        let (mut room, mut tables) = (self.options.memory.bytes() / 4 * 3, Vec::new());
        for origin in origins {
            let Some(source) = origin.whole(room / 3)? else { return Ok(None) };
            let (len, packed) = (source.bytes.len(), &source.bytes[..]);
            let swelling = match formats::binary_format(packed) {
                Some(Format::Npy) => 1 + 8 / formats::npy::element_bytes(packed),
                Some(_) => 4,
                None if packed.iter().take(4).any(|&byte| byte == 0) => 3,
                None => match formats::sniff(&source, &self.options)? {
                    Format::Csv | Format::Fasta => 1,
                    _ => 12,
                },
            };
            let Some(left) = room.checked_sub(len * swelling) else { return Ok(None) };
            let table = Table::read(source, &self.options)?;
            let width = match (purpose, self.selection.columns.len()) {
                (Purpose::Model(model), _) => model.width(),
                (_, 0) => table.names().len(),
                (_, named) => named,
            };
            // Values may be copied once, and keys and labels take a few words.
            let each = if table.format == Format::Fasta { 2 } else { 16 * width + 16 };
            let need = table.rows()?.saturating_mul(each + self.answer_bytes);
            let Some(left) = left.checked_sub(need) else { return Ok(None) };
            room = left;
            tables.push(table);
        }
        Ok(Some(tables))
    }

    pub(super) fn refusal(&self, obstacle: &str) -> Error {
        Place::default().error(format!(
            "the data is too large for {} of memory, and {obstacle} needs all of it there; allow \
             more with --memory",
            self.options.memory,
        ))
    }
}

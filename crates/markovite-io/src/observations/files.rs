//! Reading files within a limit on memory: whole if they are small, and else in batches.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use markovite::{EmissionSpec, Hmm};

use super::draw::Drawer;
use super::roles::Purpose;
use super::{Observations, Selection, stored, symbols};
use crate::large::Halt;
use crate::large::origin::{self, Opened, Origin};
use crate::{Format, ReadOptions, Result, Source, Table, formats};

/// The most memory that reading takes for each byte of input, or for each value of Parquet.
const SWELLING: usize = 16;

/// Data files, how to read them, and the memory that a job on them may use.
#[derive(Debug, Clone, Default)]
pub struct Files {
    /// The files; `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// Symbols that stand in place of any file.
    pub symbols: Option<String>,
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
    /// As [`Observations::for_model`], but large data goes to a temporary file.
    pub fn for_model(&self, model: &Hmm) -> Result<Observations> {
        self.read(Purpose::Model(model), &mut io::stdin())
    }

    /// Likewise for [`Observations::for_fit`].
    pub fn for_fit(&self, family: Option<&EmissionSpec>) -> Result<Observations> {
        self.read(Purpose::Fit(family), &mut io::stdin())
    }

    /// The options, with the names and symbols that the files should have.
    pub(super) fn options_for(&self, purpose: Purpose) -> ReadOptions {
        let (mut options, Selection { columns, by, time, reserved, .. }) =
            (self.options.clone(), &self.selection);
        let names = &mut options.expected_names;
        names.extend(columns.iter().chain(by).chain(time).chain(reserved).cloned());
        match purpose {
            Purpose::Model(model) => {
                names.extend_from_slice(
                    model.columns().filter(|_| columns.is_empty()).unwrap_or_default(),
                );
                options.expected_symbols = symbols::of(model).unwrap_or_default().into_owned();
            }
            Purpose::Fit(spec) => {
                names.extend(spec.iter().flat_map(|spec| [spec.observed(), spec.given()].concat()))
            }
        }
        options
    }

    pub(super) fn read(&self, purpose: Purpose, stdin: &mut dyn Read) -> Result<Observations> {
        let (options, drawer) = (self.options_for(purpose), Drawer::new(&self.selection, purpose));
        if let Some(text) = &self.symbols {
            let options = ReadOptions { format: Some(Format::Symbols), encoding: None, ..options };
            return drawer
                .all(vec![Table::read(Source::new("--symbols", Vec::from(&**text))?, &options)?]);
        }
        let weigh = |source: &Source| {
            let (rows, width) = formats::parquet::shape(&source.bytes).unwrap_or_default();
            rows.saturating_mul(self.width(purpose, width) + 1).saturating_add(source.bytes.len())
        };
        let room = options.memory.bytes() / (SWELLING + self.answer_bytes);
        let origins: Arc<[Origin]> = match origin::open(&self.paths, stdin, room, weigh)? {
            Opened::Held(sources) => {
                let tables = sources.into_iter().map(|source| Table::read(source, &options));
                return drawer.all(tables.collect::<Result<_>>()?);
            }
            Opened::Large(origins) => origins.into(),
        };
        let obstacle = match self.obstacle {
            Some(obstacle) => obstacle,
            None => match stored::read(self, origins.clone(), purpose) {
                Ok(observations) => return Ok(observations),
                Err(Halt::Fault(error)) => return Err(error),
                Err(Halt::Obstacle(obstacle)) => obstacle,
                Err(Halt::Enough) => unreachable!("the first reading takes every batch"),
            },
        };
        let tables = self.squeeze(&origins, purpose, &options)?;
        drawer.all(tables.ok_or_else(|| options.memory.refusal(obstacle))?)
    }

    /// The most columns that may be modelled in a table of so many.
    fn width(&self, purpose: Purpose, columns: usize) -> usize {
        match (purpose, self.selection.columns.len()) {
            (Purpose::Model(model), _) => model.width(),
            (_, 0) => columns,
            (_, named) => named + self.selection.covariates.len(),
        }
    }

    /// The whole tables, if they fit after all, once their rows are counted.
    fn squeeze(
        &self,
        origins: &[Origin],
        purpose: Purpose,
        options: &ReadOptions,
    ) -> Result<Option<Vec<Table>>> {
        let (mut room, mut tables) = (self.options.memory.bytes() / 4 * 3, Vec::new());
        for origin in origins {
            let Some(source) = origin.whole(room / 3)? else { return Ok(None) };
            let (len, packed) = (source.bytes.len(), &source.bytes[..]);
            let swelling = match formats::binary_format(packed) {
                Some(_) => 1,
                None if packed.iter().take(4).any(|&byte| byte == 0) => 3,
                None => match formats::sniff(&source, options)? {
                    Format::Csv | Format::Fasta => 1,
                    _ => 12,
                },
            };
            let Some(left) = room.checked_sub(len * swelling) else { return Ok(None) };
            let table = Table::read(source, options)?;
            let width = self.width(purpose, table.names().len());
            // Values may be copied once, and keys and labels take a few words.
            let each = if table.format == Format::Fasta { 2 } else { 16 * width + 16 };
            let need = table.rows()?.saturating_mul(each + self.answer_bytes);
            let Some(left) = left.checked_sub(need) else { return Ok(None) };
            room = left;
            tables.push(table);
        }
        Ok(Some(tables))
    }
}

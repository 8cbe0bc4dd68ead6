//! The input's rows, each with the answer for its step.

use markovite::Engine;

use super::{Csv, Sink};
use crate::observations::Input;
use crate::table::number::{Marks, Notation, parse};
use crate::table::{Body, Cell, Row};
use crate::{Batch, Decimal, Delimiter, Observations, Result};

/// Writes every row of the input as it was typed, followed by the columns `added`, whose cells
/// `fill` builds for each step. An input column that has one of those names gets `input_` before it.
///
/// # Panics
/// If the observations are not in memory: see [`StepWriter`].
pub fn write_steps(
    sink: &mut Sink,
    observations: &Observations,
    added: &[String],
    fill: impl Fn(usize, &mut Csv) + Sync,
) -> Result<()> {
    assert!(observations.stored.is_none());
    let mut writer = StepWriter::new(sink, observations, added)?;
    observations.each_batch(|batch| writer.write(&batch, &fill))
}

/// Does what [`write_steps`] does, a [`Batch`] at a time.
pub struct StepWriter<'a> {
    sink: &'a mut Sink,
    copier: Copier,
}

impl<'a> StepWriter<'a> {
    /// Writes the header.
    pub fn new(sink: &'a mut Sink, observations: &Observations, added: &[String]) -> Result<Self> {
        sink.put(header(observations, added).as_bytes())?;
        Ok(Self { sink, copier: Copier::new(&observations.inputs) })
    }

    /// Writes the rows of `batch`. `fill` gets their steps within it.
    pub fn write(&mut self, batch: &Batch, fill: impl Fn(usize, &mut Csv) + Sync) -> Result<()> {
        let put = |engine, blocks, copy: CopyBlock| self.sink.put_blocks(engine, blocks, copy);
        self.copier.copy_all(batch.observations, batch.file, fill, put)
    }
}

pub(super) fn header(observations: &Observations, added: &[String]) -> Csv {
    let (mut names, several) =
        (merge_columns(&observations.inputs).0, observations.inputs.len() > 1);
    if several {
        names.insert(0, "file".into());
    }
    for index in 0..names.len() {
        let taken = |name: &String| added.contains(name) || several && index > 0 && name == "file";
        if taken(&names[index]) {
            let mut name = names[index].clone();
            while taken(&name) || names.contains(&name) {
                name.insert_str(0, "input_");
            }
            names[index] = name;
        }
    }
    let mut header = Csv::default();
    header.texts(names.iter().chain(added)).end_row();
    header
}

/// Appends one block of an input's rows.
type CopyBlock<'a> = &'a (dyn Fn(usize, &mut Csv) -> Result<()> + Sync);

/// Copies rows of any input into the columns of all of them.
pub(super) struct Copier {
    /// For each input, where it has each column.
    sources: Vec<Vec<Option<usize>>>,
}

impl Copier {
    pub fn new(inputs: &[Input]) -> Self {
        Self { sources: merge_columns(inputs).1 }
    }

    /// For each table of `observations`, has `put` copy so many blocks, in order. The first has the
    /// columns of the input at index `file`.
    pub fn copy_all(
        &self,
        observations: &Observations,
        file: usize,
        fill: impl Fn(usize, &mut Csv) + Sync,
        mut put: impl FnMut(Engine, usize, CopyBlock) -> Result<()>,
    ) -> Result<()> {
        let step_of = observations.steps_by_row();
        for (own, first) in
            observations.input_starts[..observations.inputs.len()].iter().enumerate()
        {
            let fill = |row: usize, csv: &mut Csv| fill(step_of(first + row), csv);
            self.copy((observations, own), file + own, fill, &mut put)?;
        }
        Ok(())
    }

    fn copy(
        &self,
        (observations, own): (&Observations, usize),
        index: usize,
        fill: impl Fn(usize, &mut Csv) + Sync,
        mut put: impl FnMut(Engine, usize, CopyBlock) -> Result<()>,
    ) -> Result<()> {
        let (input, several) = (&observations.inputs[own], self.sources.len() > 1);
        let (table, mut file) = (&input.table, Csv::default());
        if several {
            file.text(table.name());
        }
        let place = |column| input.roles.modelled.iter().position(|&own| own == column);
        let numbers =
            |column| place(column).is_some_and(|at| observations.column_symbols(at).is_none());
        let copy = |column: usize| {
            (column, Some(table.marks(column)).filter(|own| numbers(column) && own.unit.is_none()))
        };
        let copies: Vec<_> = self.sources[index].iter().map(|source| source.map(copy)).collect();
        let commas =
            matches!(&table.body, Body::Text(body) if body.delimiter == Delimiter::Byte(b','));
        let (starts, all) = (table.starts()?, Vec::from_iter(0..table.names().len()));
        put(table.engine, table.blocks(), &|block, csv| {
            let mut at = starts[block];
            table.each_row(block, &all, |row| {
                let bare = commas && matches!(row, Row::Text(fields) if !fields.quoted);
                if several {
                    csv.cells(&file);
                }
                for copy in &copies {
                    match *copy {
                        Some((column, marks)) => copy_cell(csv, row.cell(column), marks, bare),
                        None => csv.raw(b""),
                    };
                }
                fill(at, csv);
                csv.end_row();
                at += 1;
            })
        })
    }
}

/// `marks` is set for a modelled number, which gets a decimal point like the answers beside it.
/// `bare` says that the text came from between commas without quotes.
#[inline]
fn copy_cell<'a>(csv: &'a mut Csv, cell: Cell, marks: Option<Notation>, bare: bool) -> &'a mut Csv {
    match (cell, marks) {
        (Cell::Number(value), _) => csv.number(value),
        (Cell::Integer(value), _) => csv.integer(value),
        (Cell::Time(..), _) => csv.bare_text(&cell.text()),
        (Cell::Text(text), None) if bare => csv.bare_text(text),
        (Cell::Text(text), None) => csv.text(text),
        (
            Cell::Text(text),
            Some(Notation { marks: Marks::Usual | Marks::Known(Decimal::Point), .. }),
        ) if bare || !text.contains(',') => csv.raw(text.as_bytes()),
        (Cell::Text(text), Some(marks)) => csv.number(parse(text, marks).unwrap_or(f64::NAN)),
    }
}

/// The names of all inputs' columns together, and for each input, where it has each of them.
fn merge_columns(inputs: &[Input]) -> (Vec<String>, Vec<Vec<Option<usize>>>) {
    let mut names = inputs[0].table.names().to_vec();
    let mut sources = vec![(0..names.len()).map(Some).collect::<Vec<_>>()];
    for table in inputs[1..].iter().map(|input| &input.table) {
        let mut found: Vec<_> = names.iter().map(|name| table.column(name).ok()).collect();
        for (column, name) in table.names().iter().enumerate() {
            if !found.contains(&Some(column)) {
                names.push(name.clone());
                found.push(Some(column));
            }
        }
        sources.push(found);
    }
    sources.iter_mut().for_each(|found| found.resize(names.len(), None));
    (names, sources)
}

//! The input's rows, each with the answer for its step.

use markovite::Engine;

use super::{Csv, Sink};
use crate::observations::Input;
use crate::table::number::{Marks, Notation, parse};
use crate::table::{Body, Cell, Row};
use crate::{Decimal, Delimiter, Observations, Result};

/// Writes every row of the input as it was typed, followed by the columns `added`, whose cells
/// `fill` builds for each step. An input column that has one of those names gets `input_` before it.
pub fn write_steps(
    sink: &mut Sink,
    observations: &Observations,
    added: &[String],
    fill: impl Fn(usize, &mut Csv) + Sync,
) -> Result<()> {
    sink.put(header(observations, added).as_bytes())?;
    copy_rows(observations, fill, |engine, blocks, copy| sink.put_blocks(engine, blocks, copy))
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

/// For each input, has `put` copy so many blocks, in order.
pub(super) fn copy_rows(
    observations: &Observations,
    fill: impl Fn(usize, &mut Csv) + Sync,
    mut put: impl FnMut(Engine, usize, CopyBlock) -> Result<()>,
) -> Result<()> {
    let (copier, step_of) = (Copier::new(&observations.inputs), observations.steps_by_row());
    for (index, first) in observations.input_starts[..observations.inputs.len()].iter().enumerate()
    {
        let fill = |row: usize, csv: &mut Csv| fill(step_of(first + row), csv);
        copier.copy((observations, index), index, fill, &mut put)?;
    }
    Ok(())
}

/// Copies rows of any input into the columns of all of them.
pub(super) struct Copier {
    /// For each input, where it has each column.
    sources: Vec<Vec<Option<usize>>>,
}

impl Copier {
    pub fn new(inputs: &[Input]) -> Self {
        Self { sources: merge_columns(inputs).1 }
    }

    /// Copies one table of some observations, which has the columns of the input at `index`.
    pub fn copy(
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
        let starts = table.starts()?;
        put(table.engine, table.blocks(), &|block, csv| {
            let mut at = starts[block];
            table.each_row(block, |row| {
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

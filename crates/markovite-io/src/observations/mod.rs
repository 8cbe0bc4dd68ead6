//! The data that a model sees, drawn from tables, and the way back from a step to its row.
//!
//! A *row* counts through the inputs as they are written. A *step* counts through the sequences,
//! end to end. They differ only where the rows of several sequences are interleaved.

mod batch;
mod covariates;
pub mod dates;
mod draw;
mod feed;
mod files;
mod keys;
mod labels;
mod pipe;
mod profile;
mod roles;
mod sequences;
pub(crate) mod stored;
mod symbols;
mod time;
mod values;

use std::ops::Range;

use markovite::{Data, EmissionSpec, FamilyKind, Hmm};

pub use self::batch::Batch;
use self::draw::Drawer;
pub use self::feed::Feed;
pub use self::files::Files;
pub use self::labels::Labelling;
pub use self::roles::interval_columns;
use self::roles::{Purpose, Roles};
pub use self::sequences::{Sequences, group};
pub use self::symbols::of as symbols_of;
pub use self::time::Gap;
use self::values::{Reading, Values};
use crate::table::locate;
use crate::{Error, Format, Labels, Place, Result, Table};

/// How the note on a column without values begins.
const EMPTY_COLUMN: &str = "every value of";
const NEWEST_FIRST: &str = "a table whose newest rows come first";

/// Which columns to use. Whatever is left empty is worked out from the model and the data.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// The columns to model.
    pub columns: Vec<String>,
    /// The columns that tell sequences apart.
    pub by: Vec<String>,
    /// The column of times.
    pub time: Option<String>,
    /// How its dates are written, in `strptime`'s notation, if not as in ISO 8601.
    pub time_format: Option<String>,
    /// A longer wait than this between two rows starts a new sequence.
    pub gap: Option<Gap>,
    /// Whether to take the rows as they come, whatever their dates say.
    pub file_order: bool,
    /// The columns that the transitions follow, for a new model.
    pub covariates: Vec<String>,
    /// Columns that have another use, such as labels, and so are not to be taken for observations.
    pub reserved: Vec<String>,
}

pub(crate) struct Input {
    pub table: Table,
    pub roles: Roles,
    /// For each column that tells its sequences apart, the text in each one.
    pub keys: Vec<Labels>,
}

/// Sequences of observations from one or more tables. No sequence spans two tables.
pub struct Observations {
    pub(crate) inputs: Vec<Input>,
    /// The first row of each input, then the number of rows.
    pub(crate) input_starts: Vec<usize>,
    /// The first step of each sequence, then the number of steps.
    pub(crate) sequence_starts: Vec<usize>,
    /// The row of each step, if they differ.
    rows: Option<Vec<usize>>,
    /// The first and last time of each sequence, if gaps end them.
    spans: Vec<[f64; 2]>,
    values: Values,
    /// If this is set it has the values, and the inputs' tables have no rows.
    pub(crate) stored: Option<stored::Stored>,
    reading: Reading,
    notes: Vec<String>,
}

impl Observations {
    /// The columns that `model` describes, in its order, with symbols as their indices.
    pub fn for_model(tables: Vec<Table>, selection: &Selection, model: &Hmm) -> Result<Self> {
        Drawer::new(selection, Purpose::Model(model)).all(tables)
    }

    /// The columns to fit a new model of `family` to. If that is unset, it is chosen from the data.
    pub fn for_fit(
        tables: Vec<Table>,
        selection: &Selection,
        family: Option<&EmissionSpec>,
    ) -> Result<Self> {
        Drawer::new(selection, Purpose::Fit(family)).all(tables)
    }

    /// A column without any value is allowed, but is more often a slip in an export.
    fn note_empty_columns(&mut self) {
        let (names, lags) = (self.column_names(), self.reading.family.lags());
        let is_empty = |column: usize| match &self.values {
            Values::Floats(all) => all.iter().skip(column).step_by(names.len()).all(|x| x.is_nan()),
            Values::Codes(all) => {
                all.iter().skip(column).step_by(names.len()).all(|&x| x == markovite::MISSING_CODE)
            }
        };
        let empty =
            (0..names.len()).filter(|&at| lags.iter().all(|lag| lag.column != at) && is_empty(at));
        let notes: Vec<_> = empty
            .map(|at| format!("{EMPTY_COLUMN} {} is missing", crate::names::quoted(&names[at])))
            .collect();
        self.notes.extend(notes);
    }

    /// The sequences, as the core takes them.
    pub fn data(&self) -> Result<Data<'_>> {
        let values = match (&self.stored, &self.values) {
            (Some(stored), _) => markovite::Values::Stored(&stored.values),
            (_, Values::Floats(values)) => markovite::Values::F64(values),
            (_, Values::Codes(codes)) => markovite::Values::Codes(codes),
        };
        let lengths: Vec<_> = self.sequences().map(|steps| steps.len()).collect();
        let data = Data::new(values, self.inputs[0].roles.modelled.len());
        data.and_then(|data| data.with_lengths(&lengths)).map_err(|error| self.explain(error))
    }

    /// The number of steps in all sequences together.
    pub fn steps(&self) -> usize {
        self.input_starts[self.inputs.len()]
    }

    /// The steps of each sequence.
    pub fn sequences(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + '_ {
        self.sequence_starts.windows(2).map(|bounds| bounds[0]..bounds[1])
    }

    /// The names of the modelled columns, or their stand-ins if the file has no header.
    pub fn column_names(&self) -> Vec<String> {
        let (family, Input { table, roles, .. }) = (&self.reading.family, &self.inputs[0]);
        family.with_lag_names(family.without_lags(names_of(table, &roles.modelled)))
    }

    /// The same, without the covariates: those that a model's emission describes.
    pub fn emitted_names(&self) -> Vec<String> {
        let mut names = self.column_names();
        names.truncate(names.len() - self.reading.covariates);
        names
    }

    /// Whether the user named the columns, so that a model should match other files by those names.
    pub fn has_column_names(&self) -> bool {
        let table = &self.inputs[0].table;
        table.has_header() && !matches!(table.format, Format::Fasta | Format::Symbols)
    }

    /// The names of the columns that have no part in the model or in telling sequences apart.
    pub fn unused_columns(&self) -> Vec<String> {
        let Input { table, roles, .. } = &self.inputs[0];
        let unused = |c: &usize| {
            roles.modelled.iter().all(|&own| table.source_of(own) != *c) && !roles.by.contains(c)
        };
        let width = if table.main_column.is_some() { 0 } else { table.names().len() };
        names_of(table, &(0..width).filter(unused).collect::<Vec<_>>())
    }

    /// Why more rows could not simply follow these, as the subject of a sentence, if they could not.
    pub fn obstacle_to_more(&self) -> Option<&'static str> {
        let derives = self.inputs.iter().any(|input| !input.table.derived.is_empty());
        self.is_turned().then_some(NEWEST_FIRST).or(derives.then_some("a column of changes"))
    }

    fn is_turned(&self) -> bool {
        self.notes.iter().any(|note| note.ends_with(sequences::TURNED))
    }

    /// A row for each step, as the streams of a model take them: they see to the lags themselves.
    pub fn rows_for_stream(&self) -> Result<Vec<f64>> {
        self.given_rows(false)
    }

    /// The first table's columns that the rows are drawn from, without lags.
    fn given_columns(&self) -> Vec<usize> {
        self.reading.family.without_lags(self.inputs[0].roles.modelled.clone())
    }

    /// Each step's own values of those. With `unchanged`, a change gives what it is a change of.
    fn given_rows(&self, unchanged: bool) -> Result<Vec<f64>> {
        let (width, family) = (self.reading.symbols.len(), &self.reading.family);
        let places = family.without_lags((0..width).collect());
        let mut rows = Vec::with_capacity(self.steps() * places.len());
        for first in (0..self.values.len()).step_by(width) {
            rows.extend(places.iter().map(|place| self.values.get(first + place)));
        }
        for (at, &place) in places.iter().enumerate() {
            let Input { table, roles, .. } = &self.inputs[0];
            let is_change = unchanged && table.change_of(roles.modelled[place]).is_some();
            if is_change || self.reading.delayed.contains(&at) {
                let mut by_row = Vec::new();
                for Input { table, roles, .. } in &self.inputs {
                    let column = roles.modelled[place];
                    let column = if is_change { table.source_of(column) } else { column };
                    by_row.extend_from_slice(&table.numbers(&[column])?);
                }
                let cells = rows[at..].iter_mut().step_by(places.len());
                cells.enumerate().for_each(|(step, cell)| *cell = by_row[self.row(step)]);
            }
        }
        Ok(rows)
    }

    /// The first file's name, and how many more there are.
    pub fn description(&self) -> String {
        match (self.inputs[0].table.name(), self.inputs.len() - 1) {
            (name, 0) => name.to_owned(),
            (name, more) => format!("{name} and {more} more"),
        }
    }

    /// The family that the data was read for, and why, if it was chosen from the data.
    pub fn family(&self) -> (&FamilyKind, Option<&'static str>) {
        (&self.reading.family, self.reading.reason)
    }

    /// The symbols that the values index, if the data is one column of symbols.
    pub fn symbols(&self) -> Option<&[String]> {
        self.column_symbols(0)
            .filter(|_| matches!(self.reading.family, FamilyKind::Categorical { .. }))
    }

    /// The symbols that one modelled column's values index, if it was read as symbols.
    pub fn column_symbols(&self, column: usize) -> Option<&[String]> {
        self.reading.symbols[column].as_deref()
    }

    /// What the user should know of how the files were read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The core's complaint, with the file, line and column in place of its positions.
    pub fn explain(&self, error: markovite::Error) -> Error {
        if let Some(Err(failure)) = self.stored.as_ref().map(|stored| stored.values.check()) {
            return failure;
        }
        match error {
            markovite::Error::Observation { row: step, column, cause, .. } => {
                self.place(step, Some(column)).error(cause)
            }
            markovite::Error::Impossible { row: step, sequence, position } => {
                self.place(step, None).error(format!(
                    "the data is impossible under this model: no state that can be reached at step \
                     {} of sequence {} can emit this observation",
                    position + 1,
                    sequence + 1,
                ))
            }
            other => Place::default().error(other.to_string()),
        }
    }

    fn place(&self, step: usize, column: Option<usize>) -> Place {
        if let Some(stored) = &self.stored {
            return stored.place(step, column);
        }
        let (input, row) = locate(&self.input_starts, self.row(step));
        let Input { table, roles, .. } = &self.inputs[input];
        table.place(row, column.map(|column| roles.modelled[column]))
    }

    fn row(&self, step: usize) -> usize {
        self.rows.as_ref().map_or(step, |rows| rows[step])
    }

    /// Finds the step of each row.
    pub fn steps_by_row(&self) -> impl Fn(usize) -> usize + Sync + use<> {
        let steps = self.rows.as_ref().map(|rows| {
            let mut steps = vec![0; rows.len()];
            rows.iter().enumerate().for_each(|(step, &row)| steps[row] = step);
            steps
        });
        move |row| steps.as_ref().map_or(row, |steps| steps[row])
    }

    /// The name of the column of times, and its text at these steps, if there is such a column.
    pub fn times(&self, steps: &[usize]) -> Result<Option<(String, Vec<String>)>> {
        let Input { table, roles, .. } = &self.inputs[0];
        let named =
            |column: usize| Ok((table.names()[column].clone(), self.pick(steps, |r| r.time)?));
        roles.time.map(named).transpose()
    }

    /// The text at each of `steps` in the column that `column` picks from its input.
    pub(crate) fn pick(
        &self,
        steps: &[usize],
        column: impl Fn(&Roles) -> Option<usize>,
    ) -> Result<Vec<String>> {
        if let Some(memory) = self.memory() {
            return Err(memory.refusal("this"));
        }
        let mut wanted: Vec<_> =
            steps.iter().map(|&step| locate(&self.input_starts, self.row(step))).zip(0..).collect();
        wanted.sort_unstable();
        let mut texts = vec![String::new(); steps.len()];
        for wanted in wanted.chunk_by(|a, b| a.0.0 == b.0.0) {
            let Input { table, roles, .. } = &self.inputs[wanted[0].0.0];
            let Some(column) = column(roles) else { continue };
            let rows: Vec<_> = wanted.iter().map(|&((_, row), _)| row).collect();
            for (text, &(_, at)) in table.pick(column, &rows)?.into_iter().zip(wanted) {
                texts[at] = text;
            }
        }
        Ok(texts)
    }
}

fn names_of(table: &Table, columns: &[usize]) -> Vec<String> {
    columns.iter().map(|&column| table.name_of(column).to_owned()).collect()
}

//! The data that a model sees, drawn from tables, and the way back from a step to its row.
//!
//! A *row* counts through the inputs as they are written. A *step* counts through the sequences,
//! end to end. They differ only where the rows of several sequences are interleaved.

mod covariates;
pub mod dates;
mod feed;
mod files;
mod gather;
mod labels;
mod profile;
mod roles;
mod sequences;
pub(crate) mod stored;
mod symbols;
mod time;
mod values;

use std::ops::Range;

use markovite::{Change, Covariates, Data, EmissionSpec, FamilyKind, Hmm};

pub use self::feed::Feed;
pub use self::files::Files;
pub use self::labels::Labelling;
use self::roles::{Purpose, Roles};
pub use self::sequences::{Sequences, group};
pub use self::symbols::of as symbols_of;
pub use self::time::Gap;
use self::values::{Reading, Values};
use crate::table::{locate, running_totals};
use crate::{Error, Format, Place, Result, Table};

/// How the note on a column without values begins.
const EMPTY_COLUMN: &str = "every value of";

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

impl Selection {
    /// The names that ask for a column's changes, as `log-return(Close)` does.
    fn changes(&self, purpose: Purpose) -> Vec<String> {
        let own = match purpose {
            Purpose::Model(model) if self.columns.is_empty() => {
                model.columns().unwrap_or_default().into()
            }
            Purpose::Fit(Some(spec)) => [spec.observed(), spec.given()].concat(),
            _ => Vec::new(),
        };
        let covariates = match purpose {
            Purpose::Model(model) => model.form().covariates(),
            Purpose::Fit(_) => &self.covariates,
        };
        let read = covariates.iter().map(|name| Covariates::lagged(name).unwrap_or(name));
        let names = self.columns.iter().chain(&own).map(String::as_str).chain(read);
        names.filter(|name| Change::named(name).is_some()).map(str::to_owned).collect()
    }
}

pub(crate) struct Input {
    pub table: Table,
    pub roles: Roles,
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
    values: Values,
    /// If this is set it has the values, and the inputs' tables have no rows.
    pub(crate) stored: Option<stored::Stored>,
    reading: Reading,
    notes: Vec<String>,
}

impl Observations {
    /// The columns that `model` describes, in its order, with symbols as their indices.
    pub fn for_model(tables: Vec<Table>, selection: &Selection, model: &Hmm) -> Result<Self> {
        Self::read(tables, selection, Purpose::Model(model))
    }

    /// The columns to fit a new model of `family` to. If that is unset, it is chosen from the data.
    pub fn for_fit(
        tables: Vec<Table>,
        selection: &Selection,
        family: Option<&EmissionSpec>,
    ) -> Result<Self> {
        Self::read(tables, selection, Purpose::Fit(family))
    }

    fn read(tables: Vec<Table>, selection: &Selection, purpose: Purpose) -> Result<Self> {
        let all = Self::read_batch(tables, selection, purpose)?;
        all.reading.require_symbols(&all.inputs[0].table)?;
        Ok(all)
    }

    /// Some of the rows, among which a column may have no symbol at all.
    fn read_batch(mut tables: Vec<Table>, selection: &Selection, purpose: Purpose) -> Result<Self> {
        let (mut notes, mut roles, mut selection) = (Vec::new(), Vec::new(), selection.clone());
        if let Purpose::Model(model) = purpose {
            selection
                .covariates
                .extend(model.form().covariates().iter().skip(selection.covariates.len()).cloned());
        }
        let (changes, are_several) = (selection.changes(purpose), tables.len() > 1);
        for table in &mut tables {
            changes.iter().try_for_each(|name| table.declare(name))?;
            if table.blocks() == 0 {
                return Err(no_rows(table));
            }
            notes.extend_from_slice(table.notes());
            let assigned = roles::assign(table, &selection, purpose, &mut notes)?;
            if selection.gap.is_some() && assigned.time.is_none() {
                return Err(table.error("--gap needs a column of times; name it with --time"));
            }
            if !table.derived.is_empty() {
                let sequences = sequences::divide(table, &assigned, &selection, &mut Vec::new())?;
                table.derive(&sequences.lengths, sequences.rows.as_deref())?;
            }
            // The first file settles the columns of a new model.
            if table.has_header() && matches!(purpose, Purpose::Fit(_)) && are_several {
                selection.columns = names_of(table, &assigned.modelled);
            }
            roles.push(assigned);
        }
        if roles.is_empty() {
            return Err(Place::default().error("there is no data"));
        }
        let (mut reading, parts) = values::read(&tables, &mut roles, purpose)?;
        let parts = covariates::append(parts, &tables, &mut roles, &selection.covariates)?;
        reading.symbols.resize(roles[0].modelled.len(), None);
        let width = reading.symbols.len();
        if matches!(purpose, Purpose::Fit(_)) && tables[0].format != Format::Conllu {
            notes.extend(
                reading
                    .symbols
                    .iter()
                    .flatten()
                    .filter_map(|symbols| crate::names::look_alikes(symbols)),
            );
        }
        let input_starts =
            running_totals(tables.iter().map(Table::rows).collect::<Result<Vec<_>>>()?);
        let (mut lengths, mut rows) = (Vec::new(), None);
        for ((table, roles), bounds) in tables.iter().zip(&roles).zip(input_starts.windows(2)) {
            if bounds[0] == bounds[1] {
                return Err(no_rows(table));
            }
            let sequences = sequences::divide(table, roles, &selection, &mut notes)?;
            lengths.extend(sequences.lengths);
            if let Some(order) = sequences.rows {
                let rows: &mut Vec<_> =
                    rows.get_or_insert_with(|| (0..input_starts[tables.len()]).collect());
                rows[bounds[0]..].iter_mut().zip(order).for_each(|(row, at)| *row = bounds[0] + at);
            }
        }
        let mut values = Values::join(parts, rows.as_deref(), width)?;
        covariates::delay(&mut values, &tables[0], &selection.covariates, &lengths);
        values::add_lags(&mut values, &lengths, &mut reading, &mut roles)?;
        let inputs =
            tables.into_iter().zip(roles).map(|(table, roles)| Input { table, roles }).collect();
        let sequence_starts = running_totals(lengths);
        Ok(Self {
            inputs,
            input_starts,
            sequence_starts,
            rows,
            values,
            stored: None,
            reading,
            notes,
        }
        .with_empty_columns_noted())
    }

    /// A column without any value is allowed, but is more often a slip in an export.
    fn with_empty_columns_noted(mut self) -> Self {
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
        self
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
        let (family, Input { table, roles }) = (&self.reading.family, &self.inputs[0]);
        family.with_lag_names(family.without_lags(names_of(table, &roles.modelled)))
    }

    /// Whether the user named the columns, so that a model should match other files by those names.
    pub fn has_column_names(&self) -> bool {
        let table = &self.inputs[0].table;
        table.has_header() && !matches!(table.format, Format::Fasta | Format::Symbols)
    }

    /// The names of the columns that have no part in the model or in telling sequences apart.
    pub fn unused_columns(&self) -> Vec<String> {
        let Input { table, roles } = &self.inputs[0];
        let unused = |c: &usize| {
            roles.modelled.iter().all(|&own| table.source_of(own) != *c) && !roles.by.contains(c)
        };
        let width = if table.main_column.is_some() { 0 } else { table.names().len() };
        names_of(table, &(0..width).filter(unused).collect::<Vec<_>>())
    }

    /// The names of the columns that tell sequences apart.
    pub fn sequence_columns(&self) -> Vec<String> {
        let Input { table, roles } = &self.inputs[0];
        names_of(table, &roles.by)
    }

    /// Why more rows could not simply follow these, as the subject of a sentence, if they could not.
    pub fn obstacle_to_more(&self) -> Option<&'static str> {
        let turned = self.notes.iter().any(|note| note.ends_with(sequences::TURNED));
        let derives = self.inputs.iter().any(|input| !input.table.derived.is_empty());
        turned
            .then_some("a table whose newest rows come first")
            .or(derives.then_some("a column of changes"))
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
        if let Some(Err(failure)) = self.stored.as_ref().map(|stored| stored.values.spill.check()) {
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
        let Input { table, roles } = &self.inputs[input];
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
        let Input { table, roles } = &self.inputs[0];
        let named =
            |column: usize| Ok((table.names()[column].clone(), self.pick(steps, |r| r.time)?));
        roles.time.map(named).transpose()
    }

    /// Columns that name the sequences: each has a heading, and a text for each sequence.
    pub fn sequence_names(&self) -> Result<Vec<(String, Vec<String>)>> {
        let (mut columns, count, table) =
            (self.keys()?, self.sequences().len(), &self.inputs[0].table);
        // Gaps can cut what those columns call one sequence into several.
        let same =
            |at: usize| columns.iter().all(|(_, texts): &(_, Vec<_>)| texts[at] == texts[at - 1]);
        if columns.is_empty() || table.main_column.is_none() && (1..count).any(same) {
            let taken = columns.iter().any(|(name, _)| name == "sequence");
            let numbers = (1..=count).map(|number| number.to_string()).collect();
            columns.push((if taken { "stretch" } else { "sequence" }.to_owned(), numbers));
        }
        Ok(columns)
    }

    /// Those of them that the input has.
    pub(crate) fn keys(&self) -> Result<Vec<(String, Vec<String>)>> {
        if let Some(stored) = &self.stored {
            return Ok(stored.keys.clone());
        }
        let firsts: Vec<_> = self.sequences().map(|steps| steps.start).collect();
        let Input { table, roles } = &self.inputs[0];
        let mut columns = Vec::new();
        if self.inputs.len() > 1 {
            let file =
                |&step: &usize| self.inputs[locate(&self.input_starts, step).0].table.name().into();
            columns.push(("file".to_owned(), firsts.iter().map(file).collect()));
        }
        for (index, &column) in roles.by.iter().enumerate() {
            let texts = self.pick(&firsts, |roles| roles.by.get(index).copied())?;
            columns.push((table.names()[column].clone(), texts));
        }
        if roles.by.is_empty() && table.main_column.is_some() {
            columns.push(("sequence".to_owned(), self.pick(&firsts, |_| Some(0))?));
        }
        Ok(columns)
    }

    /// The text at each of `steps` in the column that `column` picks from its input.
    pub(crate) fn pick(
        &self,
        steps: &[usize],
        column: impl Fn(&Roles) -> Option<usize>,
    ) -> Result<Vec<String>> {
        self.held_for("this")?;
        let mut wanted: Vec<_> =
            steps.iter().map(|&step| locate(&self.input_starts, self.row(step))).zip(0..).collect();
        wanted.sort_unstable();
        let mut texts = vec![String::new(); steps.len()];
        for wanted in wanted.chunk_by(|a, b| a.0.0 == b.0.0) {
            let Input { table, roles } = &self.inputs[wanted[0].0.0];
            let Some(column) = column(roles) else { continue };
            let rows: Vec<_> = wanted.iter().map(|&((_, row), _)| row).collect();
            for (text, &(_, at)) in table.pick(column, &rows)?.into_iter().zip(wanted) {
                texts[at] = text;
            }
        }
        Ok(texts)
    }
}

fn no_rows(table: &Table) -> Error {
    let hint = "; if its only line is data, give --no-header";
    let header = table.has_header() && table.format == Format::Csv;
    table.error(format!("there are no rows of data{}", if header { hint } else { "" }))
}

fn names_of(table: &Table, columns: &[usize]) -> Vec<String> {
    columns.iter().map(|&column| table.name_of(column).to_owned()).collect()
}

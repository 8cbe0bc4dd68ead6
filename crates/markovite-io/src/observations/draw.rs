//! From tables to observations: whole files at once, or one part of a file after another.

use markovite::{Change, Covariates};

use super::roles::{self, Purpose, Roles};
use super::values::{self, Values};
use super::{Input, Observations, Selection, covariates, names_of, sequences};
use crate::family::Choice;
use crate::table::running_totals;
use crate::{Error, Format, Place, Result, Table};

pub(super) struct Drawer<'a> {
    purpose: Purpose<'a>,
    selection: Selection,
    /// The names that ask for a column's changes, as `log-return(Close)` does.
    changes: Vec<String>,
    /// Whether the tables are only parts of the data.
    pub has_parts: bool,
    /// What all of those say of a new model's family.
    pub choice: Option<&'a Choice>,
    /// Those of the latest file, which hold for all of its parts.
    pub roles: Roles,
}

impl<'a> Drawer<'a> {
    pub fn new(selection: &Selection, purpose: Purpose<'a>) -> Self {
        let mut selection = selection.clone();
        let own = match purpose {
            Purpose::Model(model) => {
                let more = model.form().covariates().iter().skip(selection.covariates.len());
                selection.covariates.extend(more.cloned());
                model.columns().filter(|_| selection.columns.is_empty()).unwrap_or_default().into()
            }
            Purpose::Fit(Some(spec)) => [spec.observed(), spec.given()].concat(),
            Purpose::Fit(None) => Vec::new(),
        };
        let read = selection.covariates.iter().map(|name| Covariates::lagged(name).unwrap_or(name));
        let names = selection.columns.iter().chain(&own).map(String::as_str).chain(read);
        let changes =
            names.filter(|name| Change::named(name).is_some()).map(str::to_owned).collect();
        Self {
            purpose,
            selection,
            changes,
            has_parts: false,
            choice: None,
            roles: Roles::default(),
        }
    }

    /// Whole files.
    pub fn all(mut self, tables: Vec<Table>) -> Result<Observations> {
        let (mut notes, are_several) = (Vec::new(), tables.len() > 1);
        let inputs = tables.into_iter().map(|table| self.begin(table, are_several, &mut notes));
        let inputs = inputs.collect::<Result<_>>()?;
        let all = self.draw(inputs, notes)?;
        all.reading.require_symbols(&all.inputs[0].table)?;
        Ok(all)
    }

    /// Settles the roles in a file, from its first part. Other files may follow, if `are_several`.
    pub fn begin(
        &mut self,
        mut table: Table,
        are_several: bool,
        notes: &mut Vec<String>,
    ) -> Result<Input> {
        self.changes.iter().try_for_each(|name| table.declare(name))?;
        if table.blocks() == 0 {
            return Err(no_rows(&table));
        }
        notes.extend_from_slice(table.notes());
        self.roles = roles::assign(&table, &self.selection, self.purpose, notes)?;
        if self.selection.gap.is_some() && self.roles.time.is_none() {
            return Err(table.error("--gap needs a column of times; name it with --time"));
        }
        // The first file settles the columns of a new model.
        if table.has_header() && matches!(self.purpose, Purpose::Fit(_)) && are_several {
            self.selection.columns = names_of(&table, &self.roles.modelled);
        }
        self.go_on(table)
    }

    /// A later part of the latest file.
    pub fn go_on(&self, mut table: Table) -> Result<Input> {
        self.changes.iter().try_for_each(|name| table.declare(name))?;
        table.plan_labels(&self.roles.by);
        if !table.derived.is_empty() {
            let sequences =
                sequences::divide(&table, &self.roles, &self.selection, &mut Vec::new())?;
            table.derive(&sequences.lengths, sequences.rows.as_deref())?;
        }
        Ok(Input { table, roles: self.roles.clone(), keys: Vec::new() })
    }

    /// The rows of `inputs`, among which a column may have no symbol at all.
    pub fn draw(&self, inputs: Vec<Input>, mut notes: Vec<String>) -> Result<Observations> {
        let (selection, parts) = (&self.selection, inputs.into_iter());
        let (tables, mut roles): (Vec<_>, Vec<_>) = parts.map(|own| (own.table, own.roles)).unzip();
        if roles.is_empty() {
            return Err(Place::default().error("there is no data"));
        }
        let (mut reading, parts) = values::read(&tables, &mut roles, self.purpose, self.choice)?;
        let parts =
            covariates::append(parts, &tables, &mut roles, &selection.covariates, &mut reading)?;
        if matches!(self.purpose, Purpose::Fit(_)) && !self.has_parts {
            notes.extend(reading.look_alikes(&tables[0]));
        }
        let input_starts =
            running_totals(tables.iter().map(Table::rows).collect::<Result<Vec<_>>>()?);
        let (mut lengths, mut rows, mut keys, mut spans) =
            (Vec::new(), None, Vec::new(), Vec::new());
        for ((table, roles), bounds) in tables.iter().zip(&roles).zip(input_starts.windows(2)) {
            if bounds[0] == bounds[1] {
                return Err(no_rows(table));
            }
            let sequences = sequences::divide(table, roles, selection, &mut notes)?;
            lengths.extend(sequences.lengths);
            spans.extend(sequences.spans);
            keys.push(sequences.keys);
            if let Some(order) = sequences.rows {
                let all = || (0..input_starts[tables.len()]).collect();
                match tables.len() {
                    1 => rows = Some(order),
                    _ => {
                        let rows: &mut Vec<_> = rows.get_or_insert_with(all);
                        rows[bounds[0]..]
                            .iter_mut()
                            .zip(order)
                            .for_each(|(row, at)| *row = bounds[0] + at);
                    }
                }
            }
        }
        let mut values = Values::join(parts, rows.as_deref(), reading.symbols.len())?;
        if let Values::Floats(floats) = &mut values
            && let Some(wider) = reading.look_back(floats, &lengths)?
        {
            *floats = wider.into();
        }
        values::name_lags(&mut reading, &mut roles);
        let inputs = tables.into_iter().zip(roles).zip(keys);
        let mut observations = Observations {
            inputs: inputs.map(|((table, roles), keys)| Input { table, roles, keys }).collect(),
            input_starts,
            sequence_starts: running_totals(lengths),
            rows,
            spans,
            values,
            stored: None,
            reading,
            notes,
        };
        observations.note_empty_columns();
        Ok(observations)
    }
}

fn no_rows(table: &Table) -> Error {
    let hint = "; if its only line is data, give --no-header";
    let header = table.has_header() && table.format == Format::Csv;
    table.error(format!("there are no rows of data{}", if header { hint } else { "" }))
}

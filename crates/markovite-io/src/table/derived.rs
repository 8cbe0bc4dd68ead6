//! Columns such as `log-return(Close)`, which a file lacks but which follow from one that it has.

use markovite::Change;

use super::{Table, running_totals};
use crate::{Buffer, Result};

pub(crate) struct Derived {
    pub name: String,
    change: Change,
    source: usize,
    /// A value for each row, once the sequences are known.
    pub(super) values: Vec<f64>,
    /// The first row of each sequence.
    firsts: Vec<usize>,
}

impl Table {
    /// Adds the column that `name` asks for, if it is a change and no column has that name.
    pub(crate) fn declare(&mut self, name: &str) -> Result<()> {
        if let (Some((change, source)), Err(_)) = (Change::named(name), self.column(name)) {
            let source = self.column(source)?;
            if source >= self.names.len() {
                return Err(
                    self.error(format!("{name} is a change of a change, which is not supported"))
                );
            }
            self.derived.push(Derived {
                name: name.into(),
                change,
                source,
                values: Vec::new(),
                firsts: Vec::new(),
            });
        }
        Ok(())
    }

    /// Works out the declared columns. `rows` has the row of each step, if they differ.
    pub(crate) fn derive(&mut self, lengths: &[usize], rows: Option<&[usize]>) -> Result<()> {
        let row = |step: usize| rows.map_or(step, |rows| rows[step]);
        for at in 0..self.derived.len() {
            let Derived { change, source, .. } = self.derived[at];
            let mut by_row = self.numbers(&[source])?.to_vec();
            let mut by_step: Vec<_> = (0..by_row.len()).map(|step| by_row[row(step)]).collect();
            change.apply(&mut by_step, lengths).map_err(|error| match error {
                markovite::Error::Observation { row: step, cause, .. } => {
                    self.place(row(step), Some(source)).error(cause)
                }
                other => self.error(other.to_string()),
            })?;
            by_step.into_iter().enumerate().for_each(|(step, value)| by_row[row(step)] = value);
            self.derived[at].values = by_row;
            let starts = running_totals(lengths.iter().copied());
            self.derived[at].firsts =
                starts[..lengths.len()].iter().map(|&step| row(step)).collect();
        }
        Ok(())
    }

    /// A column as a covariate, which cannot be missing: a sequence begins with a change of 0.
    pub(crate) fn covariate(&self, column: usize) -> Result<Buffer<f64>> {
        let mut values = self.numbers(&[column])?;
        let firsts = self.derived_at(column).map_or(&[][..], |derived| &derived.firsts);
        firsts.iter().for_each(|&row| values[row] = 0.0);
        Ok(values)
    }

    fn derived_at(&self, column: usize) -> Option<&Derived> {
        self.derived.get(column.checked_sub(self.names.len())?)
    }

    /// The name of a column of either kind.
    pub(crate) fn name_of(&self, column: usize) -> &str {
        self.derived_at(column).map_or_else(|| &self.names[column], |derived| &derived.name)
    }

    /// The change that `column` is, if it is one.
    pub(crate) fn change_of(&self, column: usize) -> Option<Change> {
        self.derived_at(column).map(|derived| derived.change)
    }

    /// The file's column that `column` is, or is worked out from.
    pub(crate) fn source_of(&self, column: usize) -> usize {
        self.derived_at(column).map_or(column, |derived| derived.source)
    }

    /// Writes those of `columns` that are derived into their places in `matrix`.
    pub(super) fn put_derived(&self, columns: &[usize], matrix: &mut [f64]) {
        for (at, &column) in columns.iter().enumerate() {
            let Some(Derived { values, .. }) = self.derived_at(column) else { continue };
            matrix
                .iter_mut()
                .skip(at)
                .step_by(columns.len())
                .zip(values)
                .for_each(|(cell, &value)| *cell = value);
        }
    }
}

//! The columns that the transitions follow. They come after the modelled ones.

use super::roles::Roles;
use super::values::Values;
use crate::{Buffer, Result, Table};

/// The column that `name` reads, and whether that is `lag(...)`: the value of the row before.
pub(super) fn column(table: &Table, name: &str) -> Result<(usize, bool)> {
    match (table.column(name), markovite::Covariates::lagged(name)) {
        (Err(_), Some(inner)) => Ok((table.column(inner)?, true)),
        (found, _) => Ok((found?, false)),
    }
}

/// Each table's values with the covariates after them, which also join the modelled columns.
pub(super) fn append(
    parts: Vec<Values>,
    tables: &[Table],
    roles: &mut [Roles],
    names: &[String],
) -> Result<Vec<Values>> {
    if names.is_empty() {
        return Ok(parts);
    }
    let widen = |((part, table), roles): ((Values, &Table), &mut Roles)| {
        let own = roles.modelled.len();
        let mut all = Buffer::zeroed(table.rows()? * (own + names.len()))?;
        for (step, row) in all.chunks_exact_mut(own + names.len()).enumerate() {
            row[..own].iter_mut().zip(step * own..).for_each(|(cell, at)| *cell = part.get(at));
        }
        for (at, name) in (own..).zip(names) {
            let (column, lagged) = column(table, name)?;
            if !lagged && roles.modelled[..own].contains(&column) {
                let cause =
                    format!("{name} is modelled, so it cannot drive its own step; lag({name}) can");
                return Err(table.error(cause));
            }
            let cells = all[at..].iter_mut().step_by(own + names.len());
            cells.zip(&table.numbers(&[column])?[..]).for_each(|(cell, &value)| *cell = value);
            roles.modelled.push(column);
        }
        Ok(Values::Floats(all))
    };
    parts.into_iter().zip(tables).zip(roles).map(widen).collect()
}

/// Moves each lagged covariate one step down its sequence.
pub(super) fn delay(values: &mut Values, table: &Table, names: &[String], lengths: &[usize]) {
    let Values::Floats(values) = values else { return };
    let width = values.len() / lengths.iter().sum::<usize>();
    for (at, name) in (width - names.len()..).zip(names) {
        if column(table, name).is_ok_and(|(_, lagged)| lagged) {
            markovite::Covariates::delay(values, at, lengths);
        }
    }
}

//! The columns that the transitions follow. They come after the modelled ones.

use super::roles::Roles;
use super::values::{Reading, Values};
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
    reading: &mut Reading,
) -> Result<Vec<Values>> {
    for name in names {
        reading.delayed.extend(column(&tables[0], name)?.1.then_some(reading.symbols.len()));
        reading.symbols.push(None);
    }
    reading.covariates = names.len();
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
            cells.zip(&table.covariate(column)?[..]).for_each(|(cell, &value)| *cell = value);
            roles.modelled.push(column);
        }
        Ok(Values::Floats(all))
    };
    parts.into_iter().zip(tables).zip(roles).map(widen).collect()
}

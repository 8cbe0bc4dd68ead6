//! The modelled columns as numbers, and the family that they are read for.

use bytemuck::Pod;
use markovite::{ColumnKind, Covariates, Data, EmissionSpec, FamilyKind, MISSING_CODE};

use super::names_of;
use super::roles::{Purpose, Roles};
use super::symbols::{self, Alphabet, Text};
use crate::family::Choice;
use crate::names::{listed, look_alikes};
use crate::table::running_totals;
use crate::{Buffer, Format, Place, Result, Table};

pub(super) enum Values {
    Floats(Buffer<f64>),
    Codes(Buffer<u8>),
}

/// What the tables' columns mean.
pub(super) struct Reading {
    pub family: FamilyKind,
    /// Why that family, if it was chosen from the data.
    pub reason: Option<&'static str>,
    /// For each column, the symbols that its values index, if it holds symbols.
    pub symbols: Vec<Option<Vec<String>>>,
    /// How many of the last columns are covariates.
    pub covariates: usize,
    /// The places of those that are `lag(...)`, counted without the family's own lags.
    pub delayed: Vec<usize>,
}

impl Reading {
    /// Moves each lagged covariate of `rows` a step down its sequence. If the family has lags, it
    /// returns wider rows that hold those too.
    pub fn look_back(&self, rows: &mut [f64], lengths: &[usize]) -> Result<Option<Vec<f64>>> {
        self.delayed.iter().for_each(|&place| Covariates::delay(rows, place, lengths));
        if self.family.lags().is_empty() {
            return Ok(None);
        }
        let data = Data::new(&*rows, rows.len() / lengths.iter().sum::<usize>());
        let data = data.and_then(|data| data.with_lengths(lengths));
        data.and_then(|data| self.family.with_lags(&data)).map(Some).map_err(refused)
    }

    /// Notes on the symbols of a new model that may be one and the same.
    pub fn look_alikes(&self, table: &Table) -> impl Iterator<Item = String> {
        let columns = self.symbols.iter().flatten().filter(|_| table.format != Format::Conllu);
        columns.filter_map(|symbols| look_alikes(symbols))
    }

    pub fn require_symbols(&self, table: &Table) -> Result<()> {
        match self.symbols.iter().flatten().any(Vec::is_empty) {
            true => Err(table.error("it has no symbols: every value is missing")),
            false => Ok(()),
        }
    }
}

/// The values of each table. Columns that the family is given join the `roles`' modelled ones.
pub(super) fn read(
    tables: &[Table],
    roles: &mut [Roles],
    purpose: Purpose,
    choice: Option<&Choice>,
) -> Result<(Reading, Vec<Values>)> {
    let width = match purpose {
        Purpose::Model(model) => model.emission().width() - model.emission().kind().lags().len(),
        Purpose::Fit(_) => roles[0].modelled.len(),
    };
    if let Some((table, roles)) =
        tables.iter().zip(&*roles).find(|(_, r)| r.modelled.len() != width)
    {
        let (found, names) = (roles.modelled.len(), listed(&names_of(table, &roles.modelled)));
        return Err(
            table.error(format!("the model takes {width} of its columns, not {found}: {names}"))
        );
    }
    let (mut floats, mut reason) = (None, None);
    let mut family = match purpose {
        Purpose::Model(model) => model.emission().kind(),
        Purpose::Fit(Some(spec)) => arrange(spec, tables, roles)?,
        Purpose::Fit(None) => {
            let mut own = Choice::new(&roles[0].numeric);
            if choice.is_none() && !own.is_final() {
                let parts = numbers(tables, roles, &own.places())?;
                parts.iter().for_each(|part| own.add(part));
                floats = (own.places().len() == width).then_some(parts);
            }
            let (names, why) = choice.unwrap_or(&own).verdict();
            reason = Some(why);
            arrange(&names.parse().map_err(refused)?, tables, roles)?
        }
    };

    let places = family.without_lags((0..roles[0].modelled.len() + family.lags().len()).collect());
    let kinds = family.without_lags(family.columns(roles[0].modelled.len()));
    let (named, numeric): (Vec<_>, Vec<_>) =
        (0..kinds.len()).partition(|&at| kinds[at] == ColumnKind::Symbols);
    let (mut symbols, mut coded) = (vec![None; kinds.len()], Vec::new());
    for &at in &named {
        let (parts, names) = read_symbols(tables, roles, (at, places[at]), purpose)?;
        family.name_symbols(places[at], &names);
        symbols[at] = Some(names);
        coded.push(parts);
    }
    let values = if kinds == [ColumnKind::Symbols] {
        coded.remove(0)
    } else if named.is_empty() {
        floats
            .map_or_else(|| numbers(tables, roles, &numeric), Ok)?
            .into_iter()
            .map(Values::Floats)
            .collect()
    } else {
        let floats =
            if numeric.is_empty() { Vec::new() } else { numbers(tables, roles, &numeric)? };
        let mixed = |(index, table): (usize, &Table)| {
            let mut all = Buffer::zeroed(table.rows()? * kinds.len())?;
            for (step, row) in all.chunks_exact_mut(kinds.len()).enumerate() {
                numeric
                    .iter()
                    .zip(step * numeric.len()..)
                    .for_each(|(&at, from)| row[at] = floats[index][from]);
                named.iter().zip(&coded).for_each(|(&at, parts)| row[at] = parts[index].get(step));
            }
            Ok(Values::Floats(all))
        };
        tables.iter().enumerate().map(mixed).collect::<Result<_>>()?
    };
    Ok((Reading { family, reason, symbols, covariates: 0, delayed: Vec::new() }, values))
}

/// Counts the family's lags among the columns. A fault in one is placed in the column that it repeats.
pub(super) fn name_lags(reading: &mut Reading, roles: &mut [Roles]) {
    for lag in reading.family.lags() {
        reading.symbols.insert(lag.column, None);
        for Roles { modelled, .. } in &mut *roles {
            modelled.insert(lag.column, modelled[lag.source]);
        }
    }
}

fn refused(error: markovite::Error) -> crate::Error {
    Place::default().error(error.to_string())
}

/// The family that `spec` makes of the modelled columns, which are put in its order.
fn arrange(spec: &EmissionSpec, tables: &[Table], roles: &mut [Roles]) -> Result<FamilyKind> {
    let observed = names_of(&tables[0], &roles[0].modelled);
    let (names, family) = spec.plan(&observed).map_err(refused)?;
    let kinds = family.without_lags(family.columns(names.len()));
    let names = family.without_lags(names);
    for (table, roles) in tables.iter().zip(roles) {
        for (at, name) in names.iter().enumerate().filter(|&(at, _)| kinds[at] == ColumnKind::Given)
        {
            roles.modelled.insert(at, table.column(name)?);
        }
    }
    Ok(family)
}

/// The modelled columns at these places, from each table.
fn numbers(tables: &[Table], roles: &[Roles], places: &[usize]) -> Result<Vec<Buffer<f64>>> {
    let read = |(table, roles): (&Table, &Roles)| {
        if table.spelt_out {
            let cause = "it reads as letters, but the model takes numbers; put them in a column, or \
                         put blanks between them";
            return Err(table.error(cause));
        }
        table.numbers(&places.iter().map(|&at| roles.modelled[at]).collect::<Vec<_>>())
    };
    tables.iter().zip(roles).map(read).collect()
}

/// The modelled column at one place, from each table, and the symbols that its values index.
/// `column` is the same place, counted with the lags.
fn read_symbols(
    tables: &[Table],
    roles: &[Roles],
    (at, column): (usize, usize),
    purpose: Purpose,
) -> Result<(Vec<Values>, Vec<String>)> {
    let columns = || tables.iter().zip(roles.iter().map(|roles| roles.modelled[at]));
    let texts =
        columns().map(|(table, column)| Text::read(table, column)).collect::<Result<Vec<_>>>()?;
    let names = match purpose {
        Purpose::Model(model) => model.emission().symbols(column).unwrap_or_default().into_owned(),
        Purpose::Fit(_) => symbols::learn(tables, &texts),
    };

    let mut alphabet = Alphabet::new(&names);
    if let Purpose::Model(model) = purpose {
        alphabet.vocabulary = markovite::Vocabulary::of(model);
    }
    let encode = |((table, column), text)| symbols::encode(table, column, text, &alphabet);
    Ok((columns().zip(&texts).map(encode).collect::<Result<_>>()?, names))
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Codes(codes) => codes.len(),
        }
    }

    pub fn get(&self, at: usize) -> f64 {
        match self {
            Self::Floats(values) => values[at],
            Self::Codes(codes) if codes[at] == MISSING_CODE => f64::NAN,
            Self::Codes(codes) => codes[at].into(),
        }
    }

    /// The parts, which are of one kind, end to end, and then in the order of `rows`.
    pub fn join(parts: Vec<Self>, rows: Option<&[usize]>, width: usize) -> Result<Self> {
        let (mut floats, mut codes) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                Self::Floats(part) => floats.push(part),
                Self::Codes(part) => codes.push(part),
            }
        }
        match codes.is_empty() {
            true => join(floats, rows, width).map(Self::Floats),
            false => join(codes, rows, width).map(Self::Codes),
        }
    }
}

fn join<T: Pod>(
    mut parts: Vec<Buffer<T>>,
    rows: Option<&[usize]>,
    width: usize,
) -> Result<Buffer<T>> {
    let starts = running_totals(parts.iter().map(|part| part.len()));
    if parts.len() == 1 && rows.is_none() {
        return Ok(parts.remove(0));
    }
    let mut all = Buffer::zeroed(starts[parts.len()])?;
    for (part, &start) in parts.iter().zip(&starts) {
        let out = &mut all[start..][..part.len()];
        let Some(rows) = rows else {
            out.copy_from_slice(part);
            continue;
        };
        for (out, row) in out.chunks_exact_mut(width).zip(&rows[start / width..]) {
            out.copy_from_slice(&part[row * width - start..][..width]);
        }
    }
    Ok(all)
}

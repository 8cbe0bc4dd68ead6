//! The modelled columns as numbers, and the family that they are read for.

use bytemuck::Pod;
use markovite::{ColumnKind, Data, EmissionSpec, FamilyKind, MISSING_CODE};

use super::names_of;
use super::roles::{Purpose, Roles};
use super::symbols::{self, Alphabet, Text};
use crate::names::listed;
use crate::table::running_totals;
use crate::{Buffer, Place, Result, Table, suggest_family};

pub(super) enum Values {
    Floats(Buffer<f64>),
    Codes(Buffer<u8>),
}

/// What the tables' columns mean.
pub(super) struct Reading {
    pub family: FamilyKind,
    /// Why that family, if it was chosen from the data.
    pub reason: Option<&'static str>,
    /// That choice, as it would be asked for.
    pub chosen: Option<EmissionSpec>,
    /// For each column, the symbols that its values index, if it holds symbols.
    pub symbols: Vec<Option<Vec<String>>>,
}

impl Reading {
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
    let (mut floats, mut reason, mut chosen) = (None, None, None);
    let mut family = match purpose {
        Purpose::Model(model) => model.emission().kind(),
        Purpose::Fit(Some(spec)) => arrange(spec, tables, roles)?,
        Purpose::Fit(None) => {
            let (names, why) = if roles[0].numeric.iter().all(|&numeric| numeric) {
                let (name, why) = suggest(
                    floats.insert(numbers(tables, roles, &(0..width).collect::<Vec<_>>())?),
                    width,
                );
                (vec![name], why)
            } else {
                let each = |at: usize| match roles[0].numeric[at] {
                    true => Ok(suggest(&numbers(tables, roles, &[at])?, 1).0),
                    false => Ok("categorical"),
                };
                let why = if width == 1 { "the values are symbols" } else { "some hold symbols" };
                ((0..width).map(each).collect::<Result<_>>()?, why)
            };
            reason = Some(why);
            arrange(chosen.insert(names.join(",").parse().map_err(refused)?), tables, roles)?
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
    Ok((Reading { family, reason, chosen, symbols }, values))
}

/// Adds the family's lags as columns. A fault in one is placed in the column that it repeats.
pub(super) fn add_lags(
    values: &mut Values,
    lengths: &[usize],
    reading: &mut Reading,
    roles: &mut [Roles],
) -> Result<()> {
    let (Values::Floats(floats), lags @ [_, ..]) = (&mut *values, &reading.family.lags()[..])
    else {
        return Ok(());
    };
    let data =
        Data::new(&floats[..], reading.symbols.len()).and_then(|data| data.with_lengths(lengths));
    *floats = data.and_then(|data| reading.family.with_lags(&data)).map_err(refused)?.into();
    for lag in lags {
        reading.symbols.insert(lag.column, None);
        roles
            .iter_mut()
            .for_each(|roles| roles.modelled.insert(lag.column, roles.modelled[lag.source]));
    }
    Ok(())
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

fn suggest(floats: &[Buffer<f64>], width: usize) -> (&'static str, &'static str) {
    match floats {
        [only] => suggest_family(only, width),
        all => {
            suggest_family(&all.iter().map(|part| &part[..]).collect::<Vec<_>>().concat(), width)
        }
    }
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

//! Which columns of a table are modelled, which tell sequences apart, and which is the time.

use markovite::{EmissionSpec, Hmm};

use super::dates::Lead;
use super::profile::{Profile, Role, profiles};
use super::{Selection, dates, symbols};
use crate::names::{folded, listed, quoted};
use crate::{Result, Table, are_measurements};

/// What the columns are chosen for.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    Model(&'a Hmm),
    /// A new model, of this family if one was named.
    Fit(Option<&'a EmissionSpec>),
}

#[derive(Debug, Default, Clone)]
pub(crate) struct Roles {
    pub modelled: Vec<usize>,
    /// Whether each modelled column holds numbers rather than text.
    pub numeric: Vec<bool>,
    pub by: Vec<usize>,
    /// The column that says when, or where, each row is.
    pub time: Option<usize>,
    /// The column whose dates settle the order of the rows, and how they may be written.
    pub(super) dates: Option<(usize, &'static [Lead])>,
    /// Whether a sample has shown that all of them must be read.
    pub doubts_order: bool,
    /// The chromosome, start and end.
    pub intervals: Option<[usize; 3]>,
}

pub(super) fn assign(
    table: &Table,
    selection: &Selection,
    purpose: Purpose,
    notes: &mut Vec<String>,
) -> Result<Roles> {
    let find = |names: &[String]| names.iter().map(|n| table.column(n)).collect::<Result<Vec<_>>>();
    let mut roles = Roles {
        modelled: find(&selection.columns)?,
        by: find(selection.by.strip_suffix(&[String::new()]).unwrap_or(&selection.by))?,
        time: selection.time.as_deref().map(|name| table.column(name)).transpose()?,
        ..Roles::default()
    };
    if let (Purpose::Model(model), []) = (purpose, &selection.by[..]) {
        roles.by = find(model.sequence_columns()).unwrap_or_default();
    }
    let mut given = Vec::new();
    if let Purpose::Fit(Some(spec)) = purpose {
        let named = find(&spec.observed())?;
        given = find(&spec.given())?;
        roles.modelled.retain(|column| !given.contains(column));
        if let Some(&other) =
            roles.modelled.iter().find(|c| !named.is_empty() && !named.contains(c))
        {
            let name = quoted(table.name_of(other));
            return Err(
                table.error(format!("--columns has {name}, but --emission gives it no family"))
            );
        }
        if !named.is_empty() {
            roles.modelled = named;
        }
    }
    given.extend(find(&selection.reserved)?);
    for name in &selection.covariates {
        given.push(super::covariates::column(table, name)?.0);
    }
    if let Some(main) = table.main_column {
        if roles.modelled.is_empty() {
            let named = match purpose {
                Purpose::Model(model) => model.columns().and_then(|names| find(names).ok()),
                Purpose::Fit(_) => None,
            };
            roles.modelled = named.unwrap_or(vec![main]);
        }
        roles.numeric = vec![false; roles.modelled.len()];
        return Ok(roles);
    }
    let known = match purpose {
        _ if !roles.modelled.is_empty() => Some(roles.modelled.clone()),
        Purpose::Model(model) if table.has_header() => {
            model.columns().and_then(|names| find(names).ok())
        }
        _ => None,
    };
    let needed = known.map(|modelled| [modelled, roles.time.into_iter().collect()].concat());
    let mut profiles = profiles(table, needed.as_deref())?;
    roles.intervals = intervals(table, &profiles);
    if let (Some([chromosome, ..]), []) = (roles.intervals, &roles.by[..]) {
        roles.by.push(chromosome);
    }
    let taken = roles.by.iter().chain(&roles.time).chain(roles.intervals.iter().flatten());
    taken.chain(&given).for_each(|&column| profiles[column].role = Role::Other);
    if roles.modelled.is_empty() {
        roles.modelled = match purpose {
            Purpose::Model(model) => for_model(table, &profiles, model)?,
            Purpose::Fit(family) => for_fit(table, &profiles, family)?,
        };
    }
    roles.numeric = roles
        .modelled
        .iter()
        .map(|&column| {
            profiles[column].is_numeric()
                || are_measurements(&profiles[column].values)
                || profiles[column].values.is_empty() && roles.modelled.len() > 1
        })
        .collect();
    let others = (0..table.names().len()).filter(|column| !roles.modelled.contains(column));
    roles.time = roles.time.or_else(|| {
        let named = |&c: &usize| profiles[c].role == Role::Time && !table.names()[c].is_empty();
        others
            .clone()
            .find(named)
            .or_else(|| others.clone().find(|&c| profiles[c].role == Role::Time))
    });
    let tells_apart = |&c: &usize| {
        profiles[c].role == Role::Identifier && profiles[c].has_runs()
            || roles.time.is_some_and(|time| profiles[c].tells_apart(&profiles[time]))
    };
    if let (Some(column), []) = (others.clone().find(tells_apart), &roles.by[..]) {
        let (file, name) = (table.name(), quoted(&table.names()[column]));
        notes.push(format!(
            "{file}: read as one sequence; if {name} tells several apart, add --by {name}"
        ));
    }
    // A row's number may stand before its date.
    let is_free = selection.time.is_none() && selection.gap.is_none();
    let further = others.filter(|&column| is_free && profiles[column].role == Role::Time);
    let times = roles.time.into_iter().chain(further).filter(|_| !selection.file_order);
    let sample =
        |column: usize| Some((column, profiles[column].dates(table.name_of(column), selection)?));
    // So may a date that never changes, such as an expiry.
    let sample = times
        .filter_map(sample)
        .min_by_key(|(_, times)| times.iter().all(|&time| time == times[0]));
    roles.dates =
        sample.as_ref().map(|&(column, _)| (column, Lead::possible(&profiles[column].values[0])));
    roles.doubts_order =
        sample.is_some_and(|(_, times)| !table.derived.is_empty() || dates::often_go_back(&times));
    Ok(roles)
}

fn intervals(table: &Table, profiles: &[Profile]) -> Option<[usize; 3]> {
    // BED and bedGraph have no header.
    if let ([names, starts, ends, _, ..], false) = (profiles, table.has_header()) {
        let place = |text: &String| text.parse::<u64>().ok();
        let mut pairs = starts.values.iter().map(place).zip(ends.values.iter().map(place));
        let is_bed = table
            .name()
            .to_lowercase()
            .split('.')
            .skip(1)
            .any(|part| ["bed", "bedgraph", "bg", "bdg"].contains(&part));
        let is_chromosome =
            |name: &String| name.get(..3).is_some_and(|head| head.eq_ignore_ascii_case("chr"));
        let are_named = is_bed || names.values.first().is_some_and(is_chromosome);
        return (are_named && pairs.all(|(start, end)| start.is_some() && start < end))
            .then_some([0, 1, 2]);
    }
    interval_columns(table.names())
}

/// The places of the chromosome, the start and the end, if `names` has all three.
pub fn interval_columns(names: &[String]) -> Option<[usize; 3]> {
    let bare: Vec<_> = names.iter().map(|name| folded(name).replace(['#', ' '], "")).collect();
    let find = |spellings: &[&str]| bare.iter().position(|name| spellings.contains(&&**name));
    Some([
        find(&["chrom", "chr", "chromosome", "contig", "seqnames"])?,
        find(&["start", "chromstart"])?,
        find(&["end", "chromend", "stop"])?,
    ])
}

fn with_role(profiles: &[Profile], role: Role) -> Vec<usize> {
    (0..profiles.len()).filter(|&column| profiles[column].role == role).collect()
}

fn for_model(table: &Table, profiles: &[Profile], model: &Hmm) -> Result<Vec<usize>> {
    let family = model.emission().kind();
    if let Some(names) = model.columns().filter(|_| table.has_header()) {
        let find = |name: &String| {
            table.column(name).map_err(|error| error.with_advice("--columns names others"))
        };
        return family.without_lags(names.into()).iter().map(find).collect();
    }
    let width = model.emission().width() - family.lags().len();
    if profiles.len() == width {
        return Ok((0..width).collect());
    }
    let candidates = match symbols::of(model) {
        None => with_role(profiles, Role::Measurement),
        Some(symbols) => {
            let alphabet = symbols::Alphabet::new(&symbols);
            let spelt = |&column: &usize| {
                let values = &profiles[column].values;
                2 * values.iter().filter(|value| alphabet.find(value).is_some()).count()
                    > values.len()
            };
            let mut columns: Vec<_> = (0..profiles.len()).filter(spelt).collect();
            if columns.len() > 1 {
                columns.retain(|&c| matches!(profiles[c].role, Role::Symbol | Role::Measurement));
            }
            columns
        }
    };
    if candidates.len() == width {
        return Ok(candidates);
    }
    let (plural, names) = (if width == 1 { "" } else { "s" }, listed(table.names()));
    Err(table.error(format!(
        "the model describes {width} column{plural}; say which of {names} with --columns"
    )))
}

fn for_fit(
    table: &Table,
    profiles: &[Profile],
    family: Option<&EmissionSpec>,
) -> Result<Vec<usize>> {
    if profiles.len() == 1 {
        return Ok(vec![0]);
    }
    let (numbers, texts) =
        (with_role(profiles, Role::Measurement), with_role(profiles, Role::Symbol));
    let (columns, one_only) = match family.map(EmissionSpec::takes_symbols_and_numbers) {
        Some((true, true)) => {
            let mut both = [numbers, texts].concat();
            both.sort_unstable();
            (both, false)
        }
        Some((true, false)) => (if texts.is_empty() { numbers } else { texts }, true),
        None if numbers.is_empty() => (texts, true),
        _ => (numbers, false),
    };
    let names =
        |columns: &[usize]| listed(&columns.iter().map(|&c| &table.names()[c]).collect::<Vec<_>>());
    match columns.len() {
        0 => Err(table.error(format!(
            "none of {} looks like observations; name the columns to model with --columns",
            listed(table.names()),
        ))),
        2.. if one_only => Err(table.error(format!(
            "any of {} could hold the symbols; name one with --columns",
            names(&columns),
        ))),
        _ => Ok(columns),
    }
}

//! Dividing a table's rows into sequences.

use std::borrow::Cow;

use foldhash::HashMap;

use super::dates::{self, Lead, Order};
use super::roles::Roles;
use super::{Observations, Selection, time};
use crate::names::{composed, look_alikes};
use crate::table::{Cell, running_totals};
use crate::{Labels, Result, Table};

/// Rows, divided into sequences.
pub struct Sequences {
    /// The steps of each sequence.
    pub lengths: Vec<usize>,
    /// The row of each step, if the sequences' rows are interleaved.
    pub rows: Option<Vec<usize>>,
    /// For each column that tells them apart, its text in each one.
    pub(super) keys: Vec<Labels>,
    /// Each one's first and last time, if gaps end them.
    pub(super) spans: Vec<[f64; 2]>,
}

pub(super) const TIME_GOES_BACK: &str =
    "the time goes back here; sort the rows, or tell sequences apart with --by";

impl Sequences {
    fn of(lengths: Vec<usize>) -> Self {
        Self { lengths, rows: None, keys: Vec::new(), spans: Vec::new() }
    }

    fn row(&self, step: usize) -> usize {
        self.rows.as_ref().map_or(step, |rows| rows[step])
    }
}

pub(super) fn divide(
    table: &Table,
    roles: &Roles,
    selection: &Selection,
    notes: &mut Vec<String>,
) -> Result<Sequences> {
    let mut by = roles.by.iter().map(|&column| table.labels(column)).collect::<Result<Vec<_>>>()?;
    let mut sequences = match (&by[..], &table.records) {
        ([], None) => Sequences::of(vec![table.rows()?]),
        ([], Some(records)) => Sequences::of(records.lengths().collect()),
        (by, _) => group(&keys(table, roles.by.iter().copied().zip(by), notes)?),
    };
    if let Some((column, leads)) = roles.dates
        && (roles.doubts_order || any_ends_earlier(&sequences, table, (column, leads), selection)?)
    {
        put_in_order(&mut sequences, table, (column, leads), selection, notes)?;
    }
    if let (Some(gap), Some(column)) = (selection.gap, roles.time) {
        let times = time::read(table, column, gap, selection.time_format.as_deref())?;
        let (row, mut lengths, mut spans) = (|step| sequences.row(step), Vec::new(), Vec::new());
        for bounds in running_totals(sequences.lengths.iter().copied()).windows(2) {
            let mut first = bounds[0];
            for step in bounds[0] + 1..=bounds[1] {
                let (before, now) =
                    (times[row(step - 1)], (step < bounds[1]).then(|| times[row(step)]));
                if now.is_some_and(|now| now < before) {
                    return Err(table.place(row(step), Some(column)).error(TIME_GOES_BACK));
                }
                if now.is_none_or(|now| gap.is_exceeded(before, now)) {
                    spans.push([times[row(first)], before]);
                    lengths.push(step - std::mem::replace(&mut first, step));
                }
            }
        }
        (sequences.lengths, sequences.spans) = (lengths, spans);
    }
    for Labels { codes, .. } in &mut by {
        let starts = running_totals(sequences.lengths.iter().copied());
        *codes =
            starts[..starts.len() - 1].iter().map(|&step| codes[sequences.row(step)]).collect();
    }
    Ok(Sequences { keys: by, ..sequences })
}

/// How the note on rows that were turned round ends.
pub(super) const TURNED: &str =
    "the newest rows come first, so they are taken from the last to the first";

/// Refuses a later `batch` of a pipe if it has a long run of rows whose newest come first.
pub(super) fn require_forward(
    batch: &Observations,
    dates: (usize, &[Lead]),
    selection: &Selection,
) -> Result<()> {
    /// Fewer could be a slip in a sequence that goes forward.
    const TELLING_ROWS: usize = 16;
    let (table, long) =
        (&batch.inputs[0].table, batch.sequences().filter(|steps| steps.len() >= TELLING_ROWS));
    let rows: Vec<_> = long.clone().flatten().map(|step| batch.row(step)).collect();
    let mut long = Sequences {
        rows: Some(rows.clone()),
        ..Sequences::of(long.map(|steps| steps.len()).collect())
    };
    if any_ends_earlier(&long, table, dates, selection)? {
        put_in_order(&mut long, table, dates, selection, &mut Vec::new())?;
    }
    let cause = "the newest rows come first from here on, which is too late to turn them round in a pipe; \
                 name the file itself, or give --file-order";
    let turned = rows.iter().zip(0..).find(|&(&row, step)| row != long.row(step));
    turned.map_or(Ok(()), |(&row, _)| Err(table.place(row, Some(dates.0)).error(cause)))
}

/// Whether some sequence may end before it begins, which spares reading every date.
fn any_ends_earlier(
    sequences: &Sequences,
    table: &Table,
    (column, leads): (usize, &[Lead]),
    selection: &Selection,
) -> Result<bool> {
    let starts = running_totals(sequences.lengths.iter().copied());
    let long = starts.windows(2).filter(|bounds| bounds[1] - bounds[0] > 1);
    let ends = long.flat_map(|bounds| [bounds[0], bounds[1] - 1]).map(|step| sequences.row(step));
    let mut ends: Vec<(usize, usize)> = ends.zip(0..).collect();
    ends.sort_unstable();
    let rows: Vec<_> = ends.iter().map(|end| end.0).collect();
    // Any reading may be the right one, and an end may have no date.
    let ranks = table.pick_with(column, &rows, |cell| {
        [0, 1, 2].map(|at| leads.get(at).map_or(f64::NAN, |&lead| rank(cell, selection, lead)))
    })?;
    let mut times = vec![[0.0; 3]; ends.len()];
    ends.iter().zip(ranks).for_each(|(end, ranks)| times[end.1] = ranks);
    Ok(times.chunks_exact(2).any(|ends| {
        let spans = [0, 1, 2].map(|at| ends[1][at] - ends[0][at]);
        spans.iter().any(|&span| span < 0.0) || spans.iter().all(|span| span.is_nan())
    }))
}

fn rank(cell: Cell, selection: &Selection, lead: Lead) -> f64 {
    match cell {
        Cell::Time(ticks, _) => ticks as f64,
        _ => time::rank(&cell.text(), selection.time_format.as_deref(), lead),
    }
}

fn put_in_order(
    sequences: &mut Sequences,
    table: &Table,
    (column, leads): (usize, &[Lead]),
    selection: &Selection,
    notes: &mut Vec<String>,
) -> Result<()> {
    let read =
        |lead| table.convert(&[column], false, |_, cell| Ok(rank(cell, selection, lead))).ok();
    let Some(times) = dates::best_reading(leads, read) else { return Ok(()) };
    let mut rows = sequences.rows.clone().unwrap_or_else(|| (0..times.len()).collect());
    let advice = "sort the rows, tell sequences apart with --by, or give --file-order";
    let Order { is_turned, doubt } =
        dates::put_in_order(&times, &sequences.lengths, &mut rows, !table.derived.is_empty())
            .map_err(|(row, cause)| {
                table.place(row, Some(column)).error(format!("{cause}; {advice}"))
            })?;
    if is_turned {
        notes.push(format!("{}: {TURNED}", table.name()));
        sequences.rows = Some(rows);
    }
    notes.extend(
        doubt.map(|(row, cause)| format!("{}: {cause}; {advice}", table.place(row, Some(column)))),
    );
    Ok(())
}

/// For each row, the number of its combination of values, in the order of first appearance.
fn keys<'a>(
    table: &Table,
    by: impl Iterator<Item = (usize, &'a Labels)>,
    notes: &mut Vec<String>,
) -> Result<Cow<'a, [u32]>> {
    let mut keys = Cow::Borrowed(&[][..]);
    for (column, labels) in by {
        let mut own = Cow::Borrowed(&labels.codes[..]);
        if let Some(empty) = labels.names.iter().position(String::is_empty) {
            let row = labels.codes.iter().position(|&code| code as usize == empty).unwrap_or(0);
            let cause = "it is empty, so --by cannot tell which sequence this row belongs to";
            return Err(table.place(row, Some(column)).error(cause));
        }
        notes.extend(look_alikes(&labels.names).map(|note| format!("{}: {note}", table.name())));
        if !labels.names.iter().all(|name| name.is_ascii()) {
            // An accent is the same however it was stored.
            let mut codes = HashMap::default();
            let code = |name| {
                let next = codes.len() as u32;
                *codes.entry(composed(name)).or_insert(next)
            };
            let merged: Vec<_> = labels.names.iter().map(String::as_str).map(code).collect();
            own.to_mut().iter_mut().for_each(|code| *code = merged[*code as usize]);
        }
        if keys.is_empty() {
            keys = own;
            continue;
        }
        let mut pairs = HashMap::default();
        for (key, &code) in keys.to_mut().iter_mut().zip(&*own) {
            let next = pairs.len() as u32;
            *key = *pairs.entry((*key, code)).or_insert(next);
        }
    }
    Ok(keys)
}

/// The sequences that `keys` tell apart, which must be numbered in the order of first appearance.
pub fn group(keys: &[u32]) -> Sequences {
    if keys.is_sorted() {
        return Sequences::of(keys.chunk_by(|a, b| a == b).map(<[_]>::len).collect());
    }
    let mut lengths = vec![0; keys.iter().max().map_or(0, |&last| last as usize + 1)];
    keys.iter().for_each(|&key| lengths[key as usize] += 1);
    let (mut next, mut rows) = (running_totals(lengths.iter().copied()), vec![0; keys.len()]);
    for (row, &key) in keys.iter().enumerate() {
        rows[next[key as usize]] = row;
        next[key as usize] += 1;
    }
    Sequences { rows: Some(rows), ..Sequences::of(lengths) }
}

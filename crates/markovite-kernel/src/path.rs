//! The probability of one given path.

use std::borrow::Cow;
use std::ops::Range;

use super::buffer::Buffer;
use super::problem::Problem;
use super::scan::Scan;
use super::vector::{LANES, Row};
use crate::Result;
use crate::sum::Sum;

/// Rows in a task: fixed, so that the threads do not change the order of the sum.
const TASK: usize = 1 << 16;

/// The logarithm of the joint probability of the data and `path`, whose states are valid.
pub fn score_path(problem: &Problem, path: &[usize]) -> Result<f64> {
    score_stretches(problem, &|rows| path[rows].into())
}

/// The same, for a path that `stretch` gives a part of at a time.
pub fn score_stretches<'a>(
    problem: &Problem,
    stretch: &(dyn Fn(Range<usize>) -> Cow<'a, [usize]> + Sync),
) -> Result<f64> {
    let rows = problem.data.rows();
    let mut totals = vec![None; rows.div_ceil(TASK)];
    problem.engine.for_each(totals.iter_mut().enumerate(), |(task, total)| {
        let (first, end) = (task * TASK, rows.min((task + 1) * TASK));
        let from = first.saturating_sub(1);
        *total = score_rows(problem, (&stretch(from..end), from), first, end);
    });
    let total = Sum::of(totals.into_iter().map(|total| total.unwrap_or(f64::NAN)));
    if total.is_nan() || problem.moves.fixed().is_none() {
        problem.validate(0..problem.data.sequences())?;
    }
    Ok(total)
}

/// Some of a path's states, and the row of the first.
type Stretch<'a> = (&'a [usize], usize);

fn score_rows(problem: &Problem, (path, from): Stretch, first: usize, end: usize) -> Option<f64> {
    let (data, states) = (problem.data, problem.states());
    let (mut scan, mut logs, mut total) = (Scan::new(problem), Buffer::default(), Sum::default());
    let size = Scan::block_rows(states);
    for first in (first..end).step_by(size) {
        let rows = first..end.min(first + size);
        let steps = scan.seek(rows.clone());
        let logs = logs.take_rows(steps * states);
        let offsets = scan.logs(logs)?;
        let mut part = 0.0;
        for (lane, path) in path[rows.start - from..rows.end - from].chunks(steps).enumerate() {
            let each = path.iter().zip(logs.chunks_exact(states)).zip(offsets);
            let log = |((&state, logs), offset): ((&usize, &[Row]), &Row)| {
                logs[state].0[lane % LANES] + offset.0[lane % LANES]
            };
            part += each.map(log).sum::<f64>();
        }
        total.add(part);
    }
    for sequence in data.locate(first).0..=data.locate(end - 1).0 {
        let rows = data.sequence(sequence);
        if rows.start >= first {
            total.add(problem.log_start(path[rows.start - from]));
        }
        if rows.end <= end {
            total.add(problem.log_end(path[rows.end - 1 - from]));
        }
        total.add(score_moves(
            problem,
            sequence,
            (path, from),
            first.max(rows.start + 1)..end.min(rows.end),
        ));
    }
    Some(total.value())
}

/// The logarithm of the moves into `rows`.
fn score_moves(
    problem: &Problem,
    sequence: usize,
    (path, from): Stretch,
    rows: Range<usize>,
) -> f64 {
    let states = problem.states();
    let dense = problem.moves.fixed().filter(|moves| moves.nonzeros() == states * states);
    let dense = dense.map(|moves| (moves.weights.logs(), moves.weights.offset));
    let log = |row: usize| match dense {
        Some((logs, offset)) => logs[path[row - 1 - from] * states + path[row - from]] + offset,
        None => problem.log_move(sequence, row, path[row - 1 - from], path[row - from]),
    };
    let part = |first: usize| (first..rows.end.min(first + 32)).map(log).sum();
    Sum::of(rows.clone().step_by(32).map(part))
}

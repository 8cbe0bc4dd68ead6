//! The probability of one given path.

use super::buffer::Buffer;
use super::problem::Problem;
use super::reader::{Form, Reader};
use super::sink::Spans;
use super::vector::LANES;
use crate::Result;
use crate::sum::Sum;

/// Rows in a task: fixed, so that the threads do not change the order of the sum.
const TASK: usize = 1 << 16;

/// The logarithm of the joint probability of the data and `path`, whose states are valid.
pub fn score_path(problem: &Problem, path: &[usize]) -> Result<f64> {
    let mut totals = vec![None; path.len().div_ceil(TASK)];
    problem.engine.for_each(totals.iter_mut().enumerate(), |(task, total)| {
        *total = score_rows(problem, path, task * TASK, path.len().min((task + 1) * TASK));
    });
    let total = Sum::of(totals.into_iter().map(|total| total.unwrap_or(f64::NAN)));
    if total.is_nan() || problem.moves.fixed().is_none() {
        problem.validate(0..problem.data.sequences())?;
    }
    Ok(total)
}

fn score_rows(problem: &Problem, path: &[usize], first: usize, end: usize) -> Option<f64> {
    let states = problem.states();
    let steps = (128 / states).max(1);
    let (mut reader, mut logs) = (Reader::emissions(problem), Buffer::of_rows(steps * states));
    let (mut sequence, mut total) = (problem.data.locate(first).0, Sum::default());
    for block in (first..end).step_by(LANES * steps) {
        let spans = Spans::consecutive(block, end - block, steps);
        reader.likelihoods(Form::Logs, &spans.starts, logs.rows_mut()).ok()?;
        let (logs, offsets, mut part) = (logs.rows(), reader.offsets(), 0.0);
        for lane in 0..LANES {
            for (step, row) in (spans.starts[lane]..).take(spans.lens[lane]).enumerate() {
                sequence += usize::from(row == problem.data.sequence(sequence).end);
                let arrival = if row == problem.data.sequence(sequence).start {
                    problem.log_start(path[row])
                } else {
                    problem.log_move(sequence, row, path[row - 1], path[row])
                };
                if row + 1 == problem.data.sequence(sequence).end {
                    part += problem.log_end(path[row]);
                }
                part += arrival + (logs[step * states + path[row]].0[lane] + offsets[step].0[lane]);
            }
        }
        total.add(part);
    }
    Some(total.value())
}

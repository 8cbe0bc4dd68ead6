//! The recursions one step at a time, with the states in the vector lanes.
//!
//! The kernels take whole blocks of data. A stream cannot wait for one, so it is built on these.

mod best;
mod likelihoods;
mod operator;
mod sweep;
mod window;

pub(crate) use best::Best;
pub(crate) use likelihoods::{Likelihoods, Quadratics, Reading, Step, Steps};
pub(crate) use operator::Operator;
pub(crate) use sweep::Sweep;
pub(crate) use window::Window;

use crate::kernel::{LANES, Problem, Row, Visible};
use crate::{Error, Result};

/// The most that a query may hold, or a stream remember.
pub(crate) const MOST_BYTES: f64 = (4u64 << 30) as f64;

pub(crate) const NOWHERE: f64 = f64::NEG_INFINITY;

/// A number for each state, and `padding` up to whole rows.
pub(crate) fn padded(values: &[f64], padding: f64) -> Vec<Row> {
    let mut rows = vec![Row([padding; LANES]); values.len().div_ceil(LANES)];
    flat_mut(&mut rows)[..values.len()].copy_from_slice(values);
    rows
}

#[inline(always)]
pub(crate) fn flat(rows: &[Row]) -> &[f64] {
    bytemuck::cast_slice(rows)
}

#[inline(always)]
pub(crate) fn flat_mut(rows: &mut [Row]) -> &mut [f64] {
    bytemuck::cast_slice_mut(rows)
}

/// Writes the probabilities of the user's states, given those of the inner ones.
#[inline]
pub(crate) fn fold(visible: Option<&Visible>, inner: &[Row], out: &mut [f64]) {
    match visible {
        Some(visible) => visible.fold(flat(inner), out),
        None => out.copy_from_slice(&flat(inner)[..out.len()]),
    }
}

/// The first of the largest of `values`, and its index.
pub(crate) fn first_largest(values: impl IntoIterator<Item = f64>) -> (usize, f64) {
    let larger = |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
    values.into_iter().enumerate().fold((0, NOWHERE), larger)
}

/// Turns logarithms into weights of which the largest is 1, and returns what they were divided by.
pub(crate) fn exponentiate(logs: &mut [f64]) -> f64 {
    let largest = logs.iter().copied().fold(f64::MIN, f64::max);
    logs.iter_mut().for_each(|log| *log = (*log - largest).exp());
    largest
}

/// Scales `weights` to sum to 1, unless they are all 0.
#[inline(always)]
pub(crate) fn normalise(weights: &mut [f64]) -> bool {
    let inverse = weights.iter().sum::<f64>().recip();
    if inverse.is_finite() {
        weights.iter_mut().for_each(|weight| *weight *= inverse);
    }
    inverse.is_finite()
}

/// Refuses `what`, on behalf of the argument `place`, if it takes too many bytes.
pub(crate) fn check_size(place: &str, what: &str, bytes: f64) -> Result<()> {
    if bytes <= MOST_BYTES {
        return Ok(());
    }
    let [needed, limit] = [bytes, MOST_BYTES].map(|bytes| bytes / f64::from(1 << 30));
    Err(Error::invalid(
        place,
        format!("{what} would need {needed:.1} GiB; the limit is {limit} GiB"),
    ))
}

/// The error for data that no path explains up to `row`.
pub(crate) fn impossible(problem: &Problem, row: usize) -> Error {
    let (sequence, position) = problem.data.locate(row);
    Error::Impossible { sequence, position, row }
}

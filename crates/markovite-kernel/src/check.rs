//! Checks that several kinds of parameter share.

use std::collections::HashSet;

use crate::{Error, Result};

/// Wide enough for probabilities that passed through 32-bit floats or were typed to six places.
const SUM_TOLERANCE: f64 = 1e-5;

/// The largest magnitude of a value or a mean, so that its square is finite.
pub const LARGEST_VALUE: f64 = 1e150;

/// Whether `total` is the sum of a probability distribution.
pub fn sums_to_one(total: f64) -> bool {
    (total - 1.0).abs() <= SUM_TOLERANCE
}

/// Checks that `row` is a probability distribution.
pub fn distribution(row: &[f64], place: impl Fn() -> String) -> Result<()> {
    // Eight running sums, so that the compiler may use vectors. A negative entry spoils its sum.
    let counted = |p: f64| if p < 0.0 { f64::NAN } else { p };
    let (groups, rest) = row.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for group in groups {
        for (sum, &p) in sums.iter_mut().zip(group) {
            *sum += counted(p);
        }
    }
    let total: f64 = sums.into_iter().chain(rest.iter().map(|&p| counted(p))).sum();
    if sums_to_one(total) {
        return Ok(());
    }
    Err(match row.iter().position(|p| !(p.is_finite() && *p >= 0.0)) {
        Some(at) => Error::invalid(
            format!("{}[{at}]", place()),
            format!("{} is not a probability", row[at]),
        ),
        None => Error::invalid(place(), format!("the probabilities sum to {total:.6}, not 1")),
    })
}

/// The number of columns of a matrix that has a row for each state.
pub fn columns(name: &str, values: &[f64], states: usize) -> Result<usize> {
    if states == 0 || values.is_empty() || !values.len().is_multiple_of(states) {
        let cause =
            format!("{} values do not make a row for each of {states} states", values.len());
        return Err(Error::invalid(name, cause));
    }
    Ok(values.len() / states)
}

/// Checks that `name` has `expected` values.
pub fn length(name: &str, found: usize, expected: usize) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::invalid(name, format!("expected {expected} values, found {found}")))
}

/// Checks each entry of a matrix; `wanted` completes the sentence "is not ...".
pub fn entries(
    name: &str,
    values: &[f64],
    columns: usize,
    wanted: &str,
    valid: impl Fn(f64) -> bool,
) -> Result<()> {
    match values.iter().position(|&value| !valid(value)) {
        None => Ok(()),
        Some(at) => Err(Error::invalid(
            format!("{name}[{}][{}]", at / columns, at % columns),
            format!("{:?} is not {wanted}", values[at]),
        )),
    }
}

/// Checks that there are `expected` names, all different.
pub fn names(place: &str, names: &[String], expected: usize) -> Result<()> {
    length(place, names.len(), expected)?;
    let mut seen = HashSet::with_capacity(names.len());
    match names.iter().position(|name| !seen.insert(name)) {
        None => Ok(()),
        Some(at) => {
            Err(Error::invalid(format!("{place}[{at}]"), format!("{:?} appears twice", names[at])))
        }
    }
}

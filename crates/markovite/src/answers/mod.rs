//! What a model tells beyond its states: forecasts, the long run, residuals, classes, and how sure
//! its parameters are.

mod ahead;
mod classes;
mod counted;
mod curve;
mod distribution;
mod forecast;
mod gradient;
mod information;
mod lagged;
mod long_run;
mod normal;
mod predict;
mod quantile;
mod residuals;
mod surface;
mod uncertainty;

pub use classes::{class_probabilities, classify};
pub use forecast::{Forecast, ForecastOptions, Prediction};
pub use gradient::Parameter;
pub use residuals::{ResidualOptions, autocorrelations, normal_scores};
pub use uncertainty::{Estimate, Standing, Uncertainty, UncertaintyOptions};

use crate::kernel::pages;
use crate::{Data, Error, Result};

/// The first `rows` rows of `data`, with their labels and weights.
pub fn first_rows<'a>(data: &Data<'a>, rows: usize) -> Result<Data<'a>> {
    part(data, 0, rows.min(data.rows()))
}

/// The last sequence of `data`, likewise.
pub fn last_sequence<'a>(data: &Data<'a>) -> Result<Data<'a>> {
    part(data, data.sequences() - 1, data.rows())
}

/// The rows from the beginning of sequence `first` up to row `end`.
fn part<'a>(data: &Data<'a>, first: usize, end: usize) -> Result<Data<'a>> {
    let rows = data.sequence(first).start..end;
    let cells = rows.start * data.width()..end * data.width();
    let stored = || Error::invalid("data", "only data in memory can be divided");
    let values = data.values().slice(cells).ok_or_else(stored)?;
    let sequences = (first..data.sequences()).map(|index| data.sequence(index));
    let begun = sequences.take_while(|steps| steps.start < end);
    let lengths: Vec<_> = begun.map(|steps| steps.end.min(end) - steps.start).collect();
    let mut part = Data::new(values, data.width())?.with_lengths(&lengths)?;
    if let Some(labels) = data.labels() {
        part = part.with_labels(&labels[rows])?;
    }
    match data.weights() {
        Some(weights) => part.with_weights(&weights[first..][..lengths.len()]),
        None => Ok(part),
    }
}

/// A table of zeros with these dimensions, or an error at `place` if it does not fit in memory.
fn zeros(place: &str, dimensions: &[usize]) -> Result<Vec<f64>> {
    let cells = dimensions.iter().fold(1usize, |cells, &size| cells.saturating_mul(size));
    pages::try_zeros(cells)
        .ok_or_else(|| Error::invalid(place, format!("{cells} results do not fit in memory")))
}

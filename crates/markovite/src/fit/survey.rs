//! What each column of the data is like, measured only if a fit needs to know.

use std::f64::consts::TAU;
use std::sync::OnceLock;

use super::{Backend, ColumnSummary, Summary, spaced_rows};
use crate::Data;

/// The most that a variance's floor can be, as a share of its column's variance.
pub(crate) const FLOOR_SHARE: f64 = 1e-6;
/// A constant column's floor, as a share of its value squared.
pub(crate) const CONSTANT_SHARE: f64 = 1e-12;
const LEAST_FLOOR: f64 = 1e-300;
/// The rows from which the gaps between neighbouring values are taken.
const GAP_ROWS: usize = 256;
/// Up to this many values, each apart from the next by such a share of the column's spread, are
/// one value with rounding errors. More of them are a state that is far from the others.
const MOST_ROUNDINGS: usize = 12;
const ROUNDING_SHARES: std::ops::Range<f64> = 1e-19..1e-11;

/// One column's values, without the missing and the infinite ones.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Column {
    pub least: f64,
    pub greatest: f64,
    pub mean: f64,
    /// The rows that hold the least and the greatest.
    pub extremes: [usize; 2],
    /// The least variance that a state may have.
    pub floor: f64,
    /// How far the log-density of a state at the floor exceeds what the gaps between values allow.
    pub spike: f64,
}

impl Column {
    fn new(summary: ColumnSummary, gap: f64) -> Self {
        let ColumnSummary { least, greatest, extremes, mean, variance, .. } = summary;
        let floor = if least == greatest {
            CONSTANT_SHARE * if least == 0.0 { 1.0 } else { least * least }
        } else {
            // Outliers and distant states inflate the variance, but not the gaps.
            FLOOR_SHARE * variance.min(1e3 * gap * gap)
        };
        let floor = floor.max(LEAST_FLOOR);
        let spike = (gap.min(greatest - least) / (TAU * floor).sqrt()).ln().max(0.0);
        Self { least, greatest, mean, extremes, floor, spike }
    }

    pub fn is_constant(&self) -> bool {
        self.least == self.greatest
    }
}

pub(crate) struct Survey<'a> {
    pub data: &'a Data<'a>,
    backend: Option<&'a dyn Backend>,
    columns: OnceLock<Vec<Column>>,
}

impl<'a> Survey<'a> {
    pub fn new(data: &'a Data<'a>) -> Self {
        Self::on(data, None)
    }

    pub fn on(data: &'a Data<'a>, backend: Option<&'a dyn Backend>) -> Self {
        Self { data, backend, columns: OnceLock::new() }
    }

    /// One that lets a variance be any number above 0.
    pub fn without_floors(data: &'a Data<'a>) -> Self {
        let ColumnSummary { least, greatest, mean, extremes, .. } = ColumnSummary::EMPTY;
        let column = Column { least, greatest, mean, extremes, floor: LEAST_FLOOR, spike: 0.0 };
        Self { data, backend: None, columns: vec![column; data.width()].into() }
    }

    pub fn columns(&self) -> &[Column] {
        self.columns.get_or_init(|| {
            let summary = self.backend.and_then(Backend::summary);
            let columns = summary.unwrap_or_else(|| Summary::of(self.data)).columns;
            let spaced = spaced_rows(self.data, self.backend, GAP_ROWS);
            let of_column = |index: usize| spaced[index..].iter().step_by(self.data.width());
            let gaps = (0..columns.len()).map(|at| small_gap(of_column(at).copied().collect()));
            columns.iter().zip(gaps).map(|(&column, gap)| Column::new(column, gap)).collect()
        })
    }

    /// The number of different rows, counted no further than `enough`.
    pub fn distinct_rows(&self, enough: usize) -> usize {
        let width = self.data.width();
        let count = |data: &Data| Summary::distinct_rows(data, enough).len() / width;
        match self.backend.and_then(|backend| backend.distinct_rows(enough)) {
            Some(rows) => Data::new(&rows, width).map_or(0, |data| count(&data)),
            None => count(self.data),
        }
    }
}

/// The lower quartile of the gaps between neighbouring values that differ by more than rounding.
fn small_gap(mut values: Vec<f64>) -> f64 {
    values.retain(|value| value.is_finite());
    values.sort_unstable_by(f64::total_cmp);
    let tail = values.len() / 20;
    let spread = values.get(tail).map_or(0.0, |low| values[values.len() - 1 - tail] - low);
    values.dedup();
    let runs = values.chunk_by(|a, b| ROUNDING_SHARES.contains(&((b - a) / spread)));
    let apart = runs.flat_map(|run| if run.len() > MOST_ROUNDINGS { run } else { &run[..1] });
    let mut gaps: Vec<_> = apart.clone().zip(apart.skip(1)).map(|(a, b)| b - a).collect();
    match gaps.len() {
        0 => f64::INFINITY,
        count => *gaps.select_nth_unstable_by(count / 4, f64::total_cmp).1,
    }
}

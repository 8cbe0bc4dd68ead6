//! What each column of the data is like, measured only if a fit needs to know.

use std::f64::consts::TAU;
use std::sync::OnceLock;

use super::{Backend, ColumnSummary, Summary, spaced_rows};
use crate::Data;

/// The most that a variance's floor can be, as a share of its column's variance.
pub(crate) const FLOOR_SHARE: f64 = 1e-6;
/// A constant column's floor, as a share of its value squared.
pub(crate) const CONSTANT_SHARE: f64 = 1e-12;
/// The rows from which the gaps between neighbouring values are taken.
const GAP_ROWS: usize = 256;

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
        let floor = floor.max(1e-300);
        let spike = (gap.min(greatest - least) / (TAU * floor).sqrt()).ln().max(0.0);
        Self { least, greatest, mean, extremes, floor, spike }
    }

    pub fn is_constant(&self) -> bool {
        self.least == self.greatest
    }
}

pub(crate) struct Survey<'a> {
    data: &'a Data<'a>,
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

/// The lower quartile of the gaps between neighbouring distinct values.
fn small_gap(mut values: Vec<f64>) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    let mut gaps: Vec<_> =
        values.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0).collect();
    match gaps.len() {
        0 => f64::INFINITY,
        count => *gaps.select_nth_unstable_by(count / 4, f64::total_cmp).1,
    }
}

//! What one pass over the rows tells of each column, in a form that merges.

use std::ops::ControlFlow;

use crate::Data;

const BLOCK_VALUES: usize = 4096;

/// What some data is like. Those of consecutive parts merge into that of the whole.
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    /// The number of rows.
    pub rows: usize,
    /// Each column.
    pub columns: Vec<ColumnSummary>,
}

/// One column's values, without the missing and the infinite ones.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ColumnSummary {
    /// How many there are.
    pub count: usize,
    /// The least of them.
    pub least: f64,
    /// The greatest of them.
    pub greatest: f64,
    /// The first rows that hold those two.
    pub extremes: [usize; 2],
    /// Their mean.
    pub mean: f64,
    /// Their variance.
    pub variance: f64,
}

impl ColumnSummary {
    /// That of a column without values.
    pub const EMPTY: Self = Self {
        count: 0,
        least: f64::INFINITY,
        greatest: f64::NEG_INFINITY,
        extremes: [0; 2],
        mean: 0.0,
        variance: 0.0,
    };

    fn widen(&mut self, value: f64, row: usize) {
        if value < self.least {
            (self.least, self.extremes[0]) = (value, row);
        }
        if value > self.greatest {
            (self.greatest, self.extremes[1]) = (value, row);
        }
    }
}

impl Summary {
    /// Reads all of `data`.
    pub fn of(data: &Data) -> Self {
        let (width, rows) = (data.width(), data.rows());
        let mut columns = vec![ColumnSummary::EMPTY; width];
        // Deviations from the first value keep the precision that a large offset would cost.
        let (mut moments, mut done) = (vec![(f64::NAN, 0.0, 0.0); width], 0);
        let share = 1.0 / rows as f64;
        let _ = for_each_block(data, |block| {
            for (index, (column, moments)) in columns.iter_mut().zip(&mut moments).enumerate() {
                let ((mut origin, mut first, mut second), mut count) = (*moments, column.count);
                let values = block[index..].iter().step_by(width).zip(done..);
                for (&value, row) in values.filter(|(value, _)| value.is_finite()) {
                    if value < column.least || value > column.greatest {
                        column.widen(value, row);
                        origin = if origin.is_nan() { value } else { origin };
                    }
                    let deviation = value - origin;
                    count += 1;
                    first += deviation * share;
                    second += deviation * share * deviation;
                }
                (*moments, column.count) = ((origin, first, second), count);
            }
            done += block.len() / width;
            ControlFlow::Continue(())
        });
        for (column, (origin, first, second)) in columns.iter_mut().zip(moments) {
            if column.count > 0 {
                let present = column.count as f64 * share;
                column.mean = origin + first / present;
                column.variance = second / present - (first / present).powi(2);
            }
        }
        Self { rows, columns }
    }

    /// Adds the summary of the rows that follow.
    pub fn merge(&mut self, later: &Self) {
        for (own, other) in self.columns.iter_mut().zip(&later.columns) {
            if other.count == 0 {
                continue;
            }
            own.widen(other.least, self.rows + other.extremes[0]);
            own.widen(other.greatest, self.rows + other.extremes[1]);
            own.count += other.count;
            let (share, apart) = (other.count as f64 / own.count as f64, other.mean - own.mean);
            own.mean += share * apart;
            own.variance =
                (1.0 - share) * (own.variance + share * apart * apart) + share * other.variance;
        }
        self.rows += later.rows;
    }

    /// The different rows of `data`, end to end, but no more than `enough` of them.
    pub fn distinct_rows(data: &Data, enough: usize) -> Vec<f64> {
        let width = data.width();
        let mut seen: Vec<f64> = Vec::new();
        let _ = for_each_block(data, |block| {
            for row in block.chunks_exact(width).filter(|row| !row[0].is_nan()) {
                // Every row seen is compared, which is faster than a branch that cannot be predicted.
                let same = |other: &[f64]| {
                    other.iter().zip(row).fold(true, |same, (a, b)| same & (a == b))
                };
                if !seen.chunks_exact(width).fold(false, |known, other| known | same(other)) {
                    seen.extend_from_slice(row);
                    if seen.len() == enough * width {
                        return ControlFlow::Break(());
                    }
                }
            }
            ControlFlow::Continue(())
        });
        seen
    }
}

/// Calls `visit` with the rows, a block of them at a time, until it breaks.
fn for_each_block(
    data: &Data,
    mut visit: impl FnMut(&[f64]) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let rows = (BLOCK_VALUES / data.width()).clamp(1, data.rows());
    let mut block = vec![0.0; rows * data.width()];
    for first in (0..data.rows()).step_by(rows) {
        let block = &mut block[..rows.min(data.rows() - first) * data.width()];
        data.read_rows(first, block);
        visit(block)?;
    }
    ControlFlow::Continue(())
}

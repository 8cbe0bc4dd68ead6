//! What each column of the data is like, measured only if a fit needs to know.

use std::sync::OnceLock;

use crate::Data;

/// The most that a variance's floor can be, as a share of its column's variance.
pub(crate) const FLOOR_SHARE: f64 = 1e-6;
/// A constant column's floor, as a share of its value squared.
pub(crate) const CONSTANT_SHARE: f64 = 1e-12;
/// The rows from which the gaps between neighbouring values are taken.
const GAP_ROWS: usize = 256;
const BLOCK_VALUES: usize = 4096;

/// One column's values, without the missing ones.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Column {
    pub least: f64,
    pub greatest: f64,
    /// The least variance that a state may have.
    pub floor: f64,
}

impl Column {
    pub fn is_constant(&self) -> bool {
        self.least == self.greatest
    }
}

pub(crate) struct Survey<'a> {
    data: &'a Data<'a>,
    columns: OnceLock<Vec<Column>>,
}

impl<'a> Survey<'a> {
    pub fn new(data: &'a Data<'a>) -> Self {
        Self { data, columns: OnceLock::new() }
    }

    pub fn columns(&self) -> &[Column] {
        self.columns.get_or_init(|| measure(self.data))
    }
}

/// Calls `visit` with every row, a block of them at a time.
pub(crate) fn for_each_block(data: &Data, mut visit: impl FnMut(&[f64])) {
    let rows = (BLOCK_VALUES / data.width()).clamp(1, data.rows());
    let mut block = vec![0.0; rows * data.width()];
    for first in (0..data.rows()).step_by(rows) {
        let block = &mut block[..rows.min(data.rows() - first) * data.width()];
        data.read_rows(first, block);
        visit(block);
    }
}

fn measure(data: &Data) -> Vec<Column> {
    let (width, rows) = (data.width(), data.rows());
    let count = rows.min(GAP_ROWS);
    let mut spaced = vec![0.0; count * width];
    for (index, row) in spaced.chunks_exact_mut(width).enumerate() {
        data.read_rows(index * rows / count, row);
    }
    // Deviations from the first row keep the precision that a large offset would cost.
    let share = 1.0 / rows as f64;
    let mut totals = vec![[f64::INFINITY, f64::NEG_INFINITY, 0.0, 0.0]; width];
    for_each_block(data, |block| {
        for (column, total) in totals.iter_mut().enumerate() {
            let [mut least, mut greatest, mut first, mut second] = *total;
            for &value in block[column..].iter().step_by(width) {
                least = if value < least { value } else { least };
                greatest = if value > greatest { value } else { greatest };
                let deviation = value - spaced[column];
                first += deviation * share;
                second += deviation * share * deviation;
            }
            *total = [least, greatest, first, second];
        }
    });
    let column = |(column, [least, greatest, first, second]): (usize, [f64; 4])| {
        let floor = if least == greatest {
            CONSTANT_SHARE * if least == 0.0 { 1.0 } else { least * least }
        } else {
            // Outliers and distant states inflate the variance, but not the gaps.
            let gap = small_gap(spaced[column..].iter().step_by(width).copied().collect());
            FLOOR_SHARE * (second - first * first).min(1e3 * gap * gap)
        };
        Column { least, greatest, floor: floor.max(1e-300) }
    };
    totals.into_iter().enumerate().map(column).collect()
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

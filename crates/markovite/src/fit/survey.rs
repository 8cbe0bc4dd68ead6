//! What each column of the data is like, measured only if a fit needs to know.

use std::f64::consts::TAU;
use std::ops::ControlFlow;
use std::sync::OnceLock;

use crate::Data;

/// The most that a variance's floor can be, as a share of its column's variance.
pub(crate) const FLOOR_SHARE: f64 = 1e-6;
/// A constant column's floor, as a share of its value squared.
pub(crate) const CONSTANT_SHARE: f64 = 1e-12;
/// The rows from which the gaps between neighbouring values are taken.
const GAP_ROWS: usize = 256;
const BLOCK_VALUES: usize = 4096;

/// One column's values, without the missing and the infinite ones.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Column {
    pub least: f64,
    pub greatest: f64,
    /// The rows that hold those two.
    pub extremes: [usize; 2],
    /// The least variance that a state may have.
    pub floor: f64,
    /// How far the log-density of a state at the floor exceeds what the gaps between values allow.
    pub spike: f64,
}

impl Column {
    pub fn is_constant(&self) -> bool {
        self.least == self.greatest
    }

    fn widen(&mut self, value: f64, row: usize) {
        if value < self.least {
            (self.least, self.extremes[0]) = (value, row);
        }
        if value > self.greatest {
            (self.greatest, self.extremes[1]) = (value, row);
        }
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

    /// The number of different rows, counted no further than `enough`.
    pub fn distinct_rows(&self, enough: usize) -> usize {
        let width = self.data.width();
        let mut seen: Vec<f64> = Vec::new();
        let _ = for_each_block(self.data, |block| {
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
        seen.len() / width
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

fn measure(data: &Data) -> Vec<Column> {
    let (width, rows) = (data.width(), data.rows());
    let count = rows.min(GAP_ROWS);
    let mut spaced = vec![0.0; count * width];
    for (index, row) in spaced.chunks_exact_mut(width).enumerate() {
        data.read_rows(index * rows / count, row);
    }
    // Deviations from the first value keep the precision that a large offset would cost.
    let share = 1.0 / rows as f64;
    let (least, greatest) = (f64::INFINITY, f64::NEG_INFINITY);
    let mut columns =
        vec![Column { least, greatest, extremes: [0; 2], floor: 0.0, spike: 0.0 }; width];
    let (mut moments, mut done) = (vec![(f64::NAN, 0.0, 0.0, 0.0); width], 0);
    let _ = for_each_block(data, |block| {
        for (index, (column, moments)) in columns.iter_mut().zip(&mut moments).enumerate() {
            let (mut origin, mut count, mut first, mut second) = *moments;
            for (&value, row) in block[index..].iter().step_by(width).zip(done..) {
                if (value < column.least || value > column.greatest) && value.is_finite() {
                    column.widen(value, row);
                }
                if value.is_nan() {
                    continue;
                }
                origin = if origin.is_nan() { value } else { origin };
                let deviation = value - origin;
                count += share;
                first += deviation * share;
                second += deviation * share * deviation;
            }
            *moments = (origin, count, first, second);
        }
        done += block.len() / width;
        ControlFlow::Continue(())
    });
    for (index, (column, (_, count, first, second))) in columns.iter_mut().zip(moments).enumerate()
    {
        let (first, second) = (first / count, second / count);
        let gap = small_gap(spaced[index..].iter().step_by(width).copied().collect());
        let floor = if column.is_constant() {
            CONSTANT_SHARE * if column.least == 0.0 { 1.0 } else { column.least * column.least }
        } else {
            // Outliers and distant states inflate the variance, but not the gaps.
            FLOOR_SHARE * (second - first * first).min(1e3 * gap * gap)
        };
        column.floor = floor.max(1e-300);
        let resolution = gap.min(column.greatest - column.least);
        column.spike = (resolution / (TAU * column.floor).sqrt()).ln().max(0.0);
    }
    columns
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

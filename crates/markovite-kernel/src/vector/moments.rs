//! Sums over the steps and lanes of a block: what an E-step accumulates.

use fearless_simd::Level;
use fearless_simd::prelude::*;

use super::{LANES, Lanes, Row, is_widest, with_simd};
use crate::buffer::Buffer;

/// A block with this many rows for each step.
pub type Columns<'a> = (&'a [Row], usize);

/// Adds the sum of each column of a block to `sums`.
pub fn add_columns(level: Level, rows: &[Row], sums: &mut [f64]) {
    let width = sums.len();
    with_simd!(level, simd => {
        for (column, total) in sums.iter_mut().enumerate() {
            let mut sum = Lanes::splat(simd, 0.0);
            for step in rows.chunks_exact(width) {
                sum = sum + step[column].load(simd);
            }
            *total += sum.sum();
        }
    });
}

/// Adds the sum of a[i] x b[j] to `sums[i][j]`.
pub fn add_products(level: Level, a: Columns, b: Columns, sums: &mut [f64]) {
    with_simd!(level, simd => products(simd, a, b, false, sums));
}

/// With `lower`, entries above the diagonal may be left out.
#[inline(always)]
fn products<S: Simd>(simd: S, a: Columns, b: Columns, lower: bool, sums: &mut [f64]) {
    // A tile's sums, and one of its sides, must fit in the registers: 32 or 16.
    let largest = if is_widest(simd) { 4 } else { 3 };
    let side = a.1.min(b.1).min(largest);
    for i in (0..a.1).step_by(side) {
        for j in (0..if lower { b.1.min(i + side) } else { b.1 }).step_by(side) {
            match side {
                1 => tile::<S, 1, false>(simd, a, b, i, j, sums),
                2 => tile::<S, 2, false>(simd, a, b, i, j, sums),
                3 => tile::<S, 3, false>(simd, a, b, i, j, sums),
                _ if lower && i == j => tile::<S, 4, true>(simd, a, b, i, j, sums),
                _ => tile::<S, 4, false>(simd, a, b, i, j, sums),
            }
        }
    }
}

/// The T x T sums from (`top`, `left`) on. A tile that would cross the edge moves back inside,
/// and does not add again what its neighbour has.
#[inline(always)]
fn tile<S: Simd, const T: usize, const LOWER: bool>(
    simd: S,
    a: Columns,
    b: Columns,
    top: usize,
    left: usize,
    sums: &mut [f64],
) {
    let (i, j, vector) = (top.min(a.1 - T), left.min(b.1 - T), S::f64s::LEN);
    let zero = S::f64s::splat(simd, 0.0);
    let mut totals = [[zero; T]; T];
    let (mut a_at, mut b_at) = (i, j);
    while let (Some(a_rows), Some(b_rows)) = (a.0.get(a_at..a_at + T), b.0.get(b_at..b_at + T)) {
        for lane in (0..LANES).step_by(vector) {
            let mut right = [zero; T];
            for (value, row) in right.iter_mut().zip(b_rows) {
                *value = S::f64s::from_slice(simd, &row.0[lane..lane + vector]);
            }
            for (index, (totals, row)) in totals.iter_mut().zip(a_rows).enumerate() {
                let value = S::f64s::from_slice(simd, &row.0[lane..lane + vector]);
                for column in 0..T {
                    if !LOWER || column <= index {
                        totals[column] = value.mul_add(right[column], totals[column]);
                    }
                }
            }
        }
        (a_at, b_at) = (a_at + a.1, b_at + b.1);
    }
    let mut reduced = [[0.0; T]; T];
    for row in 0..T {
        for column in 0..T {
            reduced[row][column] = totals[row][column].reduce_sum();
        }
    }
    for row in top - i..T {
        for column in left - j..T {
            sums[(i + row) * b.1 + j + column] += reduced[row][column];
        }
    }
}

/// For each state, adds the weighted deviations from its `means`, then their squares.
pub fn diagonal_moments(
    level: Level,
    means: &[f64],
    width: usize,
    x: &[Row],
    weights: &[Row],
    sums: &mut [f64],
) {
    let states = means.len() / width;
    with_simd!(level, simd => {
        for (state, sums) in sums.chunks_exact_mut(2 * width).enumerate() {
            for column in 0..width {
                let mean = Lanes::splat(simd, means[state * width + column]);
                let (mut first, mut second) = (mean.same(0.0), mean.same(0.0));
                let (mut x_at, mut weight_at) = (column, state);
                while let (Some(x), Some(weight)) = (x.get(x_at), weights.get(weight_at)) {
                    let deviation = x.load(simd) - mean;
                    let weighted = deviation * weight.load(simd);
                    (first, second) = (first + weighted, weighted.mul_add(deviation, second));
                    (x_at, weight_at) = (x_at + width, weight_at + states);
                }
                sums[column] += first.sum();
                sums[width + column] += second.sum();
            }
        }
    });
}

/// For each state, adds the weighted deviations from its `means`, then the matrix of their
/// products, of which only the lower triangle is meaningful.
pub fn full_moments(
    level: Level,
    means: &[f64],
    width: usize,
    x: &[Row],
    weights: &[Row],
    sums: &mut [f64],
) {
    let states = means.len() / width;
    // With the weight's root in both factors, one array serves as both, and stays in the first cache.
    let mut scratch = Buffer::of_rows(x.len());
    let (deviations, mut roots) = (scratch.rows_mut(), Buffer::of_rows(x.len() / width));
    with_simd!(level, simd => {
        for (state, sums) in sums.chunks_exact_mut(width + width * width).enumerate() {
            let (first, second) = sums.split_at_mut(width);
            let roots = roots.rows_mut();
            for (root, weights) in roots.iter_mut().zip(weights.chunks_exact(states)) {
                root.store(weights[state].load(simd).sqrt());
            }
            for (column, (first, &mean)) in first.iter_mut().zip(&means[state * width..]).enumerate() {
                let mut sum = Lanes::splat(simd, 0.0);
                for (step, root) in roots.iter().enumerate() {
                    let deviation = (x[step * width + column].load(simd) - mean) * root.load(simd);
                    deviations[step * width + column].store(deviation);
                    sum = deviation.mul_add(root.load(simd), sum);
                }
                *first += sum.sum();
            }
            products(simd, (deviations, width), (deviations, width), true, second);
        }
    });
}

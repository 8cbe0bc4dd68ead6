//! Between memory, where a lane's numbers are consecutive, and [`Row`]s, where they are not.
//!
//! Both ways move pairs of numbers. A 16-byte load or store that names its place in a wider
//! register needs no shuffle, so this matches a square transposition and suits any width.

use fearless_simd::prelude::*;
use fearless_simd::{f64x2, f64x8};

use super::{LANES, Oct, Row, Vector, with_simd};
use crate::Engine;
use crate::kernel::range::SMALLEST_WEIGHT;

/// Entries `at` and `at + 1` of eight runs.
#[inline(always)]
pub fn load_pairs<S: Simd>(simd: S, runs: &[&[f64]; 8], at: usize) -> (f64x8<S>, f64x8<S>) {
    macro_rules! four {
        ($($lane:literal),*) => {{
            let [a, b, c, d] = [$(f64x2::from_slice(simd, &runs[$lane][at..at + 2])),*];
            a.combine(b).combine(c.combine(d))
        }};
    }
    four!(0, 1, 2, 3).deinterleave(four!(4, 5, 6, 7))
}

/// The inverse of [`load_pairs`]: each lane's pair.
#[inline(always)]
pub fn split_pairs<S: Simd>(first: f64x8<S>, second: f64x8<S>) -> [f64x2<S>; 8] {
    let (low, high) = first.interleave(second);
    let ((a, b), (c, d)) = (low.split(), high.split());
    let (a, b, c, d) = (a.split(), b.split(), c.split(), d.split());
    [a.0, a.1, b.0, b.1, c.0, c.1, d.0, d.1]
}

/// Fills `rows` with a run of `source` from each of `starts`.
#[inline(always)]
pub fn gather<S: Simd>(simd: S, source: &[f64], starts: &[usize; LANES], rows: &mut [Row]) {
    let width = rows.len();
    for half in [0, 8] {
        let mut runs = [&source[..width]; 8];
        for (run, &start) in runs.iter_mut().zip(&starts[half..]) {
            *run = &source[start..][..width];
        }
        for (pair, rows) in rows.as_chunks_mut::<2>().0.iter_mut().enumerate() {
            let (first, second) = load_pairs(simd, &runs, 2 * pair);
            first.store_slice(&mut rows[0].0[half..half + 8]);
            second.store_slice(&mut rows[1].0[half..half + 8]);
        }
        if width == 1 {
            for (lane, run) in runs.iter().enumerate() {
                rows[0].0[half + lane] = run[0];
            }
        } else if width % 2 == 1 {
            let last = load_pairs(simd, &runs, width - 2).1;
            last.store_slice(&mut rows[width - 1].0[half..half + 8]);
        }
    }
}

/// Writes the eight lanes of `rows` from lane `half` on to the start of `runs`.
#[inline(always)]
pub fn scatter_half<S: Simd>(simd: S, rows: &[Row], half: usize, runs: [&mut [f64]; 8]) {
    let width = rows.len();
    let [a, b, c, d, e, f, g, h] = runs;
    let mut runs = [
        &mut a[..width],
        &mut b[..width],
        &mut c[..width],
        &mut d[..width],
        &mut e[..width],
        &mut f[..width],
        &mut g[..width],
        &mut h[..width],
    ];
    let (pairs, rest) = rows.as_chunks::<2>();
    for (pair, [first, second]) in pairs.iter().enumerate() {
        let (first, second) =
            (Oct::load(simd, &first.0[half..]), Oct::load(simd, &second.0[half..]));
        for (run, values) in runs.iter_mut().zip(&split_pairs(first.0[0], second.0[0])) {
            values.store_slice(&mut run[2 * pair..2 * pair + 2]);
        }
    }
    if let [last] = rest {
        for (run, &value) in runs.iter_mut().zip(&last.0[half..]) {
            run[width - 1] = value;
        }
    }
}

/// Writes the lanes of `rows` one after another to the start of `flat`.
#[inline(always)]
pub fn scatter<S: Simd>(simd: S, rows: &[Row], flat: &mut [f64]) {
    let mut runs = flat[..LANES * rows.len()].chunks_exact_mut(rows.len());
    for half in [0, 8] {
        scatter_half(simd, rows, half, std::array::from_fn(|_| runs.next().unwrap_or_default()));
    }
}

/// Writes the transpose of a matrix with `columns` columns, and shows `watch` each vector written,
/// with the index of its first row. The rows that make no group of eight are left to the caller.
#[inline(always)]
fn transpose_groups<S: Simd>(
    simd: S,
    matrix: &[f64],
    columns: usize,
    out: &mut [f64],
    mut watch: impl FnMut(usize, Oct<S>),
) -> usize {
    /// Columns at a time: few enough that their part of `out` stays in the first cache.
    const STRIP: usize = 64;
    let rows = matrix.len() / columns;
    let grouped = if columns < 2 { 0 } else { rows / 8 * 8 };
    for strip in (0..columns).step_by(STRIP) {
        for first in (0..grouped).step_by(8) {
            let runs = std::array::from_fn(|k| &matrix[(first + k) * columns..][..columns]);
            for at in (strip..columns.min(strip + STRIP)).step_by(2) {
                let (left, right) = load_pairs(simd, &runs, at.min(columns - 2));
                let pair = if at + 1 < columns { &[left, right][..] } else { &[right][..] };
                for (k, &column) in pair.iter().enumerate() {
                    Vector([column]).store(&mut out[(at + k) * rows + first..]);
                    watch(first, Vector([column]));
                }
            }
        }
        for row in grouped..rows {
            for at in strip..columns.min(strip + STRIP) {
                out[at * rows + row] = matrix[row * columns + at];
            }
        }
    }
    grouped
}

/// Writes the transpose of a matrix with `columns` columns.
pub fn transpose(matrix: &[f64], columns: usize, out: &mut [f64]) {
    with_simd!(Engine::default().level, simd => transpose_groups(simd, matrix, columns, out, |_, _| ()));
}

/// Like [`transpose`], for rows of probabilities. Returns each row's sum, NaN where an entry is
/// negative, and whether any entry needs raising.
pub fn transpose_distributions(
    matrix: &[f64],
    columns: usize,
    out: &mut [f64],
) -> (Vec<f64>, bool) {
    let mut totals = vec![0.0; matrix.len() / columns];
    let tiny = with_simd!(Engine::default().level, simd => {
        let (zero, mut smallest) = (Oct::splat(simd, 0.0), Oct::splat(simd, 1.0));
        let grouped = transpose_groups(simd, matrix, columns, out, #[inline(always)] |first, p| {
            let counted = zero.gt(p).select(p.same(f64::NAN), p);
            (Oct::load(simd, &totals[first..]) + counted).store(&mut totals[first..]);
            smallest = p.gt(zero).select(smallest.min(p), smallest);
        });
        let mut tiny = zero.same(SMALLEST_WEIGHT).gt(smallest).any();
        for (total, row) in totals.iter_mut().zip(matrix.chunks_exact(columns)).skip(grouped) {
            *total = row.iter().map(|&p| if p < 0.0 { f64::NAN } else { p }).sum();
            tiny |= row.iter().any(|&p| p > 0.0 && p < SMALLEST_WEIGHT);
        }
        tiny
    });
    (totals, tiny)
}

//! Between memory, where a lane's numbers are consecutive, and [`Row`]s, where they are not.
//!
//! Both ways move two or four numbers at a time. A load or store that names its place in a wider
//! register needs no shuffle, so this matches a square transposition and suits any width.

use fearless_simd::prelude::*;
use fearless_simd::{f64x2, f64x4, f64x8};

use super::{LANES, Oct, Row, Vector, is_widest, prefetch, with_simd};
use crate::Engine;
use crate::range::{SMALLEST_WEIGHT, lowest_nonzero};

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

/// Like [`load_pairs`], for four entries. It needs half the loads, and more shuffles.
#[inline(always)]
fn load_quads<S: Simd>(simd: S, runs: &[&[f64]; 8], at: usize) -> [f64x8<S>; 4] {
    macro_rules! two {
        ($lane:literal) => {
            f64x4::from_slice(simd, &runs[$lane][at..at + 4])
                .combine(f64x4::from_slice(simd, &runs[$lane + 1][at..at + 4]))
        };
    }
    let (low, high) = (two!(0).deinterleave(two!(2)), two!(4).deinterleave(two!(6)));
    let ((a, c), (b, d)) = (low.0.deinterleave(high.0), low.1.deinterleave(high.1));
    [a, b, c, d]
}

/// The inverse of [`load_quads`].
#[inline(always)]
pub fn split_quads<S: Simd>(simd: S, rows: &[Row; 4], half: usize) -> [f64x4<S>; 8] {
    macro_rules! row {
        ($index:literal) => {
            f64x8::from_slice(simd, &rows[$index].0[half..half + 8])
        };
    }
    let (even, odd) = (row!(0).interleave(row!(2)), row!(1).interleave(row!(3)));
    let ((a, b), (c, d)) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
    let (a, b, c, d) = (a.split(), b.split(), c.split(), d.split());
    [a.0, a.1, b.0, b.1, c.0, c.1, d.0, d.1]
}

/// How many of `width` columns are moved four at a time.
#[inline(always)]
pub fn in_quads<S: Simd>(simd: S, width: usize) -> usize {
    if is_widest(simd) { width & !3 } else { 0 }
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
        let done = in_quads(simd, width);
        for (quad, rows) in
            rows.as_chunks_mut::<4>().0.iter_mut().enumerate().take_while(|_| done > 0)
        {
            for (row, column) in rows.iter_mut().zip(&load_quads(simd, &runs, 4 * quad)) {
                column.store_slice(&mut row.0[half..half + 8]);
            }
        }
        for (pair, rows) in rows[done..].as_chunks_mut::<2>().0.iter_mut().enumerate() {
            let (first, second) = load_pairs(simd, &runs, done + 2 * pair);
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
    let done = in_quads(simd, width);
    for (quad, rows) in rows.as_chunks::<4>().0.iter().enumerate().take_while(|_| done > 0) {
        for (run, values) in runs.iter_mut().zip(&split_quads(simd, rows, half)) {
            values.store_slice(&mut run[4 * quad..4 * quad + 4]);
        }
    }
    let (pairs, rest) = rows[done..].as_chunks::<2>();
    for (pair, [first, second]) in pairs.iter().enumerate() {
        let (first, second) =
            (Oct::load(simd, &first.0[half..]), Oct::load(simd, &second.0[half..]));
        for (run, values) in runs.iter_mut().zip(&split_pairs(first.0[0], second.0[0])) {
            values.store_slice(&mut run[done + 2 * pair..done + 2 * pair + 2]);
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

/// Writes the transpose of a matrix with `columns` columns.
pub fn transpose(matrix: &[f64], columns: usize, out: &mut [f64]) {
    transpose_distributions(matrix, columns, out);
}

/// Like [`transpose`], for rows of probabilities. Returns each row's sum, NaN where an entry is
/// negative, and whether any entry needs raising.
pub fn transpose_distributions(
    matrix: &[f64],
    columns: usize,
    out: &mut [f64],
) -> (Vec<f64>, bool) {
    /// The numbers in one thread's share.
    const SHARE: usize = 1 << 16;
    let (rows, engine) = (matrix.len() / columns, Engine::default());
    let width = (SHARE / rows).next_multiple_of(STRIP).max(STRIP);
    let mut shares = vec![(vec![0.0; rows], false); columns.div_ceil(width)];
    engine.for_each(out.chunks_mut(width * rows).zip(&mut shares).enumerate(), |(index, (out, (totals, tiny)))| {
        *tiny = with_simd!(engine.level, simd => transpose_columns(simd, matrix, index * width, out, totals));
    });
    let merged = shares.into_iter().reduce(|(mut totals, tiny), share| {
        totals.iter_mut().zip(share.0).for_each(|(total, part)| *total += part);
        (totals, tiny | share.1)
    });
    merged.unwrap_or_default()
}

/// Columns at a time: few enough that their transpose stays in the first cache.
const STRIP: usize = 64;

/// Does the work of [`transpose_distributions`] for the columns from `left` on that fill `out`.
#[inline(always)]
fn transpose_columns<S: Simd>(
    simd: S,
    matrix: &[f64],
    left: usize,
    out: &mut [f64],
    totals: &mut [f64],
) -> bool {
    let (rows, zero) = (totals.len(), Oct::splat(simd, 0.0));
    let (columns, mut smallest, mut tiny) = (matrix.len() / rows, zero.same(1.0), false);
    for (strip, out) in out.chunks_mut(STRIP * rows).enumerate() {
        let (left, width) = (left + strip * STRIP, out.len() / rows);
        let run = |row: usize| &matrix[row * columns + left..][..width];
        let grouped = if width % 2 == 0 { rows / 8 * 8 } else { 0 };
        for first in (0..grouped).step_by(8) {
            let (runs, mut sum) =
                (std::array::from_fn(|k| run(first + k)), Oct::load(simd, &totals[first..]));
            for at in (0..width).step_by(2) {
                let (even, odd) = load_pairs(simd, &runs, at);
                for (k, &column) in [even, odd].iter().enumerate() {
                    let p = Vector([column]);
                    p.store(&mut out[(at + k) * rows + first..]);
                    sum = sum + zero.gt(p).select(p.same(f64::NAN), p);
                    smallest = lowest_nonzero(smallest, p);
                }
                if at % 8 == 0 {
                    runs.iter().for_each(|run| prefetch(run.as_ptr().wrapping_add(at + STRIP)));
                }
            }
            sum.store(&mut totals[first..]);
        }
        for row in grouped..rows {
            for (column, &p) in run(row).iter().enumerate() {
                out[column * rows + row] = p;
                totals[row] += if p < 0.0 { f64::NAN } else { p };
                tiny |= p > 0.0 && p < SMALLEST_WEIGHT;
            }
        }
    }
    tiny || zero.same(SMALLEST_WEIGHT).gt(smallest).any()
}

//! For each state, peak - |W (x - mean)|²: a Gaussian's log-density, for a block of steps.
//!
//! The mean is subtracted first. Expanding the square would be a little cheaper, and would lose
//! every digit on data that lies far from zero.

use fearless_simd::Level;
use fearless_simd::prelude::*;

use super::{Lanes, Row, Vector, is_widest, with_simd};
use crate::Block;

/// Rows of W that share each load of the data.
const PANEL: usize = 4;

/// Each state's lower triangular W, in panels of [`PANEL`] rows, column by column. The first
/// panel is the one padded with zeros, since it has the fewest columns.
#[derive(Debug, Clone, PartialEq)]
pub struct Whitening(Vec<[f64; PANEL]>);

/// How many columns the first panel has. Each later one has [`PANEL`] more.
fn first_panel(width: usize) -> usize {
    (width - 1) % PANEL + 1
}

impl Whitening {
    pub fn new(matrices: &[f64], width: usize) -> Self {
        let mut columns = Vec::new();
        for matrix in matrices.chunks_exact(width * width) {
            for end in (first_panel(width)..=width).step_by(PANEL) {
                let entry = |back: usize, j| {
                    end.checked_sub(back + 1).map_or(0.0, |i| matrix[i * width + j])
                };
                columns.extend((0..end).map(|j| std::array::from_fn(|back| entry(back, j))));
            }
        }
        Self(columns)
    }
}

/// With a diagonal W, given as a states x columns matrix.
pub fn diagonal_quadratics(
    level: Level,
    peaks: &[f64],
    means: &[f64],
    scales: &[f64],
    block: &mut Block,
) {
    let width = means.len() / peaks.len();
    with_simd!(level, simd => {
        if width == 1 {
            for (x, logs, _) in block.steps() {
                let x = x[0].load(simd);
                for (((log, &peak), &mean), &scale) in logs.iter_mut().zip(peaks).zip(means).zip(scales) {
                    let z = (x - mean) * scale;
                    log.store(x.same(peak) - z * z);
                }
            }
            return;
        }
        for (x, logs, _) in block.steps() {
            for (state, (log, &peak)) in logs.iter_mut().zip(peaks).enumerate() {
                let (means, scales) = (&means[state * width..][..width], &scales[state * width..][..width]);
                let mut square = Lanes::splat(simd, 0.0);
                for ((x, &mean), &scale) in x.iter().zip(means).zip(scales) {
                    let z = (x.load(simd) - mean) * scale;
                    square = z.mul_add(z, square);
                }
                log.store(square.same(peak) - square);
            }
        }
    });
}

/// With a triangular W.
pub fn full_quadratics(
    level: Level,
    peaks: &[f64],
    means: &[f64],
    matrices: &Whitening,
    block: &mut Block,
) {
    let (width, size) = (means.len() / peaks.len(), matrices.0.len() / peaks.len());
    with_simd!(level, simd => {
        for (state, (means, matrix)) in means.chunks_exact(width).zip(matrices.0.chunks_exact(size)).enumerate() {
            for (x, logs, _) in block.steps() {
                // Only the widest instructions have registers for all lanes at once.
                if is_widest(simd) {
                    let square = square::<_, 2>(simd, x, 0, means, matrix);
                    logs[state].store(square.same(peaks[state]) - square);
                    continue;
                }
                for half in [0, 8] {
                    let square = square::<_, 1>(simd, x, half, means, matrix);
                    (square.same(peaks[state]) - square).store(&mut logs[state].0[half..]);
                }
            }
        }
    });
}

/// |W (x - mean)|² for the 8 K lanes from `first` on.
#[inline(always)]
fn square<S: Simd, const K: usize>(
    simd: S,
    x: &[Row],
    first: usize,
    means: &[f64],
    mut matrix: &[[f64; PANEL]],
) -> Vector<S, K> {
    let zero = Vector::splat(simd, 0.0);
    let (mut square, mut columns) = (zero, first_panel(means.len()));
    while let Some(panel) = matrix.split_off(..columns) {
        let (x, means, mut z) = (&x[..columns], &means[..columns], [zero; PANEL]);
        for ((weights, x), &mean) in
            panel.iter().zip(x).zip(&means[..columns.saturating_sub(PANEL)])
        {
            let deviation = Vector::load(simd, &x.0[first..]) - mean;
            for (z, &weight) in z.iter_mut().zip(weights) {
                *z = deviation.mul_add(zero.same(weight), *z);
            }
        }
        // The last columns are a triangle, and each of them completes one row.
        for back in (0..PANEL).rev() {
            let Some(column) = columns.checked_sub(back + 1) else { continue };
            let deviation = Vector::load(simd, &x[column].0[first..]) - means[column];
            for row in 0..PANEL {
                if row <= back {
                    z[row] = deviation.mul_add(zero.same(panel[column][row]), z[row]);
                }
            }
            square = z[back].mul_add(z[back], square);
        }
        columns += PANEL;
    }
    square
}

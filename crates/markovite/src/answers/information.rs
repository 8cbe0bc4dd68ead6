//! The linear algebra of standard errors: the directions that constraints leave, and the inverse of
//! an information matrix that may be singular.

use crate::emission::cholesky;

/// A direction that keeps less than this of its curvature, once the earlier ones have taken their
/// part, is flat as far as differences can tell.
const FLAT: f64 = 1e-6;

/// A basis of the vectors of `size` entries that are at right angles to each of `constraints`.
/// Pivots are taken in the order of `preferred`, which lists every entry.
pub(super) fn free_directions(constraints: Vec<Vec<f64>>, preferred: &[usize]) -> Vec<Vec<f64>> {
    let mut pivots: Vec<(usize, Vec<f64>)> = Vec::new();
    let subtract = |row: &mut [f64], pivot: usize, other: &[f64]| {
        let factor = row[pivot];
        if factor != 0.0 {
            row.iter_mut().zip(other).for_each(|(x, y)| *x -= factor * y);
        }
    };
    for mut row in constraints {
        pivots.iter().for_each(|(pivot, other)| subtract(&mut row, *pivot, other));
        let Some(&pivot) = preferred.iter().find(|&&at| row[at].abs() > 1e-9) else { continue };
        let lead = row[pivot];
        row.iter_mut().for_each(|x| *x /= lead);
        pivots.iter_mut().for_each(|(_, other)| subtract(other, pivot, &row));
        pivots.push((pivot, row));
    }
    let direction = |free: usize| {
        let mut direction = vec![0.0; preferred.len()];
        direction[free] = 1.0;
        pivots.iter().for_each(|(pivot, row)| direction[*pivot] = -row[free]);
        direction
    };
    (0..preferred.len())
        .filter(|at| pivots.iter().all(|(pivot, _)| pivot != at))
        .map(direction)
        .collect()
}

/// For an information matrix with ones on its diagonal: combinations of its directions, each with
/// whether it is curved. The outer products of the curved ones sum to a generalised inverse.
pub(super) fn independent_parts(matrix: &[f64], size: usize) -> Vec<(Vec<f64>, bool)> {
    let (mut lower, mut curved) = (vec![0.0; size * size], Vec::with_capacity(size));
    for i in 0..size {
        for j in 0..=i {
            let known: f64 = (0..j).map(|k| lower[i * size + k] * lower[j * size + k]).sum();
            let rest = matrix[i * size + j] - known;
            if j == i {
                curved.push(rest > FLAT);
                lower[i * size + i] = if curved[i] { rest.sqrt() } else { 1.0 };
            } else if curved[j] {
                lower[i * size + j] = rest / lower[j * size + j];
            }
        }
    }
    cholesky::invert(&lower, size).chunks(size.max(1)).map(<[f64]>::to_vec).zip(curved).collect()
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

//! The small linear systems of Newton's method.

use crate::emission::cholesky;

/// The x with `matrix` x = `right`, for a symmetric matrix that is positive semidefinite but for
/// rounding. Where it is singular, a ridge keeps x short.
pub(crate) fn solve(mut matrix: Vec<f64>, mut right: Vec<f64>) -> Option<Vec<f64>> {
    let size = right.len();
    for diagonal in matrix.iter_mut().step_by(size + 1) {
        *diagonal = if *diagonal > 1e-300 { *diagonal * (1.0 + 1e-11) } else { 1.0 };
    }
    let lower = cholesky::factor(&matrix, size).ok()?;
    for i in 0..size {
        let known: f64 = (0..i).map(|k| lower[i * size + k] * right[k]).sum();
        right[i] = (right[i] - known) / lower[i * size + i];
    }
    for i in (0..size).rev() {
        let known: f64 = (i + 1..size).map(|k| lower[k * size + i] * right[k]).sum();
        right[i] = (right[i] - known) / lower[i * size + i];
    }
    Some(right)
}

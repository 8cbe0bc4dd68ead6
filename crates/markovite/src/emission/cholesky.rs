//! Triangular factors of small covariance matrices.

/// The lower triangular L with L Lᵀ = `matrix`, or the first column at which it is not positive
/// definite to working precision.
pub(crate) fn factor(matrix: &[f64], size: usize) -> Result<Vec<f64>, usize> {
    let mut lower = vec![0.0; size * size];
    for i in 0..size {
        for j in 0..=i {
            let known: f64 = (0..j).map(|k| lower[i * size + k] * lower[j * size + k]).sum();
            let rest = matrix[i * size + j] - known;
            lower[i * size + j] = if j < i {
                rest / lower[j * size + j]
            } else if rest > known * size as f64 * f64::EPSILON && rest.is_normal() {
                rest.sqrt()
            } else {
                return Err(i);
            };
        }
    }
    Ok(lower)
}

/// The inverse of a lower triangular matrix.
pub(crate) fn invert(lower: &[f64], size: usize) -> Vec<f64> {
    let mut inverse = vec![0.0; size * size];
    for i in 0..size {
        for j in 0..=i {
            let known: f64 = (j..i).map(|k| lower[i * size + k] * inverse[k * size + j]).sum();
            inverse[i * size + j] = (f64::from(i == j) - known) / lower[i * size + i];
        }
    }
    inverse
}

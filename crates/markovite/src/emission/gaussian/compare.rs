//! Gaussians beside one another: blends of them, distances between them, and points on the way
//! from one to the next.

use super::{Covariance, CovarianceKind, Gaussian};
use crate::Result;
use crate::emission::{Recipe, blend_rows, cholesky};
use crate::fit::Rules;
use crate::kernel::Source;

impl Gaussian {
    /// Entry (`i`, `j`) of a state's covariance matrix.
    pub(crate) fn covariance_entry(&self, state: usize, i: usize, j: usize) -> f64 {
        let width = self.width;
        match &self.covariance {
            Covariance::Diagonal(_) | Covariance::Spherical(_) if i != j => 0.0,
            Covariance::Diagonal(variances) => variances[state * width + i],
            Covariance::Spherical(variances) => variances[state],
            Covariance::Full(matrices) => matrices[(state * width + i) * width + j],
            Covariance::Tied(matrix) => matrix[i * width + j],
        }
    }

    /// Each new state has the mean and the spread of its recipe's mixture.
    pub(super) fn blended(&self, recipes: &[Recipe]) -> Result<Self> {
        let width = self.width;
        let means = blend_rows(&self.means, width, recipes);
        let entry = |new: usize, i: usize, j: usize| {
            let away = |old: usize, k: usize| self.means[old * width + k] - means[new * width + k];
            let term = |&(old, weight): &(usize, f64)| {
                weight * (self.covariance_entry(old, i, j) + away(old, i) * away(old, j))
            };
            recipes[new].iter().map(term).sum::<f64>()
        };
        let table = |size: usize, value: &dyn Fn(usize, usize) -> f64| {
            (0..recipes.len() * size).map(|at| value(at / size, at % size)).collect()
        };
        let covariance = match &self.covariance {
            Covariance::Diagonal(_) => {
                Covariance::Diagonal(table(width, &|new, i| entry(new, i, i)))
            }
            Covariance::Spherical(_) => Covariance::Spherical(table(1, &|new, _| {
                // About the first, so that a state copied whole keeps every bit.
                let first = entry(new, 0, 0);
                first + (1..width).map(|i| entry(new, i, i) - first).sum::<f64>() / width as f64
            })),
            Covariance::Full(_) => Covariance::Full(table(width * width, &|new, at| {
                let merged = recipes[new].len() > 1 && at / width == at % width;
                // Distant means leave a matrix of rank one, but for rounding.
                entry(new, at / width, at % width) * if merged { 1.0 + 1e-9 } else { 1.0 }
            })),
            tied @ Covariance::Tied(_) => tied.clone(),
        };
        Self::new(recipes.len(), means, covariance)
    }

    pub(super) fn bhattacharyya(&self, state: usize, other: &Self, partner: usize) -> f64 {
        let width = self.width;
        let gap = |i: usize| self.means[state * width + i] - other.means[partner * width + i];
        let middle = |i, j| {
            0.5 * (self.covariance_entry(state, i, j) + other.covariance_entry(partner, i, j))
        };
        let (mut square, mut log_root) = (0.0, 0.0);
        if self.products().max(other.products()) == width {
            for i in 0..width {
                square += gap(i) * gap(i) / middle(i, i);
                log_root += 0.5 * middle(i, i).ln();
            }
        } else {
            let matrix: Vec<_> =
                (0..width * width).map(|at| middle(at / width, at % width)).collect();
            let Ok(lower) = cholesky::factor(&matrix, width) else { return f64::INFINITY };
            let mut whitened = Vec::with_capacity(width);
            for (i, row) in lower.chunks_exact(width).enumerate() {
                let explained: f64 = row.iter().zip(&whitened).map(|(l, z)| l * z).sum();
                whitened.push((gap(i) - explained) / row[i]);
                square += whitened[i] * whitened[i];
                log_root += row[i].ln();
            }
        }
        let own_log_roots = -0.5
            * (self.peaks[state]
                + other.peaks[partner]
                + width as f64 * std::f64::consts::TAU.ln());
        (square / 8.0 + log_root - own_log_roots).max(0.0)
    }

    /// The state, row and column of each entry that the covariances' square roots may vary in.
    fn root_entries(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        let kind = self.covariance.kind();
        let states = if kind == CovarianceKind::Tied { 1 } else { self.states() };
        let rows = if kind == CovarianceKind::Spherical { 1 } else { self.width };
        let rows = (0..states).flat_map(move |state| (0..rows).map(move |i| (state, i)));
        rows.flat_map(|(state, i)| self.root.reach(i).map(move |j| (state, i, j)))
    }

    /// The means, then the square roots of the covariances.
    pub(super) fn push_coordinates(&self, coordinates: &mut Vec<f64>) {
        coordinates.extend_from_slice(&self.means);
        coordinates.extend(
            self.root_entries().map(|(state, i, j)| self.root.entry(self.width, state, i, j)),
        );
    }

    pub(super) fn write_scales(&self, scales: &mut [f64]) {
        let means = (0..self.means.len()).map(|at| (at / self.width, at % self.width));
        let places = means.chain(self.root_entries().map(|(state, i, _)| (state, i)));
        for (scale, (state, i)) in scales.iter_mut().zip(places) {
            *scale = 0.5 / self.covariance_entry(state, i, i).sqrt();
        }
    }

    pub(super) fn with_coordinates(&self, coordinates: &[f64], rules: &Rules) -> Result<Self> {
        let width = self.width;
        let (means, roots) = coordinates.split_at(self.means.len());
        let mut covariance = self.covariance.clone();
        match &mut covariance {
            _ if rules.frozen.covariances => {}
            Covariance::Diagonal(variances) | Covariance::Spherical(variances) => {
                variances
                    .iter_mut()
                    .zip(roots)
                    .for_each(|(variance, root)| *variance = root * root);
            }
            Covariance::Full(matrices) | Covariance::Tied(matrices) => {
                let triangles = roots.chunks_exact(width * (width + 1) / 2);
                for (matrix, lower) in matrices.chunks_exact_mut(width * width).zip(triangles) {
                    let row = |i: usize| &lower[i * (i + 1) / 2..][..=i];
                    for (at, entry) in matrix.iter_mut().enumerate() {
                        *entry =
                            row(at / width).iter().zip(row(at % width)).map(|(a, b)| a * b).sum();
                    }
                }
            }
        }
        Self::new(self.states(), means.to_vec(), covariance)
    }
}

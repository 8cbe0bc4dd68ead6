//! Fisher's information about a Gaussian's parameters.

use super::{CovarianceKind, Gaussian, Root};
use crate::Result;
use crate::emission::cholesky;
use crate::emission::local::{Floor, Local, unconstrainable};
use crate::fit::Rules;
use crate::kernel::Source;

impl Gaussian {
    pub(super) fn quadratic(&self, sums: &[f64], visits: &[f64], rules: &Rules) -> Result<Local> {
        let priors = rules.priors;
        let given = [&priors.means_weight, &priors.scatter, &priors.scatter_weight];
        if given.into_iter().flatten().any(|&value| value != 0.0) {
            return Err(unconstrainable("priors on a Gaussian"));
        }
        let (width, size) = (self.width, self.products());
        let mut local = Local { slopes: self.derivatives(sums, visits), ..Local::default() };
        for state in 0..self.states() {
            let moments = self.moments(sums, visits, state);
            let mean = |i: usize| state * width + i;
            let spread = |i: usize, j: usize| {
                self.means.len()
                    + match self.covariance.kind() {
                        CovarianceKind::Diagonal => mean(i),
                        CovarianceKind::Spherical => state,
                        CovarianceKind::Full => mean(i) * width + j,
                        CovarianceKind::Tied => i * width + j,
                    }
            };
            // A variance that all columns share has the lowest floor of those that vary.
            let rank =
                |&i: &usize| (rules.column(i).is_constant(), rules.column(i).floor.to_bits());
            let only = (self.covariance.kind() == CovarianceKind::Spherical)
                .then(|| (0..width).min_by_key(rank))
                .flatten();
            for column in (0..width).filter(|&i| only.is_none_or(|only| only == i)) {
                let bounds = (rules.column(column).floor, f64::INFINITY);
                local.floors.push(Floor { at: spread(column, column), bounds, state, column });
            }
            let Root::Triangular { lower, .. } = &self.root else {
                for i in 0..width {
                    let variance = self.covariance_entry(state, i, i);
                    let weight = moments.count(i) / variance;
                    local.information.push((mean(i), mean(i), weight));
                    local.information.push((spread(i, i), spread(i, i), 0.5 * weight / variance));
                }
                continue;
            };
            let inverse = cholesky::invert(&lower[state * size..][..size], width);
            let cells = || (0..size).map(|at| (at / width, at % width));
            let entry = |(i, j): (usize, usize)| {
                inverse.chunks_exact(width).map(|row: &[f64]| row[i] * row[j]).sum()
            };
            let precision: Vec<f64> = cells().map(entry).collect();
            let (count, precision) =
                (moments.count(0), |i: usize, j: usize| precision[i * width + j]);
            for (i, j) in cells() {
                local.information.push((mean(i), mean(j), count * precision(i, j)));
                local.information.extend(cells().map(|(k, l)| {
                    (spread(i, j), spread(k, l), 0.5 * count * precision(i, k) * precision(j, l))
                }));
            }
        }
        Ok(local)
    }
}

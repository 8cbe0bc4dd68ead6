//! The M-step and the gradient of Hamilton's autoregression, from the sums of [`super::switching`].

use super::{Autoregression, Switching};
use crate::fit::{Repair, Rules, solve};
use crate::{Emission, Error, Result};

/// How often an M-step takes turns between the means and the slopes.
const TURNS: usize = 3;

/// The curvature and the gradient of the expected log-likelihood in some parameters.
type System = (Vec<f64>, Vec<f64>);

struct Sums<'a> {
    /// What the values were taken from.
    centre: f64,
    /// For each tuple, its weight and its weighted values.
    firsts: &'a [f64],
    /// For each latest state, the weighted products of the values.
    seconds: &'a [f64],
}

impl Autoregression {
    /// The means given the slopes are least squares, and so are the slopes given the means.
    pub fn maximise(
        mut self,
        switching: Switching,
        sums: &[f64],
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        let improve = |values: &mut [f64], (matrix, pull): System| {
            values
                .iter_mut()
                .zip(solve(matrix, pull).unwrap_or_default())
                .for_each(|(value, by)| *value += by);
        };
        let (sums, mut scatters) = (self.split(sums), Vec::new());
        for _ in 0..TURNS {
            let system = self.of_means(&sums);
            improve(&mut self.means, system);
            scatters = self.scatters(&sums);
            let system = self.of_slopes(&scatters);
            improve(&mut self.slopes, system);
        }
        let (squares, floor) = (self.squares(switching, &sums, &scatters), rules.column(0).floor);
        if squares.iter().all(|&(_, weight)| weight == 0.0) {
            return Err(Error::invalid(
                "data",
                format!("no step has {} values before it", self.slopes.len()),
            ));
        }
        for ((state, variance), &(sum, weight)) in
            self.variances.iter_mut().enumerate().zip(squares.iter().cycle())
        {
            if weight.is_normal() {
                *variance = (sum / weight).max(floor);
                repairs.extend(
                    (sum / weight < floor).then_some(Repair::FlooredVariance { state, column: 0 }),
                );
            }
        }
        self.emission()
    }

    /// By the means, the slopes, and the variance or variances.
    pub fn gradient(&self, switching: Switching, sums: &[f64]) -> Vec<f64> {
        let sums = self.split(sums);
        let scatters = self.scatters(&sums);
        let squares = self.squares(switching, &sums, &scatters).into_iter().zip(&self.variances);
        let spreads =
            squares.map(|((sum, weight), variance)| 0.5 * (sum / variance - weight) / variance);
        [self.of_means(&sums).1, self.of_slopes(&scatters).1, spreads.collect()].concat()
    }

    fn split<'a>(&self, sums: &'a [f64]) -> Sums<'a> {
        let (firsts, seconds) = sums.split_at(self.tuples() * (self.width() + 1));
        Sums { centre: self.centre(), firsts, seconds }
    }

    fn of_means(&self, Sums { centre, firsts, .. }: &Sums) -> System {
        let (states, filter) = (self.means.len(), self.filter());
        let (mut matrix, mut pull, mut design) =
            (vec![0.0; states * states], vec![0.0; states], vec![0.0; states]);
        for (tuple, sums) in firsts.chunks_exact(filter.len() + 1).enumerate() {
            design.fill(0.0);
            let mut left = 0.0;
            for ((state, by), sum) in self.digits(tuple).zip(&filter).zip(&sums[1..]) {
                design[state] += by;
                left += by * (sum - sums[0] * (self.means[state] - centre));
            }
            let precision = self.variances[tuple % states].recip();
            for ((row, pull), own) in matrix.chunks_exact_mut(states).zip(&mut pull).zip(&design) {
                *pull += precision * own * left;
                row.iter_mut()
                    .zip(&design)
                    .for_each(|(cell, other)| *cell += precision * sums[0] * own * other);
            }
        }
        (matrix, pull)
    }

    fn of_slopes(&self, scatters: &[f64]) -> System {
        let (width, filter) = (self.width(), self.filter());
        let pooled = |i: usize, j: usize| {
            let cells = scatters[i * width + j..].iter().step_by(width * width);
            cells.zip(&self.variances).map(|(sum, variance)| sum / variance).sum::<f64>()
        };
        let matrix = (1..width).flat_map(|i| (1..width).map(move |j| pooled(i, j))).collect();
        (matrix, (1..width).map(|i| (0..width).map(|j| pooled(i, j) * filter[j]).sum()).collect())
    }

    /// The sum of the squared noise, and the weight of the steps, for each distinct variance.
    fn squares(&self, switching: Switching, sums: &Sums, scatters: &[f64]) -> Vec<(f64, f64)> {
        let (width, filter) = (self.width(), self.filter());
        let count = if switching == Switching::Mean { 1 } else { self.means.len() };
        let mut squares = vec![(0.0, 0.0); count];
        for (at, sum) in scatters.iter().enumerate() {
            squares[at / (width * width) % count].0 +=
                sum * filter[at / width % width] * filter[at % width];
        }
        for (tuple, weight) in sums.firsts.iter().step_by(width + 1).enumerate() {
            squares[tuple % count].1 += weight;
        }
        squares
    }

    /// For each latest state, the sums of the products of deviations from the means.
    fn scatters(&self, Sums { centre, firsts, seconds }: &Sums) -> Vec<f64> {
        let (width, mut scatters, mut means) = (self.width(), seconds.to_vec(), Vec::new());
        for (tuple, sums) in firsts.chunks_exact(width + 1).enumerate() {
            means.clear();
            means.extend(self.digits(tuple).map(|state| self.means[state] - centre));
            let rows = scatters[tuple % self.means.len() * width * width..].chunks_exact_mut(width);
            for ((row, own), sum) in rows.zip(&means).zip(&sums[1..]) {
                let away = sum - sums[0] * own;
                for ((cell, other), other_sum) in row.iter_mut().zip(&means).zip(&sums[1..]) {
                    *cell -= away * other + own * other_sum;
                }
            }
        }
        scatters
    }
}

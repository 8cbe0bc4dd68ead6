//! The forecast of a column that follows its own earlier values.
//!
//! Its means are exact, since they are linear in the lags, and so are the first step's quantiles.
//! Later steps are mixtures over every path of states, so their quantiles come from simulation.

use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};

use super::predict::{Predictor, normals};
use super::{ForecastOptions, quantile};
use crate::emission::{Normal, normal_cdf};
use crate::sample::{Discrete, Generator};
use crate::{Data, Error, Hmm, Lag, Result};

/// This many put a 2.5% quantile within about 0.012 of a standard deviation.
const PATHS: usize = 50_000;

struct Lagged<'a> {
    levels: &'a [f64],
    column: usize,
    /// Of this column, from the oldest to the latest.
    lags: Vec<Lag>,
    normals: Vec<Normal>,
}

/// Writes the mean and the quantiles of `column` at each step after each sequence.
pub(super) fn fill(
    model: &Hmm,
    data: &Data,
    predictor: &Predictor,
    column: usize,
    options: &ForecastOptions,
    table: &mut [f64],
) -> Result<()> {
    let emission = model.emission();
    let (Some(normals), None) = (normals(model, column), &model.form().end) else {
        return Err(Error::invalid(
            "model",
            "a forecast cannot have both lags and end probabilities",
        ));
    };
    let lags =
        emission.kind().lags().into_iter().rev().filter(|lag| lag.source == column).collect();
    let lagged = Lagged { levels: &options.quantiles, column, lags, normals };
    let last_row = |sequence: usize| {
        let mut row = vec![0.0; data.width()];
        data.read_rows(data.sequence(sequence).end - 1, &mut row);
        // A covariate that is missing takes its usual value.
        for term in &lagged.normals[0].terms {
            row[term.column] = emission.mean(0, term.column, &row[..emission.width()]);
        }
        row
    };
    for sequence in 0..data.sequences() {
        let mut row = last_row(sequence);
        lagged.shift(&mut row);
        if lagged.lags.iter().any(|lag| row[lag.column].is_nan()) {
            let (row, count) = (data.sequence(sequence).end - 1, lagged.lags.len());
            let cause = format!("a forecast needs the last {count} values of its sequence");
            return Err(Error::Observation {
                sequence,
                position: data.locate(row).1,
                row,
                column,
                cause,
            });
        }
    }
    let sequences = table.chunks_mut(table.len() / data.sequences()).enumerate();
    options.engine.for_each(sequences, |(sequence, table)| {
        let (now, row) = (predictor.filtered(sequence), last_row(sequence));
        let onward = |from: usize| {
            let (unit, mut next): (Vec<_>, _) =
                ((0..now.len()).map(|at| f64::from(at == from)).collect(), now.to_vec());
            predictor.advance(&unit, &row, &mut next);
            next.into_iter().enumerate().filter(|&(_, p)| p > 0.0).collect()
        };
        let moves: Vec<_> = (0..now.len()).map(onward).collect();
        lagged.exact(now.to_vec(), &row, &moves, table);
        if options.steps > 1 && !options.quantiles.is_empty() {
            lagged.simulate(now, &row, &moves, table);
        }
    });
    Ok(())
}

/// For each inner state, those that can follow it, and their probabilities.
type Moves = [Vec<(usize, f64)>];

impl Lagged<'_> {
    /// Makes the row's value its first lag.
    fn shift(&self, row: &mut [f64]) {
        for lag in &self.lags {
            row[lag.column] = row[if lag.steps == 1 { lag.source } else { lag.column - 1 }];
        }
    }

    /// The mean and the standard deviation of the row's value in an inner state.
    fn expected(&self, inner: usize, row: &[f64]) -> (f64, f64) {
        let normal = &self.normals[inner % self.normals.len()];
        (normal.mean(row), normal.deviation)
    }

    /// Carries, for each inner state, its probability and the mean row given that state.
    fn exact(&self, mut now: Vec<f64>, row: &[f64], moves: &Moves, table: &mut [f64]) {
        let mut rows = vec![row.to_vec(); now.len()];
        for (step, out) in table.chunks_exact_mut(1 + self.levels.len()).enumerate() {
            rows.iter_mut().for_each(|row| self.shift(row));
            let (mut next, mut arrived) = (vec![0.0; now.len()], rows.clone());
            for (from, onward) in moves.iter().enumerate().filter(|&(from, _)| now[from] > 0.0) {
                for &(to, p) in onward {
                    next[to] += now[from] * p;
                    let share = now[from] * p / next[to].max(f64::MIN_POSITIVE);
                    for column in self.lags.iter().map(|lag| lag.column) {
                        arrived[to][column] += share * (rows[from][column] - arrived[to][column]);
                    }
                }
            }
            (now, rows) = (next, arrived);
            let mut parts = Vec::with_capacity(now.len());
            for (inner, row) in rows.iter_mut().enumerate() {
                let (mean, spread) = self.expected(inner, row);
                row[self.column] = mean;
                parts.push((now[inner], mean, spread));
            }
            out[0] = parts.iter().map(|(weight, mean, _)| weight * mean).sum();
            let below = |x: f64| {
                parts.iter().map(|(w, mean, spread)| w * normal_cdf((x - mean) / spread)).sum()
            };
            for (at, &level) in (1..).zip(self.levels).filter(|_| step == 0) {
                out[at] = quantile::around(below, level, out[0], false);
            }
        }
    }

    fn simulate(&self, now: &[f64], row: &[f64], moves: &Moves, table: &mut [f64]) {
        let (generator, first) =
            (&mut Generator::seed_from_u64(0), Discrete::new(now.iter().copied()));
        let choice = |onward: &Vec<(usize, f64)>| {
            Discrete::new(onward.iter().map(|&(_, p)| p)).for_draws(PATHS)
        };
        let choices: Vec<_> = moves.iter().map(choice).collect();
        let normals: Vec<_> = self.normals.iter().cycle().take(now.len()).collect();
        let mut states: Vec<_> = (0..PATHS).map(|_| first.draw(generator)).collect();
        let (mut rows, mut values) = (row.repeat(PATHS), vec![0.0; PATHS]);
        for (step, out) in table.chunks_exact_mut(1 + self.levels.len()).enumerate() {
            for ((inner, row), value) in
                states.iter_mut().zip(rows.chunks_exact_mut(row.len())).zip(&mut values)
            {
                *inner = moves[*inner][choices[*inner].draw(generator)].0;
                self.shift(row);
                let noise: f64 = StandardNormal.sample(generator);
                *value = normals[*inner].mean(row) + normals[*inner].deviation * noise;
                row[self.column] = *value;
            }
            for (out, level) in out[1..].iter_mut().zip(self.levels).filter(|_| step > 0) {
                *out = *values
                    .select_nth_unstable_by((level * PATHS as f64) as usize, f64::total_cmp)
                    .1;
            }
        }
    }
}

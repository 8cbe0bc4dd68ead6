//! The states and the observations that follow the data.

use std::f64::consts::{PI, TAU};

use super::predict::{Predictor, fold};
use super::{lagged, quantile, zeros};
use crate::{ColumnKind, Data, Emission, Engine, Error, Hmm, Result};

/// The most numbers in a forecast: 8 GiB of them.
const MOST_RESULTS: usize = 1 << 30;
/// The rows that one thread takes at a time.
const TASK_ROWS: usize = 1024;
/// The arcs over which the mean cosine of an angle is summed.
const ARCS: usize = 2048;

/// The settings of [`Hmm::forecast`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ForecastOptions {
    /// How far ahead.
    pub steps: usize,
    /// The levels of the quantiles, each between 0 and 1.
    pub quantiles: Vec<f64>,
    /// The threads and the instruction set.
    pub engine: Engine,
}

impl ForecastOptions {
    /// This many steps, with the median and the ends of a 95% interval.
    pub fn new(steps: usize) -> Self {
        Self { steps, quantiles: vec![0.025, 0.5, 0.975], engine: Engine::default() }
    }
}

/// Tables with a row for each sequence and each step after its end, the steps varying fastest.
#[derive(Debug, Clone, PartialEq)]
pub struct Forecast {
    /// P(state | the sequence): rows x states.
    pub states: Vec<f64>,
    /// What each of the emission's columns will hold.
    pub columns: Vec<Prediction>,
}

/// The predictive distribution of one column.
#[derive(Debug, Clone, PartialEq)]
pub enum Prediction {
    /// P(symbol | the sequence): rows x symbols.
    Symbols(Vec<f64>),
    /// The mean and then each quantile: rows x (1 + levels). Of angles it is the mean direction.
    Numbers(Vec<f64>),
    /// The column is not modelled, and is taken to keep its last value.
    Given,
}

impl Hmm {
    /// What follows each sequence of `data`, given that it goes on. Covariates keep their last values.
    ///
    /// ```
    /// use markovite::{Data, ForecastOptions, Hmm, Poisson, Prediction, Transitions};
    ///
    /// let moves = Transitions::new(2, &[0.9, 0.1, 0.5, 0.5])?;
    /// let model = Hmm::new(vec![1.0, 0.0], moves, Poisson::new(2, vec![2.0, 12.0])?)?;
    /// let forecast = model.forecast(&Data::new(&[3u8][..], 1)?, &ForecastOptions::new(1))?;
    /// assert_eq!(forecast.states, [0.9, 0.1]);
    /// assert_eq!(forecast.columns, [Prediction::Numbers(vec![3.0, 0.0, 2.0, 14.0])]);
    /// # Ok::<(), markovite::Error>(())
    /// ```
    pub fn forecast(&self, data: &Data, options: &ForecastOptions) -> Result<Forecast> {
        let (emission, steps) = (self.emission(), options.steps);
        let rows = data.sequences().saturating_mul(steps);
        let kinds = emission.columns();
        let size = |column: usize| match kinds[column] {
            ColumnKind::Symbols => emission.symbols(column).map_or(0, |symbols| symbols.len()),
            ColumnKind::Given => 0,
            _ => 1 + options.quantiles.len(),
        };
        options.check(rows, emission.states() + (0..kinds.len()).map(size).sum::<usize>())?;

        let predictor = Predictor::new(self, data, options.engine)?;
        let mut weights = zeros("steps", &[rows, emission.states()])?;
        let (mut next, mut values) = (predictor.filtered(0).to_vec(), vec![0.0; data.width()]);
        for (sequence, weights) in weights.chunks_exact_mut(steps * emission.states()).enumerate() {
            let last = data.sequence(sequence).end - 1;
            data.read_rows(last, &mut values);
            let mut now = predictor.filtered(last).to_vec();
            for (step, weights) in weights.chunks_exact_mut(emission.states()).enumerate() {
                if !predictor.advance(&now, &values, &mut next) {
                    let cause = format!("sequence {sequence} ends for certain after {step} more");
                    return Err(Error::invalid("steps", cause));
                }
                fold(&next, weights);
                std::mem::swap(&mut now, &mut next);
            }
        }

        let mut columns = Vec::new();
        for (column, &kind) in kinds.iter().enumerate() {
            let mut table = zeros("steps", &[rows, size(column)])?;
            let ahead = Ahead { emission, data, options, weights: &weights, column, kind };
            if emission.kind().lags().iter().any(|lag| lag.source == column) {
                lagged::fill(self, data, &predictor, column, options, &mut table)?;
            } else if !table.is_empty() {
                let tasks = table.chunks_mut(TASK_ROWS * size(column)).enumerate();
                options.engine.for_each(tasks, |(task, table)| {
                    ahead.fill(task * TASK_ROWS, table, size(column));
                });
            }
            columns.push(match kind {
                ColumnKind::Symbols => Prediction::Symbols(table),
                ColumnKind::Given => Prediction::Given,
                _ => Prediction::Numbers(table),
            });
        }
        let is_unknown = |column: &Prediction| matches!(column, Prediction::Numbers(table) if table.iter().any(|x| x.is_nan()));
        if columns.iter().any(is_unknown) {
            let cause =
                "a forecast needs its family's mean and distribution function, and finite values";
            return Err(Error::invalid("model", cause));
        }
        let mut states = zeros("steps", &[rows, self.states()])?;
        let pairs =
            weights.chunks_exact(emission.states()).zip(states.chunks_exact_mut(self.states()));
        pairs.for_each(|(weights, states)| fold(weights, states));
        Ok(Forecast { states, columns })
    }
}

impl ForecastOptions {
    fn check(&self, rows: usize, width: usize) -> Result<()> {
        if let Some(level) = self.quantiles.iter().find(|&&level| !(level > 0.0 && level < 1.0)) {
            return Err(Error::invalid("quantiles", format!("{level} is not between 0 and 1")));
        }
        match rows.saturating_mul(width) {
            0 => Err(Error::invalid("steps", "a forecast needs at least one")),
            1..=MOST_RESULTS => Ok(()),
            _ => Err(Error::invalid(
                "steps",
                format!("a forecast holds at most {MOST_RESULTS} numbers"),
            )),
        }
    }
}

/// One column's mixture at each row of a forecast.
struct Ahead<'a> {
    emission: &'a Emission,
    data: &'a Data<'a>,
    options: &'a ForecastOptions,
    /// Rows x the emission's states.
    weights: &'a [f64],
    column: usize,
    kind: ColumnKind,
}

impl Ahead<'_> {
    /// Writes the forecast's rows from `first` on, each of `size` numbers.
    fn fill(&self, first: usize, table: &mut [f64], size: usize) {
        let (states, width) = (self.emission.states(), self.emission.width());
        let has_given = self.emission.columns().contains(&ColumnKind::Given);
        let (mut last, mut alone) = (vec![0.0; self.data.width()], Vec::new());
        for (out, row) in table.chunks_exact_mut(size).zip(first..) {
            if row == first || has_given && row % self.options.steps == 0 {
                self.data
                    .read_rows(self.data.sequence(row / self.options.steps).end - 1, &mut last);
                alone = (0..states).map(|state| self.alone(state, &last[..width], size)).collect();
            }
            self.mix(&self.weights[row * states..][..states], &alone, &last[..width], out);
        }
    }

    /// One state's own row of the forecast. For angles, the length of the mean vector follows.
    fn alone(&self, state: usize, given: &[f64], size: usize) -> Vec<f64> {
        let cdf = |value: f64| self.emission.cdf(state, self.column, value, given);
        if self.kind == ColumnKind::Symbols {
            return self.emission.symbol_probabilities(state, self.column);
        }
        let (mean, whole) = (self.emission.mean(state, self.column, given), self.is_whole());
        if cdf(mean).is_nan() {
            return vec![f64::NAN; size + 1];
        }
        let mut row = Vec::with_capacity(size + 1);
        row.push(mean);
        row.extend(
            self.options.quantiles.iter().map(|&level| quantile::around(cdf, level, mean, whole)),
        );
        if self.kind == ColumnKind::Angles {
            let edge = |arc: f64| TAU * arc / ARCS as f64 - PI;
            let part =
                |arc: f64| (cdf(edge(arc + 1.0)) - cdf(edge(arc))) * (edge(arc + 0.5) - mean).cos();
            row.push((0..ARCS).map(|arc| part(arc as f64)).sum());
        }
        row
    }

    fn mix(&self, weights: &[f64], alone: &[Vec<f64>], given: &[f64], out: &mut [f64]) {
        let possible = || weights.iter().zip(alone).enumerate().filter(|(_, (w, _))| **w > 0.0);
        let average =
            |of: &dyn Fn(&[f64]) -> f64| possible().map(|(_, (w, own))| w * of(own)).sum::<f64>();
        if self.kind == ColumnKind::Symbols {
            for (_, (weight, own)) in possible() {
                out.iter_mut().zip(own).for_each(|(sum, p)| *sum += weight * p);
            }
            return;
        }
        let length = out.len();
        out[0] = match self.kind {
            ColumnKind::Angles => average(&|own| own[length] * own[0].sin())
                .atan2(average(&|own| own[length] * own[0].cos())),
            _ => average(&|own| own[0]),
        };
        let cdf = |value: f64| {
            let term = |(state, (w, _))| w * self.emission.cdf(state, self.column, value, given);
            possible().map(term).sum::<f64>()
        };
        for (at, &level) in (1..).zip(&self.options.quantiles) {
            // A mixture's quantile lies among those of its parts.
            let parts = || possible().map(|(_, (_, own))| own[at]);
            let bounds = (parts().fold(f64::MAX, f64::min), parts().fold(f64::MIN, f64::max));
            out[at] = quantile::between(cdf, level, bounds, self.is_whole());
        }
    }

    fn is_whole(&self) -> bool {
        self.kind == ColumnKind::Counts
    }
}

impl Emission {
    /// P(symbol | `state`) for each symbol of `column`.
    fn symbol_probabilities(&self, state: usize, column: usize) -> Vec<f64> {
        match self {
            Self::Product(product) => product.locate(column).0.symbol_probabilities(state, 0),
            Self::Categorical(family) => family.of_state(state).collect(),
            _ => Vec::new(),
        }
    }
}

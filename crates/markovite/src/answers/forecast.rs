//! The states and the observations that follow the data.

use super::ahead::Ahead;
use super::predict::{Predictor, fold, normals};
use super::{lagged, zeros};
use crate::{ColumnKind, Data, Engine, Error, Hmm, Result};

/// The most numbers in a forecast: 8 GiB of them.
const MOST_RESULTS: usize = 1 << 30;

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
        let ([mut now, mut next], mut values) =
            ([0; 2].map(|_| predictor.filtered(0).to_vec()), vec![0.0; data.width()]);
        for (sequence, weights) in weights.chunks_exact_mut(steps * emission.states()).enumerate() {
            data.read_rows(data.sequence(sequence).end - 1, &mut values);
            now.copy_from_slice(predictor.filtered(sequence));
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
            if emission.kind().lags().iter().any(|lag| lag.source == column) {
                lagged::fill(self, data, &predictor, column, options, &mut table)?;
            } else if !table.is_empty() {
                let normals = normals(self, column);
                Ahead { emission, data, options, weights: &weights, column, kind, normals }
                    .fill(&mut table);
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

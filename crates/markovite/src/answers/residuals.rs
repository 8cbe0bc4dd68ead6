//! Pseudo-residuals: where each observation falls in the forecast that the steps before it gave.

use rand::{Rng, SeedableRng};

use super::predict::{Predictor, fold};
use super::{quantile, zeros};
use crate::sample::Generator;
use crate::{ColumnKind, Data, Engine, Hmm, Result};

/// The rows that one thread takes at a time.
const TASK_ROWS: usize = 4096;
/// No tail is taken to be smaller than the least that can be told from a probability near 1.
const LEAST_TAIL: f64 = f64::EPSILON / 2.0;

/// The settings of [`Hmm::residuals`].
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct ResidualOptions {
    /// A count or a symbol takes up a range of probability. Its residual is for the middle of that,
    /// or with a seed for a random point, which makes it exactly normal.
    pub seed: Option<u64>,
    /// The threads and the instruction set.
    pub engine: Engine,
}

impl Hmm {
    /// Steps x the emission's columns: the normal quantile of P(a smaller value | the earlier
    /// steps). If the model is right, each column is independent draws from the standard normal.
    /// They are at most 8.21 in size, and NaN where a value is missing or is not modelled.
    pub fn residuals(&self, data: &Data, options: &ResidualOptions) -> Result<Vec<f64>> {
        let (predictor, emission) = (Predictor::new(self, data, options.engine)?, self.emission());
        let (kinds, width) = (emission.columns(), emission.width());
        let mut table = zeros("data", &[data.rows(), width])?;
        options.engine.for_each(
            table.chunks_mut(TASK_ROWS * width).enumerate(),
            |(task, table)| {
                let stream =
                    |seed: u64| seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(task as u64);
                let mut generator = options.seed.map(stream).map(Generator::seed_from_u64);
                let (mut inner, mut weights) =
                    (predictor.filtered(0).to_vec(), vec![0.0; predictor.emitters()]);
                let (mut values, mut sequence) =
                    (vec![0.0; data.width()], data.locate(task * TASK_ROWS).0);
                for (out, row) in table.chunks_exact_mut(width).zip(task * TASK_ROWS..) {
                    sequence += usize::from(row == data.sequence(sequence).end);
                    data.read_rows(row, &mut values);
                    predictor.predicted(sequence, row, &values, &mut inner);
                    fold(&inner, &mut weights);
                    for (column, (out, &value)) in out.iter_mut().zip(&values).enumerate() {
                        let cdf = |value: f64| {
                            let mut scratch = Vec::new();
                            let term = |(emitter, weight): (usize, &f64)| {
                                let (state, given) =
                                    predictor.emitter(emitter, &values, &mut scratch);
                                weight * emission.cdf(state, column, value, given)
                            };
                            weights.iter().enumerate().map(term).sum::<f64>()
                        };
                        let mut level = cdf(value);
                        if value == 0.0
                            || matches!(kinds[column], ColumnKind::Counts | ColumnKind::Symbols)
                        {
                            let share =
                                generator.as_mut().map_or(0.5, |generator| generator.random());
                            level -= share * (level - cdf(value.next_down()));
                        }
                        *out = quantile::normal(level.clamp(LEAST_TAIL, 1.0 - LEAST_TAIL));
                    }
                }
            },
        );
        Ok(table)
    }
}

/// Where `count` sorted draws from the standard normal are expected: what a QQ plot compares with.
pub fn normal_scores(count: usize) -> Vec<f64> {
    (0..count).map(|rank| quantile::normal((rank as f64 + 0.5) / count as f64)).collect()
}

/// The correlation of `values`, one for each row of `data`, with those 1 to `lags` steps earlier
/// in the same sequence. NaN is passed over.
pub fn autocorrelations(values: &[f64], data: &Data, lags: usize) -> Vec<f64> {
    let present = || values.iter().filter(|value| !value.is_nan());
    let mean = present().sum::<f64>() / present().count() as f64;
    let centred: Vec<_> = values.iter().map(|x| if x.is_nan() { 0.0 } else { x - mean }).collect();
    let products = |lag: usize| {
        let of = |steps: &[f64]| steps.iter().skip(lag).zip(steps).map(|(a, b)| a * b).sum::<f64>();
        (0..data.sequences()).map(|index| of(&centred[data.sequence(index)])).sum::<f64>()
    };
    let total = products(0).max(f64::MIN_POSITIVE);
    (1..=lags).map(|lag| products(lag) / total).collect()
}

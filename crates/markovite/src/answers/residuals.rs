//! Pseudo-residuals: where each observation falls in the forecast that the steps before it gave.

use rand::Rng;

use super::distribution::Distribution;
use super::predict::{fold, normals};
use super::{normal, zeros};
use crate::emission::Normal;
use crate::fit::normalise;
use crate::kernel::{Job, Level, Output, Problem, Scan, exponentiate};
use crate::sample::{Generator, generator_for};
use crate::{ColumnKind, Data, Dynamics, Engine, Hmm, Inference, Result};

/// The rows that one thread takes at a time.
const TASK_ROWS: usize = 4096;
/// Those that it works on together.
const BLOCK_ROWS: usize = 256;
/// Those that show where the data lies.
const GLIMPSED_ROWS: usize = 4096;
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
        let problem = Problem { end: None, engine: options.engine, ..self.on(data)?.problem };
        let (emission, level) = (self.emission(), options.engine.level);
        let is_visible = matches!(
            self.form().dynamics,
            Dynamics::FirstOrder | Dynamics::Order(_) | Dynamics::Durations(_)
        );
        let (states, width) =
            (if is_visible { self.states() } else { problem.states() }, emission.width());
        let mut predicted = zeros("data", &[data.rows(), states])?;
        let output = Output::new(&mut predicted);
        Inference::new(problem).total(Job::Predict(&if is_visible {
            output
        } else {
            output.of_inner_states()
        }))?;

        let (glimpse, kinds) = (glimpse(data, width), emission.columns());
        let uses = (data.rows() * width) as f64 / glimpse.len() as f64;
        let column = |column: usize| match normals(self, column) {
            Some(normals) => Column::Normal(normals),
            None if kinds[column] == ColumnKind::Given => Column::Given,
            None => Column::Other(Distribution::new(emission, column, &glimpse, uses, level)),
        };
        let columns: Vec<_> = (0..width).map(column).collect();
        let emitters =
            if self.form().kind().switching.is_some() { states } else { emission.states() };
        let mut table = zeros("data", &[data.rows(), width])?;
        let tasks =
            table.chunks_mut(TASK_ROWS * width).zip(predicted.chunks_mut(TASK_ROWS * states));
        options.engine.for_each(tasks.enumerate(), |(task, (table, predicted))| {
            let mut generator = options.seed.map(|seed| generator_for(seed, task as u64));
            let [mut rows, mut folded, mut levels] = [const { Vec::new() }; 3];
            let blocks =
                table.chunks_mut(BLOCK_ROWS * width).zip(predicted.chunks_mut(BLOCK_ROWS * states));
            for ((table, predicted), first) in blocks.zip((task * TASK_ROWS..).step_by(BLOCK_ROWS))
            {
                rows.resize(table.len() / width * data.width(), 0.0);
                data.read_rows(first, &mut rows);
                if data.width() > width {
                    weigh_moves(&problem, &rows, width, predicted);
                }
                if emitters < states {
                    folded.resize(table.len() / width * emitters, 0.0);
                    let steps =
                        predicted.chunks_exact(states).zip(folded.chunks_exact_mut(emitters));
                    steps.for_each(|(inner, weights)| fold(inner, weights));
                }
                let weights =
                    if emitters < states { &folded[..] } else { predicted }.chunks_exact(emitters);
                for (at, column) in columns.iter().enumerate() {
                    let steps = rows.chunks_exact(data.width()).zip(weights.clone());
                    column.levels(level, at, steps, generator.as_mut(), &mut levels);
                    levels
                        .iter_mut()
                        .for_each(|level| *level = level.clamp(LEAST_TAIL, 1.0 - LEAST_TAIL));
                    normal::quantiles(level, &mut levels);
                    table[at..]
                        .iter_mut()
                        .step_by(width)
                        .zip(&levels)
                        .for_each(|(out, &z)| *out = z);
                }
            }
        });
        Ok(table)
    }
}

/// The first `width` columns of some rows from all over `data`.
fn glimpse(data: &Data, width: usize) -> Vec<f64> {
    let count = data.rows().min(GLIMPSED_ROWS);
    let mut rows = vec![0.0; count * width];
    for (at, row) in rows.chunks_exact_mut(width).enumerate() {
        data.read_rows(at * data.rows() / count, row);
    }
    rows
}

/// With covariates an inner state is a move, whose probability is a factor of its likelihood: the
/// only one, where the first `width` columns are missing. This takes it into the predictions.
fn weigh_moves(problem: &Problem, rows: &[f64], width: usize, predicted: &mut [f64]) {
    let (mut blanked, mut moves) = (rows.to_vec(), vec![f64::NAN; predicted.len()]);
    blanked.chunks_exact_mut(problem.data.width()).for_each(|row| row[..width].fill(f64::NAN));
    if let Ok(data) = &Data::new(&blanked, problem.data.width()) {
        let mut scan = Scan::new(&Problem { data, ..*problem });
        scan.seek(0..data.rows());
        scan.flat_logs(&mut moves);
    }
    exponentiate(problem.engine.level, &mut moves);
    predicted.iter_mut().zip(moves).for_each(|(weight, chance)| *weight *= chance);
    predicted.chunks_exact_mut(problem.states()).for_each(|step| _ = normalise(step));
}

enum Column<'a> {
    Normal(Vec<Normal>),
    Other(Distribution<'a>),
    Given,
}

impl Column<'_> {
    /// Makes `levels` P(a smaller value) at each of `steps`: a row, and the weights of its states.
    fn levels<'s>(
        &self,
        level: Level,
        column: usize,
        steps: impl Iterator<Item = (&'s [f64], &'s [f64])> + Clone,
        mut generator: Option<&mut Generator>,
        levels: &mut Vec<f64>,
    ) {
        levels.clear();
        match self {
            Self::Given => levels.extend(steps.map(|_| f64::NAN)),
            Self::Normal(normals) => {
                let count = steps.clone().count();
                levels.resize(count * normals.len(), 0.0);
                for (normal, scores) in normals.iter().zip(levels.chunks_exact_mut(count)) {
                    let (inverse, rows) =
                        (normal.deviation.recip(), steps.clone().map(|step| step.0));
                    scores
                        .iter_mut()
                        .zip(rows)
                        .for_each(|(z, row)| *z = (row[column] - normal.mean(row)) * inverse);
                }
                normal::cdfs(level, levels);
                for (at, (_, weights)) in steps.enumerate() {
                    levels[at] = weights
                        .iter()
                        .enumerate()
                        .map(|(state, weight)| weight * levels[state * count + at])
                        .sum();
                }
                levels.truncate(count);
            }
            Self::Other(distribution) => {
                let mut ranges = Vec::new();
                distribution.ranges(steps, &mut ranges);
                let mut share = || generator.as_mut().map_or(0.5, |generator| generator.random());
                levels.extend(
                    ranges.into_iter().map(|[below, most]| most - share() * (most - below)),
                );
            }
        }
    }
}

/// Where `count` sorted draws from the standard normal are expected: what a QQ plot compares with.
pub fn normal_scores(count: usize) -> Vec<f64> {
    let mut scores = (0..count).map(|rank| (rank as f64 + 0.5) / count as f64).collect();
    normal::quantiles(Engine::default().level, &mut scores);
    scores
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

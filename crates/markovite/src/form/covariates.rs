//! Transitions that change with other columns of the data, and their M-step.

use super::Table;
use crate::check::{self, LARGEST_VALUE};
use crate::fit::{Rules, normalise, solve};
use crate::{Error, Result};

/// The weak prior's weight on a coefficient's whole effect, for each count of smoothing.
const RIDGE: f64 = 0.1;

/// A multinomial logit for each row of transitions. With z the covariates less their centres,
/// P(to | from, z) is in proportion to `transitions[from][to]` x exp(`coefficients[from][to]` · z).
///
/// The covariates are the data's last columns. Those of a row drive the move *into* it.
#[derive(Debug, Clone, PartialEq)]
pub struct Covariates {
    /// The names of their columns.
    pub names: Vec<String>,
    /// The values at which the model's own transitions hold. A fit takes the means.
    pub centres: Vec<f64>,
    /// States x states x covariates. A fit leaves those of staying at 0.
    pub coefficients: Vec<f64>,
}

/// How the sums for one row of transitions are laid out. Its parameters are, for each target but
/// the reference, an intercept and the coefficients.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub features: usize,
    pub parameters: usize,
}

impl Layout {
    pub fn new(states: usize, covariates: usize) -> Self {
        Self { features: covariates + 1, parameters: (states - 1) * (covariates + 1) }
    }

    /// With w the chance of being in the row's state and u = P(target) x feature, the sums of:
    /// moves x features; w u x features; and w u x u.
    pub fn parts(self) -> [std::ops::Range<usize>; 3] {
        let second = self.parameters * (1 + self.features);
        [0..self.parameters, self.parameters..second, second..self.len()]
    }

    pub fn len(self) -> usize {
        self.parameters * (1 + self.features + self.parameters)
    }
}

/// The targets that have parameters: all but staying or, if it cannot, the first possible one.
pub(crate) fn targets(from: usize, row: &[f64]) -> impl Iterator<Item = usize> + Clone + use<> {
    let first = row.iter().position(|&p| p > 0.0).filter(|_| row[from] == 0.0);
    (0..row.len()).filter(move |&to| to != first.unwrap_or(from))
}

impl Covariates {
    /// The column in a name such as `lag(price)`. Readers of files and frames take that to mean the
    /// value of the row before, and [`Self::delay`] it.
    pub fn lagged(name: &str) -> Option<&str> {
        name.strip_prefix("lag(")?.strip_suffix(')')
    }

    /// Moves one column of `values` a step down each sequence, so that a row's value drives the move
    /// *out of* it. The first row keeps its own, which drives nothing.
    pub fn delay(values: &mut [f64], column: usize, lengths: &[usize]) {
        let (width, mut first) = (values.len() / lengths.iter().sum::<usize>().max(1), 0);
        for &length in lengths {
            for row in (first + 1..first + length).rev() {
                values[row * width + column] = values[(row - 1) * width + column];
            }
            first += length;
        }
    }

    /// The logarithms of the transitions out of `from`, whose row at the centres is `row`, when the
    /// covariates have these `values`.
    pub fn log_row(&self, from: usize, row: &[f64], values: &[f64]) -> Vec<f64> {
        let count = self.names.len();
        let centred = |(x, centre): (&f64, &f64)| if x.is_nan() { 0.0 } else { x - centre };
        let log = |(p, slopes): (&f64, &[f64])| {
            let centred = values.iter().zip(&self.centres).map(centred);
            p.ln() + centred.zip(slopes).map(|(z, slope)| z * slope).sum::<f64>()
        };
        let slopes = self.coefficients[from * row.len() * count..].chunks_exact(count);
        let mut logs: Vec<_> = row.iter().zip(slopes).map(log).collect();
        let largest = logs.iter().copied().fold(f64::MIN, f64::max);
        let total = logs.iter().map(|log| (log - largest).exp()).sum::<f64>().ln();
        logs.iter_mut().for_each(|log| *log = *log - largest - total);
        logs
    }

    pub(super) fn check(&self, states: usize) -> Result<()> {
        let count = self.names.len();
        if count == 0 {
            return Err(Error::invalid("covariates", "there are none"));
        }
        let lists =
            [("centres", &self.centres, 1), ("coefficients", &self.coefficients, states * states)];
        lists.into_iter().try_for_each(|(name, values, rows)| {
            let (name, wanted) = (format!("covariates.{name}"), "a finite number within 1e150");
            check::length(&name, values.len(), rows * count)?;
            check::entries(&name, values, count, wanted, |x| x.abs() <= LARGEST_VALUE)
        })
    }

    /// Centred on the means of the data's last columns, and with no effect.
    pub(crate) fn idle(names: &[String], states: usize, rules: &Rules) -> Result<Self> {
        let columns = &rules.survey.columns()[rules.data.width() - names.len()..];
        if let Some(at) = columns.iter().position(|column| column.least >= column.greatest) {
            let cause = format!("{:?} never changes, so it can have no effect", names[at]);
            return Err(Error::invalid("covariates", cause));
        }
        // A value that is too large is left for the first pass to report, with its place.
        let centres =
            columns.iter().map(|column| column.mean.clamp(-LARGEST_VALUE, LARGEST_VALUE)).collect();
        Ok(Self {
            names: names.into(),
            centres,
            coefficients: vec![0.0; states * states * names.len()],
        })
    }

    pub(crate) fn reordered(&self, order: &[usize]) -> Self {
        let count = self.names.len();
        let cells =
            order.iter().flat_map(|from| order.iter().map(move |to| from * order.len() + to));
        let coefficients = cells.flat_map(|cell| &self.coefficients[cell * count..][..count]);
        Self { coefficients: coefficients.copied().collect(), ..self.clone() }
    }

    /// How far each covariate gets from its centre in the data.
    pub(crate) fn reaches(&self, rules: &Rules) -> Vec<f64> {
        let columns = rules.survey.columns();
        let own = columns[columns.len() - self.names.len()..].iter().zip(&self.centres);
        own.map(|(column, centre)| {
            (column.greatest - centre).max(centre - column.least).max(1e-150)
        })
        .collect()
    }

    pub(crate) fn log_prior(&self, rules: &Rules) -> f64 {
        let effects = self.coefficients.iter().zip(self.reaches(rules).into_iter().cycle());
        -0.5 * RIDGE
            * rules.priors.smoothing
            * effects.map(|(slope, reach)| (slope * reach).powi(2)).sum::<f64>()
    }

    /// One step of Newton's method for each row of `table`. The `imagined` moves are at the centres.
    ///
    /// The curvature of a logit grows by at most e^d along a step that changes no log-odds by more
    /// than d. So ln(1 + d) / d of the step is sure to gain, with no further pass over the data.
    pub(crate) fn improve(
        &mut self,
        table: &mut Table,
        sums: &[f64],
        imagined: &Table,
        rules: &Rules,
    ) {
        let (states, count) = (table.states, self.names.len());
        let layout @ Layout { features, parameters } = Layout::new(states, count);
        let reaches = [vec![1.0], self.reaches(rules)].concat();
        for (from, row) in table.rows_mut().enumerate() {
            let [moves, weighted, outer] =
                layout.parts().map(|part| &sums[from * layout.len()..][part]);
            let (imagined, others) = (imagined.row(from), targets(from, row));
            let total: f64 = imagined.iter().sum();
            let slopes = &mut self.coefficients[from * states * count..][..states * count];
            let mut gradient: Vec<_> =
                (0..parameters).map(|at| moves[at] - weighted[at * features]).collect();
            let mut curvature: Vec<_> = outer.iter().map(|sum| -sum).collect();
            for (first, to) in (0..).step_by(features).zip(others.clone()) {
                for (at, feature) in (first..).zip(0..features) {
                    let own = &mut curvature[at * parameters + first..][..features];
                    own.iter_mut()
                        .zip(&weighted[at * features..])
                        .for_each(|(sum, term)| *sum += term);
                    let ridge = RIDGE * rules.priors.smoothing * reaches[feature].powi(2);
                    own[feature] += if feature == 0 { total * row[to] } else { ridge };
                    gradient[at] += match feature {
                        0 => imagined[to] - total * row[to],
                        _ => -ridge * slopes[to * count + feature - 1],
                    };
                }
                for (second, other) in (0..).step_by(features).zip(others.clone()) {
                    curvature[first * parameters + second] -= total * row[to] * row[other];
                }
            }
            let Some(step) = solve(curvature, gradient) else { continue };
            let change = |step: &[f64]| {
                step.iter().zip(&reaches).map(|(by, reach)| by.abs() * reach).sum::<f64>()
            };
            let most = step.chunks_exact(features).map(change).fold(0.0, f64::max)
                * (states - 1).min(2) as f64;
            if !most.is_normal() {
                continue;
            }
            let share = most.ln_1p() / most;
            for (to, step) in others.zip(step.chunks_exact(features)) {
                row[to] = if row[to] > 0.0 {
                    (row[to] * (share * step[0]).exp()).max(1e-300)
                } else {
                    0.0
                };
                slopes[to * count..]
                    .iter_mut()
                    .zip(&step[1..])
                    .for_each(|(slope, by)| *slope += share * by);
            }
            normalise(row);
        }
    }
}

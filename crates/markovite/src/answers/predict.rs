//! Carrying what is known of the state to the next step, on the inner chain that a model runs on.

use super::zeros;
use crate::emission::{Normal, Term};
use crate::fit::normalise;
use crate::form::Autoregression;
use crate::kernel::{Job, Output, Problem};
use crate::{Covariates, Data, Dynamics, Engine, Hmm, Inference, Result, Transitions};

pub(super) struct Predictor<'a> {
    moves: Moves<'a>,
    states: usize,
    /// P(inner state | the sequence), at each sequence's last row.
    filtered: Vec<f64>,
}

enum Moves<'a> {
    Fixed(&'a Transitions),
    /// With the transitions at their centres. The model's own states then serve as the inner ones.
    Driven(&'a Covariates, Vec<f64>),
}

impl<'a> Predictor<'a> {
    pub fn new(model: &'a Hmm, data: &'a Data<'a>, engine: Engine) -> Result<Self> {
        let problem = Problem { end: None, engine, ..model.on(data)?.problem };
        let (states, moves) = match &model.form().dynamics {
            Dynamics::Covariates(covariates) => {
                (model.states(), Moves::Driven(covariates, model.transitions().to_dense()))
            }
            _ => (problem.states(), Moves::Fixed(model.lowered().transitions)),
        };
        let mut filtered = zeros("data", &[data.sequences(), states])?;
        let output = Output::new(&mut filtered).of_last_rows();
        let output = if states == model.states() { output } else { output.of_inner_states() };
        Inference::new(problem).total(Job::Filter(&output))?;
        Ok(Self { moves, states, filtered })
    }

    pub fn filtered(&self, sequence: usize) -> &[f64] {
        &self.filtered[sequence * self.states..][..self.states]
    }

    /// Moves `now` on, into a row that holds `values`, given that the sequence goes on. It says
    /// whether it can.
    pub fn advance(&self, now: &[f64], values: &[f64], next: &mut [f64]) -> bool {
        next.fill(0.0);
        for (from, &p) in now.iter().enumerate().filter(|(_, p)| **p > 0.0) {
            match &self.moves {
                Moves::Fixed(moves) => {
                    moves
                        .row(from)
                        .for_each(|at| next[moves.target(at)] += p * moves.weights.plain()[at]);
                }
                Moves::Driven(covariates, moves) => {
                    let own = &values[values.len() - covariates.names.len()..];
                    let logs =
                        covariates.log_row(from, &moves[from * now.len()..][..now.len()], own);
                    next.iter_mut().zip(logs).for_each(|(sum, log)| *sum += p * log.exp());
                }
            }
        }
        normalise(next)
    }
}

/// Sums `inner` into `out`: an inner state stands for the state, and emits as the emission's state,
/// that its number leaves as a remainder.
pub(super) fn fold(inner: &[f64], out: &mut [f64]) {
    out.fill(0.0);
    for part in inner.chunks_exact(out.len()) {
        out.iter_mut().zip(part).for_each(|(sum, p)| *sum += p);
    }
}

/// The distribution of `column` for each way that the inner states have of emitting, if all are
/// normal. An inner state has the one that its number leaves as a remainder.
pub(super) fn normals(model: &Hmm, column: usize) -> Option<Vec<Normal>> {
    let (part, columns) = model.emission().part(column);
    if model.form().kind().switching.is_some() {
        let own = Autoregression::of(part);
        let of_tuple = |tuple: usize| {
            let (lags, latest) = (own.digits(tuple).enumerate().skip(1), tuple % own.means.len());
            let term = |(column, state): (usize, usize)| Term {
                column,
                slope: own.slopes[column - 1],
                centre: own.means[state],
            };
            Normal {
                level: own.means[latest],
                deviation: own.variances[latest].sqrt(),
                terms: lags.map(term).collect(),
            }
        };
        return (column == 0).then(|| (0..own.tuples()).map(of_tuple).collect());
    }
    let of_state = |state: usize| {
        let mut normal = part.family().normal(state, column - columns.start)?;
        normal.terms.iter_mut().for_each(|term| term.column += columns.start);
        Some(normal)
    };
    (0..part.states()).map(of_state).collect()
}

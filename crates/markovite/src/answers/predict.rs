//! Carrying what is known of the state to the next step, on the inner chain that a model runs on.

use crate::fit::normalise;
use crate::form::Autoregression;
use crate::kernel::Problem;
use crate::{Covariates, Data, Dynamics, Emission, Engine, Hmm, Inference, Result, Transitions};

pub(super) struct Predictor<'a> {
    emission: &'a Emission,
    data: &'a Data<'a>,
    start: &'a [f64],
    moves: Moves<'a>,
    /// Set if each lag acts through its deviation from its own state's mean.
    switching: Option<Autoregression>,
    /// P(inner state | the sequence so far), for each row.
    filtered: Vec<f64>,
}

enum Moves<'a> {
    Fixed(&'a Transitions),
    /// With the transitions at their centres. The model's own states then serve as the inner ones.
    Driven(&'a Covariates, Vec<f64>),
}

impl<'a> Predictor<'a> {
    pub fn new(model: &'a Hmm, data: &'a Data<'a>, engine: Engine) -> Result<Self> {
        let inference = model.on(data)?.using(engine);
        let (problem, inner, emission) = (inference.problem, model.lowered(), model.emission());
        let (start, moves) = match &model.form().dynamics {
            Dynamics::Covariates(covariates) => {
                let moves = Moves::Driven(covariates, model.transitions().to_dense());
                (&inner.start.plain()[..model.states()], moves)
            }
            Dynamics::FirstOrder
            | Dynamics::Order(_)
            | Dynamics::Arcs
            | Dynamics::Durations(_)
            | Dynamics::SwitchingMean(_) => (inner.start.plain(), Moves::Fixed(inner.transitions)),
        };
        let switching = model.form().kind().switching.map(|_| Autoregression::of(emission));
        if start.len() == model.states() {
            return Ok(Self {
                emission,
                data,
                start,
                moves,
                switching,
                filtered: inference.filter()?,
            });
        }
        if data.labels().is_some() {
            model.require_plain("a prediction from labelled data")?;
        }
        let filtered = Inference::new(Problem { visible: None, ..problem }).filter()?;
        Ok(Self { emission, data, start, moves, switching, filtered })
    }

    pub fn filtered(&self, row: usize) -> &[f64] {
        &self.filtered[row * self.start.len()..][..self.start.len()]
    }

    /// How many ways the inner states have of emitting. Each has the one that its number leaves as
    /// a remainder.
    pub fn emitters(&self) -> usize {
        self.switching.as_ref().map_or(self.emission.states(), Autoregression::tuples)
    }

    /// The emission's state, and the row to give it, by which `inner` emits in `row`.
    pub fn emitter<'r>(
        &self,
        inner: usize,
        row: &'r [f64],
        scratch: &'r mut Vec<f64>,
    ) -> (usize, &'r [f64]) {
        let (state, row) = (inner % self.emission.states(), &row[..self.emission.width()]);
        let Some(own) = &self.switching else { return (state, row) };
        row.clone_into(scratch);
        scratch
            .iter_mut()
            .zip(own.digits(inner))
            .skip(1)
            .for_each(|(lag, state)| *lag -= own.means[state]);
        (state, scratch)
    }

    /// P(inner state at `row` | the rows of its `sequence` before it). The row holds `values`.
    pub fn predicted(&self, sequence: usize, row: usize, values: &[f64], out: &mut [f64]) {
        if row == self.data.sequence(sequence).start {
            out.copy_from_slice(self.start);
            normalise(out);
        } else {
            self.advance(self.filtered(row - 1), values, out);
        }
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

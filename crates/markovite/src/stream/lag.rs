//! Smoothing at a fixed lag.

use std::sync::Arc;

use super::Intake;
use crate::stepwise::{Reading, Window, checked_moves, fold, impossible};
use crate::{Engine, Hmm, Inference, Result, Values, check};

/// P(state `lag` steps ago | the observations so far). No matrix is inverted, and beyond a lag of
/// about the number of states, a step costs no more on average.
#[derive(Debug)]
pub struct FixedLag {
    intake: Intake,
    window: Window,
    folded: Vec<f64>,
}

impl FixedLag {
    /// A smoother that has seen nothing.
    pub fn new(model: impl Into<Arc<Hmm>>, lag: usize) -> Result<Self> {
        Self::using(model, lag, Engine::default())
    }

    /// The same, with a choice of instructions.
    pub fn using(model: impl Into<Arc<Hmm>>, lag: usize, engine: Engine) -> Result<Self> {
        let model = model.into();
        let chain = model.lowered();
        let window = Window::new(chain.transitions, chain.start, lag, engine.level)?;
        Ok(Self { folded: vec![0.0; model.states()], intake: Intake::new(model, engine), window })
    }

    /// Takes one observation, and returns the probabilities for the step `lag` before it, if there
    /// is such a step.
    pub fn push(&mut self, observation: &[f64]) -> Result<Option<&[f64]>> {
        let mut answered = None;
        self.intake.one(observation, 0, |step| {
            answered = self.window.step(step);
            answered.is_some()
        })?;
        fold(self.intake.model.lowered().visible, self.window.answer(), &mut self.folded);
        Ok((answered == Some(true)).then_some(&self.folded))
    }

    /// Takes several observations, and appends a row to `table` for each step that they answer.
    pub fn extend<'a>(&mut self, rows: impl Into<Values<'a>>, table: &mut Vec<f64>) -> Result<()> {
        let (values, model) = (rows.into(), self.intake.model.clone());
        let (rows, visible) = (self.intake.rows(values)?, model.lowered().visible);
        table.reserve(rows * self.folded.len());
        self.intake.each(values, 0..rows, |_, step| {
            let answered = self.window.step(step);
            if answered == Some(true) {
                fold(visible, self.window.answer(), &mut self.folded);
                table.extend_from_slice(&self.folded);
            }
            answered.is_some()
        })
    }

    /// Ends the sequence: appends the rows of its last `lag` steps, and begins a new one.
    pub fn finish(&mut self, table: &mut Vec<f64>) -> Result<()> {
        let (chain, states) = (self.intake.model.lowered(), self.folded.len());
        let mut rest = vec![0.0; self.window.pending() * states];
        let write = |step: usize, inner: &[_]| {
            fold(chain.visible, inner, &mut rest[step * states..][..states])
        };
        if self.intake.steps > 0 && !self.window.finish((chain.start, chain.end), write) {
            return Err(self.intake.cannot_end());
        }
        table.append(&mut rest);
        self.intake.steps = 0;
        Ok(())
    }

    /// The observations so far.
    pub fn steps(&self) -> usize {
        self.intake.steps
    }

    /// Their log-likelihood, given that the sequence goes on.
    pub fn log_likelihood(&self) -> f64 {
        self.window.sweep.log_likelihood()
    }
}

impl Inference<'_> {
    /// Writes P(state | the sequence up to `lag` steps later), as [`FixedLag`] would give it for
    /// each sequence, and returns the log-likelihood.
    pub fn smooth_with_lag_into(&self, lag: usize, table: &mut [f64]) -> Result<f64> {
        let (problem, states) = (&self.problem, self.states());
        if lag >= problem.data.longest() {
            return self.smooth_into(table);
        }
        check::length("table", table.len(), problem.data.rows() * states)?;
        let mut window =
            Window::new(checked_moves(problem)?, problem.start, lag, problem.engine.level)?;
        let mut write = |row: usize, inner: &[_]| {
            fold(problem.visible, inner, &mut table[row * states..][..states])
        };
        let mut reading = Reading::new(problem);
        for rows in (0..problem.data.sequences()).map(|at| problem.data.sequence(at)) {
            for row in rows.clone() {
                if window.step(reading.step(row)).ok_or_else(|| impossible(problem, row))? {
                    write(row - lag, window.answer());
                }
            }
            let first = rows.end - window.pending();
            if !window
                .finish((problem.start, problem.end), |step, inner| write(first + step, inner))
            {
                return Err(impossible(problem, rows.end - 1));
            }
        }
        self.score()
    }
}

//! Smoothing at a fixed lag.

use std::sync::Arc;

use super::Intake;
use super::block::{FEWEST_ROWS, continuing, prediction};
use crate::kernel::{Buffer, Visible, pages};
use crate::stepwise::{Reading, Step, Window, fold};
use crate::{Engine, Hmm, Result, Values};

/// P(state `lag` steps ago | the observations so far). No matrix is inverted, and beyond a lag of
/// about the number of states, a step costs no more on average.
#[derive(Debug)]
pub struct FixedLag {
    intake: Intake,
    window: Window,
    lag: usize,
    engine: Engine,
    folded: Vec<f64>,
}

impl FixedLag {
    /// A smoother that has seen nothing.
    pub fn new(model: impl Into<Arc<Hmm>>, lag: usize) -> Result<Self> {
        Self::using(model, lag, Engine::default())
    }

    /// The same, with a choice of instructions, and of threads for long blocks.
    pub fn using(model: impl Into<Arc<Hmm>>, lag: usize, engine: Engine) -> Result<Self> {
        let model = model.into();
        let chain = model.lowered();
        let window = Window::new(chain.transitions, chain.start, lag, engine.level)?;
        Ok(Self {
            folded: vec![0.0; model.states()],
            intake: Intake::new(model, engine),
            window,
            lag,
            engine,
        })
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
        pages::prefer_huge_pages(table);
        if rows >= FEWEST_ROWS + 4 * self.lag && self.by_kernels(values, table).is_some() {
            return Ok(());
        }
        self.intake.each(values, 0..rows, |_, step| {
            answer(&mut self.window, step, visible, &mut self.folded, table)
        })
    }

    fn by_kernels(&mut self, values: Values, table: &mut Vec<f64>) -> Option<()> {
        let (model, mut room, start) =
            (self.intake.model.clone(), Vec::new(), self.window.sweep.weights());
        let (data, states) = (self.intake.whole(values, &mut room)?, self.folded.len());
        let (inference, rows) = (continuing(&model, &start, &data, self.engine), data.rows());
        let (mut answers, last) = (Buffer::new(rows * states), rows - self.lag - 1);
        let log_likelihood =
            self.log_likelihood() + inference.smooth_with_lag_into(self.lag, &mut answers).ok()?;
        let (predicted, mut reading) =
            (prediction(inference, last)?, Reading::new(&inference.problem));
        // These answer the steps that were waiting.
        for row in 0..self.lag {
            answer(
                &mut self.window,
                reading.step(row),
                inference.problem.visible,
                &mut self.folded,
                table,
            );
        }
        table.extend_from_slice(&answers[..(last + 1) * states]);
        self.window.restart(&predicted);
        (last..rows).for_each(|row| _ = self.window.step(reading.step(row)));
        self.window.sweep.set_log_likelihood(log_likelihood);
        self.intake.skip(values, 0..rows);
        Some(())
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

/// Takes a step if it is possible, and appends any answer that it gives to `table`.
fn answer(
    window: &mut Window,
    step: Step,
    visible: Option<&Visible>,
    folded: &mut [f64],
    table: &mut Vec<f64>,
) -> bool {
    let answered = window.step(step);
    if answered == Some(true) {
        fold(visible, window.answer(), folded);
        table.extend_from_slice(folded);
    }
    answered.is_some()
}

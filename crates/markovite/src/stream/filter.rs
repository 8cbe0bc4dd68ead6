//! Filtering.

use std::sync::Arc;

use super::Intake;
use super::block::{FEWEST_ROWS, continuing, prediction};
use crate::stepwise::{Operator, Reading, Sweep, flat, fold};
use crate::{Engine, Error, Hmm, Result, Values, check};

/// P(state | the observations so far), in constant memory and with no allocation a step.
///
/// ```
/// use markovite::{Categorical, Filter, Hmm, Transitions};
///
/// let moves = Transitions::new(2, &[0.7, 0.3, 0.3, 0.7])?;
/// let weather = Hmm::new(vec![0.5, 0.5], moves, Categorical::new(2, &[0.9, 0.1, 0.2, 0.8])?)?;
/// let mut filter = Filter::new(weather);
/// filter.push(&[0.0])?;
/// assert!((filter.push(&[0.0])?[0] - 0.883357).abs() < 1e-6);
/// # Ok::<(), markovite::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Filter {
    intake: Intake,
    sweep: Sweep,
    engine: Engine,
    folded: Vec<f64>,
}

/// All that a [`Filter`] remembers.
#[derive(Debug, Clone, PartialEq)]
pub struct FilterState {
    /// The observations so far.
    pub steps: usize,
    /// Their log-likelihood.
    pub log_likelihood: f64,
    /// P(state at the next step | those observations). Where the model remembers more than one
    /// state, these are of all that it remembers.
    pub predicted: Vec<f64>,
    /// Whether `predicted` holds logarithms, because some are too small for anything else.
    pub in_logs: bool,
    /// The last rows, the newest first, if the model has lags. NaN is missing.
    pub recent: Vec<f64>,
}

impl Filter {
    /// A filter that has seen nothing. Its clones share the model.
    pub fn new(model: impl Into<Arc<Hmm>>) -> Self {
        Self::using(model, Engine::default())
    }

    /// The same, with a choice of instructions, and of threads for long blocks.
    pub fn using(model: impl Into<Arc<Hmm>>, engine: Engine) -> Self {
        let model = model.into();
        let chain = model.lowered();
        let sweep =
            Sweep::new(Operator::forward(chain.transitions), Some(chain.start), engine.level);
        Self {
            folded: vec![0.0; model.states()],
            intake: Intake::new(model, engine),
            sweep,
            engine,
        }
    }

    /// Takes one observation, and returns the probability of each state.
    pub fn push(&mut self, observation: &[f64]) -> Result<&[f64]> {
        self.intake.one(observation, 0, |step| self.sweep.step(step))?;
        let posterior = flat(&self.sweep.posterior);
        if self.sweep.states() == self.folded.len() {
            return Ok(&posterior[..self.folded.len()]);
        }
        fold(self.intake.model.lowered().visible, &self.sweep.posterior, &mut self.folded);
        Ok(&self.folded)
    }

    /// Takes several observations, and fills `table` with a row of probabilities for each.
    pub fn extend<'a>(&mut self, rows: impl Into<Values<'a>>, table: &mut [f64]) -> Result<()> {
        let values = rows.into();
        let (rows, states) = (self.intake.rows(values)?, self.folded.len());
        check::length("table", table.len(), rows * states)?;
        if rows >= FEWEST_ROWS && self.by_kernels(values, table).is_some() {
            return Ok(());
        }
        let model = self.intake.model.clone();
        let visible = model.lowered().visible;
        self.intake.each(values, 0..rows, |row, step| {
            let possible = self.sweep.step(step);
            fold(visible, &self.sweep.posterior, &mut table[row * states..][..states]);
            possible
        })
    }

    fn by_kernels(&mut self, values: Values, table: &mut [f64]) -> Option<()> {
        let (model, mut room, start) =
            (self.intake.model.clone(), Vec::new(), self.sweep.weights());
        let (data, states) = (self.intake.whole(values, &mut room)?, self.folded.len());
        let (inference, last) = (continuing(&model, &start, &data, self.engine), data.rows() - 1);
        let log_likelihood = self.log_likelihood() + inference.filter_into(table).ok()?;
        if self.sweep.states() > states || !self.sweep.adopt(&table[last * states..]) {
            self.sweep.restart(Some(&prediction(inference, last)?));
            self.sweep.step(Reading::new(&inference.problem).step(last));
        }
        self.sweep.set_log_likelihood(log_likelihood);
        self.intake.skip(values, 0..data.rows());
        Some(())
    }

    /// The observations so far.
    pub fn steps(&self) -> usize {
        self.intake.steps
    }

    /// Their log-likelihood, given that the sequence goes on.
    pub fn log_likelihood(&self) -> f64 {
        self.sweep.log_likelihood()
    }

    /// What [`Self::resume`] needs to go on from here, with the same probabilities to the bit.
    pub fn state(&self) -> FilterState {
        FilterState {
            steps: self.steps(),
            log_likelihood: self.log_likelihood(),
            predicted: flat(&self.sweep.message.rows)[..self.sweep.states()].to_vec(),
            in_logs: self.sweep.message.in_logs,
            recent: self.intake.memory.as_ref().map_or(Vec::new(), |memory| memory.recent.clone()),
        }
    }

    /// Goes on from a state that a filter of this model, or of one with the same states, was in.
    pub fn resume(&mut self, state: &FilterState) -> Result<()> {
        let FilterState { steps, log_likelihood, ref predicted, in_logs, ref recent } = *state;
        check::length("predicted", predicted.len(), self.sweep.states())?;
        check::length(
            "recent",
            recent.len(),
            self.intake.memory.as_ref().map_or(0, |memory| memory.recent.len()),
        )?;
        let plain = |&weight: &f64| if in_logs { weight.exp() } else { weight };
        // Their sum falls short of 1 by the chance that the sequence has ended.
        let is_probability = |p: f64| (0.0..=1.0).contains(&p) || check::sums_to_one(p);
        if !predicted.iter().map(plain).all(is_probability) {
            return Err(Error::invalid(
                "predicted",
                "these are not the probabilities of the states",
            ));
        }
        if !log_likelihood.is_finite() {
            return Err(Error::invalid("log_likelihood", "it is not a finite number"));
        }
        match in_logs || Sweep::in_range(predicted) {
            true => self.sweep.resume(predicted, in_logs, log_likelihood),
            false => self.sweep.resume(&crate::kernel::logarithms(predicted), true, log_likelihood),
        }
        self.intake.memory.iter_mut().for_each(|memory| memory.recent.clone_from(recent));
        self.intake.steps = steps;
        Ok(())
    }
}

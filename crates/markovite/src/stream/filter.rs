//! Filtering.

use std::sync::Arc;

use super::Intake;
use crate::kernel::Problem;
use crate::stepwise::{Operator, Sweep, flat, fold};
use crate::weights::Weights;
use crate::{Data, Engine, Error, Hmm, Inference, Result, Values, check};

/// From this many rows on, the kernels repay the cost of starting them.
const FEWEST_ROWS_FOR_KERNELS: usize = 256;
/// The steps in which an ordinary chain spreads from its start to every state.
const LEADING_ROWS: usize = 16;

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
        let leading = if rows < FEWEST_ROWS_FOR_KERNELS { rows } else { LEADING_ROWS };
        self.one_by_one(values, 0..leading, table)?;
        if leading == rows || self.by_kernels(values, &mut table[leading * states..]).is_some() {
            return Ok(());
        }
        self.one_by_one(values, leading..rows, table)
    }

    fn one_by_one(
        &mut self,
        values: Values,
        rows: std::ops::Range<usize>,
        table: &mut [f64],
    ) -> Result<()> {
        let (model, states) = (self.intake.model.clone(), self.folded.len());
        let visible = model.lowered().visible;
        self.intake.each(values, rows, |row, step| {
            let possible = self.sweep.step(step);
            fold(visible, &self.sweep.posterior, &mut table[row * states..][..states]);
            possible
        })
    }

    /// Takes all but the leading rows. The kernels round tiny probabilities to zero, so this is only
    /// for a chain in which none stays tiny; and a fault is left to be found step by step.
    fn by_kernels(&mut self, values: Values, table: &mut [f64]) -> Option<()> {
        let (model, message) = (&self.intake.model, &self.sweep.message);
        let (states, skipped) = (model.states(), LEADING_ROWS * model.width());
        let predicted = &flat(&message.rows)[..self.sweep.states()];
        let is_plain = predicted.len() == states && self.intake.memory.is_none();
        if !is_plain || message.in_logs || predicted.contains(&0.0) {
            return None;
        }
        let rest = match values {
            Values::F64(all) => Values::F64(&all[skipped..]),
            Values::F32(all) => Values::F32(&all[skipped..]),
            Values::I64(all) => Values::I64(&all[skipped..]),
            Values::I32(all) => Values::I32(&all[skipped..]),
            Values::U8(all) => Values::U8(&all[skipped..]),
            Values::Codes(all) => Values::Codes(&all[skipped..]),
            Values::Stored(_) => return None,
        };
        let data = Data::new(rest, model.width()).ok()?;
        let start = &Weights::from_probabilities(predicted.to_vec());
        let problem = Problem { start, engine: self.engine, ..model.lowered().on(&data) };
        let log_likelihood = Inference::new(problem).filter_into(table).ok()?;
        let adopted = self.sweep.adopt(&table[table.len() - states..], log_likelihood);
        adopted.then(|| self.intake.steps += data.rows())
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

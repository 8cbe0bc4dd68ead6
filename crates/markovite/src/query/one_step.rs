//! One step of a forward or a backward message.

use super::Scale;
use crate::kernel::{Row, logarithms};
use crate::stepwise::{Likelihoods, NOWHERE, Operator, Step, Sweep, exponentiate, flat, padded};
use crate::{Data, Error, Hmm, Result, check};

impl Hmm {
    /// The forward message P(observations so far, state) after one more `observation`, from the
    /// one before it, or from none at the first step. Both are logarithms under [`Scale::Log`].
    pub fn forward_step(
        &self,
        message: Option<&[f64]>,
        observation: &[f64],
        scale: Scale,
    ) -> Result<Vec<f64>> {
        let (chain, len, level) =
            (self.lowered(), self.message_len()?, crate::Engine::default().level);
        let likelihoods = self.likelihoods_of(observation)?;
        let mut sweep = Sweep::new(Operator::forward(chain.transitions), Some(chain.start), level);
        let mut possible = true;
        if let Some(message) = message {
            possible = move_on(&mut sweep, relative_logs(message, len, scale)?);
        }
        let (mut inner, mut next) = (sweep.posterior.clone(), vec![NOWHERE; len]);
        if possible && sweep.step(likelihoods.step(0)) {
            write_forward(&sweep, &mut inner, &mut next);
        }
        scale.convert(level, &mut next, &[sweep.log_likelihood()]).map(|()| next)
    }

    /// The backward message P(later observations | state) for the step before `observation`, from
    /// that for its own step, or from none at the last. Both are logarithms under [`Scale::Log`].
    pub fn backward_step(
        &self,
        message: Option<&[f64]>,
        observation: &[f64],
        scale: Scale,
    ) -> Result<Vec<f64>> {
        let (chain, len, level) =
            (self.lowered(), self.message_len()?, crate::Engine::default().level);
        let likelihoods = self.likelihoods_of(observation)?;
        let mut sweep = Sweep::new(Operator::backward(chain.transitions), chain.end, level);
        if let Some(message) = message {
            let (logs, shared) = relative_logs(message, len, scale)?;
            sweep.resume(&logs.repeat(sweep.states() / len), true, shared);
        }
        let (mut inner, mut earlier) = (sweep.posterior.clone(), vec![NOWHERE; len]);
        if sweep.step(likelihoods.step(0)) {
            write_backward(&sweep, &mut inner, &mut earlier);
        }
        scale.convert(level, &mut earlier, &[sweep.log_likelihood()]).map(|()| earlier)
    }

    fn likelihoods_of(&self, observation: &[f64]) -> Result<Likelihoods> {
        check::length("observation", observation.len(), self.width())?;
        let data = Data::new(observation, self.width())?;
        let problem = self.on(&data)?.problem;
        problem.validate(0..1)?;
        let mut likelihoods = Likelihoods::new(problem.source, problem.engine.level);
        likelihoods.compute(problem.source, observation, 1);
        Ok(likelihoods)
    }
}

/// A user's message as logarithms of at most 0, and what they leave out.
pub(super) fn relative_logs(message: &[f64], len: usize, scale: Scale) -> Result<(Vec<f64>, f64)> {
    check::length("message", message.len(), len)?;
    let least = if scale == Scale::Log { NOWHERE } else { 0.0 };
    if let Some(at) = message.iter().position(|weight| !(least..=f64::MAX).contains(weight)) {
        let wanted = if scale == Scale::Log { "the logarithm of a weight" } else { "a weight" };
        return Err(Error::invalid(
            format!("message[{at}]"),
            format!("{} is not {wanted}", message[at]),
        ));
    }
    let logs = if scale == Scale::Log { message.to_vec() } else { logarithms(message) };
    let largest = logs.iter().copied().fold(f64::MIN, f64::max);
    Ok((logs.into_iter().map(|log| log - largest).collect(), largest))
}

/// Sends a user's message through the transitions, and says whether any state has a weight.
pub(super) fn move_on(sweep: &mut Sweep, (mut logs, shared): (Vec<f64>, f64)) -> bool {
    logs.resize(sweep.states(), NOWHERE);
    sweep.resume(&logs, true, shared);
    let ones = vec![1.0; logs.len()];
    let (logs, plain) = (&padded(&logarithms(&ones), NOWHERE), &padded(&ones, 0.0));
    sweep.step(Step { logs, plain, offset: 0.0 })
}

fn write_forward(sweep: &Sweep, inner: &mut [Row], message: &mut [f64]) {
    sweep.write_log_posterior(inner);
    let (inner, len) = (&flat(inner)[..sweep.states()], message.len());
    if inner.len() == len {
        return message.copy_from_slice(inner);
    }
    for (entry, log) in message.iter_mut().enumerate() {
        let mut arcs: Vec<_> = inner[entry..].iter().step_by(len).copied().collect();
        *log = exponentiate(&mut arcs) + arcs.iter().sum::<f64>().ln();
    }
}

/// Arcs into one state have the same future, so the first stand for all.
fn write_backward(sweep: &Sweep, inner: &mut [Row], message: &mut [f64]) {
    sweep.message.write_logs(sweep.level, inner);
    message.copy_from_slice(&flat(inner)[..message.len()]);
}

//! Estimating a model from data.

mod climb;
mod options;
pub(crate) mod priors;
mod report;
mod step;
pub(crate) mod survey;

use std::borrow::Cow;
use std::ops::ControlFlow;

pub use options::{FitOptions, Frozen, Init, Parts, Start};
pub use priors::Priors;
pub use report::{Candidate, Fitted, Progress, Repair, Stop};
pub(crate) use step::Rules;

use crate::{Data, Error, Hmm, Result};
use climb::Limits;
use survey::Survey;

/// Fits a model to `data`. The result is finite and valid, or else an error says what is wrong.
///
/// `progress` is called after each round, on the calling thread. If it breaks, the fit ends with
/// the best model so far and [`Stop::Interrupted`].
pub fn fit(
    data: &Data,
    options: &FitOptions,
    mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Fitted> {
    let Init::Model(model) = &options.init else {
        return Err(Error::invalid("init", "a whole starting model is needed"));
    };
    let textbook = options.plain || options.start.is_some();
    let default = if textbook { Priors::default() } else { Priors::weak() };
    let priors = options.priors.as_ref().unwrap_or(&default);
    priors.check(model.states())?;
    model.emission().family().check_priors(priors)?;
    let (engine, frozen, survey) = (options.engine, options.frozen, &Survey::new(data));
    let stationary = options.start == Some(Start::Stationary);
    let rules = Rules { data, engine, frozen, priors, survey, stationary };
    let tolerance = options.tolerance.unwrap_or(1e-8 + 1e-11 * data.rows() as f64);
    let limits = Limits { rounds: options.iterations, tolerance };
    let summit = climb::plain(&rules, Cow::Borrowed(model), limits, &mut progress)?;
    let unscored = summit.history.last().copied().filter(|_| !options.score_result);
    let log_likelihood = match summit.log_likelihood.or(unscored) {
        Some(known) => known,
        None => summit.model.on(data)?.using(engine).score()?,
    };
    let parameters = free_parameters(model, &rules);
    let aic = 2.0 * (parameters as f64 - log_likelihood);
    let bic = parameters as f64 * (data.rows() as f64).ln() - 2.0 * log_likelihood;
    Ok(Fitted {
        candidates: vec![Candidate { states: model.states(), log_likelihood, aic, bic }],
        model: summit.model,
        log_likelihood,
        iterations: summit.history.len(),
        history: summit.history,
        stopped: summit.stopped,
        parameters,
        aic,
        bic,
        repairs: summit.repairs,
    })
}

/// How many parameters a fit from `model` estimates.
fn free_parameters(model: &Hmm, rules: &Rules) -> usize {
    let Frozen { start, transitions, emission, .. } = rules.frozen;
    let starts = model.start().iter().filter(|&&p| p > 0.0).count();
    let unless = |fixed: bool, count: usize| if fixed { 0 } else { count };
    unless(start || rules.stationary, starts - 1)
        + unless(transitions, model.transitions().nonzeros() - model.states())
        + unless(emission, model.emission().family().free_parameters(rules.frozen))
}

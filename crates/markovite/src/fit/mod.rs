//! Estimating a model from data.
//!
//! [`search`] finds starting values, [`climb`] runs rounds from them, and [`step`] is one round.

mod backend;
mod checkpoint;
mod climb;
mod constraints;
mod counts;
mod formed;
mod labels;
mod leap;
mod lift;
mod online;
mod options;
mod pins;
pub(crate) mod priors;
mod report;
mod search;
mod selection;
mod shape;
mod simplified;
mod solve;
mod stationary;
mod step;
mod summary;
pub(crate) mod survey;
mod validate;
mod variational;

use std::borrow::Cow;
use std::ops::ControlFlow;

pub(crate) use backend::spaced_rows;
pub use backend::{Backend, Remote};
pub use checkpoint::Checkpoints;
pub use constraints::{Constraints, Structure};
pub(crate) use counts::Counts;
pub use online::{OnlineEm, OnlineMemory};
pub use options::{FitOptions, Frozen, Init, Parts, Start};
pub use priors::Priors;
pub use report::{Candidate, Fitted, Progress, Repair, Stop};
pub(crate) use search::Points;
pub(crate) use solve::solve;
pub use stationary::stationary_distribution;
pub(crate) use stationary::{long_run_shares, stationary_slopes};
pub(crate) use step::{Rules, normalise, weighted_logs};
pub use summary::{ColumnSummary, Summary};
pub use variational::Posterior;

use crate::{Data, Emission, Error, Hmm, Result};
use climb::Climber;
use survey::Survey;

/// The caller's progress callback.
type Watcher<'a> = &'a mut dyn FnMut(&Progress) -> ControlFlow<()>;

/// Fits a model to `data`. The result is finite and valid, or else an error says what is wrong.
///
/// `progress` is called after each round, on the calling thread. If it breaks, the fit ends with
/// the best model so far and [`Stop::Interrupted`].
///
/// ```
/// use std::ops::ControlFlow;
/// use markovite::{Data, FamilyKind, FitOptions, Stop, fit};
///
/// let counts = Data::new(&[30u8, 28, 33, 31, 2, 1, 3, 2, 29, 32][..], 1)?;
/// let options = FitOptions::new(2, FamilyKind::Poisson);
/// let fitted = fit(&counts, &options, |_| ControlFlow::Continue(()))?;
/// assert_eq!(fitted.stopped, Stop::Converged);
/// assert_eq!(fitted.model.decode(&counts)?.path, [1, 1, 1, 1, 0, 0, 0, 0, 1, 1]);
/// # Ok::<(), markovite::Error>(())
/// ```
pub fn fit(
    data: &Data,
    options: &FitOptions,
    progress: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Fitted> {
    fit_with(None, None, data, options, progress)
}

/// Like [`fit`], but `backend` runs every pass over all of `data`.
pub fn fit_on(
    backend: &dyn Backend,
    data: &Data,
    options: &FitOptions,
    progress: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Fitted> {
    fit_with(Some(backend), None, data, options, progress)
}

/// Like [`fit`] or [`fit_on`], with any `checkpoints`. Those are of one number of states.
pub fn fit_with(
    backend: Option<&dyn Backend>,
    mut checkpoints: Option<Checkpoints>,
    data: &Data,
    options: &FitOptions,
    mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Fitted> {
    if checkpoints.is_some() && options.states.start() < options.states.end() {
        let cause = "it holds one number of states, so it does not go with a range of them";
        return Err(Error::invalid("checkpoint", cause));
    }
    let fitted = fit_each_count(data, backend, options, checkpoints.as_mut(), &mut progress)?;
    if let Some(mut checkpoints) = checkpoints {
        checkpoints.keep(fitted.model.clone());
    }
    Ok(fitted)
}

fn fit_each_count(
    data: &Data,
    backend: Option<&dyn Backend>,
    options: &FitOptions,
    mut checkpoints: Option<&mut Checkpoints>,
    watcher: Watcher,
) -> Result<Fitted> {
    validate::options(options, data)?;
    if options.tagger {
        let counted = crate::tagging::counted(data, options)?;
        let fitted = fit_each_count(data, backend, &counted, None, watcher)?;
        return Ok(Fitted { stopped: Stop::Converged, ..fitted });
    }
    let default = options.default_priors();
    let rules = Rules {
        data,
        backend,
        engine: options.engine,
        frozen: options.frozen,
        constraints: &options.constraints,
        pins: None,
        priors: options.priors.as_ref().unwrap_or(&default),
        survey: &Survey::on(data, backend),
        first_column: 0,
        stationary: options.start == Some(Start::Stationary),
    };
    let mut candidate = |states: usize| -> Result<Fitted> {
        let mut fitted =
            fit_one_count(states, options, &rules, checkpoints.as_deref_mut(), watcher)?;
        let compared = options.states.start() < options.states.end() && backend.is_none();
        if compared
            && fitted.stopped != Stop::Interrupted
            && !selection::assess(
                &mut fitted.candidates[0],
                &fitted.model,
                options,
                &rules,
                watcher,
            )?
        {
            fitted.stopped = Stop::Interrupted;
        }
        Ok(fitted)
    };
    let mut best = candidate(*options.states.start())?;
    for states in options.states.clone().skip(1) {
        if best.stopped == Stop::Interrupted {
            break;
        }
        let mut next = candidate(states)?;
        best.candidates.append(&mut next.candidates);
        if next.bic < best.bic {
            best = Fitted { candidates: best.candidates, ..next };
        } else if next.stopped == Stop::Interrupted {
            best.stopped = Stop::Interrupted;
        }
    }
    Ok(best)
}

fn fit_one_count(
    states: usize,
    options: &FitOptions,
    rules: &Rules,
    checkpoints: Option<&mut Checkpoints>,
    watcher: Watcher,
) -> Result<Fitted> {
    rules.priors.check(states)?;
    let (mut model, mut flow) = match &options.init {
        Init::Model(model) => (shape::given(model, options, rules)?, ControlFlow::Continue(())),
        Init::Parts(parts) => {
            let (model, flow) = shape::starting_model(states, parts, options, rules, watcher)?;
            (Cow::Owned(model), flow)
        }
    };
    model.emission().family().check_priors(rules.priors)?;
    if rules.stationary {
        model = Cow::Owned(started_stationary(&model)?);
    }
    let pinned = || pins::Pins::new(&named(model.as_ref().clone(), options)?, options);
    let pins = options.constraints.bind_emission().then(pinned).transpose()?;
    let rules = &Rules { pins: pins.as_ref(), ..*rules };
    if let Some(pins) = &pins {
        model = Cow::Owned(pins.start(&model, options, rules)?);
    }
    let parameters = free_parameters(&model, rules);
    let leaps = !options.plain && rules.priors.have_a_maximum();
    let mut climber = match (options.variational, leaps) {
        (true, _) => variational::start(&model, options, rules, watcher, &mut flow)?,
        (false, true) => Climber::accelerated(model),
        (false, false) => Climber::plain(model),
    };
    let stopped = match flow {
        ControlFlow::Continue(()) => climb(&mut climber, options, rules, checkpoints, watcher)?,
        ControlFlow::Break(()) => Stop::Interrupted,
    };

    let Climber { model, history, mut repairs, beliefs, .. } = climber;
    let mut posterior = beliefs.map(|beliefs| beliefs.into_posterior(&model));
    let mut model = model.into_owned();
    if let Init::Parts(_) = &options.init {
        let distinct = rules.survey.distinct_rows(states);
        repairs.extend((distinct < states).then_some(Repair::FewDistinctValues { distinct }));
    }
    if sorts_states(options, rules) {
        let order = model.canonical_order();
        repairs.iter_mut().for_each(|repair| repair.renumber(&order));
        posterior.iter_mut().for_each(|posterior| posterior.renumber(&order));
        model = model.reordered(&order)?;
    }
    repairs.sort_unstable();
    let log_likelihood = match history.last() {
        Some(&before_last) if options.plain && !options.score_result && posterior.is_none() => {
            before_last
        }
        _ => rules.score(&model)?,
    };
    if !log_likelihood.is_finite() {
        return Err(Error::invalid("init", "the data is impossible under these starting values"));
    }
    let aic = 2.0 * (parameters as f64 - log_likelihood);
    let bic = parameters as f64 * rules.data.weighted_rows().ln() - 2.0 * log_likelihood;
    let candidates =
        vec![Candidate { states, log_likelihood, aic, bic, icl: None, held_out: None }];
    let (model, iterations) = (named(model, options)?, history.len());
    Ok(Fitted {
        model,
        log_likelihood,
        history,
        iterations,
        stopped,
        parameters,
        aic,
        bic,
        repairs,
        candidates,
        posterior,
    })
}

/// Whether nothing that the caller gave has numbered the states.
fn sorts_states(options: &FitOptions, rules: &Rules) -> bool {
    matches!(&options.init, Init::Parts(parts) if parts.are_empty())
        && rules.priors.treat_states_alike()
        && rules.data.labels().is_none()
        && rules.constraints.is_empty()
}

fn climb(
    climber: &mut Climber,
    options: &FitOptions,
    rules: &Rules,
    mut checkpoints: Option<&mut Checkpoints>,
    watcher: Watcher,
) -> Result<Stop> {
    let rows = rules.data.rows() as f64;
    // The default fit stops once the estimates are far nearer the optimum than their own errors.
    let slack = if options.is_textbook() { 1e-8 } else { 5e-7 * rows.min(1e4) };
    let default = slack + 1e-11 * rows;
    for round in 1..=options.iterations {
        climber.advance(rules)?;
        if let Some(checkpoints) = &mut checkpoints {
            let model = &*climber.model;
            checkpoints.offer(|| match sorts_states(options, rules) {
                true => named(model.reordered(&model.canonical_order())?, options),
                false => named(model.clone(), options),
            })?;
        }
        let (states, log_likelihood) = (climber.model.states(), climber.history[round - 1]);
        if watcher(&Progress { states, searching: false, round, log_likelihood }).is_break() {
            return Ok(Stop::Interrupted);
        }
        if climber.gain() < options.tolerance.unwrap_or(default) {
            return Ok(Stop::Converged);
        }
    }
    Ok(Stop::IterationLimit)
}

fn started_stationary(model: &Hmm) -> Result<Hmm> {
    let cause = "a stationary start needs transitions by which every state can reach every other";
    let start = stationary_distribution(model.transitions())
        .ok_or_else(|| Error::invalid("start", cause))?;
    Ok(model.successor(start, model.transitions().clone(), model.emission().clone()))
}

fn named(mut model: Hmm, options: &FitOptions) -> Result<Hmm> {
    if let (Some(names), Emission::Categorical(family)) = (&options.symbols, model.emission()) {
        let emission = family.clone().with_symbol_names(names.clone())?.into();
        model = model.successor(model.start().into(), model.transitions().clone(), emission);
    }
    if let Some(names) = &options.state_names {
        model = model.with_state_names(names.clone())?;
    }
    match &options.columns {
        Some(names) => model.with_columns(names.clone()),
        None => Ok(model),
    }
}

/// How many parameters a fit from `model` estimates.
fn free_parameters(model: &Hmm, rules: &Rules) -> usize {
    let Frozen { start, transitions, emission, .. } = rules.frozen;
    let starts = model.start().iter().filter(|&&p| p > 0.0).count();
    let unless = |fixed: bool, count: usize| if fixed { 0 } else { count };
    unless(start || rules.stationary, starts - 1)
        + unless(transitions, rules.moves_parameters(model))
        + unless(emission, rules.emission_parameters(model))
}

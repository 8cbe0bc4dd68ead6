//! The fit of one number of states, from its starting values to its report.

use std::borrow::Cow;
use std::ops::ControlFlow;

use super::climb::Climber;
use super::{
    Candidate, Checkpoints, FitOptions, Fitted, Frozen, Init, Progress, Repair, Rules, Stop,
    Watcher, pins, shape, variational,
};
use crate::{Emission, Error, Hmm, Result};

const AMPLE_STEPS: usize = 50;

pub(super) fn fit_one_count(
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
        model = Cow::Owned(rules.started(model.into_owned())?);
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
    // Enough symbols tell states apart by what follows them, however few there are.
    let by_context =
        model.emission().family().is_nominal() && rules.data.rows() >= AMPLE_STEPS * states;
    if matches!(options.init, Init::Parts(_)) && !by_context {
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

fn named(mut model: Hmm, options: &FitOptions) -> Result<Hmm> {
    if let (Some(names), Emission::Categorical(family)) = (&options.symbols, model.emission()) {
        model = model.with_emission(family.clone().with_symbol_names(names.clone())?.into());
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

//! Starting values that have the form and meet the constraints that were asked for. They are found
//! for a chain without those, but for its order, and then lifted.

use std::borrow::Cow;
use std::ops::ControlFlow;

use rand::{Rng, SeedableRng};

use super::climb::Climber;
use super::lift::{autoregressive_start, lifted};
use super::simplified::Simplified;
use super::survey::Survey;
use super::{
    Constraints, FitOptions, Parts, Priors, Rules, Structure, Watcher, labels, normalise, search,
};
use crate::sample::Generator;
use crate::{CovarianceKind, FamilyKind, FormKind, Hmm, Result, Switching, Transitions};

/// The rounds that each of several starts gets before one is chosen.
const TRIAL_ROUNDS: usize = 24;
/// The most operations that those may take in all.
const TRIAL_WORK: usize = 1 << 31;
const USUAL_TRIALS: usize = 8;
const MOST_TRIALS: usize = 64;

/// The caller's own model, shaped if it is not yet.
pub(super) fn given<'a>(
    model: &'a Hmm,
    options: &FitOptions,
    rules: &Rules,
) -> Result<Cow<'a, Hmm>> {
    if rules.constraints.is_empty() && (!model.is_plain() || options.form.is_plain()) {
        return Ok(Cow::Borrowed(model));
    }
    shaped(model, &options.form, rules).map(Cow::Owned)
}

/// A model to start the final rounds from, and whether the caller has asked to stop.
pub(super) fn starting_model(
    states: usize,
    parts: &Parts,
    options: &FitOptions,
    rules: &Rules,
    watcher: Watcher,
) -> Result<(Hmm, ControlFlow<()>)> {
    let (form, labelled) = (&options.form, rules.data.labels().is_some());
    // A switching mean starts from plain Gaussians, which do without the lags.
    let gaussians = form.switching.map(|switching| {
        let kind = if switching == Switching::Mean {
            CovarianceKind::Tied
        } else {
            CovarianceKind::Diagonal
        };
        FitOptions { family: FamilyKind::Gaussian(kind), ..options.clone() }
    });
    let width = if gaussians.is_some() { 1 } else { rules.data.width() - form.covariates.len() };
    let simpler = gaussians.as_ref().unwrap_or(options);
    let mut search = |rules: &Rules| plain_models(states, parts, simpler, rules, watcher);
    let (mut plain, flow) = if let Some(found) = rules.on_first_columns(width, &mut search)? {
        found
    } else if let Some(simplified) = Simplified::of(rules.data, width) {
        let data = &simplified.data()?;
        search(&Rules { data, survey: &Survey::new(data), backend: None, ..*rules })
            .map_err(|error| simplified.placed(error))?
    } else {
        search(rules)?
    };
    if form.is_plain() && rules.constraints.is_empty() && plain.len() == 1 {
        return Ok((plain.swap_remove(0), flow));
    }
    let mut field =
        plain.iter().map(|model| shaped(model, form, rules)).collect::<Result<Vec<_>>>()?;
    if (form.order > plain[0].form().order() || form.arcs) && !labelled && parts.are_empty() {
        // The plain chain's best need not be near the best of a richer one.
        let work =
            TRIAL_ROUNDS * rules.data.rows() * (field[0].lowered().transitions.nonzeros() + 100);
        let count =
            options.starts().unwrap_or((TRIAL_WORK / work).min(USUAL_TRIALS)).min(MOST_TRIALS);
        let generator = &mut Generator::seed_from_u64(options.seed);
        for _ in 1..count {
            field.push(shaken(&field[0], rules, generator)?);
        }
    }
    if form.switching.is_some() && !labelled && options.starts() != Some(1) {
        field.push(autoregressive_start(&field[0], rules)?);
    }
    if field.len() > 1 && flow.is_continue() {
        return Ok((likeliest(field, rules)?, flow));
    }
    Ok((field.swap_remove(0), flow))
}

/// Plain models without constraints, whose states are numbered as those or the labels need.
fn plain_models(
    states: usize,
    parts: &Parts,
    options: &FitOptions,
    rules: &Rules,
    watcher: Watcher,
) -> Result<(Vec<Hmm>, ControlFlow<()>)> {
    let free = &Rules { constraints: Constraints::NONE, ..*rules };
    if rules.data.labels().is_some() {
        return labels::starting_models(states, parts, options, free, watcher);
    }
    let in_time =
        parts.are_empty() && matches!(rules.constraints.structure, Structure::LeftToRight(_));
    let structured = in_time.then(|| structured_parts(states, rules)).transpose()?;
    let (model, flow) = search::starting_model(
        states,
        structured.as_ref().unwrap_or(parts),
        options,
        free,
        watcher,
    )?;
    let by_mean = parts.are_empty() && !in_time && !rules.constraints.is_empty();
    Ok((vec![if by_mean { model.reordered(&model.canonical_order())? } else { model }], flow))
}

/// A left-to-right chain that spends an equal share of a sequence in each state.
fn structured_parts(states: usize, rules: &Rules) -> Result<Parts> {
    let leave = ((states * rules.data.sequences()) as f64 / rules.data.rows() as f64).min(0.5);
    let mut moves = vec![0.0; states * states];
    for (from, row) in moves.chunks_exact_mut(states).enumerate() {
        for to in (from..states).filter(|&to| rules.constraints.structure.allows(from, to)) {
            row[to] = if to == from { 1.0 - leave } else { leave / (to - from).pow(2) as f64 };
        }
        normalise(row);
    }
    let (start, transitions) =
        (Some(in_the_first(states)), Some(Transitions::new(states, &moves)?));
    Ok(Parts { start, transitions, ..Parts::default() })
}

fn in_the_first(states: usize) -> Vec<f64> {
    (0..states).map(|state| f64::from(state == 0)).collect()
}

/// `model` with the constraints met and, if it lacks `form`, lifted to it.
fn shaped(model: &Hmm, form: &FormKind, rules: &Rules) -> Result<Hmm> {
    let lacks_form = model.is_plain() || model.form().kind() != *form;
    let model = if lacks_form { lifted(model, form, rules)? } else { model.clone() };
    let start = match rules.constraints.structure {
        Structure::LeftToRight(_) => in_the_first(model.states()),
        _ => model.start().into(),
    };
    let (table, own) = (rules.constraints.imposed_on(model.table())?, model.form());
    Ok(model.with_table(start, &table, model.emission().clone(), (own.prior, own.dynamics.clone())))
}

/// `model` with each transition multiplied by a random factor.
fn shaken(model: &Hmm, rules: &Rules, generator: &mut Generator) -> Result<Hmm> {
    let mut table = model.table();
    table.cells.iter_mut().for_each(|p| *p = p.sqrt() * generator.random_range(-2.0..2.0f64).exp());
    let (table, form) = (rules.constraints.imposed_on(table)?, model.form());
    let emission = model.emission().clone();
    Ok(model.with_table(
        model.start().into(),
        &table,
        emission,
        (form.prior, form.dynamics.clone()),
    ))
}

/// The best of `field` after some rounds each. The smoothing keeps those from ruling anything out.
pub(super) fn likeliest(field: Vec<Hmm>, rules: &Rules) -> Result<Hmm> {
    let rules = &Rules { priors: &Priors::weak(), ..*rules };
    let tried = |model: Hmm| {
        let climber = Climber::accelerated(Cow::Owned(rules.started(model)?));
        let climber = climber.climbed(TRIAL_ROUNDS, 0.02, rules)?;
        Ok((climber.objective(), climber.model.into_owned()))
    };
    let better = |best: Result<(f64, Hmm)>, next: Result<(f64, Hmm)>| match (&best, &next) {
        (Ok(best), Ok(found)) if found.0 > best.0 => next,
        (Err(_), Ok(_)) => next,
        _ => best,
    };
    Ok(field.into_iter().map(tried).reduce(better).expect("the field is not empty")?.1)
}

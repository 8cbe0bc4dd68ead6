//! Starting values that have the form and meet the constraints that were asked for. They are found
//! for the plain chain, and then lifted.

use std::borrow::Cow;
use std::ops::ControlFlow;

use rand::{Rng, SeedableRng};

use super::climb::Climber;
use super::survey::Survey;
use super::{
    Constraints, FitOptions, Init, Parts, Priors, Rules, Start, Structure, Watcher, labels,
    normalise, search, started_stationary,
};
use crate::form::{Autoregression, Histories, Table};
use crate::sample::Generator;
use crate::{
    CovarianceKind, Covariates, Data, Durations, Dynamics, Emission, Error, FamilyKind, FormKind,
    Hmm, MAX_STATES, Result, Switching, Transitions,
};

/// The rounds that each of several starts gets before one is chosen.
const TRIAL_ROUNDS: usize = 24;
/// The most operations that those may take in all.
const TRIAL_WORK: usize = 1 << 31;
const MOST_TRIALS: usize = 8;

/// Checks that the form, the constraints and the start go together.
pub(super) fn check(options: &FitOptions) -> Result<()> {
    let (form, constraints) = (&options.form, &options.constraints);
    form.check(*options.states.start()).and(form.check(*options.states.end()))?;
    if form.switching.is_some() {
        Switching::lags(&options.family, *options.states.end())?;
        if matches!(&options.init, Init::Model(model) if model.is_plain())
            || matches!(&options.init, Init::Parts(parts) if !parts.are_empty())
        {
            return Err(Error::invalid(
                "init",
                "it must be a model that has a switching mean already",
            ));
        }
    }
    constraints.check(*options.states.start())?;
    if let Init::Model(model) = &options.init {
        let own = model.form().kind();
        if !model.is_plain() && own != *form {
            return Err(Error::invalid("init", format!("it has {own}, but {form} was asked for")));
        }
    }
    if options.variational && (constraints.bind_entries() || options.tagger) {
        return Err(Error::invalid(
            "variational",
            "it does not go with a tagger, or fixed and tied transitions",
        ));
    }
    let has_one_matrix = form.order == 1 && form.durations.is_none() && form.covariates.is_empty();
    if constraints.bind_entries() && !has_one_matrix {
        let cause = format!("fixed and tied transitions do not go with {form}");
        return Err(Error::invalid("constraints", cause));
    }
    let cause = match options.start {
        Some(Start::Stationary) if constraints.bind_entries() => {
            "fixed and tied transitions".into()
        }
        Some(Start::Stationary) if form.end || !has_one_matrix => form.to_string(),
        _ => return Ok(()),
    };
    Err(Error::invalid("start", format!("a stationary start does not go with {cause}")))
}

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
    if form.is_plain() && rules.constraints.is_empty() && !labelled {
        return search::starting_model(states, parts, options, rules, watcher);
    }
    // A switching mean starts from plain Gaussians, which do without the lags.
    let gaussian = |switching| {
        let kind = if switching == Switching::Mean {
            CovarianceKind::Tied
        } else {
            CovarianceKind::Diagonal
        };
        FitOptions { family: FamilyKind::Gaussian(kind), ..options.clone() }
    };
    let simpler = form.switching.map(gaussian);
    let options = simpler.as_ref().unwrap_or(options);
    let dropped = if simpler.is_some() { rules.data.width() - 1 } else { form.covariates.len() };
    let emitted = emitted_values(rules.data, dropped);
    let narrow = emitted.as_deref().map(|values| like(rules.data, values)).transpose()?;
    let survey = narrow.as_ref().map(Survey::new);
    let free = &Rules {
        constraints: &Constraints::default(),
        data: narrow.as_ref().unwrap_or(rules.data),
        survey: survey.as_ref().unwrap_or(rules.survey),
        backend: rules.backend.filter(|_| narrow.is_none()),
        ..*rules
    };
    let (mut plain, flow) = if labelled {
        labels::starting_models(states, parts, options, free, watcher)?
    } else {
        let (model, flow) = search::starting_model(states, parts, options, free, watcher)?;
        (
            vec![if parts.are_empty() {
                model.reordered(&model.canonical_order())?
            } else {
                model
            }],
            flow,
        )
    };
    if let (Structure::LeftToRight(_), true) =
        (rules.constraints.structure, parts.are_empty() && !labelled)
    {
        let parts = structured_parts(states, rules)?;
        plain = vec![search::starting_model(states, &parts, options, free, watcher)?.0];
    }
    let mut field =
        plain.iter().map(|model| shaped(model, form, rules)).collect::<Result<Vec<_>>>()?;
    if (form.order > 1 || form.arcs) && !labelled && parts.are_empty() {
        // The plain chain's best need not be near the best of a richer one.
        let work =
            TRIAL_ROUNDS * rules.data.rows() * (field[0].lowered().transitions.nonzeros() + 100);
        let count = options.starts().unwrap_or((TRIAL_WORK / work).min(MOST_TRIALS));
        let generator = &mut Generator::seed_from_u64(options.seed);
        for _ in 1..count {
            field.push(shaken(&field[0], rules, generator)?);
        }
    }
    if form.switching.is_some() && !labelled && options.starts() != Some(1) {
        field.extend(autoregressive_starts(&field[0], rules)?);
    }
    if field.len() > 1 && flow.is_continue() {
        return Ok((likeliest(field, rules)?, flow));
    }
    Ok((field.swap_remove(0), flow))
}

/// The data's values without its last columns, if any are `dropped`.
fn emitted_values(data: &Data, dropped: usize) -> Option<Vec<f64>> {
    let (own, mut row) = (data.width() - dropped, vec![0.0; data.width()]);
    let mut values = (dropped > 0).then(|| Vec::with_capacity(data.rows() * own))?;
    for at in 0..data.rows() {
        data.read_rows(at, &mut row);
        values.extend_from_slice(&row[..own]);
    }
    Some(values)
}

/// Other `values` for the same steps.
fn like<'a>(data: &Data<'a>, values: &'a [f64]) -> Result<Data<'a>> {
    let lengths: Vec<_> = (0..data.sequences()).map(|at| data.sequence(at).len()).collect();
    let other = Data::new(values, values.len() / data.rows())?.with_lengths(&lengths)?;
    let other = data.labels().into_iter().try_fold(other, Data::with_labels)?;
    data.weights().into_iter().try_fold(other, Data::with_weights)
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

/// `model` with the constraints met and, if it is plain, lifted to `form`.
fn shaped(model: &Hmm, form: &FormKind, rules: &Rules) -> Result<Hmm> {
    let model = if model.is_plain() { lifted(model, form, rules)? } else { model.clone() };
    let start = match rules.constraints.structure {
        Structure::LeftToRight(_) => in_the_first(model.states()),
        _ => model.start().into(),
    };
    let (table, own) = (rules.constraints.imposed_on(model.table())?, model.form());
    Ok(model.with_table(start, &table, model.emission().clone(), (own.prior, own.dynamics.clone())))
}

/// The model of `form` that is most like the plain `model`.
fn lifted(model: &Hmm, form: &FormKind, rules: &Rules) -> Result<Hmm> {
    let (states, mut plain) = (model.states(), model.table());
    let (mut emission, mut dynamics) = (model.emission().clone(), Dynamics::FirstOrder);
    if form.arcs {
        let recipes: Vec<_> = (0..states * states).map(|arc| vec![(arc % states, 1.0)]).collect();
        (emission, dynamics) = (emission.family().blend(&recipes)?, Dynamics::Arcs);
    }
    if let Some(kind) = form.durations {
        let mut means = Vec::new();
        for (state, row) in plain.rows_mut().enumerate() {
            means.push(1.0 / (1.0 - std::mem::take(&mut row[state])).max(1e-12));
            if !normalise(row) {
                row.fill(1.0 / (states - 1) as f64);
                row[state] = 0.0;
            }
        }
        let longest = form.longest.map_or_else(|| ample_stay(model, rules), Ok)?;
        dynamics = Dynamics::Durations(Durations::like_geometric(kind, longest, &means));
    }
    if !form.covariates.is_empty() {
        dynamics = Dynamics::Covariates(Covariates::idle(&form.covariates, states, rules.data)?);
    }
    if let (Some(switching), Emission::Gaussian(family)) = (form.switching, model.emission()) {
        let variances = (0..states).map(|state| family.covariance_entry(state, 0, 0)).collect();
        let own = Autoregression {
            means: family.means().into(),
            slopes: vec![0.0; rules.data.width() - 1],
            variances,
        };
        (emission, dynamics) = (own.emission()?, Dynamics::SwitchingMean(switching));
    }
    let ends =
        form.end.then(|| (rules.data.sequences() as f64 / rules.data.rows() as f64).min(0.5));
    let row = |history: usize| {
        plain.row(history % states).iter().map(|p| p * (1.0 - ends.unwrap_or(0.0))).chain(ends)
    };
    let cells = (0..Histories::new(states, form.order).count()).flat_map(row).collect();
    let table = Table { states, width: states + usize::from(form.end), cells };
    Ok(model.with_table(model.start().into(), &table, emission, (form.prior, dynamics)))
}

/// Where the lags explain much, a plain chain takes their slow swings for its states. So these
/// starts take their slopes from one autoregression, and have means a noise or two apart.
fn autoregressive_starts(model: &Hmm, rules: &Rules) -> Result<Vec<Hmm>> {
    let (states, mut own) = (model.states(), Autoregression::of(model.emission()));
    let (mean, variance) = (own.means[states / 2], own.variances[0]);
    (own.means, own.variances) = (vec![mean; states], vec![variance; states]);
    let mut table = model.table();
    for (from, row) in table.rows_mut().enumerate() {
        row.iter_mut().enumerate().for_each(|(to, p)| {
            *p = f64::from(*p > 0.0)
                * if to == from { 9.0 * (states - 1).max(1) as f64 } else { 1.0 }
        });
    }
    let table = rules.constraints.imposed_on(table)?;
    let with = |own: &Autoregression| {
        Ok(model.with_table(
            model.start().into(),
            &table,
            own.emission()?,
            (false, model.form().dynamics.clone()),
        ))
    };
    let pooled = Autoregression::of(rules.round(&with(&own)?)?.next.emission());
    let apart = |noises: f64| {
        let mean = |state: usize| {
            pooled.means[0]
                + noises * pooled.variances[0].sqrt() * (state as f64 - (states - 1) as f64 / 2.0)
        };
        with(&Autoregression { means: (0..states).map(mean).collect(), ..pooled.clone() })
    };
    [2.0].into_iter().map(apart).collect()
}

/// Well beyond the longest stay on the plain `model`'s best path.
fn ample_stay(model: &Hmm, rules: &Rules) -> Result<usize> {
    let (data, path) = (rules.data, model.on(rules.data)?.using(rules.engine).decode()?.path);
    let stays =
        (0..data.sequences()).flat_map(|at| path[data.sequence(at)].chunk_by(|a, b| a == b));
    let seen = stays.map(<[_]>::len).max().unwrap_or(1);
    if model.states() * (seen + 1) > MAX_STATES {
        let cause = format!("the data has a stay of {seen} steps, which is too long for them");
        return Err(Error::invalid("durations", cause));
    }
    Ok((2 * seen + 10).min(MAX_STATES / model.states() - 1))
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
fn likeliest(field: Vec<Hmm>, rules: &Rules) -> Result<Hmm> {
    let rules = &Rules { priors: &Priors::weak(), ..*rules };
    let tried = |model: Hmm| {
        let model = if rules.stationary { started_stationary(&model)? } else { model };
        let mut climber = Climber::accelerated(Cow::Owned(model));
        while climber.history.len() < TRIAL_ROUNDS && climber.gain() > 0.02 {
            climber.advance(rules)?;
        }
        Ok((climber.objective(), climber.model.into_owned()))
    };
    let better = |best: Result<(f64, Hmm)>, next: Result<(f64, Hmm)>| match (&best, &next) {
        (Ok(best), Ok(found)) if found.0 > best.0 => next,
        (Err(_), Ok(_)) => next,
        _ => best,
    };
    Ok(field.into_iter().map(tried).reduce(better).expect("the field is not empty")?.1)
}

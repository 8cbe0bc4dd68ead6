//! Checks that a fit's options agree with each other and with the data.

use super::{FitOptions, Init, Parts, Start, stationary};
use crate::{Data, Error, FamilyKind, Result, Switching, check};

/// Starting values are dense, and several are alive at once.
const MOST_STATES_FROM_DATA: usize = 1024;
const MOST_RESTARTS: usize = 10_000;

pub(crate) fn options(options: &FitOptions, data: &Data) -> Result<()> {
    let (&fewest, &most) = (options.states.start(), options.states.end());
    let refuse = |place: &str, cause: String| Err(Error::invalid(place, cause));
    if fewest == 0 {
        return refuse("states", "a model needs at least one state".into());
    }
    if fewest > most {
        return refuse("states", format!("the range from {fewest} to {most} is empty"));
    }
    combination(options)?;
    let Some(width @ 1..) = data.width().checked_sub(options.form.covariates.len()) else {
        return refuse("data", "it has no column beside the covariates".into());
    };
    if let Some(names) = &options.state_names {
        check::names("states", names, fewest).and(check::length("states", names.len(), most))?;
    }
    if !(0.0..1.0).contains(&options.held_out) {
        return refuse("held_out", format!("{} is not a share from 0 up to 1", options.held_out));
    }
    if options.tolerance.is_some_and(f64::is_nan) {
        return refuse("tolerance", "NaN is not a number".into());
    }
    if let Some(restarts) = options.restarts.filter(|count| !(1..=MOST_RESTARTS).contains(count)) {
        return refuse("restarts", format!("{restarts} is not from 1 to {MOST_RESTARTS}"));
    }
    if let Some(names) = &options.columns {
        options.family.check_columns(&options.family.with_lag_names(names.clone()), width)?;
    }
    if (options.frozen.means || options.frozen.covariances) && !options.family.has_a_gaussian() {
        let cause = "only a Gaussian's means and covariances can be frozen apart from its emission";
        return refuse("freeze", cause.into());
    }
    if options.start == Some(Start::Stationary) {
        if most > stationary::MOST_STATES {
            let limit = stationary::MOST_STATES;
            return refuse("start", format!("a stationary start takes at most {limit} states"));
        }
        if options.frozen.start {
            return refuse("start", "it cannot be both stationary and frozen".into());
        }
    }
    let (states, kind) = match &options.init {
        Init::Model(model) => (vec![model.states()], Some(model.emission().kind())),
        Init::Parts(_) if most > MOST_STATES_FROM_DATA => {
            let cause = format!("more than {MOST_STATES_FROM_DATA} need a starting model");
            return refuse("states", cause);
        }
        Init::Parts(parts) => implied(parts, width, &options.family)?,
    };
    if let Some(found) = states.iter().find(|&&found| (found, found) != (fewest, most)) {
        let asked = if fewest == most { format!("{most}") } else { format!("{fewest} to {most}") };
        return refuse("init", format!("it has {found} states, but {asked} were asked for"));
    }
    match (kind, &options.family) {
        (Some(FamilyKind::Categorical { .. }), FamilyKind::Categorical { symbols: None }) => Ok(()),
        (Some(found), asked) if found != *asked => {
            refuse("init", format!("its family is {found}, but {asked} was asked for"))
        }
        _ => Ok(()),
    }
}

/// Checks that the form, the constraints and the start go together.
fn combination(options: &FitOptions) -> Result<()> {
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
    super::pins::check(options)?;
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

/// The numbers of states and the family that some starting values imply.
fn implied(
    parts: &Parts,
    width: usize,
    asked: &FamilyKind,
) -> Result<(Vec<usize>, Option<FamilyKind>)> {
    let is_partial = parts.means.is_some() || parts.covariance.is_some();
    if is_partial && (parts.emission.is_some() || !matches!(asked, FamilyKind::Gaussian(_))) {
        let cause = "means or a covariance go with the Gaussian family, and no whole emission";
        return Err(Error::invalid("init", cause));
    }
    if let Some(start) = &parts.start {
        check::distribution(start, || "start".into())?;
    }
    let states = [
        parts.start.as_ref().map(Vec::len),
        parts.transitions.as_ref().map(|transitions| transitions.states()),
        parts.emission.as_ref().map(|emission| emission.states()),
    ];
    let mut states: Vec<_> = states.into_iter().flatten().collect();
    if let Some(means) = &parts.means {
        states.push(means.len().div_ceil(width));
        check::length("means", means.len(), means.len().next_multiple_of(width))?;
    }
    let form = parts.covariance.as_ref().map(|spread| FamilyKind::Gaussian(spread.kind()));
    Ok((states, parts.emission.as_ref().map(|emission| emission.kind()).or(form)))
}

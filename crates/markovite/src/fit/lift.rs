//! From a plain model to starting values of another form.

use super::{Rules, normalise};
use crate::form::{Autoregression, Histories, Table};
use crate::{Covariates, Durations, Dynamics, Emission, Error, FormKind, Hmm, MAX_STATES, Result};

/// The model of `form` that is most like `model`, which is plain or has only the form's order.
pub(super) fn lifted(model: &Hmm, form: &FormKind, rules: &Rules) -> Result<Hmm> {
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
        dynamics = Dynamics::Covariates(Covariates::idle(&form.covariates, states, rules)?);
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
        plain
            .row(history % plain.rows().len())
            .iter()
            .map(|p| p * (1.0 - ends.unwrap_or(0.0)))
            .chain(ends)
    };
    let cells = (0..Histories::new(states, form.order).count()).flat_map(row).collect();
    let table = Table { states, width: states + usize::from(form.end), cells };
    Ok(model.with_table(model.start().into(), &table, emission, (form.prior, dynamics)))
}

/// Where the lags explain much, a plain chain takes their slow swings for its states. So this start
/// for a switching mean has the slopes of one autoregression, and means two noises apart.
pub(super) fn autoregressive_start(model: &Hmm, rules: &Rules) -> Result<Hmm> {
    let (states, mut own) = (model.states(), Autoregression::of(model.emission()));
    let mut table = model.table();
    for (from, row) in table.rows_mut().enumerate() {
        row.fill(1.0);
        row[from] = 9.0 * (states - 1).max(1) as f64;
    }
    let table = rules.constraints.imposed_on(table)?;
    let with = |own: &Autoregression| {
        let form = (false, model.form().dynamics.clone());
        Ok(model.with_table(model.start().into(), &table, own.emission()?, form))
    };
    (own.means, own.variances) =
        (vec![own.means[states / 2]; states], vec![own.variances[0]; states]);
    let mut pooled = Autoregression::of(rules.round(&with(&own)?)?.next.emission());
    for (state, mean) in pooled.means.iter_mut().enumerate() {
        *mean += pooled.variances[state].sqrt() * (2.0 * state as f64 - (states - 1) as f64);
    }
    with(&pooled)
}

/// Well beyond the longest stay on the plain `model`'s best path.
fn ample_stay(model: &Hmm, rules: &Rules) -> Result<usize> {
    let seen = rules.longest_stay(model)?;
    if model.states() * (seen + 1) > MAX_STATES {
        let cause = format!("the data has a stay of {seen} steps, which is too long for them");
        return Err(Error::invalid("durations", cause));
    }
    Ok((2 * seen + 10).min(MAX_STATES / model.states() - 1))
}

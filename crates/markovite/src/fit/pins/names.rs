//! Finding the emission parameters that a constraint names.

use std::collections::BTreeMap;

use crate::names::{did_you_mean, quoted};
use crate::{EmissionParameter, Error, Result};

/// The array, and the labels in brackets.
fn split(name: &str) -> (&str, Vec<&str>) {
    match name.trim().strip_suffix(']').and_then(|rest| rest.split_once('[')) {
        Some((key, labels)) => (key.trim(), labels.split(',').map(str::trim).collect()),
        None => (name.trim(), Vec::new()),
    }
}

/// The one of `states` that `name` is about, if it names one. A mixture's label is state/component.
pub(super) fn state(name: &str, states: &[String]) -> Option<usize> {
    let label = *split(name).1.first()?;
    states.iter().position(|state| state == label || label.split('/').next() == Some(state))
}

/// The parameters that `name` picks. A label that is `*`, or left off the end, is any.
pub(super) fn picked(parameters: &[EmissionParameter], name: &str) -> Result<Vec<usize>> {
    let (key, labels) = split(name);
    if let Some(at) = parameters.iter().position(|own| own.name == name) {
        return Ok(vec![at]);
    }
    let matches = |at: &usize| {
        let own = split(&parameters[*at].name).1;
        parameters[*at].key == key
            && labels.len() <= own.len()
            && labels.iter().zip(own).all(|(&label, own)| label == "*" || label == own)
    };
    let found: Vec<_> = (0..parameters.len()).filter(matches).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let known = parameters.iter().map(|own| if labels.is_empty() { own.key } else { &*own.name });
    let like = parameters.iter().find(|own| own.key == key).unwrap_or(&parameters[0]);
    let hint = did_you_mean(name, &known.collect::<Vec<_>>())
        .unwrap_or_else(|| format!("; a name is like {}", quoted(&like.name)));
    Err(Error::invalid(
        "constraints",
        format!("there is no emission parameter {}{hint}", quoted(name)),
    ))
}

/// The groups that one tie makes. Names of single parameters make one. Otherwise the parameters
/// that differ only in their state make one each.
pub(super) fn tied(parameters: &[EmissionParameter], names: &[String]) -> Result<Vec<Vec<usize>>> {
    let picks = names.iter().map(|name| picked(parameters, name)).collect::<Result<Vec<_>>>()?;
    // A whole array ties nothing if there is one state, which a range of counts may include.
    let whole = names.iter().all(|name| split(name).1.is_empty());
    let singles = !whole && picks.iter().all(|pick| pick.len() == 1);
    let mut groups = BTreeMap::new();
    for at in picks.concat() {
        let (key, labels) = split(&parameters[at].name);
        // The one covariance matrix of all states has no label for a state.
        let place = (!singles).then(|| (key, labels[usize::from(key != "covariance")..].to_vec()));
        groups.entry(place).or_insert_with(Vec::new).push(at);
    }
    if !whole && groups.values().any(|group| group.len() < 2) {
        let cause = "a tie needs two or more single parameters, or the same ones in several states";
        return Err(Error::invalid(names.join(", "), cause));
    }
    Ok(groups.into_values().collect())
}

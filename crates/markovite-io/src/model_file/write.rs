//! From a model to text, with a line for each row of a matrix.

use markovite::{Covariance, Emission, Gaussian, Hmm};

use super::{FORMAT, check_metadata};
use crate::{Place, Result};

pub(super) fn model(model: &Hmm) -> Result<String> {
    let states = model.states();
    let mut entries = vec![
        ("format", FORMAT.to_string()),
        ("states", names(&model.state_names())),
        ("start", array(model.start(), &[], 1)),
        ("transitions", array(&model.transitions().to_dense(), &[states], 1)),
        ("emission", object(emission(model), 1)),
    ];
    if let Some(json) = model.metadata() {
        check_metadata(json).map_err(|cause| Place::default().error(cause))?;
        entries.push(("metadata", json.trim().to_owned()));
    }
    Ok(object(entries, 0) + "\n")
}

fn emission(model: &Hmm) -> Vec<(&'static str, String)> {
    let (states, width) = (model.states(), model.emission().width());
    let rows = |values: &[f64]| array(values, &[states], 2);
    let family = crate::Family::of(model.emission()).name();
    let mut entries = vec![("family", format!("\"{family}\""))];
    entries.extend(model.columns().map(|columns| ("columns", names(columns))));
    match model.emission() {
        Emission::Categorical(family) => {
            entries.extend(family.symbol_names().map(|symbols| ("symbols", names(symbols))));
            entries.push(("probs", rows(&family.probs())));
        }
        Emission::Gaussian(family) => entries.extend(gaussian(family, width)),
        Emission::Poisson(family) => entries.push(("rates", rows(family.rates()))),
        Emission::Mixture(family) => {
            entries.push(("weights", rows(family.weights())));
            entries.extend(gaussian(family.gaussian(), width));
        }
        Emission::Multinomial(family) => {
            entries
                .extend([("trials", family.trials().to_string()), ("probs", rows(family.probs()))]);
        }
    }
    entries
}

fn gaussian(family: &Gaussian, width: usize) -> [(&'static str, String); 2] {
    let count = family.means().len() / width;
    let spread = match family.covariance() {
        Covariance::Diagonal(values) => ("variances", array(values, &[count], 2)),
        Covariance::Spherical(values) => ("variances", array(values, &[], 2)),
        Covariance::Full(values) => ("covariances", array(values, &[count, width], 2)),
        Covariance::Tied(values) => ("covariance", array(values, &[width], 2)),
    };
    [("means", array(family.means(), &[count], 2)), spread]
}

fn names(names: &[String]) -> String {
    let quoted = names.iter().map(|name| serde_json::Value::from(&**name).to_string());
    format!("[{}]", quoted.collect::<Vec<_>>().join(", "))
}

/// `outer` is the shape without its last dimension.
fn array(values: &[f64], outer: &[usize], depth: usize) -> String {
    if let [count, inner @ ..] = outer {
        let parts = values.chunks(values.len() / count).map(|part| array(part, inner, depth + 1));
        return lines(['[', ']'], parts, depth);
    }
    let (mut text, mut digits) = (String::from("["), zmij::Buffer::new());
    for (index, &value) in values.iter().enumerate() {
        text += if index > 0 { ", " } else { "" };
        text += if value.to_bits() == 0 { "0" } else { digits.format(value) };
    }
    text + "]"
}

fn object(entries: Vec<(&str, String)>, depth: usize) -> String {
    lines(['{', '}'], entries.into_iter().map(|(key, value)| format!("\"{key}\": {value}")), depth)
}

fn lines([open, close]: [char; 2], items: impl Iterator<Item = String>, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    let items = items.collect::<Vec<_>>().join(&format!(",\n{indent}  "));
    format!("{open}\n{indent}  {items}\n{indent}{close}")
}

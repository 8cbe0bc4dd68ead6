//! From a model to text, with a line for each row of a matrix.

use markovite::Hmm;

use super::{FORMAT, check_metadata, emission};
use crate::{Place, Result};

pub(super) fn model(model: &Hmm) -> Result<String> {
    let states = model.states();
    let mut entries = vec![
        ("format", FORMAT.to_string()),
        ("states", names(&model.state_names())),
        (if model.form().prior { "prior" } else { "start" }, array(model.start(), &[], 1)),
        ("transitions", array(&model.transitions().to_dense(), &[states], 1)),
    ];
    entries.extend(super::form::entries(model));
    entries.push(("emission", emission::text(&model.emission().describe(model.columns()), 1)));
    if !model.sequence_columns().is_empty() {
        entries.push(("by", names(model.sequence_columns())));
    }
    entries.extend(
        model.label_column().map(|name| ("labels", serde_json::Value::from(name).to_string())),
    );
    if let Some(json) = model.metadata() {
        check_metadata(json).map_err(|cause| Place::default().error(cause))?;
        entries.push(("metadata", json.trim().to_owned()));
    }
    Ok(object(entries, 0) + "\n")
}

pub(super) fn names(names: &[String]) -> String {
    let quoted = names.iter().map(|name| serde_json::Value::from(&**name).to_string());
    format!("[{}]", quoted.collect::<Vec<_>>().join(", "))
}

/// `outer` is the shape without its last dimension.
pub(super) fn array(values: &[f64], outer: &[usize], depth: usize) -> String {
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

pub(super) fn object(entries: Vec<(&str, String)>, depth: usize) -> String {
    lines(['{', '}'], entries.into_iter().map(|(key, value)| format!("\"{key}\": {value}")), depth)
}

pub(super) fn lines(
    [open, close]: [char; 2],
    items: impl Iterator<Item = String>,
    depth: usize,
) -> String {
    let indent = "  ".repeat(depth);
    let items = items.collect::<Vec<_>>().join(&format!(",\n{indent}  "));
    format!("{open}\n{indent}  {items}\n{indent}{close}")
}

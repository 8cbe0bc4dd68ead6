//! From the text of a model file to a model.

use markovite::{Hmm, Transitions};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::array::Array;
use super::emission::EmissionFile;
use super::{FORMAT, check_metadata};
use crate::names::{did_you_mean, listed, quoted};
use crate::{Place, Result};

/// A fault in the meaning of the file, as `key: cause`.
type Fault = Box<dyn std::error::Error>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a model: an object with \"format\": 1")]
struct ModelFile<'a> {
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    format: u64,
    states: Option<Vec<String>>,
    start: Array,
    transitions: Array,
    emission: EmissionFile,
    #[serde(borrow)]
    metadata: Option<&'a RawValue>,
}

pub(super) fn model(file: &str, text: &str) -> Result<Hmm> {
    #[derive(Deserialize)]
    struct Version {
        format: u64,
    }
    let text = text.trim_start_matches('\u{feff}');
    let other_format = |format| {
        let cause =
            format!("this model has format {format}, but this release reads format {FORMAT}");
        Place::file(file).error(cause)
    };
    if !text.trim_start().starts_with('{') {
        return Err(Place::file(file).error("this is not a model file: those are JSON objects"));
    }
    match serde_json::from_str::<ModelFile>(text) {
        Ok(parsed) if parsed.format != FORMAT => Err(other_format(parsed.format)),
        Ok(parsed) => parsed.build().map_err(|fault| {
            let cause = fault.to_string();
            Place { line: line_of_key(text, &cause), ..Place::file(file) }.error(cause)
        }),
        // Keys that this release lacks are no mistake in a file from a later one.
        Err(error) => match serde_json::from_str(text) {
            Ok(Version { format }) if format != FORMAT => Err(other_format(format)),
            _ => {
                let column = Some(error.column().to_string());
                Err(Place { column, ..Place::line(file, error.line()) }.error(cause_of(&error)))
            }
        },
    }
}

/// The parser's message without its position, and in a user's words.
pub(super) fn cause_of(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let names: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    match (message.split(" `").next(), &names[..]) {
        (Some("unknown field"), [typed, known @ ..]) => {
            let hint = did_you_mean(typed, known);
            let hint = hint.unwrap_or_else(|| format!("; expected one of {}", listed(known)));
            format!("unknown key {}{hint}", quoted(typed))
        }
        (Some("missing field"), [key]) => format!("the key {} is missing", quoted(key)),
        (Some("duplicate field"), [key]) => format!("the key {} appears twice", quoted(key)),
        (Some("recursion limit exceeded"), _) => "it is nested more than 127 deep".into(),
        _ => message.to_owned(),
    }
}

/// The line of the key that a message starts with, if the text has that key once.
fn line_of_key(text: &str, cause: &str) -> Option<usize> {
    let key = format!("\"{}\"", cause.split([':', '[']).next()?);
    let mut found = text.match_indices(&key);
    let (at, _) = found.next().filter(|_| found.next().is_none())?;
    Some(1 + text[..at].matches('\n').count())
}

impl ModelFile<'_> {
    fn build(self) -> std::result::Result<Hmm, Fault> {
        let states = self.states.as_ref().map_or(self.start.values.len(), Vec::len);
        let start = self.start.shaped("start", &[&[states]])?;
        let transitions = self.transitions.shaped("transitions", &[&[states, states]])?;
        let (emission, columns) = self.emission.0.build(Some(states))?;
        let mut model = Hmm::new(start, Transitions::new(states, &transitions)?, emission)?;
        if let Some(names) = self.states {
            model = model.with_state_names(names)?;
        }
        if let Some(columns) = columns {
            model = model.with_columns(columns)?;
        }
        self.metadata.map(|json| check_metadata(json.get())).transpose()?;
        Ok(model.with_metadata(self.metadata.map(|json| json.get().to_owned())))
    }
}

//! From the text of a model file to a model.

use markovite::{Dynamics, Hmm};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::array::Array;
use super::emission::EmissionFile;
use super::form::{ArcsFile, CovariatesFile, DurationsFile, Emits, FormFile};
use super::{FORMAT, check_metadata};
use crate::names::{did_you_mean, quoted};
use crate::{Place, Result};

/// A fault in the meaning of the file, as `key: cause`.
pub(super) type Fault = Box<dyn std::error::Error>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a model: an object with \"format\": 1")]
struct ModelFile<'a> {
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    format: u64,
    states: Option<Vec<String>>,
    start: Option<Array>,
    prior: Option<Array>,
    transitions: Option<Array>,
    emission: Option<EmissionFile>,
    arcs: Option<ArcsFile>,
    end: Option<Array>,
    later: Option<Vec<Array>>,
    emits: Option<Emits>,
    durations: Option<DurationsFile>,
    covariates: Option<CovariatesFile>,
    switching: Option<String>,
    by: Option<Vec<String>>,
    labels: Option<String>,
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
            let all: Vec<_> = known.iter().map(|key| quoted(key)).collect();
            let hint = hint.unwrap_or_else(|| format!("; expected one of {}", all.join(", ")));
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
        let missing = |key: &str| format!("the key {} is missing", quoted(key));
        let (key, start) = match (self.start, self.prior) {
            (Some(_), Some(_)) => Err("prior: a model has a start or a prior, not both")?,
            (None, Some(prior)) => ("prior", prior),
            (start, None) => ("start", start.ok_or_else(|| missing("start"))?),
        };
        let states = self.states.as_ref().map_or(start.values.len(), Vec::len);
        let start = start.shaped(key, &[&[states]])?;
        let Self { end, later, emits, durations, covariates, switching, .. } = self;
        let form =
            FormFile { prior: key == "prior", end, later, emits, durations, covariates, switching }
                .build(states)?;
        let (mut model, columns) = match (self.arcs, self.transitions, self.emission) {
            (Some(arcs), None, None) => arcs.build(start, form)?,
            (Some(_), ..) => Err("arcs: they take the place of \"transitions\" and \"emission\"")?,
            (None, transitions, emission) => {
                let transitions = transitions.ok_or_else(|| missing("transitions"))?;
                let transitions = transitions.shaped("transitions", &[&[states, states]])?;
                let emitters =
                    if form.dynamics == Dynamics::Arcs { states * states } else { states };
                let (emission, columns) =
                    emission.ok_or_else(|| missing("emission"))?.0.build(Some(emitters))?;
                (Hmm::formed(start, &transitions, emission, form)?, columns)
            }
        };
        if let Some(names) = self.states {
            model = model.with_state_names(names)?;
        }
        if let Some(columns) = columns {
            model = model.with_columns(columns)?;
        }
        self.metadata.map(|json| check_metadata(json.get())).transpose()?;
        Ok(model
            .with_sequence_columns(self.by.unwrap_or_default())
            .with_label_column(self.labels)
            .with_metadata(self.metadata.map(|json| json.get().to_owned())))
    }
}

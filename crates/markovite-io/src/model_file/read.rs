//! From the text of a model file to a model.

use markovite::{
    Categorical, Covariance, Emission, Gaussian, Hmm, Mixture, Multinomial, Poisson, Transitions,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::array::Array;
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

// One struct for all families, since a tagged enum would lose the line of a fault.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a \"family\"")]
struct EmissionFile {
    family: FamilyName,
    columns: Option<Vec<String>>,
    symbols: Option<Vec<String>>,
    probs: Option<Array>,
    means: Option<Array>,
    variances: Option<Array>,
    covariances: Option<Array>,
    covariance: Option<Array>,
    rates: Option<Array>,
    weights: Option<Array>,
    trials: Option<u64>,
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum FamilyName {
    Categorical,
    Gaussian,
    Poisson,
    Mixture,
    Multinomial,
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
        (Some(kind @ ("unknown field" | "unknown variant")), [typed, known @ ..]) => {
            let kind = if kind == "unknown field" { "key" } else { "family" };
            let hint = did_you_mean(typed, known);
            let hint = hint.unwrap_or_else(|| format!("; expected one of {}", listed(known)));
            format!("unknown {kind} {}{hint}", quoted(typed))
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
    fn build(mut self) -> std::result::Result<Hmm, Fault> {
        let states = self.states.as_ref().map_or(self.start.values.len(), Vec::len);
        let start = self.start.shaped("start", &[&[states]])?;
        let transitions = self.transitions.shaped("transitions", &[&[states, states]])?;
        let emission = self.emission.build(states)?;
        let mut model = Hmm::new(start, Transitions::new(states, &transitions)?, emission)?;
        if let Some(names) = self.states {
            model = model.with_state_names(names)?;
        }
        if let Some(columns) = self.emission.columns {
            model = model.with_columns(columns)?;
        }
        self.metadata.map(|json| check_metadata(json.get())).transpose()?;
        Ok(model.with_metadata(self.metadata.map(|json| json.get().to_owned())))
    }
}

impl EmissionFile {
    /// Takes out what the family needs. Anything that is then left is a mistake.
    fn build(&mut self, states: usize) -> std::result::Result<Emission, Fault> {
        let emission = match self.family {
            FamilyName::Categorical => {
                let symbols = self.symbols.take();
                let probs = matrix("probs", self.probs.take(), states, symbols.as_deref())?;
                let family = Categorical::new(states, &probs)?;
                symbols.into_iter().try_fold(family, Categorical::with_symbol_names)?.into()
            }
            FamilyName::Gaussian => self.gaussian(states)?.into(),
            FamilyName::Mixture => {
                let weights = matrix("weights", self.weights.take(), states, None)?;
                let components = self.gaussian(weights.len())?;
                Mixture::new(states, weights, components)?.into()
            }
            FamilyName::Multinomial => {
                let probs = matrix("probs", self.probs.take(), states, self.columns.as_deref())?;
                Multinomial::new(states, probs, self.trials.take().unwrap_or(1))?.into()
            }
            FamilyName::Poisson => {
                let rates = matrix("rates", self.rates.take(), states, self.columns.as_deref())?;
                Poisson::new(states, rates)?.into()
            }
        };
        let left = [
            ("symbols", self.symbols.is_some()),
            ("probs", self.probs.is_some()),
            ("means", self.means.is_some()),
            ("variances", self.variances.is_some()),
            ("covariances", self.covariances.is_some()),
            ("covariance", self.covariance.is_some()),
            ("rates", self.rates.is_some()),
            ("weights", self.weights.is_some()),
            ("trials", self.trials.is_some()),
        ];
        match left.into_iter().find(|&(_, present)| present) {
            Some((key, _)) => Err(format!("{key}: this family has no such key").into()),
            None => Ok(emission),
        }
    }

    fn gaussian(&mut self, count: usize) -> std::result::Result<Gaussian, Fault> {
        let means = matrix("means", self.means.take(), count, self.columns.as_deref())?;
        let covariance = self.covariance(count, means.len() / count.max(1))?;
        Ok(Gaussian::new(count, means, covariance)?)
    }

    fn covariance(
        &mut self,
        states: usize,
        width: usize,
    ) -> std::result::Result<Covariance, Fault> {
        Ok(match (self.variances.take(), self.covariances.take(), self.covariance.take()) {
            (Some(array), None, None) if array.shape.len() == 1 => {
                Covariance::Spherical(array.shaped("variances", &[&[states]])?)
            }
            (Some(array), None, None) => {
                Covariance::Diagonal(array.shaped("variances", &[&[states, width]])?)
            }
            (None, Some(array), None) => {
                Covariance::Full(array.shaped("covariances", &[&[states, width, width]])?)
            }
            (None, None, Some(array)) => {
                Covariance::Tied(array.shaped("covariance", &[&[width, width]])?)
            }
            _ => Err("emission: a Gaussian has exactly one of \"variances\", \"covariances\" (a \
                      matrix for each state) and \"covariance\" (one matrix for all)")?,
        })
    }
}

/// A row for each state and a column for each of `names`. One column may be a plain list.
fn matrix(
    key: &str,
    array: Option<Array>,
    states: usize,
    names: Option<&[String]>,
) -> std::result::Result<Vec<f64>, String> {
    let array = array.ok_or_else(|| format!("emission: the key {} is missing", quoted(key)))?;
    let width = names.map_or(array.shape.get(1).copied().unwrap_or(1), <[_]>::len);
    let shapes: [&[usize]; 2] = [&[states, width], &[states]];
    array.shaped(key, &shapes[..if width == 1 { 2 } else { 1 }])
}

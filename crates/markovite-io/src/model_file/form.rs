//! The keys of a model file that make its chain other than the plain one.

use markovite::{Covariates, DurationKind, Durations, Dynamics, Emission, Form, Hmm};
use serde::Deserialize;

use super::array::Array;
use super::read::{Fault, cause_of};
use super::write::{array, lines, names, object};
use crate::Place;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FormFile {
    #[serde(default)]
    pub prior: bool,
    pub end: Option<Array>,
    pub later: Option<Vec<Array>>,
    pub emits: Option<Emits>,
    pub durations: Option<DurationsFile>,
    pub covariates: Option<CovariatesFile>,
    pub switching: Option<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Emits {
    States,
    Arcs,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a \"family\"")]
pub(super) struct DurationsFile {
    family: String,
    longest: Option<usize>,
    means: Option<Array>,
    shapes: Option<Array>,
    probs: Option<Array>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with \"columns\" and \"coefficients\"")]
pub(super) struct CovariatesFile {
    columns: Vec<String>,
    centres: Option<Array>,
    coefficients: Array,
}

/// The textbook's table of P(symbol, next state | state), which is read but not written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with \"probs\"")]
pub(super) struct ArcsFile {
    columns: Option<Vec<String>>,
    symbols: Option<Vec<String>>,
    probs: Array,
}

impl FormFile {
    pub fn build(self, states: usize) -> Result<Form, Fault> {
        let mut given = Vec::new();
        if let Some(tables) = self.later.filter(|tables| !tables.is_empty()) {
            let shaped = |(table, at): (Array, u32)| {
                table.shaped(&format!("later[{at}]"), &[&[states.saturating_pow(at + 2), states]])
            };
            let tables = tables.into_iter().zip(0..).map(shaped).collect::<Result<_, _>>()?;
            given.push(("later", Dynamics::Order(tables)));
        }
        given.extend((self.emits == Some(Emits::Arcs)).then_some(("emits", Dynamics::Arcs)));
        if let Some(durations) = self.durations {
            given.push(("durations", Dynamics::Durations(durations.build(states)?)));
        }
        if let Some(covariates) = self.covariates {
            given.push(("covariates", Dynamics::Covariates(covariates.build(states)?)));
        }
        if let Some(name) = self.switching {
            given.push(("switching", Dynamics::SwitchingMean(name.parse()?)));
        }
        if let [(first, _), (second, _), ..] = given[..] {
            Err(format!("{second}: a model cannot have both this and \"{first}\""))?;
        }
        let list = |end: Array| {
            let count = end.values.len();
            end.shaped("end", &[&[count]])
        };
        let dynamics = given.pop().unwrap_or_default().1;
        Ok(Form { prior: self.prior, end: self.end.map(list).transpose()?, dynamics })
    }
}

impl DurationsFile {
    fn build(self, states: usize) -> Result<Durations, Fault> {
        let list =
            |key: &str, array: Array| array.shaped(&format!("durations.{key}"), &[&[states]]);
        Ok(match (self.family.parse()?, self.longest, self.means, self.shapes, self.probs) {
            (DurationKind::Poisson, Some(longest), Some(means), None, None) => {
                Durations::Poisson { means: list("means", means)?, longest }
            }
            (DurationKind::NegativeBinomial, Some(longest), Some(means), Some(shapes), None) => {
                Durations::NegativeBinomial {
                    means: list("means", means)?,
                    shapes: list("shapes", shapes)?,
                    longest,
                }
            }
            (DurationKind::Free, longest, None, None, Some(probs)) => {
                let longest = longest.or(probs.shape.get(1).copied()).unwrap_or(1);
                Durations::Free {
                    probs: probs.shaped("durations.probs", &[&[states, longest]])?,
                    longest,
                }
            }
            (kind, ..) => {
                let keys = match kind {
                    DurationKind::Poisson => "\"means\" and \"longest\"",
                    DurationKind::NegativeBinomial => "\"means\", \"shapes\" and \"longest\"",
                    DurationKind::Free => "\"probs\"",
                };
                Err(format!("durations: the {} family takes {keys}", kind.name()))?
            }
        })
    }
}

impl CovariatesFile {
    fn build(self, states: usize) -> Result<Covariates, Fault> {
        let count = self.columns.len();
        let centres = self.centres.map(|centres| centres.shaped("covariates.centres", &[&[count]]));
        Ok(Covariates {
            names: self.columns,
            centres: centres.transpose()?.unwrap_or_else(|| vec![0.0; count]),
            coefficients: self
                .coefficients
                .shaped("covariates.coefficients", &[&[states, states, count]])?,
        })
    }
}

impl ArcsFile {
    /// The model, and the name of its column.
    pub fn build(self, start: Vec<f64>, form: Form) -> Result<(Hmm, Option<Vec<String>>), Fault> {
        if !matches!(form.dynamics, Dynamics::FirstOrder | Dynamics::Arcs) || form.prior {
            Err(format!("arcs: a model cannot have both these and {}", form.kind()))?;
        }
        let (states, found) = (start.len(), self.probs.shape.first().copied().unwrap_or(0));
        let symbols = self.symbols.as_ref().map_or(found, Vec::len);
        let probs = self.probs.shaped("probs", &[&[symbols, states, states]])?;
        let mut model = Hmm::from_arcs(start, &probs, form.end)?;
        if let (Some(names), Emission::Categorical(family)) = (self.symbols, model.emission()) {
            let named = family.clone().with_symbol_names(names)?;
            model =
                model.with_parameters(model.start().into(), model.transitions().clone(), named)?;
        }
        Ok((model, self.columns))
    }
}

pub(super) fn entries(model: &Hmm) -> Vec<(&'static str, String)> {
    let (states, list) = (model.states(), |values: &[f64]| array(values, &[], 2));
    let dynamics = match &model.form().dynamics {
        Dynamics::FirstOrder => None,
        Dynamics::Order(tables) => {
            let tables = tables.iter().map(|table| array(table, &[table.len() / states], 2));
            Some(("later", lines(['[', ']'], tables, 1)))
        }
        Dynamics::SwitchingMean(switching) => {
            Some(("switching", format!("\"{}\"", switching.name())))
        }
        Dynamics::Arcs => Some(("emits", "\"arcs\"".into())),
        Dynamics::Durations(durations) => {
            let family = ("family", format!("\"{}\"", durations.kind().name()));
            let mut keys = vec![family, ("longest", durations.longest().to_string())];
            match durations {
                Durations::Poisson { means, .. } => keys.push(("means", list(means))),
                Durations::NegativeBinomial { means, shapes, .. } => {
                    keys.extend([("means", list(means)), ("shapes", list(shapes))])
                }
                Durations::Free { probs, .. } => keys.push(("probs", array(probs, &[states], 2))),
            }
            Some(("durations", object(keys, 1)))
        }
        Dynamics::Covariates(covariates) => {
            let keys = vec![
                ("columns", names(&covariates.names)),
                ("centres", list(&covariates.centres)),
                ("coefficients", array(&covariates.coefficients, &[states, states], 2)),
            ];
            Some(("covariates", object(keys, 1)))
        }
    };
    dynamics.into_iter().chain(model.form().end.as_deref().map(|end| ("end", list(end)))).collect()
}

/// A JSON object with only the keys of `model`'s form, in which `prior` is true or false.
pub fn form_to_json(model: &Hmm) -> String {
    object([vec![("prior", model.form().prior.to_string())], entries(model)].concat(), 0)
}

/// The form of a model of `states` that such an object describes.
pub fn form_from_json(text: &str, states: usize) -> crate::Result<Form> {
    let file = serde_json::from_str::<FormFile>(text).map_err(|error| cause_of(&error).into());
    file.and_then(|file| file.build(states))
        .map_err(|fault: Fault| Place::default().error(fault.to_string()))
}

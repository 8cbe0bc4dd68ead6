//! What a fit prints: its scores, as a table or as JSON.

use markovite::Fitted;
use markovite_io::{Csv, Observations, Sink};
use serde::Serialize;

use crate::context::{Context, Number, write_json};
use crate::failure::Result;

#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    best: Scores,
    parameters: usize,
    iterations: usize,
    stopped: String,
    emission: String,
    columns: Vec<String>,
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lower_bound: Option<Number>,
    candidates: Vec<Scores>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<Box<serde_json::value::RawValue>>,
}

#[derive(Serialize)]
struct Scores {
    states: usize,
    log_likelihood: Number,
    aic: Number,
    bic: Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    icl: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    held_out: Option<Number>,
}

impl Scores {
    fn new(states: usize, log_likelihood: f64, aic: f64, bic: f64) -> Self {
        Self {
            states,
            log_likelihood: Number(log_likelihood),
            aic: Number(aic),
            bic: Number(bic),
            icl: None,
            held_out: None,
        }
    }
}

/// Prints the scores, and the model too if it has gone nowhere else.
pub fn print(
    fitted: &Fitted,
    observations: &Observations,
    with_model: bool,
    context: &Context,
) -> Result<()> {
    let mut sink = Sink::create(None)?;
    let model = with_model.then(|| markovite_io::to_json(&fitted.model)).transpose()?;
    let candidates = fitted.candidates.iter();
    if context.json {
        let outcome = Outcome {
            best: Scores::new(fitted.model.states(), fitted.log_likelihood, fitted.aic, fitted.bic),
            parameters: fitted.parameters,
            iterations: fitted.iterations,
            stopped: fitted.stopped.to_string(),
            emission: fitted.model.emission().kind().names(),
            columns: observations.column_names(),
            warnings: fitted.warnings(),
            lower_bound: fitted.posterior.as_ref().map(|posterior| Number(posterior.lower_bound)),
            candidates: candidates
                .map(|c| Scores {
                    icl: c.icl.map(Number),
                    held_out: c.held_out.map(Number),
                    ..Scores::new(c.states, c.log_likelihood, c.aic, c.bic)
                })
                .collect(),
            model: model.map(|text| serde_json::from_str(&text)).transpose()?,
        };
        return write_json(sink, &outcome);
    }
    let mut table = Csv::default();
    let shown = if fitted.candidates[0].icl.is_some() { 5 } else { 3 };
    table
        .text("states")
        .texts(&["log_likelihood", "aic", "bic", "icl", "held_out"][..shown])
        .end_row();
    for fit in candidates {
        let [icl, held_out] = [fit.icl, fit.held_out].map(|score| score.unwrap_or(f64::NAN));
        let scores = [fit.log_likelihood, fit.aic, fit.bic, icl, held_out];
        table.integer(fit.states).numbers(&scores[..shown]).end_row();
    }
    sink.put(model.as_ref().map_or(table.as_bytes(), String::as_bytes))?;
    Ok(sink.finish()?)
}

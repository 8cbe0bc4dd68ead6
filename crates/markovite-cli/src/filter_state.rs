//! The file in which `filter --state` keeps a filter from one run to the next.

use std::io;
use std::path::Path;

use markovite::{Filter, FilterState};
use markovite_io::{Error, Place, Sink};
use serde_json::{Value, json};

use crate::context::{Number, write_json};
use crate::failure::Result;

pub fn save(filter: &Filter, path: &Path) -> Result<()> {
    let FilterState { steps, log_likelihood, predicted, in_logs, recent } = filter.state();
    let predicted: Vec<_> = predicted.into_iter().map(Number).collect();
    let state = json!({
        "steps": steps,
        "log_likelihood": log_likelihood,
        "predicted": predicted,
        "in_logs": in_logs,
        "recent": recent,
    });
    write_json(Sink::create(Some(path))?, &state)
}

/// Goes on from the state at `path`, if there is such a file.
pub fn resume(filter: &mut Filter, path: &Path) -> Result<()> {
    let name = path.display().to_string();
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Ok(Sink::create(Some(path)).map(drop)?);
        }
        result => result.map_err(|error| Error::io(&name, error))?,
    };
    let parse = |saved: Value| {
        let number =
            |value: &Value| value.as_f64().or((value == "-inf").then_some(f64::NEG_INFINITY));
        let cell = |value: &Value| value.as_f64().or(value.is_null().then_some(f64::NAN));
        Some(FilterState {
            steps: saved["steps"].as_u64()?.try_into().ok()?,
            log_likelihood: saved["log_likelihood"].as_f64()?,
            predicted: saved["predicted"].as_array()?.iter().map(number).collect::<Option<_>>()?,
            in_logs: saved["in_logs"].as_bool()?,
            recent: saved["recent"].as_array()?.iter().map(cell).collect::<Option<_>>()?,
        })
    };
    let state = serde_json::from_slice(&bytes).ok().and_then(parse);
    let state =
        state.ok_or_else(|| Place::file(&name).error("this is not a filter's saved state"))?;
    let misfit = |cause| Place::file(&name).error(format!("it does not fit this model: {cause}"));
    Ok(filter.resume(&state).map_err(misfit)?)
}

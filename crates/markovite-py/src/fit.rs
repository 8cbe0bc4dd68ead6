//! Running a fit so that Ctrl-C stops it.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use markovite::{Data, FitOptions, Fitted, Priors, Progress};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyString};

use crate::arrays::Floats;
use crate::error::{OrRaise, invalid};

/// Each look for a signal waits for the interpreter, so it is not done every round.
const PATIENCE: Duration = Duration::from_millis(50);

/// Fits with the interpreter released. `listener` hears of the progress now and then.
pub fn run(
    py: Python<'_>,
    data: &Data<'_>,
    options: &FitOptions,
    listener: Option<&Py<PyAny>>,
) -> PyResult<Fitted> {
    let (mut signal, mut looked) = (Ok(()), Instant::now());
    let watch = |&Progress { states, searching, round, log_likelihood, .. }: &Progress| {
        if signal.is_ok() && looked.elapsed() > PATIENCE {
            signal = Python::attach(|py| {
                if let Some(listener) = listener {
                    listener.call1(py, (states, searching, round, log_likelihood))?;
                }
                py.check_signals()
            });
            looked = Instant::now();
        }
        if signal.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let fitted = py.detach(|| markovite::fit(data, options, watch));
    signal.and(fitted.or_raise())
}

/// `priors`, but for the fields that are keys of `given`.
pub fn priors(given: &Bound<'_, PyDict>, mut priors: Priors) -> PyResult<Priors> {
    for (key, value) in given {
        match key.cast::<PyString>()?.to_str()? {
            "smoothing" => priors.smoothing = value.extract()?,
            "start" => priors.start = counts(&value)?,
            "transitions" => priors.transitions = counts(&value)?,
            "sticky" => priors.sticky = value.extract()?,
            "symbols" => priors.symbols = counts(&value)?,
            "means" => priors.means = counts(&value)?,
            "means_weight" => priors.means_weight = counts(&value)?,
            "scatter" => priors.scatter = counts(&value)?,
            "scatter_weight" => priors.scatter_weight = counts(&value)?,
            "events" => priors.events = counts(&value)?,
            "exposure" => priors.exposure = counts(&value)?,
            "against_all_steps" => priors.against_all_steps = value.extract()?,
            name => return Err(invalid("priors", format!("there is no {name:?}"))),
        }
    }
    Ok(priors)
}

fn counts(value: &Bound<'_, PyAny>) -> PyResult<Vec<f64>> {
    if value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>() {
        let count: f64 = value.extract()?;
        return Ok(if count == 0.0 { Vec::new() } else { vec![count] });
    }
    Ok(Floats::new("priors", value)?.as_slice().to_vec())
}

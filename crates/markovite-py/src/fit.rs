//! Running a fit so that Ctrl-C stops it.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use markovite::{Backend, Checkpoints, Data, FitOptions, Fitted, Priors, Progress, Stop};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyString};

use crate::arrays::Floats;
use crate::error::{OrRaise, invalid};

/// Each look for a signal waits for the interpreter, so it is not done every round.
const PATIENCE: Duration = Duration::from_millis(50);

/// What a fit may have beside its data and options.
#[derive(Default)]
pub struct Extras<'a> {
    /// Hears of the progress now and then.
    pub listener: Option<&'a Py<PyAny>>,
    pub backend: Option<&'a dyn Backend>,
    /// The file, the seconds between two writes, and the column of labels for the model to name.
    pub checkpoint: Option<&'a (PathBuf, f64, Option<String>)>,
}

/// Fits with the interpreter released. Ctrl-C is an error.
pub fn run(py: Python<'_>, data: &Data<'_>, options: &FitOptions) -> PyResult<Fitted> {
    match run_with(py, data, options, Extras::default())?.or_raise()? {
        fitted if fitted.stopped == Stop::Interrupted => Err(PyKeyboardInterrupt::new_err(())),
        fitted => Ok(fitted),
    }
}

/// The same, but Ctrl-C gives the best model so far, with [`Stop::Interrupted`].
pub fn run_with(
    py: Python<'_>,
    data: &Data<'_>,
    options: &FitOptions,
    Extras { listener, backend, checkpoint }: Extras,
) -> PyResult<markovite::Result<Fitted>> {
    let (mut signal, mut looked, mut unsaved) = (Ok(()), Instant::now(), None);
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
    let mut fitted = py.detach(|| {
        // A checkpoint that cannot be written is no reason to lose the fit.
        let checkpoints = checkpoint.map(|(path, seconds, labels)| {
            let every = Duration::try_from_secs_f64(*seconds).unwrap_or(Duration::MAX);
            Checkpoints::new(every, |model| {
                let labels = labels.clone().or(model.label_column().map(str::to_owned));
                let failure = markovite_io::save(&model.with_label_column(labels), &**path).err();
                if let Some(error) = failure.as_ref().filter(|_| unsaved.is_none()) {
                    Python::attach(|py| warn(py, format!("no checkpoint was written: {error}")));
                }
                unsaved = failure;
            })
        });
        markovite::fit_with(backend, checkpoints, data, options, watch)
    });
    match (signal.and_then(|()| py.check_signals()), &mut fitted) {
        (Err(signal), Ok(fitted)) if signal.is_instance_of::<PyKeyboardInterrupt>(py) => {
            fitted.stopped = Stop::Interrupted;
        }
        (signal, _) => signal?,
    }
    Ok(fitted)
}

/// Warns in the midst of a fit, which a filter that turns warnings into errors must not end.
fn warn(py: Python<'_>, message: String) {
    if let Err(error) =
        py.import("warnings").and_then(|module| module.call_method1("warn", (message,)))
    {
        error.write_unraisable(py, None);
    }
}

/// Checks that a file can be written at `path`.
#[pyfunction]
pub fn probe_file(path: PathBuf) -> PyResult<()> {
    markovite_io::AtomicFile::probe(&path).or_raise()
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

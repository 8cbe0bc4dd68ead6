//! `markovite.fit`: its keywords as the core's options, and its result as a dictionary.

use std::path::PathBuf;

use markovite::{Data, FitOptions, Fitted, Frozen, Init, Parts, Start, Transitions, Values};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Array, Floats, owning};
use crate::cluster::Cluster;
use crate::emission::Emission;
use crate::error::{OrRaise, invalid};
use crate::large::DataFiles;
use crate::model::Model;
use crate::{Object, fit, observations, query};

/// What Python has settled. `None` is the core's default.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request<'py> {
    states: (usize, usize),
    kind: Object<'py>,
    #[pyo3(default)]
    alphabet: Option<usize>,
    #[pyo3(default)]
    symbols: Option<Vec<String>>,
    #[pyo3(default)]
    columns: Option<Vec<String>>,
    #[pyo3(default)]
    model: Option<Bound<'py, Model>>,
    #[pyo3(default)]
    chain: Option<crate::chain::Chain<'py>>,
    parts: Bound<'py, PyDict>,
    #[pyo3(default)]
    start: Option<String>,
    plain: bool,
    #[pyo3(default)]
    held_out: Option<f64>,
    #[pyo3(default)]
    variational: bool,
    iterations: Option<usize>,
    #[pyo3(default)]
    tolerance: Option<f64>,
    #[pyo3(default)]
    restarts: Option<usize>,
    seed: u64,
    #[pyo3(default)]
    threads: Option<i64>,
    #[pyo3(default)]
    freeze: Vec<String>,
    #[pyo3(default)]
    priors: Option<Bound<'py, PyDict>>,
    #[pyo3(default)]
    progress: Option<Py<PyAny>>,
    #[pyo3(default)]
    checkpoint: Option<(PathBuf, f64, Option<String>)>,
}

pub fn frozen(groups: &[String]) -> PyResult<Frozen> {
    let mut frozen = Frozen::default();
    for group in groups {
        *match group.as_str() {
            "start" => &mut frozen.start,
            "transitions" => &mut frozen.transitions,
            "emission" => &mut frozen.emission,
            "means" => &mut frozen.means,
            "covariances" | "variances" => &mut frozen.covariances,
            _ => {
                let groups = "start, transitions, emission, means or covariances";
                return Err(invalid("freeze", format!("{group:?} is not {groups}")));
            }
        } = true;
    }
    Ok(frozen)
}

impl Request<'_> {
    fn extras(&self) -> fit::Extras<'_> {
        let (listener, checkpoint) = (self.progress.as_ref(), self.checkpoint.as_ref());
        fit::Extras { listener, checkpoint, backend: None }
    }

    fn options(&self) -> PyResult<FitOptions> {
        let mut options = match &self.model {
            Some(model) => FitOptions::from_model(model.get().0.clone()),
            None => self.search_options()?,
        };
        options.start = match self.start.as_deref() {
            None => None,
            Some("free") => Some(Start::Free),
            Some("stationary") => Some(Start::Stationary),
            Some(other) => {
                return Err(invalid(
                    "start",
                    format!("{other:?} is not \"free\" or \"stationary\""),
                ));
            }
        };
        self.chain.iter().try_for_each(|chain| chain.apply(&mut options))?;
        options.plain = self.plain;
        options.held_out = self.held_out.unwrap_or(options.held_out);
        options.variational = self.variational;
        options.iterations = self.iterations.unwrap_or(options.iterations);
        options.tolerance = self.tolerance;
        options.restarts = self.restarts;
        options.seed = self.seed;
        options.engine = query::engine(self.threads)?;
        options.frozen = frozen(&self.freeze)?;
        let usual = options.default_priors();
        options.priors = self.priors.as_ref().map(|given| fit::priors(given, usual)).transpose()?;
        Ok(options)
    }

    fn search_options(&self) -> PyResult<FitOptions> {
        let family = crate::family::kind(&self.kind, self.alphabet)?;
        let mut options = FitOptions::new(self.states.0, family);
        options.states = self.states.0..=self.states.1;
        options.columns = self.columns.clone();
        options.symbols = self.symbols.clone();
        options.init = Init::Parts(self.parts()?);
        Ok(options)
    }

    fn parts(&self) -> PyResult<Parts> {
        let (mut parts, states) = (Parts::default(), self.states.0);
        for (key, value) in &self.parts {
            match &*key.str()?.to_cow()? {
                "start" => {
                    parts.start = Some(Floats::new("start", &value)?.shaped(&[states])?.into())
                }
                "transitions" => {
                    let matrix = Floats::new("transitions", &value)?;
                    let matrix = matrix.shaped(&[states, states])?;
                    parts.transitions = Some(Transitions::new(states, matrix).or_raise()?);
                }
                "emission" => parts.emission = Some(value.cast::<Emission>()?.get().0.clone()),
                "means" => parts.means = Some(Floats::new("means", &value)?.as_slice().into()),
                "variances" | "covariances" => {
                    let values = Floats::new("covariances", &value)?.as_slice().into();
                    let form =
                        crate::family::kind(&self.kind, None)?.covariance().unwrap_or_default();
                    parts.covariance = Some(crate::parameters::covariance(form, values));
                }
                name => {
                    let known = "start, transitions, emission, means, variances or covariances";
                    return Err(invalid("init", format!("{name:?} is not {known}")));
                }
            }
        }
        Ok(parts)
    }
}

/// The fitted model, and the fields of its `FitReport`.
#[pyfunction]
pub fn fit_model<'py>(
    values: &Object<'py>,
    lengths: Option<&Object<'py>>,
    request: Request<'py>,
) -> PyResult<(Model, Bound<'py, PyDict>)> {
    let py = values.py();
    let files = values.cast::<DataFiles>().ok().map(Bound::get);
    let array;
    let mut data = match files {
        Some(files) => files.0.data().or_raise()?,
        None => {
            array = Array::numbers("data", values)?;
            observations::data("data", &array, lengths)?
        }
    };
    // Only an hmmlearn estimator gives a word for its family, and it refuses NaN among numbers.
    if request.kind.extract::<String>().is_ok_and(|word| word != "categorical") {
        data = data.complete();
    }
    if let Some(chain) = &request.chain {
        data = chain.attach(data)?;
    }
    let mut options = request.options()?;
    if let Some(DataFiles(files)) = files {
        options.engine = files.engine(options.engine);
        files.check_room_to_fit(&options).or_raise()?;
    }
    let fitted = fit::run_with(py, &data, &options, request.extras())?;
    reported(py, fitted.or_raise()?)
}

/// The same for Python's `Shards`, whose rows stay on a cluster's workers.
#[pyfunction]
pub fn fit_shards<'py>(
    shards: &Object<'py>,
    request: Request<'py>,
) -> PyResult<(Model, Bound<'py, PyDict>)> {
    let lengths = observations::counts("lengths", &shards.getattr("lengths")?)?;
    let cluster = Cluster::new(shards, lengths.iter().sum())?;
    let data = Data::new(Values::Stored(&cluster), cluster.width);
    let data = data.and_then(|data| data.with_lengths(&lengths)).or_raise()?;
    let extras = fit::Extras { backend: Some(&cluster), ..request.extras() };
    let fitted = fit::run_with(shards.py(), &data, &request.options()?, extras)?;
    match cluster.fault(fitted.as_ref().err()) {
        Some(fault) => Err(fault),
        None => reported(shards.py(), fitted.or_raise()?),
    }
}

fn reported(py: Python<'_>, fitted: Fitted) -> PyResult<(Model, Bound<'_, PyDict>)> {
    let candidates = fitted
        .candidates
        .iter()
        .map(|c| (c.states, c.log_likelihood, c.aic, c.bic, c.icl, c.held_out));
    let report = PyDict::new(py);
    report.set_item("log_likelihood", fitted.log_likelihood)?;
    report.set_item("aic", fitted.aic)?;
    report.set_item("bic", fitted.bic)?;
    report.set_item("parameters", fitted.parameters)?;
    report.set_item("iterations", fitted.iterations)?;
    report.set_item("stopped", fitted.stopped.to_string())?;
    report.set_item("warnings", fitted.warnings())?;
    report.set_item("candidates", candidates.collect::<Vec<_>>())?;
    if let Some(posterior) = fitted.posterior {
        report.set_item("posterior", crate::answers::posterior(py, posterior)?)?;
    }
    report.set_item("history", owning(py, &[fitted.history.len()], fitted.history)?)?;
    Ok((Model(fitted.model), report))
}

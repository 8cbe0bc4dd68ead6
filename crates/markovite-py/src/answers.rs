//! What a model and its data tell beyond the states: forecasts, residuals, uncertainty.

use markovite::{
    Data, Engine, Estimate, ForecastOptions, Hmm, Posterior, Prediction, ResidualOptions,
    UncertaintyOptions,
};
use pyo3::prelude::*;

use crate::arrays::{Array, Floats, owning};
use crate::error::OrRaise;
use crate::model::Model;
use crate::{Object, observations, query};

/// A variational fit's posterior, as Python's class of that name.
pub fn posterior(py: Python<'_>, posterior: Posterior) -> PyResult<Object<'_>> {
    let states = posterior.start.len();
    let array = |values: Vec<f64>, is_matrix: bool| {
        let shape = [states, values.len() / states];
        let shape = &shape[..1 + usize::from(is_matrix)];
        (!values.is_empty()).then(|| owning(py, shape, values)).transpose()
    };
    py.import("markovite._results")?.getattr("Posterior")?.call1((
        posterior.lower_bound,
        array(posterior.start, false)?,
        array(posterior.transitions, true)?,
        array(posterior.symbols, true)?,
        array(posterior.means_weight, false)?,
        array(posterior.scatter_weight, false)?,
    ))
}

/// A model, the values and the lengths of its data, and the most threads.
type Applied<'py> = (Bound<'py, Model>, Object<'py>, Option<Object<'py>>, Option<i64>);

/// Does `work` with the interpreter released.
fn apply<T: Send>(
    (model, values, lengths, threads): &Applied<'_>,
    work: impl FnOnce(&Hmm, &Data, Engine) -> markovite::Result<T> + Send,
) -> PyResult<T> {
    let (model, engine, array) =
        (&model.get().0, query::engine(*threads)?, Array::numbers("data", values)?);
    let data = observations::data("data", &array, lengths.as_ref())?;
    values.py().detach(|| work(model, &data, engine)).or_raise()
}

/// A column's name, its symbols if it holds any, and its table if it is modelled.
type Column<'py> = (String, Option<Vec<String>>, Option<Object<'py>>);

/// The table of states, and each column's prediction.
#[pyfunction]
pub fn forecast<'py>(
    given: Applied<'py>,
    steps: usize,
    levels: Vec<f64>,
) -> PyResult<(Object<'py>, Vec<Column<'py>>)> {
    let (py, model) = (given.0.py(), &given.0.get().0);
    let found = apply(&given, |model, data, engine| {
        let mut options = ForecastOptions::new(steps);
        (options.quantiles, options.engine) = (levels, engine);
        model.forecast(data, &options)
    })?;
    let rows = found.states.len() / model.states();
    let column = |(at, (prediction, name))| {
        let table = match prediction {
            Prediction::Symbols(table) | Prediction::Numbers(table) => {
                Some(owning(py, &[rows, table.len() / rows], table)?)
            }
            Prediction::Given => None,
        };
        Ok((name, model.emission().symbols(at).map(Into::into), table))
    };
    let columns = found.columns.into_iter().zip(model.column_names()).enumerate().map(column);
    Ok((owning(py, &[rows, model.states()], found.states)?, columns.collect::<PyResult<_>>()?))
}

#[pyfunction]
pub fn stationary(py: Python<'_>, model: &Model) -> PyResult<Vec<f64>> {
    py.detach(|| model.0.stationary()).or_raise()
}

#[pyfunction]
pub fn dwell_times(py: Python<'_>, model: &Model) -> PyResult<Vec<f64>> {
    py.detach(|| model.0.dwell_times()).or_raise()
}

/// The names of the emission's columns, and their residuals.
#[pyfunction]
pub fn residuals<'py>(
    given: Applied<'py>,
    seed: Option<u64>,
) -> PyResult<(Vec<String>, Object<'py>)> {
    let table = apply(&given, |model, data, engine| {
        let mut options = ResidualOptions::default();
        (options.seed, options.engine) = (seed, engine);
        model.residuals(data, &options)
    })?;
    let (model, width) = (&given.0.get().0, given.0.get().0.emission().width());
    Ok((
        model.column_names()[..width].into(),
        owning(given.0.py(), &[table.len() / width, width], table)?,
    ))
}

#[pyfunction]
pub fn parameters(model: &Model) -> Vec<(String, f64)> {
    model.0.parameters().into_iter().map(|parameter| (parameter.name, parameter.value)).collect()
}

#[pyfunction]
pub fn with_values(model: &Model, values: Vec<f64>) -> PyResult<Model> {
    model.0.with_values(&values).map(Model).or_raise()
}

#[pyfunction]
pub fn gradient(given: Applied<'_>) -> PyResult<Vec<f64>> {
    Ok(apply(&given, |model, data, engine| model.gradient(data, engine))?.1)
}

/// A parameter's name, and the fields of Python's `Estimate`.
type Row = (String, (f64, f64, f64, f64, String));

/// The estimates, their covariance, and the warnings.
#[pyfunction]
pub fn uncertainty<'py>(
    given: Applied<'py>,
    level: f64,
    fixed: Vec<String>,
    tied: Vec<Vec<String>>,
) -> PyResult<(Vec<Row>, Object<'py>, Vec<String>)> {
    let found = apply(&given, |model, data, engine| {
        let mut options = UncertaintyOptions::default();
        (options.level, options.fixed, options.tied, options.engine) = (level, fixed, tied, engine);
        model.uncertainty(data, &options)
    })?;
    let covariance = owning(given.0.py(), &[found.estimates.len(); 2], found.covariance)?;
    let row = |Estimate { parameter, error, interval: (low, high), standing, .. }| {
        (parameter.name, (parameter.value, error, low, high, standing.to_string()))
    };
    Ok((found.estimates.into_iter().map(row).collect(), covariance, found.warnings))
}

#[pyfunction]
pub fn class_probabilities<'py>(
    py: Python<'py>,
    scores: Vec<Object<'py>>,
    priors: Vec<f64>,
) -> PyResult<Object<'py>> {
    let copy = |scores| Ok(Floats::new("scores", scores)?.as_slice().to_vec());
    let scores = scores.iter().map(copy).collect::<PyResult<Vec<_>>>()?;
    let table = markovite::class_probabilities(&scores, Some(&priors)).or_raise()?;
    owning(py, &[table.len() / scores.len(), scores.len()], table)
}

//! What a model and its data tell beyond the states: forecasts, residuals, uncertainty.

use markovite::Posterior;
use pyo3::prelude::*;

use crate::Object;
use crate::arrays::owning;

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

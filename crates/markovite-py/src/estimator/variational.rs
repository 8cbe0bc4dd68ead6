//! The priors and posteriors of the variational estimators.

use markovite::Error;
use markovite::hmmlearn::{Conjugate, Dirichlets, EmissionConjugate, Variational};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::data;
use super::rounds::{Expected, GivenMoments, expected, frozen, moments_in};
use crate::Object;
use crate::arrays::{Array, Floats, owning};
use crate::error::{OrRaise, exception, invalid};
use crate::parameters::{covariance, covariance_kind};
use crate::query::released;

/// Dirichlet distributions along the last axis, and the prior's shape.
fn dirichlets(prior: &Object<'_>, other: &Object<'_>) -> PyResult<(Dirichlets, Vec<usize>)> {
    let (prior, other) = (Floats::new("prior", prior)?, Floats::new("posterior", other)?);
    let (shape, width) = (prior.shape().to_vec(), prior.shape().last().copied().unwrap_or(0));
    let rows = Dirichlets::of_rows(prior.as_slice().into(), other.shaped(&shape)?.into(), width);
    Ok((rows.or_raise()?, shape))
}

/// E[ln p] under the posterior, and its divergence from the prior.
#[pyfunction]
#[pyo3(signature = (prior, posterior, /))]
pub fn dirichlet_terms<'py>(
    prior: &Object<'py>,
    posterior: &Object<'py>,
) -> PyResult<(Object<'py>, f64)> {
    let (rows, shape) = dirichlets(prior, posterior)?;
    let (logs, divergence) = rows.logs_and_divergence();
    Ok((owning(prior.py(), &shape, logs)?, divergence))
}

/// The posterior that `counts` lead to, and its means.
#[pyfunction]
#[pyo3(signature = (prior, counts, /))]
pub fn dirichlet_posterior<'py>(
    prior: &Object<'py>,
    counts: &Object<'py>,
) -> PyResult<(Object<'py>, Object<'py>)> {
    let (mut rows, shape) = dirichlets(prior, counts)?;
    let counts = std::mem::take(&mut rows.posterior);
    let means = owning(prior.py(), &shape, rows.learn(&counts))?;
    Ok((owning(prior.py(), &shape, rows.posterior)?, means))
}

/// The start, the transitions, and then the symbols, or else the means, weights, freedoms and scales.
fn conjugate(kind: &str, arrays: &[Object<'_>]) -> PyResult<(Conjugate, Vec<Vec<usize>>)> {
    let arrays =
        arrays.iter().map(|array| Floats::new("posterior", array)).collect::<PyResult<Vec<_>>>()?;
    let list = |at: usize| arrays[at].as_slice().to_vec();
    let emission = match arrays.len() {
        3 => EmissionConjugate::Symbols(list(2)),
        6 => {
            let scales = covariance(covariance_kind(kind)?, list(5));
            EmissionConjugate::Normal {
                means: list(2),
                weights: list(3),
                freedoms: list(4),
                scales,
            }
        }
        count => return Err(invalid("posterior", format!("it cannot have {count} arrays"))),
    };
    let shapes = arrays.iter().map(|array| array.shape().to_vec()).collect();
    Ok((Conjugate { start: list(0), transitions: list(1), emission }, shapes))
}

/// The error, with its place spelled as the estimator's attribute.
fn raise(error: Error) -> PyErr {
    let Error::Invalid { place, cause } = &error else { return exception(error) };
    match place.split('[').next() {
        Some("priors.scatter") => invalid("scale_prior_", cause),
        Some("variances" | "covariance" | "covariances") => invalid("scale_posterior_", cause),
        _ => exception(error),
    }
}

/// A variational fit, between two of its rounds.
#[pyclass(module = "markovite._native")]
pub struct Beliefs {
    fit: Variational,
    shapes: Vec<Vec<usize>>,
    /// The posterior from which the last round began.
    earlier: Conjugate,
}

#[pymethods]
impl Beliefs {
    #[new]
    fn new(kind: &str, prior: Vec<Object<'_>>, posterior: Vec<Object<'_>>) -> PyResult<Self> {
        let (earlier, shapes) = conjugate(kind, &posterior)?;
        let fit = Variational::new(conjugate(kind, &prior)?.0, earlier.clone()).map_err(raise)?;
        Ok(Self { fit, shapes, earlier })
    }

    /// The arrays of the posterior, or of the one from which the last round began.
    fn posterior<'py>(&self, py: Python<'py>, earlier: bool) -> PyResult<Vec<Object<'py>>> {
        let Conjugate { start, transitions, emission } =
            if earlier { self.earlier.clone() } else { self.fit.posterior() };
        let mut arrays = vec![start, transitions];
        match emission {
            EmissionConjugate::Symbols(symbols) => arrays.push(symbols),
            EmissionConjugate::Normal { means, weights, freedoms, scales } => {
                arrays.extend([means, weights, freedoms, scales.values().into()]);
            }
        }
        let shaped = |(values, shape): (Vec<f64>, &Vec<usize>)| match shape.is_empty() {
            true => values[0].into_bound_py_any(py),
            false => owning(py, shape, values),
        };
        arrays.into_iter().zip(&self.shapes).map(shaped).collect()
    }

    /// A whole round, and the lower bound from before it.
    fn round(
        &mut self,
        values: &Object<'_>,
        lengths: Option<&Object<'_>>,
        letters: &str,
    ) -> PyResult<f64> {
        let (model, array) = (self.fit.model(), Array::numbers("X", values)?);
        let (data, frozen) = (data(model, &array, lengths)?, frozen(model.emission(), letters));
        let (cells, earlier) = (data.rows() * model.states(), self.fit.posterior());
        let bound =
            released(values.py(), cells, || self.fit.round(&data, frozen)).map_err(raise)?;
        self.earlier = earlier;
        Ok(bound)
    }

    /// The E-step alone.
    fn expect<'py>(
        &self,
        values: &Object<'py>,
        lengths: Option<&Object<'py>>,
    ) -> PyResult<Expected<'py>> {
        let (py, model, array) = (values.py(), self.fit.model(), Array::numbers("X", values)?);
        let data = data(model, &array, lengths)?;
        let statistics = released(py, data.rows() * model.states(), || self.fit.statistics(&data));
        expected(py, model, statistics.or_raise()?)
    }

    /// See [`Variational::normal_terms`].
    fn normal_terms(&self) -> PyResult<(Vec<f64>, f64)> {
        self.fit.normal_terms().or_raise()
    }

    /// The M-step of Gaussians alone.
    fn learn_normal(&mut self, moments: GivenMoments<'_>, letters: &str) -> PyResult<()> {
        let frozen = frozen(self.fit.model().emission(), letters);
        self.fit.learn_normal(moments_in(moments)?, frozen).map_err(raise)
    }
}

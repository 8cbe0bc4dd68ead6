//! The families of hmmlearn's estimators, to and from the bare arrays that those hold.

use markovite::{Categorical, Covariance, CovarianceKind, Gaussian, Multinomial, Poisson};
use pyo3::prelude::*;

use crate::Object;
use crate::arrays::{Floats, copied, owning};
use crate::error::invalid;

/// An emission family's arrays: a matrix with a row for each state, and for a Gaussian its spread.
pub struct Parameters<'a, 'py> {
    /// `categorical`, `poisson`, `multinomial`, or the form of a Gaussian's covariance.
    pub kind: &'a str,
    pub table: Floats<'py>,
    pub spread: Option<Floats<'py>>,
}

impl Parameters<'_, '_> {
    /// The outer error is a wrong shape, and the inner one a wrong value.
    pub fn build(&self) -> PyResult<markovite::Result<markovite::Emission>> {
        let &[states, width] = self.table.shape() else {
            return Err(self.table.misshapen("(states, columns)"));
        };
        let table = self.table.as_slice();
        let Some(spread) = &self.spread else {
            return match self.kind {
                "categorical" => Ok(Categorical::new(states, table).map(Into::into)),
                "poisson" => Ok(Poisson::new(states, table.to_vec()).map(Into::into)),
                "multinomial" => Ok(Multinomial::new(states, table.to_vec(), 1).map(Into::into)),
                _ => Err(invalid("covariances", "expected numbers, found None")),
            };
        };
        let covariance = checked_covariance(covariance_kind(self.kind)?, spread, states, width)?;
        Ok(Gaussian::new(states, table.to_vec(), covariance).map(Into::into))
    }
}

/// `spread`, which must have the shape that its form calls for.
pub fn checked_covariance(
    form: CovarianceKind,
    spread: &Floats<'_>,
    states: usize,
    width: usize,
) -> PyResult<Covariance> {
    let values = match form {
        CovarianceKind::Diagonal => spread.shaped(&[states, width]),
        CovarianceKind::Spherical => spread.shaped(&[states]),
        CovarianceKind::Full => spread.shaped(&[states, width, width]),
        CovarianceKind::Tied => spread.shaped(&[width, width]),
    };
    Ok(covariance(form, values?.into()))
}

pub fn covariance_kind(name: &str) -> PyResult<CovarianceKind> {
    match name {
        "diag" => Ok(CovarianceKind::Diagonal),
        "spherical" => Ok(CovarianceKind::Spherical),
        "full" => Ok(CovarianceKind::Full),
        "tied" => Ok(CovarianceKind::Tied),
        _ => Err(invalid(
            "covariance_type",
            format!("{name:?} is not diag, spherical, full or tied"),
        )),
    }
}

pub fn covariance(kind: CovarianceKind, values: Vec<f64>) -> Covariance {
    match kind {
        CovarianceKind::Diagonal => Covariance::Diagonal(values),
        CovarianceKind::Spherical => Covariance::Spherical(values),
        CovarianceKind::Full => Covariance::Full(values),
        CovarianceKind::Tied => Covariance::Tied(values),
    }
}

/// The inverse of [`Parameters::build`], without the kind.
pub fn arrays<'py>(
    py: Python<'py>,
    emission: &markovite::Emission,
) -> PyResult<(Object<'py>, Option<Object<'py>>)> {
    let (states, width) = (emission.states(), emission.width());
    Ok(match emission {
        markovite::Emission::Categorical(family) => {
            (owning(py, &[states, family.symbols()], family.probs())?, None)
        }
        markovite::Emission::Poisson(family) => {
            (copied(py, &[states, width], family.rates())?, None)
        }
        markovite::Emission::Multinomial(family) => {
            (copied(py, &[states, width], family.probs())?, None)
        }
        markovite::Emission::Gaussian(family) => {
            let spread = match family.covariance() {
                Covariance::Diagonal(values) => copied(py, &[states, width], values),
                Covariance::Spherical(values) => copied(py, &[states], values),
                Covariance::Full(values) => copied(py, &[states, width, width], values),
                Covariance::Tied(values) => copied(py, &[width, width], values),
            };
            (copied(py, &[states, width], family.means())?, Some(spread?))
        }
        _ => return Err(invalid("emission", "no estimator has this family")),
    })
}

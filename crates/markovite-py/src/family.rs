//! What a fit is asked for: the text of `emission=`, and the family that it makes of some columns.

use markovite::{ColumnKind, EmissionSpec, FamilyKind};
use pyo3::prelude::*;

use crate::arrays::{Array, filled};
use crate::emission::Emission;
use crate::error::OrRaise;
use crate::parameters::covariance_kind;
use crate::{Object, observations};

/// Families for columns.
#[pyclass(frozen, module = "markovite._native")]
pub struct Spec(pub EmissionSpec);

/// One text, or the text for each group of columns.
#[derive(FromPyObject)]
pub enum Asked {
    Text(String),
    Groups(Vec<(Vec<String>, String)>),
}

#[pymethods]
impl Spec {
    /// `None`, if nothing is asked for.
    #[staticmethod]
    fn of(
        asked: Option<Asked>,
        covariance: Option<&str>,
        components: Option<usize>,
    ) -> PyResult<Option<Self>> {
        let spec = asked.map(|asked| match asked {
            Asked::Text(text) => text.parse(),
            Asked::Groups(groups) => EmissionSpec::of_columns(groups),
        });
        let spec = EmissionSpec::with_options(spec.transpose().or_raise()?, covariance, components);
        Ok(spec.or_raise()?.map(Self))
    }

    fn observed(&self) -> Vec<String> {
        self.0.observed()
    }

    fn given(&self) -> Vec<String> {
        self.0.given()
    }

    fn takes_symbols_and_numbers(&self) -> (bool, bool) {
        self.0.takes_symbols_and_numbers()
    }

    fn plan(&self, observed: Vec<String>) -> PyResult<(Vec<String>, Family)> {
        self.0
            .plan(&observed)
            .map(|(columns, kind)| (kind.without_lags(columns), Family(kind)))
            .or_raise()
    }

    fn disagreement(&self, emission: &Emission) -> Option<&'static str> {
        self.0.disagreement(&emission.0)
    }
}

/// A family without its parameters. Here and in Python, lags do not count among its columns.
#[pyclass(frozen, module = "markovite._native")]
pub struct Family(pub FamilyKind);

#[pymethods]
impl Family {
    /// What each of `width` columns is: `symbols`, `counts`, `given` or `reals`.
    fn columns(&self, width: usize) -> Vec<&'static str> {
        let word = |kind| match kind {
            ColumnKind::Symbols => "symbols",
            ColumnKind::Counts => "counts",
            ColumnKind::Given => "given",
            ColumnKind::Reals | ColumnKind::Angles => "reals",
        };
        self.0.without_lags(self.0.columns(width)).into_iter().map(word).collect()
    }

    #[getter]
    fn lags(&self) -> usize {
        self.0.lags().len()
    }

    fn without_lags<'py>(&self, columns: Vec<Object<'py>>) -> Vec<Object<'py>> {
        self.0.without_lags(columns)
    }

    /// The rows as the core takes them.
    fn with_lags<'py>(
        &self,
        values: &Object<'py>,
        lengths: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let array = Array::numbers("data", values)?;
        let data = observations::data("data", &array, lengths)?;
        let shape = [data.rows(), data.width() + self.lags()];
        Ok(filled(values.py(), &shape, |rows| self.0.write_with_lags(&data, rows).or_raise())?.0)
    }

    /// The same, with the names of each column's symbols.
    fn with_symbols(&self, symbols: Vec<Option<Vec<String>>>) -> Self {
        let mut kind = self.0.clone();
        let places = kind.without_lags((0..symbols.len() + self.lags()).collect());
        for (column, names) in places.into_iter().zip(&symbols) {
            names.iter().for_each(|names| kind.name_symbols(column, names));
        }
        Self(kind)
    }
}

/// A [`Family`], or an hmmlearn estimator's word for one, with the size of its alphabet.
pub fn kind(family: &Object<'_>, symbols: Option<usize>) -> PyResult<FamilyKind> {
    if let Ok(family) = family.cast::<Family>() {
        return Ok(family.get().0.clone());
    }
    Ok(match &*family.extract::<String>()? {
        "categorical" => FamilyKind::Categorical { symbols },
        "poisson" => FamilyKind::Poisson,
        "multinomial" => FamilyKind::Multinomial,
        form => FamilyKind::Gaussian(covariance_kind(form)?),
    })
}

//! An emission family, as Python holds it.

use markovite::{CovarianceKind, Description, Entry, FamilyKind, KeyForm};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::Object;
use crate::arrays::{Floats, owning};
use crate::error::{OrRaise, invalid};
use crate::family::Family;

/// A checked emission family.
#[pyclass(frozen, eq, module = "markovite._native")]
#[derive(PartialEq)]
pub struct Emission(pub markovite::Emission);

impl Emission {
    fn usual_row(&self) -> Vec<f64> {
        vec![f64::NAN; self.0.width()]
    }
}

#[pymethods]
impl Emission {
    /// From a family's name and the keys of the model file.
    #[new]
    fn new(family: String, keys: &Bound<'_, PyDict>) -> PyResult<Self> {
        let known: Vec<_> =
            markovite::families().into_iter().flat_map(|family| family.keys).collect();
        let entry = |(name, value): (Object<'_>, Object<'_>)| {
            let name: String = name.extract()?;
            let entry = match known.iter().find(|key| key.name == name) {
                None => Entry::Names(Vec::new()),
                Some(key) if key.form == KeyForm::Names => Entry::Names(value.extract()?),
                Some(key) => {
                    let array = Floats::new(key.name, &value)?;
                    Entry::Numbers(markovite::Array {
                        shape: array.shape().into(),
                        values: array.as_slice().into(),
                    })
                }
            };
            Ok((name, entry))
        };
        let entries = keys.iter().map(entry).collect::<PyResult<_>>()?;
        Ok(Self(Description { family, entries }.build(None).or_raise()?.0))
    }

    #[staticmethod]
    fn product(parts: Vec<Bound<'_, Self>>) -> PyResult<Self> {
        let parts = parts.iter().map(|part| part.get().0.clone()).collect();
        Ok(Self(markovite::Product::new(parts).or_raise()?.into()))
    }

    /// The keys of the model file; a product's parts are emissions.
    fn describe<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let keys = PyDict::new(py);
        if let markovite::Emission::Product(product) = &self.0 {
            keys.set_item("parts", product.parts().cloned().map(Self).collect::<Vec<_>>())?;
            return Ok(keys);
        }
        for (key, entry) in self.0.describe(None).entries {
            match entry {
                Entry::Numbers(array) if array.shape.is_empty() => {
                    keys.set_item(key, array.values[0])
                }
                Entry::Numbers(array) => {
                    keys.set_item(key, owning(py, &array.shape, array.values)?)
                }
                Entry::Names(names) => keys.set_item(key, PyTuple::new(py, names)?),
                Entry::Parts(_) => unreachable!("only a product has parts"),
            }?;
        }
        Ok(keys)
    }

    #[getter]
    fn name(&self) -> String {
        self.0.kind().name()
    }

    #[getter]
    fn states(&self) -> usize {
        self.0.states()
    }

    #[getter]
    fn width(&self) -> usize {
        self.0.width() - self.0.kind().lags().len()
    }

    fn family(&self) -> Family {
        Family(self.0.kind())
    }

    /// For each column, the names of its symbols if it holds any.
    fn symbols(&self) -> Vec<Option<Vec<String>>> {
        let all = (0..self.0.width()).map(|column| self.0.symbols(column).map(Into::into));
        self.0.kind().without_lags(all.collect())
    }

    /// P(`column` is at most each of `values` | state): values x states.
    fn cdf<'py>(&self, values: &Object<'py>, column: usize) -> PyResult<Object<'py>> {
        let (points, states, usual) =
            (Floats::new("values", values)?, self.0.states(), self.usual_row());
        if column >= usual.len() {
            return Err(invalid(
                "column",
                format!("there is no column {column} among {}", usual.len()),
            ));
        }
        let usual = &usual;
        let each =
            |&value: &f64| (0..states).map(move |state| self.0.cdf(state, column, value, usual));
        let shape = [points.shape(), &[states]].concat();
        owning(values.py(), &shape, points.as_slice().iter().flat_map(each).collect())
    }

    /// States x columns.
    fn mean<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let (states, width, usual) = (self.0.states(), self.0.width(), self.usual_row());
        let means = (0..states * width).map(|at| self.0.mean(at / width, at % width, &usual));
        owning(py, &[states, width], means.collect())
    }

    /// The word that the hmmlearn estimators have for the family.
    #[getter]
    fn kind(&self) -> String {
        match self.0.kind() {
            FamilyKind::Gaussian(CovarianceKind::Diagonal) => "diag".into(),
            FamilyKind::Gaussian(form) => form.name().into(),
            FamilyKind::Univariate(_) => "univariate".into(),
            other => other.name(),
        }
    }

    #[getter]
    fn parameters(&self) -> usize {
        self.0.parameters()
    }

    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<(Object<'py>, Option<Object<'py>>)> {
        crate::parameters::arrays(py, &self.0)
    }
}

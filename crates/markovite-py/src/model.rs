//! The model, as Python holds it.

use std::borrow::Cow;
use std::path::PathBuf;

use markovite::{Hmm, Transitions};
use pyo3::prelude::*;

use crate::Object;
use crate::arrays::{Array, Floats, copied, indices, owning};
use crate::emission::Emission;
use crate::error::OrRaise;
use crate::{observations, query};

/// A checked model.
#[pyclass(frozen, eq, subclass, module = "markovite._native")]
#[derive(PartialEq)]
pub struct Model(pub Hmm);

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (start, transitions, emission, states=None, columns=None, metadata=None, form=None))]
    fn new(
        start: &Object<'_>,
        transitions: &Object<'_>,
        emission: &Emission,
        states: Option<Vec<String>>,
        columns: Option<Vec<String>>,
        metadata: Option<String>,
        form: Option<&str>,
    ) -> PyResult<Self> {
        let start = Floats::new("start", start)?;
        let &[count] = start.shape() else { return Err(start.misshapen("(states,)")) };
        let matrix = Floats::new("transitions", transitions)?;
        let (start, matrix) = (start.as_slice().to_vec(), matrix.shaped(&[count, count])?);
        let mut model = match form.map(|text| markovite_io::form_from_json(text, count)) {
            Some(form) => Hmm::formed(start, matrix, emission.0.clone(), form.or_raise()?),
            None => {
                Hmm::new(start, Transitions::new(count, matrix).or_raise()?, emission.0.clone())
            }
        }
        .or_raise()?;
        if let Some(names) = states {
            model = model.with_state_names(names).or_raise()?;
        }
        if let Some(names) = columns {
            model = model.with_columns(names).or_raise()?;
        }
        Ok(Self(model.with_metadata(metadata)))
    }

    pub fn start<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        copied(py, &[self.0.states()], self.0.start())
    }

    pub fn transitions<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        owning(py, &[self.0.states(); 2], self.0.transitions().to_dense())
    }

    fn emission(&self) -> Emission {
        Emission(self.0.emission().clone())
    }

    fn states(&self) -> Vec<String> {
        self.0.state_names().into_owned()
    }

    fn columns(&self) -> Option<&[String]> {
        self.0.columns()
    }

    fn metadata(&self) -> Option<&str> {
        self.0.metadata()
    }

    fn reordered(&self, order: &Object<'_>) -> PyResult<Self> {
        self.0.reordered(&observations::counts("order", order)?).map(Self).or_raise()
    }

    fn sorted_by(&self, keys: Option<&Object<'_>>) -> PyResult<Self> {
        let sorted = match keys {
            Some(keys) => self.0.sorted_by(Floats::new("keys", keys)?.as_slice()),
            None => self.0.reordered(&self.0.canonical_order()),
        };
        sorted.map(Self).or_raise()
    }

    fn aligned_with(&self, earlier: &Self) -> PyResult<Self> {
        self.0.aligned_with(&earlier.0).map(Self).or_raise()
    }

    fn width(&self) -> usize {
        self.0.width()
    }

    fn form(&self) -> String {
        markovite_io::form_to_json(&self.0)
    }

    fn covariates(&self) -> &[String] {
        self.0.form().covariates()
    }

    fn label_column(&self) -> Option<&str> {
        self.0.label_column()
    }

    fn with_label_column(&self, name: String) -> Self {
        Self(self.0.clone().with_label_column(Some(name)))
    }

    fn sequence_columns(&self) -> &[String] {
        self.0.sequence_columns()
    }

    fn with_sequence_columns(&self, names: Vec<String>) -> Self {
        Self(self.0.clone().with_sequence_columns(names))
    }

    fn symbols(&self) -> Option<Vec<String>> {
        markovite_io::symbols_of(&self.0).map(Cow::into_owned)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| markovite_io::save(&self.0, path)).or_raise()
    }

    fn to_json(&self) -> PyResult<String> {
        markovite_io::to_json(&self.0).or_raise()
    }

    fn to_text(&self) -> String {
        markovite_cli::model_text(&self.0)
    }

    fn to_html(&self) -> String {
        markovite_cli::model_html(&self.0)
    }

    /// See [`query::answer`].
    #[pyo3(signature = (question, values, lengths, threads=None, /))]
    fn ask<'py>(
        &self,
        question: &str,
        values: &Object<'py>,
        lengths: Option<&Object<'py>>,
        threads: Option<i64>,
    ) -> PyResult<Object<'py>> {
        let array = Array::numbers("data", values)?;
        let data = observations::data("data", &array, lengths)?;
        let inference = self.0.on(&data).or_raise()?.using(query::engine(threads)?);
        query::answer(values.py(), question, inference, &data)
    }

    /// The observations, states and lengths of sequences drawn from the model, and how many were cut.
    fn sample<'py>(
        &self,
        lengths: &Object<'py>,
        seed: u64,
    ) -> PyResult<(Object<'py>, Object<'py>, Object<'py>, usize)> {
        let py = lengths.py();
        let lengths = observations::counts("steps", lengths)?;
        let sample = py.detach(|| self.0.sample(&lengths, seed)).or_raise()?;
        let shape = [sample.states.len(), self.0.width()];
        let indices = |values| indices(py, values).into_any();
        Ok((
            owning(py, &shape, sample.values)?,
            indices(sample.states),
            indices(sample.lengths),
            sample.unfinished,
        ))
    }
}

//! Data files as observations, and answers that are too large for memory.

use std::fs::File;
use std::path::PathBuf;

use markovite::{Data, Hmm};
use markovite_io::{Answer, Files, Memory, Observations, ReadOptions, Selection};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::arrays::{Array, filled, indices};
use crate::error::{OrRaise, invalid};
use crate::family::{Family, Spec};
use crate::model::Model;
use crate::{Object, observations, query};

fn limit(memory: Option<&str>) -> PyResult<Memory> {
    memory.map_or(Ok(Memory::default()), |text| {
        text.parse().map_err(|cause: String| invalid("memory", cause))
    })
}

/// The bytes that `memory` stands for, or the default.
#[pyfunction]
pub fn memory_bytes(memory: Option<&str>) -> PyResult<usize> {
    limit(memory).map(Memory::bytes)
}

/// The observations in some files, for a model or for a fit.
#[pyclass(frozen, module = "markovite._native")]
pub struct DataFiles(pub Observations);

#[pymethods]
impl DataFiles {
    #[new]
    fn new(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        names: (Vec<String>, Vec<String>, Vec<String>, Vec<String>),
        limits: (Option<String>, Option<i64>),
        model: Option<&Model>,
        spec: Option<&Spec>,
    ) -> PyResult<Self> {
        let ((by, columns, reserved, covariates), (memory, threads)) = (names, limits);
        let (model, spec) = (model.map(|model| &model.0), spec.map(|spec| &spec.0));
        let options = ReadOptions {
            engine: query::engine(threads)?,
            memory: limit(memory.as_deref())?,
            ..ReadOptions::default()
        };
        let selection = Selection { by, columns, reserved, covariates, ..Selection::default() };
        let answer_bytes = 8 * model.map_or(1, Hmm::states);
        let files = Files { paths, options, selection, answer_bytes, ..Files::default() };
        let read = || model.map_or_else(|| files.for_fit(spec), |model| files.for_model(model));
        py.detach(read).map(Self).or_raise()
    }

    fn steps(&self) -> usize {
        self.0.steps()
    }

    fn lengths<'py>(&self, py: Python<'py>) -> Object<'py> {
        indices(py, self.0.sequences().map(|steps| steps.len()).collect()).into_any()
    }

    /// The values in memory, and the lengths if there are several sequences.
    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<(Object<'py>, Option<Object<'py>>)> {
        let data = self.0.data().or_raise()?;
        if 16 * data.rows() * data.width() > Memory::default().bytes() {
            return Err(invalid("data", "this method needs it in memory, and it is too large"));
        }
        let read = |values: &mut [f64]| {
            data.read_rows(0, values);
            Ok(())
        };
        let (values, ()) = filled(py, &[data.rows(), data.width()], read)?;
        Ok((values, (data.sequences() > 1).then(|| self.lengths(py))))
    }

    /// Each step's state in `column`, and the states' names.
    fn labels<'py>(
        &self,
        py: Python<'py>,
        column: &str,
        states: Option<Vec<String>>,
    ) -> PyResult<(Object<'py>, Vec<String>)> {
        let found = py.detach(|| self.0.labelling(column, states.as_deref())).or_raise()?;
        found.stranger.map_or(Ok(()), Err).or_raise()?;
        Ok((PyArray1::from_vec(py, found.labels).into_any(), found.states))
    }

    fn weights<'py>(&self, py: Python<'py>, column: &str) -> PyResult<Object<'py>> {
        let weights = py.detach(|| self.0.weights(column)).or_raise()?;
        Ok(PyArray1::from_vec(py, weights).into_any())
    }

    fn notes(&self) -> &[String] {
        self.0.notes()
    }

    /// The family, the names of the columns, and the symbols of a lone categorical family.
    fn choice(&self) -> (Family, Option<Vec<String>>, Option<&[String]>) {
        let columns = self.0.has_column_names().then(|| self.0.emitted_names());
        (Family(self.0.family().0.clone()), columns, self.0.symbols())
    }

    /// See [`query::answer`].
    fn ask<'py>(
        &self,
        py: Python<'py>,
        model: &Model,
        question: &str,
        threads: Option<i64>,
    ) -> PyResult<Object<'py>> {
        if !question.starts_with("score") {
            self.0.check_room(model.0.states()).or_raise()?;
        }
        let (data, engine) = (self.0.data().or_raise()?, self.0.engine(query::engine(threads)?));
        let inference = model.0.on(&data).map_err(|error| self.0.explain(error)).or_raise()?;
        query::answer_with(py, question, inference.using(engine), &data, &|error| self.raise(error))
    }
}

impl DataFiles {
    /// A bad value is placed in its file. Impossible data keeps its own exception.
    pub fn raise(&self, error: markovite::Error) -> PyErr {
        match error {
            markovite::Error::Impossible { .. } => crate::error::exception(error),
            _ => crate::error::file_exception(self.0.explain(error)),
        }
    }
}

/// Writes the answer for files or an array to the file at `out`, and returns its logarithm.
#[pyfunction]
pub fn answer_to_file<'py>(
    asked: (Bound<'py, Model>, String),
    values: &Object<'py>,
    lengths: Option<&Object<'py>>,
    limits: (Option<String>, Option<i64>),
    out: PathBuf,
) -> PyResult<f64> {
    let ((model, question), (memory, threads)) = (asked, limits);
    let question = query::by_step(&question)?;
    let (py, model) = (values.py(), &model.get().0);
    let memory = limit(memory.as_deref())?;
    let engine = memory.engine(query::engine(threads)?);
    let file = File::options().read(true).write(true).open(out)?;
    let answer = |data: &Data| {
        py.detach(|| Answer::in_file(question, (model, data, engine), memory, file)).or_raise()
    };
    if let Ok(files) = values.cast::<DataFiles>().map(Bound::get) {
        files.0.check_room(model.states()).or_raise()?;
        return answer(&files.0.data().or_raise()?)?.map_err(|error| files.raise(error));
    }
    let array = Array::numbers("data", values)?;
    answer(&observations::data("data", &array, lengths)?)?.or_raise()
}

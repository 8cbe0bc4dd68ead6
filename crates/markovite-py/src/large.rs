//! Data files as observations, and answers that are too large for memory.

use std::fs::File;
use std::path::PathBuf;

use markovite::{Data, Engine, Hmm};
use markovite_io::{
    Files, Memory, Observations, Question, ReadOptions, Selection, StoredAnswer, symbols_of,
};
use pyo3::prelude::*;

use crate::arrays::Array;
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
        names: (Vec<String>, Vec<String>),
        limits: (Option<String>, Option<i64>),
        model: Option<&Model>,
        spec: Option<&Spec>,
    ) -> PyResult<Self> {
        let ((by, columns), (memory, threads)) = (names, limits);
        let (model, spec) = (model.map(|model| &model.0), spec.map(|spec| &spec.0));
        let mut expected_names = [&by[..], &columns].concat();
        expected_names.extend_from_slice(model.and_then(Hmm::columns).unwrap_or_default());
        expected_names
            .extend(spec.iter().flat_map(|spec| [spec.observed(), spec.given()].concat()));
        let options = ReadOptions {
            expected_names,
            expected_symbols: model.and_then(symbols_of).unwrap_or_default().into_owned(),
            engine: query::engine(threads)?,
            memory: limit(memory.as_deref())?,
            ..ReadOptions::default()
        };
        let selection = Selection { by, columns, ..Selection::default() };
        let answer_bytes = 8 * model.map_or(1, Hmm::states);
        let files = Files { paths, options, selection, answer_bytes, obstacle: None };
        let read = || model.map_or_else(|| files.for_fit(spec), |model| files.for_model(model));
        py.detach(read).map(Self).or_raise()
    }

    fn steps(&self) -> usize {
        self.0.steps()
    }

    fn notes(&self) -> &[String] {
        self.0.notes()
    }

    /// The family, the names of the columns, and the symbols of a lone categorical family.
    fn choice(&self) -> (Family, Option<Vec<String>>, Option<&[String]>) {
        let columns = self.0.has_column_names().then(|| self.0.column_names());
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
    let question = match &*question {
        "viterbi" => Question::Decode,
        "smooth" => Question::Smooth,
        "filter" => Question::Filter,
        _ => return Err(invalid("memory", "the answer does not fit, and this method needs it to")),
    };
    let (py, model) = (values.py(), &model.get().0);
    let engine: Engine = limit(memory.as_deref())?.engine(query::engine(threads)?);
    let file = File::options().read(true).write(true).open(out)?;
    let answer = |data: &Data| {
        let answer = py.detach(|| StoredAnswer::new(question, (model, data, engine), Some(file)));
        answer.or_raise().map(|answer| answer.map(|answer| answer.log))
    };
    if let Ok(files) = values.cast::<DataFiles>().map(Bound::get) {
        files.0.check_room(model.states()).or_raise()?;
        return answer(&files.0.data().or_raise()?)?.map_err(|error| files.raise(error));
    }
    let array = Array::numbers("data", values)?;
    answer(&observations::data("data", &array, lengths)?)?.or_raise()
}

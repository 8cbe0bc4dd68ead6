//! The queries beyond scoring, decoding, smoothing and filtering.

use markovite::{Hmm, Scale, TableOptions};
use numpy::PyArray1;
use numpy::prelude::*;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::arrays::{Array, Floats, filled, indices, owning};
use crate::error::OrRaise;
use crate::model::Model;
use crate::query::{engine, released};
use crate::{Object, observations};

/// Answers `question`, which takes `detail`, as `python/markovite/_queries.py` expects.
#[pyfunction]
pub fn ask_further<'py>(
    model: &Model,
    question: &str,
    detail: &Object<'py>,
    values: &Object<'py>,
    lengths: Option<&Object<'py>>,
    threads: Option<i64>,
) -> PyResult<Object<'py>> {
    let (py, model, array) = (values.py(), &model.0, Array::numbers("data", values)?);
    let data = &observations::data("data", &array, lengths)?;
    let engine = engine(threads)?;
    let inference = model.on(data).or_raise()?.using(engine);
    let (rows, states) = (data.rows(), model.states());
    let cells = rows * states;
    let options = || -> PyResult<_> {
        let scale = detail.extract::<String>()?.parse::<Scale>().or_raise()?;
        Ok(TableOptions { scale, message: None, engine })
    };
    match question {
        "forward" | "backward" => {
            let table =
                if question == "forward" { Hmm::forward_table } else { Hmm::backward_table };
            let options = options()?;
            let table = released(py, cells, || table(model, data, options)).or_raise()?;
            owning(py, &[rows, table.len() / rows], table)
        }
        "viterbi" => {
            let options = options()?;
            let table = released(py, cells, || model.viterbi_table(data, options)).or_raise()?;
            let shape = [rows, table.values.len() / rows];
            let pointers = PyArray1::from_vec(py, table.pointers).reshape(shape)?;
            (owning(py, &shape, table.values)?, pointers).into_bound_py_any(py)
        }
        "pairwise" => {
            let write = |pairs: &mut [f64]| {
                released(py, cells, || inference.pairwise_into(pairs)).or_raise()
            };
            Ok(filled(py, &[rows - data.sequences(), states, states], write)?.0)
        }
        "counts" => {
            let counts = released(py, cells, || inference.counts()).or_raise()?;
            let moves = owning(py, &[states; 2], counts.transitions)?;
            (owning(py, &[states], counts.starts)?, owning(py, &[states], counts.visits)?, moves)
                .into_bound_py_any(py)
        }
        "best" => {
            let count = detail.extract()?;
            let best = py.detach(|| inference.best_paths(count)).or_raise()?;
            let pair = |one: markovite::Decoded| (indices(py, one.path), one.log_probability);
            let lists =
                best.into_iter().map(|paths| paths.into_iter().map(pair).collect::<Vec<_>>());
            lists.collect::<Vec<_>>().into_bound_py_any(py)
        }
        "draws" => {
            let (count, seed): (usize, u64) = detail.extract()?;
            let draw = |paths: &mut [isize]| {
                let paths = bytemuck::cast_slice_mut(paths);
                released(py, cells * count, || inference.sample_paths_into(seed, paths)).or_raise()
            };
            Ok(filled(py, &[count, rows], draw)?.0)
        }
        "path" => {
            let path = observations::counts("path", detail)?;
            released(py, cells, || inference.path_log_probability(&path))
                .or_raise()?
                .into_bound_py_any(py)
        }
        "origins" => {
            let origins = py.detach(|| model.origins(data, &inference.decode()?.path));
            origins.or_raise()?.into_bound_py_any(py)
        }
        _ => Err(crate::error::invalid("question", format!("there is no {question:?}"))),
    }
}

/// One forward or backward step.
#[pyfunction]
pub fn step_message<'py>(
    model: &Model,
    forward: bool,
    message: Option<&Object<'py>>,
    observation: &Object<'py>,
    scale: &str,
) -> PyResult<Object<'py>> {
    let (py, observation) = (observation.py(), Floats::new("observation", observation)?);
    let message = message.map(|message| Floats::new("message", message)).transpose()?;
    let step = if forward { Hmm::forward_step } else { Hmm::backward_step };
    let (message, scale) =
        (message.as_ref().map(Floats::as_slice), scale.parse::<Scale>().or_raise()?);
    let next = step(&model.0, message, observation.as_slice(), scale).or_raise()?;
    owning(py, &[next.len()], next)
}

#[pyfunction]
pub fn message_names(model: &Model) -> PyResult<Vec<String>> {
    model.0.message_names().or_raise()
}

//! The questions that models and bare tables share.

use markovite::{Data, Engine, Inference, Tables};
use markovite_io::{PathQuestion, Question, TableQuestion};
use pyo3::IntoPyObjectExt;
use pyo3::marker::Ungil;
use pyo3::prelude::*;

use crate::arrays::{Array, Floats, filled, owning};
use crate::error::{OrRaise, invalid};
use crate::observations;

/// Below this many steps x states, taking the interpreter back could cost more than the work.
const BRIEF: usize = 1024;

/// Runs `work`, with the interpreter released unless the work is brief.
pub fn released<T: Ungil>(py: Python<'_>, cells: usize, work: impl FnOnce() -> T + Ungil) -> T {
    if cells < BRIEF && !crate::law::may_call_python() { work() } else { py.detach(work) }
}

pub fn engine(threads: Option<i64>) -> PyResult<Engine> {
    match threads {
        None => Ok(Engine::default()),
        Some(count @ 1..) => Ok(Engine::default().with_threads(count as usize)),
        Some(count) => Err(invalid("threads", format!("{count} is not a count from 1"))),
    }
}

/// The question of this name, if its answer has something for each step.
pub fn by_step(question: &str) -> PyResult<Question> {
    let (name, steps) = question.split_once('=').unwrap_or((question, ""));
    Ok(match (name, steps.parse()) {
        ("viterbi", _) => Question::Path(PathQuestion::Likeliest),
        ("map", _) => Question::Path(PathQuestion::EachLikeliest),
        ("min_run", Ok(least)) => Question::Path(PathQuestion::MinRun(least)),
        ("smooth", _) => Question::Table(TableQuestion::Smooth),
        ("filter", _) => Question::Table(TableQuestion::Filter),
        ("lag", Ok(lag)) => Question::Table(TableQuestion::Lag(lag)),
        _ => return Err(invalid("question", format!("there is no {question:?}"))),
    })
}

/// `score` gives a float, `score_each` an array, and the others (a logarithm, an array).
/// That of `moves` is the expected count of each transition that can happen, row by row.
pub fn answer<'py>(
    py: Python<'py>,
    question: &str,
    inference: Inference<'_>,
    data: &Data<'_>,
) -> PyResult<Bound<'py, PyAny>> {
    answer_with(py, question, inference, data, &crate::error::exception)
}

/// The same, with the exception that `raise` makes of any error.
pub fn answer_with<'py>(
    py: Python<'py>,
    question: &str,
    inference: Inference<'_>,
    data: &Data<'_>,
    raise: &dyn Fn(markovite::Error) -> PyErr,
) -> PyResult<Bound<'py, PyAny>> {
    let (rows, states) = (data.rows(), inference.states());
    let cells = rows * states;
    let (array, log) = match question {
        "score" => {
            return released(py, cells, || inference.score()).map_err(raise)?.into_bound_py_any(py);
        }
        "score_each" => {
            let scores = released(py, cells, || inference.score_each()).map_err(raise)?;
            return owning(py, &[scores.len()], scores);
        }
        "statistics" => {
            let statistics = released(py, cells, || inference.statistics()).map_err(raise)?;
            return crate::shard::statistics_out(py, statistics);
        }
        "moves" => {
            let counts = released(py, cells, || inference.statistics()).map_err(raise)?;
            (owning(py, &[counts.transitions.len()], counts.transitions)?, counts.log_likelihood)
        }
        _ => match by_step(question)? {
            Question::Path(question) => filled(py, &[rows], |path: &mut [isize]| {
                let path = bytemuck::cast_slice_mut(path);
                released(py, cells, || question.write(&inference, path)).map_err(raise)
            })?,
            Question::Table(question) => filled(py, &[rows, states], |table: &mut [f64]| {
                released(py, cells, || question.write(&inference, table)).map_err(raise)
            })?,
        },
    };
    (log, array).into_bound_py_any(py)
}

/// Answers `question` about a user's own scores.
#[pyfunction]
#[pyo3(signature = (question, log_start, log_transitions, log_scores, lengths, threads=None))]
pub fn ask_tables<'py>(
    question: &str,
    log_start: &Bound<'py, PyAny>,
    log_transitions: &Bound<'py, PyAny>,
    log_scores: &Bound<'py, PyAny>,
    lengths: Option<&Bound<'py, PyAny>>,
    threads: Option<i64>,
) -> PyResult<Bound<'py, PyAny>> {
    let start = Floats::new("log_start", log_start)?;
    let moves = Floats::new("log_transitions", log_transitions)?;
    let &[states] = start.shape() else { return Err(start.misshapen("(states,)")) };
    let tables = match *moves.shape() {
        [steps, _, _] => {
            Tables::per_step(start.as_slice(), moves.shaped(&[steps, states, states])?)
        }
        _ => Tables::new(start.as_slice(), moves.shaped(&[states, states])?),
    }
    .or_raise()?;
    let scores = Array::numbers("log_scores", log_scores)?;
    let data = observations::data("log_scores", &scores, lengths)?;
    let inference = tables.on(&data).or_raise()?.using(engine(threads)?);
    answer(log_start.py(), question, inference, &data)
}

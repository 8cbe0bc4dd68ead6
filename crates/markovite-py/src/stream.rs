//! The streams. If a block has a fault, the exception's `answers` has those of the rows before it.

use markovite::{Data, FilterState};
use pyo3::prelude::*;
use pyo3::types::PyFloat;

use crate::arrays::{Array, Floats, copied, filled, indices, owning};
use crate::error::{OrRaise, exception, invalid};
use crate::model::Model;
use crate::query::{engine, released};
use crate::{Object, observations};

// Python aligns an object to 16 bytes, and no more, so a stream must keep its vectors elsewhere.
const _: () = assert!(align_of::<(Filter, FixedLag, OnlineViterbi)>() <= 16);

/// Runs `push` on one observation, without an array if it is a lone number.
fn with_row<T>(observation: &Object<'_>, push: impl FnOnce(&[f64]) -> PyResult<T>) -> PyResult<T> {
    match observation.cast::<PyFloat>() {
        Ok(number) => push(&[number.value()]),
        Err(_) => push(Floats::new("observation", observation)?.as_slice()),
    }
}

fn given_width(model: &Model) -> usize {
    model.0.width() - model.0.emission().kind().lags().len()
}

fn block<'a>(array: &'a Array<'_>, width: usize) -> PyResult<Data<'a>> {
    let data = observations::data("data", array, None)?;
    if data.width() != width {
        let cause = format!("it has {} columns, but the model describes {width}", data.width());
        return Err(invalid("data", cause));
    }
    Ok(data)
}

fn answered<'py>(outcome: markovite::Result<()>, answers: Object<'py>) -> PyResult<Object<'py>> {
    let Err(error) = outcome.map_err(exception) else { return Ok(answers) };
    error.value(answers.py()).setattr("answers", &answers)?;
    Err(error)
}

/// The steps, the log-likelihood, the predicted probabilities, whether those are logarithms, and the
/// recent rows.
type State = (usize, f64, Vec<f64>, bool, Vec<f64>);

#[pyclass(module = "markovite._native")]
pub struct Filter {
    filter: markovite::Filter,
    states: usize,
    width: usize,
}

#[pymethods]
impl Filter {
    #[new]
    fn new(model: &Model, state: Option<State>, threads: Option<i64>) -> PyResult<Self> {
        let mut filter = markovite::Filter::using(model.0.clone(), engine(threads)?);
        if let Some((steps, log_likelihood, predicted, in_logs, recent)) = state {
            filter
                .resume(&FilterState { steps, log_likelihood, predicted, in_logs, recent })
                .or_raise()?;
        }
        Ok(Self { filter, states: model.0.states(), width: given_width(model) })
    }

    fn push<'py>(&mut self, observation: &Object<'py>) -> PyResult<Object<'py>> {
        with_row(observation, |row| {
            copied(observation.py(), &[self.states], self.filter.push(row).or_raise()?)
        })
    }

    fn extend<'py>(&mut self, values: &Object<'py>) -> PyResult<Object<'py>> {
        let (py, array) = (values.py(), Array::numbers("data", values)?);
        let (data, before) = (block(&array, self.width)?, self.filter.steps());
        let (table, outcome) = filled(py, &[data.rows(), self.states], |table: &mut [f64]| {
            Ok(released(py, table.len(), || self.filter.extend(data.values(), table)))
        })?;
        if outcome.is_ok() {
            return Ok(table);
        }
        let taken = pyo3::types::PySlice::new(py, 0, (self.filter.steps() - before) as isize, 1);
        answered(outcome, table.get_item(taken)?.call_method0("copy")?)
    }

    fn steps(&self) -> usize {
        self.filter.steps()
    }

    fn state(&self) -> State {
        let FilterState { steps, log_likelihood, predicted, in_logs, recent } = self.filter.state();
        (steps, log_likelihood, predicted, in_logs, recent)
    }
}

#[pyclass(module = "markovite._native")]
pub struct FixedLag {
    smoother: markovite::FixedLag,
    states: usize,
    width: usize,
}

#[pymethods]
impl FixedLag {
    #[new]
    fn new(model: &Model, lag: usize) -> PyResult<Self> {
        let smoother = markovite::FixedLag::new(model.0.clone(), lag).or_raise()?;
        Ok(Self { smoother, states: model.0.states(), width: given_width(model) })
    }

    fn push<'py>(&mut self, observation: &Object<'py>) -> PyResult<Option<Object<'py>>> {
        with_row(observation, |row| {
            let answer = self.smoother.push(row).or_raise()?;
            answer.map(|answer| copied(observation.py(), &[self.states], answer)).transpose()
        })
    }

    fn extend<'py>(&mut self, values: &Object<'py>) -> PyResult<Object<'py>> {
        let (py, array, mut table) = (values.py(), Array::numbers("data", values)?, Vec::new());
        let data = block(&array, self.width)?;
        let outcome = released(py, data.rows() * self.states, || {
            self.smoother.extend(data.values(), &mut table)
        });
        answered(outcome, owning(py, &[table.len() / self.states, self.states], table)?)
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<Object<'py>> {
        let mut table = Vec::new();
        self.smoother.finish(&mut table).or_raise()?;
        owning(py, &[table.len() / self.states, self.states], table)
    }

    fn steps(&self) -> usize {
        self.smoother.steps()
    }

    fn log_likelihood(&self) -> f64 {
        self.smoother.log_likelihood()
    }
}

#[pyclass(module = "markovite._native")]
pub struct OnlineViterbi {
    decoder: markovite::OnlineViterbi,
    width: usize,
}

#[pymethods]
impl OnlineViterbi {
    #[new]
    fn new(model: &Model, hold: Option<usize>) -> PyResult<Self> {
        let decoder = markovite::OnlineViterbi::new(model.0.clone(), hold).or_raise()?;
        Ok(Self { decoder, width: given_width(model) })
    }

    fn push(&mut self, observation: &Object<'_>) -> PyResult<Vec<usize>> {
        with_row(observation, |row| Ok(self.decoder.push(row).or_raise()?.to_vec()))
    }

    fn extend<'py>(&mut self, values: &Object<'py>) -> PyResult<Object<'py>> {
        let (py, array, mut path) = (values.py(), Array::numbers("data", values)?, Vec::new());
        let data = block(&array, self.width)?;
        let outcome =
            released(py, 4 * data.rows(), || self.decoder.extend(data.values(), &mut path));
        answered(outcome, indices(py, path).into_any())
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<(Object<'py>, f64)> {
        let mut path = Vec::new();
        let log_probability = self.decoder.finish(&mut path).or_raise()?;
        Ok((indices(py, path).into_any(), log_probability))
    }

    fn steps(&self) -> usize {
        self.decoder.steps()
    }

    fn undecided(&self) -> usize {
        self.decoder.undecided()
    }
}

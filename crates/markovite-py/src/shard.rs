//! What a worker does with its part of the data.

use std::path::PathBuf;

use markovite::{ColumnSummary, Data, Hmm, Parcel, Statistics, Summary, Values};
use markovite_io::{Files, Selection};
use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Array, Floats, copied, owning};
use crate::error::OrRaise;
use crate::family::Spec;
use crate::model::Model;
use crate::{Object, observations, query};

/// A [`Parcel`]'s words and numbers, and its form and number of states unless it is plain.
type Packed<'py> = (Vec<String>, Object<'py>, Option<(String, usize)>);

/// A [`ColumnSummary`]'s fields.
pub type Column = (usize, f64, f64, [usize; 2], f64, f64);

pub fn pack<'py>(py: Python<'py>, model: &Hmm) -> PyResult<Packed<'py>> {
    let Parcel { words, numbers, .. } = Parcel::of(model);
    let form = (!model.is_plain()).then(|| (markovite_io::form_to_json(model), model.states()));
    Ok((words, owning(py, &[numbers.len()], numbers)?, form))
}

fn unpack((words, numbers, form): Packed<'_>) -> PyResult<Hmm> {
    let form = form.map(|(text, states)| markovite_io::form_from_json(&text, states));
    let form = form.transpose().or_raise()?.unwrap_or_default();
    Parcel { words, numbers: Floats::new("parcel", &numbers)?.as_slice().into(), form }
        .open()
        .or_raise()
}

/// The log-likelihood, and the four arrays.
pub fn statistics_out(py: Python<'_>, statistics: Statistics) -> PyResult<Object<'_>> {
    let Statistics { log_likelihood, start, visits, transitions, emission } = statistics;
    let [start, visits, transitions, emission] =
        [start, visits, transitions, emission].map(|sums| PyArray1::from_vec(py, sums));
    (log_likelihood, start, visits, transitions, emission).into_bound_py_any(py)
}

pub fn statistics_in(fields: &Object<'_>) -> PyResult<Statistics> {
    let sums = |at: usize| -> PyResult<Vec<f64>> {
        Ok(Floats::new("statistics", &fields.get_item(at)?)?.as_slice().into())
    };
    Ok(Statistics {
        log_likelihood: fields.get_item(0)?.extract()?,
        start: sums(1)?,
        visits: sums(2)?,
        transitions: sums(3)?,
        emission: sums(4)?,
    })
}

/// Answers `question` about a shard: its values, its lengths, and whether its bytes are codes of
/// which the greatest is a missing symbol. `given` is a packed model, or what the question needs.
#[pyfunction]
pub fn ask_shard<'py>(
    question: &str,
    given: &Object<'py>,
    shard: (Object<'py>, Object<'py>, bool),
    threads: Option<i64>,
) -> PyResult<Object<'py>> {
    let (py, array) = (given.py(), Array::numbers("data", &shard.0)?);
    let mut data = observations::data("data", &array, Some(&shard.1))?;
    if let (Values::U8(codes), true) = (data.values(), shard.2) {
        let lengths = observations::counts("lengths", &shard.1)?;
        data = Data::new(Values::Codes(codes), data.width())
            .or_raise()?
            .with_lengths(&lengths)
            .or_raise()?;
    }
    match question {
        "summary" => {
            let Summary { rows, columns } = py.detach(|| Summary::of(&data));
            let fields = |&ColumnSummary { count, least, greatest, extremes, mean, variance }: &_| -> Column {
                (count, least, greatest, extremes, mean, variance)
            };
            (rows, columns.iter().map(fields).collect::<Vec<_>>()).into_bound_py_any(py)
        }
        "distinct" => {
            let enough = given.extract()?;
            py.detach(|| Summary::distinct_rows(&data, enough)).into_bound_py_any(py)
        }
        "rows" => {
            let mut values = Vec::new();
            for (first, end) in given.extract::<Vec<(usize, usize)>>()? {
                let done = values.len();
                values.resize(done + (end - first) * data.width(), 0.0);
                data.read_rows(first, &mut values[done..]);
            }
            owning(py, &[values.len() / data.width(), data.width()], values)
        }
        _ => {
            let model = unpack(given.extract()?)?;
            let inference = model.on(&data).or_raise()?.using(query::engine(threads)?);
            match question {
                "stay" => py.detach(|| inference.longest_stay()).or_raise()?.into_bound_py_any(py),
                _ => query::answer(py, question, inference, &data),
            }
        }
    }
}

/// Reads a file as the command does: for `model`, or else to fit the family that `spec` asks for.
#[pyfunction]
pub fn read_shard<'py>(
    py: Python<'py>,
    path: PathBuf,
    names: (Vec<String>, Vec<String>, Vec<String>),
    model: Option<&Model>,
    spec: Option<&Spec>,
) -> PyResult<Bound<'py, PyDict>> {
    let (by, columns, covariates) = names;
    let selection = Selection { by, columns, covariates, ..Selection::default() };
    let (paths, obstacle) = (vec![path], Some("a fit on a cluster"));
    let files = Files { paths, selection, obstacle, ..Files::default() };
    let read = || match model {
        Some(model) => files.for_model(&model.0),
        None => files.for_fit(spec.map(|spec| &spec.0)),
    };
    let found = py.detach(read).or_raise()?;
    let (data, family) = (found.data().or_raise()?, found.family().0);
    let (values, coded) = match data.values() {
        Values::Codes(codes) => (PyArray1::from_slice(py, codes).into_any(), true),
        Values::F64(values) => (copied(py, &[values.len()], values)?, false),
        _ => unreachable!("a file is read as floats or codes"),
    };
    let lengths = found.sequences().map(|steps| steps.len() as isize);
    let symbols = (0..data.width()).map(|column| found.column_symbols(column));
    let names = found.emitted_names();
    let shard = PyDict::new(py);
    shard.set_item("values", values.call_method1("reshape", (data.rows(), data.width()))?)?;
    shard.set_item("lengths", PyArray1::from_iter(py, lengths))?;
    shard.set_item("coded", coded)?;
    shard.set_item("symbols", symbols.collect::<Vec<_>>())?;
    shard.set_item("places", family.without_lags((0..names.len()).collect()))?;
    shard.set_item("columns", family.without_lags(names))?;
    shard.set_item("named", found.has_column_names())?;
    shard.set_item("family", family.names())?;
    Ok(shard)
}

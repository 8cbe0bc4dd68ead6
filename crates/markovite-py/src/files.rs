//! The model file, the command line, and the choices that they make for a table.

use std::ffi::OsString;
use std::path::PathBuf;

use markovite::{ColumnKind, Values};
use markovite_io::names::{did_you_mean, folded, listed, quoted};
use markovite_io::{Format, Observations, ReadOptions, Selection, Source, Table, suggest_family};
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::error::{OrRaise, invalid};
use crate::family::Spec;
use crate::model::Model;
use crate::observations;

#[pyfunction]
pub fn load(py: Python<'_>, path: PathBuf) -> PyResult<Model> {
    py.detach(|| markovite_io::load(path)).map(Model).or_raise()
}

#[pyfunction]
pub fn from_json(py: Python<'_>, text: &str) -> PyResult<Model> {
    py.detach(|| markovite_io::from_json(text)).map(Model).or_raise()
}

/// Runs a command line, and returns its exit code.
#[pyfunction]
pub fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| markovite_cli::run(arguments))
}

/// The index of `name` among `names`, in any letter case and spacing if it is not there as typed.
#[pyfunction]
pub fn find_name(noun: &str, name: &str, names: Vec<String>) -> PyResult<usize> {
    let among = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..names.len()).filter(|&at| test(&names[at])).collect()
    };
    let mut found = among(&|other| other == name);
    if found.is_empty() {
        let loose = folded(name);
        found = among(&|other| folded(other) == loose);
    }
    match found[..] {
        [at] => Ok(at),
        [] => Err(invalid(noun, unknown_name(name, names))),
        _ => Err(invalid(noun, format!("more than one is called {}", quoted(name)))),
    }
}

/// A clause that says that `name` is not among `names`, and what is.
#[pyfunction]
pub fn unknown_name(name: &str, names: Vec<String>) -> String {
    let hint = did_you_mean(name, &names).unwrap_or_else(|| format!(" among {}", listed(&names)));
    format!("there is no {}{hint}", quoted(name))
}

/// The columns that the command line would model in this table.
#[pyfunction]
pub fn choose_columns(csv: String, spec: Option<&Spec>) -> PyResult<Vec<String>> {
    let options = ReadOptions {
        format: Some(Format::Csv),
        delimiter: Some(markovite_io::Delimiter::Byte(b',')),
        header: Some(true),
        ..ReadOptions::default()
    };
    let table =
        Table::read(Source::new("data", csv.into_bytes()).or_raise()?, &options).or_raise()?;
    let selection = Selection { file_order: true, ..Selection::default() };
    let chosen =
        Observations::for_fit(vec![table], &selection, spec.map(|spec| &spec.0)).or_raise()?;
    let kinds = chosen.family().0.columns(chosen.column_names().len());
    let modelled =
        chosen.column_names().into_iter().zip(kinds).filter(|pair| pair.1 != ColumnKind::Given);
    Ok(modelled.map(|pair| pair.0).collect())
}

/// The name of the family that the command line would choose for these numbers.
#[pyfunction]
pub fn choose_family(values: &Bound<'_, PyAny>) -> PyResult<&'static str> {
    /// Enough to judge by, where judging needs a converted copy.
    const MOST_VALUES: usize = 1 << 22;
    let array = Array::numbers("data", values)?;
    let data = observations::data("data", &array, None)?;
    let width = data.width();
    if let Values::F64(values) = data.values() {
        return Ok(suggest_family(values, width).0);
    }
    let mut first = vec![0.0; data.rows().min(MOST_VALUES.div_ceil(width)) * width];
    data.read_rows(0, &mut first);
    Ok(suggest_family(&first, width).0)
}

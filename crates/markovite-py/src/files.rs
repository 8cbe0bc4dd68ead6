//! The model file, and the command line.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

use crate::error::OrRaise;
use crate::model::Model;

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

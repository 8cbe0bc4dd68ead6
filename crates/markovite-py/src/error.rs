//! The core's errors as Python exceptions.

use std::fmt::Display;

use markovite::Error;
use pyo3::exceptions::PyValueError;
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(markovite._errors, ImpossibleDataError);

pub fn invalid(place: &str, cause: impl Display) -> PyErr {
    PyValueError::new_err(format!("{place}: {cause}"))
}

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Impossible { sequence, position, row } => {
            ImpossibleDataError::new_err((message, sequence, position, row))
        }
        _ => PyValueError::new_err(message),
    }
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for markovite::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(exception)
    }
}

impl<T> OrRaise<T> for markovite_io::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(file_exception)
    }
}

pub fn file_exception(error: markovite_io::Error) -> PyErr {
    match &error {
        markovite_io::Error::Io { source, .. } => {
            std::io::Error::new(source.kind(), error.to_string()).into()
        }
        markovite_io::Error::Invalid { .. } => PyValueError::new_err(error.to_string()),
    }
}

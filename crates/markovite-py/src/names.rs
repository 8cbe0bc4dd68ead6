//! Finding what a user has named.

use markovite_io::names::{did_you_mean, folded, listed, quoted};
use pyo3::prelude::*;

use crate::error::invalid;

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

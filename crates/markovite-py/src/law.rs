//! A user's own family, written in Python.

use std::sync::atomic::{AtomicBool, Ordering};

use markovite::{Domain, OwnLaw, Range};
use pyo3::prelude::*;

use crate::Object;
use crate::arrays::{Floats, copied};
use crate::error::{OrRaise, invalid};

static ANY: AtomicBool = AtomicBool::new(false);

/// Whether the core's threads may need the interpreter, so that no caller may keep it.
pub fn may_call_python() -> bool {
    ANY.load(Ordering::Relaxed)
}

struct PythonLaw {
    name: String,
    parameters: Vec<(String, Range)>,
    support: Domain,
    /// Takes a method's name and arrays, and returns an array: see `markovite._own`.
    call: Py<PyAny>,
}

impl PythonLaw {
    /// An exception is printed and gives no numbers, which the core turns into an error.
    fn call(&self, method: &str, arrays: &[&[f64]]) -> Vec<f64> {
        Python::attach(|py| {
            let attempt = || {
                let arrays = arrays.iter().map(|array| copied(py, &[array.len()], array));
                let result =
                    self.call.bind(py).call1((method, arrays.collect::<PyResult<Vec<_>>>()?))?;
                Ok(Floats::new("result", &result)?.as_slice().to_vec())
            };
            attempt().unwrap_or_else(|error: PyErr| {
                error.write_unraisable(py, None);
                Vec::new()
            })
        })
    }

    fn one(&self, method: &str, arrays: &[&[f64]]) -> f64 {
        self.call(method, arrays).first().copied().unwrap_or(f64::NAN)
    }
}

impl OwnLaw for PythonLaw {
    fn name(&self) -> &str {
        &self.name
    }

    fn parameters(&self) -> Vec<(String, Range)> {
        self.parameters.clone()
    }

    fn support(&self) -> Domain {
        self.support
    }

    fn log_density(&self, x: f64, p: &[f64]) -> f64 {
        self.one("log_density", &[p, &[x]])
    }

    fn statistics(&self, x: f64, p: &[f64]) -> Vec<f64> {
        self.call("statistics", &[p, &[x], &[1.0]])
    }

    fn estimate(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
        self.call("estimate", &[p, means])
    }

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
        self.call("gradient", &[p, means])
    }

    fn cdf(&self, x: f64, p: &[f64]) -> f64 {
        self.one("cdf", &[p, &[x]])
    }

    fn mean(&self, p: &[f64]) -> f64 {
        self.one("mean", &[p])
    }

    fn quantile(&self, share: f64, p: &[f64]) -> f64 {
        self.one("quantile", &[p, &[share]])
    }

    fn log_densities(&self, values: &[f64], states: &[Vec<f64>]) -> Vec<f64> {
        self.call("log_density", &[&states.concat(), values])
    }

    fn weighted_sums(&self, values: &[f64], weights: &[f64], states: &[Vec<f64>]) -> Vec<f64> {
        self.call("statistics", &[&states.concat(), values, weights])
    }
}

fn choice<T: Copy>(place: &str, word: &str, choices: &[(&str, T)]) -> PyResult<T> {
    let names = || choices.iter().map(|choice| choice.0.to_owned()).collect();
    let found = choices.iter().find(|choice| choice.0 == word);
    found
        .map(|choice| choice.1)
        .ok_or_else(|| invalid(place, crate::names::unknown_name(word, names())))
}

#[pyfunction]
pub fn register_law(
    name: String,
    parameters: Vec<(String, String)>,
    support: &str,
    call: Object<'_>,
) -> PyResult<()> {
    let ranges = [
        ("real", Range::Real),
        ("scale", Range::Positive),
        ("shape", Range::Shape),
        ("rate", Range::Rate),
        ("probability", Range::Probability),
        ("angle", Range::Angle),
    ];
    let domains = [
        ("reals", Domain::Reals),
        ("positive", Domain::Positive),
        ("non-negative", Domain::NonNegative),
        ("fractions", Domain::Fractions),
        ("angles", Domain::Angles),
        ("binary", Domain::Binary),
        ("counts", Domain::Counts),
    ];
    let ranged = |(key, range): (String, String)| Ok((key, choice("parameters", &range, &ranges)?));
    let parameters = parameters.into_iter().map(ranged).collect::<PyResult<_>>()?;
    let support = choice("support", support, &domains)?;
    ANY.store(true, Ordering::Relaxed);
    markovite::register(PythonLaw { name, parameters, support, call: call.unbind() }).or_raise()
}

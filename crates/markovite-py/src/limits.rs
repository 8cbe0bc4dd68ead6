//! Limits on long jobs, under which Ctrl-C stops the work too.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use markovite_plan::Limits;
use pyo3::prelude::*;

use crate::error::invalid;

/// The limits of one job, and the exception of the signal that stopped it.
pub struct Watch {
    pub limits: Limits,
    signal: Arc<Mutex<Option<PyErr>>>,
}

impl Watch {
    pub fn new(seconds: Option<f64>, mebibytes: Option<f64>) -> PyResult<Self> {
        let time = seconds
            .filter(|&seconds| seconds != f64::INFINITY)
            .map(Duration::try_from_secs_f64)
            .transpose();
        let mut limits = Limits {
            time: time.map_err(|cause| invalid("time_limit", cause))?,
            ..Limits::default()
        };
        match mebibytes {
            Some(size) if size >= 0.0 => limits.memory = (size * f64::from(1 << 20)) as usize,
            Some(size) => {
                return Err(invalid(
                    "memory_limit",
                    format!("expected a size in MiB, found {size}"),
                ));
            }
            None => {}
        }
        let signal = Arc::new(Mutex::new(None));
        let slot = signal.clone();
        limits.interrupt = Some(Arc::new(move || {
            let raised = Python::attach(|py| py.check_signals()).err();
            raised.map(|raised| slot.lock().map(|mut slot| *slot = Some(raised))).is_some()
        }));
        Ok(Self { limits, signal })
    }

    /// The signal's exception if there was one, and otherwise `error`.
    pub fn raise(&self, error: PyErr) -> PyErr {
        self.signal.lock().ok().and_then(|mut slot| slot.take()).unwrap_or(error)
    }
}

//! Online EM. Python holds the model and the memory as plain values, so that they pickle.

use markovite::{OnlineEm, OnlineMemory};
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::error::OrRaise;
use crate::model::Model;
use crate::shard::{statistics_in, statistics_out};
use crate::{Object, observations, options, query};

type Memory<'py> = (Object<'py>, usize, [Vec<f64>; 4]);

/// The batch's log-likelihood, the next model and the next memory. The settings are `continuous`,
/// `half_life`, `freeze` and `threads`.
#[pyfunction]
pub fn partial_fit<'py>(
    model: &Model,
    memory: Option<Memory<'py>>,
    values: &Object<'py>,
    lengths: Option<&Object<'py>>,
    settings: (bool, Option<f64>, Vec<String>, Option<i64>),
) -> PyResult<(f64, Model, Memory<'py>)> {
    let (py, model) = (values.py(), model.0.clone());
    let learner = match memory {
        None => OnlineEm::new(model),
        Some((statistics, steps, [locations, pending, entering, expected])) => {
            let statistics = statistics_in(&statistics)?;
            OnlineEm::resume(
                model,
                OnlineMemory { statistics, locations, steps, pending, entering, expected },
            )
        }
    };
    let mut learner = learner.or_raise()?;
    (learner.continuous, learner.half_life) = (settings.0, settings.1);
    (learner.frozen, learner.engine) = (options::frozen(&settings.2)?, query::engine(settings.3)?);
    let array = Array::numbers("data", values)?;
    let data = observations::data("data", &array, lengths)?;
    let log_likelihood = py.detach(|| learner.partial_fit(&data)).or_raise()?;
    let OnlineMemory { statistics, locations, steps, pending, entering, expected } =
        learner.memory().clone();
    let memory = (statistics_out(py, statistics)?, steps, [locations, pending, entering, expected]);
    Ok((log_likelihood, Model(learner.model().clone()), memory))
}

//! Tables for hooks, and samples.

use markovite::hmmlearn::{self, Chain, Emitter, Stream};
use markovite::{Tables, Transitions};
use pyo3::prelude::*;

use super::{EmissionAttributes, GivenEmission, renamed};
use crate::arrays::{Array, Floats, filled, owning};
use crate::error::{OrRaise, exception, invalid};
use crate::query::released;
use crate::{Object, observations};

/// The log-likelihood of each row in each state.
#[pyfunction]
#[pyo3(signature = (given, values, /))]
pub fn log_densities<'py>(
    given: GivenEmission<'py>,
    values: &Object<'py>,
) -> PyResult<Object<'py>> {
    let (py, emission) = (values.py(), EmissionAttributes::borrow(&given)?.build()?);
    let rows = Floats::new("X", values)?;
    let steps = rows.shape().first().copied().unwrap_or(0);
    let rows = rows.shaped(&[steps, emission.width()])?;
    let write = |table: &mut [f64]| {
        released(py, table.len(), || hmmlearn::log_densities(&emission, rows, table)).or_raise()
    };
    Ok(filled(py, &[steps, emission.states()], write)?.0)
}

/// One sequence's forward or backward table, in logarithms.
#[pyfunction]
#[pyo3(signature = (forward, log_start, log_transitions, log_scores, /))]
pub fn log_lattice<'py>(
    forward: bool,
    log_start: &Object<'py>,
    log_transitions: &Object<'py>,
    log_scores: &Object<'py>,
) -> PyResult<Object<'py>> {
    let (start, moves) =
        (Floats::new("startprob", log_start)?, Floats::new("transmat", log_transitions)?);
    let (py, scores) = (log_start.py(), Array::numbers("frameprob", log_scores)?);
    let chain = Tables::new(start.as_slice(), moves.as_slice()).or_raise()?;
    let data = observations::data("frameprob", &scores, None)?;
    let inference = chain.on(&data).or_raise()?;
    let write = |table: &mut [f64]| {
        released(py, table.len(), || hmmlearn::log_lattice(&inference, forward, table)).or_raise()
    };
    Ok(filled(py, &[data.rows(), data.width()], write)?.0)
}

#[pyfunction]
#[pyo3(signature = (transitions, /))]
pub fn long_run<'py>(transitions: &Object<'py>) -> PyResult<Object<'py>> {
    let moves = Floats::new("transmat_", transitions)?;
    let states = moves.shape().first().copied().unwrap_or(0);
    let shares =
        Transitions::new(states, moves.shaped(&[states; 2])?).and_then(hmmlearn::stationary);
    owning(transitions.py(), &[states], shares.map_err(|error| exception(renamed(error, "")))?)
}

/// The kind of an [`Emitter`]; its table, or its means; its trials, or its weights and factors.
type GivenEmitter<'py> = (String, Object<'py>, Option<Object<'py>>, Option<Object<'py>>);

/// The observations and the states of a sample, and the spare normal number. `uniforms(count)`
/// continues the stream.
#[pyfunction]
#[pyo3(signature = (chain, emitter, steps, uniforms, spare, /))]
pub fn sample_stream<'py>(
    chain: (Object<'py>, Option<usize>, Object<'py>),
    emitter: GivenEmitter<'py>,
    steps: std::num::NonZeroUsize,
    uniforms: &Object<'py>,
    spare: Option<f64>,
) -> PyResult<(Object<'py>, Object<'py>, Option<f64>)> {
    let (start, moves) =
        (Floats::new("startprob_", &chain.0)?, Floats::new("transmat_", &chain.2)?);
    let (states, table) = (start.as_slice().len(), Floats::new("emissions", &emitter.1)?);
    let chain =
        Chain { start: start.as_slice(), first: chain.1, transitions: moves.shaped(&[states; 2])? };
    let floats = |name, values: &Option<Object<'py>>| {
        values.as_ref().map(|values| Floats::new(name, values)).transpose()
    };
    let (detail, factors) = (floats("weights_", &emitter.2)?, floats("covars_", &emitter.3)?);
    let (detail, columns) = (
        detail.as_ref().map_or(&[][..], Floats::as_slice),
        table.shape().last().copied().unwrap_or(0),
    );
    let rows = if factors.is_some() { detail.len().max(states) } else { states };
    let table = table.shaped(&[rows, columns.max(1)])?;
    let (emitter, width) = match (&*emitter.0, detail, &factors) {
        ("symbols", ..) => (Emitter::Symbols(table), 1),
        ("counts", ..) => (Emitter::Counts(table), columns),
        ("trials", &[trials], _) => (Emitter::Trials(table, trials as u32), columns),
        ("normals", weights, Some(factors)) => {
            let factors = factors.shaped(&[rows, columns, columns])?;
            (Emitter::Normals { weights, means: table, factors }, columns)
        }
        (kind, ..) => return Err(invalid("emitter", format!("there is no {kind:?}"))),
    };
    let (py, steps) = (uniforms.py(), steps.get());
    let mut more = |count: usize| {
        py.check_signals()?;
        Ok(Floats::new("random_state", &uniforms.call1((count,))?)?.shaped(&[count])?.to_vec())
    };
    let mut stream = Stream::new(&mut more, spare);
    let (values, (states, ())) = filled(py, &[steps, width], |values: &mut [f64]| {
        filled(py, &[steps], |states: &mut [isize]| {
            chain.sample(emitter, &mut stream, bytemuck::cast_slice_mut(states), values)
        })
    })?;
    Ok((values, states, stream.spare))
}

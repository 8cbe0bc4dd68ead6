//! Rounds of EM: all of them in one call, or the halves of one for hooks to work between.

use markovite::hmmlearn::{MixtureRule, Moments, likeliest_rows};
use markovite::{Data, Emission, FitOptions, Frozen, Hmm, Priors, Repair, Statistics};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::{Attributes, EmissionAttributes, Given, GivenEmission, data};
use crate::arrays::{Array, Floats, filled, owning};
use crate::error::OrRaise;
use crate::model::Model;
use crate::query::released;
use crate::{Object, fit};

/// What stays as it is, given the `letters` by which hmmlearn names what does not.
pub(super) fn frozen(emission: &Emission, letters: &str) -> Frozen {
    let fixed = |letter| !letters.contains(letter);
    let chain = Frozen { start: fixed('s'), transitions: fixed('t'), ..Frozen::default() };
    match emission {
        Emission::Gaussian(_) | Emission::Mixture(_) => {
            Frozen { means: fixed('m'), covariances: fixed('c'), ..chain }
        }
        Emission::Poisson(_) => Frozen { emission: fixed('l'), ..chain },
        _ => Frozen { emission: fixed('e'), ..chain },
    }
}

/// The keys are the fields of [`Priors`]. `mixture_rule` is whether it is tied, and its two lists.
fn priors(given: &Bound<'_, PyDict>, letters: &str) -> PyResult<Priors> {
    let mut priors = Priors::default();
    if let Some(rule) = given.get_item("mixture_rule")? {
        given.del_item("mixture_rule")?;
        let (tied, scatter, extra): (bool, Object, Object) = rule.extract()?;
        let list = |name, values| PyResult::Ok(Floats::new(name, values)?.as_slice().to_vec());
        let (scatter, extra) = (list("covars_prior", &scatter)?, list("covars_weight", &extra)?);
        let frozen_weights = !letters.contains('w');
        priors.mixture_rule = Some(MixtureRule { tied, frozen_weights, scatter, extra });
    }
    fit::priors(given, priors)
}

/// The start, the transitions, the emission's table and spread, the log-likelihood before each
/// round, the warnings, and the number of free parameters.
type Trained<'py> =
    (Object<'py>, Object<'py>, Object<'py>, Option<Object<'py>>, Vec<f64>, Vec<String>, usize);

/// Plain rounds from `given`.
#[pyfunction]
#[pyo3(signature = (given, values, lengths, letters, imagined, rounds, tolerance, /))]
pub fn train<'py>(
    given: Given<'py>,
    values: &Object<'py>,
    lengths: Option<&Object<'py>>,
    letters: &str,
    imagined: &Bound<'py, PyDict>,
    rounds: usize,
    tolerance: f64,
) -> PyResult<Trained<'py>> {
    let py = values.py();
    let attributes = Attributes::borrow(&given)?;
    let (model, array) = (attributes.build()?, Array::numbers("X", values)?);
    let (data, frozen) = (data(&model, &array, lengths)?, frozen(model.emission(), letters));
    let mut options = FitOptions::from_model(model);
    options.frozen = frozen;
    options.plain = true;
    options.score_result = false;
    options.priors = Some(priors(imagined, letters)?);
    options.iterations = rounds;
    options.tolerance = Some(tolerance);

    let fitted = fit::run(py, &data, &options)?;
    let (warnings, model) = (fitted.warnings(), Model(fitted.model));
    let (table, spread) = attributes.emission.arrays_like(py, model.0.emission())?;
    let (start, transitions) = (model.start(py)?, model.transitions(py)?);
    Ok((start, transitions, table, spread, fitted.history, warnings, fitted.parameters))
}

/// The visits, and the first and second sums about zero; then those two about the means.
fn moments_out<'py>(py: Python<'py>, emission: &Emission, own: Moments) -> PyResult<Object<'py>> {
    let rows = own.visits.len();
    let table = |values: Vec<f64>| owning(py, &[rows, values.len() / rows], values);
    let visits = owning(py, &[rows], own.visits.clone())?;
    if own.centres.is_empty() {
        return (visits, table(own.first)?).into_bound_py_any(py);
    }
    let raw = own.about_zero(emission).or_raise()?;
    (visits, table(raw.first)?, table(raw.second)?, table(own.first)?, table(own.second)?)
        .into_bound_py_any(py)
}

/// The log-likelihood, the expected starts and moves, and the emission's sums.
pub(super) type Expected<'py> = (f64, Object<'py>, Object<'py>, Object<'py>);

pub(super) fn expected<'py>(
    py: Python<'py>,
    model: &Hmm,
    Statistics { log_likelihood, start, visits, transitions, emission }: Statistics,
) -> PyResult<Expected<'py>> {
    let (states, moves) = (model.states(), model.transitions().spread(&transitions, 0.0));
    let sums = moments_out(py, model.emission(), Moments::of(model.emission(), emission, visits))?;
    Ok((log_likelihood, owning(py, &[states], start)?, owning(py, &[states; 2], moves)?, sums))
}

/// One E-step.
#[pyfunction]
#[pyo3(signature = (given, values, lengths, /))]
pub fn expect<'py>(
    given: Given<'py>,
    values: &Object<'py>,
    lengths: Option<&Object<'py>>,
) -> PyResult<Expected<'py>> {
    let (py, model) = (values.py(), Attributes::borrow(&given)?.build()?);
    let array = Array::numbers("X", values)?;
    let data = data(&model, &array, lengths)?;
    let inference = model.on(&data).or_raise()?;
    let statistics = released(py, data.rows() * model.states(), || inference.statistics());
    expected(py, &model, statistics.or_raise()?)
}

/// The emission's sums under the caller's own posteriors.
#[pyfunction]
#[pyo3(signature = (given, values, posteriors, /))]
pub fn weigh<'py>(
    given: GivenEmission<'py>,
    values: &Object<'py>,
    posteriors: &Object<'py>,
) -> PyResult<Object<'py>> {
    let emission = EmissionAttributes::borrow(&given)?.build()?;
    let (rows, weights) = (Floats::new("X", values)?, Floats::new("posteriors", posteriors)?);
    let steps = rows.as_slice().len() / emission.width();
    let (rows, weights) =
        (rows.shaped(&[steps, emission.width()])?, weights.shaped(&[steps, emission.states()])?);
    let py = values.py();
    let moments = released(py, weights.len(), || Moments::weighted(&emission, rows, weights));
    moments_out(py, &emission, moments.or_raise()?)
}

/// The fields of [`Moments`].
pub(super) type GivenMoments<'py> = [Option<Object<'py>>; 4];

pub(super) fn moments_in(given: GivenMoments<'_>) -> PyResult<Moments> {
    let [centres, visits, first, second] = given.map(|values| {
        let Some(values) = values else { return Ok(Vec::new()) };
        PyResult::Ok(Floats::new("stats", &values)?.as_slice().to_vec())
    });
    Ok(Moments { centres: centres?, visits: visits?, first: first?, second: second? })
}

/// The emission's M-step: its table and spread, and any warnings. `rows` are those summed.
#[pyfunction]
#[pyo3(signature = (given, moments, letters, imagined, rows, /))]
pub fn maximise<'py>(
    given: GivenEmission<'py>,
    moments: GivenMoments<'py>,
    letters: &str,
    imagined: &Bound<'py, PyDict>,
    rows: Option<&Object<'py>>,
) -> PyResult<(Object<'py>, Option<Object<'py>>, Vec<String>)> {
    let attributes = EmissionAttributes::borrow(&given)?;
    let (old, rows) =
        (attributes.build()?, rows.map(|rows| Array::numbers("X", rows)).transpose()?);
    let data = rows.as_ref().map(|rows| Data::new(rows.values(), old.width())).transpose();
    let rules = (&priors(imagined, letters)?, frozen(&old, letters));
    let found = moments_in(moments)?.maximise(&old, rules, data.or_raise()?.as_ref());
    let (next, repairs) = found.map_err(|error| attributes.exception(error))?;
    let named = if repairs.is_empty() { 0 } else { old.states() };
    let names: Vec<_> = (0..named).map(|state| format!("S{state}")).collect();
    let (table, spread) = attributes.arrays_like(imagined.py(), &next)?;
    Ok((table, spread, Repair::warnings(&repairs, &names, None)))
}

/// See [`likeliest_rows`].
#[pyfunction]
#[pyo3(signature = (counts, old, /))]
pub fn distribution<'py>(counts: &Object<'py>, old: &Object<'py>) -> PyResult<Object<'py>> {
    let (py, counts, old) = (old.py(), Floats::new("stats", counts)?, Floats::new("old", old)?);
    let &[.., width @ 1..=usize::MAX] = old.shape() else {
        return Err(old.misshapen("with columns"));
    };
    let write = |table: &mut [f64]| {
        table.copy_from_slice(counts.shaped(old.shape())?);
        likeliest_rows(table, old.as_slice(), width);
        Ok(())
    };
    Ok(filled(py, old.shape(), write)?.0)
}

//! Models made from an hmmlearn estimator's attributes, which its user may edit at any time.

use markovite::{
    CovarianceKind, Data, Emission, Error, FitOptions, Gaussian, Hmm, Mixture, Priors, Transitions,
};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::Object;
use crate::arrays::{Array, Floats, owning};
use crate::emission::Parameters;
use crate::error::{OrRaise, exception};
use crate::model::Model;
use crate::query::released;
use crate::{emission, fit, observations, query};

/// The number of states, the start, the transitions, and the emission's kind and arrays. A
/// mixture's table is a pair: its weights, and the means of all its components.
type Given<'py> =
    (usize, Object<'py>, Object<'py>, Bound<'py, PyString>, Object<'py>, Option<Object<'py>>);

/// An estimator's parameters, borrowed.
pub struct Attributes<'a, 'py> {
    states: usize,
    start: Floats<'py>,
    transitions: Floats<'py>,
    emission: Parameters<'a, 'py>,
    weights: Option<Floats<'py>>,
}

impl<'a, 'py> Attributes<'a, 'py> {
    pub fn borrow(given: &'a Given<'py>) -> PyResult<Self> {
        let (states, start, transitions, kind, table, spread) = given;
        let kind = kind.to_str()?;
        let (kind, weights, table) = match kind.strip_prefix("mixture of ") {
            Some(form) => {
                (form, Some(Floats::new("weights_", &table.get_item(0)?)?), &table.get_item(1)?)
            }
            None => (kind, None, table),
        };
        let table = Floats::new(table_name(kind), table)?;
        let spread = spread.as_ref().map(|spread| Floats::new("covars_", spread)).transpose()?;
        Ok(Self {
            states: *states,
            start: Floats::new("startprob_", start)?,
            transitions: Floats::new("transmat_", transitions)?,
            emission: Parameters { kind, table, spread },
            weights,
        })
    }

    pub fn build(&self) -> PyResult<Hmm> {
        let Self { states, start, transitions, emission, weights } = self;
        let raise = |error| exception(renamed(error, emission.kind));
        let start = start.shaped(&[*states])?.to_vec();
        let transitions =
            Transitions::new(*states, transitions.shaped(&[*states; 2])?).map_err(raise)?;
        if weights.is_none() && emission.table.shape().first() != Some(states) {
            return Err(emission.table.misshapen(&format!("({states}, n_features)")));
        }
        let emission = match (emission.build()?.map_err(raise)?, weights) {
            (Emission::Gaussian(components), Some(weights)) => {
                Mixture::new(*states, weights.as_slice().into(), components).map_err(raise)?.into()
            }
            (emission, _) => emission,
        };
        Hmm::new(start, transitions, emission).map_err(raise)
    }

    fn arrays(&self) -> impl Iterator<Item = &Floats<'py>> {
        [&self.start, &self.transitions, &self.emission.table]
            .into_iter()
            .chain(&self.emission.spread)
            .chain(&self.weights)
    }
}

fn table_name(kind: &str) -> &'static str {
    match kind {
        "categorical" | "multinomial" => "emissionprob_",
        "poisson" => "lambdas_",
        _ => "means_",
    }
}

/// The error, with its place spelled as the estimator's attribute.
fn renamed(error: Error, kind: &str) -> Error {
    let Error::Invalid { place, cause } = error else { return error };
    let (name, entry) = place.split_at(place.find('[').unwrap_or(place.len()));
    let name = match name {
        "start" => "startprob_",
        "transitions" => "transmat_",
        "probs" | "rates" | "means" => table_name(kind),
        "variances" | "covariance" | "covariances" => "covars_",
        other => other,
    };
    Error::Invalid { place: format!("{name}{entry}"), cause }
}

/// A model, with a copy of the arrays that it was built from. Comparing them is several times
/// quicker than building again, and keeps the tables that the kernels derive on first use.
#[pyclass(frozen, extends = Model, module = "markovite._native")]
pub struct Snapshot {
    states: usize,
    kind: String,
    arrays: Vec<(Vec<usize>, Vec<f64>)>,
}

/// An estimator's data. As in hmmlearn, NaN among numbers is an error.
pub fn data<'a>(
    model: &Hmm,
    array: &'a Array<'_>,
    lengths: Option<&Object<'_>>,
) -> PyResult<Data<'a>> {
    let data = observations::data("X", array, lengths)?;
    Ok(if matches!(model.emission(), Emission::Categorical(_)) { data } else { data.complete() })
}

#[pymethods]
impl Snapshot {
    /// See [`query::answer`].
    #[pyo3(signature = (question, values, lengths, /))]
    fn ask<'py>(
        this: &Bound<'py, Self>,
        question: &str,
        values: &Object<'py>,
        lengths: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let (model, array) = (&this.as_super().get().0, Array::numbers("data", values)?);
        let data = data(model, &array, lengths)?;
        query::answer(this.py(), question, model.on(&data).or_raise()?, &data)
    }
}

impl Snapshot {
    fn shows(&self, attributes: &Attributes<'_, '_>) -> bool {
        let bytes = bytemuck::cast_slice::<f64, u8>;
        let same = |((shape, values), array): (&(Vec<usize>, Vec<f64>), &Floats<'_>)| {
            shape == array.shape() && bytes(values) == bytes(array.as_slice())
        };
        self.states == attributes.states
            && self.kind == attributes.emission.kind
            && self.arrays.iter().zip(attributes.arrays()).all(same)
    }
}

/// The model that `given` describes: `previous`, if not one bit of any array has changed.
#[pyfunction]
#[pyo3(signature = (previous, given, /))]
pub fn snapshot<'py>(
    py: Python<'py>,
    previous: Option<Bound<'py, Snapshot>>,
    given: Given<'py>,
) -> PyResult<Bound<'py, Snapshot>> {
    let attributes = Attributes::borrow(&given)?;
    if let Some(previous) = previous.filter(|previous| previous.get().shows(&attributes)) {
        return Ok(previous);
    }
    let model = PyClassInitializer::from(Model(attributes.build()?));
    let copy = |array: &Floats<'_>| (array.shape().to_vec(), array.as_slice().to_vec());
    let snapshot = Snapshot {
        states: attributes.states,
        kind: attributes.emission.kind.into(),
        arrays: attributes.arrays().map(copy).collect(),
    };
    Bound::new(py, model.add_subclass(snapshot))
}

/// The start, the transitions, the emission's table and spread, the log-likelihood before each
/// round, the warnings, and the number of free parameters.
type Trained<'py> =
    (Object<'py>, Object<'py>, Object<'py>, Option<Object<'py>>, Vec<f64>, Vec<String>, usize);

/// Plain rounds from `given`, which change the parameters that `letters` names in hmmlearn's code.
#[pyfunction]
#[pyo3(signature = (given, values, lengths, letters, priors, rounds, tolerance, /))]
pub fn train<'py>(
    given: Given<'py>,
    values: &Object<'py>,
    lengths: Option<&Object<'py>>,
    letters: &str,
    priors: &Bound<'py, PyDict>,
    rounds: usize,
    tolerance: f64,
) -> PyResult<Trained<'py>> {
    let py = values.py();
    let attributes = Attributes::borrow(&given)?;
    let (model, array) = (attributes.build()?, Array::numbers("X", values)?);
    let data = data(&model, &array, lengths)?;
    let mut options = FitOptions::from_model(model);
    let fixed = |letter| !letters.contains(letter);
    options.frozen.start = fixed('s');
    options.frozen.transitions = fixed('t');
    match attributes.emission.kind {
        "categorical" | "multinomial" => options.frozen.emission = fixed('e'),
        "poisson" => options.frozen.emission = fixed('l'),
        _ => (options.frozen.means, options.frozen.covariances) = (fixed('m'), fixed('c')),
    }
    options.plain = true;
    options.score_result = false;
    options.priors = Some(fit::priors(priors, Priors::default())?);
    options.iterations = rounds;
    options.tolerance = Some(tolerance);

    let fitted = fit::run(py, &data, &options)?;
    let (warnings, model) = (fitted.warnings(), Model(fitted.model));
    let (table, spread) = emission::arrays(py, model.0.emission())?;
    Ok((
        model.start(py)?,
        model.transitions(py)?,
        table,
        spread,
        fitted.history,
        warnings,
        fitted.parameters,
    ))
}

/// One E-step: the log-likelihood, and the expected starts, visits, moves and emission sums.
#[pyfunction]
#[pyo3(signature = (given, values, lengths, /))]
pub fn expect<'py>(
    given: Given<'py>,
    values: &Object<'py>,
    lengths: Option<&Object<'py>>,
) -> PyResult<(f64, Object<'py>, Object<'py>, Object<'py>, Object<'py>)> {
    let py = values.py();
    let model = Attributes::borrow(&given)?.build()?;
    let array = Array::numbers("X", values)?;
    let data = data(&model, &array, lengths)?;
    let (inference, states) = (model.on(&data).or_raise()?, model.states());
    let mut counts = released(py, data.rows() * states, || inference.statistics()).or_raise()?;
    // The last sums are those of the missing values.
    let rows = match model.emission() {
        Emission::Categorical(_) | Emission::Multinomial(_) => 0,
        Emission::Mixture(mixture) => mixture.weights().len(),
        _ => states,
    };
    counts.emission.truncate(counts.emission.len() - rows * data.width());
    let mut moves = vec![0.0; states * states];
    for ((from, to, _), count) in model.transitions().entries().zip(counts.transitions) {
        moves[from * states + to] = count;
    }
    Ok((
        counts.log_likelihood,
        owning(py, &[states], counts.start)?,
        owning(py, &[states], counts.visits)?,
        owning(py, &[states, states], moves)?,
        owning(py, &[counts.emission.len()], counts.emission)?,
    ))
}

/// Checks that `values` are the covariances of this many states, in this form.
#[pyfunction]
#[pyo3(signature = (kind, states, values, /))]
pub fn check_covariances(kind: &str, states: usize, values: &Object<'_>) -> PyResult<()> {
    let spread = Floats::new("covars_", values)?;
    let form = emission::covariance_kind(kind)?;
    let width = match (form, spread.shape()) {
        (CovarianceKind::Spherical, _) => 1,
        (_, &[.., width]) if states * width > 0 => width,
        _ => return Err(spread.misshapen("with n_features last")),
    };
    let covariance = emission::checked_covariance(form, &spread, states, width)?;
    let family = Gaussian::new(states, vec![0.0; states * width], covariance);
    family.map(drop).map_err(|error| exception(renamed(error, kind)))
}

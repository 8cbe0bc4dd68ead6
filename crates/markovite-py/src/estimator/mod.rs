//! Models made from an hmmlearn estimator's attributes, which its user may edit at any time.

mod rounds;
mod tables;
mod variational;

use markovite::{CovarianceKind, Data, Emission, Error, Gaussian, Hmm, Mixture, Transitions};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyString;

pub use self::rounds::{distribution, expect, maximise, train, weigh};
pub use self::tables::{log_densities, log_lattice, long_run, sample_stream};
pub use self::variational::{Beliefs, dirichlet_posterior, dirichlet_terms};
use crate::Object;
use crate::arrays::{Array, Floats, copied, owning};
use crate::error::{OrRaise, exception};
use crate::model::Model;
use crate::parameters::Parameters;
use crate::{observations, parameters, query};

/// An emission's kind, table and spread. A mixture's table is a pair: its weights and its means.
type GivenEmission<'py> = (Bound<'py, PyString>, Object<'py>, Option<Object<'py>>);

/// The number of states, the start, the transitions, and the emission.
type Given<'py> = (usize, Object<'py>, Object<'py>, GivenEmission<'py>);

/// The parameters of an estimator's emissions, borrowed.
struct EmissionAttributes<'a, 'py> {
    parameters: Parameters<'a, 'py>,
    weights: Option<Floats<'py>>,
}

impl<'a, 'py> EmissionAttributes<'a, 'py> {
    fn borrow((kind, table, spread): &'a GivenEmission<'py>) -> PyResult<Self> {
        let kind = kind.to_str()?;
        let (kind, weights, table) = match kind.strip_prefix("mixture of ") {
            Some(form) => {
                (form, Some(Floats::new("weights_", &table.get_item(0)?)?), &table.get_item(1)?)
            }
            None => (kind, None, table),
        };
        let table = Floats::new(table_name(kind), table)?;
        let spread = spread.as_ref().map(|spread| Floats::new("covars_", spread)).transpose()?;
        Ok(Self { parameters: Parameters { kind, table, spread }, weights })
    }

    fn exception(&self, error: Error) -> PyErr {
        exception(renamed(error, self.parameters.kind))
    }

    fn build(&self) -> PyResult<Emission> {
        let Parameters { kind, table, spread } = &self.parameters;
        let (Some(weights), Some(spread)) = (&self.weights, spread) else {
            return self.parameters.build()?.map_err(|error| self.exception(error));
        };
        let &[states, each, width] = table.shape() else {
            return Err(table.misshapen("(n_components, n_mix, n_features)"));
        };
        let (form, values) = match parameters::covariance_kind(kind)? {
            form @ CovarianceKind::Spherical => (form, spread.shaped(&[states, each])?.into()),
            form @ CovarianceKind::Diagonal => {
                (form, spread.shaped(&[states, each, width])?.into())
            }
            form @ CovarianceKind::Full => {
                (form, spread.shaped(&[states, each, width, width])?.into())
            }
            CovarianceKind::Tied => {
                let matrices =
                    spread.shaped(&[states, width, width])?.chunks((width * width).max(1));
                (CovarianceKind::Full, matrices.flat_map(|matrix| matrix.repeat(each)).collect())
            }
        };
        let weights = weights.shaped(&[states, each])?.into();
        Gaussian::new(states * each, table.as_slice().into(), parameters::covariance(form, values))
            .and_then(|components| Ok(Mixture::new(states, weights, components)?.into()))
            .map_err(|error| self.exception(error))
    }

    /// The table and the spread of `fitted`, which has the shapes of these attributes.
    fn arrays_like(
        &self,
        py: Python<'py>,
        fitted: &Emission,
    ) -> PyResult<(Object<'py>, Option<Object<'py>>)> {
        let Parameters { table, spread, .. } = &self.parameters;
        let (Emission::Mixture(mixture), Some(spread)) = (fitted, spread) else {
            return parameters::arrays(py, fitted);
        };
        let weights = copied(py, &table.shape()[..2], mixture.weights())?;
        let means = copied(py, table.shape(), mixture.gaussian().means())?;
        let all = mixture.gaussian().covariance().values();
        // Of the spreads that a state's components share, the first stands for all.
        let (by_state, kept) =
            (all.len() / fitted.states(), spread.as_slice().len() / fitted.states());
        let values = all.chunks_exact(by_state).flat_map(|own| &own[..kept]).copied().collect();
        Ok(((weights, means).into_bound_py_any(py)?, Some(owning(py, spread.shape(), values)?)))
    }
}

/// An estimator's parameters, borrowed.
struct Attributes<'a, 'py> {
    states: usize,
    start: Floats<'py>,
    transitions: Floats<'py>,
    emission: EmissionAttributes<'a, 'py>,
}

impl<'a, 'py> Attributes<'a, 'py> {
    fn borrow((states, start, transitions, emission): &'a Given<'py>) -> PyResult<Self> {
        Ok(Self {
            states: *states,
            emission: EmissionAttributes::borrow(emission)?,
            start: Floats::new("startprob_", start)?,
            transitions: Floats::new("transmat_", transitions)?,
        })
    }

    fn build(&self) -> PyResult<Hmm> {
        let Self { states, start, transitions, emission } = self;
        let raise = |error| emission.exception(error);
        let start = start.shaped(&[*states])?.to_vec();
        let transitions =
            Transitions::new(*states, transitions.shaped(&[*states; 2])?).map_err(raise)?;
        let table = &emission.parameters.table;
        if table.shape().first() != Some(states) {
            let each = if emission.weights.is_some() { "n_mix, " } else { "" };
            return Err(table.misshapen(&format!("({states}, {each}n_features)")));
        }
        Hmm::new(start, transitions, emission.build()?).map_err(raise)
    }

    fn arrays(&self) -> impl Iterator<Item = &Floats<'py>> {
        let EmissionAttributes { parameters, weights } = &self.emission;
        [&self.start, &self.transitions, &parameters.table]
            .into_iter()
            .chain(&parameters.spread)
            .chain(weights)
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
        "weights" => "weights_",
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
fn data<'a>(model: &Hmm, array: &'a Array<'_>, lengths: Option<&Object<'_>>) -> PyResult<Data<'a>> {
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
            && self.kind == attributes.emission.parameters.kind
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
        kind: attributes.emission.parameters.kind.into(),
        arrays: attributes.arrays().map(copy).collect(),
    };
    Bound::new(py, model.add_subclass(snapshot))
}

/// Checks that `values` are the covariances of this many states, in this form.
#[pyfunction]
#[pyo3(signature = (kind, states, values, /))]
pub fn check_covariances(kind: &str, states: usize, values: &Object<'_>) -> PyResult<()> {
    let spread = Floats::new("covars_", values)?;
    let form = parameters::covariance_kind(kind)?;
    let width = match (form, spread.shape()) {
        (CovarianceKind::Spherical, _) => 1,
        (_, &[.., width]) if states * width > 0 => width,
        _ => return Err(spread.misshapen("with n_features last")),
    };
    let covariance = parameters::checked_covariance(form, &spread, states, width)?;
    let family = Gaussian::new(states, vec![0.0; states * width], covariance);
    family.map(drop).map_err(|error| exception(renamed(error, kind)))
}

//! The keywords of `fit` that say what the chain is like, and what is known of its states.

use markovite::{Covariates, Data, DurationKind, FitOptions, Structure, Switching};
use numpy::{PyReadonlyArray1, PyReadwriteArray2};
use pyo3::prelude::*;

use crate::Object;
use crate::error::{OrRaise, invalid};
use crate::model::Model;
use crate::observations;

/// What Python has settled. Whatever is `None`, false or empty stays as a starting model has it.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Chain<'py> {
    order: Option<usize>,
    prior_state: bool,
    end: bool,
    arcs: Option<bool>,
    durations: Option<String>,
    longest: Option<usize>,
    covariates: Vec<String>,
    switching: Option<String>,
    structure: Option<String>,
    fixed: Vec<((usize, usize), f64)>,
    tied: Vec<Vec<(usize, usize)>>,
    shared_stay: bool,
    fixed_emission: Vec<(String, f64)>,
    tied_emission: Vec<Vec<String>>,
    tagger: bool,
    label_names: Option<Vec<String>>,
    labels: Option<PyReadonlyArray1<'py, u32>>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
}

impl Chain<'_> {
    pub fn apply(&self, options: &mut FitOptions) -> PyResult<()> {
        let form = &mut options.form;
        form.order = self.order.unwrap_or(form.order);
        (form.prior, form.end) = (form.prior || self.prior_state, form.end || self.end);
        form.arcs = self.arcs.unwrap_or(form.arcs);
        form.durations = self
            .durations
            .as_deref()
            .map(str::parse::<DurationKind>)
            .transpose()
            .or_raise()?
            .or(form.durations);
        form.switching = self
            .switching
            .as_deref()
            .map(str::parse::<Switching>)
            .transpose()
            .or_raise()?
            .or(form.switching);
        form.longest = self.longest.or(form.longest);
        if !self.covariates.is_empty() {
            form.covariates.clone_from(&self.covariates);
        }
        options.constraints = markovite::Constraints {
            structure: self
                .structure
                .as_deref()
                .unwrap_or("full")
                .parse::<Structure>()
                .or_raise()?,
            fixed: self.fixed.clone(),
            tied: self.tied.clone(),
            shared_stay: self.shared_stay,
            fixed_emission: self.fixed_emission.clone(),
            tied_emission: self.tied_emission.clone(),
        };
        options.tagger = self.tagger;
        if let Some(names) = &self.label_names {
            options.name_states(names, *options.states.end());
        }
        Ok(())
    }

    pub fn attach<'a>(&'a self, mut data: Data<'a>) -> PyResult<Data<'a>> {
        if let Some(labels) = &self.labels {
            data = data.with_labels(labels.as_slice()?).or_raise()?;
        }
        match &self.weights {
            Some(weights) => data.with_weights(weights.as_slice()?).or_raise(),
            None => Ok(data),
        }
    }
}

/// The column in a name such as `lag(price)`.
#[pyfunction]
pub fn lagged(name: &str) -> Option<String> {
    Covariates::lagged(name).map(str::to_owned)
}

/// Moves one column of `rows` a step down each sequence.
#[pyfunction]
pub fn delay(
    mut rows: PyReadwriteArray2<'_, f64>,
    column: usize,
    lengths: &Object<'_>,
) -> PyResult<()> {
    let (lengths, (steps, width)) =
        (observations::counts("lengths", lengths)?, rows.as_array().dim());
    if column >= width {
        return Err(invalid("column", format!("there is no column {column}")));
    }
    let values = rows.as_slice_mut()?;
    Data::new(&values[..steps * width], width)
        .and_then(|data| data.with_lengths(&lengths))
        .or_raise()?;
    Covariates::delay(values, column, &lengths);
    Ok(())
}

/// A model's rule for words that it lacks.
#[pyclass(frozen, module = "markovite._native")]
pub struct Vocabulary(markovite::Vocabulary);

#[pymethods]
impl Vocabulary {
    #[staticmethod]
    fn of(model: &Model) -> Option<Self> {
        markovite::Vocabulary::of(&model.0).map(Self)
    }

    fn find(&self, word: &str) -> usize {
        self.0.find(word)
    }
}

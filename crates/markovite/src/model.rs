//! The model: a chain of hidden states, and what each state emits.

use std::borrow::Cow;

use crate::form::Formed;
use crate::weights::Weights;
use crate::{
    Data, Decoded, Dynamics, Emission, Error, Form, Inference, Result, Transitions, check,
};

/// A hidden Markov model. It is valid from construction on, and does not change.
#[derive(Debug, Clone, PartialEq)]
pub struct Hmm {
    pub(crate) start: Weights,
    transitions: Transitions,
    emission: Emission,
    pub(crate) formed: Option<Box<Formed>>,
    state_names: Option<Vec<String>>,
    columns: Option<Vec<String>>,
    label_column: Option<String>,
    sequence_columns: Vec<String>,
    metadata: Option<String>,
}

impl Hmm {
    /// A model whose first observation is emitted by a state drawn from `start`.
    pub fn new(
        start: Vec<f64>,
        transitions: Transitions,
        emission: impl Into<Emission>,
    ) -> Result<Self> {
        Self::assemble(start, transitions, emission.into(), Form::default())
    }

    /// Checks all but the transitions and the form, which agree with each other already.
    pub(crate) fn assemble(
        start: Vec<f64>,
        transitions: Transitions,
        emission: Emission,
        form: Form,
    ) -> Result<Self> {
        let (states, found) = (transitions.states(), emission.states());
        check::length("start", start.len(), states)?;
        check::distribution(&start, || "start".into())?;
        let (wanted, unit) =
            if form.dynamics == Dynamics::Arcs { (states * states, " arcs") } else { (states, "") };
        if found != wanted {
            let cause = format!("it has {found} states, but the transitions have {wanted}{unit}");
            return Err(Error::invalid("emission", cause));
        }
        if let Dynamics::SwitchingMean(switching) = form.dynamics {
            switching.check(&emission)?;
        }
        let (start, formed) = (Weights::from_probabilities(start), Formed::boxed(form));
        Ok(Self {
            start,
            transitions,
            emission,
            formed,
            state_names: None,
            columns: None,
            label_column: None,
            sequence_columns: Vec::new(),
            metadata: None,
        })
    }

    /// A model with these parameters, and this one's form, names and metadata.
    pub fn with_parameters(
        &self,
        start: Vec<f64>,
        transitions: Transitions,
        emission: impl Into<Emission>,
    ) -> Result<Self> {
        let mut model = match self.is_plain() {
            true => Self::new(start, transitions, emission),
            false => Self::formed(start, &transitions.to_dense(), emission, self.form().clone()),
        }?;
        if let Some(names) = &self.state_names {
            model = model.with_state_names(names.clone())?;
        }
        if let Some(columns) = &self.columns {
            model = model.with_columns(columns.clone())?;
        }
        model.sequence_columns.clone_from(&self.sequence_columns);
        Ok(model.with_label_column(self.label_column.clone()).with_metadata(self.metadata.clone()))
    }

    /// Like [`Self::with_parameters`], for parameters that are valid by construction.
    pub(crate) fn successor(
        &self,
        start: Vec<f64>,
        transitions: Transitions,
        emission: Emission,
    ) -> Self {
        self.reformed(start, transitions, emission, self.form().clone())
    }

    /// Like [`Self::successor`], in another form.
    pub(crate) fn reformed(
        &self,
        start: Vec<f64>,
        transitions: Transitions,
        emission: Emission,
        form: Form,
    ) -> Self {
        Self {
            start: Weights::from_probabilities(start),
            transitions,
            emission,
            formed: Formed::boxed(form),
            state_names: self.state_names.clone(),
            columns: self.columns.clone(),
            label_column: self.label_column.clone(),
            sequence_columns: self.sequence_columns.clone(),
            metadata: self.metadata.clone(),
        }
    }

    /// Names the states.
    pub fn with_state_names(mut self, names: Vec<String>) -> Result<Self> {
        check::names("states", &names, self.states())?;
        self.state_names = (names != default_names(self.states())).then_some(names);
        Ok(self)
    }

    /// Names the columns of the data that the model describes.
    pub fn with_columns(mut self, columns: Vec<String>) -> Result<Self> {
        let columns = self.emission.kind().with_lag_names(columns);
        self.emission.check_columns(&columns)?;
        self.columns = Some(columns);
        Ok(self)
    }

    /// Names the column in which data gives its true states, to judge a decoding by.
    pub fn with_label_column(self, label_column: Option<String>) -> Self {
        Self { label_column, ..self }
    }

    /// The column in which data gives its true states, if one was named.
    pub fn label_column(&self) -> Option<&str> {
        self.label_column.as_deref()
    }

    /// Names the columns that tell sequences apart in the model's data.
    pub fn with_sequence_columns(self, sequence_columns: Vec<String>) -> Self {
        Self { sequence_columns, ..self }
    }

    /// The columns that tell sequences apart, in data that has them.
    pub fn sequence_columns(&self) -> &[String] {
        &self.sequence_columns
    }

    /// Attaches the user's own JSON text, which the model carries and never reads.
    pub fn with_metadata(mut self, json: Option<String>) -> Self {
        self.metadata = json;
        self
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.transitions.states()
    }

    /// The number of columns in its data: the emission's, and then any covariates.
    pub fn width(&self) -> usize {
        self.emission.width() + self.form().covariates().len()
    }

    /// The states' names: `S0`, `S1` and so on, unless others were given.
    pub fn state_names(&self) -> Cow<'_, [String]> {
        self.state_names.as_deref().map_or_else(|| default_names(self.states()).into(), Cow::from)
    }

    pub(crate) fn given_state_names(&self) -> Option<&[String]> {
        self.state_names.as_deref()
    }

    /// The columns' names, if any were given.
    pub fn columns(&self) -> Option<&[String]> {
        self.columns.as_deref()
    }

    /// The user's own JSON text, if any was attached.
    pub fn metadata(&self) -> Option<&str> {
        self.metadata.as_deref()
    }

    /// P(first state), unless the [`Form`] puts that before the first observation.
    pub fn start(&self) -> &[f64] {
        self.start.plain()
    }

    /// P(next state | state). The [`Form`] may say more.
    pub fn transitions(&self) -> &Transitions {
        &self.transitions
    }

    /// P(observation | state).
    pub fn emission(&self) -> &Emission {
        &self.emission
    }

    /// This model applied to `data`, for every query and for a choice of threads.
    pub fn on<'a>(&'a self, data: &'a Data<'a>) -> Result<Inference<'a>> {
        let (found, expected) = (data.width(), self.width());
        if found != expected {
            let cause = format!("it has {found} columns, but the model describes {expected}");
            return Err(Error::invalid("data", cause));
        }
        data.check_labels(self.states())?;
        Ok(Inference { problem: self.lowered().on(data), model: Some(self) })
    }

    /// The log-likelihood of all of `data`: minus infinity if it is impossible.
    pub fn score(&self, data: &Data) -> Result<f64> {
        self.on(data)?.score()
    }

    /// The likeliest path of states (Viterbi).
    pub fn decode(&self, data: &Data) -> Result<Decoded> {
        self.on(data)?.decode()
    }

    /// If the arcs emit: for each sequence, the state before its first step that goes best with
    /// `path`. With the best path, that makes the best path of one more state than steps.
    pub fn origins(&self, data: &Data, path: &[usize]) -> Result<Option<Vec<usize>>> {
        if self.form().dynamics != Dynamics::Arcs {
            return Ok(None);
        }
        let inference = self.on(data)?;
        inference.check_path(path)?;
        let (problem, states, mut values) =
            (inference.problem, self.states(), vec![0.0; data.width()]);
        problem.validate(0..data.sequences())?;
        let origin = |sequence| {
            let row = data.sequence(sequence).start;
            data.read_rows(row, &mut values);
            let log = |from: &usize| {
                let arc = from * states + path[row];
                problem.log_start(arc) + problem.source.log_density(&values, arc)
            };
            (0..states).rev().max_by(|a, b| log(a).total_cmp(&log(b))).unwrap_or(0)
        };
        Ok(Some((0..data.sequences()).map(origin).collect()))
    }

    /// P(state | the whole sequence), as a steps x states matrix.
    pub fn smooth(&self, data: &Data) -> Result<Vec<f64>> {
        self.on(data)?.smooth()
    }

    /// P(state | the sequence up to that step), as a steps x states matrix.
    pub fn filter(&self, data: &Data) -> Result<Vec<f64>> {
        self.on(data)?.filter()
    }
}

fn default_names(states: usize) -> Vec<String> {
    (0..states).map(|state| format!("S{state}")).collect()
}

//! The model: a chain of hidden states, and what each state emits.

use std::borrow::Cow;

use crate::kernel::{Moves, Problem};
use crate::weights::Weights;
use crate::{Data, Decoded, Emission, Engine, Error, Inference, Result, Transitions, check};

/// A hidden Markov model. It is valid from construction on, and does not change.
#[derive(Debug, Clone, PartialEq)]
pub struct Hmm {
    start: Weights,
    transitions: Transitions,
    emission: Emission,
    state_names: Option<Vec<String>>,
    columns: Option<Vec<String>>,
    metadata: Option<String>,
}

impl Hmm {
    /// A model whose first observation is emitted by a state drawn from `start`.
    pub fn new(
        start: Vec<f64>,
        transitions: Transitions,
        emission: impl Into<Emission>,
    ) -> Result<Self> {
        let emission = emission.into();
        let states = transitions.states();
        check::length("start", start.len(), states)?;
        check::distribution(&start, || "start".into())?;
        if emission.states() != states {
            let found = emission.states();
            let cause = format!("it has {found} states, but the transitions have {states}");
            return Err(Error::invalid("emission", cause));
        }
        let start = Weights::from_probabilities(start);
        Ok(Self { start, transitions, emission, state_names: None, columns: None, metadata: None })
    }

    /// A model with these parameters, and this one's names and metadata.
    pub fn with_parameters(
        &self,
        start: Vec<f64>,
        transitions: Transitions,
        emission: impl Into<Emission>,
    ) -> Result<Self> {
        let mut model = Self::new(start, transitions, emission)?;
        if let Some(names) = &self.state_names {
            model = model.with_state_names(names.clone())?;
        }
        if let Some(columns) = &self.columns {
            model = model.with_columns(columns.clone())?;
        }
        Ok(model.with_metadata(self.metadata.clone()))
    }

    /// Like [`Self::with_parameters`], for parameters that are valid by construction.
    pub(crate) fn successor(
        &self,
        start: Vec<f64>,
        transitions: Transitions,
        emission: Emission,
    ) -> Self {
        Self {
            start: Weights::from_probabilities(start),
            transitions,
            emission,
            state_names: self.state_names.clone(),
            columns: self.columns.clone(),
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
        check::names("columns", &columns, self.emission.width())?;
        self.columns = Some(columns);
        Ok(self)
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

    /// P(first state).
    pub fn start(&self) -> &[f64] {
        self.start.plain()
    }

    /// P(next state | state).
    pub fn transitions(&self) -> &Transitions {
        &self.transitions
    }

    /// P(observation | state).
    pub fn emission(&self) -> &Emission {
        &self.emission
    }

    /// This model applied to `data`, for every query and for a choice of threads.
    pub fn on<'a>(&'a self, data: &'a Data<'a>) -> Result<Inference<'a>> {
        let (found, expected) = (data.width(), self.emission.width());
        if found != expected {
            let cause = format!("it has {found} columns, but the model describes {expected}");
            return Err(Error::invalid("data", cause));
        }
        Ok(Inference::new(Problem {
            start: &self.start,
            moves: Moves::Fixed(&self.transitions),
            source: self.emission.family(),
            data,
            engine: Engine::default(),
        }))
    }

    /// The log-likelihood of all of `data`: minus infinity if it is impossible.
    pub fn score(&self, data: &Data) -> Result<f64> {
        self.on(data)?.score()
    }

    /// The likeliest path of states (Viterbi).
    pub fn decode(&self, data: &Data) -> Result<Decoded> {
        self.on(data)?.decode()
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

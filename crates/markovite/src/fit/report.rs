//! What a fit tells its caller, on the way and at the end.

use std::fmt;

use crate::Hmm;

/// A state with fewer expected visits than this is reported as idle.
pub(crate) const IDLE_VISITS: f64 = 1e-3;

/// A fitted model, and how it came about.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Fitted {
    /// The model.
    pub model: Hmm,
    /// The log-likelihood of the data under it, without any prior.
    pub log_likelihood: f64,
    /// The log-likelihood before each round.
    pub history: Vec<f64>,
    /// The number of rounds.
    pub iterations: usize,
    /// Why there were no more.
    pub stopped: Stop,
    /// The number of free parameters, without frozen groups and the starting chain's zeros.
    pub parameters: usize,
    /// Akaike's information criterion.
    pub aic: f64,
    /// The Bayesian information criterion.
    pub bic: f64,
    /// Where the model is not simply what the data says.
    pub repairs: Vec<Repair>,
    /// Each number of states that was tried.
    pub candidates: Vec<Candidate>,
}

impl Fitted {
    /// A sentence for each repair, with the model's names for states and columns.
    pub fn warnings(&self) -> Vec<String> {
        self.repairs.iter().map(|repair| repair.describe(&self.model)).collect()
    }
}

/// The best fit with one number of states.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// The number of states.
    pub states: usize,
    /// The log-likelihood.
    pub log_likelihood: f64,
    /// Akaike's information criterion.
    pub aic: f64,
    /// The Bayesian information criterion.
    pub bic: f64,
}

/// Why a fit ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// A round gained less than the tolerance.
    Converged,
    /// The rounds ran out first.
    IterationLimit,
    /// The progress callback asked. The model is the best so far.
    Interrupted,
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Converged => "converged",
            Self::IterationLimit => "iteration limit",
            Self::Interrupted => "interrupted",
        })
    }
}

/// Where a fit has got to.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The number of states being fitted.
    pub states: usize,
    /// Whether starts are still racing. The rounds count from 1 again afterwards.
    pub searching: bool,
    /// The rounds done.
    pub round: usize,
    /// The log-likelihood before the last round; in a search, the leader's on the rows raced on.
    pub log_likelihood: f64,
}

/// Something that the data could not settle.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are indices of what they are named for")]
pub enum Repair {
    /// No step is in this state, so it kept its parameters.
    IdleState { state: usize },
    /// No step is in this component of a mixture, so it kept its mean and its spread.
    IdleComponent { state: usize, component: usize },
    /// No move out of this state was seen, so it kept its row of transitions.
    NeverLeft { state: usize },
    /// A variance would have fallen below the floor.
    FlooredVariance { state: usize, column: usize },
    /// A column has one value throughout, so its variance is the floor.
    ConstantColumn { column: usize },
    /// Earlier columns determine this one in every state, so its own variance is the floor.
    DependentColumn { column: usize },
    /// There are more states than distinct observations.
    FewDistinctValues { distinct: usize },
}

impl Repair {
    pub(crate) fn idle_states(visits: &[f64]) -> impl Iterator<Item = Self> {
        let idle = (0..visits.len()).filter(|&state| visits[state] < IDLE_VISITS);
        idle.map(|state| Self::IdleState { state })
    }

    /// Follows its state to where [`Hmm::reordered`] puts it.
    pub(crate) fn renumber(&mut self, order: &[usize]) {
        self.redirect(|state| order.iter().position(|&old| old == state).unwrap_or(state));
    }

    /// Replaces its state, if it has one.
    pub(crate) fn redirect(&mut self, to: impl Fn(usize) -> usize) {
        if let Self::IdleState { state }
        | Self::IdleComponent { state, .. }
        | Self::NeverLeft { state }
        | Self::FlooredVariance { state, .. } = self
        {
            *state = to(*state);
        }
    }

    /// A sentence, with `model`'s names for states and columns.
    pub fn describe(&self, model: &Hmm) -> String {
        let state_name = |state: usize| format!("state {}", model.state_names()[state]);
        let column_name = |column: usize| match model.columns() {
            Some(names) => format!("column {:?}", names[column]),
            None => format!("column {column}"),
        };
        match *self {
            Self::IdleState { state } => format!(
                "{} is idle: no step is in it, so the data does not set its parameters",
                state_name(state)
            ),
            Self::IdleComponent { state, component } => format!(
                "component {component} of {} is idle: the data does not set its parameters",
                state_name(state)
            ),
            Self::NeverLeft { state } => format!(
                "{} is only seen at the end of a sequence, so the data does not set its transitions",
                state_name(state)
            ),
            Self::FlooredVariance { state, column } => format!(
                "the variance of {} in {} was raised to a floor: the state has too few distinct values",
                column_name(column),
                state_name(state)
            ),
            Self::ConstantColumn { column } => {
                format!(
                    "{} is constant, so its variance was raised to a floor",
                    column_name(column)
                )
            }
            Self::DependentColumn { column } => format!(
                "{} has no variance apart from earlier columns, so it was raised to a floor",
                column_name(column)
            ),
            Self::FewDistinctValues { distinct } => format!(
                "there are more states ({}) than distinct values ({distinct})",
                model.states()
            ),
        }
    }
}

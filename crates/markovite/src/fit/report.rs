//! What a fit tells its caller, on the way and at the end.

use std::collections::BTreeSet;
use std::fmt;
use std::mem::discriminant;

use crate::Hmm;

/// A state with fewer expected visits than this is reported as idle.
pub(crate) const IDLE_VISITS: f64 = 1e-3;
/// A warning names this many states or columns, and counts the rest.
const MOST_NAMED: usize = 5;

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
    /// The posterior of a variational fit, whose `history` holds lower bounds on the evidence.
    pub posterior: Option<super::Posterior>,
}

impl Fitted {
    /// A sentence for each kind of repair, with the model's names for states and columns.
    pub fn warnings(&self) -> Vec<String> {
        Repair::warnings(&self.repairs, &self.model.state_names(), self.model.columns())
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
    /// The integrated completed likelihood: BIC with the joint probability of the data and the best
    /// path in place of the likelihood. Like the next, it is found only for a range of counts.
    pub icl: Option<f64>,
    /// The log-likelihood of the last rows given the others, under a fresh fit to those others.
    pub held_out: Option<f64>,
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

    /// A sentence for each kind among sorted `repairs`, with these names for states and columns.
    pub fn warnings(
        repairs: &[Self],
        states: &[String],
        columns: Option<&[String]>,
    ) -> Vec<String> {
        let kinds = repairs.chunk_by(|a, b| discriminant(a) == discriminant(b));
        kinds.flat_map(|repairs| Self::describe_all(repairs, states, columns)).collect()
    }

    /// One sentence for `repairs`, which are of one kind.
    fn describe_all(
        repairs: &[Self],
        names: &[String],
        headings: Option<&[String]>,
    ) -> Option<String> {
        let (mut states, mut columns) = (BTreeSet::new(), BTreeSet::new());
        for repair in repairs {
            if let Self::IdleState { state }
            | Self::IdleComponent { state, .. }
            | Self::NeverLeft { state }
            | Self::FlooredVariance { state, .. } = *repair
            {
                states.insert(state);
            }
            if let Self::FlooredVariance { column, .. }
            | Self::ConstantColumn { column }
            | Self::DependentColumn { column } = *repair
            {
                columns.insert(column);
            }
        }
        let states = listed("state", &states, |state| names[state].clone());
        let columns = listed("column", &columns, |column| match headings {
            Some(names) => format!("{:?}", names[column]),
            None => column.to_string(),
        });
        let one = repairs.len() == 1;
        let (is, its) = if one { ("is", "its") } else { ("are", "their") };
        Some(match *repairs.first()? {
            Self::IdleState { .. } => format!(
                "{states} {is} idle: no step is in {}, so the data does not set {its} parameters",
                if one { "it" } else { "them" },
            ),
            Self::IdleComponent { component, .. } => format!(
                "{} of {states} {is} idle: the data does not set {its} parameters",
                if one {
                    format!("component {component}")
                } else {
                    format!("{} components", repairs.len())
                },
            ),
            Self::NeverLeft { .. } => format!(
                "{states} {is} only seen at the end of a sequence, so the data does not set {its} transitions"
            ),
            Self::FlooredVariance { .. } => format!(
                "the variance of {columns} in {states} was raised to a floor: {} has too few distinct values",
                if one { "the state" } else { "each" },
            ),
            Self::ConstantColumn { .. } => {
                format!("{columns} {is} constant, so {its} variance was raised to a floor")
            }
            Self::DependentColumn { .. } => format!(
                "{columns} {} no variance apart from earlier columns, so it was raised to a floor",
                if one { "has" } else { "have" },
            ),
            Self::FewDistinctValues { distinct } => {
                format!("there are more states ({}) than distinct values ({distinct})", names.len())
            }
        })
    }
}

/// Such as "state S1", or "states S1, S4, S5, S6, S8 and 93 more".
fn listed(noun: &str, indices: &BTreeSet<usize>, name: impl Fn(usize) -> String) -> String {
    let mut names: Vec<_> = indices.iter().take(MOST_NAMED).map(|&index| name(index)).collect();
    names.extend(
        (indices.len() > MOST_NAMED).then(|| format!("{} more", indices.len() - MOST_NAMED)),
    );
    match &names[..] {
        [] => String::new(),
        [only] => format!("{noun} {only}"),
        [first @ .., last] => format!("{noun}s {} and {last}", first.join(", ")),
    }
}

//! What to fit, and how.

use std::ops::RangeInclusive;

use super::{Constraints, Priors};
use crate::{Covariance, Emission, Engine, FamilyKind, FormKind, Hmm, Transitions};

/// The settings of a [`fit`](super::fit). Begin with [`Self::new`] or [`Self::from_model`], then
/// set fields.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FitOptions {
    /// The numbers of states to try. The fit with the lowest BIC is kept.
    pub states: RangeInclusive<usize>,
    /// The share of the rows that is held out, in a second fit of each count of a range: a fifth.
    pub held_out: f64,
    /// The emission family.
    pub family: FamilyKind,
    /// The form of the chain. A plain starting model is lifted to it.
    pub form: FormKind,
    /// Conditions on the parameters. They number the states as a plain fit would order them.
    pub constraints: Constraints,
    /// Estimates a tagger from words and labels: by counting, with smoothed transitions, end
    /// probabilities and a [`Vocabulary`](crate::Vocabulary) that takes unknown words.
    pub tagger: bool,
    /// Starting values, which are used as given and in their own state order.
    pub init: Init,
    /// Textbook Baum-Welch rounds: no default prior, no acceleration, one start.
    pub plain: bool,
    /// Variational Bayes in place of EM, for categorical and Gaussian emissions.
    pub variational: bool,
    /// How the start is estimated. Naming it asks for maximum likelihood: no default prior.
    pub start: Option<Start>,
    /// The most rounds. The search for starting values is not counted.
    pub iterations: usize,
    /// A round that gains less than this ends the fit; minus infinity runs every round. The
    /// default grows with the number of steps, and does not depend on the data's units.
    pub tolerance: Option<f64>,
    /// How many starts race. The default depends on the number of states.
    pub restarts: Option<usize>,
    /// Seeds the starting values.
    pub seed: u64,
    /// The threads and the instruction set.
    pub engine: Engine,
    /// The parameters that keep their starting values.
    pub frozen: Frozen,
    /// Priors, in place of the weak default one.
    pub priors: Option<Priors>,
    /// Whether plain rounds are followed by a pass that scores the result. Without it,
    /// [`Fitted::log_likelihood`](super::Fitted) is that of the model before the last round.
    pub score_result: bool,
    /// Names for the data's columns, which the model and its warnings then use.
    pub columns: Option<Vec<String>>,
    /// Names for the states, such as those of the data's labels.
    pub state_names: Option<Vec<String>>,
    /// Names for a categorical family's symbols.
    pub symbols: Option<Vec<String>>,
}

impl FitOptions {
    /// The priors that a fit has while `priors` is unset.
    pub fn default_priors(&self) -> Priors {
        if self.is_textbook() { Priors::default() } else { Priors::weak() }
    }

    /// The default fit of a model with this many states.
    pub fn new(states: usize, family: FamilyKind) -> Self {
        Self {
            states: states..=states,
            held_out: 0.2,
            family,
            form: FormKind::default(),
            constraints: Constraints::default(),
            tagger: false,
            init: Init::Parts(Parts::default()),
            plain: false,
            variational: false,
            start: None,
            iterations: 1000,
            tolerance: None,
            restarts: None,
            seed: 0,
            engine: Engine::default(),
            frozen: Frozen::default(),
            priors: None,
            score_result: true,
            columns: None,
            state_names: None,
            symbols: None,
        }
    }

    /// The default fit from `model`, whose zeros, state order, names and metadata are kept.
    pub fn from_model(model: Hmm) -> Self {
        let options = Self::new(model.states(), model.emission().kind());
        Self { form: model.form().kind(), init: Init::Model(model), ..options }
    }

    /// Asks for `count` states: those that the labels name, and then as many numbered ones as it takes.
    pub fn name_states(&mut self, labelled: &[String], count: usize) {
        let numbered = (labelled.len()..)
            .map(|state| format!("S{state}"))
            .filter(|name| !labelled.contains(name));
        self.state_names = Some(
            labelled.iter().cloned().chain(numbered).take(count.min(crate::MAX_STATES)).collect(),
        );
        self.states = count..=count;
    }

    /// How many starts the caller wants, if any number.
    pub(crate) fn starts(&self) -> Option<usize> {
        self.restarts.or(self.plain.then_some(1))
    }

    /// Whether the caller wants the maximum of the likelihood itself.
    pub(crate) fn is_textbook(&self) -> bool {
        self.plain || self.start.is_some()
    }
}

/// The starting values that the caller gives.
#[derive(Debug, Clone)]
pub enum Init {
    /// A whole model.
    Model(Hmm),
    /// Some parameters, or none. The others are found from the data.
    Parts(Parts),
}

/// Starting values for some of a model's parameters.
#[derive(Debug, Clone, Default)]
pub struct Parts {
    /// P(first state).
    pub start: Option<Vec<f64>>,
    /// P(next state | state), whose zeros stay zero.
    pub transitions: Option<Transitions>,
    /// All of the emission parameters.
    pub emission: Option<Emission>,
    /// A Gaussian's means alone: states x columns.
    pub means: Option<Vec<f64>>,
    /// A Gaussian's spread alone.
    pub covariance: Option<Covariance>,
}

impl Parts {
    pub(crate) fn are_empty(&self) -> bool {
        matches!(
            self,
            Self { start: None, transitions: None, emission: None, means: None, covariance: None }
        )
    }
}

/// How P(first state) is estimated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// As parameters of its own.
    Free,
    /// As the stationary distribution of the transitions.
    Stationary,
}

/// Groups of parameters that a fit leaves alone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Frozen {
    /// P(first state).
    pub start: bool,
    /// P(next state | state).
    pub transitions: bool,
    /// All of the emission parameters.
    pub emission: bool,
    /// A Gaussian's means.
    pub means: bool,
    /// A Gaussian's variances or covariances.
    pub covariances: bool,
}

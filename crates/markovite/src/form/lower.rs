//! Any model as a first-order chain over inner states.
//!
//! | form | an inner state is |
//! |---|---|
//! | plain; a prior; end probabilities | the state |
//! | order k | the last k states, or all so far |
//! | emissions on arcs | the state before the step and the state after it |
//! | durations | the state and how long it has lasted: see [`super::stays`] |
//! | covariates | the move into the step: see [`super::driven`] |
//! | a switching mean | the state and those of the lags: see [`super::switching`] |

use std::fmt;
use std::sync::OnceLock;

use super::repeated::Repeated;
use super::{Dynamics, Form, driven, stays, switching};
use crate::kernel::{Moves, Problem, Source, Stays, Visible};
use crate::weights::Weights;
use crate::{Data, Engine, Hmm, Transitions};

/// What inference needs to know of a model.
#[derive(Clone, Copy)]
pub(crate) struct Lowered<'a> {
    /// Of the inner state at the first observation.
    pub start: &'a Weights,
    pub transitions: &'a Transitions,
    /// The likelihoods of the inner states.
    pub source: &'a dyn Source,
    /// What the last inner state is weighed by. To filter or forecast, leave it out.
    pub end: Option<&'a Weights>,
    /// The user's state for each inner one, unless they are the same.
    pub visible: Option<&'a Visible>,
    stays: Option<&'a Stays>,
}

impl<'a> Lowered<'a> {
    pub fn on(self, data: &'a Data<'a>) -> Problem<'a> {
        let Self { start, transitions, source, end, visible, stays } = self;
        let moves = Moves::Fixed(transitions);
        Problem { start, moves, source, end, visible, stays, data, engine: Engine::default() }
    }
}

/// The parts of a [`Lowered`] that are not the model's own.
pub(super) struct Inner {
    pub start: Weights,
    pub transitions: Transitions,
    pub source: Option<Box<dyn Source + Send>>,
    pub end: Option<Weights>,
    pub visible: Option<Visible>,
    pub stays: Option<Stays>,
}

impl Inner {
    /// A chain whose inner state `i` stands for the state `i % states`.
    pub fn new(model: &Hmm, mut start: Vec<f64>, transitions: Transitions) -> Self {
        let (states, inner) = (model.states(), transitions.states());
        start.resize(inner, 0.0);
        let visible = (inner > states).then(|| cyclic(states, inner));
        Self {
            start: Weights::from_probabilities(start),
            transitions,
            source: None,
            end: None,
            visible,
            stays: None,
        }
    }

    /// Gives each inner state the likelihoods of the state that it stands for.
    pub fn repeating(self, model: &Hmm) -> Self {
        Self { source: Some(Box::new(Repeated::new(model, self.transitions.states()))), ..self }
    }
}

pub(super) fn cyclic(states: usize, inner: usize) -> Visible {
    Visible { states, of: (0..inner).map(|inner| inner % states).collect() }
}

/// A form that is not plain, and its lowering once that has been needed.
pub(crate) struct Formed {
    pub form: Form,
    inner: OnceLock<Inner>,
}

impl Formed {
    pub fn boxed(form: Form) -> Option<Box<Self>> {
        (form != super::PLAIN).then(|| Box::new(Self { form, inner: OnceLock::new() }))
    }
}

impl Clone for Formed {
    fn clone(&self) -> Self {
        Self { form: self.form.clone(), inner: OnceLock::new() }
    }
}

impl PartialEq for Formed {
    fn eq(&self, other: &Self) -> bool {
        self.form == other.form
    }
}

impl fmt::Debug for Formed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.form.fmt(formatter)
    }
}

impl Hmm {
    pub(crate) fn lowered(&self) -> Lowered<'_> {
        let family = self.emission().family();
        let Some(formed) = &self.formed else {
            let (start, transitions) = (&self.start, self.transitions());
            return Lowered {
                start,
                transitions,
                source: family,
                end: None,
                visible: None,
                stays: None,
            };
        };
        let inner = formed.inner.get_or_init(|| match &formed.form.dynamics {
            Dynamics::FirstOrder => self.first_order(),
            Dynamics::Order(_) => self.over_histories(),
            Dynamics::Arcs => self.over_arcs(),
            Dynamics::SwitchingMean(_) => switching::lower(self),
            Dynamics::Durations(durations) => stays::lower(self, durations),
            Dynamics::Covariates(covariates) => driven::lower(self, covariates),
        });
        Lowered {
            start: &inner.start,
            transitions: &inner.transitions,
            source: inner.source.as_deref().map_or(family as &dyn Source, |source| source),
            end: inner.end.as_ref(),
            visible: inner.visible.as_ref(),
            stays: inner.stays.as_ref(),
        }
    }

    /// `inner`, with the end probabilities repeated to cover its states.
    fn ending(&self, inner: Inner) -> Inner {
        let repeats = |end: &Vec<f64>| end.repeat(inner.transitions.states() / end.len());
        Inner {
            end: self.form().end.as_ref().map(repeats).map(Weights::from_probabilities),
            ..inner
        }
    }

    fn first_order(&self) -> Inner {
        let mut start = self.start().to_vec();
        if self.form().prior {
            start.fill(0.0);
            for (from, to, p) in self.transitions().entries() {
                start[to] += never_underflowing(self.start()[from], p);
            }
        }
        self.ending(Inner::new(self, start, self.transitions().clone()))
    }

    fn over_histories(&self) -> Inner {
        let (histories, table) = (self.histories(), self.table());
        let rows = table.rows().enumerate().map(|(history, row)| {
            (0..table.states).map(move |state| (histories.then(history, state), row[state]))
        });
        let inner = Inner::new(self, self.start().into(), Transitions::from_rows(rows));
        self.ending(inner.repeating(self))
    }

    fn over_arcs(&self) -> Inner {
        let (states, moves) = (self.states(), &self.transitions().to_dense());
        let first = |(arc, &p): (usize, &f64)| never_underflowing(self.start()[arc / states], p);
        let rows = (0..moves.len())
            .map(|arc| (arc % states * states..).take(states).map(move |next| (next, moves[next])));
        let start = moves.iter().enumerate().map(first).collect();
        self.ending(Inner::new(self, start, Transitions::from_rows(rows)))
    }
}

/// The product, which is zero only if a factor is.
pub(super) fn never_underflowing(a: f64, b: f64) -> f64 {
    if a > 0.0 && b > 0.0 { (a * b).max(f64::MIN_POSITIVE) } else { 0.0 }
}

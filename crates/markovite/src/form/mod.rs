//! Chains beyond the plain first-order one.
//!
//! Each form is *lowered* to a first-order chain over inner states, so that the kernels, and every
//! query built on them, know nothing of it. [`lower`] is the one place where that happens.

mod covariates;
mod driven;
mod durations;
pub(crate) mod few_states;
mod kind;
mod lower;
mod repeated;
mod stays;
mod switching;
mod switching_fit;
mod table;

pub use covariates::Covariates;
pub(crate) use covariates::{Layout, targets};
pub use durations::{DurationKind, Durations};
pub use kind::FormKind;
pub(crate) use lower::{Formed, Lowered};
pub(crate) use stays::count_stays;
pub(crate) use switching::Autoregression;
pub use switching::Switching;
pub(crate) use table::{Histories, Table};

use crate::{Categorical, Emission, Error, Hmm, Result, Transitions, check, transitions};

/// How a chain differs from the plain one, which is the default.
///
/// ```
/// use markovite::{Categorical, Data, Form, Hmm};
///
/// // Yesterday it rained for certain; today is the first observation.
/// let form = Form { prior: true, ..Form::default() };
/// let umbrellas = Categorical::new(2, &[0.9, 0.1, 0.2, 0.8])?;
/// let model = Hmm::formed(vec![1.0, 0.0], &[0.7, 0.3, 0.3, 0.7], umbrellas, form)?;
/// let seen = model.score(&Data::new(&[0u8][..], 1)?)?.exp();
/// assert!((seen - (0.7 * 0.9 + 0.3 * 0.2)).abs() < 1e-12);
/// # Ok::<(), markovite::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Form {
    /// Whether the start is of the state *before* the first observation.
    pub prior: bool,
    /// P(the sequence ends | state), which each row of transitions leaves room for. Above the
    /// first order there is one for each row of each table, in order.
    pub end: Option<Vec<f64>>,
    /// What the next state and the observation depend on.
    pub dynamics: Dynamics,
}

/// What the next state and the observation depend on.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Dynamics {
    /// Each on one state.
    #[default]
    FirstOrder,
    /// The next state on the last k. These are the tables for histories of 2 to k states: a row for
    /// each history, with its oldest state varying slowest. The model's own transitions give the
    /// first move, and the shorter tables the moves until there are k states to remember.
    Order(Vec<Vec<f64>>),
    /// The observation on the move: the emission's state `from * states + to` gives it. The start
    /// is of the state before the first observation, and a step's state is the one after it.
    Arcs,
    /// Leaving a state on how long it has lasted. The transitions say where it leads, never to
    /// itself. The first stay begins at the first step, and the last may go on past the data.
    Durations(Durations),
    /// The next state on the state and on other columns of the data.
    Covariates(Covariates),
    /// The observation on the states of its lags too, as in Hamilton's model. The emission is a
    /// Gaussian [`Regression`](crate::Regression) on lags alone, whose intercepts are then the
    /// states' means, and whose slopes apply to the lags' deviations from theirs.
    SwitchingMean(Switching),
}

pub(crate) static PLAIN: Form = Form { prior: false, end: None, dynamics: Dynamics::FirstOrder };

impl Form {
    /// How many states the next one depends on.
    pub fn order(&self) -> usize {
        self.later().len() + 1
    }

    /// The names of the covariates, whose columns follow the emission's.
    pub fn covariates(&self) -> &[String] {
        if let Dynamics::Covariates(covariates) = &self.dynamics { &covariates.names } else { &[] }
    }

    /// The tables for histories of two states and more.
    pub fn later(&self) -> &[Vec<f64>] {
        if let Dynamics::Order(tables) = &self.dynamics { tables } else { &[] }
    }

    /// The form without its parameters.
    pub fn kind(&self) -> FormKind {
        let mut kind = FormKind {
            order: self.order(),
            prior: self.prior,
            end: self.end.is_some(),
            ..FormKind::default()
        };
        match &self.dynamics {
            Dynamics::FirstOrder | Dynamics::Order(_) => {}
            Dynamics::Arcs => kind.arcs = true,
            Dynamics::SwitchingMean(switching) => kind.switching = Some(*switching),
            Dynamics::Covariates(covariates) => kind.covariates = covariates.names.clone(),
            Dynamics::Durations(stays) => {
                (kind.durations, kind.longest) = (Some(stays.kind()), Some(stays.longest()));
            }
        }
        kind
    }

    fn check(&self, states: usize, first_move: &[f64]) -> Result<()> {
        self.kind().check(states)?;
        let histories = Histories::new(states, self.order());
        if let Some(end) = &self.end {
            check::length("end", end.len(), histories.count())?;
            if let Some(at) = end.iter().position(|p| !(0.0..=1.0).contains(p)) {
                let cause = format!("{} is not a probability", end[at]);
                return Err(Error::invalid(format!("end[{at}]"), cause));
            }
            if end.iter().all(|&p| p == 0.0) {
                return Err(Error::invalid("end", "all are 0, so no sequence could end"));
            }
        }
        let tables = [first_move].into_iter().chain(self.later().iter().map(Vec::as_slice));
        for (index, table) in tables.enumerate() {
            let name =
                if index == 0 { "transitions".into() } else { format!("later[{}]", index - 1) };
            let rows = histories.of_length(index + 1);
            check::length(&name, table.len(), rows.len() * states)?;
            for (at, row) in table.chunks_exact(states).enumerate() {
                let end = self.end.as_ref().map(|end| end[rows.start + at]);
                let whole = [row, end.as_slice()].concat();
                let with_end = if end.is_some() { " with its end" } else { "" };
                check::distribution(&whole, || format!("{name}[{at}]{with_end}"))?;
            }
        }
        match &self.dynamics {
            Dynamics::Durations(stays) => stays.check(states, first_move),
            Dynamics::Covariates(covariates) => covariates.check(states),
            _ => Ok(()),
        }
    }
}

impl Hmm {
    /// A model of any form. `transitions` is a states x states matrix.
    pub fn formed(
        start: Vec<f64>,
        transitions: &[f64],
        emission: impl Into<Emission>,
        mut form: Form,
    ) -> Result<Self> {
        let states = start.len();
        if form.dynamics == Dynamics::Order(Vec::new()) {
            form.dynamics = Dynamics::FirstOrder;
        }
        transitions::check_shape("transitions", states, transitions)?;
        form.check(states, transitions)?;
        let rows = transitions.chunks_exact(states).map(|row| row.iter().copied().enumerate());
        Self::assemble(start, Transitions::from_rows(rows), emission.into(), form)
    }

    /// A model whose arcs emit symbols, from P(symbol, next state | state): a states x states
    /// matrix for each symbol. Those, and `end` if there is one, sum to 1 for each state.
    pub fn from_arcs(start: Vec<f64>, arcs: &[f64], end: Option<Vec<f64>>) -> Result<Self> {
        let cells = start.len() * start.len();
        let symbols = check::columns("arcs", arcs, cells)?;
        check::entries("arcs", arcs, cells, "a probability", |p| (0.0..=1.0).contains(&p))?;
        let of_arc = |arc: usize| arcs[arc..].iter().step_by(cells);
        let moves: Vec<f64> = (0..cells).map(|arc| of_arc(arc).sum()).collect();
        let given = |(arc, &total): (usize, &f64)| {
            of_arc(arc).map(move |p| if total > 0.0 { p / total } else { 1.0 / symbols as f64 })
        };
        let probs: Vec<_> = moves.iter().enumerate().flat_map(given).collect();
        let form = Form { prior: false, end, dynamics: Dynamics::Arcs };
        Self::formed(start, &moves, Categorical::new(cells, &probs)?, form)
    }

    /// Whether the chain is the plain first-order one. Only then do the start, the transitions and
    /// the emission say all that there is to say.
    pub fn is_plain(&self) -> bool {
        self.formed.is_none()
    }

    /// Refuses a model that is not plain, on behalf of `job`, such as "a forecast".
    pub fn require_plain(&self, job: &str) -> Result<()> {
        if self.is_plain() {
            return Ok(());
        }
        let form = self.form().kind();
        let cause = format!("{job} needs a plain first-order chain, but this one has {form}");
        Err(Error::invalid("model", cause))
    }

    /// The names of the emission's states: the model's own, or those of its arcs.
    pub fn emitter_names(&self) -> Vec<String> {
        let names = self.state_names();
        if self.form().dynamics != Dynamics::Arcs {
            return names.into_owned();
        }
        names
            .iter()
            .flat_map(|from| names.iter().map(move |to| format!("{from} to {to}")))
            .collect()
    }

    /// How the chain differs from the plain one.
    pub fn form(&self) -> &Form {
        self.formed.as_ref().map_or(&PLAIN, |formed| &formed.form)
    }
}

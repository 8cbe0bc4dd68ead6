//! Rounds from one start, until they gain no more.

use std::borrow::Cow;
use std::ops::ControlFlow;

use super::step::Rules;
use super::{Progress, Repair, Stop};
use crate::{Hmm, Result};

/// The caller's progress callback.
pub(crate) type Watcher<'a> = &'a mut dyn FnMut(&Progress) -> ControlFlow<()>;

/// When to stop.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub rounds: usize,
    pub tolerance: f64,
}

/// Where the rounds ended.
pub(crate) struct Summit {
    pub model: Hmm,
    /// Known only if the last round scored `model` itself.
    pub log_likelihood: Option<f64>,
    pub history: Vec<f64>,
    pub stopped: Stop,
    pub repairs: Vec<Repair>,
}

/// Textbook Baum-Welch: each round is one E-step and one M-step.
pub(crate) fn plain(
    rules: &Rules,
    mut model: Cow<Hmm>,
    limits: Limits,
    watcher: Watcher,
) -> Result<Summit> {
    let (mut history, mut repairs) = (Vec::<f64>::new(), Vec::new());
    let mut stopped = Stop::IterationLimit;
    for round in 1..=limits.rounds {
        let (log_likelihood, next) = rules.round(&model, &mut repairs)?;
        let gain = history.last().map(|before| log_likelihood - before);
        history.push(log_likelihood);
        model = Cow::Owned(next);
        let progress = Progress { states: model.states(), searching: false, round, log_likelihood };
        if watcher(&progress).is_break() {
            stopped = Stop::Interrupted;
            break;
        }
        if gain.is_some_and(|gain| gain < limits.tolerance) {
            stopped = Stop::Converged;
            break;
        }
    }
    Ok(Summit { model: model.into_owned(), log_likelihood: None, history, stopped, repairs })
}

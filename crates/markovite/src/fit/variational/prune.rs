//! The start of a variational fit. Rounds alone often leave two states sharing the work of one, so
//! each state is dropped on trial, and stays out if that raises the bound.

use std::ops::ControlFlow;

use super::Beliefs;
use crate::fit::climb::Climber;
use crate::fit::report::IDLE_VISITS;
use crate::fit::{FitOptions, Init, Progress, Rules, Watcher};
use crate::{Hmm, Result};

/// The most rounds that a trial gets.
const TRIAL_ROUNDS: usize = 24;
/// A trial that would not catch up in this many rounds at its present pace is given up.
const PATIENCE: f64 = 8.0;
/// The search ends after this many states in a row have proved their worth.
const MOST_FAILURES: usize = 8;

/// A climber from `model`. `flow` says whether the caller has asked to stop.
pub(crate) fn start(
    model: &Hmm,
    options: &FitOptions,
    rules: &Rules,
    watcher: Watcher,
    flow: &mut ControlFlow<()>,
) -> Result<Climber<'static>> {
    let (beliefs, model) = Beliefs::new(model, rules)?;
    let mut best = Climber::variational(beliefs, model);
    let is_free = matches!(&options.init, Init::Parts(parts) if parts.are_empty());
    if options.starts() == Some(1) || !is_free || rules.data.labels().is_some() {
        return Ok(best);
    }
    let (states, mut round) = (best.model.states(), 0);
    let mut chase = |climber: &mut Climber, target: f64| -> Result<()> {
        for _ in 0..TRIAL_ROUNDS {
            let pace = climber.gain();
            if flow.is_break() || pace < 0.01 || climber.objective() + PATIENCE * pace < target {
                break;
            }
            climber.advance(rules)?;
            round += 1;
            let log_likelihood = climber.objective();
            *flow = watcher(&Progress { states, searching: true, round, log_likelihood });
        }
        Ok(())
    };
    chase(&mut best, f64::NEG_INFINITY)?;
    let mut kept = Vec::new();
    while kept.len() < MOST_FAILURES {
        let used = || (0..best.visits.len()).filter(|&state| best.visits[state] >= IDLE_VISITS);
        let untried = used().filter(|state| !kept.contains(state));
        let rarest = untried.min_by(|&a, &b| best.visits[a].total_cmp(&best.visits[b]));
        let (Some(state), Some(beliefs), 2..) = (rarest, &best.beliefs, used().count()) else {
            break;
        };
        let mut trial = without(state, (**beliefs).clone(), &best.model, rules)?;
        chase(&mut trial, best.objective())?;
        if trial.objective() > best.objective() && trial.visits[state] < IDLE_VISITS {
            (best, kept) = (trial, Vec::new());
        } else {
            kept.push(state);
        }
    }
    best.history.clear();
    Ok(best)
}

/// A climber from the posterior that `model` leads to if `state` can hardly be entered.
fn without(
    state: usize,
    mut beliefs: Beliefs,
    model: &Hmm,
    rules: &Rules,
) -> Result<Climber<'static>> {
    let barred = |(to, p): (usize, f64)| if to == state { p.min(1e-300) } else { p };
    let start = model.start().iter().copied().enumerate().map(barred).collect();
    let moves = model.transitions().entries().map(|(_, to, p)| barred((to, p))).collect();
    let moves = model.transitions().with_probabilities(moves);
    let statistics = rules.statistics(&model.successor(start, moves, model.emission().clone()))?;
    let next = beliefs.learn(model, statistics, rules)?.next;
    Ok(Climber::variational(beliefs, next))
}

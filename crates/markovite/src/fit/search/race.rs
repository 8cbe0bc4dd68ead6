//! Many climbs side by side, of which the losers are dropped early.

use std::borrow::Cow;
use std::ops::ControlFlow;

use crate::fit::climb::Climber;
use crate::fit::{Progress, Repair, Rules, Watcher};
use crate::{Hmm, Result};

/// The least work, in operations, that is worth waking a thread for.
const THREAD_WORK: usize = 2_000_000;
/// The most work between two calls of the progress callback, unless one round is more.
const UNWATCHED_WORK: usize = 2_000_000_000;
/// A runner that gains less than this in a cycle has arrived, as far as a race can tell.
const SETTLED: f64 = 0.02;
/// What a state must gain by sitting on a few equal values before it is believed.
const SPIKE_PENALTY: f64 = 10.0;

pub(crate) type Runner = Climber<'static>;

pub(crate) fn runner(model: Hmm) -> Runner {
    Climber::accelerated(Cow::Owned(model))
}

/// A runner from `model`, with the start that `rules` want.
pub(crate) fn entrant(model: Hmm, rules: &Rules) -> Result<Runner> {
    rules.started(model).map(runner)
}

/// Roughly how many operations a round of `model` takes on `rows` rows.
pub(crate) fn work(model: &Hmm, rows: usize) -> usize {
    let (family, moves) = (model.emission().family(), model.lowered().transitions.nonzeros());
    rows * (40 + 2 * family.cost() + 3 * moves) + 100 * (family.sums() + moves)
}

/// What runners are ranked by: the objective, without what a floored variance adds to it by
/// being narrower than the data's own resolution.
pub(crate) fn merit(runner: &Runner, rules: &Rules) -> f64 {
    let penalty = |repair: &Repair| match *repair {
        Repair::FlooredVariance { state, column } => {
            SPIKE_PENALTY + runner.visits[state] * rules.survey.columns()[column].spike
        }
        _ => 0.0,
    };
    runner.objective() - runner.repairs.iter().map(penalty).sum::<f64>()
}

pub(crate) fn has_settled(runner: &Runner) -> bool {
    runner.gain() < SETTLED
}

/// Runs the legs of a search, and keeps the caller informed. Once the caller has asked to stop,
/// each leg returns at once.
pub(crate) struct Race<'a> {
    watcher: Watcher<'a>,
    progress: Progress,
    pub flow: ControlFlow<()>,
}

impl<'a> Race<'a> {
    pub fn new(states: usize, watcher: Watcher<'a>) -> Self {
        let progress = Progress { states, searching: true, round: 0, log_likelihood: f64::MIN };
        Self { watcher, progress, flow: ControlFlow::Continue(()) }
    }

    /// Gives each runner up to `rounds` more, and sorts them, best first. One that fails is
    /// dropped; if all fail, that is the error.
    pub fn leg(&mut self, runners: &mut Vec<Runner>, rounds: usize, rules: &Rules) -> Result<()> {
        let rank = |runners: &mut [Runner]| {
            runners.sort_by(|a, b| merit(b, rules).total_cmp(&merit(a, rules)));
        };
        rank(runners);
        let mut left = rounds;
        while left > 0 && self.flow.is_continue() && !runners.iter().all(has_settled) {
            let each = work(&runners[0].model, rules.data.rows());
            let now = (UNWATCHED_WORK / (each * runners.len())).clamp(1, left);
            let outcomes =
                share_out(runners.iter_mut().collect(), each * now, rules, |runner, rules| {
                    (0..now).try_for_each(|_| {
                        if has_settled(runner) { Ok(()) } else { runner.advance(rules) }
                    })
                });
            if outcomes.iter().all(Result::is_err) {
                return outcomes.into_iter().collect();
            }
            let mut outcomes = outcomes.iter();
            runners.retain(|_| outcomes.next().is_some_and(Result::is_ok));
            rank(runners);
            left -= now;
            self.tell(now, &runners[0]);
        }
        Ok(())
    }

    /// Tells the caller of `rounds` more, after which `leader` is ahead.
    pub fn tell(&mut self, rounds: usize, leader: &Runner) {
        self.progress.round += rounds;
        self.progress.log_likelihood = leader.history[leader.history.len() - 1];
        self.flow = (self.watcher)(&self.progress);
    }

    /// Legs of `rounds`, each of which halves the field, until only `keep` are left.
    pub fn narrow(
        &mut self,
        runners: &mut Vec<Runner>,
        keep: usize,
        rounds: usize,
        rules: &Rules,
    ) -> Result<()> {
        loop {
            self.leg(runners, rounds, rules)?;
            runners.dedup_by(|a, b| are_level(a, b));
            runners.truncate(runners.len().div_ceil(2).max(keep));
            if runners.len() <= keep {
                return Ok(());
            }
        }
    }
}

/// Whether two runners have, as far as one can tell, reached the same summit.
pub(crate) fn are_level(a: &Runner, b: &Runner) -> bool {
    (a.objective() - b.objective()).abs() < 0.1 && a.gain().max(b.gain()) < 0.5
}

/// Does `job` to each item, on the engine's threads if `each` operations apiece are worth it.
pub(crate) fn share_out<T: Send, R: Send>(
    items: Vec<T>,
    each: usize,
    rules: &Rules,
    job: impl Fn(T, &Rules) -> R + Sync,
) -> Vec<R> {
    let threads = rules.engine.threads();
    let outer = threads.min(items.len()).min(each * items.len() / THREAD_WORK).max(1);
    // Threads that outnumber the items are of more use within each.
    let (outer, inner) =
        if 2 * outer > threads || each < 8 * THREAD_WORK { (outer, 1) } else { (1, threads) };
    let within = Rules {
        engine: rules.engine.with_threads(if items.len() == 1 { threads } else { inner }),
        ..*rules
    };
    let mut results: Vec<_> = items.iter().map(|_| None).collect();
    rules.engine.with_threads(outer).for_each(
        items.into_iter().zip(&mut results),
        |(item, result)| {
            *result = Some(job(item, &within));
        },
    );
    results.into_iter().flatten().collect()
}

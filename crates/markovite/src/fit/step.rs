//! One round of Baum-Welch: the expected counts, and the model that they make likeliest.

use super::pins::Pins;
use super::priors::entry;
use super::report::IDLE_VISITS;
use super::survey::{Column, Survey};
use super::{Backend, Constraints, Frozen, Priors, Repair, stationary};
use crate::{Data, Emission, Engine, Hmm, Result, Statistics, Transitions, kernel};

/// Each recentring gains some fifteen digits, and no mean is beyond 1e150.
const MOST_RECENTRINGS: usize = 20;

/// All that stays the same from round to round.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub data: &'a Data<'a>,
    /// Who runs the passes over `data`, if not this process's kernels.
    pub backend: Option<&'a dyn Backend>,
    pub engine: Engine,
    pub frozen: Frozen,
    pub constraints: &'a Constraints,
    /// The constraints on the emission, once there is a model to find their names in.
    pub pins: Option<&'a Pins>,
    pub priors: &'a Priors,
    pub survey: &'a Survey<'a>,
    /// Where, among the data's columns, those of the family in hand begin.
    pub first_column: usize,
    pub stationary: bool,
}

/// What a round learns of a model, and the model that it leads to.
pub(crate) struct Round {
    pub log_likelihood: f64,
    pub visits: Vec<f64>,
    pub next: Hmm,
    pub repairs: Vec<Repair>,
}

impl<'a> Rules<'a> {
    /// Unconstrained rounds in this process, on the data of `survey`.
    pub fn new(survey: &'a Survey<'a>, priors: &'a Priors) -> Self {
        Self {
            data: survey.data,
            backend: None,
            engine: Engine::default(),
            frozen: Frozen::default(),
            constraints: Constraints::NONE,
            pins: None,
            priors,
            survey,
            first_column: 0,
            stationary: false,
        }
    }

    /// The E-step and the M-step.
    pub fn round(&self, model: &Hmm) -> Result<Round> {
        let round = self.unguarded_round(model)?;
        Ok(match self.pins {
            Some(pins) => pins.guarded(model, round, self),
            None => round,
        })
    }

    fn unguarded_round(&self, model: &Hmm) -> Result<Round> {
        if self.is_formed(model) {
            return self.formed_round(model);
        }
        let gather = |model: &Hmm| Ok(((), self.statistics(model)?));
        let ((), statistics, recentred) = self.accurate(model, gather)?;
        let Statistics { log_likelihood, start, visits, transitions, emission } = statistics;
        let mut repairs = Repair::idle_states(&visits).collect();
        let emission = self.emission(model, recentred, emission, &visits, &mut repairs)?;
        let (start, transitions) = self.chain(model, start, transitions, &visits, &mut repairs);
        let next = model.successor(start, transitions, emission);
        Ok(Round { log_likelihood, visits, next, repairs })
    }

    /// Gathers statistics until the emission's sums are accurate. If that took the same densities
    /// in another form, it returns that model too.
    pub(super) fn accurate<T>(
        &self,
        model: &Hmm,
        gather: impl Fn(&Hmm) -> Result<(T, Statistics)>,
    ) -> Result<(T, Statistics, Option<Hmm>)> {
        let (mut found, mut recentred) = (gather(model)?, None);
        // That rule takes the spreads about the old means, as the sums are.
        for _ in (0..MOST_RECENTRINGS).take_while(|_| self.priors.mixture_rule.is_none()) {
            let current: &Hmm = recentred.as_ref().unwrap_or(model);
            let Some(emission) = current.emission().family().recentred(&found.1, self) else {
                break;
            };
            let same = model.with_emission(emission);
            (found, recentred) = (gather(&same)?, Some(same));
        }
        Ok((found.0, found.1, recentred))
    }

    /// The emission's M-step.
    pub(super) fn emission(
        &self,
        model: &Hmm,
        recentred: Option<Hmm>,
        sums: Vec<f64>,
        visits: &[f64],
        repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        if self.frozen.emission {
            return Ok(model.emission().clone());
        }
        let old = recentred.as_ref().unwrap_or(model).emission();
        let Some(pins) = self.pins else {
            return self.maximised(old, sums, visits, repairs);
        };
        let usual = old.family().maximise(sums.clone(), visits, self, repairs)?;
        pins.maximise(old, &usual, (&sums, visits), self, repairs)
    }

    /// The same without constraints.
    pub fn maximised(
        &self,
        old: &Emission,
        sums: Vec<f64>,
        visits: &[f64],
        repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        match (&self.priors.mixture_rule, old) {
            (Some(rule), Emission::Mixture(_)) => rule.maximise(old, sums, visits, self, repairs),
            _ => old.family().maximise(sums, visits, self, repairs),
        }
    }

    /// What one of the family's columns is like.
    pub fn column(&self, index: usize) -> Column {
        self.survey.columns()[self.first_column + index]
    }

    /// The logarithm of the priors' density at `model`, but for a constant.
    pub fn log_prior(&self, model: &Hmm) -> f64 {
        let old = model.transitions();
        let (mut start, mut moves) = (vec![0.0; model.states()], vec![0.0; old.nonzeros()]);
        self.add_to_start(model.start(), &mut start);
        let moves = if self.is_formed(model) {
            self.formed_log_prior(model)
        } else {
            (0..model.states())
                .for_each(|state| self.add_to_row(old, state, &mut moves[old.row(state)]));
            weighted_logs(&moves, old.weights.plain())
        };
        weighted_logs(&start, model.start()) + moves + model.emission().family().log_prior(self)
    }

    /// The start and the transitions, from their counts.
    pub(super) fn chain(
        &self,
        model: &Hmm,
        mut start: Vec<f64>,
        mut moves: Vec<f64>,
        visits: &[f64],
        repairs: &mut Vec<Repair>,
    ) -> (Vec<f64>, Transitions) {
        let (old, frozen) = (model.transitions(), self.frozen);
        self.add_to_start(model.start(), &mut start);
        let informative =
            self.priors.sticky > 0.0 || self.priors.transitions.iter().any(|&count| count != 0.0);
        for (state, &visits) in visits.iter().enumerate().filter(|_| !frozen.transitions) {
            let row = &mut moves[old.row(state)];
            let smooths = |row: &[f64]| self.stationary || row.iter().any(|&count| count > 0.0);
            if informative || (self.priors.smoothing > 0.0 && smooths(row)) {
                self.add_to_row(old, state, row);
            }
            if !self.stationary && !normalise(row) {
                row.copy_from_slice(&old.weights.plain()[old.row(state)]);
                if visits >= IDLE_VISITS && row.len() > 1 {
                    repairs.push(Repair::NeverLeft { state });
                }
            }
        }
        if self.stationary {
            let found = (!frozen.transitions).then(|| stationary::maximise(old, &start, &moves));
            return found.flatten().unwrap_or_else(|| (model.start().into(), old.clone()));
        }
        if frozen.start || !normalise(&mut start) {
            start.copy_from_slice(model.start());
        }
        (start, if frozen.transitions { old.clone() } else { old.with_probabilities(moves) })
    }

    /// Adds the priors to the counts of first states.
    pub(super) fn add_to_start(&self, old: &[f64], counts: &mut [f64]) {
        let share = self.priors.smoothing / old.iter().filter(|&&p| p > 0.0).count() as f64;
        for (state, count) in counts.iter_mut().enumerate() {
            let prior = share + entry(&self.priors.start, state);
            *count = if old[state] > 0.0 { (*count + prior).max(0.0) } else { 0.0 };
        }
    }

    /// Adds the priors to the counts of the moves out of `state`.
    fn add_to_row(&self, old: &Transitions, state: usize, counts: &mut [f64]) {
        let Priors { smoothing, sticky, transitions, .. } = self.priors;
        let share = smoothing / counts.len() as f64;
        for (count, target) in counts.iter_mut().zip(old.row(state).map(|at| old.target(at))) {
            let prior = share + entry(transitions, state * old.states() + target);
            *count = (*count + prior + if target == state { *sticky } else { 0.0 }).max(0.0);
        }
    }
}

impl Hmm {
    /// The same chain with an `emission` that is like its own.
    pub(crate) fn with_emission(&self, emission: Emission) -> Self {
        self.successor(self.start().into(), self.transitions().clone(), emission)
    }

    /// The same model with a valid `start`.
    pub(crate) fn with_start(&self, start: Vec<f64>) -> Self {
        self.successor(start, self.transitions().clone(), self.emission().clone())
    }
}

/// Makes each row of `counts` the distribution that they make likeliest. A negative count is none,
/// and a row without any stays as in `old`.
pub fn likeliest_rows(counts: &mut [f64], old: &[f64], width: usize) {
    counts.iter_mut().filter(|count| **count < 0.0).for_each(|count| *count = 0.0);
    for (row, old) in counts.chunks_exact_mut(width).zip(old.chunks_exact(width)) {
        if !normalise(row) {
            row.copy_from_slice(old);
        }
    }
}

/// The sum of `counts` times the logarithms of `probabilities`, where no count of 0 takes part.
pub(crate) fn weighted_logs(counts: &[f64], probabilities: &[f64]) -> f64 {
    let term = |(&count, log): (&f64, f64)| if count == 0.0 { 0.0 } else { count * log };
    counts.iter().zip(kernel::logarithms(probabilities)).map(term).sum()
}

/// Divides `counts` by their sum, unless that is nothing.
pub(crate) fn normalise(counts: &mut [f64]) -> bool {
    // Four running sums, so that the compiler may use vectors.
    let (groups, rest) = counts.as_chunks::<4>();
    let sums = groups.iter().fold([0.0; 4], |sums, group| [0, 1, 2, 3].map(|k| sums[k] + group[k]));
    let total: f64 = sums.iter().chain(rest).sum();
    if !total.is_normal() {
        return false;
    }
    // Dividing keeps a lone entry at exactly 1.
    counts.iter_mut().for_each(|count| *count /= total);
    true
}

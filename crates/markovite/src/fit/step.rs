//! One round of Baum-Welch: the expected counts, and the model that they make likeliest.

use super::priors::entry;
use super::survey::Survey;
use super::{Frozen, Priors, Repair};
use crate::{Data, Engine, Hmm, Result, Statistics, Transitions};

/// A state with fewer expected visits than this is reported as idle.
const IDLE_VISITS: f64 = 1e-3;
/// Each recentring gains some fifteen digits, and no mean is beyond 1e150.
const MOST_RECENTRINGS: usize = 20;

/// All that stays the same from round to round.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub data: &'a Data<'a>,
    pub engine: Engine,
    pub frozen: Frozen,
    pub priors: &'a Priors,
    pub survey: &'a Survey<'a>,
    pub stationary: bool,
}

impl Rules<'_> {
    /// The E-step and the M-step: `model`'s log-likelihood, and the next model.
    pub fn round(&self, model: &Hmm, repairs: &mut Vec<Repair>) -> Result<(f64, Hmm)> {
        let statistics = model.on(self.data)?.using(self.engine).statistics()?;
        let log_likelihood = statistics.log_likelihood;
        let (mut statistics, mut recentred) = (statistics, None);
        for _ in 0..MOST_RECENTRINGS {
            let current: &Hmm = recentred.as_ref().unwrap_or(model);
            let Some(emission) = current.emission().family().recentred(&statistics, self) else {
                break;
            };
            let same = model.successor(model.start().into(), model.transitions().clone(), emission);
            statistics = same.on(self.data)?.using(self.engine).statistics()?;
            recentred = Some(same);
        }
        let next = self.maximise(recentred.as_ref().unwrap_or(model), statistics, repairs)?;
        Ok((log_likelihood, next))
    }

    /// The M-step.
    pub fn maximise(
        &self,
        model: &Hmm,
        statistics: Statistics,
        repairs: &mut Vec<Repair>,
    ) -> Result<Hmm> {
        let Statistics { start, visits, transitions, emission, .. } = statistics;
        repairs.clear();
        let idle = (0..visits.len()).filter(|&state| visits[state] < IDLE_VISITS);
        repairs.extend(idle.map(|state| Repair::IdleState { state }));
        let emission = if self.frozen.emission {
            model.emission().clone()
        } else {
            model.emission().family().maximise(emission, &visits, self, repairs)?
        };
        let transitions = if self.frozen.transitions {
            model.transitions().clone()
        } else {
            self.transitions(model.transitions(), transitions, &visits, repairs)
        };
        Ok(model.successor(self.start(model.start(), start), transitions, emission))
    }

    fn start(&self, old: &[f64], mut counts: Vec<f64>) -> Vec<f64> {
        let share = self.priors.smoothing / old.iter().filter(|&&p| p > 0.0).count() as f64;
        for (state, count) in counts.iter_mut().enumerate() {
            let prior = share + entry(&self.priors.start, state);
            *count = if old[state] > 0.0 { (*count + prior).max(0.0) } else { 0.0 };
        }
        if self.frozen.start || !normalise(&mut counts) {
            counts.copy_from_slice(old);
        }
        counts
    }

    fn transitions(
        &self,
        old: &Transitions,
        mut counts: Vec<f64>,
        visits: &[f64],
        repairs: &mut Vec<Repair>,
    ) -> Transitions {
        let Priors { smoothing, sticky, transitions: dirichlet, .. } = self.priors;
        let informative = *sticky > 0.0 || dirichlet.iter().any(|&count| count != 0.0);
        for (state, &visits) in visits.iter().enumerate() {
            let entries = old.row(state);
            let row = &mut counts[entries.clone()];
            let left = row.iter().any(|&count| count > 0.0);
            if informative || (left && *smoothing > 0.0) {
                let share = smoothing / row.len() as f64;
                for (count, at) in row.iter_mut().zip(entries.clone()) {
                    *count = (*count + share + self.added_moves(old, state, at)).max(0.0);
                }
            }
            if !normalise(row) {
                row.copy_from_slice(&old.weights.plain()[entries]);
                if visits >= IDLE_VISITS && row.len() > 1 {
                    repairs.push(Repair::NeverLeft { state });
                }
            }
        }
        old.with_probabilities(counts)
    }

    /// What the Dirichlet and sticky priors add to entry `at`, which leaves `state`.
    fn added_moves(&self, transitions: &Transitions, state: usize, at: usize) -> f64 {
        let target = transitions.target(at);
        let sticky = if target == state { self.priors.sticky } else { 0.0 };
        sticky + entry(&self.priors.transitions, state * transitions.states() + target)
    }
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

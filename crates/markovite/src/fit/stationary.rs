//! The stationary distribution, and the M-step of a chain that starts from it.

use super::step::{Rules, normalise, weighted_logs};
use crate::{Error, Hmm, Result, Transitions};

/// Each round costs the cube of the number of states.
pub(crate) const MOST_STATES: usize = 512;
/// No transition falls below this, so that every state stays within reach.
const LEAST_PROBABILITY: f64 = 1e-40;
const MOST_STEPS: usize = 8;
const MOST_HALVINGS: usize = 12;

/// A chain with its states eliminated from the last to the second, by the method of Grassmann,
/// Taksar and Heyman. It never subtracts, so it is accurate however sticky the states are.
struct Reduced {
    states: usize,
    matrix: Vec<f64>,
    /// The chance of moving to an earlier state, when only those remain.
    exits: Vec<f64>,
    stationary: Vec<f64>,
}

impl Reduced {
    /// Only if every state can reach the first.
    fn leading_to_the_first(mut matrix: Vec<f64>, states: usize) -> Option<Self> {
        let mut exits = vec![1.0; states];
        for k in (1..states).rev() {
            let (earlier, row) = matrix.split_at_mut(k * states);
            exits[k] = Some(row[..k].iter().sum::<f64>()).filter(|exit| exit.is_normal())?;
            for other in earlier.chunks_exact_mut(states) {
                other[k] /= exits[k];
                let through = other[k];
                other.iter_mut().zip(&row[..k]).for_each(|(p, onward)| *p += through * onward);
            }
        }
        let mut stationary = vec![1.0; states];
        for k in 1..states {
            stationary[k] = (0..k).map(|i| stationary[i] * matrix[i * states + k]).sum();
        }
        normalise(&mut stationary).then_some(Self { states, matrix, exits, stationary })
    }

    /// Only if every state can reach every other.
    fn new(matrix: Vec<f64>, states: usize) -> Option<Self> {
        Self::leading_to_the_first(matrix, states).filter(|chain| !chain.stationary.contains(&0.0))
    }

    /// The h for which the derivative of Σ `starts` ln δ by transition (i, j) is δ(i) h(j), but
    /// for a constant in each row. It solves (I - A) h = `starts` / δ - Σ `starts`.
    fn potentials(&self, starts: &[f64]) -> Vec<f64> {
        let (states, total) = (self.states, starts.iter().sum::<f64>());
        let mut h: Vec<_> =
            starts.iter().zip(&self.stationary).map(|(n, p)| n / p - total).collect();
        for k in (1..states).rev() {
            (0..k).for_each(|i| h[i] += self.matrix[i * states + k] * h[k]);
        }
        h[0] = 0.0;
        for k in 1..states {
            let onward: f64 = (0..k).map(|j| self.matrix[k * states + j] * h[j]).sum();
            h[k] = (h[k] + onward) / self.exits[k];
        }
        h
    }
}

/// The stationary distribution, if every state can reach every other.
pub fn stationary_distribution(transitions: &Transitions) -> Option<Vec<f64>> {
    Some(Reduced::new(transitions.to_dense(), transitions.states())?.stationary)
}

impl Rules<'_> {
    /// `model`, with the stationary distribution for its start if these rules want that.
    pub(super) fn started(&self, model: Hmm) -> Result<Hmm> {
        if !self.stationary {
            return Ok(model);
        }
        let cause =
            "a stationary start needs transitions by which every state can reach every other";
        let start = stationary_distribution(model.transitions());
        Ok(model.with_start(start.ok_or_else(|| Error::invalid("start", cause))?))
    }
}

/// The stationary distribution, if every state can reach the first.
pub(crate) fn long_run_shares(transitions: &Transitions) -> Option<Vec<f64>> {
    Some(Reduced::leading_to_the_first(transitions.to_dense(), transitions.states())?.stationary)
}

/// The derivative of Σ `starts` ln δ by each transition, but for a constant in each row.
pub(crate) fn stationary_slopes(transitions: &Transitions, starts: &[f64]) -> Option<Vec<f64>> {
    let chain = Reduced::new(transitions.to_dense(), transitions.states())?;
    let h = chain.potentials(starts);
    Some(chain.stationary.iter().flat_map(|share| h.iter().map(move |h| share * h)).collect())
}

/// Transitions that raise Σ `moves` ln A + Σ `starts` ln δ(A), and their δ. There is no closed
/// form: each step adds the second term's gradient to the counts, and backtracks if it must.
pub(crate) fn maximise(
    old: &Transitions,
    starts: &[f64],
    moves: &[f64],
) -> Option<(Vec<f64>, Transitions)> {
    let assess = |probabilities: Vec<f64>| {
        let chain = Reduced::new(old.spread(&probabilities, 0.0), old.states())?;
        Some((
            weighted_logs(moves, &probabilities) + weighted_logs(starts, &chain.stationary),
            probabilities,
            chain,
        ))
    };
    let (mut value, mut current, mut chain) = assess(old.weights.plain().to_vec())?;
    for _ in 0..MOST_STEPS {
        let h = chain.potentials(starts);
        let mut aim = current.clone();
        for state in 0..old.states() {
            let row = old.row(state);
            let least = row.clone().map(|at| h[old.target(at)]).fold(f64::INFINITY, f64::min);
            for at in row.clone() {
                aim[at] =
                    moves[at] + current[at] * chain.stationary[state] * (h[old.target(at)] - least);
            }
            if !normalise(&mut aim[row.clone()]) {
                aim[row.clone()].copy_from_slice(&current[row]);
            }
        }
        let better = (0..MOST_HALVINGS).find_map(|halvings| {
            let share = 0.5f64.powi(halvings as i32);
            let between = |(from, to): (&f64, &f64)| {
                ((1.0 - share) * from + share * to).max(LEAST_PROBABILITY)
            };
            assess(current.iter().zip(&aim).map(between).collect()).filter(|found| found.0 >= value)
        });
        let Some(better) = better else { break };
        let gain = better.0 - value;
        (value, current, chain) = better;
        if gain < 1e-10 * value.abs() {
            break;
        }
    }
    Some((chain.stationary, old.with_probabilities(current)))
}

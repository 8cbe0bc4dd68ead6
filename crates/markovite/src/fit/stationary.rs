//! The stationary distribution, and the M-step of a chain that starts from it.

use super::solve;
use super::step::{Rules, normalise, weighted_logs};
use crate::{Error, Hmm, Result, Transitions};

/// Each round costs the cube of the number of states.
pub(crate) const MOST_STATES: usize = 512;
/// No transition falls below this, so that every state stays within reach.
const LEAST_PROBABILITY: f64 = 1e-40;
const MOST_STEPS: usize = 8;
const MOST_HALVINGS: i32 = 30;
/// One step leaves a transition at least this share of itself.
const LEAST_FACTOR: f64 = 0.01;
const ROUNDING: f64 = 4.0 * f64::EPSILON;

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

/// A step of Fisher's scoring for [`maximise`], as a share of each of the `current` transitions.
///
/// By itself a row would follow its gradient, and go the further the fewer moves it has. But where
/// sequences are short, the starts hold δ far more firmly than the moves hold a row. That part of
/// the information has only as many dimensions as there are states, so it comes down to taking
/// some y off the potentials, which one small system gives.
fn scoring_step(
    old: &Transitions,
    (current, chain): (&[f64], &Reduced),
    (starts, moves): (&[f64], &[f64]),
) -> Vec<f64> {
    let (states, shares, sequences) = (old.states(), &chain.stationary, starts.iter().sum::<f64>());
    // A row without moves is given a trace of them.
    let total = |from: usize| moves[old.row(from)].iter().sum::<f64>() + 1e-6 * sequences;
    let step_by = |potentials: &[f64]| {
        let mut step = Vec::with_capacity(current.len());
        for (from, share) in shares.iter().enumerate() {
            let slope = |at: usize| moves[at] / current[at] + share * potentials[old.target(at)];
            let (mean, total) =
                (old.row(from).map(|at| current[at] * slope(at)).sum::<f64>(), total(from));
            step.extend(old.row(from).map(|at| (slope(at) - mean) / total));
        }
        step
    };
    let mut potentials = chain.potentials(starts);
    let alone = step_by(&potentials);
    let (mut matrix, mut inflows) = (vec![0.0; states * states], vec![0.0; states]);
    for (from, (row, share)) in
        old.spread(current, 0.0).chunks_exact(states).zip(shares).enumerate()
    {
        let mut net = row.to_vec();
        net[from] = 0.0;
        net[from] = -net.iter().sum::<f64>();
        let (of_starts, of_moves) = (share / sequences, share * share / total(from));
        for (to, sums) in
            matrix.chunks_exact_mut(states).enumerate().filter(|pair| net[pair.0] != 0.0)
        {
            let (a, b, diagonal) = (of_starts * net[to], of_moves * row[to], sums[to]);
            sums.iter_mut()
                .zip(net.iter().zip(row))
                .for_each(|(sum, (net, p))| *sum += a * net - b * p);
            sums[to] =
                diagonal + a * net[to] + b * if to == from { -net[to] } else { 1.0 - row[to] };
        }
        old.row(from).for_each(|at| inflows[old.target(at)] += share * current[at] * alone[at]);
    }
    // Potentials have no origin, so the first stays as it is.
    (0..states).for_each(|other| (matrix[other], matrix[other * states]) = (0.0, 0.0));
    inflows[0] = 0.0;
    let Some(held) = solve(matrix, inflows) else { return alone };
    potentials.iter_mut().zip(held).for_each(|(potential, y)| *potential -= y);
    step_by(&potentials)
}

/// Transitions that raise Σ `moves` ln A + Σ `starts` ln δ(A), and their δ. There is no closed
/// form, so it takes a few steps of scoring, each halved if it must be.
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
        let step = scoring_step(old, (&current, &chain), (starts, moves));
        let better = (0..MOST_HALVINGS).find_map(|halvings| {
            let moved = |(p, step): (&f64, &f64)| {
                (p * (1.0 + 0.5f64.powi(halvings) * step).max(LEAST_FACTOR)).max(LEAST_PROBABILITY)
            };
            let mut next: Vec<_> = current.iter().zip(&step).map(moved).collect();
            (0..old.states()).all(|from| normalise(&mut next[old.row(from)])).then_some(())?;
            assess(next).filter(|found| found.0 >= value - ROUNDING * value.abs())
        });
        let Some(better) = better else { break };
        let gain = better.0 - value;
        (value, current, chain) = better;
        if gain < 1e-12 * value.abs() {
            break;
        }
    }
    Some((chain.stationary, old.with_probabilities(current)))
}

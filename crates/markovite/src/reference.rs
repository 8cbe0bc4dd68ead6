//! The textbook algorithms, in logarithms, with no attempt at speed. Tests check them against an
//! enumeration of all paths, and check every kernel against them.
//!
//! With e_t(j) the likelihood of observation t in state j, and a(i, j) the transition into t:
//!
//! ```text
//! alpha_t(j) = e_t(j) Σ_i alpha_(t-1)(i) a(i, j)        alpha_0(j) = start(j) e_0(j)
//! beta_(t-1)(i) = Σ_j a(i, j) e_t(j) beta_t(j)          beta_last(i) = end(i), or 1
//! delta_t(j) = e_t(j) max_i delta_(t-1)(i) a(i, j)
//! ```
//!
//! The states of these formulas are the inner ones that a model of any form is lowered to.

use crate::kernel::Problem;
use crate::sum::Sum;
use crate::{Decoded, Inference, Result};

/// One sequence of an [`Inference`], with a plain method for each query. Tables have a row for
/// each step, and are meaningless if the sequence is impossible.
pub struct Reference<'a> {
    problem: Problem<'a>,
    sequence: usize,
    /// ln e_t(j).
    emissions: Vec<Vec<f64>>,
}

impl<'a> Reference<'a> {
    /// Checks the sequence's observations and computes their likelihoods.
    pub fn new(inference: Inference<'a>, sequence: usize) -> Result<Self> {
        let problem = inference.problem;
        problem.validate(sequence..sequence + 1)?;
        let mut observation = vec![0.0; problem.data.width()];
        let likelihoods = |row| {
            problem.data.read_rows(row, &mut observation);
            let log = |state| match problem.allows(row, state) {
                true => problem.source.log_density(&observation, state),
                false => f64::NEG_INFINITY,
            };
            (0..problem.states()).map(log).collect()
        };
        Ok(Self {
            problem,
            sequence,
            emissions: problem.data.sequence(sequence).map(likelihoods).collect(),
        })
    }

    /// The log-likelihood.
    pub fn score(&self) -> f64 {
        let (alpha, total) = self.forward();
        total + log_sum(self.states().map(|j| alpha[alpha.len() - 1][j] + self.problem.log_end(j)))
    }

    /// The log-likelihood of the observations, whether or not the sequence ends with them.
    pub fn unended_score(&self) -> f64 {
        self.forward().1
    }

    /// P(state at t | observations up to t).
    pub fn filter(&self) -> Vec<Vec<f64>> {
        self.forward().0.iter().map(|alpha| self.shown(alpha.clone())).collect()
    }

    /// P(state at t | all observations).
    pub fn smooth(&self) -> Vec<Vec<f64>> {
        let (alpha, beta) = (self.forward().0, self.backward());
        self.steps()
            .map(|t| self.shown(self.states().map(|j| alpha[t][j] + beta[t][j]).collect()))
            .collect()
    }

    /// The expected number of moves from each inner state to each, as a square matrix.
    pub fn transition_counts(&self) -> Vec<f64> {
        let (alpha, beta, n) = (self.forward().0, self.backward(), self.problem.states());
        let mut counts = vec![0.0; n * n];
        for t in self.steps().skip(1) {
            let joint = |(i, j): (usize, usize)| {
                alpha[t - 1][i] + self.a(t, i, j) + self.emissions[t][j] + beta[t][j]
            };
            let xi = probabilities((0..n * n).map(|entry| joint((entry / n, entry % n))).collect());
            counts.iter_mut().zip(xi).for_each(|(count, xi)| *count += xi);
        }
        counts
    }

    /// The likeliest path. Ties go to the lower state.
    pub fn decode(&self) -> Decoded {
        let mut delta: Vec<_> =
            self.states().map(|j| self.problem.log_start(j) + self.emissions[0][j]).collect();
        let mut pointers = Vec::new();
        for t in self.steps().skip(1) {
            let best = |j| first_largest(self.states().map(|i| delta[i] + self.a(t, i, j)));
            let (sources, scores): (Vec<_>, Vec<_>) = self.states().map(best).unzip();
            delta = self.states().map(|j| scores[j] + self.emissions[t][j]).collect();
            pointers.push(sources);
        }
        let mut path =
            vec![first_largest(self.states().map(|j| delta[j] + self.problem.log_end(j))).0];
        for sources in pointers.iter().rev() {
            path.push(sources[path[path.len() - 1]]);
        }
        path.reverse();
        Decoded {
            log_probability: self.inner_path_log_probability(&path),
            path: path.iter().map(|&state| self.problem.visible_state(state)).collect(),
        }
    }

    fn inner_path_log_probability(&self, path: &[usize]) -> f64 {
        let arrival = |t: usize| {
            if t == 0 { self.problem.log_start(path[0]) } else { self.a(t, path[t - 1], path[t]) }
        };
        let steps = Sum::of(self.steps().map(|t| arrival(t) + self.emissions[t][path[t]]));
        steps + self.problem.log_end(path[path.len() - 1])
    }

    /// The logarithm of the joint probability of `path` and the observations.
    pub fn path_log_probability(&self, path: &[usize]) -> f64 {
        if self.problem.visible.is_none() {
            return self.inner_path_log_probability(path);
        }
        let on_path = |t: usize, j| self.problem.visible_state(j) == path[t];
        let only =
            |t: usize, j| if on_path(t, j) { self.emissions[t][j] } else { f64::NEG_INFINITY };
        let emissions = self.steps().map(|t| self.states().map(|j| only(t, j)).collect()).collect();
        Self { emissions, ..*self }.score()
    }

    /// The probabilities of the user's states, from the logarithms of the inner ones'.
    fn shown(&self, logs: Vec<f64>) -> Vec<f64> {
        let mut shown = vec![0.0; self.problem.visible_states()];
        for (state, share) in probabilities(logs).into_iter().enumerate() {
            shown[self.problem.visible_state(state)] += share;
        }
        shown
    }

    /// ln alpha, normalised at each step so that it keeps its digits, and the log-likelihood.
    fn forward(&self) -> (Vec<Vec<f64>>, f64) {
        let (mut alpha, mut total) = (Vec::<Vec<f64>>::new(), Sum::default());
        for t in self.steps() {
            let predicted = |j| match alpha.last() {
                None => self.problem.log_start(j),
                Some(last) => {
                    let possible = self.states().filter(|&i| last[i] > f64::NEG_INFINITY);
                    log_sum(possible.map(|i| last[i] + self.a(t, i, j)))
                }
            };
            let mut next: Vec<_> =
                self.states().map(|j| predicted(j) + self.emissions[t][j]).collect();
            total.add(normalise(&mut next));
            alpha.push(next);
        }
        (alpha, total.value())
    }

    /// ln beta, up to a constant for each step.
    fn backward(&self) -> Vec<Vec<f64>> {
        let end: Vec<_> = self.states().map(|j| self.problem.log_end(j)).collect();
        let mut beta = vec![end; self.emissions.len()];
        for t in self.steps().skip(1).rev() {
            let ahead = |i| {
                log_sum(self.states().map(|j| self.a(t, i, j) + self.emissions[t][j] + beta[t][j]))
            };
            beta[t - 1] = self.states().map(ahead).collect();
            normalise(&mut beta[t - 1]);
        }
        beta
    }

    /// ln a(i, j), for the move into step t.
    fn a(&self, t: usize, i: usize, j: usize) -> f64 {
        self.problem.log_move(
            self.sequence,
            self.problem.data.sequence(self.sequence).start + t,
            i,
            j,
        )
    }

    fn states(&self) -> std::ops::Range<usize> {
        0..self.problem.states()
    }

    fn steps(&self) -> std::ops::Range<usize> {
        0..self.emissions.len()
    }
}

/// ln Σ e^x.
fn log_sum(logs: impl Iterator<Item = f64>) -> f64 {
    let logs: Vec<_> = logs.collect();
    let largest = first_largest(logs.iter().copied()).1;
    if largest == f64::NEG_INFINITY {
        return largest;
    }
    largest + logs.iter().map(|log| (log - largest).exp()).sum::<f64>().ln()
}

/// Makes `logs` those of a distribution, and returns what was subtracted.
fn normalise(logs: &mut [f64]) -> f64 {
    let total = log_sum(logs.iter().copied());
    if total.is_finite() {
        logs.iter_mut().for_each(|log| *log -= total);
    }
    total
}

fn probabilities(mut logs: Vec<f64>) -> Vec<f64> {
    normalise(&mut logs);
    logs.into_iter().map(f64::exp).collect()
}

fn first_largest(values: impl Iterator<Item = f64>) -> (usize, f64) {
    values
        .enumerate()
        .fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}

//! The transition matrix, held as its nonzero entries.

use std::ops::Range;

use crate::Operators;
use crate::weights::Weights;
use crate::{Error, Result, check};

/// The most states that a model may have: a back-pointer is 16 bits.
pub const MAX_STATES: usize = 65_000;

/// P(next state | state). The kernels choose a dense, banded or sparse form from the zeros.
#[derive(Debug, Clone)]
pub struct Transitions {
    /// Where each state's entries begin, then their number.
    bounds: Vec<usize>,
    targets: Vec<u32>,
    #[doc(hidden)]
    pub weights: Weights,
    #[doc(hidden)]
    pub operators: Operators,
}

impl Transitions {
    /// From a `states` x `states` matrix whose rows sum to 1.
    pub fn new(states: usize, matrix: &[f64]) -> Result<Self> {
        check_shape("transitions", states, matrix)?;
        let transitions = Self::compress(states, matrix, 0.0, Weights::from_probabilities);
        for state in 0..states {
            let nonzeros = &transitions.weights.plain()[transitions.row(state)];
            if check::distribution(nonzeros, String::new).is_err() {
                // The whole row, so that the message has the right column.
                let row = &matrix[state * states..][..states];
                check::distribution(row, || format!("transitions[{state}]"))?;
            }
        }
        Ok(transitions)
    }

    /// From a matrix of log-scores, whose rows need not be normalised.
    #[doc(hidden)]
    pub fn from_logs(states: usize, matrix: &[f64]) -> Self {
        Self::compress(states, matrix, f64::NEG_INFINITY, Weights::from_logs)
    }

    /// From each state's (target, weight) pairs, in the order of the targets. Zeros are dropped,
    /// and nothing is checked.
    #[doc(hidden)]
    pub fn from_rows<R>(rows: impl IntoIterator<Item = R>) -> Self
    where
        R: IntoIterator<Item = (usize, f64)>,
    {
        let (mut bounds, mut targets, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in rows {
            for (target, weight) in row.into_iter().filter(|&(_, weight)| weight > 0.0) {
                targets.push(target as u32);
                values.push(weight);
            }
            bounds.push(targets.len());
        }
        let weights = Weights::from_probabilities(values);
        Self { bounds, targets, weights, operators: Operators::default() }
    }

    /// The same transitions with other probabilities, one for each entry. Zeros are dropped.
    #[doc(hidden)]
    pub fn with_probabilities(&self, mut values: Vec<f64>) -> Self {
        let (mut bounds, mut targets) = (self.bounds.clone(), self.targets.clone());
        if values.contains(&0.0) {
            targets.clear();
            for from in 0..self.states() {
                targets.extend(
                    self.row(from).filter(|&at| values[at] > 0.0).map(|at| self.targets[at]),
                );
                bounds[from + 1] = targets.len();
            }
            values.retain(|&value| value > 0.0);
        }
        let weights = Weights::from_probabilities(values);
        Self { bounds, targets, weights, operators: Operators::default() }
    }

    /// The transitions whose state `i` is `order[i]` here; `places` is the inverse of `order`.
    #[doc(hidden)]
    pub fn reordered(&self, order: &[usize], places: &[usize]) -> Self {
        let (mut bounds, mut entries) = (vec![0], Vec::with_capacity(self.nonzeros()));
        for &from in order {
            let entry = |at| (places[self.target(at)] as u32, self.weights.plain()[at]);
            let first = entries.len();
            entries.extend(self.row(from).map(entry));
            entries[first..].sort_unstable_by_key(|&(target, _)| target);
            bounds.push(entries.len());
        }
        let (targets, values) = entries.into_iter().unzip();
        let weights = Weights::from_probabilities(values);
        Self { bounds, targets, weights, operators: Operators::default() }
    }

    /// The same weights, each on the move that goes the other way.
    #[doc(hidden)]
    pub fn transposed(&self) -> Self {
        let mut arrivals = vec![Vec::new(); self.states()];
        self.entries()
            .enumerate()
            .for_each(|(entry, (from, to, _))| arrivals[to].push((from, entry)));
        let pattern =
            Self::from_rows(arrivals.iter().map(|row| row.iter().map(|way| (way.0, 1.0))));
        let entries: Vec<_> = arrivals.iter().flatten().map(|way| way.1).collect();
        Self { weights: self.weights.selected(&entries), ..pattern }
    }

    fn compress(states: usize, matrix: &[f64], zero: f64, weigh: fn(Vec<f64>) -> Weights) -> Self {
        const GROUP: usize = 16;
        let room = matrix.len().min(states * 64);
        let (mut targets, mut values) = (Vec::with_capacity(room), Vec::with_capacity(room));
        let mut bounds = Vec::with_capacity(states + 1);
        bounds.push(0);
        for row in matrix.chunks_exact(states) {
            // Runs of zeros and runs without any are both passed at vector speed.
            for (group, first) in row.chunks(GROUP).zip((0u32..).step_by(GROUP)) {
                let nonzeros = group.iter().filter(|&&value| value != zero).count();
                if nonzeros == group.len() {
                    targets.extend(first..first + nonzeros as u32);
                    values.extend_from_slice(group);
                } else if nonzeros > 0 {
                    for (&value, target) in group.iter().zip(first..).filter(|e| *e.0 != zero) {
                        targets.push(target);
                        values.push(value);
                    }
                }
            }
            bounds.push(targets.len());
        }
        Self { bounds, targets, weights: weigh(values), operators: Operators::default() }
    }

    /// The number of states.
    #[inline]
    pub fn states(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The number of transitions that can happen.
    pub fn nonzeros(&self) -> usize {
        self.targets.len()
    }

    /// Whether every transition has a weight that no message can outrun.
    pub(crate) fn mixes(&self) -> bool {
        let all = |weights: &[f64]| {
            weights.iter().fold(true, |all, &weight| all & (weight >= crate::range::MIXING_WEIGHT))
        };
        self.nonzeros() == self.states() * self.states()
            && *self.operators.mixes.get_or_init(|| all(self.weights.plain()))
    }

    /// Each transition that can happen, as (from, to, probability), row by row.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
        (0..self.states()).flat_map(move |from| {
            self.row(from).map(move |at| (from, self.target(at), self.weights.plain()[at]))
        })
    }

    /// The whole matrix.
    pub fn to_dense(&self) -> Vec<f64> {
        self.spread(self.weights.plain(), 0.0)
    }

    /// The matrix that has `values` at the nonzero entries and `zero` elsewhere.
    #[doc(hidden)]
    pub fn spread(&self, values: &[f64], zero: f64) -> Vec<f64> {
        let states = self.states();
        let mut matrix = vec![zero; states * states];
        for (from, row) in matrix.chunks_exact_mut(states).enumerate() {
            for at in self.row(from) {
                row[self.target(at)] = values[at];
            }
        }
        matrix
    }

    /// The indices of the entries that leave `from`.
    #[doc(hidden)]
    #[inline]
    pub fn row(&self, from: usize) -> Range<usize> {
        self.bounds[from]..self.bounds[from + 1]
    }

    #[doc(hidden)]
    #[inline]
    pub fn target(&self, entry: usize) -> usize {
        self.targets[entry] as usize
    }

    #[doc(hidden)]
    pub fn log_weight(&self, from: usize, to: usize) -> f64 {
        let row = self.row(from);
        let found = if row.len() == self.states() {
            Ok(to)
        } else {
            self.targets[row.clone()].binary_search(&(to as u32))
        };
        found.map_or(f64::NEG_INFINITY, |at| {
            self.weights.logs()[row.start + at] + self.weights.offset
        })
    }
}

pub fn check_shape(name: &str, states: usize, matrix: &[f64]) -> Result<()> {
    if !(1..=MAX_STATES).contains(&states) {
        let cause = format!("a model has 1 to {MAX_STATES} states, not {states}");
        return Err(Error::invalid(name, cause));
    }
    check::length(name, matrix.len(), states * states)
}

impl PartialEq for Transitions {
    fn eq(&self, other: &Self) -> bool {
        (&self.bounds, &self.targets, &self.weights)
            == (&other.bounds, &other.targets, &other.weights)
    }
}

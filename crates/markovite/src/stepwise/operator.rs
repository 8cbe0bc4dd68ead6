//! The transitions, laid out to be applied to one message.

use std::sync::OnceLock;

use fearless_simd::{Level, Simd};

use super::sweep::FLOOR;
use super::{NOWHERE, flat};
use crate::Transitions;
use crate::kernel::{LANES, Lanes, Row, Vector, with_simd};

/// A matrix as *terms*: for each row of output states, the input states that reach any of them,
/// each with a row of weights. Dense, banded and sparse matrices all cost what they hold.
#[derive(Debug)]
pub struct Operator {
    pub states: usize,
    /// The first term of each row of outputs, then the number of terms.
    bounds: Vec<usize>,
    /// The input state of each term, rising within a row of outputs.
    inputs: Vec<u32>,
    /// Raised to [`FLOOR`].
    pub plain: Vec<Row>,
    pub logs: Vec<Row>,
    /// Mantissas and exponents.
    split: OnceLock<Vec<[Row; 2]>>,
}

impl Operator {
    pub fn forward(transitions: &Transitions) -> Self {
        Self::new(transitions, |from, to| Some((from, to)))
    }

    pub fn backward(transitions: &Transitions) -> Self {
        Self::new(transitions, |from, to| Some((to, from)))
    }

    /// `orient` gives the (input, output) of each transition that is to be kept.
    pub fn new(
        transitions: &Transitions,
        orient: impl Fn(usize, usize) -> Option<(usize, usize)>,
    ) -> Self {
        let place = |((from, to, _), entry): ((usize, usize, f64), usize)| {
            orient(from, to).map(|(input, output)| (output / LANES, input, output % LANES, entry))
        };
        let mut entries: Vec<_> = transitions.entries().zip(0..).filter_map(place).collect();
        entries.sort_by_key(|&(row, input, ..)| (row, input));
        let states = transitions.states();
        let mut bounds = vec![0; states.div_ceil(LANES) + 1];
        let (mut inputs, mut plain, mut logs) = (Vec::new(), Vec::new(), Vec::new());
        for term in entries.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (mut weights, mut log_weights) = (Row::ZERO, Row([NOWHERE; LANES]));
            for &(_, _, lane, entry) in term {
                weights.0[lane] = transitions.weights.plain()[entry].max(FLOOR);
                log_weights.0[lane] = transitions.weights.logs()[entry];
            }
            bounds[term[0].0 + 1] += 1;
            inputs.push(term[0].1 as u32);
            plain.push(weights);
            logs.push(log_weights);
        }
        (1..bounds.len()).for_each(|row| bounds[row] += bounds[row - 1]);
        Self { states, bounds, inputs, plain, logs, split: OnceLock::new() }
    }

    /// The rows in a message.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn terms(&self) -> usize {
        self.inputs.len()
    }

    /// The terms of one row of outputs, each as its input and its part of `weights`.
    #[inline(always)]
    pub fn of_row<'a, T>(
        &'a self,
        row: usize,
        weights: &'a [T],
    ) -> impl Iterator<Item = (usize, &'a T)> {
        let terms = self.bounds[row]..self.bounds[row + 1];
        self.inputs[terms.clone()].iter().map(|&input| input as usize).zip(&weights[terms])
    }

    /// Each term's row of outputs and its input.
    #[inline(always)]
    pub fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.rows())
            .flat_map(|row| self.of_row(row, &self.inputs).map(move |(at, _)| (row, at)))
    }

    /// One row of the product of `message` with the matrix that has these `weights`.
    #[inline(always)]
    pub fn sum<S: Simd>(&self, simd: S, weights: &[Row], message: &[Row], row: usize) -> Lanes<S> {
        let (message, terms) = (flat(message), self.bounds[row]..self.bounds[row + 1]);
        let (inputs, other_inputs) = self.inputs[terms.clone()].as_chunks::<4>();
        let (weights, other_weights) = weights[terms].as_chunks::<4>();
        // Four sums, since each must wait for its last term.
        let mut sums = [Lanes::splat(simd, 0.0); 4];
        for (inputs, weights) in inputs.iter().zip(weights) {
            for (at, sum) in sums.iter_mut().enumerate() {
                *sum = weights[at].load(simd).mul_add(sum.same(message[inputs[at] as usize]), *sum);
            }
        }
        for (&input, weight) in other_inputs.iter().zip(other_weights) {
            sums[0] = weight.load(simd).mul_add(sums[0].same(message[input as usize]), sums[0]);
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// The logarithms of the product with a message of mantissas and exponents.
    pub fn log_sums(&self, level: Level, [mantissas, exponents]: [&[Row]; 2], out: &mut [Row]) {
        let weights = self.split.get_or_init(|| {
            let mut split = vec![[Row::ZERO; 2]; self.terms()];
            with_simd!(level, simd => {
                for (log, [mantissa, exponent]) in self.logs.iter().zip(&mut split) {
                    let parts = log.load(simd).exp_split();
                    mantissa.store(parts.0);
                    exponent.store(parts.1);
                }
            });
            split
        });
        let (mantissas, exponents) = (flat(mantissas), flat(exponents));
        with_simd!(level, simd => {
            for (row, out) in out.iter_mut().enumerate() {
                // Finite, so that subtracting it from minus infinity is not NaN.
                let (mut top, mut sum) = (Lanes::splat(simd, f64::MIN), Lanes::splat(simd, 0.0));
                for (input, [_, exponent]) in self.of_row(row, weights) {
                    top = top.max(exponent.load(simd) + exponents[input]);
                }
                for (input, [mantissa, exponent]) in self.of_row(row, weights) {
                    let below = (exponent.load(simd) + exponents[input]) - top;
                    sum = sum + (mantissa.load(simd) * mantissas[input]).times_power(below);
                }
                out.store(sum.gt(sum.same(0.0)).select(sum.ln_scaled(top), sum.same(NOWHERE)));
            }
        });
    }

    /// For the first 8 K of a row of outputs, the best of `scores` plus a move, and the lowest input that has it.
    #[inline(always)]
    pub fn best<S: Simd, const K: usize>(
        &self,
        simd: S,
        scores: &[Row],
        row: usize,
    ) -> (Vector<S, K>, Vector<S, K>) {
        let (mut best, mut from) = (Vector::splat(simd, NOWHERE), Vector::splat(simd, 0.0));
        for (input, weight) in self.of_row(row, &self.logs) {
            let score = Vector::load(simd, &weight.0) + flat(scores)[input];
            from = score.gt(best).select(from.same(f64::from(input as u32)), from);
            best = best.max(score);
        }
        (best, from)
    }
}

//! Viterbi's recursion.

use std::sync::Arc;

use fearless_simd::Level;

use super::{NOWHERE, Operator, Step, first_largest, flat, padded};
use crate::kernel::{Lanes, Row, with_simd};
use crate::sum::Sum;
use crate::weights::Weights;

#[derive(Debug, Clone)]
pub struct Best {
    level: Level,
    operator: Arc<Operator>,
    start: Vec<Row>,
    started: bool,
    scores: Vec<Row>,
    next: Vec<Row>,
    pointers: Vec<Row>,
    total: Sum,
}

impl Best {
    pub fn new(operator: Operator, start: &Weights, level: Level) -> Self {
        let start = padded(start.logs(), NOWHERE);
        let [scores, next, pointers] = [(); 3].map(|()| start.clone());
        Self {
            level,
            operator: Arc::new(operator),
            start,
            started: false,
            scores,
            next,
            pointers,
            total: Sum::default(),
        }
    }

    pub fn restart(&mut self) {
        (self.started, self.total) = (false, Sum::default());
    }

    /// Goes on after steps that were taken elsewhere, and added `log` to the best path's.
    pub fn adopt(&mut self, scores: &[f64], log: f64) {
        let top = first_largest(scores.iter().copied()).1;
        (self.scores, self.started) =
            (padded(&Vec::from_iter(scores.iter().map(|score| score - top)), NOWHERE), true);
        self.total.add(log);
    }

    /// Takes a step. If no state allows it, this returns false and leaves the scores as they were.
    pub fn step(&mut self, step: Step) -> bool {
        let top = with_simd!(self.level, simd => {
            let mut top = Lanes::splat(simd, NOWHERE);
            for (row, (next, log)) in self.next.iter_mut().zip(step.logs).enumerate() {
                let (arrived, from) = match self.started {
                    true => self.operator.best(simd, &self.scores, row),
                    false => (self.start[row].load(simd), top.same(0.0)),
                };
                let score = arrived + log.load(simd);
                self.pointers[row].store(from.to_integer_bits());
                next.store(score);
                top = top.max(score);
            }
            let top = top.largest();
            if top > NOWHERE {
                for (score, next) in self.scores.iter_mut().zip(&self.next) {
                    score.store(next.load(simd) - top);
                }
            }
            top
        });
        if top > NOWHERE {
            self.total.add(top + step.offset);
            self.started = true;
        }
        top > NOWHERE
    }

    /// The log-probability of the best path into each state, less [`Self::log_probability`].
    pub fn scores(&self) -> &[f64] {
        &flat(&self.scores)[..self.operator.states]
    }

    /// The state before each one on its best path. At the first step they mean nothing.
    pub fn pointers(&self) -> &[usize] {
        &bytemuck::cast_slice(&self.pointers)[..self.operator.states]
    }

    /// That of the best path so far.
    pub fn log_probability(&self) -> f64 {
        self.total.value()
    }

    /// The score of each state if the sequence ends here.
    pub fn ending(&self, end: Option<&Weights>) -> impl Iterator<Item = f64> {
        let end = move |state: usize| end.map_or(0.0, |end| end.logs()[state]);
        self.scores().iter().enumerate().map(move |(state, score)| score + end(state))
    }

    /// The best state to end in, and its score, unless there is none.
    pub fn last(&self, end: Option<&Weights>) -> Option<(usize, f64)> {
        Some(first_largest(self.ending(end))).filter(|best| best.1 > NOWHERE)
    }
}

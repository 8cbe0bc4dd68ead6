//! The user's states, where the chain runs over others; and what is known of them.

use fearless_simd::Level;

use super::problem::Problem;
use super::reader::Form;
use super::vector::{LANES, Lanes, Row, with_simd};
use crate::UNLABELLED;

/// The user's state that each of a chain's inner states stands for.
#[derive(Debug, Clone)]
pub struct Visible {
    /// How many the user has.
    pub states: usize,
    pub of: Vec<usize>,
}

impl Visible {
    /// Adds up one step's probabilities of the inner states.
    #[inline]
    pub fn fold(&self, inner: &[f64], visible: &mut [f64]) {
        visible.fill(0.0);
        inner.iter().zip(&self.of).for_each(|(share, &state)| visible[state] += share);
    }

    /// The same, for each step of a block.
    pub fn fold_rows(&self, level: Level, inner: &[Row], visible: &mut [Row]) {
        visible.fill(Row::ZERO);
        with_simd!(level, simd => {
            let steps = inner.chunks_exact(self.of.len()).zip(visible.chunks_exact_mut(self.states));
            for (inner, visible) in steps {
                for (row, &state) in inner.iter().zip(&self.of) {
                    let sum = visible[state].load(simd) + row.load(simd);
                    visible[state].store(sum);
                }
            }
        });
    }

    /// Copies the user's states' rows, which fill the front of `rows`, to their inner states.
    /// That is safe in place because no inner state stands for a later one.
    pub fn repeat_rows(&self, level: Level, rows: &mut [Row]) {
        with_simd!(level, simd => {
            for step in (0..rows.len() / self.of.len()).rev() {
                for (inner, &state) in self.of.iter().enumerate().rev() {
                    let row = rows[step * self.states + state].load(simd);
                    rows[step * self.of.len() + inner].store(row);
                }
            }
        });
    }
}

/// The data's labels, as one more factor of the likelihoods.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    labels: &'a [u32],
    visible: Option<&'a Visible>,
    states: usize,
}

impl<'a> Known<'a> {
    pub fn of(problem: &Problem<'a>) -> Option<Self> {
        let labels = problem.data.labels()?;
        Some(Self { labels, visible: problem.visible, states: problem.source.states() })
    }

    /// Rules out, in a block of likelihoods, every state that a label contradicts.
    pub fn apply(&self, level: Level, form: Form, starts: &[usize; LANES], rows: &mut [Row]) {
        let nothing = if form == Form::Scaled { 0.0 } else { f64::NEG_INFINITY };
        with_simd!(level, simd => {
            let nothing = Lanes::splat(simd, nothing);
            for (step, rows) in rows.chunks_exact_mut(self.states).enumerate() {
                let label = |start| self.labels.get(start + step).copied().unwrap_or(UNLABELLED);
                let labels = Row(starts.map(|start| f64::from(label(start)))).load(simd);
                let free = labels.eq(labels.same(f64::from(UNLABELLED)));
                for (inner, row) in rows.iter_mut().enumerate() {
                    let state = self.visible.map_or(inner, |visible| visible.of[inner]);
                    let allowed = free | labels.eq(labels.same(state as f64));
                    row.store(allowed.select(row.load(simd), nothing));
                }
            }
        });
    }
}

//! All that inference needs to know about a model and its data.

use std::ops::Range;
use std::sync::OnceLock;

use super::lanes::Panels;
use super::solo::{Layout, Terms};
use super::source::{Scores, Source};
use crate::weights::Weights;
use crate::{Data, Engine, Error, Result, Stays, Transitions, UNLABELLED, Visible};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    /// A transition's (input, output) states when a message crosses it this way.
    pub fn orient(self, from: usize, to: usize) -> (usize, usize) {
        if self == Self::Forward { (from, to) } else { (to, from) }
    }
}

/// The forms in which the kernels apply a transition matrix, each built when first needed.
/// They are indexed by [`Direction`], then by [`super::reader::Form`].
#[derive(Debug, Default)]
pub struct Operators {
    pub(super) panels: [[OnceLock<Box<Panels>>; 3]; 2],
    pub(super) mixes: OnceLock<bool>,
    pub(super) layouts: [OnceLock<Box<Layout>>; 2],
    pub(super) terms: [[OnceLock<Box<Terms>>; 3]; 2],
}

impl Clone for Operators {
    fn clone(&self) -> Self {
        Self::default()
    }
}

#[derive(Clone, Copy)]
pub enum Moves<'a> {
    Fixed(&'a Transitions),
    /// A matrix of log-scores for each move within a sequence.
    PerStep(&'a [f64]),
}

impl<'a> Moves<'a> {
    pub fn fixed(self) -> Option<&'a Transitions> {
        match self {
            Self::Fixed(transitions) => Some(transitions),
            Self::PerStep(_) => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub start: &'a Weights,
    pub moves: Moves<'a>,
    pub source: &'a dyn Source,
    /// What each sequence's last state is weighed by. A filter must be run without it.
    pub end: Option<&'a Weights>,
    /// The user's states, if the chain runs over others. Tables of probabilities, the individually
    /// likeliest states and labels are of these; the best path and the counts are not.
    pub visible: Option<&'a Visible>,
    /// The same chain in a quicker form, if it is semi-Markov. Drop it if the start or the end changes.
    pub stays: Option<&'a Stays>,
    pub data: &'a Data<'a>,
    pub engine: Engine,
}

impl Problem<'_> {
    #[inline]
    pub fn states(&self) -> usize {
        self.start.plain().len()
    }

    pub fn nonzeros(&self) -> usize {
        self.moves.fixed().map_or(self.states() * self.states(), Transitions::nonzeros)
    }

    /// The log-score of the move into `row`, which is not the first of its `sequence`.
    pub fn log_move(&self, sequence: usize, row: usize, from: usize, to: usize) -> f64 {
        match self.moves {
            Moves::Fixed(transitions) => transitions.log_weight(from, to),
            Moves::PerStep(matrices) => {
                matrices[((row - sequence - 1) * self.states() + from) * self.states() + to]
            }
        }
    }

    #[inline]
    pub fn log_start(&self, state: usize) -> f64 {
        self.start.logs()[state] + self.start.offset
    }

    #[inline]
    pub fn log_end(&self, state: usize) -> f64 {
        self.end.map_or(0.0, |end| end.logs()[state] + end.offset)
    }

    /// How many states the user has.
    #[inline]
    pub fn visible_states(&self) -> usize {
        self.visible.map_or(self.states(), |visible| visible.states)
    }

    /// The user's state that `state` stands for.
    #[inline]
    pub fn visible_state(&self, state: usize) -> usize {
        self.visible.map_or(state, |visible| visible.of[state])
    }

    /// Whether the label of `row`, if it has one, allows `state`.
    pub fn allows(&self, row: usize, state: usize) -> bool {
        let label = self.data.labels().map_or(UNLABELLED, |labels| labels[row]);
        label == UNLABELLED || label as usize == self.visible_state(state)
    }

    /// What the kernels leave out of the log-likelihood of a sequence of `steps` steps.
    pub fn offset(&self, steps: usize) -> f64 {
        let each = self.moves.fixed().map_or(0.0, |transitions| transitions.weights.offset);
        self.start.offset + self.end.map_or(0.0, |end| end.offset) + each * (steps - 1) as f64
    }

    /// Why a kernel met a bad value.
    pub fn fault(&self) -> Error {
        // If there is none, another thread of the caller's must have written to a borrowed array.
        let changed = || Error::invalid("data", "it changed while it was being read");
        self.validate(0..self.data.sequences()).err().unwrap_or_else(changed)
    }

    /// Finds the first bad value in these sequences. The kernels only notice that there is one.
    pub fn validate(&self, sequences: Range<usize>) -> Result<()> {
        let (support, states) = (self.source.support(), self.states());
        let mut values = vec![0.0; self.data.width()];
        for sequence in sequences {
            for (position, row) in self.data.sequence(sequence).enumerate() {
                self.data.read_rows(row, &mut values);
                let gap = values.iter().position(|x| x.is_nan() && !self.data.may_have_gaps());
                let gap = gap.map(|column| (column, "NaN is not a finite number".into()));
                if let Some((column, cause)) = gap.or_else(|| support.objection(&values)) {
                    return Err(Error::Observation { sequence, position, row, column, cause });
                }
                if let (Moves::PerStep(matrices), true) = (self.moves, position > 0) {
                    let index = row - sequence - 1;
                    let matrix = &matrices[index * states * states..][..states * states];
                    if !matrix.iter().all(|&score| Scores::valid(score)) {
                        let name = format!("log_transitions[{index}]");
                        crate::check::entries(
                            &name,
                            matrix,
                            states,
                            Scores::WANTED,
                            Scores::valid,
                        )?;
                    }
                }
            }
        }
        Ok(())
    }
}

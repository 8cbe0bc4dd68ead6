//! Models from compressed sparse rows, borrowed where they need no cleaning.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use markovite::Engine;

use super::builder::is_one;
use crate::error::invalid;
use crate::{Builder, Mdp, Result};

const ROWS_PER_TASK: usize = 1 << 14;

/// A matrix in compressed sparse rows, with a row for each `state * actions + action` and a column
/// for each successor.
#[derive(Debug, Clone, Copy)]
pub struct Arrays<'a> {
    /// The number of actions in each state.
    pub actions: usize,
    /// The first entry of each row, then the number of entries.
    pub row_starts: &'a [u32],
    /// The column of each entry.
    pub targets: &'a [u32],
    /// The value of each entry.
    pub probabilities: &'a [f64],
    /// The reward of each row. Minus infinity marks an action that the state does not have.
    pub rewards: &'a [f64],
    /// The goals, whose rows are ignored.
    pub goals: &'a [usize],
}

impl Arrays<'_> {
    fn entries(&self, row: usize) -> Option<(&[u32], &[f64])> {
        let entries = self.row_starts[row] as usize..self.row_starts[row + 1] as usize;
        Some((self.targets.get(entries.clone())?, self.probabilities.get(entries)?))
    }

    /// Whether a [`Builder`] would take these rows as they are.
    fn are_clean(&self, mut rows: Range<usize>, states: u32) -> bool {
        let all = self.row_starts[rows.start] as usize..self.row_starts[rows.end] as usize;
        let (Some(targets), Some(probabilities)) =
            (self.targets.get(all.clone()), self.probabilities.get(all))
        else {
            return false;
        };
        targets.iter().fold(true, |all, &target| all & (target < states))
            && probabilities.iter().fold(true, |all, &probability| all & (probability > 0.0))
            && rows.all(|row| {
                self.rewards[row].abs() <= 1e100
                    && self.entries(row).is_some_and(|(_, row)| is_one(row.iter().sum(), row.len()))
            })
    }
}

impl<'a> Mdp<'a> {
    /// The model that `arrays` hold.
    pub fn from_arrays(arrays: Arrays<'a>, engine: Engine) -> Result<Self> {
        let (rows, actions) = (arrays.rewards.len(), arrays.actions);
        if rows == 0 || !rows.is_multiple_of(actions) || arrays.row_starts.len() != rows + 1 {
            let matrix_rows = arrays.row_starts.len().saturating_sub(1);
            return Err(invalid!(
                "{matrix_rows} rows and {rewards} rewards are not one of each for every state \
                 and each of its {actions} actions",
                rewards = rows
            ));
        }
        let states = rows / actions;
        let goals = super::goal_flags(states, arrays.goals)?;
        let clean = AtomicBool::new(rows.max(arrays.targets.len()) < u32::MAX as usize / 2);
        engine.for_each((0..rows).step_by(ROWS_PER_TASK), |first| {
            let task = first..rows.min(first + ROWS_PER_TASK);
            clean.fetch_and(arrays.are_clean(task, states as u32), Ordering::Relaxed);
        });
        if clean.into_inner() {
            return Ok(Self {
                choice_starts: (0..=states).map(|state| (state * actions) as u32).collect(),
                entry_starts: arrays.row_starts.into(),
                targets: arrays.targets.into(),
                probabilities: arrays.probabilities.into(),
                rewards: arrays.rewards.into(),
                actions: Vec::new(),
                goals,
                has_goal_formula: false,
                names: None,
            });
        }
        let mut builder = Builder::default();
        for (state, goal) in goals.into_iter().enumerate() {
            if goal {
                builder.end_goal();
                continue;
            }
            for (action, row) in (0..).zip(state * actions..(state + 1) * actions) {
                let (targets, probabilities) = arrays
                    .entries(row)
                    .ok_or_else(|| invalid!("row {row} lies outside the matrix's entries"))?;
                if arrays.rewards[row] != f64::NEG_INFINITY {
                    let outcomes = targets.iter().copied().zip(probabilities.iter().copied());
                    builder.action(action, arrays.rewards[row], outcomes);
                }
            }
            builder.end_state();
        }
        builder.finish()
    }
}

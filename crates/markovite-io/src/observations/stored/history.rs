//! The rows before a batch, which its changes, lags and lagged covariates reach back to.

use markovite::Change;

use super::Run;
use crate::observations::Observations;
use crate::{Result, Table};

/// The last rows of each sequence so far, as the file has them.
pub(super) struct History {
    /// How many of each, and the values in a row.
    depth: usize,
    width: usize,
    /// Room for that many for each sequence, filled from the front.
    rows: Vec<f64>,
}

impl History {
    /// `None` if no step of `batch` depends on earlier rows.
    pub fn for_rows_like(batch: &Observations) -> Option<Self> {
        let (reading, columns) = (&batch.reading, batch.given_columns());
        let lags = reading.family.lags().iter().map(|lag| lag.steps).max();
        let lags = lags.max((!reading.delayed.is_empty()).then_some(1)).unwrap_or(0);
        let changes = changes(&batch.inputs[0].table, &columns).next().is_some();
        let (depth, width) = (lags + usize::from(changes), columns.len());
        (depth > 0).then_some(Self { depth, width, rows: Vec::new() })
    }

    pub fn bytes(&self) -> usize {
        8 * self.rows.capacity()
    }

    /// The values that `batch`, whose sequences are these `runs`, has as a part of the whole.
    pub fn values(&mut self, batch: &Observations, runs: &[Run]) -> Result<Vec<f64>> {
        let (given, width, room) = (batch.given_rows(true)?, self.width, self.depth * self.width);
        let earlier = |run: &Run| run.start.min(self.depth);
        let mut rows = Vec::with_capacity(given.len());
        for (steps, run) in batch.sequences().zip(runs) {
            self.rows.resize(self.rows.len().max((run.sequence + 1) * room), 0.0);
            let kept = &mut self.rows[run.sequence * room..][..room];
            rows.extend_from_slice(&kept[..earlier(run) * width]);
            rows.extend_from_slice(&given[steps.start * width..steps.end * width]);
            let last = room.min((run.start + run.len) * width);
            kept[..last].copy_from_slice(&rows[rows.len() - last..]);
        }
        let lengths: Vec<_> = runs.iter().map(|run| earlier(run) + run.len).collect();
        for (place, change) in changes(&batch.inputs[0].table, &batch.given_columns()) {
            let mut column: Vec<_> = rows[place..].iter().copied().step_by(width).collect();
            change.apply(&mut column, &lengths).map_err(|error| batch.explain(error))?;
            rows[place..].iter_mut().step_by(width).zip(column).for_each(|(cell, own)| *cell = own);
        }
        let mut rows = batch.reading.look_back(&mut rows, &lengths)?.unwrap_or(rows);
        let (wider, mut from, mut to) = (batch.reading.symbols.len(), 0, 0);
        for run in runs {
            from += earlier(run) * wider;
            rows.copy_within(from..from + run.len * wider, to);
            (from, to) = (from + run.len * wider, to + run.len * wider);
        }
        rows.truncate(to);
        Ok(rows)
    }
}

/// The places of those `columns` that are changes of another.
fn changes(table: &Table, columns: &[usize]) -> impl Iterator<Item = (usize, Change)> {
    (0..columns.len()).filter_map(|place| Some((place, table.change_of(columns[place])?)))
}

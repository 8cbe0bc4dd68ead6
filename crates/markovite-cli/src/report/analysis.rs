//! The answers that the plots are drawn from.

use std::ops::Range;

use markovite::{Data, Engine, Hmm};
use markovite_io::{Observations, Segment};

use super::palette::Palette;
use crate::failure::Result;

/// About one for each pixel of a plot's width.
const MOST_BINS: usize = 860;

pub(crate) struct Analysis<'a> {
    pub(super) model: &'a Hmm,
    pub(super) observations: &'a Observations,
    pub(super) data: Data<'a>,
    pub(super) engine: Engine,
    pub(super) path: &'a [usize],
    pub(super) runs: &'a [Segment],
    /// The steps of each bin along the time axis.
    pub(super) bins: Vec<Range<usize>>,
    /// For each bin, the mean smoothed probability of each state.
    pub(super) bands: Vec<Vec<f64>>,
    /// The expected share of the steps that each state takes.
    pub(super) shares: Vec<f64>,
    pub(super) palette: Palette,
}

impl<'a> Analysis<'a> {
    pub fn new(
        model: &'a Hmm,
        observations: &'a Observations,
        path: &'a [usize],
        runs: &'a [Segment],
        posteriors: &[f64],
        engine: Engine,
    ) -> Result<Self> {
        let (states, bins) = (model.states(), bins(path.len()));
        let mut shares = vec![0.0; states];
        let band = |bin: &Range<usize>| {
            let mut sums = vec![0.0; states];
            for row in posteriors[bin.start * states..bin.end * states].chunks_exact(states) {
                sums.iter_mut().zip(row).for_each(|(sum, p)| *sum += p);
            }
            shares.iter_mut().zip(&sums).for_each(|(share, sum)| *share += sum / path.len() as f64);
            sums.into_iter().map(|sum| sum / bin.len() as f64).collect()
        };
        let bands = bins.iter().map(band).collect();
        let palette = Palette::new(&model.state_names(), &shares);
        Ok(Self {
            model,
            observations,
            data: observations.data()?,
            engine,
            path,
            runs,
            bins,
            bands,
            shares,
            palette,
        })
    }

    /// Visits one column's values at `steps`, with the step, but for missing ones.
    pub(super) fn each_value(
        &self,
        column: usize,
        steps: Range<usize>,
        mut visit: impl FnMut(usize, f64),
    ) {
        const BLOCK_ROWS: usize = 1024;
        let width = self.data.width();
        let mut block = vec![0.0; BLOCK_ROWS.min(steps.len()) * width];
        for first in steps.clone().step_by(BLOCK_ROWS) {
            let block = &mut block[..BLOCK_ROWS.min(steps.end - first) * width];
            self.data.read_rows(first, block);
            for (row, step) in
                block.chunks_exact(width).zip(first..).filter(|(row, _)| !row[column].is_nan())
            {
                visit(step, row[column]);
            }
        }
    }

    /// `count` rows of the emission's columns, from all over the data.
    pub(super) fn spaced_rows(&self, count: usize) -> Vec<Vec<f64>> {
        let row = |at: usize| {
            let mut row = vec![0.0; self.data.width()];
            self.data.read_rows(at * self.data.rows() / count, &mut row);
            row.truncate(self.model.emission().width());
            row
        };
        (0..count).map(row).collect()
    }

    /// The least and the greatest value of one column at `steps`.
    pub(super) fn extent(&self, column: usize, steps: Range<usize>) -> (f64, f64) {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        self.each_value(column, steps, |_, value| (low, high) = (low.min(value), high.max(value)));
        if low <= high { (low, high) } else { (0.0, 1.0) }
    }
}

/// Stretches of nearly equal length that cover the first `steps` steps.
pub(super) fn bins(steps: usize) -> Vec<Range<usize>> {
    let count = steps.min(MOST_BINS);
    (0..count).map(|bin| bin * steps / count..(bin + 1) * steps / count).collect()
}

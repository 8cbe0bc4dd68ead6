//! The part of the data that the search for a plain chain looks at.

use crate::{Data, Error, Result, Store, Values};

/// A copy without the last columns, such as covariates, and without the sequences of no weight.
/// Of data that is not in memory, it is only a view.
#[derive(Debug)]
pub(super) struct Simplified<'a> {
    whole: &'a Data<'a>,
    /// The sequences that remain.
    kept: Vec<usize>,
    width: usize,
    /// The first row of each of those here, then the number of rows.
    starts: Vec<usize>,
    values: Option<Vec<f64>>,
    labels: Option<Vec<u32>>,
    weights: Option<Vec<f64>>,
}

impl<'a> Simplified<'a> {
    /// `whole` with only its first `width` columns, unless nothing would be left out.
    pub fn of(whole: &'a Data<'a>, width: usize) -> Option<Self> {
        if width == whole.width() && !whole.weights().is_some_and(|all| all.contains(&0.0)) {
            return None;
        }
        let kept: Vec<_> = (0..whole.sequences()).filter(|&at| whole.weight(at) > 0.0).collect();
        let rows = || kept.iter().flat_map(|&sequence| whole.sequence(sequence));
        let mut starts = vec![0];
        kept.iter()
            .for_each(|&at| starts.push(starts[starts.len() - 1] + whole.sequence(at).len()));
        let labels = whole.labels().map(|all| rows().map(|at| all[at]).collect());
        let weights = whole.weights().map(|all| kept.iter().map(|&at| all[at]).collect());
        let mut view = Self { whole, kept, width, starts, values: None, labels, weights };
        if !matches!(whole.values(), Values::Stored(_)) {
            let mut values = vec![0.0; view.count()];
            view.read(0, &mut values);
            view.values = Some(values);
        }
        Some(view)
    }

    pub fn data(&self) -> Result<Data<'_>> {
        let lengths: Vec<_> = self.kept.iter().map(|&at| self.whole.sequence(at).len()).collect();
        let values = self.values.as_deref().map_or(Values::Stored(self), Values::F64);
        let data = Data::new(values, self.width)?.with_lengths(&lengths)?;
        let data = self.labels.as_deref().into_iter().try_fold(data, Data::with_labels)?;
        self.weights.as_deref().into_iter().try_fold(data, Data::with_weights)
    }

    /// `error`, with its place in the whole data.
    pub fn placed(&self, mut error: Error) -> Error {
        if let Error::Observation { sequence, position, row, .. }
        | Error::Impossible { sequence, position, row } = &mut error
        {
            *sequence = self.kept[*sequence];
            *row = self.whole.sequence(*sequence).start + *position;
        }
        error
    }
}

impl Store for Simplified<'_> {
    fn count(&self) -> usize {
        self.starts[self.kept.len()] * self.width
    }

    // Whole rows are all that is ever asked for.
    fn read(&self, from: usize, mut out: &mut [f64]) {
        const MOST_ROWS: usize = 1024;
        let (mut row, wider, mut rows) = (from / self.width, self.whole.width(), Vec::new());
        while !out.is_empty() {
            let at = self.starts.partition_point(|&start| start <= row) - 1;
            let count = (self.starts[at + 1] - row).min(out.len() / self.width).min(MOST_ROWS);
            rows.resize(count * wider, 0.0);
            self.whole.read_rows(
                self.whole.sequence(self.kept[at]).start + row - self.starts[at],
                &mut rows,
            );
            let now = out.split_off_mut(..count * self.width).unwrap_or_default();
            for (out, whole) in now.chunks_exact_mut(self.width).zip(rows.chunks_exact(wider)) {
                out.iter_mut().zip(whole).for_each(|(out, &value)| *out = value);
            }
            row += count;
        }
    }
}

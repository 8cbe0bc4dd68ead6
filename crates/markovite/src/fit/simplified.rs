//! The part of the data that the search for a plain chain looks at.

use crate::{Data, Error, Result};

/// A copy without the last columns, such as covariates, and without the sequences of no weight.
pub(super) struct Simplified<'a> {
    whole: &'a Data<'a>,
    /// The sequences that remain.
    kept: Vec<usize>,
    width: usize,
    values: Vec<f64>,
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
        let (mut values, mut row) = (Vec::new(), vec![0.0; whole.width()]);
        for at in rows() {
            whole.read_rows(at, &mut row);
            values.extend_from_slice(&row[..width]);
        }
        let labels = whole.labels().map(|all| rows().map(|at| all[at]).collect());
        let weights = whole.weights().map(|all| kept.iter().map(|&at| all[at]).collect());
        Some(Self { whole, kept, width, values, labels, weights })
    }

    pub fn data(&self) -> Result<Data<'_>> {
        let lengths: Vec<_> = self.kept.iter().map(|&at| self.whole.sequence(at).len()).collect();
        let data = Data::new(&self.values, self.width)?.with_lengths(&lengths)?;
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

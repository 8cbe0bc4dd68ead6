//! Who runs a fit's passes over the data.

use std::ops::Range;

use super::survey::Survey;
use super::{Rules, Summary};
use crate::{Data, Hmm, Result, Statistics, Store, Values};

/// Holds the data of a fit somewhere else, such as on a cluster: see [`super::fit_with`].
///
/// Where a method gives `None`, the fit reads the rows itself.
pub trait Backend: Sync {
    /// The E-step on all of the data.
    fn statistics(&self, model: &Hmm) -> Result<Statistics>;

    /// The log-likelihood of all of the data.
    fn score(&self, model: &Hmm) -> Result<f64>;

    /// The merged [`Summary`] of all parts.
    fn summary(&self) -> Option<Summary> {
        None
    }

    /// The [`Summary::distinct_rows`] of each part, end to end.
    fn distinct_rows(&self, _enough: usize) -> Option<Vec<f64>> {
        None
    }

    /// The greatest [`Inference::longest_stay`](crate::Inference::longest_stay) of any part.
    fn longest_stay(&self, _model: &Hmm) -> Option<Result<usize>> {
        None
    }

    /// The same data with only its first columns.
    fn first_columns(&self, _width: usize) -> Option<Box<dyn Remote + '_>> {
        None
    }

    /// Hears that the fit is about to read these rows, so that one request can bring them all.
    fn prefetch(&self, _rows: &[Range<usize>]) {}
}

/// A back end from which the few rows that a fit reads itself must be fetched.
pub trait Remote: Backend + Store {}

impl<T: Backend + Store> Remote for T {}

impl Rules<'_> {
    pub fn statistics(&self, model: &Hmm) -> Result<Statistics> {
        match self.backend {
            Some(backend) => backend.statistics(model),
            None => model.on(self.data)?.using(self.engine).statistics(),
        }
    }

    pub fn score(&self, model: &Hmm) -> Result<f64> {
        match self.backend {
            Some(backend) => backend.score(model),
            None => model.on(self.data)?.using(self.engine).score(),
        }
    }

    pub fn longest_stay(&self, model: &Hmm) -> Result<usize> {
        let here = || model.on(self.data)?.using(self.engine).longest_stay();
        self.backend.and_then(|backend| backend.longest_stay(model)).unwrap_or_else(here)
    }

    /// Does `job` on only the first columns, if there are others and the back end can drop them.
    pub fn on_first_columns<T>(
        &self,
        width: usize,
        job: impl FnOnce(&Rules) -> Result<T>,
    ) -> Result<Option<T>> {
        let backend = self.backend.filter(|_| width < self.data.width());
        let Some(remote) = backend.and_then(|backend| backend.first_columns(width)) else {
            return Ok(None);
        };
        let lengths: Vec<_> =
            (0..self.data.sequences()).map(|at| self.data.sequence(at).len()).collect();
        let data = &Data::new(Values::Stored(&*remote), width)?.with_lengths(&lengths)?;
        let backend = Some(&*remote as &dyn Backend);
        job(&Rules { data, backend, survey: &Survey::on(data, backend), ..*self }).map(Some)
    }
}

impl crate::Inference<'_> {
    /// The most steps for which the likeliest path stays in one state.
    pub fn longest_stay(&self) -> Result<usize> {
        let (data, path) = (self.problem.data, self.decode()?.path);
        let stays =
            (0..data.sequences()).flat_map(|at| path[data.sequence(at)].chunk_by(|a, b| a == b));
        Ok(stays.map(<[_]>::len).max().unwrap_or(1))
    }
}

/// `count` rows at even intervals, or all of them if there are no more.
pub(crate) fn spaced_rows(data: &Data, backend: Option<&dyn Backend>, count: usize) -> Vec<f64> {
    let count = count.min(data.rows());
    let rows = (0..count).map(|index| index * data.rows() / count);
    if let Some(backend) = backend {
        backend.prefetch(&rows.clone().map(|row| row..row + 1).collect::<Vec<_>>());
    }
    let mut values = vec![0.0; count * data.width()];
    rows.zip(values.chunks_exact_mut(data.width())).for_each(|(row, out)| data.read_rows(row, out));
    values
}

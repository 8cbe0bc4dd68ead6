//! Shards on other machines, as a back end of the one fitting loop. Python's `Shards` does the
//! sending; the merging is here.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use markovite::{Backend, ColumnSummary, Error, Hmm, Remote, Result, Statistics, Store, Summary};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::Object;
use crate::arrays::Floats;
use crate::shard::{Column, pack, statistics_in};

#[derive(Debug)]
pub struct Cluster {
    shards: Arc<Py<PyAny>>,
    rows: usize,
    pub width: usize,
    /// The runs of rows that have been fetched, by their first. None lies within another.
    fetched: Mutex<BTreeMap<usize, Vec<f64>>>,
    faults: Arc<Mutex<Faults>>,
}

#[derive(Debug, Default)]
struct Faults {
    /// The latest objection to a model or the data. A search may go on with its other starts.
    objection: Option<(Error, PyErr)>,
    /// Anything else, such as a lost cluster. Nothing is asked after it.
    fatal: Option<PyErr>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cluster {
    pub fn new(shards: &Object<'_>, rows: usize) -> PyResult<Self> {
        let (width, (fetched, faults)) = (shards.getattr("width")?.extract()?, Default::default());
        Ok(Self { shards: Arc::new(shards.clone().unbind()), rows, width, fetched, faults })
    }

    /// The exception behind `error`, or one that the fit could not be told of.
    pub fn fault(&self, error: Option<&Error>) -> Option<PyErr> {
        let Faults { objection, fatal } = std::mem::take(&mut *locked(&self.faults));
        fatal.or(objection.filter(|own| Some(&own.0) == error).map(|own| own.1))
    }

    fn call<T>(&self, job: impl for<'py> FnOnce(&Object<'py>) -> PyResult<T>) -> Result<T> {
        if locked(&self.faults).fatal.is_some() {
            return Err(Error::invalid("client", "an earlier request failed"));
        }
        Python::attach(|py| {
            job(self.shards.bind(py)).map_err(|fault| {
                let error = Error::invalid("data", fault.to_string());
                match fault.is_instance_of::<PyValueError>(py) {
                    true => locked(&self.faults).objection = Some((error.clone(), fault)),
                    false => locked(&self.faults).fatal = Some(fault),
                }
                error
            })
        })
    }

    /// Each shard's answer, in the order of the data.
    fn ask<T>(
        &self,
        question: &str,
        given: impl for<'py> FnOnce(Python<'py>) -> PyResult<Object<'py>>,
        read: impl Fn(&Object<'_>) -> PyResult<T>,
    ) -> Result<Vec<T>> {
        self.call(|shards| {
            let answers =
                shards.call_method1("ask", (question, given(shards.py())?, self.width))?;
            answers.try_iter()?.map(|answer| read(&answer?)).collect()
        })
    }

    fn ask_of<T>(
        &self,
        model: &Hmm,
        question: &str,
        read: impl Fn(&Object<'_>) -> PyResult<T>,
    ) -> Result<Vec<T>> {
        self.ask(question, |py| pack(py, model)?.into_bound_py_any(py), read)
    }

    /// For a question whose failure the fit cannot be told of.
    fn or_fatal<T: Default>(&self, answer: Result<T>) -> T {
        answer.unwrap_or_else(|_| {
            let mut faults = locked(&self.faults);
            let objection = faults.objection.take().map(|own| own.1);
            faults.fatal = faults.fatal.take().or(objection);
            T::default()
        })
    }

    /// Does `job` to the values from index `from` on, if `count` of them have been fetched.
    fn held(&self, from: usize, count: usize, job: impl FnOnce(&[f64])) -> bool {
        let fetched = locked(&self.fetched);
        let run = fetched.range(..=from / self.width).next_back();
        run.and_then(|(first, run)| run.get(from - first * self.width..)?.get(..count))
            .map(job)
            .is_some()
    }
}

impl Backend for Cluster {
    fn statistics(&self, model: &Hmm) -> Result<Statistics> {
        let parts = self.ask_of(model, "statistics", statistics_in)?.into_iter();
        let merged = parts.reduce(|mut all, part| {
            all.merge(&part);
            all
        });
        Ok(merged.unwrap_or_default())
    }

    fn score(&self, model: &Hmm) -> Result<f64> {
        Ok(self.ask_of(model, "score", |score| score.extract::<f64>())?.into_iter().sum())
    }

    fn summary(&self) -> Option<Summary> {
        let read = |part: &Object<'_>| part.extract::<(usize, Vec<Column>)>();
        let column = |(count, least, greatest, extremes, mean, variance)| ColumnSummary {
            count,
            least,
            greatest,
            extremes,
            mean,
            variance,
        };
        let mut all = Summary { rows: 0, columns: vec![ColumnSummary::EMPTY; self.width] };
        for (rows, columns) in
            self.or_fatal(self.ask("summary", |py| ().into_bound_py_any(py), read))
        {
            all.merge(&Summary { rows, columns: columns.into_iter().map(column).collect() });
        }
        Some(all)
    }

    fn distinct_rows(&self, enough: usize) -> Option<Vec<f64>> {
        let read = |rows: &Object<'_>| rows.extract::<Vec<f64>>();
        Some(self.or_fatal(self.ask("distinct", |py| enough.into_bound_py_any(py), read)).concat())
    }

    fn longest_stay(&self, model: &Hmm) -> Option<Result<usize>> {
        let stays = self.ask_of(model, "stay", |stay| stay.extract::<usize>());
        Some(stays.map(|stays| stays.into_iter().fold(1, usize::max)))
    }

    fn first_columns(&self, width: usize) -> Option<Box<dyn Remote + '_>> {
        let (shards, faults) = (self.shards.clone(), self.faults.clone());
        Some(Box::new(Self { shards, rows: self.rows, width, fetched: Mutex::default(), faults }))
    }

    fn prefetch(&self, rows: &[Range<usize>]) {
        let mut runs: Vec<(usize, usize)> = Vec::new();
        for rows in rows {
            match runs.last_mut() {
                Some(last) if last.1 == rows.start => last.1 = rows.end,
                _ => runs.push((rows.start, rows.end)),
            }
        }
        let width = self.width;
        runs.retain(|&(first, end)| !self.held(first * width, (end - first) * width, |_| ()));
        if runs.is_empty() {
            return;
        }
        let values = self.or_fatal(self.call(|shards| {
            let values = shards.call_method1("rows", (&runs, width))?;
            Ok(Floats::new("rows", &values)?.as_slice().to_vec())
        }));
        let (mut fetched, mut rest) = (locked(&self.fetched), &values[..]);
        for (first, end) in runs {
            let Some(run) = rest.split_off(..(end - first) * width) else { return };
            let ends = |(&first, run): (&usize, &Vec<f64>)| (first, first + run.len() / width);
            let within: Vec<_> =
                fetched.range(first..end).map(ends).filter(|own| own.1 <= end).collect();
            within.iter().for_each(|own| _ = fetched.remove(&own.0));
            fetched.entry(first).or_insert_with(|| run.into());
        }
    }
}

impl Store for Cluster {
    fn count(&self) -> usize {
        self.rows * self.width
    }

    fn read(&self, from: usize, out: &mut [f64]) {
        let (count, mut copy) = (out.len(), |run: &[f64]| out.copy_from_slice(run));
        if !self.held(from, count, &mut copy) {
            self.prefetch(std::slice::from_ref(
                &(from / self.width..(from + count).div_ceil(self.width)),
            ));
            if !self.held(from, count, copy) {
                out.fill(f64::INFINITY);
            }
        }
    }
}

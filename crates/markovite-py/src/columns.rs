//! Work on whole columns of a frame or a list, which would be slow in Python or exists for files.

use std::hash::Hash;

use foldhash::HashMap;
use markovite::Change;
use markovite_io::dates::{self, Flaw, Order};
use markovite_io::{Sequences, are_measurements};
use numpy::{PyArray1, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::arrays::indices;
use crate::error::invalid;
use crate::{Object, observations};

type Indices<'py> = Bound<'py, PyArray1<isize>>;

/// For each item, its index among the distinct ones; and those, in the order of first appearance.
#[pyfunction]
pub fn distinct_items<'py>(
    items: &Bound<'py, PyList>,
) -> PyResult<(Indices<'py>, Bound<'py, PyList>)> {
    const RECENT: usize = 256;
    // Equal strings are often one object, which its address finds without a look at its text.
    let (known, mut recent) = (PyDict::new(items.py()), [(0, 0); RECENT]);
    let mut codes = Vec::with_capacity(items.len());
    for item in items {
        let address = item.as_ptr().addr();
        let slot = &mut recent[address / 16 % RECENT];
        if slot.0 != address {
            let next = known.len();
            *slot = match known.get_item(&item)? {
                Some(code) => (address, code.extract()?),
                None => known.set_item(&item, next).map(|()| (address, next))?,
            };
        }
        codes.push(slot.1);
    }
    Ok((indices(items.py(), codes), known.keys()))
}

/// Numbers `keys` in the order of first appearance, and gives the place of each first.
fn numbered<K: Hash + Eq + Copy>(keys: impl Iterator<Item = K>) -> (Vec<u32>, Vec<usize>) {
    let (mut known, mut firsts, mut last) = (HashMap::default(), Vec::new(), None);
    let number = |(at, key)| match last {
        Some((same, code)) if same == key => code,
        _ => {
            let code = *known.entry(key).or_insert_with(|| {
                firsts.push(at);
                firsts.len() as u32 - 1
            });
            last.insert((key, code)).1
        }
    };
    (keys.enumerate().map(number).collect(), firsts)
}

/// Likewise for the bytes of a NumPy array of strings, with the place of each distinct one.
#[pyfunction]
pub fn distinct_strings<'py>(
    bytes: PyReadonlyArray1<'py, u8>,
    size: std::num::NonZero<usize>,
) -> PyResult<(Bound<'py, PyArray1<u32>>, Vec<usize>)> {
    let (codes, firsts) = numbered(bytes.as_slice()?.chunks_exact(size.get()));
    Ok((PyArray1::from_vec(bytes.py(), codes), firsts))
}

/// The lengths of the sequences that some columns of keys tell apart, and the row of each step if
/// they are interleaved.
#[pyfunction]
pub fn group<'py>(
    py: Python<'py>,
    keys: Vec<PyReadonlyArray1<'py, i64>>,
) -> PyResult<(Indices<'py>, Option<Indices<'py>>)> {
    let mut codes = Vec::new();
    for (at, column) in keys.iter().enumerate() {
        let column = column.as_slice()?.iter();
        codes = if at == 0 { numbered(column).0 } else { numbered(codes.iter().zip(column)).0 };
    }
    let Sequences { lengths, rows, .. } = markovite_io::group(&codes);
    Ok((indices(py, lengths), rows.map(|rows| indices(py, rows))))
}

/// Dates as seconds, if most of `texts` are dates.
#[pyfunction]
pub fn seconds(texts: Vec<String>) -> Option<Vec<f64>> {
    dates::seconds(&texts)
}

#[pyfunction]
pub fn often_go_back(times: Vec<f64>) -> bool {
    dates::often_go_back(&times)
}

/// The place of the chromosome, if these are the columns of a table of intervals.
#[pyfunction]
pub fn chromosome_column(names: Vec<String>) -> Option<usize> {
    markovite_io::interval_columns(&names).map(|[chromosome, ..]| chromosome)
}

#[pyfunction]
pub fn is_name_of_dates(name: &str) -> bool {
    dates::is_name_of_dates(name)
}

/// See [`dates::put_in_order`]. Gives whether it turned any rows, a doubt, and a fault.
#[pyfunction]
pub fn put_in_order(
    times: PyReadonlyArray1<'_, f64>,
    lengths: &Object<'_>,
    mut rows: PyReadwriteArray1<'_, isize>,
    takes_changes: bool,
) -> PyResult<(bool, Option<Flaw>, Option<Flaw>)> {
    let (lengths, rows) = (observations::counts("lengths", lengths)?, rows.as_slice_mut()?);
    Ok(
        match dates::put_in_order(
            times.as_slice()?,
            &lengths,
            bytemuck::cast_slice_mut(rows),
            takes_changes,
        ) {
            Ok(Order { is_turned, doubt }) => (is_turned, doubt, None),
            Err(fault) => (false, None, Some(fault)),
        },
    )
}

/// Whether most of `texts` are numbers, as a spreadsheet writes them.
#[pyfunction]
pub fn are_numbers(texts: Vec<String>) -> bool {
    are_measurements(&texts)
}

#[pyfunction]
pub fn read_numbers(place: &str, texts: Vec<String>) -> PyResult<Vec<f64>> {
    markovite_io::read_numbers(&texts).map_err(|(_, cause)| invalid(place, cause))
}

/// The column in a name such as `log-return(price)`.
#[pyfunction]
pub fn changed(name: &str) -> Option<String> {
    Change::named(name).map(|(_, column)| column.to_owned())
}

/// Replaces `values` by the changes that `name` asks for.
#[pyfunction]
pub fn take_changes(
    name: &str,
    mut values: PyReadwriteArray1<'_, f64>,
    lengths: &Object<'_>,
) -> PyResult<()> {
    let (change, _) = Change::named(name).ok_or_else(|| invalid(name, "it names no change"))?;
    let (values, lengths) = (values.as_slice_mut()?, observations::counts("lengths", lengths)?);
    let checked =
        markovite::Data::new(&values[..], 1).and_then(|data| data.with_lengths(&lengths)).map(drop);
    checked
        .and_then(|()| change.apply(values, &lengths))
        .map_err(|error| invalid(name, error.to_string()))
}

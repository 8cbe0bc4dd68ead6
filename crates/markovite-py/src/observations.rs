//! An array and its sequences' lengths, as the core's `Data`.

use bytemuck::Pod;
use markovite::{Data, Values};
use numpy::{Element, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::Object;
use crate::arrays::{Array, Kind, filled, tuple};
use crate::error::{OrRaise, invalid};

/// A vector is one column, and a matrix has a row for each step.
pub fn data<'a>(
    name: &str,
    array: &'a Array<'_>,
    lengths: Option<&Bound<'_, PyAny>>,
) -> PyResult<Data<'a>> {
    let width = match *array.shape() {
        [_] => 1,
        [_, columns] => columns,
        ref shape => {
            let found = tuple(shape);
            return Err(invalid(name, format!("expected steps x columns, found shape {found}")));
        }
    };
    let data = Data::new(array.values(), width).or_raise()?;
    match lengths {
        None => Ok(data),
        Some(lengths) => data.with_lengths(&counts("lengths", lengths)?).or_raise(),
    }
}

/// A vector of whole numbers from 0.
pub fn counts(name: &str, object: &Bound<'_, PyAny>) -> PyResult<Vec<usize>> {
    let array = Array::numbers(name, object)?;
    if array.shape().len() != 1 {
        let found = tuple(array.shape());
        return Err(invalid(name, format!("expected a list of integers, found shape {found}")));
    }
    fn whole<T: Copy>(name: &str, values: &[T], float: impl Fn(T) -> f64) -> PyResult<Vec<usize>> {
        let counts: Vec<_> = values.iter().map(|&value| float(value) as usize).collect();
        match values.iter().zip(&counts).position(|(&value, &count)| float(value) != count as f64) {
            None => Ok(counts),
            Some(at) => {
                let cause = format!("{} is not a whole number from 0", float(values[at]));
                Err(invalid(&format!("{name}[{at}]"), cause))
            }
        }
    }
    match array.values() {
        Values::F64(values) => whole(name, values, f64::from),
        Values::F32(values) => whole(name, values, f64::from),
        Values::I64(values) => whole(name, values, |value| value as f64),
        Values::I32(values) => whole(name, values, f64::from),
        Values::U8(values) | Values::Codes(values) => whole(name, values, f64::from),
        Values::Stored(_) => unreachable!("an array is in memory"),
    }
}

/// Arrays of one type and width, end to end, and their lengths; `None` for any other list. With
/// many short sequences, NumPy's `concatenate` would take longer than the inference.
#[pyfunction]
pub fn join<'py>(sequences: &Bound<'py, PyList>) -> PyResult<Option<(Object<'py>, Object<'py>)>> {
    let py = sequences.py();
    let mut arrays: Vec<Array> = Vec::with_capacity(sequences.len());
    let mut lengths = Vec::with_capacity(sequences.len());
    for item in sequences {
        let Some(array) = Array::borrow(&item) else { return Ok(None) };
        let first = arrays.first().unwrap_or(&array);
        match array.shape() {
            [rows, rest @ ..] if array.kind() == first.kind() && *rest == first.shape()[1..] => {
                lengths.push(*rows as isize);
            }
            _ => return Ok(None),
        }
        arrays.push(array);
    }
    let Some(first) = arrays.first() else { return Ok(None) };
    let mut shape = first.shape().to_vec();
    shape[0] = lengths.iter().sum::<isize>() as usize;
    let joined = match first.kind() {
        Kind::F64 => concatenated::<f64>(py, &shape, &arrays),
        Kind::F32 => concatenated::<f32>(py, &shape, &arrays),
        Kind::I64 => concatenated::<i64>(py, &shape, &arrays),
        Kind::I32 => concatenated::<i32>(py, &shape, &arrays),
        Kind::U8 => concatenated::<u8>(py, &shape, &arrays),
    };
    Ok(Some((joined?, PyArray1::from_vec(py, lengths).into_any())))
}

fn concatenated<'py, T: Element + Pod>(
    py: Python<'py>,
    shape: &[usize],
    arrays: &[Array<'py>],
) -> PyResult<Object<'py>> {
    let copy = |out: &mut [T]| {
        let mut rest: &mut [u8] = bytemuck::cast_slice_mut(out);
        for bytes in arrays.iter().map(Array::bytes) {
            let (part, after) = rest.split_at_mut(bytes.len());
            part.copy_from_slice(bytes);
            rest = after;
        }
        Ok(())
    };
    Ok(filled(py, shape, copy)?.0)
}

//! An array and its sequences' lengths, as the core's `Data`.

use markovite::{Data, Values};
use pyo3::prelude::*;

use crate::arrays::{Array, tuple};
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
    }
}

//! The columns and the family that the command line would choose.

use markovite::{ColumnKind, Values};
use markovite_io::{Format, Observations, ReadOptions, Selection, Source, Table, suggest_family};
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::error::OrRaise;
use crate::family::Spec;
use crate::observations;

/// The columns that the command line would model in this table.
#[pyfunction]
pub fn choose_columns(csv: String, spec: Option<&Spec>) -> PyResult<Vec<String>> {
    let options = ReadOptions {
        format: Some(Format::Csv),
        delimiter: Some(markovite_io::Delimiter::Byte(b',')),
        header: Some(true),
        ..ReadOptions::default()
    };
    let table =
        Table::read(Source::new("data", csv.into_bytes()).or_raise()?, &options).or_raise()?;
    let selection = Selection { file_order: true, ..Selection::default() };
    let chosen =
        Observations::for_fit(vec![table], &selection, spec.map(|spec| &spec.0)).or_raise()?;
    let kinds = chosen.family().0.columns(chosen.column_names().len());
    let modelled =
        chosen.column_names().into_iter().zip(kinds).filter(|pair| pair.1 != ColumnKind::Given);
    Ok(modelled.map(|pair| pair.0).collect())
}

/// The name of the family that the command line would choose for these numbers.
#[pyfunction]
pub fn choose_family(values: &Bound<'_, PyAny>) -> PyResult<&'static str> {
    /// Enough to judge by, where judging needs a converted copy.
    const MOST_VALUES: usize = 1 << 22;
    let array = Array::numbers("data", values)?;
    let data = observations::data("data", &array, None)?;
    let width = data.width();
    if let Values::F64(values) = data.values() {
        return Ok(suggest_family(values, width).0);
    }
    let mut first = vec![0.0; data.rows().min(MOST_VALUES.div_ceil(width)) * width];
    data.read_rows(0, &mut first);
    Ok(suggest_family(&first, width).0)
}

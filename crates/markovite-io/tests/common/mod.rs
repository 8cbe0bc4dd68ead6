#![allow(dead_code)]

use markovite::Hmm;
use markovite_io::{Observations, ReadOptions, Result, Selection, Source, Table, from_json};

pub fn table_with(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Table> {
    Table::read(Source::new(name, bytes.as_ref().to_vec())?, options)
}

pub fn table(name: &str, bytes: impl AsRef<[u8]>) -> Table {
    table_with(name, bytes, &ReadOptions::default()).unwrap()
}

/// A model of one state that emits these symbols.
pub fn alphabet(symbols: &[&str]) -> Hmm {
    let probs = vec![1.0 / symbols.len() as f64; symbols.len()];
    let emission =
        format!(r#"{{"family": "categorical", "symbols": {symbols:?}, "probs": [{probs:?}]}}"#);
    from_json(&format!(
        r#"{{"format": 1, "start": [1], "transitions": [[1]], "emission": {emission}}}"#
    ))
    .unwrap()
}

pub fn for_symbols(name: &str, bytes: impl AsRef<[u8]>, symbols: &[&str]) -> Result<Observations> {
    let expected_symbols = symbols.iter().map(|&symbol| symbol.into()).collect();
    let table = table_with(name, bytes, &ReadOptions { expected_symbols, ..Default::default() })?;
    Observations::for_model(vec![table], &Selection::default(), &alphabet(symbols))
}

/// The values of each sequence, with -1 for a missing one.
pub fn sequences(observations: &Observations) -> Vec<Vec<f64>> {
    let data = observations.data().unwrap();
    let read = |steps: std::ops::Range<usize>| {
        let mut values = vec![0.0; steps.len() * data.width()];
        data.read_rows(steps.start, &mut values);
        values.into_iter().map(|value| if value.is_nan() { -1.0 } else { value }).collect()
    };
    observations.sequences().map(read).collect()
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T>, parts: &[&str]) {
    let message = result.err().expect("it should be refused").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

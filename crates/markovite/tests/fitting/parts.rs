//! A fit in parts: shards that are elsewhere, and rounds that follow a checkpoint.

use std::time::Duration;

use markovite::{Checkpoints, Parcel, Summary, fit_with};

use super::*;

fn chain(stay: f64, emission: impl Into<Emission>) -> Hmm {
    let moves = Transitions::new(2, &[stay, 1.0 - stay, 1.0 - stay, stay]).unwrap();
    Hmm::new(vec![0.5, 0.5], moves, emission).unwrap()
}

fn levels(means: [f64; 2]) -> Gaussian {
    Gaussian::new(2, means.into(), Covariance::Diagonal(vec![1.0, 1.0])).unwrap()
}

#[test]
fn summaries_merge_into_that_of_the_whole() {
    let values = [1e9 + 3.0, f64::NAN, 1e9 + 1.0, f64::NAN, 1e9 + 7.0, 2.0, 1e9 + 1.0, 4.0];
    let of = |values: &[f64]| Summary::of(&Data::new(values, 2).unwrap());
    let mut merged = of(&values[..4]);
    merged.merge(&of(&values[4..]));
    assert_eq!(merged, of(&values));
    let [first, second] = merged.columns[..] else { panic!() };
    assert_eq!((first.mean, first.variance, first.extremes), (1e9 + 3.0, 6.0, [1, 2]));
    assert_eq!((second.count, second.mean, second.variance), (2, 3.0, 1.0));
}

#[test]
fn a_parcel_holds_the_model_and_a_short_one_is_refused() {
    let moves = Transitions::new(2, &[0.25, 0.75, 0.0, 1.0]).unwrap();
    let symbols = Categorical::new(2, &[0.1, 0.2, 0.7, 0.0, 0.5, 0.5]).unwrap();
    let parts = markovite::Product::new(vec![levels([0.1, 0.3]).into(), symbols.into()]).unwrap();
    let model = Hmm::new(vec![1.0, 0.0], moves, parts).unwrap();
    let mut parcel = Parcel::of(&model);
    assert_eq!(parcel.clone().open().unwrap(), model);
    parcel.numbers.pop();
    assert!(parcel.open().is_err());
}

#[test]
fn plain_rounds_from_a_checkpoint_end_where_the_whole_fit_does() {
    let values = chain(0.9, levels([0.0, 2.0])).sample(&[500], 1).unwrap().values;
    let (data, mut kept) = (Data::new(&values, 1).unwrap(), Vec::new());
    let rounds = |mut options: FitOptions, count: usize| {
        (options.plain, options.iterations) = (true, count);
        options.tolerance = Some(f64::NEG_INFINITY);
        options
    };
    let go_on = |_: &_| ControlFlow::Continue(());
    let checkpoints = Checkpoints::new(Duration::ZERO, |model| kept.push(model));
    let options = rounds(FitOptions::from_model(chain(0.6, levels([-1.0, 1.0]))), 8);
    let whole = fit_with(None, Some(checkpoints), &data, &options, go_on).unwrap().model;
    assert_eq!((kept.len(), kept.last()), (9, Some(&whole)));
    let resumed = fit(&data, &rounds(FitOptions::from_model(kept[2].clone()), 5), go_on);
    assert_eq!(resumed.unwrap().model, whole);
}

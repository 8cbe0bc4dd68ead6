//! Errors name the place and the cause.

use markovite::{Categorical, Covariance, Data, Gaussian, Poisson, Result, Tables, Transitions};

use crate::hard_cases::{gaussian, with_a_dead_symbol};

#[track_caller]
fn assert_says<T>(result: Result<T>, expected: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

#[test]
fn parameters() {
    assert_says(
        Transitions::new(2, &[1.0, 0.0, 0.5, 0.6]),
        "transitions[1]: the probabilities sum to 1.1",
    );
    assert_says(
        Transitions::new(2, &[0.0, f64::NAN, 0.5, 0.5]),
        "transitions[0][1]: NaN is not a probability",
    );
    assert_says(Transitions::new(0, &[]), "1 to 65000 states");
    let mut probs = [0.5; 18];
    probs[6..8].copy_from_slice(&[1.5, -0.5]);
    assert_says(Categorical::new(9, &probs), "probs[3][1]: -0.5 is not a probability");
    assert_says(Poisson::new(2, vec![1.0, -1.0]), "rates[1][0]: -1.0 is not a rate");
    let flat = Covariance::Diagonal(vec![1.0, 0.0]);
    assert_says(Gaussian::new(2, vec![0.0; 2], flat), "variances[1][0]: 0.0 is not a positive");
    let indefinite = Covariance::Full(vec![1.0, 0.0, 0.0, 1.0, 1.0, 2.0, 2.0, 1.0]);
    assert_says(
        Gaussian::new(2, vec![0.0; 4], indefinite),
        "covariances[1]: it is not positive definite",
    );
    assert_says(
        Gaussian::new(1, vec![0.0; 2], Covariance::Tied(vec![1.0, 0.5, 0.0, 1.0])),
        "not symmetric",
    );
}

#[test]
fn lengths() {
    let six = || Data::new(&[0u8; 6][..], 1).unwrap();
    assert_says(six().with_lengths(&[3, 2]), "they add up to 5, but the data has 6 rows");
    assert_says(six().with_lengths(&[6, 0]), "lengths[1]");
    assert_says(Data::new(&[0u8; 6][..], 0), "rows of 0 columns");
    assert_says(Data::new(&[0u8; 0][..], 1), "no observations");
}

#[test]
fn a_bad_value_is_found_wherever_it_is() {
    let (symbols, reals) = (with_a_dead_symbol(), gaussian(&[0.5; 2], &[0.5; 4], &[0.0, 1.0]));
    for (rows, at) in [(1, 0), (50, 49), (100_000, 0), (100_000, 54_321), (100_000, 99_999)] {
        for (model, value) in [
            (&symbols, -1.0),
            (&symbols, 3.0),
            (&symbols, 0.5),
            (&reals, f64::INFINITY),
            (&reals, f64::NAN),
        ] {
            let mut values = vec![0.0; rows];
            values[at] = value;
            let data = Data::new(&values, 1).unwrap();
            let data = if value.is_nan() { data.complete() } else { data };
            let (on, expected) =
                (model.on(&data).unwrap(), format!("position {at}, column 0: {value} is not"));
            assert_says(on.score(), &expected);
            assert_says(on.decode(), &expected);
            assert_says(on.smooth(), &expected);
            assert_says(on.path_log_probability(&vec![0; rows]), &expected);
        }
    }
}

#[test]
fn a_bad_value_after_an_impossible_one_is_still_an_error() {
    let mut values = vec![0u8; 5000];
    (values[1], values[4999]) = (2, 9);
    assert_says(with_a_dead_symbol().score(&Data::new(&values, 1).unwrap()), "position 4999");
}

#[test]
fn tables() {
    assert_says(Tables::new(&[0.0, f64::NAN], &[0.0; 4]), "log_start[1]");
    let scores = Data::new(&[0.0; 6][..], 2).unwrap();
    assert_says(
        Tables::per_step(&[0.0; 2], &[0.0; 12]).unwrap().on(&scores),
        "expected 2 matrices",
    );
    let matrices = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, f64::INFINITY, 0.0];
    let chain = Tables::per_step(&[0.0; 2], &matrices).unwrap();
    assert_says(chain.on(&scores).unwrap().score(), "log_transitions[1][1][0]: inf is not");
}

//! Fits whose right values are published or were computed independently.

use std::ops::ControlFlow;
use std::path::PathBuf;

use markovite::{
    Categorical, Data, Emission, FitOptions, Fitted, Hmm, Poisson, Stop, Transitions, fit,
};

fn run(data: &Data, options: &FitOptions) -> Fitted {
    fit(data, options, |_| ControlFlow::Continue(())).unwrap()
}

fn plain(model: Hmm) -> FitOptions {
    let mut options = FitOptions::from_model(model);
    options.plain = true;
    options
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(near, "{found:?} is not {expected:?}");
}

fn reference_data(name: &str) -> Option<String> {
    let Some(folder) = std::env::var_os("MARKOVITE_REFERENCE_DATA") else {
        eprintln!("skipped: MARKOVITE_REFERENCE_DATA is not set");
        return None;
    };
    Some(std::fs::read_to_string(PathBuf::from(folder).join("data").join(name)).unwrap())
}

fn earthquakes() -> Option<Vec<f64>> {
    let count = |line: &str| line.rsplit(',').next().unwrap().trim().parse().unwrap();
    Some(reference_data("earthquakes.csv")?.lines().skip(1).map(count).collect())
}

fn rates(model: &Hmm) -> &[f64] {
    let Emission::Poisson(poisson) = model.emission() else { panic!("not Poisson") };
    poisson.rates()
}

#[test]
fn one_step_on_the_urns() {
    let moves = Transitions::new(3, &[0.1, 0.4, 0.5, 0.6, 0.2, 0.2, 0.3, 0.4, 0.3]).unwrap();
    let colours = Categorical::new(3, &[0.3, 0.5, 0.2, 0.1, 0.4, 0.5, 0.6, 0.1, 0.3]).unwrap();
    let mut options = plain(Hmm::new(vec![1.0 / 3.0; 3], moves, colours).unwrap());
    options.iterations = 1;
    let fitted = run(&Data::new(&[0u8, 0, 1, 1, 2, 0, 1, 0][..], 1).unwrap(), &options);
    assert_near(&fitted.history, &[-8.879929649], 1e-9);
    assert_near(&[fitted.log_likelihood], &[-7.601973293], 1e-9);
    assert_near(&fitted.model.transitions().to_dense()[..3], &[0.113939, 0.382798, 0.503263], 1e-6);
    let Emission::Categorical(colours) = fitted.model.emission() else { panic!() };
    assert_near(&colours.probs()[..3], &[0.433277, 0.484183, 0.082540], 1e-6);
    assert_eq!(fitted.stopped, Stop::IterationLimit);
}

#[test]
fn plain_rounds_on_phage_lambda() {
    let Some(text) = reference_data("lambda_virus.fa") else { return };
    let bases = text.lines().skip(1).flat_map(str::chars);
    let bases: Vec<u8> = bases.map(|base| "ACGT".find(base).unwrap() as u8).collect();
    let moves = Transitions::new(2, &[0.9998, 0.0002, 0.0002, 0.9998]).unwrap();
    let emission = Categorical::new(2, &[0.27, 0.21, 0.20, 0.32, 0.25, 0.25, 0.30, 0.20]).unwrap();
    let options = plain(Hmm::new(vec![0.5; 2], moves, emission).unwrap());
    let fitted = run(&Data::new(&bases, 1).unwrap(), &options);
    assert_near(&[fitted.history[0], fitted.log_likelihood], &[-66685.130186, -66678.071275], 1e-6);
    assert_eq!(fitted.stopped, Stop::Converged);
}

#[test]
fn plain_rounds_on_the_earthquakes() {
    let Some(counts) = earthquakes() else { return };
    let moves = Transitions::new(3, &[0.8, 0.1, 0.1, 0.1, 0.8, 0.1, 0.1, 0.1, 0.8]).unwrap();
    let emission = Poisson::new(3, vec![10.0, 20.0, 30.0]).unwrap();
    let options = plain(Hmm::new(vec![1.0 / 3.0; 3], moves, emission).unwrap());
    let fitted = run(&Data::new(&counts, 1).unwrap(), &options);
    let criteria = [-fitted.log_likelihood, fitted.aic, fitted.bic];
    assert_near(&criteria, &[328.5275, 679.055, 708.4561], 1e-3);
    assert_near(rates(&fitted.model), &[13.134, 19.713, 29.710], 1e-3);
}

//! Fits whose right values are published or were computed independently.

use std::path::PathBuf;

use markovite::{
    Categorical, Data, FamilyKind, FitOptions, Hmm, Poisson, Start, Stop, Transitions,
};

use crate::{assert_near, locations, plain, run};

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

fn lambda() -> Option<Vec<u8>> {
    let text = reference_data("lambda_virus.fa")?;
    let bases = text.lines().skip(1).flat_map(str::chars);
    Some(bases.map(|base| "ACGT".find(base).unwrap() as u8).collect())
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
    assert_near(&locations(&fitted.model)[..3], &[0.433277, 0.484183, 0.082540], 1e-6);
    assert_eq!(fitted.stopped, Stop::IterationLimit);
}

#[test]
fn plain_rounds_on_phage_lambda() {
    let Some(bases) = lambda() else { return };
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
    assert_near(&locations(&fitted.model), &[13.134, 19.713, 29.710], 1e-3);
}

#[test]
fn the_earthquake_table_from_default_starts() {
    let Some(counts) = earthquakes() else { return };
    let data = Data::new(&counts, 1).unwrap();
    let table: [(_, _, _, &[f64]); 5] = [
        (2, Start::Free, [341.8787, 693.7574, 707.1216], &[]),
        (3, Start::Free, [328.5275, 679.055, 708.4561], &[13.134, 19.713, 29.710]),
        (2, Start::Stationary, [342.3183, 692.6365, 703.3278], &[]),
        (3, Start::Stationary, [329.4603, 676.9206, 700.976], &[13.146, 19.721, 29.714]),
        (4, Start::Stationary, [327.8316, 687.6632, 730.4284], &[]),
    ];
    for (states, start, criteria, published) in table {
        for seed in 0..20 {
            let mut options = FitOptions::new(states, FamilyKind::Poisson);
            (options.start, options.seed) = (Some(start), seed);
            let fitted = run(&data, &options);
            assert_near(&[-fitted.log_likelihood, fitted.aic, fitted.bic], &criteria, 1e-3);
            assert_near(&locations(&fitted.model)[..published.len()], published, 1e-3);
            assert_eq!(fitted.stopped, Stop::Converged);
        }
    }
}

#[test]
fn bic_chooses_three_states_for_the_earthquakes() {
    let Some(counts) = earthquakes() else { return };
    let mut options = FitOptions::new(1, FamilyKind::Poisson);
    (options.states, options.start) = (1..=4, Some(Start::Stationary));
    let fitted = run(&Data::new(&counts, 1).unwrap(), &options);
    assert_eq!(fitted.model.states(), 3);
    let bics: Vec<_> = fitted.candidates.iter().map(|candidate| candidate.bic).collect();
    assert_near(&bics[1..], &[703.3278, 700.976, 730.4284], 1e-3);
}

#[test]
fn the_default_fit_of_phage_lambda_does_as_well_as_a_good_start() {
    let Some(bases) = lambda() else { return };
    for seed in 0..3 {
        let mut options = FitOptions::new(2, FamilyKind::Categorical { symbols: None });
        options.seed = seed;
        let found = run(&Data::new(&bases, 1).unwrap(), &options).log_likelihood;
        assert!(found > -66678.071275 - 0.1, "{found}");
    }
}

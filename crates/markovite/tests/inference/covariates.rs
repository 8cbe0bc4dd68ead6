//! Transitions that follow covariates, against a table of scores with a matrix for each move.

use std::ops::ControlFlow;

use markovite::{Covariates, Data, Dynamics, FitOptions, Form, Hmm, Poisson, Start, Tables, fit};

use crate::kernels::check;
use crate::random::{Chain, Random, assert_near, data};

/// Counts in the first column, and two covariates.
fn model(random: &mut Random, chain: Chain, n: usize, strength: f64) -> Hmm {
    let names = vec!["a".into(), "b".into()];
    let mut coefficients = random.values(n * n * 2, -strength, strength);
    coefficients.chunks_mut(2).step_by(n + 1).for_each(|staying| staying.fill(0.0));
    let covariates = Covariates { names, centres: vec![0.5, 2000.0], coefficients };
    let form = Form { dynamics: Dynamics::Covariates(covariates), ..Form::default() };
    let rates = (0..n).map(|state| 2.0 + 12.0 * (state * state) as f64).collect();
    Hmm::formed(
        vec![1.0 / n as f64; n],
        &random.transitions(chain, n),
        Poisson::new(n, rates).unwrap(),
        form,
    )
    .unwrap()
}

fn matrix(model: &Hmm, row: &[f64]) -> Vec<f64> {
    let Dynamics::Covariates(Covariates { centres, coefficients, .. }) = &model.form().dynamics
    else {
        unreachable!()
    };
    let effect =
        |slopes: &[f64]| slopes[0] * (row[1] - centres[0]) + slopes[1] * (row[2] - centres[1]);
    let logs = model.transitions().to_dense().into_iter().zip(coefficients.chunks(2));
    let mut logs: Vec<_> = logs.map(|(p, slopes)| p.ln() + effect(slopes)).collect();
    for row in logs.chunks_mut(model.states()) {
        let largest = row.iter().copied().fold(f64::MIN, f64::max);
        let total = largest + row.iter().map(|log| (log - largest).exp()).sum::<f64>().ln();
        row.iter_mut().for_each(|log| *log -= total);
    }
    logs
}

/// Rows drawn by the definition, each with a count at its state's rate.
fn rows(random: &mut Random, model: &Hmm, steps: usize) -> Vec<f64> {
    let (n, mut state, mut rows) = (model.states(), 0, Vec::new());
    for _ in 0..steps {
        let mut row = [0.0, random.between(-1.0, 2.0), random.between(1999.0, 2001.0)];
        let mut left = random.between(0.0, 1.0);
        let reached = |log: &f64| {
            left -= log.exp();
            left < 0.0
        };
        state = matrix(model, &row)[state * n..][..n].iter().position(reached).unwrap_or(state);
        row[0] = (12 * state * state + random.below(5)) as f64;
        rows.extend(row);
    }
    rows
}

#[test]
fn every_query_agrees_with_a_matrix_for_each_move() {
    let cases = [
        (2, 1.0, vec![3000]),
        (3, 2.0, vec![9; 30]),
        (5, 1.0, vec![1, 40]),
        (3, 900.0, vec![25; 17]),
    ];
    for (seed, (n, strength, lengths)) in cases.into_iter().enumerate() {
        let random = &mut Random::new(seed as u64);
        let (drawn, model) =
            (model(random, Chain::Dense, n, 1.0), model(random, Chain::Holes, n, strength));
        let values = rows(random, &drawn, lengths.iter().sum());
        let (all, case) = (data(&values, &lengths), format!("seed {seed}"));
        let later = (0..lengths.len()).flat_map(|at| all.sequence(at).skip(1));
        let moves: Vec<_> = later.flat_map(|row| matrix(&model, &values[3 * row..])).collect();
        let markovite::Emission::Poisson(family) = model.emission() else { unreachable!() };
        let density = |count: f64, rate: f64| {
            (1..=count as u32).map(|k| (rate / f64::from(k)).ln()).sum::<f64>() - rate
        };
        let scores: Vec<_> = values
            .chunks(3)
            .flat_map(|row| family.rates().iter().map(|&rate| density(row[0], rate)))
            .collect();
        let (tables, scores) = (
            Tables::per_step(&vec![-(n as f64).ln(); n], &moves).unwrap(),
            data(&scores, &lengths),
        );
        let (ours, theirs) = (model.on(&all).unwrap(), tables.on(&scores).unwrap());
        assert_near(&ours.score_each().unwrap(), &theirs.score_each().unwrap(), 1e-10, &case);
        assert_near(&ours.smooth().unwrap(), &theirs.smooth().unwrap(), 1e-9, &case);
        assert_near(&ours.filter().unwrap(), &theirs.filter().unwrap(), 1e-9, &case);
        assert_eq!(ours.decode().unwrap().path, theirs.decode().unwrap().path, "{case}");
        check(ours, &all, None, &case);
        let reversed = model.reordered(&(0..n).rev().collect::<Vec<_>>()).unwrap();
        assert_near(&[reversed.score(&all).unwrap()], &[ours.score().unwrap()], 1e-10, &case);
    }
}

#[test]
fn a_fit_never_falls_and_recovers_the_coefficients() {
    let random = &mut Random::new(7);
    let truth = model(random, Chain::Dense, 3, 1.0);
    let values = rows(random, &truth, 12_000);
    let data = Data::new(&values, 3).unwrap();
    let mut options = FitOptions::new(3, truth.emission().kind());
    (options.form, options.start, options.plain) = (truth.form().kind(), Some(Start::Free), true);
    let fitted = fit(&data, &options, |_| ControlFlow::Continue(())).unwrap();
    assert!(
        fitted.history.windows(2).all(|pair| pair[1] >= pair[0] - 1e-7),
        "{:?}",
        fitted.history
    );
    assert_eq!(fitted.parameters, 2 + 3 + 6 * 3);
    for row in [[0.0, 0.0, 1999.5], [0.0, 1.0, 2000.5]] {
        let [found, expected] = [&fitted.model, &truth]
            .map(|model| matrix(model, &row).into_iter().map(f64::exp).collect::<Vec<_>>());
        assert_near(&found, &expected, 0.04, "transitions");
    }
}

#[test]
fn a_missing_covariate_is_an_error_that_names_it() {
    let model = model(&mut Random::new(0), Chain::Dense, 2, 1.0);
    let error =
        model.score(&Data::new(&[1.0, 0.0, 0.0, 2.0, 0.0, f64::NAN][..], 3).unwrap()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "sequence 0, position 1, column 2: a covariate cannot be missing; fill it in"
    );
}

#[test]
fn the_streams_and_further_queries_follow_covariates() {
    let random = &mut Random::new(3);
    let model = model(random, Chain::Dense, 3, 1.0);
    let values = rows(random, &model, 400);
    crate::streams::check_against_kernels(&model, &values, Default::default(), "covariates");
}

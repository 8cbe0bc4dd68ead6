//! What rounds promise: the textbook's M-step, and an objective that never falls.

use markovite::{Frozen, Priors, Start, Stop};

use crate::*;

fn sampled(kind: FamilyKind, seed: u64) -> (Vec<f64>, usize) {
    let model = random_model(kind.clone(), 3, seed);
    (model.sample(&[400], seed).unwrap().values, model.emission().width())
}

#[test]
fn a_gaussian_round_gives_the_weighted_moments_and_their_priors() {
    let (weight, centre, scatter, extra) = (2.0, 1.5, 0.3, 4.0);
    for kind in GAUSSIANS {
        let (values, width) = sampled(kind.clone(), 1);
        let (data, model) = (Data::new(&values, width).unwrap(), random_model(kind.clone(), 3, 2));
        let posteriors = model.smooth(&data).unwrap();
        let sum = |state: usize, term: &dyn Fn(&[f64]) -> f64| -> f64 {
            values.chunks(2).zip(posteriors.chunks(3)).map(|(x, p)| p[state] * term(x)).sum()
        };
        let visits = |state| sum(state, &|_| 1.0);
        let mean =
            |state, i: usize| (sum(state, &|x| x[i]) + weight * centre) / (visits(state) + weight);
        let squares = |state, i: usize, j: usize| {
            let (a, b) = (mean(state, i), mean(state, j));
            sum(state, &|x| (x[i] - a) * (x[j] - b)) + weight * (a - centre) * (b - centre)
        };
        let entry = |state, i, j| (squares(state, i, j) + scatter) / (visits(state) + extra);
        let pooled = |i, j| {
            ((0..3).map(|state| squares(state, i, j)).sum::<f64>() + scatter) / (400.0 + extra)
        };
        let expected: Vec<_> = match GAUSSIANS.iter().position(|other| *other == kind) {
            Some(0) => (0..6).map(|at| entry(at / 2, at % 2, at % 2)).collect(),
            Some(1) => {
                (0..3).map(|state| (entry(state, 0, 0) + entry(state, 1, 1)) / 2.0).collect()
            }
            Some(2) => (0..12).map(|at| entry(at / 4, at / 2 % 2, at % 2)).collect(),
            _ => (0..4).map(|at| pooled(at / 2, at % 2)).collect(),
        };
        let mut options = plain(model);
        options.iterations = 1;
        options.priors = Some(Priors {
            means: vec![centre],
            means_weight: vec![weight],
            scatter: vec![scatter],
            scatter_weight: vec![extra],
            ..Priors::default()
        });
        let fitted = run(&data, &options);
        let means: Vec<_> = (0..6).map(|at| mean(at / 2, at % 2)).collect();
        assert_near(&locations(&fitted.model), &means, 1e-10);
        assert_near(spreads(&fitted.model), &expected, 1e-10);
    }
}

#[test]
fn priors_add_to_the_counts() {
    // Each state has symbols of its own, so the counts are known: 0 0 0 1 1.
    let data = Data::new(&[0.0, 0.0, 1.0, 2.0, 2.0][..], 1).unwrap();
    let mut options = plain(sticky(Categorical::new(2, &[0.5, 0.5, 0.0, 0.0, 0.0, 1.0]).unwrap()));
    options.iterations = 1;
    options.priors = Some(Priors {
        start: vec![1.0],
        transitions: vec![0.0, 1.0, 2.0, 0.0],
        sticky: 4.0,
        symbols: vec![1.0, 0.0, 1.0],
        ..Priors::default()
    });
    let model = run(&data, &options).model;
    assert_near(model.start(), &[2.0 / 3.0, 1.0 / 3.0], 1e-12);
    assert_near(&model.transitions().to_dense(), &[0.75, 0.25, 2.0 / 7.0, 5.0 / 7.0], 1e-12);
    assert_near(&locations(&model), &[0.6, 0.2, 0.2, 0.25, 0.0, 0.75], 1e-12);

    let mut options = FitOptions::new(1, FamilyKind::Poisson);
    options.priors = Some(Priors { events: vec![7.0], exposure: vec![3.0], ..Priors::default() });
    assert_near(&locations(&run(&data, &options).model), &[1.5], 1e-12);
}

#[test]
fn a_missing_symbol_is_not_counted() {
    let data = Data::new(&[0.0, f64::NAN, 1.0, 1.0, f64::NAN, 1.0][..], 1).unwrap();
    let mut options = FitOptions::new(1, SYMBOLS);
    options.plain = true;
    assert_near(&locations(&run(&data, &options).model), &[0.25, 0.75], 1e-12);
}

#[test]
fn leaps_never_lose_and_save_rounds() {
    let (mut leaping, mut walking) = (0, 0);
    for (kind, seed) in families().flat_map(|kind| (0..4).map(move |seed| (kind.clone(), seed))) {
        let (values, width) = sampled(kind.clone(), seed);
        let data = Data::new(&values, width).unwrap();
        let mut options = FitOptions::from_model(random_model(kind.clone(), 3, seed + 10));
        options.start = Some([Start::Free, Start::Stationary][seed as usize % 2]);
        for (plain, rounds) in [(false, &mut leaping), (true, &mut walking)] {
            options.plain = plain;
            let fitted = run(&data, &options);
            let scores = [fitted.history, vec![fitted.log_likelihood]].concat();
            assert!(scores.windows(2).all(|pair| pair[1] >= pair[0] - 1e-9), "{kind}: {scores:?}");
            *rounds += fitted.iterations;
        }
    }
    assert!(2 * leaping < walking, "{leaping} rounds against {walking}");
}

#[test]
fn leaps_end_where_plain_rounds_do_under_priors() {
    for kind in families() {
        let (values, width) = sampled(kind.clone(), 3);
        let data = Data::new(&values, width).unwrap();
        let mut options = FitOptions::from_model(random_model(kind.clone(), 3, 3));
        let [symbols, means, means_weight, scatter_weight, events, exposure] =
            [3.0; 6].map(|x| vec![x]);
        let given = Priors { sticky: 20.0, scatter: vec![0.5], ..Priors::weak() };
        options.priors = Some(Priors {
            symbols,
            means,
            means_weight,
            scatter_weight,
            events,
            exposure,
            ..given
        });
        options.tolerance = Some(1e-11);
        let leaping = run(&data, &options);
        (options.plain, options.tolerance) = (true, Some(f64::NEG_INFINITY));
        assert_near(&locations(&leaping.model), &locations(&run(&data, &options).model), 1e-4);
    }
}

#[test]
fn a_stationary_start_is_stationary_and_beats_its_neighbours() {
    // With few short sequences, the starts outweigh the moves, and some moves never happen.
    for lengths in [&[3; 2000][..], &[3; 200], &[2; 100], &[1; 100], &[500]] {
        check_stationary_fit(lengths);
    }
}

fn check_stationary_fit(lengths: &[usize]) {
    let truth = random_model(FamilyKind::Poisson, 3, 4);
    let values = truth.sample(lengths, 0).unwrap().values;
    let data = Data::new(&values, 2).unwrap().with_lengths(lengths).unwrap();
    let mut options = FitOptions::from_model(truth);
    options.start = Some(Start::Stationary);
    let fitted = run(&data, &options);
    assert_eq!(fitted.stopped, Stop::Converged);
    let (start, moves) = (fitted.model.start(), fitted.model.transitions().to_dense());
    let next: Vec<f64> =
        (0..3).map(|to| (0..3).map(|from| start[from] * moves[3 * from + to]).sum()).collect();
    assert_near(&next, start, 1e-12);
    for (at, factor) in (0..9).flat_map(|at| [(at, 0.99), (at, 1.01)]) {
        let mut moved = moves.clone();
        moved[at] *= factor;
        let total: f64 = moved[at / 3 * 3..][..3].iter().sum();
        moved[at / 3 * 3..][..3].iter_mut().for_each(|p| *p /= total);
        let moved = Transitions::new(3, &moved).unwrap();
        let neighbour = Hmm::new(
            markovite::stationary_distribution(&moved).unwrap(),
            moved,
            fitted.model.emission().clone(),
        );
        let gain = neighbour.unwrap().score(&data).unwrap() - fitted.log_likelihood;
        assert!(gain < 1e-7, "{gain} at {at} of {moves:?}");
    }
}

#[test]
fn frozen_groups_keep_every_bit() {
    for kind in GAUSSIANS {
        let (values, width) = sampled(kind.clone(), 1);
        let (data, before) = (Data::new(&values, width).unwrap(), random_model(kind.clone(), 3, 2));
        for group in 0..5 {
            let [start, transitions, means, covariances, emission] =
                [0, 1, 2, 3, 4].map(|k| k == group);
            let mut options = FitOptions::from_model(before.clone());
            options.frozen = Frozen { start, transitions, emission, means, covariances };
            let after = run(&data, &options).model;
            assert_eq!(after.start() == before.start(), start);
            assert_eq!(after.transitions() == before.transitions(), transitions);
            assert_eq!(locations(&after) == locations(&before), means || emission);
            assert_eq!(spreads(&after) == spreads(&before), covariances || emission);
        }
    }
}

#[test]
fn plain_rounds_need_not_score_their_result() {
    let values = two_levels();
    let (data, model) = (Data::new(&values, 1).unwrap(), with_means(&[2.0, 7.0]));
    let mut options = plain(model.clone());
    (options.iterations, options.tolerance, options.score_result) =
        (9, Some(f64::NEG_INFINITY), false);
    let fitted = run(&data, &options);
    assert_eq!((fitted.history.len(), fitted.stopped), (9, Stop::IterationLimit));
    assert_near(&fitted.history[..1], &[model.score(&data).unwrap()], 1e-10);
    assert_eq!(fitted.log_likelihood, fitted.history[8]);
}

//! Inputs on which fits are known to end in NaN, or to depend on the seed or the units.

use markovite::{
    Categorical, CovarianceKind, Data, Engine, FamilyKind, FitOptions, Fitted, Hmm, Poisson,
    Repair, Start, Stop, Transitions,
};
use rand::{Rng, SeedableRng};

use crate::*;

/// The default fit and the plain one.
fn both_fits(data: &Data, model: Hmm) -> [Fitted; 2] {
    [run(data, &FitOptions::from_model(model.clone())), run(data, &plain(model))]
}

/// The model passes the checks of its constructors.
fn assert_valid(fitted: &Fitted, data: &Data) {
    let model = &fitted.model;
    let moves = Transitions::new(model.states(), &model.transitions().to_dense()).unwrap();
    let rebuilt = Hmm::new(model.start().to_vec(), moves, model.emission().clone()).unwrap();
    assert!(fitted.log_likelihood.is_finite() && locations(model).iter().all(|x| x.is_finite()));
    assert_eq!(rebuilt.score(data).unwrap(), fitted.log_likelihood);
}

#[test]
fn a_state_that_is_never_left_keeps_its_row() {
    let data = Data::new(&[0.0, 1.0, -1.0, 0.0, 1.0, -1.0, 50.0][..], 1).unwrap();
    for fitted in both_fits(&data, with_means(&[0.0, 50.0])) {
        assert_valid(&fitted, &data);
        assert_near(&fitted.model.transitions().to_dense()[2..], &[0.1, 0.9], 1e-12);
        assert_eq!(
            fitted.repairs,
            [Repair::NeverLeft { state: 1 }, Repair::FlooredVariance { state: 1, column: 0 }]
        );
    }
}

#[test]
fn an_idle_state_keeps_its_parameters_and_is_reported() {
    let levels = two_levels();
    let counts: Vec<_> = levels.iter().map(|x| x + 1.0).collect();
    let symbols: Vec<_> = levels.iter().map(|&x| f64::from(x > 5.0)).collect();
    let table = [0.9, 0.1, 0.0, 0.1, 0.9, 0.0, 0.0, 0.0, 1.0];
    let cases = [
        (&levels, with_means(&[0.0, 10.0, 1000.0]), vec![0.0, 10.0, 1000.0]),
        (&counts, sticky(Poisson::new(3, vec![2.0, 9.0, 1e4]).unwrap()), vec![1.0, 11.0, 1e4]),
        (
            &symbols,
            sticky(Categorical::new(3, &table).unwrap()),
            vec![1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        ),
    ];
    for (values, model, expected) in cases {
        let data = Data::new(values, 1).unwrap();
        for fitted in both_fits(&data, model) {
            assert_valid(&fitted, &data);
            assert_near(&locations(&fitted.model), &expected, 0.01);
            assert_eq!(fitted.repairs, [Repair::IdleState { state: 2 }]);
        }
    }
}

#[test]
fn sequences_of_one_step_leave_the_transitions_alone() {
    let data = Data::new(&[0.0, 1.0, -1.0, 9.0, 10.0, 11.0][..], 1).unwrap();
    let data = data.with_lengths(&[1; 6]).unwrap();
    for fitted in both_fits(&data, with_means(&[1.0, 8.0])) {
        assert_near(&fitted.model.transitions().to_dense(), &[0.9, 0.1, 0.1, 0.9], 1e-12);
        assert_near(&locations(&fitted.model), &[0.0, 10.0], 1e-9);
        assert_near(fitted.model.start(), &[0.5, 0.5], 1e-9);
    }
    assert_near(&locations(&run(&data, &FitOptions::new(2, DIAGONAL)).model), &[0.0, 10.0], 1e-9);
}

#[test]
fn zeros_stay_zero() {
    let moves = Transitions::new(3, &[0.9, 0.1, 0.0, 0.0, 0.9, 0.1, 0.0, 0.0, 1.0]).unwrap();
    for kind in families() {
        let emission = random_model(kind.clone(), 3, 1).emission().clone();
        let model = Hmm::new(vec![1.0, 0.0, 0.0], moves.clone(), emission).unwrap();
        let values = model.sample(&[30; 10], 0).unwrap().values;
        let data =
            Data::new(&values, model.emission().width()).unwrap().with_lengths(&[30; 10]).unwrap();
        for fitted in both_fits(&data, model) {
            let found = fitted.model.transitions().to_dense();
            assert_eq!(
                [found[2], found[3], found[6], found[7], found[8]],
                [0.0, 0.0, 0.0, 0.0, 1.0]
            );
            assert_eq!(fitted.model.start(), [1.0, 0.0, 0.0]);
        }
    }
}

#[test]
fn offsets_and_units_change_nothing() {
    for kind in GAUSSIANS {
        for (unit, offset) in [(1.0, 1e10), (1e-4, 0.0), (1e6, 0.0), (1e-100, 0.0), (1e100, 0.0)] {
            let values: Vec<_> = two_levels().iter().map(|x| x * unit + offset).collect();
            let fitted = run(&Data::new(&values, 1).unwrap(), &FitOptions::new(2, kind.clone()));
            let means: Vec<_> =
                locations(&fitted.model).iter().map(|m| (m - offset) / unit).collect();
            assert_near(&means, &[0.0, 10.0], 1e-5);
            spreads(&fitted.model)
                .iter()
                .for_each(|v| assert_near(&[v / unit / unit], &[0.5], 1e-9));
            assert_eq!(fitted.repairs, []);
        }
        let singles: Vec<_> = two_levels().iter().map(|&x| x as f32 + 20_000.0).collect();
        let fitted = run(&Data::new(&singles, 1).unwrap(), &FitOptions::new(2, kind.clone()));
        assert_near(&spreads(&fitted.model)[..1], &[0.5], 1e-9);
    }
}

#[test]
fn a_mean_that_moves_far_keeps_its_variance() {
    let values: Vec<_> = two_levels()[..20].iter().map(|x| x + 1e10).collect();
    let one = Gaussian::new(1, vec![0.0], Covariance::Diagonal(vec![1.0])).unwrap();
    let mut options =
        plain(Hmm::new(vec![1.0], Transitions::new(1, &[1.0]).unwrap(), one).unwrap());
    options.iterations = 1;
    assert_near(spreads(&run(&Data::new(&values, 1).unwrap(), &options).model), &[0.5], 1e-9);
}

#[test]
fn distant_states_and_outliers_do_not_raise_the_floor() {
    let far: Vec<_> = two_levels().iter().map(|&x| if x > 5.0 { x + 1e9 } else { x }).collect();
    let fitted = run(&Data::new(&far, 1).unwrap(), &FitOptions::new(2, DIAGONAL));
    assert_near(spreads(&fitted.model), &[0.5, 0.5], 1e-6);
    let spoiled = [two_levels(), vec![1e12]].concat();
    let fitted = run(&Data::new(&spoiled, 1).unwrap(), &FitOptions::new(3, DIAGONAL));
    assert_near(&spreads(&fitted.model)[..2], &[0.5, 0.5], 1e-6);
}

#[test]
fn a_column_without_variance_of_its_own_is_named() {
    let [full, tied] = [CovarianceKind::Full, CovarianceKind::Tied].map(FamilyKind::Gaussian);
    let constant = Repair::ConstantColumn { column: 1 };
    let dependent = Repair::DependentColumn { column: 1 };
    for (kind, slope, level, repair) in [
        (DIAGONAL, 0.0, 7.0, constant),
        (DIAGONAL, 0.0, 0.0, constant),
        (full.clone(), 0.0, 0.1, constant),
        (tied.clone(), 0.0, 7.0, constant),
        (full.clone(), 1e5, 0.0, dependent),
        (tied.clone(), 1e5, 3.0, dependent),
    ] {
        let values: Vec<_> = two_levels().iter().flat_map(|&x| [x, x * slope + level]).collect();
        let (data, mut options) =
            (Data::new(&values, 2).unwrap(), FitOptions::new(2, kind.clone()));
        options.columns = Some(vec!["level".into(), "extra".into()]);
        let fitted = run(&data, &options);
        assert_valid(&fitted, &data);
        assert_eq!((&fitted.repairs[..], fitted.stopped), (&[repair][..], Stop::Converged));
        assert!(fitted.warnings()[0].contains("extra"));
        assert_eq!(fitted.model.decode(&data).unwrap().path, [[0; 20], [1; 20]].concat());
    }
}

#[test]
fn a_state_on_equal_values_stops_at_a_floor_that_follows_the_units() {
    let floor = |unit: f64| {
        let values: Vec<_> =
            two_levels()[..20].iter().chain(&[10.0; 10]).map(|x| x * unit).collect();
        let fitted = run(&Data::new(&values, 1).unwrap(), &FitOptions::new(2, DIAGONAL));
        assert_eq!(fitted.repairs, [Repair::FlooredVariance { state: 1, column: 0 }]);
        spreads(&fitted.model)[1] / (unit * unit)
    };
    assert!((1e-6..1e-3).contains(&floor(1.0)));
    assert_near(&[floor(1e-8), floor(1e8)], &[floor(1.0); 2], 1e-12);
}

#[test]
fn every_seed_finds_the_split_in_the_same_order() {
    let values: Vec<_> = two_levels().iter().map(|x| x + 1.0).collect();
    let data = Data::new(&values, 1).unwrap();
    for (kind, seed) in [DIAGONAL, GAUSSIANS[2].clone(), FamilyKind::Poisson]
        .into_iter()
        .flat_map(|kind| (0..100).map(move |seed| (kind.clone(), seed)))
    {
        let mut options = FitOptions::new(2, kind.clone());
        options.seed = seed;
        let path = run(&data, &options).model.decode(&data).unwrap().path;
        assert_eq!(path, [[0; 20], [1; 20]].concat(), "{kind}, seed {seed}");
    }
}

#[test]
fn threads_change_no_bit() {
    for kind in [DIAGONAL, SYMBOLS] {
        let model = random_model(kind.clone(), 3, 5);
        let values = model.sample(&[30_000], 1).unwrap().values;
        let data = Data::new(&values, model.emission().width()).unwrap();
        let [one, eight] = [1, 8].map(|threads| {
            let mut options = FitOptions::new(3, kind.clone());
            options.engine = Engine::default().with_threads(threads);
            run(&data, &options)
        });
        assert_eq!(one, eight);
    }
}

#[test]
fn the_limit_is_not_called_convergence() {
    let (values, mut options) = (two_levels(), FitOptions::new(2, DIAGONAL));
    options.iterations = 2;
    let fitted = run(&Data::new(&values, 1).unwrap(), &options);
    assert_eq!((fitted.stopped, fitted.iterations), (Stop::IterationLimit, 2));
}

#[test]
fn what_a_short_sample_lacks_is_unlikely_but_not_impossible() {
    let values = two_levels();
    let model = run(&Data::new(&values, 1).unwrap(), &FitOptions::new(2, DIAGONAL)).model;
    let path = |values: &[f64]| model.decode(&Data::new(values, 1).unwrap()).unwrap().path;
    assert_eq!(path(&[10.0, 10.0, 10.0]), [1, 1, 1]);
    assert_eq!(path(&[10.0, 10.0, 0.0, 0.0]), [1, 1, 0, 0]);

    let zeros = Data::new(&[0u8; 20][..], 1).unwrap();
    for kind in [FamilyKind::Poisson, FamilyKind::Categorical { symbols: Some(2) }] {
        let model = run(&zeros, &FitOptions::new(1, kind.clone())).model;
        assert!(model.score(&Data::new(&[1u8][..], 1).unwrap()).unwrap().is_finite());
    }
}

#[test]
fn more_states_than_distinct_values_is_reported() {
    let data = Data::new(&[1.0, 1.0, 2.0, 2.0, 1.0, 2.0][..], 1).unwrap();
    for (kind, states) in families().flat_map(|kind| [(kind.clone(), 3), (kind, 9)]) {
        let fitted = run(&data, &FitOptions::new(states, kind.clone()));
        assert_valid(&fitted, &data);
        assert!(fitted.repairs.contains(&Repair::FewDistinctValues { distinct: 2 }));
    }
}

#[test]
fn any_small_data_gives_a_usable_model() {
    let mut generator = rand_pcg::Pcg64Mcg::seed_from_u64(7);
    for (round, kind) in (0..60).flat_map(|round| families().map(move |kind| (round, kind))) {
        let pool: &[f64] = match kind {
            FamilyKind::Gaussian(_) | MIXTURE => {
                &[0.0, 1.0, 1.0 + 1e-15, -3.0, 1e-200, 1e9, 2.5, -1e140]
            }
            FamilyKind::Poisson | FamilyKind::Multinomial => {
                &[0.0, 1.0, 2.0, 50.0, 1e6, 3.0, 1e12, 1e15]
            }
            _ => &[0.0, f64::NAN, 1.0, 2.0, 7.0, 3.0, 40.0, 900.0],
        };
        let width = if kind == SYMBOLS { 1 } else { generator.random_range(1..4) };
        let lengths = vec![generator.random_range(1..12); generator.random_range(1..4)];
        let choices = generator.random_range(1..=pool.len());
        let count = width * lengths.iter().sum::<usize>();
        let values: Vec<_> = (0..count).map(|_| pool[generator.random_range(0..choices)]).collect();
        let data = Data::new(&values, width).unwrap().with_lengths(&lengths).unwrap();
        let mut options = FitOptions::new(generator.random_range(1..6), kind.clone());
        options.start = [None, None, Some(Start::Free), Some(Start::Stationary)][round % 4];
        (options.plain, options.iterations) = (round % 5 == 0, 50);
        let fitted = fit(&data, &options, |_| ControlFlow::Continue(()));
        assert_valid(
            &fitted.unwrap_or_else(|error| panic!("{kind} on {values:?}: {error}")),
            &data,
        );
    }
}

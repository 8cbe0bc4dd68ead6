//! Starting values, interruptions and refusals.

use markovite::{Init, Parts, Start, Stop};

use crate::*;

fn from_parts(states: usize, parts: Parts) -> FitOptions {
    let mut options = FitOptions::new(states, DIAGONAL);
    options.init = Init::Parts(parts);
    options
}

#[test]
fn the_default_fit_does_as_well_as_em_from_the_truth() {
    for (kind, states) in families().flat_map(|kind| [(kind.clone(), 3), (kind, 5)]) {
        let truth = random_model(kind.clone(), states, states as u64);
        let values = truth.sample(&[1500], 0).unwrap().values;
        let data = Data::new(&values, truth.emission().width()).unwrap();
        let found = run(&data, &FitOptions::new(states, kind.clone())).log_likelihood;
        let wanted = run(&data, &FitOptions::from_model(truth)).log_likelihood;
        assert!(found > wanted - 1.0, "{kind}, {states} states: {found} against {wanted}");
    }
}

#[test]
fn states_that_differ_only_in_spread_are_found() {
    let spread = Covariance::Diagonal(vec![1.0, 9.0, 81.0]);
    let truth = sticky(Gaussian::new(3, vec![0.0; 3], spread).unwrap());
    let values = truth.sample(&[3000], 0).unwrap().values;
    let data = Data::new(&values, 1).unwrap();
    assert!(run(&data, &FitOptions::new(3, DIAGONAL)).log_likelihood > truth.score(&data).unwrap());
}

#[test]
fn a_short_burst_in_long_data_gets_its_state() {
    let mut values = with_means(&[0.0, 4.0]).sample(&[200_000], 0).unwrap().values;
    values[123_456..][..30].iter_mut().for_each(|x| *x += 60.0);
    let fitted = run(&Data::new(&values, 1).unwrap(), &FitOptions::new(3, DIAGONAL));
    assert_near(&locations(&fitted.model)[..2], &[0.0, 4.0], 0.05);
    assert_near(&locations(&fitted.model)[2..], &[62.0], 2.5);
}

#[test]
fn given_values_keep_their_own_order() {
    let values = two_levels();
    let data = Data::new(&values, 1).unwrap();
    let emission = with_means(&[8.0, 1.0]).emission().clone();
    for options in [
        FitOptions::from_model(with_means(&[8.0, 1.0])),
        from_parts(2, Parts { means: Some(vec![8.0, 1.0]), ..Parts::default() }),
        from_parts(2, Parts { emission: Some(emission), ..Parts::default() }),
        from_parts(2, Parts { start: Some(vec![0.0, 1.0]), ..Parts::default() }),
    ] {
        assert_near(&locations(&run(&data, &options).model), &[10.0, 0.0], 1e-9);
    }
}

#[test]
fn a_chain_alone_is_given_emissions_that_follow_it() {
    let means = [5.0, -3.0, 9.0, 0.0, 3.0];
    let mut moves = vec![0.0; 25];
    (0..4).for_each(|state| moves[6 * state..][..2].copy_from_slice(&[0.9, 0.1]));
    moves[24] = 1.0;
    let (start, moves) = (vec![1.0, 0.0, 0.0, 0.0, 0.0], Transitions::new(5, &moves).unwrap());
    let truth =
        Hmm::new(start.clone(), moves.clone(), with_means(&means).emission().clone()).unwrap();
    let values = truth.sample(&[60; 30], 0).unwrap().values;
    let data = Data::new(&values, 1).unwrap().with_lengths(&[60; 30]).unwrap();
    let options =
        from_parts(5, Parts { start: Some(start), transitions: Some(moves), ..Parts::default() });
    let fitted = run(&data, &options);
    assert_near(&locations(&fitted.model), &means, 0.3);
    assert_eq!((fitted.model.transitions().nonzeros(), fitted.parameters), (9, 14));
}

#[test]
fn an_interruption_at_any_time_leaves_a_usable_model() {
    let values = random_model(DIAGONAL, 3, 0).sample(&[300], 0).unwrap().values;
    let data = Data::new(&values, 2).unwrap();
    for allowed in 0.. {
        let mut calls = 0;
        let fitted = fit(&data, &FitOptions::new(3, DIAGONAL), |_| {
            calls += 1;
            if calls > allowed { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let fitted = fitted.unwrap();
        assert_eq!(
            (fitted.model.states(), fitted.model.score(&data)),
            (3, Ok(fitted.log_likelihood))
        );
        if calls <= allowed {
            assert!(allowed > 5 && fitted.stopped == Stop::Converged);
            break;
        }
        assert_eq!((fitted.stopped, calls), (Stop::Interrupted, allowed + 1));
    }
}

#[test]
fn bad_data_is_named() {
    for (kind, bad) in [
        (DIAGONAL, -1e200),
        (DIAGONAL, f64::INFINITY),
        (FamilyKind::Poisson, -1.0),
        (FamilyKind::Poisson, 0.5),
        (SYMBOLS, -1.0),
        (SYMBOLS, 7.5),
        (SYMBOLS, f64::INFINITY),
        (FamilyKind::Categorical { symbols: Some(3) }, 3.0),
    ] {
        for at in [0, 3] {
            let mut values = vec![0.0, 1.0, 2.0, 1.0, 0.0];
            values[at] = bad;
            let message =
                refusal(&Data::new(&values, 1).unwrap(), &FitOptions::new(2, kind.clone()));
            assert!(message.contains(&format!("position {at}")), "{message}");
        }
    }
    let huge = Data::new(&[0.0, 1e15][..], 1).unwrap();
    assert!(refusal(&huge, &FitOptions::new(2, SYMBOLS)).starts_with("symbols: "));
}

#[test]
fn bad_options_are_named() {
    let values = two_levels();
    let data = Data::new(&values, 1).unwrap();
    let refused = |place: &str, spoil: &dyn Fn(&mut FitOptions)| {
        let mut options = FitOptions::new(2, DIAGONAL);
        spoil(&mut options);
        let message = refusal(&data, &options);
        assert!(message.starts_with(place), "{message}");
    };
    let priors = |priors| Some(markovite::Priors { scatter_weight: priors, ..Default::default() });
    refused("states", &|options| options.states = 0..=2);
    refused("states", &|options| options.states = 2..=usize::MAX);
    refused("restarts", &|options| options.restarts = Some(0));
    refused("tolerance", &|options| options.tolerance = Some(f64::NAN));
    refused("columns", &|options| options.columns = Some(vec![]));
    refused("priors.scatter_weight[1]", &|options| options.priors = priors(vec![1.0, -1.0]));
    refused("priors.scatter_weight", &|options| options.priors = priors(vec![1.0; 3]));
    refused("init", &|options| options.init = Init::Model(with_means(&[0.0, 1.0, 2.0])));
    refused("init", &|options| options.init = Init::Model(random_model(FamilyKind::Poisson, 2, 0)));
    refused("start", &|options| {
        let transitions = Transitions::new(2, &[0.5, 0.5, 0.0, 1.0]).ok();
        options.init = Init::Parts(Parts { transitions, ..Parts::default() });
        options.start = Some(Start::Stationary);
    });
}

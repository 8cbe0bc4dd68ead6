//! Fitting chains that are not plain, or have constraints, labels or weights.

use markovite::{
    Categorical, Constraints, Covariance, Data, DurationKind, Durations, Dynamics, FitOptions,
    Form, FormKind, Gaussian, Hmm, Start, Structure, Transitions, UNLABELLED,
};

use crate::{
    DIAGONAL, SYMBOLS, assert_near, families, locations, plain, random_model, refusal, run,
    with_means,
};

fn levels(means: &[f64]) -> Gaussian {
    Gaussian::new(means.len(), means.to_vec(), Covariance::Diagonal(vec![1.0; means.len()]))
        .unwrap()
}

/// The default fit of `truth`'s form to a sample of it, which must be at least as likely.
fn recovered(truth: &Hmm, lengths: &[usize]) -> Hmm {
    let sample = truth.sample(lengths, 1).unwrap();
    let data = Data::new(&sample.values, 1).unwrap().with_lengths(&sample.lengths).unwrap();
    let mut options = FitOptions::new(truth.states(), truth.emission().kind());
    options.form = FormKind { longest: None, ..truth.form().kind() };
    let fitted = run(&data, &options);
    assert!(fitted.log_likelihood >= truth.score(&data).unwrap(), "{}", options.form);
    options = plain(truth.clone());
    (options.iterations, options.tolerance) = (12, Some(f64::NEG_INFINITY));
    let history = run(&data, &options).history;
    assert!(history.windows(2).all(|pair| pair[1] >= pair[0] - 1e-7), "{history:?}");
    fitted.model
}

#[test]
fn a_second_order_chain_is_recovered_with_its_ends() {
    let later = vec![0.85, 0.1, 0.15, 0.8, 0.45, 0.45, 0.7, 0.1];
    let end = vec![0.0, 0.0, 0.05, 0.05, 0.1, 0.2];
    let form = Form {
        prior: false,
        end: Some(end.clone()),
        dynamics: Dynamics::Order(vec![later.clone()]),
    };
    let truth =
        Hmm::formed(vec![0.3, 0.7], &[0.6, 0.4, 0.3, 0.7], levels(&[0.0, 4.0]), form).unwrap();
    let found = recovered(&truth, &[1000; 1500]);
    let Dynamics::Order(tables) = &found.form().dynamics else { panic!("not of order 2") };
    assert_near(&tables[0], &later, 0.04);
    assert_near(found.form().end.as_ref().unwrap(), &end, 0.03);
}

#[test]
fn states_that_only_the_second_order_shows_are_found() {
    // The next state is mostly the sum of the last two, so the last alone says nothing of it.
    let chance = |at: usize| if at % 3 == (at / 9 + at / 3 + 1) % 3 { 0.9 } else { 0.05 };
    let dynamics = Dynamics::Order(vec![(0..27).map(chance).collect()]);
    let form = Form { prior: false, end: None, dynamics };
    let table: Vec<_> = (0..18).map(|at| if at % 6 / 2 == at / 6 { 0.42 } else { 0.04 }).collect();
    let symbols = Categorical::new(3, &table).unwrap();
    let truth = Hmm::formed(vec![1.0 / 3.0; 3], &[1.0 / 3.0; 9], symbols, form).unwrap();
    for steps in [1400, 1500, 1600] {
        recovered(&truth, &[steps]);
    }
}

#[test]
fn arcs_and_a_prior_are_recovered() {
    let moves = [0.8, 0.2, 0.3, 0.7];
    let form = Form { dynamics: Dynamics::Arcs, ..Form::default() };
    let truth = Hmm::formed(vec![1.0, 0.0], &moves, levels(&[0.0, 4.0, 2.0, 6.0]), form).unwrap();
    assert_near(&locations(&recovered(&truth, &[6000])), &[0.0, 4.0, 2.0, 6.0], 0.2);
    recovered(
        &Hmm::from_arcs(vec![1.0, 0.0], &[0.4, 0.3, 0.2, 0.2, 0.2, 0.1, 0.1, 0.5], None).unwrap(),
        &[500],
    );
    let form = Form { prior: true, ..Form::default() };
    let truth = Hmm::formed(vec![0.8, 0.2], &moves, levels(&[0.0, 5.0]), form).unwrap();
    assert_near(recovered(&truth, &[4; 4000]).start(), &[0.8, 0.2], 0.05);
}

#[test]
fn durations_are_recovered_from_sequences_that_cut_stays_short() {
    let (means, longest) = (vec![4.0, 9.0], 60);
    for durations in [
        Durations::Poisson { means: means.clone(), longest },
        Durations::NegativeBinomial { means: means.clone(), shapes: vec![3.0, 6.0], longest },
        Durations::Free { probs: vec![0.5, 0.0, 0.0, 0.5, 0.1, 0.2, 0.6, 0.1], longest: 4 },
    ] {
        let form = Form { dynamics: Dynamics::Durations(durations.clone()), ..Form::default() };
        let truth =
            Hmm::formed(vec![0.5, 0.5], &[0.0, 1.0, 1.0, 0.0], levels(&[0.0, 3.0]), form).unwrap();
        let found = recovered(&truth, &[20; 600]);
        let Dynamics::Durations(found) = &found.form().dynamics else { panic!("no durations") };
        for state in 0..2 {
            assert_near(
                &found.probabilities(state)[..4],
                &durations.probabilities(state)[..4],
                0.04,
            );
            assert_near(&[found.mean(state)], &[durations.mean(state)], 0.4);
        }
    }
}

#[test]
fn features_that_do_not_combine_are_refused() {
    let (values, mut options) = (crate::two_levels(), FitOptions::new(2, DIAGONAL));
    let data = Data::new(&values, 1).unwrap();
    options.form =
        FormKind { order: 2, durations: Some(DurationKind::Poisson), ..FormKind::default() };
    assert_eq!(
        refusal(&data, &options),
        "model: it cannot have both order 2 and poisson durations"
    );
    (options.form.durations, options.start) = (None, Some(Start::Stationary));
    assert_eq!(refusal(&data, &options), "start: a stationary start does not go with order 2");
    options = FitOptions::new(2, DIAGONAL);
    options.constraints.fixed = vec![((0, 0), 0.7), ((0, 1), 0.7)];
    assert!(refusal(&data, &options).starts_with("constraints: no rows"));
}

/// Runs of three levels, far apart, with these lengths.
fn runs(runs: &[(usize, usize)]) -> Vec<f64> {
    let states = runs.iter().flat_map(|&(state, length)| vec![state; length]);
    states.enumerate().map(|(at, state)| 100.0 * state as f64 + (at % 3) as f64).collect()
}

#[test]
fn fixed_and_tied_transitions_have_their_closed_forms() {
    let values = runs(&[(0, 10), (1, 20), (0, 10), (2, 30_000), (1, 10), (2, 10), (0, 10)]);
    let data = Data::new(&values, 1).unwrap();
    let fitted = |constraints: Constraints| {
        let mut options = FitOptions::from_model(with_means(&[0.0, 100.0, 200.0]));
        (options.constraints, options.start) = (constraints, Some(Start::Free));
        let fitted = run(&data, &options);
        (fitted.model.transitions().to_dense(), fitted.parameters - 8)
    };
    let (stays, leaves) =
        (vec![(0, 0), (1, 1), (2, 2)], vec![(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)]);
    let (s, l) = (1.0 - 6.0 / 30_069.0, 3.0 / 30_069.0);
    for (tied, parameters) in [(vec![stays.clone()], 4), (vec![stays, leaves], 1)] {
        let found = fitted(Constraints { tied, ..Constraints::default() });
        assert_near(&found.0, &[s, l, l, l, s, l, l, l, s], 1e-10);
        assert_eq!(found.1, parameters);
    }
    let found = fitted(Constraints { fixed: vec![((0, 1), 0.42)], ..Constraints::default() });
    assert_near(&found.0[..3], &[0.58 * 27.0 / 28.0, 0.42, 0.58 / 28.0], 1e-9);
    assert_eq!((found.0[1], found.1), (0.42, 5));
}

#[test]
fn a_structure_rules_moves_out() {
    let values = runs(&[(2, 10), (0, 20), (1, 10)]).repeat(3);
    let data = Data::new(&values, 1).unwrap().with_lengths(&[40; 3]).unwrap();
    let mut options = FitOptions::new(3, DIAGONAL);
    options.constraints.structure = Structure::LeftToRight(1);
    let model = run(&data, &options).model;
    assert_near(&locations(&model), &[201.0, 1.0, 101.0], 0.2);
    assert_near(
        &model.transitions().to_dense(),
        &[0.9, 0.1, 0.0, 0.0, 0.95, 0.05, 0.0, 0.0, 1.0],
        1e-3,
    );
    assert_eq!((model.start(), model.transitions().nonzeros()), (&[1.0, 0.0, 0.0][..], 5));
    let values = runs(&[(0, 10), (1, 20), (2, 10), (1, 5), (0, 5)]);
    options.constraints.structure = "banded".parse().unwrap();
    let model = run(&Data::new(&values, 1).unwrap(), &options).model;
    assert_near(&locations(&model), &[1.0, 101.0, 201.0], 0.3);
    assert_eq!(model.transitions().nonzeros(), 7);
}

#[test]
fn with_every_label_the_estimate_is_the_counts() {
    let (symbols, labels) = ([0u8, 0, 1, 1, 2, 0, 2, 2], [1, 1, 1, 0, 0, 1, 0, 0]);
    let data = Data::new(&symbols[..], 1)
        .unwrap()
        .with_lengths(&[5, 3])
        .unwrap()
        .with_labels(&labels)
        .unwrap();
    let mut options = FitOptions::new(2, SYMBOLS);
    options.plain = true;
    let fitted = run(&data, &options);
    let moves = Transitions::new(2, &[1.0, 0.0, 0.5, 0.5]).unwrap();
    let emission = Categorical::new(2, &[0.0, 0.25, 0.75, 0.75, 0.25, 0.0]).unwrap();
    let counted = Hmm::new(vec![0.0, 1.0], moves, emission).unwrap();
    assert_near(&locations(&fitted.model), &locations(&counted), 1e-12);
    assert_near(&fitted.model.transitions().to_dense(), &counted.transitions().to_dense(), 1e-12);
    assert_near(
        &[fitted.log_likelihood],
        &[4.0 * 0.5f64.ln() + 2.0 * 0.25f64.ln() + 6.0 * 0.75f64.ln()],
        1e-12,
    );
    assert_eq!(
        refusal(&data, &FitOptions::new(1, SYMBOLS)),
        "labels[5]: there is no state 1 among 1"
    );
}

#[test]
fn a_few_labels_number_the_states_in_every_family() {
    for kind in families() {
        let truth = random_model(kind.clone(), 3, 4);
        let sample = truth.sample(&[1500], 2).unwrap();
        let known =
            |(at, &state): (usize, &usize)| if at % 40 == 0 { state as u32 } else { UNLABELLED };
        let labels: Vec<_> = sample.states.iter().enumerate().map(known).collect();
        let data = Data::new(&sample.values, truth.width()).unwrap().with_labels(&labels).unwrap();
        let fitted = run(&data, &FitOptions::new(3, truth.emission().kind()));
        assert!(fitted.log_likelihood >= truth.score(&data).unwrap(), "{kind}");
    }
    let sample = with_means(&[8.0, 0.0, 4.0]).sample(&[900], 3).unwrap();
    let mut labels = vec![UNLABELLED; 900];
    labels[sample.values.iter().position(|&x| x > 8.5).unwrap()] = 0;
    let data = Data::new(&sample.values, 1).unwrap().with_labels(&labels).unwrap();
    assert_near(
        &locations(&run(&data, &FitOptions::new(3, DIAGONAL)).model),
        &[8.0, 0.0, 4.0],
        0.25,
    );
}

#[test]
fn a_sequence_of_no_weight_takes_no_state() {
    let values = [crate::two_levels(), runs(&[(5, 200), (9, 200)])].concat();
    let data = Data::new(&values, 1).unwrap().with_lengths(&[40, 400]).unwrap();
    let fitted = run(&data.with_weights(&[2.0, 0.0]).unwrap(), &FitOptions::new(2, DIAGONAL));
    assert_near(&locations(&fitted.model), &[0.0, 10.0], 1e-6);
}

#[test]
fn a_weight_is_as_many_copies() {
    let model = with_means(&[0.0, 2.0, 5.0]);
    // Whole sequences in lanes, one alone, and pieces of long ones.
    for lengths in [vec![30; 40], vec![50, 1, 7], vec![20_000, 100, 9000]] {
        let values = model.sample(&lengths, 5).unwrap().values;
        let weights: Vec<_> = (0..lengths.len()).map(|at| ((at + 2) % 4) as f64).collect();
        let data = Data::new(&values, 1).unwrap().with_lengths(&lengths).unwrap();
        let copies: Vec<_> = (0..lengths.len())
            .flat_map(|at| vec![&values[data.sequence(at)]; weights[at] as usize])
            .collect();
        let (all, lengths) =
            (copies.concat(), copies.iter().map(|copy| copy.len()).collect::<Vec<_>>());
        let mut options = plain(model.clone());
        options.iterations = 3;
        let copied = run(&Data::new(&all, 1).unwrap().with_lengths(&lengths).unwrap(), &options);
        let weighted = run(&data.with_weights(&weights).unwrap(), &options);
        assert_near(
            &[weighted.log_likelihood, weighted.bic],
            &[copied.log_likelihood, copied.bic],
            1e-6,
        );
        let [ours, theirs] = [weighted.model, copied.model]
            .map(|m| [m.start().to_vec(), m.transitions().to_dense(), locations(&m)].concat());
        assert_near(&ours, &theirs, 1e-9);
    }
}

//! What is particular to one family: counts and their amounts, lags, and products.

use markovite::{Product, Regression, RegressionKind};

use crate::every_family::{Key, drawn, examples, law, values_of};
use crate::*;

#[test]
fn counts_need_their_trials_and_zeros_their_inflation() {
    let cases: [(&str, &[f64], &str); 6] = [
        (
            "binomial:trials=n",
            &[3.0, 5.0, 6.0, 5.0],
            "position 1, column 0: 6 is more than the 5 trials",
        ),
        ("binomial:trials=4", &[3.0, 5.0], "position 1, column 0: 5 is more than the 4 trials"),
        (
            "binomial:trials=n",
            &[3.0, 5.0, 1.0, f64::NAN],
            "position 1, column 1: the count is there, but not its trials",
        ),
        (
            "poisson:exposure=e",
            &[0.0, 0.0, 2.0, 0.0],
            "position 1, column 0: a count of 2 needs an exposure",
        ),
        ("gamma", &[1.0, 0.0], "zero-inflated-gamma allows zeros"),
        (
            "gamma,beta",
            &[1.0, f64::NAN, 2.0, f64::NAN],
            "column 1: this column has no finite value",
        ),
    ];
    for (text, values, expected) in cases {
        let message = refusal(
            &Data::new(values, values.len() / 2).unwrap(),
            &FitOptions::new(1, text.parse().unwrap()),
        );
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn lags_stay_within_their_sequence_and_a_step_without_them_is_taken_as_given() {
    let kind = RegressionKind { lags: 2, ..RegressionKind::default() };
    let family = Regression::new(kind, vec![1.0, 0.5, -0.25], vec![4.0], vec![0.0; 2]).unwrap();
    let model = Hmm::new(vec![1.0], Transitions::new(1, &[1.0]).unwrap(), family).unwrap();
    let (values, lengths) = ([8.0, 2.0, 3.0, f64::NAN, 1.0, 4.0, 6.0, 2.0, 1.0], [6, 3]);
    let raw = Data::new(&values[..], 1).unwrap().with_lengths(&lengths).unwrap();
    let rows = model.emission().kind().with_lags(&raw).unwrap();
    let data = Data::new(&rows, 3).unwrap().with_lengths(&lengths).unwrap();
    let log =
        |residual: f64| -0.5 * (residual * residual / 4.0 + (4.0 * std::f64::consts::TAU).ln());
    assert_near(&model.on(&data).unwrap().score_each().unwrap(), &[log(3.0), log(0.5)], 1e-12);
}

#[test]
fn states_that_differ_only_in_their_autoregression_are_found() {
    let kind = RegressionKind { lags: 2, ..RegressionKind::default() };
    let coefficients = vec![0.0, 0.9, -0.2, 0.0, -0.6, 0.1];
    let truth = sticky(Regression::new(kind, coefficients, vec![1.0; 2], vec![0.0; 2]).unwrap());
    for seed in 0..3 {
        let values = truth.sample(&[3000], seed).unwrap().values;
        let data = Data::new(&values, 3).unwrap();
        let fitted = run(&data, &FitOptions::new(2, "gaussian:lags=2".parse().unwrap()));
        assert!(fitted.log_likelihood > truth.score(&data).unwrap());
        assert_near(
            &values_of(&fitted.model.aligned_with(&truth).unwrap()),
            &values_of(&truth),
            0.15,
        );
    }
}

#[test]
fn two_evidence_variables_with_one_not_recorded() {
    let seen = |yes: [f64; 2]| {
        Categorical::new(2, &[yes[0], 1.0 - yes[0], yes[1], 1.0 - yes[1]]).unwrap().into()
    };
    let evidence = Product::new(vec![seen([0.9, 0.2]), seen([0.6, 0.3])]).unwrap();
    // The prior of 0.9 and 0.1 is on the step before the first.
    let start = vec![0.9 * 0.7 + 0.1 * 0.4, 0.9 * 0.3 + 0.1 * 0.6];
    let model =
        Hmm::new(start, Transitions::new(2, &[0.7, 0.3, 0.4, 0.6]).unwrap(), evidence).unwrap();
    let data = Data::new(&[0.0, 0.0, 1.0, 0.0, 0.0, f64::NAN][..], 2).unwrap();
    assert_near(&[model.score(&data).unwrap()], &[-3.701549947], 1e-9);
    let first: Vec<_> = model.smooth(&data).unwrap().into_iter().step_by(2).collect();
    assert_near(&first, &[0.931276, 0.438029, 0.821418], 1e-6);
}

#[test]
fn large_counts_in_long_data_give_what_their_short_parts_give() {
    let shapes: [Key; 2] = [("alphas", &[2.0, 9.0]), ("betas", &[4.0, 3.0])];
    let [trials, zeros]: [Key; 2] = [("trials", &[900.0]), ("zero_probs", &[0.3, 0.1])];
    let scattered: [Key; 2] = [("means", &[30.0, 300.0]), ("sizes", &[0.7, 5.0])];
    let fixed = [
        law("beta-binomial", &[shapes[0], shapes[1], trials]),
        law("zero-inflated-binomial", &[("probs", &[0.2, 0.6]), trials, zeros]),
        law("zero-inflated-negative-binomial", &[scattered[0], scattered[1], zeros]),
    ];
    let given = fixed.clone().map(|family| family.with_given_amounts().unwrap());
    let mut families: Vec<Emission> = fixed.into_iter().chain(given).map(Into::into).collect();
    let mixed = [&families[3], &examples()[0], &families[2]].map(Clone::clone);
    families.push(Product::new(mixed.into()).unwrap().into());
    for model in families.into_iter().map(sticky) {
        let (values, width) = (drawn(&model, 40_000, 0.05, 8), model.width());
        let statistics = |values: &[f64]| {
            let lengths = vec![1000; values.len() / width / 1000];
            let data = Data::new(values, width).unwrap().with_lengths(&lengths).unwrap();
            model.on(&data).unwrap().statistics().unwrap()
        };
        let mut parts = values.chunks(1000 * width).map(statistics);
        let (whole, mut merged) = (statistics(&values), parts.next().unwrap());
        parts.for_each(|part| merged.merge(&part));
        assert_eq!(whole.emission.len(), merged.emission.len());
        assert_near(&[whole.log_likelihood], &[merged.log_likelihood], 1e-7);
        assert_near(&model.emission_gradient(&whole), &model.emission_gradient(&merged), 1e-6);
    }
}

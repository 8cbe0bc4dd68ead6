//! Emission parameters that are fixed or tied. `tests/test_constraints.py` adds SciPy's optimiser.

use markovite::{EmissionParameter, Start, Stop};

use crate::every_family::{drawn, each_example, values_of};
use crate::*;

/// The derivative along each direction that the constraints leave, by a relative change.
fn free_slopes(model: &Hmm, data: &Data, fixed: Option<usize>, tied: &[usize]) -> Vec<f64> {
    let gradient = model.emission_gradient(&model.on(data).unwrap().statistics().unwrap());
    let parameters = model.emission_parameters();
    let is_free = |at: &usize| Some(*at) != fixed && !tied.contains(at);
    let slope = |at: usize| {
        // A probability takes its gain from the largest free one of its distribution.
        let own = parameters[at].distribution;
        let pays = |other: &usize| own.is_some() && parameters[*other].distribution == own;
        let payer = (0..parameters.len())
            .filter(is_free)
            .filter(pays)
            .max_by(|&a, &b| parameters[a].value.total_cmp(&parameters[b].value));
        let unit = if parameters[at].bounds.0 == 0.0 { parameters[at].value } else { 1.0 };
        unit * (gradient[at] - payer.map_or(0.0, |payer| gradient[payer]))
    };
    let alone = (0..parameters.len()).filter(is_free).map(slope);
    alone.chain([tied.iter().map(|&at| slope(at)).sum()]).collect()
}

fn check(truth: &Hmm, data: &Data, fixed: Option<usize>, tied: &[usize], family: &str) {
    let parameters = truth.emission_parameters();
    let name = |at: usize| parameters[at].name.clone();
    let mut options = FitOptions::from_model(truth.clone());
    options
        .constraints
        .fixed_emission
        .extend(fixed.map(|at| (name(at), 0.8 * parameters[at].value)));
    options
        .constraints
        .tied_emission
        .extend(fixed.is_none().then(|| tied.iter().map(|&at| name(at)).collect()));
    (options.start, options.tolerance) = (Some(Start::Free), Some(1e-10));
    let case = format!("{family}, {:?}", options.constraints);
    let fitted = run(data, &options);
    assert_eq!(fitted.stopped, Stop::Converged, "{case}");
    assert_eq!(fitted.parameters, 3 + truth.emission().parameters() - 1, "{case}");
    let values = values_of(&fitted.model);
    assert!(fixed.is_none_or(|at| values[at] == 0.8 * parameters[at].value), "{case}");
    assert!(tied.iter().all(|&at| values[at] == values[tied[0]]), "{case}");
    let slopes = free_slopes(&fitted.model, data, fixed, tied);
    assert!(slopes.iter().all(|slope| slope.abs() < 0.01), "{case}: {slopes:?} at {values:?}");

    (options.plain, options.iterations) = (true, 8);
    let history = run(data, &options).history;
    assert!(history.windows(2).all(|pair| pair[1] > pair[0] - 1e-9), "{case}: {history:?}");
}

#[test]
fn every_family_climbs_to_where_no_free_direction_gains() {
    each_example(|truth, family| {
        let values = drawn(truth, 400, 0.1, 5);
        let data = Data::new(&values, truth.emission().width()).unwrap();
        let parameters = truth.emission_parameters();
        let twin = |own: &EmissionParameter| {
            let name = own.name.replace("S0", "S1");
            parameters.iter().position(|other| other.name == name && *other != *own)
        };
        for (at, own) in parameters.iter().enumerate() {
            if at == 0 || parameters[at - 1].key != own.key {
                check(truth, &data, Some(at), &[], family);
                twin(own)
                    .into_iter()
                    .for_each(|twin| check(truth, &data, None, &[at, twin], family));
            }
        }
    });
}

#[test]
fn a_fixed_mean_and_a_shared_variance_have_their_closed_form() {
    let mut values = two_levels();
    values.reverse();
    let data = Data::new(&values, 1).unwrap();
    let mut options = FitOptions::new(2, DIAGONAL);
    options.constraints.fixed_emission = vec![("means[S0]".into(), 0.5)];
    options.constraints.tied_emission = vec![vec!["variances".into()]];
    let fitted = run(&data, &options);
    assert_near(&values_of(&fitted.model), &[0.5, 10.0, 0.625, 0.625], 1e-9);
    assert_eq!(fitted.parameters, 5);
}

#[test]
fn a_fixed_value_goes_to_the_state_that_it_suits() {
    let values = two_levels();
    let mut options = FitOptions::new(2, DIAGONAL);
    options.constraints.fixed_emission = vec![("means[S0]".into(), 10.5)];
    let fitted = run(&Data::new(&values, 1).unwrap(), &options);
    assert_near(&values_of(&fitted.model), &[10.5, 0.0, 0.75, 0.5], 1e-9);
    assert_eq!(*fitted.model.state_names(), ["S0", "S1"]);
}

#[test]
fn a_state_on_equal_values_stops_at_the_floor() {
    let values = [vec![1.0; 20], two_levels().split_off(20)].concat();
    for (family, name) in
        [("gaussian", "means[S1]"), ("gamma", "shapes[S1]"), ("student-t", "degrees")]
    {
        let mut options = FitOptions::new(2, family.parse().unwrap());
        options.constraints.fixed_emission = vec![(name.into(), 10.0)];
        let fitted = run(&Data::new(&values, 1).unwrap(), &options);
        assert_eq!(fitted.stopped, Stop::Converged, "{family}");
        assert_eq!(
            fitted.repairs,
            [markovite::Repair::FlooredVariance { state: 0, column: 0 }],
            "{family}"
        );
    }
}

#[test]
fn what_cannot_be_held_is_refused() {
    let values = two_levels();
    let data = Data::new(&values, 1).unwrap();
    let cases: [(&str, f64, &[&str], &str); 5] = [
        ("means[S2]", 0.0, &["variances"], "there is no emission parameter \"means[S2]\""),
        ("variances[S0]", -1.0, &["means"], "variances[S0, value]: -1 is not a number from"),
        ("means[S0]", 0.0, &["means"], "means[S0, value]: it is constrained twice"),
        ("means[S0]", 0.0, &["means[S1]", "variances[S1]"], "too unlike means[S1, value]"),
        ("means[S0]", 0.0, &["variances[S1]"], "a tie needs two or more"),
    ];
    for (name, value, tied, wanted) in cases {
        let mut options = FitOptions::new(2, DIAGONAL);
        options.constraints.fixed_emission = vec![(name.into(), value)];
        options.constraints.tied_emission = vec![tied.iter().map(|&name| name.into()).collect()];
        let found = refusal(&data, &options);
        assert!(found.contains(wanted), "{found}");
        options.variational = true;
        assert!(refusal(&data, &options).ends_with("do not go with a variational fit"));
    }
}

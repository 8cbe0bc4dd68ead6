//! The one suite that every emission family passes. `tests/test_families.py` adds SciPy's densities
//! and the model file.

use markovite::{
    ColumnKind, Engine, Product, Regression, RegressionKind, SimdLevel, Start, Stop, Univariate,
    reference,
};

use crate::*;

pub type Key = (&'static str, &'static [f64]);

pub fn law(name: &str, keys: &[Key]) -> Univariate {
    Univariate::new(name, keys).unwrap()
}

/// Two states of every family, in the order that a fit gives them.
pub fn examples() -> Vec<Emission> {
    let [zeros, trials]: [Key; 2] = [("zero_probs", &[0.3, 0.1]), ("trials", &[40.0])];
    let gamma: [Key; 2] = [("shapes", &[0.8, 6.0]), ("scales", &[0.5, 0.7])];
    let beta: [Key; 2] = [("alphas", &[0.7, 9.0]), ("betas", &[4.0, 3.0])];
    let scattered: [Key; 2] = [("means", &[3.0, 400.0]), ("sizes", &[1.5, 9.0])];
    let [waits, rates, probs]: [Key; 3] =
        [("rates", &[9.0, 0.4]), ("rates", &[1.5, 9.0]), ("probs", &[0.1, 0.85])];
    let logs: [Key; 2] = [("log_means", &[-1.0, 1.5]), ("log_deviations", &[0.9, 0.4])];
    let with = |keys: &[Key], more: &[Key]| [keys, more].concat();
    let own_amounts = |family: Univariate| family.with_given_amounts().unwrap();
    let angles = law("von-mises", &[("directions", &[-2.9, 0.4]), ("concentrations", &[1.2, 6.0])]);
    let laws = [
        law(
            "student-t",
            &[("locations", &[-2.0, 3.0]), ("scales", &[1.0, 0.6]), ("degrees", &[3.0, 6.0])],
        ),
        law("gamma", &gamma),
        law("zero-inflated-gamma", &with(&gamma, &[zeros])),
        law("log-normal", &logs),
        law("zero-inflated-log-normal", &with(&logs, &[zeros])),
        law("exponential", &[waits]),
        law("zero-inflated-exponential", &[waits, zeros]),
        law("beta", &beta),
        law("zero-inflated-beta", &with(&beta, &[zeros])),
        angles.clone(),
        law("bernoulli", &[probs]),
        law("binomial", &[probs, trials]),
        own_amounts(law("zero-inflated-binomial", &[probs, trials, zeros])),
        own_amounts(law("beta-binomial", &with(&beta, &[trials]))),
        law("zero-inflated-beta-binomial", &with(&beta, &[trials, zeros])),
        law("negative-binomial", &scattered),
        own_amounts(law("zero-inflated-negative-binomial", &with(&scattered, &[zeros]))),
        own_amounts(law("poisson", &[rates, ("exposure", &[2.0])])),
        law("zero-inflated-poisson", &[rates, zeros]),
    ];
    let means = || vec![0.0, 1.0, -1.0, 3.0, -2.0, 2.0];
    let matrix = [1.0, 0.6, -0.3, 0.6, 2.0, 0.4, -0.3, 0.4, 0.8];
    let spreads = [
        Covariance::Diagonal(vec![1.0, 2.0, 0.5, 1.5, 0.7, 1.0]),
        Covariance::Spherical(vec![1.0, 2.0]),
        Covariance::Full([matrix, matrix.map(|entry| entry * 0.5)].concat()),
        Covariance::Tied(matrix.into()),
    ];
    let gaussians =
        spreads.map(|spread| Emission::from(Gaussian::new(2, means(), spread).unwrap()));
    let components = vec![0.0, 0.0, 5.0, 5.0, 10.0, 0.0, 15.0, 6.0];
    let components =
        Gaussian::new(4, components, Covariance::Tied(vec![1.0, 0.5, 0.5, 1.0])).unwrap();
    let symbols = Emission::from(Categorical::new(2, &[0.8, 0.15, 0.05, 0.05, 0.25, 0.7]).unwrap());
    let parts = vec![symbols.clone(), gaussians[2].clone(), angles.into(), laws[13].clone().into()];
    let regression = |counts, coefficients: &[f64], variances: &[f64], usual: &[f64]| {
        let kind = RegressionKind { counts, exposure: counts, covariates: 1, lags: 0 };
        Regression::new(kind, coefficients.into(), variances.into(), usual.into()).unwrap().into()
    };
    let others = [
        regression(false, &[1.0, -0.5, 2.0, 0.8], &[1.0, 0.5], &[2.0]),
        regression(true, &[1.0, -0.4, 1.2, 0.3], &[], &[2.0, 1.0]),
        Mixture::new(2, vec![0.6, 0.4, 0.3, 0.7], components).unwrap().into(),
        Poisson::new(2, vec![2.0, 30.0, 9.0, 20.0]).unwrap().into(),
        Multinomial::new(2, vec![0.1, 0.3, 0.6, 0.5, 0.3, 0.2], 12).unwrap().into(),
        Product::new(parts).unwrap().into(),
        Product::new(vec![symbols.clone(), symbols.clone()]).unwrap().into(),
        symbols,
    ];
    laws.map(Emission::from).into_iter().chain(gaussians).chain(others).collect()
}

/// A sample in which the trials, exposures and covariates vary, and `share` of the observations are missing.
pub fn drawn(model: &Hmm, rows: usize, share: f64, seed: u64) -> Vec<f64> {
    let (mut generator, mut values) = (rand_pcg::Pcg64Mcg::seed_from_u64(seed), Vec::new());
    for (index, factor) in [1.0, 3.0, 0.5, 2.0].into_iter().enumerate() {
        let mut description = model.emission().describe(None);
        scale_amounts(&mut description, factor);
        let part =
            sticky(description.build(None).unwrap().0).sample(&[rows / 4], seed * 4 + index as u64);
        values.extend(part.unwrap().values);
    }
    for (value, kind) in values.iter_mut().zip(model.emission().columns().iter().cycle()) {
        if *kind != ColumnKind::Given && generator.random_bool(share) {
            *value = f64::NAN;
        }
    }
    values
}

fn scale_amounts(description: &mut markovite::Description, factor: f64) {
    let given = description.names("given").unwrap_or_default().to_vec();
    for (key, entry) in &mut description.entries {
        match entry {
            markovite::Entry::Numbers(array) if key == "usual" => {
                array.values.iter_mut().for_each(|x| *x *= factor)
            }
            markovite::Entry::Numbers(array) if given.contains(key) => array.values[0] *= factor,
            markovite::Entry::Parts(parts) => {
                parts.iter_mut().for_each(|part| scale_amounts(part, factor))
            }
            _ => {}
        }
    }
}

pub fn each_example(mut check: impl FnMut(&Hmm, &str)) {
    for emission in examples() {
        let name = emission.kind().to_string();
        check(&sticky(emission), &name);
    }
}

pub fn values_of(model: &Hmm) -> Vec<f64> {
    model.emission_parameters().iter().map(|parameter| parameter.value).collect()
}

#[test]
fn every_family_has_an_example() {
    let named: Vec<_> = examples().iter().map(|emission| emission.kind().name()).collect();
    for family in markovite::families() {
        assert!(named.contains(&family.name), "{} has no example", family.name);
    }
}

#[test]
fn the_kernels_agree_with_the_plain_densities() {
    each_example(|model, name| {
        for share in [0.0, 0.02, 0.4] {
            let values = drawn(model, 600, share, 1);
            for lengths in [&[600][..], &[20; 30]] {
                let data = Data::new(&values, model.emission().width())
                    .unwrap()
                    .with_lengths(lengths)
                    .unwrap();
                let inference = model.on(&data).unwrap();
                let plain: Vec<_> = (0..lengths.len())
                    .map(|at| reference::Reference::new(inference, at).unwrap())
                    .collect();
                let smoothed: Vec<_> =
                    plain.iter().flat_map(|sequence| sequence.smooth().concat()).collect();
                let total: f64 = plain.iter().map(|sequence| sequence.score()).sum();
                for simd in SimdLevel::available() {
                    let inference = inference.using(Engine::default().with_simd(simd));
                    let score = inference.score().unwrap();
                    assert!(
                        (score - total).abs() < 1e-9,
                        "{name}, {simd:?}: {score} is not {total}"
                    );
                    assert_near(&inference.smooth().unwrap(), &smoothed, 1e-9);
                    let decoded = inference.decode().unwrap();
                    let own = inference.path_log_probability(&decoded.path).unwrap();
                    assert_near(&[decoded.log_probability], &[own], 1e-8);
                }
            }
        }
    });
}

#[test]
fn a_fit_recovers_the_parameters_with_or_without_gaps() {
    each_example(|truth, name| {
        for share in [0.0, 0.25] {
            let values = drawn(truth, 12_000, share, 2);
            let data = Data::new(&values, truth.emission().width()).unwrap();
            let searched = FitOptions::new(2, truth.emission().kind());
            let options =
                if share > 0.0 { searched } else { FitOptions::from_model(truth.clone()) };
            let fitted = run(&data, &options);
            assert_eq!((fitted.stopped, &fitted.repairs[..]), (Stop::Converged, &[][..]), "{name}");
            // Twice the gain is chi-squared, with a degree of freedom for each parameter.
            let gain = fitted.log_likelihood - truth.score(&data).unwrap();
            assert!(
                (0.0..10.0 + fitted.parameters as f64).contains(&gain),
                "{name}, {share}: {gain}"
            );
            if !matches!(truth.emission(), Emission::Mixture(_)) {
                for (true_one, found) in
                    truth.emission_parameters().iter().zip(values_of(&fitted.model))
                {
                    let near = (found - true_one.value).abs() < 0.06 + 0.25 * true_one.value.abs();
                    assert!(near, "{name}, {share}: {true_one:?} came back as {found}");
                }
            }
        }
    });
}

#[test]
fn plain_rounds_never_fall() {
    each_example(|truth, name| {
        for seed in 0..6 {
            let values = drawn(truth, [60, 400][seed % 2], [0.0, 0.1, 0.5][seed % 3], seed as u64);
            let data = Data::new(&values, truth.emission().width()).unwrap();
            let mut generator = rand_pcg::Pcg64Mcg::seed_from_u64(seed as u64);
            let far = |parameter: &markovite::EmissionParameter| match parameter.bounds {
                (0.0, f64::INFINITY)
                    if parameter.key != "covariances" && parameter.key != "covariance" =>
                {
                    parameter.value * generator.random_range(-4.0..4.0f64).exp()
                }
                (f64::NEG_INFINITY, _) if !parameter.key.starts_with("cov") => {
                    parameter.value + generator.random_range(-2.0..2.0)
                }
                _ => parameter.value,
            };
            let start: Vec<_> = truth.emission_parameters().iter().map(far).collect();
            let mut options = plain(sticky(truth.emission_with(&start).unwrap()));
            (options.iterations, options.tolerance) = (60, Some(f64::NEG_INFINITY));
            let fitted = run(&data, &options);
            for (round, pair) in fitted.history.windows(2).enumerate() {
                let slack = if fitted.repairs.is_empty() { 1e-9 } else { 1e-5 };
                assert!(
                    pair[1] > pair[0] - slack,
                    "{name}, seed {seed}, round {round}: {pair:?} {:?}",
                    fitted.repairs
                );
            }
        }
    });
}

#[test]
fn the_gradient_is_the_slope_of_the_log_likelihood() {
    each_example(|model, name| {
        let values = drawn(model, 200, 0.15, 3);
        let data = Data::new(&values, model.emission().width()).unwrap();
        let gradient = model.emission_gradient(&model.on(&data).unwrap().statistics().unwrap());
        let parameters = model.emission_parameters();
        let mut distributions: Vec<_> = parameters.iter().filter_map(|p| p.distribution).collect();
        distributions.dedup();
        assert_eq!(parameters.len() - distributions.len(), model.emission().parameters(), "{name}");
        assert_eq!(&model.emission_with(&values_of(model)).unwrap(), model.emission());
        for (at, parameter) in parameters.iter().enumerate() {
            // A probability takes its gain from another of its distribution.
            let payer = parameter
                .distribution
                .and_then(|own| parameters.iter().position(|p| p.distribution == Some(own)));
            let step = 1e-5 * parameter.value.abs().max(0.1);
            let score = |step: f64| {
                let mut values = values_of(model);
                values[at] += step;
                payer.into_iter().for_each(|payer| values[payer] -= step);
                sticky(model.emission_with(&values).unwrap()).score(&data).unwrap()
            };
            let expected = (score(step) - score(-step)) / (2.0 * step);
            let found = gradient[at] - payer.map_or(0.0, |payer| gradient[payer]);
            assert!(
                (found - expected).abs() < 1e-5 * (1.0 + expected.abs()),
                "{name}, {}: {found} is not {expected}",
                parameter.name
            );
        }
    });
}

#[test]
fn samples_follow_the_distribution_functions_and_the_means() {
    each_example(|model, name| {
        let (family, sample) = (model.emission(), model.sample(&[40_000], 4).unwrap());
        let usual = vec![f64::NAN; family.width()];
        for (column, kind) in
            family.columns().into_iter().enumerate().filter(|pair| pair.1 != ColumnKind::Given)
        {
            for state in 0..2 {
                let own = sample
                    .values
                    .chunks(family.width())
                    .zip(&sample.states)
                    .filter(|pair| *pair.1 == state);
                let mut values: Vec<_> = own.map(|(row, _)| row[column]).collect();
                values.sort_by(f64::total_cmp);
                let count = values.len() as f64;
                for &value in values.iter().step_by(500) {
                    let seen = values.partition_point(|&other| other <= value) as f64 / count;
                    let expected = family.cdf(state, column, value, &usual);
                    assert!(
                        (seen - expected).abs() < 0.016,
                        "{name}: {seen} is not {expected} at {value}"
                    );
                }
                let ends = [f64::NEG_INFINITY, f64::INFINITY]
                    .map(|end| family.cdf(state, column, end, &usual));
                assert_near(&ends, &[0.0, 1.0], 1e-12);
                let mean = |term: &dyn Fn(f64) -> f64| {
                    values.iter().map(|&x| term(x)).sum::<f64>() / count
                };
                let (found, spread) = match kind {
                    ColumnKind::Angles => (mean(&f64::sin).atan2(mean(&f64::cos)), 1.5),
                    _ => (mean(&|x| x), (mean(&|x| x * x) - mean(&|x| x).powi(2)).sqrt()),
                };
                assert_near(
                    &[found],
                    &[family.mean(state, column, &usual)],
                    5.0 * spread / count.sqrt(),
                );
            }
        }
    });
}

#[test]
fn a_value_outside_the_support_is_named_with_its_row() {
    each_example(|model, name| {
        let kinds = model.emission().columns();
        for (column, kind) in kinds.iter().enumerate() {
            let open = matches!(kind, ColumnKind::Reals)
                && model.emission().cdf(0, column, -1e-9, &vec![0.0; kinds.len()]) > 0.0;
            for bad in
                [f64::INFINITY, if open || *kind == ColumnKind::Given { -1e151 } else { -7.5 }]
            {
                let mut values = drawn(model, 3000, 0.1, 5);
                values[1777 * kinds.len() + column] = bad;
                let data = Data::new(&values, kinds.len()).unwrap();
                let place = format!("position 1777, column {column}");
                for message in [
                    model.score(&data).unwrap_err().to_string(),
                    refusal(&data, &FitOptions::new(2, model.emission().kind())),
                ] {
                    assert!(message.contains(&place), "{name}: {message}");
                }
            }
        }
    });
}

#[test]
fn a_few_extreme_or_equal_values_still_give_a_usable_model() {
    let mut generator = rand_pcg::Pcg64Mcg::seed_from_u64(11);
    each_example(|example, name| {
        let (width, family) = (example.emission().width(), example.emission());
        let pool =
            [0.0, 1.0, 0.5, 2.0, 1e-200, 1.0 - 1e-15, 3.0, 40.0, 1e9, -3.0, 1e15, 1e140, f64::NAN];
        for round in 0..24 {
            let (choices, rows) =
                (generator.random_range(4..=pool.len()), generator.random_range(1..14));
            let mut values = drawn(example, 16, 0.0, round as u64)[..rows * width].to_vec();
            for at in (0..values.len()).filter(|at| round % 3 > 0 || at % 2 == 0) {
                let old =
                    std::mem::replace(&mut values[at], pool[generator.random_range(0..choices)]);
                if example.score(&Data::new(&values, width).unwrap()).is_err()
                    || at < width && values[at].is_nan()
                {
                    values[at] = old;
                }
            }
            let data = Data::new(&values, width).unwrap();
            let mut options = FitOptions::new(1 + round % 3, family.kind());
            (options.start, options.iterations) = ((round % 2 == 0).then_some(Start::Free), 30);
            let fitted = fit(&data, &options, |_| ControlFlow::Continue(()));
            let fitted = fitted.unwrap_or_else(|error| panic!("{name} on {values:?}: {error}"));
            assert!(
                fitted.log_likelihood.is_finite() && fitted.model.decode(&data).is_ok(),
                "{name} on {values:?}"
            );
        }
    });
}

#[test]
fn residuals_and_forecasts_follow_from_the_distribution_function() {
    use markovite::{ForecastOptions, Prediction, ResidualOptions};
    let normal = |z: f64| 0.5 * libm::erfc(-z / 2f64.sqrt());
    for (emission, seed) in examples().into_iter().zip(0..) {
        let (model, name) = (sticky(emission.clone()), emission.kind().name());
        let (values, width, kinds) =
            (drawn(&model, 12_000, 0.02, seed), model.width(), emission.columns());
        let data = Data::new(&values, width).unwrap();
        let (filtered, moves) = (model.filter(&data).unwrap(), model.transitions().to_dense());
        let mixed = |now: &[f64], column: usize, value: f64, row: &[f64]| {
            let first = now[0] * moves[0] + now[1] * moves[2];
            first * emission.cdf(0, column, value, row)
                + (1.0 - first) * emission.cdf(1, column, value, row)
        };
        let residuals = model.residuals(&data, &ResidualOptions::default()).unwrap();
        for at in (width..values.len()).step_by(7) {
            let (step, column, value) = (at / width, at % width, values[at]);
            let cdf = |x: f64| {
                mixed(&filtered[2 * (step - 1)..], column, x, &values[step * width..][..width])
            };
            let (found, expected) =
                (normal(residuals[at]), 0.5 * (cdf(value) + cdf(value.next_down())));
            assert!(
                (found - expected).abs() < 1e-9 * expected.min(1.0 - expected) + 1e-12
                    || found.is_nan() && expected.is_nan(),
                "{name}: {found} for {expected}"
            );
        }

        let data = data.with_lengths(&[12; 1000]).unwrap();
        let (filtered, options) = (model.filter(&data).unwrap(), ForecastOptions::new(1));
        for (column, prediction) in
            model.forecast(&data, &options).unwrap().columns.iter().enumerate()
        {
            let Prediction::Numbers(table) = prediction else { continue };
            for (row, last) in table.chunks(4).zip((11..).step_by(12)).step_by(9) {
                let cdf = |x: f64| {
                    mixed(&filtered[2 * last..], column, x, &values[last * width..][..width])
                };
                for (&x, level) in row[1..].iter().zip(&options.quantiles) {
                    assert!(
                        cdf(x) > level - 1e-10 && cdf(x.next_down()) < level + 1e-10,
                        "{name}: {x} at {level}"
                    );
                    assert!(kinds[column] != ColumnKind::Counts || x.fract() == 0.0, "{name}");
                }
            }
        }
    }
}

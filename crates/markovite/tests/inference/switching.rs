//! Hamilton's autoregression against a sum over every path.

use std::f64::consts::TAU;
use std::ops::ControlFlow;

use markovite::{
    Data, Dynamics, Emission, FitOptions, Form, Hmm, Regression, RegressionKind, Switching, fit,
};

use crate::kernels::check;
use crate::random::{Chain, Random, assert_near, data};

fn model(
    random: &mut Random,
    means: &[f64],
    slopes: &[f64],
    variances: &[f64],
    chain: Chain,
) -> Hmm {
    let (n, kind) =
        (means.len(), RegressionKind { lags: slopes.len(), ..RegressionKind::default() });
    let rows = means.iter().flat_map(|&mean| [&[mean], slopes].concat()).collect();
    let emission = Regression::new(kind, rows, variances.into(), vec![0.0; slopes.len()]).unwrap();
    let switching =
        if variances[0] == variances[n - 1] { Switching::Mean } else { Switching::MeanAndVariance };
    let form = Form { dynamics: Dynamics::SwitchingMean(switching), ..Form::default() };
    Hmm::formed(
        random.transitions(Chain::Dense, n)[..n].into(),
        &random.transitions(chain, n),
        emission,
        form,
    )
    .unwrap()
}

#[test]
fn every_query_agrees_with_enumeration() {
    const STEPS: usize = 6;
    for seed in 0..24 {
        let random = &mut Random::new(seed);
        let (n, lags) = (1 + random.below(3), 1 + random.below(3));
        let (means, slopes, variances) = (
            random.values(n, 99.0, 102.0),
            random.values(lags, -0.5, 0.5),
            random.values(n, 0.5, 2.0),
        );
        let (model, y) = (
            model(random, &means, &slopes, &variances, Chain::Holes),
            random.values(STEPS, 98.0, 103.0),
        );
        let moves = model.transitions().to_dense();
        let joint = |path: &[usize]| {
            let density = |t: usize| {
                let carried: f64 =
                    (1..=lags).map(|l| slopes[l - 1] * (y[t - l] - means[path[t - l]])).sum();
                let (noise, variance) = (y[t] - means[path[t]] - carried, variances[path[t]]);
                (-0.5 * noise * noise / variance).exp() / (TAU * variance).sqrt()
            };
            let chain: f64 = path.windows(2).map(|pair| moves[pair[0] * n + pair[1]]).product();
            model.start()[path[0]] * chain * (lags..STEPS).map(density).product::<f64>()
        };
        let paths: Vec<Vec<_>> = (0..n.pow(STEPS as u32))
            .map(|code| (0..STEPS as u32).map(|t| code / n.pow(t) % n).collect())
            .collect();
        let rows = model.emission().kind().with_lags(&Data::new(&y, 1).unwrap()).unwrap();
        let (one, case) = (Data::new(&rows, lags + 1).unwrap(), format!("seed {seed}"));
        let total: f64 = paths.iter().map(|path| joint(path)).sum();
        let share = |at: usize| {
            paths.iter().filter(|path| path[at / n] == at % n).map(|path| joint(path) / total).sum()
        };
        assert_near(
            &model.smooth(&one).unwrap(),
            &(0..STEPS * n).map(share).collect::<Vec<_>>(),
            1e-11,
            &case,
        );
        let (best, decoded) =
            (paths.iter().map(|path| joint(path)).fold(0.0, f64::max), model.decode(&one).unwrap());
        let found =
            [model.score(&one).unwrap(), decoded.log_probability, joint(&decoded.path).ln()];
        assert_near(&found, &[total.ln(), best.ln(), best.ln()], 1e-11, &case);
        if seed < 4 {
            let lengths = if seed < 2 { vec![1200] } else { vec![7; 20] };
            let values = model.sample(&lengths, seed).unwrap().values;
            check(
                model.on(&data(&values, &lengths)).unwrap(),
                &data(&values, &lengths),
                None,
                &case,
            );
        }
    }
}

#[test]
fn a_fit_never_falls_and_recovers_the_parameters() {
    for (slopes, variances) in [([0.3, -0.2], [1.0, 1.0]), ([1.2, -0.3], [0.5, 1.5])] {
        let truth =
            model(&mut Random::new(3), &[1e6, 1e6 + 4.0], &slopes, &variances, Chain::Sticky);
        let values = truth.sample(&[4000], 1).unwrap().values;
        let data = Data::new(&values, 3).unwrap();
        let mut options = FitOptions::new(2, truth.emission().kind());
        options.form = truth.form().kind();
        let run =
            |options: &FitOptions| fit(&data, options, |_| ControlFlow::Continue(())).unwrap();
        let fitted = run(&options);
        assert!(fitted.log_likelihood >= truth.score(&data).unwrap());
        let Emission::Regression(found) = fitted.model.emission() else { panic!("no regression") };
        assert_near(&found.coefficients()[1..3], &slopes, 0.05, "slopes");
        assert_near(
            &[found.coefficients()[3] - found.coefficients()[0]],
            &[4.0],
            0.1,
            "the gap between the means",
        );
        assert_near(found.variances(), &variances, 0.1, "variances");
        (options.plain, options.iterations) = (true, 15);
        let history = run(&options).history;
        assert!(history.windows(2).all(|pair| pair[1] >= pair[0] - 1e-6), "{history:?}");
    }
}

#[test]
fn the_gradient_is_the_slope_of_the_score() {
    for variances in [[1.5, 1.5], [0.5, 1.5]] {
        let model = model(&mut Random::new(1), &[3.0, 5.0], &[0.4, -0.2], &variances, Chain::Dense);
        let values = model.sample(&[50], 2).unwrap().values;
        let data = Data::new(&values, 3).unwrap();
        let gradient = model.gradient(&data, markovite::Engine::default()).unwrap().1;
        let values: Vec<_> = model.parameters().iter().map(|parameter| parameter.value).collect();
        let moved = |at: usize, by: f64| {
            let mut values = values.clone();
            values[at] += by;
            model.with_values(&values).unwrap().score(&data).unwrap()
        };
        let slopes: Vec<_> =
            (6..values.len()).map(|at| (moved(at, 1e-5) - moved(at, -1e-5)) / 2e-5).collect();
        assert_near(&gradient[6..], &slopes, 1e-6, "gradient");
    }
}

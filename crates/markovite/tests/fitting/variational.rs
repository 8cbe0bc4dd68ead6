//! Variational Bayes.

use std::f64::consts::PI;

use libm::lgamma;
use markovite::{Priors, Repair, Stop};

use super::*;

fn variational(states: usize, kind: FamilyKind) -> FitOptions {
    let mut options = FitOptions::new(states, kind);
    options.variational = true;
    options
}

#[test]
fn the_bound_never_falls_and_stays_below_the_likelihood() {
    for kind in GAUSSIANS.into_iter().chain([SYMBOLS]) {
        let truth = random_model(kind.clone(), 3, 4);
        let sample = truth.sample(&[400, 1, 300], 1).unwrap();
        let data = Data::new(&sample.values, truth.emission().width()).unwrap();
        let data = data.with_lengths(&[400, 1, 300]).unwrap();
        let fitted = run(&data, &variational(3, kind.clone()));
        let posterior = fitted.posterior.unwrap();
        assert!(fitted.history.windows(2).all(|pair| pair[1] > pair[0] - 1e-8), "{kind}");
        assert!(posterior.lower_bound < fitted.log_likelihood, "{kind}");
        assert!(fitted.log_likelihood > truth.score(&data).unwrap() - 10.0, "{kind}");
        let means = posterior.transitions.chunks(3).flat_map(|row| {
            row.iter().map(|concentration| concentration / row.iter().sum::<f64>())
        });
        assert_near(&means.collect::<Vec<_>>(), &fitted.model.transitions().to_dense(), 1e-12);
        assert_near(&[posterior.start.iter().sum()], &[4.0], 1e-9);
    }
}

#[test]
fn with_one_state_the_bound_is_the_evidence() {
    let bound = |values: &[f64], width, kind, priors| {
        let mut options = variational(1, kind);
        options.priors = Some(priors);
        run(&Data::new(values, width).unwrap(), &options).posterior.unwrap().lower_bound
    };
    // Laplace's urn with half a ball of each colour, and a draw that was not seen.
    let draws = [0.0, 1.0, f64::NAN, 1.0];
    let urn = 0.5 * (0.5 / 2.0) * (1.5f64 / 3.0);
    assert_near(&[bound(&draws, 1, SYMBOLS, Priors::default())], &[urn.ln()], 1e-10);

    // The normal-gamma evidence of `copies` columns of 1, 2 and 6 that share a variance.
    let evidence = |copies: f64| {
        let (weight, freedom, scatter) = (2.0, 3.0 * copies, 5.0 * copies);
        let after = scatter + copies * (14.0 + weight * 3.0 / (weight + 3.0) * 4.0);
        lgamma((freedom + 3.0 * copies) / 2.0) - lgamma(freedom / 2.0)
            + freedom / 2.0 * scatter.ln()
            - (freedom + 3.0 * copies) / 2.0 * after.ln()
            + copies * (0.5 * (weight / (weight + 3.0f64)).ln() - 1.5 * PI.ln())
    };
    let priors = Priors {
        means: vec![1.0],
        means_weight: vec![2.0],
        scatter: vec![5.0],
        scatter_weight: vec![3.0],
        ..Priors::default()
    };
    for kind in GAUSSIANS {
        assert_near(&[bound(&[1.0, 2.0, 6.0], 1, kind, priors.clone())], &[evidence(1.0)], 1e-9);
    }
    let pairs = [1.0, 6.0, 2.0, 1.0, 6.0, 2.0];
    assert_near(&[bound(&pairs, 2, DIAGONAL, priors.clone())], &[2.0 * evidence(1.0)], 1e-9);
    assert_near(&[bound(&pairs, 2, GAUSSIANS[1].clone(), priors)], &[evidence(2.0)], 1e-9);
}

#[test]
fn spare_states_fall_idle() {
    let sample = with_means(&[0.0, 6.0]).sample(&[600], 2).unwrap();
    let fitted = run(&Data::new(&sample.values, 1).unwrap(), &variational(5, DIAGONAL));
    assert_eq!(fitted.stopped, Stop::Converged);
    assert!(matches!(fitted.repairs[..], [Repair::IdleState { .. }, _, Repair::IdleState { .. }]));
    assert_eq!(fitted.warnings().len(), 1);
}

#[test]
fn the_default_priors_follow_the_units() {
    for (scale, offset) in [(1e-4, 0.0), (1e6, 0.0), (1.0, 1e10)] {
        let values: Vec<_> = two_levels().iter().map(|x| x * scale + offset).collect();
        for kind in GAUSSIANS {
            let model = run(&Data::new(&values, 1).unwrap(), &variational(2, kind)).model;
            let means: Vec<_> = locations(&model).iter().map(|m| (m - offset) / scale).collect();
            assert_near(&means, &[0.0, 10.0], 0.01);
            assert_near(&[spreads(&model)[0] / scale / scale], &[0.5], 0.03);
        }
    }
}

#[test]
fn what_it_cannot_do_is_refused() {
    let data = Data::new(&[1u8, 2, 9, 8][..], 1).unwrap();
    assert!(refusal(&data, &variational(2, FamilyKind::Poisson)).contains("not Poisson"));
    let mut options = variational(2, DIAGONAL);
    options.frozen.means = true;
    assert!(refusal(&data, &options).starts_with("variational"));
}

#[test]
fn many_idle_states_make_one_warning() {
    let means: Vec<_> = (0..300).map(|state| 1000.0 * f64::from(state)).collect();
    let fitted = run(&Data::new(&two_levels(), 1).unwrap(), &plain(with_means(&means)));
    let expected = "states S1, S2, S3, S4, S5 and 294 more are idle: no step is in them, so the \
                    data does not set their parameters";
    assert_eq!(fitted.warnings(), [expected]);
}

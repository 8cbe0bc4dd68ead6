//! Semi-Markov chains whose stays are long enough for a layout of their own, against the reference.

use markovite::reference::Reference;
use markovite::{
    Covariance, Data, Durations, Dynamics, Engine, ForecastOptions, Form, Gaussian, Hmm,
    ResidualOptions,
};

use crate::kernels::check;
use crate::random::{Random, assert_near, data};

fn semi_markov(random: &mut Random, durations: Durations, states: usize, family: usize) -> Hmm {
    let row = |from: usize| {
        let row: Vec<_> =
            (0..states).map(|to| random.between(0.1, 1.0) * f64::from(to != from)).collect();
        let total: f64 = row.iter().sum();
        row.into_iter().map(move |weight| weight / total)
    };
    let moves: Vec<_> = (0..states).flat_map(row).collect();
    let form = Form { dynamics: Dynamics::Durations(durations), ..Form::default() };
    Hmm::formed(vec![1.0 / states as f64; states], &moves, random.emission(family, states), form)
        .unwrap()
}

/// The first state lasts exactly one step, and the others cannot last every number of steps.
fn gappy(states: usize, longest: usize) -> Durations {
    let row = |state: usize| {
        let allowed = move |at: usize| at == 0 || state > 0 && at % 3 != 1 && at + state <= longest;
        let count = (0..longest).filter(|&at| allowed(at)).count() as f64;
        (0..longest).map(move |at| f64::from(allowed(at)) / count)
    };
    Durations::Free { probs: (0..states).flat_map(row).collect(), longest }
}

#[test]
fn every_answer_agrees_with_the_reference() {
    for seed in 0..9 {
        let random = &mut Random::new(seed as u64);
        let (n, longest) = ([2, 3, 2][seed / 3], 33 + 3 * seed);
        let means = random.values(n, 2.0, 30.0);
        let durations = match seed % 3 {
            0 => Durations::Poisson { means, longest },
            1 => Durations::NegativeBinomial { means, shapes: random.values(n, 0.5, 4.0), longest },
            _ => gappy(n, longest),
        };
        let model = semi_markov(random, durations, n, seed % 4);
        let lengths = if seed == 1 { vec![1400] } else { vec![1, 9, 130, 40] };
        let values = model.sample(&lengths, seed as u64).unwrap().values;
        let (data, case) = (data(&values, &lengths), format!("seed {seed}"));
        let inference = model.on(&data).unwrap();
        check(inference, &data, None, &case);

        let references = (0..lengths.len()).map(|at| Reference::new(inference, at).unwrap());
        let counts = references.map(|reference| reference.transition_counts());
        let counts = counts.reduce(|a, b| a.iter().zip(b).map(|(a, b)| a + b).collect()).unwrap();
        let (inner, mut moves) = (counts.len().isqrt(), vec![0.0; n * n]);
        counts
            .iter()
            .enumerate()
            .for_each(|(at, count)| moves[at / inner % n * n + at % n] += count);
        assert_near(&inference.counts().unwrap().transitions, &moves, 1e-9, &case);

        let (parameters, gradient) =
            (model.parameters(), model.gradient(&data, Engine::default()).unwrap().1);
        let own = parameters
            .iter()
            .enumerate()
            .filter(|(_, p)| p.distribution.is_none() && p.name.starts_with("durations"));
        for (at, parameter) in own {
            let score = |step: f64| {
                let mut values: Vec<_> = parameters.iter().map(|p| p.value).collect();
                values[at] += step;
                model.with_values(&values).unwrap().score(&data).unwrap()
            };
            assert_near(
                &gradient[at..=at],
                &[(score(1e-5) - score(-1e-5)) / 2e-5],
                1e-5,
                &parameter.name,
            );
        }

        // A step that says nothing has the forecast for its filter.
        let last = &values[values.len() - lengths[lengths.len() - 1] * model.width()..];
        let longer = [last, &vec![f64::NAN; 3 * model.width()]].concat();
        let filtered = model.filter(&Data::new(&longer, model.width()).unwrap()).unwrap();
        let ahead = model.forecast(&data, &ForecastOptions::new(3)).unwrap().states;
        assert_near(
            &ahead[ahead.len() - 3 * n..],
            &filtered[filtered.len() - 3 * n..],
            1e-10,
            &case,
        );
        assert!(
            model
                .residuals(&data, &ResidualOptions::default())
                .unwrap()
                .iter()
                .all(|z| z.abs() < 6.0)
        );
    }
}

#[test]
fn a_stay_that_falls_far_behind_and_then_wins_is_not_lost() {
    // The first state must last 40 steps and the second one, so the first step decides all.
    let probs = (0..80).map(|at| f64::from(at == 39 || at == 40)).collect();
    let form = Form {
        dynamics: Dynamics::Durations(Durations::Free { probs, longest: 40 }),
        ..Form::default()
    };
    let levels = Gaussian::new(2, vec![0.0, 60.0], Covariance::Diagonal(vec![1.0; 2])).unwrap();
    let model = Hmm::formed(vec![0.5, 0.5], &[0.0, 1.0, 1.0, 0.0], levels, form).unwrap();
    let values: Vec<_> =
        (0..90).map(|step| if matches!(step, 0 | 40 | 81) { 60.0 } else { 0.0 }).collect();
    let data = Data::new(&values, 1).unwrap();
    check(model.on(&data).unwrap(), &data, None, "late");
    assert_eq!(model.decode(&data).unwrap().path[..2], [0, 0]);
}

#[test]
fn a_state_that_the_data_rules_out_has_no_visits() {
    let durations = Durations::Poisson { means: vec![9.0; 2], longest: 40 };
    let form = Form { dynamics: Dynamics::Durations(durations), ..Form::default() };
    let levels = Gaussian::new(2, vec![0.0, 60.0], Covariance::Diagonal(vec![1.0; 2])).unwrap();
    let model = Hmm::formed(vec![0.5, 0.5], &[0.0, 1.0, 1.0, 0.0], levels, form).unwrap();
    let data = Data::new(&[0.5; 7][..], 1).unwrap();
    let counts = model.on(&data).unwrap().counts().unwrap();
    assert_near(&counts.visits[..1], &[7.0], 1e-14, "the first");
    assert_eq!((counts.visits[1], counts.starts[1]), (0.0, 0.0));
}

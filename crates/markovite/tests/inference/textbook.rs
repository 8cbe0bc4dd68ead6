//! Published and independently computed answers.

use markovite::{Categorical, Covariance, Data, Gaussian, Hmm, Poisson, Transitions};

use crate::random::assert_near;

pub fn categorical(start: &[f64], transitions: &[f64], probs: &[f64]) -> Hmm {
    let n = start.len();
    Hmm::new(
        start.to_vec(),
        Transitions::new(n, transitions).unwrap(),
        Categorical::new(n, probs).unwrap(),
    )
    .unwrap()
}

#[test]
fn urns() {
    let transitions = [0.1, 0.4, 0.5, 0.6, 0.2, 0.2, 0.3, 0.4, 0.3];
    let model =
        categorical(&[1.0 / 3.0; 3], &transitions, &[0.3, 0.5, 0.2, 0.1, 0.4, 0.5, 0.6, 0.1, 0.3]);
    let data = Data::new(&[0u8, 0, 1, 1, 2, 0, 1, 0][..], 1).unwrap();
    let urns = model.on(&data).unwrap();
    let best = urns.decode().unwrap();
    assert_eq!(best.path, [2, 2, 1, 0, 2, 2, 0, 2]);
    assert_eq!(urns.likeliest_states().unwrap().path, [2, 2, 1, 0, 1, 2, 1, 2]);
    let second = urns.path_log_probability(&[2, 2, 1, 0, 1, 2, 0, 2]).unwrap();
    let expected = [-8.879929649, -13.073801811, -13.191584846];
    assert_near(&[urns.score().unwrap(), best.log_probability, second], &expected, 1e-10, "logs");
    let smoothed = urns.smooth().unwrap();
    assert_near(&smoothed[..3], &[0.346655, 0.092089, 0.561256], 1e-6, "first step");
    assert_near(&smoothed[21..], &[0.323229, 0.089495, 0.587276], 1e-6, "last step");
}

#[test]
fn densities_match_their_formulas() {
    let score = |emission: markovite::Emission, row: &[f64]| {
        let model = Hmm::new(vec![1.0], Transitions::new(1, &[1.0]).unwrap(), emission).unwrap();
        model.score(&Data::new(row, row.len()).unwrap()).unwrap()
    };
    let correlated =
        Gaussian::new(1, vec![1.0, -1.0], Covariance::Full(vec![2.0, 1.0, 1.0, 3.0])).unwrap();
    // The determinant is 5, and the deviation (1, 2) has a squared distance of 7/5.
    let expected = -std::f64::consts::TAU.ln() - 0.5 * 5f64.ln() - 0.7;
    assert_near(&[score(correlated.into(), &[2.0, 1.0])], &[expected], 1e-14, "Gaussian");
    let poisson = |rate, count| score(Poisson::new(1, vec![rate]).unwrap().into(), &[count]);
    let found = [
        poisson(2.0, 3.0),
        poisson(0.0, 0.0),
        poisson(0.0, 1.0),
        poisson(0.0, 5e3),
        poisson(1e12, 1e12),
    ];
    let at_huge_mean = -0.5 * (std::f64::consts::TAU * 1e12).ln();
    let expected =
        [(8f64 / 6.0).ln() - 2.0, 0.0, f64::NEG_INFINITY, f64::NEG_INFINITY, at_huge_mean];
    assert_near(&found, &expected, 1e-13, "Poisson");
}

#[test]
fn samples_follow_the_model() {
    let covariance = Covariance::Tied(vec![2.0, 1.0, 1.0, 3.0]);
    let emission = Gaussian::new(2, vec![0.0, 0.0, 5.0, -5.0], covariance).unwrap();
    let model =
        Hmm::new(vec![0.0, 1.0], Transitions::new(2, &[0.9, 0.1, 0.3, 0.7]).unwrap(), emission)
            .unwrap();
    let sample = model.sample(&[100_000, 100_000], 3).unwrap();
    assert_eq!(sample, model.sample(&[100_000, 100_000], 3).unwrap());
    assert_eq!([sample.states[0], sample.states[100_000]], [1, 1]);
    let mean = |term: &dyn Fn(f64, f64, f64) -> f64| {
        let steps = sample.states.iter().map(|&state| state as f64).zip(sample.values.chunks(2));
        steps.map(|(state, x)| term(state, x[0] - 5.0 * state, x[1] + 5.0 * state)).sum::<f64>()
            / 200_000.0
    };
    let moments = [
        mean(&|s, _, _| s),
        mean(&|_, x, _| x),
        mean(&|_, x, _| x * x),
        mean(&|_, x, y| x * y),
        mean(&|_, _, y| y * y),
    ];
    assert_near(&moments, &[0.25, 0.0, 2.0, 1.0, 3.0], 0.02, "moments");
}

#[test]
fn phage_lambda() {
    let Some(folder) = std::env::var_os("MARKOVITE_REFERENCE_DATA") else {
        return eprintln!("skipped: MARKOVITE_REFERENCE_DATA is not set");
    };
    let text = std::fs::read_to_string(std::path::Path::new(&folder).join("data/lambda_virus.fa"))
        .unwrap();
    let bases: Vec<_> = text
        .lines()
        .skip(1)
        .flat_map(str::chars)
        .map(|base| "ACGT".find(base).unwrap() as u8)
        .collect();
    let probs = [0.27, 0.21, 0.20, 0.32, 0.25, 0.25, 0.30, 0.20];
    let model = categorical(&[0.5, 0.5], &[0.9998, 0.0002, 0.0002, 0.9998], &probs);
    let data = Data::new(&bases, 1).unwrap();
    let best = model.decode(&data).unwrap();
    assert_near(
        &[model.score(&data).unwrap(), best.log_probability],
        &[-66685.130186, -66708.655765],
        1e-10,
        "logs",
    );
    let changes: Vec<_> =
        (1..bases.len()).filter(|&t| best.path[t] != best.path[t - 1]).map(|t| t + 1).collect();
    assert_eq!((best.path[0], changes), (0, vec![177, 22500, 31532, 33187, 38366, 46404]));
}

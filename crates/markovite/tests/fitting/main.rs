//! Fitting, as a user of the library meets it.

mod every_family;
mod families;
mod forms;
mod hard_cases;
mod known;
mod options;
mod order;
mod parts;
mod pinned;
mod rounds;
mod single_families;
mod variational;

use std::ops::ControlFlow;

use markovite::{
    Categorical, Covariance, CovarianceKind, Data, Emission, FamilyKind, FitOptions, Fitted,
    Gaussian, Hmm, Mixture, Multinomial, Poisson, Transitions, fit,
};
use rand::{Rng, SeedableRng};

const DIAGONAL: FamilyKind = FamilyKind::Gaussian(CovarianceKind::Diagonal);
const GAUSSIANS: [FamilyKind; 4] = [
    DIAGONAL,
    FamilyKind::Gaussian(CovarianceKind::Spherical),
    FamilyKind::Gaussian(CovarianceKind::Full),
    FamilyKind::Gaussian(CovarianceKind::Tied),
];
const MIXTURE: FamilyKind =
    FamilyKind::Mixture { components: 2, covariance: CovarianceKind::Diagonal };
const SYMBOLS: FamilyKind = FamilyKind::Categorical { symbols: None };

fn families() -> impl Iterator<Item = FamilyKind> {
    GAUSSIANS.into_iter().chain([SYMBOLS, FamilyKind::Poisson, FamilyKind::Multinomial, MIXTURE])
}

fn run(data: &Data, options: &FitOptions) -> Fitted {
    fit(data, options, |_| ControlFlow::Continue(())).unwrap()
}

fn plain(model: Hmm) -> FitOptions {
    let mut options = FitOptions::from_model(model);
    options.plain = true;
    options
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(near, "{found:?} is not {expected:?}");
}

#[track_caller]
fn refusal(data: &Data, options: &FitOptions) -> String {
    fit(data, options, |_| ControlFlow::Continue(())).unwrap_err().to_string()
}

/// Twenty values around 0, then twenty around 10, each with variance 0.5.
fn two_levels() -> Vec<f64> {
    [[-1.0, 0.0, 1.0, 0.0].repeat(5), [9.0, 10.0, 11.0, 10.0].repeat(5)].concat()
}

/// A chain that starts anywhere and stays with probability 0.9.
fn sticky(emission: impl Into<Emission>) -> Hmm {
    let emission = emission.into();
    let states = emission.states();
    let entry =
        |at: usize| if at.is_multiple_of(states + 1) { 0.9 } else { 0.1 / (states - 1) as f64 };
    let moves: Vec<_> = (0..states * states).map(entry).collect();
    Hmm::new(vec![1.0 / states as f64; states], Transitions::new(states, &moves).unwrap(), emission)
        .unwrap()
}

fn with_means(means: &[f64]) -> Hmm {
    let variances = Covariance::Diagonal(vec![1.0; means.len()]);
    sticky(Gaussian::new(means.len(), means.to_vec(), variances).unwrap())
}

/// A sticky model with overlapping states; two columns, or six symbols.
fn random_model(kind: FamilyKind, states: usize, seed: u64) -> Hmm {
    let mut generator = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
    let mut draw = |count: usize, low: f64, high: f64| -> Vec<f64> {
        (0..count).map(|_| generator.random_range(low..high)).collect()
    };
    let matrices = |entries: Vec<f64>| entries.iter().flat_map(|&c| [1.0, c, c, 1.5]).collect();
    match kind {
        FamilyKind::Gaussian(form) => {
            let covariance = match form {
                CovarianceKind::Diagonal => Covariance::Diagonal(draw(2 * states, 0.5, 2.0)),
                CovarianceKind::Spherical => Covariance::Spherical(draw(states, 0.5, 2.0)),
                CovarianceKind::Full => Covariance::Full(matrices(draw(states, -0.9, 0.9))),
                CovarianceKind::Tied => Covariance::Tied(matrices(draw(1, -0.9, 0.9))),
            };
            sticky(Gaussian::new(states, draw(2 * states, 0.0, 6.0), covariance).unwrap())
        }
        FamilyKind::Poisson => sticky(Poisson::new(states, draw(2 * states, 1.0, 20.0)).unwrap()),
        FamilyKind::Mixture { components, covariance } => {
            let plain = random_model(FamilyKind::Gaussian(covariance), states * components, seed);
            let Emission::Gaussian(gaussian) = plain.emission().clone() else { unreachable!() };
            let weight = |at: usize| {
                (at % components + 1) as f64 * 2.0 / (components * (components + 1)) as f64
            };
            sticky(
                Mixture::new(states, (0..states * components).map(weight).collect(), gaussian)
                    .unwrap(),
            )
        }
        FamilyKind::Multinomial => {
            let probs = draw(states, 0.05, 0.95).iter().flat_map(|p| [*p, 1.0 - p]).collect();
            sticky(Multinomial::new(states, probs, 12).unwrap())
        }
        _ => {
            let mut probs: Vec<_> = draw(6 * states, 0.1, 1.0).iter().map(|p| p.powi(3)).collect();
            for row in probs.chunks_exact_mut(6) {
                let total: f64 = row.iter().sum();
                row.iter_mut().for_each(|p| *p /= total);
            }
            sticky(Categorical::new(states, &probs).unwrap())
        }
    }
}

/// The means, rates or symbol probabilities.
fn locations(model: &Hmm) -> Vec<f64> {
    match model.emission() {
        Emission::Categorical(family) => family.probs(),
        Emission::Gaussian(family) => family.means().to_vec(),
        Emission::Mixture(family) => family.gaussian().means().to_vec(),
        Emission::Multinomial(family) => family.probs().to_vec(),
        Emission::Poisson(family) => family.rates().to_vec(),
        other => panic!("{} has no locations", other.kind()),
    }
}

fn spreads(model: &Hmm) -> &[f64] {
    let Emission::Gaussian(family) = model.emission() else { panic!("not Gaussian") };
    let (Covariance::Diagonal(values)
    | Covariance::Spherical(values)
    | Covariance::Full(values)
    | Covariance::Tied(values)) = family.covariance();
    values
}

//! Inputs on which scaled arithmetic, guessed starts or long sums go wrong.

use markovite::{Covariance, Data, Engine, Error, Gaussian, Hmm, SimdLevel, Transitions};

use crate::random::assert_near;
use crate::textbook::categorical;

const EVEN: [f64; 2] = [0.5, 0.5];
const STICKY: [f64; 4] = [0.9, 0.1, 0.1, 0.9];
const FROZEN: [f64; 4] = [1.0, 0.0, 0.0, 1.0];

pub fn gaussian(start: &[f64], transitions: &[f64], means: &[f64]) -> Hmm {
    let n = start.len();
    let emission = Gaussian::new(n, means.to_vec(), Covariance::Diagonal(vec![1.0; n])).unwrap();
    Hmm::new(start.to_vec(), Transitions::new(n, transitions).unwrap(), emission).unwrap()
}

/// No state emits its third symbol.
pub fn with_a_dead_symbol() -> Hmm {
    categorical(&EVEN, &STICKY, &[0.7, 0.3, 0.0, 0.2, 0.8, 0.0])
}

fn runs(runs: &[(usize, f64)]) -> Vec<f64> {
    runs.iter().flat_map(|&(count, value)| vec![value; count]).collect()
}

/// Checks the log-likelihood by every route, alone and in sixteen copies, which go into lanes.
/// Returns the best path and the smoothed probabilities.
fn solve(model: &Hmm, values: &[f64], expected: f64) -> (Vec<usize>, Vec<f64>) {
    for copies in [1, 16].into_iter().filter(|copies| copies * values.len() < 400_000) {
        let repeated = values.repeat(copies);
        let data =
            Data::new(&repeated, 1).unwrap().with_lengths(&vec![values.len(); copies]).unwrap();
        let mut table = vec![0.0; repeated.len() * model.states()];
        for level in SimdLevel::available() {
            let on = model.on(&data).unwrap().using(Engine::default().with_simd(level));
            let counted = on.statistics().map(|statistics| statistics.log_likelihood);
            let totals =
                [on.score(), on.smooth_into(&mut table), on.filter_into(&mut table), counted];
            assert_near(
                &totals.map(|total| total.unwrap() / copies as f64),
                &[expected; 4],
                2e-12,
                "log-likelihood",
            );
        }
    }
    crate::streams::check_against_kernels(model, values, Engine::default(), "streams");
    let data = Data::new(values, 1).unwrap();
    (model.decode(&data).unwrap().path, model.smooth(&data).unwrap())
}

#[test]
fn outliers() {
    solve(&gaussian(&EVEN, &STICKY, &[0.0, 10.0]), &[0.0, 1.0, 60.0, 10.0], -1257.382207438);
    let advancing = [0.5, 0.5, 0.0, 0.0, 0.5, 0.5, 0.0, 0.0, 1.0];
    let out_of_reach = gaussian(&[1.0, 0.0, 0.0], &advancing, &[0.0, 40.0, 80.0]);
    assert_eq!(solve(&out_of_reach, &[0.0, 80.0, 80.0], -804.143109961).0, [0, 1, 2]);
    assert_eq!(
        solve(&gaussian(&EVEN, &FROZEN, &[0.0, 1e5]), &[0.0, 1e5, 1e5], -5000000003.44996).0,
        [1; 3]
    );
}

#[test]
fn a_state_falls_far_behind_and_then_wins() {
    let frozen = categorical(&EVEN, &FROZEN, &STICKY);
    for (values, expected) in [
        (runs(&[(1000, 0.0), (2000, 1.0)]), -2513.999271490),
        (runs(&[(400, 0.0), (1000, 1.0), (400, 0.0)]), -1948.121737234),
    ] {
        let (path, smoothed) = solve(&frozen, &values, expected);
        assert!(path.iter().all(|&state| state == 1));
        assert_near(&smoothed, &[0.0, 1.0].repeat(values.len()), 1e-9, "smoothed");
    }
    let absorbing = categorical(&[1.0, 0.0], &[0.99, 0.01, 0.0, 1.0], &STICKY);
    let smoothed = solve(&absorbing, &runs(&[(1000, 1.0), (2000, 0.0)]), -2543.445818110).1;
    assert_near(&[smoothed[5998]], &[0.998737], 1e-6, "last step");
    let survivor = categorical(&EVEN, &FROZEN, &[0.9, 0.1, 0.0, 0.1, 0.8, 0.1]);
    solve(&survivor, &runs(&[(400, 0.0), (1, 2.0)]), -924.029769471);
}

#[test]
fn a_chain_that_never_forgets() {
    let cycle = [0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0];
    let model =
        categorical(&[0.6, 0.3, 0.1], &cycle, &[0.5, 0.5, 0.49999, 0.50001, 0.50001, 0.49999]);
    let values: Vec<_> = [0.0, 1.0, 1.0].into_iter().cycle().take(300_001).collect();
    let smoothed = solve(&model, &values, -207943.044751575).1;
    assert_near(&smoothed[..3], &[0.098921, 0.000906, 0.900173], 1e-6, "first step");
}

#[test]
fn transitions_too_small_to_multiply() {
    let advancing = [1.0, 1e-200, 0.0, 0.0, 1.0, 1e-200, 0.0, 0.0, 1.0];
    let model = categorical(&[1.0, 0.0, 0.0], &advancing, &[1.0, 0.0, 1.0, 0.0, 0.0, 1.0]);
    assert_eq!(solve(&model, &[0.0, 0.0, 1.0], -921.034037198).0, [0, 1, 2]);
}

#[test]
fn a_guessed_start_would_die() {
    let model = categorical(&[1.0, 0.0], &FROZEN, &[0.1, 0.9, 1.0, 0.0]);
    solve(&model, &runs(&[(999, 0.0), (1, 1.0)]).repeat(100), -230038.786841671);
}

#[test]
fn a_hundred_million_steps_do_not_drift() {
    let zeros = vec![0u8; 100_000_000];
    let best = with_a_dead_symbol().decode(&Data::new(&zeros, 1).unwrap()).unwrap();
    assert!((best.log_probability + 46_203_546.547).abs() < 1e-3, "{}", best.log_probability);
}

#[test]
fn checkpoints_replay_exactly() {
    // Long enough that each half of the sequence outgrows its table, for smoothing and for Viterbi.
    let (n, steps) = (256, 150_000);
    let cycle: Vec<_> = (0..n * n).map(|at| f64::from(at % n == (at / n + 1) % n)).collect();
    let probs: Vec<_> =
        (0..n).flat_map(|state| if state == 0 { [0.6, 0.4] } else { EVEN }).collect();
    let model = categorical(&vec![1.0 / n as f64; n], &cycle, &probs);
    let values: Vec<_> = (0..steps).map(|t| u8::from((t + 5) % n != 0)).collect();
    let data = Data::new(&values, 1).unwrap();
    let expected: Vec<_> = (0..steps).map(|t| (t + 5) % n).collect();
    assert!(model.decode(&data).unwrap().path == expected);
    assert!(model.on(&data).unwrap().likeliest_states().unwrap().path == expected);
}

#[test]
fn impossible_data_is_located() {
    let model = with_a_dead_symbol();
    let data = Data::new(&[0u8, 1, 0, 2, 1][..], 1).unwrap().with_lengths(&[2, 3]).unwrap();
    assert_eq!(model.score(&data), Ok(f64::NEG_INFINITY));
    let on = model.on(&data).unwrap();
    for error in [on.decode().err(), on.smooth().err(), on.filter().err(), on.statistics().err()] {
        assert_eq!(error, Some(Error::Impossible { sequence: 1, position: 1, row: 3 }));
    }
}

#[test]
fn the_likeliest_states_have_their_own_probability() {
    let (model, data) = (with_a_dead_symbol(), Data::new(&[0u8, 0, 1, 1, 1][..], 1).unwrap());
    let likeliest = model.on(&data).unwrap().likeliest_states().unwrap();
    assert_eq!(likeliest.path, [0, 0, 1, 1, 1]);
    assert_near(&[likeliest.log_probability], &[-4.694594362], 1e-10, "log-probability");
}

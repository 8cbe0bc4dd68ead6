//! Every kernel against the reference, at every instruction set, on 1, 2 and 7 threads.

use markovite::reference::Reference;
use markovite::{
    Covariance, Data, Emission, Engine, Error, Hmm, Inference, SimdLevel, Statistics, Tables,
};

use crate::random::{CHAINS, Chain, FAMILIES, Random, assert_near, data};

/// Every answer, so that thread counts can be compared bit for bit.
#[derive(PartialEq)]
struct Answers {
    scores: Vec<f64>,
    totals: [f64; 2],
    smoothed: Vec<f64>,
    filtered: Vec<f64>,
    best: markovite::Decoded,
    likeliest: markovite::Decoded,
    statistics: Option<Statistics>,
}

fn answers(inference: Inference, rows: usize) -> Answers {
    let [mut smoothed, mut filtered] = [(); 2].map(|()| vec![f64::NAN; rows * inference.states()]);
    Answers {
        scores: inference.score_each().unwrap(),
        totals: [
            inference.smooth_into(&mut smoothed).unwrap(),
            inference.filter_into(&mut filtered).unwrap(),
        ],
        smoothed,
        filtered,
        best: inference.decode().unwrap(),
        likeliest: inference.likeliest_states().unwrap(),
        statistics: inference.statistics().ok(),
    }
}

/// Checks every query. With a `model`, also its expected counts.
pub fn check(inference: Inference, data: &Data, model: Option<&Hmm>, case: &str) {
    let n = inference.states();
    let references: Vec<_> =
        (0..data.sequences()).map(|s| Reference::new(inference, s).unwrap()).collect();
    let scores: Vec<_> = references.iter().map(Reference::score).collect();
    if let Some(first) = scores.iter().position(|&score| score == f64::NEG_INFINITY) {
        let position = references[first]
            .filter()
            .iter()
            .position(|row| row.iter().sum::<f64>() == 0.0)
            .unwrap();
        let expected = Error::Impossible {
            sequence: first,
            position,
            row: data.sequence(first).start + position,
        };
        assert_near(&inference.score_each().unwrap(), &scores, 1e-10, case);
        for error in [inference.smooth().err(), inference.filter().err(), inference.decode().err()]
        {
            assert_eq!(error.as_ref(), Some(&expected), "{case}");
        }
        return;
    }
    let total = scores.iter().sum();
    let unended = references.iter().map(Reference::unended_score).sum();
    let smoothed: Vec<_> = references.iter().flat_map(Reference::smooth).flatten().collect();
    let filtered: Vec<_> = references.iter().flat_map(Reference::filter).flatten().collect();
    let best: f64 = references.iter().map(|reference| reference.decode().log_probability).sum();
    // An arc's best path has one more state than a path of steps has.
    let best_of_steps = references.iter().map(|r| r.path_log_probability(&r.decode().path)).sum();
    let counts = model.map(|model| expected_counts(model, data, &references, &smoothed));
    let score_path = |path: &[usize]| -> f64 {
        references
            .iter()
            .enumerate()
            .map(|(s, reference)| reference.path_log_probability(&path[data.sequence(s)]))
            .sum()
    };
    for level in SimdLevel::available() {
        let engine = Engine::default().with_simd(level);
        let found = answers(inference.using(engine.with_threads(1)), data.rows());
        let label = |what| format!("{case}, {level:?}: {what}");
        assert_near(&found.scores, &scores, 1e-10, &label("scores"));
        assert_near(&found.totals, &[total, unended], 1e-10, &label("totals"));
        assert_near(&found.smoothed, &smoothed, 1e-9, &label("smoothed"));
        assert_near(&found.filtered, &filtered, 1e-9, &label("filtered"));
        assert_near(
            &[found.best.log_probability, score_path(&found.best.path)],
            &[best, best_of_steps],
            1e-10,
            &label("best"),
        );
        assert_near(
            &[found.likeliest.log_probability],
            &[score_path(&found.likeliest.path)],
            1e-10,
            &label("likeliest"),
        );
        for (row, &state) in smoothed.chunks(n).zip(&found.likeliest.path) {
            assert!(row.iter().all(|&p| p <= row[state] + 1e-9), "{}", label("likeliest states"));
        }
        if let Some(expected) = &counts {
            let counts = found.statistics.as_ref().unwrap();
            assert_near(&[counts.log_likelihood], &[total], 1e-10, &label("counted total"));
            assert_near(&counts.start, &expected.start, 1e-9, &label("starts"));
            assert_near(&counts.visits, &expected.visits, 1e-9, &label("visits"));
            assert_near(&counts.transitions, &expected.transitions, 1e-9, &label("transitions"));
            let meaningful =
                counts.emission.iter().zip(&expected.emission).filter(|pair| !pair.1.is_nan());
            let (sums, expected): (Vec<f64>, Vec<f64>) = meaningful.unzip();
            assert_near(&sums, &expected, 1e-8, &label("emission sums"));
        }
        for threads in [2, 7] {
            let threaded = answers(inference.using(engine.with_threads(threads)), data.rows());
            assert!(threaded == found, "{}", label("the threads changed a bit"));
        }
    }
}

/// The statistics by their definition. NaN marks the unused triangle of a matrix of products.
fn expected_counts(
    model: &Hmm,
    data: &Data,
    references: &[Reference],
    smoothed: &[f64],
) -> Statistics {
    let (n, width) = (model.states(), data.width());
    let moves: Vec<_> = references.iter().map(Reference::transition_counts).collect();
    let count = |(from, to, _)| moves.iter().map(|moves| -> f64 { moves[from * n + to] }).sum();
    let start =
        |state| (0..data.sequences()).map(|s| smoothed[data.sequence(s).start * n + state]).sum();
    let mut values = vec![0.0; data.rows() * width];
    data.read_rows(0, &mut values);
    let sum = |state: usize, term: &dyn Fn(&[f64]) -> f64| -> f64 {
        values
            .chunks(width)
            .zip(smoothed.chunks(n))
            .map(|(x, shares)| shares[state] * term(x))
            .sum()
    };
    let mut emission = Vec::new();
    match model.emission() {
        Emission::Categorical(family) => {
            emission.resize((family.symbols() + 1) * n, 0.0);
            for (symbol, shares) in values.iter().zip(smoothed.chunks(n)) {
                let row = if symbol.is_nan() { family.symbols() } else { *symbol as usize };
                emission[row * n..].iter_mut().zip(shares).for_each(|(sum, share)| *sum += share);
            }
        }
        Emission::Gaussian(family) => {
            for (state, mean) in family.means().chunks(width).enumerate() {
                let product =
                    |i: usize, j: usize| sum(state, &|x| (x[i] - mean[i]) * (x[j] - mean[j]));
                emission.extend((0..width).map(|i| sum(state, &|x| x[i] - mean[i])));
                if let Covariance::Diagonal(_) | Covariance::Spherical(_) = family.covariance() {
                    emission.extend((0..width).map(|i| product(i, i)));
                } else {
                    let entry = |at| {
                        if at % width > at / width {
                            f64::NAN
                        } else {
                            product(at / width, at % width)
                        }
                    };
                    emission.extend((0..width * width).map(entry));
                }
            }
        }
        _ => emission.extend((0..n * width).map(|at| sum(at / width, &|x| x[at % width]))),
    }
    Statistics {
        log_likelihood: 0.0,
        start: (0..n).map(start).collect(),
        visits: (0..n).map(|state| sum(state, &|_| 1.0)).collect(),
        transitions: model.transitions().entries().map(count).collect(),
        emission,
    }
}

fn check_random_model(seed: u64, chain: Chain, n: usize, lengths: &[usize]) {
    let mut random = Random::new(seed);
    let (family, surprising) = (random.below(FAMILIES), random.below(3) == 0);
    let model = random.model(chain, family, n);
    let mut values = random.observations(&model, lengths, surprising);
    if family == 0 {
        values.iter_mut().step_by(7).for_each(|symbol| *symbol = f64::NAN);
    }
    let data = data(&values, lengths);
    let case =
        format!("seed {seed}, {chain:?}, family {family}, {n} states, {} sequences", lengths.len());
    check(model.on(&data).unwrap(), &data, Some(&model), &case);
}

#[test]
fn every_number_of_states() {
    let edges = [1, 2, 3, 4, 5, 15, 16, 17, 31, 32, 33, 1, 2, 8, 9, 12, 24, 25, 63, 64, 65];
    for n in 1..=70 {
        let lengths = if n <= 24 { &edges[..] } else { &edges[..18] };
        check_random_model(n as u64, CHAINS[n % CHAINS.len()], n, lengths);
        check_random_model(100 + n as u64, CHAINS[n * 4 % CHAINS.len()], n, &[1 + n % 19 * 2]);
    }
}

#[test]
fn many_short_sequences() {
    for seed in 0..36 {
        let mut random = Random::new(seed);
        let (count, longest) = [(2100, 3), (200, 40), (17, 130), (47, 70)][seed as usize % 4];
        let lengths: Vec<_> = (0..count).map(|_| 1 + random.below(longest)).collect();
        check_random_model(
            200 + seed,
            CHAINS[seed as usize % CHAINS.len()],
            2 + random.below(6),
            &lengths,
        );
    }
}

#[test]
fn long_sequences_and_their_seams() {
    let shapes: [&[usize]; 7] =
        [&[383], &[385], &[1025], &[4095], &[8193], &[16_001], &[5000, 1, 2100, 40, 700]];
    for seed in 0..63 {
        let n = [2, 3, 4, 5, 9][seed as usize % 5];
        check_random_model(
            300 + seed,
            CHAINS[seed as usize % CHAINS.len()],
            n,
            shapes[seed as usize % 7],
        );
    }
}

#[test]
fn long_sequences_with_many_states() {
    for (seed, chain) in (400..).zip(CHAINS) {
        check_random_model(seed, chain, 17 + 3 * (seed as usize % 7), &[1800]);
    }
}

#[test]
fn a_chain_that_forgets_only_in_places() {
    // Runs of missing symbols carry a sticky chain's memory across seams, so guesses there fail.
    let mut random = Random::new(7);
    let model = random.model(Chain::Sticky, 0, 3);
    let mut values = random.observations(&model, &[120_000], false);
    for run in [9_000..14_000, 61_000..66_500, 100_500..104_000] {
        values[run].fill(f64::NAN);
    }
    let data = data(&values, &[120_000]);
    check(model.on(&data).unwrap(), &data, Some(&model), "gaps");
}

#[test]
fn bare_tables() {
    let shapes: [&[usize]; 5] = [&[1], &[2], &[77], &[5000], &[30; 40]];
    for seed in 0..60 {
        let mut random = Random::new(seed);
        let (n, lengths) = ([1, 2, 3, 4, 7, 10][random.below(6)], shapes[seed as usize % 5]);
        let (rows, spread) = (lengths.iter().sum::<usize>(), [2.0, 30.0, 900.0][random.below(3)]);
        let forbidden = [0.0, 0.02, 0.2][random.below(3)];
        let mut scores = |count: usize, width: usize| -> Vec<f64> {
            let mut score = |at: usize| {
                let allowed = at.is_multiple_of(width) || random.between(0.0, 1.0) >= forbidden;
                if allowed { random.between(-spread, spread) + 3.0 } else { f64::NEG_INFINITY }
            };
            (0..count * width).map(&mut score).collect()
        };
        let (start, table) = (scores(1, n), scores(rows, n));
        let (fixed, per_step) = (scores(1, n * n), scores(rows - lengths.len(), n * n));
        let data = data(&table, lengths);
        for (kind, chain) in [
            ("fixed", Tables::new(&start, &fixed)),
            ("per step", Tables::per_step(&start, &per_step)),
        ] {
            check(
                chain.unwrap().on(&data).unwrap(),
                &data,
                None,
                &format!("seed {seed}, {kind}, {n} states"),
            );
        }
    }
}

#[test]
fn every_type_of_value_gives_the_same_bits() {
    let mut random = Random::new(1);
    let model = random.model(Chain::Dense, 7, 3);
    let values = random.observations(&model, &[3000], false);
    let width = model.emission().width();
    let smooth =
        |values: markovite::Values| model.smooth(&Data::new(values, width).unwrap()).unwrap();
    let expected = smooth((&values).into());
    macro_rules! check_as {
        ($($type:ty),*) => {$(
            assert!(smooth((&values.iter().map(|&x| x as $type).collect::<Vec<_>>()).into()) == expected);
        )*};
    }
    check_as!(f32, i64, i32, u8);
}

#[test]
fn one_short_sequence_of_a_small_chain() {
    let lengths = [1, 2, 3, 15, 16, 17, 33, 200, 2047, 2048, 2049];
    for seed in 0..198 {
        let (chain, n) = ([Chain::Dense, Chain::Sticky][seed % 2], 2 + seed % 3);
        check_random_model(600 + seed as u64, chain, n, &[lengths[seed % 11]]);
    }
}

#[test]
fn a_chain_that_mixes_meets_a_symbol_that_no_state_expects() {
    // Both probabilities are below what the kernels raise likelihoods to.
    let probs = [0.5, 0.5, 1e-200, 0.9, 0.1, 1e-290];
    let model = crate::textbook::categorical(&[0.5, 0.5], &[0.9, 0.1, 1e-15, 1.0], &probs);
    for (lengths, place) in
        [(&[40][..], 0), (&[40], 39), (&[9; 32], 9), (&[9; 32], 40), (&[9000], 5000)]
    {
        let mut values: Vec<_> =
            (0..lengths.iter().sum()).map(|at: usize| (at / 3 % 2) as f64).collect();
        values[place] = 2.0;
        let data = data(&values, lengths);
        check(model.on(&data).unwrap(), &data, Some(&model), &format!("at {place}"));
    }
}

#[test]
fn many_sequences_of_very_uneven_lengths() {
    let lengths: Vec<_> = (1..=80).map(|rank| 5000 / (rank * rank) + rank % 7 + 1).collect();
    for (seed, chain) in (800..).zip(CHAINS) {
        check_random_model(seed, chain, 3 + seed as usize % 4, &lengths);
    }
}

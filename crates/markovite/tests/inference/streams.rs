//! The streams, against enumeration for every form, and against the kernels on long data.

use std::sync::Arc;

use markovite::{Data, Engine, Error, Filter, FixedLag, Hmm, OnlineViterbi, Scale, SimdLevel};

use crate::forms::{every_path, mass, small_cases};
use crate::hard_cases::with_a_dead_symbol;
use crate::queries::{log_of, ranked};
use crate::random::{CHAINS, FAMILIES, Random, assert_near};
use crate::textbook::categorical;

#[test]
fn every_form_agrees_with_enumeration() {
    for (model, symbols, _, case) in small_cases() {
        let (model, steps) = (Arc::new(model), symbols.len());
        let marginals = |t: usize, seen: usize, ended| -> Vec<f64> {
            let paths = every_path(&model, &symbols[..seen], ended);
            let holds = |state| mass(&paths, |path| path[path.len() - seen + t] == state);
            (0..model.states()).map(|state| holds(state) / mass(&paths, |_| true)).collect()
        };
        let mut filter = Filter::new(model.clone());
        for (t, &symbol) in symbols.iter().enumerate() {
            let found = filter.push(&[symbol.into()]).unwrap();
            assert_near(found, &marginals(t, t + 1, false), 1e-12, &case);
            let state = filter.state();
            filter = Filter::new(model.clone());
            filter.resume(&state).unwrap();
        }
        let so_far = mass(&every_path(&model, &symbols, false), |_| true);
        assert_near(&[filter.log_likelihood()], &[so_far.ln()], 1e-12, &case);

        for lag in [0, 1, 3] {
            let lagged = |t: usize| marginals(t, steps.min(t + lag + 1), t + lag >= steps);
            let expected: Vec<_> = (0..steps).flat_map(lagged).collect::<Vec<_>>().repeat(2);
            let (mut smoother, mut found) =
                (FixedLag::new(model.clone(), lag).unwrap(), Vec::new());
            for _ in 0..2 {
                smoother.extend(&symbols, &mut found).unwrap();
                smoother.finish(&mut found).unwrap();
            }
            assert_near(&found, &expected, 1e-12, &case);
            let both = symbols.repeat(2);
            let data = Data::new(&both, 1).unwrap().with_lengths(&[steps; 2]).unwrap();
            found.fill(0.0);
            model.on(&data).unwrap().smooth_with_lag_into(lag, &mut found).unwrap();
            assert_near(&found, &expected, 1e-12, &case);
        }

        let (mut decoder, paths) =
            (OnlineViterbi::new(model.clone(), None).unwrap(), ranked(&model, &symbols, true));
        for _ in 0..2 {
            let mut path = Vec::new();
            decoder.extend(&symbols, &mut path).unwrap();
            let logs = [decoder.finish(&mut path).unwrap(), log_of(&paths, &path)];
            assert_near(&logs, &[paths[0].1.ln(); 2], 1e-12, &case);
        }
    }
}

/// Checks the streams and the further queries against the kernels, on one sequence.
pub fn check_against_kernels(model: &Hmm, values: &[f64], engine: Engine, case: &str) {
    let (model, width, n) = (Arc::new(model.clone()), model.width(), model.states());
    let data = Data::new(values, width).unwrap();
    let (inference, steps) = (model.on(&data).unwrap().using(engine), data.rows());
    let (score, filtered) = (inference.score().unwrap(), inference.filter().unwrap());
    // Both sides round logarithms of the size of one step's.
    let tolerance = 1e-9f64.max(1e-15 * score.abs() / steps as f64);

    let (mut filter, mut found) = (Filter::using(model.clone(), engine), Vec::new());
    let mut resumed = filter.clone();
    for (t, row) in values.chunks(width).enumerate() {
        if t == steps / 3 {
            resumed.resume(&filter.state()).unwrap();
        }
        found.extend_from_slice(filter.push(row).unwrap());
        assert!(t < steps / 3 || resumed.push(row).unwrap() == &found[t * n..], "{case}");
    }
    assert_near(&found, &filtered, tolerance, case);
    let mut by_blocks = Filter::using(model.clone(), engine);
    found.fill(0.0);
    for (block, table) in values.chunks(300 * width).zip(found.chunks_mut(300 * n)) {
        by_blocks.extend(block, table).unwrap();
    }
    assert_near(&found, &filtered, tolerance, case);
    let logs = [&filter, &resumed, &by_blocks].map(Filter::log_likelihood);
    assert_near(&logs, &[score; 3], 1e-11, case);

    for lag in [2, 3 * n + 1, steps / 2].into_iter().filter(|&lag| lag < steps) {
        let mut smoother = FixedLag::using(model.clone(), lag, engine).unwrap();
        found.clear();
        for row in values.chunks(width) {
            found.extend(smoother.push(row).unwrap().into_iter().flatten());
        }
        smoother.finish(&mut found).unwrap();
        for seen in [lag + 1, (2 * lag + 2).min(steps), (steps + lag) / 2 + 1, steps] {
            let smoothed =
                model.smooth(&Data::new(&values[..seen * width], width).unwrap()).unwrap();
            let rows = (seen - 1 - lag) * n..if seen == steps { seen } else { seen - lag } * n;
            assert_near(
                &found[rows.clone()],
                &smoothed[rows],
                tolerance,
                &format!("{case}, lag {lag}"),
            );
        }
    }

    let (mut decoder, mut path) =
        (OnlineViterbi::using(model.clone(), None, engine).unwrap(), Vec::new());
    decoder.extend(values, &mut path).unwrap();
    let best = inference.best_paths(2).unwrap().remove(0);
    let logs = [
        decoder.finish(&mut path).unwrap(),
        inference.path_log_probability(&path).unwrap(),
        best[0].log_probability,
    ];
    assert_near(&logs, &[inference.decode().unwrap().log_probability; 3], 1e-11, case);
    for one in best {
        assert_near(
            &[inference.path_log_probability(&one.path).unwrap()],
            &[one.log_probability],
            1e-11,
            case,
        );
    }

    let (smoothed, pairs) = (inference.smooth().unwrap(), inference.pairwise().unwrap());
    let sums: Vec<_> = pairs.chunks(n).map(|row| row.iter().sum()).collect();
    assert_near(&sums, &smoothed[..(steps - 1) * n], tolerance, case);
    let counts: Vec<_> = (0..n * n).map(|at| pairs.iter().skip(at).step_by(n * n).sum()).collect();
    assert_near(&counts, &inference.counts().unwrap().transitions, tolerance, case);
    let drawn = inference.sample_paths(1, 0).unwrap();
    assert!(drawn.iter().zip(smoothed.chunks(n)).all(|(&state, row)| row[state] > 1e-12), "{case}");
    let [forward, backward] = [Hmm::forward_table, Hmm::backward_table]
        .map(|table| table(&model, &data, Scale::Log).unwrap());
    let joined: Vec<_> = forward.iter().zip(backward).map(|(a, b)| (a + b - score).exp()).collect();
    assert_near(&joined, &smoothed, tolerance.max(1e-14 * score.abs()), case);
}

#[test]
fn every_chain_and_family_agrees_with_the_kernels() {
    let levels = SimdLevel::available();
    for seed in 0..CHAINS.len() * FAMILIES {
        let random = &mut Random::new(seed as u64);
        let (chain, n) = (CHAINS[seed / FAMILIES], [1, 2, 3, 4, 7, 16, 19, 35][random.below(8)]);
        let model = random.model(chain, seed % FAMILIES, n);
        let mut values = random.observations(&model, &[700], seed % 2 == 0);
        if model.score(&Data::new(&values, model.width()).unwrap()).unwrap() == f64::NEG_INFINITY {
            values = random.observations(&model, &[700], false);
        }
        let engine = Engine::default().with_simd(levels[random.below(levels.len())]);
        check_against_kernels(&model, &values, engine, &format!("seed {seed}, {chain:?}"));
    }
}

#[test]
fn the_umbrella_at_fixed_lags() {
    let model = categorical(&[0.5, 0.5], &[0.7, 0.3, 0.3, 0.7], &[0.9, 0.1, 0.2, 0.8]);
    for (lag, known) in [(1, &[0.883357, 0.799161][..]), (2, &[0.861929])] {
        let mut smoother = FixedLag::new(model.clone(), lag).unwrap();
        let rain = [0.0, 0.0, 1.0].map(|seen| smoother.push(&[seen]).unwrap().map(|row| row[0]));
        assert_eq!(rain[..lag], vec![None; lag]);
        assert_near(&Vec::from_iter(rain.into_iter().flatten()), known, 1e-6, "rain");
    }
    let refusal = FixedLag::new(model, usize::MAX).unwrap_err().to_string();
    assert!(refusal.contains("the limit is 4 GiB"), "{refusal}");
}

#[test]
fn a_state_is_given_as_soon_as_every_surviving_path_has_it() {
    for (seed, chain) in (0..).zip(CHAINS) {
        let (random, n) = (&mut Random::new(seed), 4);
        let model = random.model(chain, 2, n);
        let values = random.observations(&model, &[120], false);
        let table =
            model.viterbi_table(&Data::new(&values, model.width()).unwrap(), Scale::Log).unwrap();
        let (mut decoder, mut given) =
            (OnlineViterbi::new(model.clone(), None).unwrap(), Vec::<usize>::new());
        let (mut by_blocks, mut given_by_blocks) =
            (OnlineViterbi::new(model.clone(), None).unwrap(), Vec::new());
        for (t, row) in values.chunks(model.width()).enumerate() {
            given.extend(decoder.push(row).unwrap());
            let trace = |last: usize| {
                let back = |&(t, state): &(usize, usize)| {
                    usize::try_from(table.pointers[t * n + state]).ok().map(|from| (t - 1, from))
                };
                let path: Vec<_> = std::iter::successors(Some((t, last)), back).collect();
                path.into_iter().rev().map(|step| step.1).collect::<Vec<_>>()
            };
            let paths: Vec<_> =
                (0..n).filter(|state| table.values[t * n + state].is_finite()).map(trace).collect();
            let shared =
                (0..=t).take_while(|&at| paths.iter().all(|path| path[at] == paths[0][at]));
            assert_eq!(given, paths[0][..shared.count()], "{chain:?}, step {t}");
            if t % 7 == 6 {
                let block = &values[(t - 6) * model.width()..(t + 1) * model.width()];
                by_blocks.extend(block, &mut given_by_blocks).unwrap();
                assert_eq!(given_by_blocks, given, "{chain:?}, step {t}");
            }
        }
    }
}

#[test]
fn a_fault_names_its_step_and_the_stream_goes_on() {
    let (model, good) = (Arc::new(with_a_dead_symbol()), [0u8, 1, 1].repeat(200));
    let expected = model.filter(&Data::new(&good, 1).unwrap()).unwrap();
    for bad in [2, 3] {
        let is_placed = |error: Error| match error {
            Error::Impossible { position: 400, row: 390, .. } => bad == 2,
            Error::Observation { position: 400, row: 390, .. } => bad == 3,
            _ => false,
        };
        let spoilt = [&good[10..400], &[bad], &good[400..599]].concat();
        let (mut filter, mut table) = (Filter::new(model.clone()), vec![0.0; 1200]);
        filter.extend(&good[..10], &mut table[..20]).unwrap();
        assert!(is_placed(filter.extend(&spoilt, &mut table[20..]).unwrap_err()));
        filter.extend(&good[400..], &mut table[800..]).unwrap();
        assert_near(&table, &expected, 1e-10, "filter");

        let (mut smoother, mut found) = (FixedLag::new(model.clone(), 20).unwrap(), Vec::new());
        smoother.extend(&good[..10], &mut found).unwrap();
        assert!(is_placed(smoother.extend(&spoilt, &mut found).unwrap_err()));
        smoother.extend(&good[400..], &mut found).unwrap();
        smoother.finish(&mut found).unwrap();
        model
            .on(&Data::new(&good, 1).unwrap())
            .unwrap()
            .smooth_with_lag_into(20, &mut table)
            .unwrap();
        assert_near(&found, &table, 1e-12, "lag");
    }
    let frozen = categorical(&[0.5, 0.5], &[1.0, 0.0, 0.0, 1.0], &[0.9, 0.1, 0.1, 0.9]);
    let (mut decoder, mut path) = (OnlineViterbi::new(frozen, Some(50)).unwrap(), Vec::new());
    assert!(decoder.extend(&good, &mut path).unwrap_err().to_string().contains("50 steps back"));
    decoder.finish(&mut path).unwrap();
    assert_eq!(path, [1; 50]);
}

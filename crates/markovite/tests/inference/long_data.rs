//! Data that is long enough for the kernels to cut it, against the same work done a step at a time.

use std::sync::Arc;

use markovite::{
    Data, Engine, Filter, FixedLag, Hmm, OnlineViterbi, Regression, RegressionKind, Scale,
    SimdLevel, TableOptions, Transitions,
};

use crate::forms::small_cases;
use crate::random::{CHAINS, Random, assert_near};

const ROWS: usize = 6000;

/// Models of every form and kind of chain, with rows that they can explain.
fn cases() -> Vec<(Arc<Hmm>, Vec<f64>, Engine, String)> {
    let (levels, random, mut cases) = (SimdLevel::available(), &mut Random::new(0), Vec::new());
    for (model, _, _, case) in small_cases().step_by(2) {
        let symbols = (0..ROWS).map(|_| random.below(2) as f64).collect();
        cases.push((model, symbols, case));
    }
    for (seed, chain) in CHAINS.repeat(2).into_iter().enumerate() {
        let model = random.model(chain, seed % 3, [2, 3, 4, 9, 18][seed % 5]);
        let values = random.observations(&model, &[ROWS], false);
        cases.push((model, values, format!("{chain:?}, seed {seed}")));
    }
    let is_possible = |(model, values, _): &(Hmm, Vec<f64>, _)| {
        model.score(&Data::new(values, model.width()).unwrap()).unwrap().is_finite()
    };
    cases.retain(is_possible);
    assert!(cases.len() > 20);
    let engines = levels.iter().cycle().map(|&level| Engine::default().with_simd(level));
    let cases = cases.into_iter().zip(engines);
    cases.map(|((model, values, case), engine)| (model.into(), values, engine, case)).collect()
}

fn check_blocks(model: &Arc<Hmm>, values: &[f64], engine: Engine, case: &str) -> Vec<usize> {
    let (width, n) = (values.len() / ROWS, model.states());
    let run = |size: usize| {
        let mut filter = Filter::using(model.clone(), engine);
        let mut smoothers =
            [0, 3, 50].map(|lag| FixedLag::using(model.clone(), lag, engine).unwrap());
        let mut decoder = OnlineViterbi::using(model.clone(), None, engine).unwrap();
        let (mut filtered, mut lagged, mut path) =
            (vec![0.0; ROWS * n], [const { Vec::new() }; 3], Vec::new());
        for (block, table) in values.chunks(size * width).zip(filtered.chunks_mut(size * n)) {
            filter.extend(block, table).unwrap();
            smoothers
                .iter_mut()
                .zip(&mut lagged)
                .for_each(|(one, out)| one.extend(block, out).unwrap());
            decoder.extend(block, &mut path).unwrap();
        }
        let mut logs = vec![filter.log_likelihood(), smoothers[2].log_likelihood()];
        smoothers.iter_mut().zip(&mut lagged).for_each(|(one, out)| one.finish(out).unwrap());
        logs.push(decoder.finish(&mut path).unwrap());
        ([filtered, lagged.concat(), logs], path)
    };
    let ((found, path), (expected, _)) = (run(2900), run(1));
    found
        .iter()
        .zip(&expected)
        .for_each(|(found, expected)| assert_near(found, expected, 1e-9, case));
    path
}

#[test]
fn a_stream_gives_the_same_for_a_block_as_for_its_rows() {
    for (model, values, engine, case) in cases() {
        let path = check_blocks(&model, &values, engine, &case);
        let data = Data::new(&values, model.width()).unwrap();
        let inference = model.on(&data).unwrap();
        let logs = [&path, &inference.decode().unwrap().path]
            .map(|path| inference.path_log_probability(path).unwrap());
        // The best move into the first step may differ between two paths that are equally good.
        assert!(
            (logs[0] - logs[1]).abs() < 1e-7 || model.form().dynamics == markovite::Dynamics::Arcs,
            "{case}"
        );
    }
    let kind = RegressionKind { lags: 2, ..Default::default() };
    let cycle =
        Regression::new(kind, vec![0.0, 0.5, -0.2, 2.0, 0.1, 0.3], vec![1.0, 2.0], vec![0.0; 2]);
    let moves = Transitions::new(2, &[0.9, 0.1, 0.2, 0.8]).unwrap();
    let model = Hmm::new(vec![0.5, 0.5], moves, cycle.unwrap()).unwrap();
    let values: Vec<_> = model.sample(&[ROWS], 0).unwrap().values.into_iter().step_by(3).collect();
    check_blocks(&model.into(), &values, Engine::default(), "lags");
}

#[test]
fn tables_and_pairs_follow_from_single_steps() {
    let lengths = [1, 3000, 2, 37, 1960, 1000];
    for (model, values, engine, case) in cases() {
        let data = Data::new(&values, model.width()).unwrap().with_lengths(&lengths).unwrap();
        let (inference, n) = (model.on(&data).unwrap().using(engine), model.states());
        let Ok(smoothed) = inference.smooth() else { continue };
        let pairs = inference.pairwise().unwrap();
        let moves = (0..lengths.len()).flat_map(|at| data.sequence(at).skip(1));
        for (pair, row) in pairs.chunks(n * n).zip(moves) {
            let earlier: Vec<_> = pair.chunks(n).map(|from| from.iter().sum()).collect();
            let later: Vec<_> = (0..n).map(|to| pair[to..].iter().step_by(n).sum()).collect();
            assert_near(
                &[earlier, later].concat(),
                &smoothed[(row - 1) * n..(row + 1) * n],
                1e-9,
                &case,
            );
        }

        let Ok(len) = model.message_names().map(|names| names.len()) else { continue };
        let options = TableOptions { scale: Scale::Log, message: None, engine };
        let (forward, backward) = (
            model.forward_table(&data, options).unwrap(),
            model.backward_table(&data, options).unwrap(),
        );
        let viterbi = model.viterbi_table(&data, options).unwrap();
        let (best, scores) = (inference.best_paths(1).unwrap(), inference.score_each().unwrap());
        for (sequence, rows) in (0..lengths.len()).map(|at| (at, data.sequence(at))) {
            let of = |table: &[f64], row: usize| table[row * len..][..len].to_vec();
            for row in rows.clone().skip(1).step_by(7) {
                let seen = &values[row * model.width()..][..model.width()];
                let next =
                    model.forward_step(Some(&of(&forward, row - 1)), seen, Scale::Log).unwrap();
                assert_near(&of(&forward, row), &next, 1e-10, &case);
                let back =
                    model.backward_step(Some(&of(&backward, row)), seen, Scale::Log).unwrap();
                assert_near(&of(&backward, row - 1), &back, 1e-10, &case);
                let joint = of(&forward, row).into_iter().zip(of(&backward, row));
                let total: f64 = joint.map(|(a, b)| (a + b - scores[sequence]).exp()).sum();
                assert_near(&[total], &[1.0], 1e-7, &case);
            }
            if model.form().end.is_none() {
                let top = of(&viterbi.values, rows.end - 1).into_iter().fold(f64::MIN, f64::max);
                assert_near(&[top], &[best[sequence][0].log_probability], 1e-11, &case);
            }
        }
    }
}

#[test]
fn the_vectors_logarithms_are_good_to_the_last_places() {
    let random = &mut Random::new(0);
    let near_one = random
        .values(2000, -45.0, -0.7)
        .into_iter()
        .flat_map(|log| [1.0 + log.exp(), 1.0 - log.exp()]);
    let anywhere = random.values(2000, -740.0, 600.0).into_iter().map(f64::exp);
    let values: Vec<_> = near_one.chain(anywhere).chain(random.values(2000, 0.5, 2.0)).collect();
    for (log, x) in markovite_kernel::logarithms(&values).into_iter().zip(values) {
        assert!((log - x.ln()).abs() <= 3.0 * f64::EPSILON * x.ln().abs(), "{x}");
    }
}

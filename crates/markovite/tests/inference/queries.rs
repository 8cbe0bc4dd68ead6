//! Tables, pairs, counts and paths, against every path of every form and the published answers.

use markovite::{Data, Dynamics, Hmm, Scale};

use crate::forms::{every_path, mass, small_cases};
use crate::random::{CHAINS, Random, assert_near};
use crate::textbook::categorical;

type Paths = Vec<(Vec<usize>, f64)>;

/// The possible paths of the observed steps, the best first, as `decode` scores them: summed over
/// the state before the first step, unless the arcs emit.
pub fn ranked(model: &Hmm, symbols: &[u8], ended: bool) -> Paths {
    let mut scores = std::collections::BTreeMap::new();
    for (path, p) in every_path(model, symbols, ended).into_iter().filter(|path| path.1 > 0.0) {
        let score: &mut f64 =
            scores.entry(path[path.len() - symbols.len()..].to_vec()).or_default();
        *score = if model.form().dynamics == Dynamics::Arcs { score.max(p) } else { *score + p };
    }
    let mut paths = Paths::from_iter(scores);
    paths.sort_by(|a, b| b.1.total_cmp(&a.1));
    paths
}

pub fn log_of(paths: &Paths, path: &[usize]) -> f64 {
    mass(paths, |other| other == path).ln()
}

fn has_durations(model: &Hmm) -> bool {
    matches!(model.form().dynamics, Dynamics::Durations(_))
}

/// The symbols twice over, as two sequences.
fn twice(symbols: &[u8], check: impl FnOnce(&Data)) {
    check(&Data::new(&symbols.repeat(2), 1).unwrap().with_lengths(&[symbols.len(); 2]).unwrap());
}

#[test]
fn tables_and_steps_agree_with_enumeration() {
    for (model, symbols, _, case) in small_cases() {
        if has_durations(&model) {
            assert!(model.message_names().unwrap_err().to_string().contains("durations"));
            continue;
        }
        let (names, steps) = (model.message_names().unwrap(), symbols.len());
        let name_of = |path: &[usize]| {
            let recent = &path[path.len().saturating_sub(model.form().order())..];
            recent.iter().map(|state| format!("S{state}")).collect::<Vec<_>>().join(">")
        };
        let all = every_path(&model, &symbols, true);
        let (mut alpha, mut delta, mut joint) = (Vec::new(), Vec::new(), Vec::new());
        for (t, name) in (0..steps).flat_map(|t| names.iter().map(move |name| (t, name))) {
            let ends_so = |path: &[usize]| name_of(path) == *name;
            alpha.push(mass(&every_path(&model, &symbols[..=t], false), ends_so));
            let best =
                ranked(&model, &symbols[..=t], false).into_iter().find(|path| ends_so(&path.0));
            delta.push(best.map_or(0.0, |path| path.1));
            joint.push(mass(&all, |path| ends_so(&path[..path.len() - (steps - 1 - t)])));
        }
        twice(&symbols, |data| {
            let forward = model.forward_table(data, Scale::Plain).unwrap();
            let backward = model.backward_table(data, Scale::Plain).unwrap();
            let viterbi = model.viterbi_table(data, Scale::Plain).unwrap();
            let products: Vec<_> = forward.iter().zip(&backward).map(|(a, b)| a * b).collect();
            assert_near(&forward, &alpha.repeat(2), 1e-14, &case);
            assert_near(&products, &joint.repeat(2), 1e-14, &case);
            assert_near(&viterbi.values, &delta.repeat(2), 1e-14, &case);

            let row = |table: &[f64], t: usize| table[t * names.len()..][..names.len()].to_vec();
            for (t, &symbol) in symbols.iter().enumerate() {
                let (seen, earlier) = ([f64::from(symbol)], t.checked_sub(1));
                let before = earlier.map(|t| row(&forward, t));
                let next = model.forward_step(before.as_deref(), &seen, Scale::Plain).unwrap();
                assert_near(&next, &row(&forward, t), 1e-14, &case);
                let after = (t + 1 < steps).then(|| row(&backward, t));
                let back = model.backward_step(after.as_deref(), &seen, Scale::Plain).unwrap();
                earlier.inspect(|&t| assert_near(&back, &row(&backward, t), 1e-14, &case));
            }

            let prefixes = ranked(&model, &symbols, false);
            let mut entry = names.iter().position(|name| *name == name_of(&prefixes[0].0));
            let mut path = vec![0; steps];
            for t in (0..steps).rev() {
                path[t] = entry.unwrap() % model.states();
                entry = viterbi.pointers[t * names.len() + entry.unwrap()].try_into().ok();
            }
            assert_eq!(entry.is_some(), model.form().dynamics == Dynamics::Arcs, "{case}");
            assert_near(&[log_of(&prefixes, &path)], &[prefixes[0].1.ln()], 1e-12, &case);
        });
    }
}

#[test]
fn pairs_counts_and_draws_agree_with_enumeration() {
    for (model, symbols, _, case) in small_cases() {
        let (n, steps, paths) = (model.states(), symbols.len(), every_path(&model, &symbols, true));
        let (total, early) = (mass(&paths, |_| true), paths[0].0.len() - steps);
        let chance = |t: usize, states: &[usize]| {
            mass(&paths, |path| path[early + t..].starts_with(states)) / total
        };
        let pair = |at: usize| chance(at / n / n, &[at / n % n, at % n]);
        let pairs: Vec<_> = (0..(steps - 1) * n * n).map(pair).collect();
        twice(&symbols, |data| {
            let inference = model.on(data).unwrap();
            assert_near(&inference.pairwise().unwrap(), &pairs.repeat(2), 1e-12, &case);
            let counts = inference.counts().unwrap();
            let moves =
                (0..n * n).map(|at| 2.0 * pairs.iter().skip(at).step_by(n * n).sum::<f64>());
            assert_near(&counts.transitions, &Vec::from_iter(moves), 1e-12, &case);
            let visits = (0..n).map(|state| (0..steps).map(|t| 2.0 * chance(t, &[state])).sum());
            assert_near(&counts.visits, &Vec::from_iter(visits), 1e-12, &case);
            let starts = (0..n).map(|state| 2.0 * chance(0, &[state]));
            assert_near(&counts.starts, &Vec::from_iter(starts), 1e-12, &case);

            let (drawn, mut seen) = (inference.sample_paths(1003, 7).unwrap(), Paths::new());
            seen.extend(drawn.chunks(steps).map(|path| (path.to_vec(), 1.0 / 2006.0)));
            let possible = ranked(&model, &symbols, true);
            assert!(seen.iter().all(|path| log_of(&possible, &path.0).is_finite()), "{case}");
            for (path, _) in possible.iter().take(4) {
                // Over four standard errors.
                assert_near(&[log_of(&seen, path).exp()], &[chance(0, path)], 0.05, &case);
            }
        });
    }
}

#[test]
fn the_best_paths_and_least_runs_agree_with_enumeration() {
    for (model, symbols, _, case) in small_cases() {
        let paths = ranked(&model, &symbols, true);
        twice(&symbols, |data| {
            let inference = model.on(data).unwrap();
            for count in [1, 2, 7, 1000] {
                let mut found = inference.best_paths(count).unwrap().remove(1);
                let expected: Vec<_> = paths.iter().take(count).map(|path| path.1.ln()).collect();
                let claimed = found.iter().map(|one| one.log_probability);
                assert_near(&Vec::from_iter(claimed), &expected, 1e-12, &case);
                let true_logs = found.iter().map(|one| log_of(&paths, &one.path));
                assert_near(&Vec::from_iter(true_logs), &expected, 1e-12, &case);
                found.sort_by(|a, b| a.path.cmp(&b.path));
                assert!(found.windows(2).all(|pair| pair[0].path != pair[1].path), "{case}");
            }
            for least in (1..8).filter(|_| !has_durations(&model)) {
                let long = |run: &[usize]| run.len() >= least.min(symbols.len());
                let allowed = |path: &[usize]| path.chunk_by(|a, b| a == b).all(long);
                let best = paths.iter().find(|path| allowed(&path.0));
                let found = inference.decode_with_min_run(least);
                assert_eq!(found.is_ok(), best.is_some(), "{case}");
                if let (Ok(found), Some(best)) = (found, best) {
                    let path = &found.path[symbols.len()..];
                    let logs = [found.log_probability / 2.0, log_of(&paths, path)];
                    assert_near(&logs, &[best.1.ln(); 2], 1e-12, &case);
                    assert!(allowed(path), "{case}");
                }
            }
        });
    }
}

#[test]
fn least_runs_on_long_data_agree_with_a_search_over_segments() {
    for (seed, chain) in (0..).zip(CHAINS.repeat(3)) {
        let random = &mut Random::new(seed);
        let (n, least, steps) = ([2, 3, 18][random.below(3)], 2 + random.below(12), 70);
        let moves = random.transitions(chain, n);
        let coins: Vec<_> = random
            .values(n, -0.2, 0.9)
            .iter()
            .flat_map(|p| [p.max(0.0), 1.0 - p.max(0.0)])
            .collect();
        let model = categorical(&vec![1.0 / n as f64; n], &moves, &coins);
        let symbols: Vec<_> = (0..steps).map(|_| u8::from(random.below(6) > 0)).collect();
        let mut best = vec![vec![f64::NEG_INFINITY; n]; steps + 1];
        for (first, state) in (0..steps).flat_map(|t| (0..n).map(move |state| (t, state))) {
            let arrivals = (0..n)
                .filter(|&from| from != state)
                .map(|from| best[first][from] + moves[from * n + state].ln());
            let mut log = if first == 0 {
                -(n as f64).ln()
            } else {
                arrivals.fold(f64::NEG_INFINITY, f64::max)
            };
            for t in first..steps {
                log += coins[2 * state + usize::from(symbols[t])].ln();
                if t + 1 - first >= least {
                    best[t + 1][state] = best[t + 1][state].max(log);
                }
                log += moves[state * n + state].ln();
            }
        }
        let data = Data::new(&symbols, 1).unwrap();
        let found = model.on(&data).unwrap().decode_with_min_run(least);
        let found = found.map_or(f64::NEG_INFINITY, |found| found.log_probability);
        let expected = best[steps].iter().copied().fold(f64::NEG_INFINITY, f64::max);
        assert_near(&[found], &[expected], 1e-12, &format!("seed {seed}"));
    }
}

#[test]
fn the_published_tables_and_paths() {
    let arcs =
        Hmm::from_arcs(vec![1.0, 0.0], &[0.4, 0.3, 0.2, 0.2, 0.2, 0.1, 0.1, 0.5], None).unwrap();
    let bbba = Data::new(&[1u8, 1, 1, 0][..], 1).unwrap();
    let forward = [0.2, 0.1, 0.05, 0.07, 0.017, 0.04, 0.0148, 0.0131];
    assert_near(&arcs.forward_table(&bbba, Scale::Plain).unwrap(), &forward, 1e-15, "forward");
    let backward = [0.063, 0.153, 0.18, 0.27, 0.7, 0.4, 1.0, 1.0];
    assert_near(&arcs.backward_table(&bbba, Scale::Plain).unwrap(), &backward, 1e-15, "backward");
    let first = arcs.backward_step(Some(&backward[..2]), &[1.0], Scale::Plain).unwrap();
    assert_near(&first, &[0.0279, 0.0828], 1e-15, "before the first step");

    let umbrella = categorical(&[0.5, 0.5], &[0.7, 0.3, 0.3, 0.7], &[0.9, 0.1, 0.2, 0.8]);
    let step = |message, scale| umbrella.backward_step(Some(message), &[0.0], scale).unwrap();
    assert_near(&step(&[1.0, 1.0], Scale::Plain), &[0.69, 0.41], 1e-15, "plain");
    assert_near(&step(&[0.0, 0.0], Scale::Log), &[0.69, 0.41].map(f64::ln), 1e-15, "log");
    assert_near(&step(&[9e9, 9e9], Scale::Scaled), &[0.69 / 1.1, 0.41 / 1.1], 1e-15, "scaled");
    let long = Data::new(&[1u8; 2000][..], 1).unwrap();
    let refusal = umbrella.forward_table(&long, Scale::Plain).unwrap_err().to_string();
    assert!(refusal.contains("beyond the range"), "{refusal}");

    let moves = [0.1, 0.4, 0.5, 0.6, 0.2, 0.2, 0.3, 0.4, 0.3];
    let urns = categorical(&[1.0 / 3.0; 3], &moves, &[0.3, 0.5, 0.2, 0.1, 0.4, 0.5, 0.6, 0.1, 0.3]);
    let draws = Data::new(&[0u8, 0, 1, 1, 2, 0, 1, 0][..], 1).unwrap();
    let best = urns.on(&draws).unwrap().best_paths(3).unwrap().remove(0);
    let spelt =
        |path: &[usize]| path.iter().map(|state| (state + 1).to_string()).collect::<String>();
    assert_eq!(
        Vec::from_iter(best.iter().map(|one| spelt(&one.path))),
        ["33213313", "33212313", "33212121"]
    );
    let logs: Vec<_> = best.iter().map(|one| one.log_probability).collect();
    assert_near(&logs, &[-13.073801811, -13.191584846, -13.232406841], 1e-10, "logs");
}

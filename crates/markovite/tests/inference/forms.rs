//! Each form of chain against a sum over every path, written from the form's definition.

use std::ops::ControlFlow;

use markovite::reference::Reference;
use markovite::{
    Categorical, Data, Durations, Dynamics, Emission, FitOptions, Form, FormKind, Hmm, UNLABELLED,
    fit,
};

use crate::kernels::check;
use crate::random::{Random, assert_near, data};

const FORMS: u64 = 12;

fn distributions(
    random: &mut Random,
    rows: usize,
    width: usize,
    zero: impl Fn(usize, usize) -> bool,
) -> Vec<f64> {
    let row = |from| {
        let row: Vec<_> =
            (0..width).map(|to| random.between(0.05, 1.0) * f64::from(!zero(from, to))).collect();
        let total: f64 = row.iter().sum();
        row.into_iter().map(move |weight| weight / total)
    };
    (0..rows).flat_map(row).collect()
}

/// One of [`FORMS`], with the emission that `emission` makes for a number of states.
fn model(
    random: &mut Random,
    form: u64,
    n: usize,
    emission: impl Fn(&mut Random, usize) -> Emission,
) -> Hmm {
    let (prior, ends) = (matches!(form, 0 | 2), matches!(form, 1 | 2 | 4 | 7));
    let order = [1, 1, 1, 2, 2, 3].get(form as usize).copied().unwrap_or(1);
    let (mut tables, mut end, holed) = (Vec::new(), Vec::new(), n > 2 && random.below(2) == 0);
    for length in 1..=order {
        let zero = |from, to| form >= 8 && from == to || holed && (from, to) == (0, 1);
        let mut table = distributions(random, n.pow(length), n, zero);
        for (history, row) in table.chunks_mut(n).enumerate().filter(|_| ends) {
            end.push(random.between(0.01, 0.3) * f64::from(!holed || history != 1));
            row.iter_mut().for_each(|p| *p *= 1.0 - end[end.len() - 1]);
        }
        tables.push(table);
    }
    let (first, longest) = (tables.remove(0), 1 + random.below(7));
    let means = random.values(n, 1.0, 4.0);
    let dynamics = match form {
        0..6 => Dynamics::Order(tables),
        6 | 7 => Dynamics::Arcs,
        8 => Dynamics::Durations(Durations::Poisson { means, longest }),
        9 => Dynamics::Durations(Durations::NegativeBinomial {
            means,
            shapes: random.values(n, 0.3, 5.0),
            longest,
        }),
        _ => {
            let probs =
                distributions(random, n, 4, |state, stay| form == 11 && (state + stay) % 3 == 0);
            Dynamics::Durations(Durations::Free { probs, longest: 4 })
        }
    };
    let emission = emission(random, if dynamics == Dynamics::Arcs { n * n } else { n });
    let form = Form { prior, end: ends.then_some(end), dynamics };
    Hmm::formed(distributions(random, 1, n, |_, _| false), &first, emission, form).unwrap()
}

fn coins(random: &mut Random, states: usize) -> Emission {
    Categorical::new(states, &distributions(random, states, 2, |_, _| false)).unwrap().into()
}

fn stay_probabilities(durations: &Durations, state: usize) -> Vec<f64> {
    let factorial = |count: usize| (1..=count).map(|k| k as f64).product::<f64>();
    let weight = |extra: usize| match durations {
        Durations::Free { probs, longest } => probs[state * longest + extra],
        Durations::Poisson { means, .. } => {
            (means[state] - 1.0).powi(extra as i32) / factorial(extra)
        }
        Durations::NegativeBinomial { means, shapes, .. } => {
            let rising: f64 = (0..extra).map(|k| shapes[state] + k as f64).product();
            let odds = (means[state] - 1.0) / (means[state] - 1.0 + shapes[state]);
            rising / factorial(extra) * odds.powi(extra as i32)
        }
    };
    let total: f64 = (0..durations.longest()).map(weight).sum();
    (0..durations.longest()).map(|extra| weight(extra) / total).collect()
}

/// The index of the row that says what follows `states`, among the rows of all tables.
fn history(model: &Hmm, states: &[usize]) -> usize {
    let recent = &states[states.len().saturating_sub(model.form().order())..];
    recent.iter().fold(0, |index, state| index * model.states() + state + 1) - 1
}

fn moves(model: &Hmm) -> Vec<f64> {
    let later =
        if let Dynamics::Order(tables) = &model.form().dynamics { tables.concat() } else { vec![] };
    [model.transitions().to_dense(), later].concat()
}

/// P(path, symbols). The path has a state before the first symbol if the form has one.
fn joint(model: &Hmm, path: &[usize], symbols: &[u8], ended: bool) -> f64 {
    let (n, moves, form) = (model.states(), moves(model), model.form());
    let Emission::Categorical(family) = model.emission() else { unreachable!() };
    let (probs, mut p) = (family.probs(), model.start()[path[0]]);
    for (at, &symbol) in (path.len() - symbols.len()..).zip(symbols) {
        let emitter =
            if form.dynamics == Dynamics::Arcs { path[at - 1] * n + path[at] } else { path[at] };
        p *= probs[2 * emitter + usize::from(symbol)];
    }
    if let Dynamics::Durations(durations) = &form.dynamics {
        let stays: Vec<_> = path.chunk_by(|a, b| a == b).collect();
        for (at, stay) in stays.iter().enumerate() {
            let mut at_least =
                stay_probabilities(durations, stay[0]).into_iter().skip(stay.len() - 1);
            p *= match stays.get(at + 1) {
                Some(next) => at_least.next().unwrap_or(0.0) * moves[stay[0] * n + next[0]],
                None => at_least.sum(),
            };
        }
        return p;
    }
    p *= (1..path.len())
        .map(|at| moves[history(model, &path[..at]) * n + path[at]])
        .product::<f64>();
    p * form.end.as_ref().filter(|_| ended).map_or(1.0, |end| end[history(model, path)])
}

pub fn every_path(model: &Hmm, symbols: &[u8], ended: bool) -> Vec<(Vec<usize>, f64)> {
    let (n, form) = (model.states(), model.form());
    let steps = symbols.len() as u32 + u32::from(form.prior || form.dynamics == Dynamics::Arcs);
    let paths =
        (0..n.pow(steps)).map(|code| (0..steps).map(|t| code / n.pow(t) % n).collect::<Vec<_>>());
    paths.map(|path| (path.clone(), joint(model, &path, symbols, ended))).collect()
}

pub fn mass(paths: &[(Vec<usize>, f64)], holds: impl Fn(&[usize]) -> bool) -> f64 {
    paths.iter().filter(|path| holds(&path.0)).map(|path| path.1).sum()
}

/// A small model, a few symbols that it can emit, and how many copies of them to run: one runs
/// alone, and many run in lanes.
pub fn small_cases() -> impl Iterator<Item = (Hmm, Vec<u8>, usize, String)> {
    (0..20 * FORMS).filter_map(|seed| {
        let random = &mut Random::new(seed);
        let states = 2 + random.below(2);
        let model = model(random, seed % FORMS, states, coins);
        let symbols: Vec<_> = (0..=random.below(5)).map(|_| random.below(2) as u8).collect();
        let possible = mass(&every_path(&model, &symbols, true), |_| true) > 0.0;
        let case = format!("seed {seed}, {}", model.form().kind());
        possible.then(|| (model, symbols, [1, 19][random.below(2)], case))
    })
}

#[test]
fn every_query_agrees_with_enumeration() {
    for (model, symbols, copies, case) in small_cases() {
        let (n, steps, repeated) = (model.states(), symbols.len(), symbols.repeat(copies));
        let data = Data::new(&repeated, 1).unwrap().with_lengths(&vec![steps; copies]).unwrap();
        let (paths, inference) = (every_path(&model, &symbols, true), model.on(&data).unwrap());
        let (total, early) = (mass(&paths, |_| true), paths[0].0.len() - steps);
        assert_near(&inference.score_each().unwrap(), &vec![total.ln(); copies], 1e-12, &case);
        let marginals = |paths: &[_], t: usize| -> Vec<f64> {
            (0..n)
                .map(|state| mass(paths, |path| path[early + t] == state) / mass(paths, |_| true))
                .collect()
        };
        let smoothed: Vec<_> = (0..steps).flat_map(|t| marginals(&paths, t)).collect();
        assert_near(&inference.smooth().unwrap(), &smoothed.repeat(copies), 1e-12, &case);
        let so_far = |t| marginals(&every_path(&model, &symbols[..=t], false), t);
        let filtered: Vec<_> = (0..steps).flat_map(so_far).collect();
        assert_near(&inference.filter().unwrap(), &filtered.repeat(copies), 1e-12, &case);

        let decoded = inference.decode().unwrap();
        let of_steps = |steps: &[usize]| mass(&paths, |path| path[early..] == *steps);
        let origins = model.origins(&data, &decoded.path).unwrap();
        let (own, best) = match origins {
            Some(origins) => {
                let whole = [&origins[..1], &decoded.path[..steps]].concat();
                (
                    joint(&model, &whole, &symbols, true),
                    paths.iter().map(|path| path.1).fold(0.0, f64::max),
                )
            }
            None => (
                of_steps(&decoded.path[..steps]),
                paths.iter().map(|path| of_steps(&path.0[early..])).fold(0.0, f64::max),
            ),
        };
        assert_near(
            &[own.ln(), decoded.log_probability / copies as f64],
            &[best.ln(); 2],
            1e-12,
            &case,
        );
        let given = inference.path_log_probability(&decoded.path).unwrap() / copies as f64;
        assert_near(&[given], &[of_steps(&decoded.path[..steps]).ln()], 1e-12, &case);

        let mut labels = vec![UNLABELLED; steps];
        labels[steps / 2] = decoded.path[steps / 2] as u32;
        let known = mass(&paths, |path| path[early + steps / 2] == decoded.path[steps / 2]);
        let labels = labels.repeat(copies);
        let score = model.score(&data.clone().with_labels(&labels).unwrap()).unwrap();
        assert_near(&[score / copies as f64], &[known.ln()], 1e-12, &case);

        let reversed = model.reordered(&(0..n).rev().collect::<Vec<_>>()).unwrap();
        assert_near(&[reversed.score(&data).unwrap() / copies as f64], &[total.ln()], 1e-12, &case);
    }
}

#[test]
fn a_round_gives_the_shares_of_the_enumerated_counts() {
    for (model, symbols, copies, case) in small_cases() {
        let (n, repeated, form) = (model.states(), symbols.repeat(copies), model.form());
        let data =
            Data::new(&repeated, 1).unwrap().with_lengths(&vec![symbols.len(); copies]).unwrap();
        let mut options = FitOptions::from_model(model.clone());
        (options.plain, options.iterations) = (true, 1);
        let next = fit(&data, &options, |_| ControlFlow::Continue(())).unwrap().model;
        let paths = every_path(&model, &symbols, true);
        let (mut start, mut table) =
            (vec![0.0; n], vec![vec![0.0; n + 1]; moves(&model).len() / n]);
        let mut stays = vec![vec![0.0; 8]; n];
        for (path, p) in paths.iter().filter(|path| path.1 > 0.0) {
            start[path[0]] += p;
            (1..path.len()).for_each(|at| table[history(&model, &path[..at])][path[at]] += p);
            table[history(&model, path)][n] += if form.end.is_some() { *p } else { 0.0 };
            let Dynamics::Durations(durations) = &form.dynamics else { continue };
            (0..n).for_each(|state| table[state][state] = 0.0);
            let mut runs: Vec<_> = path.chunk_by(|a, b| a == b).collect();
            let last = runs.pop().unwrap();
            runs.iter().for_each(|run| stays[run[0]][run.len() - 1] += p);
            let longer = &stay_probabilities(durations, last[0])[last.len() - 1..];
            for (count, chance) in stays[last[0]][last.len() - 1..].iter_mut().zip(longer) {
                *count += p * chance / longer.iter().sum::<f64>();
            }
        }
        let assert_shares = |found: &[f64], counts: &[f64]| {
            let total: f64 = counts.iter().sum();
            let shares: Vec<_> =
                counts.iter().map(|count| count / total).take(found.len()).collect();
            if total > 0.0 {
                assert_near(found, &shares, 1e-8, &case);
            }
        };
        assert_shares(next.start(), &start);
        moves(&next).chunks(n).zip(&table).for_each(|(row, counts)| assert_shares(row, counts));
        let Dynamics::Durations(durations) = &next.form().dynamics else { continue };
        for (state, counts) in stays.iter().enumerate() {
            let total: f64 = counts.iter().sum();
            let mean =
                counts.iter().zip(1..).map(|(count, steps)| count * f64::from(steps) / total).sum();
            match durations {
                Durations::Free { .. } => assert_shares(&durations.probabilities(state), counts),
                Durations::Poisson { .. } if total > 0.0 => {
                    assert_near(&[durations.mean(state)], &[mean], 1e-6, &case)
                }
                _ => {}
            }
        }
    }
}

#[test]
fn the_kernels_agree_with_the_reference_on_every_form() {
    for seed in 0..2 * FORMS {
        let random = &mut Random::new(seed);
        let long = seed < FORMS;
        let states =
            if long { 2 + random.below(2) } else { [4, 7][usize::from(seed % FORMS == 3)] };
        let model = model(random, seed % FORMS, states, |random, states| {
            random.emission(seed as usize % 4, states)
        });
        let lengths: Vec<_> =
            if long { vec![2500] } else { (0..24).map(|_| 1 + random.below(12)).collect() };
        let mut values = Vec::new();
        let needed = lengths.iter().sum::<usize>() * model.width();
        while values.len() < needed {
            values.extend(model.sample(&[2500], values.len() as u64).unwrap().values);
        }
        let data = data(&values[..needed], &lengths);
        let (inference, case) =
            (model.on(&data).unwrap(), format!("seed {seed}, {}", model.form().kind()));
        if inference.score().unwrap().is_finite() {
            check(inference, &data, None, &case);
            let mut expected = Vec::new();
            for sequence in 0..lengths.len() {
                let counts = Reference::new(inference, sequence).unwrap().transition_counts();
                expected.resize(counts.len(), 0.0);
                expected.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            }
            let notable = |counts: Vec<f64>| {
                counts.into_iter().filter(|&count| count > 1e-7).collect::<Vec<_>>()
            };
            assert_near(
                &notable(inference.statistics().unwrap().transitions),
                &notable(expected),
                1e-9,
                &case,
            );
        } else {
            let dead = |sequence| {
                Reference::new(inference, sequence).unwrap().score() == f64::NEG_INFINITY
            };
            assert!((0..lengths.len()).any(dead) && inference.decode().is_err(), "{case}");
        }
    }
}

#[test]
fn symbols_that_rule_most_states_out_give_the_same_best_path() {
    for seed in 0..6 {
        let random = &mut Random::new(seed);
        let lexicon = |random: &mut Random, states| {
            let unseen = |state, word| state != word % states && state != word * word % 11;
            Categorical::new(states, &distributions(random, states, 40, unseen)).unwrap().into()
        };
        let model = model(random, 3 + seed % 2, 12, lexicon);
        let mut sample = model.sample(&[9; 12], seed).unwrap();
        sample.values[5] = f64::NAN;
        let sentences = data(&sample.values, &sample.lengths);
        let inference = model.on(&sentences).unwrap();
        let best: Vec<_> =
            (0..12).map(|at| Reference::new(inference, at).unwrap().decode()).collect();
        let total: f64 = best.iter().map(|best| best.log_probability).sum();
        if total.is_finite() {
            let found = inference.decode().unwrap();
            assert_near(&[found.log_probability], &[total], 1e-12, "best");
            assert_eq!(found.path, best.into_iter().flat_map(|best| best.path).collect::<Vec<_>>());
        }
        *sample.values.last_mut().unwrap() = 40.0;
        let error = model.decode(&data(&sample.values, &sample.lengths)).unwrap_err();
        assert!(error.to_string().contains("40 is not a symbol"), "{error}");
    }
}

#[test]
fn samples_come_as_often_as_their_probability() {
    const DRAWS: usize = 20_000;
    for form in 0..FORMS {
        let model = model(&mut Random::new(form), form, 2, coins);
        let ends = model.form().end.is_some();
        let sample = model.sample(&[if ends { 1000 } else { 3 }; DRAWS], form).unwrap();
        let (mut counts, mut first) = ([0.0; 64], 0);
        for &length in &sample.lengths {
            let digit =
                |code, at: usize| 4 * code + 2 * sample.states[at] + sample.values[at] as usize;
            if length == 3 {
                counts[(first..first + 3).fold(0, digit)] += 1.0;
            }
            first += length;
        }
        // A chain with a state before the first symbol may end there, which is never drawn.
        let drawn: f64 =
            [[0], [1]].iter().map(|x| mass(&every_path(&model, x, false), |_| true)).sum();
        for (code, count) in counts.into_iter().enumerate() {
            let (states, symbols) = (
                [5, 3, 1].map(|bit| code >> bit & 1),
                [4, 2, 0].map(|bit| (code >> bit & 1) as u8),
            );
            let p = mass(&every_path(&model, &symbols, true), |path| path.ends_with(&states));
            let expected = p / drawn * DRAWS as f64;
            assert!(
                (count - expected).abs() <= 5.0 * expected.sqrt(),
                "form {form}: {count} for {expected}"
            );
        }
    }
}

#[test]
fn the_umbrella_with_a_prior_the_day_before() {
    let umbrellas = Categorical::new(2, &[0.9, 0.1, 0.2, 0.8]).unwrap();
    let form = Form { prior: true, ..Form::default() };
    let model = Hmm::formed(vec![0.5, 0.5], &[0.7, 0.3, 0.3, 0.7], umbrellas, form).unwrap();
    let data = Data::new(&[0u8, 0, 1, 0, 0][..], 1).unwrap();
    let rain: Vec<_> = model.smooth(&data).unwrap().into_iter().step_by(2).collect();
    assert_near(&rain, &[0.867339, 0.820419, 0.307484, 0.820419, 0.867339], 1e-6, "smoothed");
    assert_near(&[model.score(&data).unwrap()], &[-3.372502], 1e-6, "score");
}

#[test]
fn charniaks_arcs() {
    let model =
        Hmm::from_arcs(vec![1.0, 0.0], &[0.4, 0.3, 0.2, 0.2, 0.2, 0.1, 0.1, 0.5], None).unwrap();
    let [bbba, aabb] =
        [&[1u8, 1, 1, 0], &[0, 0, 1, 1]].map(|symbols| Data::new(&symbols[..], 1).unwrap());
    let logs = [model.score(&bbba), model.score(&aabb)].map(Result::unwrap);
    assert_near(&logs.map(f64::exp), &[0.0279, 0.0858], 1e-14, "probabilities");
    let best = [model.decode(&bbba), model.decode(&aabb)].map(Result::unwrap);
    assert_near(
        &best.each_ref().map(|best| best.log_probability.exp()),
        &[0.005, 0.03],
        1e-14,
        "best",
    );
    assert_eq!(model.origins(&aabb, &best[1].path).unwrap(), Some(vec![0]));
    assert_eq!(best[1].path, [0, 1, 1, 1]);
}

#[test]
fn the_second_order_example() {
    let later = vec![vec![0.9, 0.1, 0.2, 0.8, 0.5, 0.5, 0.7, 0.3]];
    let form = Form { dynamics: Dynamics::Order(later), ..Form::default() };
    let symbols = Categorical::new(2, &[0.8, 0.2, 0.3, 0.7]).unwrap();
    let model = Hmm::formed(vec![0.5, 0.5], &[0.6, 0.4, 0.3, 0.7], symbols, form).unwrap();
    let data = Data::new(&[0u8, 0, 1, 1, 0, 1][..], 1).unwrap();
    let best = model.decode(&data).unwrap();
    assert_near(
        &[model.score(&data).unwrap(), best.log_probability],
        &[-4.660176911, -6.518979059],
        1e-9,
        "logs",
    );
    assert_eq!(best.path, [0, 0, 1, 1, 0, 1]);
}

#[test]
fn a_state_far_behind_wins_if_only_it_can_end() {
    let symbols = Categorical::new(2, &[0.9, 0.1, 0.1, 0.9]).unwrap();
    let form = Form { end: Some(vec![0.0, 0.5]), ..Form::default() };
    let model = Hmm::formed(vec![0.5, 0.5], &[1.0, 0.0, 0.0, 0.5], symbols, form).unwrap();
    for copies in [1, 20] {
        let zeros = vec![0u8; 300 * copies];
        let data = Data::new(&zeros, 1).unwrap().with_lengths(&vec![300; copies]).unwrap();
        let expected = copies as f64 * (0.5f64.ln() + 300.0 * 0.05f64.ln());
        let best = model.decode(&data).unwrap();
        assert_near(
            &[model.score(&data).unwrap(), best.log_probability],
            &[expected; 2],
            1e-12,
            "logs",
        );
        assert!(best.path.iter().all(|&state| state == 1));
        assert_eq!(model.smooth(&data).unwrap()[..2], [0.0, 1.0]);
    }
    let stuck = model.with_parameters(
        vec![1.0, 0.0],
        model.transitions().clone(),
        model.emission().clone(),
    );
    let error =
        stuck.unwrap().decode(&Data::new(&[0u8, 1][..], 1).unwrap()).unwrap_err().to_string();
    assert!(error.contains("position 1") && error.ends_with("may end a sequence"), "{error}");
}

#[test]
fn a_form_that_cannot_fit_in_memory_is_refused_with_its_size() {
    let refusal = |order, states| {
        FormKind { order, ..FormKind::default() }.check(states).unwrap_err().to_string()
    };
    assert!(refusal(5, 17).contains("would need 1508597 inner states"), "{}", refusal(5, 17));
    assert!(refusal(usize::MAX, 2).contains("over 1e300"));
    assert!(refusal(usize::MAX, 1).contains("MB"));
}

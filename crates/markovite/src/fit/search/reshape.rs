//! Merging and splitting states. EM cannot move a state from where there are too many to where
//! there are too few, because every model on the way is worse.

use super::guess::{Guesser, View, with_even_start};
use crate::fit::Rules;
use crate::sample::Generator;
use crate::{Hmm, Result};

/// The share of each row of transitions that a reshaped model spreads evenly, so that a move that
/// its parent had given up on can come back.
const LOOSENING: f64 = 0.01;

/// The pairs of states, from the one whose merging should lose least.
pub(crate) fn cheapest_merges(model: &Hmm, visits: &[f64]) -> Vec<(usize, usize)> {
    let (emission, states) = (model.emission(), model.states());
    let roots: Vec<_> = model.transitions().to_dense().iter().map(|p| p.sqrt()).collect();
    let dynamic = 0.3;
    let loss = |a: usize, b: usize| {
        let total = visits[a] + visits[b] + 1e-9;
        // States that emit alike may still lead to different places.
        let others = (0..states).filter(|&to| to != a && to != b);
        let onward: f64 =
            others.map(|to| (roots[a * states + to] - roots[b * states + to]).powi(2)).sum();
        let distance = emission.family().distance(a, emission, b) + dynamic * 0.5 * onward;
        total * (8.0 * distance * visits[a] * visits[b] / (total * total)).ln_1p()
    };
    let pairs = (0..states).flat_map(|b| (0..b).map(move |a| (a, b)));
    let mut pairs: Vec<_> = pairs.map(|(a, b)| (loss(a, b), (a, b))).collect();
    pairs.sort_by(|x, y| x.0.total_cmp(&y.0));
    pairs.into_iter().map(|(_, pair)| pair).collect()
}

/// `model` with state `b` merged into the earlier state `a`, and the visits that it then expects.
pub(crate) fn merged(
    model: &Hmm,
    visits: &[f64],
    (a, b): (usize, usize),
) -> Result<(Hmm, Vec<f64>)> {
    let states = model.states() - 1;
    let place = |state: usize| if state == b { a } else { state - usize::from(state > b) };
    let share = (visits[a] + 1e-9) / (visits[a] + visits[b] + 2e-9);
    let weight = |state: usize| {
        if state == a {
            share
        } else if state == b {
            1.0 - share
        } else {
            1.0
        }
    };
    let (mut recipes, mut merged_visits) = (vec![Vec::new(); states], vec![0.0; states]);
    for (state, visits) in visits.iter().enumerate() {
        recipes[place(state)].push((state, weight(state)));
        merged_visits[place(state)] += visits;
    }
    let mut moves = vec![0.1 * LOOSENING / states as f64; states * states];
    for (from, to, p) in model.transitions().entries() {
        moves[place(from) * states + place(to)] += weight(from) * p;
    }
    Ok((with_even_start(moves, model.emission().family().blend(&recipes)?)?, merged_visits))
}

/// `model` with its cheapest merges made until `states` are left.
pub(crate) fn merged_down(mut model: Hmm, mut visits: Vec<f64>, states: usize) -> Result<Hmm> {
    visits.resize(model.states(), 1.0);
    while model.states() > states {
        (model, visits) = merged(&model, &visits, cheapest_merges(&model, &visits)[0])?;
    }
    Ok(model)
}

/// `model` with a new last state, which takes one side of `state`'s steps as `view` shows them.
/// `posteriors` is the steps x states table under `model`.
pub(crate) fn split(
    model: &Hmm,
    posteriors: &[f64],
    (state, view): (usize, View),
    guesser: &Guesser,
    rules: &Rules,
    generator: &mut Generator,
) -> Result<Hmm> {
    let last = model.states();
    let own: Vec<_> = posteriors[state..].iter().step_by(last).copied().collect();
    let mut points = guesser.points.clone().standardised_within(&own);
    if view.spread {
        points = points.magnitudes().standardised_within(&own);
    }
    let sides = points.weighted(&own).smoothed(view.passes).principal_component(generator);
    let kept = |row: usize| if sides[row] < 0.0 { 0.95 } else { 0.05 };
    let emission = guesser.emission(last + 1, rules, |row, weights| {
        weights[..last].copy_from_slice(&posteriors[row * last..][..last]);
        (weights[state], weights[last]) = (own[row] * kept(row), own[row] * (1.0 - kept(row)));
    })?;

    let states = last + 1;
    let mut moves = vec![LOOSENING / states as f64; states * states];
    let staying = if view.passes == 0 { 0.6 } else { 0.9 };
    for (from, to, p) in model.transitions().entries() {
        let heirs = |old: usize| [old, last].into_iter().take(1 + usize::from(old == state));
        for (i, j) in heirs(from).flat_map(|i| heirs(to).map(move |j| (i, j))) {
            moves[i * states + j] += p * match (from == state, to == state) {
                (_, false) => 1.0,
                (false, true) => 0.5,
                (true, true) if i == j => staying,
                (true, true) => 1.0 - staying,
            };
        }
    }
    with_even_start(moves, emission)
}

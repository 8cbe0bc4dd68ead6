//! Merging and splitting states. EM cannot move a state from where there are too many to where
//! there are too few, because every model on the way is worse.

use super::guess::{Aspect, Guesser, View, with_even_start};
use super::points::Points;
use super::regroup;
use crate::fit::Rules;
use crate::sample::Generator;
use crate::{Emission, Hmm, Result};

/// The share of each row of transitions that a reshaped model spreads evenly, so that a move that
/// its parent had given up on can come back.
const LOOSENING: f64 = 0.01;

/// The pairs of states, from the one whose merging should lose least, by a rough measure.
pub(crate) fn cheapest_merges(model: &Hmm, visits: &[f64]) -> Vec<(usize, usize)> {
    let (emission, states) = (model.emission(), model.states());
    let roots: Vec<_> = model.transitions().to_dense().iter().map(|p| p.sqrt()).collect();
    let loss = |a: usize, b: usize| {
        let total = visits[a] + visits[b] + 1e-9;
        // States that emit alike may still lead to different places.
        let others = (0..states).filter(|&to| to != a && to != b);
        let onward: f64 =
            others.map(|to| (roots[a * states + to] - roots[b * states + to]).powi(2)).sum();
        let distance = emission.family().distance(a, emission, b) + 0.15 * onward;
        total * (8.0 * distance * visits[a] * visits[b] / (total * total)).ln_1p()
    };
    let pairs = (0..states).flat_map(|b| (0..b).map(move |a| (a, b)));
    let mut pairs: Vec<_> = pairs.map(|(a, b)| (loss(a, b), (a, b))).collect();
    pairs.sort_by(|x, y| x.0.total_cmp(&y.0));
    pairs.into_iter().map(|(_, pair)| pair).collect()
}

/// `model` with state `b` merged into the earlier state `a`.
fn merged(model: &Hmm, visits: &[f64], (a, b): (usize, usize)) -> Result<Hmm> {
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
    let mut recipes = vec![Vec::new(); states];
    (0..=states).for_each(|state| recipes[place(state)].push((state, weight(state))));
    let mut moves = vec![0.1 * LOOSENING / states as f64; states * states];
    for (from, to, p) in model.transitions().entries() {
        moves[place(from) * states + place(to)] += weight(from) * p;
    }
    let emission = match model.emission() {
        Emission::Mixture(mixture) => regroup::blended(mixture, &recipes)?,
        other => other.family().blend(&recipes)?,
    };
    with_even_start(moves, emission)
}

/// The models that merging each of `pairs` gives, likeliest first.
pub(crate) fn scored_merges(
    model: &Hmm,
    visits: &[f64],
    pairs: &[(usize, usize)],
    rules: &Rules,
) -> Vec<Hmm> {
    let scored = |&pair: &(usize, usize)| {
        let model = merged(model, visits, pair).ok()?;
        let score = if pairs.len() > 1 { rules.score(&model).ok()? } else { 0.0 };
        Some((score, model))
    };
    let mut models: Vec<_> = pairs.iter().filter_map(scored).collect();
    models.sort_by(|a, b| b.0.total_cmp(&a.0));
    models.into_iter().map(|(_, model)| model).collect()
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
    if view.aspect == Aspect::Spread {
        points = points.magnitudes().standardised_within(&own);
    }
    let points = points.weighted(&own).smoothed(view.passes);
    let sides = match view.aspect {
        Aspect::Level | Aspect::Spread => points.principal_component(generator),
        Aspect::Tail => points.nearness_to_an_outlier(generator),
        Aspect::Context => {
            let neighbour = |axis: usize, row: usize| {
                let row =
                    if axis < last { row.saturating_sub(1) } else { (row + 1).min(own.len() - 1) };
                posteriors[row * last + if axis < last { axis } else { axis - last }]
            };
            let neighbours = Points::new(2 * last, own.len(), neighbour).standardised_within(&own);
            points.shared_component(&neighbours.weighted(&own), generator)
        }
    };
    let doubt = if guesser.pooled.family().is_nominal() { 0.05 } else { 0.002 };
    let kept = |row: usize| if sides[row] < 0.0 { 1.0 - doubt } else { doubt };
    let copies: Vec<_> = (0..last).chain([state]).map(|old| vec![(old, 1.0)]).collect();
    let template = model.emission().family().blend(&copies)?;
    let emission = guesser.refitted(&template, rules, |row, weights| {
        weights[..last].copy_from_slice(&posteriors[row * last..][..last]);
        (weights[state], weights[last]) = (own[row] * kept(row), own[row] * (1.0 - kept(row)));
    })?;

    let states = last + 1;
    let mut moves = vec![LOOSENING / states as f64; states * states];
    let share =
        (0..own.len()).map(|row| own[row] * kept(row)).sum::<f64>() / own.iter().sum::<f64>();
    let share = |heir: usize| {
        if share.is_nan() {
            0.5
        } else if heir == last {
            1.0 - share
        } else {
            share
        }
    };
    let staying = if view.passes == 0 { 0.2 } else { 0.8 };
    for (from, to, p) in model.transitions().entries() {
        let heirs = |old: usize| [old, last].into_iter().take(1 + usize::from(old == state));
        for (i, j) in heirs(from).flat_map(|i| heirs(to).map(move |j| (i, j))) {
            moves[i * states + j] += p * match (from == state, to == state) {
                (_, false) => 1.0,
                (false, true) => share(j),
                (true, true) => staying * f64::from(i == j) + (1.0 - staying) * share(j),
            };
        }
    }
    with_even_start(moves, emission)
}

//! Merging and splitting states. EM cannot move a state from where there are too many to where
//! there are too few, because every model on the way is worse.

use super::guess::{Aspect, Guesser, View};
use super::points::Points;
use super::regroup;
use crate::fit::{Rules, normalise};
use crate::form::Table;
use crate::sample::Generator;
use crate::{Dynamics, Emission, Hmm, Result};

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

/// The model with `emission` whose states come from `model`'s as `heirs` says, with weights.
/// `convert` turns a matrix of moves between the old states into weights of moves between the new.
/// Above the first order there is such a matrix for each list of earlier states.
fn inherited(
    model: &Hmm,
    heirs: &[Vec<(usize, f64)>],
    emission: Emission,
    convert: impl Fn(&[f64]) -> Vec<f64>,
) -> Hmm {
    let (states, table) = (emission.states(), model.table());
    let mut matrices = table.cells.chunks_exact(heirs.len().pow(2));
    let (mut cells, mut earlier) = (Vec::new(), vec![vec![(0, 1.0)]]);
    for length in 0..model.form().order() as u32 {
        if length > 0 {
            let longer = |list: &Vec<(usize, f64)>, heirs: &Vec<(usize, f64)>| {
                let with = |&(at, a): &(usize, f64)| {
                    heirs.iter().map(move |(heir, b)| (at * states + heir, a * b))
                };
                list.iter().flat_map(with).collect()
            };
            earlier = earlier
                .iter()
                .flat_map(|list| heirs.iter().map(move |own| longer(list, own)))
                .collect();
        }
        let first = cells.len();
        cells.resize(first + states.pow(length + 2), 0.0);
        for (lists, moves) in earlier.iter().zip(matrices.by_ref().map(&convert)) {
            for &(at, weight) in lists {
                let sums = cells[first + at * moves.len()..].iter_mut();
                sums.zip(&moves).for_each(|(sum, p)| *sum += weight * p);
            }
        }
    }
    cells.chunks_exact_mut(states).for_each(|row| _ = normalise(row));
    let (start, table) =
        (vec![1.0 / states as f64; states], Table { states, width: states, cells });
    model.with_table(start, &table, emission, (false, Dynamics::FirstOrder))
}

/// Each entry of a square `matrix` of this `size`, after its row and its column.
fn entries(matrix: &[f64], size: usize) -> impl Iterator<Item = (usize, usize, f64)> {
    matrix.iter().enumerate().map(move |(at, &p)| (at / size, at % size, p))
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
    let convert = |old: &[f64]| {
        let mut moves = vec![0.1 * LOOSENING / states as f64; states * states];
        for (from, to, p) in entries(old, states + 1) {
            moves[place(from) * states + place(to)] += weight(from) * p;
        }
        moves
    };
    let emission = match model.emission() {
        Emission::Mixture(mixture) => regroup::blended(mixture, &recipes)?,
        other => other.family().blend(&recipes)?,
    };
    let heirs: Vec<_> = (0..=states).map(|state| vec![(place(state), weight(state))]).collect();
    Ok(inherited(model, &heirs, emission, convert))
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
    let heirs = |old: usize| [old, last].into_iter().take(1 + usize::from(old == state));
    let convert = |old: &[f64]| {
        let mut moves = vec![LOOSENING / states as f64; states * states];
        for (from, to, p) in entries(old, last) {
            for (i, j) in heirs(from).flat_map(|i| heirs(to).map(move |j| (i, j))) {
                moves[i * states + j] += p * match (from == state, to == state) {
                    (_, false) => 1.0,
                    (false, true) => share(j),
                    (true, true) => staying * f64::from(i == j) + (1.0 - staying) * share(j),
                };
            }
        }
        moves
    };
    let heirs: Vec<_> = (0..last).map(|old| heirs(old).map(|heir| (heir, 1.0)).collect()).collect();
    Ok(inherited(model, &heirs, emission, convert))
}

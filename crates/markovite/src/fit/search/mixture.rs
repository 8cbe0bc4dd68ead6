//! Starting values for mixtures, from searches with plain Gaussians.

use std::ops::ControlFlow;

use super::guess::{with_even_start, with_parts};
use super::race::Race;
use super::{entrant, starting_model};
use crate::fit::{FitOptions, Parts, Rules, Watcher, normalise};
use crate::{CovarianceKind, Emission, Error, FamilyKind, Gaussian, Hmm, Mixture, Result};

/// The most components in all for which a state apiece is tried.
const MOST_GROUPED: usize = 64;
const ROUNDS: usize = 9;

/// Races two accounts: that a state's components lie together, so that one Gaussian finds the
/// state, and that they lie apart, so that each looks like a state of its own.
pub(super) fn starting_mixture(
    (states, each, covariance): (usize, usize, CovarianceKind),
    parts: &Parts,
    options: &FitOptions,
    rules: &Rules,
    watcher: Watcher,
) -> Result<(Hmm, ControlFlow<()>)> {
    Mixture::check_components(each)?;
    let mut simpler = options.clone();
    simpler.family = FamilyKind::Gaussian(covariance);
    let (together, mut flow) = starting_model(states, parts, &simpler, rules, watcher)?;
    let mut models = vec![spread_out(&together, each, 1.0)?];
    if options.starts() != Some(1) && each > 1 && flow.is_continue() {
        models.push(spread_out(&together, each, -1.0)?);
        if parts.are_empty() && states * each <= MOST_GROUPED {
            let apart;
            (apart, flow) = starting_model(states * each, parts, &simpler, rules, watcher)?;
            models.push(grouped(&apart, each)?);
        }
    }
    let enter = |model| entrant(with_parts(model, parts)?, rules);
    let mut field = models.into_iter().map(enter).collect::<Result<Vec<_>>>()?;
    let mut race = Race::new(states, watcher);
    race.flow = flow;
    if field.len() > 1 {
        race.narrow(&mut field, 1, ROUNDS, rules)?;
    }
    Ok((field.swap_remove(0).model.into_owned(), race.flow))
}

fn gaussian(emission: &Emission) -> Result<&Gaussian> {
    let Emission::Gaussian(gaussian) = emission else {
        return Err(Error::invalid("emission", "a mixture's components are Gaussians"));
    };
    Ok(gaussian)
}

/// See [`Mixture::spread_out`].
fn spread_out(model: &Hmm, each: usize, turn: f64) -> Result<Hmm> {
    let mixture = Mixture::spread_out(gaussian(model.emission())?, each, turn)?;
    with_even_start(model.transitions().to_dense(), mixture.into())
}

/// The states of `model` in groups of `each`. Components of one state lead to the same places.
fn grouped(model: &Hmm, each: usize) -> Result<Hmm> {
    let (all, states, moves) =
        (model.states(), model.states() / each, model.transitions().to_dense());
    let overlap = |a: usize, b: usize| {
        (0..all).map(|to| (moves[a * all + to] * moves[b * all + to]).sqrt()).sum::<f64>()
    };
    let overlaps: Vec<_> = (0..all * all).map(|at| overlap(at / all, at % all)).collect();
    let (mut left, mut order) = ((0..all).collect::<Vec<_>>(), Vec::new());
    while !left.is_empty() {
        let group_of = |&first: &usize| {
            let mut group = left.clone();
            group.sort_by(|&a, &b| overlaps[first * all + b].total_cmp(&overlaps[first * all + a]));
            group.truncate(each);
            (overlaps[first * all + group[each - 1]], group)
        };
        order.extend(
            left.iter().map(group_of).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default().1,
        );
        left.retain(|state| !order.contains(state));
    }
    let model = model.reordered(&order)?;
    let shares =
        crate::stationary_distribution(model.transitions()).unwrap_or_else(|| vec![1.0; all]);
    let mut moves = vec![0.0; states * states];
    for (from, to, p) in model.transitions().entries() {
        moves[from / each * states + to / each] += shares[from] * p;
    }
    let mut weights = shares;
    for row in weights.chunks_exact_mut(each) {
        normalise(row);
    }
    with_even_start(
        moves,
        Mixture::new(states, weights, gaussian(model.emission())?.clone())?.into(),
    )
}

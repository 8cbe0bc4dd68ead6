//! Starting values for mixtures, from searches with plain Gaussians.

use std::ops::ControlFlow;

use super::contest::Contest;
use super::excerpt::Excerpt;
use super::guess::{Guesser, with_even_start, with_parts};
use super::race::{Race, entrant, merit, runner};
use super::regroup::{gaussian, grouped, unfolded};
use super::{excerpt_rows, search};
use crate::fit::{FitOptions, Parts, Priors, Rules, Watcher};
use crate::{CovarianceKind, FamilyKind, Hmm, Mixture, Result};

/// The most components in all for which a state apiece is tried.
const MOST_GROUPED: usize = 64;
/// Rounds with a state apiece are dear, and what their search misses is cheaper to find later.
const UNFOLDED_STARTS: usize = 8;
const ROUNDS: usize = 9;
/// How often a pass reshapes the states, and moves components.
const TURNS: usize = 2;
/// Regrouping ends after this many passes, or up to this many in a row that gain less than `PROGRESS`.
const MOST_PASSES: usize = 16;
const MOST_FAILURES: usize = 4;
const PROGRESS: f64 = 0.5;
/// Keeps EM from giving up early on a move or a component.
const SMOOTHING: f64 = 0.5;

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
    (simpler.family, simpler.start) = (FamilyKind::Gaussian(covariance), None);
    simpler.form.order = 1;
    let (together, mut flow) = search(states, parts, &simpler, false, rules, watcher)?;
    let mut models = vec![spread_out(&together, each, 1.0)?];
    let searches = options.starts() != Some(1) && each > 1;
    let regroups = searches && parts.are_empty() && states * each <= MOST_GROUPED;
    let mut apart = None;
    if searches && flow.is_continue() {
        models.push(spread_out(&together, each, -1.0)?);
        if regroups {
            simpler.restarts = simpler.restarts.or(Some(UNFOLDED_STARTS));
            let found = search(states * each, parts, &simpler, false, rules, watcher)?;
            (apart, flow) = (Some(found.0), found.1);
        }
    }
    let enter = |model| entrant(with_parts(model, parts)?, rules);
    let mut field = models.into_iter().map(enter).collect::<Result<Vec<_>>>()?;
    let mut race = Race::new(states, watcher);
    race.flow = flow;
    if field.len() > 1 {
        race.narrow(&mut field, 1, ROUNDS, rules)?;
    }
    let mut winner = field.swap_remove(0).model.into_owned();
    if let Some(apart) = apart.filter(|_| race.flow.is_continue()) {
        let rows = excerpt_rows(apart.states(), 1, apart.emission(), rules);
        let excerpt = Excerpt::new(rules, rows, true);
        let data = excerpt.data()?;
        let priors = &Priors { smoothing: SMOOTHING, ..Priors::default() };
        let on_excerpt = Rules { data: &data, backend: None, stationary: false, priors, ..*rules };
        let rival = rearranged(winner.clone(), apart, &excerpt, options, &mut race, &on_excerpt)?;
        field = vec![enter(rival)?, enter(winner)?];
        race.narrow(&mut field, 1, ROUNDS, rules)?;
        winner = field.swap_remove(0).model.into_owned();
    }
    Ok((winner, race.flow))
}

/// The best mixture that regrouping the states of `apart` leads to, and then moving components
/// between and within states, and splitting and merging states, for as long as that helps.
fn rearranged(
    first: Hmm,
    apart: Hmm,
    excerpt: &Excerpt,
    options: &FitOptions,
    race: &mut Race,
    rules: &Rules,
) -> Result<Hmm> {
    let (states, each, parts) = (first.states(), apart.states() / first.states(), Parts::default());
    let contest = |like: &Hmm| {
        let blank = like.emission().family().blend(&[vec![(0, 1.0)]])?;
        Contest::new(like.states(), &parts, options, Guesser::new(excerpt, blank, rules)?, *rules)
    };
    let (of_states, of_components) = (contest(&first)?, contest(&apart)?);
    let (mut field, mut chains, mut failures) = (vec![runner(first)], vec![runner(apart)], 0);
    race.leg(&mut field, 2 * ROUNDS, rules)?;
    for pass in 0..MOST_PASSES {
        if race.flow.is_break() || failures == (states * each).div_ceil(3).min(MOST_FAILURES) {
            break;
        }
        let before = merit(&field[0], rules);
        chains.extend(unfolded(&field[0].model).map(runner));
        race.leg(&mut chains, ROUNDS, rules)?;
        chains.extend(of_components.splits(&chains[0].model, pass, race).unwrap_or_default());
        let climbed = chains.drain(..).filter(|chain| !chain.visits.is_empty());
        let groupings =
            climbed.flat_map(|chain| grouped(&chain.model, &chain.visits, states, each));
        let mut rivals: Vec<_> = groupings.map(runner).collect();
        race.leg(&mut rivals, ROUNDS, rules)?;
        // The leader again would outrun every rival that is still on its way up.
        rivals.retain(|rival| (rival.objective() - field[0].objective()).abs() > PROGRESS);
        race.narrow(&mut rivals, 2, ROUNDS, rules)?;
        field.append(&mut rivals);
        race.leg(&mut field, 2 * ROUNDS, rules)?;
        for turn in pass * TURNS..(pass + 1) * TURNS {
            field.extend(of_states.reshaped(&field[0], turn, race).unwrap_or_default());
            race.leg(&mut field, 0, rules)?;
            field.extend(
                of_states.redrawn(&field[0], (turn, turn % each), race).unwrap_or_default(),
            );
            race.leg(&mut field, 0, rules)?;
        }
        field.truncate(1);
        failures = if merit(&field[0], rules) > before + PROGRESS { 0 } else { failures + 1 };
    }
    Ok(field.swap_remove(0).model.into_owned())
}

/// See [`Mixture::spread_out`].
fn spread_out(model: &Hmm, each: usize, turn: f64) -> Result<Hmm> {
    let mixture = Mixture::spread_out(gaussian(model.emission())?, each, turn)?;
    with_even_start(model.transitions().to_dense(), mixture.into())
}

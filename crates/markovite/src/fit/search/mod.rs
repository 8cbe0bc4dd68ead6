//! The search for starting values from which EM reaches the best optimum.
//!
//! Clusterings of the data in several views give many starts, some with states to spare, which
//! are merged away. They race on an excerpt. The winner then has each state split and another
//! pair merged, for as long as that helps. Every random choice has a stream of its own, so the
//! threads change nothing.

mod contest;
mod excerpt;
mod guess;
mod mixture;
mod points;
mod polish;
mod race;
mod redraw;
mod regroup;
mod reshape;

use std::collections::BTreeSet;
use std::ops::ControlFlow;

pub(crate) use points::Points;

use super::{FitOptions, Frozen, Parts, Priors, Rules, Watcher};
use crate::{Emission, FamilyKind, Hmm, Result};
use contest::Contest;
use excerpt::Excerpt;
use guess::Guesser;
use race::{Race, Runner, entrant};

/// The most numbers in any table that has a row for each step of the excerpt.
const EXCERPT_CELLS: usize = 1 << 21;

/// The most moves in a higher-order chain that races, spare states included.
const MOST_RACED_MOVES: usize = 2000;

/// How much less likely than chance allows an extreme must be, as a logarithm, to need a state.
const SURPRISE: f64 = 10.0;
const MOST_SURPRISES: usize = 8;

/// A model to start the final rounds from, and whether the caller has asked to stop.
pub(crate) fn starting_model(
    states: usize,
    parts: &Parts,
    options: &FitOptions,
    rules: &Rules,
    watcher: Watcher,
) -> Result<(Hmm, ControlFlow<()>)> {
    search(states, parts, options, true, rules, watcher)
}

/// The same. A search that is only a step on the way to another need not be `patient`.
fn search(
    states: usize,
    parts: &Parts,
    options: &FitOptions,
    patient: bool,
    rules: &Rules,
    watcher: Watcher,
) -> Result<(Hmm, ControlFlow<()>)> {
    if let Some(emission) = &parts.emission {
        let model = guess::with_parts(guess::with_plain_chain(emission.clone())?, parts)?;
        return Ok((model, ControlFlow::Continue(())));
    }
    // Whatever the caller gave stays as given until the final rounds. The smoothing keeps an
    // excerpt from ruling out anything that the rest of the data holds.
    let frozen = Frozen {
        start: parts.start.is_some() || options.frozen.start,
        transitions: parts.transitions.is_some(),
        emission: false,
        means: parts.means.is_some(),
        covariances: parts.covariance.is_some(),
    };
    let priors = &Priors::weak();
    let rules =
        &Rules { frozen, priors, stationary: rules.stationary && parts.are_empty(), ..*rules };
    if let FamilyKind::Mixture { components, covariance } = options.family {
        return mixture::starting_mixture(
            (states, components, covariance),
            parts,
            options,
            rules,
            watcher,
        );
    }
    let (data, race) = (rules.data, &mut Race::new(states, watcher));
    let (blank, order) = (blank(states, options, rules)?, raced_order(states, parts, options));
    let has_zeros = parts.start.as_ref().is_some_and(|start| start.contains(&0.0))
        || parts.transitions.as_ref().is_some_and(|moves| moves.nonzeros() < states * states);
    let mut excerpt = Excerpt::new(rules, excerpt_rows(states, order, &blank, rules), !has_zeros);
    // More of it keeps EM from giving up early on a symbol or a move, which it is slow to undo.
    let generous = if blank.family().is_nominal() { 1.5 } else { 0.5 };
    let smoothing = (data.rows() as f64 / (50 * states) as f64).min(generous);
    let priors = &Priors { smoothing, ..Priors::default() };
    let mut contest = |excerpt: &Excerpt| {
        let rows = excerpt.data()?;
        let on_excerpt = Rules {
            data: &rows,
            backend: None,
            priors,
            stationary: rules.stationary && excerpt.is_all_of(data),
            ..*rules
        };
        Contest::new(
            states,
            parts,
            options,
            Guesser::new(excerpt, blank.clone(), &on_excerpt)?,
            on_excerpt,
        )?
        .patient(patient && order == 1)
        .of_order(order)?
        .run(race)
    };
    let mut field = contest(&excerpt)?;
    if excerpt.rows() < data.rows() && !has_zeros && options.starts() != Some(1) {
        let surprises = surprises(&field[0], excerpt.rows(), rules);
        if !surprises.is_empty() {
            // The excerpt now makes too much of them, so all of the data judges between the two.
            surprises.into_iter().for_each(|row| excerpt.push_around(data, row));
            field.truncate(1);
            field.extend(contest(&excerpt)?.into_iter().take(1));
        }
    }
    if field.len() > 1 {
        let restarted = |finalist: Runner| entrant(finalist.model.into_owned(), rules);
        field = field.into_iter().map(restarted).collect::<Result<_>>()?;
        let rounds = if excerpt.rows() == data.rows() { 21 } else { 3 };
        race.narrow(&mut field, 1, rounds, rules)?;
    }
    let mut winner = field.swap_remove(0).model.into_owned();
    let exact = options.start.is_some() && options.starts() != Some(1) && parts.are_empty();
    if exact && polish::is_worthwhile(&winner, rules) {
        winner = polish::polished(winner, blank, options.seed, race, rules)?;
    }
    // EM is slow to leave a start that has all but settled on one state.
    let start = parts.start.clone().unwrap_or_else(|| vec![1.0 / states as f64; states]);
    Ok((winner.with_start(start), race.flow))
}

/// The order of the chains that race. The best states for a first-order chain need not be those for
/// a higher order, but that has many more moves, which spare states multiply again.
fn raced_order(states: usize, parts: &Parts, options: &FitOptions) -> usize {
    let (order, is_free) = (options.form.order, parts.are_empty() && options.starts() != Some(1));
    let moves = (states + contest::spare_states(states)).saturating_pow(order as u32 + 1);
    if is_free && moves <= MOST_RACED_MOVES { order } else { 1 }
}

/// The rows, among those that hold the data's extremes, that no state of `leader` comes near. They
/// may belong to a state that is too rare for an excerpt of this many rows.
fn surprises(leader: &Runner, excerpt_rows: usize, rules: &Rules) -> Vec<usize> {
    let (family, width) = (leader.model.emission().family(), rules.data.width());
    let usual = leader.objective() / excerpt_rows as f64;
    let least = usual - (rules.data.rows() as f64).ln() - SURPRISE - width as f64;
    let mut values = vec![0.0; width];
    let surprising = |&row: &usize| {
        rules.data.read_rows(row, &mut values);
        (0..family.states()).all(|state| family.log_density(&values, state) < least)
    };
    let extremes: BTreeSet<_> =
        rules.survey.columns().iter().flat_map(|column| column.extremes).collect();
    extremes.into_iter().filter(surprising).take(MOST_SURPRISES).collect()
}

/// One state of the family, which has checked every observation.
pub(crate) fn blank(states: usize, options: &FitOptions, rules: &Rules) -> Result<Emission> {
    let kind = match (options.family.clone(), &options.symbols) {
        (FamilyKind::Categorical { symbols: None }, Some(names)) => {
            FamilyKind::Categorical { symbols: Some(names.len()) }
        }
        (kind, _) => kind,
    };
    let model = guess::with_even_start(vec![1.0], kind.blank(states, rules)?)?;
    rules.score(&model)?;
    Ok(model.emission().clone())
}

/// Enough rows to tell the states apart, and more where the final rounds cost as much anyway.
fn excerpt_rows(states: usize, order: usize, blank: &Emission, rules: &Rules) -> usize {
    let rows = rules.data.rows();
    // A symbol says less about its state than a number does, and is seen in more and wider views.
    let (least, width) = match blank.family().is_nominal() {
        true => (16_384, 4 * blank.parameters().min(16)),
        false => (4096, blank.width()),
    };
    let wanted = (states * (600 + 4 * blank.parameters()))
        .max(least)
        .max(300 * states.pow(order as u32))
        .max(rows / 64);
    let most = (EXCERPT_CELLS / states.max(width).max(16)).max(64 * states);
    if rows <= (wanted + wanted / 2).min(most) { rows } else { wanted.min(most) }
}

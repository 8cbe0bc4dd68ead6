//! A semi-Markov chain as a Markov chain with states x (states + longest stay) moves.
//!
//! Inner state `age * states + state` has lasted `age` steps and goes on, and age 0 is a stay's
//! last step. Only last steps lead to other states, which keeps the moves few. The exception is the
//! greatest age that a state can reach, which is a last step of its own.
//!
//! The data's final stay is censored: all that is known is that it lasts at least so long. So a
//! sequence may not end at age 0, and ending at another age takes back the chance of going on.
//! Each path of states is then exactly one inner path, which is what Viterbi needs.

use super::lower::{Inner, never_underflowing};
use super::{Durations, Table};
use crate::kernel::Stays;
use crate::weights::Weights;
use crate::{Hmm, Statistics, Transitions};

/// For each age from 1 to the greatest, the logarithms of the chances that a stay which has reached
/// it stops there, and that it goes on.
fn hazards(durations: &Durations, state: usize) -> Vec<(f64, f64)> {
    let mut logs = durations.logs(state);
    logs.truncate(logs.iter().rposition(|log| log.is_finite()).map_or(0, |last| last + 1));
    let backwards = logs.iter().rev().scan(f64::NEG_INFINITY, |longer, &exactly| {
        let at_least = exactly.max(*longer) + (-(exactly - *longer).abs()).exp().ln_1p();
        Some((exactly - at_least, std::mem::replace(longer, at_least) - at_least))
    });
    let mut hazards: Vec<_> = backwards.collect();
    hazards.reverse();
    hazards
}

pub(super) fn lower(model: &Hmm, durations: &Durations) -> Inner {
    let states = model.states();
    let hazards: Vec<_> = (0..states).map(|state| hazards(durations, state)).collect();
    let count = states * (hazards.iter().map(Vec::len).max().unwrap_or(0) + 1);
    let plain = |log: f64| if log.is_finite() { log.exp().max(f64::MIN_POSITIVE) } else { 0.0 };
    // The two inner states in which `state` may reach `age`.
    let reach = |state: usize, age: usize, weight: f64| {
        let (stops, goes_on) = hazards[state][age - 1];
        let chances = if goes_on.is_finite() { [plain(stops), plain(goes_on)] } else { [0.0, 1.0] };
        let [last, other] = chances.map(|chance| never_underflowing(weight, chance));
        [(state, last), (age * states + state, other)]
    };
    let enter = |weights: &[f64]| {
        let mut entries: Vec<_> = (0..states).flat_map(|to| reach(to, 1, weights[to])).collect();
        entries.sort_unstable_by_key(|&(target, _)| target);
        entries
    };
    let (table, mut end) = (model.table(), vec![f64::NEG_INFINITY; count]);
    let rows = end.iter_mut().enumerate().map(|(inner, end)| {
        let (state, age) = (inner % states, inner / states);
        let greatest = hazards[state].len();
        if (1..greatest).contains(&age) {
            *end = -hazards[state][age - 1].1;
            return reach(state, age + 1, 1.0).to_vec();
        }
        if age == greatest {
            *end = 0.0;
        }
        if age > greatest { Vec::new() } else { enter(table.row(state)) }
    });
    let transitions = Transitions::from_rows(rows);
    let start = enter(model.start()).into_iter().map(|(_, weight)| weight).collect();
    let stays = Stays::new(model.start.clone(), model.transitions().clone(), &hazards);
    Inner { stays, end: Some(Weights::from_logs(end)), ..Inner::new(model, start, transitions) }
        .repeating(model)
}

/// From the inner chain's statistics: adds the moves between states to `moves`, and returns the
/// expected stays of each length in each state. A censored stay is shared among its possible lengths.
pub(crate) fn count_stays(
    model: &Hmm,
    durations: &Durations,
    inner: &Statistics,
    moves: &mut Table,
) -> Vec<f64> {
    let (states, longest) = (model.states(), durations.longest());
    let (mut stays, mut unfinished) = (vec![0.0; states * longest], inner.visits.clone());
    (0..states).for_each(|state| stays[state * longest] = inner.start[state]);
    for ((from, to, _), &count) in model.lowered().transitions.entries().zip(&inner.transitions) {
        let (left, entered) = (from % states, to % states);
        let age = if left == entered { from / states } else { 0 };
        if left == entered {
            unfinished[from] -= count;
        } else {
            moves.cells[left * states + entered] += count;
        }
        if to < states {
            stays[entered * longest + age] += count;
        }
    }
    for (state, stays) in stays.chunks_exact_mut(longest).enumerate() {
        let mut running = 0.0;
        for (index, (stops, goes_on)) in hazards(durations, state).into_iter().enumerate() {
            running += unfinished[(index + 1) * states + state].max(0.0);
            stays[index] += running * stops.exp();
            running *= goes_on.exp();
        }
    }
    stays
}

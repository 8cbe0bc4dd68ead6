//! A patient search around the winner, for maximum-likelihood fits of short data.
//!
//! There the optima lie within a unit of one another, and differ in which moves never happen. A
//! race cannot rank them early, so every split and the likeliest merges are climbed to their tops.

use rand::SeedableRng;

use super::excerpt::Excerpt;
use super::guess::Guesser;
use super::race::{Race, Runner, entrant, merit, share_out, work};
use super::reshape;
use crate::fit::Rules;
use crate::sample::Generator;
use crate::{Emission, Hmm, Result};

/// The most operations in one round for each state, beyond which the search is not made.
const MOST_WORK: usize = 600_000;
const VIEWS: usize = 2;
const MERGES: usize = 3;
const SPLIT_ROUNDS: usize = 9;
const ROUNDS: usize = 60;
/// A climb that gains less than this in a cycle is at its top.
const TOP: f64 = 1e-3;
/// The search ends after this many passes, or this many in a row that find nothing better.
const MOST_PASSES: usize = 8;
const MOST_FAILURES: usize = 2;

/// With two states there is no other pair to merge.
pub(super) fn is_worthwhile(model: &Hmm, rules: &Rules) -> bool {
    model.states() > 2 && model.states() * work(model, rules.data.rows()) <= MOST_WORK
}

pub(super) fn polished(
    winner: Hmm,
    blank: Emission,
    seed: u64,
    race: &mut Race,
    rules: &Rules,
) -> Result<Hmm> {
    let (states, each) = (winner.states(), work(&winner, rules.data.rows()));
    let whole = Excerpt::new(rules, rules.data.rows(), false);
    // So few rows cost less to fetch than thousands of rounds do to send.
    let rules = &Rules { backend: None, ..*rules };
    let guesser = Guesser::new(&whole, blank, rules)?;
    let (mut best, mut failures) = (climbed(winner, ROUNDS, rules)?, 0);
    for pass in 0..MOST_PASSES {
        if failures == MOST_FAILURES || race.flow.is_break() {
            break;
        }
        let posteriors = best.model.on(rules.data)?.using(rules.engine).smooth()?;
        let attempts = (pass * VIEWS * states..(pass + 1) * VIEWS * states).collect();
        let rivals = share_out(attempts, MERGES * ROUNDS * each, rules, |index, rules| {
            let (state, seed) =
                (index % states, seed.wrapping_mul(1021).wrapping_add(index as u64));
            let stay = best.model.transitions().log_weight(state, state).exp();
            let choice = (state, guesser.split_view(index / states, stay));
            let generator = &mut Generator::seed_from_u64(seed);
            let larger =
                reshape::split(&best.model, &posteriors, choice, &guesser, rules, generator);
            let Ok(larger) = larger.and_then(|model| climbed(model, SPLIT_ROUNDS, rules)) else {
                return Vec::new();
            };
            let mut pairs = reshape::cheapest_merges(&larger.model, &larger.visits);
            pairs.truncate(MERGES);
            let merged = reshape::scored_merges(&larger.model, &larger.visits, &pairs, rules);
            merged.into_iter().flat_map(|model| climbed(model, ROUNDS, rules)).collect()
        });
        let before = merit(&best, rules);
        let better = |a: Runner, b: Runner| if merit(&b, rules) > merit(&a, rules) { b } else { a };
        best = rivals.into_iter().flatten().fold(best, better);
        failures = if merit(&best, rules) > before + 10.0 * TOP { 0 } else { failures + 1 };
        race.tell(ROUNDS, &best);
    }
    Ok(best.model.into_owned())
}

fn climbed(model: Hmm, rounds: usize, rules: &Rules) -> Result<Runner> {
    entrant(model, rules)?.climbed(rounds, TOP, rules)
}

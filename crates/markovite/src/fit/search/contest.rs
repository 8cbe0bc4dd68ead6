//! The search on one excerpt: which starts enter, and what is tried on the winner.

use rand::SeedableRng;

use super::guess::{self, Guesser};
use super::race::{self, Race, Runner, merit, runner, share_out};
use super::{entrant, reshape};
use crate::fit::{FitOptions, Parts, Rules};
use crate::sample::Generator;
use crate::{Hmm, Result};

/// The operations in a round of the excerpt beyond which fewer starts race.
const FULL_EFFORT_WORK: usize = 400_000_000;

pub(crate) struct Contest<'a> {
    states: usize,
    parts: &'a Parts,
    options: &'a FitOptions,
    /// The model in which every state describes all of the excerpt, but for the given parts.
    pooled: Hmm,
    guesser: Guesser<'a>,
    rules: Rules<'a>,
    /// The operations in one round on the excerpt.
    work: usize,
}

impl<'a> Contest<'a> {
    pub fn new(
        states: usize,
        parts: &'a Parts,
        options: &'a FitOptions,
        guesser: Guesser<'a>,
        rules: Rules<'a>,
    ) -> Result<Self> {
        let alike = guesser.pooled.family().blend(&vec![vec![(0, 1.0)]; states])?;
        let pooled = guess::with_parts(guess::with_plain_chain(alike)?, parts)?;
        let work = race::work(&pooled, rules.data.rows());
        Ok(Self { states, parts, options, pooled, guesser, rules, work })
    }

    /// The best models found, best first.
    pub fn run(self, race: &mut Race) -> Result<Vec<Runner>> {
        if self.parts.means.is_some() || self.states == 1 {
            let mut field = vec![runner(self.pooled)];
            race.leg(&mut field, 3, &self.rules)?;
            return Ok(field);
        }
        match self.options.starts().unwrap_or_else(|| self.usual_starts()) {
            1 => Ok(vec![runner(self.likeliest_guess()?)]),
            starts => self.finalists(starts, race),
        }
    }

    fn generator(&self, stage: usize, index: usize) -> Generator {
        let base = self.options.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Generator::seed_from_u64(base.wrapping_add(((stage as u64) << 32) + index as u64))
    }

    /// `full` of something, or as few as two where rounds are dear.
    fn affordable(&self, full: usize) -> usize {
        (full * FULL_EFFORT_WORK / self.work).max(2).min(full)
    }

    fn usual_starts(&self) -> usize {
        self.affordable((8.0 + 1.0 * self.states.min(16) as f64) as usize)
    }

    /// The `index`th starting model, with `spare` states too many.
    fn guess(&self, index: usize, spare: usize, rules: &Rules) -> Result<Hmm> {
        let (states, generator) = (self.states + spare, &mut self.generator(0, index));
        let view = self.guesser.view(index);
        let ordered = self.parts.start.is_some() || self.parts.transitions.is_some();
        let mut labels = self.guesser.labels(states, view, rules, generator);
        match index % 4 {
            1 if ordered => {
                labels = if index == 1 { self.guesser.labels_by_time(states) } else { labels }
            }
            0 | 2 if ordered => self.guesser.order_by_time(&mut labels, states),
            _ => {}
        }
        let mut model = self.guesser.model(&labels, states, rules)?;
        if view.passes == 0 && index % 8 >= 6 {
            model = guess::with_random_chain(&model, generator)?;
        }
        guess::with_parts(model, self.parts)
    }

    /// The best of a few guesses as they stand, for a fit that has only one start.
    fn likeliest_guess(&self) -> Result<Hmm> {
        let scored = |index: usize| {
            let model = self.guess(index, 0, &self.rules)?;
            Ok((model.on(self.rules.data)?.using(self.rules.engine).score()?, model))
        };
        let better = |best: (f64, Hmm), index| {
            scored(index).map(|next| if next.0 > best.0 { next } else { best })
        };
        Ok((1..3).try_fold(scored(0)?, better)?.1)
    }

    /// The best few models, best first, that a race of this many starts leads to.
    fn finalists(&self, starts: usize, race: &mut Race) -> Result<Vec<Runner>> {
        let rules = self.rules;
        let reshapes = self.parts.are_empty();
        let spare = (1.0 + 0.34 * self.states as f64).min(6.0) as usize;
        let oversized = |index: usize| reshapes && (index + index / 8) % 2 == 1;
        let guesses = share_out((0..starts).collect(), 3 * self.work, &rules, |index, rules| {
            entrant(self.guess(index, if oversized(index) { spare } else { 0 }, rules)?, rules)
        });
        let guesses = guesses.into_iter().collect::<Result<Vec<_>>>()?;
        let (mut large, mut field): (Vec<_>, Vec<_>) =
            guesses.into_iter().partition(|runner| runner.model.states() > self.states);
        let rounds = 4;
        let keep = large.len().div_ceil(3);
        race.narrow(&mut large, keep, rounds, &rules)?;
        race.leg(&mut large, 6, &rules)?;
        for size in (self.states..self.states + spare).rev() {
            let shrink = |runner: Runner| {
                entrant(
                    reshape::merged_down(runner.model.into_owned(), runner.visits, size)?,
                    &rules,
                )
            };
            large = large.into_iter().map(shrink).collect::<Result<_>>()?;
            race.leg(&mut large, 2, &rules)?;
        }
        let keep = field.len().div_ceil(3);
        race.narrow(&mut field, keep, rounds, &rules)?;
        field.append(&mut large);
        race.narrow(&mut field, 2, 6, &rules)?;
        race.leg(&mut field, 12, &rules)?;

        let mut failures = 0;
        for pass in 0..self.affordable(8) {
            if !reshapes || race.flow.is_break() || failures >= 2 {
                break;
            }
            let before = merit(&field[0], &rules);
            let Ok(mut rivals) = self.reshaped(&field[0].model, pass, race) else { break };
            field.append(&mut rivals);
            field.sort_by(|a, b| merit(b, &rules).total_cmp(&merit(a, &rules)));
            failures = if merit(&field[0], &rules) > before + 0.5 { 0 } else { failures + 1 };
        }
        field.dedup_by(|a, b| race::are_level(a, b));
        let best = merit(&field[0], &rules);
        let close = field.iter().filter(|runner| merit(runner, &rules) >= best - 8.0).count();
        field.truncate(close.clamp(1, 3));
        Ok(field)
    }

    /// The best of the models that splitting one of `leader`'s states and merging two leads to.
    fn reshaped(&self, leader: &Hmm, pass: usize, race: &mut Race) -> Result<Vec<Runner>> {
        let (rules, states) = (self.rules, self.states);
        let posteriors = leader.on(rules.data)?.using(rules.engine).smooth()?;
        let count = self.affordable(states.clamp(2, 16));
        let splits = share_out(
            (pass * count..(pass + 1) * count).collect(),
            3 * self.work,
            &rules,
            |index, rules| {
                let (state, generator) = (index % states, &mut self.generator(1, index));
                let view = self.guesser.view(index / states + 1);
                entrant(
                    reshape::split(
                        leader,
                        &posteriors,
                        (state, view),
                        &self.guesser,
                        rules,
                        generator,
                    )?,
                    rules,
                )
            },
        );
        let mut larger = splits.into_iter().collect::<Result<Vec<_>>>()?;
        race.narrow(&mut larger, 2, 3, &rules)?;
        race.leg(&mut larger, 3, &rules)?;
        let mut rivals = Vec::new();
        for parent in larger.iter().filter(|_| race.flow.is_continue()) {
            for &pair in reshape::cheapest_merges(&parent.model, &parent.visits).iter().take(3) {
                rivals.push(entrant(
                    reshape::merged(&parent.model, &parent.visits, pair)?.0,
                    &rules,
                )?);
            }
        }
        race.narrow(&mut rivals, 1, 3, &rules)?;
        race.leg(&mut rivals, 12, &rules)?;
        Ok(rivals)
    }
}

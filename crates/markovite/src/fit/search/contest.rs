//! The search on one excerpt: which starts enter, and what is tried on the winner.

use rand::SeedableRng;

use super::guess::{self, Guesser};
use super::race::{self, Race, Runner, entrant, merit, runner, share_out};
use super::{redraw, reshape};
use crate::fit::lift::lifted;
use crate::fit::{FitOptions, Parts, Rules};
use crate::sample::Generator;
use crate::{FormKind, Hmm, Result};

/// The operations in a round of the excerpt beyond which fewer starts race.
const FULL_EFFORT_WORK: usize = 400_000_000;
/// The rounds after which the field is halved: among starts, among the best of them, and among
/// reshaped models.
const HEAT_ROUNDS: usize = 4;
const FINAL_ROUNDS: usize = 6;
const RESHAPED_ROUNDS: usize = 3;
/// The rounds that a winner gets before it is compared with another.
const FINISHING_ROUNDS: usize = 12;
/// Reshaping ends after this many passes, or this many in a row that gain less than `PROGRESS`.
const MOST_PASSES: usize = 10;
const MOST_FAILURES: usize = 3;
const PROGRESS: f64 = 0.5;
/// A model this near to the best on an excerpt may be the better on all of the data.
const CLOSE: f64 = 8.0;
const MOST_FINALISTS: usize = 4;
/// A rival is dropped if this many more cycles at its present pace would not catch the leader.
const PACE: f64 = 14.0;
const FEW_STATES: usize = 3;
/// The most states that one pass splits.
const MOST_SPLITS: usize = 16;

/// How many states too many the larger starts have.
pub(super) fn spare_states(states: usize) -> usize {
    (1 + states / 3).min(6)
}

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
    /// Whether each leg gets half as many rounds again.
    patient: bool,
    /// The order of the chains that race.
    order: usize,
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
        Ok(Self { states, parts, options, pooled, guesser, rules, work, patient: false, order: 1 })
    }

    /// The same contest, with more patience if there are enough states to have many optima.
    pub fn patient(self, wanted: bool) -> Self {
        Self { patient: wanted && self.states > FEW_STATES, ..self }
    }

    /// The same contest among chains of this order.
    pub fn of_order(self, order: usize) -> Result<Self> {
        let contest = Self { order, ..self };
        let work = race::work(&contest.lifted(contest.pooled.clone())?, contest.rules.data.rows());
        Ok(Self { work, ..contest })
    }

    fn lifted(&self, model: Hmm) -> Result<Hmm> {
        match self.order {
            1 => Ok(model),
            order => lifted(&model, &FormKind { order, ..FormKind::default() }, &self.rules),
        }
    }

    fn stretched(&self, count: usize) -> usize {
        if self.patient { (3 * count).div_ceil(2) } else { count }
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
        self.affordable(if self.order > 1 { 2 } else { 8 } + 2 * self.states.min(12))
    }

    /// The `index`th starting model, with `spare` states too many.
    fn guess(&self, index: usize, spare: usize, rules: &Rules) -> Result<Hmm> {
        let (states, generator) = (self.states + spare, &mut self.generator(0, index));
        let view = self.guesser.start_view(index);
        let ordered = self.parts.start.is_some() || self.parts.transitions.is_some();
        let mut labels = self.guesser.labels(states, view, rules, generator);
        match index % 4 {
            1 if ordered => {
                labels = if index == 1 { self.guesser.labels_by_time(states) } else { labels }
            }
            0 | 2 if ordered => self.guesser.order_by_time(&mut labels, states),
            _ => {}
        }
        guess::with_parts(self.guesser.model(&labels, states, rules)?, self.parts)
    }

    /// The best of a few guesses as they stand, for a fit that has only one start.
    fn likeliest_guess(&self) -> Result<Hmm> {
        let scored = |index: usize| {
            let model = self.guess(index, 0, &self.rules)?;
            Ok((self.rules.score(&model)?, model))
        };
        let better = |best: (f64, Hmm), index| {
            scored(index).map(|next| if next.0 > best.0 { next } else { best })
        };
        Ok((1..3).try_fold(scored(0)?, better)?.1)
    }

    /// The best few models, best first, that a race of this many starts leads to.
    fn finalists(&self, starts: usize, race: &mut Race) -> Result<Vec<Runner>> {
        let rules = &self.rules;
        let mut field = self.heats(starts, race)?;
        race.narrow(&mut field, 2, self.stretched(FINAL_ROUNDS), rules)?;
        race.leg(&mut field, self.stretched(FINISHING_ROUNDS), rules)?;
        // Merging and splitting would not keep to what the caller gave.
        let passes = if self.parts.are_empty() { self.affordable(MOST_PASSES) } else { 0 };
        let mut failures = 0;
        for pass in 0..passes {
            if race.flow.is_break() || failures == self.stretched(MOST_FAILURES) {
                break;
            }
            let before = merit(&field[0], rules);
            field.extend(self.reshaped(&field[0], pass, race).unwrap_or_default());
            race.leg(&mut field, 0, rules)?;
            failures = if merit(&field[0], rules) > before + PROGRESS { 0 } else { failures + 1 };
        }
        field.dedup_by(|a, b| race::are_level(a, b));
        let least = merit(&field[0], rules) - CLOSE;
        let close = field.iter().filter(|runner| merit(runner, rules) >= least).count();
        field.truncate(close.clamp(1, MOST_FINALISTS));
        Ok(field)
    }

    /// The best third of the starts. Half of them begin with states to spare, and then lose those.
    fn heats(&self, starts: usize, race: &mut Race) -> Result<Vec<Runner>> {
        let rules = &self.rules;
        let spare = if self.parts.are_empty() { spare_states(self.states) } else { 0 };
        let guesses = share_out((0..starts).collect(), 3 * self.work, rules, |index, rules| {
            // The second time round, each view has the other size.
            let oversized = (index + index / guess::START_VIEWS) % 2;
            entrant(self.lifted(self.guess(index, oversized * spare, rules)?)?, rules)
        });
        let guesses = guesses.into_iter().collect::<Result<Vec<_>>>()?;
        let (mut large, mut field): (Vec<_>, Vec<_>) =
            guesses.into_iter().partition(|runner| runner.model.states() > self.states);
        for group in [&mut large, &mut field] {
            race.narrow(group, group.len().div_ceil(3), self.stretched(HEAT_ROUNDS), rules)?;
        }
        race.leg(&mut large, self.stretched(FINAL_ROUNDS), rules)?;
        for _ in 0..spare {
            if race.flow.is_break() {
                return Ok(field);
            }
            let smaller = share_out(large, self.work, rules, |runner, rules| {
                let pairs = reshape::cheapest_merges(&runner.model, &runner.visits);
                let pairs = &pairs[..pairs.len().min(4)];
                let best = reshape::scored_merges(&runner.model, &runner.visits, pairs, rules)
                    .into_iter()
                    .next()?;
                entrant(best, rules).ok()
            });
            large = smaller.into_iter().flatten().collect();
            race.leg(&mut large, 2, rules)?;
        }
        field.append(&mut large);
        Ok(field)
    }

    /// The best two of the models that splitting one of `model`'s states leads to.
    pub fn splits(&self, model: &Hmm, pass: usize, race: &mut Race) -> Result<Vec<Runner>> {
        let (rules, states) = (&self.rules, self.states);
        let posteriors = model.on(rules.data)?.using(rules.engine).smooth()?;
        let count = self.affordable(states.clamp(4, MOST_SPLITS));
        let attempts = (pass * count..(pass + 1) * count).collect();
        let splits = share_out(attempts, 3 * self.work, rules, |index, rules| {
            let (state, generator) = (index % states, &mut self.generator(1, index));
            let stay = model.transitions().log_weight(state, state).exp();
            let choice = (state, self.guesser.split_view(index / states, stay));
            entrant(
                reshape::split(model, &posteriors, choice, &self.guesser, rules, generator)?,
                rules,
            )
        });
        let mut larger: Vec<_> = splits.into_iter().flatten().collect();
        race.narrow(&mut larger, 2, self.stretched(RESHAPED_ROUNDS), rules)?;
        race.leg(&mut larger, self.stretched(RESHAPED_ROUNDS), rules)?;
        larger.retain(|_| race.flow.is_continue());
        Ok(larger)
    }

    /// The best of the mixtures that moving this `component` of one of `leader`'s states leads to.
    pub fn redrawn(
        &self,
        leader: &Runner,
        (pass, component): (usize, usize),
        race: &mut Race,
    ) -> Result<Vec<Runner>> {
        let (rules, states) = (&self.rules, self.states);
        let posteriors = leader.model.on(rules.data)?.using(rules.engine).smooth()?;
        let attempts = (pass * states..).take(self.affordable(states)).collect();
        let rivals = share_out(attempts, self.work, rules, |index, rules| {
            let (place, generator) =
                (((index + pass) % states, component), &mut self.generator(2, index));
            redraw::redrawn(&leader.model, (rules.data, &posteriors), place, generator).map(runner)
        });
        let mut rivals: Vec<_> = rivals.into_iter().flatten().collect();
        race.leg(&mut rivals, FINAL_ROUNDS, rules)?;
        // Most find their way back.
        rivals.retain(|rival| (rival.objective() - leader.objective()).abs() > PROGRESS);
        race.narrow(&mut rivals, 1, FINAL_ROUNDS, rules)?;
        race.leg(&mut rivals, FINISHING_ROUNDS, rules)?;
        Ok(rivals)
    }

    /// The best of the models that splitting one of `leader`'s states and merging two leads to.
    pub fn reshaped(&self, leader: &Runner, pass: usize, race: &mut Race) -> Result<Vec<Runner>> {
        let (rules, states) = (&self.rules, self.states);
        let count = self.affordable(states.clamp(4, MOST_SPLITS));
        let larger = self.splits(&leader.model, pass, race)?;
        let merges = share_out(larger, count * self.work / 2, rules, |parent, rules| {
            let visits = &parent.visits;
            // The leader again would outrun every rival that is still on its way up.
            let undoes = |&(a, b): &(usize, usize)| {
                b == states && (visits[a] + visits[b] - leader.visits[a]).abs() < 0.1 * visits[b]
            };
            let mut pairs = reshape::cheapest_merges(&parent.model, visits);
            pairs.retain(|pair| !undoes(pair));
            pairs.truncate(count);
            let likeliest = reshape::scored_merges(&parent.model, visits, &pairs, rules);
            likeliest
                .into_iter()
                .take(2)
                .flat_map(|model| entrant(model, rules))
                .collect::<Vec<_>>()
        });
        let mut rivals = merges.into_iter().flatten().collect();
        race.narrow(&mut rivals, 1, self.stretched(RESHAPED_ROUNDS), rules)?;
        // One that could not catch up even at its present pace is not worth finishing.
        rivals.retain(|rival| merit(rival, rules) + rival.gain() * PACE > merit(leader, rules));
        race.leg(&mut rivals, self.stretched(FINISHING_ROUNDS), rules)?;
        Ok(rivals)
    }
}

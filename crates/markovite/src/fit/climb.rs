//! Rounds from one start, plain or accelerated.

use std::borrow::Cow;

use super::Repair;
use super::leap::Leaper;
use super::step::{Round, Rules};
use super::variational::Beliefs;
use crate::{Hmm, Result};

/// An accelerated climb gains unevenly, so it is judged on a whole cycle of rounds.
const CYCLE: usize = 3;
const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// A model on its way up.
pub(crate) struct Climber<'a> {
    /// The result of the last round, which has not been scored.
    pub model: Cow<'a, Hmm>,
    /// The log-likelihood before each round.
    pub history: Vec<f64>,
    /// The expected visits to each state in the last round.
    pub visits: Vec<f64>,
    /// What the last round repaired.
    pub repairs: Vec<Repair>,
    /// The objective before each of the last few rounds, latest first.
    objectives: [f64; CYCLE + 1],
    leaper: Option<Leaper>,
    /// The posterior, if the rounds are variational. `history` then holds their lower bounds.
    pub beliefs: Option<Box<Beliefs>>,
}

impl<'a> Climber<'a> {
    /// Textbook Baum-Welch, which watches the log-likelihood alone.
    pub fn plain(model: Cow<'a, Hmm>) -> Self {
        let objectives = [f64::NEG_INFINITY; CYCLE + 1];
        let (history, visits, repairs) = Default::default();
        Self { model, history, visits, repairs, objectives, leaper: None, beliefs: None }
    }

    /// Variational Bayes, from `beliefs`, whose means `model` holds.
    pub fn variational(beliefs: Beliefs, model: Hmm) -> Self {
        Self { beliefs: Some(Box::new(beliefs)), ..Self::plain(Cow::Owned(model)) }
    }

    /// With leaps, each kept only if it does not lower the log-likelihood plus the log-prior.
    pub fn accelerated(model: Cow<'a, Hmm>) -> Self {
        Self { leaper: Some(Leaper::default()), ..Self::plain(model) }
    }

    /// What the rounds raise, as it was before the last of them.
    pub fn objective(&self) -> f64 {
        self.objectives[0]
    }

    /// What the last round gained, or the last cycle if there are leaps.
    pub fn gain(&self) -> f64 {
        // A round that moves nothing, as with labels for every step, leaves nothing to leap by.
        let is_still =
            (self.objectives[0] - self.objectives[1]).abs() <= ROUNDING * self.objectives[0].abs();
        let span = if self.leaper.is_some() && !is_still { CYCLE } else { 1 };
        if self.history.len() > span {
            self.objectives[0] - self.objectives[span]
        } else {
            f64::INFINITY
        }
    }

    /// One more round.
    pub fn advance(&mut self, rules: &Rules) -> Result<()> {
        let Some(leaper) = &mut self.leaper else {
            let round = match &mut self.beliefs {
                Some(beliefs) => beliefs.round(&self.model, rules)?,
                None => rules.round(&self.model)?,
            };
            self.accept(round.log_likelihood, round);
            return Ok(());
        };
        if let Some(leap) = leaper.propose(&self.model, rules) {
            let landing = rules.round(&leap).ok();
            let scored =
                landing.map(|round| (round.log_likelihood + rules.log_prior(&leap), round));
            // A leap that needs a new repair may owe its score to being below a floor.
            let kept = scored.filter(|(objective, round)| {
                *objective >= self.objectives[0] && round.repairs == self.repairs
            });
            leaper.landed(kept.is_some());
            if let Some((objective, round)) = kept {
                self.accept(objective, round);
                return Ok(());
            }
        }
        let round = rules.round(&self.model)?;
        self.accept(round.log_likelihood + rules.log_prior(&self.model), round);
        Ok(())
    }

    /// After up to `rounds` in all, or until its [`Self::gain`] is below `least`.
    pub fn climbed(mut self, rounds: usize, least: f64, rules: &Rules) -> Result<Self> {
        while self.history.len() < rounds && self.gain() >= least {
            self.advance(rules)?;
        }
        Ok(self)
    }

    fn accept(&mut self, objective: f64, round: Round) {
        self.objectives.rotate_right(1);
        self.objectives[0] = objective;
        self.history.push(round.log_likelihood);
        (self.model, self.visits, self.repairs) =
            (Cow::Owned(round.next), round.visits, round.repairs);
    }
}

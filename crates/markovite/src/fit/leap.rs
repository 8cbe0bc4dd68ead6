//! Squared extrapolation (SQUAREM, by Varadhan and Roland): three successive models show where
//! EM is heading, and a leap goes there at once.
//!
//! Probabilities leap as their square roots, so that a zero stays zero and nothing turns negative.

use super::step::{Rules, normalise};
use crate::Hmm;

/// What the limit on a leap's length is multiplied or divided by.
const GROWTH: f64 = 4.0;

pub(crate) struct Leaper {
    /// The coordinates of the latest models, each of which one round made from the one before.
    trail: Vec<Vec<f64>>,
    longest: f64,
    /// Of the last leap, in rounds.
    length: f64,
}

impl Default for Leaper {
    fn default() -> Self {
        Self { trail: Vec::new(), longest: GROWTH, length: 1.0 }
    }
}

impl Leaper {
    /// Takes each model in turn, and now and then proposes one further on.
    pub fn propose(&mut self, model: &Hmm, rules: &Rules) -> Option<Hmm> {
        let mut here = chain_coordinates(model, rules);
        let chain = here.len();
        model.emission().family().coordinates(&mut here);
        // A transition that reaches zero takes its coordinate with it.
        self.trail.retain(|earlier| earlier.len() == here.len());
        self.trail.push(here);
        let [first, second, third] = &mut self.trail[..] else { return None };
        let mut scales = vec![1.0; first.len()];
        model.emission().family().scale_coordinates(&mut scales[chain..]);
        let (mut pace, mut bend) = (0.0, 0.0);
        for (((a, b), c), scale) in first.iter().zip(&*second).zip(&*third).zip(scales) {
            pace += ((b - a) * scale).powi(2);
            bend += (((c - b) - (b - a)) * scale).powi(2);
        }
        let length = (pace / bend).sqrt().min(self.longest);
        self.length = length;
        let leap = (pace > 0.0 && length > 1.0).then(|| {
            for ((a, b), c) in first.iter_mut().zip(&*second).zip(&*third) {
                *a += length * (2.0 * (b - *a) + length * ((c - b) - (b - *a)));
            }
            model_at(first.split_at(chain), model, rules)
        });
        self.trail.drain(..2);
        leap.flatten()
    }

    /// Learns whether the last proposal was kept.
    pub fn landed(&mut self, kept: bool) {
        if !kept {
            self.longest = (self.length / GROWTH).max(2.0);
            return;
        }
        self.trail.clear();
        if self.length == self.longest {
            self.longest *= GROWTH;
        }
    }
}

fn chain_coordinates(model: &Hmm, rules: &Rules) -> Vec<f64> {
    if rules.is_formed(model) {
        return super::formed::coordinates(model, rules);
    }
    model.start().iter().chain(model.transitions().weights.plain()).map(|p| p.sqrt()).collect()
}

/// The model like `near` that has these coordinates, if there is one.
fn model_at((chain, emission): (&[f64], &[f64]), near: &Hmm, rules: &Rules) -> Option<Hmm> {
    let emission = match rules.frozen.emission {
        true => near.emission().clone(),
        false => near.emission().family().at_coordinates(emission, rules)?,
    };
    let emission = match rules.pins {
        Some(pins) => pins.restored(&emission)?,
        None => emission,
    };
    if rules.is_formed(near) {
        return rules.formed_at(chain, near, emission);
    }
    let squares = |roots: &[f64]| roots.iter().map(|root| root * root).collect::<Vec<_>>();
    let (start, moves) = chain.split_at(near.states());
    let (mut start, mut moves) = (squares(start), squares(moves));
    let mut rows = (0..near.states()).map(|state| near.transitions().row(state));
    if !(normalise(&mut start) && rows.all(|row| normalise(&mut moves[row]))) {
        return None;
    }
    let transitions = match rules.frozen.transitions {
        true => near.transitions().clone(),
        false => near.transitions().with_probabilities(moves),
    };
    if rules.stationary {
        start = super::stationary_distribution(&transitions)?;
    } else if rules.frozen.start {
        start.copy_from_slice(near.start());
    }
    Some(near.successor(start, transitions, emission))
}

//! From a free model to one that meets the constraints.

use super::{Pins, Slot, names};
use crate::emission::unconstrainable;
use crate::fit::{FitOptions, Init, Rules, Structure, shape};
use crate::{Hmm, KeyForm, Range, Result};

const MOST_SWAPS: usize = 200;
/// A t with this many degrees, or a negative binomial with this many times its mean for a size, is
/// just unlike its limit.
const NEAR_LIMIT: f64 = 100.0;
/// Beyond these, the information about a scale would overflow.
const SCALES: std::ops::RangeInclusive<f64> = 1e-100..=1e100;

impl Pins {
    /// The model to climb from. A fixed value may suit another of `model`'s states better than the
    /// one that has its number, so states change places unless something else numbers them.
    pub fn start(&self, model: &Hmm, options: &FitOptions, rules: &Rules) -> Result<Hmm> {
        let (first, constraints) = (self.imposed_on(model, rules)?, rules.constraints);
        let names = options.state_names.clone().unwrap_or_else(|| model.state_names().into());
        let state = |name: &String| names::state(name, &names);
        let mut movable: Vec<_> =
            constraints.fixed_emission.iter().filter_map(|(name, _)| state(name)).collect();
        movable.sort_unstable();
        movable.dedup();
        let numbered = !matches!(&options.init, Init::Parts(parts) if parts.are_empty())
            || rules.data.labels().is_some()
            || !rules.priors.treat_states_alike()
            || constraints.structure != Structure::Full
            || !(constraints.fixed.is_empty() && constraints.tied.is_empty())
            || constraints.tied_emission.iter().flatten().any(|name| state(name).is_some());
        if numbered || movable.is_empty() {
            return Ok(first);
        }
        let score = |model: &Hmm| rules.score(model).unwrap_or(f64::NEG_INFINITY);
        let (mut order, mut best): (Vec<_>, _) = ((0..names.len()).collect(), score(&first));
        let mut swapped = None;
        let swaps = movable.iter().flat_map(|&a| (0..names.len()).map(move |b| (a, b)));
        for (a, b) in swaps.filter(|(a, b)| a != b).take(MOST_SWAPS) {
            order.swap(a, b);
            let moved = model.reordered(&order)?.with_state_names(model.state_names().into())?;
            match self.imposed_on(&moved, rules).map(|found| (score(&found), found)) {
                Ok((score, found)) if score > best + 1e-9 * score.abs() => {
                    (best, swapped) = (score, Some(found))
                }
                _ => order.swap(a, b),
            }
        }
        match swapped {
            Some(swapped) => shape::likeliest(vec![first, swapped], rules),
            None => Ok(first),
        }
    }

    /// `model` with the constraints met, and its other parameters moved to make up for that.
    fn imposed_on(&self, model: &Hmm, rules: &Rules) -> Result<Hmm> {
        let (emission, statistics) = (model.emission(), rules.statistics(model)?);
        let old = emission.entries();
        let mut nearest = self.nearest(&old)?;
        let is_scale = |&at: &usize| self.is_scored(at) && self.slots[at].range == Range::Positive;
        if (0..old.len()).filter(is_scale).any(|at| !SCALES.contains(&nearest[at])) {
            return Err(unconstrainable("a scale or variance outside 1e-100 to 1e100"));
        }
        let sums = (&statistics.emission[..], &statistics.visits[..]);
        let local = self.quadratic(emission, sums, rules, &mut Vec::new())?;
        if nearest == old {
            return Ok(model.clone());
        }
        let mut amended = self.made_up_for(&local, &old, &nearest);
        self.widen(&old, &mut amended);
        self.bring_back(&mut amended);
        let found = emission.with_entries(&amended).or_else(|_| {
            // Only a covariance matrix can be at fault, and it is safest without correlations.
            let is_correlation = |slot: Slot| {
                slot.range == Range::Real && !matches!(slot.key.form, KeyForm::Table(_))
            };
            let entries = self.free.iter().flatten().filter(|&&at| is_correlation(self.slots[at]));
            entries.for_each(|&at| nearest[at] = 0.0);
            emission.with_entries(&nearest)
        })?;
        Ok(model.with_emission(found))
    }

    /// The likelihood is flat where degrees or a size are all but infinite, so the rounds would end
    /// before they found that the constraints call for less.
    fn bring_back(&self, entries: &mut [f64]) {
        for group in &self.free {
            let Slot { part, key, .. } = self.slots[group[0]];
            let alike = self.slots.iter().filter(|slot| (slot.part, slot.key) == (part, key));
            let most = match key.name {
                "degrees" => NEAR_LIMIT,
                "sizes" => NEAR_LIMIT * entries[group[0] - alike.count()].max(1.0),
                _ => continue,
            };
            group.iter().for_each(|&at| entries[at] = entries[at].min(most));
        }
    }

    /// A Gaussian whose mean was moved must still reach its data, or the state would fall idle.
    fn widen(&self, old: &[f64], entries: &mut [f64]) {
        let of = |part: usize, name: &str| -> Vec<_> {
            let has = |at: &usize| (self.slots[*at].part, self.slots[*at].key.name) == (part, name);
            (0..old.len()).filter(has).collect()
        };
        let mut gaps = vec![0.0; old.len()];
        for &part in &self.parts {
            let (means, variances) = (of(part, "means"), of(part, "variances"));
            for (index, &at) in means.iter().enumerate().filter(|_| !variances.is_empty()) {
                gaps[variances[index * variances.len() / means.len()]] +=
                    (entries[at] - old[at]).powi(2);
            }
        }
        for group in &self.free {
            let gap = group.iter().map(|&at| gaps[at]).fold(0.0, f64::max);
            group.iter().for_each(|&at| entries[at] += gap);
        }
    }
}

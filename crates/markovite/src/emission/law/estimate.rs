//! A [`Univariate`]'s M-step and derivatives.

use super::{Limits, Univariate, proportion, proportion_slope};
use crate::emission::Range;
use crate::emission::local::{Floor, Local, unconstrainable};
use crate::fit::{Repair, Rules};
use crate::kernel::Source;
use crate::{Engine, Result};

/// The steps that an M-step takes where none is exact, and the data need not be seen again.
const INNER_STEPS: usize = 4;

impl Univariate {
    pub(super) fn estimate(
        &self,
        sums: &[f64],
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Self> {
        let inexact = self.kind.inflated || !self.risings.is_empty();
        let steps = if inexact && self.are_tallies(sums) { INNER_STEPS } else { 1 };
        (1..steps).try_fold(self.step(sums, rules, repairs)?, |family, _| {
            family.step(sums, rules, repairs)
        })
    }

    fn step(&self, sums: &[f64], rules: &Rules, repairs: &mut Vec<Repair>) -> Result<Self> {
        let (settled, smoothing) =
            (self.settled(rules.engine.level, sums), 0.5 * rules.priors.smoothing);
        let floor = self.floor(rules);
        let mut rows = self.rows.clone();
        for (state, row) in rows.iter_mut().enumerate() {
            let totals = self.totals(&settled, state);
            let (own, zero) = row.split_at_mut(self.own(state).len());
            let limits = Limits { floor, smoothing: smoothing / totals.weight };
            // Less weight than this is what the kernels' rounding leaves of none.
            if totals.weight > 1e-100 && self.kind.law.estimate(&totals.means, own, &limits) {
                repairs.push(Repair::FlooredVariance { state, column: 0 });
            }
            if let [zero] = zero
                && totals.weight + totals.zeros > 0.0
            {
                *zero = proportion(totals.zeros, totals.weight, *zero, smoothing);
            }
            row.iter_mut()
                .zip(self.kind.slots())
                .for_each(|(value, (_, range))| *value = range.nearest(*value));
        }
        Self::checked(self.kind, self.usual, rows)
    }

    fn floor(&self, rules: &Rules) -> f64 {
        if self.kind.facts().support.is_whole() { 0.0 } else { rules.column(0).floor }
    }

    pub(super) fn quadratic(&self, sums: &[f64], rules: &Rules) -> Result<Local> {
        let (states, settled) = (self.states(), self.settled(rules.engine.level, sums));
        let (law, smoothing) = (self.kind.law, 0.5 * rules.priors.smoothing);
        let mut local = Local { slopes: self.derivatives(sums), ..Local::default() };
        for (state, row) in self.rows.iter().enumerate() {
            let (totals, own) = (self.totals(&settled, state), self.own(state));
            let (count, place) = (own.len(), |slot: usize| slot * states + state);
            let mut floored = own.to_vec();
            let mut held = false;
            if totals.weight.is_normal() {
                let information = law.information(&totals.means, own);
                let information =
                    information.ok_or_else(|| unconstrainable("a law of your own"))?;
                local.information.extend(information.iter().enumerate().map(|(at, entry)| {
                    (place(at / count), place(at % count), totals.weight * entry)
                }));
                let limits = Limits { floor: self.floor(rules), smoothing: 0.0 };
                held = law.estimate(&totals.means, &mut floored, &limits);
            }
            for (slot, ((key, range), &p)) in self.kind.slots().zip(row).enumerate() {
                let at = place(slot);
                let bounds = match (range, key) {
                    (Range::Probability, _) if p > 0.0 && p < 1.0 => {
                        let steps = if slot == count { totals.weight + totals.zeros } else { 0.0 };
                        local.slopes[at] += proportion_slope(smoothing, smoothing, p);
                        local.information.push((
                            at,
                            at,
                            (steps + 2.0 * smoothing) / (p * (1.0 - p)),
                        ));
                        continue;
                    }
                    // Where the free M-step meets the floor, no state may be narrower than it.
                    (_, "degrees") => continue,
                    (Range::Shape, _) | (_, "rates") if held => (0.0, floored[slot]),
                    (Range::Positive, _) if held => (floored[slot], f64::INFINITY),
                    _ => continue,
                };
                local.floors.push(Floor { at, bounds, state, column: 0 });
            }
        }
        Ok(local)
    }

    pub(super) fn derivatives(&self, sums: &[f64]) -> Vec<f64> {
        let (states, settled) = (self.states(), self.settled(Engine::default().level, sums));
        let mut gradient = vec![0.0; states * self.rows[0].len()];
        for state in 0..states {
            let (totals, zero) = (self.totals(&settled, state), self.zero_share(state));
            let mut slopes = vec![0.0; self.own(state).len()];
            if totals.weight.is_normal() {
                slopes = self.kind.law.gradient(&totals.means, self.own(state));
                slopes.iter_mut().for_each(|slope| *slope *= totals.weight);
            }
            slopes.push(proportion_slope(totals.zeros, totals.weight, zero));
            gradient[state..]
                .iter_mut()
                .step_by(states)
                .zip(slopes)
                .for_each(|(out, slope)| *out = slope);
        }
        gradient
    }
}

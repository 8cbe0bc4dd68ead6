//! Fisher's scoring: the step to the top of a quadratic, along the parameters that are free.

use super::Pins;
use crate::emission::Local;
use crate::fit::{Repair, Rules, solve};
use crate::{Emission, KeyForm, Range, Result};

/// The most that the logarithm of a scale or shape changes in a round.
const LONGEST: f64 = 2.0;
const LEAST_SCALE: f64 = 1e-140;

/// A quadratic in the free parameters, or their logarithms.
struct System {
    matrix: Vec<f64>,
    slopes: Vec<f64>,
}

impl System {
    /// The step to the top, with those parameters `held` whose steps are settled.
    fn top(&self, held: &[Option<f64>]) -> Vec<f64> {
        let size = held.len();
        let open: Vec<_> = (0..size).filter(|&i| held[i].is_none()).collect();
        let mut steps: Vec<_> = held.iter().map(|step| step.unwrap_or(0.0)).collect();
        let row = |i: usize| &self.matrix[i * size..][..size];
        let pull = |&i: &usize| {
            self.slopes[i] - row(i).iter().zip(&steps).map(|(a, b)| a * b).sum::<f64>()
        };
        let matrix = open.iter().flat_map(|&i| open.iter().map(move |&j| row(i)[j])).collect();
        let right: Vec<_> = open.iter().map(pull).collect();
        let found = (!open.is_empty()).then(|| solve(matrix, right.clone())).flatten();
        for (index, &i) in open.iter().enumerate() {
            // Where rounding has spoilt the matrix, its diagonal still leads uphill.
            let step = found.as_ref().map_or(right[index] / row(i)[i], |found| found[index]);
            steps[i] = if step.is_finite() { step } else { 0.0 };
        }
        steps
    }
}

impl Pins {
    /// The quadratic of the parts that are scored. It withdraws the `repairs` that it makes anew.
    pub(super) fn quadratic(
        &self,
        emission: &Emission,
        (sums, visits): (&[f64], &[f64]),
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Local> {
        let mut whole = Local::default();
        for &part in &self.parts {
            let (local, columns) = emission.local(part, sums, visits, rules)?;
            let first = self.slots.partition_point(|slot| slot.part < part);
            let local = local.shifted(first, columns.start);
            whole.slopes.extend(&local.slopes[whole.slopes.len()..]);
            // A matrix can be all but singular with its diagonal above the floors.
            if self.slots[local.slopes.len() - 1].key.form != KeyForm::Covariances {
                repairs.retain(|repair| {
                    !matches!(repair, Repair::FlooredVariance { column, .. } if columns.contains(column))
                });
            }
            whole.information.extend(local.information);
            whole.floors.extend(local.floors);
        }
        Ok(whole)
    }

    /// The derivative of an entry by the coordinate that it moves in.
    fn unit(&self, entries: &[f64], at: usize) -> f64 {
        if self.slots[at].is_logged() { entries[at] } else { 1.0 }
    }

    /// The free parameter that each entry belongs to.
    fn owners(&self) -> Vec<Option<usize>> {
        let mut owners = vec![None; self.slots.len()];
        for (index, group) in self.free.iter().enumerate() {
            group.iter().for_each(|&at| owners[at] = Some(index));
        }
        owners
    }

    /// The quadratic that is flat at `old`, as seen from `start`.
    fn system(&self, local: &Local, old: &[f64], start: &[f64]) -> System {
        let (size, owners) = (self.free.len(), self.owners());
        let mut system = System { matrix: vec![0.0; size * size], slopes: vec![0.0; size] };
        for &(i, j, information) in &local.information {
            let Some(row) = owners[i] else { continue };
            let information = information * self.unit(old, i) * self.unit(old, j);
            system.slopes[row] -= information * self.slots[j].distance(old[j], start[j]);
            if let Some(column) = owners[j] {
                system.matrix[row * size + column] += information;
            }
        }
        system
    }

    /// `start`, which meets the constraints, with each free parameter moved so that the
    /// distributions are as like those of `old` as they can be. A gamma keeps its mean, say.
    pub(super) fn made_up_for(&self, local: &Local, old: &[f64], start: &[f64]) -> Vec<f64> {
        let steps = self.system(local, old, start).top(&vec![None; self.free.len()]);
        let mut entries = start.to_vec();
        for (group, step) in self.free.iter().zip(steps) {
            let slot = self.slots[group[0]];
            let (value, (least, most)) = (slot.moved(start[group[0]], step), slot.range.limits());
            if least < value && value < most {
                group.iter().for_each(|&at| entries[at] = value);
            }
        }
        entries
    }

    /// Overwrites the scored `entries` with those that a step from `old` leads to.
    pub(super) fn score(
        &self,
        local: Local,
        old: &[f64],
        entries: &mut [f64],
        repairs: &mut Vec<Repair>,
    ) {
        let (size, owners) = (self.free.len(), self.owners());
        let mut system = self.system(&local, old, old);
        let mut bounds = Vec::new();
        for (index, group) in self.free.iter().enumerate() {
            let slope: f64 = group.iter().map(|&at| local.slopes[at] * self.unit(old, at)).sum();
            let slot = self.slots[group[0]];
            system.slopes[index] = slope;
            if slot.is_logged() {
                // This damping vanishes at the top, and elsewhere keeps a factor near e at most.
                system.matrix[index * (size + 1)] += slope.abs();
            }
            let (least, most) = slot.range.limits();
            bounds.push(match slot.range {
                Range::Positive => (LEAST_SCALE, most),
                Range::Real | Range::Angle => slot.range.bounds(),
                _ => (least, most),
            });
        }
        for floor in &local.floors {
            if let Some(index) = owners[floor.at] {
                let (least, most) = bounds[index];
                let least = least.max(floor.bounds.0.min(old[floor.at]));
                bounds[index] = (least, most.min(floor.bounds.1.max(old[floor.at])));
            }
        }
        let leader = |index: usize| (self.slots[self.free[index][0]], old[self.free[index][0]]);
        let (mut held, mut values) = (vec![None; size], vec![0.0; size]);
        // A parameter that crosses a bound stays on it, and the others are solved for again.
        loop {
            let (steps, mut crossed) = (system.top(&held), false);
            let logged = (0..size).filter(|&index| leader(index).0.is_logged());
            let share = LONGEST / logged.map(|index| steps[index].abs()).fold(LONGEST, f64::max);
            for index in 0..size {
                if held[index].is_none() {
                    let ((slot, from), (least, most)) = (leader(index), bounds[index]);
                    let value = slot.moved(from, share * steps[index]);
                    values[index] = value.max(least).min(most);
                    if values[index] != value {
                        (held[index], crossed) = (Some(slot.distance(from, values[index])), true);
                    }
                }
            }
            if !crossed {
                break;
            }
        }
        self.fixed.iter().for_each(|&(at, value)| entries[at] = value);
        for (group, &value) in self.free.iter().zip(&values) {
            group.iter().for_each(|&at| entries[at] = value);
        }
        for floor in &local.floors {
            let on_it = entries[floor.at] <= floor.bounds.0 || entries[floor.at] >= floor.bounds.1;
            let is_held = owners[floor.at].is_some_and(|index| held[index].is_some());
            if on_it && is_held && !repairs.contains(&floor.repair()) {
                repairs.push(floor.repair());
            }
        }
    }
}

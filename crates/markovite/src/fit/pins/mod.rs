//! Emission parameters that are fixed or tied.
//!
//! A table of probabilities has the exact M-step that transitions have. Any other family with a
//! constraint takes a step of Fisher's [`scoring`], which is cut short if the objective would fall.

mod names;
mod scoring;
mod start;

use std::collections::HashSet;
use std::f64::consts::{PI, TAU};

use super::priors::entry;
use super::step::Round;
use super::{Constraints, FitOptions, Repair, Rules};
use crate::emission::unconstrainable;
use crate::form::Table;
use crate::{Emission, Error, Hmm, Key, KeyForm, Range, Result};

/// The most parameters that a step of scoring solves for.
const MOST_SCORED: usize = 1000;
const MOST_HALVINGS: i32 = 30;

/// One entry of an emission's estimated arrays.
#[derive(Clone, Copy)]
struct Slot {
    part: usize,
    key: Key,
    range: Range,
}

impl Slot {
    /// Whether it moves by factors.
    fn is_logged(&self) -> bool {
        matches!(self.key.form, KeyForm::Table(Range::Positive | Range::Shape))
    }

    fn distance(&self, from: f64, to: f64) -> f64 {
        match self.range {
            _ if from == to => 0.0,
            _ if self.is_logged() => (to / from).ln(),
            Range::Angle => (to - from + PI).rem_euclid(TAU) - PI,
            _ => to - from,
        }
    }

    fn moved(&self, from: f64, distance: f64) -> f64 {
        match self.range {
            _ if distance == 0.0 => from,
            _ if self.is_logged() => from * distance.exp(),
            Range::Angle => self.distance(0.0, from + distance),
            _ => from + distance,
        }
    }
}

/// A table of probabilities that has constraints.
struct Distributions {
    cells: std::ops::Range<usize>,
    width: usize,
    constraints: Constraints,
}

impl Distributions {
    fn table(&self, entries: &[f64]) -> Table {
        let cells = entries[self.cells.clone()].to_vec();
        Table { states: cells.len() / self.width, width: self.width, cells }
    }

    /// Overwrites `counts` with the table that makes them likeliest.
    fn maximise(&self, counts: &mut [f64], old: &[f64]) -> Result<()> {
        let cause = "no rows that sum to 1 have these fixed and tied probabilities";
        let table = self.constraints.likeliest(self.table(counts), &self.table(old));
        let table = table.ok_or_else(|| Error::invalid("constraints", cause))?;
        counts[self.cells.clone()].copy_from_slice(&table.cells);
        Ok(())
    }
}

/// The constraints on one model's emission, by the places of the entries of its arrays.
pub(crate) struct Pins {
    slots: Vec<Slot>,
    /// The parts that take a step of scoring.
    parts: Vec<usize>,
    fixed: Vec<(usize, f64)>,
    /// The entries that each of those parts' free parameters stands for.
    free: Vec<Vec<usize>>,
    tables: Vec<Distributions>,
    /// How many parameters the constraints take away.
    pub spared: usize,
}

impl Pins {
    /// Those of `options`, for a `model` whose states and columns have names.
    pub fn new(model: &Hmm, options: &FitOptions) -> Result<Self> {
        let (parameters, places) = (model.emission_parameters(), model.emission_places());
        let mut pins = Self::without_any(model.emission());
        let mut wanted = Vec::new();
        for (name, value) in &options.constraints.fixed_emission {
            let picked = names::picked(&parameters, name)?;
            wanted.extend(picked.into_iter().map(|at| (vec![at], Some(*value))));
        }
        for names in &options.constraints.tied_emission {
            wanted.extend(names::tied(&parameters, names)?.into_iter().map(|group| (group, None)));
        }
        let mut seen = HashSet::new();
        for (group, value) in wanted {
            let first = pins.slots[places[group[0]][0]];
            for &at in &group {
                let slot = pins.slots[places[at][0]];
                let (least, most) = slot.range.limits();
                let is_table = matches!(slot.key.form, KeyForm::Distributions(_));
                let cause = if !seen.insert(at) {
                    "it is constrained twice".into()
                } else if let Some(value) = value.filter(|value| !(least..=most).contains(value)) {
                    format!("{value} is not a number from {least:e} to {most:e}")
                } else if (slot.range, slot.key.form) != (first.range, first.key.form)
                    || is_table && slot.part != first.part
                {
                    format!("it is too unlike {} to share its value", parameters[group[0]].name)
                } else {
                    continue;
                };
                return Err(Error::invalid(&parameters[at].name, cause));
            }
            pins.add(group.iter().flat_map(|&at| places[at].clone()).collect(), value, group.len());
        }
        pins.tables.retain(|table| table.constraints.bind_entries());
        for table in &pins.tables {
            let full = table.table(&vec![1.0; table.cells.end]);
            pins.spared +=
                Constraints::default().free_entries(&full) - table.constraints.free_entries(&full);
        }
        let rest = places.into_iter().enumerate().filter(|(at, _)| !seen.contains(at));
        let rest: Vec<_> = rest.map(|(_, own)| own).filter(|own| pins.is_scored(own[0])).collect();
        pins.free.extend(rest);
        let count = pins.free.len() + pins.fixed.len();
        if count > MOST_SCORED {
            return Err(unconstrainable(&format!("{count} parameters; the most is {MOST_SCORED}")));
        }
        Ok(pins)
    }

    fn without_any(emission: &Emission) -> Self {
        let (mut slots, mut tables) = (Vec::new(), Vec::new());
        for (part, key, array) in emission.estimated_arrays() {
            let (count, width) = (array.values.len(), array.shape.last().copied().unwrap_or(1));
            if let KeyForm::Distributions(_) = key.form {
                let cells = slots.len()..slots.len() + count;
                tables.push(Distributions { cells, width, constraints: Constraints::default() });
            }
            let range = |at: usize| match key.form {
                KeyForm::Table(range) => range,
                KeyForm::Distributions(_) => Range::Probability,
                KeyForm::Variances => Range::Positive,
                _ if at / width % width == at % width => Range::Positive,
                _ => Range::Real,
            };
            slots.extend((0..count).map(|at| Slot { part, key, range: range(at) }));
        }
        Self { slots, parts: Vec::new(), fixed: Vec::new(), free: Vec::new(), tables, spared: 0 }
    }

    /// Fixes `entries` at `value`, or else ties them. They make up `count` parameters.
    fn add(&mut self, entries: Vec<usize>, value: Option<f64>, count: usize) {
        if let Some(table) = self.tables.iter_mut().find(|table| table.cells.contains(&entries[0]))
        {
            let cells = entries.iter().map(|at| at - table.cells.start);
            let cells = cells.map(|at| (at / table.width, at % table.width));
            return match value {
                Some(value) => table.constraints.fixed.extend(cells.map(|cell| (cell, value))),
                None => table.constraints.tied.push(cells.collect()),
            };
        }
        self.parts.extend(entries.iter().map(|&at| self.slots[at].part));
        self.parts.sort_unstable();
        self.parts.dedup();
        self.spared += count - usize::from(value.is_none());
        match value {
            Some(value) => self.fixed.extend(entries.iter().map(|&at| (at, value))),
            None => self.free.push(entries),
        }
    }

    fn is_scored(&self, at: usize) -> bool {
        let Slot { part, key, .. } = self.slots[at];
        self.parts.contains(&part) && !matches!(key.form, KeyForm::Distributions(_))
    }

    /// Entries near `old` that meet the constraints.
    fn nearest(&self, old: &[f64]) -> Result<Vec<f64>> {
        let mut entries = old.to_vec();
        self.fixed.iter().for_each(|&(at, value)| entries[at] = value);
        for group in &self.free {
            let (slot, first) = (self.slots[group[0]], old[group[0]]);
            let distances = group.iter().map(|&at| slot.distance(first, old[at]));
            let mut shared = slot.moved(first, distances.sum::<f64>() / group.len() as f64);
            if slot.range == Range::Shape {
                // A shape near infinity says little, and would be slow to come back.
                shared = group.iter().map(|&at| old[at]).fold(shared, f64::min);
            }
            group.iter().for_each(|&at| entries[at] = shared);
        }
        self.tables.iter().try_for_each(|table| table.maximise(&mut entries, old))?;
        Ok(entries)
    }

    /// `emission` after a leap, which keeps the constraints only roughly.
    pub fn restored(&self, emission: &Emission) -> Option<Emission> {
        emission.with_entries(&self.nearest(&emission.entries()).ok()?).ok()
    }

    /// The M-step from `old`, given what the `usual` one made of the same sums and visits.
    pub fn maximise(
        &self,
        old: &Emission,
        usual: &Emission,
        (sums, visits): (&[f64], &[f64]),
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        let (before, mut entries) = (old.entries(), usual.entries());
        let slopes =
            if self.tables.is_empty() { Vec::new() } else { old.family().gradient(sums, visits) };
        for table in &self.tables {
            // The usual row is the counts, priors included, over their total.
            for first in table.cells.clone().step_by(table.width) {
                let row = first..first + table.width;
                let prior = |at: usize| entry(&rules.priors.symbols, at - table.cells.start);
                let count = |at: usize| slopes[at] * before[at] + prior(at);
                let total = row.clone().map(count).sum::<f64>() + rules.priors.smoothing;
                entries[row].iter_mut().for_each(|share| *share *= total.max(0.0));
            }
            table.maximise(&mut entries, &before)?;
        }
        let local = self.quadratic(old, (sums, visits), rules, repairs)?;
        self.score(local, &before, &mut entries, repairs);
        let mut valid =
            self.retreats(&before, &entries).filter_map(|at| old.with_entries(&at).ok());
        Ok(valid.next().unwrap_or_else(|| old.clone()))
    }

    /// `to`, and then entries ever nearer to `from`. All keep the constraints.
    fn retreats(&self, from: &[f64], to: &[f64]) -> impl Iterator<Item = Vec<f64>> {
        let part_way = move |halvings: i32| {
            let share = 0.5f64.powi(halvings);
            let between = |((slot, &from), &to): ((&Slot, &f64), &f64)| {
                slot.moved(from, share * slot.distance(from, to))
            };
            self.slots.iter().zip(from).zip(to).map(between).collect()
        };
        [to.to_vec()].into_iter().chain((1..=MOST_HALVINGS).map(part_way))
    }

    /// `round`, with the emission's step cut short until the objective is no lower than `model`'s.
    pub fn guarded(&self, model: &Hmm, round: Round, rules: &Rules) -> Round {
        if self.parts.is_empty() {
            return round;
        }
        let before = round.log_likelihood + rules.log_prior(model);
        let rounding = 1e-14 * (before.abs() + rules.data.rows() as f64);
        let gains = |next: &Hmm| {
            rules.score(next).is_ok_and(|score| score + rules.log_prior(next) >= before - rounding)
        };
        if gains(&round.next) {
            return round;
        }
        let (old, from, to) =
            (model.emission(), model.emission().entries(), round.next.emission().entries());
        let shorter = self.retreats(&from, &to).skip(1).filter_map(|at| old.with_entries(&at).ok());
        let next = shorter.map(|emission| round.next.with_emission(emission)).find(gains);
        Round { next: next.unwrap_or_else(|| round.next.with_emission(old.clone())), ..round }
    }
}

/// Checks that the other options go with fixed and tied emission parameters.
pub(super) fn check(options: &FitOptions) -> Result<()> {
    let frozen = options.frozen;
    let clashes = [
        (options.variational, "a variational fit"),
        (options.tagger, "a tagger"),
        (options.form.switching.is_some(), "a switching mean"),
        (
            frozen.emission || frozen.means || frozen.covariances,
            "a frozen emission; fix its arrays",
        ),
        (
            options.priors.as_ref().is_some_and(|own| !own.have_a_maximum()),
            "priors without a maximum",
        ),
    ];
    match clashes.into_iter().find(|clash| clash.0 && options.constraints.bind_emission()) {
        Some((_, what)) => Err(unconstrainable(what)),
        None => Ok(()),
    }
}

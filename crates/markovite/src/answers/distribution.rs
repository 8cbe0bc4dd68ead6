//! One column's distribution function in a mixture of the states, for many values.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::counted;
use super::curve::Curve;
use crate::kernel::{LANES, Level, Row};
use crate::{ColumnKind, Emission};

/// The most values of the function that are remembered.
const MOST_CELLS: f64 = (1 << 22) as f64;
/// A tail smaller than this needs more digits than a [`Curve`] or a long sum has.
const LEAST_ROUGH_TAIL: f64 = 1e-4;
/// As a number, this is NaN.
const UNKNOWN: u64 = u64::MAX;

pub(super) struct Distribution<'a> {
    part: &'a Emission,
    /// The part's columns, and this one's place among them.
    columns: Range<usize>,
    column: usize,
    level: Level,
    is_whole: bool,
    curve: Curve,
    /// The trials or exposure, and the whole numbers from 0, that have cells.
    amounts: (f64, usize),
    counts: usize,
    /// Whether it depends on no other column.
    pub is_constant: bool,
    /// The bits of each state's function there, once some thread has needed it.
    cells: Vec<AtomicU64>,
}

impl<'a> Distribution<'a> {
    /// `rows` are like those that it will be asked about, `uses` times as often.
    pub fn new(
        emission: &'a Emission,
        column: usize,
        rows: &[f64],
        uses: f64,
        level: Level,
    ) -> Self {
        let (kind, (part, columns)) = (emission.columns()[column], emission.part(column));
        let (own, states) = (column - columns.start, part.states());
        let seen = rows.chunks_exact(emission.width()).filter(|row| !row[column].is_nan());
        let mut values: Vec<_> = seen.clone().map(|row| row[column]).collect();
        let is_whole = matches!(kind, ColumnKind::Counts | ColumnKind::Symbols);
        let amounts = seen.map(|row| part.family().cdf_amount(&row[columns.clone()]));
        let span = |(low, high): (f64, f64), amount: Option<f64>| {
            Some((low.min(amount?), high.max(amount?)))
        };
        let span = { amounts }.try_fold((f64::MAX, 0.0), span).filter(|(low, high)| low <= high);
        let mut found = Self {
            part,
            columns,
            column: own,
            level,
            is_whole,
            curve: Curve::default(),
            amounts: (0.0, 0),
            counts: 0,
            is_constant: !part.columns().contains(&ColumnKind::Given)
                && !matches!(part, Emission::Multinomial(_)),
            cells: Vec::new(),
        };
        let Some((least, most)) = span else { return found };
        found.amounts = (least, 1 + (most - least).min(MOST_CELLS) as usize);
        let room = MOST_CELLS.min(16.0 * values.len() as f64 * uses * states as f64)
            / (found.amounts.1 * states) as f64;
        if let Emission::Categorical(family) = part {
            let mut sums = vec![0.0; states];
            found.counts = family.symbols();
            for row in (0..found.counts).filter_map(|symbol| family.of_symbol(symbol as f64)) {
                sums.iter_mut().zip(row).for_each(|(sum, p)| *sum += p);
                found.cells.extend(sums.iter().map(|sum| AtomicU64::new(sum.to_bits())));
            }
            return found;
        } else if is_whole {
            found.counts =
                (2.0 * values.iter().fold(0.0f64, |a, &b| a.max(b)) + 8.0).min(room) as usize;
        } else {
            // Zero has a cell, since a zero-inflated family jumps there.
            values.retain(|&value| value != 0.0);
            values.sort_by(f64::total_cmp);
            let (given, cdf) = (vec![f64::NAN; part.width()], Emission::cdf);
            found.curve = Curve::new(
                &|state, value| cdf(part, state, own, value, &given),
                states,
                &values,
                uses,
            );
            found.counts = 1;
        }
        found
            .cells
            .resize_with(found.amounts.1 * found.counts * states, || AtomicU64::new(UNKNOWN));
        if found.is_constant && is_whole {
            found.sum_cells(values.iter().fold(0.0, |a, &b| b.max(a)));
        }
        found
    }

    /// Fills the cells up to `most` term by term, where the law allows, but for its upper tail.
    fn sum_cells(&mut self, most: f64) {
        let (states, given) = (self.part.states(), vec![f64::NAN; self.part.width()]);
        for state in 0..states {
            let Some(law) = self.part.family().successive(state, &given) else { return };
            let mut sum = self.part.cdf(state, self.column, 0.0, &given);
            let mut term = self.part.family().log_density(&[1.0], state).exp();
            let cells = self.cells.iter_mut().skip(state).step_by(states).take(most as usize + 1);
            for (cell, count) in cells.zip(1..) {
                if sum > 1.0 - LEAST_ROUGH_TAIL || !term.is_normal() {
                    break;
                }
                *cell.get_mut() = sum.to_bits();
                sum += term;
                term *= (law.first + law.growth * f64::from(count)) / f64::from(count + 1);
            }
        }
    }

    /// P(at most `value`), where the states have these `weights` and the step is `row`.
    #[inline(always)]
    pub fn at_most(&self, weights: &[f64], value: f64, row: &[f64]) -> f64 {
        let trusted = |level: &f64| (LEAST_ROUGH_TAIL..1.0 - LEAST_ROUGH_TAIL).contains(level);
        if let Some(level) = self.curve.mix(self.level, weights, value).filter(trusted) {
            return level;
        }
        let row = &row[self.columns.clone()];
        let cdf = |state: usize| self.part.cdf(state, self.column, value, row);
        let Some(cells) = self.cells(weights.len(), value, row) else {
            return weights.iter().enumerate().map(|(state, weight)| weight * cdf(state)).sum();
        };
        let term = |(state, (weight, cell)): (usize, (&f64, &AtomicU64))| {
            let mut bits = cell.load(Relaxed);
            if bits == UNKNOWN {
                bits = cdf(state).to_bits();
                cell.store(bits, Relaxed);
            }
            weight * f64::from_bits(bits)
        };
        weights.iter().zip(cells).enumerate().map(term).sum()
    }

    /// Makes `ranges` P(less than its value) and P(at most that) for each of `steps`: a row, and the weights
    /// of its states.
    pub fn ranges<'s>(
        &self,
        steps: impl Iterator<Item = (&'s [f64], &'s [f64])> + Clone,
        ranges: &mut Vec<[f64; 2]>,
    ) {
        let column = self.columns.start + self.column;
        ranges.clear();
        if !self.is_constant {
            self.sum_terms(steps.clone(), ranges);
        } else if self.is_whole {
            ranges
                .extend(steps.clone().map(|(row, weights)| self.remembered(weights, row[column])));
        }
        ranges.resize(steps.clone().count(), [f64::NAN; 2]);
        for ((row, weights), range) in
            steps.zip(ranges).filter(|(_, range)| (range[0] + range[1]).is_nan())
        {
            let (value, most) = (row[column], self.at_most(weights, row[column], row));
            *range = [
                if self.is_whole || value == 0.0 { self.below(weights, value, row) } else { most },
                most,
            ];
        }
    }

    /// The same for one step, from the cells alone: NaN if they lack it.
    #[inline]
    fn remembered(&self, weights: &[f64], value: f64) -> [f64; 2] {
        let (count, states) = (value as u32 as usize, weights.len());
        if count >= self.counts || value.is_nan() {
            return [f64::NAN; 2];
        }
        let (own, before) =
            (&self.cells[count * states..], &self.cells[count.saturating_sub(1) * states..]);
        let (mut below, mut most) = (0.0, 0.0);
        for (weight, (own, before)) in weights.iter().zip(own.iter().zip(before)) {
            below += weight * f64::from_bits(before.load(Relaxed));
            most += weight * f64::from_bits(own.load(Relaxed));
        }
        [below * f64::from(count > 0), most]
    }

    /// The same by [`counted::levels`], where that serves.
    fn sum_terms<'s>(
        &self,
        steps: impl Iterator<Item = (&'s [f64], &'s [f64])>,
        ranges: &mut Vec<[f64; 2]>,
    ) -> Option<()> {
        let family = self.part.family();
        for steps in Vec::from_iter(steps).chunks(LANES) {
            let row = |lane: usize| &steps[lane.min(steps.len() - 1)].0[self.columns.clone()];
            let (counts, mut sums) =
                (Row(std::array::from_fn(|lane| row(lane)[0])), [[0.0; 2]; LANES]);
            for state in 0..family.states() {
                let mut laws = [Default::default(); LANES];
                for (lane, law) in laws.iter_mut().enumerate() {
                    *law = family.successive(state, row(lane))?;
                }
                let levels = counted::levels(self.level, &counts, &laws);
                for (lane, (sums, (_, weights))) in sums.iter_mut().zip(steps).enumerate() {
                    (0..2).for_each(|end| sums[end] += weights[state] * levels[end].0[lane]);
                }
            }
            ranges.extend_from_slice(&sums[..steps.len()]);
        }
        Some(())
    }

    /// P(less than `value`), likewise.
    #[inline]
    fn below(&self, weights: &[f64], value: f64, row: &[f64]) -> f64 {
        match self.is_whole {
            true if value == 0.0 => 0.0,
            true => self.at_most(weights, value - 1.0, row),
            false => self.at_most(weights, value.next_down(), row),
        }
    }

    #[inline]
    fn cells(&self, states: usize, value: f64, row: &[f64]) -> Option<&[AtomicU64]> {
        let index = |x: f64, len: usize| {
            Some(x as u32).filter(|&at| f64::from(at) == x && (at as usize) < len)
        };
        let count = index(value, self.counts)? as usize;
        let amount = || index(self.part.family().cdf_amount(row)? - self.amounts.0, self.amounts.1);
        let amount = if self.is_constant { 0 } else { amount()? as usize };
        Some(&self.cells[(amount * self.counts + count) * states..])
    }
}

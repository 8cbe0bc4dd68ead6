//! The forward recursion, for sums or for the best paths, and its replay in reverse.

use std::f64::consts::LN_2;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::{Chances, Stays};
use crate::buffer::Buffer;
use crate::problem::Problem;
use crate::range::{FULL, TOP};
use crate::reader::{Form, Reader};
use crate::solo::stream::Stream;
use crate::sum::Sum;
use crate::vector::math::power_of_two;
use crate::vector::{Oct, Vector, with_simd};

/// A table of this size stays in the second cache.
const TABLE_NUMBERS: usize = (512 << 10) / 8;
/// The most numbers in the checkpoints of one level of a replay.
const CHECKPOINT_NUMBERS: usize = (12 << 20) / 8;
/// Scores are brought back to zero when the best strays this far.
const DRIFT: f64 = 512.0;

/// Sums of products, or with `MAX` maxima of sums.
pub struct Ring<const MAX: bool>;

impl<const MAX: bool> Ring<MAX> {
    pub const ZERO: f64 = if MAX { f64::NEG_INFINITY } else { 0.0 };

    #[inline(always)]
    fn times<S: Simd>(a: Oct<S>, b: Oct<S>) -> Oct<S> {
        if MAX { a + b } else { a * b }
    }

    #[inline(always)]
    fn add<S: Simd>(a: Oct<S>, b: Oct<S>) -> Oct<S> {
        if MAX { a.max(b) } else { a + b }
    }

    #[inline(always)]
    fn add_product<S: Simd>(total: Oct<S>, a: Oct<S>, b: Oct<S>) -> Oct<S> {
        if MAX { total.max(a + b) } else { a.mul_add(b, total) }
    }

    #[inline(always)]
    fn total<S: Simd>(parts: Oct<S>) -> f64 {
        if MAX { parts.largest() } else { parts.sum() }
    }

    /// The product of a number for each state with a `matrix` whose rows are as long as `out`.
    #[inline(always)]
    pub fn carry<S: Simd>(simd: S, matrix: &[f64], weights: &[f64], out: &mut [f64]) {
        let padded = out.len();
        for (first, out) in (0..).step_by(8).zip(out.chunks_exact_mut(8)) {
            let mut total = Oct::splat(simd, Self::ZERO);
            for (row, &weight) in matrix.chunks_exact(padded).zip(weights) {
                total =
                    Self::add_product(total, Oct::load(simd, &row[first..]), total.same(weight));
            }
            total.store(out);
        }
    }
}

/// The power of two that scaled numbers with this total are to lose, if they have left their range.
#[inline(always)]
pub fn excess(total: f64) -> i32 {
    match (FULL * power_of_two(-64)..4.0 * FULL).contains(&total) {
        true => 0,
        false => (total.max(1.0).to_bits() >> 52) as i32 - 1023 - TOP,
    }
}

/// The sweep between two steps.
#[derive(Clone)]
pub struct Front {
    /// See [`Shape`].
    pub record: Buffer,
    pub scale: Scale,
}

#[derive(Clone, Copy)]
pub struct Scale {
    /// The last record's sum, or its best score.
    pub total: f64,
    /// The power of two that has been taken out, and the logarithm of all else.
    exponent: f64,
    pub offsets: Sum,
}

impl Scale {
    /// What the next step's likelihoods are to be multiplied by, which is then counted.
    #[inline(always)]
    pub fn next_factor<const MAX: bool>(&mut self) -> f64 {
        if MAX {
            let drift = if self.total.abs() > DRIFT { self.total } else { 0.0 };
            self.offsets.add(drift);
            return -drift;
        }
        let excess = excess(self.total);
        self.exponent += f64::from(excess);
        power_of_two(-excess)
    }

    pub fn log_likelihood(self) -> f64 {
        let (mantissa, more) = libm::frexp(self.total);
        (2.0 * mantissa).ln() + (self.exponent + f64::from(more - 1)) * LN_2 + self.offsets.value()
    }
}

/// A step's *record* has each state's weight at each age; then each state's weight of stopping; and
/// then each one's of being entered at the next step.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    pub states: usize,
    pub padded: usize,
    /// Those that this sequence is long enough to reach.
    pub ages: usize,
    stride: usize,
    pub chances: &'a Chances,
}

impl Shape<'_> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.states * self.ages + 2 * self.padded
    }

    #[inline(always)]
    pub fn exits<'r>(&self, record: &'r [f64]) -> &'r [f64] {
        &record[self.states * self.ages..][..self.states]
    }

    /// One state's chances of stopping and of going on.
    #[inline(always)]
    pub fn hazards(&self, state: usize) -> [&[[f64; 8]]; 2] {
        let own = state * self.stride..state * self.stride + self.ages;
        [self.chances.stops[own.clone()].as_chunks().0, self.chances.goes_on[own].as_chunks().0]
    }

    /// Writes the `new` record, and each state's weight before its likelihood. Returns the total.
    #[inline(always)]
    pub fn advance<S: Simd, const MAX: bool>(
        &self,
        (factor, floor): (f64, Oct<S>),
        likelihoods: &[f64],
        (old, new): (&[f64], &mut [f64]),
        predicted: &mut [f64],
    ) -> f64 {
        let (simd, groups, zero) = (floor.simd(), self.ages / 8, floor.same(Ring::<MAX>::ZERO));
        let (stays, entering) = old.split_at(self.states * self.ages + self.padded);
        let (aged, rest) = new.split_at_mut(self.states * self.ages);
        let ((exits, next), mut total) = (rest.split_at_mut(self.padded), Ring::<MAX>::ZERO);
        for state in 0..self.states {
            let [stops, goes_on] = self.hazards(state);
            let old = &stays[state * self.ages..].as_chunks::<8>().0[..groups];
            let new = &mut aged[state * self.ages..].as_chunks_mut::<8>().0[..groups];
            let likelihood =
                if MAX { likelihoods[state] + factor } else { likelihoods[state] * factor };
            // Two sums take turns, so that neither waits for its last term.
            let (mut leaving, mut arrived) = ([zero; 2], zero);
            let (last, chance) = (&old[groups - 1], &goes_on[groups - 1]);
            let mut older = Ring::<MAX>::times(Oct::load(simd, last), Oct::load(simd, chance));
            macro_rules! age {
                ($younger:expr, $out:expr, $stop:expr) => {{
                    let younger = $younger;
                    let shifted = Vector([younger.0[0].slide::<7>(older.0[0])]);
                    let weighed = if MAX {
                        shifted + likelihood
                    } else {
                        shifted.mul_add(zero.same(likelihood), floor)
                    };
                    weighed.store($out);
                    leaving = [
                        leaving[1],
                        Ring::<MAX>::add_product(leaving[0], weighed, Oct::load(simd, $stop)),
                    ];
                    arrived = Ring::<MAX>::add(arrived, shifted);
                    younger
                }};
            }
            // From the oldest down, so that only the last of them waits for the step before.
            let (inputs, outputs) = (
                old[..groups - 1].iter().zip(&goes_on[..groups - 1]),
                new[1..].iter_mut().zip(&stops[1..groups]),
            );
            for ((old, chance), (out, stop)) in inputs.zip(outputs).rev() {
                older = age!(
                    Ring::<MAX>::times(Oct::load(simd, old), Oct::load(simd, chance)),
                    out,
                    stop
                );
            }
            age!(zero.same(entering[state]), &mut new[0], &stops[0]);
            let leaving = Ring::<MAX>::add(leaving[0], leaving[1]);
            (exits[state], predicted[state]) =
                (Ring::<MAX>::total(leaving), Ring::<MAX>::total(arrived));
            total = match MAX {
                true => total.max(predicted[state] + likelihood),
                false => total + predicted[state] * likelihood,
            };
        }
        Ring::<MAX>::carry(
            simd,
            &self.chances.onward,
            &exits[..self.states],
            &mut next[..self.padded],
        );
        total
    }
}

/// One sequence's workspace.
pub struct Sweep<'a> {
    pub problem: &'a Problem<'a>,
    pub stays: &'a Stays,
    pub sequence: usize,
    pub shape: Shape<'a>,
    pub likelihoods: Stream<'a>,
    maximises: bool,
}

/// The records of some rows.
pub struct Table<'t> {
    pub rows: Range<usize>,
    records: &'t [f64],
    len: usize,
}

impl Table<'_> {
    #[inline(always)]
    pub fn record(&self, row: usize) -> &[f64] {
        &self.records[(row - self.rows.start + 1) * self.len..][..self.len]
    }
}

impl<'a> Sweep<'a> {
    pub fn new(
        problem: &'a Problem<'a>,
        stays: &'a Stays,
        sequence: usize,
        maximises: bool,
    ) -> Self {
        let (rows, states) = (problem.data.sequence(sequence), problem.states());
        let (form, chances) =
            if maximises { (Form::Logs, &stays.logs) } else { (Form::Scaled, &stays.plain) };
        let ages = stays.ages.min(rows.len().next_multiple_of(8));
        let shape =
            Shape { states, padded: states.next_multiple_of(8), ages, stride: stays.ages, chances };
        let likelihoods = Stream::new(Reader::emissions(problem), form, rows);
        Self { problem, stays, sequence, shape, likelihoods, maximises }
    }

    pub fn rows(&self) -> Range<usize> {
        self.problem.data.sequence(self.sequence)
    }

    /// The front before the first step.
    pub fn origin(&self) -> Front {
        let (zero, total) = if self.maximises { (f64::NEG_INFINITY, 0.0) } else { (0.0, FULL) };
        let (mut record, start) = (Buffer::filled(self.shape.len(), zero), self.problem.start);
        for (state, weight) in record[self.shape.len() - self.shape.padded..][..self.shape.states]
            .iter_mut()
            .enumerate()
        {
            *weight =
                if self.maximises { start.logs()[state] } else { start.plain()[state] * FULL };
        }
        Front { record, scale: Scale { total, exponent: -f64::from(TOP), offsets: Sum::default() } }
    }

    /// Advances `front` over `rows`. `table` gets their records if it has room for them.
    fn run<const MAX: bool>(
        &mut self,
        front: &mut Front,
        rows: Range<usize>,
        table: &mut [f64],
    ) -> Option<()> {
        let (shape, len, level) = (self.shape, self.shape.len(), self.problem.engine.level);
        let (kept, mut predicted, mut at) =
            (table.len() > rows.len() * len, Buffer::new(shape.states), 0);
        table[..len].copy_from_slice(&front.record);
        for block in self.likelihoods.grid.blocks(rows) {
            let (likelihoods, offsets) = self.likelihoods.from(block.start).ok()?;
            with_simd!(level, simd => for own in likelihoods.values.chunks_exact(shape.states).take(block.len()) {
                let next = if kept { at + len } else { len - at };
                let [old, new] = table.get_disjoint_mut([at..at + len, next..next + len]).expect("two records");
                let scaling = (front.scale.next_factor::<MAX>(), Oct::splat(simd, 1.0));
                front.scale.total = shape.advance::<_, MAX>(scaling, own, (old, new), &mut predicted);
                at = next;
            });
            front.scale.offsets.add(offsets[..block.len()].iter().sum());
            (front.scale.total > Ring::<MAX>::ZERO).then_some(())?;
        }
        front.record.copy_from_slice(&table[at..at + len]);
        Some(())
    }

    /// Advances `front` over `rows`, and shows `visit` all their records, a table at a time from the
    /// last back. Each level of checkpoints costs one more sweep.
    pub fn replay<const MAX: bool>(
        &mut self,
        mut front: Front,
        rows: Range<usize>,
        visit: &mut impl FnMut(&mut Self, Table) -> Option<()>,
    ) -> Option<Scale> {
        let len = self.shape.len();
        let (fitting, most) = ((TABLE_NUMBERS / len).max(16), (CHECKPOINT_NUMBERS / len).max(16));
        if rows.len() <= fitting {
            let mut records = Buffer::new((rows.len() + 1) * len);
            self.run::<MAX>(&mut front, rows.clone(), &mut records)?;
            return visit(self, Table { rows, records: &records, len }).map(|()| front.scale);
        }
        let size = rows.len().div_ceil(most).max(fitting);
        let mut parts: Vec<_> =
            rows.clone().step_by(size).map(|first| first..rows.end.min(first + size)).collect();
        let (last, mut pair) = (parts.pop()?, Buffer::new(2 * len));
        let (mut records, mut scales) = (Buffer::new(parts.len() * len), Vec::new());
        for (part, record) in parts.iter().zip(records.chunks_exact_mut(len)) {
            record.copy_from_slice(&front.record);
            scales.push(front.scale);
            self.run::<MAX>(&mut front, part.clone(), &mut pair)?;
        }
        let end = self.replay::<MAX>(front.clone(), last, visit)?;
        for ((part, record), scale) in
            parts.into_iter().zip(records.chunks_exact(len)).zip(scales).rev()
        {
            front.record.copy_from_slice(record);
            self.replay::<MAX>(Front { scale, ..front.clone() }, part, visit)?;
        }
        Some(end)
    }
}

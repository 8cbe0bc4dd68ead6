//! Scoring, filtering and smoothing one sequence, in either range of numbers.

use std::f64::consts::LN_2;
use std::ops::Range;

use fearless_simd::Simd;

use super::gathered::Gathered;
use super::half::{Half, Table};
use super::terms::{Layout, MARGIN, Planes, View};
use super::walker::{Arithmetic, Front, Scale, Step, Stop, Visitor, Walker, ones};
use super::{both, sweep_inwards};
use crate::buffer::Buffer;
use crate::job::Job;
use crate::problem::{Direction, Problem};
use crate::reader::{Form, Reader};
use crate::sink::Sink;
use crate::vector::with_simd;

/// The sum of forward x backward: `value` x 2^`exponent`.
#[derive(Clone, Copy)]
pub struct Total {
    pub value: f64,
    pub exponent: f64,
}

/// An [`Arithmetic`] of probabilities.
pub trait Probabilities: Arithmetic {
    /// The message that [`Arithmetic::record`] kept.
    fn recorded(states: usize, index: usize, table: &[f64]) -> View<'_>;

    /// Writes `ours` x `theirs`, normalised, and returns their sum.
    fn join<S: Simd>(
        simd: S,
        ours: View,
        scale: Scale,
        theirs: View,
        posterior: &mut [f64],
    ) -> Result<Total, Stop>;

    /// Writes the logarithms of `weights` over their sum, which is not zero.
    fn log_shares<S: Simd>(simd: S, weights: View, logs: &mut [f64]);

    /// Adds to each term's sum its part of `total`, or that over the term's weight if the numbers
    /// are scaled.
    fn count<S: Simd, const DIAGONAL: bool>(
        simd: S,
        step: &Step,
        theirs: View,
        total: Total,
        sums: &mut [f64],
    );
}

/// Does the sink's job on one sequence, and returns the log-likelihood.
pub fn run<A: Probabilities>(
    problem: &Problem,
    sequence: usize,
    sink: &mut Sink,
) -> Result<f64, Stop> {
    let job = sink.job;
    if job.table().is_some() && !job.looks_back() {
        let rows = problem.data.sequence(sequence);
        let mut walker = Walker::<A>::new(problem, sequence, rows.clone());
        let mut front = Front::new::<A>(problem, Direction::Forward);
        let mut filter = Filter {
            job,
            ones: ones(A::FORM, problem.states()),
            gathered: Gathered::new(problem, sink),
        };
        walker.walk(&mut front, rows.clone(), &mut filter)?;
        return meet(
            &mut walker,
            &front,
            &Front::new::<A>(problem, Direction::Backward),
            rows.end - 1,
        );
    }
    let (mut first, second) = sweep_inwards::<A>(problem, job, sequence)?;
    let backward = second
        .as_ref()
        .map_or_else(|| Front::new::<A>(problem, Direction::Backward), |half| half.front.clone());
    let middle = first.innermost();
    let log = meet(&mut first.walker, &first.front, &backward, middle)?;
    match second {
        _ if !job.looks_back() => {}
        None => sweep_outwards(first, backward, sink)?,
        Some(second) => {
            let (forward, mut other) = (first.front.clone(), Sink::new(problem, job));
            let halves = [(first, backward, &mut *sink), (second, forward, &mut other)];
            both(problem, halves, |(half, front, sink)| sweep_outwards(half, front, sink))
                .into_iter()
                .collect::<Result<(), _>>()?;
            sink.statistics.merge(&other.statistics);
        }
    }
    Ok(log)
}

/// The log-likelihood, from a `forward` sweep that has done `row` and a `backward` one about to.
/// The join's two-sided test covers whatever was raised in those two messages.
fn meet<A: Probabilities>(
    walker: &mut Walker<A>,
    forward: &Front,
    backward: &Front,
    row: usize,
) -> Result<f64, Stop> {
    let theirs = forward.message.view().skip(MARGIN);
    let mut posterior = Buffer::new(backward.predicted.values.len());
    let (predicted, offset) = walker.predict(backward, row)?;
    let total = with_simd!(walker.problem.engine.level, simd => {
        A::join(simd, predicted.view(), backward.scale, theirs, &mut posterior)
    })?;
    let (mantissa, exponent) = libm::frexp(total.value);
    let exponent =
        f64::from(exponent - 1) + total.exponent + forward.scale.removed + backward.scale.removed;
    Ok((2.0 * mantissa).ln()
        + exponent * LN_2
        + (forward.offsets.value() + backward.offsets.value() + offset))
}

/// Carries the other half's `front` on through `half`, joining it with what that recorded.
fn sweep_outwards<A: Probabilities>(
    half: Half<A>,
    mut front: Front,
    sink: &mut Sink,
) -> Result<(), Stop> {
    let (problem, direction) = (half.walker.problem, front.direction);
    let counted = problem.moves.fixed().filter(|_| sink.job.counts());
    let layout = counted.map(|transitions| Layout::of(transitions, direction));
    let mut sums =
        layout.map_or_else(Buffer::default, |layout| Buffer::filled(8 * layout.sources.len(), 0.0));
    // Both sweeps cross the middle, and the backward one counts that move.
    let uncounted = (direction == Direction::Forward).then_some(half.innermost());
    let repeats = problem.data.weight(half.walker.sequence);
    let mut gathered = Gathered::new(problem, sink);
    half.replay(|walker, rows, table| {
        walker.walk(
            &mut front,
            rows,
            &mut Smooth { table, gathered: &mut gathered, sums: &mut sums, uncounted },
        )
    })?;
    if let (Some(transitions), Some(layout)) = (counted, layout) {
        let entries = layout.slots.iter().zip(transitions.weights.plain());
        for (count, (&slot, &weight)) in sink.statistics.transitions.iter_mut().zip(entries) {
            *count += repeats * sums[slot] * if A::FORM == Form::Scaled { weight } else { 1.0 };
        }
    }
    Ok(())
}

/// Writes each message, or each prediction.
struct Filter<'a, 's> {
    job: Job<'s>,
    ones: Planes,
    gathered: Gathered<'a, 's>,
}

impl<A: Probabilities> Visitor<A> for Filter<'_, '_> {
    fn one_sided(&self) -> bool {
        true
    }

    #[inline(always)]
    fn weighed<S: Simd>(&mut self, simd: S, step: &Step) -> Result<(), Stop> {
        let (ones, row) = (self.ones.view(), self.gathered.place(step));
        let weights = if self.job.predicts() { step.predicted } else { step.message.skip(MARGIN) };
        if let Job::LogPredict(_) = self.job {
            A::log_shares(simd, weights, row);
            return Ok(());
        }
        A::join(simd, ones, Scale::NONE, weights, row).map(drop)
    }

    fn begin_block(&mut self, rows: &Range<usize>) {
        self.gathered.begin(rows);
    }

    fn end_block(&mut self, rows: &Range<usize>, reader: &mut Reader) -> Result<(), Stop> {
        self.gathered.end(rows, reader)
    }
}

struct Smooth<'v, 'a, 's> {
    table: Table<'v>,
    gathered: &'v mut Gathered<'a, 's>,
    /// Empty unless transitions are counted.
    sums: &'v mut [f64],
    uncounted: Option<usize>,
}

impl<A: Probabilities> Visitor<A> for Smooth<'_, '_, '_> {
    #[inline(always)]
    fn predicted<S: Simd>(&mut self, simd: S, step: &Step) -> Result<(), Stop> {
        let theirs = A::recorded(self.table.states, self.table.index(step.row), self.table.records);
        let total = A::join(simd, step.predicted, step.scale, theirs, self.gathered.place(step))?;
        if self.sums.is_empty() || !step.moved || self.uncounted == Some(step.row) {
            return Ok(());
        }
        if step.pattern.diagonal {
            A::count::<S, true>(simd, step, theirs, total, self.sums);
        } else {
            A::count::<S, false>(simd, step, theirs, total, self.sums);
        }
        Ok(())
    }

    fn begin_block(&mut self, rows: &Range<usize>) {
        self.gathered.begin(rows);
    }

    fn end_block(&mut self, rows: &Range<usize>, reader: &mut Reader) -> Result<(), Stop> {
        self.gathered.end(rows, reader)
    }
}

//! Viterbi on one sequence, with a 16-bit back-pointer for each step and state.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u64x8};

use super::gathered::Gathered;
use super::half::Half;
use super::narrow::copy;
use super::terms::{MARGIN, Pattern, View, ViewMut, fetch};
use super::walker::{Arithmetic, Front, Scale, Step, Stop, Visitor, Walker};
use super::{both, sweep_inwards};
use crate::problem::{Direction, Problem};
use crate::reader::{Form, Reader};
use crate::sink::Sink;
use crate::vector::{Oct, Vector};

/// Scores are brought back to zero when the best strays this far, so that they keep their digits.
const DRIFT: f64 = 512.0;

/// Logarithms. The exponents' plane of a prediction holds its pointers, as the bits of integers.
pub struct Best;

impl Arithmetic for Best {
    const FORM: Form = Form::Logs;

    fn record_size(states: usize) -> usize {
        states.div_ceil(4)
    }

    #[inline(always)]
    fn propagate<S: Simd, const DIAGONAL: bool>(
        simd: S,
        pattern: Pattern,
        weights: View,
        message: View,
        predicted: &mut ViewMut,
    ) {
        let weights = weights.values.as_chunks::<8>().0;
        let lanes =
            u64x8::from_slice(simd, if DIAGONAL { &[0, 1, 2, 3, 4, 5, 6, 7] } else { &[0; 8] });
        let outputs =
            predicted.values.chunks_exact_mut(8).zip(predicted.exponents.chunks_exact_mut(8));
        for ((first, sources), (scores, pointers)) in pattern.groups().zip(outputs) {
            let (mut best, mut pointer) =
                (Oct::splat(simd, f64::NEG_INFINITY), Oct::splat(simd, 0.0));
            for (&source, weight) in sources.iter().zip(&weights[first..]) {
                let score =
                    fetch::<S, DIAGONAL>(simd, message.values, source) + Oct::load(simd, weight);
                // Only the low bits are kept, and a 32-bit source can be copied straight from memory.
                let source = Vector([f64x8::from_bytes(
                    fearless_simd::u32x16::splat(simd, source).to_bytes(),
                )]);
                pointer = score.gt(best).select(source, pointer);
                best = best.max(score);
            }
            best.store(scores);
            pointer
                .map_bits(
                    #[inline(always)]
                    |bits| bits + lanes - MARGIN as u64,
                )
                .store(pointers);
        }
    }

    #[inline(always)]
    fn weigh<S: Simd>(
        predicted: View,
        likelihoods: View,
        scale: &mut Scale,
        lowest: &mut Oct<S>,
        message: &mut ViewMut,
    ) -> bool {
        let (simd, len) = (lowest.simd(), predicted.values.len());
        let (message, mut top) =
            (&mut message.values[MARGIN..][..len], lowest.same(f64::NEG_INFINITY));
        let inputs =
            predicted.values.chunks_exact(8).zip(likelihoods.values[..len].chunks_exact(8));
        for (out, (predicted, log)) in message.chunks_exact_mut(8).zip(inputs) {
            let score = Oct::load(simd, predicted) + Oct::load(simd, log);
            top = top.max(score);
            score.store(out);
        }
        if top.gt(top.same(-DRIFT)).any() && !top.gt(top.same(DRIFT)).any() {
            return true;
        }
        let top = top.largest();
        for scores in message.chunks_exact_mut(8) {
            (Oct::load(simd, scores) - top).store(scores);
        }
        scale.removed += top;
        top > f64::NEG_INFINITY
    }

    #[inline(always)]
    fn record<S: Simd>(_simd: S, states: usize, step: &Step, index: usize, table: &mut [f64]) {
        let pointers = step.predicted.exponents.as_chunks::<8>().0;
        let packed = &mut bytemuck::cast_slice_mut::<_, u16>(table)[index * states..];
        for (packed, pointers) in packed.as_chunks_mut::<8>().0.iter_mut().zip(pointers) {
            for lane in 0..8 {
                packed[lane] = pointers[lane].to_bits() as u16;
            }
        }
    }
}

impl Visitor<Best> for Gathered<'_, '_> {
    #[inline(always)]
    fn weighed<S: Simd>(&mut self, simd: S, step: &Step) -> Result<(), Stop> {
        copy(simd, &step.message.values[MARGIN..], self.place(step));
        Ok(())
    }

    fn begin_block(&mut self, rows: &Range<usize>) {
        self.begin(rows);
    }

    fn end_block(&mut self, rows: &Range<usize>, reader: &mut Reader) -> Result<(), Stop> {
        self.end(rows, reader)
    }
}

/// Writes each step's scores, and returns the log-probability of the best path so far.
pub fn write_scores(problem: &Problem, sequence: usize, sink: &mut Sink) -> Result<f64, Stop> {
    let (rows, mut front) =
        (problem.data.sequence(sequence), Front::new::<Best>(problem, Direction::Forward));
    let mut walker = Walker::<Best>::new(problem, sequence, rows.clone());
    walker.walk(&mut front, rows, &mut Gathered::new(problem, sink))?;
    Ok(front.message.values.iter().copied().fold(f64::NEG_INFINITY, f64::max)
        + front.offsets.value())
}

/// Writes one sequence's best path, and returns its log-probability.
pub fn decode(problem: &Problem, sequence: usize, sink: &mut Sink) -> Result<f64, Stop> {
    let (mut first, second) = sweep_inwards::<Best>(problem, sink.job, sequence)?;
    let fresh = Front::new::<Best>(problem, Direction::Backward);
    let (backward, middle) =
        (second.as_ref().map_or(&fresh, |half| &half.front), first.innermost());
    let (ahead, offset) = first.walker.predict(backward, middle)?;
    let scores = first.front.message.values[MARGIN..]
        .iter()
        .zip(&ahead.values[..])
        .map(|(behind, ahead)| behind + ahead);
    let keep_first =
        |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
    let (state, score) = scores.enumerate().fold((0, f64::NEG_INFINITY), keep_first);
    if score == f64::NEG_INFINITY {
        return Err(Stop::Impossible(middle));
    }
    let log = score + offset + first.front.offsets.value() + backward.offsets.value();
    match second {
        None => trace(first, state, sink)?,
        Some(second) => {
            let next = usize::from(ahead.exponents[state].to_bits() as u16);
            let halves = [(first, state, &mut Sink::new(problem, sink.job)), (second, next, sink)];
            both(problem, halves, |(half, state, sink)| trace(half, state, sink))
                .into_iter()
                .collect::<Result<(), _>>()?;
        }
    }
    Ok(log)
}

/// Follows the pointers outwards from `state`, which is next to the middle.
fn trace(half: Half<Best>, mut state: usize, sink: &mut Sink) -> Result<(), Stop> {
    const STRETCH: usize = 1024;
    let forward = half.front.direction == Direction::Forward;
    half.replay(|_, rows, table| {
        let pointers: &[u16] = bytemuck::cast_slice(table.records);
        for first in (0..rows.len()).step_by(STRETCH).rev() {
            let (end, steps) = (rows.len().min(first + STRETCH), STRETCH.min(rows.len() - first));
            sink.path(if forward { rows.start + first } else { rows.end - end }, steps, |path| {
                for index in (first..end).rev() {
                    path[if forward { index - first } else { end - 1 - index }] = state;
                    state = usize::from(pointers[index * table.states + state]);
                }
            });
        }
        Ok(())
    })
}

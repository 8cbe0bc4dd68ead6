//! Viterbi's recursion, in logarithms. Each step subtracts its largest score, so that two runs
//! that have forgotten their starts agree in every bit.

use fearless_simd::Simd;

use super::ahead::{Ahead, Extent};
use super::panels::MaxPlus;
use super::{
    Batch, Keep, Part, Runner, Shape, closing, copy_few, held, keep_lanes, place, repeats,
};
use crate::problem::Direction;
use crate::reader::{BadValue, Form};
use crate::sink::first_largest;
use crate::vector::{Lanes, Row};

impl Runner<'_> {
    pub(super) fn best_scores(
        &mut self,
        batch: &Batch,
        shape: &Shape,
        keep: Keep,
    ) -> Result<(), BadValue> {
        self.mover.face::<MaxPlus>(Direction::Forward);
        unrolled!(self.best_scores_with(batch, shape, keep))
    }

    #[inline(always)]
    fn best_scores_with<S: Simd, const FEW: usize>(
        &mut self,
        simd: S,
        batch: &Batch,
        shape: &Shape,
        keep: Keep,
    ) -> Result<(), BadValue> {
        let (n, block) = (if FEW > 0 { FEW } else { self.states }, self.block);
        let distinct = if FEW > 0 { FEW } else { self.reader.states() };
        let logs = self.likelihoods.take_rows(block * distinct);
        let (tables, written) = (keep.part().is_some(), keep == Keep::Written);
        let table = Part::rows(keep.part(), &mut self.messages, block, n);
        let (predicted, before) = self.scratch.take_rows(2 * n).split_at_mut(n);
        let [mut few_predicted, mut few_scores] = [[Row::ZERO; FEW]; 2];
        let predicted = held(&mut few_predicted, predicted);
        let input = Ahead::new(self.reader.extent(), &shape.spans.starts, block as isize);
        let start = self.problem.start.logs().iter().copied();
        let mut total =
            self.mover.enter::<S, MaxPlus, FEW>(simd, (batch, shape), start, before, predicted)?.1;
        let (zero, nowhere) = (total.same(0.0), total.same(f64::NEG_INFINITY));
        let mut ended = zero;
        for first in (0..shape.steps).step_by(block) {
            let steps = block.min(shape.steps - first);
            let spans = shape.spans.block(first, steps);
            self.reader.likelihoods(Form::Logs, &spans.starts, &mut logs[..steps * distinct])?;
            let (offsets, mut recent) = (self.reader.offsets(), zero);
            for (index, step) in (first..first + steps).enumerate() {
                input.fetch(step);
                let kept =
                    &mut table[if tables { step } else { usize::from(written) * index } * n..][..n];
                let scores = held(&mut few_scores, kept);
                let mut top = nowhere;
                let logs = &logs[index * distinct..][..distinct];
                for first in repeats(distinct, n) {
                    for ((out, predicted), log) in
                        scores[first..].iter_mut().zip(&predicted[first..]).zip(logs)
                    {
                        let score = predicted.load(simd) + log.load(simd);
                        top = top.max(score);
                        out.store(score);
                    }
                }
                let finite = top.max(zero.same(f64::MIN));
                for row in scores.iter_mut() {
                    row.store(row.load(simd) - finite);
                }
                recent = recent + (top + offsets[index].load(simd));
                if let Some(ending) = shape.ending(simd, step) {
                    keep_lanes(simd, ending, scores, self.outcome.last.rows_mut());
                    ended = ending.select(total + recent, ended);
                }
                if step + 1 < shape.steps {
                    self.mover.upcoming = if tables && FEW == 0 {
                        scores.as_ptr().wrapping_add(2 * n).addr()
                    } else {
                        0
                    };
                    recent = recent
                        + self.mover.apply::<S, MaxPlus, FEW>(
                            simd,
                            (&shape.moves, step),
                            scores,
                            predicted,
                        )?;
                }
                copy_few::<S, FEW>(simd, &few_scores, kept);
            }
            total = total + recent;
            if written {
                self.sink.posteriors(
                    self.problem,
                    &mut self.reader,
                    &spans,
                    &table[..steps * n],
                )?;
            }
        }
        if let Some((end, closes)) = closing(self.problem, batch) {
            let mut best = nowhere;
            for (row, &log) in self.outcome.last.rows().iter().zip(end.logs()) {
                best = best.max(row.load(simd) + log);
            }
            ended = ended + closes.load(simd).gt(zero).keep(best);
        }
        self.outcome.ending.store(ended);
        self.outcome.continuing.store(ended);
        Ok(())
    }

    /// Follows the best path back, and gives it to the sink if `written`.
    pub(super) fn trace_back(
        &mut self,
        batch: &Batch,
        shape: &Shape,
        written: bool,
    ) -> Result<(), BadValue> {
        unrolled!(self.trace_back_with(batch, shape, written));
        Ok(())
    }

    #[inline(always)]
    fn trace_back_with<S: Simd, const FEW: usize>(
        &mut self,
        simd: S,
        batch: &Batch,
        shape: &Shape,
        written: bool,
    ) {
        let (n, block) = (if FEW > 0 { FEW } else { self.states }, 64);
        let (vectors, path) = self.scratch.take_rows(2 * n + block).split_at_mut(2 * n);
        let ((before, scratch), table) = (vectors.split_at_mut(n), self.messages.rows());
        let zero = Lanes::splat(simd, 0.0);
        let mut few_scratch = [Row::ZERO; FEW];
        let scratch = held(&mut few_scratch, scratch);
        let output = if written { self.sink.extent() } else { Extent::default() };
        let output = Ahead::new(output, &shape.spans.starts, -(block as isize) / 2);
        let mut given = [Row::ZERO];
        let continued = place(batch, |lane| lane.after, 0.0, &mut given)
            .unwrap_or(Row::ZERO)
            .load(simd)
            .gt(zero);
        let closed = closing(self.problem, batch);
        if let Some((end, closes)) = &closed {
            for (row, &log) in scratch.iter_mut().zip(end.logs()) {
                row.store(closes.load(simd).gt(zero).keep(zero.same(log)));
            }
        }
        let best = first_largest(simd, self.outcome.last.rows(), closed.and(Some(scratch)));
        let last = continued.select(given[0].load(simd), best);
        let mut states = zero;
        for first in (0..shape.steps.div_ceil(block)).rev().map(|index| index * block) {
            let steps = block.min(shape.steps - first);
            for (row, step) in path.iter_mut().zip(first..first + steps).rev() {
                output.fetch(step);
                if step + 1 < shape.steps {
                    states = self.mover.best_source::<S, FEW>(
                        states,
                        (&shape.moves, step),
                        &table[step * n..][..n],
                        scratch,
                    );
                }
                if let Some(ending) = shape.ending(simd, step) {
                    states = ending.select(last, states);
                }
                row.store(states.to_integer_bits());
            }
            if written {
                self.sink.states_of_lanes(&shape.spans.block(first, steps), &path[..steps]);
            }
        }
        if place(batch, |lane| lane.before, 0.0, before).is_some() {
            let matrices = shape.moves.map(|index| index.saturating_sub(1));
            self.outcome.first.rows_mut()[0].store(self.mover.best_source::<S, FEW>(
                states,
                (&matrices, 0),
                &before[..n],
                scratch,
            ));
        }
    }
}

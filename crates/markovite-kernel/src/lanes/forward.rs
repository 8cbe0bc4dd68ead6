//! The forward recursion: alpha = predicted x likelihood; predicted = alpha x transitions.
//!
//! Each step's rescaling is applied one step late, so that finding it overlaps with the
//! transition. It is a power of two, so it is exact and needs no logarithm.

use fearless_simd::Simd;

use super::ahead::{Ahead, Extent};
use super::panels::SumProduct;
use super::{Batch, Keep, Part, Runner, Shape, closing, copy_few, held, keep_lanes, repeats};

use crate::job::Job;
use crate::problem::Direction;
use crate::range::{FULL, MIXING_WEIGHT, TOP, lowest_nonzero, raise, raise_weight, share};
use crate::reader::{BadValue, Form};
use crate::vector::{Lanes, Row};

/// Writes predicted x likelihood x factor, raised. Returns its largest entry, or 1 if all are zero,
/// and lowers `lowest` to the nonzero predictions. The likelihoods repeat to cover the states.
/// A chain that mixes passes no `lowest`, and needs no raising.
#[inline(always)]
pub fn weigh<S: Simd>(
    predicted: &[Row],
    likelihoods: &[Row],
    factor: Lanes<S>,
    lowest: Option<&mut Lanes<S>>,
    message: &mut [Row],
) -> Lanes<S> {
    let (simd, mut top) = (factor.simd(), factor.same(1.0));
    let Some(lowest) = lowest else {
        for ((out, predicted), likelihood) in message.iter_mut().zip(predicted).zip(likelihoods) {
            let product = predicted.load(simd) * (likelihood.load(simd) * factor);
            top = top.max(product);
            out.store(product);
        }
        return top;
    };
    for first in repeats(likelihoods.len(), message.len()) {
        for ((out, predicted), likelihood) in
            message[first..].iter_mut().zip(&predicted[first..]).zip(likelihoods)
        {
            let predicted = predicted.load(simd);
            *lowest = lowest_nonzero(*lowest, predicted);
            let product = predicted * (likelihood.load(simd) * factor);
            top = top.max(product);
            out.store(raise(product, 1.0));
        }
    }
    top
}

#[inline(always)]
fn total<S: Simd>(simd: S, rows: &[Row]) -> Lanes<S> {
    let mut sum = Lanes::splat(simd, 0.0);
    for row in rows {
        sum = sum + row.load(simd);
    }
    sum
}

#[inline(always)]
fn normalise<S: Simd>(simd: S, message: &mut [Row], in_logs: bool) {
    let sum = total(simd, message).max(Lanes::splat(simd, 1.0));
    let inverse = sum.same(1.0) / sum;
    if in_logs {
        for row in message {
            row.store((row.load(simd) * inverse).ln_or_nowhere());
        }
    } else {
        for row in message {
            row.store(share(row.load(simd), sum, inverse));
        }
    }
}

impl Runner<'_> {
    pub(super) fn forward(
        &mut self,
        batch: &Batch,
        shape: &Shape,
        keep: Keep,
    ) -> Result<(), BadValue> {
        self.mover.face::<SumProduct>(Direction::Forward);
        unrolled!(self.forward_with(batch, shape, keep))
    }

    #[inline(always)]
    fn forward_with<S: Simd, const FEW: usize>(
        &mut self,
        simd: S,
        batch: &Batch,
        shape: &Shape,
        keep: Keep,
    ) -> Result<(), BadValue> {
        let (n, block) = (if FEW > 0 { FEW } else { self.states }, self.block);
        let distinct = if FEW > 0 { FEW } else { self.reader.states() };
        let mixes = self.mover.mixes && distinct == n;
        let (part, predicts) = (keep.part(), keep == Keep::Written && self.sink.job.predicts());
        let (tabled, stored) = (part.is_some(), part.is_some() && self.stores_likelihoods);
        let likelihoods =
            Part::rows(part.filter(|_| stored), &mut self.likelihoods, block, distinct);
        let messages = Part::rows(part, &mut self.messages, block, n);
        let scratch = self.scratch.take_rows((2 + if predicts { block } else { 0 }) * n);
        let (predicted, scratch) = scratch.split_at_mut(n);
        let (before, predictions) = scratch.split_at_mut(n);
        let [mut few_predicted, mut few_message] = [[Row::ZERO; FEW]; 2];
        let predicted = held(&mut few_predicted, predicted);
        let input = Ahead::new(self.reader.extent(), &shape.spans.starts, block as isize);
        let output = if keep == Keep::Written { self.sink.extent() } else { Extent::default() };
        let output = Ahead::new(output, &shape.spans.starts, block as isize);
        let start = self.problem.start.plain().iter().map(|&p| raise_weight(p) * FULL);
        let (continued, mut offset) = self.mover.enter::<S, SumProduct, FEW>(
            simd,
            (batch, shape),
            start,
            before,
            predicted,
        )?;

        let (zero, full) = (offset.same(0.0), offset.same(FULL));
        let (mut factor, mut exponent, mut lowest) = (zero.same(1.0), zero - f64::from(TOP), full);
        // The exponent, the offset, the top and the lowest, as each lane's last step left them.
        let mut ended = [zero, zero, full, full];
        for first in (0..shape.steps).step_by(block) {
            let steps = block.min(shape.steps - first);
            let likelihoods =
                &mut likelihoods[if stored { first * distinct } else { 0 }..][..steps * distinct];
            let messages = &mut messages[if tabled { first * n } else { 0 }..][..steps * n];
            let spans = shape.spans.block(first, steps);
            self.reader.likelihoods(Form::Scaled, &spans.starts, likelihoods)?;
            let (offsets, mut recent) = (self.reader.offsets(), zero);
            for (index, step) in (first..first + steps).enumerate() {
                input.fetch(step);
                output.fetch(step);
                if predicts {
                    for (kept, row) in predictions[index * n..][..n].iter_mut().zip(&*predicted) {
                        kept.store(row.load(simd));
                    }
                }
                let message = held(
                    &mut few_message,
                    &mut messages[if keep == Keep::Nothing { 0 } else { index * n }..][..n],
                );
                let top = weigh(
                    predicted,
                    &likelihoods[index * distinct..][..distinct],
                    factor,
                    if mixes { None } else { Some(&mut lowest) },
                    message,
                );
                if step == 0 {
                    // The start is not a prediction: raising it is like raising a product.
                    lowest = continued.select(lowest, full);
                }
                if mixes {
                    lowest = lowest.min(top * MIXING_WEIGHT);
                }
                recent = recent + offsets[index].load(simd);
                if let Some(ending) = shape.ending(simd, step) {
                    keep_lanes(simd, ending, message, self.outcome.last.rows_mut());
                    let now = [exponent, offset + recent, top, lowest];
                    for (kept, &now) in ended.iter_mut().zip(&now) {
                        *kept = ending.select(now, *kept);
                    }
                }
                if step + 1 < shape.steps {
                    factor = top.factor_to(TOP);
                    self.mover.upcoming = if tabled && FEW == 0 {
                        message.as_ptr().wrapping_add(2 * n).addr()
                    } else {
                        0
                    };
                    exponent = exponent + (top.exponent() - f64::from(TOP));
                    recent = recent
                        + self.mover.apply::<S, SumProduct, FEW>(
                            simd,
                            (&shape.moves, step),
                            message,
                            predicted,
                        )?;
                }
                if keep != Keep::Nothing {
                    copy_few::<S, FEW>(simd, &few_message, &mut messages[index * n..]);
                }
            }
            offset = offset + recent;
            if keep == Keep::Written {
                let written = if predicts { &mut predictions[..steps * n] } else { messages };
                let in_logs = matches!(self.sink.job, Job::LogPredict(_));
                for message in written.chunks_exact_mut(n) {
                    normalise(simd, message, in_logs);
                }
                self.sink.posteriors(self.problem, &mut self.reader, &spans, written)?;
            }
        }
        let [exponent, offset, top, mut lowest] = ended;
        let mut sum = total(simd, self.outcome.last.rows()).max(top);
        if let Some((end, closes)) = closing(self.problem, batch) {
            let (closes, mut closed) = (closes.load(simd).gt(zero), zero);
            for (row, &weight) in self.outcome.last.rows().iter().zip(end.plain()) {
                closed = row.load(simd).mul_add(zero.same(raise_weight(weight)), closed);
            }
            sum = closes.select(closed.max(zero.same(1.0)), sum);
            lowest = closes.select(lowest.min(closed), lowest);
        }
        self.outcome.ending.store(sum.ln_scaled(exponent) + offset);
        self.outcome.continuing.store(top.ln_scaled(exponent) + offset);
        self.outcome.top.store(top);
        self.outcome.lowest.store(lowest.min(top));
        Ok(())
    }
}

//! The backward recursion, which meets the stored forward messages and gives the posteriors:
//! beta = transitions x message; message = beta x likelihood.
//!
//! A lane's message is zero until the sweep reaches its last step, so it adds to no sum.

use fearless_simd::Simd;

use super::ahead::{Ahead, Extent};
use super::forward::weigh;
use super::panels::SumProduct;
use super::{Batch, Runner, Shape, copy_few, held, keep_lanes, place};

use crate::problem::Direction;
use crate::range::{FULL, TOP, raise_weight, share};
use crate::reader::{BadValue, Form};
use crate::vector::{Lanes, Row};

/// Writes the posteriors, and returns the sum of forward x backward and its inverse.
#[inline(always)]
pub fn join<S: Simd>(
    forward: &[Row],
    beta: &[Row],
    factor: Lanes<S>,
    posteriors: &mut [Row],
) -> (Lanes<S>, Lanes<S>) {
    let (simd, mut total) = (factor.simd(), factor.same(1.0));
    for ((out, forward), beta) in posteriors.iter_mut().zip(forward).zip(beta) {
        let product = forward.load(simd) * (beta.load(simd) * factor);
        total = total + product;
        out.store(product);
    }
    let inverse = total.same(1.0) / total;
    for row in posteriors {
        row.store(share(row.load(simd), total, inverse));
    }
    (total, inverse)
}

impl Runner<'_> {
    /// Unless `joined`, there are no forward tables, and only the first message is wanted.
    pub(super) fn backward(
        &mut self,
        batch: &Batch,
        shape: &Shape,
        joined: bool,
    ) -> Result<(), BadValue> {
        self.mover.face::<SumProduct>(Direction::Backward);
        unrolled!(self.backward_with(batch, shape, joined))
    }

    #[inline(always)]
    fn backward_with<S: Simd, const FEW: usize>(
        &mut self,
        simd: S,
        batch: &Batch,
        shape: &Shape,
        joined: bool,
    ) -> Result<(), BadValue> {
        let n = if FEW > 0 { FEW } else { self.states };
        let distinct = if FEW > 0 { FEW } else { self.reader.states() };
        let mixes = self.mover.mixes && distinct == n;
        let (block, counting) = (self.block, self.sink.job.counts());
        let scratch = self.scratch.take_rows((2 + 2 * block) * n);
        let ((beta, after), (posteriors, ratios)) = {
            let (vectors, blocks) = scratch.split_at_mut(2 * n);
            (vectors.split_at_mut(n), blocks.split_at_mut(block * n))
        };
        let stored = joined && self.stores_likelihoods;
        let likelihoods = if stored {
            self.likelihoods.rows_mut()
        } else {
            self.likelihoods.take_rows(block * distinct)
        };
        let (forward, message) =
            (if joined { self.messages.rows() } else { &[] }, self.outcome.first.rows_mut());
        let [mut few_beta, mut few_message] = [[Row::ZERO; FEW]; 2];
        let (beta, message) = (held(&mut few_beta, beta), held(&mut few_message, message));
        message.fill(Row::ZERO);
        let input = if stored && !counting { Extent::default() } else { self.reader.extent() };
        let input = Ahead::new(input, &shape.spans.starts, -(block as isize));
        let output = if joined { self.sink.extent() } else { Extent::default() };
        let output = Ahead::new(output, &shape.spans.starts, -(block as isize) / 2);
        let zero = Lanes::splat(simd, 0.0);
        let continued =
            place(batch, |lane| lane.after, 0.0, after).unwrap_or(Row::ZERO).load(simd).gt(zero);
        let (mut factor, mut lowest, mut unwatched) = (zero.same(1.0), zero, zero);
        let weights = self.problem.data.weights().filter(|_| counting);
        let weights = weights.map(|all| Row(batch.each_ref().map(|lane| all[lane.sequence])));

        for first in (0..shape.steps.div_ceil(block)).rev().map(|index| index * block) {
            let steps = block.min(shape.steps - first);
            let spans = shape.spans.block(first, steps);
            let likelihoods =
                &mut likelihoods[if stored { first * distinct } else { 0 }..][..steps * distinct];
            if !stored {
                self.reader.likelihoods(Form::Scaled, &spans.starts, likelihoods)?;
            }
            for index in (0..steps).rev() {
                let (step, rows) = (first + index, index * n..(index + 1) * n);
                input.fetch(step);
                output.fetch(step);
                let ending = shape.ending(simd, step);
                if let Some(ending) = ending {
                    keep_lanes(simd, ending, &after[..n], message);
                    factor = ending.select(zero.same(1.0), factor);
                    lowest = ending.select(zero.same(f64::MAX), lowest);
                }
                self.mover.upcoming = forward
                    .get(step.saturating_sub(2) * n)
                    .map_or(0, |row| std::ptr::from_ref(row).addr());
                self.mover.apply::<S, SumProduct, FEW>(
                    simd,
                    (&shape.moves, step),
                    message,
                    beta,
                )?;
                if let Some(ending) = ending {
                    for (state, row) in beta.iter_mut().enumerate() {
                        let end =
                            self.problem.end.map_or(1.0, |end| raise_weight(end.plain()[state]));
                        row.store(
                            (ending & continued.not())
                                .select(zero.same(end * FULL), row.load(simd)),
                        );
                    }
                }
                if joined {
                    let (total, inverse) = join(
                        &forward[step * n..][..n],
                        beta,
                        factor,
                        &mut posteriors[rows.clone()],
                    );
                    lowest = lowest.min(total);
                    if counting {
                        let scale = factor * inverse;
                        for (ratio, row) in ratios[rows.clone()].iter_mut().zip(&*message) {
                            ratio.store(row.load(simd) * scale);
                        }
                    }
                }
                factor = weigh(
                    beta,
                    &likelihoods[index * distinct..][..distinct],
                    factor,
                    if mixes { None } else { Some(&mut unwatched) },
                    message,
                )
                .factor_to(TOP);
            }
            if joined {
                if let Some(weights) = &weights {
                    for row in posteriors[..steps * n].iter_mut().chain(&mut ratios[..steps * n]) {
                        row.store(row.load(simd) * weights.load(simd));
                    }
                }
                if counting {
                    self.mover.count(&forward[first * n..][..steps * n], &ratios[..steps * n]);
                }
                self.sink.posteriors(
                    self.problem,
                    &mut self.reader,
                    &spans,
                    &posteriors[..steps * n],
                )?;
            }
        }
        copy_few::<S, FEW>(simd, &few_message, self.outcome.first.rows_mut());
        if joined && counting {
            let starting =
                Row(batch.each_ref().map(|lane| f64::from(lane.before.is_none()))).load(simd);
            for (count, row) in self.sink.statistics.start.iter_mut().zip(&*posteriors) {
                *count += (row.load(simd) * starting).sum();
            }
        }
        self.outcome.lowest_product.store(lowest);
        Ok(())
    }
}

//! The backward recursion, which meets the forward records and gives the posteriors.

use fearless_simd::prelude::*;

use super::counts::StayCounts;
use super::filter::normalise;
use super::sweep::{Ring, Shape, Sweep, excess};
use crate::buffer::Buffer;
use crate::range::{FULL, TRUSTED_PRODUCT};
use crate::sink::Sink;
use crate::solo::gathered::Gathered;
use crate::vector::math::power_of_two;
use crate::vector::{Oct, Vector, with_simd};

/// The backward sweep between two steps.
struct Back {
    /// For each state and age, the weight of the step just taken and of all later ones.
    message: Buffer,
    /// Of each state's first age, and what each state's stopping leads to.
    entered: Buffer,
    left: Buffer,
    total: f64,
}

impl Back {
    /// Takes the step of `record`, writes its posteriors, and returns what they were divided by.
    #[inline(always)]
    fn step<S: Simd>(
        &mut self,
        simd: S,
        shape: Shape,
        is_last: bool,
        [record, likelihoods]: [&[f64]; 2],
        posteriors: &mut [f64],
    ) -> Option<f64> {
        let (zero, groups, factor) =
            (Oct::splat(simd, 0.0), shape.ages / 8, power_of_two(-excess(self.total)));
        let mut total = zero;
        for state in 0..shape.states {
            let [stops, goes_on] = shape.hazards(state);
            let forward = &record[state * shape.ages..].as_chunks::<8>().0[..groups];
            let message = &mut self.message[state * shape.ages..].as_chunks_mut::<8>().0[..groups];
            let (left, likelihood) =
                (zero.same(self.left[state]), zero.same(likelihoods[state] * factor));
            let (mut joint, mut sum, mut older) = ([zero; 2], zero, zero);
            let hazards = stops[..groups].iter().zip(&goes_on[..groups]);
            for ((message, forward), (stop, go_on)) in
                message.iter_mut().zip(forward).zip(hazards).rev()
            {
                let (own, stop, go_on) =
                    (Oct::load(simd, message), Oct::load(simd, stop), Oct::load(simd, go_on));
                // The last stay is censored: whatever age it can reach is as good as any.
                let beta = match is_last {
                    true => (stop + go_on) * FULL,
                    false => Vector([own.0[0].slide::<1>(older.0[0])]).mul_add(go_on, stop * left),
                };
                let weighed = beta.mul_add(likelihood, zero.same(1.0));
                weighed.store(message);
                joint = [joint[1], Oct::load(simd, forward).mul_add(beta, joint[0])];
                (sum, older) = (sum + weighed, own);
            }
            (posteriors[state], total) = ((joint[0] + joint[1]).sum(), total + sum);
        }
        self.total = total.sum();
        let joint = normalise(&mut posteriors[..shape.states]);
        (joint * factor >= TRUSTED_PRODUCT).then_some(joint)
    }

    /// Readies the step before.
    #[inline(always)]
    fn turn<S: Simd>(&mut self, simd: S, shape: Shape) {
        (0..shape.states).for_each(|state| self.entered[state] = self.message[state * shape.ages]);
        Ring::<false>::carry(
            simd,
            &shape.chances.back,
            &self.entered[..shape.states],
            &mut self.left,
        );
    }
}

/// Does the sink's job, and returns the log-likelihood.
pub fn run(mut sweep: Sweep, sink: &mut Sink, mut counts: Option<&mut StayCounts>) -> Option<f64> {
    let (problem, shape, rows) = (sweep.problem, sweep.shape, sweep.rows());
    let [message, entered, left] =
        [shape.states * shape.ages, shape.padded, shape.padded].map(|len| Buffer::filled(len, 0.0));
    let (mut back, mut gathered) =
        (Back { message, entered, left, total: FULL }, Gathered::new(problem, sink));
    let repeats = problem.data.weight(sweep.sequence);
    let end = sweep.replay::<false>(sweep.origin(), rows.clone(), &mut |sweep, table| {
        for block in sweep.likelihoods.grid.blocks(table.rows.clone()).rev() {
            let likelihoods = sweep.likelihoods.from(block.start).ok()?.0.values;
            gathered.begin(&block);
            with_simd!(problem.engine.level, simd => {
                for row in block.clone().rev() {
                    let (record, is_last) = (table.record(row), row + 1 == rows.end);
                    let inputs = [record, &likelihoods[(row - block.start) * shape.states..]];
                    let share = repeats / back.step(simd, shape, is_last, inputs, gathered.row(row))?;
                    match &mut counts {
                        Some(counts) if is_last => counts.add_censored(shape, record, FULL * share),
                        Some(counts) => counts.add_stops(simd, shape, record, [&back.left, &back.entered], share),
                        None => {}
                    }
                    back.turn(simd, shape);
                }
                Some(())
            })?;
            gathered.end(&block, &mut sweep.likelihoods.reader).ok()?;
        }
        Some(())
    })?;
    Some(end.log_likelihood())
}

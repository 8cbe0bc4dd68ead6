//! Scoring, filtering and predicting.
//!
//! An old stay falls far behind all the time, so the one-sided test would always fail. Instead a
//! second message is carried along with far greater raises. While the two have the same total, the
//! raises have not mattered.

use super::sweep::Sweep;
use crate::buffer::Buffer;
use crate::job::Job;
use crate::range::NEGLIGIBLE;
use crate::sink::Sink;
use crate::solo::gathered::Gathered;
use crate::vector::math::power_of_two;
use crate::vector::{Oct, with_simd};

const GREATER_FLOOR: f64 = power_of_two(128);
const TOLERANCE: f64 = 1e-10;

/// Does the sink's job, and returns the log-likelihood.
pub fn run(mut sweep: Sweep, sink: &mut Sink) -> Option<f64> {
    let (problem, shape, job, mut front) = (sweep.problem, sweep.shape, sink.job, sweep.origin());
    let [mut next, mut twin, mut twin_next] = [(); 3].map(|()| front.record.clone());
    let (mut gathered, mut unused) = (Gathered::new(problem, sink), Buffer::new(shape.padded));
    let writes = job.table().is_some_and(|output| !output.inner);
    for block in sweep.likelihoods.grid.blocks(sweep.rows()) {
        let (likelihoods, offsets) = sweep.likelihoods.from(block.start).ok()?;
        gathered.begin(&block);
        with_simd!(problem.engine.level, simd => {
            for (row, own) in block.clone().zip(likelihoods.values.chunks_exact(shape.states)) {
                let (factor, shares) = (front.scale.next_factor::<false>(), &mut gathered.row(row)[..shape.states]);
                let total = shape.advance::<_, false>((factor, Oct::splat(simd, 1.0)), own, (&front.record, &mut next), shares);
                let raised = shape.advance::<_, false>((factor, Oct::splat(simd, GREATER_FLOOR)), own, (&twin, &mut twin_next), &mut unused);
                (total > GREATER_FLOOR && raised < total * (1.0 + TOLERANCE)).then_some(())?;
                front.scale.total = total;
                std::mem::swap(&mut front.record, &mut next);
                std::mem::swap(&mut twin, &mut twin_next);
                if writes {
                    shares.iter_mut().zip(own).filter(|_| !job.predicts()).for_each(|(share, p)| *share *= p);
                    normalise(shares);
                }
            }
            Some(())
        })?;
        front.scale.offsets.add(offsets[..block.len()].iter().sum());
        if writes {
            gathered.end(&block, &mut sweep.likelihoods.reader).ok()?;
        }
    }
    if let (Job::Filter(output), false) = (job, writes) {
        let last = inner_message(&sweep, &front.record);
        output.put(sweep.sequence * last.len(), &last);
    }
    Some(front.scale.log_likelihood())
}

/// Scales `weights` to sum to 1, and returns their sum.
#[inline(always)]
pub fn normalise(weights: &mut [f64]) -> f64 {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| {
        *weight = if *weight > NEGLIGIBLE * total { *weight / total } else { 0.0 }
    });
    total
}

/// The probabilities of the inner states that a record stands for.
fn inner_message(sweep: &Sweep, record: &[f64]) -> Vec<f64> {
    let (shape, greatest) = (sweep.shape, &sweep.stays.greatest);
    let mut inner = vec![0.0; shape.states * (1 + greatest.iter().max().unwrap_or(&0))];
    for (state, (weights, &greatest)) in record.chunks_exact(shape.ages).zip(greatest).enumerate() {
        let [stops, goes_on] = shape.hazards(state).map(<[_]>::as_flattened);
        for (at, &weight) in weights.iter().enumerate().take(greatest) {
            let [stop, go_on] =
                if at + 1 < greatest { [stops[at], goes_on[at]] } else { [0.0, 1.0] };
            inner[state] += weight * stop;
            inner[(at + 1) * shape.states + state] = weight * go_on;
        }
    }
    normalise(&mut inner);
    inner
}

//! A forward pass that can be mended. It runs in stages and remembers where each ended, so a
//! second pass from other messages stops as soon as it has forgotten the difference.

use super::forgetting::{coincide, read_message};
use super::{Batch, Keep, Lane, Part, Pass, Runner, Shape};
use crate::plan::stores_likelihoods;
use crate::range::{FULL, SEAM_TOLERANCE};
use crate::reader::BadValue;

use crate::vector::{LANES, Row};

pub struct Stage {
    /// Each lane's last message.
    messages: Vec<f64>,
    /// Each lane's share of the log-likelihood; NaN if that is not trusted.
    logs: Row,
}

impl Runner<'_> {
    /// The forward part of a job. Later calls must have the same pieces.
    pub fn run_stages(&mut self, batch: &Batch) -> Result<(), BadValue> {
        let (job, n, steps) = (self.sink.job, self.states, Shape::of(batch).steps);
        // Long enough that copying the messages is a small part of a stage.
        let size = (512 / n).clamp(12, 64).next_multiple_of(self.block);
        if self.stages.is_empty() {
            self.stores_likelihoods = stores_likelihoods(self.problem, steps);
        }
        let mut message = vec![0.0; n];
        for (index, first) in (0..steps).step_by(size).enumerate() {
            let known = index < self.stages.len();
            let mut stages = std::mem::take(&mut self.stages);
            let part = std::array::from_fn(|lane| {
                let Lane { sequence, start, len, before, .. } = batch[lane];
                let before = if index == 0 {
                    before
                } else {
                    Some(&stages[index - 1].messages[lane * n..][..n])
                };
                Lane {
                    sequence,
                    start: start + first,
                    len: len.saturating_sub(first).min(size),
                    before,
                    after: None,
                }
            });
            if job.looks_back() {
                self.advance(
                    &part,
                    &Shape::of(&part),
                    Keep::Tables(Part { skipped: first, steps }),
                )?;
            } else {
                self.run(&part, Pass::Whole)?;
            }
            self.mended += if known { size } else { 0 };
            if !known {
                stages.push(Stage { messages: vec![0.0; LANES * n], logs: Row::ZERO });
            }
            let (stage, outcome, mut settled) = (&mut stages[index], &self.outcome, known);
            for (lane, kept) in stage
                .messages
                .chunks_exact_mut(n)
                .enumerate()
                .filter(|(lane, _)| batch[*lane].len > first)
            {
                let continues = batch[lane].len > first + size || batch[lane].after.is_some();
                let log =
                    if continues { outcome.continuing.0[lane] } else { outcome.ending.0[lane] };
                let trusted = job.looks_back()
                    || job.maximises()
                    || outcome.passes_one_sided(lane, continues);
                stage.logs.0[lane] = if trusted { log } else { f64::NAN };
                read_message(job, outcome.last.rows(), lane, &mut message);
                // What the next stage started from stays, so that differences cannot add up.
                if !known || !coincide(job, &message, kept, SEAM_TOLERANCE) {
                    kept.copy_from_slice(&message);
                    settled = false;
                }
            }
            self.stages = stages;
            if settled {
                break;
            }
        }
        let outcome = &mut self.outcome;
        for (index, lane) in batch.iter().enumerate().filter(|(_, lane)| lane.len > 0) {
            let own = &self.stages[..lane.len.div_ceil(size)];
            outcome.ending.0[index] = own.iter().map(|stage| stage.logs.0[index]).sum();
            let last = &own[own.len() - 1].messages[index * n..];
            outcome
                .last
                .rows_mut()
                .iter_mut()
                .zip(last)
                .for_each(|(row, &value)| row.0[index] = value);
        }
        // The stages' tests have spoken through the logarithms.
        (outcome.continuing, outcome.top, outcome.lowest) =
            (outcome.ending, Row([FULL; LANES]), Row([FULL; LANES]));
        outcome.lowest_product = Row([f64::MAX; LANES]);
        Ok(())
    }
}

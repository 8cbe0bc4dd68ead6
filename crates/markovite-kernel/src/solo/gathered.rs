//! A sweep's rows, on their way to the sink a block at a time.

use std::ops::Range;

use super::stream::spans;
use super::walker::{Step, Stop};
use crate::buffer::Buffer;
use crate::problem::Problem;
use crate::reader::Reader;
use crate::sink::Sink;
use crate::vector::transpose::gather;
use crate::vector::{LANES, with_simd};

/// The rows of the block in hand.
pub struct Gathered<'a, 's> {
    problem: &'a Problem<'a>,
    sink: &'a mut Sink<'s>,
    padded: usize,
    first: usize,
    flat: Buffer,
    rows: Buffer,
}

impl<'a, 's> Gathered<'a, 's> {
    pub fn new(problem: &'a Problem<'a>, sink: &'a mut Sink<'s>) -> Self {
        let [flat, rows] = Default::default();
        Self { problem, sink, padded: problem.states().next_multiple_of(8), first: 0, flat, rows }
    }

    pub fn begin(&mut self, block: &Range<usize>) {
        self.first = block.start;
        self.flat.resize(block.len().next_multiple_of(LANES) * self.padded)
            [block.len() * self.padded..]
            .fill(0.0);
    }

    #[inline(always)]
    pub fn place(&mut self, step: &Step) -> &mut [f64] {
        let padded = step.predicted.values.len();
        &mut self.flat[(step.row - self.first) * padded..][..padded]
    }

    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [f64] {
        &mut self.flat[(row - self.first) * self.padded..][..self.padded]
    }

    pub fn end(&mut self, block: &Range<usize>, reader: &mut Reader) -> Result<(), Stop> {
        let ((spans, steps), states, data) =
            (spans(block), self.problem.states(), self.problem.data);
        if self.sink.job.counts() && data.weights().is_some() {
            let repeats = data.weight(data.locate(block.start).0);
            self.flat.iter_mut().for_each(|share| *share *= repeats);
        }
        let rows = self.rows.take_rows(steps * states);
        with_simd!(reader.level, simd => {
            for (step, rows) in rows.chunks_exact_mut(states).enumerate() {
                gather(simd, &self.flat, &std::array::from_fn(|lane| (lane * steps + step) * self.padded), rows);
            }
        });
        if self.sink.job.counts() && data.locate(block.start).1 == 0 {
            self.sink
                .statistics
                .start
                .iter_mut()
                .zip(&self.flat[..])
                .for_each(|(count, share)| *count += share);
        }
        Ok(self.sink.posteriors(self.problem, reader, &spans, rows)?)
    }
}

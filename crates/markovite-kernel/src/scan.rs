//! Work in which no step waits for another, such as that on a finished table of messages.

use std::ops::Range;

use super::buffer::Buffer;
use super::lanes::{Panels, SumProduct};
use super::problem::{Direction, Problem};
use super::reader::{Form, Reader};
use super::sink::Spans;
use super::vector::transpose::{gather, scatter};
use super::vector::{LANES, Row, with_simd};
use crate::Transitions;

/// Consecutive rows of the data as a block, in which each lane has a stretch of them.
pub struct Scan<'a> {
    problem: Problem<'a>,
    reader: Reader<'a>,
    rows: Range<usize>,
    steps: usize,
    staging: Buffer,
}

impl<'a> Scan<'a> {
    pub fn new(problem: &Problem<'a>) -> Self {
        let reader = Reader::emissions(problem);
        Self { problem: *problem, reader, rows: 0..0, steps: 0, staging: Buffer::default() }
    }

    /// How many rows make a block that stays in the first cache, with `width` numbers for each.
    pub fn block_rows(width: usize) -> usize {
        LANES * (64 / width).clamp(1, 16)
    }

    /// How many rows are worth a thread's while: a number of such blocks.
    pub fn task_rows(width: usize) -> usize {
        Self::block_rows(width) * (2048 / width.max(64)).max(1)
    }

    /// Turns to these rows, and returns how many each lane has.
    pub fn seek(&mut self, rows: Range<usize>) -> usize {
        (self.steps, self.rows) = (rows.len().div_ceil(LANES), rows);
        self.steps
    }

    /// Fills `logs` with a row of log-likelihoods for each step and state. Returns what each step's
    /// leave out, unless there is a [`Problem::fault`].
    pub fn logs(&mut self, logs: &mut [Row]) -> Option<&[Row]> {
        let spans = Spans::consecutive(self.rows.start, self.rows.len(), self.steps);
        self.reader.likelihoods(Form::Logs, &spans.starts, logs).ok()?;
        Some(self.reader.offsets())
    }

    /// The same, but with a run of numbers for each row, and without what they leave out.
    pub fn flat_logs(&mut self, logs: &mut [f64]) -> Option<()> {
        let mut block = Buffer::of_rows(self.steps * self.reader.states());
        self.logs(block.rows_mut())?;
        self.store(block.rows(), logs);
        Some(())
    }

    /// The step and the lane of each row that begins a sequence, and the row.
    pub fn firsts(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        let (data, Range { start, end }) = (self.problem.data, self.rows.clone());
        let firsts = (data.locate(start).0..data.sequences()).map(|at| data.sequence(at).start);
        let own = firsts.skip_while(move |&row| row < start).take_while(move |&row| row < end);
        own.map(move |row| ((row - start) % self.steps, (row - start) / self.steps, row))
    }

    /// Fills `block` from the start of `table`, which has `width` numbers for each step. A lane may
    /// read on into the next one's rows. Past the table's end are zeros.
    pub fn load(&mut self, table: &[f64], width: usize, block: &mut [Row]) {
        let starts: [_; LANES] = std::array::from_fn(|lane| lane * self.steps * width);
        let needed = starts[LANES - 1] + block.len();
        if table.len() < needed {
            let (own, rest) = self.staging.resize(needed).split_at_mut(table.len());
            own.copy_from_slice(table);
            rest.fill(0.0);
        }
        let table = if table.len() < needed { &self.staging } else { table };
        with_simd!(self.reader.level, simd => gather(simd, table, &starts, block));
    }

    /// The inverse of [`Self::load`], as far as `table` goes.
    pub fn store(&mut self, block: &[Row], table: &mut [f64]) {
        let whole = LANES * block.len();
        let target = if table.len() < whole { self.staging.resize(whole) } else { &mut *table };
        with_simd!(self.reader.level, simd => scatter(simd, block, target));
        if table.len() < whole {
            table.copy_from_slice(&self.staging[..table.len()]);
        }
    }

    /// Sends each message of `input` through the transitions. A weight below 2^-480 counts as that.
    pub fn carry(&self, moves: &Transitions, way: Direction, input: &[Row], output: &mut [Row]) {
        let (panels, states) = (Panels::of::<SumProduct>(moves, way), moves.states());
        with_simd!(self.reader.level, simd => {
            for (input, output) in input.chunks_exact(states).zip(output.chunks_exact_mut(states)) {
                panels.apply::<_, SumProduct>(simd, input, output, 0);
            }
        });
    }
}

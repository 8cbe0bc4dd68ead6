//! A sweep from one end of a sequence towards its middle, which can be replayed in reverse.
//! It keeps a checkpoint for each chunk and a table for one, so its memory is bounded.

use std::ops::Range;

use fearless_simd::Simd;

use super::walker::{Arithmetic, Front, Step, Stop, Visitor, Walker};
use crate::buffer::Buffer;
use crate::plan::TABLE_BYTES;
use crate::problem::{Direction, Problem};

/// The records of a chunk's steps, in the order of the sweep.
pub struct Table<'a> {
    pub states: usize,
    /// The row of the first record.
    origin: usize,
    pub records: &'a mut [f64],
}

impl Table<'_> {
    #[inline(always)]
    pub fn index(&self, row: usize) -> usize {
        row.abs_diff(self.origin)
    }
}

/// Fills a table, if there is one. The flag asks for the one-sided test.
pub struct Record<'a>(pub Option<Table<'a>>, pub bool);

impl<A: Arithmetic> Visitor<A> for Record<'_> {
    fn one_sided(&self) -> bool {
        self.1
    }

    #[inline(always)]
    fn weighed<S: Simd>(&mut self, simd: S, step: &Step) -> Result<(), Stop> {
        if let Some(table) = &mut self.0 {
            A::record(simd, table.states, step, table.index(step.row), table.records);
        }
        Ok(())
    }
}

pub struct Half<'a, A> {
    pub walker: Walker<'a, A>,
    pub rows: Range<usize>,
    /// At the middle of the sequence.
    pub front: Front,
    /// Each chunk but the last, with the front that entered it.
    checkpoints: Vec<(Range<usize>, Front)>,
    /// The chunk that `records` holds.
    chunk: Range<usize>,
    records: Buffer,
}

impl<'a, A: Arithmetic> Half<'a, A> {
    pub fn sweep(
        problem: &'a Problem<'a>,
        sequence: usize,
        direction: Direction,
        rows: Range<usize>,
        replayed: bool,
    ) -> Result<Self, Stop> {
        let (walker, front) =
            (Walker::new(problem, sequence, rows.clone()), Front::new::<A>(problem, direction));
        let mut half = Self {
            walker,
            front,
            checkpoints: Vec::new(),
            chunk: rows.clone(),
            rows,
            records: Buffer::default(),
        };
        if !replayed {
            half.walker.walk(&mut half.front, half.rows.clone(), &mut Record(None, true))?;
            return Ok(half);
        }
        let size =
            (TABLE_BYTES / (8 * A::record_size(problem.states()))).max(half.rows.len().isqrt());
        // The odd chunk comes first, since the last is the one that is not swept twice.
        while half.chunk.len() > size {
            let (len, rest) = ((half.chunk.len() - 1) % size + 1, half.chunk.clone());
            let chunk;
            (chunk, half.chunk) = match direction {
                Direction::Forward => (rest.start..rest.start + len, rest.start + len..rest.end),
                Direction::Backward => (rest.end - len..rest.end, rest.start..rest.end - len),
            };
            half.checkpoints.push((chunk.clone(), half.front.clone()));
            half.walker.walk(&mut half.front, chunk, &mut Record(None, false))?;
        }
        let table = table::<A>(problem, direction, &half.chunk, &mut half.records);
        half.walker.walk(&mut half.front, half.chunk.clone(), &mut Record(Some(table), false))?;
        Ok(half)
    }

    /// The row next to the middle.
    pub fn innermost(&self) -> usize {
        if self.front.direction == Direction::Forward { self.rows.end - 1 } else { self.rows.start }
    }

    /// Shows `visit` each chunk and its table, from the middle outwards.
    pub fn replay(
        mut self,
        mut visit: impl FnMut(&mut Walker<'a, A>, Range<usize>, Table) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let (problem, direction) = (self.walker.problem, self.front.direction);
        visit(
            &mut self.walker,
            self.chunk.clone(),
            table::<A>(problem, direction, &self.chunk, &mut self.records),
        )?;
        while let Some((chunk, mut front)) = self.checkpoints.pop() {
            let recording = Some(table::<A>(problem, direction, &chunk, &mut self.records));
            self.walker.walk(&mut front, chunk.clone(), &mut Record(recording, false))?;
            visit(
                &mut self.walker,
                chunk.clone(),
                table::<A>(problem, direction, &chunk, &mut self.records),
            )?;
        }
        Ok(())
    }
}

fn table<'t, A: Arithmetic>(
    problem: &Problem,
    direction: Direction,
    chunk: &Range<usize>,
    records: &'t mut Buffer,
) -> Table<'t> {
    let origin = if direction == Direction::Forward { chunk.start } else { chunk.end - 1 };
    let states = problem.states();
    // Viterbi's packed records are written in whole vectors, which may stick out.
    Table { states, origin, records: records.resize(chunk.len() * A::record_size(states) + 2) }
}

//! One sequence's likelihoods, a step at a time. They are computed a block at a time, by the same
//! code as for lanes: sixteen consecutive stretches of the block stand in for sixteen pieces.

use std::ops::Range;

use super::terms::{Planes, View};
use crate::buffer::Buffer;
use crate::reader::{BadValue, Form, Reader};
use crate::sink::Spans;
use crate::vector::transpose::scatter;
use crate::vector::{LANES, with_simd};

/// The numbers in a block, unless the states are so many that a step for each lane is more.
const BLOCK_NUMBERS: usize = 2048;

/// Blocks of consecutive rows.
#[derive(Clone)]
pub struct Grid {
    rows: Range<usize>,
    size: usize,
}

impl Grid {
    pub fn new(rows: Range<usize>, width: usize) -> Self {
        Self { rows, size: LANES * (BLOCK_NUMBERS / LANES / width).max(1) }
    }

    /// The block that holds `row`.
    pub fn block(&self, row: usize) -> Range<usize> {
        let first = row - (row - self.rows.start) % self.size;
        first..self.rows.end.min(first + self.size)
    }

    /// The blocks that make up `rows`, trimmed to them.
    pub fn blocks(
        &self,
        rows: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = Range<usize>> + use<> {
        let (origin, size) = (self.rows.start, self.size);
        let indices = (rows.start - origin) / size..(rows.end - origin).div_ceil(size);
        indices.map(move |index| {
            rows.start.max(origin + index * size)..rows.end.min(origin + (index + 1) * size)
        })
    }
}

/// How the lanes share a block.
pub fn spans(block: &Range<usize>) -> (Spans, usize) {
    let steps = block.len().div_ceil(LANES);
    (Spans::consecutive(block.start, block.len(), steps), steps)
}

pub struct Stream<'a> {
    pub reader: Reader<'a>,
    pub grid: Grid,
    form: Form,
    width: usize,
    held: Range<usize>,
    rows: Buffer,
    /// A run of `width` numbers for each step, and a vector's worth of finite ones after them.
    flat: Planes,
    offsets: Buffer,
}

impl<'a> Stream<'a> {
    pub fn new(reader: Reader<'a>, form: Form, rows: Range<usize>) -> Self {
        let (width, [buffer, offsets]) = (reader.states(), Default::default());
        let grid = Grid::new(rows, width);
        Self {
            reader,
            grid,
            form,
            width,
            held: 0..0,
            rows: buffer,
            flat: Planes::default(),
            offsets,
        }
    }

    /// The likelihoods and the offsets from `row` to the end of its block.
    #[inline(always)]
    pub fn from(&mut self, row: usize) -> Result<(View<'_>, &[f64]), BadValue> {
        if !self.held.contains(&row) {
            self.fill(self.grid.block(row))?;
        }
        let index = row - self.held.start;
        Ok((self.flat.view().skip(index * self.width), &self.offsets[index..]))
    }

    #[inline(never)]
    fn fill(&mut self, block: Range<usize>) -> Result<(), BadValue> {
        let ((spans, steps), level) = (spans(&block), self.reader.level);
        let rows = self.rows.take_rows(steps * self.width);
        self.reader.likelihoods(self.form, &spans.starts, rows)?;
        let flat = self.flat.values.resize(LANES * rows.len() + 8);
        flat[LANES * rows.len()..].fill(0.0);
        with_simd!(level, simd => {
            for (rows, flat) in [(&*rows, flat), (self.reader.offsets(), self.offsets.resize(LANES * steps))] {
                scatter(simd, rows, flat);
            }
        });
        if self.form == Form::Split {
            self.flat.split_logs(level);
        }
        self.held = block;
        Ok(())
    }
}

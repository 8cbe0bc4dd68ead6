//! Aligned scratch memory that each thread reuses: fresh pages cost more than the work on them.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use super::vector::{LANES, Row};

/// The most numbers that a thread keeps between calls.
const RETAINED: usize = (96 << 20) / size_of::<f64>();
/// Room to reach a cache line's start.
const SLACK: usize = 8;

struct Pool {
    /// Entry k holds allocations with room for 2^k numbers.
    classes: [Vec<Vec<f64>>; usize::BITS as usize],
    held: usize,
}

thread_local! {
    static POOL: RefCell<Pool> =
        const { RefCell::new(Pool { classes: [const { Vec::new() }; usize::BITS as usize], held: 0 }) };
}

/// Numbers that start on a cache line. Their first values are arbitrary.
#[derive(Debug, Default)]
pub struct Buffer {
    memory: Vec<f64>,
    start: usize,
    len: usize,
}

impl Buffer {
    pub fn new(len: usize) -> Self {
        let room = len.max(LANES).next_power_of_two();
        let reused = POOL.with_borrow_mut(|pool| {
            pool.classes[room.ilog2() as usize].pop().inspect(|_| pool.held -= room)
        });
        let memory = reused.unwrap_or_else(|| crate::pages::zeros(room + SLACK));
        let start = memory.as_ptr().addr().wrapping_neg() % align_of::<Row>() / size_of::<f64>();
        Self { memory, start, len }
    }

    pub fn filled(len: usize, value: f64) -> Self {
        let mut buffer = Self::new(len);
        buffer.fill(value);
        buffer
    }

    pub fn of_rows(rows: usize) -> Self {
        Self::new(rows * LANES)
    }

    /// Makes room for `len` numbers. The contents are then arbitrary.
    #[inline]
    pub fn resize(&mut self, len: usize) -> &mut Self {
        if self.start + len > self.memory.len() {
            *self = Self::new(len);
        }
        self.len = len;
        self
    }

    #[inline(always)]
    pub fn rows(&self) -> &[Row] {
        bytemuck::cast_slice(self)
    }

    #[inline(always)]
    pub fn rows_mut(&mut self) -> &mut [Row] {
        bytemuck::cast_slice_mut(self)
    }

    /// Room for this many rows, with arbitrary contents.
    #[inline(always)]
    pub fn take_rows(&mut self, rows: usize) -> &mut [Row] {
        self.resize(rows * LANES).rows_mut()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let Some(room) = self.memory.len().checked_sub(SLACK) else { return };
        // While a thread ends its pool may be gone, and the memory is simply freed.
        let _ = POOL.try_with(|pool| {
            let mut pool = pool.borrow_mut();
            if room > RETAINED {
                return;
            }
            if pool.held + room > RETAINED {
                // What is in use now is likelier to be asked for again than what was before.
                pool.classes.iter_mut().for_each(Vec::clear);
                pool.held = 0;
            }
            pool.held += room;
            pool.classes[room.ilog2() as usize].push(std::mem::take(&mut self.memory));
        });
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.len);
        copy.copy_from_slice(self);
        copy
    }
}

impl Deref for Buffer {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.memory[self.start..self.start + self.len]
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.memory[self.start..self.start + self.len]
    }
}

//! Fetching the caller's arrays before the lanes reach them.
//!
//! Sixteen short runs are too irregular for the processor to foresee, and asking for a block at
//! once would stall it. So each step of a recursion asks for one later step.

use crate::vector::{LANES, prefetch};

const LINE: usize = 64;

/// An array with a row for each step: its address, and the bytes in a row.
#[derive(Clone, Copy, Default)]
pub struct Extent(pub usize, pub usize);

pub struct Ahead {
    runs: [usize; LANES],
    stride: usize,
}

impl Ahead {
    /// Stays `lead` steps from the lanes that begin at `starts`.
    #[inline(always)]
    pub fn new(Extent(address, stride): Extent, starts: &[usize; LANES], lead: isize) -> Self {
        let mut runs = [address.wrapping_add_signed(lead * stride as isize); LANES];
        for (run, start) in runs.iter_mut().zip(starts) {
            *run = run.wrapping_add(start * stride);
        }
        Self { runs, stride }
    }

    #[inline(always)]
    pub fn fetch(&self, step: usize) {
        if self.stride == 0 {
            return;
        }
        let mut line = (step * self.stride + LINE - 1) & !(LINE - 1);
        while line < (step + 1) * self.stride {
            for run in &self.runs {
                prefetch(std::ptr::without_provenance::<u8>(run.wrapping_add(line)));
            }
            line += LINE;
        }
    }
}

//! Some of a block's observations, packed into lanes of their own because they cost far more than
//! the others.

use crate::kernel::{Buffer, LANES, Row};

/// The step and the lane of each.
pub(super) struct Places(pub Vec<(usize, usize)>);

impl Places {
    /// The steps that they fill.
    pub fn steps(&self) -> usize {
        self.0.len().div_ceil(LANES)
    }

    /// Their part of a block that has `width` rows for each step.
    pub fn pack(&self, block: &[Row], width: usize, padding: f64) -> Buffer {
        let mut packed = Buffer::filled(self.steps() * width * LANES, padding);
        for (places, rows) in self.0.chunks(LANES).zip(packed.rows_mut().chunks_exact_mut(width)) {
            for (at, &(step, lane)) in places.iter().enumerate() {
                rows.iter_mut()
                    .zip(&block[step * width..])
                    .for_each(|(to, from)| to.0[at] = from.0[lane % LANES]);
            }
        }
        packed
    }

    /// The inverse of [`Self::pack`].
    pub fn unpack(&self, packed: &[Row], width: usize, block: &mut [Row]) {
        for (places, rows) in self.0.chunks(LANES).zip(packed.chunks_exact(width)) {
            for (at, &(step, lane)) in places.iter().enumerate() {
                block[step * width..]
                    .iter_mut()
                    .zip(rows)
                    .for_each(|(to, from)| to.0[lane % LANES] = from.0[at]);
            }
        }
    }
}

//! Tables with a row for each count, to and from the blocks that compute or settle them.

use std::ops::Range;

use crate::kernel::{LANES, Row};

/// The counts below this are in a table, unless it has been widened.
pub(super) const TABULATED: usize = 256;

/// Successive counts as a block, and at least one lane after them that is missing.
pub(super) fn counts_block(counts: Range<usize>) -> Vec<Row> {
    let count = |at: usize| if at < counts.len() { (counts.start + at) as f64 } else { f64::NAN };
    (0..counts.len() / LANES + 1)
        .map(|step| Row(std::array::from_fn(|lane| count(step * LANES + lane))))
        .collect()
}

/// The table of the first `counts` lanes of a block that has a row for each step and state.
pub(super) fn by_count(block: &[Row], states: usize, counts: usize) -> Vec<f64> {
    let mut table = vec![0.0; counts * states];
    for (count, entries) in table.chunks_exact_mut(states).enumerate() {
        let rows = &block[count / LANES * states..];
        entries.iter_mut().zip(rows).for_each(|(entry, row)| *entry = row.0[count % LANES]);
    }
    table
}

/// The reverse of [`by_count`], as far as the last tally that is not zero.
pub(super) fn by_lane(tallies: &[f64], states: usize) -> Vec<Row> {
    let Some(last) = tallies.iter().rposition(|&tally| tally != 0.0) else { return Vec::new() };
    let mut block = vec![Row::ZERO; (last / states / LANES + 1) * states];
    for (count, entries) in tallies[..=last].chunks(states).enumerate() {
        let rows = block[count / LANES * states..].iter_mut();
        rows.zip(entries).for_each(|(row, &tally)| row.0[count % LANES] = tally);
    }
    block
}

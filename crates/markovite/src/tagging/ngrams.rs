//! A tagger's transitions: each history's counts, interpolated with those of its shorter ones.

use crate::fit::normalise;
use crate::form::{Histories, Table};
use crate::{Data, UNLABELLED};

/// How many counts the shorter history is worth, for each distinct tag that followed the longer one
/// (after Witten and Bell).
const BACKING: f64 = 5.0;

/// Makes `counts` a distribution, drawn towards `shorter`.
fn interpolate(counts: &mut [f64], shorter: &[f64]) {
    let weight = BACKING * counts.iter().filter(|&&count| count > 0.0).count().max(1) as f64;
    counts.iter_mut().zip(shorter).for_each(|(count, p)| *count += weight * p);
    normalise(counts);
}

/// The start and the table. A run of tags that includes an unlabelled step is not counted.
pub(super) fn estimate(
    data: &Data,
    labels: &[u32],
    states: usize,
    order: usize,
) -> (Vec<f64>, Table) {
    let (histories, width) = (Histories::new(states, order), states + 1);
    // After each history anywhere in a sentence, and at its beginning.
    let mut anywhere = Table { states, width, cells: vec![0.0; histories.count() * width] };
    let (mut opening, mut overall, mut start) =
        (anywhere.clone(), vec![1.0; width], vec![0.0; states]);
    for sequence in 0..data.sequences() {
        let (tags, weight) = (&labels[data.sequence(sequence)], data.weight(sequence));
        let outcomes = tags.iter().copied().chain([states as u32]).enumerate();
        for (at, next) in outcomes.filter(|outcome| outcome.1 != UNLABELLED) {
            let next = next as usize;
            overall[next] += weight;
            if at == 0 {
                start[next] += weight;
            }
            for length in (1..=order.min(at)).take_while(|length| tags[at - length] != UNLABELLED) {
                let history = tags[at - length..at]
                    .iter()
                    .fold(0, |index, &tag| index * states + tag as usize + 1)
                    - 1;
                anywhere.cells[history * width + next] += weight;
                opening.cells[history * width + next] += if length == at { weight } else { 0.0 };
            }
        }
    }
    normalise(&mut overall);
    interpolate(&mut start, &overall);
    for length in 1..=order {
        let (own, shorter) = (histories.of_length(length), histories.of_length(length - 1));
        let (earlier, rows) = anywhere.cells.split_at_mut(own.start * width);
        for (digits, row) in rows.chunks_exact_mut(width).take(own.len()).enumerate() {
            let latest = shorter.start + digits % shorter.len();
            interpolate(row, if length == 1 { &overall } else { &earlier[latest * width..] });
        }
    }
    let short = histories.of_length(order).start;
    for (row, counts) in anywhere.rows_mut().zip(opening.rows_mut()).take(short) {
        interpolate(counts, row);
        row.copy_from_slice(counts);
    }
    (start, anywhere)
}

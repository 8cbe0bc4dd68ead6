//! The best path, a stay at a time from the last back.

use super::sweep::Sweep;
use crate::sink::Sink;

/// The index of the first of the largest of `scores`.
fn first_largest(scores: impl Iterator<Item = f64>) -> usize {
    let larger = |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
    scores.enumerate().fold((0, f64::NEG_INFINITY), larger).0
}

/// Writes the path, and returns its log-probability.
pub fn decode(mut sweep: Sweep, sink: &mut Sink) -> Option<f64> {
    let (shape, rows) = (sweep.shape, sweep.rows());
    // The stay in hand, and its first row.
    let (mut state, mut first) = (0, rows.end);
    let end = sweep.replay::<true>(sweep.origin(), rows.clone(), &mut |_, table| {
        while first > table.rows.start {
            let record = table.record(first - 1);
            let age = if first == rows.end {
                let best = first_largest(record[..shape.states * shape.ages].iter().copied());
                state = best / shape.ages;
                best % shape.ages
            } else {
                let moves = &shape.chances.back[state * shape.padded..];
                state = first_largest(
                    shape.exits(record).iter().zip(moves).map(|(exit, log)| exit + log),
                );
                let stops = shape.hazards(state)[0].as_flattened();
                first_largest(
                    record[state * shape.ages..].iter().zip(stops).map(|(score, log)| score + log),
                )
            };
            first -= age + 1;
            sink.path(first, age + 1, |path| path.fill(state));
        }
        Some(())
    })?;
    Some(end.total + end.offsets.value())
}

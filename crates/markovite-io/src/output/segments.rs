//! Finding the runs of one state in a path.

use std::ops::Range;

use markovite::Engine;

use crate::answer::changes;
use crate::{Answer, Observations, Result, parallel};

/// The steps that a thread searches at a time.
const PIECE: usize = 1 << 15;
/// The fewest segments that are handed on together.
const ENOUGH: usize = 1 << 14;

/// A stretch of one sequence in one state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Segment {
    /// Which sequence.
    pub sequence: usize,
    /// Its steps, counted through all sequences.
    pub steps: Range<usize>,
    /// The position of its first step within the sequence.
    pub position: usize,
    /// Its state.
    pub state: usize,
}

/// The longest stretches of `path` that stay in one state and one sequence.
pub fn segments(
    observations: &Observations,
    path: &[usize],
    engine: Engine,
) -> Result<Vec<Segment>> {
    let (mut all, changes) =
        (Vec::new(), |steps: Range<usize>| Ok(changes(&path[steps.clone()], steps.start)));
    search(observations, &changes, engine, &mut |some| {
        all.extend_from_slice(some);
        Ok(())
    })?;
    Ok(all)
}

/// Calls `visit` with those of an answer's path, some at a time, in order.
pub fn each_segments(
    observations: &Observations,
    path: &Answer,
    engine: Engine,
    mut visit: impl FnMut(&[Segment]) -> Result<()>,
) -> Result<()> {
    search(observations, &|steps| path.changes(steps), engine, &mut visit)
}

/// See [`Answer::changes`].
type Changes<'a> = &'a (dyn Fn(Range<usize>) -> Result<Vec<(usize, usize)>> + Sync);

fn search(
    observations: &Observations,
    changes: Changes,
    engine: Engine,
    visit: &mut dyn FnMut(&[Segment]) -> Result<()>,
) -> Result<()> {
    let (bounds, steps) = (&observations.sequence_starts, observations.steps());
    let (mut found, mut sequence, group) = (Vec::<Segment>::new(), 0, 8 * PIECE * engine.threads());
    for first in (0..steps).step_by(group) {
        let pieces = (first..steps.min(first + group)).step_by(PIECE);
        let piece = |first: usize| first..steps.min(first + PIECE);
        for (first, changes) in
            pieces.clone().zip(parallel::try_map(engine, pieces, |first| changes(piece(first)))?)
        {
            let ends = changes[1..].iter().map(|&(step, _)| step).chain([piece(first).end]);
            for (&(mut start, state), end) in changes.iter().zip(ends) {
                while start < end {
                    sequence += usize::from(start == bounds[sequence + 1]);
                    let steps = start..end.min(bounds[sequence + 1]);
                    start = steps.end;
                    extend(
                        &mut found,
                        Segment {
                            sequence,
                            position: steps.start - bounds[sequence],
                            steps,
                            state,
                        },
                    );
                }
            }
            if found.len() > ENOUGH {
                // The last may go on.
                let last = found.len() - 1;
                visit(&found[..last])?;
                found.drain(..last);
            }
        }
    }
    visit(&found)
}

/// Adds `next`, which follows the last. Returns true if it only made that longer.
pub(super) fn extend(found: &mut Vec<Segment>, next: Segment) -> bool {
    match found.last_mut() {
        Some(last) if (last.sequence, last.state) == (next.sequence, next.state) => {
            last.steps.end = next.steps.end;
            true
        }
        _ => {
            found.push(next);
            false
        }
    }
}

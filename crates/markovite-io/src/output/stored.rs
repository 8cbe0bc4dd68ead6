//! Writing the answers for observations that are not in memory.

use super::segments::{SegmentTable, changes};
use super::steps::{Copier, header};
use super::{Csv, Segment, Sink};
use crate::observations::stored::{Run, Stored};
use crate::table::{locate, running_totals};
use crate::{Observations, Place, Result, StoredAnswer};

/// The steps of a path that are searched for segments at a time.
const PIECE: usize = 1 << 17;

/// Some rows of stored observations, read again.
pub struct Batch<'a> {
    /// The rows, as observations of their own, whose steps count from 0.
    pub observations: &'a Observations,
    copier: &'a Copier,
    file: usize,
    runs: &'a [Run],
}

impl Batch<'_> {
    /// The state at each of its steps.
    pub fn path(&self, answer: &StoredAnswer) -> Result<Vec<u16>> {
        let mut path = Vec::with_capacity(self.observations.steps());
        for runs in self.runs.chunk_by(|a, b| a.steps().end == b.start) {
            answer.states(runs[0].start..runs[runs.len() - 1].steps().end, &mut path)?;
        }
        Ok(path)
    }

    /// Finds the place of each of its steps among all of the data's.
    pub fn whole_steps(&self) -> impl Fn(usize) -> usize + Sync {
        let starts = running_totals(self.runs.iter().map(|run| run.len));
        move |step| {
            let (run, within) = locate(&starts, step);
            self.runs[run].start + within
        }
    }

    /// Writes its rows as [`super::write_steps`] does, below [`Observations::write_header`].
    pub fn write(&self, sink: &mut Sink, fill: impl Fn(usize, &mut Csv) + Sync) -> Result<()> {
        let step_of = self.observations.steps_by_row();
        self.copier.copy(
            (self.observations, 0),
            self.file,
            |row, csv| fill(step_of(row), csv),
            |engine, blocks, copy| sink.put_blocks(engine, blocks, copy),
        )
    }
}

impl Observations {
    fn storage(&self) -> Result<&Stored> {
        self.stored.as_ref().ok_or_else(|| Place::default().error("the data is in memory"))
    }

    /// Writes the names of the input's columns, and then `added`.
    pub fn write_header(&self, sink: &mut Sink, added: &[String]) -> Result<()> {
        sink.put(header(self, added).as_bytes())
    }

    /// Reads stored observations again, in the order of their rows.
    pub fn each_batch(&self, mut visit: impl FnMut(Batch) -> Result<()>) -> Result<()> {
        let copier = &Copier::new(&self.inputs);
        self.storage()?.each_batch(|observations, file, runs| {
            visit(Batch { observations, copier, file, runs })
        })
    }

    /// Calls `visit` with the segments of a stored path, some at a time, in order.
    pub fn each_segments(
        &self,
        path: &StoredAnswer,
        mut visit: impl FnMut(&[Segment]) -> Result<()>,
    ) -> Result<()> {
        let mut found = Vec::new();
        let mut window = Window::default();
        for (sequence, steps) in self.sequences().enumerate() {
            for first in steps.clone().step_by(PIECE) {
                let run = Run { sequence, start: first, len: PIECE.min(steps.end - first) };
                window.cover(path, &run, self.steps())?;
                self.extend(&mut found, &run, &window.states[first - window.start..][..run.len]);
                if found.len() > PIECE / 2 {
                    // The last may go on.
                    let last = found.len() - 1;
                    visit(&found[..last])?;
                    found.drain(..last);
                }
            }
        }
        visit(&found)
    }

    /// Adds the segments of `states`, which are those of `run`. The first may lengthen the last.
    fn extend(&self, found: &mut Vec<Segment>, run: &Run, states: &[u16]) {
        let (sequence, mut from) = (run.sequence, 0);
        let origin = self.sequence_starts[sequence];
        for end in changes(states, 1..states.len()).into_iter().chain([states.len()]) {
            let (steps, state) = (run.start + from..run.start + end, usize::from(states[from]));
            match found.last_mut() {
                Some(last) if (last.sequence, last.state) == (sequence, state) => {
                    last.steps.end = steps.end
                }
                _ => found.push(Segment { sequence, position: steps.start - origin, steps, state }),
            }
            from = end;
        }
    }

    /// Writes the segments of a stored path, as [`super::write_segments`] does.
    pub fn write_segments(
        &self,
        sink: &mut Sink,
        path: &StoredAnswer,
        states: &[String],
    ) -> Result<()> {
        let table = SegmentTable::new(self, states)?;
        let mut runs = self.storage()?.runs.iter().flatten();
        let in_order = runs.try_fold(0, |end, run| (run.start == end).then(|| run.steps().end));
        if table.has_edges() && in_order.is_none() {
            self.held_for("finding the times of segments among interleaved sequences")?;
        }
        sink.put(table.header.as_bytes())?;
        if !table.has_edges() {
            return self.each_segments(path, |found| table.write(sink, found, &Default::default()));
        }
        // The segment that may go on in the next batch, and its edges.
        let (mut found, mut open) = (Vec::new(), <[Vec<String>; 3]>::default());
        self.each_batch(|batch| {
            let (states, origin) = (batch.path(path)?, batch.runs[0].start);
            for run in batch.runs {
                for first in run.steps().step_by(PIECE / 4) {
                    let len = (PIECE / 4).min(run.steps().end - first);
                    self.extend(
                        &mut found,
                        &Run { start: first, len, ..*run },
                        &states[first - origin..][..len],
                    );
                    if found.len() < PIECE / 4 && first + len < origin + states.len() {
                        continue;
                    }
                    let within = |step: usize| step.saturating_sub(origin);
                    let firsts: Vec<_> = found.iter().map(|own| within(own.steps.start)).collect();
                    let lasts: Vec<_> = found.iter().map(|own| within(own.steps.end - 1)).collect();
                    let mut edges = table.edges(batch.observations, &firsts, &lasts)?;
                    for (column, (edges, open)) in edges.iter_mut().zip(&mut open).enumerate() {
                        // What is in an earlier batch was picked then.
                        let earlier =
                            open.pop().filter(|_| column < 2 || found[0].steps.end <= origin);
                        if let Some(text) = earlier {
                            edges[0] = text;
                        }
                        open.extend(edges.pop());
                    }
                    let last = found.len() - 1;
                    table.write(sink, &found[..last], &edges)?;
                    found.drain(..last);
                }
            }
            Ok(())
        })?;
        table.write(sink, &found, &open)
    }
}

/// A stretch of a stored path, so that short sequences do not each go to the file.
#[derive(Default)]
struct Window {
    start: usize,
    states: Vec<u16>,
}

impl Window {
    fn cover(&mut self, path: &StoredAnswer, run: &Run, steps: usize) -> Result<()> {
        if run.steps().end <= self.start + self.states.len() {
            return Ok(());
        }
        self.start = run.start;
        self.states.clear();
        path.states(run.start..steps.min(run.start + PIECE), &mut self.states)
    }
}

//! What becomes of each block of posteriors or states.

use fearless_simd::{Level, Simd};

use super::buffer::Buffer;
use super::job::Job;
use super::lanes::Extent;
use super::output::Output;
use super::problem::Problem;
use super::reader::{BadValue, Reader};
use super::vector::moments::add_columns;
use super::vector::transpose::scatter_half;
use super::vector::{LANES, Lanes, Row, with_simd};
use crate::Statistics;

/// The rows of the data that each lane of a block owns. They never overlap.
#[derive(Clone, Copy)]
pub struct Spans {
    pub starts: [usize; LANES],
    pub lens: [usize; LANES],
}

impl Spans {
    /// The part that begins `skipped` steps in, and has at most `steps` steps.
    #[inline(always)]
    pub fn block(&self, skipped: usize, steps: usize) -> Self {
        let mut block = *self;
        for (start, len) in block.starts.iter_mut().zip(&mut block.lens) {
            (*start, *len) = (*start + skipped, len.saturating_sub(skipped).min(steps));
        }
        block
    }

    /// Consecutive rows, shared out so that each lane has `steps` until none are left.
    pub fn consecutive(first: usize, rows: usize, steps: usize) -> Self {
        let starts = std::array::from_fn(|lane| first + lane * steps);
        Self {
            starts,
            lens: std::array::from_fn(|lane| rows.saturating_sub(lane * steps).min(steps)),
        }
    }
}

/// One task's end of a job.
pub struct Sink<'a> {
    pub job: Job<'a>,
    pub statistics: Statistics,
    level: Level,
    states: usize,
    /// The columns of a table.
    shown: usize,
    staging: Buffer,
    likeliest: Buffer,
    folded: Buffer,
}

impl<'a> Sink<'a> {
    pub fn new(problem: &Problem, job: Job<'a>) -> Self {
        let states = problem.states();
        let zeros = |len| if job.counts() { vec![0.0; len] } else { Vec::new() };
        let statistics = Statistics {
            log_likelihood: 0.0,
            start: zeros(states),
            visits: zeros(states),
            transitions: zeros(problem.nonzeros()),
            emission: zeros(problem.source.sums()),
        };
        let [staging, likeliest, folded] = Default::default();
        Self {
            job,
            statistics,
            level: problem.engine.level,
            states,
            shown: if job.folds() { problem.visible_states() } else { states },
            staging,
            likeliest,
            folded,
        }
    }

    /// Where the rows go, if anywhere.
    pub fn extent(&self) -> Extent {
        match self.job {
            Job::Decode(output) | Job::Likeliest(output) => output.extent(1),
            job => job.table().map_or(Extent::default(), |output| output.extent(self.shown)),
        }
    }

    /// Takes a row for each step and state. For counts, lanes past their end must be zero.
    pub fn posteriors(
        &mut self,
        problem: &Problem,
        reader: &mut Reader,
        spans: &Spans,
        rows: &[Row],
    ) -> Result<(), BadValue> {
        let (steps, mut folded) = (rows.len() / self.states, None);
        let (rows, width) = match problem.visible.filter(|_| self.job.folds()) {
            Some(visible) => {
                let sums = folded.insert(std::mem::take(&mut self.folded));
                visible.fold_rows(self.level, rows, sums.take_rows(steps * visible.states));
                (sums.rows(), visible.states)
            }
            None => (rows, self.states),
        };
        match self.job {
            Job::Likeliest(_) => {
                let mut states = std::mem::take(&mut self.likeliest);
                with_simd!(self.level, simd => {
                    for (state, step) in states.take_rows(steps).iter_mut().zip(rows.chunks_exact(width)) {
                        state.store(first_largest(simd, step, None).to_integer_bits());
                    }
                });
                self.states_of_lanes(spans, states.rows());
                self.likeliest = states;
            }
            Job::Count => {
                let observations = reader.observe(&spans.starts, steps)?;
                problem.source.accumulate(
                    self.level,
                    observations,
                    rows,
                    &mut self.statistics.emission,
                );
                add_columns(self.level, rows, &mut self.statistics.visits);
            }
            job => match job.table() {
                Some(output) if output.last_rows => self.write_last(problem, output, spans, rows),
                Some(output) => self.write(output, spans, rows, width),
                None => {}
            },
        }
        if let Some(folded) = folded {
            self.folded = folded;
        }
        Ok(())
    }

    /// Takes a row of states, as the bits of integers, for each step.
    pub fn states_of_lanes(&mut self, spans: &Spans, rows: &[Row]) {
        if let Job::Decode(output) | Job::Likeliest(output) = self.job {
            self.write(output, spans, rows, 1);
        }
    }

    /// Has `fill` write the states of `steps` consecutive rows, which the caller owns.
    pub fn path(&mut self, first: usize, steps: usize, fill: impl FnOnce(&mut [usize])) {
        let Job::Decode(output) = self.job else { return };
        let path = self.staging.resize(steps);
        fill(bytemuck::cast_slice_mut(path));
        output.put(first, path);
    }

    fn write_last(&mut self, problem: &Problem, output: &Output, spans: &Spans, rows: &[Row]) {
        let (data, width) = (problem.data, self.shown);
        for lane in (0..LANES).filter(|&lane| spans.lens[lane] > 0) {
            let (sequence, steps) = (data.locate(spans.starts[lane]).0, spans.lens[lane]);
            if spans.starts[lane] + steps == data.sequence(sequence).end {
                let last = self.staging.resize(width);
                let own = rows[(steps - 1) * width..].iter();
                last.iter_mut().zip(own).for_each(|(value, row)| *value = row.0[lane]);
                output.put(sequence * width, last);
            }
        }
    }

    fn write(&mut self, output: &Output, spans: &Spans, rows: &[Row], width: usize) {
        let run = rows.len();
        let staging = self.staging.resize(8 * run);
        let direct = |len: usize| len * width == run && output.is_array();
        with_simd!(self.level, simd => {
            for half in [0, 8] {
                let (starts, lens) = (&spans.starts[half..half + 8], &spans.lens[half..half + 8]);
                // A lane that ends within the block goes by way of the staging area.
                let (mut runs, mut spares): ([&mut [f64]; 8], _) = (Default::default(), &mut staging[..]);
                for (lane, place) in runs.iter_mut().enumerate() {
                    *place = match direct(lens[lane]) {
                        true => output.part(starts[lane] * width, run),
                        false => spares.split_off_mut(..run).unwrap_or_default(),
                    };
                }
                scatter_half(simd, rows, half, runs);
                for (spare, lane) in (0..8).filter(|&lane| !direct(lens[lane])).enumerate() {
                    let owned = lens[lane] * width;
                    if owned > 0 {
                        output.put(starts[lane] * width, &staging[spare * run..][..owned]);
                    }
                }
            }
        });
    }
}

/// In each lane, the index of the first of the largest of `rows` (plus `terms`).
#[inline(always)]
pub fn first_largest<S: Simd>(simd: S, rows: &[Row], terms: Option<&[Row]>) -> Lanes<S> {
    let zero = Lanes::splat(simd, 0.0);
    let (mut largest, mut found, mut index) = (zero.same(f64::NEG_INFINITY), zero, zero);
    for (at, row) in rows.iter().enumerate() {
        let mut value = row.load(simd);
        if let Some(terms) = terms {
            value = value + terms[at].load(simd);
        }
        found = value.gt(largest).select(index, found);
        (largest, index) = (largest.max(value), index + 1.0);
    }
    found
}

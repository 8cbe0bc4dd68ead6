//! The best path among those that stay in each state for a least number of steps.
//!
//! The scores are of paths whose present run is long enough already. Such a path has either stayed
//! from one of them, or entered its state exactly `least` steps ago. The likelihoods since then are
//! a sliding sum, so a step costs the same whatever the length.
//!
//! In a chain over inner states, a run passes through a few of them before it *settles* in one.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::Simd;

use super::{by_sequences, fixed_moves};
use crate::kernel::{self, Buffer, LANES, Lanes, Problem, Row, Scan, Vector, pages, with_simd};
use crate::stepwise::{NOWHERE, Operator, check_size, first_largest, flat, padded};
use crate::{Decoded, Error, Inference, Result, Transitions, check};

/// About how many rows one thread takes at a time.
const TASK_ROWS: usize = 1 << 13;
/// Stands, among the pointers, for a run that has just become long enough.
const ENTERED: u16 = u16::MAX;

struct Runs<'a> {
    problem: &'a Problem<'a>,
    /// The moves that change the user's state, and those that keep it.
    changes: Operator,
    stays: Operator,
    /// The moves after which every run has settled.
    depth: usize,
    /// The logarithm of each inner state's move to itself.
    loops: Vec<Row>,
    start: Vec<Row>,
    /// Each inner state's own number.
    numbers: Vec<Row>,
}

/// The settled runs that are not long enough yet, in a ring with a slot for each of their steps.
#[derive(Default)]
struct Delay {
    /// The score with which each began.
    entered: Vec<Row>,
    /// The logarithms of the steps since the ring last came round; in the slots that it has not yet
    /// reached again, their sums from there on. Nothing is subtracted, since a term may be infinite.
    logs: Vec<Row>,
    newer: Vec<Row>,
    slot: usize,
}

/// One thread's memory.
struct Workspace<'a> {
    scan: Scan<'a>,
    /// The log-likelihoods of the rows that are `held`.
    logs: Buffer,
    held: Range<usize>,
    delay: Delay,
    /// For two steps: the scores of the runs of each age until they settle, then of the long ones.
    scores: Vec<Row>,
}

impl Delay {
    fn reset(&mut self, length: usize, rows: usize) {
        for (list, len, value) in [
            (&mut self.entered, length, NOWHERE),
            (&mut self.logs, length + 1, 0.0),
            (&mut self.newer, 1, 0.0),
        ] {
            list.clear();
            list.resize(len * rows, Row([value; LANES]));
        }
        self.slot = 0;
    }

    /// Takes in one row's newly settled runs and the step's logarithms. Returns the runs that leave.
    #[inline(always)]
    fn pass<S: Simd, const K: usize>(
        &mut self,
        row: usize,
        settled: Vector<S, K>,
        log: Vector<S, K>,
    ) -> Vector<S, K> {
        let (simd, at) = (log.simd(), self.slot + row);
        let Some(entered) = self.entered.get_mut(at) else { return settled };
        let newer = Vector::load(simd, &self.newer[row].0) + log;
        let leaving = Vector::load(simd, &entered.0)
            + (Vector::load(simd, &self.logs[at + self.newer.len()].0) + newer);
        settled.store(&mut entered.0);
        log.store(&mut self.logs[at].0);
        newer.store(&mut self.newer[row].0);
        leaving
    }

    #[inline(always)]
    fn turn<S: Simd>(&mut self, simd: S) {
        let rows = self.newer.len();
        self.slot += rows;
        if self.slot >= self.entered.len() {
            for at in (0..self.entered.len()).rev() {
                let sum = self.logs[at].load(simd) + self.logs[at + rows].load(simd);
                self.logs[at].store(sum);
            }
            for row in &mut self.newer {
                row.store(Lanes::splat(simd, 0.0));
            }
            self.slot = 0;
        }
    }
}

impl<'a> Runs<'a> {
    fn new(problem: &'a Problem<'a>, transitions: &Transitions) -> Result<Self> {
        let stay = |from, to| problem.visible_state(from) == problem.visible_state(to);
        let (mut next, mut loops) = (vec![None; problem.states()], vec![NOWHERE; problem.states()]);
        for ((from, to, _), &log) in transitions.entries().zip(transitions.weights.logs()) {
            if stay(from, to) && next[from].replace(to).is_some() {
                let cause = "a model with durations says itself how long a run lasts";
                return Err(Error::invalid("min_run", cause));
            }
            loops[from] = if from == to { log } else { loops[from] };
        }
        let onward = |&state: &usize| next[state].filter(|&to| to != state);
        let moves = |entry| std::iter::successors(Some(entry), onward).take(next.len()).count() - 1;
        let only = |kept| {
            Operator::new(transitions, |from, to| (stay(from, to) == kept).then_some((from, to)))
        };
        Ok(Self {
            problem,
            changes: only(false),
            stays: only(true),
            depth: (0..next.len()).map(moves).max().unwrap_or(0),
            numbers: padded(&Vec::from_iter((0..next.len()).map(|state| state as f64)), 0.0),
            loops: padded(&loops, NOWHERE),
            start: padded(problem.start.logs(), NOWHERE),
        })
    }

    /// Writes the inner path of one sequence, unless there is none.
    fn decode(
        &self,
        work: &mut Workspace,
        rows: Range<usize>,
        least: usize,
        path: &mut [usize],
    ) -> Option<()> {
        let (n, depth) = (self.problem.states(), self.depth.min(least - 1));
        // For each step: the pointers of the runs of each age up to `depth`, then of the long ones.
        let mut pointers: Vec<u16> = pages::zeros(rows.len() * (depth + 2) * n + LANES);
        let scores = self.sweep(work, rows, (least, depth), &mut pointers)?;
        let endings = (0..n).map(|at| flat(scores)[at] + self.problem.log_end(at));
        let (mut state, score) = first_largest(endings);
        (score > NOWHERE).then_some(())?;
        let (mut end, pointer) =
            (path.len(), |step, age, state| pointers[(step * (depth + 2) + age) * n + state]);
        while end > 0 {
            let from = pointer(end - 1, depth + 1, state);
            end -= 1;
            path[end] = state;
            // A branch, so that the next step need not wait for this one's pointer.
            if usize::from(from) == state {
                continue;
            }
            std::hint::cold_path();
            if from != ENTERED {
                state = from.into();
                continue;
            }
            let first = end + 1 - least;
            path[first..end].fill(state);
            for age in (0..=depth).rev() {
                path[first + age] = state;
                state = pointer(first + age, age, state).into();
            }
            end = first;
        }
        Some(())
    }

    /// Fills `pointers`, and returns the last scores.
    fn sweep<'w>(
        &self,
        work: &'w mut Workspace,
        rows: Range<usize>,
        (least, depth): (usize, usize),
        pointers: &mut [u16],
    ) -> Option<&'w [Row]> {
        let (n, height, mut first) = (self.problem.states(), self.stays.rows(), rows.start);
        let Workspace { scan, logs, held, delay, scores } = work;
        delay.reset(least - 1 - depth, height);
        scores.clear();
        scores.resize(2 * (depth + 2) * height, Row([NOWHERE; LANES]));
        let (mut now, mut next) = scores.split_at_mut((depth + 2) * height);
        while first < rows.end {
            if !held.contains(&first) {
                *held = first..self.problem.data.rows().min(first + Scan::block_rows(n));
                scan.seek(held.clone());
                scan.flat_logs(&mut logs[..held.len() * n])?;
            }
            let block = first..rows.end.min(held.end);
            first = block.end;
            with_simd!(self.problem.engine.level, simd => for row in block {
                let (step, logs) = (row - rows.start, &logs[(row - held.start) * n..]);
                let rows = (&*now, &mut *next);
                match (n, depth) {
                    // Knowing these, the compiler drops the loops.
                    (..=8, 0) => self.step::<_, 1>(simd, [step, 1, 0], logs, delay, rows, pointers),
                    (..=8, _) => self.step::<_, 1>(simd, [step, 1, depth], logs, delay, rows, pointers),
                    _ => self.step::<_, 2>(simd, [step, height, depth], logs, delay, rows, pointers),
                }
                std::mem::swap(&mut now, &mut next);
            });
        }
        Some(&now[(depth + 1) * height..])
    }

    /// Works on the first 8 K states of each row.
    #[inline(always)]
    fn step<S: Simd, const K: usize>(
        &self,
        simd: S,
        [step, height, depth]: [usize; 3],
        logs: &[f64],
        delay: &mut Delay,
        (now, next): (&[Row], &mut [Row]),
        pointers: &mut [u16],
    ) {
        let (n, long, is_settled) =
            (self.stays.states, &now[(depth + 1) * height..], self.depth == 0);
        let mut at = step * (depth + 2) * n;
        for age in 0..depth + 2 {
            for row in 0..height {
                let log = Vector::<S, K>::load(simd, &logs[row * LANES..]);
                let (arrived, mut from) = match age {
                    0 if step == 0 => (Vector::load(simd, &self.start[row].0), log.same(0.0)),
                    0 => self.changes.best(simd, long, row),
                    _ if age <= depth => self.stays.best(simd, &now[(age - 1) * height..], row),
                    // Where every state has settled, each stays as it is.
                    _ if is_settled => (
                        Vector::load(simd, &long[row].0) + Vector::load(simd, &self.loops[row].0),
                        Vector::load(simd, &self.numbers[row].0),
                    ),
                    _ => self.stays.best(simd, long, row),
                };
                let mut score = arrived + log;
                if age > depth {
                    let settled = Vector::load(simd, &next[depth * height + row].0);
                    let entered =
                        delay.pass(row, settled, log + Vector::load(simd, &self.loops[row].0));
                    from = entered.gt(score).select(from.same(ENTERED.into()), from);
                    score = score.max(entered);
                }
                score.store(&mut next[age * height + row].0);
                // What sticks out past the last state is written over next.
                let mut bits = [0.0f64; LANES];
                from.to_integer_bits().store(&mut bits);
                for (out, from) in pointers[at + row * LANES..][..8 * K].iter_mut().zip(&bits) {
                    *out = from.to_bits() as u16;
                }
            }
            at += n;
        }
        delay.turn(simd);
    }
}

impl Inference<'_> {
    /// The likeliest path whose every run of one state lasts at least `least` steps, the first and
    /// the last included. A sequence that is shorter than that is one run.
    pub fn decode_with_min_run(&self, least: usize) -> Result<Decoded> {
        let mut path = pages::zeros(self.problem.data.rows());
        let log_probability = self.decode_with_min_run_into(least, &mut path)?;
        Ok(Decoded { path, log_probability })
    }

    /// Writes that path, and returns its log-probability.
    pub fn decode_with_min_run_into(&self, least: usize, path: &mut [usize]) -> Result<f64> {
        let (problem, data) = (&self.problem, self.problem.data);
        check::length("path", path.len(), data.rows())?;
        match least {
            0 => return Err(Error::invalid("min_run", "it must be at least 1")),
            1 => return self.decode_into(path),
            _ => {}
        }
        let runs = Runs::new(problem, fixed_moves(problem)?)?;
        let (states, longest) = (problem.states(), data.longest());
        let bytes =
            2 * (runs.depth + 2) * longest + 16 * LANES.div_ceil(states) * least.min(longest);
        check_size("data", "its longest sequence", bytes as f64 * states as f64)?;
        let failed = AtomicUsize::new(usize::MAX);
        problem.engine.for_each(
            by_sequences(data, path, TASK_ROWS).into_iter(),
            |(mut sequence, mut path)| {
                let logs = Buffer::filled(Scan::block_rows(states) * states + LANES, 0.0);
                let mut work = Workspace {
                    scan: Scan::new(problem),
                    logs,
                    held: 0..0,
                    delay: Delay::default(),
                    scores: Vec::new(),
                };
                while !path.is_empty() {
                    let rows = data.sequence(sequence);
                    let own = path.split_off_mut(..rows.len()).unwrap_or_default();
                    if runs.decode(&mut work, rows.clone(), least.min(rows.len()), own).is_none() {
                        failed.fetch_min(sequence, Relaxed);
                        return;
                    }
                    sequence += 1;
                }
            },
        );
        if let sequence @ ..usize::MAX = failed.into_inner() {
            // If a value is bad, or no path at all is possible, this names the step.
            self.decode()?;
            let which = if data.sequences() > 1 {
                format!(" of sequence {sequence}")
            } else {
                String::new()
            };
            let cause = format!("no possible path{which} stays in each state for {least} steps");
            return Err(Error::invalid("min_run", cause));
        }
        let log_probability = match data.weights() {
            None => Some(kernel::score_path(problem, path)?),
            Some(_) => None,
        };
        if let Some(visible) = problem.visible {
            path.iter_mut().for_each(|state| *state = visible.of[*state]);
        }
        log_probability.map_or_else(|| self.path_log_probability(path), Ok)
    }
}

//! Divides the data into pieces and tasks. A plan depends on the model and the data alone, never on
//! the number of threads, so that the threads change no bit of the result.

use std::cmp::Reverse;
use std::ops::Range;

use super::lanes::forgetting_length;
use super::problem::Problem;
use super::reader::BadValue;
use super::sink::Job;
use super::vector::{LANES, Row};

/// The least work, in cycles, that is worth waking a thread for.
pub const TASK_CYCLES: usize = 200_000;
const MOST_TASKS: usize = 512;
/// The most memory for one thread's tables, unless a model is so large that they would be useless.
pub const TABLE_BYTES: usize = 32 << 20;
/// Tables of this size stay in the second cache.
const CACHED_BYTES: usize = 1 << 20;
/// The most memory for all tasks' statistics.
const STATISTICS_BYTES: usize = 64 << 20;
/// A lane sums its logarithms without compensation, which is accurate for this many steps.
const LONGEST_PIECE: usize = 1 << 20;
/// Sequences are sorted by length this many at a time, so that a batch reads nearby memory.
const SORTING_WINDOW: usize = 2048;

/// Consecutive steps of one sequence, for one lane.
#[derive(Debug, Clone, Copy)]
pub struct Piece {
    pub sequence: usize,
    pub start: usize,
    pub len: usize,
    /// Its share of the sequence's log-likelihood, once it has run; NaN if that is not trusted.
    pub log: f64,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// The pieces of the sequences that are cut, in order, and then whole sequences.
    pub pieces: Vec<Piece>,
    /// How many of the pieces are parts of a longer sequence.
    pub cut: usize,
    /// The steps that a guessed message runs before it is taken for the true one.
    pub warm_up: usize,
    /// The sequences that do not go into lanes.
    pub solo: Vec<usize>,
}

/// Rough cycles for one step of a job.
#[derive(Clone, Copy)]
pub struct Costs {
    /// Of sixteen lanes.
    pub batch: usize,
    /// Of one sequence alone.
    pub solo: usize,
}

impl Costs {
    pub fn of(problem: &Problem, job: Job) -> Self {
        let (states, nonzeros) = (problem.states(), problem.nonzeros());
        let matrices = if problem.moves.fixed().is_none() { 30 * nonzeros } else { 0 };
        let reading = problem.source.cost() + 4 * problem.data.width() + matrices;
        let passes = if job.looks_back() { 2 } else { 1 };
        let batch = 30 + reading + 6 * states + (states * states).min(5 * nonzeros / 2);
        let terms = (states * states.div_ceil(8)).min(nonzeros / 6);
        let solo = 30 + (reading + matrices) / LANES + states + 3 * terms / 2;
        Self { batch: passes * batch, solo: passes * solo }
    }
}

impl Plan {
    pub fn new(problem: &Problem, job: Job) -> Result<Self, BadValue> {
        let (data, costs) = (problem.data, Costs::of(problem, job));
        let lengths = (0..data.sequences()).map(|sequence| data.sequence(sequence).len());
        let longest = lengths.max().unwrap_or(0);
        let limit = steps_within(TABLE_BYTES, problem, job).max(1024);
        let mut plan = Self::default();
        let (piece, uncut) = plan.choose_cuts(problem, job, longest, limit)?;
        let is_cut = |rows: &Range<usize>| rows.len() > uncut;
        for sequence in (0..data.sequences()).filter(|_| longest > uncut) {
            let rows = data.sequence(sequence);
            if is_cut(&rows) {
                let count = ((rows.len() + piece / 2) / piece).max(rows.len().div_ceil(limit));
                let edge = |index: usize| {
                    rows.start + (rows.len() as u128 * index as u128 / count as u128) as usize
                };
                plan.pieces.extend(
                    (0..count).map(|index| Piece::new(sequence, edge(index)..edge(index + 1))),
                );
            }
        }
        plan.cut = plan.pieces.len();
        let mut window = Vec::new();
        for first in (0..data.sequences()).step_by(SORTING_WINDOW) {
            window.clear();
            for sequence in first..data.sequences().min(first + SORTING_WINDOW) {
                match data.sequence(sequence) {
                    rows if is_cut(&rows) => {}
                    rows if rows.len() > limit => plan.solo.push(sequence),
                    rows => window.push(Piece::new(sequence, rows)),
                }
            }
            plan.add_whole(&mut window, costs);
        }
        Ok(plan)
    }

    /// Sets the warm-up. Returns the length of a piece, and of the longest sequence left whole.
    fn choose_cuts(
        &mut self,
        problem: &Problem,
        job: Job,
        longest: usize,
        limit: usize,
    ) -> Result<(usize, usize), BadValue> {
        const NEVER: (usize, usize) = (usize::MAX, usize::MAX);
        let (rows, costs) = (problem.data.rows(), Costs::of(problem, job));
        let comfortable = steps_within(CACHED_BYTES, problem, job).min(8192);
        let comfortable = comfortable.max(rows >> 16).clamp(256, limit);
        let others_fill_the_lanes =
            longest * 3 * LANES <= rows && longest <= limit.min(4 * comfortable);
        if longest < 384 || others_fill_the_lanes {
            return Ok(NEVER);
        }
        // Beyond this warm-up, one sequence alone is faster than its pieces.
        let worthwhile = (longest * costs.solo / costs.batch).saturating_sub(longest / LANES);
        let budget = (rows * costs.solo / costs.batch / 24).max(8);
        let longest_warm_up = worthwhile.min(longest / 4).min(limit / 2);
        let Some(warm_up) = forgetting_length(problem, job, longest_warm_up, budget)? else {
            return Ok(NEVER);
        };
        // Whole batches, and at least two of them if the work is worth a second thread.
        let round = if rows / LANES * costs.batch >= 2 * TASK_CYCLES { 2 * LANES } else { LANES };
        let wanted = comfortable.max(12 * warm_up).min(limit);
        let piece = rows.div_ceil(round * rows.div_ceil(round * wanted)).max(warm_up / 2).max(8);
        // A seam that misses costs a whole task again, so spend a little on making that rare.
        self.warm_up = warm_up.max((piece / 8).min(3 * warm_up));
        Ok((piece, (piece + piece / 2).max(2 * warm_up).min(limit)))
    }

    /// Adds whole sequences, longest first. One that would keep too few lanes busy goes alone.
    fn add_whole(&mut self, window: &mut Vec<Piece>, costs: Costs) {
        sort_longest_first(window);
        let mut rest = &window[..];
        while let Some(longest) = rest.first() {
            let batch = &rest[..rest.len().min(LANES)];
            let steps: usize = batch.iter().map(|piece| piece.len).sum();
            if (steps + 16 * batch.len()) * costs.solo < (longest.len + 8) * costs.batch {
                self.solo.push(longest.sequence);
                rest = &rest[1..];
            } else {
                self.pieces.extend_from_slice(batch);
                rest = &rest[batch.len()..];
            }
        }
    }
}

impl Piece {
    fn new(sequence: usize, rows: Range<usize>) -> Self {
        Self { sequence, start: rows.start, len: rows.len(), log: f64::NAN }
    }
}

/// Counts lengths where they are short: comparing would cost more than such sequences' steps.
fn sort_longest_first(pieces: &mut Vec<Piece>) {
    let longest = pieces.iter().map(|piece| piece.len).max().unwrap_or(0);
    if longest > pieces.len() {
        return pieces.sort_by_key(|piece| Reverse(piece.len));
    }
    let mut places = vec![0; longest + 1];
    pieces.iter().for_each(|piece| places[longest - piece.len + 1] += 1);
    (1..=longest).for_each(|rank| places[rank] += places[rank - 1]);
    for piece in pieces.clone() {
        let place = &mut places[longest - piece.len];
        pieces[*place] = piece;
        *place += 1;
    }
}

/// How many steps of a batch fit their tables in `bytes`.
fn steps_within(bytes: usize, problem: &Problem, job: Job) -> usize {
    let tables = match job {
        Job::Score | Job::Filter(_) => return LONGEST_PIECE,
        Job::Decode(_) => 1,
        _ => 1 + usize::from(problem.stores_likelihoods()),
    };
    (bytes / (tables * problem.states() * size_of::<Row>())).min(LONGEST_PIECE)
}

/// Groups consecutive items, given their `cycles`, into tasks of similar size.
pub fn group(problem: &Problem, job: Job, cycles: &[usize]) -> Vec<Range<usize>> {
    let total: usize = cycles.iter().sum();
    let mut count = (total / TASK_CYCLES).min(MOST_TASKS);
    if job.counts() {
        // Each task clears and merges statistics of its own.
        let sums = problem.source.sums() + problem.nonzeros();
        count = count.min(total / (64 * sums)).min(STATISTICS_BYTES / (8 * sums)).max(count.min(2));
    }
    let count = (count / 2 * 2).max(1);
    let (mut tasks, mut first, mut done) = (Vec::new(), 0, 0);
    for (index, item) in cycles.iter().enumerate() {
        done += item;
        let next = cycles.get(index + 1);
        if next.is_none_or(|next| {
            done + next / 2 > total / count * (tasks.len() + 1) && tasks.len() + 1 < count
        }) {
            tasks.push(first..index + 1);
            first = index + 1;
        }
    }
    tasks
}

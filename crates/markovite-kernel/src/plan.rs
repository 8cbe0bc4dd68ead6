//! Divides the data into pieces and tasks. A plan depends on the model and the data alone, never on
//! the number of threads, so that the threads change no bit of the result.

use std::ops::Range;

use super::job::Job;
use super::lanes::{Forgetting, forgetting_length};
use super::problem::Problem;
use super::reader::BadValue;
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
/// About how many steps a chain takes to forget, where that has not been measured.
const USUAL_MEMORY: usize = 160;

/// Consecutive steps of one sequence, for one lane.
#[derive(Debug, Clone, Copy)]
pub struct Piece {
    pub sequence: usize,
    pub start: usize,
    pub len: usize,
    /// Its share of the sequence's log-likelihood, once it has run; NaN if that is not trusted.
    pub log: f64,
}

/// How long sequences are cut.
#[derive(Debug, Default)]
pub struct Plan {
    /// The pieces of the sequences that are cut, in order.
    pub pieces: Vec<Piece>,
    /// The length above which a sequence is cut, if any is.
    uncut: Option<usize>,
    pub joining: Joining,
    /// Whether nothing is cut because the one-sided test would fail.
    pub out_of_range: bool,
}

/// How the seams are joined.
#[derive(Debug, Default, Clone, Copy)]
pub struct Joining {
    /// The steps that a guessed message runs before it is taken for the true one.
    pub warm_up: usize,
    /// Whether each batch keeps its work between rounds and mends it in place, with no warm-up.
    /// That suits few, short pieces, where a warm-up would be much of the cost.
    pub in_place: bool,
    /// For how many rounds the seams may show no progress.
    pub patience: usize,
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
        let (data, limit) = (problem.data, steps_within_limit(problem, job));
        let mut plan = Self::default();
        let Some(piece) = plan.choose_piece(problem, job, limit)? else { return Ok(plan) };
        plan.uncut = Some((piece + piece / 2).max(2 * plan.joining.warm_up).min(limit));
        for sequence in 0..data.sequences() {
            let rows = data.sequence(sequence);
            if plan.cuts(rows.len()) {
                let count = ((rows.len() + piece / 2) / piece).max(rows.len().div_ceil(limit));
                let edge = |index| {
                    rows.start + (rows.len() as u128 * index as u128 / count as u128) as usize
                };
                let piece = |index| Piece {
                    sequence,
                    start: edge(index),
                    len: edge(index + 1) - edge(index),
                    log: f64::NAN,
                };
                plan.pieces.extend((0..count).map(piece));
            }
        }
        Ok(plan)
    }

    /// Whether a sequence of this length is cut.
    pub fn cuts(&self, steps: usize) -> bool {
        self.uncut.is_some_and(|uncut| steps > uncut)
    }

    /// The length of a piece, if cutting pays. Also sets how the seams are joined.
    fn choose_piece(
        &mut self,
        problem: &Problem,
        job: Job,
        limit: usize,
    ) -> Result<Option<usize>, BadValue> {
        let (rows, longest, costs) =
            (problem.data.rows(), problem.data.longest(), Costs::of(problem, job));
        let comfortable =
            steps_within(CACHED_BYTES, problem, job).min(8192).max(rows >> 16).clamp(256, limit);
        let others_fill_the_lanes =
            longest * 3 * LANES <= rows && longest <= limit.min(4 * comfortable);
        if longest < 384 || others_fill_the_lanes {
            return Ok(None);
        }
        // Whole batches, and at least two of them if the work is worth a second thread.
        let round = if rows / LANES * costs.batch >= 2 * TASK_CYCLES { 2 * LANES } else { LANES };
        let (piece, alone) = (rows.div_ceil(round), rows * costs.solo * LANES / round);
        // A chain with no zeros is sure to forget.
        let mixing = problem.nonzeros() == problem.states() * problem.states();
        let pays = (piece + USUAL_MEMORY) * costs.batch < alone && piece >= USUAL_MEMORY / 2;
        if mixing && pays && piece <= limit.min(2048) && problem.data.sequences() <= LANES {
            self.joining =
                Joining { warm_up: 0, in_place: true, patience: alone / (piece * costs.batch) };
            return Ok(Some(piece));
        }
        // Beyond this warm-up, one sequence alone is faster than its pieces.
        let worthwhile = (longest * costs.solo / costs.batch).saturating_sub(longest / LANES);
        let budget = (rows * costs.solo / costs.batch / 16).max(8);
        let forgetting =
            forgetting_length(problem, job, worthwhile.min(longest / 4).min(limit / 2), budget)?;
        self.out_of_range = matches!(forgetting, Forgetting::OutOfRange);
        let Forgetting::After(warm_up) = forgetting else { return Ok(None) };
        // Among sequences of many lengths, only short pieces keep a batch's lanes and the threads even.
        let wanted = match problem.data.sequences() > 4 * LANES {
            true => comfortable.min(rows / (32 * LANES)).max(6 * warm_up),
            false => comfortable.max(12 * warm_up),
        }
        .min(limit);
        let piece = rows.div_ceil(round * rows.div_ceil(round * wanted)).max(warm_up / 2).max(8);
        // A seam that misses costs a whole task again, so spend a little on making that rare.
        self.joining.warm_up = warm_up.max((piece / 8).min(3 * warm_up));
        Ok(Some(piece))
    }
}

/// How many steps of a batch fit their tables in `bytes`.
fn steps_within(bytes: usize, problem: &Problem, job: Job) -> usize {
    let tables = match job {
        _ if !job.looks_back() => return LONGEST_PIECE,
        Job::Decode(_) => 1,
        _ => 1 + usize::from(has_costly_likelihoods(problem)),
    };
    (bytes / (tables * problem.states() * size_of::<Row>())).min(LONGEST_PIECE)
}

/// The most steps that a batch may have.
pub fn steps_within_limit(problem: &Problem, job: Job) -> usize {
    steps_within(TABLE_BYTES, problem, job).max(512)
}

fn has_costly_likelihoods(problem: &Problem) -> bool {
    problem.source.repeats().is_none() && problem.source.cost() > 8 * problem.states()
}

/// Whether a batch's backward pass reads its likelihoods from a table, or computes them again.
pub fn stores_likelihoods(problem: &Problem, steps: usize) -> bool {
    has_costly_likelihoods(problem)
        || problem.source.repeats().is_some()
        || 2 * steps * problem.states() * size_of::<Row>() <= CACHED_BYTES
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

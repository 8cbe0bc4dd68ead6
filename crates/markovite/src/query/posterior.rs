//! More of the posterior than its marginals: pairs of steps, counts, and whole paths.

use std::ops::Range;

use rand::{Rng, SeedableRng};

use crate::kernel::{Buffer, Problem};
use crate::sample::Generator;
use crate::stepwise::{
    Arrivals, Operator, Reading, Sweep, check_size, checked_moves, exponentiate, flat, impossible,
};
use crate::{Inference, Result, check};

/// The rows in one thread's task.
const ROWS_PER_TASK: usize = 4096;

/// The matrix, if every state leads to every state with a fair chance and any may end a sequence.
/// Then nothing hangs on the tiny probabilities that the kernels round to zero.
fn mixing_matrix(problem: &Problem) -> Option<Vec<f64>> {
    let (moves, states) = (problem.moves.fixed()?, problem.states());
    let is_dense =
        moves.nonzeros() == states * states && moves.weights.plain().iter().all(|&p| p > 1e-60);
    (is_dense && problem.end.is_none() && problem.visible.is_none()).then(|| moves.to_dense())
}

/// Writes the pair of each step from its `filtered` probabilities and the next one's `smoothed`.
#[inline(always)]
fn write_pairs(
    states: usize,
    matrix: &[f64],
    [filtered, smoothed]: [&[f64]; 2],
    ratios: &mut [f64],
    pairs: &mut [f64],
) {
    let (matrix, ratios) = (&matrix[..states * states], &mut ratios[..states]);
    let steps = filtered.chunks_exact(states).zip(smoothed.chunks_exact(states));
    for ((filtered, smoothed), pair) in steps.zip(pairs.chunks_exact_mut(states * states)) {
        ratios.fill(0.0);
        for (row, chance) in matrix.chunks_exact(states).zip(filtered) {
            ratios.iter_mut().zip(row).for_each(|(sum, p)| *sum += chance * p);
        }
        ratios.iter_mut().zip(smoothed).for_each(|(ratio, chance)| *ratio = chance / *ratio);
        for ((out, row), chance) in
            pair.chunks_exact_mut(states).zip(matrix.chunks_exact(states)).zip(filtered)
        {
            out.iter_mut()
                .zip(row)
                .zip(&*ratios)
                .for_each(|((out, p), ratio)| *out = chance * p * ratio);
        }
    }
}

/// What is expected of the hidden states, given the data. Sequences count by their weights.
#[derive(Debug, Clone, PartialEq)]
pub struct Counts {
    /// How often each state is that of a sequence's first step.
    pub starts: Vec<f64>,
    /// The steps in each state.
    pub visits: Vec<f64>,
    /// The moves from one step to the next, as a states x states matrix.
    pub transitions: Vec<f64>,
}

/// One sequence's filtered probabilities, from which the posterior follows backwards.
struct Trail<'a> {
    problem: &'a Problem<'a>,
    arrivals: Arrivals,
    sweep: Sweep,
    reading: Reading<'a>,
    table: Vec<f64>,
    /// For each step, whether its row of the table holds logarithms.
    in_logs: Vec<bool>,
    weights: Vec<f64>,
}

impl<'a> Trail<'a> {
    fn new(problem: &'a Problem<'a>) -> Result<Self> {
        let (transitions, states) = (checked_moves(problem)?, problem.states());
        check_size("data", "its longest sequence", 8.0 * (problem.data.longest() * states) as f64)?;
        Ok(Self {
            problem,
            arrivals: Arrivals::new(transitions),
            sweep: Sweep::new(Operator::forward(transitions), None, problem.engine.level),
            reading: Reading::new(problem),
            table: Vec::with_capacity(problem.data.longest() * states),
            in_logs: Vec::new(),
            weights: vec![0.0; states],
        })
    }

    /// Filters a sequence, and returns the probabilities of its last state.
    fn lay(&mut self, rows: Range<usize>) -> Result<Vec<f64>> {
        let (problem, mut logs) = (self.problem, self.sweep.posterior.clone());
        self.sweep.restart(Some(problem.start));
        self.table.clear();
        self.in_logs.clear();
        for row in rows.clone() {
            if !self.sweep.step(self.reading.step(row)) {
                return Err(impossible(problem, row));
            }
            if !self.sweep.was_plain {
                self.sweep.write_log_posterior(&mut logs);
            }
            let kept = if self.sweep.was_plain { &self.sweep.posterior } else { &logs };
            self.table.extend_from_slice(&flat(kept)[..problem.states()]);
            self.in_logs.push(!self.sweep.was_plain);
        }
        let last =
            self.sweep.ending(problem.end).ok_or_else(|| impossible(problem, rows.end - 1))?;
        Ok(flat(&last)[..problem.states()].to_vec())
    }

    /// Weighs each way in which `step` can have led to the state `next`, and returns their sum.
    #[inline]
    fn weigh(&mut self, step: usize, next: usize) -> f64 {
        let (states, arrivals) = (self.weights.len(), &self.arrivals.0[next]);
        let (filtered, weights) =
            (&self.table[step * states..][..states], &mut self.weights[..arrivals.len()]);
        if self.in_logs[step] {
            weights
                .iter_mut()
                .zip(arrivals)
                .for_each(|(out, way)| *out = filtered[way.from] + way.log);
            exponentiate(weights);
            return weights.iter().sum();
        }
        weights.iter_mut().zip(arrivals).fold(0.0, |sum, (out, way)| {
            *out = filtered[way.from] * way.plain;
            sum + *out
        })
    }
}

/// The index of a weight, drawn in proportion. `total` is their sum, added up in order.
#[inline]
fn draw(weights: &[f64], total: f64, generator: &mut Generator) -> usize {
    // The point is below the total, so an entry of weight zero is never the answer.
    let point = generator.random::<f64>() * total;
    let passed = |(sum, count): (f64, usize), weight| {
        (sum + weight, count + usize::from(sum + weight <= point))
    };
    weights.iter().fold((0.0, 0), passed).1
}

impl Inference<'_> {
    /// Fills `paths`, a matrix with a column for each step, with paths drawn from
    /// P(path | the data). A seed always gives the same paths.
    pub fn sample_paths_into(&self, seed: u64, paths: &mut [usize]) -> Result<()> {
        let (problem, rows) = (&self.problem, self.problem.data.rows());
        check::length("paths", paths.len(), paths.len().next_multiple_of(rows))?;
        let (mut trail, mut generator) = (Trail::new(problem)?, Generator::seed_from_u64(seed));
        for sequence in (0..problem.data.sequences()).map(|at| problem.data.sequence(at)) {
            let last = trail.lay(sequence.clone())?;
            // A few at a time: their draws overlap, and their writes stay in the cache.
            for paths in paths.chunks_mut(8 * rows) {
                let mut states = [0; 8];
                let states = &mut states[..paths.len() / rows];
                states.fill_with(|| draw(&last, last.iter().sum(), &mut generator));
                for (step, row) in sequence.clone().enumerate().rev() {
                    for (path, state) in states.iter_mut().enumerate() {
                        paths[path * rows + row] = problem.visible_state(*state);
                        if step > 0 {
                            let total = trail.weigh(step - 1, *state);
                            let ways = &trail.arrivals.0[*state];
                            *state = ways
                                [draw(&trail.weights[..ways.len()], total, &mut generator)]
                            .from;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// `count` paths drawn from P(path | the data), end to end.
    pub fn sample_paths(&self, count: usize, seed: u64) -> Result<Vec<usize>> {
        let rows = self.problem.data.rows();
        check_size("count", &format!("{count} paths"), 8.0 * count as f64 * rows as f64)?;
        let mut paths = vec![0; count * rows];
        self.sample_paths_into(seed, &mut paths).map(|()| paths)
    }

    /// P(state, next state | the whole sequence): a states x states matrix for each move, of which
    /// a sequence has one fewer than steps.
    pub fn pairwise(&self) -> Result<Vec<f64>> {
        let (data, cells) = (self.problem.data, self.states() * self.states());
        let moves = data.rows() - data.sequences();
        check_size("data", "a matrix for each of its moves", 8.0 * moves as f64 * cells as f64)?;
        let mut pairs = vec![0.0; moves * cells];
        self.pairwise_into(&mut pairs).map(|()| pairs)
    }

    /// Writes those matrices.
    pub fn pairwise_into(&self, pairs: &mut [f64]) -> Result<()> {
        let (data, states) = (self.problem.data, self.states());
        check::length("pairs", pairs.len(), (data.rows() - data.sequences()) * states * states)?;
        let Some(matrix) = mixing_matrix(&self.problem) else { return self.pairs_by_trail(pairs) };
        let [mut filtered, mut smoothed] = [(); 2].map(|()| Buffer::new(data.rows() * states));
        self.filter_into(&mut filtered)?;
        self.smooth_into(&mut smoothed)?;
        let (mut tasks, mut rest) = (Vec::new(), pairs);
        for rows in (0..data.sequences()).map(|sequence| data.sequence(sequence)) {
            for first in (rows.start..rows.end - 1).step_by(ROWS_PER_TASK) {
                let cells = ROWS_PER_TASK.min(rows.end - 1 - first) * states * states;
                tasks.push((first * states, rest.split_off_mut(..cells).unwrap_or_default()));
            }
        }
        let together = (tasks.len() * ROWS_PER_TASK).div_ceil(data.rows()).max(1);
        self.problem.engine.for_each(tasks.chunks_mut(together), |tasks| {
            let mut ratios = vec![0.0; states];
            for (first, pairs) in tasks {
                let tables = [&filtered[*first..], &smoothed[*first + states..]];
                // Given a constant, the compiler unrolls the loops, which are too short otherwise.
                match states {
                    2 => write_pairs(2, &matrix, tables, &mut [0.0; 2], pairs),
                    3 => write_pairs(3, &matrix, tables, &mut [0.0; 3], pairs),
                    4 => write_pairs(4, &matrix, tables, &mut [0.0; 4], pairs),
                    _ => write_pairs(states, &matrix, tables, &mut ratios, pairs),
                }
            }
        });
        Ok(())
    }

    fn pairs_by_trail(&self, pairs: &mut [f64]) -> Result<()> {
        let (problem, data, states) = (&self.problem, self.problem.data, self.states());
        let (mut trail, cells) = (Trail::new(problem)?, states * states);
        let mut earlier = vec![0.0; problem.states()];
        for sequence in 0..data.sequences() {
            let rows = data.sequence(sequence);
            let mut smoothed = trail.lay(rows.clone())?;
            for step in (0..rows.len() - 1).rev() {
                let pair = &mut pairs[(rows.start - sequence + step) * cells..][..cells];
                earlier.fill(0.0);
                pair.fill(0.0);
                for (next, &chance) in smoothed.iter().enumerate().filter(|(_, p)| **p > 1e-150) {
                    let (share, column) =
                        (chance / trail.weigh(step, next), problem.visible_state(next));
                    for (way, weight) in trail.arrivals.0[next].iter().zip(&trail.weights) {
                        earlier[way.from] += weight * share;
                        pair[problem.visible_state(way.from) * states + column] += weight * share;
                    }
                }
                std::mem::swap(&mut smoothed, &mut earlier);
            }
        }
        Ok(())
    }

    /// The expected starts, visits and moves, over all sequences.
    pub fn counts(&self) -> Result<Counts> {
        let (problem, states, inner) = (&self.problem, self.states(), self.statistics()?);
        let folded = |inner: &[f64]| {
            let mut sums = vec![0.0; states];
            inner
                .iter()
                .enumerate()
                .for_each(|(at, count)| sums[problem.visible_state(at)] += count);
            sums
        };
        let mut transitions = vec![0.0; states * states];
        let entries = problem.moves.fixed().into_iter().flat_map(|moves| moves.entries());
        for ((from, to, _), count) in entries.zip(&inner.transitions) {
            transitions[problem.visible_state(from) * states + problem.visible_state(to)] += count;
        }
        Ok(Counts { starts: folded(&inner.start), visits: folded(&inner.visits), transitions })
    }
}

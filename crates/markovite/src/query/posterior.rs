//! More of the posterior than its marginals: pairs of steps, counts, and whole paths.

use std::ops::Range;

use rand::{Rng, SeedableRng};

use crate::kernel::Problem;
use crate::sample::Generator;
use crate::stepwise::{
    Arrivals, Operator, Reading, Sweep, check_size, checked_moves, exponentiate, flat, impossible,
};
use crate::{Inference, Result, check};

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
        let (problem, data, states) = (&self.problem, self.problem.data, self.states());
        let (moves, cells) = (data.rows() - data.sequences(), states * states);
        check_size("data", "a matrix for each of its moves", 8.0 * moves as f64 * cells as f64)?;
        let (mut trail, mut pairs) = (Trail::new(problem)?, vec![0.0; moves * cells]);
        let mut earlier = vec![0.0; problem.states()];
        for sequence in 0..data.sequences() {
            let rows = data.sequence(sequence);
            let mut smoothed = trail.lay(rows.clone())?;
            for step in (0..rows.len() - 1).rev() {
                let pair = &mut pairs[(rows.start - sequence + step) * cells..][..cells];
                earlier.fill(0.0);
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
        Ok(pairs)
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

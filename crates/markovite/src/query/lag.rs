//! Smoothing at a fixed lag, of data that is all there.
//!
//! The answers are products of reversals, as [`crate::stepwise::Window`] describes. Given the filter's
//! table, none waits for another, so each lane works on a stretch of its own. A reversal is applied
//! as its three factors: the inverse of the prediction, the transitions, and the filtered row.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::filtered::TRUSTED_SUM;
use super::fixed_moves;
use crate::kernel::{Buffer, Direction, LANES, Level, Problem, Row, Scan, power_of_two, with_simd};
use crate::stepwise::{Reading, Window, fold, impossible};
use crate::{Inference, Result, Transitions, check};

/// Dropping what is smaller keeps subnormal numbers out of the products.
const NEGLIGIBLE: f64 = power_of_two(-400);
/// The most memory for one thread's stretches.
const MOST_BYTES: usize = 256 << 20;

/// One thread's workspace.
struct Lagging<'a> {
    problem: &'a Problem<'a>,
    moves: &'a Transitions,
    lag: usize,
    scan: Scan<'a>,
    /// Each lane's filtered rows, and the inverses of what they predict.
    filtered: Buffer,
    inverses: Buffer,
    carried: Buffer,
}

/// Multiplies `vectors` by `factors`, which repeat to cover them, into `out` or else in place.
fn scale(level: Level, vectors: Option<&[Row]>, factors: &[Row], out: &mut [Row]) {
    with_simd!(level, simd => {
        for (first, out) in (0..).step_by(factors.len()).zip(out.chunks_exact_mut(factors.len())) {
            for (at, (out, factor)) in (first..).zip(out.iter_mut().zip(factors)) {
                let product = vectors.map_or(&*out, |vectors| &vectors[at]).load(simd) * factor.load(simd);
                out.store(product.gt(product.same(NEGLIGIBLE)).keep(product));
            }
        }
    });
}

impl Lagging<'_> {
    /// Applies the reversals of `count` steps from `step` on, one to each of `vectors` or one to all:
    /// backward to columns, or forward to rows.
    fn reverse(&mut self, way: Direction, (step, count): (usize, usize), vectors: &mut [Row]) {
        let (level, n) = (self.problem.engine.level, self.moves.states());
        let [filtered, inverses] =
            [&self.filtered, &self.inverses].map(|all| &all.rows()[step * n..][..count * n]);
        let (first, second) =
            if way == Direction::Forward { (filtered, inverses) } else { (inverses, filtered) };
        let carried = self.carried.take_rows(vectors.len());
        scale(level, None, first, vectors);
        self.scan.carry(self.moves, way, vectors, carried);
        scale(level, Some(carried), second, vectors);
    }

    /// The inner states' answers for each lane's `steps` rows, from the start of `table` on.
    fn answer(&mut self, table: &[f64], steps: usize) -> Buffer {
        let (level, n, lag) = (self.problem.engine.level, self.moves.states(), self.lag);
        let rows = (steps + lag) * n;
        self.scan.load(table, n, self.filtered.take_rows(rows));
        self.scan.carry(
            self.moves,
            Direction::Forward,
            self.filtered.rows(),
            self.inverses.take_rows(rows),
        );
        with_simd!(level, simd => for row in self.inverses.rows_mut() {
            let (sum, least) = (row.load(simd), row.load(simd).same(TRUSTED_SUM));
            row.store(sum.ge(least).keep(sum.max(least).recip()));
        });
        let mut answers = Buffer::of_rows(steps * n);
        answers.rows_mut().copy_from_slice(&self.filtered.rows()[lag * n..]);
        if is_short(lag, n) {
            (0..lag).rev().for_each(|back| {
                self.reverse(Direction::Backward, (back, steps), answers.rows_mut())
            });
            return answers;
        }
        // Each window is the product up to the stretch's end, times the product from there on.
        let mut product = identity(n);
        for (step, answer) in answers.rows_mut().chunks_exact_mut(n).enumerate() {
            let reached = if step == 0 { steps } else { step + lag - 1 };
            (reached..step + lag)
                .for_each(|at| self.reverse(Direction::Forward, (at, 1), product.rows_mut()));
            multiply(level, product.rows(), (n, 1), answer, self.carried.take_rows(n));
        }
        product = identity(n);
        for (step, answer) in answers.rows_mut().chunks_exact_mut(n).enumerate().rev() {
            self.reverse(Direction::Backward, (step, 1), product.rows_mut());
            multiply(level, product.rows(), (1, n), answer, self.carried.take_rows(n));
        }
        answers
    }

    /// Writes those rows of `out`, from row `first` on, whose lag ends within their sequence. Returns
    /// false if they lost some weight to a prediction that could not be trusted.
    fn fill(&mut self, table: &[f64], first: usize, out: &mut [f64]) -> bool {
        let (problem, states) = (self.problem, self.problem.visible_states());
        let (data, end) = (problem.data, first + out.len() / states);
        let steps = self.scan.seek(first..end);
        let mut answers = self.answer(&table[first * problem.states()..], steps);
        if let Some(visible) = problem.visible {
            let inner = std::mem::replace(&mut answers, Buffer::of_rows(steps * states));
            visible.fold_rows(problem.engine.level, inner.rows(), answers.rows_mut());
        }
        let (flat, mut least) = (self.carried.resize(out.len()), 1.0f64);
        self.scan.store(answers.rows(), flat);
        for rows in (data.locate(first).0..=data.locate(end - 1).0).map(|at| data.sequence(at)) {
            let own = rows.start.max(first) - first
                ..rows.end.saturating_sub(self.lag).clamp(first, end) - first;
            for cells in own.map(|row| row * states..(row + 1) * states) {
                let sum: f64 = flat[cells.clone()].iter().sum();
                let inverse = sum.recip();
                out[cells.clone()]
                    .iter_mut()
                    .zip(&flat[cells])
                    .for_each(|(out, p)| *out = p * inverse);
                least = if sum < least { sum } else { least };
            }
        }
        least > 1.0 - 1e-15 * (100 + self.lag) as f64
    }
}

/// Whether it is cheaper to take each answer through its reversals than to multiply those.
fn is_short(lag: usize, states: usize) -> bool {
    lag <= 2 * states + 2
}

fn identity(states: usize) -> Buffer {
    let mut matrix = Buffer::filled(states * states * LANES, 0.0);
    matrix.rows_mut().iter_mut().step_by(states + 1).for_each(|row| *row = Row([1.0; LANES]));
    matrix
}

/// Multiplies `vector` by a matrix whose rows and columns lie these `strides` apart.
fn multiply(
    level: Level,
    matrix: &[Row],
    strides: (usize, usize),
    vector: &mut [Row],
    scratch: &mut [Row],
) {
    with_simd!(level, simd => {
        for (row, out) in scratch.iter_mut().enumerate() {
            let mut sum = Row::ZERO.load(simd);
            for (column, x) in vector.iter().enumerate() {
                sum = matrix[row * strides.0 + column * strides.1].load(simd).mul_add(x.load(simd), sum);
            }
            out.store(sum);
        }
        for (x, row) in vector.iter_mut().zip(&*scratch) {
            x.store(row.load(simd));
        }
    });
}

impl Inference<'_> {
    /// Writes P(state | the sequence up to `lag` steps later), as [`crate::FixedLag`] would give it
    /// for each sequence, and returns the log-likelihood.
    pub fn smooth_with_lag_into(&self, lag: usize, table: &mut [f64]) -> Result<f64> {
        let (problem, states) = (&self.problem, self.states());
        check::length("table", table.len(), problem.data.rows() * states)?;
        // That is the answer for each sequence's last rows.
        let log_likelihood = self.smooth_into(table)?;
        if lag < problem.data.longest() && !self.lag_in_lanes(lag, table)? {
            self.lag_step_by_step(lag, table)?;
        }
        Ok(log_likelihood)
    }

    fn lag_in_lanes(&self, lag: usize, table: &mut [f64]) -> Result<bool> {
        let (problem, moves, n) =
            (&self.problem, fixed_moves(&self.problem)?, self.problem.states());
        let (size, matrices) =
            if is_short(lag, n) { (Scan::block_rows(n), 0) } else { (LANES * lag, 2 * n) };
        if (6 * lag + matrices) * n * size_of::<Row>() > MOST_BYTES {
            return Ok(false);
        }
        let Ok(filtered) = self.filter_inner() else { return Ok(false) };
        let (rows, trusted) = (Scan::task_rows(n).next_multiple_of(size), AtomicBool::new(true));
        problem.engine.for_each(
            table.chunks_mut(rows * self.states()).enumerate(),
            |(task, table)| {
                let [own, inverses, carried] = Default::default();
                let mut lagging = Lagging {
                    problem,
                    moves,
                    lag,
                    scan: Scan::new(problem),
                    filtered: own,
                    inverses,
                    carried,
                };
                let mut blocks =
                    table.chunks_mut(size * self.states()).zip((task * rows..).step_by(size));
                if !trusted.load(Relaxed)
                    || !blocks.all(|(out, first)| lagging.fill(&filtered, first, out))
                {
                    trusted.store(false, Relaxed);
                }
            },
        );
        Ok(trusted.into_inner())
    }

    fn lag_step_by_step(&self, lag: usize, table: &mut [f64]) -> Result<()> {
        let (problem, states, mut reading) =
            (&self.problem, self.states(), Reading::new(&self.problem));
        let mut window =
            Window::new(fixed_moves(problem)?, problem.start, lag, problem.engine.level)?;
        for rows in (0..problem.data.sequences()).map(|at| problem.data.sequence(at)) {
            window.restart(problem.start);
            for row in rows {
                if window.step(reading.step(row)).ok_or_else(|| impossible(problem, row))? {
                    fold(
                        problem.visible,
                        window.answer(),
                        &mut table[(row - lag) * states..][..states],
                    );
                }
            }
        }
        Ok(())
    }
}

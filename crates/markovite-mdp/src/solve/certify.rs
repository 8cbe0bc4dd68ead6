//! The proof that values are close to the truth, rounding included.
//!
//! If no row would raise any of `upper`, then no policy that ends earns more than `upper`. If a
//! policy's rows would lower none of `lower`, then it earns at least `lower`. Both are guessed as
//! `values ± margin x weights`, for weights that fall in expectation along the policy, and are then
//! checked. A node that fails is moved outwards to the next point of a lattice, so that values
//! which tie become equal and pass exactly.

use markovite::Engine;
use markovite_plan::Budget;

use super::bellman::{STATES_PER_TASK, larger};
use super::largest_magnitude;
use super::relax::{Relaxation, Start};
use super::system::System;
use crate::Result;

/// The first attempt may spend this many sweeps on mending a guess, or this much work if more.
const FIRST_SWEEPS: usize = 100;
const FIRST_WORK: usize = 1 << 20;

/// The best row of each node, and how far each node's equation may be from holding.
pub struct Greedy {
    pub rows: Vec<u32>,
    pub residuals: Vec<f64>,
}

impl Greedy {
    pub fn new(system: &System, values: &[f64], engine: Engine) -> Self {
        let (mut rows, mut residuals) = (vec![0; values.len()], vec![0.0; values.len()]);
        let tasks = rows.chunks_mut(STATES_PER_TASK).zip(residuals.chunks_mut(STATES_PER_TASK));
        engine.for_each(tasks.enumerate(), |(task, (rows, residuals))| {
            for (node, (row, out)) in (task * STATES_PER_TASK..).zip(rows.iter_mut().zip(residuals))
            {
                let best = system.best(node, values).0;
                let (residual, noise) = system.residual(node, best, values);
                (*row, *out) =
                    (best as u32, residual.abs() + noise + f64::EPSILON * values[node].abs());
            }
        });
        Self { rows, residuals }
    }

    /// The guess for these weights, if they fall along the policy, which proves that it ends.
    pub fn guess(&self, system: &System, weights: Vec<f64>) -> Option<Guess> {
        let mut margin = 0.0;
        for (node, (&row, residual)) in self.rows.iter().zip(&self.residuals).enumerate() {
            let (row, own) = (row as usize, weights[node]);
            let onward: f64 = system.outcomes(row).map(|(to, p)| p * (own - weights[to])).sum();
            let fall = system.leaks[row] * own + onward;
            if !(fall > 0.0 && own > 0.0) {
                return None;
            }
            margin = larger(1.5 * residual / fall, margin);
        }
        Some(Guess { width: 2.0 * margin * largest_magnitude(&weights), margin, weights })
    }
}

pub struct Guess {
    weights: Vec<f64>,
    margin: f64,
    /// The distance between the bounds, if they pass as they are.
    pub width: f64,
}

/// The proof for one set of values.
pub struct Proof<'a> {
    pub values: &'a [f64],
    pub greedy: &'a Greedy,
    /// The distance between the bounds at which to give up.
    pub limit: f64,
    /// Later attempts are more patient.
    pub attempt: usize,
    pub budget: &'a Budget<'a>,
}

impl Proof<'_> {
    /// The greatest distance between proved bounds, and the policy for which they hold.
    pub fn by_guess(&self, system: &System, guess: &Guess) -> Result<Option<(f64, Vec<u32>)>> {
        let guessed = |side: f64| {
            let pairs = self.values.iter().zip(&guess.weights);
            pairs.map(|(value, weight)| value + side * guess.margin * weight).collect()
        };
        let spacing = largest_magnitude(&self.greedy.residuals);
        let rows = &self.greedy.rows;
        let Some(below) = self.mend(system, guessed(-1.0), Some(rows), spacing)? else {
            return Ok(None);
        };
        let above = self.mend(system, guessed(1.0), None, spacing)?;
        Ok(above.map(|above| (above + below, rows.clone())))
    }

    /// The same where no guess will do, because policies that nearly tie linger for ages. The
    /// bounds are the values if every step earned a little less, which also picks a policy that does
    /// not linger, and a little more. Such small changes show only in a system of corrections, to
    /// which `totals` are the whole values.
    pub fn by_solving(
        &self,
        system: &mut System,
        totals: &[f64],
    ) -> Result<Option<(f64, Vec<u32>)>> {
        let size =
            largest_magnitude(self.values).max(1e4 * largest_magnitude(&self.greedy.residuals));
        let bonus = 128.0 * f64::EPSILON * size;
        let (lower, rows) = self.solve_with_bonus(system, -1.0, bonus)?;
        let below = self.mend(system, lower, Some(&rows), bonus / 16.0)?;
        let Some(below) = below.filter(|_| system.ends_under(&rows)) else { return Ok(None) };
        // On a coarse lattice a plateau is exactly flat, however long a policy can stay on it.
        let whole = Proof { values: totals, ..*self };
        for spacing in [self.limit / 64.0, self.limit / 4096.0] {
            if let Some(above) =
                system.as_given(|s| whole.mend(s, totals.to_vec(), None, spacing))?
            {
                return Ok(Some((above + below, rows)));
            }
        }
        let (upper, _) = self.solve_with_bonus(system, 1.0, bonus)?;
        Ok(self.mend(system, upper, None, bonus / 16.0)?.map(|above| (above + below, rows)))
    }

    fn solve_with_bonus(
        &self,
        system: &mut System,
        side: f64,
        bonus: f64,
    ) -> Result<(Vec<f64>, Vec<u32>)> {
        let mut rewards = system.rewards.clone();
        for node in 0..system.nodes() {
            for row in system.graph().choices(node) {
                rewards[row] += side * (bonus + 2.0 * system.residual(node, row, self.values).1);
            }
        }
        let rewards = std::mem::replace(&mut system.rewards, rewards);
        let mut bound = self.values.to_vec();
        // The bonus may outweigh a loop's cost, and then there is no solution.
        let relaxation = Relaxation { threshold: bonus / 4.0, most_rounds: 6, budget: self.budget };
        let outcome = relaxation.run(system, &mut bound, Start::Close);
        let rows = (0..bound.len()).map(|node| system.best(node, &bound).0 as u32).collect();
        system.rewards = rewards;
        outcome.map(|()| (bound, rows))
    }

    /// Moves a lower bound for `policy`, or else an upper bound, outwards until it passes. Returns
    /// how far from the values it is then.
    fn mend(
        &self,
        system: &System,
        mut bound: Vec<f64>,
        policy: Option<&[u32]>,
        spacing: f64,
    ) -> Result<Option<f64>> {
        let side = if policy.is_some() { -1.0 } else { 1.0 };
        let spacing = spacing.max(f64::MIN_POSITIVE).log2().ceil().exp2();
        let is_near = |bound: &f64, value: &f64| (bound - value).abs() <= self.limit / 2.0;
        if !bound.iter().zip(self.values).all(|(bound, value)| is_near(bound, value)) {
            return Ok(None);
        }
        for nodes in system.components() {
            let mut sweeps_left =
                FIRST_SWEEPS.max(FIRST_WORK / system.size(&nodes)) << self.attempt.min(3);
            let mut holds = false;
            while !std::mem::replace(&mut holds, true) {
                self.budget.spend(system.size(&nodes))?;
                sweeps_left -= 1;
                for node in nodes.clone() {
                    let own = policy.map(|rows| rows[node] as usize);
                    let rows = own.map_or(system.graph().choices(node), |own| own..own + 1);
                    let excess = rows.fold(0.0, |excess, row| {
                        let (residual, noise) = system.residual(node, row, &bound);
                        larger(side * residual + noise, excess)
                    });
                    if excess > 0.0 {
                        let outward =
                            (side * bound[node] + excess).max((side * bound[node]).next_up());
                        bound[node] = side * (outward / spacing).ceil() * spacing;
                        if sweeps_left == 0 || !is_near(&bound[node], &self.values[node]) {
                            return Ok(None);
                        }
                        holds = false;
                    }
                }
            }
        }
        let distance =
            bound.iter().zip(self.values).fold(0.0, |d, (a, b)| larger((a - b).abs(), d));
        Ok(Some(distance * (1.0 + 4.0 * f64::EPSILON)))
    }
}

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
use super::system::System;
use crate::Result;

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

/// The greatest distance between proved bounds, unless one of them strays more than `limit / 2`.
pub fn prove(
    system: &System,
    values: &[f64],
    (greedy, guess): (&Greedy, &Guess),
    limit: f64,
    budget: &Budget,
) -> Result<Option<f64>> {
    let spacing = largest_magnitude(&greedy.residuals).max(f64::MIN_POSITIVE).log2().ceil().exp2();
    let mut width = 0.0;
    for side in [1.0, -1.0] {
        let guessed = |(value, weight): (&f64, &f64)| value + side * guess.margin * weight;
        let mut bound: Vec<_> = values.iter().zip(&guess.weights).map(guessed).collect();
        for nodes in system.components() {
            let mut holds = false;
            while !std::mem::replace(&mut holds, true) {
                budget.spend(system.size(&nodes))?;
                for node in nodes.clone() {
                    let own = greedy.rows[node] as usize;
                    let rows = if side > 0.0 { system.graph().choices(node) } else { own..own + 1 };
                    let excess = rows.fold(0.0, |excess, row| {
                        let (residual, noise) = system.residual(node, row, &bound);
                        larger(side * residual + noise, excess)
                    });
                    if excess > 0.0 {
                        let outward =
                            (side * bound[node] + excess).max((side * bound[node]).next_up());
                        bound[node] = side * (outward / spacing).ceil() * spacing;
                        if side * (bound[node] - values[node]) > limit / 2.0 {
                            return Ok(None);
                        }
                        holds = false;
                    }
                }
            }
        }
        width += bound.iter().zip(values).fold(0.0, |most, (a, b)| larger((a - b).abs(), most));
    }
    Ok(Some(width * (1.0 + 4.0 * f64::EPSILON)))
}

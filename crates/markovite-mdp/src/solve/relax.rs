//! Finding a system's values, one component after another. Nothing here needs to be sound: the
//! result is proved afterwards.
//!
//! The base is Gauss-Seidel value iteration, which converges from any start. A component that is
//! slow gets policy iteration, a new order, or elimination.

use std::ops::Range;

use markovite_plan::Budget;

use super::eliminate::iterate_policies;
use super::krylov::Evaluation;
use super::order::best_first;
use super::system::System;
use super::{front, largest_magnitude};
use crate::Result;

/// Most small components need no more sweeps than this.
const PLAIN_SWEEPS: usize = 12;
/// Sweeps between two evaluations carry improvements of the policy further.
const SWEEPS_PER_POLICY: usize = 2;
const LEAST_ELIMINATION: usize = 1 << 20;
/// A smaller component has no room for a front.
const FEWEST_NODES_FOR_FRONT: usize = 1000;

/// What the values are when relaxation begins.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Unknown,
    Close,
    /// So high that a loop of small costs looks better than any way out.
    TooHigh,
}

/// How long to try one order of the nodes.
#[derive(Clone, Copy)]
struct Effort {
    /// The sweeps that the front may take without bringing a block to rest.
    front: usize,
    policies: usize,
    /// How often a new policy may fail to help.
    setbacks: usize,
}

pub struct Relaxation<'a> {
    /// A component is done when a sweep changes no value by more.
    pub threshold: f64,
    /// Or after this many rounds of doubling effort.
    pub most_rounds: usize,
    pub budget: &'a Budget<'a>,
}

impl Relaxation<'_> {
    pub fn run(&self, system: &System, values: &mut [f64], start: Start) -> Result<()> {
        for nodes in system.components() {
            if nodes.len() == 1 {
                system.sweep(nodes, values);
            } else {
                self.component(system, nodes, values, start)?;
            }
        }
        Ok(())
    }

    fn component(
        &self,
        system: &System,
        nodes: Range<usize>,
        values: &mut [f64],
        start: Start,
    ) -> Result<()> {
        // Under a discount no order does much, so there is little reason to leave the first.
        let discounted = system.graph().choices(nodes.end - 1).all(|row| system.leaks[row] > 0.0);
        let first = Effort { front: 6, policies: 32, setbacks: if discounted { 12 } else { 3 } };
        if self.round(system, &nodes, values, start, first)? {
            return Ok(());
        }
        let mut order: Vec<_> = (nodes.start as u32..nodes.end as u32).collect();
        let mut effort = Effort { front: if discounted { 6 } else { 80 }, setbacks: 16, ..first };
        let mut afresh =
            start == Start::Unknown && !discounted && nodes.len() >= FEWEST_NODES_FOR_FRONT;
        for _ in 0..self.most_rounds {
            if afresh {
                order = best_first(&system.part(&nodes, &order, values));
                order.iter_mut().for_each(|node| *node += nodes.start as u32);
            } else {
                // Elimination gets about as much work as the sweeps.
                let work = (8 * effort.policies * system.size(&nodes)).max(LEAST_ELIMINATION);
                iterate_policies(system, &nodes, values, work, self.budget)?;
                // Good policies mostly move to better values, so those should be updated first.
                order.sort_by(|&a, &b| values[b as usize].total_cmp(&values[a as usize]));
            }
            let part = system.part(&nodes, &order, values);
            let mut own: Vec<_> = order.iter().map(|&node| values[node as usize]).collect();
            let greedy = || Vec::from_iter((0..own.len()).map(|n| part.best(n, &own).0 as u32));
            let start = match std::mem::take(&mut afresh) {
                true => Start::Unknown,
                false if part.ends_under(&greedy()) => Start::Close,
                false => Start::TooHigh,
            };
            let done = self.round(&part, &(0..own.len()), &mut own, start, effort)?;
            order.iter().zip(own).for_each(|(&node, value)| values[node as usize] = value);
            if done {
                break;
            }
            effort =
                Effort { front: 6, policies: 2 * effort.policies, setbacks: 2 * effort.setbacks };
        }
        Ok(())
    }

    /// Returns whether this much effort was enough.
    fn round(
        &self,
        system: &System,
        nodes: &Range<usize>,
        values: &mut [f64],
        start: Start,
        effort: Effort,
    ) -> Result<bool> {
        if start == Start::TooHigh {
            // From below, value iteration is not held up by such loops.
            let drop = 4.0 * largest_magnitude(&values[nodes.clone()]);
            values[nodes.clone()].iter_mut().for_each(|value| *value -= drop);
        }
        let known = if start == Start::Unknown { nodes.start } else { nodes.end };
        let small = nodes.len() < FEWEST_NODES_FOR_FRONT;
        let aim = (self.threshold, effort.front);
        if small {
            front::estimate(system, known..nodes.end, values);
        } else if front::cross(system, nodes, values, known, aim, self.budget)? {
            return Ok(true);
        }
        let (mut evaluation, mut least, mut setbacks) = (Evaluation::default(), f64::INFINITY, 0);
        let mut sweeps = if small { PLAIN_SWEEPS } else { 0 };
        let mut steps = effort.policies / 2;
        for _ in 0..effort.policies {
            let enough = self.threshold.max(front::noise(&values[nodes.clone()]));
            for _ in 0..sweeps {
                self.budget.spend(system.size(nodes))?;
                if system.sweep(nodes.clone(), values) <= enough {
                    return Ok(true);
                }
            }
            let change = evaluation.improve(system, nodes.clone(), values);
            setbacks += usize::from(change >= least);
            if change > enough
                && !evaluation.evaluate(&mut values[nodes.clone()], steps, self.budget)?
            {
                (setbacks, steps) = (setbacks + 2, steps + steps / 2);
            }
            if setbacks >= effort.setbacks || steps > 8 * effort.policies {
                break;
            }
            // Rough policy iteration need not converge, so setbacks bring more plain sweeps.
            (least, sweeps) = (least.min(change), SWEEPS_PER_POLICY + setbacks / 2);
        }
        Ok(false)
    }
}

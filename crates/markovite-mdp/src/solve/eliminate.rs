//! Policy iteration with exact evaluation, for a component that is small or long and thin. Queues
//! and random walks would take value iteration millions of sweeps.

use std::ops::Range;

use markovite_plan::Budget;

use super::krylov::add;
use super::system::System;
use crate::Result;

/// The matrix may have this many cells, or a few for each transition if that is more.
const CELLS: usize = 1 << 22;
const MOST_POLICIES: usize = 1000;

/// A component whose rows lead at most `below` nodes back and `above` nodes on.
pub struct Band<'a> {
    system: &'a System,
    nodes: Range<usize>,
    below: usize,
    above: usize,
}

impl<'a> Band<'a> {
    /// `None` if the matrix would be too large.
    pub fn of(system: &'a System, nodes: Range<usize>) -> Option<Self> {
        let (graph, mut below, mut above) = (system.graph(), 0, 0);
        for node in nodes.clone() {
            let targets = graph.choices(node).flat_map(|row| graph.successors(row));
            for target in targets.map(|&target| target as usize).filter(|&t| t >= nodes.start) {
                below = below.max(node.saturating_sub(target));
                above = above.max(target.saturating_sub(node));
            }
        }
        let fits = nodes.len() * (below + above + 1) <= CELLS.max(2 * system.size(&nodes));
        fits.then_some(Self { system, nodes, below, above })
    }

    /// The work of one evaluation, in the units of [`System::size`]. Dense rows are the quicker.
    pub fn work(&self) -> usize {
        self.nodes.len() * self.below * self.above / 4
    }

    pub fn iterate_policies(&self, values: &mut [f64], budget: &Budget) -> Result<()> {
        let (system, graph) = (self.system, self.system.graph());
        let mut policy: Vec<_> = self.nodes.clone().map(|n| system.best(n, values).0).collect();
        if !self.evaluate(&policy, values) {
            // The order gives every node a row that leads to an earlier one, so this policy ends.
            for (node, row) in self.nodes.clone().zip(&mut policy) {
                let progress = |row: usize| {
                    let earlier = system.outcomes(row).filter(|&(target, _)| target < node);
                    system.leaks[row] + earlier.map(|(_, p)| p).sum::<f64>()
                };
                let most = graph.choices(node).max_by(|&a, &b| progress(a).total_cmp(&progress(b)));
                *row = most.unwrap_or(*row);
            }
            self.evaluate(&policy, values);
        }
        for _ in 0..MOST_POLICIES {
            budget.spend(self.work() + system.size(&self.nodes))?;
            let mut improved = false;
            for (node, row) in self.nodes.clone().zip(&mut policy) {
                let (best, value) = system.best(node, values);
                if best != *row && value - values[node] > 16.0 * f64::EPSILON * value.abs() {
                    (*row, values[node], improved) = (best, value, true);
                }
            }
            if !improved || !self.evaluate(&policy, values) {
                break;
            }
        }
        Ok(())
    }

    /// Sets the values of `policy`, unless it never ends. A pivot is the sum of what leaves its
    /// node, not 1 less what stays, so no digits cancel (after Grassmann, Taksar and Heyman).
    fn evaluate(&self, policy: &[usize], values: &mut [f64]) -> bool {
        let Self { system, below, above, .. } = *self;
        let (first, count, width) = (self.nodes.start, self.nodes.len(), below + above + 1);
        let mut matrix = vec![0.0; count * width];
        let mut sums: Vec<_> = policy.iter().map(|&row| system.rewards[row]).collect();
        let mut leaks: Vec<_> = policy.iter().map(|&row| system.leaks[row]).collect();
        for (node, &row) in policy.iter().enumerate() {
            let (finished, own) = matrix[..(node + 1) * width].split_at_mut(node * width);
            for (target, probability) in system.outcomes(row) {
                if let Some(inside) = target.checked_sub(first) {
                    own[inside + below - node] += probability;
                } else {
                    sums[node] += probability * values[target];
                    leaks[node] += probability;
                }
            }
            for earlier in node.saturating_sub(below)..node {
                let column = earlier + below - node;
                let share = own[column];
                if share > 0.0 {
                    let onward = &finished[earlier * width + below + 1..][..above];
                    add(&mut own[column + 1..], share, onward);
                    sums[node] += share * sums[earlier];
                    leaks[node] += share * leaks[earlier];
                }
            }
            let pivot = leaks[node] + own[below + 1..].iter().sum::<f64>();
            own[below + 1..].iter_mut().for_each(|probability| *probability /= pivot);
            (sums[node], leaks[node]) = (sums[node] / pivot, leaks[node] / pivot);
        }
        for node in (0..count).rev() {
            let onward = &matrix[node * width + below + 1..][..above];
            sums[node] += onward.iter().zip(&sums[node + 1..]).map(|(p, v)| p * v).sum::<f64>();
        }
        let ends = sums.iter().all(|value| value.is_finite());
        if ends {
            values[self.nodes.clone()].copy_from_slice(&sums);
        }
        ends
    }
}

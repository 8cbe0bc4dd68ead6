//! The equations that remain once the graph has settled what it can: for each node,
//! `value = max over rows of (reward + the sum of probability x value)`.
//!
//! A row's `leak` is its probability of leaving the system, by the discount or into a state whose
//! value is known. Staying in place has been solved for, so no row leads to its own node. A policy
//! that never leaks loses without end.

use std::ops::Range;

use super::bellman::{expectation, larger};
use crate::graph::{Graph, NONE, Predecessors};

pub struct System {
    row_starts: Vec<u32>,
    entry_starts: Vec<u32>,
    targets: Vec<u32>,
    probabilities: Vec<f64>,
    pub rewards: Vec<f64>,
    pub leaks: Vec<f64>,
    /// The rounding error in each reward, if they are residuals; otherwise empty.
    noise: Vec<f64>,
    /// The rewards before any subtraction, if there has been one.
    given_rewards: Vec<f64>,
    /// The node after each component's last. No row leads to a later component.
    pub component_ends: Vec<u32>,
}

/// Where an outcome leads.
pub enum Target {
    Node(u32),
    Known(f64),
}

impl System {
    pub fn with_capacity(nodes: usize, rows: usize, entries: usize) -> Self {
        let starts = |count: usize| {
            let mut starts = Vec::with_capacity(count + 1);
            starts.push(0);
            starts
        };
        Self {
            row_starts: starts(nodes),
            entry_starts: starts(rows),
            targets: Vec::with_capacity(entries),
            probabilities: Vec::with_capacity(entries),
            rewards: Vec::with_capacity(rows),
            leaks: Vec::with_capacity(rows),
            noise: Vec::new(),
            given_rewards: Vec::new(),
            component_ends: Vec::new(),
        }
    }

    /// Gives the current node a row, unless all that it does is stay.
    #[inline]
    pub fn push_row(
        &mut self,
        mut reward: f64,
        mut leak: f64,
        outcomes: impl Iterator<Item = (Target, f64)>,
    ) -> bool {
        let (node, first) = (self.nodes() as u32, self.targets.len());
        let (mut moving, mut stays) = (0.0, false);
        for (target, probability) in outcomes {
            match target {
                Target::Known(value) => {
                    reward += probability * value;
                    leak += probability;
                }
                Target::Node(target) if target == node => stays = true,
                Target::Node(target) => {
                    self.targets.push(target);
                    self.probabilities.push(probability);
                    moving += probability;
                }
            }
        }
        if stays {
            let total = leak + moving;
            if total == 0.0 {
                return false;
            }
            self.probabilities[first..].iter_mut().for_each(|probability| *probability /= total);
            (reward, leak) = (reward / total, leak / total);
        }
        self.entry_starts.push(self.targets.len() as u32);
        self.rewards.push(reward);
        self.leaks.push(leak);
        true
    }

    pub fn end_node(&mut self) {
        self.row_starts.push(self.rewards.len() as u32);
    }

    pub fn end_component(&mut self) {
        self.component_ends.push(self.nodes() as u32);
    }

    #[inline]
    pub fn nodes(&self) -> usize {
        self.row_starts.len() - 1
    }

    #[inline]
    pub fn graph(&self) -> Graph<'_> {
        Graph {
            choice_starts: &self.row_starts,
            entry_starts: &self.entry_starts,
            targets: &self.targets,
        }
    }

    pub fn components(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = std::iter::once(&0).chain(&self.component_ends);
        starts.zip(&self.component_ends).map(|(&start, &end)| start as usize..end as usize)
    }

    /// A measure of the work in one sweep over `nodes`.
    pub fn size(&self, nodes: &Range<usize>) -> usize {
        self.targets_of(nodes).len() + nodes.len()
    }

    pub fn targets_of(&self, nodes: &Range<usize>) -> &[u32] {
        let first_entry = |node: usize| self.entry_starts[self.row_starts[node] as usize] as usize;
        &self.targets[first_entry(nodes.start)..first_entry(nodes.end)]
    }

    #[inline]
    pub fn outcomes(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = self.graph().entries(row);
        let targets = self.targets[entries.clone()].iter().map(|&target| target as usize);
        targets.zip(self.probabilities[entries].iter().copied())
    }

    #[inline(always)]
    pub fn value_of(&self, row: usize, values: &[f64]) -> f64 {
        let entries = self.graph().entries(row);
        let (targets, probabilities) =
            (&self.targets[entries.clone()], &self.probabilities[entries]);
        self.rewards[row] + expectation(targets, probabilities, values)
    }

    /// The best row of `node`, and its value.
    #[inline(always)]
    pub fn best(&self, node: usize, values: &[f64]) -> (usize, f64) {
        let rows = self.graph().choices(node);
        let mut best = (rows.start, f64::MIN);
        for row in rows {
            let value = self.value_of(row, values);
            best.0 = std::hint::select_unpredictable(value > best.1, row, best.0);
            best.1 = larger(value, best.1);
        }
        best
    }

    /// Updates each value in place, and returns the largest change.
    pub fn sweep(&self, nodes: Range<usize>, values: &mut [f64]) -> f64 {
        nodes.fold(0.0, |largest, node| {
            let value = self.best(node, values).1;
            larger((value - std::mem::replace(&mut values[node], value)).abs(), largest)
        })
    }

    /// By how much `row` would raise the value of `node`, and the most that rounding can hide.
    /// Summing differences keeps both small where values are large, and 0 where they are equal.
    #[inline]
    pub fn residual(&self, node: usize, row: usize, values: &[f64]) -> (f64, f64) {
        let (own, reward) = (values[node], self.rewards[row]);
        let lost = self.leaks[row] * own;
        let (mut sum, mut size, mut terms) = (reward - lost, reward.abs() + lost.abs(), 4.0);
        for (target, probability) in self.outcomes(row) {
            let term = probability * (values[target] - own);
            (sum, size, terms) = (sum + term, size + term.abs(), terms + 1.0);
        }
        (sum, terms * f64::EPSILON * size + self.noise.get(row).unwrap_or(&0.0))
    }

    /// Becomes the system for what must be added to `values`, which has digits to spare.
    pub fn subtract(&mut self, values: &[f64]) {
        let rows = |node| self.graph().choices(node).map(move |row| (node, row));
        let residuals = (0..self.nodes()).flat_map(rows).map(|(n, r)| self.residual(n, r, values));
        let (residuals, noise) = residuals.unzip();
        let rewards = std::mem::replace(&mut self.rewards, residuals);
        if std::mem::replace(&mut self.noise, noise).is_empty() {
            self.given_rewards = rewards;
        }
    }

    /// Runs `work` on the system as it was before the subtractions, of which there must be one.
    pub fn as_given<T>(&mut self, work: impl FnOnce(&Self) -> T) -> T {
        let noise = std::mem::take(&mut self.noise);
        std::mem::swap(&mut self.rewards, &mut self.given_rewards);
        let result = work(self);
        std::mem::swap(&mut self.rewards, &mut self.given_rewards);
        self.noise = noise;
        result
    }

    /// The component `nodes` as a system of its own, in the order `order`.
    pub fn part(&self, nodes: &Range<usize>, order: &[u32], values: &[f64]) -> Self {
        let mut places = vec![NONE; nodes.len()];
        (0..).zip(order).for_each(|(place, &node)| places[node as usize - nodes.start] = place);
        let rows = (self.row_starts[nodes.end] - self.row_starts[nodes.start]) as usize;
        let mut part = Self::with_capacity(nodes.len(), rows, self.size(nodes));
        let target = |node: usize| match node.checked_sub(nodes.start) {
            Some(inside) => Target::Node(places[inside]),
            None => Target::Known(values[node]),
        };
        for &node in order {
            for row in self.graph().choices(node as usize) {
                let outcomes = self.outcomes(row).map(|(node, p)| (target(node), p));
                part.push_row(self.rewards[row], self.leaks[row], outcomes);
            }
            part.end_node();
        }
        part.end_component();
        part
    }

    /// The system for minus the expected total of `tolls`, one for each node, under `policy`.
    pub fn tolls_of(&self, policy: &[u32], tolls: impl Iterator<Item = f64>) -> Self {
        let mut steps = Self::with_capacity(self.nodes(), self.nodes(), self.nodes());
        for (&row, toll) in policy.iter().zip(tolls) {
            let outcomes = self.outcomes(row as usize).map(|(n, p)| (Target::Node(n as u32), p));
            steps.push_row(-toll, self.leaks[row as usize], outcomes);
            steps.end_node();
        }
        Self { component_ends: self.component_ends.clone(), ..steps }
    }

    /// Whether `policy`, a row for each node, surely leaks in the end.
    pub fn ends_under(&self, policy: &[u32]) -> bool {
        let mut allowed = vec![false; self.rewards.len()];
        policy.iter().for_each(|&row| allowed[row as usize] = true);
        let leaking = (0..).zip(policy).filter(|(_, row)| self.leaks[**row as usize] > 0.0);
        let seeds: Vec<_> = leaking.map(|(node, _)| node).collect();
        seeds.len() == self.nodes()
            || Predecessors::new(self.graph(), &allowed).possibly(&seeds, &allowed).order.len()
                == self.nodes()
    }
}

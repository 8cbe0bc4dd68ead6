//! Policy iteration with exact evaluation, by sparse elimination. It is cheap for a component that
//! is small, thin or flat, and does not mind a policy that lingers for millions of steps.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use markovite_plan::Budget;

use super::system::System;
use crate::Result;
use crate::graph::NONE;

/// Elimination may add this many entries, or twice the component's own if that is more.
const FILL: usize = 1 << 23;
/// The cost of a node's lists and its place in the queue, in the units of [`System::size`].
const WORK_PER_NODE: usize = 40;

/// Improves the values of the component `nodes` until they are optimal or `work` is used up.
pub fn iterate_policies(
    system: &System,
    nodes: &Range<usize>,
    values: &mut [f64],
    mut work: usize,
    budget: &Budget,
) -> Result<()> {
    let mut policy: Vec<_> = nodes.clone().map(|node| system.best(node, values).0).collect();
    let mut evaluate = |policy: &[usize], values: &mut [f64]| -> Result<bool> {
        let Some(left) = work.checked_sub(WORK_PER_NODE * nodes.len() + system.size(nodes)) else {
            return Ok(false);
        };
        work = left;
        let room = FILL.max(2 * system.size(nodes));
        let solved = Chain::new(system, nodes, policy, values).solve(&mut work, room, budget)?;
        Ok(solved.map(|solved| values[nodes.clone()].copy_from_slice(&solved)).is_some())
    };
    if !evaluate(&policy, values)? {
        // The order gives every node a row that leads to an earlier one, so this policy ends.
        for (node, row) in nodes.clone().zip(&mut policy) {
            let progress = |&row: &usize| {
                let earlier = system.outcomes(row).filter(|&(target, _)| target < node);
                system.leaks[row] + earlier.map(|(_, p)| p).sum::<f64>()
            };
            let rows = system.graph().choices(node);
            *row = rows.max_by(|a, b| progress(a).total_cmp(&progress(b))).unwrap_or(*row);
        }
        if !evaluate(&policy, values)? {
            return Ok(());
        }
    }
    loop {
        let mut improved = false;
        for (node, row) in nodes.clone().zip(&mut policy) {
            let (best, value) = system.best(node, values);
            if best != *row && value - values[node] > 16.0 * f64::EPSILON * value.abs() {
                (*row, values[node], improved) = (best, value, true);
            }
        }
        if !improved || !evaluate(&policy, values)? {
            return Ok(());
        }
    }
}

#[derive(Default, Clone)]
struct Equation {
    reward: f64,
    leak: f64,
    moves: Vec<(u32, f64)>,
    /// The equations that have or had a move to this node.
    readers: Vec<u32>,
    live_readers: usize,
    eliminated: bool,
}

impl Equation {
    /// The entries that eliminating it could add (Markowitz's count).
    fn cost(&self) -> usize {
        self.moves.len() * self.live_readers
    }
}

/// The equations of one policy, numbered from the component's first node.
struct Chain {
    equations: Vec<Equation>,
    /// Where each node is among the moves of the equation in hand, or `NONE`.
    places: Vec<u32>,
    entries: usize,
}

impl Chain {
    fn new(system: &System, nodes: &Range<usize>, policy: &[usize], values: &[f64]) -> Self {
        let equations = vec![Equation::default(); nodes.len()];
        let mut chain = Self { equations, places: vec![NONE; nodes.len()], entries: 0 };
        for (node, &row) in policy.iter().enumerate() {
            let own = &mut chain.equations[node];
            (own.reward, own.leak) = (system.rewards[row], system.leaks[row]);
            for (target, probability) in system.outcomes(row).filter(|o| o.0 < nodes.start) {
                own.reward += probability * values[target];
                own.leak += probability;
            }
            let inside = system.outcomes(row).filter(|outcome| outcome.0 >= nodes.start);
            chain.add_moves(node as u32, inside.map(|(to, p)| ((to - nodes.start) as u32, p)));
        }
        chain
    }

    /// Moves that stay in place are dropped: a pivot is the sum of what leaves its node, not 1 less
    /// what stays, so no digits cancel (after Grassmann, Taksar and Heyman).
    fn add_moves(&mut self, node: u32, more: impl Iterator<Item = (u32, f64)>) {
        let mut moves = std::mem::take(&mut self.equations[node as usize].moves);
        (0..).zip(&moves).for_each(|(place, &(target, _))| self.places[target as usize] = place);
        for (target, probability) in more.filter(|&(target, _)| target != node) {
            let place = &mut self.places[target as usize];
            if *place == NONE {
                *place = moves.len() as u32;
                moves.push((target, 0.0));
                self.equations[target as usize].readers.push(node);
                self.equations[target as usize].live_readers += 1;
                self.entries += 1;
            }
            moves[*place as usize].1 += probability;
        }
        moves.iter().for_each(|&(target, _)| self.places[target as usize] = NONE);
        self.equations[node as usize].moves = moves;
    }

    /// The values, unless the policy never ends, or the work or the room for entries runs out.
    fn solve(mut self, work: &mut usize, room: usize, budget: &Budget) -> Result<Option<Vec<f64>>> {
        let costs = self.equations.iter().map(Equation::cost);
        let mut open: BinaryHeap<_> = costs.zip(0..).map(Reverse).collect();
        let mut order = Vec::with_capacity(self.equations.len());
        while let Some(Reverse((cost, node))) = open.pop() {
            let now = self.equations[node as usize].cost();
            if now > cost {
                open.push(Reverse((now, node)));
                continue;
            }
            let Some(spent) = self.eliminate(node) else { return Ok(None) };
            budget.spend(spent)?;
            *work = work.saturating_sub(spent);
            if *work == 0 || self.entries > room {
                *work = 0;
                return Ok(None);
            }
            order.push(node as usize);
        }
        let mut values = vec![0.0; order.len()];
        for &node in order.iter().rev() {
            let Equation { reward, moves, .. } = &self.equations[node];
            values[node] =
                moves.iter().fold(*reward, |sum, &(to, p)| sum + p * values[to as usize]);
        }
        Ok(values.iter().all(|value| value.is_finite()).then_some(values))
    }

    /// Puts a node's equation into its readers'. Returns the work, or `None` if nothing leaves it.
    fn eliminate(&mut self, node: u32) -> Option<usize> {
        let Equation { reward, leak, mut moves, readers, .. } =
            std::mem::take(&mut self.equations[node as usize]);
        let pivot =
            Some(moves.iter().fold(leak, |sum, (_, p)| sum + p)).filter(|&sum| sum > 0.0)?;
        let (reward, leak, mut work) = (reward / pivot, leak / pivot, 1);
        for (target, probability) in &mut moves {
            *probability /= pivot;
            self.equations[*target as usize].live_readers -= 1;
        }
        for reader in readers {
            let other = &mut self.equations[reader as usize];
            if !other.eliminated {
                let place = other.moves.iter().position(|&(target, _)| target == node)?;
                let share = other.moves.swap_remove(place).1;
                other.reward += share * reward;
                other.leak += share * leak;
                work += other.moves.len() + moves.len();
                self.add_moves(reader, moves.iter().map(|&(target, p)| (target, share * p)));
            }
        }
        let done = Equation { reward, moves, eliminated: true, ..Equation::default() };
        self.equations[node as usize] = done;
        Some(work)
    }
}

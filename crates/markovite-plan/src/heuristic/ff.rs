//! The FF heuristic (Hoffmann and Nebel, 2001): the length of a relaxed plan, built from the
//! supporters that the additive heuristic finds cheapest. It ignores action costs.

use super::queue::AtomQueue;
use super::relaxation::{Link, NONE, Relaxation};
use crate::tuples::Lists;

/// A rule's tally is its cost so far above these bits and its unmet conditions within them, so
/// that meeting a condition is one addition.
const COUNT_BITS: u32 = 32;
/// Additive costs can double at each level, so they saturate.
const MAX_COST: u64 = 1 << 24;

pub(crate) struct Ff<'a> {
    relaxation: &'a Relaxation,
    /// By rule, one link for each atom that it gives.
    results: Lists<Link>,
    fresh_tallies: Vec<u64>,
    tallies: Vec<u64>,
    costs: Vec<u32>,
    supporters: Vec<Link>,
    queue: AtomQueue,
    ready: Vec<u32>,
    open: Vec<u32>,
    in_plan: Vec<bool>,
    plan: Vec<u32>,
}

impl<'a> Ff<'a> {
    pub fn new(relaxation: &'a Relaxation) -> Self {
        let rules = 0..relaxation.rules() as u32;
        let mut results = Lists::default();
        let mut last_rule = vec![NONE; relaxation.atoms];
        for rule in rules.clone() {
            let is_first =
                |link: &Link| std::mem::replace(&mut last_rule[link.atom as usize], rule) != rule;
            results.push(relaxation.results[rule].iter().copied().filter(is_first));
        }
        let fresh_tallies: Vec<u64> =
            rules.map(|rule| relaxation.conditions[rule].len() as u64).collect();
        Self {
            relaxation,
            results,
            tallies: fresh_tallies.clone(),
            fresh_tallies,
            costs: vec![0; relaxation.atoms],
            supporters: vec![Link::default(); relaxation.atoms],
            queue: AtomQueue::new(),
            ready: vec![0; relaxation.rules() + 1],
            open: Vec::new(),
            in_plan: vec![false; relaxation.free as usize],
            plan: Vec::new(),
        }
    }

    /// The relaxed plan's length, or `None` if the goal cannot be reached from `state`.
    pub fn evaluate(&mut self, state: &[u64]) -> Option<u32> {
        self.plan.drain(..).for_each(|action| self.in_plan[action as usize] = false);
        if !self.explore(state) {
            return None;
        }
        self.open.push(self.relaxation.goal);
        while let Some(atom) = self.open.pop() {
            let Link { rule, action, .. } = self.supporters[atom as usize];
            if std::mem::replace(&mut self.supporters[atom as usize].rule, NONE) == NONE {
                continue;
            }
            self.open.extend(&self.relaxation.conditions[rule]);
            if action != self.relaxation.free
                && !std::mem::replace(&mut self.in_plan[action as usize], true)
            {
                self.plan.push(action);
            }
        }
        Some(self.plan.len() as u32)
    }

    /// Whether the last relaxed plan uses `action`.
    #[inline]
    pub fn prefers(&self, action: u32) -> bool {
        self.in_plan[action as usize]
    }

    fn explore(&mut self, state: &[u64]) -> bool {
        let Self { relaxation, queue, .. } = self;
        let (tallies, costs, supporters, ready) = (
            &mut self.tallies[..],
            &mut self.costs[..],
            &mut self.supporters[..],
            &mut self.ready[..],
        );
        tallies.copy_from_slice(&self.fresh_tallies);
        costs.fill(u32::MAX);
        queue.clear();
        relaxation.for_each_true(state, |atom| {
            (costs[atom as usize], supporters[atom as usize].rule) = (0, NONE);
            queue.push(0, atom);
        });
        while let Some((cost, atom)) = queue.pop() {
            if costs[atom as usize] < cost {
                continue;
            }
            // Whether a rule becomes ready is unpredictable, so they are gathered without a branch.
            let step = (u64::from(cost) << COUNT_BITS).wrapping_sub(1);
            let mut count = 0;
            for &rule in &relaxation.consumers[atom] {
                let tally = &mut tallies[rule as usize];
                *tally = tally.wrapping_add(step);
                ready[count] = rule;
                count += usize::from(*tally as u32 == 0);
            }
            for &rule in &ready[..count] {
                let met = ((tallies[rule as usize] >> COUNT_BITS).min(MAX_COST) as u32).max(cost);
                for link in &self.results[rule] {
                    let reached = met + u32::from(link.action != relaxation.free);
                    if reached < costs[link.atom as usize] {
                        (costs[link.atom as usize], supporters[link.atom as usize]) =
                            (reached, *link);
                        queue.push(reached, link.atom);
                    }
                }
            }
            if costs[relaxation.goal as usize] != u32::MAX {
                return true;
            }
        }
        false
    }
}

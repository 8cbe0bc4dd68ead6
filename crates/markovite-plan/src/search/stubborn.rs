//! Strong stubborn sets (Alkhazraji and others, 2012), built by literal (Röger and others, 2020).
//!
//! Where parts of a task are independent, only one order of them needs searching. A set that has
//! the achievers of an open goal, the achievers of one missing precondition of each inapplicable
//! member, and whatever interferes with each applicable member, has the first action of some
//! cheapest plan.

use crate::ground::{GroundTask, Literal};
use crate::tuples::Lists;

/// Pruning stops for good if, after this many states, it keeps more than this part of the actions.
const TRIAL_STATES: usize = 300;
const MOST_KEPT: f64 = 0.8;

pub(super) struct Stubborn<'a> {
    ground: &'a GroundTask,
    /// Two lists for each literal: the actions that bring it about, and those that need it.
    groups: Lists,
    group_taken: Vec<bool>,
    open: Vec<u32>,
    member: Vec<bool>,
    states: usize,
    offered: usize,
    kept: usize,
}

fn achievers(literal: Literal) -> u32 {
    2 * literal.index() as u32
}

fn users(literal: Literal) -> u32 {
    achievers(literal) + 1
}

impl<'a> Stubborn<'a> {
    /// `None` for a task with disjunctions or conditional effects, where this would be unsound.
    pub fn new(ground: &'a GroundTask) -> Option<Self> {
        let mut memberships = Lists::default();
        for action in &ground.actions {
            if !action.precondition.choices.is_empty() || !action.effect.conditional.is_empty() {
                return None;
            }
            let uses = action.precondition.literals.iter().copied().map(users);
            memberships.push(action.effect.changes.iter().copied().map(achievers).chain(uses));
        }
        let groups = memberships.transpose(4 * ground.facts.len());
        ground.goal.choices.is_empty().then(|| Self {
            ground,
            group_taken: vec![false; groups.len()],
            groups,
            open: Vec::new(),
            member: vec![false; ground.actions.len()],
            states: 0,
            offered: 0,
            kept: 0,
        })
    }

    /// Drops from `applicable` the actions that need not be tried in `state`, which is no goal.
    pub fn prune(&mut self, state: &[u64], applicable: &mut Vec<u32>) {
        if self.states >= TRIAL_STATES && self.kept as f64 > MOST_KEPT * self.offered as f64 {
            return;
        }
        self.group_taken.fill(false);
        self.member.fill(false);
        self.enable(&self.ground.goal.literals, state);
        while let Some(group) = self.open.pop() {
            for position in 0..self.groups[group].len() {
                let number = self.groups[group][position] as usize;
                let action = &self.ground.actions[number];
                if std::mem::replace(&mut self.member[number], true)
                    || self.enable(&action.precondition.literals, state)
                {
                    continue;
                }
                action
                    .precondition
                    .literals
                    .iter()
                    .for_each(|needed| self.take(achievers(needed.negated())));
                for change in &action.effect.changes {
                    self.take(achievers(change.negated()));
                    self.take(users(change.negated()));
                }
            }
        }
        self.states += 1;
        self.offered += applicable.len();
        applicable.retain(|&action| self.member[action as usize]);
        self.kept += applicable.len();
    }

    /// Takes the achievers of one false literal, if there is one, and returns whether there is.
    fn enable(&mut self, literals: &[Literal], state: &[u64]) -> bool {
        let missing = literals
            .iter()
            .filter(|literal| !literal.holds(state))
            .map(|&literal| achievers(literal));
        missing
            .min_by_key(|&group| !self.group_taken[group as usize])
            .map(|group| self.take(group))
            .is_some()
    }

    fn take(&mut self, group: u32) {
        if !std::mem::replace(&mut self.group_taken[group as usize], true) {
            self.open.push(group);
        }
    }
}

//! Triangle tables (Fikes, Hart and Nilsson, 1972).
//!
//! Row `i`, from 1, is the moment before step `i`; the last row is the goal. Column 0 holds what
//! the plan needs of the start, and column `j` what step `j` brought about, for as long as that
//! survives. A literal is marked in each row that needs it, in the column of its latest achiever.
//! Kernel `i` is the marked literals in rows `i` and below, left of column `i`: from any state
//! that satisfies it, steps `i` onward reach the goal.

mod render;
mod tracker;

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

pub(crate) use self::tracker::KernelTracker;
use crate::validate::{needs, replay};
use crate::world::{Change, Judge};
use crate::{Claim, Fact, Result, Step, Task, World};

/// A plan, with what each of its steps relies on.
#[derive(Debug, Clone)]
pub struct TriangleTable {
    steps: Vec<Step>,
    entries: Vec<Entry>,
}

/// A literal in one column. Stored once for all its rows, it keeps a table linear in the plan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// The literal.
    pub claim: Claim,
    /// The step that brought it about, or 0 for the start.
    pub column: usize,
    /// The last row in which it still holds. The first is `column + 1`.
    pub last_row: usize,
    /// The rows that need it, in ascending order.
    pub marks: Vec<usize>,
}

impl Entry {
    /// The kernels that it belongs to.
    pub fn kernels(&self) -> RangeInclusive<usize> {
        self.column + 1..=self.marks.last().copied().unwrap_or(0)
    }
}

impl TriangleTable {
    /// The table of a plan from the task's start. The plan is validated first.
    pub fn new(task: &Task, steps: &[Step]) -> Result<Self> {
        Self::starting_from(task, World::initial(task), steps)
    }

    pub(crate) fn starting_from(task: &Task, mut world: World, steps: &[Step]) -> Result<Self> {
        let mut history = Vec::new();
        replay(task, &mut world, steps, |changed| history.push(changed))?;

        let mut sweep = Sweep { rows: steps.len() + 1, ..Sweep::default() };
        sweep.mark(needs(task, &world, None).unwrap_or_default(), steps.len() + 1);
        for (index, (step, changed)) in steps.iter().zip(history).enumerate().rev() {
            for Claim { fact, value } in changed.into_iter().rev() {
                world.set(&Claim { fact, value: !value });
            }
            sweep.regress(Judge::consequences(task, &world, step, true).changes, index + 1);
            sweep.mark(needs(task, &world, Some(step)).unwrap_or_default(), index + 1);
        }
        for claim in sweep.needed.keys().cloned().collect::<Vec<_>>() {
            sweep.enter(claim, 0);
        }
        sweep.entries.sort_unstable_by(|a, b| (a.column, &a.claim).cmp(&(b.column, &b.claim)));
        Ok(Self { steps: steps.to_vec(), entries: sweep.entries })
    }

    /// The plan.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The table's contents, by column.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The literals of kernel `number`, which runs from 1 to one more than the number of steps.
    pub fn kernel(&self, number: usize) -> impl Iterator<Item = &Claim> {
        self.entries
            .iter()
            .filter(move |entry| entry.kernels().contains(&number))
            .map(|entry| &entry.claim)
    }

    /// The number of the highest kernel that is true in `world`.
    pub fn highest_kernel(&self, world: &World) -> Option<usize> {
        KernelTracker::new(self, world).highest()
    }
}

/// Builds the table from the last row up.
#[derive(Default)]
struct Sweep {
    rows: usize,
    /// The literals that still lack an achiever, with the rows that need them, descending.
    needed: FxHashMap<Claim, Vec<usize>>,
    /// The next step that brings about each literal.
    next_achiever: FxHashMap<Claim, usize>,
    entries: Vec<Entry>,
}

impl Sweep {
    fn mark(&mut self, claims: Vec<Claim>, row: usize) {
        for claim in claims {
            let rows = self.needed.entry(claim).or_default();
            if rows.last() != Some(&row) {
                rows.push(row);
            }
        }
    }

    fn enter(&mut self, claim: Claim, column: usize) {
        let mut marks = self.needed.remove(&claim).unwrap_or_default();
        marks.reverse();
        let opposite = Claim { fact: claim.fact.clone(), value: !claim.value };
        let last_row = self.next_achiever.get(&opposite).copied().unwrap_or(self.rows);
        self.next_achiever.insert(claim.clone(), column);
        // Every add is shown, as the textbook does, but a delete only where it is relied on.
        if claim.value || !marks.is_empty() {
            self.entries.push(Entry { claim, column, last_row, marks });
        }
    }

    /// Fills the step's column, and marks what makes its effects help, or keeps them from harm.
    fn regress(&mut self, changes: Vec<Change>, step: usize) {
        let mut by_fact: FxHashMap<&Fact, Vec<&Change>> = FxHashMap::default();
        changes
            .iter()
            .for_each(|change| by_fact.entry(&change.claim.fact).or_default().push(change));
        let mut reasons = Vec::new();
        for (fact, changes) in by_fact {
            let firing = changes.iter().filter(|change| change.fires);
            let winner = firing.min_by_key(|change| (!change.claim.value, change.reasons.len()));
            let wanted = [true, false]
                .into_iter()
                .find(|&value| self.needed.contains_key(&Claim { fact: fact.clone(), value }));
            if let Some(wanted) = wanted {
                reasons.extend(winner.iter().flat_map(|change| change.reasons.iter().cloned()));
                // An add beats any delete, so then the deletes may fire or not.
                if !(wanted && winner.is_some()) {
                    let threats = changes.iter().filter(|change| change.claim.value != wanted);
                    reasons.extend(threats.flat_map(|change| change.reasons.iter().cloned()));
                }
            }
            if let Some(winner) = winner {
                self.enter(winner.claim.clone(), step);
            }
        }
        self.mark(reasons, step);
    }
}

//! Pairs of facts that never hold together, by h² reachability (Haslum and Geffner, 2000).
//!
//! Negations, disjunctions and the conditions of effects are assumed to go the most permissive
//! way, so a pair that is not reached here is not reachable at all.

use crate::GaveUp;
use crate::ground::{Condition, GroundTask, state};
use crate::limits::Budget;

/// The table takes facts² bits: 8 MiB at this size.
const MAX_FACTS: usize = 8192;
/// Mutexes only help, so the analysis is dropped if it takes more word operations than this.
const WORK_PER_ACTION: usize = 8000;

/// For each fact, those that can hold with it. Empty if the analysis was dropped.
#[derive(Default)]
pub(crate) struct Mutexes {
    words: usize,
    compatible: Vec<u64>,
}

impl Mutexes {
    pub fn find(ground: &GroundTask, budget: &Budget) -> Result<Self, GaveUp> {
        let (facts, words) = (ground.facts.len(), ground.initial.len());
        if facts > MAX_FACTS || budget.fits(facts * words * 8).is_err() {
            return Ok(Self::default());
        }
        budget.hold(facts * words * 8)?;
        let mut table = Self { words, compatible: vec![0; facts * words] };
        let mut reached = ground.initial.clone();
        state::facts(&reached).for_each(|fact| table.row_mut(fact).copy_from_slice(&reached));

        // An action is looked at again only if the row of one of its preconditions has changed.
        let mut changed_at = vec![1_usize; facts];
        let mut seen_at = vec![0; ground.actions.len()];
        let mut now = 1;
        let mut allowance = WORK_PER_ACTION * (ground.actions.len() + 1000);
        let (mut after, mut adds) = (reached.clone(), Vec::new());
        loop {
            let round_start = now;
            for (action, seen) in ground.actions.iter().zip(&mut seen_at) {
                let required = action.precondition.required_facts();
                let stale =
                    required.clone().map(|fact| changed_at[fact as usize]).max().unwrap_or(now)
                        > *seen;
                let work = if stale {
                    words * (action.precondition.literals.len() + action.effect.changes.len())
                } else {
                    0
                };
                let Some(left) = allowance.checked_sub(work + 16) else {
                    return Ok(Self::default());
                };
                allowance = left;
                budget.spend(1 + work / 64)?;
                if !stale {
                    continue;
                }
                *seen = now;
                after.copy_from_slice(&reached);
                for fact in required.clone() {
                    after.iter_mut().zip(table.row(fact)).for_each(|(word, row)| *word &= row);
                }
                if !required.clone().all(|fact| state::contains(&after, fact)) {
                    continue;
                }
                action
                    .effect
                    .changes
                    .iter()
                    .filter(|change| !change.value())
                    .for_each(|change| state::remove(&mut after, change.fact()));
                adds.clear();
                action.effect.for_each_change(&mut |change| {
                    adds.extend(change.value().then_some(change.fact()))
                });
                for &fact in &adds {
                    state::insert(&mut after, fact);
                    state::insert(&mut reached, fact);
                }
                for &fact in &adds {
                    table.pair(fact, &after, |other| {
                        now += 1;
                        (changed_at[fact as usize], changed_at[other as usize]) = (now, now);
                    });
                }
            }
            if now == round_start {
                return Ok(table);
            }
        }
    }

    /// Records that `fact` can hold with each of `others`, and reports those that are new.
    fn pair(&mut self, fact: u32, others: &[u64], mut report: impl FnMut(u32)) {
        if others.iter().zip(self.row(fact)).fold(0, |new, (word, row)| new | word & !row) == 0 {
            return;
        }
        for (index, &word) in others.iter().enumerate() {
            let known = &mut self.row_mut(fact)[index];
            let new = word & !std::mem::replace(known, *known | word);
            for bit in state::facts(&[new]) {
                let other = index as u32 * 64 + bit;
                state::insert(self.row_mut(other), fact);
                report(other);
            }
        }
    }

    fn row(&self, fact: u32) -> &[u64] {
        &self.compatible[fact as usize * self.words..][..self.words]
    }

    fn row_mut(&mut self, fact: u32) -> &mut [u64] {
        &mut self.compatible[fact as usize * self.words..][..self.words]
    }

    /// The members of the set `facts` that are known never to hold together with `fact`.
    pub fn excluded_by(&self, fact: u32, facts: &[u64]) -> Vec<u32> {
        let excluded: Vec<u64> =
            self.row(fact).iter().zip(facts).map(|(row, facts)| facts & !row).collect();
        state::facts(&excluded).collect()
    }

    /// Two facts that `condition` needs and that never hold together, or one twice that never holds.
    pub fn conflict(&self, condition: &Condition) -> Option<[u32; 2]> {
        if self.compatible.is_empty() {
            return None;
        }
        let facts = condition.required_facts();
        let alone = facts.clone().map(|fact| [fact, fact]);
        let pairs = facts
            .clone()
            .flat_map(|a| facts.clone().take_while(move |&b| b < a).map(move |b| [b, a]));
        alone.chain(pairs).find(|&[a, b]| !state::contains(self.row(a), b))
    }
}

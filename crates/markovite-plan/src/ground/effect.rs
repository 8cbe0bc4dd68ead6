//! Ground effects, and the states that they lead to.

use super::condition::Rewritten;
use super::{Condition, Literal, state};

/// What an action does. Conditions are read in the state before it, and an add beats a delete.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Effect {
    /// The facts that it makes true or false.
    pub changes: Vec<Literal>,
    /// What it adds to `total-cost`, whatever the metric is.
    pub cost: f64,
    /// What it adds to `reward`.
    pub reward: f64,
    /// Further effects, each of which happens if its condition holds.
    pub conditional: Vec<(Condition, Effect)>,
    /// Independent draws. In each the probabilities are positive and sum to 1.
    pub draws: Vec<Vec<(f64, Effect)>>,
}

/// One way in which an action can turn out.
#[derive(Debug, Clone, Copy)]
pub struct Outcome<'a> {
    /// Its probability.
    pub probability: f64,
    /// The state after it.
    pub state: &'a [u64],
    /// What it adds to `total-cost`.
    pub cost: f64,
    /// What it adds to `reward`.
    pub reward: f64,
}

impl Effect {
    /// Whether it does nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// How many outcomes it has in `state`, which may be too many to visit.
    pub fn count_outcomes(&self, state: &[u64]) -> f64 {
        let firing = self.conditional.iter().filter(|(condition, _)| condition.holds(state));
        let branches = |draw: &Vec<(f64, Self)>| -> f64 {
            draw.iter().map(|(_, branch)| branch.count_outcomes(state)).sum()
        };
        let inner = firing.map(|(_, inner)| inner.count_outcomes(state));
        inner.chain(self.draws.iter().map(branches)).product()
    }

    /// Visits every combination of the draws that apply in `state`. The probabilities sum to 1,
    /// and several outcomes may have the same state.
    pub fn for_each_outcome(&self, state: &[u64], mut visit: impl FnMut(Outcome<'_>)) {
        let mut next = state.to_vec();
        let mut happening = Vec::new();
        // An odometer: the branch taken at each draw met so far, and how many branches it has.
        let mut picks: Vec<(usize, usize)> = Vec::new();
        loop {
            happening.clear();
            happening.push(self);
            let (mut probability, mut cost, mut reward) = (1.0, 0.0, 0.0);
            let (mut done, mut drawn) = (0, 0);
            while let Some(&effect) = happening.get(done) {
                done += 1;
                cost += effect.cost;
                reward += effect.reward;
                happening.extend(
                    effect
                        .conditional
                        .iter()
                        .filter(|(condition, _)| condition.holds(state))
                        .map(|(_, inner)| inner),
                );
                for draw in &effect.draws {
                    if drawn == picks.len() {
                        picks.push((0, draw.len()));
                    }
                    let (chance, branch) = &draw[picks[drawn].0];
                    drawn += 1;
                    probability *= chance;
                    happening.push(branch);
                }
            }
            let changes = happening.iter().flat_map(|effect| &effect.changes);
            changes
                .clone()
                .filter(|change| !change.value())
                .for_each(|change| state::remove(&mut next, change.fact()));
            changes
                .filter(|change| change.value())
                .for_each(|change| state::insert(&mut next, change.fact()));
            visit(Outcome { probability, state: &next, cost, reward });

            while picks.pop_if(|(pick, count)| *pick + 1 == *count).is_some() {}
            let Some((pick, _)) = picks.last_mut() else {
                return;
            };
            *pick += 1;
            next.copy_from_slice(state);
        }
    }

    /// Writes the successor of `state` to `next` and returns the cost. There must be no draws.
    #[inline]
    pub(crate) fn apply(&self, state: &[u64], next: &mut [u64]) -> f64 {
        next.copy_from_slice(state);
        self.write(false, state, next);
        self.write(true, state, next)
    }

    fn write(&self, value: bool, state: &[u64], next: &mut [u64]) -> f64 {
        for change in &self.changes {
            let bit = u64::from(change.value() == value) << (change.fact() % 64);
            let word = &mut next[change.fact() as usize / 64];
            *word = if value { *word | bit } else { *word & !bit };
        }
        let firing = self.conditional.iter().filter(|(condition, _)| condition.holds(state));
        firing.fold(self.cost, |cost, (_, inner)| cost + inner.write(value, state, next))
    }

    /// Adds `inner` under `condition`, in the simplest form.
    pub(crate) fn add_conditional(&mut self, condition: Condition, inner: Self) {
        if condition.is_empty() {
            self.changes.extend(inner.changes);
            self.cost += inner.cost;
            self.reward += inner.reward;
            self.conditional.extend(inner.conditional);
            self.draws.extend(inner.draws);
        } else if !inner.is_empty() {
            self.conditional.push((condition, inner));
        }
    }

    pub(crate) fn add_draw(&mut self, branches: Vec<(f64, Self)>) {
        if branches.iter().any(|(_, branch)| !branch.is_empty()) {
            self.draws.push(branches);
        }
    }

    /// Visits the effects directly within it, each with its condition.
    pub(crate) fn for_each_part(&self, mut visit: impl FnMut(&Condition, &Self)) {
        self.conditional.iter().for_each(|(condition, inner)| visit(condition, inner));
        self.draws.iter().flatten().for_each(|(_, branch)| visit(&Condition::default(), branch));
    }

    /// Visits every change that it might make.
    pub(crate) fn for_each_change(&self, visit: &mut impl FnMut(Literal)) {
        self.changes.iter().copied().for_each(&mut *visit);
        self.for_each_part(|_, inner| inner.for_each_change(visit));
    }

    /// Replaces each literal and simplifies; changes to constants are dropped.
    pub(crate) fn rewrite(&mut self, map: &impl Fn(Literal) -> Rewritten) {
        self.changes.retain_mut(|change| {
            let Rewritten::Kept(new) = map(*change) else {
                return false;
            };
            *change = new;
            true
        });
        let (conditional, draws) =
            (std::mem::take(&mut self.conditional), std::mem::take(&mut self.draws));
        for (mut condition, mut inner) in conditional {
            if condition.rewrite(map) {
                inner.rewrite(map);
                self.add_conditional(condition, inner);
            }
        }
        for mut branches in draws {
            branches.iter_mut().for_each(|(_, branch)| branch.rewrite(map));
            self.add_draw(branches);
        }
        // Of an add and a delete of one fact, the add sorts first and stays.
        self.changes.sort_unstable_by_key(|change| (change.fact(), !change.value()));
        self.changes.dedup_by_key(|change| change.fact());
    }
}

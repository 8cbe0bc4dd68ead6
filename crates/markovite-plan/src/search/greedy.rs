//! Greedy best-first search with deferred evaluation, after LAMA (Richter and Westphal, 2010).
//!
//! It takes turns among queues ordered by the FF heuristic and by open landmarks, each once with
//! all actions and once with FF's preferred ones, and one ordered by novelty. Ties go to the
//! shorter path. A successor waits under its parent's values, so a queue holds one entry for all
//! the actions of a state.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::novelty::Novelty;
use super::space::{Edge, Space};
use super::successors::Successors;
use super::{Statistics, scratch};
use crate::GaveUp;
use crate::ground::GroundTask;
use crate::heuristic::{Ff, LandmarkCount, Mutexes, Relaxation};
use crate::limits::Budget;

/// The extra turns that the preferred queues get whenever a heuristic reaches a new low.
const BOOST: i64 = 1000;

/// Some actions of a state, as a range of the shared list of candidates.
struct Pending {
    parent: u32,
    actions: Range<usize>,
}

#[derive(Default)]
struct Queue {
    buckets: BTreeMap<[u32; 3], VecDeque<Pending>>,
    turns: i64,
    len: usize,
}

impl Queue {
    fn push(&mut self, key: [u32; 3], parent: u32, actions: Range<usize>) {
        if !actions.is_empty() {
            self.buckets.entry(key).or_default().push_back(Pending { parent, actions });
            self.len += 1;
        }
    }

    fn pop(&mut self, candidates: &[u32]) -> Option<Edge> {
        self.turns += 1;
        let mut bucket = self.buckets.first_entry()?;
        let pending = bucket.get_mut().front_mut()?;
        let edge = Edge { parent: pending.parent, action: candidates[pending.actions.next()?] };
        if pending.actions.is_empty() {
            bucket.get_mut().pop_front();
            self.len -= 1;
            if bucket.get().is_empty() {
                bucket.remove();
            }
        }
        Some(edge)
    }
}

/// Returns a plan, or `None` when every state that is not a dead end has been searched.
pub(super) fn search(
    ground: &GroundTask,
    mutexes: &Mutexes,
    budget: &Budget,
    statistics: &mut Statistics,
) -> Result<Option<Vec<u32>>, GaveUp> {
    let relaxation = Relaxation::new(ground, budget)?;
    let mut ff = Ff::new(&relaxation);
    let mut landmarks = LandmarkCount::new(ground, &relaxation, mutexes, budget)?;
    let mut novelty = Novelty::new(ground.facts.len());
    let successors = Successors::new(ground);

    let mut space = Space::new(&ground.initial);
    let mut depths = vec![0];
    let mut queues: [Queue; 5] = Default::default();
    let (mut candidates, mut applicable) = (Vec::new(), Vec::new());
    let mut best = [u32::MAX; 2];
    let (mut current, mut state) = (0, ground.initial.clone());
    let mut next = scratch(ground);
    loop {
        if ground.goal.holds(&state) {
            return Ok(Some(space.path(current)));
        }
        statistics.evaluated += 1;
        budget.spend(relaxation.size())?;
        let open_landmarks =
            landmarks.advance((current != 0).then(|| space.edges[current as usize].parent), &state);
        if let Some(relaxed_length) = ff.evaluate(&state) {
            statistics.expanded += 1;
            successors.applicable(&state, &mut applicable);
            let start = candidates.len();
            candidates.extend(applicable.iter().filter(|&&action| ff.prefers(action)));
            let preferred = start..candidates.len();
            candidates.extend(applicable.iter().filter(|&&action| !ff.prefers(action)));
            let all = start..candidates.len();

            let depth = depths[current as usize];
            let values = [relaxed_length, open_landmarks];
            let progress = values[0] < best[0] || values[1] < best[1];
            best = [best[0].min(values[0]), best[1].min(values[1])];
            for (pair, value) in queues.chunks_exact_mut(2).zip(values) {
                pair[0].push([value, depth, 0], current, all.clone());
                pair[1].push([value, depth, 0], current, preferred.clone());
                pair[1].turns -= if progress { BOOST } else { 0 };
            }
            let width = novelty.record(&state, open_landmarks);
            queues[4].push([width, open_landmarks, depth], current, all);
        }
        let queued: usize = queues.iter().map(|queue| queue.len * 2 * size_of::<Pending>()).sum();
        budget.fits(
            space.bytes()
                + landmarks.bytes()
                + novelty.bytes()
                + queued
                + 4 * (candidates.len() + depths.len()),
        )?;

        current = loop {
            let queue =
                queues.iter_mut().filter(|queue| queue.len > 0).min_by_key(|queue| queue.turns);
            let Some(edge) = queue.and_then(|queue| queue.pop(&candidates)) else {
                return Ok(None);
            };
            budget.spend(1)?;
            ground.actions[edge.action as usize]
                .effect
                .apply(&space.states[edge.parent], &mut next);
            if let (number, true) = space.insert(&next, edge) {
                depths.push(depths[edge.parent as usize] + 1);
                break number;
            }
        };
        std::mem::swap(&mut state, &mut next);
    }
}

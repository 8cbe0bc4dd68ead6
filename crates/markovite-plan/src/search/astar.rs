//! A* with LM-cut, evaluated late and incrementally.
//!
//! Every landmark of a state that does not contain an action is still a landmark after that
//! action. So a successor is queued under the landmarks that it inherits, at almost no cost, and
//! LM-cut looks for further ones only when it reaches the front. Many never do.

use std::collections::BTreeMap;

use super::costs::Scale;
use super::space::{Edge, Space};
use super::stubborn::Stubborn;
use super::successors::Successors;
use super::{Statistics, scratch};
use crate::GaveUp;
use crate::ground::GroundTask;
use crate::heuristic::{LmCut, Relaxation};
use crate::limits::Budget;

struct Node {
    /// The cost of the cheapest known path to it.
    g: u64,
    /// The best known lower bound on the cost from it to the goal.
    h: u64,
    status: Status,
}

#[derive(Clone, Copy)]
enum Status {
    /// Not evaluated. It is to inherit these landmarks, but for those that contain the action.
    Heir {
        landmarks: u32,
        action: u32,
    },
    Evaluated {
        landmarks: u32,
    },
    DeadEnd,
}

/// By g + h, then by h, then newest first. An entry whose node has changed since is stale.
#[derive(Default)]
struct Open {
    buckets: BTreeMap<(u64, u64), Vec<u32>>,
    len: usize,
}

impl Open {
    fn push(&mut self, number: u32, node: &Node) {
        self.buckets.entry((node.g + node.h, node.h)).or_default().push(number);
        self.len += 1;
    }

    fn pop(&mut self, nodes: &[Node]) -> Option<u32> {
        loop {
            let mut bucket = self.buckets.first_entry()?;
            let Some(number) = bucket.get_mut().pop() else {
                bucket.remove();
                continue;
            };
            self.len -= 1;
            let node = &nodes[number as usize];
            if *bucket.key() == (node.g + node.h, node.h) {
                return Some(number);
            }
        }
    }
}

/// Returns a cheapest plan, or `None` if there is no plan.
pub(super) fn search(
    ground: &GroundTask,
    budget: &Budget,
    statistics: &mut Statistics,
) -> Result<Option<Vec<u32>>, GaveUp> {
    let scale = Scale::new(ground);
    let relaxation = Relaxation::new(ground, budget)?;
    let least_costs: Vec<u64> =
        ground.actions.iter().map(|action| scale.units(action.effect.cost)).collect();
    let mut lmcut = LmCut::new(&relaxation, &least_costs);
    let successors = Successors::new(ground);
    let mut stubborn = Stubborn::new(ground);

    let mut space = Space::new(&ground.initial);
    let mut nodes = vec![Node {
        g: 0,
        h: 0,
        status: Status::Heir { landmarks: LmCut::NO_LANDMARKS, action: 0 },
    }];
    let mut open = Open::default();
    open.push(0, &nodes[0]);
    let (mut state, mut next) = (scratch(ground), scratch(ground));
    let mut applicable = Vec::new();
    while let Some(current) = open.pop(&nodes) {
        state.copy_from_slice(&space.states[current]);
        if ground.goal.holds(&state) {
            return Ok(Some(space.path(current)));
        }
        budget.fits(space.bytes() + lmcut.bytes() + size_of_val(&nodes[..]) + 8 * open.len)?;
        let node = &mut nodes[current as usize];
        if let Status::Heir { landmarks, action } = node.status {
            statistics.evaluated += 1;
            node.status = Status::DeadEnd;
            if let Some((h, landmarks)) = lmcut.evaluate(&state, landmarks, action, budget)? {
                node.status = Status::Evaluated { landmarks };
                if h > node.h {
                    node.h = h;
                    open.push(current, node);
                    continue;
                }
            }
        }
        let Status::Evaluated { landmarks } = node.status else {
            continue;
        };

        statistics.expanded += 1;
        let (parent_g, parent_h) = (node.g, node.h);
        successors.applicable(&state, &mut applicable);
        if let Some(stubborn) = &mut stubborn {
            stubborn.prune(&state, &mut applicable);
        }
        budget.spend(1 + applicable.len())?;
        let inheritance = lmcut.inheritance(landmarks);
        for &action in &applicable {
            let cost = scale.units(ground.actions[action as usize].effect.apply(&state, &mut next));
            let (g, h) =
                (parent_g + cost, inheritance.after(action).max(parent_h.saturating_sub(cost)));
            let edge = Edge { parent: current, action };
            let heir = Status::Heir { landmarks, action };
            let (number, new) = space.insert(&next, edge);
            if new {
                nodes.push(Node { g: u64::MAX, h, status: heir });
            }
            let child = &mut nodes[number as usize];
            let (cheaper, waiting) = (g < child.g, matches!(child.status, Status::Heir { .. }));
            // A higher bound for a state that may have been expanded is no reason to expand it again.
            let informed = h > child.h && (cheaper || waiting);
            if informed {
                child.h = h;
                if waiting {
                    child.status = heir;
                }
            }
            if cheaper {
                child.g = g;
                space.edges[number as usize] = edge;
            }
            if cheaper || informed {
                open.push(number, child);
            }
        }
    }
    Ok(None)
}

//! Action elimination (Nakhost and Müller, 2010): drops detours from a plan.

use super::scratch;
use crate::ground::GroundTask;
use crate::limits::Budget;

/// Each trial replays the rest of the plan, so very long plans are only partly tried.
const REPLAYS_PER_STEP: usize = 500;

/// Tries to leave out each step in turn, with the later steps that then no longer apply.
/// Returns the plan and its cost. A limit only ends the trying, since a plan is in hand.
pub(super) fn shorten(ground: &GroundTask, mut plan: Vec<u32>, budget: &Budget) -> (Vec<u32>, f64) {
    let (mut state, mut next) = (ground.initial.clone(), scratch(ground));
    let mut kept = Vec::new();
    let mut replays = REPLAYS_PER_STEP * plan.len();
    let mut total = 0.0;
    let mut rest_cost = run(ground, &state, &plan, &mut kept).unwrap_or(f64::INFINITY);
    let mut position = 0;
    while let Some(&action) = plan.get(position) {
        let rest = &plan[position + 1..];
        replays =
            if budget.spend(rest.len()).is_ok() { replays.saturating_sub(rest.len()) } else { 0 };
        if let Some(cost) = (replays > 0)
            .then(|| run(ground, &state, rest, &mut kept))
            .flatten()
            .filter(|&cost| cost <= rest_cost)
        {
            plan.truncate(position);
            plan.append(&mut kept);
            rest_cost = cost;
        } else {
            let cost = ground.actions[action as usize].effect.apply(&state, &mut next);
            std::mem::swap(&mut state, &mut next);
            total += cost;
            rest_cost -= cost;
            position += 1;
        }
    }
    (plan, total)
}

/// Takes those of `actions` that apply, and returns their cost if they reach the goal.
fn run(ground: &GroundTask, start: &[u64], actions: &[u32], taken: &mut Vec<u32>) -> Option<f64> {
    let (mut state, mut next) = (start.to_vec(), scratch(ground));
    let mut cost = 0.0;
    taken.clear();
    for &number in actions {
        let action = &ground.actions[number as usize];
        if action.precondition.holds(&state) {
            cost += action.effect.apply(&state, &mut next);
            std::mem::swap(&mut state, &mut next);
            taken.push(number);
        }
    }
    ground.goal.holds(&state).then_some(cost)
}

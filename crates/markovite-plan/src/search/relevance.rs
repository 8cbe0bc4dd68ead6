//! Drops the facts and actions that cannot matter to the goal.

use crate::ground::{Effect, GroundTask, Literal, Rewritten, state};
use crate::tuples::Lists;

/// An action is kept if it can bring about a wanted literal. Wanted are the literals of the goal
/// and of kept preconditions, and both values of whatever decides a kept conditional effect.
pub(super) fn prune(ground: &mut GroundTask) {
    let mut changes = Lists::default();
    let mut buffer = Vec::new();
    for action in &mut ground.actions {
        drop_idle_conditions(&mut action.effect);
        action.effect.for_each_change(&mut |change| buffer.push(change.index() as u32));
        changes.push(buffer.drain(..));
    }
    let achievers = changes.transpose(2 * ground.facts.len());

    let mut wanted = vec![false; 2 * ground.facts.len()];
    let mut kept = vec![false; ground.actions.len()];
    let mut open = Vec::new();
    let mut want = |literal: Literal, open: &mut Vec<Literal>| {
        if !std::mem::replace(&mut wanted[literal.index()], true) {
            open.push(literal);
        }
    };
    ground.goal.for_each_literal(&mut |literal| want(literal, &mut open));
    while let Some(literal) = open.pop() {
        for &number in &achievers[literal.index() as u32] {
            if !std::mem::replace(&mut kept[number as usize], true) {
                let action = &ground.actions[number as usize];
                action.precondition.for_each_literal(&mut |literal| want(literal, &mut open));
                for_each_trigger(&action.effect, &mut |literal| {
                    want(literal, &mut open);
                    want(literal.negated(), &mut open);
                });
            }
        }
    }
    let mut kept = kept.into_iter();
    ground.actions.retain(|_| kept.next() == Some(true));
    keep_facts(ground, &wanted.chunks(2).map(|values| values[0] || values[1]).collect::<Vec<_>>());
}

fn for_each_trigger(effect: &Effect, visit: &mut impl FnMut(Literal)) {
    for (condition, inner) in &effect.conditional {
        condition.for_each_literal(visit);
        for_each_trigger(inner, visit);
    }
}

/// "Delete it if it holds" is a plain delete, and "add it if it does not" is a plain add unless
/// something else deletes it.
fn drop_idle_conditions(effect: &mut Effect) {
    if effect.conditional.is_empty() {
        return;
    }
    let mut all = Vec::new();
    effect.for_each_change(&mut |change| all.push(change));
    all.sort_unstable();
    for (condition, inner) in &mut effect.conditional {
        if let ([change], true) =
            (&inner.changes[..], inner.conditional.is_empty() && inner.cost == 0.0)
            && !(change.value() && all.binary_search(&change.negated()).is_ok())
        {
            condition.literals.retain(|&literal| literal != change.negated());
        }
    }
    effect.rewrite(&Rewritten::Kept);
}

/// Renumbers the facts to keep. No remaining condition mentions any other.
fn keep_facts(ground: &mut GroundTask, keep: &[bool]) {
    if keep.iter().all(|&keep| keep) {
        return;
    }
    let mut numbers = Vec::new();
    for (fact, &keep) in std::mem::take(&mut ground.facts).into_iter().zip(keep) {
        numbers.push(keep.then_some(ground.facts.len() as u32));
        ground.facts.extend(keep.then_some(fact));
    }
    let map = |literal: Literal| match numbers[literal.fact() as usize] {
        Some(number) => Rewritten::Kept(Literal::new(number, literal.value())),
        None => Rewritten::Constant(false),
    };
    ground.goal.rewrite(&map);
    for action in &mut ground.actions {
        action.precondition.rewrite(&map);
        action.effect.rewrite(&map);
    }
    let mut initial = state::empty(ground.facts.len());
    state::facts(&ground.initial)
        .filter_map(|fact| numbers[fact as usize])
        .for_each(|fact| state::insert(&mut initial, fact));
    ground.initial = initial;
}

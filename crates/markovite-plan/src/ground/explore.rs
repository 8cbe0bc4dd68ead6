//! Reachability with deletes ignored. Each new fact is joined with the earlier ones, so each
//! reachable action is met once, and tuples that no precondition supports are never tried.

use super::condition::Rewritten;
use super::instantiate::Instantiator;
use super::join::{Guards, Join};
use super::{Action, Condition, Effect, GroundTask, Literal, state};
use crate::limits::Budget;
use crate::pddl::{Connective, Fact, Formula};
use crate::{GaveUp, Task};

/// Grounds `task` as if it started from `init`.
pub(crate) fn ground(task: &Task, init: &[Fact], budget: &Budget) -> Result<GroundTask, GaveUp> {
    let mut instantiator = Instantiator::new(task, budget);
    let mut frontier = Frontier::default();
    let database = &mut instantiator.database;
    for fact in init {
        let number =
            database.mention(std::iter::once(fact.predicate).chain(fact.arguments.iter().copied()));
        if database.fluent[fact.predicate as usize] {
            frontier.reach(number)
        } else {
            database.learn(number)
        }
    }
    let initial = frontier.reached.clone();

    let mut triggered: Vec<Vec<(u32, Join)>> = database.fluent.iter().map(|_| Vec::new()).collect();
    let mut untriggered = Vec::new();
    for (number, schema) in (0..).zip(&task.schemas) {
        let guards = Guards {
            parts: schema.precondition.operands(Connective::And),
            value: true,
            fluents: true,
        };
        let mut has_trigger = false;
        for (position, part) in guards.parts.iter().enumerate() {
            if let Formula::Atom(atom, true) = part
                && database.fluent[atom.symbol as usize]
            {
                budget.hold(size_of_val(guards.parts))?;
                let join = Join::new(database, &schema.parameters, guards, Some(position));
                triggered[atom.symbol as usize].push((number, join));
                has_trigger = true;
            }
        }
        if !has_trigger {
            untriggered.push((
                number,
                Join::new(database, &schema.parameters, guards, None),
            ));
        }
    }

    frontier.fire(&mut instantiator, &untriggered, None)?;
    let mut learned = 0;
    while let Some(&fact) = frontier.reached.get(learned) {
        learned += 1;
        instantiator.database.learn(fact);
        let predicate = instantiator.database.facts[fact][0];
        frontier.fire(
            &mut instantiator,
            &triggered[predicate as usize],
            Some(fact),
        )?;
        frontier.wake(fact);
    }
    let goal = instantiator.goal()?;
    Ok(frontier.finish(&instantiator, &initial, goal))
}

/// The facts reached so far, and the actions found.
#[derive(Default)]
struct Frontier {
    /// In the order in which they were reached.
    reached: Vec<u32>,
    is_reached: Vec<bool>,
    actions: Vec<Action>,
    /// For each fact not yet reached, the actions to look at again when it is.
    waiting: Vec<Vec<u32>>,
}

impl Frontier {
    fn has(&self, fact: u32) -> bool {
        self.is_reached.get(fact as usize) == Some(&true)
    }

    fn reach(&mut self, fact: u32) {
        if !self.has(fact) {
            self.is_reached
                .resize(self.is_reached.len().max(fact as usize + 1), false);
            self.is_reached[fact as usize] = true;
            self.reached.push(fact);
        }
    }

    fn fire(
        &mut self,
        instantiator: &mut Instantiator,
        joins: &[(u32, Join)],
        trigger: Option<u32>,
    ) -> Result<(), GaveUp> {
        for (schema, join) in joins {
            for arguments in instantiator.run(join, trigger)?.rows() {
                if let Some(action) = instantiator.action(*schema, arguments)? {
                    self.actions.push(action);
                    self.apply(self.actions.len() as u32 - 1);
                }
            }
        }
        Ok(())
    }

    fn wake(&mut self, fact: u32) {
        let mut actions = self
            .waiting
            .get_mut(fact as usize)
            .map(std::mem::take)
            .unwrap_or_default();
        actions.sort_unstable();
        actions.dedup();
        actions.into_iter().for_each(|action| self.apply(action));
    }

    /// Reaches what the action can add by now. Joins see only a precondition's plain atoms, so a
    /// disjunction or a conditional effect may have to wait for more facts.
    fn apply(&mut self, number: u32) {
        let actions = std::mem::take(&mut self.actions);
        let action = &actions[number as usize];
        self.apply_if(&action.precondition, &action.effect, number);
        self.actions = actions;
    }

    fn apply_if(&mut self, condition: &Condition, effect: &Effect, action: u32) {
        if !self.allows(condition) {
            return self.wait_for(condition, action);
        }
        effect
            .changes
            .iter()
            .filter(|change| change.value())
            .for_each(|change| self.reach(change.fact()));
        effect
            .conditional
            .iter()
            .for_each(|(condition, inner)| self.apply_if(condition, inner, action));
        effect
            .draws
            .iter()
            .flatten()
            .for_each(|(_, branch)| self.apply_if(&Condition::default(), branch, action));
    }

    fn allows(&self, condition: &Condition) -> bool {
        condition.holds_given(&|literal| !literal.value() || self.has(literal.fact()))
    }

    /// Watches facts of which one must be reached before `condition` can hold.
    fn wait_for(&mut self, condition: &Condition, action: u32) {
        if let Some(missing) = condition
            .literals
            .iter()
            .find(|literal| literal.value() && !self.has(literal.fact()))
        {
            let fact = missing.fact() as usize;
            self.waiting
                .resize(self.waiting.len().max(fact + 1), Vec::new());
            if self.waiting[fact].last() != Some(&action) {
                self.waiting[fact].push(action);
            }
        } else if let Some(choice) = condition
            .choices
            .iter()
            .find(|choice| !choice.iter().any(|option| self.allows(option)))
        {
            choice
                .iter()
                .for_each(|option| self.wait_for(option, action));
        }
    }

    /// Numbers the facts that can change, and replaces the others by their values.
    fn finish(
        mut self,
        instantiator: &Instantiator,
        initial: &[u32],
        mut goal: Condition,
    ) -> GroundTask {
        let tuples = &instantiator.database.facts;
        let mut changes = vec![true; tuples.len()];
        initial
            .iter()
            .for_each(|&fact| changes[fact as usize] = false);
        for action in &self.actions {
            let kept = &action.effect.changes;
            action.effect.for_each_change(&mut |change| {
                let settled = &mut changes[change.fact() as usize];
                *settled = *settled
                    || !(change.value() || kept.contains(&Literal::new(change.fact(), true)));
            });
        }
        let mut order: Vec<u32> = self
            .reached
            .iter()
            .copied()
            .filter(|&fact| changes[fact as usize])
            .collect();
        order.sort_unstable_by_key(|&fact| &tuples[fact]);
        let mut numbers = vec![None; tuples.len()];
        (0..)
            .zip(&order)
            .for_each(|(number, &fact)| numbers[fact as usize] = Some(number));

        let mut actions = std::mem::take(&mut self.actions);
        let map = |literal: Literal| match numbers[literal.fact() as usize] {
            Some(number) => Rewritten::Kept(Literal::new(number, literal.value())),
            None => Rewritten::Constant(self.has(literal.fact()) == literal.value()),
        };
        actions.retain_mut(|action| {
            action.effect.rewrite(&map);
            action.precondition.rewrite(&map)
        });
        actions.sort_unstable_by(|a, b| a.step.cmp(&b.step));
        if !goal.rewrite(&map) {
            goal = Condition::never();
        }
        let mut start = state::empty(order.len());
        initial
            .iter()
            .filter_map(|&fact| numbers[fact as usize])
            .for_each(|fact| state::insert(&mut start, fact));
        let facts = order.iter().map(|&fact| Fact {
            predicate: tuples[fact][0],
            arguments: tuples[fact][1..].to_vec(),
        });
        GroundTask {
            facts: facts.collect(),
            actions,
            initial: start,
            goal,
        }
    }
}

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
            untriggered.push((number, Join::new(database, &schema.parameters, guards, None)));
        }
    }

    frontier.fire(&mut instantiator, &untriggered, None)?;
    let mut learned = 0;
    while learned < frontier.reached.len() {
        let fact = frontier.reached[learned];
        learned += 1;
        instantiator.database.learn(fact);
        let predicate = instantiator.database.facts[fact][0];
        frontier.fire(&mut instantiator, &triggered[predicate as usize], Some(fact))?;
        if learned == frontier.reached.len() {
            frontier.retry_woken(budget)?;
        }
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
    woken: Vec<u32>,
}

impl Frontier {
    fn has(&self, fact: u32) -> bool {
        self.is_reached.get(fact as usize) == Some(&true)
    }

    fn reach(&mut self, fact: u32) {
        if !self.has(fact) {
            self.is_reached.resize(self.is_reached.len().max(fact as usize + 1), false);
            self.is_reached[fact as usize] = true;
            self.reached.push(fact);
            self.woken.extend(
                self.waiting.get_mut(fact as usize).map(std::mem::take).unwrap_or_default(),
            );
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
                    // Joins see only a precondition's plain atoms, so a disjunction or a conditional
                    // effect may have to wait for more facts.
                    self.watch(&action.precondition, &action.effect, self.actions.len() as u32);
                    self.apply(&action.precondition, &action.effect);
                    self.actions.push(action);
                }
            }
        }
        Ok(())
    }

    fn retry_woken(&mut self, budget: &Budget) -> Result<(), GaveUp> {
        let (mut woken, actions) =
            (std::mem::take(&mut self.woken), std::mem::take(&mut self.actions));
        woken.sort_unstable();
        woken.dedup();
        for action in woken.iter().map(|&number| &actions[number as usize]) {
            budget.spend(1 + action.effect.conditional.len())?;
            self.apply(&action.precondition, &action.effect);
        }
        self.actions = actions;
        Ok(())
    }

    /// Reaches what the effect can add by now.
    fn apply(&mut self, condition: &Condition, effect: &Effect) {
        if condition.holds_given(&|literal| !literal.value() || self.has(literal.fact())) {
            effect
                .changes
                .iter()
                .filter(|change| change.value())
                .for_each(|change| self.reach(change.fact()));
            effect.for_each_part(|condition, inner| self.apply(condition, inner));
        }
    }

    /// Has `action` woken by each fact that its conditions still lack.
    fn watch(&mut self, condition: &Condition, effect: &Effect, action: u32) {
        condition.for_each_literal(&mut |literal| {
            let fact = literal.fact() as usize;
            if literal.value() && !self.has(literal.fact()) {
                self.waiting.resize(self.waiting.len().max(fact + 1), Vec::new());
                self.waiting[fact].push(action);
            }
        });
        effect.for_each_part(|condition, inner| self.watch(condition, inner, action));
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
        initial.iter().for_each(|&fact| changes[fact as usize] = false);
        let mut last_adder = vec![usize::MAX; tuples.len()];
        for (number, action) in self.actions.iter().enumerate() {
            // A delete does nothing where the same action always adds the fact.
            action
                .effect
                .changes
                .iter()
                .filter(|change| change.value())
                .for_each(|add| last_adder[add.fact() as usize] = number);
            action.effect.for_each_change(&mut |change| {
                let fact = change.fact() as usize;
                changes[fact] |= !change.value() && last_adder[fact] != number;
            });
        }
        let mut order: Vec<u32> =
            self.reached.iter().copied().filter(|&fact| changes[fact as usize]).collect();
        order.sort_unstable_by_key(|&fact| &tuples[fact]);
        let mut numbers = vec![None; tuples.len()];
        (0..).zip(&order).for_each(|(number, &fact)| numbers[fact as usize] = Some(number));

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
        GroundTask { facts: facts.collect(), actions, initial: start, goal }
    }
}

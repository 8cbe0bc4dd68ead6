//! Puts objects in place of variables, expands quantifiers, and decides what never changes.

use rustc_hash::FxHashMap;

use super::join::{Database, Guards, Join, Matches};
use super::{Action, Condition, Effect, Literal};
use crate::limits::Budget;
use crate::pddl::{self, Connective, Formula, Object, Step, Variable};
use crate::{GaveUp, Task};

/// What the allocator and a growing vector add to a small list.
const LIST_OVERHEAD: usize = 32;

pub(super) struct Instantiator<'t> {
    task: &'t Task,
    budget: &'t Budget<'t>,
    pub database: Database,
    /// The join of each quantifier, by its schema (none for the goal) and its first slot.
    joins: FxHashMap<(Option<u32>, usize), Join<'t>>,
    schema: Option<u32>,
    binding: Vec<Object>,
    key: Vec<u32>,
}

impl<'t> Instantiator<'t> {
    pub fn new(task: &'t Task, budget: &'t Budget<'t>) -> Self {
        let slots =
            task.schemas.iter().map(|schema| schema.slots).fold(task.goal_slots, usize::max);
        let (database, joins) = (Database::new(task), FxHashMap::default());
        Self {
            task,
            budget,
            database,
            joins,
            schema: None,
            binding: vec![0; slots],
            key: Vec::new(),
        }
    }

    pub fn run(&mut self, join: &Join, trigger: Option<u32>) -> Result<Matches, GaveUp> {
        join.run(self.task, &self.database, self.budget, trigger, &mut self.binding)
    }

    pub fn goal(&mut self) -> Result<Condition, GaveUp> {
        self.schema = None;
        Ok(self.condition(&self.task.goal)?.unwrap_or_else(Condition::never))
    }

    /// The action for `arguments` that the precondition's join found, unless it can never apply.
    pub fn action(&mut self, number: u32, arguments: &[Object]) -> Result<Option<Action>, GaveUp> {
        let schema = &self.task.schemas[number as usize];
        self.schema = Some(number);
        self.binding[..arguments.len()].copy_from_slice(arguments);
        let mut precondition = Condition::default();
        for part in schema.precondition.operands(Connective::And) {
            let decided_by_join = matches!(part, Formula::Atom(atom, _) if !self.database.fluent[atom.symbol as usize]);
            if !decided_by_join && !self.require(part, &mut precondition)? {
                return Ok(None);
            }
        }
        let mut effect = Effect::default();
        if !self.add_effect(&schema.effect, &mut effect)? {
            return Ok(None);
        }
        self.budget.hold(size_of::<Action>() + size_of_val(arguments) + 3 * LIST_OVERHEAD)?;
        Ok(Some(Action {
            step: Step { schema: number, arguments: arguments.to_vec() },
            precondition,
            effect,
        }))
    }

    fn literal(&mut self, atom: &pddl::Atom, value: bool) -> Result<Literal, GaveUp> {
        let before = self.database.facts.len();
        let fact = self.database.mention(atom.tuple(&self.binding));
        let stored =
            (self.database.facts.len() - before) * (4 * LIST_OVERHEAD + 8 * atom.terms.len());
        self.budget.spend(1)?;
        self.budget.hold(stored + size_of::<Literal>())?;
        Ok(Literal::new(fact, value))
    }

    fn condition(&mut self, formula: &'t Formula) -> Result<Option<Condition>, GaveUp> {
        let mut condition = Condition::default();
        let possible = self.require(formula, &mut condition)?;
        if possible && !condition.is_empty() {
            self.budget.hold(size_of::<(Condition, Effect)>() + 2 * LIST_OVERHEAD)?;
        }
        Ok(possible.then_some(condition))
    }

    /// Adds `formula` to the conjunction `all`, and returns false if it can never hold.
    fn require(&mut self, formula: &'t Formula, all: &mut Condition) -> Result<bool, GaveUp> {
        match formula {
            Formula::Atom(atom, value) if self.database.fluent[atom.symbol as usize] => {
                all.literals.push(self.literal(atom, *value)?);
                Ok(true)
            }
            Formula::Atom(atom, value) => {
                Ok(self.database.find(atom, &self.binding, &mut self.key).is_some() == *value)
            }
            Formula::Equal(left, right, value) => {
                Ok((left.value(&self.binding) == right.value(&self.binding)) == *value)
            }
            Formula::Join(Connective::And, parts) => {
                for part in parts {
                    if !self.require(part, all)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            Formula::Join(Connective::Or, parts) => {
                let mut options = Vec::new();
                for part in parts {
                    options.extend(self.condition(part)?);
                    if options.last().is_some_and(Condition::is_empty) {
                        break;
                    }
                }
                Ok(all.require_one(options))
            }
            // Only the bindings that could make the body false matter.
            Formula::Quantified(Connective::And, variables, body) => {
                self.for_each_binding(variables, body.operands(Connective::Or), false, |this| {
                    this.require(body, all)
                })
            }
            Formula::Quantified(Connective::Or, variables, body) => {
                let mut options = Vec::new();
                self.for_each_binding(variables, body.operands(Connective::And), true, |this| {
                    options.extend(this.condition(body)?);
                    Ok(!options.last().is_some_and(Condition::is_empty))
                })?;
                Ok(all.require_one(options))
            }
        }
    }

    /// Calls `visit` under each binding in which the unchanging literals among `parts` have
    /// `value`, as long as it returns true. Returns whether it always did.
    fn for_each_binding(
        &mut self,
        variables: &'t [Variable],
        parts: &'t [Formula],
        value: bool,
        mut visit: impl FnMut(&mut Self) -> Result<bool, GaveUp>,
    ) -> Result<bool, GaveUp> {
        let Some(first) = variables.first() else {
            return visit(self);
        };
        let guards = Guards { parts, value, fluents: false };
        let join = self
            .joins
            .entry((self.schema, first.slot))
            .or_insert_with(|| Join::new(&mut self.database, variables, guards, None));
        for row in join.run(self.task, &self.database, self.budget, None, &mut self.binding)?.rows()
        {
            self.binding[first.slot..][..row.len()].copy_from_slice(row);
            if !visit(self)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Adds `effect` to `all`, and returns false if it needs a number that the problem lacks.
    fn add_effect(&mut self, effect: &'t pddl::Effect, all: &mut Effect) -> Result<bool, GaveUp> {
        match effect {
            pddl::Effect::Set(atom, value) => all.changes.push(self.literal(atom, *value)?),
            pddl::Effect::All(parts) => {
                for part in parts {
                    if !self.add_effect(part, all)? {
                        return Ok(false);
                    }
                }
            }
            pddl::Effect::Forall(variables, body) => {
                let guards = match &**body {
                    pddl::Effect::When(condition, _) => condition.operands(Connective::And),
                    _ => &[],
                };
                return self
                    .for_each_binding(variables, guards, true, |this| this.add_effect(body, all));
            }
            pddl::Effect::When(condition, body) => {
                if let Some(condition) = self.condition(condition)? {
                    let mut inner = Effect::default();
                    if !self.add_effect(body, &mut inner)? {
                        return Ok(false);
                    }
                    all.add_conditional(condition, inner);
                }
            }
            pddl::Effect::Chance(branches) => {
                let mut draw = vec![(0.0, Effect::default()); branches.len()];
                self.budget.hold(size_of_val(&draw[..]))?;
                for ((probability, body), branch) in branches.iter().zip(&mut draw) {
                    branch.0 = *probability;
                    if !self.add_effect(body, &mut branch.1)? {
                        return Ok(false);
                    }
                }
                all.add_draw(draw);
            }
            pddl::Effect::Cost(amount) | pddl::Effect::Reward(amount) => {
                let Some(value) = self.task.evaluate(amount, &self.binding) else {
                    return Ok(false);
                };
                *(if matches!(effect, pddl::Effect::Cost(_)) {
                    &mut all.cost
                } else {
                    &mut all.reward
                }) += value;
            }
        }
        Ok(true)
    }
}

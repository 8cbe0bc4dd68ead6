//! The meaning of PDDL, read straight off the schemas. Validation, triangle tables and execution
//! rest on this, and it shares no logic with the grounder or the search.

use rustc_hash::FxHashSet;

use crate::pddl::{Connective, Effect, Formula, Object, Term, Variable};
use crate::{Fact, Step, Task};

/// A state: the facts that hold, those that no action changes included.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct World(FxHashSet<Fact>);

/// A literal: that a fact is true, or that it is false.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Claim {
    /// The fact.
    pub fact: Fact,
    /// Its truth.
    pub value: bool,
}

impl Claim {
    /// As PDDL writes it: `(on a b)` or `(not (on a b))`.
    pub fn name(&self, task: &Task) -> String {
        let name = task.fact_name(&self.fact);
        if self.value { name } else { format!("(not {name})") }
    }
}

impl FromIterator<Fact> for World {
    fn from_iter<I: IntoIterator<Item = Fact>>(facts: I) -> Self {
        Self(facts.into_iter().collect())
    }
}

impl World {
    /// The task's start.
    pub fn initial(task: &Task) -> Self {
        task.init.iter().cloned().collect()
    }

    /// The facts that hold, in no particular order.
    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.0.iter()
    }

    /// Whether the claim is true here.
    pub fn satisfies(&self, claim: &Claim) -> bool {
        self.holds(&claim.fact) == claim.value
    }

    pub(crate) fn holds(&self, fact: &Fact) -> bool {
        self.0.contains(fact)
    }

    /// Makes the claim true, and returns whether that changed anything.
    pub fn set(&mut self, claim: &Claim) -> bool {
        if claim.value { self.0.insert(claim.fact.clone()) } else { self.0.remove(&claim.fact) }
    }
}

/// One add or delete of a step, in a given state.
pub(crate) struct Change {
    pub claim: Claim,
    pub fires: bool,
    /// Literals of that state which are enough to make it fire, or to keep it from firing.
    pub reasons: Vec<Claim>,
}

/// What a step does in a given state.
pub(crate) struct Consequences {
    pub changes: Vec<Change>,
    /// `None` if the problem lacks a number that the cost needs.
    pub total_cost: Option<f64>,
}

impl Consequences {
    /// Applies the deletes and then the adds, and returns those that changed something.
    pub fn apply(&self, world: &mut World) -> Vec<Claim> {
        let with = |value| {
            self.changes.iter().filter(move |change| change.fires && change.claim.value == value)
        };
        with(false)
            .chain(with(true))
            .filter(|change| world.set(&change.claim))
            .map(|change| change.claim.clone())
            .collect()
    }
}

/// Evaluates formulas in one state, and gathers the literals that decide them.
pub(crate) struct Judge<'a> {
    task: &'a Task,
    world: &'a World,
    pub binding: Vec<Object>,
    pub reasons: Vec<Claim>,
}

impl<'a> Judge<'a> {
    /// For the formulas of `step`, or of the goal if there is none.
    pub fn new(task: &'a Task, world: &'a World, step: Option<&Step>) -> Self {
        let mut binding = step.map(|step| step.arguments.clone()).unwrap_or_default();
        binding.resize(
            step.map_or(task.goal_slots, |step| task.schemas[step.schema as usize].slots),
            0,
        );
        Self { task, world, binding, reasons: Vec::new() }
    }

    /// The formula's truth. It has the same in every state where the added `reasons` hold.
    pub fn decide(&mut self, formula: &Formula) -> bool {
        match formula {
            Formula::Atom(atom, wanted) => {
                let fact = atom.fact(&self.binding);
                let value = self.world.holds(&fact);
                self.reasons.push(Claim { fact, value });
                value == *wanted
            }
            Formula::Equal(left, right, wanted) => {
                (left.value(&self.binding) == right.value(&self.binding)) == *wanted
            }
            Formula::Join(connective, parts) => self.combine(*connective, parts, Self::decide),
            Formula::Quantified(connective, variables, body) => {
                self.quantify(*connective, variables, body)
            }
        }
    }

    /// One false member is the whole reason for a conjunction, and one true one for a disjunction.
    fn combine<T>(
        &mut self,
        connective: Connective,
        members: impl IntoIterator<Item = T>,
        mut decide: impl FnMut(&mut Self, T) -> bool,
    ) -> bool {
        let decisive = connective == Connective::Or;
        let start = self.reasons.len();
        for member in members {
            let own = self.reasons.len();
            if decide(self, member) == decisive {
                self.reasons.drain(start..own);
                return decisive;
            }
        }
        !decisive
    }

    fn quantify(&mut self, connective: Connective, variables: &[Variable], body: &Formula) -> bool {
        let Some((variable, rest)) = variables.split_first() else {
            return self.decide(body);
        };
        // A literal that is bound already may settle the body for all values of the others.
        let neutral = connective == Connective::And;
        let is_bound =
            |term: &Term| variables.iter().all(|variable| *term != Term::Slot(variable.slot));
        for part in body.operands(if neutral { Connective::Or } else { Connective::And }) {
            if matches!(part, Formula::Atom(atom, _) if atom.terms.iter().all(is_bound)) {
                if self.decide(part) == neutral {
                    return neutral;
                }
                self.reasons.pop();
            }
        }
        self.combine(connective, self.task.members(variable.kind), |judge, &object| {
            judge.binding[variable.slot] = object;
            judge.quantify(connective, rest, body)
        })
    }

    /// The changes that `step` makes, and with `dormant` also those whose condition fails.
    pub fn consequences(
        task: &'a Task,
        world: &'a World,
        step: &Step,
        dormant: bool,
    ) -> Consequences {
        let mut walk = Walk {
            judge: Self::new(task, world, Some(step)),
            dormant,
            found: Consequences { changes: Vec::new(), total_cost: Some(0.0) },
        };
        walk.visit(&task.schemas[step.schema as usize].effect, true);
        walk.found
    }
}

struct Walk<'a> {
    judge: Judge<'a>,
    dormant: bool,
    found: Consequences,
}

impl Walk<'_> {
    fn visit(&mut self, effect: &Effect, fires: bool) {
        let judge = &mut self.judge;
        match effect {
            Effect::Set(atom, value) => {
                let claim = Claim { fact: atom.fact(&judge.binding), value: *value };
                self.found.changes.push(Change { claim, fires, reasons: judge.reasons.clone() });
            }
            Effect::All(parts) => parts.iter().for_each(|part| self.visit(part, fires)),
            Effect::Forall(variables, body) => self.visit_all(variables, body, fires),
            Effect::When(_, body) if !fires => self.visit(body, false),
            Effect::When(condition, body) => {
                let outer = std::mem::take(&mut judge.reasons);
                if judge.decide(condition) {
                    judge.reasons.extend_from_slice(&outer);
                    self.visit(body, true);
                } else if self.dormant {
                    self.visit(body, false);
                }
                self.judge.reasons = outer;
            }
            Effect::Cost(amount) if fires => {
                let cost = judge.task.evaluate(amount, &judge.binding);
                self.found.total_cost =
                    self.found.total_cost.zip(cost).map(|(total, cost)| total + cost);
            }
            // Tasks with chance are refused before they get here.
            Effect::Cost(_) | Effect::Reward(_) | Effect::Chance(_) => {}
        }
    }

    fn visit_all(&mut self, variables: &[Variable], body: &Effect, fires: bool) {
        let Some((variable, rest)) = variables.split_first() else {
            return self.visit(body, fires);
        };
        for &object in self.judge.task.members(variable.kind) {
            self.judge.binding[variable.slot] = object;
            self.visit_all(rest, body, fires);
        }
    }
}

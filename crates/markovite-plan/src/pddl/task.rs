//! A planning task as it is written: action schemas over typed variables.

use rustc_hash::FxHashMap;

use super::Names;

/// An object's or constant's number.
pub type Object = u32;

/// A domain and a problem, with every name resolved. Names are in lower case.
#[derive(Debug, Clone, Default)]
pub struct Task {
    pub(crate) domain_name: String,
    pub(crate) problem_name: String,
    pub(crate) type_names: Names,
    /// The sorted objects of each type. Each `(either ...)` counts as one more type.
    pub(crate) type_members: Vec<Vec<Object>>,
    pub(crate) objects: Names,
    pub(crate) predicates: Signatures,
    pub(crate) functions: Signatures,
    pub(crate) action_names: Names,
    pub(crate) schemas: Vec<Schema>,
    pub(crate) init: Vec<Fact>,
    /// Keyed by the function's number and then its arguments.
    pub(crate) function_values: FxHashMap<Vec<u32>, f64>,
    pub(crate) goal: Formula,
    /// How many variables the goal's quantifiers bind.
    pub(crate) goal_slots: usize,
    pub(crate) goal_reward: f64,
    pub(crate) metric: Metric,
    /// The refusal that deterministic planning gives, if the task has chance or rewards.
    pub(crate) not_classical: Option<crate::Error>,
}

/// What the problem's `:metric` asks for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Metric {
    /// No metric: every action costs 1.
    #[default]
    Steps,
    /// `(:metric minimize (total-cost))`.
    TotalCost,
    /// `(:metric maximize (reward))`.
    Reward,
}

/// A predicate applied to objects.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Fact {
    pub(crate) predicate: u32,
    pub(crate) arguments: Vec<Object>,
}

/// An action schema applied to objects: one step of a plan.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Step {
    pub(crate) schema: u32,
    pub(crate) arguments: Vec<Object>,
}

/// Predicates or functions, with the types of their parameters.
#[derive(Debug, Clone, Default)]
pub(crate) struct Signatures {
    pub names: Names,
    pub parameters: Vec<Vec<u32>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Schema {
    /// These take the first slots of a binding.
    pub parameters: Vec<Variable>,
    pub precondition: Formula,
    pub effect: Effect,
    /// The length of a binding: every parameter and quantified variable has a slot of its own.
    pub slots: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Variable {
    pub slot: usize,
    pub kind: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Term {
    Slot(usize),
    Object(Object),
}

impl Term {
    #[inline]
    pub fn value(self, binding: &[Object]) -> Object {
        match self {
            Self::Slot(slot) => binding[slot],
            Self::Object(object) => object,
        }
    }
}

/// A predicate or a function applied to terms.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Atom {
    pub symbol: u32,
    pub terms: Vec<Term>,
}

impl Atom {
    pub fn fact(&self, binding: &[Object]) -> Fact {
        Fact {
            predicate: self.symbol,
            arguments: self.terms.iter().map(|term| term.value(binding)).collect(),
        }
    }

    /// The symbol and then the arguments.
    pub fn tuple(&self, binding: &[Object]) -> impl Iterator<Item = u32> {
        std::iter::once(self.symbol).chain(self.terms.iter().map(|term| term.value(binding)))
    }
}

/// A formula in negation normal form. The flags are false where it is negated.
#[derive(Debug, Clone)]
pub(crate) enum Formula {
    Atom(Atom, bool),
    Equal(Term, Term, bool),
    Join(Connective, Vec<Formula>),
    /// `forall` is the conjunction over all bindings, and `exists` the disjunction.
    Quantified(Connective, Vec<Variable>, Box<Formula>),
}

impl Default for Formula {
    fn default() -> Self {
        Self::Join(Connective::And, Vec::new())
    }
}

impl Formula {
    /// The operands of `connective` at the top of the formula, or else the formula itself.
    pub fn operands(&self, connective: Connective) -> &[Formula] {
        match self {
            Self::Join(own, parts) if *own == connective => parts,
            _ => std::slice::from_ref(self),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Connective {
    And,
    Or,
}

#[derive(Debug, Clone)]
pub(crate) enum Effect {
    /// Makes the atom true or false.
    Set(Atom, bool),
    All(Vec<Effect>),
    Forall(Vec<Variable>, Box<Effect>),
    When(Formula, Box<Effect>),
    /// The probabilities are positive and sum to 1.
    Chance(Vec<(f64, Effect)>),
    Cost(Amount),
    Reward(Amount),
}

/// A number that no action changes.
#[derive(Debug, Clone)]
pub(crate) enum Amount {
    Number(f64),
    Function(Atom),
    Arithmetic(fn(f64, f64) -> f64, Box<[Amount; 2]>),
}

impl Task {
    /// The domain's name.
    pub fn domain_name(&self) -> &str {
        &self.domain_name
    }

    /// The problem's name.
    pub fn problem_name(&self) -> &str {
        &self.problem_name
    }

    /// What the problem asks to optimise.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// PPDDL's `:goal-reward`, or 0.
    pub fn goal_reward(&self) -> f64 {
        self.goal_reward
    }

    /// The fact as PDDL writes it: `(on a b)`.
    pub fn fact_name(&self, fact: &Fact) -> String {
        self.call(self.predicates.names.name(fact.predicate), &fact.arguments)
    }

    /// The step as a plan file writes it: `(stack a b)`.
    pub fn step_name(&self, step: &Step) -> String {
        self.call(self.action_names.name(step.schema), &step.arguments)
    }

    fn call(&self, head: &str, arguments: &[Object]) -> String {
        let arguments = arguments.iter().flat_map(|&object| [" ", self.objects.name(object)]);
        ["(", head].into_iter().chain(arguments).chain([")"]).collect()
    }

    /// Refuses a task with chance or rewards.
    pub(crate) fn require_classical(&self) -> crate::Result<()> {
        self.not_classical.clone().map_or(Ok(()), Err)
    }

    /// What the metric charges for a step that adds `total_cost`.
    pub(crate) fn charge(&self, step: &Step, total_cost: f64) -> crate::Result<f64> {
        match self.metric {
            Metric::TotalCost if total_cost < 0.0 => Err(crate::Error::input(format!(
                "{} costs {total_cost}: negative action costs are not supported",
                self.step_name(step)
            ))),
            Metric::TotalCost => Ok(total_cost),
            _ => Ok(1.0),
        }
    }

    pub(crate) fn members(&self, kind: u32) -> &[Object] {
        &self.type_members[kind as usize]
    }

    #[inline]
    pub(crate) fn has_type(&self, object: Object, kind: u32) -> bool {
        let members = self.members(kind);
        members.len() == self.objects.len() || members.binary_search(&object).is_ok()
    }

    /// `None` where the problem gives no value, which makes the action inapplicable.
    pub(crate) fn evaluate(&self, amount: &Amount, binding: &[Object]) -> Option<f64> {
        match amount {
            Amount::Number(number) => Some(*number),
            Amount::Function(atom) => {
                self.function_values.get(&atom.tuple(binding).collect::<Vec<_>>()).copied()
            }
            Amount::Arithmetic(operation, operands) => {
                let [left, right] = &**operands;
                Some(operation(self.evaluate(left, binding)?, self.evaluate(right, binding)?))
                    .filter(|value| value.is_finite())
            }
        }
    }

    /// For each predicate, whether some action changes it.
    pub(crate) fn fluent_predicates(&self) -> Vec<bool> {
        fn mark(effect: &Effect, fluent: &mut [bool]) {
            match effect {
                Effect::Set(atom, _) => fluent[atom.symbol as usize] = true,
                Effect::All(parts) => parts.iter().for_each(|part| mark(part, fluent)),
                Effect::Forall(_, body) | Effect::When(_, body) => mark(body, fluent),
                Effect::Chance(branches) => {
                    branches.iter().for_each(|(_, branch)| mark(branch, fluent))
                }
                Effect::Cost(_) | Effect::Reward(_) => {}
            }
        }
        let mut fluent = vec![false; self.predicates.names.len()];
        self.schemas.iter().for_each(|schema| mark(&schema.effect, &mut fluent));
        fluent
    }
}

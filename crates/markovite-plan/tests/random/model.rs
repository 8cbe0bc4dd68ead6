//! Small random ADL tasks, with an interpreter of their own to serve as the oracle.

use rand::Rng;
use rand_pcg::Pcg64;

const OBJECTS: [&str; 2] = ["a", "b"];
/// The arity of each predicate, and the first bit of its facts in a state.
const PREDICATES: [(usize, usize); 6] = [(0, 0), (0, 1), (1, 2), (1, 4), (2, 6), (1, 10)];
pub const FACTS: usize = 12;

/// Terms count the objects first, and then the variables in scope.
pub struct Atom(usize, Vec<usize>);

pub enum Formula {
    Atom(Atom),
    Equal(usize, usize),
    Not(Box<Formula>),
    /// True for `and`, false for `or`; likewise `forall` and `exists`.
    Join(bool, Vec<Formula>),
    Quantified(bool, Box<Formula>),
}

pub enum Effect {
    Set(Atom, bool),
    Cost(u32),
    All(Vec<Effect>),
    When(Formula, Box<Effect>),
    Forall(Box<Effect>),
}

pub struct Model {
    /// The number of parameters, the precondition and the effect.
    schemas: Vec<(usize, Formula, Effect)>,
    pub init: u32,
    goal: Formula,
}

fn term(number: usize) -> String {
    OBJECTS.get(number).map_or_else(|| format!("?v{number}"), |name| (*name).to_owned())
}

fn with(values: &[usize], value: usize) -> Vec<usize> {
    [values, &[value]].concat()
}

pub fn fact_name(bit: usize) -> String {
    let predicate = PREDICATES.iter().rposition(|&(_, first)| first <= bit).unwrap();
    let (arity, first) = PREDICATES[predicate];
    Atom(predicate, (0..arity).map(|position| (bit - first) >> position & 1).collect()).text()
}

impl Atom {
    fn random(rng: &mut Pcg64, predicates: usize, terms: usize) -> Self {
        let predicate = rng.random_range(0..predicates);
        Self(predicate, (0..PREDICATES[predicate].0).map(|_| rng.random_range(0..terms)).collect())
    }

    fn bit(&self, values: &[usize]) -> u32 {
        1 << (PREDICATES[self.0].1
            + self
                .1
                .iter()
                .enumerate()
                .map(|(position, &term)| values[term] << position)
                .sum::<usize>())
    }

    fn text(&self) -> String {
        format!(
            "(p{}{})",
            self.0,
            self.1.iter().flat_map(|&number| [" ".to_owned(), term(number)]).collect::<String>()
        )
    }
}

impl Formula {
    fn random(rng: &mut Pcg64, terms: usize, depth: usize) -> Self {
        match if depth == 0 { 0 } else { rng.random_range(0..10) } {
            0..4 => Self::Atom(Atom::random(rng, PREDICATES.len(), terms)),
            4 => Self::Equal(rng.random_range(0..terms), rng.random_range(0..terms)),
            5 | 6 => Self::Not(Box::new(Self::random(rng, terms, depth - 1))),
            7 | 8 => Self::Join(
                rng.random_bool(0.3),
                (0..2).map(|_| Self::random(rng, terms, depth - 1)).collect(),
            ),
            _ => Self::Quantified(rng.random(), Box::new(Self::random(rng, terms + 1, depth - 1))),
        }
    }

    fn holds(&self, state: u32, values: &[usize]) -> bool {
        match self {
            Self::Atom(atom) => state & atom.bit(values) != 0,
            Self::Equal(left, right) => values[*left] == values[*right],
            Self::Not(inner) => !inner.holds(state, values),
            Self::Join(all, parts) => {
                parts.iter().any(|part| part.holds(state, values) != *all) != *all
            }
            Self::Quantified(all, body) => {
                (0..2).any(|value| body.holds(state, &with(values, value)) != *all) != *all
            }
        }
    }

    fn text(&self, terms: usize) -> String {
        match self {
            Self::Atom(atom) => atom.text(),
            Self::Equal(left, right) => format!("(= {} {})", term(*left), term(*right)),
            Self::Not(inner) => format!("(not {})", inner.text(terms)),
            Self::Join(all, parts) => {
                format!(
                    "({} {})",
                    if *all { "and" } else { "or" },
                    parts.iter().map(|part| part.text(terms)).collect::<String>()
                )
            }
            Self::Quantified(all, body) => format!(
                "({} ({}) {})",
                if *all { "forall" } else { "exists" },
                term(terms),
                body.text(terms + 1)
            ),
        }
    }
}

impl Effect {
    fn random(rng: &mut Pcg64, terms: usize, depth: usize) -> Self {
        match if depth == 0 { 0 } else { rng.random_range(0..10) } {
            // No effect changes the last predicate.
            0..4 => Self::Set(Atom::random(rng, PREDICATES.len() - 1, terms), rng.random_bool(0.6)),
            4 => Self::Cost(rng.random_range(0..3)),
            5 => Self::All((0..2).map(|_| Self::random(rng, terms, depth - 1)).collect()),
            6..9 => Self::When(
                Formula::random(rng, terms, 2),
                Box::new(Self::random(rng, terms, depth - 1)),
            ),
            _ => Self::Forall(Box::new(Self::random(rng, terms + 1, depth - 1))),
        }
    }

    /// Adds to the deletes, the adds and the cost.
    fn gather(&self, state: u32, values: &[usize], found: &mut [u32; 3]) {
        match self {
            Self::Set(atom, value) => found[usize::from(*value)] |= atom.bit(values),
            Self::Cost(cost) => found[2] += cost,
            Self::All(parts) => parts.iter().for_each(|part| part.gather(state, values, found)),
            Self::When(condition, body) if condition.holds(state, values) => {
                body.gather(state, values, found)
            }
            Self::When(..) => {}
            Self::Forall(body) => {
                (0..2).for_each(|value| body.gather(state, &with(values, value), found))
            }
        }
    }

    fn text(&self, terms: usize) -> String {
        match self {
            Self::Set(atom, true) => atom.text(),
            Self::Set(atom, false) => format!("(not {})", atom.text()),
            Self::Cost(quarters) => {
                format!("(increase (total-cost) {})", f64::from(*quarters) / 4.0)
            }
            Self::All(parts) => {
                format!("(and {})", parts.iter().map(|part| part.text(terms)).collect::<String>())
            }
            Self::When(condition, body) => {
                format!("(when {} {})", condition.text(terms), body.text(terms))
            }
            Self::Forall(body) => format!("(forall ({}) {})", term(terms), body.text(terms + 1)),
        }
    }
}

impl Model {
    /// A depth of 0 gives plain STRIPS.
    pub fn random(rng: &mut Pcg64, depth: usize) -> Self {
        let conjunction = |rng: &mut Pcg64, terms, count| {
            Formula::Join(true, (0..count).map(|_| Formula::random(rng, terms, depth)).collect())
        };
        let schema = |_| {
            let (parameters, conditions) = (rng.random_range(0..3), rng.random_range(1..3));
            let mut effects: Vec<_> =
                (0..3).map(|_| Effect::random(rng, 2 + parameters, depth)).collect();
            effects.push(Effect::Cost(rng.random_range(0..9)));
            (parameters, conjunction(rng, 2 + parameters, conditions), Effect::All(effects))
        };
        Self {
            schemas: (0..8).map(schema).collect(),
            init: rng.random::<u32>() & rng.random_range(0..1 << FACTS),
            goal: conjunction(rng, 2, 4),
        }
    }

    pub fn is_goal(&self, state: u32) -> bool {
        self.goal.holds(state, &[0, 1])
    }

    /// Every ground action: its name, its schema, and the values of its terms.
    pub fn actions(&self) -> Vec<(String, usize, Vec<usize>)> {
        let mut actions = Vec::new();
        for (schema, &(parameters, ..)) in self.schemas.iter().enumerate() {
            for bits in 0..1 << parameters {
                let values: Vec<usize> =
                    (0..parameters).map(|position| bits >> position & 1).collect();
                let arguments: String =
                    values.iter().flat_map(|&value| [" ", OBJECTS[value]]).collect();
                actions.push((
                    format!("(act{schema}{arguments})"),
                    schema,
                    [&[0, 1], &values[..]].concat(),
                ));
            }
        }
        actions
    }

    /// The next state and the cost in quarters, if the action applies.
    pub fn apply(&self, state: u32, schema: usize, values: &[usize]) -> Option<(u32, u32)> {
        let (_, precondition, effect) = &self.schemas[schema];
        let mut found = [0; 3];
        precondition.holds(state, values).then(|| {
            effect.gather(state, values, &mut found);
            (state & !found[0] | found[1], found[2])
        })
    }

    pub fn text(&self, costs: bool) -> String {
        let variables = |count: usize| (2..2 + count).map(term).collect::<Vec<_>>().join(" ");
        let mut text = "(define (domain d) (:constants a b) (:predicates".to_owned();
        text.extend(
            PREDICATES
                .iter()
                .enumerate()
                .map(|(number, &(arity, _))| format!("(p{number} {})", variables(arity))),
        );
        text += ")\n";
        for (number, (count, precondition, effect)) in self.schemas.iter().enumerate() {
            let (parameters, precondition, effect) =
                (variables(*count), precondition.text(2 + count), effect.text(2 + count));
            text += &format!(
                "(:action act{number} :parameters ({parameters}) :precondition {precondition} :effect {effect})\n"
            );
        }
        let init: String =
            (0..FACTS).filter(|bit| self.init >> bit & 1 == 1).map(fact_name).collect();
        let metric = if costs { "(:metric minimize (total-cost))" } else { "" };
        text + &format!(
            ")(define (problem p) (:domain d) (:init {init}) (:goal {}) {metric})",
            self.goal.text(2)
        )
    }
}

//! Finds the bindings under which some atoms are all known, by indexed look-ups.

use std::cmp::Reverse;

use crate::limits::Budget;
use crate::pddl::{Atom, Formula, Object, Term, Variable};
use crate::tuples::TupleSet;
use crate::{GaveUp, Task};

/// Every fact mentioned so far, and indexes over those that are known to be reachable.
pub(super) struct Database {
    /// A fact is its predicate and then its arguments.
    pub facts: TupleSet,
    pub fluent: Vec<bool>,
    known: Vec<bool>,
    known_by_predicate: Vec<Vec<u32>>,
    indexes: Vec<Vec<Index>>,
    key: Vec<u32>,
}

/// The known facts of one predicate, grouped by their arguments in some columns.
struct Index {
    columns: Vec<usize>,
    keys: TupleSet,
    groups: Vec<Vec<u32>>,
}

impl Index {
    fn insert(&mut self, fact: u32, arguments: &[Object], key: &mut Vec<u32>) {
        key.clear();
        key.extend(self.columns.iter().map(|&column| arguments[column]));
        match self.keys.insert(key) {
            (_, true) => self.groups.push(vec![fact]),
            (group, false) => self.groups[group as usize].push(fact),
        }
    }
}

impl Database {
    pub fn new(task: &Task) -> Self {
        let fluent = task.fluent_predicates();
        Self {
            facts: TupleSet::default(),
            known: Vec::new(),
            known_by_predicate: vec![Vec::new(); fluent.len()],
            indexes: fluent.iter().map(|_| Vec::new()).collect(),
            key: Vec::new(),
            fluent,
        }
    }

    /// The fact's number. Mentioning it does not make it known.
    pub fn mention(&mut self, tuple: impl Iterator<Item = u32>) -> u32 {
        self.key.clear();
        self.key.extend(tuple);
        let (fact, new) = self.facts.insert(&self.key);
        if new {
            self.known.push(false);
        }
        fact
    }

    pub fn learn(&mut self, fact: u32) {
        if std::mem::replace(&mut self.known[fact as usize], true) {
            return;
        }
        let (predicate, arguments) = (self.facts[fact][0] as usize, &self.facts[fact][1..]);
        self.known_by_predicate[predicate].push(fact);
        for index in &mut self.indexes[predicate] {
            index.insert(fact, arguments, &mut self.key);
        }
    }

    /// The number of the atom under `binding`, if it is known.
    pub fn find(&self, atom: &Atom, binding: &[Object], key: &mut Vec<u32>) -> Option<u32> {
        key.clear();
        key.extend(atom.tuple(binding));
        self.facts.find(key).filter(|&fact| self.known[fact as usize])
    }

    fn index(&mut self, predicate: usize, columns: Vec<usize>) -> usize {
        let indexes = &mut self.indexes[predicate];
        indexes.iter().position(|index| index.columns == columns).unwrap_or_else(|| {
            let mut index = Index { columns, keys: TupleSet::default(), groups: Vec::new() };
            for &fact in &self.known_by_predicate[predicate] {
                index.insert(fact, &self.facts[fact][1..], &mut self.key);
            }
            indexes.push(index);
            indexes.len() - 1
        })
    }
}

/// How a fact's arguments meet an atom's terms, column by column.
struct Pattern(Vec<Column>);

enum Column {
    Bind(Variable),
    Equal(Term),
}

impl Pattern {
    /// Takes the variables that `atom` binds out of `free`.
    fn new(atom: &Atom, free: &mut Vec<Variable>) -> Self {
        let column =
            |&term: &Term| match free.iter().position(|variable| Term::Slot(variable.slot) == term)
            {
                Some(position) => Column::Bind(free.remove(position)),
                None => Column::Equal(term),
            };
        Self(atom.terms.iter().map(column).collect())
    }

    fn matches(&self, task: &Task, arguments: &[Object], binding: &mut [Object]) -> bool {
        self.0.iter().zip(arguments).all(|(column, &object)| match *column {
            Column::Equal(term) => term.value(binding) == object,
            Column::Bind(variable) => {
                binding[variable.slot] = object;
                task.has_type(object, variable.kind)
            }
        })
    }
}

/// An atom that must be known.
#[derive(Clone, Copy)]
struct Goal<'t> {
    atom: &'t Atom,
    /// It comes before the trigger, so it may not be the trigger's fact: that binding is found
    /// when this atom is the trigger.
    precedes_trigger: bool,
}

/// A loop that binds variables, and the checks that become possible inside it.
struct Stage<'t> {
    source: Candidates<'t>,
    checks: Checks<'t>,
}

enum Candidates<'t> {
    Facts { goal: Goal<'t>, index: usize, pattern: Pattern },
    Objects(Variable),
}

#[derive(Default)]
struct Checks<'t> {
    equalities: Vec<(Term, Term, bool)>,
    absent: Vec<&'t Atom>,
    present: Vec<Goal<'t>>,
}

impl<'t> Checks<'t> {
    /// Takes out the checks that mention no free variable.
    fn take_ready(&mut self, free: &[Variable]) -> Self {
        let bound = |terms: &[Term]| !terms.iter().any(|&term| is_free(term, free));
        Self {
            equalities: self
                .equalities
                .extract_if(.., |(left, right, _)| bound(&[*left, *right]))
                .collect(),
            absent: self.absent.extract_if(.., |atom| bound(&atom.terms)).collect(),
            present: self.present.extract_if(.., |goal| bound(&goal.atom.terms)).collect(),
        }
    }
}

fn is_free(term: Term, free: &[Variable]) -> bool {
    free.iter().any(|variable| Term::Slot(variable.slot) == term)
}

/// Nested loops over facts and objects, in an order fixed beforehand.
pub(super) struct Join<'t> {
    variables: &'t [Variable],
    trigger: Option<Pattern>,
    checks: Checks<'t>,
    stages: Vec<Stage<'t>>,
}

/// The literals that narrow a join: those of `parts` that can be decided, each wanted as `value`.
#[derive(Clone, Copy)]
pub(super) struct Guards<'t> {
    pub parts: &'t [Formula],
    pub value: bool,
    /// Whether atoms that actions change count as well, and have to be known by now.
    pub fluents: bool,
}

impl<'t> Join<'t> {
    /// Plans the loops over `variables`. The part numbered `trigger` is matched with a given fact.
    pub fn new(
        database: &mut Database,
        variables: &'t [Variable],
        guards: Guards<'t>,
        trigger: Option<usize>,
    ) -> Self {
        let mut free = variables.to_vec();
        let mut waiting = Checks::default();
        let mut trigger_pattern = None;
        for (position, part) in guards.parts.iter().enumerate() {
            match part {
                Formula::Atom(atom, _) if trigger == Some(position) => {
                    trigger_pattern = Some(Pattern::new(atom, &mut free))
                }
                Formula::Atom(atom, sign) => {
                    match (*sign == guards.value, database.fluent[atom.symbol as usize]) {
                        (true, fluent) if guards.fluents || !fluent => {
                            waiting
                                .present
                                .push(Goal { atom, precedes_trigger: Some(position) < trigger });
                        }
                        (false, false) => waiting.absent.push(atom),
                        _ => {}
                    }
                }
                Formula::Equal(left, right, sign) => {
                    waiting.equalities.push((*left, *right, *sign == guards.value))
                }
                _ => {}
            }
        }

        let checks = waiting.take_ready(&free);
        let mut stages = Vec::new();
        while !free.is_empty() {
            // Go on from what is bound, by the atom that leaves least open.
            let promise = |&position: &usize| {
                let atom = waiting.present[position].atom;
                let open = atom.terms.iter().filter(|&&term| is_free(term, &free)).count();
                let symbol = atom.symbol as usize;
                (
                    open == atom.terms.len(),
                    open,
                    Reverse(atom.terms.len()),
                    database.known_by_predicate[symbol].len(),
                )
            };
            let source = match (0..waiting.present.len()).min_by_key(promise) {
                Some(position) => {
                    let goal = waiting.present.remove(position);
                    let terms = &goal.atom.terms;
                    let columns =
                        (0..terms.len()).filter(|&column| !is_free(terms[column], &free)).collect();
                    let index = database.index(goal.atom.symbol as usize, columns);
                    Candidates::Facts { goal, index, pattern: Pattern::new(goal.atom, &mut free) }
                }
                None => Candidates::Objects(free.remove(0)),
            };
            stages.push(Stage { source, checks: waiting.take_ready(&free) });
        }
        Self { variables, trigger: trigger_pattern, checks, stages }
    }

    /// Finds the bindings; `binding` holds the values of outer variables.
    pub fn run(
        &self,
        task: &Task,
        database: &Database,
        budget: &Budget,
        trigger: Option<u32>,
        binding: &mut [Object],
    ) -> Result<Matches, GaveUp> {
        let matches = Matches { values: Vec::new(), width: self.variables.len(), count: 0 };
        if let (Some(pattern), Some(fact)) = (&self.trigger, trigger)
            && !pattern.matches(task, &database.facts[fact][1..], binding)
        {
            return Ok(matches);
        }
        let mut run =
            Run { join: self, task, database, budget, trigger, binding, key: Vec::new(), matches };
        run.descend(&self.checks, &self.stages)?;
        Ok(run.matches)
    }
}

/// The values of a join's variables, a row for each binding.
pub(super) struct Matches {
    values: Vec<Object>,
    width: usize,
    count: usize,
}

impl Matches {
    pub fn rows(&self) -> impl Iterator<Item = &[Object]> {
        (0..self.count).map(|row| &self.values[row * self.width..][..self.width])
    }
}

struct Run<'a> {
    join: &'a Join<'a>,
    task: &'a Task,
    database: &'a Database,
    budget: &'a Budget<'a>,
    trigger: Option<u32>,
    binding: &'a mut [Object],
    key: Vec<u32>,
    matches: Matches,
}

impl Run<'_> {
    fn descend(&mut self, checks: &Checks, stages: &[Stage]) -> Result<(), GaveUp> {
        self.budget.spend(1)?;
        let (database, trigger, binding) = (self.database, self.trigger, &*self.binding);
        let allowed = |goal: &Goal, fact| !goal.precedes_trigger || Some(fact) != trigger;
        let passes =
            checks.equalities.iter().all(|&(left, right, equal)| {
                (left.value(binding) == right.value(binding)) == equal
            }) && checks.present.iter().all(|goal| {
                database
                    .find(goal.atom, binding, &mut self.key)
                    .is_some_and(|fact| allowed(goal, fact))
            }) && checks
                .absent
                .iter()
                .all(|atom| database.find(atom, binding, &mut self.key).is_none());
        if !passes {
            return Ok(());
        }
        let Some((stage, inner)) = stages.split_first() else {
            self.matches
                .values
                .extend(self.join.variables.iter().map(|variable| binding[variable.slot]));
            self.matches.count += 1;
            return self.budget.fits(size_of_val(&self.matches.values[..]));
        };
        match &stage.source {
            Candidates::Objects(variable) => {
                for &object in self.task.members(variable.kind) {
                    self.binding[variable.slot] = object;
                    self.descend(&stage.checks, inner)?;
                }
            }
            Candidates::Facts { goal, index, pattern } => {
                let index = &database.indexes[goal.atom.symbol as usize][*index];
                self.key.clear();
                self.key.extend(
                    index.columns.iter().map(|&column| goal.atom.terms[column].value(binding)),
                );
                let Some(group) = index.keys.find(&self.key) else {
                    return Ok(());
                };
                for &fact in &index.groups[group as usize] {
                    if allowed(goal, fact)
                        && pattern.matches(self.task, &database.facts[fact][1..], self.binding)
                    {
                        self.descend(&stage.checks, inner)?;
                    }
                }
            }
        }
        Ok(())
    }
}

//! The delete relaxation as rules over atoms, so that the heuristics need not know about ADL.
//!
//! The atoms are the facts, the negations that some condition asks for, each distinct
//! disjunction, "true" and "goal". A rule is a distinct set of atoms to be met; actions and
//! conditional effects that need the same set share one, which in many domains cuts the work of a
//! pass several times over. Links lead from a rule to an atom, either by an action or, from the
//! members of a disjunction to it and from the goal's atoms to "goal", for free.

use rustc_hash::FxHashMap;

use crate::GaveUp;
use crate::ground::{Condition, Effect, GroundTask, Literal, state};
use crate::limits::Budget;
use crate::tuples::{Lists, TupleSet};

/// Stands for a missing number.
pub(super) const NONE: u32 = u32::MAX;

/// Once `rule` is met, `action` gives `atom`.
#[derive(Clone, Copy, Default)]
pub(super) struct Link {
    pub rule: u32,
    pub action: u32,
    pub atom: u32,
}

#[derive(Default)]
pub(crate) struct Relaxation {
    pub(super) atoms: usize,
    /// Atoms below this are the facts of the same number.
    pub(super) facts: u32,
    pub(super) goal: u32,
    truth: u32,
    /// Each negated fact, with its atom.
    negations: Vec<(u32, u32)>,
    /// The action of the free links: one more than the last real one.
    pub(super) free: u32,
    /// By rule: its atoms, of which it has at least one, and the links that leave it.
    pub(super) conditions: Lists,
    pub(super) results: Lists<Link>,
    /// By atom: the rules that need it, and the links that give it.
    pub(super) consumers: Lists,
    pub(super) producers: Lists<Link>,
}

impl Relaxation {
    pub fn new(ground: &GroundTask, budget: &Budget) -> Result<Self, GaveUp> {
        let facts = ground.facts.len() as u32;
        let relaxation = Self {
            atoms: facts as usize + 2,
            facts,
            truth: facts,
            goal: facts + 1,
            free: ground.actions.len() as u32,
            ..Self::default()
        };
        let atom_of = (0..facts).flat_map(|fact| [NONE, fact]).collect();
        let mut builder = Builder {
            relaxation,
            atom_of,
            disjunctions: FxHashMap::default(),
            rules: TupleSet::default(),
            links: Vec::new(),
        };
        builder.name_negations(&ground.goal, &Effect::default());
        for action in &ground.actions {
            builder.name_negations(&action.precondition, &action.effect);
        }
        let mut atoms = Vec::new();
        for (number, action) in (0..).zip(&ground.actions) {
            builder.add_effect(&mut atoms, &action.precondition, &action.effect, number);
            budget.spend(1)?;
        }
        builder.add_free_rule(&ground.goal, facts + 1);

        let Builder { mut relaxation, rules, links, .. } = builder;
        relaxation.conditions = rules.into_lists();
        relaxation.results =
            Lists::grouped(relaxation.rules(), links.iter().map(|&link| (link.rule, link)));
        relaxation.consumers = relaxation.conditions.transpose(relaxation.atoms);
        relaxation.producers =
            Lists::grouped(relaxation.atoms, links.iter().map(|&link| (link.atom, link)));
        // The transposes and the heuristics' own tables each take about as much again.
        budget.hold(3 * (relaxation.conditions.bytes() + relaxation.results.bytes()))?;
        Ok(relaxation)
    }

    pub(super) fn rules(&self) -> usize {
        self.conditions.len()
    }

    /// A measure of the work in one pass.
    pub fn size(&self) -> usize {
        self.rules() + self.free as usize
    }

    /// Visits the atoms that hold in `state` without any rule.
    #[inline]
    pub(super) fn for_each_true(&self, state: &[u64], mut visit: impl FnMut(u32)) {
        visit(self.truth);
        state::facts(state).for_each(&mut visit);
        self.negations
            .iter()
            .filter(|&&(fact, _)| !state::contains(state, fact))
            .for_each(|&(_, atom)| visit(atom));
    }

    /// For each atom, the literal that it stands for, if any.
    pub(super) fn literals(&self) -> Vec<Option<Literal>> {
        let mut literals: Vec<_> = (0..self.atoms as u32)
            .map(|atom| (atom < self.facts).then(|| Literal::new(atom, true)))
            .collect();
        self.negations
            .iter()
            .for_each(|&(fact, atom)| literals[atom as usize] = Some(Literal::new(fact, false)));
        literals
    }

    fn new_atom(&mut self) -> u32 {
        self.atoms += 1;
        self.atoms as u32 - 1
    }
}

struct Builder<'a> {
    relaxation: Relaxation,
    /// By literal.
    atom_of: Vec<u32>,
    disjunctions: FxHashMap<&'a [Condition], u32>,
    rules: TupleSet,
    links: Vec<Link>,
}

impl<'a> Builder<'a> {
    fn name_negations(&mut self, condition: &Condition, effect: &Effect) {
        condition.for_each_literal(&mut |literal| {
            if self.atom_of[literal.index()] == NONE {
                let atom = self.relaxation.new_atom();
                self.atom_of[literal.index()] = atom;
                self.relaxation.negations.push((literal.fact(), atom));
            }
        });
        effect
            .conditional
            .iter()
            .for_each(|(condition, inner)| self.name_negations(condition, inner));
    }

    /// Appends those atoms of `condition` that `atoms` lacks.
    fn add_atoms(&mut self, atoms: &mut Vec<u32>, condition: &'a Condition) {
        let outer = atoms.len();
        for literal in &condition.literals {
            let atom = self.atom_of[literal.index()];
            if !atoms[..outer].contains(&atom) {
                atoms.push(atom);
            }
        }
        for options in &condition.choices {
            let atom = self.disjunctions.get(&options[..]).copied().unwrap_or_else(|| {
                let atom = self.relaxation.new_atom();
                self.disjunctions.insert(options, atom);
                options.iter().for_each(|option| self.add_free_rule(option, atom));
                atom
            });
            if !atoms.contains(&atom) {
                atoms.push(atom);
            }
        }
    }

    fn add_free_rule(&mut self, condition: &'a Condition, result: u32) {
        let mut atoms = Vec::new();
        self.add_atoms(&mut atoms, condition);
        let rule = self.rule(&atoms);
        self.links.push(Link { rule, action: self.relaxation.free, atom: result });
    }

    /// `atoms` holds the enclosing conditions, and is left as it was.
    fn add_effect(
        &mut self,
        atoms: &mut Vec<u32>,
        condition: &'a Condition,
        effect: &'a Effect,
        action: u32,
    ) {
        let outer = atoms.len();
        self.add_atoms(atoms, condition);
        let mut rule = None;
        for change in &effect.changes {
            let atom = self.atom_of[change.index()];
            if atom != NONE && !atoms.contains(&atom) {
                let rule = *rule.get_or_insert_with(|| self.rule(atoms));
                self.links.push(Link { rule, action, atom });
            }
        }
        effect
            .conditional
            .iter()
            .for_each(|(condition, inner)| self.add_effect(atoms, condition, inner, action));
        atoms.truncate(outer);
    }

    fn rule(&mut self, atoms: &[u32]) -> u32 {
        self.rules
            .insert(if atoms.is_empty() {
                std::slice::from_ref(&self.relaxation.truth)
            } else {
                atoms
            })
            .0
    }
}

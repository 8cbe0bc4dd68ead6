//! The delete relaxation as rules over atoms, so that the heuristics need not know about ADL.
//!
//! The atoms are the facts, the negations that some condition asks for, each distinct
//! disjunction, "true" and "goal". An action gives one rule, and one more for each conditional
//! effect. Free rules lead from the members of a disjunction to it, and to "goal".

use rustc_hash::FxHashMap;

use crate::GaveUp;
use crate::ground::{Condition, Effect, GroundTask, Literal, state};
use crate::limits::Budget;
use crate::tuples::Lists;

/// Stands for the action of a free rule, and for any other missing number.
pub(super) const NONE: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Relaxation {
    pub(super) atoms: usize,
    /// Atoms below this are the facts of the same number.
    pub(super) facts: u32,
    pub(super) goal: u32,
    truth: u32,
    /// Each negated fact, with its atom.
    negations: Vec<(u32, u32)>,
    /// By rule. None is empty.
    pub(super) conditions: Lists,
    pub(super) results: Lists,
    pub(super) actions: Vec<u32>,
    /// By atom: the rules that need it, and those that give it.
    pub(super) consumers: Lists,
    pub(super) producers: Lists,
}

impl Relaxation {
    pub fn new(ground: &GroundTask, budget: &Budget) -> Result<Self, GaveUp> {
        let facts = ground.facts.len() as u32;
        let relaxation = Self {
            atoms: facts as usize + 2,
            facts,
            truth: facts,
            goal: facts + 1,
            ..Self::default()
        };
        let atom_of = (0..facts).flat_map(|fact| [NONE, fact]).collect();
        let mut builder = Builder {
            relaxation,
            atom_of,
            disjunctions: FxHashMap::default(),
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

        let mut relaxation = builder.relaxation;
        relaxation.consumers = relaxation.conditions.transpose(relaxation.atoms);
        relaxation.producers = relaxation.results.transpose(relaxation.atoms);
        // The transposes and the heuristics' own tables each take about as much again.
        budget.hold(3 * (relaxation.conditions.bytes() + relaxation.results.bytes()))?;
        Ok(relaxation)
    }

    /// The number of rules, as a measure of the work in one pass over them.
    pub fn size(&self) -> usize {
        self.actions.len()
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
            let atom = self
                .disjunctions
                .get(&options[..])
                .copied()
                .unwrap_or_else(|| {
                    let atom = self.relaxation.new_atom();
                    self.disjunctions.insert(options, atom);
                    options
                        .iter()
                        .for_each(|option| self.add_free_rule(option, atom));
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
        self.relaxation.results.push([result]);
        self.finish_rule(&atoms, NONE);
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
        let results = effect
            .changes
            .iter()
            .map(|change| self.atom_of[change.index()])
            .filter(|atom| *atom != NONE && !atoms.contains(atom));
        if results.clone().next().is_some() {
            self.relaxation.results.push(results);
            self.finish_rule(atoms, action);
        }
        effect
            .conditional
            .iter()
            .for_each(|(condition, inner)| self.add_effect(atoms, condition, inner, action));
        atoms.truncate(outer);
    }

    fn finish_rule(&mut self, atoms: &[u32], action: u32) {
        let relaxation = &mut self.relaxation;
        relaxation.conditions.push(
            atoms
                .iter()
                .copied()
                .chain(atoms.is_empty().then_some(relaxation.truth)),
        );
        relaxation.actions.push(action);
    }
}

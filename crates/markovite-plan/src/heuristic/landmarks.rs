//! Finds landmarks, which every plan passes through, and the order in which to reach them.
//!
//! Labels (Zhu and Givan, 2003) give the single literals. Working back from those, what all first
//! achievers need gives orderings and small disjunctions (Richter, Helmert and Westphal, 2008).

use std::collections::{BTreeMap, VecDeque};

use super::relaxation::Link;
use super::{Mutexes, Relaxation};
use crate::GaveUp;
use crate::ground::{GroundTask, Literal, state};
use crate::limits::Budget;
use crate::tuples::TupleSet;

const MAX_DISJUNCTS: usize = 4;
/// On a long chain labels grow with the square of its length. Cutting them only loses landmarks.
const MAX_LABEL: usize = 128;
/// Likewise for a huge action: looking at only a part of it only loses orderings.
const MAX_LITERALS_AROUND: usize = 64;

pub(super) struct Landmark {
    /// It is reached when any of these holds.
    pub literals: Vec<Literal>,
    pub is_goal: bool,
    /// The landmarks that can first be reached only while this one holds.
    pub enables: Vec<u32>,
    /// For a goal, the landmarks whose reaching would undo it, so that they had better come first.
    pub undone_by: Vec<u32>,
}

pub(super) fn find(
    ground: &GroundTask,
    relaxation: &Relaxation,
    mutexes: &Mutexes,
    budget: &Budget,
) -> Result<Vec<Landmark>, GaveUp> {
    let mut finder = Finder {
        ground,
        relaxation,
        labels: labels(ground, relaxation, budget)?,
        literals: relaxation.literals(),
        sets: TupleSet::default(),
        landmarks: Vec::new(),
        is_single: vec![false; relaxation.atoms],
    };
    let goals = &relaxation.conditions[relaxation.producers[relaxation.goal][0].rule];
    let needed: Vec<u32> = goals.iter().flat_map(|&goal| finder.label(goal)).copied().collect();
    for atom in needed {
        finder.add(&[atom]);
    }
    for &goal in goals {
        if let Some(number) = finder.add(&[goal]) {
            finder.landmarks[number as usize].is_goal = true;
        }
    }
    let mut number = 0;
    while (number as usize) < finder.landmarks.len() {
        budget.spend(finder.work_back(number))?;
        number += 1;
    }
    finder.order_goals(mutexes, budget)?;
    Ok(finder.landmarks)
}

/// For each reachable atom, sorted, atoms that every relaxed plan for it needs, itself included.
fn labels(
    ground: &GroundTask,
    relaxation: &Relaxation,
    budget: &Budget,
) -> Result<Vec<Option<Vec<u32>>>, GaveUp> {
    let mut labels: Vec<Option<Vec<u32>>> = vec![None; relaxation.atoms];
    let mut unmet: Vec<usize> =
        (0..relaxation.rules() as u32).map(|rule| relaxation.conditions[rule].len()).collect();
    let mut queued = vec![false; relaxation.rules()];
    let mut queue = VecDeque::new();
    let mut changed = Vec::new();
    relaxation.for_each_true(&ground.initial, |atom| {
        labels[atom as usize] = Some(vec![atom]);
        changed.push((atom, true));
    });
    // The atoms in the current rule's union carry its stamp.
    let (mut stamps, mut stamp) = (vec![0_usize; relaxation.atoms], 0);
    let mut union = Vec::new();
    loop {
        for (atom, first_time) in changed.drain(..) {
            for &rule in &relaxation.consumers[atom] {
                unmet[rule as usize] -= usize::from(first_time);
                if unmet[rule as usize] == 0 && !std::mem::replace(&mut queued[rule as usize], true)
                {
                    queue.push_back(rule);
                }
            }
        }
        let Some(rule) = queue.pop_front() else {
            return Ok(labels);
        };
        queued[rule as usize] = false;
        stamp += 1;
        union.clear();
        for &atom in relaxation.conditions[rule]
            .iter()
            .filter_map(|&atom| labels[atom as usize].as_ref())
            .flatten()
        {
            if std::mem::replace(&mut stamps[atom as usize], stamp) != stamp {
                union.push(atom);
            }
        }
        budget.spend(1 + union.len() / 16)?;
        for &Link { atom: result, .. } in &relaxation.results[rule] {
            if let Some(label) = &mut labels[result as usize] {
                let before = label.len();
                label.retain(|&atom| atom == result || stamps[atom as usize] == stamp);
                changed.extend((label.len() < before).then_some((result, false)));
            } else {
                let mut label: Vec<u32> =
                    union.iter().copied().take(MAX_LABEL).chain([result]).collect();
                label.sort_unstable();
                budget.hold(size_of_val(&label[..]))?;
                labels[result as usize] = Some(label);
                changed.push((result, true));
            }
        }
    }
}

struct Finder<'a> {
    ground: &'a GroundTask,
    relaxation: &'a Relaxation,
    labels: Vec<Option<Vec<u32>>>,
    literals: Vec<Option<Literal>>,
    /// The atoms of each landmark.
    sets: TupleSet,
    landmarks: Vec<Landmark>,
    is_single: Vec<bool>,
}

impl Finder<'_> {
    fn label(&self, atom: u32) -> &[u32] {
        self.labels[atom as usize].as_deref().unwrap_or_default()
    }

    /// The landmark's number, or `None` if an atom is not a literal.
    fn add(&mut self, atoms: &[u32]) -> Option<u32> {
        let literals =
            atoms.iter().map(|&atom| self.literals[atom as usize]).collect::<Option<_>>()?;
        let (number, new) = self.sets.insert(atoms);
        if new {
            self.landmarks.push(Landmark {
                literals,
                is_goal: false,
                enables: Vec::new(),
                undone_by: Vec::new(),
            });
        }
        if let [atom] = *atoms {
            self.is_single[atom as usize] = true;
        }
        Some(number)
    }

    fn holds_at_start(&self, atom: u32) -> bool {
        self.literals[atom as usize].is_some_and(|literal| literal.holds(&self.ground.initial))
    }

    /// The links that can give one of `atoms` without needing one first.
    fn first_achievers(&self, atoms: &[u32]) -> Vec<Link> {
        let is_free = |&condition: &u32| {
            let label = self.label(condition);
            !label.is_empty() && atoms.iter().all(|atom| label.binary_search(atom).is_err())
        };
        let links = atoms.iter().flat_map(|&atom| &self.relaxation.producers[atom]).copied();
        links.filter(|link| self.relaxation.conditions[link.rule].iter().all(is_free)).collect()
    }

    /// Adds what all first achievers of a landmark need: one atom, or one of a few with the same
    /// predicate. Returns the work done.
    fn work_back(&mut self, number: u32) -> usize {
        let atoms = &self.sets[number];
        if atoms.iter().any(|&atom| self.holds_at_start(atom)) {
            return 1;
        }
        let rules: Vec<u32> = self.first_achievers(atoms).iter().map(|link| link.rule).collect();
        let conditions = &self.relaxation.conditions;
        let mut shared = rules.first().map(|&rule| conditions[rule].to_vec()).unwrap_or_default();
        shared.retain(|atom| rules.iter().skip(1).all(|&rule| conditions[rule].contains(atom)));
        let mut before: Vec<u32> = shared.iter().filter_map(|&atom| self.add(&[atom])).collect();

        // By predicate: its atoms, how many rules need one, and the last of those.
        let mut groups: BTreeMap<u32, (Vec<u32>, usize, usize)> = BTreeMap::new();
        for (position, &rule) in (1..).zip(&rules) {
            for &atom in conditions[rule]
                .iter()
                .filter(|&&atom| atom < self.relaxation.facts && !self.is_single[atom as usize])
            {
                let (atoms, covered, last) =
                    groups.entry(self.ground.facts[atom as usize].predicate).or_default();
                *covered += usize::from(std::mem::replace(last, position) != position);
                if atoms.len() <= MAX_DISJUNCTS && !atoms.contains(&atom) {
                    atoms.push(atom);
                }
            }
        }
        for (mut atoms, covered, _) in groups.into_values() {
            let room = self.landmarks.len() < 2 * self.relaxation.atoms;
            if room
                && covered == rules.len()
                && atoms.len() <= MAX_DISJUNCTS
                && !atoms.iter().any(|&atom| self.holds_at_start(atom))
            {
                atoms.sort_unstable();
                before.extend(self.add(&atoms));
            }
        }
        before
            .into_iter()
            .for_each(|earlier| self.landmarks[earlier as usize].enables.push(number));
        1 + rules.iter().map(|&rule| conditions[rule].len()).sum::<usize>()
    }

    /// Reasonable orderings (Hoffmann, Porteous and Sebastia, 2004), for goals.
    fn order_goals(&mut self, mutexes: &Mutexes, budget: &Budget) -> Result<(), GaveUp> {
        let mut goals = state::empty(self.ground.facts.len());
        self.ground.goal.required_facts().for_each(|goal| state::insert(&mut goals, goal));
        let mut undone = Vec::new();
        for number in 0..self.landmarks.len() as u32 {
            let [fact] = self.sets[number] else { continue };
            if fact >= self.relaxation.facts || self.holds_at_start(fact) {
                continue;
            }
            undone.extend(mutexes.excluded_by(fact, &goals));
            for literal in self.true_around(fact) {
                if literal.value() {
                    undone.extend(mutexes.excluded_by(literal.fact(), &goals));
                } else if state::contains(&goals, literal.fact()) {
                    undone.push(literal.fact());
                }
            }
            budget.spend(1 + undone.len())?;
            undone.sort_unstable();
            undone.dedup();
            // A goal that is needed on the way to this landmark, or is this one, cannot wait for it.
            undone.retain(|goal| self.label(fact).binary_search(goal).is_err());
            budget.hold(size_of_val(&undone[..]))?;
            for goal in undone.drain(..).filter_map(|goal| self.sets.find(&[goal])) {
                self.landmarks[goal as usize].undone_by.push(number);
            }
        }
        Ok(())
    }

    /// What is true just before or just after `fact` is first reached.
    fn true_around(&self, fact: u32) -> Vec<Literal> {
        let mut around: Option<Vec<Literal>> = None;
        for link in self.first_achievers(&[fact]) {
            let action = &self.ground.actions[link.action as usize];
            let own = action
                .precondition
                .literals
                .iter()
                .chain(&action.effect.changes)
                .take(MAX_LITERALS_AROUND);
            around
                .get_or_insert_with(|| own.clone().copied().collect())
                .retain(|literal| own.clone().any(|other| other == literal));
        }
        around.unwrap_or_default()
    }
}

//! Ground conditions. Disjunctions stay nested, since a normal form can be exponentially larger.

use super::state;

/// A fact's number, and whether it is wanted true or false.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Literal(u32);

impl Literal {
    /// The literal that says that `fact` has `value`.
    pub fn new(fact: u32, value: bool) -> Self {
        Self(fact << 1 | u32::from(value))
    }

    /// The fact's number.
    #[inline]
    pub fn fact(self) -> u32 {
        self.0 >> 1
    }

    /// Whether the fact is wanted true.
    #[inline]
    pub fn value(self) -> bool {
        self.0 & 1 == 1
    }

    /// A dense number for tables over literals: below twice the number of facts.
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }

    /// Whether it is true in `state`.
    #[inline]
    pub fn holds(self, state: &[u64]) -> bool {
        state::contains(state, self.fact()) == self.value()
    }
}

/// What becomes of a literal when a task is simplified.
#[derive(Clone, Copy)]
pub(crate) enum Rewritten {
    Kept(Literal),
    Constant(bool),
}

/// A conjunction of literals and disjunctions. The default is always true.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Condition {
    /// All of these must hold.
    pub literals: Vec<Literal>,
    /// And of each of these lists, at least one member.
    pub choices: Vec<Vec<Condition>>,
}

impl Condition {
    /// The condition that no state meets.
    pub(crate) fn never() -> Self {
        Self { literals: Vec::new(), choices: vec![Vec::new()] }
    }

    /// Whether it asks for nothing.
    pub fn is_empty(&self) -> bool {
        self.literals.is_empty() && self.choices.is_empty()
    }

    /// Whether it is true in `state`.
    #[inline]
    pub fn holds(&self, state: &[u64]) -> bool {
        self.holds_given(&|literal| literal.holds(state))
    }

    pub(crate) fn holds_given(&self, truth: &impl Fn(Literal) -> bool) -> bool {
        self.literals.iter().all(|&literal| truth(literal))
            && self
                .choices
                .iter()
                .all(|choice| choice.iter().any(|option| option.holds_given(truth)))
    }

    /// Visits every literal, within disjunctions too.
    pub(crate) fn for_each_literal(&self, visit: &mut impl FnMut(Literal)) {
        self.literals.iter().copied().for_each(&mut *visit);
        self.choices.iter().flatten().for_each(|option| option.for_each_literal(visit));
    }

    /// The facts that hold wherever the condition does, as far as its plain literals tell.
    pub(crate) fn required_facts(&self) -> impl Iterator<Item = u32> + Clone {
        self.literals.iter().filter(|literal| literal.value()).map(|literal| literal.fact())
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.literals.extend(other.literals);
        self.choices.extend(other.choices);
    }

    /// Requires one of `options` as well, and returns false if there is none.
    pub(crate) fn require_one(&mut self, mut options: Vec<Self>) -> bool {
        match options.len() {
            0 => return false,
            1 => self.extend(options.swap_remove(0)),
            _ if options.iter().any(Self::is_empty) => {}
            _ => self.choices.push(options),
        }
        true
    }

    /// Replaces each literal and simplifies. Returns false if no state can meet the result.
    pub(crate) fn rewrite(&mut self, map: &impl Fn(Literal) -> Rewritten) -> bool {
        let mut possible = true;
        self.literals.retain_mut(|literal| match map(*literal) {
            Rewritten::Kept(new) => {
                *literal = new;
                true
            }
            Rewritten::Constant(value) => {
                possible &= value;
                false
            }
        });
        for mut options in std::mem::take(&mut self.choices) {
            options.retain_mut(|option| option.rewrite(map));
            possible &= self.require_one(options);
        }
        self.literals.sort_unstable();
        self.literals.dedup();
        possible && self.literals.windows(2).all(|pair| pair[0].fact() != pair[1].fact())
    }
}

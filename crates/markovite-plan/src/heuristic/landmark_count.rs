//! Counts the landmarks that lie ahead on a path (Büchner, Keller, Eriksson and Helmert, 2023).

use super::landmarks::{self, Landmark};
use super::{Mutexes, Relaxation};
use crate::GaveUp;
use crate::ground::{GroundTask, Literal, state};
use crate::limits::Budget;

pub(crate) struct LandmarkCount {
    landmarks: Vec<Landmark>,
    /// Every literal of every landmark, with that landmark's number.
    literals: Vec<(Literal, u32)>,
    goals: Vec<u64>,
    /// The landmarks with an ordering that can make them count again.
    ordered: Vec<u64>,
    /// For each state, two sets: the landmarks that its path has reached, and those that hold but
    /// must be reached once more.
    history: Vec<u64>,
    holding: Vec<u64>,
}

impl LandmarkCount {
    pub fn new(
        ground: &GroundTask,
        relaxation: &Relaxation,
        mutexes: &Mutexes,
        budget: &Budget,
    ) -> Result<Self, GaveUp> {
        let landmarks = landmarks::find(ground, relaxation, mutexes, budget)?;
        let none = state::empty(landmarks.len());
        let (mut goals, mut ordered, mut literals) = (none.clone(), none.clone(), Vec::new());
        for (number, landmark) in (0..).zip(&landmarks) {
            literals.extend(landmark.literals.iter().map(|&literal| (literal, number)));
            if landmark.is_goal {
                state::insert(&mut goals, number);
            }
            if !(if landmark.is_goal { &landmark.undone_by } else { &landmark.enables }).is_empty()
            {
                state::insert(&mut ordered, number);
            }
        }
        Ok(Self { landmarks, literals, goals, ordered, history: Vec::new(), holding: none })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.history[..])
    }

    /// Records the next state, in the order of their numbers, and returns its count.
    pub fn advance(&mut self, parent: Option<u32>, state: &[u64]) -> u32 {
        let words = self.holding.len();
        let start = self.history.len();
        match parent {
            Some(parent) => self
                .history
                .extend_from_within(parent as usize * 2 * words..(parent as usize + 1) * 2 * words),
            None => self.history.resize(start + 2 * words, 0),
        }
        let (reached, premature) = self.history[start..].split_at_mut(words);
        self.holding.fill(0);
        for &(literal, number) in &self.literals {
            self.holding[number as usize / 64] |= u64::from(literal.holds(state)) << (number % 64);
        }
        reached.iter_mut().zip(&self.holding).for_each(|(reached, holding)| *reached |= holding);

        let any_unreached =
            |numbers: &[u32]| numbers.iter().any(|&number| !state::contains(reached, number));
        let mut count = self.landmarks.len() as u32;
        for word in 0..words {
            let (holding, goals, ordered) =
                (self.holding[word], self.goals[word], self.ordered[word]);
            let landmark = |bit: u32| &self.landmarks[word * 64 + bit as usize];
            premature[word] &= holding;
            for bit in state::facts(&[holding & goals & ordered & !premature[word]]) {
                premature[word] |= u64::from(any_unreached(&landmark(bit).undone_by)) << bit;
            }
            let lost = reached[word] & !holding;
            let needed_again = state::facts(&[lost & ordered & !goals])
                .filter(|&bit| any_unreached(&landmark(bit).enables))
                .count();
            count -= (reached[word] & !(lost & goals) & !premature[word]).count_ones()
                - needed_again as u32;
        }
        count
    }
}

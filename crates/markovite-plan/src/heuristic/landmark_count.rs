//! Counts the landmarks that lie ahead on a path (Büchner, Keller, Eriksson and Helmert, 2023).

use super::landmarks::{self, Landmark};
use super::{Mutexes, Relaxation};
use crate::GaveUp;
use crate::ground::{GroundTask, state};
use crate::limits::Budget;

pub(crate) struct LandmarkCount {
    landmarks: Vec<Landmark>,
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
        Ok(Self {
            holding: state::empty(landmarks.len()),
            landmarks,
            history: Vec::new(),
        })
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
        for (word, chunk) in self.landmarks.chunks(64).enumerate() {
            let holds =
                |landmark: &Landmark| landmark.literals.iter().any(|literal| literal.holds(state));
            let holding = chunk
                .iter()
                .rfold(0, |bits, landmark| bits << 1 | u64::from(holds(landmark)));
            self.holding[word] = holding;
            reached[word] |= holding;
            premature[word] &= holding;
        }

        let mut count = 0;
        for (number, landmark) in (0..).zip(&self.landmarks) {
            if !state::contains(reached, number) {
                count += 1;
                for &goal in landmark
                    .undoes
                    .iter()
                    .filter(|&&goal| state::contains(&self.holding, goal))
                {
                    state::insert(premature, goal);
                }
            } else if !state::contains(&self.holding, number) {
                count += u32::from(
                    landmark.is_goal
                        || landmark
                            .enables
                            .iter()
                            .any(|&later| !state::contains(reached, later)),
                );
            }
        }
        count + premature.iter().map(|word| word.count_ones()).sum::<u32>()
    }
}

//! The likelihoods of inner states, each of which emits as the state that it stands for.

use super::lower::cyclic;
use crate::kernel::{Block, Buffer, Level, Row, Source, Support, Visible};
use crate::{Emission, Hmm};

pub(super) struct Repeated {
    emission: Emission,
    visible: Visible,
}

impl Repeated {
    pub fn new(model: &Hmm, inner: usize) -> Self {
        Self { emission: model.emission().clone(), visible: cyclic(model.states(), inner) }
    }

    fn fill(&self, level: Level, block: &mut Block, fill: impl Fn(&dyn Source, &mut Block)) {
        let likelihoods = &mut block.likelihoods[..block.offsets.len() * self.visible.states];
        let own =
            &mut Block { observations: block.observations, likelihoods, offsets: block.offsets };
        fill(self.emission.family(), own);
        self.visible.repeat_rows(level, block.likelihoods);
    }
}

impl Source for Repeated {
    fn states(&self) -> usize {
        self.visible.of.len()
    }

    fn width(&self) -> usize {
        self.emission.family().width()
    }

    fn support(&self) -> Support<'_> {
        self.emission.family().support()
    }

    fn cost(&self) -> usize {
        self.emission.family().cost() + 2 * self.states()
    }

    fn log_density(&self, row: &[f64], state: usize) -> f64 {
        self.emission.family().log_density(row, self.visible.of[state])
    }

    fn logs(&self, level: Level, block: &mut Block) {
        self.fill(level, block, |family, block| family.logs(level, block));
    }

    fn relative_logs(&self, level: Level, block: &mut Block) {
        self.fill(level, block, |family, block| family.relative_logs(level, block));
    }

    fn scaled(&self, level: Level, block: &mut Block) {
        self.fill(level, block, |family, block| family.scaled(level, block));
    }

    fn repeats(&self) -> Option<&dyn Source> {
        Some(self.emission.family())
    }

    fn sums(&self) -> usize {
        self.emission.family().sums()
    }

    fn accumulate(&self, level: Level, observations: &[Row], posteriors: &[Row], sums: &mut [f64]) {
        let mut folded = Buffer::of_rows(posteriors.len() / self.states() * self.visible.states);
        self.visible.fold_rows(level, posteriors, folded.rows_mut());
        self.emission.family().accumulate(level, observations, folded.rows(), sums);
    }
}

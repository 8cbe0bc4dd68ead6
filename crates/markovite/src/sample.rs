//! Drawing sequences from a model.

use rand::{Rng, SeedableRng};

use crate::{Error, Hmm, Result};

/// Named, so that a seed keeps its meaning when the `rand` crate changes its default.
pub(crate) type Generator = rand_pcg::Pcg64Mcg;

/// Sequences drawn from a model, end to end.
#[derive(Debug, Clone, PartialEq)]
pub struct Sample {
    /// The hidden state at each step.
    pub states: Vec<usize>,
    /// A row for each step. Symbols are given by their indices.
    pub values: Vec<f64>,
}

/// A discrete distribution, ready to draw from.
pub(crate) struct Discrete {
    cumulative: Vec<f64>,
}

impl Discrete {
    pub fn new(weights: impl IntoIterator<Item = f64>) -> Self {
        let running = |total: &mut f64, weight| {
            *total += weight;
            Some(*total)
        };
        Self { cumulative: weights.into_iter().scan(0.0, running).collect() }
    }

    pub fn draw(&self, generator: &mut Generator) -> usize {
        // The point is below the total, so an entry of weight zero is never the answer.
        let point = generator.random::<f64>() * self.cumulative[self.cumulative.len() - 1];
        self.cumulative.partition_point(|&bound| bound <= point)
    }
}

impl Hmm {
    /// Draws sequences of these lengths. A seed always gives the same sample.
    pub fn sample(&self, lengths: &[usize], seed: u64) -> Result<Sample> {
        let rows = lengths.iter().fold(0usize, |total, &length| total.saturating_add(length));
        let width = self.emission().width();
        let (mut states, mut values) = (Vec::new(), Vec::new());
        if states.try_reserve(rows).and(values.try_reserve(rows.saturating_mul(width))).is_err() {
            return Err(Error::invalid("steps", format!("{rows} steps do not fit in memory")));
        }
        let mut generator = Generator::seed_from_u64(seed);
        let transitions = self.transitions();
        let start = Discrete::new(self.start().iter().copied());
        let row = |from| transitions.weights.plain()[transitions.row(from)].iter().copied();
        let moves: Vec<_> = (0..self.states()).map(|from| Discrete::new(row(from))).collect();
        for &length in lengths.iter().filter(|&&length| length > 0) {
            let mut state = start.draw(&mut generator);
            states.push(state);
            for _ in 1..length {
                let entry = transitions.row(state).start + moves[state].draw(&mut generator);
                state = transitions.target(entry);
                states.push(state);
            }
        }
        self.emission().family().sample(&states, &mut generator, &mut values);
        Ok(Sample { states, values })
    }
}

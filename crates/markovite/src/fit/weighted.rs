//! A family's sums for posteriors that come from elsewhere than an E-step.

use crate::Emission;
use crate::kernel::{LANES, Level, Row};

/// The rows that a family takes at a time.
pub(crate) const BLOCK_ROWS: usize = 16 * LANES;

/// Rows of observations as a family takes them: a row to a lane, and so on to the next step.
#[derive(Default)]
pub(crate) struct LaneBlock(Vec<Row>);

impl LaneBlock {
    /// Lanes beyond the last of `values` keep what they held.
    pub fn fill(&mut self, values: &[f64], width: usize) -> &[Row] {
        self.0.resize((values.len() / width).div_ceil(LANES) * width, Row::ZERO);
        for (rows, step) in values.chunks(LANES * width).zip(self.0.chunks_exact_mut(width)) {
            for (lane, row) in rows.chunks_exact(width).enumerate() {
                step.iter_mut().zip(row).for_each(|(to, &x)| to.0[lane] = x);
            }
        }
        &self.0
    }
}

/// The sums and the visits if `weigh(row, weights)` wrote the posteriors of each row of `values`.
pub(crate) fn weighted_sums(
    emission: &Emission,
    values: &[f64],
    level: Level,
    weigh: impl Fn(usize, &mut [f64]),
) -> (Vec<f64>, Vec<f64>) {
    let (family, width, states) = (emission.family(), emission.width(), emission.states());
    let (mut sums, mut visits) = (vec![0.0; family.sums()], vec![0.0; states]);
    let (mut block, mut posteriors) = (LaneBlock::default(), Vec::new());
    let mut weights = vec![0.0; states];
    for (index, values) in values.chunks(BLOCK_ROWS * width).enumerate() {
        let observations = block.fill(values, width);
        posteriors.clear();
        posteriors.resize(observations.len() / width * states, Row::ZERO);
        for at in 0..values.len() / width {
            weigh(index * BLOCK_ROWS + at, &mut weights);
            let by_state = posteriors[at / LANES * states..].iter_mut().zip(&mut visits);
            for ((to, visits), &weight) in by_state.zip(&weights) {
                to.0[at % LANES] = weight;
                *visits += weight;
            }
        }
        family.accumulate(level, observations, &posteriors, &mut sums);
    }
    (sums, visits)
}

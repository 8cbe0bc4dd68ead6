//! A long block of a stream's rows, which the kernels take at once. They start from the stream's
//! message and give back the one for a late row, from which the stream goes on step by step. If
//! anything is amiss they change nothing, and the fault is left to be found step by step.

use std::ops::Range;

use super::Intake;
use crate::kernel::{Job, Output, Problem};
use crate::weights::Weights;
use crate::{Data, Engine, Hmm, Inference, Values, first_rows};

/// From this many rows on, the kernels repay the cost of starting them.
pub const FEWEST_ROWS: usize = 256;

impl Intake {
    /// The rows with their lags, which are written to `room` if the model has any.
    pub(super) fn whole<'a>(&self, values: Values<'a>, room: &'a mut Vec<f64>) -> Option<Data<'a>> {
        let Some(mut memory) = self.memory.clone() else {
            return Data::new(values, self.width).ok();
        };
        let (width, mut observation) = (self.model.width(), vec![0.0; self.width]);
        room.resize(self.rows(values).ok()? * width, 0.0);
        for (row, whole) in room.chunks_exact_mut(width).enumerate() {
            values.read(row * self.width, &mut observation);
            memory.complete(&observation, self.steps + row == 0, whole);
            memory.remember(&observation, self.steps + row == 0);
        }
        Data::new(&room[..], width).ok()
    }

    /// Counts these rows as taken.
    pub(super) fn skip(&mut self, values: Values, rows: Range<usize>) {
        if let Some(memory) = &mut self.memory {
            let mut observation = vec![0.0; self.width];
            for row in rows.start.max(rows.end.saturating_sub(memory.recent.len()))..rows.end {
                values.read(row * self.width, &mut observation);
                memory.remember(&observation, self.steps + row == rows.start);
            }
        }
        self.steps += rows.len();
    }
}

/// `data` as the continuation of a sequence that goes on.
pub fn continuing<'a>(
    model: &'a Hmm,
    start: &'a Weights,
    data: &'a Data<'a>,
    engine: Engine,
) -> Inference<'a> {
    Inference::new(Problem { start, end: None, stays: None, engine, ..model.lowered().on(data) })
}

/// The logarithms of P(inner state at `row` | the rows before it).
pub fn prediction(inference: Inference, row: usize) -> Option<Weights> {
    let (data, mut logs) =
        (&first_rows(inference.problem.data, row + 1).ok()?, vec![0.0; inference.problem.states()]);
    let output = Output::new(&mut logs).of_last_rows();
    Inference::new(Problem { data, ..inference.problem }).total(Job::LogPredict(&output)).ok()?;
    Some(Weights::from_logs(logs))
}

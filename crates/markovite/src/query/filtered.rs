//! The filter's table, from which the posterior follows backwards: P(state | next state, the steps so
//! far) is in proportion to the filtered probability times the transition's.

use super::messages::{Messages, Side};
use crate::kernel::{Buffer, Job, Output, Problem, power_of_two};
use crate::stepwise::check_size;
use crate::{Inference, Result};

/// What the plain table has rounded to zero cannot matter to a sum this large.
pub const TRUSTED_SUM: f64 = power_of_two(-300);

/// A row for each step and a column for each inner state.
#[derive(Clone, Copy)]
pub struct Filtered<'a> {
    pub table: &'a [f64],
    /// If so, each row leaves out a constant of its own.
    pub in_logs: bool,
}

impl Inference<'_> {
    pub(super) fn filter_inner(&self) -> Result<Buffer> {
        let problem = Problem { end: None, ..self.problem };
        let cells = problem.data.rows() * problem.states();
        check_size("data", "its table of probabilities", 8.0 * cells as f64)?;
        let mut table = Buffer::new(cells);
        Self::new(problem).total(Job::Filter(&Output::new(&mut table).of_inner_states()))?;
        Ok(table)
    }

    /// Has `work` try the plain table. If that meets a sum that it cannot trust, and so returns
    /// false, it gets the logarithms.
    pub(super) fn with_filtered(&self, mut work: impl FnMut(Filtered) -> bool) -> Result<()> {
        if work(Filtered { table: &self.filter_inner()?, in_logs: false }) {
            return Ok(());
        }
        let logs = Messages::new(self, Side::After, self.problem.states())?.logs;
        if work(Filtered { table: &logs, in_logs: true }) {
            return Ok(());
        }
        // Some sequence cannot end where it does, and this says which.
        self.decode().map(drop)
    }
}

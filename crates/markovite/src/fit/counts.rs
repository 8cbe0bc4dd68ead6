//! The expected counts of a model of any form, in the model's own terms.

use crate::form::{Table, count_stays};
use crate::{Dynamics, Hmm, Statistics};

/// What the chain's M-step needs.
pub(crate) struct Counts {
    pub start: Vec<f64>,
    /// Laid out like the model's own table.
    pub table: Table,
    /// The sums of whatever parameters the dynamics have beside that.
    pub extra: Vec<f64>,
}

impl Counts {
    /// Takes the chain's part out of the inner chain's `statistics`, and leaves what the emission
    /// family would have gathered by itself.
    pub fn take(model: &Hmm, statistics: &mut Statistics) -> Self {
        let (states, form, old) = (model.states(), model.form(), model.table());
        let (mut table, mut extra) = (old.zeroed(), Vec::new());
        let (mut start, width) = (folded(&statistics.start, states), table.width);
        match &form.dynamics {
            Dynamics::FirstOrder | Dynamics::Order(_) | Dynamics::SwitchingMean(_) => {
                let entries = model.lowered().transitions.entries();
                for ((from, to, _), count) in entries.zip(&statistics.transitions) {
                    table.cells[from % old.rows().len() * width + to % states] += count;
                }
            }
            Dynamics::Arcs => {
                for (row, visits) in table.rows_mut().zip(statistics.visits.chunks_exact(states)) {
                    row[..states].copy_from_slice(visits);
                }
                start = statistics.start.chunks_exact(states).map(|row| row.iter().sum()).collect();
            }
            Dynamics::Durations(stays) => extra = count_stays(model, stays, statistics, &mut table),
            Dynamics::Covariates(_) => {
                table.cells.copy_from_slice(&statistics.visits[states..]);
                extra = statistics.emission.split_off(model.emission().family().sums());
            }
        }
        if table.has_end() {
            // A visit that no move follows is an end. Arcs also count the moves before the first step.
            let visits = folded(&statistics.visits, table.rows().len());
            for (history, row) in table.rows_mut().enumerate() {
                let early = if form.dynamics == Dynamics::Arcs { start[history] } else { 0.0 };
                let ends = visits[history] + early - row.iter().sum::<f64>();
                row[states] = if old.row(history)[states] > 0.0 { ends.max(0.0) } else { 0.0 };
            }
        }
        if form.prior {
            let first = model.lowered().start.plain();
            let arrivals = std::mem::replace(&mut start, vec![0.0; states]);
            for (from, to, p) in model.transitions().entries().filter(|entry| first[entry.1] > 0.0)
            {
                let count = arrivals[to] * (model.start()[from] * p / first[to]);
                start[from] += count;
                table.cells[from * width + to] += count;
            }
        }
        statistics.visits = folded(&statistics.visits, model.emission().states());
        Self { start, table, extra }
    }
}

/// The sums of the `values` whose indices have the same remainder by `count`.
pub(super) fn folded(values: &[f64], count: usize) -> Vec<f64> {
    let mut sums = vec![0.0; count];
    for part in values.chunks_exact(count) {
        sums.iter_mut().zip(part).for_each(|(sum, value)| *sum += value);
    }
    sums
}

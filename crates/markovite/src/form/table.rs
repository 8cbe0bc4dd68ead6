//! Every distribution of what comes next, in one table, whatever the form.

use std::ops::Range;

use super::{Dynamics, Form};
use crate::{Emission, Hmm, Transitions};

/// The tuples of 1 to `order` states, numbered by length, and then with the oldest state varying
/// slowest. So the first are the states themselves, and the latest state is the number's last digit.
#[derive(Clone, Copy)]
pub(crate) struct Histories {
    states: usize,
    /// The first of full length, and how many there are of those.
    full: (usize, usize),
}

impl Histories {
    pub fn new(states: usize, order: usize) -> Self {
        let full = Self { states, full: (0, 0) }.of_length(order);
        Self { states, full: (full.start, full.len()) }
    }

    pub fn count(self) -> usize {
        self.full.0 + self.full.1
    }

    pub fn of_length(self, length: usize) -> Range<usize> {
        let longer = |shorter: Range<usize>, _| shorter.end..(shorter.end + 1) * self.states;
        (1..length).fold(0..self.states, longer)
    }

    /// The history that follows when `state` comes next.
    pub fn then(self, history: usize, state: usize) -> usize {
        let (first, count) = self.full;
        match history.checked_sub(first) {
            None => (history + 1) * self.states + state,
            Some(digits) => first + (digits * self.states + state) % count,
        }
    }

    /// For each history, the one that has `order[state]` in place of each `state`.
    pub fn renumbered(self, order: &[usize]) -> Vec<usize> {
        let mut old = order.to_vec();
        for history in order.len()..self.count() {
            old.push(self.then(old[history / self.states - 1], order[history % self.states]));
        }
        old
    }
}

/// A row for each history. It has a cell for each next state, and one for ending if the chain can.
#[derive(Clone)]
pub(crate) struct Table {
    pub states: usize,
    pub width: usize,
    pub cells: Vec<f64>,
}

impl Table {
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.cells.chunks_exact(self.width)
    }

    pub fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, f64> {
        self.cells.chunks_exact_mut(self.width)
    }

    pub fn row(&self, history: usize) -> &[f64] {
        &self.cells[history * self.width..][..self.width]
    }

    pub fn has_end(&self) -> bool {
        self.width > self.states
    }

    /// A table of this shape.
    pub fn with_cells(&self, cells: Vec<f64>) -> Self {
        Self { cells, ..*self }
    }

    pub fn zeroed(&self) -> Self {
        self.with_cells(vec![0.0; self.cells.len()])
    }
}

impl Hmm {
    pub(crate) fn histories(&self) -> Histories {
        Histories::new(self.states(), self.form().order())
    }

    pub(crate) fn table(&self) -> Table {
        let (states, form) = (self.states(), self.form());
        let mut cells = self.transitions().to_dense();
        form.later().iter().for_each(|table| cells.extend_from_slice(table));
        let Some(end) = &form.end else { return Table { states, width: states, cells } };
        let rows = cells.chunks_exact(states).zip(end);
        let cells = rows.flat_map(|(row, end)| row.iter().chain([end]).copied()).collect();
        Table { states, width: states + 1, cells }
    }

    /// Like [`Self::successor`], with the end, and the order, that `table` has.
    pub(crate) fn with_table(
        &self,
        start: Vec<f64>,
        table: &Table,
        emission: Emission,
        (prior, dynamics): (bool, Dynamics),
    ) -> Self {
        let states = table.states;
        let onward = |history| table.row(history)[..states].iter().copied();
        let lengths = (2..).map(|length| Histories::new(states, 1).of_length(length));
        let later: Vec<Vec<_>> = lengths
            .take_while(|histories| histories.end <= table.rows().len())
            .map(|histories| histories.flat_map(onward).collect())
            .collect();
        let form = Form {
            prior,
            end: table.has_end().then(|| table.rows().map(|row| row[states]).collect()),
            dynamics: if later.is_empty() { dynamics } else { Dynamics::Order(later) },
        };
        let transitions = Transitions::from_rows((0..states).map(|from| onward(from).enumerate()));
        self.reformed(start, transitions, emission, form)
    }
}

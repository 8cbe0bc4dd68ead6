//! A policy's rows in 32-bit floats, eight abreast, so that a product with them vectorises.

use super::bellman::Bellman;
use crate::graph::NONE;

pub const LANES: usize = 8;

/// One entry of each of eight rows. Rows that have run out are padded with zeros.
#[derive(Clone, Copy, Default)]
struct Column {
    targets: [u32; LANES],
    probabilities: [f32; LANES],
}

/// The rows of a run of states.
#[derive(Default)]
pub struct PackedRows {
    columns: Vec<Column>,
    /// The first column of each group of rows, then the number of columns.
    starts: Vec<usize>,
}

impl PackedRows {
    /// Packs the rows `choices` of the states from `first` on.
    pub fn fill(&mut self, bellman: Bellman, first: usize, choices: &[u32]) {
        let length = |&choice: &u32| match choice {
            NONE => 1,
            choice => bellman.graph.entries(choice as usize).len(),
        };
        self.starts = vec![0];
        let mut columns = 0;
        for group in choices.chunks(LANES) {
            columns += group.iter().map(length).max().unwrap_or(0);
            self.starts.push(columns);
        }
        self.columns.clear();
        self.columns.resize(columns, Column::default());
        for (row, &choice) in choices.iter().enumerate() {
            self.replace(bellman, row, first + row, choice);
        }
    }

    /// Overwrites one row, and returns false if there is no room for it.
    #[inline]
    pub fn replace(&mut self, bellman: Bellman, row: usize, state: usize, choice: u32) -> bool {
        let Some(&[start, end]) = self.starts.get(row / LANES..row / LANES + 2) else {
            return false;
        };
        let staying = ([state as u32], [1.0]);
        let (targets, probabilities) = match choice {
            NONE => (&staying.0[..], &staying.1[..]),
            choice => bellman.row(choice as usize),
        };
        for (entry, column) in self.columns[start..end].iter_mut().enumerate() {
            column.targets[row % LANES] = targets.get(entry).copied().unwrap_or(0);
            column.probabilities[row % LANES] = probabilities.get(entry).map_or(0.0, |&p| p as f32);
        }
        targets.len() <= end - start
    }

    /// The product with `vector`, eight rows at a time.
    #[inline(always)]
    pub fn times(&self, vector: &[f32]) -> impl Iterator<Item = [f32; LANES]> {
        self.starts.windows(2).map(move |group| {
            let mut sums = [0.0; LANES];
            for column in &self.columns[group[0]..group[1]] {
                let gathered = column.targets.map(|target| vector[target as usize]);
                (0..LANES)
                    .for_each(|lane| sums[lane] += column.probabilities[lane] * gathered[lane]);
            }
            sums
        })
    }
}

//! What a fit must keep true of the transitions, and the M-step that keeps it.

use std::collections::HashSet;

use super::solve::solve;
use super::{likeliest_rows, normalise};
use crate::form::Table;
use crate::{Error, Result};

const MOST_STEPS: usize = 300;

/// Conditions on the parameters of a fit. Entries of the transitions are (from, to). The default is none.
///
/// ```
/// use markovite::Constraints;
///
/// // Three states share one probability of staying, and the last never leads to the first.
/// let fixed = vec![((2, 0), 0.0)];
/// let constraints = Constraints { shared_stay: true, fixed, ..Constraints::default() };
/// assert!(!constraints.is_empty());
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Constraints {
    /// Which moves there are at all.
    pub structure: Structure,
    /// Entries that keep these values.
    pub fixed: Vec<((usize, usize), f64)>,
    /// Groups of entries, each of which shares one value.
    pub tied: Vec<Vec<(usize, usize)>>,
    /// Whether the states that can be left share one probability of staying, but for any whose
    /// own is among the fixed or tied entries.
    pub shared_stay: bool,
    /// Emission parameters that keep these values. A name is one of
    /// [`Hmm::emission_parameters`](crate::Hmm::emission_parameters), such as `means[S0, x]`. A
    /// label that is `*` or left off is any: `means[S0]`, `means[*, x]`, `means`.
    pub fixed_emission: Vec<(String, f64)>,
    /// Groups of such names. Single parameters all share one value. Where a name picks several,
    /// those that differ only in their state share one: `variances` is one for each column.
    pub tied_emission: Vec<Vec<String>>,
}

/// Which moves a chain has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Structure {
    /// Any.
    #[default]
    Full,
    /// It starts in the first state, and stays or advances by up to this many states.
    LeftToRight(usize),
    /// It moves up to this many states either way.
    Banded(usize),
}

impl Structure {
    pub(super) fn allows(self, from: usize, to: usize) -> bool {
        match self {
            Self::Full => true,
            Self::LeftToRight(reach) => to >= from && to - from <= reach,
            Self::Banded(reach) => from.abs_diff(to) <= reach,
        }
    }
}

impl std::str::FromStr for Structure {
    type Err = Error;

    /// `full`, `left-to-right` or `banded`; the last two may end in `:` and a reach, which is else 1.
    fn from_str(text: &str) -> Result<Self> {
        let (name, reach) = text.split_once(':').unwrap_or((text, "1"));
        match (&*name.replace('_', "-"), reach.parse()) {
            ("full", Ok(1)) => Ok(Self::Full),
            ("left-to-right", Ok(reach @ 1..)) => Ok(Self::LeftToRight(reach)),
            ("banded", Ok(reach @ 1..)) => Ok(Self::Banded(reach)),
            _ => {
                let known = "full, left-to-right or banded, with an optional reach as in banded:2";
                Err(Error::invalid("structure", format!("{text:?} is not {known}")))
            }
        }
    }
}

impl Constraints {
    pub(super) const NONE: &Self = &Self {
        structure: Structure::Full,
        fixed: Vec::new(),
        tied: Vec::new(),
        shared_stay: false,
        fixed_emission: Vec::new(),
        tied_emission: Vec::new(),
    };

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.structure == Structure::Full && !self.bind_entries() && !self.bind_emission()
    }

    pub(super) fn bind_emission(&self) -> bool {
        !self.fixed_emission.is_empty() || !self.tied_emission.is_empty()
    }

    /// Whether the M-step must heed them. A structure is only zeros, which stay by themselves.
    pub(super) fn bind_entries(&self) -> bool {
        self.shared_stay || !self.fixed.is_empty() || !self.tied.is_empty()
    }

    fn entries(&self) -> impl Iterator<Item = (usize, usize)> {
        self.fixed.iter().map(|&(entry, _)| entry).chain(self.tied.iter().flatten().copied())
    }

    pub(super) fn check(&self, states: usize) -> Result<()> {
        let mut seen = HashSet::new();
        for (from, to) in self.entries() {
            let value = self.fixed.iter().find(|fixed| fixed.0 == (from, to)).map(|fixed| fixed.1);
            let cause = if from.max(to) >= states {
                format!("there is no state {} among {states}, which count from 0", from.max(to))
            } else if !seen.insert((from, to)) {
                "it is constrained twice".into()
            } else if let Some(value) = value.filter(|value| !(0.0..=1.0).contains(value)) {
                format!("{value} is not a probability")
            } else if !self.structure.allows(from, to) && value != Some(0.0) {
                "the structure has no such move".into()
            } else {
                continue;
            };
            return Err(Error::invalid(format!("the transition from {from} to {to}"), cause));
        }
        Ok(())
    }

    /// The table nearest to `table` that meets the conditions.
    pub(super) fn imposed_on(&self, mut table: Table) -> Result<Table> {
        let states = table.states;
        for (history, row) in table.rows_mut().enumerate() {
            let ruled_out = (0..states).filter(|&to| !self.structure.allows(history % states, to));
            ruled_out.for_each(|to| row[to] = 0.0);
            if !normalise(row) {
                let cause = format!("it leaves state {} no move to make", history % states);
                return Err(Error::invalid("structure", cause));
            }
        }
        self.likeliest(table.clone(), &table).ok_or_else(|| {
            let cause = "no rows that sum to 1 have these fixed and tied transitions";
            Error::invalid("constraints", cause)
        })
    }

    /// Each cell that is neither fixed nor zero belongs to one group, alone if it is not tied.
    fn groups(&self, old: &Table) -> Vec<Vec<usize>> {
        let cell = |(from, to): (usize, usize)| from * old.width + to;
        let bound: HashSet<_> = self.entries().map(cell).collect();
        let is_free = |at: &usize| old.cells[*at] > 0.0 && !bound.contains(at);
        let is_shared = |at: &usize| {
            let from = at / old.width;
            let may_leave = || {
                (from * old.width..)
                    .take(old.width)
                    .any(|other| other != *at && old.cells[other] > 0.0)
            };
            self.shared_stay && *at == cell((from, from)) && may_leave()
        };
        let (stays, free): (Vec<_>, Vec<_>) =
            (0..old.cells.len()).filter(is_free).partition(is_shared);
        let tied = self.tied.iter().map(|group| group.iter().copied().map(cell).collect());
        let groups = free.into_iter().map(|at| vec![at]).chain(tied).chain([stays]);
        groups.filter(|group: &Vec<_>| !group.is_empty()).collect()
    }

    /// The table that makes `counts` likeliest. A row without counts stays as in `old`.
    pub(super) fn likeliest(&self, mut counts: Table, old: &Table) -> Option<Table> {
        if !self.bind_entries() {
            likeliest_rows(&mut counts.cells, &old.cells, old.width);
            return Some(counts);
        }
        let (mut groups, width, mut table) = (self.groups(old), old.width, old.zeroed());
        let mut room = vec![1.0; old.rows().len()];
        for &((from, to), value) in &self.fixed {
            table.cells[from * width + to] = value;
            room[from] -= value;
        }
        room.iter_mut().filter(|room| room.abs() < 1e-9).for_each(|room| *room = 0.0);
        groups.retain(|group| group.iter().all(|at| room[at / width] > 0.0));
        // A trace of the old values settles whatever has no counts.
        let count = |&at: &usize| counts.cells[at] + 1e-9 * (old.cells[at] + 1e-3);
        let shared = |group: &Vec<usize>| Shared {
            count: group.iter().map(count).sum(),
            rows: group.iter().map(|at| at / width).collect(),
        };
        let values = share_out(&groups.iter().map(shared).collect::<Vec<_>>(), &room)?;
        for (group, value) in groups.iter().zip(values) {
            group.iter().for_each(|&at| table.cells[at] = value);
        }
        Some(table)
    }

    /// How many values of `table` can vary by themselves.
    pub(super) fn free_entries(&self, table: &Table) -> usize {
        if !self.bind_entries() {
            return table.cells.iter().filter(|&&p| p > 0.0).count() - table.rows().len();
        }
        // Each row's sum is a condition on the groups, but rows that are all ties may share one.
        let groups = self.groups(table);
        let mut conditions = vec![Vec::new(); table.rows().len()];
        for (index, group) in groups.iter().enumerate() {
            group.iter().for_each(|at| conditions[at / table.width].push(index));
        }
        groups.len().saturating_sub(
            conditions.iter().filter(|row| !row.is_empty()).collect::<HashSet<_>>().len(),
        )
    }
}

/// Cells that share a value: their counts together, and the row of each.
struct Shared {
    count: f64,
    rows: Vec<usize>,
}

/// The likeliest value for each group that fills each row's `room`, if there are such. It is the
/// group's count over the sum of its rows' Lagrange multipliers, which Newton's method finds.
fn share_out(groups: &[Shared], room: &[f64]) -> Option<Vec<f64>> {
    let (size, mut prices) = (room.len(), vec![0.0; room.len()]);
    let sum =
        |group: &Shared, by_row: &[f64]| group.rows.iter().map(|&row| by_row[row]).sum::<f64>();
    for group in groups {
        group
            .rows
            .iter()
            .for_each(|&row| prices[row] += group.count / group.rows.len() as f64 / room[row]);
    }
    for _ in 0..MOST_STEPS {
        let values: Vec<_> = groups.iter().map(|group| group.count / sum(group, &prices)).collect();
        let mut overflow: Vec<_> = room.iter().map(|room| -room).collect();
        let mut curvature = vec![0.0; size * size];
        for (group, value) in groups.iter().zip(&values) {
            for &row in &group.rows {
                overflow[row] += value;
                group
                    .rows
                    .iter()
                    .for_each(|other| curvature[row * size + other] += value * value / group.count);
            }
        }
        if overflow.iter().all(|overflow| overflow.abs() < 1e-12) {
            return Some(values);
        }
        let step = solve(curvature, overflow)?;
        let fall =
            groups.iter().map(|group| -sum(group, &step) / sum(group, &prices)).fold(0.0, f64::max);
        // No group's sum may reach zero.
        prices
            .iter_mut()
            .zip(step)
            .for_each(|(price, step)| *price += step * (0.8 / fall).min(1.0));
    }
    None
}

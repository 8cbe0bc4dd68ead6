//! The expected log-likelihood near an emission's parameters, as a quadratic. Parameters are
//! numbered as in [`Family::gradient`](super::Family).

use super::{Array, Description, Emission, Entry, Key, catalogue};
use crate::fit::{Repair, Rules};
use crate::{Error, Result};

/// The quadratic of one family, priors included. It leaves out tables of probabilities.
#[derive(Default)]
pub(crate) struct Local {
    pub slopes: Vec<f64>,
    /// Terms that add up to a positive semidefinite matrix: minus the expected second derivatives.
    pub information: Vec<(usize, usize, f64)>,
    pub floors: Vec<Floor>,
}

/// What keeps a state from narrowing onto equal values.
pub(crate) struct Floor {
    pub at: usize,
    pub bounds: (f64, f64),
    pub state: usize,
    pub column: usize,
}

impl Floor {
    pub fn repair(&self) -> Repair {
        Repair::FlooredVariance { state: self.state, column: self.column }
    }
}

impl Local {
    /// The same, where other parameters and columns come first.
    pub fn shifted(mut self, parameters: usize, columns: usize) -> Self {
        self.slopes.splice(..0, vec![0.0; parameters]);
        for (i, j, _) in &mut self.information {
            (*i, *j) = (*i + parameters, *j + parameters);
        }
        for floor in &mut self.floors {
            (floor.at, floor.column) = (floor.at + parameters, floor.column + columns);
        }
        self
    }
}

/// The refusal of fixed and tied parameters beside `what`.
pub(crate) fn unconstrainable(what: &str) -> Error {
    Error::invalid(
        "constraints",
        format!("fixed and tied emission parameters do not go with {what}"),
    )
}

impl Description {
    /// Shows each estimated array, with the index of the part of a product that it is in.
    fn each_estimated(&mut self, part: usize, visit: &mut dyn FnMut(usize, Key, &mut Array)) {
        let keys = catalogue::find(&self.family).map_or(Vec::new(), |family| family.keys);
        for (name, entry) in &mut self.entries {
            match (keys.iter().find(|key| key.name == name && key.is_estimated()), entry) {
                (Some(&key), Entry::Numbers(array)) => visit(part, key, array),
                (_, Entry::Parts(parts)) => {
                    parts.iter_mut().enumerate().for_each(|(at, own)| own.each_estimated(at, visit))
                }
                _ => {}
            }
        }
    }
}

impl Emission {
    /// Each estimated array, with the index of its part.
    pub(crate) fn estimated_arrays(&self) -> Vec<(usize, Key, Array)> {
        let mut arrays = Vec::new();
        self.describe(None)
            .each_estimated(0, &mut |part, key, array| arrays.push((part, key, array.clone())));
        arrays
    }

    /// The entries of those arrays, one after another.
    pub(crate) fn entries(&self) -> Vec<f64> {
        self.estimated_arrays().into_iter().flat_map(|(.., array)| array.values).collect()
    }

    pub(crate) fn with_entries(&self, entries: &[f64]) -> Result<Self> {
        let (mut description, mut entries) = (self.describe(None), entries.iter());
        description.each_estimated(0, &mut |_, _, array| {
            array.values.iter_mut().zip(&mut entries).for_each(|(old, new)| *old = *new)
        });
        Ok(description.build(Some(self.states()))?.0)
    }

    /// The quadratic of one part, whose parameters count from 0, and the columns of that part.
    pub(crate) fn local(
        &self,
        part: usize,
        sums: &[f64],
        visits: &[f64],
        rules: &Rules,
    ) -> Result<(Local, std::ops::Range<usize>)> {
        match self {
            Self::Product(product) => product.local_of(part, sums, visits, rules),
            _ => Ok((self.family().local(sums, visits, rules)?, 0..self.width())),
        }
    }
}

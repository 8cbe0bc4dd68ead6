//! Shapes that a column's distribution may have in a state, and that can be worked on in bulk.

/// A law of counts in which P(k + 1) / P(k) is (`first` + `growth` k) / (k + 1), with a growth from 0
/// to below 1, apart from a share of extra zeros.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Successive {
    pub first: f64,
    pub growth: f64,
    pub extra_zeros: f64,
}

/// A normal law, whose mean may follow other columns.
#[derive(Debug, Clone)]
pub(crate) struct Normal {
    /// The mean, where each term's column is at its centre.
    pub level: f64,
    pub deviation: f64,
    pub terms: Vec<Term>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Term {
    pub column: usize,
    pub slope: f64,
    pub centre: f64,
}

impl Normal {
    #[inline]
    pub fn mean(&self, row: &[f64]) -> f64 {
        let add = |sum: f64, term: &Term| sum + term.slope * (row[term.column] - term.centre);
        self.terms.iter().fold(self.level, add)
    }
}

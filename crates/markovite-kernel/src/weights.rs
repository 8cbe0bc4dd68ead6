//! Non-negative weights, held both plainly and as logarithms.

use std::sync::OnceLock;

use crate::logarithms;

/// Probabilities, or a user's unnormalised scores divided by the largest of them.
#[derive(Debug, Clone)]
pub struct Weights {
    /// Zero only where the true weight is zero.
    plain: Vec<f64>,
    logs: OnceLock<Vec<f64>>,
    /// The logarithm of what every weight was divided by.
    pub offset: f64,
}

impl Weights {
    pub fn from_probabilities(plain: Vec<f64>) -> Self {
        Self { plain, logs: OnceLock::new(), offset: 0.0 }
    }

    pub fn from_logs(mut logs: Vec<f64>) -> Self {
        let largest = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let offset = if largest.is_finite() { largest } else { 0.0 };
        logs.iter_mut().for_each(|log| *log -= offset);
        let never_underflowing =
            |&log: &f64| if log.is_finite() { log.exp().max(f64::MIN_POSITIVE) } else { 0.0 };
        Self { plain: logs.iter().map(never_underflowing).collect(), logs: logs.into(), offset }
    }

    /// The weights at these indices.
    pub fn selected(&self, indices: &[usize]) -> Self {
        let select = |all: &[f64]| Vec::from_iter(indices.iter().map(|&at| all[at]));
        Self { plain: select(&self.plain), logs: select(self.logs()).into(), offset: self.offset }
    }

    #[inline]
    pub fn plain(&self) -> &[f64] {
        &self.plain
    }

    #[inline]
    pub fn logs(&self) -> &[f64] {
        self.logs.get_or_init(|| logarithms(&self.plain))
    }
}

impl PartialEq for Weights {
    fn eq(&self, other: &Self) -> bool {
        self.plain == other.plain && self.offset == other.offset
    }
}

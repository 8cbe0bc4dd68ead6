//! Who runs a fit's passes over the data.

use super::Rules;
use crate::{Hmm, Result, Statistics};

/// Holds the data of a fit somewhere else, such as on a GPU or a cluster: see [`super::fit_on`].
pub trait Backend: Sync {
    /// The E-step on all of the data.
    fn statistics(&self, model: &Hmm) -> Result<Statistics>;

    /// The log-likelihood of all of the data.
    fn score(&self, model: &Hmm) -> Result<f64>;
}

impl Rules<'_> {
    pub fn statistics(&self, model: &Hmm) -> Result<Statistics> {
        match self.backend {
            Some(backend) => backend.statistics(model),
            None => model.on(self.data)?.using(self.engine).statistics(),
        }
    }

    pub fn score(&self, model: &Hmm) -> Result<f64> {
        match self.backend {
            Some(backend) => backend.score(model),
            None => model.on(self.data)?.using(self.engine).score(),
        }
    }
}

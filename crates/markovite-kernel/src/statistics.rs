//! What an E-step learns from the data.

/// Expected counts under a model: all that an M-step needs. Those of several parts of the data
/// merge into those of the whole.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Statistics {
    /// The log-likelihood of the data.
    pub log_likelihood: f64,
    /// How often each state begins a sequence.
    pub start: Vec<f64>,
    /// How often each state is visited.
    pub visits: Vec<f64>,
    /// How often each transition is taken, in the order of [`crate::Transitions::entries`].
    pub transitions: Vec<f64>,
    /// The emission family's own sums.
    pub emission: Vec<f64>,
}

impl Statistics {
    /// Adds the statistics of other data under the same model.
    pub fn merge(&mut self, other: &Self) {
        self.log_likelihood += other.log_likelihood;
        for (sums, terms) in [
            (&mut self.start, &other.start),
            (&mut self.visits, &other.visits),
            (&mut self.transitions, &other.transitions),
            (&mut self.emission, &other.emission),
        ] {
            assert_eq!(sums.len(), terms.len(), "statistics of different models do not merge");
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        }
    }
}

//! Priors, as imaginary data that is added to the real data.

use crate::hmmlearn::MixtureRule;
use crate::{Error, Result};

/// Conjugate priors for a maximum a posteriori fit. The default is none at all.
///
/// An empty list is all zeros. A list shorter than its parameter is repeated: one value serves
/// every entry, and one row serves every state. A mixture takes the Gaussian's priors, with a
/// component for each state.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Priors {
    /// A count that the nonzero entries of each distribution share equally: the start, each row
    /// of transitions, each state's symbols. The weak default prior is only this.
    pub smoothing: f64,
    /// Counts added to the start: a Dirichlet's concentrations minus 1. Zeros stay zero.
    pub start: Vec<f64>,
    /// Counts added to the states x states transitions, likewise.
    pub transitions: Vec<f64>,
    /// A count added to each state's transition to itself.
    pub sticky: f64,
    /// Counts added to the states x symbols table, its zeros included; or likewise to a
    /// multinomial's probabilities, or to a mixture's weights.
    pub symbols: Vec<f64>,
    /// Where a Gaussian's means are drawn to: states x columns.
    pub means: Vec<f64>,
    /// How many observations each of `means` is worth: states x columns.
    pub means_weight: Vec<f64>,
    /// Added to the sums of squared deviations: states x columns for the diagonal and spherical
    /// forms, states x columns x columns for the full one, columns x columns for the tied one.
    pub scatter: Vec<f64>,
    /// Added to the count that those sums are divided by: one for each state.
    pub scatter_weight: Vec<f64>,
    /// Events added to a Poisson's totals, a gamma's shape minus 1: states x columns.
    pub events: Vec<f64>,
    /// Steps added to those that the totals are divided by, a gamma's rate: states x columns.
    pub exposure: Vec<f64>,
    /// Weighs `events` and `exposure` against all steps, not the state's own, as hmmlearn does.
    /// That maximises no posterior, so the rounds are not accelerated.
    pub against_all_steps: bool,
    /// hmmlearn's M-step for a mixture, with its own priors on the spreads. Nor does that.
    #[doc(hidden)]
    pub mixture_rule: Option<MixtureRule>,
}

impl Priors {
    /// Enough to make what one short sample lacks unlikely rather than impossible, and too little
    /// to move an estimate that has any data behind it.
    pub fn weak() -> Self {
        Self { smoothing: 0.01, ..Self::default() }
    }

    /// Whether rounds raise a posterior that is bounded, so that a leap can be judged by it.
    pub(crate) fn have_a_maximum(&self) -> bool {
        let counts = [&self.start, &self.transitions, &self.symbols, &self.events];
        !self.against_all_steps
            && self.mixture_rule.is_none()
            && counts.into_iter().flatten().all(|&count| count >= 0.0)
    }

    /// Whether no state's number matters to them. Where one may, a fit keeps its own order.
    pub(crate) fn treat_states_alike(&self) -> bool {
        let chain = [&self.start, &self.transitions, &self.symbols, &self.events, &self.exposure];
        let gaussian = [&self.means, &self.means_weight, &self.scatter, &self.scatter_weight];
        chain
            .into_iter()
            .chain(gaussian)
            .all(|values| values.iter().all(|&value| value == values[0]))
    }

    /// Checks the chain's priors. Each family checks its own.
    pub(crate) fn check(&self, states: usize) -> Result<()> {
        check("smoothing", &[self.smoothing], 1, 0.0)?;
        check("sticky", &[self.sticky], 1, 0.0)?;
        check("start", &self.start, states, -1.0)?;
        check("transitions", &self.transitions, states * states, -1.0)
    }
}

/// Checks that a prior's `values` repeat to fill `size` entries, and are at least `least`.
pub(crate) fn check(name: &str, values: &[f64], size: usize, least: f64) -> Result<()> {
    if !values.is_empty() && !size.is_multiple_of(values.len()) {
        let cause = format!("{} values do not repeat to fill {size} entries", values.len());
        return Err(Error::invalid(format!("priors.{name}"), cause));
    }
    match values.iter().position(|value| !(least..=f64::MAX).contains(value)) {
        None => Ok(()),
        Some(at) => {
            let bound = if least > f64::MIN { format!(" of at least {least}") } else { "".into() };
            let cause = format!("{:?} is not a finite number{bound}", values[at]);
            Err(Error::invalid(format!("priors.{name}[{at}]"), cause))
        }
    }
}

/// Entry `at` of a prior's repeated `values`.
#[inline]
pub(crate) fn entry(values: &[f64], at: usize) -> f64 {
    match values {
        [] => 0.0,
        [only] => *only,
        _ => values[at % values.len()],
    }
}

//! Normal-Wishart priors and posteriors for a Gaussian's means and precisions.
//!
//! The posterior's means and typical covariances are what the ordinary M-step makes of the same
//! priors, so the model holds those, and the visits settle the rest.

use std::f64::consts::TAU;

use libm::lgamma;
use special::Gamma;

use crate::emission::Family;
use crate::fit::priors::entry;
use crate::fit::report::IDLE_VISITS;
use crate::fit::{Priors, Repair, Rules};
use crate::kernel::Source;
use crate::{Covariance, CovarianceKind, Emission, Error, Gaussian, Result, check};

#[derive(Clone)]
pub(crate) struct NormalWishart {
    priors: Priors,
    /// What the precisions' distribution is of: a whole matrix, or variances one by one.
    kind: CovarianceKind,
    width: usize,
    /// The logarithm of the determinant of each prior's scatter.
    log_determinants: Vec<f64>,
    /// For each state, the posterior's weight of the mean, and its degrees of freedom.
    weights: Vec<f64>,
    freedoms: Vec<f64>,
}

impl NormalWishart {
    /// The `given` priors, with defaults that follow the units of `family` for those not given.
    pub fn new(family: &Gaussian, visits: &[f64], given: &Priors) -> Result<Self> {
        let (priors, kind) = (with_defaults(family, visits, given), family.covariance().kind());
        Self::with_priors(family, kind, priors)
    }

    /// With one Wishart distribution for all columns, even if `family` has only variances, and with
    /// the [`Self::weights`] of a posterior.
    pub fn whole(
        family: &Gaussian,
        priors: Priors,
        (weights, freedoms): (Vec<f64>, Vec<f64>),
    ) -> Result<Self> {
        family.check_priors(&priors)?;
        check::length("weights", weights.len(), family.states())?;
        let (read_as, kind) = match family.covariance().kind() {
            CovarianceKind::Diagonal | CovarianceKind::Spherical => {
                (CovarianceKind::Diagonal, CovarianceKind::Full)
            }
            matrices => (matrices, matrices),
        };
        Ok(Self { kind, weights, freedoms, ..Self::with_priors(family, read_as, priors)? })
    }

    fn with_priors(family: &Gaussian, kind: CovarianceKind, priors: Priors) -> Result<Self> {
        let (states, width) = (family.states(), family.width());
        let spreads = if kind == CovarianceKind::Tied { 1 } else { states };
        let scatter = |size: usize| (0..spreads * size).map(|at| entry(&priors.scatter, at));
        let covariance = match kind {
            CovarianceKind::Diagonal => Covariance::Diagonal(scatter(width).collect()),
            CovarianceKind::Spherical => {
                let each: Vec<_> = scatter(width).collect();
                Covariance::Spherical(each.chunks(width).map(|row| row.iter().sum()).collect())
            }
            _ => Covariance::Full(scatter(width * width).collect()),
        };
        let origin = vec![0.0; spreads * width];
        let scatter = Gaussian::new(spreads, origin.clone(), covariance)
            .map_err(|_| Error::invalid("priors.scatter", "it must be positive definite"))?;
        let log_determinant =
            |at| -2.0 * scatter.log_density(&origin[..width], at) - width as f64 * TAU.ln();
        let log_determinants = (0..spreads).map(log_determinant).collect();
        let (weights, freedoms) = Default::default();
        let beliefs = Self { priors, kind, width, log_determinants, weights, freedoms };

        let weight = |at: usize| entry(&beliefs.priors.means_weight, at);
        if (0..states * width).any(|at| weight(at) <= 0.0 || weight(at) != weight(at - at % width))
        {
            let cause = "a variational fit needs one weight above 0 for all of a state's columns";
            return Err(Error::invalid("priors.means_weight", cause));
        }
        let least = beliefs.shape().1 as f64 - 1.0;
        if beliefs.priors.scatter_weight.iter().any(|&freedom| freedom <= least) {
            let cause = format!("a variational fit needs more than {least}");
            return Err(Error::invalid("priors.scatter_weight", cause));
        }
        Ok(beliefs)
    }

    /// Sets the posterior from an E-step under `emission`, and returns the Gaussian of its means.
    pub fn learn(
        &mut self,
        emission: &Emission,
        sums: Vec<f64>,
        visits: &[f64],
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        let absent = &sums[sums.len() - emission.states() * emission.width()..];
        if absent.iter().any(|&visits| visits > 0.0) {
            return Err(Error::invalid(
                "data",
                "a variational fit of Gaussians allows no missing value",
            ));
        }
        // A state without any visit would keep its parameters, and not return to the prior's.
        let visits: Vec<_> = visits.iter().map(|visits| visits.max(f64::MIN_POSITIVE)).collect();
        let (states, priors) = (0..visits.len(), &self.priors);
        if !rules.frozen.means {
            let weight = |state| entry(&priors.means_weight, state * self.width) + visits[state];
            self.weights = states.clone().map(weight).collect();
        }
        if !rules.frozen.covariances {
            let pooled = (self.kind == CovarianceKind::Tied).then(|| visits.iter().sum());
            let freedom =
                |state| entry(&priors.scatter_weight, state) + pooled.unwrap_or(visits[state]);
            self.freedoms = states.map(freedom).collect();
        }
        emission.family().maximise(sums, &visits, &Rules { priors, ..*rules }, repairs)
    }

    /// For each state, the posterior's weight of the mean, and its degrees of freedom.
    pub fn weights(&self) -> (Vec<f64>, Vec<f64>) {
        (self.weights.clone(), self.freedoms.clone())
    }

    /// For each state, E[ln density] less the log-density under the model, at any point.
    pub fn log_factors(&self) -> Vec<f64> {
        let ((_, size, pooled), width) = (self.shape(), self.width as f64);
        let of_state = |state: usize| {
            let half = pooled * self.freedoms[state] / 2.0;
            let doubt: f64 =
                (0..size).map(|k| Gamma::digamma(half - k as f64 / 2.0) - half.ln()).sum();
            width * (doubt / size as f64 - 1.0 / self.weights[state]) / 2.0
        };
        (0..self.weights.len()).map(of_state).collect()
    }

    /// The Kullback-Leibler divergence of the posterior, whose means `emission` holds, from the
    /// prior. The family's log-prior has every term that depends on those means.
    pub fn divergence(&self, emission: &Emission, rules: &Rules) -> f64 {
        let (copies, size, pooled) = self.shape();
        let of_mean = |state: usize| {
            let before = entry(&self.priors.means_weight, state * self.width);
            let after = self.weights[state];
            self.width as f64 * (before / after - 1.0 - (before / after).ln()) / 2.0
        };
        let of_precision = |(state, log_determinant): (usize, &f64)| {
            let (prior, posterior) =
                (entry(&self.priors.scatter_weight, state), self.freedoms[state]);
            let (before, after) = (pooled * prior / 2.0, pooled * posterior / 2.0);
            let term = |k: usize| {
                let shift = k as f64 / 2.0;
                lgamma(before - shift) - lgamma(after - shift) - after
                    + (after - before) * Gamma::digamma(after - shift)
                    + before * (2.0 * after).ln()
            };
            copies * (0..size).map(term).sum::<f64>() - prior * log_determinant / 2.0
        };
        (0..self.weights.len()).map(of_mean).sum::<f64>()
            + self.log_determinants.iter().enumerate().map(of_precision).sum::<f64>()
            - emission.family().log_prior(&Rules { priors: &self.priors, ..*rules })
    }

    /// How many Wishart distributions a covariance has, their size, and how many observations each
    /// gets from a step.
    fn shape(&self) -> (f64, usize, f64) {
        match self.kind {
            CovarianceKind::Diagonal => (self.width as f64, 1, 1.0),
            CovarianceKind::Spherical => (1.0, 1, self.width as f64),
            CovarianceKind::Full | CovarianceKind::Tied => (1.0, self.width, 1.0),
        }
    }
}

/// The default prior is centred on the data, as wide as all of it, and expects the variances of
/// the narrowest state. So it outweighs no state's own steps, whatever the units.
fn with_defaults(family: &Gaussian, visits: &[f64], given: &Priors) -> Priors {
    let (width, steps) = (family.width(), visits.iter().sum::<f64>());
    let used = || (0..visits.len()).filter(|&state| visits[state] >= IDLE_VISITS);
    let average = |value: &dyn Fn(usize) -> f64| used().map(|s| visits[s] / steps * value(s)).sum();
    let (mut centres, mut narrowest, mut weight) = (Vec::new(), Vec::new(), 1.0f64);
    for i in 0..width {
        let mean = |state: usize| family.means()[state * width + i];
        let variance = |state: usize| family.covariance_entry(state, i, i);
        let centre: f64 = average(&mean);
        let total: f64 = average(&|state| variance(state) + (mean(state) - centre).powi(2));
        centres.push(centre);
        narrowest.push(used().map(variance).fold(f64::INFINITY, f64::min));
        weight = weight.min(narrowest[i] / total).max(f64::MIN_POSITIVE);
    }
    let mut priors = given.clone();
    if priors.means_weight.is_empty() {
        priors.means_weight = vec![weight];
        priors.means = if given.means.is_empty() { centres } else { priors.means };
    }
    let matrices = matches!(family.covariance(), Covariance::Full(_) | Covariance::Tied(_));
    if priors.scatter_weight.is_empty() {
        priors.scatter_weight = vec![if matrices { width as f64 } else { 1.0 }];
    }
    if priors.scatter.is_empty() {
        let diagonal = |at: usize| narrowest[at / width] * f64::from(at / width == at % width);
        priors.scatter =
            if matrices { (0..width * width).map(diagonal).collect() } else { narrowest };
    }
    priors
}

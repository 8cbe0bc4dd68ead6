//! Dirichlet priors and posteriors for several distributions, whose entries share one list.

use libm::lgamma;
use special::Gamma;

use crate::{Error, Result, check};

/// Several distributions' priors and posteriors.
#[derive(Clone)]
pub struct Dirichlets {
    count: usize,
    /// The distribution that each entry belongs to.
    owners: Vec<usize>,
    /// Concentrations: zero for what cannot happen.
    prior: Vec<f64>,
    /// The logarithms of the priors' normalising constants, summed.
    log_beta: f64,
    /// The posterior's concentrations.
    pub posterior: Vec<f64>,
}

impl Dirichlets {
    /// From each entry's distribution and, if it can happen, the count that the caller adds to it.
    /// Beyond those, the entries of each distribution share one count.
    pub(super) fn new(
        name: &str,
        count: usize,
        entries: impl Iterator<Item = (usize, Option<f64>)>,
    ) -> Result<Self> {
        let (owners, added): (Vec<_>, Vec<_>) = entries.unzip();
        let mut all =
            Self { count, owners, prior: Vec::new(), log_beta: 0.0, posterior: Vec::new() };
        let sizes = all.totals(added.iter().map(|added| f64::from(added.is_some())));
        for (added, &owner) in added.iter().zip(&all.owners) {
            let concentration = added.map(|added| added + 1.0 / sizes[owner]);
            if concentration.is_some_and(|concentration| concentration <= 0.0) {
                let cause = format!("a variational fit needs counts above -1/{}", sizes[owner]);
                return Err(Error::invalid(format!("priors.{name}"), cause));
            }
            all.prior.push(concentration.unwrap_or(0.0));
        }
        all.log_beta = all.log_beta(&all.prior);
        Ok(all)
    }

    /// A distribution for each row of two tables of concentrations.
    pub fn of_rows(prior: Vec<f64>, posterior: Vec<f64>, width: usize) -> Result<Self> {
        let count = check::columns("prior", &prior, width)?;
        check::length("posterior", posterior.len(), prior.len())?;
        let owners = (0..count).flat_map(|row| std::iter::repeat_n(row, width)).collect();
        let all = Self { count, owners, prior, log_beta: 0.0, posterior };
        Ok(Self { log_beta: all.log_beta(&all.prior), ..all })
    }

    /// Those [`Self::of_rows`], with their entries listed a column at a time.
    pub(crate) fn by_column(self) -> Self {
        let (count, width) = (self.count, self.prior.len() / self.count);
        let turned = |rows: &[f64]| {
            (0..rows.len()).map(|at| rows[at % count * width + at / count]).collect()
        };
        let owners = (0..count).cycle().take(count * width).collect();
        Self { owners, prior: turned(&self.prior), posterior: turned(&self.posterior), ..self }
    }

    /// Sets the posterior from expected `counts`, and returns its means.
    pub fn learn(&mut self, counts: &[f64]) -> Vec<f64> {
        self.posterior =
            self.prior.iter().zip(counts).map(|(prior, count)| prior + count).collect();
        self.means()
    }

    /// The posterior's means.
    pub fn means(&self) -> Vec<f64> {
        let totals = self.totals(self.posterior.iter().copied());
        self.posterior.iter().zip(&self.owners).map(|(own, &owner)| own / totals[owner]).collect()
    }

    /// E[ln p] for each entry, and the posteriors' Kullback-Leibler divergence from the priors.
    pub fn logs_and_divergence(&self) -> (Vec<f64>, f64) {
        let wholes: Vec<_> =
            self.totals(self.posterior.iter().copied()).into_iter().map(Gamma::digamma).collect();
        let mut divergence = self.log_beta - self.log_beta(&self.posterior);
        let log = |((&own, prior), &owner): ((&f64, &f64), &usize)| {
            if own == 0.0 {
                return f64::NEG_INFINITY;
            }
            let log = (Gamma::digamma(own) - wholes[owner]).min(0.0);
            divergence += (own - prior) * log;
            log
        };
        let logs = self.posterior.iter().zip(&self.prior).zip(&self.owners).map(log).collect();
        (logs, divergence)
    }

    /// The same with exp E[ln p], which is 0 only for what cannot happen.
    pub(super) fn weights_and_divergence(&self) -> (Vec<f64>, f64) {
        let (logs, divergence) = self.logs_and_divergence();
        let weight =
            |log: f64| if log.is_finite() { log.exp().max(f64::MIN_POSITIVE) } else { 0.0 };
        (logs.into_iter().map(weight).collect(), divergence)
    }

    fn totals(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut totals = vec![0.0; self.count];
        values.zip(&self.owners).for_each(|(value, &owner)| totals[owner] += value);
        totals
    }

    fn log_beta(&self, concentrations: &[f64]) -> f64 {
        let parts: f64 = concentrations.iter().filter(|&&c| c > 0.0).map(|&c| lgamma(c)).sum();
        parts - self.totals(concentrations.iter().copied()).into_iter().map(lgamma).sum::<f64>()
    }
}

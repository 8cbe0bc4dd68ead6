//! Standard errors and confidence intervals, from the curvature of the log-likelihood.
//!
//! The observed information is central differences of the exact gradient, along directions that
//! keep each distribution's sum. Parameters on a boundary are held where they are.

use std::fmt;

use super::information::{dot, independent_parts};
use super::surface::{Probe, Surface};
use super::{Parameter, normal};
use crate::{Data, Engine, Error, Hmm, Result};

/// How far below the maximum a model may be and pass for the estimate.
const SHORTFALL: f64 = 0.5;

/// The settings of [`Hmm::uncertainty`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct UncertaintyOptions {
    /// How often an interval should hold the truth: 0.95 by default.
    pub level: f64,
    /// The parameters that the fit did not estimate: their names, or those of whole arrays.
    pub fixed: Vec<String>,
    /// Groups of parameters that the fit kept equal.
    pub tied: Vec<Vec<String>>,
    /// The threads and the instruction set.
    pub engine: Engine,
}

impl Default for UncertaintyOptions {
    fn default() -> Self {
        Self { level: 0.95, fixed: Vec::new(), tied: Vec::new(), engine: Engine::default() }
    }
}

/// How sure the data is of a model's parameters.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Uncertainty {
    /// The log-likelihood.
    pub log_likelihood: f64,
    /// One for each of [`Hmm::parameters`].
    pub estimates: Vec<Estimate>,
    /// Parameters x parameters, with zeros for those that are not [`Standing::Estimated`].
    pub covariance: Vec<f64>,
    /// Why the figures may mislead.
    pub warnings: Vec<String>,
}

/// One parameter. Unless it is [`Standing::Estimated`], its error and its interval are NaN.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// Its name and value.
    pub parameter: Parameter,
    /// The derivative of the log-likelihood: see [`Hmm::gradient`].
    pub gradient: f64,
    /// The standard error.
    pub error: f64,
    /// The confidence interval, which stays within the parameter's bounds.
    pub interval: (f64, f64),
    /// Whether it has those.
    pub standing: Standing,
}

/// What the data says of a parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It has a standard error.
    Estimated,
    /// It is at an end of its range, where the normal approximation fails.
    Boundary,
    /// The likelihood does not curve down along it, alone or together with others.
    Undetermined,
    /// The caller said that it was not estimated.
    Fixed,
}

impl fmt::Display for Standing {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Hmm {
    /// Standard errors and intervals, for a model that was fitted to `data`. A start that is the
    /// stationary distribution is taken to follow from the transitions.
    pub fn uncertainty(&self, data: &Data, options: &UncertaintyOptions) -> Result<Uncertainty> {
        if !(options.level > 0.0 && options.level < 1.0) {
            return Err(Error::invalid(
                "level",
                format!("{} is not between 0 and 1", options.level),
            ));
        }
        let surface = Surface::new(self, data, options.engine)?;
        let (log_likelihood, gradient) = self.gradient(data, options.engine)?;
        let (mut standings, directions) = surface.freedom(options, log_likelihood)?;
        let mut probes = Vec::new();
        for direction in directions {
            match surface.probe(direction) {
                Ok(probe) => probes.push(probe),
                Err((direction, standing)) => {
                    let moved = direction.iter().zip(&mut standings).filter(|(x, _)| **x != 0.0);
                    moved.for_each(|(_, own)| *own = standing);
                }
            }
        }

        let (count, size) = (standings.len(), probes.len());
        let one_way = |i: usize, j: usize| dot(&probes[i].direction, &probes[j].fall);
        let entry =
            |at: usize| 0.5 * (one_way(at / size, at % size) + one_way(at % size, at / size));
        let information: Vec<_> = (0..size * size).map(entry).collect();
        let slopes = surface.slopes(self)?;
        let (mut covariance, mut shortfall) = (vec![0.0; count * count], 0.0);
        for (weights, curved) in independent_parts(&information, size) {
            let combined = |of: &dyn Fn(&Probe) -> f64| {
                weights.iter().zip(&probes).map(|(w, p)| w * of(p)).sum::<f64>()
            };
            let change: Vec<_> = (0..count).map(|at| combined(&|probe| probe.change[at])).collect();
            if curved {
                shortfall += 0.5 * combined(&|probe| dot(&probe.direction, &slopes)).powi(2);
                for (row, own) in covariance.chunks_exact_mut(count).zip(&change) {
                    row.iter_mut().zip(&change).for_each(|(sum, other)| *sum += own * other);
                }
                continue;
            }
            let largest = weights.iter().fold(0.0f64, |largest, w| largest.max(w.abs()));
            for (at, standing) in standings.iter_mut().enumerate() {
                let usual: f64 = probes.iter().map(|probe| probe.change[at].abs()).sum();
                if change[at].abs() > 0.01 * largest * usual {
                    *standing = Standing::Undetermined;
                }
            }
        }
        let fixed: Vec<_> = (0..count).filter(|&at| standings[at] == Standing::Fixed).collect();
        let distribution = |at: usize| surface.parameters[at].distribution;
        let follows_the_fixed = |at| fixed.iter().any(|&k| distribution(k) == distribution(at));
        for (at, standing) in standings.iter_mut().enumerate() {
            // All that shares its distribution is held, so it is what they leave.
            if *standing == Standing::Estimated && covariance[at * count + at] == 0.0 {
                *standing = match surface.parameters[at].value {
                    _ if follows_the_fixed(at) => Standing::Fixed,
                    0.9.. => Standing::Boundary,
                    _ => Standing::Undetermined,
                };
            }
            if *standing != Standing::Estimated {
                (0..count).for_each(|k| {
                    (covariance[at * count + k], covariance[k * count + at]) = (0.0, 0.0)
                });
            }
        }

        let reach = -normal::quantile(0.5 * (1.0 - options.level));
        let estimate = |(at, parameter): (usize, Parameter)| {
            let standing = standings[at];
            let variance = if standing == Standing::Estimated {
                covariance[at * count + at]
            } else {
                f64::NAN
            };
            let (error, interval) =
                (variance.sqrt(), interval(&parameter, reach * variance.sqrt()));
            Estimate { parameter, gradient: gradient[at], error, interval, standing }
        };
        let estimates = surface.parameters.into_iter().enumerate().map(estimate).collect();
        let warning = format!(
            "the model is not the estimate from this data (a fit would gain about {shortfall:.1} in \
             log-likelihood), so its intervals may mislead; fit it, or name what was fixed or tied"
        );
        let warnings = (shortfall > SHORTFALL).then_some(warning).into_iter().collect();
        Ok(Uncertainty { log_likelihood, estimates, covariance, warnings })
    }
}

/// `value` plus and minus `reach`, on a scale that has no bounds: the logarithm or the logit.
fn interval(&Parameter { value, bounds: (low, high), .. }: &Parameter, reach: f64) -> (f64, f64) {
    let (under, over) = (value - low, high - value);
    let end = |reach: f64| match (low.is_finite(), high.is_finite()) {
        (true, true) => {
            let odds_against = over / under * (-reach * (high - low) / (under * over)).exp();
            low + (high - low) / (1.0 + odds_against)
        }
        (true, false) => low + under * (reach / under).exp(),
        _ => value + reach,
    };
    (end(-reach), end(reach))
}

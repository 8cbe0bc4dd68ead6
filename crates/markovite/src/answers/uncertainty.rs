//! Standard errors and confidence intervals, from the curvature of the log-likelihood.
//!
//! The observed information is central differences of the exact gradient, along directions that
//! keep each distribution's sum. Parameters on a boundary are held where they are.

use std::fmt;

use super::information::{free_directions, independent_parts};
use super::{Parameter, quantile};
use crate::fit::{stationary_distribution, stationary_slopes};
use crate::names::{did_you_mean, quoted};
use crate::{Data, Engine, Error, Hmm, Result};

/// Each takes a few passes over the data, and the matrix grows with their square.
const MOST_PARAMETERS: usize = 2000;
/// A parameter is on a boundary if it can go this much nearer, and lose next to no likelihood.
const NEARER: f64 = 1e-3;
const NO_LOSS: f64 = 0.02;
/// A difference spans about this much of a standard error, and no more of the room to a bound.
const SPAN: f64 = 0.01;
const MOST_SPANS: usize = 12;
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
            return Err(Error::invalid("level", format!("{} is not between 0 and 1", options.level)));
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
        let entry = |at: usize| 0.5 * (one_way(at / size, at % size) + one_way(at % size, at / size));
        let information: Vec<_> = (0..size * size).map(entry).collect();
        let slopes = surface.slopes(self)?;
        let (mut covariance, mut shortfall) = (vec![0.0; count * count], 0.0);
        for (weights, curved) in independent_parts(&information, size) {
            let combined = |of: &dyn Fn(&Probe) -> f64| weights.iter().zip(&probes).map(|(w, p)| w * of(p)).sum::<f64>();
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
        for (at, standing) in standings.iter_mut().enumerate() {
            // All that shares its distribution is held, so it is what they leave.
            if *standing == Standing::Estimated && covariance[at * count + at] == 0.0 {
                let value = surface.parameters[at].value;
                *standing = if value > 0.9 { Standing::Boundary } else { Standing::Fixed };
            }
            if *standing != Standing::Estimated {
                (0..count).for_each(|k| (covariance[at * count + k], covariance[k * count + at]) = (0.0, 0.0));
            }
        }

        let reach = quantile::normal(0.5 + 0.5 * options.level);
        let estimate = |(at, parameter): (usize, Parameter)| {
            let standing = standings[at];
            let variance = if standing == Standing::Estimated { covariance[at * count + at] } else { f64::NAN };
            let (error, interval) = (variance.sqrt(), interval(&parameter, reach * variance.sqrt()));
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

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The log-likelihood around a model.
struct Surface<'a> {
    model: &'a Hmm,
    data: &'a Data<'a>,
    engine: Engine,
    parameters: Vec<Parameter>,
    /// Whether the start follows from the transitions.
    stationary: bool,
}

/// What a step does that, by itself, would be one standard error long.
struct Probe {
    /// The step.
    direction: Vec<f64>,
    /// The change in every parameter, a stationary start included.
    change: Vec<f64>,
    /// The fall in the gradient.
    fall: Vec<f64>,
}

impl<'a> Surface<'a> {
    fn new(model: &'a Hmm, data: &'a Data<'a>, engine: Engine) -> Result<Self> {
        let count = model.states().pow(2).max(model.emission().parameters());
        let parameters = if count > MOST_PARAMETERS { Vec::new() } else { model.parameters() };
        if count.max(parameters.len()) > MOST_PARAMETERS {
            let cause = format!("standard errors are found for up to {MOST_PARAMETERS} parameters");
            return Err(Error::invalid("model", cause));
        }
        let same = |shares: Vec<f64>| shares.iter().zip(model.start()).all(|(a, b)| (a - b).abs() < 1e-9);
        let stationary = model.is_plain() && stationary_distribution(model.transitions()).is_some_and(same);
        Ok(Self { model, data, engine, parameters, stationary })
    }

    fn values(&self) -> Vec<f64> {
        self.parameters.iter().map(|parameter| parameter.value).collect()
    }

    /// The model with these `values`, whose start is overwritten if it follows from the others.
    fn at(&self, values: &mut [f64]) -> Option<Hmm> {
        let model = self.model.at_values(values).ok()?;
        if !self.stationary {
            return Some(model);
        }
        let start = stationary_distribution(model.transitions())?;
        values[..start.len()].copy_from_slice(&start);
        Some(model.successor(start, model.transitions().clone(), model.emission().clone()))
    }

    /// The gradient, with what a stationary start adds to that of the transitions.
    fn slopes(&self, model: &Hmm) -> Result<Vec<f64>> {
        let mut gradient = model.gradient(self.data, self.engine)?.1;
        if self.stationary {
            let (by_start, rest) = gradient.split_at_mut(model.states());
            let starts: Vec<_> = by_start.iter().zip(model.start()).map(|(slope, p)| slope * p).collect();
            let more = stationary_slopes(model.transitions(), &starts).unwrap_or_default();
            rest.iter_mut().zip(more).for_each(|(slope, more)| *slope += more);
        }
        Ok(gradient)
    }

    /// The indices of the parameter, or of the array, that has this name.
    fn find(&self, option: &str, name: &str) -> Result<Vec<usize>> {
        let (names, wanted) = (self.parameters.iter().map(|p| &*p.name), name.replace(' ', ""));
        let matches = |own: &str| own.replace(' ', "") == wanted || own.split('[').next() == Some(name);
        let found: Vec<_> = names.clone().zip(0..).filter(|(own, _)| matches(own)).map(|p| p.1).collect();
        if found.is_empty() {
            let hint = did_you_mean(name, &names.collect::<Vec<_>>()).unwrap_or_default();
            return Err(Error::invalid(option, format!("there is no parameter {}{hint}", quoted(name))));
        }
        Ok(found)
    }

    /// Which parameters are held, and a basis of the directions in which the others can move.
    fn freedom(&self, options: &UncertaintyOptions, score: f64) -> Result<(Vec<Standing>, Vec<Vec<f64>>)> {
        let count = self.parameters.len();
        let mut standings = vec![Standing::Estimated; count];
        for name in &options.fixed {
            self.find("fixed", name)?.into_iter().for_each(|at| standings[at] = Standing::Fixed);
        }
        let row = |entry: &dyn Fn(usize) -> f64| (0..count).map(entry).collect::<Vec<_>>();
        let (mut constraints, mut groups) = (Vec::new(), vec![None; count]);
        for names in &options.tied {
            let group = names.iter().map(|name| self.find("tied", name)).collect::<Result<Vec<_>>>()?.concat();
            let equal = |pair: &[usize]| row(&|at| f64::from(at == pair[0]) - f64::from(at == pair[1]));
            constraints.extend(group.windows(2).map(equal));
            group.iter().for_each(|&at| groups[at] = Some(group.clone()));
        }
        for (at, parameter) in self.parameters.iter().enumerate() {
            let follows = self.stationary && at < self.model.states();
            if standings[at] == Standing::Estimated && !follows {
                standings[at] = self.standing(groups[at].as_deref().unwrap_or(&[at]), score);
            }
            if standings[at] != Standing::Estimated || follows {
                constraints.push(row(&|other| f64::from(other == at)));
            }
            if parameter.distribution == Some(at) {
                constraints.push(row(&|other| f64::from(self.parameters[other].distribution == Some(at))));
            }
        }
        // The largest entry of a distribution has most room to make up for the others.
        let mut preferred: Vec<_> = (0..count).collect();
        preferred.sort_by(|&a, &b| self.parameters[b].value.total_cmp(&self.parameters[a].value));
        Ok((standings, free_directions(constraints, &preferred)))
    }

    /// Whether parameters that move together could as well be at an end of their range.
    fn standing(&self, group: &[usize], score: f64) -> Standing {
        let Parameter { value, bounds: (low, high), distribution, .. } = self.parameters[group[0]];
        if value == low || value == high {
            return Standing::Boundary;
        }
        let loses_nothing = |end: f64| {
            let moved = if end.is_finite() { end + NEARER * (value - end) } else { low + (value - low) / NEARER };
            let mut values = self.values();
            for &at in group {
                let own = self.parameters[at].distribution;
                let peers = (0..values.len()).filter(|&k| own.is_some() && self.parameters[k].distribution == own);
                let rest: f64 = peers.clone().filter(|&k| k != at).map(|k| values[k]).sum();
                peers.for_each(|k| values[k] *= (1.0 - moved) / rest);
                values[at] = moved;
            }
            let model = values.iter().all(|value| value.is_finite()).then(|| self.at(&mut values)).flatten();
            let found = model.and_then(|model| model.on(self.data).ok()?.using(self.engine).score().ok());
            found.is_some_and(|found| found > score - NO_LOSS)
        };
        match low.is_finite().then(|| (loses_nothing(low), loses_nothing(high))) {
            None | Some((false, false)) => Standing::Estimated,
            Some((true, true)) if distribution.is_none() || value > NEARER => Standing::Undetermined,
            Some(_) => Standing::Boundary,
        }
    }

    /// Differences along `direction`, over a span that suits the curvature that they find.
    fn probe(&self, direction: Vec<f64>) -> std::result::Result<Probe, (Vec<f64>, Standing)> {
        let moved = || self.parameters.iter().zip(&direction).filter(|(_, x)| **x != 0.0);
        let least = |of: &dyn Fn(&Parameter) -> f64| moved().map(|(p, x)| of(p) / x.abs()).fold(f64::MAX, f64::min);
        let longest = SPAN * least(&|p| (p.value - p.bounds.0).min(p.bounds.1 - p.value));
        let mut span = longest.min(1e-3 * least(&|p| if p.value == 0.0 { 1.0 } else { p.value.abs() }));
        let mut failure = Standing::Boundary;
        for attempt in 1..=MOST_SPANS {
            // A power of two is added to a large value without rounding.
            span = span.log2().floor().exp2();
            let side = |sign: f64| {
                let shifted = |(p, x): (&Parameter, &f64)| p.value + sign * span * x;
                let mut values: Vec<_> = self.parameters.iter().zip(&direction).map(shifted).collect();
                Some((self.slopes(&self.at(&mut values)?).ok()?, values))
            };
            let Some(((behind, from), (ahead, to))) = side(-1.0).zip(side(1.0)) else {
                span *= NEARER;
                continue;
            };
            let rate = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b) / (2.0 * span)).collect::<Vec<_>>();
            let fall = rate(&behind, &ahead);
            let curvature = dot(&direction, &fall);
            let wanted = (SPAN / curvature.abs().sqrt()).min(longest).min(1e6 * span);
            failure = Standing::Undetermined;
            if (wanted / 100.0..=4.0 * wanted).contains(&span) || attempt == MOST_SPANS {
                if !(curvature > 0.0 && curvature.is_normal()) {
                    break;
                }
                let scaled = |vector: &[f64]| vector.iter().map(|x| x / curvature.sqrt()).collect();
                let (change, fall) = (scaled(&rate(&to, &from)), scaled(&fall));
                return Ok(Probe { direction: scaled(&direction), change, fall });
            }
            span = wanted;
        }
        Err((direction, failure))
    }
}

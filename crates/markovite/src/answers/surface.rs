//! Exploring the log-likelihood around a model: where it is free to move, and how it curves there.

use super::information::{dot, free_directions};
use super::{Parameter, Standing, UncertaintyOptions};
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

pub(super) struct Surface<'a> {
    model: &'a Hmm,
    data: &'a Data<'a>,
    engine: Engine,
    pub parameters: Vec<Parameter>,
    /// Whether the start follows from the transitions.
    stationary: bool,
}

/// What a step does that, by itself, would be one standard error long.
pub(super) struct Probe {
    /// The step.
    pub direction: Vec<f64>,
    /// The change in every parameter, a stationary start included.
    pub change: Vec<f64>,
    /// The fall in the gradient.
    pub fall: Vec<f64>,
}

impl<'a> Surface<'a> {
    pub fn new(model: &'a Hmm, data: &'a Data<'a>, engine: Engine) -> Result<Self> {
        let count = model.states().pow(2).max(model.emission().parameters());
        let parameters = if count > MOST_PARAMETERS { Vec::new() } else { model.parameters() };
        if count.max(parameters.len()) > MOST_PARAMETERS {
            let cause = format!("standard errors are found for up to {MOST_PARAMETERS} parameters");
            return Err(Error::invalid("model", cause));
        }
        let same =
            |shares: Vec<f64>| shares.iter().zip(model.start()).all(|(a, b)| (a - b).abs() < 1e-9);
        let has_one_matrix = model.is_plain() || model.form().kind().switching.is_some();
        let stationary =
            has_one_matrix && stationary_distribution(model.transitions()).is_some_and(same);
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
    pub fn slopes(&self, model: &Hmm) -> Result<Vec<f64>> {
        let mut gradient = model.gradient(self.data, self.engine)?.1;
        if self.stationary {
            let (by_start, rest) = gradient.split_at_mut(model.states());
            let starts: Vec<_> =
                by_start.iter().zip(model.start()).map(|(slope, p)| slope * p).collect();
            let more = stationary_slopes(model.transitions(), &starts).unwrap_or_default();
            rest.iter_mut().zip(more).for_each(|(slope, more)| *slope += more);
        }
        Ok(gradient)
    }

    /// The indices of the parameter, or of the array, that has this name.
    fn find(&self, option: &str, name: &str) -> Result<Vec<usize>> {
        let (names, wanted) = (self.parameters.iter().map(|p| &*p.name), name.replace(' ', ""));
        let matches =
            |own: &str| own.replace(' ', "") == wanted || own.split('[').next() == Some(name);
        let found: Vec<_> =
            names.clone().zip(0..).filter(|(own, _)| matches(own)).map(|p| p.1).collect();
        if found.is_empty() {
            let hint = did_you_mean(name, &names.collect::<Vec<_>>()).unwrap_or_default();
            return Err(Error::invalid(
                option,
                format!("there is no parameter {}{hint}", quoted(name)),
            ));
        }
        Ok(found)
    }

    /// Which parameters are held, and a basis of the directions in which the others can move.
    pub fn freedom(
        &self,
        options: &UncertaintyOptions,
        score: f64,
    ) -> Result<(Vec<Standing>, Vec<Vec<f64>>)> {
        let count = self.parameters.len();
        let mut standings = vec![Standing::Estimated; count];
        for name in &options.fixed {
            self.find("fixed", name)?.into_iter().for_each(|at| standings[at] = Standing::Fixed);
        }
        let row = |entry: &dyn Fn(usize) -> f64| (0..count).map(entry).collect::<Vec<_>>();
        let (mut constraints, mut groups) = (Vec::new(), vec![None; count]);
        for names in &options.tied {
            let group = names
                .iter()
                .map(|name| self.find("tied", name))
                .collect::<Result<Vec<_>>>()?
                .concat();
            let equal =
                |pair: &[usize]| row(&|at| f64::from(at == pair[0]) - f64::from(at == pair[1]));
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
            let own = parameter.distribution;
            if own.is_some() && (at == 0 || self.parameters[at - 1].distribution != own) {
                constraints
                    .push(row(&|other| f64::from(self.parameters[other].distribution == own)));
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
            let moved = if end.is_finite() {
                end + NEARER * (value - end)
            } else {
                low + (value - low) / NEARER
            };
            let mut values = self.values();
            for &at in group {
                let own = self.parameters[at].distribution;
                let peers = (0..values.len())
                    .filter(|&k| own.is_some() && self.parameters[k].distribution == own);
                let rest: f64 = peers.clone().filter(|&k| k != at).map(|k| values[k]).sum();
                peers.for_each(|k| values[k] *= (1.0 - moved) / rest);
                values[at] = moved;
            }
            let model = values
                .iter()
                .all(|value| value.is_finite())
                .then(|| self.at(&mut values))
                .flatten();
            let found =
                model.and_then(|model| model.on(self.data).ok()?.using(self.engine).score().ok());
            found.is_some_and(|found| found > score - NO_LOSS)
        };
        match low.is_finite().then(|| (loses_nothing(low), loses_nothing(high))) {
            None | Some((false, false)) => Standing::Estimated,
            Some((true, true)) if distribution.is_none() || value > NEARER => {
                Standing::Undetermined
            }
            Some(_) => Standing::Boundary,
        }
    }

    /// Differences along `direction`, over a span that suits the curvature that they find.
    pub fn probe(&self, direction: Vec<f64>) -> std::result::Result<Probe, (Vec<f64>, Standing)> {
        let moved = || self.parameters.iter().zip(&direction).filter(|(_, x)| **x != 0.0);
        let least = |of: &dyn Fn(&Parameter) -> f64| {
            moved().map(|(p, x)| of(p) / x.abs()).fold(f64::MAX, f64::min)
        };
        let longest = SPAN * least(&|p| (p.value - p.bounds.0).min(p.bounds.1 - p.value));
        // Without a bound, nothing says what the units are, so the first span is all but nothing.
        let slight = 1e-11 * least(&|p| if p.value == 0.0 { 1.0 } else { p.value.abs() });
        let mut span = if longest < SPAN * f64::MAX { longest } else { slight };
        let mut failure = Standing::Boundary;
        for attempt in 1..=MOST_SPANS {
            // A power of two is added to a large value without rounding.
            span = span.log2().floor().exp2();
            let side = |sign: f64| {
                let shifted = |(p, x): (&Parameter, &f64)| p.value + sign * span * x;
                let mut values: Vec<_> =
                    self.parameters.iter().zip(&direction).map(shifted).collect();
                Some((self.slopes(&self.at(&mut values)?).ok()?, values))
            };
            let Some(((behind, from), (ahead, to))) = side(-1.0).zip(side(1.0)) else {
                span *= NEARER;
                continue;
            };
            let rate = |a: &[f64], b: &[f64]| {
                a.iter().zip(b).map(|(a, b)| (a - b) / (2.0 * span)).collect::<Vec<_>>()
            };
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

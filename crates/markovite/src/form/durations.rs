//! How long each state lasts: the distributions, and their M-step.

use crate::fit::{normalise, weighted_logs};
use crate::{Error, Result, check};

/// The range of a fitted mean's excess over one step, and of a fitted shape.
const EXCESS: (f64, f64) = (1e-9, 1e9);
const SHAPES: (f64, f64) = (1e-3, 1e6);

/// The distribution of a stay's length in each state, from one step up to a longest. A family that
/// goes on beyond that is cut off there, and scaled to sum to 1.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "each field is described with its family")]
pub enum Durations {
    /// One step plus a Poisson count. `means` are of the whole stay, before the cut.
    Poisson { means: Vec<f64>, longest: usize },
    /// One step plus a negative binomial count. A shape of 1 makes it geometric, as in a plain
    /// chain, and a large one makes it Poisson.
    NegativeBinomial { means: Vec<f64>, shapes: Vec<f64>, longest: usize },
    /// A states x `longest` matrix of probabilities, for stays of one step, two steps and so on.
    Free { probs: Vec<f64>, longest: usize },
}

/// A family of [`Durations`], without its parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are described in `Durations`")]
pub enum DurationKind {
    Poisson,
    NegativeBinomial,
    Free,
}

impl DurationKind {
    /// The name that model files use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Poisson => "poisson",
            Self::NegativeBinomial => "negative-binomial",
            Self::Free => "free",
        }
    }
}

impl std::str::FromStr for DurationKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let all = [Self::Poisson, Self::NegativeBinomial, Self::Free];
        all.into_iter().find(|kind| kind.name() == name.replace('_', "-")).ok_or_else(|| {
            let cause = format!("{name:?} is not poisson, negative-binomial or free");
            Error::invalid("durations", cause)
        })
    }
}

/// One state's stay in a family with parameters. A Poisson has an infinite shape.
#[derive(Clone, Copy)]
struct Stay {
    /// The mean, less one step.
    excess: f64,
    shape: f64,
}

impl Stay {
    fn logs(self, longest: usize) -> Vec<f64> {
        let Self { excess, shape } = self;
        let next = |log: &mut f64, count: usize| {
            let (here, count) = (*log, count as f64);
            *log += (excess / (count + 1.0) * (1.0 + count / shape) / (1.0 + excess / shape)).ln();
            Some(here)
        };
        let mut logs: Vec<_> = (0..longest).scan(0.0, next).collect();
        let largest = logs.iter().copied().fold(f64::MIN, f64::max);
        let total = largest + logs.iter().map(|log| (log - largest).exp()).sum::<f64>().ln();
        logs.iter_mut().for_each(|log| *log -= total);
        logs
    }

    fn merit(self, counts: &[f64]) -> f64 {
        let terms = counts.iter().zip(self.logs(counts.len())).filter(|term| *term.0 > 0.0);
        terms.map(|(count, log)| count * log).sum()
    }

    /// The likeliest stay of this shape: that whose mean, after the cut, is the counts' own.
    fn matching(shape: f64, counts: &[f64]) -> Self {
        let moment = |weights: &[f64], power| {
            let terms = weights.iter().zip(0..).map(|(w, count)| w * f64::from(count).powi(power));
            terms.sum::<f64>() / weights.iter().sum::<f64>()
        };
        let wanted = moment(counts, 1).max(EXCESS.0);
        let mut stay = Self { excess: wanted, shape };
        // Newton's method on the logarithm of the excess.
        for _ in 0..50 {
            let probs: Vec<_> = stay.logs(counts.len()).into_iter().map(f64::exp).collect();
            let mean = moment(&probs, 1);
            let slope = (moment(&probs, 2) - mean * mean) / (1.0 + stay.excess / shape);
            let step = ((wanted - mean) / slope).clamp(-1.0, 1.0);
            if step.is_nan() || step.abs() < 1e-10 || stay.excess >= EXCESS.1 {
                break;
            }
            stay.excess = (stay.excess * step.exp()).clamp(EXCESS.0, EXCESS.1);
        }
        stay
    }

    /// A stay that is at least as likely as this one. The shape takes one parabolic step.
    fn improved(self, counts: &[f64]) -> Self {
        const SPACING: f64 = 0.05;
        let scored = |stay: Self| (stay.merit(counts), stay);
        let mut tried = vec![scored(self), scored(Self::matching(self.shape, counts))];
        if self.shape.is_finite() {
            let shifted = |by: f64| {
                let shape = (self.shape * by.exp()).clamp(SHAPES.0, SHAPES.1);
                scored(Self::matching(shape, counts))
            };
            let (below, here, above) = (shifted(-SPACING), tried[1].0, shifted(SPACING));
            let bend = (2.0 * here - below.0 - above.0).max(f64::MIN_POSITIVE);
            let step = (SPACING * (above.0 - below.0) / (2.0 * bend)).clamp(-1.5, 1.5);
            tried.extend([below, above, shifted(step)]);
        }
        tried
            .into_iter()
            .reduce(|best, next| if next.0 > best.0 { next } else { best })
            .map_or(self, |best| best.1)
    }
}

impl Durations {
    /// The family.
    pub fn kind(&self) -> DurationKind {
        match self {
            Self::Poisson { .. } => DurationKind::Poisson,
            Self::NegativeBinomial { .. } => DurationKind::NegativeBinomial,
            Self::Free { .. } => DurationKind::Free,
        }
    }

    /// The most steps that a stay can have.
    pub fn longest(&self) -> usize {
        let (Self::Poisson { longest, .. }
        | Self::NegativeBinomial { longest, .. }
        | Self::Free { longest, .. }) = self;
        *longest
    }

    /// P(a stay in `state` has 1, 2, ... steps).
    pub fn probabilities(&self, state: usize) -> Vec<f64> {
        self.logs(state).into_iter().map(f64::exp).collect()
    }

    /// The mean steps of a stay in `state`.
    pub fn mean(&self, state: usize) -> f64 {
        self.probabilities(state).iter().zip(1..).map(|(p, steps)| p * f64::from(steps)).sum()
    }

    pub(super) fn logs(&self, state: usize) -> Vec<f64> {
        match self {
            Self::Free { probs, longest } => {
                probs[state * longest..][..*longest].iter().map(|p| p.ln()).collect()
            }
            _ => self.stay(state).logs(self.longest()),
        }
    }

    fn stay(&self, state: usize) -> Stay {
        let (mean, shape) = match self {
            Self::Poisson { means, .. } => (means[state], f64::INFINITY),
            Self::NegativeBinomial { means, shapes, .. } => (means[state], shapes[state]),
            Self::Free { .. } => (self.mean(state), 1.0),
        };
        Stay { excess: mean - 1.0, shape }
    }

    fn of_stays(kind: DurationKind, longest: usize, stays: impl Iterator<Item = Stay>) -> Self {
        if kind == DurationKind::Free {
            let probs = stays.flat_map(|stay| stay.logs(longest)).map(f64::exp).collect();
            return Self::Free { probs, longest };
        }
        let (means, shapes) = stays.map(|stay| (stay.excess + 1.0, stay.shape)).unzip();
        match kind {
            DurationKind::Poisson => Self::Poisson { means, longest },
            _ => Self::NegativeBinomial { means, shapes, longest },
        }
    }

    /// As near as the family comes to geometric stays with these means.
    pub(crate) fn like_geometric(kind: DurationKind, longest: usize, means: &[f64]) -> Self {
        let shape = if kind == DurationKind::Poisson { f64::INFINITY } else { 1.0 };
        let stay = |mean: &f64| Stay { excess: (mean.min(longest as f64) - 1.0).max(0.05), shape };
        Self::of_stays(kind, longest, means.iter().map(stay))
    }

    pub(super) fn check(&self, states: usize, transitions: &[f64]) -> Result<()> {
        if let Some(state) = (0..states).find(|state| transitions[state * (states + 1)] > 0.0) {
            let cause = "with durations, a state does not lead to itself, so this must be 0";
            return Err(Error::invalid(format!("transitions[{state}][{state}]"), cause));
        }
        let list = |name: &str, values: &[f64], least: f64| {
            check::length(name, values.len(), states)?;
            let Some(at) = values.iter().position(|value| !(least..=1e15).contains(value)) else {
                return Ok(());
            };
            let cause = format!("{} is not a number from {least} to 1e15", values[at]);
            Err(Error::invalid(format!("{name}[{at}]"), cause))
        };
        match self {
            Self::Poisson { means, .. } => list("durations.means", means, 1.0),
            Self::NegativeBinomial { means, shapes, .. } => {
                list("durations.means", means, 1.0).and(list("durations.shapes", shapes, 1e-6))
            }
            Self::Free { probs, longest } => {
                check::length("durations.probs", probs.len(), states * longest)?;
                let mut rows = probs.chunks_exact(*longest).enumerate();
                rows.try_for_each(|(at, row)| {
                    check::distribution(row, || format!("durations.probs[{at}]"))
                })
            }
        }
    }

    pub(crate) fn reordered(&self, order: &[usize]) -> Self {
        let pick = |values: &[f64]| -> Vec<f64> {
            let width = values.len() / order.len();
            order.iter().flat_map(|state| &values[state * width..][..width]).copied().collect()
        };
        let longest = self.longest();
        match self {
            Self::Poisson { means, .. } => Self::Poisson { means: pick(means), longest },
            Self::NegativeBinomial { means, shapes, .. } => {
                Self::NegativeBinomial { means: pick(means), shapes: pick(shapes), longest }
            }
            Self::Free { probs, .. } => Self::Free { probs: pick(probs), longest },
        }
    }

    pub(crate) fn parameters(&self, states: usize) -> usize {
        match self {
            Self::Poisson { .. } => states,
            Self::NegativeBinomial { .. } => 2 * states,
            Self::Free { probs, .. } => probs.iter().filter(|&&p| p > 0.0).count() - states,
        }
    }

    /// The imagined stays that `smoothing` adds to each length. Only free durations take any.
    fn prior_counts(&self, smoothing: f64) -> Vec<f64> {
        let Self::Free { probs, longest } = self else { return Vec::new() };
        let shared = |row: &[f64]| {
            let share = smoothing / row.iter().filter(|&&p| p > 0.0).count() as f64;
            row.iter().map(|&p| if p > 0.0 { share } else { 0.0 }).collect::<Vec<_>>()
        };
        probs.chunks_exact(*longest).flat_map(shared).collect()
    }

    pub(crate) fn log_prior(&self, smoothing: f64) -> f64 {
        let Self::Free { probs, .. } = self else { return 0.0 };
        weighted_logs(&self.prior_counts(smoothing), probs)
    }

    /// The M-step, from the expected stays of each length in each state.
    pub(crate) fn maximise(&self, counts: &[f64], smoothing: f64) -> Self {
        let longest = self.longest();
        let Self::Free { probs: old, .. } = self else {
            let improved = |(state, counts): (usize, &[f64])| {
                let seen = counts.iter().sum::<f64>().is_normal();
                if seen { self.stay(state).improved(counts) } else { self.stay(state) }
            };
            let stays = counts.chunks_exact(longest).enumerate().map(improved);
            return Self::of_stays(self.kind(), longest, stays);
        };
        let mut probs = self.prior_counts(smoothing);
        probs.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        for (row, old) in probs.chunks_exact_mut(longest).zip(old.chunks_exact(longest)) {
            if !normalise(row) {
                row.copy_from_slice(old);
            }
        }
        Self::Free { probs, longest }
    }

    /// The parameters, in a form that suits extrapolation.
    pub(crate) fn coordinates(&self, states: usize) -> Vec<f64> {
        if let Self::Free { probs, .. } = self {
            return probs.iter().map(|p| p.sqrt()).collect();
        }
        let of = |Stay { excess, shape }| [(1.0 + excess).ln(), (1.0 + shape).recip()];
        (0..states).flat_map(|state| of(self.stay(state))).collect()
    }

    pub(crate) fn at_coordinates(&self, coordinates: &[f64]) -> Option<Self> {
        let (kind, longest) = (self.kind(), self.longest());
        if kind == DurationKind::Free {
            let mut probs: Vec<_> = coordinates.iter().map(|root| root * root).collect();
            let valid = probs.chunks_exact_mut(longest).all(normalise);
            return valid.then_some(Self::Free { probs, longest });
        }
        let stay = |pair: &[f64]| Stay {
            excess: pair[0].exp_m1().clamp(EXCESS.0, EXCESS.1),
            shape: (pair[1].max(0.0).recip() - 1.0).clamp(SHAPES.0, SHAPES.1),
        };
        Some(Self::of_stays(kind, longest, coordinates.chunks_exact(2).map(stay)))
    }
}

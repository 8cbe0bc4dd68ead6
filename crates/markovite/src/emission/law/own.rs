//! A user's own family of one column.

use std::sync::{PoisonError, RwLock};

use rand::Rng;

use super::{Amount, Blocks, Domain, Facts, Law, Limits};
use crate::emission::{Key, KeyForm, Range, families};
use crate::kernel::{LANES, Level, Row};
use crate::sample::Generator;
use crate::{Error, Result};

static REGISTERED: RwLock<Vec<&'static Registered>> = RwLock::new(Vec::new());

/// A distribution of one number, which [`register`] makes a family like any other: it can be fitted,
/// saved, inflated with zeros, and be part of a product, and its values may be missing.
///
/// `p` is one state's parameters.
///
/// ```
/// use markovite::{Data, Domain, FitOptions, OwnLaw, Range, fit, register};
///
/// struct Rayleigh;
///
/// impl OwnLaw for Rayleigh {
///     fn name(&self) -> &str {
///         "rayleigh"
///     }
///     fn parameters(&self) -> Vec<(String, Range)> {
///         vec![("scale".into(), Range::Positive)]
///     }
///     fn support(&self) -> Domain {
///         Domain::Positive
///     }
///     fn log_density(&self, x: f64, p: &[f64]) -> f64 {
///         (x / (p[0] * p[0])).ln() - 0.5 * (x / p[0]).powi(2)
///     }
///     fn statistics(&self, x: f64, _p: &[f64]) -> Vec<f64> {
///         vec![x * x]
///     }
///     fn estimate(&self, means: &[f64], _p: &[f64]) -> Vec<f64> {
///         vec![(means[0] / 2.0).sqrt()]
///     }
/// }
///
/// register(Rayleigh)?;
/// let speeds = Data::new(&[1.0, 2.0, 1.5, 0.5, 30.0, 20.0, 45.0, 25.0][..], 1)?;
/// let go_on = |_: &_| std::ops::ControlFlow::Continue(());
/// let model = fit(&speeds, &FitOptions::new(2, "rayleigh".parse()?), go_on)?.model;
/// assert_eq!(model.decode(&speeds)?.path, [0, 0, 0, 0, 1, 1, 1, 1]);
/// # Ok::<(), markovite::Error>(())
/// ```
pub trait OwnLaw: Send + Sync + 'static {
    /// What the model file and the text of an emission call it: lower-case words and hyphens.
    fn name(&self) -> &str;

    /// Each parameter's key and range. A [`Range::Positive`] one is taken for a scale in the data's
    /// units, and a fit keeps it above the column's floor.
    fn parameters(&self) -> Vec<(String, Range)>;

    /// The values that it describes. Any other is an error.
    fn support(&self) -> Domain {
        Domain::Reals
    }

    /// The logarithm of the density, or of a count's probability. NaN is an error.
    fn log_density(&self, x: f64, p: &[f64]) -> f64;

    /// What the M-step needs the means of: always equally many numbers.
    fn statistics(&self, x: f64, p: &[f64]) -> Vec<f64>;

    /// The M-step: better parameters than `p`, from the weighted means of the statistics under it.
    fn estimate(&self, means: &[f64], p: &[f64]) -> Vec<f64>;

    /// The derivatives of the mean log-density by `p`, from the same means; for standard errors.
    fn gradient(&self, _means: &[f64], p: &[f64]) -> Vec<f64> {
        vec![f64::NAN; p.len()]
    }

    /// P(at most `x`); for plots, residuals and forecasts.
    fn cdf(&self, _x: f64, _p: &[f64]) -> f64 {
        f64::NAN
    }

    /// The mean; for forecasts.
    fn mean(&self, _p: &[f64]) -> f64 {
        f64::NAN
    }

    /// The least value whose `cdf` reaches `share`; for sampling.
    fn quantile(&self, _share: f64, _p: &[f64]) -> f64 {
        f64::NAN
    }

    /// [`Self::log_density`] for many values: a row for each of `states`.
    fn log_densities(&self, values: &[f64], states: &[Vec<f64>]) -> Vec<f64> {
        states.iter().flat_map(|p| values.iter().map(|&x| self.log_density(x, p))).collect()
    }

    /// For each of `states`, the sums of [`Self::statistics`] times its row of `weights`.
    fn weighted_sums(&self, values: &[f64], weights: &[f64], states: &[Vec<f64>]) -> Vec<f64> {
        let of_state = |(p, weights): (&Vec<f64>, &[f64])| {
            let mut sums = vec![0.0; self.statistics(values[0], p).len()];
            for (&x, weight) in values.iter().zip(weights).filter(|pair| *pair.1 > 0.0) {
                sums.iter_mut()
                    .zip(self.statistics(x, p))
                    .for_each(|(sum, term)| *sum += weight * term);
            }
            sums
        };
        states.iter().zip(weights.chunks_exact(values.len())).flat_map(of_state).collect()
    }
}

/// Makes `law` known by its name for the rest of the process, in place of any earlier one of your
/// own. A model file that names it can then be read.
pub fn register(law: impl OwnLaw) -> Result<()> {
    let (name, parameters) = (law.name(), law.parameters());
    let is_word = |name: &str, joint| {
        !name.is_empty()
            && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == joint)
    };
    let is_own = registered().iter().any(|law| law.facts().name == name);
    let all = families();
    if !is_word(name, '-')
        || super::super::spec::family_name(name) != name
        || !is_own && all.iter().any(|family| family.name == name)
    {
        return Err(Error::invalid(
            "name",
            format!("{name:?} is taken, or is not lower-case words and hyphens"),
        ));
    }
    let settings = all.iter().flat_map(|family| &family.keys).filter(|key| !key.is_estimated());
    let mut taken: Vec<_> = settings.map(|key| key.name).chain(["family", "zero_probs"]).collect();
    for (key, _) in &parameters {
        if taken.contains(&&**key) || !is_word(key, '_') {
            return Err(Error::invalid(
                "parameters",
                format!("{key:?} is taken, or is not a lower-case word"),
            ));
        }
        taken.push(key);
    }
    if parameters.is_empty() {
        return Err(Error::invalid("parameters", "there are none"));
    }
    let key = |(name, range): (String, Range)| {
        let name: &str = name.leak();
        Key::table(name, name, range)
    };
    let keys = parameters.into_iter().map(key).collect::<Vec<_>>().leak();
    let facts = Facts {
        name: name.to_owned().leak(),
        keys,
        support: law.support(),
        amount: Amount::None,
        cost: 200,
    };
    let mut new = Registered { facts, terms: 0, law: Box::new(law) };
    let inside = if new.facts.support.is_whole() { 1.0 } else { 0.5 };
    new.terms = new.law.statistics(inside, &new.start(inside, inside)).len();
    let mut laws = REGISTERED.write().unwrap_or_else(PoisonError::into_inner);
    laws.retain(|old| old.facts.name != new.facts.name);
    laws.push(Box::leak(Box::new(new)));
    Ok(())
}

pub(super) fn registered() -> Vec<&'static dyn Law> {
    REGISTERED.read().unwrap_or_else(PoisonError::into_inner).iter().map(|&law| law as _).collect()
}

struct Registered {
    facts: Facts,
    terms: usize,
    law: Box<dyn OwnLaw>,
}

impl Registered {
    fn ranges(&self) -> impl Iterator<Item = Range> {
        self.facts
            .keys
            .iter()
            .map(|key| if let KeyForm::Table(range) = key.form { range } else { Range::Real })
    }
}

fn values_of(inputs: &[Row]) -> Vec<f64> {
    inputs.iter().step_by(2).flat_map(|row| row.0).collect()
}

/// `values`, or NaN throughout if they are not as many as they should be.
fn exactly(count: usize, values: Vec<f64>) -> Vec<f64> {
    if values.len() == count { values } else { vec![f64::NAN; count] }
}

impl Blocks for Registered {
    fn terms(&self) -> usize {
        self.terms
    }

    fn constants(&self, p: &[f64]) -> Vec<f64> {
        p.into()
    }

    fn logs(&self, _level: Level, states: &[Vec<f64>], inputs: &[Row], logs: &mut [Row]) {
        let found = exactly(logs.len() * LANES, self.law.log_densities(&values_of(inputs), states));
        for (at, lanes) in found.chunks_exact(LANES).enumerate() {
            let steps = inputs.len() / 2;
            logs[at % steps * states.len() + at / steps].0.copy_from_slice(lanes);
        }
    }

    fn accumulate(
        &self,
        _level: Level,
        states: &[Vec<f64>],
        inputs: &[Row],
        weights: &[Row],
        sums: &mut [f64],
    ) {
        let of_state =
            |state: usize| weights[state..].iter().step_by(states.len()).flat_map(|row| row.0);
        let weights: Vec<_> = (0..states.len()).flat_map(of_state).collect();
        let found =
            exactly(sums.len(), self.law.weighted_sums(&values_of(inputs), &weights, states));
        sums.iter_mut().zip(found).for_each(|(sum, term)| *sum += term);
    }
}

impl Law for Registered {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn is_own(&self) -> bool {
        true
    }

    fn log_density(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        self.law.log_density(x, p)
    }

    fn cdf(&self, x: f64, _amount: f64, p: &[f64]) -> f64 {
        self.law.cdf(x, p)
    }

    fn mean(&self, _amount: f64, p: &[f64]) -> f64 {
        self.law.mean(p)
    }

    fn outline(&self, _amount: f64, p: &[f64]) -> (f64, f64) {
        let scale = self.ranges().position(|range| range == Range::Positive);
        (p[0], scale.map_or(1.0, |at| p[at]))
    }

    fn sample(&self, _amount: f64, p: &[f64], generator: &mut Generator) -> f64 {
        self.law.quantile(generator.sample(rand::distr::Open01), p)
    }

    fn start(&self, median: f64, spread: f64) -> Vec<f64> {
        let guess = |range| match range {
            Range::Real => median,
            Range::Positive => spread,
            Range::Shape | Range::Rate => 1.0,
            Range::Probability => 0.5,
            Range::Angle => 0.0,
        };
        self.ranges().map(guess).collect()
    }

    fn estimate(&self, means: &[f64], p: &mut [f64], limits: &Limits) -> bool {
        let found = exactly(p.len(), self.law.estimate(means, p));
        let mut held = false;
        for ((value, found), range) in p.iter_mut().zip(found).zip(self.ranges()) {
            let low = range == Range::Positive && found < limits.floor.sqrt();
            (*value, held) = (if low { limits.floor.sqrt() } else { found }, held || low);
        }
        held
    }

    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64> {
        exactly(p.len(), self.law.gradient(means, p))
    }
}

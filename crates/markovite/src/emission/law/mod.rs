//! Families of one column. A [`Law`] is only the mathematics; [`Univariate`] adds missing values,
//! zero inflation, trials or exposure from a column, and all that a fit needs.

mod carry;
mod counts;
mod domain;
mod estimate;
mod formula;
mod kernels;
mod kind;
mod own;
mod rising;
pub(super) mod special;
mod univariate;
mod widen;
mod zeros;

pub use domain::Domain;
pub use kind::LawKind;
pub use own::{OwnLaw, register};
pub use univariate::Univariate;

use self::rising::Counted;
use super::{Key, KeyForm, Range};
use crate::kernel::{Level, Row};
use crate::sample::Generator;

/// Declares each law's module, and lists the law. `cargo fmt` does not see these files: `.ci/run` names them.
macro_rules! laws {
    ($($file:ident::$law:ident,)*) => {
        $(mod $file;)*
        const LAWS: &[&dyn Law] = &[$(&$file::$law),*];
    };
}

laws! {
    student::Student,
    gamma::Gamma,
    log_normal::LogNormal,
    exponential::Exponential,
    beta::Beta,
    von_mises::VonMises,
    bernoulli::Bernoulli,
    binomial::Binomial,
    beta_binomial::BetaBinomial,
    negative_binomial::NegativeBinomial,
    events::Events,
}

/// Every law that can be named.
pub(super) fn all() -> Vec<&'static dyn Law> {
    [LAWS, &own::registered()].concat()
}

/// What a count is out of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Amount {
    /// Nothing: the amount is 1.
    None,
    /// A whole number, which the count cannot exceed.
    Trials,
    /// A length of time or the like, which the mean is in proportion to.
    Exposure,
}

impl Amount {
    /// Its name as a key and as an option.
    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::Trials => Some("trials"),
            Self::Exposure => Some("exposure"),
        }
    }
}

/// What there is to know of a law without its parameters.
pub(super) struct Facts {
    pub name: &'static str,
    /// Its parameters, each with one number for a state.
    pub keys: &'static [Key],
    pub support: Domain,
    pub amount: Amount,
    /// Roughly how many operations a log-density takes.
    pub cost: usize,
}

const ZERO_PROBS: Key =
    Key::table("zero_probs", "Probabilities of an extra zero", Range::Probability);

impl Facts {
    pub fn name_if(&self, inflated: bool) -> String {
        format!("{}{}", if inflated { super::catalogue::ZERO_INFLATED } else { "" }, self.name)
    }

    pub fn keys_if(&self, inflated: bool) -> Vec<Key> {
        let mut keys = vec![Key::COLUMNS];
        if let Some(name) = self.amount.name() {
            let title = if self.amount == Amount::Trials { "Trials" } else { "Exposure" };
            keys.push(Key::GIVEN);
            keys.push(Key::optional(name, title, KeyForm::Setting));
        }
        keys.extend(self.keys.iter().chain(inflated.then_some(&ZERO_PROBS)));
        keys
    }

    pub fn options(&self) -> Option<&'static str> {
        self.amount.name()
    }
}

/// What an M-step must respect.
pub(super) struct Limits {
    /// The least variance that a state may have, in the data's units.
    pub floor: f64,
    /// Imagined successes, and as many failures, for each step of the data.
    pub smoothing: f64,
}

/// A distribution of one number. `p` is one state's parameters, in the order of the keys, and
/// `amount` the step's trials or exposure.
pub(super) trait Law: Blocks {
    fn facts(&self) -> &Facts;

    /// Whether it is a user's, whose log-densities must be checked.
    fn is_own(&self) -> bool {
        false
    }

    /// The log-probability's [`rising`] terms and their shapes, which its [`Blocks`] leave out. The
    /// two derivatives of each follow the law's own terms.
    fn risings(&self, _p: &[f64]) -> Vec<(Counted, f64)> {
        Vec::new()
    }

    /// Computed plainly, for `x` in the support.
    fn log_density(&self, x: f64, amount: f64, p: &[f64]) -> f64;

    /// P(at most `x`), for `x` from the least value of the support up to its greatest.
    fn cdf(&self, x: f64, amount: f64, p: &[f64]) -> f64;

    /// Optional, for speed: the first two numbers of a [`super::Successive`], if it is such a law.
    fn successive(&self, _amount: f64, _p: &[f64]) -> Option<[f64; 2]> {
        None
    }

    fn mean(&self, amount: f64, p: &[f64]) -> f64;

    /// A centre and a width, on any one scale, by which states are compared and sorted.
    fn outline(&self, amount: f64, p: &[f64]) -> (f64, f64);

    fn sample(&self, amount: f64, p: &[f64], generator: &mut Generator) -> f64;

    /// Parameters to begin with, for values (over their amounts) of this median and spread.
    fn start(&self, median: f64, spread: f64) -> Vec<f64>;

    /// Raises the expected log-likelihood, given the weighted means of the terms under `p`.
    /// Returns whether the floor held it back.
    fn estimate(&self, means: &[f64], p: &mut [f64], limits: &Limits) -> bool;

    /// Rewrites the `sums` of the terms, which have this `weight`, from one `p` to another. Returns
    /// false if that cannot be done without the steps.
    fn restate(&self, _sums: &mut [f64], _weight: f64, _from: &[f64], _to: &[f64]) -> bool {
        false
    }

    /// The derivatives of the mean log-likelihood by `p`, from the same means.
    fn gradient(&self, means: &[f64], p: &[f64]) -> Vec<f64>;

    /// Minus the second derivatives, or what they are expected to be: a positive semidefinite
    /// matrix. Without it, parameters cannot be fixed or tied.
    fn information(&self, _means: &[f64], _p: &[f64]) -> Option<Vec<f64>> {
        None
    }
}

/// A law's work on blocks. `inputs` has two rows a step, the value and the amount, and all are in
/// the support. `constants` is what [`Self::constants`] gave for each state.
pub(super) trait Blocks: Sync {
    /// How many sums a state has.
    fn terms(&self) -> usize;

    fn constants(&self, p: &[f64]) -> Vec<f64>;

    /// Fills a row for each step and state.
    fn logs(&self, level: Level, constants: &[Vec<f64>], inputs: &[Row], logs: &mut [Row]);

    /// Adds each state's terms, times a weight for each step and state.
    fn accumulate(
        &self,
        level: Level,
        constants: &[Vec<f64>],
        inputs: &[Row],
        weights: &[Row],
        sums: &mut [f64],
    );
}

/// A step uphill in the logarithm of a shape, from the first two derivatives by it. Near the top
/// it is Newton's. Elsewhere it shrinks, to at most 2/3, by enough for a likelihood that is
/// quadratic in the shape's inverse, as those here become.
fn cautious_step(slope: f64, bend: f64) -> f64 {
    slope / ((-bend).max(0.0) + 1.5 * slope.abs() + 1e-14)
}

/// The likeliest probability, with the smoothing, which leaves a 0 or a 1 alone.
fn proportion(yes: f64, no: f64, old: f64, smoothing: f64) -> f64 {
    let extra = if old > 0.0 && old < 1.0 { smoothing } else { 0.0 };
    (yes + extra) / (yes + no + 2.0 * extra)
}

/// `shape`, or less where that keeps the variance, `square / shape`, at the floor.
fn floored(shape: f64, square: f64, limits: &Limits) -> (f64, bool) {
    // A state far smaller than the column's others is not narrow on that account.
    let most = (square / limits.floor).clamp(1e3, Range::Shape.limits().1);
    if shape > 0.0 && shape < most { (shape, false) } else { (most, true) }
}

/// The derivative of `yes` ln p + `no` ln(1 - p); 0 where p is 0 or 1.
fn proportion_slope(yes: f64, no: f64, p: f64) -> f64 {
    if p > 0.0 && p < 1.0 { yes / p - no / (1.0 - p) } else { 0.0 }
}

//! Where the kernels get their likelihoods.

use std::f64::consts::LN_2;

use fearless_simd::{Level, Simd};

use super::range::TOP;
use super::vector::math::power_of_two;
use super::vector::{Lanes, Mask, Row, Vector, is_widest, with_simd};
use crate::check::LARGEST_VALUE;

/// The vector operations that turn one log-likelihood into a scaled likelihood.
pub const EXP_COST: usize = 22;

const LARGEST_COUNT: f64 = power_of_two(52);

/// Some consecutive steps of every lane.
pub struct Block<'a> {
    /// A row for each step and column.
    pub observations: &'a [Row],
    /// A row for each step and state.
    pub likelihoods: &'a mut [Row],
    /// A row for each step: the logarithm of a factor that every state's likelihood leaves out.
    pub offsets: &'a mut [Row],
}

impl Block<'_> {
    /// Each step's observations, likelihoods and offset.
    #[inline(always)]
    pub fn steps(&mut self) -> impl Iterator<Item = (&[Row], &mut [Row], &mut Row)> {
        let steps = self.offsets.len();
        let observations = self.observations.chunks_exact(self.observations.len() / steps);
        let likelihoods = self.likelihoods.chunks_exact_mut(self.likelihoods.len() / steps);
        observations
            .zip(likelihoods)
            .zip(self.offsets.iter_mut())
            .map(|((x, l), offset)| (x, l, offset))
    }
}

/// Likelihoods for blocks of observations, which the kernels have checked against the
/// [`Support`]. Idle lanes hold other steps of the data or padding, with posteriors of zero.
pub trait Source: Sync {
    fn states(&self) -> usize;

    /// The number of columns in an observation.
    fn width(&self) -> usize;

    fn support(&self) -> Support<'_>;

    /// Roughly how many operations a step takes, for planning.
    fn cost(&self) -> usize;

    /// One log-likelihood, computed plainly.
    fn log_density(&self, row: &[f64], state: usize) -> f64;

    /// Fills the block with log-likelihoods and offsets.
    fn logs(&self, level: Level, block: &mut Block);

    /// Like `logs`, but a step's largest goes to its offset if it is far from zero, so that an
    /// outlier's huge logarithms do not swamp the sums that they are added to.
    fn relative_logs(&self, level: Level, block: &mut Block) {
        self.logs(level, block);
        with_simd!(level, simd => {
            for (_, logs, offset) in block.steps() {
                let largest = largest(simd, logs);
                let far = (largest * largest).gt(largest.same(128.0 * 128.0));
                if far.any() {
                    let largest = far.keep(largest);
                    for log in logs {
                        log.store(log.load(simd) - largest);
                    }
                    offset.store(offset.load(simd) + largest);
                }
            }
        });
    }

    /// Fills the block with likelihoods of at most 1, raised as [`super::range`] describes.
    fn scaled(&self, level: Level, block: &mut Block) {
        self.logs(level, block);
        with_simd!(level, simd => {
            for (_, logs, offset) in block.steps() {
                let largest = largest(simd, logs);
                // An exponential is a long chain, so a wide processor needs two rows to stay busy.
                let (pairs, rest) = logs.split_at_mut(if is_widest(simd) { logs.len() & !1 } else { 0 });
                let [low, high] = largest.0;
                for pair in pairs.chunks_exact_mut(2) {
                    scale_logs(bytemuck::cast_slice_mut(pair), Vector([low, high, low, high]));
                }
                for row in rest {
                    scale_logs(&mut row.0, largest);
                }
                offset.store(offset.load(simd) + largest);
            }
        });
    }

    /// A source of fewer states, if this one's likelihoods are only that one's over and over.
    fn repeats(&self) -> Option<&dyn Source> {
        None
    }

    /// How many sums `accumulate` adds to.
    fn sums(&self) -> usize {
        0
    }

    /// Adds a block's sufficient statistics, given a posterior for each step and state.
    fn accumulate(
        &self,
        _level: Level,
        _observations: &[Row],
        _posteriors: &[Row],
        _sums: &mut [f64],
    ) {
    }
}

/// Replaces `logs` with their likelihoods over those of `largest`, raised.
#[inline(always)]
fn scale_logs<S: Simd, const K: usize>(logs: &mut [f64], largest: Vector<S, K>) {
    let log = Vector::load(largest.simd(), logs);
    let likelihood = (log - largest).max(log.same(-f64::from(TOP) * LN_2)).exp();
    log.gt(log.same(f64::NEG_INFINITY)).keep(likelihood).store(logs);
}

/// Never below the least double, so that subtracting it from minus infinity is not NaN.
#[inline(always)]
fn largest<S: Simd>(simd: S, logs: &[Row]) -> Lanes<S> {
    let mut largest = Lanes::splat(simd, f64::MIN);
    for log in logs {
        largest = largest.max(log.load(simd));
    }
    largest
}

/// The values that a source can describe. But among log-scores, NaN is a missing value.
#[derive(Clone, Copy)]
pub enum Support<'a> {
    Reals,
    Counts,
    /// The indices of this many symbols.
    Symbols(usize),
    LogScores,
    /// Whatever the source's own rule allows, which may differ from column to column.
    Rows(&'a dyn RowRule),
}

/// A support that is judged row by row. It must allow a row in which everything is missing.
pub trait RowRule: Sync {
    /// Whether a block, with a row for each step and column, is all within the support.
    fn allows(&self, level: Level, observations: &[Row]) -> bool;

    /// The column at which `row` is outside the support, and why, if it is.
    fn objection(&self, row: &[f64]) -> Option<(usize, String)>;
}

impl Support<'_> {
    fn bounds(self) -> (f64, f64) {
        match self {
            Self::Reals => (-LARGEST_VALUE, LARGEST_VALUE),
            Self::Counts => (0.0, LARGEST_COUNT),
            Self::Symbols(count) => (0.0, (count - 1) as f64),
            Self::LogScores => (f64::NEG_INFINITY, LARGEST_VALUE),
            Self::Rows(_) => (f64::INFINITY, f64::NEG_INFINITY),
        }
    }

    /// The quick test, which complete data passes. Where it fails, [`Self::allows`] decides.
    #[inline(always)]
    pub fn holds<S: Simd>(self, x: Lanes<S>) -> Mask<S, 2> {
        let (low, high) = self.bounds();
        let within = x.ge(x.same(low)) & x.same(high).ge(x);
        match self {
            Self::Reals | Self::LogScores | Self::Rows(_) => within,
            Self::Counts => within & x.is_whole(),
            Self::Symbols(_) => (within & x.is_whole()) | x.eq(x).not(),
        }
    }

    /// Whether every value of a block is within the support, or missing.
    pub fn allows(self, level: Level, observations: &[Row]) -> bool {
        match self {
            Self::Rows(rule) => rule.allows(level, observations),
            _ => with_simd!(level, simd => {
                let mut valid = self.holds(Row::ZERO.load(simd));
                let may_miss = Lanes::splat(simd, f64::from(!matches!(self, Self::LogScores)));
                let may_miss = may_miss.gt(may_miss.same(0.0));
                for row in observations {
                    let x = row.load(simd);
                    valid = valid & (self.holds(x) | (x.eq(x).not() & may_miss));
                }
                !valid.not().any()
            }),
        }
    }

    /// What stands for the steps past the end of the data.
    pub fn padding(self) -> f64 {
        if matches!(self, Self::Rows(_)) { f64::NAN } else { 0.0 }
    }

    /// The column at which `row` is outside the support, and why, if it is.
    pub fn objection(self, row: &[f64]) -> Option<(usize, String)> {
        let (low, high) = self.bounds();
        let within = |value: f64| (low..=high).contains(&value);
        let column = match self {
            Self::Rows(rule) => return rule.objection(row),
            Self::LogScores => row.iter().position(|&x| !within(x)),
            Self::Reals => row.iter().position(|&x| !(within(x) || x.is_nan())),
            _ => row.iter().position(|&x| !(within(x) && x.fract() == 0.0 || x.is_nan())),
        }?;
        let wanted = match self {
            Self::LogScores => Scores::WANTED.into(),
            Self::Counts => "a count: a whole number from 0 to 2^52".into(),
            Self::Symbols(_) => format!("a symbol of this model, whose symbols are 0 to {high}"),
            _ => "a finite number within 1e150".into(),
        };
        Some((column, refusal(row[column], &wanted)))
    }
}

/// The sentence that says that `value` is not what is `wanted`.
pub fn refusal(value: f64, wanted: &str) -> String {
    let plain = value == 0.0 || (1e-16..1e16).contains(&value.abs());
    if plain { format!("{value} is not {wanted}") } else { format!("{value:e} is not {wanted}") }
}

/// A user's own table: each observation is the log-score of each state.
#[derive(Debug, Clone, Copy)]
pub struct Scores {
    pub states: usize,
}

impl Scores {
    pub const WANTED: &str = "a log-score: a number below 1e150, or minus infinity";

    pub fn valid(score: f64) -> bool {
        score <= LARGEST_VALUE
    }
}

impl Source for Scores {
    fn states(&self) -> usize {
        self.states
    }

    fn width(&self) -> usize {
        self.states
    }

    fn support(&self) -> Support<'_> {
        Support::LogScores
    }

    fn cost(&self) -> usize {
        self.states * (EXP_COST + 8)
    }

    fn log_density(&self, row: &[f64], state: usize) -> f64 {
        row[state]
    }

    fn logs(&self, _level: Level, block: &mut Block) {
        block.likelihoods.copy_from_slice(block.observations);
        block.offsets.fill(Row::ZERO);
    }
}

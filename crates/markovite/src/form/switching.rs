//! Hamilton's autoregression, whose mean switches:
//!
//! ```text
//! y_t - mean(s_t) = Σ slope_l (y_(t-l) - mean(s_(t-l))) + noise
//! ```
//!
//! An inner state is the latest state and one for each lag, as digits with the latest last. Until a
//! sequence has had so many, its first state stands in for the earlier ones.

use std::f64::consts::TAU;

use fearless_simd::Simd;
use rand_distr::{Distribution, StandardNormal};

use super::lower::{Inner, cyclic};
use crate::kernel::{self, Block, Buffer, EXP_COST, Lanes, Level, Row, Source, Support, with_simd};
use crate::sample::Generator;
use crate::{
    Emission, Error, FamilyKind, FormKind, Hmm, Regression, RegressionKind, Result, Transitions,
};

/// What differs between the states of Hamilton's autoregression. They always share their slopes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Switching {
    /// The mean alone.
    Mean,
    /// The variance too.
    MeanAndVariance,
}

impl Switching {
    /// The name that model files use.
    pub fn name(self) -> &'static str {
        if self == Self::Mean { "mean" } else { "mean-and-variance" }
    }

    /// The lags of `family`, if it suits and a model of `states` would fit in memory.
    pub(crate) fn lags(family: &FamilyKind, states: usize) -> Result<usize> {
        let FamilyKind::Regression(RegressionKind { counts: false, covariates: 0, lags, .. }) =
            *family
        else {
            let cause = "it needs an emission with lags and nothing else, such as gaussian:lags=4";
            return Err(Error::invalid("switching", cause));
        };
        let inner = (states as f64).powi(lags as i32 + 1);
        FormKind::check_size(
            &format!("a switching mean with {lags} lags"),
            states,
            inner,
            inner * states as f64,
        )?;
        Ok(lags)
    }

    pub(crate) fn check(self, emission: &Emission) -> Result<()> {
        Self::lags(&emission.kind(), emission.states())?;
        let own = Autoregression::of(emission);
        let Emission::Regression(family) = emission else { return Ok(()) };
        let unshared =
            if family.coefficients().chunks(own.width()).any(|row| row[1..] != own.slopes) {
                "slopes"
            } else if self == Self::Mean
                && own.variances.iter().any(|&variance| variance != own.variances[0])
            {
                "variances"
            } else {
                return Ok(());
            };
        Err(Error::invalid(
            unshared,
            format!("with a switching {}, the states must share them", self.name()),
        ))
    }
}

impl std::str::FromStr for Switching {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = [Self::Mean, Self::MeanAndVariance]
            .into_iter()
            .find(|all| all.name() == name.replace('_', "-"));
        found.ok_or_else(|| {
            Error::invalid("switching", format!("{name:?} is not mean or mean-and-variance"))
        })
    }
}

/// The parameters, which a model keeps as a [`Regression`] whose intercepts are the means.
#[derive(Clone)]
pub(crate) struct Autoregression {
    pub means: Vec<f64>,
    pub slopes: Vec<f64>,
    pub variances: Vec<f64>,
}

impl Autoregression {
    pub fn of(emission: &Emission) -> Self {
        let Emission::Regression(family) = emission else {
            unreachable!("a model checks its emission")
        };
        let (rows, width) = (family.coefficients(), emission.width());
        let means = rows.iter().step_by(width).copied().collect();
        Self { means, slopes: rows[1..width].into(), variances: family.variances().into() }
    }

    pub fn emission(&self) -> Result<Emission> {
        let kind = RegressionKind { lags: self.slopes.len(), ..RegressionKind::default() };
        let rows = self.means.iter().flat_map(|mean| [mean].into_iter().chain(&self.slopes));
        Ok(Regression::new(
            kind,
            rows.copied().collect(),
            self.variances.clone(),
            vec![0.0; kind.lags],
        )?
        .into())
    }

    pub fn width(&self) -> usize {
        self.slopes.len() + 1
    }

    pub fn tuples(&self) -> usize {
        self.means.len().pow(self.width() as u32)
    }

    /// The states of a tuple, from the latest back.
    pub fn digits(&self, tuple: usize) -> impl Iterator<Item = usize> + use<> {
        let states = self.means.len();
        std::iter::successors(Some(tuple), move |rest| Some(rest / states))
            .map(move |rest| rest % states)
            .take(self.width())
    }

    /// What an observation and each of its lags are multiplied by to give the noise.
    pub fn filter(&self) -> Vec<f64> {
        [1.0].into_iter().chain(self.slopes.iter().map(|slope| -slope)).collect()
    }

    /// The sums are of deviations from this.
    pub fn centre(&self) -> f64 {
        self.means.iter().sum::<f64>() / self.means.len() as f64
    }

    /// A row for each of `states`: the observation, and then its lags. The deviations from the
    /// means begin at 0.
    pub fn sample(
        &self,
        states: &[usize],
        lengths: &[usize],
        generator: &mut Generator,
        values: &mut Vec<f64>,
    ) {
        let mut states = states.iter();
        for &length in lengths {
            let (mut row, mut deviations) = (vec![f64::NAN; self.width()], vec![0.0; self.width()]);
            for &state in states.by_ref().take(length) {
                let noise: f64 = StandardNormal.sample(generator);
                let carried: f64 =
                    self.slopes.iter().zip(&deviations).map(|(slope, past)| slope * past).sum();
                deviations.rotate_right(1);
                deviations[0] =
                    (carried + self.variances[state].sqrt() * noise).clamp(-1e149, 1e149);
                row.rotate_right(1);
                row[0] = self.means[state] + deviations[0];
                values.extend_from_slice(&row);
            }
        }
    }
}

/// The likelihoods of the tuples.
struct Tuples {
    parameters: Autoregression,
    centre: f64,
    filter: Vec<f64>,
    /// For each tuple: the filtered means, 1 over the root of twice the variance, and the peak.
    terms: Vec<[f64; 3]>,
}

pub(super) fn lower(model: &Hmm) -> Inner {
    let (parameters, table) = (Autoregression::of(model.emission()), &model.table());
    let (states, count) = (model.states(), parameters.tuples());
    let onward =
        |tuple: usize| (tuple * states % count..).zip(table.row(tuple % states).iter().copied());
    let (mut start, ones) = (vec![0.0; count], (count - 1) / (states - 1).max(1));
    start.iter_mut().step_by(ones.max(1)).zip(model.start()).for_each(|(weight, &p)| *weight = p);
    let (centre, filter) = (parameters.centre(), parameters.filter());
    let term = |tuple: usize| {
        let means = parameters
            .digits(tuple)
            .zip(&filter)
            .map(|(state, by)| by * (parameters.means[state] - centre));
        let variance = parameters.variances[tuple % states];
        [means.sum(), (0.5 / variance).sqrt(), -0.5 * (TAU * variance).ln()]
    };
    let terms = (0..count).map(term).collect();
    let inner = Inner::new(model, start, Transitions::from_rows((0..count).map(onward)));
    Inner { source: Some(Box::new(Tuples { parameters, centre, filter, terms })), ..inner }
}

impl Tuples {
    /// The noise, but for the means. It is NaN where a value is missing.
    #[inline(always)]
    fn filtered<S: Simd>(&self, simd: S, step: &[Row]) -> Lanes<S> {
        let mut sum = Lanes::splat(simd, 0.0);
        for (x, &by) in step.iter().zip(&self.filter) {
            sum = (x.load(simd) - self.centre).mul_add(sum.same(by), sum);
        }
        sum
    }
}

impl Source for Tuples {
    fn states(&self) -> usize {
        self.terms.len()
    }

    fn width(&self) -> usize {
        self.filter.len()
    }

    fn support(&self) -> Support<'_> {
        Support::Reals
    }

    fn cost(&self) -> usize {
        self.states() * (EXP_COST + 4) + 8 * self.width()
    }

    fn log_density(&self, row: &[f64], tuple: usize) -> f64 {
        let Autoregression { means, variances, .. } = &self.parameters;
        let deviations =
            row.iter().zip(self.parameters.digits(tuple)).map(|(x, state)| x - means[state]);
        let noise: f64 = deviations.zip(&self.filter).map(|(deviation, by)| deviation * by).sum();
        let variance = variances[tuple % means.len()];
        if noise.is_nan() { 0.0 } else { -0.5 * (noise * noise / variance + (TAU * variance).ln()) }
    }

    fn logs(&self, level: Level, block: &mut Block) {
        with_simd!(level, simd => {
            for (step, logs, offset) in block.steps() {
                let filtered = self.filtered(simd, step);
                let seen = filtered.eq(filtered);
                for (log, &[mean, scale, peak]) in logs.iter_mut().zip(&self.terms) {
                    let z = (filtered - mean) * scale;
                    log.store(seen.keep((z.same(peak) - z * z).max(z.same(-1e305))));
                }
                offset.store(filtered.same(0.0));
            }
        });
    }

    /// For each tuple, its weight and its weighted values; then for each state, the weighted
    /// products of the values.
    fn sums(&self) -> usize {
        self.states() * (self.width() + 1) + self.parameters.means.len() * self.width().pow(2)
    }

    fn accumulate(&self, level: Level, observations: &[Row], posteriors: &[Row], sums: &mut [f64]) {
        let (states, width, steps) =
            (self.parameters.means.len(), self.width(), posteriors.len() / self.states());
        let [mut features, mut values, mut latest, mut weighted] =
            [width + 1, width, states, states * width].map(|each| Buffer::of_rows(steps * each));
        let (features, values, latest, weighted) =
            (features.rows_mut(), values.rows_mut(), latest.rows_mut(), weighted.rows_mut());
        cyclic(states, self.states()).fold_rows(level, posteriors, latest);
        with_simd!(level, simd => {
            for (index, step) in observations.chunks_exact(width).enumerate() {
                let filtered = self.filtered(simd, step);
                let seen = filtered.eq(filtered);
                features[index * (width + 1)].store(seen.keep(filtered.same(1.0)));
                for (lag, x) in step.iter().enumerate() {
                    let x = seen.keep(x.load(simd) - self.centre);
                    features[index * (width + 1) + 1 + lag].store(x);
                    values[index * width + lag].store(x);
                    for at in index * states..(index + 1) * states {
                        weighted[at * width + lag].store(x * latest[at].load(simd));
                    }
                }
            }
        });
        let (firsts, seconds) = sums.split_at_mut(self.states() * (width + 1));
        kernel::add_products(level, (posteriors, self.states()), (features, width + 1), firsts);
        kernel::add_products(level, (weighted, states * width), (values, width), seconds);
    }
}

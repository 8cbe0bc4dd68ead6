//! A regression's likelihoods and sums for blocks.

use std::f64::consts::TAU;

use fearless_simd::Simd;

use super::{LARGEST_LOG, Regression};
use crate::emission::law::special::{log_factorial, log_factorials};
use crate::kernel::{self, Block, Buffer, Lanes, Level, Mask, Row, Source, Support, with_simd};

/// One step of every lane. Where it says nothing, its numbers are harmless.
struct Step<S: Simd> {
    seen: Mask<S, 2>,
    y: Lanes<S>,
    exposure: Lanes<S>,
}

impl Regression {
    /// How many products of two features there are: the lower triangle, row by row.
    pub(super) fn products(&self) -> usize {
        self.kind.features() * (self.kind.features() + 1) / 2
    }

    /// Reads a step, and writes its features: 1, and each regressor less its centre.
    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, step: &[Row], features: &mut [Row]) -> Step<S> {
        let (y, one) = (step[0].load(simd), Lanes::splat(simd, 1.0));
        let exposure = if self.kind.exposure { step[1].load(simd) } else { one };
        let mut seen = y.eq(y) & exposure.gt(y.same(0.0));
        features[0].store(one);
        for ((feature, x), &centre) in
            features[1..].iter_mut().zip(&step[self.kind.first_regressor()..]).zip(self.centres())
        {
            let x = x.load(simd);
            feature.store(x.eq(x).keep(x - centre));
            seen = seen & x.eq(x);
        }
        Step { seen, y: seen.keep(y), exposure: seen.select(exposure, one) }
    }

    /// A Gaussian's mean, or the logarithm of a Poisson's rate.
    #[inline(always)]
    fn predict<S: Simd>(&self, simd: S, own: &[f64], features: &[Row]) -> Lanes<S> {
        let mut sum = Lanes::splat(simd, own[0]);
        for (feature, &slope) in features[1..].iter().zip(&own[1..]) {
            sum = feature.load(simd).mul_add(sum.same(slope), sum);
        }
        let limit = if self.kind.counts { LARGEST_LOG } else { 1e152 };
        sum.max(sum.same(-limit)).min(sum.same(limit))
    }
}

impl Source for Regression {
    fn states(&self) -> usize {
        self.centred.len() / self.kind.features()
    }

    fn width(&self) -> usize {
        self.kind.width()
    }

    fn support(&self) -> Support<'_> {
        Support::Rows(&self.kind)
    }

    fn cost(&self) -> usize {
        let link = if self.kind.counts { kernel::EXP_COST } else { 0 };
        self.states() * (kernel::EXP_COST + link + self.kind.features() + self.products() / 2)
            + 8 * self.width()
    }

    fn log_density(&self, row: &[f64], state: usize) -> f64 {
        let (y, mean) = (row[0], self.expected(state, row));
        match self.variances.get(state) {
            _ if y.is_nan() || mean.is_nan() => 0.0,
            Some(variance) => -0.5 * ((y - mean) * (y - mean) / variance + (TAU * variance).ln()),
            None if y == 0.0 => -mean,
            None => y * mean.ln() - mean - log_factorial(y),
        }
    }

    fn logs(&self, level: Level, block: &mut Block) {
        let mut scratch = Buffer::of_rows(self.kind.features());
        let features = scratch.rows_mut();
        with_simd!(level, simd => {
            for (step, logs, offset) in block.steps() {
                let Step { seen, y, exposure } = self.read(simd, step, features);
                let states = logs.iter_mut().zip(self.centred.chunks_exact(features.len()));
                if self.kind.counts {
                    for (log, own) in states {
                        let log_rate = self.predict(simd, own, features);
                        log.store(seen.keep(y * log_rate - exposure * log_rate.exp()));
                    }
                    let scaled = if self.kind.exposure { y * exposure.ln() } else { y.same(0.0) };
                    offset.store(scaled - log_factorials(y));
                } else {
                    for ((log, own), &[scale, peak]) in states.zip(&self.scales) {
                        let z = (y - self.predict(simd, own, features)) * scale;
                        log.store(seen.keep(y.same(peak) - z * z));
                    }
                    offset.store(y.same(0.0));
                }
            }
        });
    }

    /// With w a state's weight, e its residual and z the features: each state's sums of w z zᵀ, times
    /// a Poisson's mean; then each one's of w e z; then each one's of w e², or of w times a count.
    fn sums(&self) -> usize {
        self.states() * (self.products() + self.kind.features() + 1)
    }

    fn accumulate(&self, level: Level, observations: &[Row], posteriors: &[Row], sums: &mut [f64]) {
        let (states, count, size) = (self.states(), self.kind.features(), self.products());
        let steps = posteriors.len() / states;
        let mut scratch = Buffer::of_rows(steps * (count + size + 3 * states));
        let (features, rest) = scratch.rows_mut().split_at_mut(steps * count);
        let (products, rest) = rest.split_at_mut(steps * size);
        let (weights, rest) = rest.split_at_mut(steps * states);
        let (residuals, squares) = rest.split_at_mut(steps * states);
        with_simd!(level, simd => {
            for (index, step) in observations.chunks_exact(self.width()).enumerate() {
                let features = &mut features[index * count..][..count];
                let Step { seen, y, exposure } = self.read(simd, step, features);
                let mut products = products[index * size..].iter_mut();
                for (i, first) in features.iter().enumerate() {
                    for (second, product) in features[..=i].iter().zip(&mut products) {
                        product.store(first.load(simd) * second.load(simd));
                    }
                }
                for (own, at) in self.centred.chunks_exact(count).zip(index * states..) {
                    let (weight, mut mean) = (seen.keep(posteriors[at].load(simd)), self.predict(simd, own, features));
                    if self.kind.counts {
                        mean = exposure * mean.exp();
                    }
                    let weighted = weight * (y - mean);
                    weights[at].store(if self.kind.counts { weight * mean } else { weight });
                    residuals[at].store(weighted);
                    squares[at].store(if self.kind.counts { weight * y } else { weighted * (y - mean) });
                }
            }
        });
        let (curvatures, rest) = sums.split_at_mut(states * size);
        let (slopes, last) = rest.split_at_mut(states * count);
        kernel::add_products(level, (weights, states), (products, size), curvatures);
        kernel::add_products(level, (residuals, states), (features, count), slopes);
        kernel::add_columns(level, squares, last);
    }
}

//! A chain whose transitions follow covariates, as a fixed chain over moves.
//!
//! The first inner states serve a sequence's first step. Each other is a move, whose likelihood is
//! its probability at that step times its target's emission; the inner transitions only join moves
//! that fit together. So the posteriors of the moves come to [`Source::accumulate`] like any others.

use fearless_simd::Simd;

use super::covariates::{Covariates, Layout, targets};
use super::lower::Inner;
use super::repeated::Repeated;
use crate::check::LARGEST_VALUE;
use crate::kernel::{
    self, Block, Buffer, EXP_COST, Lanes, Level, Row, RowRule, Source, Support, refusal, with_simd,
};
use crate::{Hmm, Transitions};

/// About 2^-480, to which the kernels would raise a smaller probability anyway.
const LEAST_LOG: f64 = -333.0;

struct Driven {
    emitted: Repeated,
    covariates: Covariates,
    states: usize,
    /// At the centres, and their logarithms.
    moves: Vec<f64>,
    logs: Vec<f64>,
}

pub(super) fn lower(model: &Hmm, covariates: &Covariates) -> Inner {
    let (states, moves) = (model.states(), model.transitions().to_dense());
    let onward = |inner: usize| {
        let own = (inner % states * states..).take(states);
        own.map(|arc| (states + arc, f64::from(moves[arc] > 0.0)))
    };
    let transitions = Transitions::from_rows((0..states + moves.len()).map(onward));
    let inner = Inner::new(model, model.start().into(), transitions);
    let emitted = Repeated::new(model, inner.transitions.states());
    let (covariates, logs) = (covariates.clone(), kernel::logarithms(&moves));
    Inner { source: Some(Box::new(Driven { emitted, covariates, states, moves, logs })), ..inner }
}

impl Driven {
    fn layout(&self) -> Layout {
        Layout::new(self.states, self.covariates.names.len())
    }

    /// A block's observations without the covariates, and its features: 1, then each covariate
    /// less its centre.
    fn split(&self, level: Level, observations: &[Row]) -> (Buffer, Buffer) {
        let (own, features) = (self.emitted.width(), self.layout().features);
        let steps = observations.chunks_exact(self.width());
        let (mut emitted, mut centred) =
            (Buffer::of_rows(steps.len() * own), Buffer::of_rows(steps.len() * features));
        let outputs = emitted
            .rows_mut()
            .chunks_exact_mut(own)
            .zip(centred.rows_mut().chunks_exact_mut(features));
        with_simd!(level, simd => {
            for (all, (emitted, centred)) in steps.zip(outputs) {
                for (out, row) in emitted.iter_mut().zip(all) {
                    out.store(row.load(simd));
                }
                centred[0].store(Lanes::splat(simd, 1.0));
                for ((out, row), &centre) in centred[1..].iter_mut().zip(&all[own..]).zip(&self.covariates.centres) {
                    let x = row.load(simd);
                    out.store(x.eq(x).keep(x - centre));
                }
            }
        });
        (emitted, centred)
    }

    /// Writes the log-odds of the moves out of `from`, less the largest, and then their odds.
    /// Returns the sum of those.
    #[inline(always)]
    fn odds<S: Simd>(&self, simd: S, from: usize, features: &[Row], out: &mut [Row]) -> Lanes<S> {
        let ((logs, odds), count) = (out.split_at_mut(self.states), features.len() - 1);
        let mut largest = Lanes::splat(simd, f64::MIN);
        for (out, arc) in logs.iter_mut().zip(from * self.states..) {
            let mut log = largest.same(self.logs[arc]);
            for (z, &slope) in
                features[1..].iter().zip(&self.covariates.coefficients[arc * count..])
            {
                log = z.load(simd).mul_add(log.same(slope), log);
            }
            largest = largest.max(log);
            out.store(log);
        }
        let mut total = largest.same(0.0);
        for (log, odds) in logs.iter_mut().zip(odds) {
            let relative = log.load(simd) - largest;
            let possible = relative.gt(total.same(f64::NEG_INFINITY));
            let value = possible.keep(relative.max(total.same(LEAST_LOG)).exp());
            log.store(relative);
            odds.store(value);
            total = total + value;
        }
        total
    }

    fn fill(&self, level: Level, block: &mut Block, scaled: bool) {
        let (emitted, features) = self.split(level, block.observations);
        let own = &mut Block {
            observations: emitted.rows(),
            likelihoods: block.likelihoods,
            offsets: block.offsets,
        };
        if scaled {
            self.emitted.scaled(level, own)
        } else {
            self.emitted.relative_logs(level, own)
        }
        let (n, mut scratch) = (self.states, Buffer::of_rows(2 * self.states));
        let steps = block.likelihoods.chunks_exact_mut(self.states());
        with_simd!(level, simd => {
            let scratch = scratch.rows_mut();
            for (rows, features) in steps.zip(features.rows().chunks_exact(self.layout().features)) {
                for (from, rows) in rows[n..].chunks_exact_mut(n).enumerate() {
                    let total = self.odds(simd, from, features, scratch);
                    let shared = if scaled { total.same(1.0) / total } else { total.ln() };
                    for (row, own) in rows.iter_mut().zip(&scratch[if scaled { n } else { 0 }..]) {
                        let (emission, own) = (row.load(simd), own.load(simd));
                        row.store(if scaled { emission * (own * shared) } else { emission + (own - shared) });
                    }
                }
            }
        });
        if scaled {
            kernel::raise_likelihoods(level, block.likelihoods);
        }
    }
}

impl Source for Driven {
    fn states(&self) -> usize {
        self.emitted.states()
    }

    fn width(&self) -> usize {
        self.emitted.width() + self.covariates.names.len()
    }

    fn support(&self) -> Support<'_> {
        Support::Rows(self)
    }

    fn cost(&self) -> usize {
        self.emitted.cost() + self.moves.len() * (EXP_COST + 8 + self.covariates.names.len())
    }

    fn log_density(&self, row: &[f64], state: usize) -> f64 {
        let ((own, values), n) = (row.split_at(self.emitted.width()), self.states);
        let moved = |from: usize| {
            self.covariates.log_row(from, &self.moves[from * n..][..n], values)[state % n]
        };
        self.emitted.log_density(own, state) + (state / n).checked_sub(1).map_or(0.0, moved)
    }

    fn logs(&self, level: Level, block: &mut Block) {
        self.fill(level, block, false);
    }

    fn scaled(&self, level: Level, block: &mut Block) {
        self.fill(level, block, true);
    }

    fn sums(&self) -> usize {
        self.emitted.sums() + self.states * self.layout().len()
    }

    fn accumulate(&self, level: Level, observations: &[Row], posteriors: &[Row], sums: &mut [f64]) {
        let ((emitted, centred), (own, sums)) =
            (self.split(level, observations), sums.split_at_mut(self.emitted.sums()));
        self.emitted.accumulate(level, emitted.rows(), posteriors, own);
        let (n, steps) = (self.states, posteriors.len() / self.states());
        let layout @ Layout { features, parameters } = self.layout();
        let [mut moves, mut expected, mut weighted] =
            [n - 1, parameters, parameters].map(|width| Buffer::of_rows(steps * width));
        let (mut scratch, centred) = (Buffer::of_rows(2 * n), centred.rows());
        for (from, sums) in sums.chunks_exact_mut(layout.len()).enumerate() {
            let others = targets(from, &self.moves[from * n..][..n]);
            let (moves, expected, weighted) =
                (moves.rows_mut(), expected.rows_mut(), weighted.rows_mut());
            with_simd!(level, simd => {
                let (scratch, mut at) = (scratch.rows_mut(), 0);
                for (all, z) in posteriors.chunks_exact(self.states()).zip(centred.chunks_exact(features)) {
                    let (taken, total) = (&all[(from + 1) * n..][..n], self.odds(simd, from, z, scratch));
                    let (mut here, inverse) = (total.same(0.0), total.same(1.0) / total);
                    for row in taken {
                        here = here + row.load(simd);
                    }
                    for to in others.clone() {
                        moves[at].store(taken[to].load(simd));
                        let chance = scratch[n + to].load(simd) * inverse;
                        for (cell, z) in (at * features..).zip(z) {
                            expected[cell].store(chance * z.load(simd));
                            weighted[cell].store(chance * z.load(simd) * here);
                        }
                        at += 1;
                    }
                }
            });
            let [first, second, third] = layout.parts();
            kernel::add_products(level, (moves, n - 1), (centred, features), &mut sums[first]);
            kernel::add_products(
                level,
                (weighted, parameters),
                (centred, features),
                &mut sums[second],
            );
            kernel::add_products(
                level,
                (weighted, parameters),
                (expected, parameters),
                &mut sums[third],
            );
        }
    }
}

/// A covariate may be missing only where the whole row is, and is then taken at its centre.
impl RowRule for Driven {
    fn allows(&self, level: Level, observations: &[Row]) -> bool {
        let known = with_simd!(level, simd => {
            let zero = Lanes::splat(simd, 0.0);
            let mut faulty = zero.gt(zero);
            for step in observations.chunks_exact(self.width()) {
                let mut present = zero.gt(zero);
                for row in step {
                    present = present | row.load(simd).eq(row.load(simd));
                }
                for row in &step[self.emitted.width()..] {
                    faulty = faulty | (present & Support::Reals.holds(row.load(simd)).not());
                }
            }
            !faulty.any()
        });
        known && self.emitted.support().allows(level, self.split(level, observations).0.rows())
    }

    fn objection(&self, row: &[f64]) -> Option<(usize, String)> {
        let (own, present) = (self.emitted.width(), row.iter().any(|x| !x.is_nan()));
        self.emitted.support().objection(&row[..own]).or_else(|| {
            let column = (own..row.len())
                .find(|&at| present && !(-LARGEST_VALUE..=LARGEST_VALUE).contains(&row[at]))?;
            Some(match row[column] {
                missing if missing.is_nan() => {
                    (column, "a covariate cannot be missing; fill it in".into())
                }
                value => (column, refusal(value, "a finite number within 1e150")),
            })
        })
    }
}

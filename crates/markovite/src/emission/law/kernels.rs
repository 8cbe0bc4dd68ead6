//! A [`Univariate`]'s likelihoods and sums for blocks.
//!
//! The law is shown only values that it describes; missing ones and extra zeros are put right
//! afterwards. Small counts out of one fixed amount skip the law altogether: their log-likelihoods
//! come from a table, and the E-step only tallies them.

use fearless_simd::Simd;

use super::counts::{by_count, by_lane, counts_block};
use super::rising::Rising;
use super::{Amount, Univariate};
use crate::Engine;
use crate::check::LARGEST_VALUE;
use crate::kernel::{
    self, Block, Buffer, Lanes, Level, Mask, Row, RowRule, Source, Support, with_simd,
};

/// The weights of a state's steps, and the means of its law's terms.
pub(super) struct Totals {
    /// Of the steps that the law itself explains.
    pub weight: f64,
    /// Of the extra zeros.
    pub zeros: f64,
    pub means: Vec<f64>,
}

impl Univariate {
    /// How many counts, from 0, are in the table.
    pub(super) fn tabulated(&self) -> usize {
        let facts = self.kind.facts();
        match self.kind.fixed.filter(|_| facts.support.is_whole() && !self.kind.law.is_own()) {
            None => 0,
            Some(trials) if facts.amount == Amount::Trials => self.reach.min(trials as usize + 1),
            Some(_) => self.reach.min(facts.support.bounds().1 as usize + 1),
        }
    }

    fn is_in_table(&self, level: Level, observations: &[Row]) -> bool {
        let size = self.tabulated();
        size > 0
            && with_simd!(level, simd => {
                let size = Lanes::splat(simd, size as f64);
                let mut beyond = size.gt(size);
                for x in observations {
                    beyond = beyond | x.load(simd).ge(size);
                }
                !beyond.any()
            })
    }

    /// A row of log-likelihoods for each count, and one for a missing count.
    fn table(&self) -> &[f64] {
        self.table.get_or_init(|| {
            let (counts, states) = (counts_block(0..self.tabulated()), self.states());
            let mut logs = vec![Row::ZERO; counts.len() * states];
            self.computed_logs(Engine::default().level, &counts, &mut logs);
            by_count(&logs, states, self.tabulated() + 1)
        })
    }

    /// A step's value and amount; where it says anything; and where the law describes it.
    #[inline(always)]
    pub(super) fn sort<S: Simd>(
        &self,
        simd: S,
        step: &[Row],
        least: f64,
    ) -> ([Lanes<S>; 2], Mask<S, 2>, Mask<S, 2>) {
        let x = step[0].load(simd);
        let amount = match self.kind.fixed {
            Some(amount) => x.same(amount),
            None => step[1].load(simd),
        };
        let seen = x.eq(x) & amount.gt(x.same(0.0));
        ([x, amount], seen, seen & x.ge(x.same(least)))
    }

    /// Fills in the law's inputs, and says whether they need no putting right.
    fn prepare(&self, level: Level, observations: &[Row], inputs: &mut [Row]) -> bool {
        let least = self.kind.least();
        let harmless = if self.kind.facts().support.is_whole() { 0.0 } else { 0.5 };
        with_simd!(level, simd => {
            let one = Lanes::splat(simd, 1.0);
            let mut all = one.eq(one);
            for (step, input) in observations.chunks_exact(self.width()).zip(inputs.chunks_exact_mut(2)) {
                let ([x, amount], _, own) = self.sort(simd, step, least);
                input[0].store(own.select(x, x.same(harmless)));
                input[1].store(own.select(amount, one));
                all = all & own;
            }
            !(self.kind.inflated || all.not().any())
        })
    }

    fn computed_logs(&self, level: Level, observations: &[Row], logs: &mut [Row]) {
        let mut inputs = Buffer::of_rows(2 * logs.len() / self.states());
        let plain = self.prepare(level, observations, inputs.rows_mut());
        self.kind.law.logs(level, &self.constants, inputs.rows(), logs);
        self.risings.iter().for_each(|rising| rising.add_logs(level, inputs.rows(), logs));
        if plain {
            return;
        }
        let least = self.kind.least();
        with_simd!(level, simd => {
            for (step, logs) in observations.chunks_exact(self.width()).zip(logs.chunks_exact_mut(self.states())) {
                let ([x, _], seen, own) = self.sort(simd, step, least);
                for (row, &[log_zero, log_rest]) in logs.iter_mut().zip(&self.log_shares) {
                    row.store(seen.keep(own.select(row.load(simd) + log_rest, x.same(log_zero))));
                }
            }
        });
        self.mend_zeros(level, observations, inputs.rows(), logs);
    }

    fn add_computed(
        &self,
        level: Level,
        observations: &[Row],
        posteriors: &[Row],
        sums: &mut [f64],
    ) {
        let (states, least) = (self.states(), self.kind.least());
        let (weights, rest) = sums.split_at_mut(states);
        let (zeros, terms) = rest.split_at_mut(states);
        let mut scratch = Buffer::of_rows(2 * posteriors.len() + 2 * posteriors.len() / states);
        let (kept, rest) = scratch.rows_mut().split_at_mut(posteriors.len());
        let (extra, inputs) = rest.split_at_mut(posteriors.len());
        let mut own_weights = posteriors;
        if !self.prepare(level, observations, inputs) {
            with_simd!(level, simd => {
                for (step, first) in observations.chunks_exact(self.width()).zip((0..).step_by(states)) {
                    let (_, seen, own) = self.sort(simd, step, least);
                    for at in first..first + states {
                        let weight = seen.keep(posteriors[at].load(simd));
                        kept[at].store(own.keep(weight));
                        extra[at].store(own.not().keep(weight));
                    }
                }
            });
            kernel::add_columns(level, extra, zeros);
            self.share_zeros(level, observations, inputs, kept, zeros);
            own_weights = kept;
        }
        kernel::add_columns(level, own_weights, weights);
        let (terms, mut rest) = terms.split_at_mut(states * self.kind.law.terms());
        self.kind.law.accumulate(level, &self.constants, inputs, own_weights, terms);
        for rising in &self.risings {
            rising.accumulate(
                level,
                inputs,
                own_weights,
                rest.split_off_mut(..rising.sums()).unwrap_or_default(),
            );
        }
    }

    /// How many of the sums come before the tallies.
    pub(super) fn computed_sums(&self) -> usize {
        self.states() * (2 + self.kind.law.terms())
            + self.risings.iter().map(Rising::sums).sum::<usize>()
    }

    /// The E-step's `sums`, with the tallies of counts turned into terms.
    pub(super) fn settled(&self, level: Level, sums: &[f64]) -> Vec<f64> {
        let (states, (computed, tallies)) = (self.states(), sums.split_at(self.computed_sums()));
        let mut computed = computed.to_vec();
        self.add_tallies(level, 0, &tallies[..self.tabulated() * states], &mut computed);
        computed
    }

    /// Adds the terms of the counts from `first` on, which have these `tallies`, to `sums`.
    pub(super) fn add_tallies(
        &self,
        level: Level,
        first: usize,
        tallies: &[f64],
        sums: &mut [f64],
    ) {
        let (states, weights) = (self.states(), by_lane(tallies, self.states()));
        if !weights.is_empty() {
            let counts = counts_block(first..first + tallies.len() / states);
            self.add_computed(level, &counts[..weights.len() / states], &weights, sums);
        }
    }

    pub(super) fn totals(&self, settled: &[f64], state: usize) -> Totals {
        let (states, each) = (self.states(), self.kind.law.terms());
        let (mut means, mut first) =
            (settled[2 * states + state * each..][..each].to_vec(), states * (2 + each));
        for rising in &self.risings {
            means.extend(rising.derivatives(&settled[first..], state));
            first += rising.sums();
        }
        means.iter_mut().for_each(|sum| *sum /= settled[state]);
        Totals { weight: settled[state], zeros: settled[states + state], means }
    }

    /// Whether `sums` are only tallies, and so would be the same under any parameters.
    pub(super) fn are_tallies(&self, sums: &[f64]) -> bool {
        self.tabulated() > 0 && sums[..2 * self.states()].iter().all(|&weight| weight == 0.0)
    }
}

// A user's law can fail, and only a support can tell the kernels so.
impl RowRule for Univariate {
    fn allows(&self, level: Level, observations: &[Row]) -> bool {
        if !self.kind.allows(level, observations) {
            return false;
        }
        let mut inputs = Buffer::of_rows(2 * observations.len());
        let mut logs = Buffer::of_rows(observations.len() * self.states());
        self.prepare(level, observations, inputs.rows_mut());
        self.kind.law.logs(level, &self.constants, inputs.rows(), logs.rows_mut());
        let of_steps = observations.iter().zip(logs.rows().chunks_exact(self.states()));
        let mut pairs =
            of_steps.flat_map(|(x, logs)| logs.iter().flat_map(|row| x.0.iter().zip(&row.0)));
        pairs.all(|(&x, &log)| log <= LARGEST_VALUE || x.is_nan() || x < self.kind.least())
    }

    fn objection(&self, row: &[f64]) -> Option<(usize, String)> {
        self.kind.objection(row).or_else(|| {
            let own = (row[0] >= self.kind.least()).then_some(&self.constants)?;
            let mut logs = own.iter().map(|p| (self.kind.law.log_density(row[0], 1.0, p), p));
            let (log, p) = logs.find(|(log, _)| log.is_nan() || *log > LARGEST_VALUE)?;
            let name = self.kind.facts().name;
            Some((
                0,
                format!("{name}'s log-density is {log} at {}, with the parameters {p:?}", row[0]),
            ))
        })
    }
}

impl Source for Univariate {
    fn states(&self) -> usize {
        self.constants.len()
    }

    fn width(&self) -> usize {
        self.kind.width()
    }

    fn support(&self) -> Support<'_> {
        Support::Rows(if self.kind.law.is_own() { self } else { &self.kind })
    }

    fn cost(&self) -> usize {
        let each = if self.tabulated() > 0 { 4 } else { self.kind.facts().cost };
        self.states() * (kernel::EXP_COST + each) + 24
    }

    fn log_density(&self, row: &[f64], state: usize) -> f64 {
        let (x, amount, [log_zero, log_rest]) = (row[0], self.amount(row), self.log_shares[state]);
        if x.is_nan() || amount == 0.0 {
            return 0.0;
        }
        if x < self.kind.least() {
            return log_zero;
        }
        let log = log_rest + self.kind.law.log_density(x, amount, self.own(state));
        if x == 0.0 && log_zero > f64::NEG_INFINITY {
            (log.exp() + log_zero.exp()).ln()
        } else {
            log
        }
    }

    fn logs(&self, level: Level, block: &mut Block) {
        if self.is_in_table(level, block.observations) {
            kernel::look_up_rows(level, self.table(), block.observations, block.likelihoods);
        } else {
            self.computed_logs(level, block.observations, block.likelihoods);
        }
        block.offsets.fill(Row::ZERO);
    }

    /// For each state its law's weight; then for each its extra zeros; then each one's terms; then
    /// the sums of each rising term; then the tallies, laid out like the table.
    fn sums(&self) -> usize {
        self.computed_sums() + (self.tabulated() + 1) * self.states()
    }

    fn accumulate(&self, level: Level, observations: &[Row], posteriors: &[Row], sums: &mut [f64]) {
        let (computed, tallies) = sums.split_at_mut(self.computed_sums());
        if self.is_in_table(level, observations) {
            kernel::tally_rows(level, observations, posteriors, tallies);
        } else {
            self.add_computed(level, observations, posteriors, computed);
        }
    }
}

//! The forward or the backward recursion, which never loses a state.
//!
//! A step weighs the message by the likelihoods and sends it through the transitions. It is first
//! tried in plain numbers, where whatever is too small is raised to [`FLOOR`]. If each entry of the
//! new message is then zero or at least [`TRUSTED`], the raises cannot have mattered. Otherwise
//! the step is redone from the same message with an exponent for each state, and messages are kept
//! as logarithms until they are in range again. So a message is always exact to rounding.

use std::f64::consts::LN_2;
use std::mem::swap;
use std::sync::Arc;

use fearless_simd::{Level, Simd};

use super::{NOWHERE, Operator, Step, exponentiate, flat, flat_mut, normalise, padded};
use crate::kernel::{Lanes, Row, power_of_two, with_simd};
use crate::sum::Sum;
use crate::weights::Weights;

pub(super) const FLOOR: f64 = power_of_two(-480);
pub(super) const TRUSTED: f64 = power_of_two(-400);
pub(super) const LOG_TRUSTED: f64 = -400.0 * LN_2;
/// A product below this may be nothing but a raise, and its state's probability is given as zero.
const NEGLIGIBLE: f64 = power_of_two(-460);
/// With a sum of products this large, those probabilities are too small to matter.
const LEAST_SUM: f64 = power_of_two(-60);

/// A weight for each state.
#[derive(Debug, Clone)]
pub struct Message {
    pub rows: Vec<Row>,
    pub in_logs: bool,
}

impl Message {
    pub fn write_logs(&self, level: Level, out: &mut [Row]) {
        if self.in_logs {
            return out.copy_from_slice(&self.rows);
        }
        with_simd!(level, simd => {
            for (plain, out) in self.rows.iter().zip(out) {
                let plain = plain.load(simd);
                out.store(plain.gt(plain.same(0.0)).select(plain.ln(), plain.same(NOWHERE)));
            }
        });
    }

    /// Goes back to plain numbers if all are in range.
    fn settle(&mut self, level: Level) {
        let in_range = |&log: &f64| log >= LOG_TRUSTED || log == NOWHERE;
        self.in_logs = !flat(&self.rows).iter().all(in_range);
        if !self.in_logs {
            with_simd!(level, simd => {
                for row in &mut self.rows {
                    let log = row.load(simd);
                    row.store(log.gt(log.same(NOWHERE)).keep(log.max(log.same(LOG_TRUSTED)).exp()));
                }
            });
        }
    }
}

#[derive(Debug, Clone)]
pub struct Sweep {
    pub level: Level,
    operator: Arc<Operator>,
    /// For the next step. Its weights leave out the likelihood of the steps so far.
    pub message: Message,
    /// The last step's message, its likelihoods, and their product as probabilities.
    before: Message,
    logs: Vec<Row>,
    pub posterior: Vec<Row>,
    /// What that product was divided by: a factor, and the logarithm of another.
    divisor: (f64, f64),
    /// Whether the last step was in plain numbers, so that the posterior's zeros did not matter.
    pub was_plain: bool,
    next: Message,
    scratch: [Vec<Row>; 2],
    /// The likelihood so far is e^`total` x `product`, which spares a logarithm at each step.
    total: Sum,
    product: f64,
}

impl Sweep {
    /// A sweep that begins with `weights`, or else with all ones.
    pub fn new(operator: Operator, weights: Option<&Weights>, level: Level) -> Self {
        let rows = vec![Row::ZERO; operator.rows()];
        let message = Message { rows: rows.clone(), in_logs: false };
        let mut sweep = Self {
            level,
            operator: Arc::new(operator),
            before: message.clone(),
            next: message.clone(),
            message,
            logs: rows.clone(),
            divisor: (1.0, 0.0),
            was_plain: true,
            scratch: [rows.clone(), rows.clone()],
            posterior: rows,
            total: Sum::default(),
            product: 1.0,
        };
        sweep.restart(weights);
        sweep
    }

    pub fn states(&self) -> usize {
        self.operator.states
    }

    pub fn restart(&mut self, weights: Option<&Weights>) {
        match weights {
            None => self.resume(&vec![1.0; self.states()], false, 0.0),
            Some(weights) if Self::in_range(weights.plain()) => {
                self.resume(weights.plain(), false, 0.0)
            }
            Some(weights) => self.resume(weights.logs(), true, 0.0),
        }
    }

    /// Whether plain `weights` are fit to be a message.
    pub fn in_range(weights: &[f64]) -> bool {
        weights.iter().all(|&weight| weight == 0.0 || (TRUSTED / 2.0..=2.0).contains(&weight))
    }

    /// Goes on from a message, which is in range unless it is in logarithms.
    pub fn resume(&mut self, message: &[f64], in_logs: bool, log_likelihood: f64) {
        let rows = padded(message, if in_logs { NOWHERE } else { 0.0 });
        self.message = Message { rows, in_logs };
        self.set_log_likelihood(log_likelihood);
    }

    pub fn set_log_likelihood(&mut self, log_likelihood: f64) {
        (self.total, self.product) = (Sum::default(), 1.0);
        self.total.add(log_likelihood);
    }

    /// The message, as the start of what follows.
    pub fn weights(&self) -> Weights {
        let message = flat(&self.message.rows)[..self.states()].to_vec();
        if self.message.in_logs {
            Weights::from_logs(message)
        } else {
            Weights::from_probabilities(message)
        }
    }

    pub fn log_likelihood(&self) -> f64 {
        self.total.value() + self.product.ln()
    }

    /// Takes a step. If no state allows it, this returns false and changes nothing.
    #[inline]
    pub fn step(&mut self, step: Step) -> bool {
        let plain = !self.message.in_logs && self.try_plain(step);
        if !plain && !self.try_wide(step.logs) {
            return false;
        }
        self.was_plain = plain;
        self.total.add(step.offset + self.divisor.1);
        self.product *= self.divisor.0;
        if !(TRUSTED..=1.0 / TRUSTED).contains(&self.product) {
            self.total.add(std::mem::replace(&mut self.product, 1.0).ln());
        }
        true
    }

    #[inline]
    fn try_plain(&mut self, step: Step) -> bool {
        with_simd!(self.level, simd => match self.posterior.len() {
            // Knowing this, the compiler drops the loops.
            1 => self.plain_step(simd, 1, step),
            rows => self.plain_step(simd, rows, step),
        })
    }

    #[inline(always)]
    fn plain_step<S: Simd>(&mut self, simd: S, rows: usize, step: Step) -> bool {
        let Self { operator, message, next, scratch: [products, _], .. } = self;
        let (message, next) = (&mut message.rows[..rows], &mut next.rows[..rows]);
        let (products, plain, logs) =
            (&mut products[..rows], &step.plain[..rows], &step.logs[..rows]);
        let (before, posterior, kept) =
            (&mut self.before.rows[..rows], &mut self.posterior[..rows], &mut self.logs[..rows]);
        let zero = Lanes::splat(simd, 0.0);
        let (mut sum, mut arrived, mut doubtful) = (zero, zero, zero.gt(zero));
        for row in 0..rows {
            // Neither factor is small enough for the product to vanish.
            let product = message[row].load(simd) * plain[row].load(simd);
            products[row].store(product.gt(zero).keep(product.max(zero.same(FLOOR))));
            sum = if row == 0 { product } else { sum + product };
        }
        let sum = sum.sum();
        let inverse = sum.recip();
        for (row, next) in next.iter_mut().enumerate() {
            arrived = operator.sum(simd, &operator.plain, products, row);
            doubtful = doubtful | (arrived.gt(zero) & zero.same(TRUSTED).gt(arrived));
            next.store(arrived);
        }
        if sum < LEAST_SUM || doubtful.any() {
            return false;
        }
        for row in 0..rows {
            before[row].store(message[row].load(simd));
            message[row]
                .store(if row + 1 == rows { arrived } else { next[row].load(simd) } * inverse);
            let product = products[row].load(simd);
            posterior[row].store(product.gt(zero.same(NEGLIGIBLE)).keep(product) * inverse);
            kept[row].store(logs[row].load(simd));
        }
        (self.before.in_logs, self.divisor) = (false, (sum, 0.0));
        true
    }

    #[inline(never)]
    fn try_wide(&mut self, logs: &[Row]) -> bool {
        let Self { level, next, posterior, scratch: [mantissas, exponents], .. } = self;
        self.message.write_logs(*level, &mut next.rows);
        let divisor = with_simd!(*level, simd => {
            let (mut top, mut sum) = (Lanes::splat(simd, NOWHERE), Lanes::splat(simd, 0.0));
            for (weight, log) in next.rows.iter_mut().zip(logs) {
                weight.store(weight.load(simd) + log.load(simd));
                top = top.max(weight.load(simd));
            }
            let top = top.largest();
            if top == NOWHERE {
                return None;
            }
            for (row, log) in next.rows.iter().enumerate() {
                let (mantissa, exponent) = (log.load(simd) - top).exp_split();
                mantissas[row].store(mantissa);
                exponents[row].store(exponent);
                posterior[row].store(exponent.gt(sum.same(-400.0)).keep(mantissa).times_power(exponent));
                sum = sum + posterior[row].load(simd);
            }
            let sum = sum.sum();
            for row in posterior.iter_mut().chain(mantissas.iter_mut()) {
                row.store(row.load(simd) * sum.recip());
            }
            Some((sum, top))
        });
        let Some(divisor) = divisor else { return false };
        self.operator.log_sums(*level, [mantissas, exponents], &mut next.rows);
        next.settle(*level);
        self.logs.copy_from_slice(logs);
        self.divisor = divisor;
        swap(&mut self.before, &mut self.message);
        swap(&mut self.message, &mut self.next);
        true
    }

    /// Goes on after steps that were taken elsewhere, unless what their last `posterior` has
    /// rounded to zero might matter.
    pub fn adopt(&mut self, posterior: &[f64]) -> bool {
        let (posterior, Self { level, operator, next, .. }) = (padded(posterior, 0.0), &mut *self);
        with_simd!(*level, simd => {
            for (row, next) in next.rows.iter_mut().enumerate() {
                next.store(operator.sum(simd, &operator.plain, &posterior, row));
            }
        });
        if !flat(&self.next.rows)[..self.states()]
            .iter()
            .all(|&weight| weight >= power_of_two(-300))
        {
            return false;
        }
        swap(&mut self.message.rows, &mut self.next.rows);
        (self.message.in_logs, self.posterior) = (false, posterior);
        true
    }

    /// The logarithms of the last step's posterior, however small.
    pub fn write_log_posterior(&self, out: &mut [Row]) {
        self.before.write_logs(self.level, out);
        let (factor, shift) = (self.divisor.0.ln(), self.divisor.1);
        for (out, log) in flat_mut(out).iter_mut().zip(flat(&self.logs)) {
            *out = ((*out + log) - shift) - factor;
        }
    }

    /// The last step's posterior if the sequence ends there, and none if it cannot.
    pub fn ending(&self, end: Option<&Weights>) -> Option<Vec<Row>> {
        let mut rows = self.posterior.clone();
        let Some(end) = end else { return Some(rows) };
        self.write_log_posterior(&mut rows);
        let weights = flat_mut(&mut rows);
        weights.iter_mut().zip(end.logs()).for_each(|(log, end)| *log += end);
        exponentiate(weights);
        normalise(weights).then_some(rows)
    }
}

//! The expected stays, and the inner chain's statistics that follow from them.

use fearless_simd::Simd;

use super::Stays;
use super::sweep::Shape;
use crate::buffer::Buffer;
use crate::range::NEGLIGIBLE;
use crate::vector::Oct;
use crate::{Statistics, Transitions};

pub struct StayCounts {
    ages: usize,
    /// For each state and age, the stays that stop there, over the chance of that.
    stopped: Buffer,
    /// The stays that are of that age at a sequence's last step.
    censored: Buffer,
    /// For each state, the moves to each other one, over their chances.
    moved: Buffer,
}

impl StayCounts {
    pub fn new(stays: &Stays) -> Self {
        let Stays { ages, plain, .. } = stays;
        let [stopped, censored, moved] =
            [&plain.stops, &plain.stops, &plain.onward].map(|like| Buffer::filled(like.len(), 0.0));
        Self { ages: *ages, stopped, censored, moved }
    }

    pub fn merge(&mut self, other: &Self) {
        let pairs = [
            (&mut self.stopped, &other.stopped),
            (&mut self.censored, &other.censored),
            (&mut self.moved, &other.moved),
        ];
        for (sums, terms) in pairs {
            sums.iter_mut().zip(terms.iter()).for_each(|(sum, term)| *sum += term);
        }
    }

    /// `left` and `entered` weigh what follows each state's stopping, and its being entered.
    #[inline(always)]
    pub fn add_stops<S: Simd>(
        &mut self,
        simd: S,
        shape: Shape,
        record: &[f64],
        [left, entered]: [&[f64]; 2],
        share: f64,
    ) {
        for (state, &exit) in shape.exits(record).iter().enumerate() {
            let weights = &record[state * shape.ages..][..shape.ages];
            add_scaled(simd, &mut self.stopped[state * self.ages..], weights, left[state] * share);
            add_scaled(simd, &mut self.moved[state * shape.padded..], entered, exit * share);
        }
    }

    pub fn add_censored(&mut self, shape: Shape, record: &[f64], share: f64) {
        for (sums, weights) in
            self.censored.chunks_exact_mut(self.ages).zip(record.chunks_exact(shape.ages))
        {
            sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight * share);
        }
    }

    /// `own` has the start and the emission's sums. A move between two states stands for up to four
    /// inner ones, and is shared among those as if how a stay stops and how the next begins were
    /// independent. That changes no sum that a model's parameters have.
    pub fn of_inner_chain(self, stays: &Stays, inner: &Transitions, own: Statistics) -> Statistics {
        let (states, padded) = (stays.greatest.len(), stays.greatest.len().next_multiple_of(8));
        let stopped = |state: usize, age: usize| {
            let at = state * self.ages + age - 1;
            trimmed(self.stopped[at] * stays.plain.stops[at])
        };
        // Each inner state's visits, and its share of its state's first steps and last ones.
        let [mut visits, mut firsts, mut lasts] = [(); 3].map(|()| vec![0.0; inner.states()]);
        for (state, &greatest) in stays.greatest.iter().enumerate() {
            let (at, mut running) = (|age: usize| age * states + state, stopped(state, greatest));
            for age in (1..=greatest).rev() {
                running += trimmed(self.censored[state * self.ages + age - 1]);
                visits[at(age)] = running;
                let early = if age < greatest { stopped(state, age) } else { 0.0 };
                (running, visits[state]) = (running + early, visits[state] + early);
            }
            // The emission's sums go with the posteriors' own total, whatever was rounded away.
            let total: f64 = visits[state..].iter().step_by(states).sum();
            let factor = if total > 0.0 { own.visits[state] / total } else { 0.0 };
            visits[state..].iter_mut().step_by(states).for_each(|count| *count *= factor);
            let shares = |a: f64, b: f64| [a, b].map(|part| part / (a + b).max(f64::MIN_POSITIVE));
            [firsts[state], firsts[at(1)]] =
                shares(if greatest > 1 { stopped(state, 1) } else { 0.0 }, visits[at(1)]);
            [lasts[state], lasts[at(greatest)]] = shares(visits[state], stopped(state, greatest));
        }
        let count = |(from, to, _): (usize, usize, f64)| {
            let (left, entered) = (from % states, to % states);
            match (left == entered, to < states) {
                (true, true) => stopped(left, from / states + 1),
                (true, false) => visits[to],
                _ => {
                    self.moved[left * padded + entered]
                        * stays.plain.onward[left * padded + entered]
                        * lasts[from]
                        * firsts[to]
                }
            }
        };
        let start =
            firsts.iter().enumerate().map(|(at, share)| share * own.start[at % states]).collect();
        Statistics { start, transitions: inner.entries().map(count).collect(), visits, ..own }
    }
}

/// A count that may be nothing but raises is zero.
fn trimmed(count: f64) -> f64 {
    if count > NEGLIGIBLE { count } else { 0.0 }
}

#[inline(always)]
fn add_scaled<S: Simd>(simd: S, sums: &mut [f64], terms: &[f64], factor: f64) {
    for (sums, terms) in sums.chunks_exact_mut(8).zip(terms.chunks_exact(8)) {
        Oct::load(simd, terms).mul_add(Oct::splat(simd, factor), Oct::load(simd, sums)).store(sums);
    }
}

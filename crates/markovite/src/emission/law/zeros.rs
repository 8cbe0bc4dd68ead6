//! The zeros of inflated counts, which both the law and the inflation can give. Telling the two
//! apart is dear, so it is done for the zeros alone, packed into lanes of their own.

use super::Univariate;
use crate::emission::places::Places;
use crate::kernel::{Buffer, LANES, Lanes, Level, Row, Source, with_simd};

/// A block's zeros.
struct Packed {
    places: Places,
    /// For each packed step and state, the law's log-probability of a zero.
    logs: Buffer,
}

impl Univariate {
    /// `inputs` are the law's for these `observations`.
    fn packed_zeros(&self, level: Level, observations: &[Row], inputs: &[Row]) -> Option<Packed> {
        if !(self.kind.inflated && self.kind.facts().support.is_whole()) {
            return None;
        }
        let (mut places, mut count) = (vec![(0, 0); inputs.len() / 2 * LANES + LANES], 0);
        with_simd!(level, simd => for (step, rows) in observations.chunks_exact(self.width()).enumerate() {
            let ([x, _], seen, _) = self.sort(simd, rows, 0.0);
            let mut zeros = (seen & x.eq(x.same(0.0))).bits();
            let (room, found) = (&mut places[count..][..LANES], zeros.count_ones() as usize);
            // Places beyond the last are written over later: a loop of fixed length has no branch to miss.
            for places in room.chunks_exact_mut(LANES / 2).take(1 + usize::from(found > LANES / 2)) {
                for place in places {
                    *place = (step, zeros.trailing_zeros() as usize);
                    zeros &= zeros.wrapping_sub(1);
                }
            }
            count += found;
        });
        places.truncate(count);
        let places = (count > 0).then_some(Places(places))?;
        let (own, mut logs) =
            (places.pack(inputs, 2, 1.0), Buffer::of_rows(places.steps() * self.states()));
        self.kind.law.logs(level, &self.constants, own.rows(), logs.rows_mut());
        // No successes make a term of 0.
        for rising in self.risings.iter().filter(|rising| !rising.counts_successes()) {
            rising.add_logs(level, own.rows(), logs.rows_mut());
        }
        Some(Packed { places, logs })
    }

    /// Writes the zeros' log-likelihoods over those in `logs`.
    pub(super) fn mend_zeros(
        &self,
        level: Level,
        observations: &[Row],
        inputs: &[Row],
        logs: &mut [Row],
    ) {
        let Some(mut packed) = self.packed_zeros(level, observations, inputs) else { return };
        let states = self.states();
        with_simd!(level, simd => for rows in packed.logs.rows_mut().chunks_exact_mut(states) {
            for (row, &[log_zero, log_rest]) in rows.iter_mut().zip(&self.log_shares) {
                let (own, extra) = (row.load(simd) + log_rest, Lanes::splat(simd, log_zero));
                let larger = own.max(extra);
                let gap = own.min(extra) - larger.max(own.same(f64::MIN));
                row.store(larger + gap.max(own.same(-700.0)).exp().ln_1p());
            }
        });
        packed.places.unpack(packed.logs.rows(), states, logs);
    }

    /// Moves the inflation's share of the zeros' `weights` to each state's `extra`.
    pub(super) fn share_zeros(
        &self,
        level: Level,
        observations: &[Row],
        inputs: &[Row],
        weights: &mut [Row],
        extra: &mut [f64],
    ) {
        let Some(packed) = self.packed_zeros(level, observations, inputs) else { return };
        let (states, logs) = (extra.len(), packed.logs.rows());
        let mut own = packed.places.pack(weights, states, 0.0);
        let own = own.rows_mut();
        with_simd!(level, simd => for (state, &[log_zero, log_rest]) in self.log_shares.iter().enumerate() {
            if log_zero == f64::NEG_INFINITY {
                continue;
            }
            let mut total = Lanes::splat(simd, 0.0);
            for (weight, log) in own[state..].iter_mut().zip(&logs[state..]).step_by(states) {
                let log_odds = log.load(simd) + (log_rest - log_zero);
                let odds = log_odds.max(total.same(-700.0)).min(total.same(700.0)).exp();
                let share = weight.load(simd) * (odds + 1.0).recip();
                weight.store(share * odds);
                total = total + share;
            }
            extra[state] += total.sum();
        });
        packed.places.unpack(own, states, weights);
    }
}

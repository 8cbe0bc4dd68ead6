//! A law's sums, once an M-step has used them.

use rand::SeedableRng;

use super::Univariate;
use crate::emission::Family;
use crate::kernel::Source;
use crate::sample::Generator;
use crate::{Data, Engine, Error, Hmm, Result, Transitions};

/// The draws from each state that stand in for its past steps.
const DRAWS: usize = 512;
/// Past this Bhattacharyya distance, the draws' noise in a change is more than that in the terms.
const LEAP: f64 = 0.5;

impl Univariate {
    /// Rewrites `sums` as those of the same steps under `next`. The steps are gone, so for most
    /// laws the change is measured on draws from `next`. It is zero where the terms depend on no
    /// parameter.
    pub(crate) fn carry(&self, next: &Self, sums: &mut [f64], engine: Engine) -> Result<()> {
        let (states, each) = (self.states(), self.kind.law.terms());
        let terms = |state: usize| 2 * states + state * each..2 * states + (state + 1) * each;
        let restated = |state: usize| {
            let (weight, own) = (sums[state], &mut sums[terms(state)]);
            self.kind.law.restate(own, weight, self.own(state), next.own(state))
        };
        if (0..states).all(restated) {
            return Ok(());
        }
        let settled = self.settled(engine.level, sums);
        let totals = (0..states).map(|state| self.totals(&settled, state));
        let weights: Vec<_> =
            totals.map(|own| (own.weight + own.zeros).max(0.0) / DRAWS as f64).collect();
        if weights.iter().all(|&weight| weight == 0.0) {
            return Ok(());
        }
        let (path, mut values): (Vec<_>, _) =
            ((0..states * DRAWS).map(|at| at / DRAWS).collect(), Vec::new());
        next.sample(&path, &mut Generator::seed_from_u64(0), &mut values);
        if values.iter().any(|value| value.is_nan()) {
            return Err(Error::invalid("model", "online EM needs a law that can be sampled"));
        }
        let labels: Vec<_> = path.iter().map(|&state| state as u32).collect();
        let draws = Data::new(&values, self.width())?.with_lengths(&vec![DRAWS; states])?;
        let draws = draws.with_labels(&labels)?.with_weights(&weights)?;
        let under = |law: &Self| {
            let even = vec![1.0 / states as f64; states];
            let moves = Transitions::new(states, &even.repeat(states))?;
            Hmm::new(even, moves, law.clone())?.on(&draws)?.using(engine).statistics()
        };
        let (before, after) = (under(self)?.emission, under(next)?.emission);
        for (sum, (before, after)) in sums.iter_mut().zip(before.iter().zip(&after)) {
            *sum += after - before;
        }
        let (before, after) =
            (self.settled(engine.level, &before), next.settled(engine.level, &after));
        let leapt = next.clone().into();
        for state in (0..states).filter(|&state| self.distance(state, &leapt, state) > LEAP) {
            for at in terms(state).filter(|&at| before[at] != after[at] && after[state] > 0.0) {
                sums[at] = sums[state] * (after[at] / after[state]);
            }
        }
        Ok(())
    }
}

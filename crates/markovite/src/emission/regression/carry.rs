//! A regression's sums, once an M-step has used them.

use super::Regression;
use crate::kernel::Source;

impl Regression {
    /// Rewrites `sums` as those of the same steps under `next`. For counts, each state of `next`
    /// either is unchanged or has reached their optimum, and the curvature is only rescaled.
    pub(crate) fn carry(&self, next: &Self, sums: &mut [f64]) {
        let (states, count, size) = (self.states(), self.kind.features(), self.products());
        let (curvatures, rest) = sums.split_at_mut(states * size);
        let (slopes, last) = rest.split_at_mut(states * count);
        for state in (0..states).filter(|&state| self.row(state) != next.row(state)) {
            let curvature = &mut curvatures[state * size..][..size];
            let slopes = &mut slopes[state * count..][..count];
            if self.kind.counts {
                slopes.fill(0.0);
                if curvature[0].is_normal() {
                    let ratio = last[state] / curvature[0];
                    curvature.iter_mut().for_each(|entry| *entry *= ratio);
                }
                continue;
            }
            // Each residual falls by the features times the change in the coefficients.
            let change = |i: usize| next.row(state)[i] - self.row(state)[i];
            let entry = |i: usize, j: usize| curvature[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)];
            for (i, slope) in slopes.iter_mut().enumerate() {
                let after = *slope - (0..count).map(|j| entry(i, j) * change(j)).sum::<f64>();
                last[state] -= change(i) * (*slope + after);
                *slope = after;
            }
        }
    }
}

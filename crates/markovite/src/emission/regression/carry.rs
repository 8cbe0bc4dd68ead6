//! A regression's sums, once an M-step has used them.

use super::Regression;
use crate::kernel::Source;

impl Regression {
    /// Rewrites `sums` as those of the same steps under `next`, in which each state either is
    /// unchanged or has reached their optimum. For counts, the curvature is only rescaled.
    pub(crate) fn carry(&self, next: &Self, sums: &mut [f64]) {
        let (states, count, size) = (self.states(), self.kind.features(), self.products());
        let (curvatures, rest) = sums.split_at_mut(states * size);
        let (slopes, last) = rest.split_at_mut(states * count);
        for state in (0..states).filter(|&state| self.row(state) != next.row(state)) {
            let curvature = &mut curvatures[state * size..][..size];
            slopes[state * count..][..count].fill(0.0);
            if let Some(variance) = next.variances.get(state) {
                last[state] = variance * curvature[0];
            } else if curvature[0].is_normal() {
                let ratio = last[state] / curvature[0];
                curvature.iter_mut().for_each(|entry| *entry *= ratio);
            }
        }
    }
}

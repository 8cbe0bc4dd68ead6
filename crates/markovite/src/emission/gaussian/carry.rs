//! The points that a Gaussian's sums are about.

use super::Gaussian;
use crate::kernel::Source;

impl Gaussian {
    /// The centres, or nothing if they are the means.
    pub(crate) fn moved_centres(&self) -> &[f64] {
        self.centres.as_deref().unwrap_or_default()
    }

    pub(crate) fn with_moved_centres(&self, centres: Vec<f64>) -> Self {
        Self { centres: (!centres.is_empty()).then_some(centres), ..self.clone() }
    }

    /// Rewrites `sums` as those of the same steps about the centres of `next`.
    pub(crate) fn carry(&self, next: &Self, sums: &mut [f64], visits: &[f64]) {
        let (old, width, diagonal) = (sums.to_vec(), self.width, self.products() == self.width);
        for (state, own) in (0..self.states()).zip(sums.chunks_exact_mut(width + self.products())) {
            let moments = self.moments(&old, visits, state);
            let centre = &next.centres()[state * width..][..width];
            let (first, second) = own.split_at_mut(width);
            for (i, first) in first.iter_mut().enumerate() {
                *first -= moments.count(i) * (centre[i] - moments.centre[i]);
                for j in if diagonal { i } else { 0 }..=i {
                    second[if diagonal { i } else { i * width + j }] =
                        moments.scatter(centre, i, j);
                }
            }
        }
    }
}

//! hmmlearn's M-step for mixtures, as two of the ordinary ones.

use super::moments::{gaussians, sizes};
use crate::fit::Rules;
use crate::fit::priors::entry;
use crate::{Emission, Frozen, Mixture, Priors, Repair, Result};

/// Has a mixture take its spreads about the means of the round before, with priors of their own.
/// Its lists are repeated like those of [`Priors`], to an entry for each component and product.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct MixtureRule {
    /// Whether the components of each state share their spread.
    pub tied: bool,
    /// Whether the weights keep their values.
    pub frozen_weights: bool,
    /// Added to the sums of products.
    pub scatter: Vec<f64>,
    /// Added to the counts that those are divided by. It may be negative.
    pub extra: Vec<f64>,
}

impl MixtureRule {
    pub(crate) fn maximise(
        &self,
        old: &Emission,
        mut sums: Vec<f64>,
        visits: &[f64],
        rules: &Rules,
        repairs: &mut Vec<Repair>,
    ) -> Result<Emission> {
        let frozen = Frozen { covariances: true, ..rules.frozen };
        let moved =
            old.family().maximise(sums.clone(), visits, &Rules { frozen, ..*rules }, repairs)?;
        let (Emission::Mixture(before), Emission::Mixture(after)) = (old, &moved) else {
            unreachable!("only a mixture has this rule")
        };
        self.adjust(&mut sums, after, rules.priors);
        let (frozen, priors) = (Frozen { means: true, ..rules.frozen }, &Priors::default());
        let spread =
            old.family().maximise(sums, visits, &Rules { frozen, priors, ..*rules }, repairs)?;
        let covariance = gaussians(&spread).unwrap_or(before.gaussian()).covariance().clone();
        let (weights, means) =
            (if self.frozen_weights { before } else { after }.weights(), after.gaussian().means());
        let components = crate::Gaussian::new(weights.len(), means.into(), covariance)?;
        Ok(Mixture::new(old.states(), weights.into(), components)?.into())
    }

    /// Folds the ties and the priors into `sums`, so that products over visits are the spreads.
    fn adjust(&self, sums: &mut [f64], moved: &Mixture, priors: &Priors) {
        let ((width, products), means) = (sizes(moved.gaussian()), moved.gaussian().means());
        let (visits, moments) = sums.split_at_mut(moved.weights().len());
        let (size, group) = (width + products, if self.tied { moved.components() } else { 1 });
        let away = |at: usize| {
            entry(&priors.means_weight, at).sqrt() * (means[at] - entry(&priors.means, at))
        };
        for first in (0..visits.len()).step_by(group) {
            let members = first..first + group;
            let count: f64 = visits[members.clone()].iter().sum();
            visits[members.clone()].fill(count);
            for product in 0..products {
                let (i, j) = if products == width {
                    (product, product)
                } else {
                    (product / width, product % width)
                };
                let place = |member: usize| member * size + width + product;
                let own = |member: usize| {
                    moments[place(member)] + away(member * width + i) * away(member * width + j)
                };
                let at = first * products + product;
                let total = members.clone().map(own).sum::<f64>() + entry(&self.scatter, at);
                // A negative extra count must not take a rare component's divisor to zero or below.
                let divisor =
                    (count + entry(&self.extra, at)).max(count / 2.0).max(f64::MIN_POSITIVE);
                members
                    .clone()
                    .for_each(|member| moments[place(member)] = total * (count / divisor));
            }
            members.for_each(|member| moments[member * size..][..width].fill(0.0));
        }
    }
}

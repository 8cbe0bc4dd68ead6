//! Sums that outlive the model that gathered them, or are gathered in another process.

use super::{Description, Emission, Entry, KeyForm, Mixture, catalogue};
use crate::{Engine, Result};

impl Emission {
    /// The points that the sums are about, if a fit has moved them from the means.
    pub(crate) fn moved_centres(&self) -> &[f64] {
        match self {
            Self::Gaussian(family) => family.moved_centres(),
            Self::Mixture(family) => family.gaussian().moved_centres(),
            _ => &[],
        }
    }

    pub(crate) fn with_moved_centres(self, centres: Vec<f64>) -> Result<Self> {
        Ok(match &self {
            _ if centres.is_empty() => self,
            Self::Gaussian(family) => family.with_moved_centres(centres).into(),
            Self::Mixture(family) => {
                let gaussian = family.gaussian().with_moved_centres(centres);
                Mixture::new(self.states(), family.weights().into(), gaussian)?.into()
            }
            _ => self,
        })
    }

    /// Rewrites `sums` as if `next`, of the same family, had gathered them with the same posteriors.
    pub(crate) fn carry(
        &self,
        next: &Self,
        mut sums: &mut [f64],
        visits: &[f64],
        engine: Engine,
    ) -> Result<()> {
        match (self, next) {
            _ if self == next => {}
            (Self::Gaussian(old), Self::Gaussian(next)) => old.carry(next, sums, visits),
            (Self::Mixture(old), Self::Mixture(next)) => {
                let (visits, moments) = sums.split_at_mut(old.weights().len());
                old.gaussian().carry(next.gaussian(), moments, visits);
            }
            (Self::Regression(old), Self::Regression(next)) => old.carry(next, sums),
            (Self::Univariate(old), Self::Univariate(next)) => old.carry(next, sums, engine)?,
            (Self::Product(old), Self::Product(next)) => {
                for (old, next) in old.parts().zip(next.parts()) {
                    let own;
                    (own, sums) = sums.split_at_mut(old.family().sums());
                    old.carry(next, own, visits, engine)?;
                }
            }
            // Plain counts are the same under any model.
            _ => {}
        }
        Ok(())
    }

    /// This family, but with the parameters of `old` in the states that are `held`.
    pub(crate) fn holding(self, old: &Self, held: &[bool]) -> Result<Self> {
        if !held.contains(&true) {
            return Ok(self);
        }
        let mut description = self.describe(None);
        description.hold(old.describe(None), held);
        Ok(description.build(Some(held.len()))?.0)
    }
}

impl Description {
    fn hold(&mut self, old: Self, held: &[bool]) {
        let keys = catalogue::find(&self.family).map_or(Vec::new(), |family| family.keys);
        let is_by_state = |name: &str| {
            let key = keys.iter().find(|key| key.name == name);
            key.is_some_and(|key| {
                key.is_estimated() && !matches!(key.form, KeyForm::SharedCovariance)
            })
        };
        for ((name, entry), (_, old)) in self.entries.iter_mut().zip(old.entries) {
            match (entry, old) {
                (Entry::Parts(parts), Entry::Parts(old)) => {
                    parts.iter_mut().zip(old).for_each(|(part, old)| part.hold(old, held));
                }
                (Entry::Numbers(array), Entry::Numbers(old)) if is_by_state(name) => {
                    let each = old.values.len() / held.len();
                    for at in (0..old.values.len()).filter(|at| held[at / each]) {
                        array.values[at] = old.values[at];
                    }
                }
                _ => {}
            }
        }
    }
}

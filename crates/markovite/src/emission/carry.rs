//! Sums that outlive the model that gathered them, or are gathered in another process.

use std::array::from_fn;

use super::{
    Description, Emission, Entry, KeyForm, Mixture, Product, Range, catalogue, regression,
};
use crate::kernel::{LANES, Row};
use crate::{Data, Engine, Result};

impl Emission {
    /// For each Gaussian in it, the points that its sums are about, if a fit has moved them from
    /// the means.
    pub(crate) fn moved_centres(&self) -> Vec<&[f64]> {
        match self {
            Self::Gaussian(family) => vec![family.moved_centres()],
            Self::Mixture(family) => vec![family.gaussian().moved_centres()],
            Self::Product(product) => product.parts().flat_map(Self::moved_centres).collect(),
            _ => Vec::new(),
        }
    }

    /// `next` gives those of each Gaussian in turn.
    pub(crate) fn with_moved_centres(
        &self,
        next: &mut dyn FnMut() -> Result<Vec<f64>>,
    ) -> Result<Self> {
        Ok(match self {
            Self::Gaussian(family) => family.with_moved_centres(next()?).into(),
            Self::Mixture(family) => {
                let gaussian = family.gaussian().with_moved_centres(next()?);
                Mixture::new(self.states(), family.weights().into(), gaussian)?.into()
            }
            Self::Product(product) => {
                let parts = product.parts().map(|part| part.with_moved_centres(next));
                Product::new(parts.collect::<Result<_>>()?)?.into()
            }
            other => other.clone(),
        })
    }

    /// The parameters that its sums are of deviations from: means, intercepts and the like.
    pub(crate) fn locations(&self) -> Vec<f64> {
        let mut all = Vec::new();
        self.describe(None).each_location(&mut |values| all.extend_from_slice(values));
        all
    }

    /// This family with other [`Self::locations`].
    pub(crate) fn with_locations(&self, locations: &[f64]) -> Result<Self> {
        let (mut description, mut given) = (self.describe(None), locations.iter());
        description.each_location(&mut |values| {
            values.iter_mut().zip(&mut given).for_each(|(value, &location)| *value = location);
        });
        Ok(description.build(Some(self.states()))?.0)
    }

    /// Its sums over `data`, in which each step has these `posteriors`, whoever found them.
    pub(crate) fn sums_given(&self, data: &Data, posteriors: &[f64], engine: Engine) -> Vec<f64> {
        let (width, states, family) = (self.width(), self.states(), self.family());
        let (mut sums, mut values) = (vec![0.0; family.sums()], Vec::new());
        for (block, posteriors) in posteriors.chunks(LANES * states).enumerate() {
            let (first, rows) = (block * LANES, posteriors.len() / states);
            values.resize(rows * width, 0.0);
            data.read_rows(first, &mut values);
            // Spare lanes repeat the last row, and weigh nothing.
            let weights: [f64; LANES] =
                from_fn(
                    |lane| if lane < rows { data.weight(data.locate(first + lane).0) } else { 0.0 },
                );
            let lanes = |table: &[f64], width: usize, at: usize| {
                Row(from_fn(|lane| table[lane.min(rows - 1) * width + at]))
            };
            let weighted = |Row(shares)| Row(from_fn(|lane| shares[lane] * weights[lane]));
            let observed: Vec<_> = (0..width).map(|at| lanes(&values, width, at)).collect();
            let shares: Vec<_> =
                (0..states).map(|at| weighted(lanes(posteriors, states, at))).collect();
            family.accumulate(engine.level, &observed, &shares, &mut sums);
        }
        sums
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
    fn each_location(&mut self, visit: &mut dyn FnMut(&mut [f64])) {
        // The sums of counts are not of squared deviations, and cannot be restated at will.
        if self.family == regression::POISSON.name {
            return;
        }
        let keys = catalogue::find(&self.family).map_or(Vec::new(), |family| family.keys);
        let is_location = |name: &str| {
            keys.iter().any(|key| key.name == name && key.form == KeyForm::Table(Range::Real))
        };
        for (name, entry) in &mut self.entries {
            match entry {
                Entry::Parts(parts) => parts.iter_mut().for_each(|part| part.each_location(visit)),
                Entry::Numbers(array) if is_location(name) => visit(&mut array.values),
                _ => {}
            }
        }
    }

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

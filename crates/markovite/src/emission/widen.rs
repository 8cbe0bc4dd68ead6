//! An E-step on a copy of the model whose tables of counts are as wide as the data's.

use super::kind::Glimpse;
use super::{Emission, Product};
use crate::kernel::Level;
use crate::{Data, Engine, Hmm, Result, Statistics};

/// The rows from which the size of the counts is judged.
const GLIMPSED_ROWS: usize = 127;

impl Emission {
    /// Itself, or the parts of a product.
    fn factors(&self) -> impl Iterator<Item = &Self> {
        let product = if let Self::Product(product) = self { Some(product) } else { None };
        product.into_iter().flat_map(Product::parts).chain(product.is_none().then_some(self))
    }

    fn widened(&self, level: Level, data: &Data) -> Option<Self> {
        let steps = data.rows();
        let may = |part: &Self| matches!(part, Self::Univariate(law) if law.may_widen(steps));
        if !self.factors().any(may) {
            return None;
        }
        let values = crate::fit::spaced_rows(data, None, GLIMPSED_ROWS);
        let (glimpse, mut end, mut any) = (Glimpse { values, width: data.width() }, 0, false);
        let widen = |part: &Self| {
            end += part.width();
            let wide = match part {
                Self::Univariate(law) if may(part) => {
                    law.widened(level, &glimpse.part(end - part.width()..end), steps)
                }
                _ => None,
            };
            any |= wide.is_some();
            wide.map_or_else(|| part.clone(), Self::from)
        };
        let mut parts: Vec<_> = self.factors().map(widen).collect();
        match self {
            _ if !any => None,
            Self::Product(_) => Product::new(parts).ok().map(Self::from),
            _ => parts.pop(),
        }
    }

    /// Whatever follows the family's own `sums`, such as those of covariates, is kept.
    fn narrowed(&self, level: Level, wide: &Self, mut sums: &[f64]) -> Vec<f64> {
        let mut narrow = Vec::new();
        for (usual, wide) in self.factors().zip(wide.factors()) {
            let own = sums.split_off(..wide.family().sums()).unwrap_or_default();
            match (usual, wide) {
                (Self::Univariate(usual), Self::Univariate(wide)) => {
                    narrow.extend(usual.narrowed(level, wide, own));
                }
                _ => narrow.extend(own),
            }
        }
        narrow.extend(sums);
        narrow
    }
}

impl Hmm {
    /// The E-step, if wider tables make it quicker.
    pub(crate) fn widened_statistics(
        &self,
        data: &Data,
        engine: Engine,
    ) -> Option<Result<Statistics>> {
        let wide = self.with_emission(self.emission().widened(engine.level, data)?);
        let statistics = wide.on(data).and_then(|wide| wide.using(engine).plain_statistics());
        Some(statistics.map(|statistics| Statistics {
            emission: self.emission().narrowed(engine.level, wide.emission(), &statistics.emission),
            ..statistics
        }))
    }
}

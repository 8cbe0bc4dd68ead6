//! Tables as wide as the data's counts, for an E-step that is long enough to pay for them.
//!
//! Its sums are then narrowed to the usual layout, so that those of different data still merge.

use super::Univariate;
use super::counts::TABULATED;
use crate::emission::kind::Glimpse;
use crate::kernel::{LANES, Level, Source};

/// A row of a table costs about as much to fill and to settle as this many steps save.
const STEPS_FOR_A_ROW: usize = 8;
/// A larger table would not stay in the cache.
const MOST_ENTRIES: usize = 1 << 16;

impl Univariate {
    /// Whether [`Self::widened`] could be of any use for so many `steps`.
    pub(in crate::emission) fn may_widen(&self, steps: usize) -> bool {
        steps > STEPS_FOR_A_ROW * TABULATED
            && (self.tabulated() == TABULATED || self.tabulated() == 0 && !self.risings.is_empty())
    }

    /// The same family with wider tables, if `steps` like those glimpsed are quicker so.
    pub(in crate::emission) fn widened(
        &self,
        level: Level,
        glimpse: &Glimpse,
        steps: usize,
    ) -> Option<Self> {
        let most = (steps / STEPS_FOR_A_ROW).min(MOST_ENTRIES / self.states());
        // The data goes further than the glimpse: a count beyond the table is only slower.
        let reach = |count: &dyn Fn(&[f64]) -> f64, margin: f64| {
            let seen = glimpse.rows().map(count).fold(0.0, f64::max);
            let wanted = (margin * seen).min(most as f64) as usize / LANES * LANES;
            (wanted > TABULATED && wanted as f64 > seen).then_some(wanted)
        };
        if self.tabulated() > 0 {
            let reach = reach(&|row| row[0], 3.0)?;
            return Some(Self { reach, table: Default::default(), ..self.clone() });
        }
        let (mut wide, mut any) = (self.clone(), false);
        for rising in &mut wide.risings {
            if let Some(reach) = reach(&|row| rising.count_in(row), 1.25) {
                (*rising, any) = (rising.widened(level, reach), true);
            }
        }
        any.then_some(wide)
    }

    /// The `sums` of `wide`, which is this family widened, as this one lays them out.
    pub(in crate::emission) fn narrowed(
        &self,
        level: Level,
        wide: &Self,
        sums: &[f64],
    ) -> Vec<f64> {
        let (states, (computed, tallies)) = (self.states(), sums.split_at(wide.computed_sums()));
        let (own, mut rest) = computed.split_at(states * (2 + self.kind.law.terms()));
        let mut narrow = own.to_vec();
        for (usual, wide) in self.risings.iter().zip(&wide.risings) {
            narrow.extend(usual.narrowed(level, rest.split_off(..wide.sums()).unwrap_or_default()));
        }
        let (kept, beyond) =
            tallies[..wide.tabulated() * states].split_at(self.tabulated() * states);
        self.add_tallies(level, self.tabulated(), beyond, &mut narrow);
        narrow.extend(kept.iter().chain(&tallies[wide.tabulated() * states..]));
        narrow
    }
}

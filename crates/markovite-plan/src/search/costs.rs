//! Action costs: the problem's metric, and whole numbers for exact comparison.

use crate::ground::{Effect, GroundTask};
use crate::pddl::Metric;
use crate::{Result, Step, Task};

/// Makes each effect's cost what the metric charges for it.
pub(super) fn apply_metric(task: &Task, ground: &mut GroundTask) -> Result<()> {
    fn charge_inner(task: &Task, step: &Step, effect: &mut Effect) -> Result<()> {
        effect.reward = 0.0;
        effect.conditional.iter_mut().try_for_each(|(_, inner)| {
            inner.cost =
                if task.metric == Metric::TotalCost { task.charge(step, inner.cost)? } else { 0.0 };
            charge_inner(task, step, inner)
        })
    }
    ground.actions.iter_mut().try_for_each(|action| {
        action.effect.cost = task.charge(&action.step, action.effect.cost)?;
        charge_inner(task, &action.step, &mut action.effect)
    })
}

/// The dearest action may cost this many units, so that the costs of paths fit 64 bits.
const MAX_UNITS: f64 = 1e13;

/// Units to one of cost: the least power of ten that makes all costs whole, as far as
/// [`MAX_UNITS`] allows.
#[derive(Clone, Copy)]
pub(super) struct Scale(f64);

impl Scale {
    pub fn new(ground: &GroundTask) -> Self {
        fn gather(effect: &Effect, costs: &mut Vec<f64>) {
            costs.push(effect.cost);
            effect.conditional.iter().for_each(|(_, inner)| gather(inner, costs));
        }
        let mut costs = Vec::new();
        ground.actions.iter().for_each(|action| gather(&action.effect, &mut costs));
        let dearest = costs.iter().copied().fold(0.0, f64::max);
        let is_whole = |units: f64| (units - units.round()).abs() <= units * 4.0 * f64::EPSILON;
        let mut scale = 10_f64.powf((MAX_UNITS / dearest).log10().floor().min(0.0));
        while dearest * scale * 10.0 <= MAX_UNITS
            && !costs.iter().all(|cost| is_whole(cost * scale))
        {
            scale *= 10.0;
        }
        Self(scale)
    }

    #[inline]
    pub fn units(self, cost: f64) -> u64 {
        (cost * self.0 + 0.5) as u64
    }
}

//! Checks a plan by running it on the task as written.

use std::fmt;

use crate::pddl::{Connective, Formula};
use crate::world::Judge;
use crate::{Claim, Error, Result, Step, Task, World};

/// A long quantifier can fail for many reasons together; a message names this many.
const CLAIMS_SHOWN: usize = 8;

/// The first thing that is wrong with a plan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Flaw {
    /// The failing step's number, from 1, and its action; `None` if the goal is what fails.
    pub step: Option<(usize, String)>,
    /// The literal that had to hold and did not; for a disjunction, one for each alternative.
    pub unmet: Vec<String>,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.step {
            Some((number, action)) => write!(f, "step {number}, {action}, ")?,
            None => write!(f, "after the last step, the goal ")?,
        }
        let shown = self.unmet[..self.unmet.len().min(CLAIMS_SHOWN)].join(" or ");
        match self.unmet.len() {
            0 => write!(f, "has a condition that no state meets"),
            1 => write!(f, "needs {shown}, which does not hold"),
            2..=CLAIMS_SHOWN => write!(f, "needs {shown}, none of which holds"),
            count => write!(
                f,
                "needs {shown} or one of {} more, none of which holds",
                count - CLAIMS_SHOWN
            ),
        }
    }
}

/// Returns the plan's cost, or [`Error::InvalidPlan`] with the step and the fact that fail.
pub fn validate(task: &Task, steps: &[Step]) -> Result<f64> {
    replay(task, &mut World::initial(task), steps, drop)
}

/// Validates `steps` from `world`, and tells `changed` what each of them changes.
pub(crate) fn replay(
    task: &Task,
    world: &mut World,
    steps: &[Step],
    mut changed: impl FnMut(Vec<Claim>),
) -> Result<f64> {
    task.require_classical()?;
    let mut cost = 0.0;
    for (number, step) in (1..).zip(steps) {
        let flaw =
            |unmet| Error::InvalidPlan(Flaw { step: Some((number, task.step_name(step))), unmet });
        needs(task, world, Some(step)).map_err(flaw)?;
        let consequences = Judge::consequences(task, world, step, false);
        let total_cost = consequences
            .total_cost
            .ok_or_else(|| flaw(vec!["that `:init` gives its cost a value".to_owned()]))?;
        cost += task.charge(step, total_cost)?;
        changed(consequences.apply(world));
    }
    needs(task, world, None).map_err(|unmet| Error::InvalidPlan(Flaw { step: None, unmet }))?;
    Ok(cost)
}

/// The literals by which the step's precondition (or the goal) holds, or else what it lacks.
pub(crate) fn needs(
    task: &Task,
    world: &World,
    step: Option<&Step>,
) -> Result<Vec<Claim>, Vec<String>> {
    let formula = step.map_or(&task.goal, |step| &task.schemas[step.schema as usize].precondition);
    let mut judge = Judge::new(task, world, step);
    for part in formula.operands(Connective::And) {
        let start = judge.reasons.len();
        if judge.decide(part) {
            continue;
        }
        if let Formula::Equal(left, right, wanted) = part {
            let [left, right] =
                [left, right].map(|term| task.objects.name(term.value(&judge.binding)));
            return Err(vec![if *wanted {
                format!("(= {left} {right})")
            } else {
                format!("(not (= {left} {right}))")
            }]);
        }
        let mut reasons = judge.reasons.split_off(start);
        reasons.sort_unstable();
        reasons.dedup();
        return Err(reasons
            .into_iter()
            .map(|Claim { fact, value }| Claim { fact, value: !value }.name(task))
            .collect());
    }
    Ok(judge.reasons)
}

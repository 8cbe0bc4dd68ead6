//! Runs a plan in a world that may not behave.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::pddl::Connective;
use crate::search::plan_from;
use crate::table::KernelTracker;
use crate::world::Judge;
use crate::{Claim, Error, GaveUp, Observation, Options, Result, Step, Task, TriangleTable, World};

/// How long an executor keeps trying.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Patience {
    /// How often any one step of a plan may be repeated.
    pub retries: usize,
    /// How often a plan may be replaced by a new one.
    pub replans: usize,
}

impl Default for Patience {
    fn default() -> Self {
        Self { retries: 10, replans: 100 }
    }
}

/// What to do next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    /// Carry out an action, then observe again.
    Act {
        /// The action.
        step: Step,
        /// The highest true kernel, which is the action's position in the current plan, from 1.
        kernel: usize,
        /// Whether no kernel of the earlier plan held, so that this plan is new.
        replanned: bool,
    },
    /// The goal holds.
    Done,
}

impl Decision {
    /// The answer as the `execute` command prints it.
    pub fn to_json(&self, task: &Task) -> Value {
        match self {
            Self::Act { step, kernel, replanned } => {
                json!({"status": "act", "action": task.step_name(step), "kernel": kernel, "replanned": replanned})
            }
            Self::Done => json!({"status": "done", "action": null}),
        }
    }
}

/// Answers each observed state with the step of the highest true kernel. So it repeats a step
/// that failed and skips one that is needless; when no kernel holds, it plans anew.
#[derive(Debug, Clone)]
pub struct Executor {
    task: Arc<Task>,
    options: Options,
    patience: Patience,
    course: Option<Course>,
    replans: usize,
    /// The state that was last observed, and then changed by the last action.
    expected: World,
    /// Those changes, in order.
    last_changes: Vec<Claim>,
    /// The part of the goal that was last seen to be false, and so is likely to be false still.
    unmet: usize,
}

/// The plan that is being followed.
#[derive(Debug, Clone)]
struct Course {
    table: TriangleTable,
    kernels: KernelTracker,
    attempts: Vec<usize>,
}

impl Course {
    fn new(task: &Task, world: &World, steps: &[Step]) -> Result<Self> {
        let table = TriangleTable::starting_from(task, world.clone(), steps)?;
        Ok(Self {
            kernels: KernelTracker::new(&table, world),
            table,
            attempts: vec![0; steps.len()],
        })
    }
}

impl Executor {
    /// Takes the plan to follow. Without one it plans from the task's start, or from the first
    /// observation if the start has no plan.
    pub fn new(
        task: Arc<Task>,
        plan: Option<&[Step]>,
        options: Options,
        patience: Patience,
    ) -> Result<Self> {
        let expected = World::initial(&task);
        let course = plan.map(|steps| Course::new(&task, &expected, steps)).transpose()?;
        let (replans, last_changes, unmet) = Default::default();
        let mut executor =
            Self { task, options, patience, course, replans, expected, last_changes, unmet };
        if plan.is_none() {
            match executor.plan() {
                Ok(()) | Err(Error::Unsolvable(_)) => {}
                Err(other) => return Err(other),
            }
        }
        Ok(executor)
    }

    /// The table of the plan that is being followed.
    pub fn table(&self) -> Option<&TriangleTable> {
        self.course.as_ref().map(|course| &course.table)
    }

    /// The state in which the last action should have ended.
    pub fn expected(&self) -> &World {
        &self.expected
    }

    /// Takes in what is observed, and decides what to do.
    pub fn observe(&mut self, observation: &Observation) -> Result<Decision> {
        observation.check(&self.task)?;
        let last_changes = std::mem::take(&mut self.last_changes);
        for Claim { fact, value } in last_changes.into_iter().rev().filter(|_| observation.failed) {
            self.assume(&Claim { fact, value: !value });
        }
        observation.claims(&self.task, &self.expected).iter().for_each(|claim| self.assume(claim));
        // The last kernel holds only the disjunct that this plan aims at; any other will do too.
        if self.goal_holds() {
            return Ok(Decision::Done);
        }
        let mut replanned = false;
        let (course, kernel) = loop {
            if let Some(course) = &mut self.course {
                if let Some(kernel) = course.kernels.highest() {
                    break (course, kernel);
                }
                if self.replans == self.patience.replans {
                    return Err(GaveUp::Replans(self.replans).into());
                }
                replanned = true;
            }
            self.plan()?;
            self.replans += usize::from(replanned);
        };
        let (step, attempts) =
            (course.table.steps()[kernel - 1].clone(), course.attempts[kernel - 1]);
        if attempts > self.patience.retries {
            return Err(GaveUp::Retries { action: self.task.step_name(&step), attempts }.into());
        }
        course.attempts[kernel - 1] += 1;
        let consequences = Judge::consequences(&self.task, &self.expected, &step, false);
        self.last_changes = consequences.apply(&mut self.expected);
        self.last_changes.iter().for_each(|claim| course.kernels.note(claim));
        Ok(Decision::Act { step, kernel, replanned })
    }

    fn assume(&mut self, claim: &Claim) {
        if let (true, Some(course)) = (self.expected.set(claim), &mut self.course) {
            course.kernels.note(claim);
        }
    }

    fn goal_holds(&mut self) -> bool {
        let parts = self.task.goal.operands(Connective::And);
        let mut judge = Judge::new(&self.task, &self.expected, None);
        let unmet =
            (self.unmet..parts.len()).chain(0..self.unmet).find(|&at| !judge.decide(&parts[at]));
        self.unmet = unmet.unwrap_or(0);
        unmet.is_none()
    }

    fn plan(&mut self) -> Result<()> {
        let mut facts: Vec<_> = self.expected.facts().cloned().collect();
        facts.sort_unstable();
        let steps = plan_from(&self.task, &facts, &self.options)?.steps;
        self.course = Some(Course::new(&self.task, &self.expected, &steps)?);
        Ok(())
    }
}

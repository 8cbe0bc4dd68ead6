//! Runs a plan in a world that may not behave.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::search::plan_from;
use crate::validate::needs;
use crate::world::Judge;
use crate::{Error, GaveUp, Observation, Options, Result, Step, Task, TriangleTable, World};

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
    table: Option<TriangleTable>,
    attempts: Vec<usize>,
    replans: usize,
    observed: World,
    expected: World,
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
        let start = World::initial(&task);
        let table = plan.map(|steps| TriangleTable::new(&task, steps)).transpose()?;
        let attempts = vec![0; plan.map_or(0, <[_]>::len)];
        let mut executor = Self {
            task,
            options,
            patience,
            table,
            attempts,
            replans: 0,
            observed: start.clone(),
            expected: start,
        };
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
        self.table.as_ref()
    }

    /// The state in which the last action should have ended.
    pub fn expected(&self) -> &World {
        &self.expected
    }

    /// How often a plan has been replaced.
    pub fn replans(&self) -> usize {
        self.replans
    }

    /// Takes in what is observed, and decides what to do.
    pub fn observe(&mut self, observation: &Observation) -> Result<Decision> {
        let assumed = if observation.failed { &self.observed } else { &self.expected };
        self.observed = observation.resolve(&self.task, assumed)?;
        self.expected = self.observed.clone();
        // The last kernel holds only the disjunct that this plan aims at; any other will do too.
        if needs(&self.task, &self.observed, None).is_ok() {
            return Ok(Decision::Done);
        }
        let mut replanned = false;
        let (kernel, step) = loop {
            if let Some(table) = &self.table {
                if let Some(kernel) = table.highest_kernel(&self.observed) {
                    break (kernel, table.steps()[kernel - 1].clone());
                }
                if self.replans == self.patience.replans {
                    return Err(GaveUp::Replans(self.replans).into());
                }
                replanned = true;
            }
            self.plan()?;
            self.replans += usize::from(replanned);
        };
        let attempts = &mut self.attempts[kernel - 1];
        if *attempts > self.patience.retries {
            return Err(GaveUp::Retries {
                action: self.task.step_name(&step),
                attempts: *attempts,
            }
            .into());
        }
        *attempts += 1;
        Judge::consequences(&self.task, &self.observed, &step, false).apply(&mut self.expected);
        Ok(Decision::Act { step, kernel, replanned })
    }

    fn plan(&mut self) -> Result<()> {
        let mut facts: Vec<_> = self.observed.facts().cloned().collect();
        facts.sort_unstable();
        let steps = plan_from(&self.task, &facts, &self.options)?.steps;
        self.table = Some(TriangleTable::starting_from(&self.task, self.observed.clone(), &steps)?);
        self.attempts = vec![0; steps.len()];
        Ok(())
    }
}

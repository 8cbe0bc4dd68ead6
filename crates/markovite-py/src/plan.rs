//! The planner. Steps and facts cross as text; observations and decisions as JSON.

use std::sync::Arc;

use markovite_plan::{
    Entry, Error, Executor, Observation, Options, Patience, Source, Step, Task, TriangleTable,
    World,
};
use pyo3::import_exception;
use pyo3::prelude::*;
use pyo3::types::{PyFrozenSet, PyString};

use crate::limits::Watch;

import_exception!(markovite.plan, PddlError);
import_exception!(markovite.plan, InvalidPlanError);
import_exception!(markovite.plan, UnsolvableError);
import_exception!(markovite.plan, GaveUpError);

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Input { place, .. } => {
            PddlError::new_err((message, place.map(|place| (place.file, place.line, place.column))))
        }
        Error::InvalidPlan(flaw) => {
            InvalidPlanError::new_err((message, flaw.step.map(|step| step.0), flaw.unmet))
        }
        Error::Unsolvable(_) => UnsolvableError::new_err(message),
        Error::GaveUp(_) => GaveUpError::new_err(message),
    }
}

/// Whether to be optimal, and the limits in seconds and in MiB.
type Settings = (bool, Option<f64>, Option<f64>);

/// Search options under which Ctrl-C stops the work.
struct Search {
    options: Options,
    watch: Watch,
}

impl Search {
    fn new((optimal, seconds, mebibytes): Settings) -> PyResult<Self> {
        let watch = Watch::new(seconds, mebibytes)?;
        Ok(Self { options: Options { optimal, limits: watch.limits.clone() }, watch })
    }

    fn raise(&self, error: Error) -> PyErr {
        self.watch.raise(exception(error))
    }
}

/// The fields of Python's `Entry`.
type TableEntry = (String, usize, usize, usize, Vec<usize>);
/// A triangle table's steps, entries, kernels and text.
type Table<'py> = (Vec<String>, Vec<TableEntry>, Vec<Bound<'py, PyFrozenSet>>, String);

#[pyclass(frozen, module = "markovite._native")]
pub struct PlanningTask(Arc<Task>);

impl PlanningTask {
    fn steps(&self, plan: &str) -> PyResult<Vec<Step>> {
        self.0.parse_plan(&Source::new("plan", plan)).map_err(exception)
    }

    fn sorted_names(&self, world: &World) -> Vec<String> {
        let mut names: Vec<_> = world.facts().map(|fact| self.0.fact_name(fact)).collect();
        names.sort_unstable();
        names
    }
}

#[pymethods]
impl PlanningTask {
    #[new]
    fn new(py: Python<'_>, files: Vec<(String, Vec<u8>)>) -> PyResult<Self> {
        let source = |(name, bytes): &(String, Vec<u8>)| Source::from_bytes(name, bytes);
        let task = py.detach(|| Task::parse(&files.iter().map(source).collect::<Vec<_>>()));
        Ok(Self(Arc::new(task.map_err(exception)?)))
    }

    fn names(&self) -> (&str, &str) {
        (self.0.domain_name(), self.0.problem_name())
    }

    fn initial(&self) -> Vec<String> {
        self.sorted_names(&World::initial(&self.0))
    }

    /// The steps, the cost, and the numbers of states expanded and evaluated.
    fn plan(
        &self,
        py: Python<'_>,
        settings: Settings,
    ) -> PyResult<(Vec<String>, f64, usize, usize)> {
        let search = Search::new(settings)?;
        let plan = py
            .detach(|| markovite_plan::plan(&self.0, &search.options))
            .map_err(|error| search.raise(error))?;
        let steps = plan.steps.iter().map(|step| self.0.step_name(step)).collect();
        Ok((steps, plan.cost, plan.statistics.expanded, plan.statistics.evaluated))
    }

    fn validate(&self, py: Python<'_>, plan: &str) -> PyResult<f64> {
        let steps = self.steps(plan)?;
        py.detach(|| markovite_plan::validate(&self.0, &steps)).map_err(exception)
    }

    fn table<'py>(&self, py: Python<'py>, plan: &str, width: usize) -> PyResult<Table<'py>> {
        let (task, steps) = (&*self.0, self.steps(plan)?);
        let table = py.detach(|| TriangleTable::new(task, &steps)).map_err(exception)?;
        let ((names, kernels), text) =
            py.detach(|| (table.kernel_names(task), table.to_text(task, width)));
        let names: Vec<_> = names.iter().map(|name| PyString::new(py, name)).collect();
        let kernel =
            |places: &Vec<u32>| PyFrozenSet::new(py, places.iter().map(|&at| &names[at as usize]));
        let entry = |Entry { claim, column, last_row, marks }: &Entry| {
            (claim.name(task), *column, column + 1, *last_row, marks.clone())
        };
        Ok((
            steps.iter().map(|step| task.step_name(step)).collect(),
            table.entries().iter().map(entry).collect(),
            kernels.iter().map(kernel).collect::<PyResult<_>>()?,
            text,
        ))
    }
}

#[pyclass(module = "markovite._native")]
pub struct PlanExecutor {
    task: PlanningTask,
    executor: Executor,
    search: Search,
}

#[pymethods]
impl PlanExecutor {
    #[new]
    fn new(
        py: Python<'_>,
        task: &PlanningTask,
        plan: Option<&str>,
        settings: Settings,
        retries: usize,
        replans: usize,
    ) -> PyResult<Self> {
        let steps = plan.map(|plan| task.steps(plan)).transpose()?;
        let (search, patience) = (Search::new(settings)?, Patience { retries, replans });
        let executor = py.detach(|| {
            Executor::new(task.0.clone(), steps.as_deref(), search.options.clone(), patience)
        });
        Ok(Self {
            task: PlanningTask(task.0.clone()),
            executor: executor.map_err(|error| search.raise(error))?,
            search,
        })
    }

    fn observe(&mut self, py: Python<'_>, observation: &str) -> PyResult<String> {
        let task = &self.task.0;
        let decision =
            py.detach(|| self.executor.observe(&Observation::from_json(task, observation)?));
        Ok(decision.map_err(|error| self.search.raise(error))?.to_json(task).to_string())
    }

    fn expected(&self) -> Vec<String> {
        self.task.sorted_names(self.executor.expected())
    }

    fn steps(&self) -> Vec<String> {
        self.executor
            .table()
            .iter()
            .flat_map(|table| table.steps())
            .map(|step| self.task.0.step_name(step))
            .collect()
    }
}

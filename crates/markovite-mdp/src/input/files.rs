//! Models from files, of either kind.

use std::path::Path;

use markovite_io::{ReadOptions, Table};
use markovite_plan::pddl::Metric;
use markovite_plan::{Limits, Task};

use super::table::TABLE_COLUMNS;
use crate::error::invalid;
use crate::{Mdp, Objective, Result};

/// A model that was read from files. Its initial state is state 0.
#[derive(Debug)]
pub struct Loaded {
    /// The model.
    pub mdp: Mdp<'static>,
    /// The objective for which its rewards were read.
    pub objective: Objective,
    /// The task, if the files were PPDDL.
    pub task: Option<Task>,
    /// What the user should know of how they were read.
    pub notes: Vec<String>,
}

/// Reads one table, or PPDDL: a domain and a problem, or one `.pddl` or `.ppddl` file with both.
/// Without an `objective`, it is the one that the files ask for.
pub fn load(
    paths: &[impl AsRef<Path>],
    goals: &[String],
    objective: Option<Objective>,
    options: ReadOptions,
    limits: &Limits,
) -> Result<Loaded> {
    let is_pddl = |path: &Path| {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        extension == "pddl" || extension == "ppddl"
    };
    if let [path] = paths
        && !is_pddl(path.as_ref())
    {
        let expected_names = TABLE_COLUMNS.map(String::from).into();
        let table = Table::open(path, &ReadOptions { expected_names, ..options })?;
        let objective = objective.map_or_else(|| Objective::of_table(&table), Ok)?;
        let (mdp, notes) = Mdp::from_table(&table, goals, objective)?;
        return Ok(Loaded { mdp, objective, task: None, notes });
    }
    if !goals.is_empty() {
        return Err(invalid!("goals are named only for a table; a PPDDL problem has its own"));
    }
    let task = Task::load(paths)?;
    let own = if task.metric() == Metric::Reward { Objective::Reward } else { Objective::Cost };
    let objective = objective.unwrap_or(own);
    let mdp = Mdp::from_task(&task, objective, limits)?;
    Ok(Loaded { mdp, objective, task: Some(task), notes: Vec::new() })
}

//! What `plan`, `validate`, `execute` and `policy` share.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use markovite_plan::{Error, Limits, Options, Source, Task, TriangleTable};

use crate::failure::{self, Failure, Result};

/// The width of a triangle table that does not go to a terminal.
const DEFAULT_WIDTH: usize = 120;

#[derive(clap::Args)]
pub struct TaskArgs {
    /// The PDDL domain
    pub domain: PathBuf,
    /// The PDDL problem; leave it out if the domain's file holds both
    pub problem: Option<PathBuf>,
}

impl TaskArgs {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.domain).chain(&self.problem)
    }
}

#[derive(clap::Args)]
pub struct SearchArgs {
    /// Find a cheapest plan, which can take far longer
    #[arg(long)]
    optimal: bool,
    #[command(flatten)]
    limits: LimitArgs,
}

impl SearchArgs {
    pub fn options(&self) -> Options {
        Options { optimal: self.optimal, limits: self.limits.limits() }
    }
}

#[derive(clap::Args)]
pub struct LimitArgs {
    /// Give up a search or a solution after this long [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Give up one that needs more memory than this
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().memory >> 20)]
    memory_limit: usize,
}

impl LimitArgs {
    pub fn limits(&self) -> Limits {
        let memory = self.memory_limit.saturating_mul(1 << 20);
        Limits { time: self.time_limit, memory, interrupt: None }
    }
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected a number of seconds, such as 30 or 0.5")
}

/// Reads a file, or standard input for `-`.
pub fn read_source(path: &Path) -> Result<Source> {
    if path != "-" {
        return Ok(Source::read(path)?);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(Source::from_bytes("standard input", &bytes))
}

pub fn load<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Result<Task> {
    let mut files: Vec<_> = files.into_iter().collect();
    // One file may be named as both the domain and the problem.
    files.dedup();
    Ok(Task::parse(&files.into_iter().map(|path| read_source(path)).collect::<Result<Vec<_>>>()?)?)
}

/// Gives each way of having no plan its own exit code.
pub fn failure(error: Error) -> Failure {
    let code = match error {
        Error::Input { .. } => failure::INPUT,
        Error::Unsolvable(_) => failure::UNSOLVABLE,
        Error::GaveUp(_) => failure::GAVE_UP,
        Error::InvalidPlan(_) => failure::INVALID_PLAN,
    };
    Failure::new(code, error.to_string())
}

pub fn table_text(task: &Task, table: &TriangleTable) -> String {
    let terminal = terminal_size::terminal_size_of(io::stdout());
    table.to_text(task, terminal.map_or(DEFAULT_WIDTH, |(width, _)| width.0.into()))
}

//! `markovite plan`

use std::path::PathBuf;

use markovite_io::Sink;
use markovite_plan::TriangleTable;
use serde_json::json;

use crate::context::{Context, open_output, write_json};
use crate::failure::Result;
use crate::planning::{SearchArgs, TaskArgs, failure, load, table_text};

/// Find a plan for a PDDL task
#[derive(clap::Args)]
#[command(after_help = "Example:
  markovite plan examples/blocks/domain.pddl examples/blocks/problem.pddl --table

Exit codes: 0 a plan, 1 bad input, 3 proved unsolvable, 4 gave up at a limit.")]
pub struct Args {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    search: SearchArgs,
    /// Print the plan's triangle table and kernels
    #[arg(long)]
    table: bool,
    /// Write the plan to this file; `--table` and `--json` still go to standard output
    #[arg(short, long, value_name = "PLAN")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let mut sink = open_output(args.output.as_deref(), args.task.files())?;
    let task = load(args.task.files())?;
    let options = args.search.options();
    let plan = markovite_plan::plan(&task, &options).map_err(failure)?;
    let table =
        args.table.then(|| TriangleTable::new(&task, &plan.steps)).transpose().map_err(failure)?;

    let to_file = args.output.as_ref().is_some_and(|path| path.as_os_str() != "-");
    if to_file || !(context.json || args.table) {
        sink.put(task.plan_file(&plan.steps))?;
    }
    sink.finish()?;

    let effort = plan.statistics;
    let mut report = Sink::create(None)?;
    if context.json {
        let mut answer = json!({
            "plan": plan.steps.iter().map(|step| task.step_name(step)).collect::<Vec<_>>(),
            "cost": plan.cost,
            "optimal": options.optimal,
            "facts": effort.facts,
            "actions": effort.actions,
            "expanded": effort.expanded,
            "evaluated": effort.evaluated,
            "search_seconds": effort.search_time.as_secs_f64(),
        });
        if let Some(table) = table {
            answer["table"] = table.to_json(&task);
        }
        return write_json(report, &answer);
    }
    if let Some(table) = table {
        report.put(table_text(&task, &table))?;
    }
    let kind = if options.optimal { "optimal plan" } else { "plan" };
    context.note(format!(
        "{kind}: length {}, cost {}; states evaluated: {}",
        plan.steps.len(),
        plan.cost,
        effort.evaluated
    ));
    Ok(report.finish()?)
}

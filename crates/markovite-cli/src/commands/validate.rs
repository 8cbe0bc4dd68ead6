//! `markovite validate`

use std::path::PathBuf;

use markovite_io::Sink;
use markovite_plan::{Error, TriangleTable, validate};
use serde_json::json;

use crate::context::{Context, write_json};
use crate::failure::Result;
use crate::planning::{failure, load, read_source, table_text};

/// Check a plan against a PDDL task
#[derive(clap::Args)]
#[command(
    allow_missing_positional = true,
    after_help = "Example:
  markovite plan examples/blocks/domain.pddl examples/blocks/problem.pddl -o tower.plan
  markovite validate examples/blocks/domain.pddl examples/blocks/problem.pddl tower.plan

Exit codes: 0 valid, 1 bad input, 5 invalid."
)]
pub struct Args {
    /// The PDDL domain
    domain: PathBuf,
    /// The PDDL problem; leave it out if the domain's file holds both
    problem: Option<PathBuf>,
    /// The plan, one `(action argument ...)` a line; `-` is standard input
    plan: PathBuf,
    /// Print the plan's triangle table and kernels
    #[arg(long)]
    table: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let task = load(std::iter::once(&args.domain).chain(&args.problem))?;
    let steps = task.parse_plan(&read_source(&args.plan)?)?;
    let mut sink = Sink::create(None)?;
    let cost = match validate(&task, &steps) {
        Ok(cost) => cost,
        Err(error) => {
            if let (Error::InvalidPlan(flaw), true) = (&error, context.json) {
                let (step, action) = flaw.step.clone().unzip();
                // The exit code must tell of the flaw even if nobody reads this.
                write_json(
                    sink,
                    &json!({"valid": false, "step": step, "action": action, "unmet": flaw.unmet}),
                )
                .ok();
            }
            return Err(failure(error));
        }
    };
    let table = args.table.then(|| TriangleTable::new(&task, &steps)).transpose()?;
    if context.json {
        let mut answer = json!({"valid": true, "cost": cost, "length": steps.len()});
        if let Some(table) = table {
            answer["table"] = table.to_json(&task);
        }
        return write_json(sink, &answer);
    }
    sink.put(format!("valid: length {}, cost {cost}\n", steps.len()))?;
    if let Some(table) = table {
        sink.put(format!("\n{}", table_text(&task, &table)))?;
    }
    Ok(sink.finish()?)
}

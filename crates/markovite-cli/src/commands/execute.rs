//! `markovite execute`

use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytes;
use markovite_io::Sink;
use markovite_plan::{Decision, Error, Executor, Observation, Patience};
use serde_json::json;

use crate::context::{Context, write_json};
use crate::failure::{Failure, INPUT, Result};
use crate::planning::{SearchArgs, TaskArgs, failure, load, read_source};

/// Carry out a plan: read observations as JSON lines, and answer each with the next action
#[derive(clap::Args)]
#[command(after_help = r#"An observation is one of:
  ["(on a b)", "(clear a)"]                      every fact that holds
  {"fluents": ["(on a b)"]}                      the same, but for facts that no action changes
  {"add": ["(on a b)"], "delete": ["(clear b)"]} how the state differs from the expected one
  {"failed": true}                               the last action did nothing
  {}                                             all is as expected

Example:
  markovite execute examples/blocks/domain.pddl examples/blocks/problem.pddl < examples/blocks/surprises.jsonl

Exit codes: 0 the goal holds or the input ended, 1 bad input, 3 the goal can no longer be
reached, 4 gave up at a limit, 5 the given plan is invalid."#)]
pub struct Args {
    #[command(flatten)]
    task: TaskArgs,
    /// Follow this plan rather than search for the first one
    #[arg(long)]
    plan: Option<PathBuf>,
    /// How often any one step of a plan may be repeated
    #[arg(long, value_name = "N", default_value_t = Patience::default().retries)]
    retries: usize,
    /// How often to plan anew when no kernel holds
    #[arg(long, value_name = "N", default_value_t = Patience::default().replans)]
    replans: usize,
    #[command(flatten)]
    search: SearchArgs,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let task = Arc::new(load(args.task.files())?);
    let steps = match &args.plan {
        Some(path) => Some(task.parse_plan(&read_source(path)?)?),
        None => None,
    };
    let patience = Patience { retries: args.retries, replans: args.replans };
    let mut executor =
        Executor::new(task.clone(), steps.as_deref(), args.search.options(), patience)
            .map_err(stop)?;
    for (number, line) in (1..).zip(BufReader::new(DecodeReaderBytes::new(io::stdin())).lines()) {
        let bad_line = |cause: &dyn std::fmt::Display| {
            Failure::new(INPUT, format!("standard input, line {number}: {cause}"))
        };
        let line = line.map_err(|cause| bad_line(&cause))?;
        if line.trim().is_empty() {
            continue;
        }
        let decision =
            match Observation::from_json(&task, &line).and_then(|seen| executor.observe(&seen)) {
                Ok(decision) => decision,
                Err(error @ Error::Input { .. }) => return Err(bad_line(&error)),
                Err(error) => return Err(stop(error)),
            };
        write_json(Sink::create(None)?, &decision.to_json(&task))?;
        if decision == Decision::Done {
            return Ok(());
        }
    }
    context.note("the observations ended before the goal was seen to hold");
    Ok(())
}

/// The program at the other end is waiting for a line, so it is told why there is no action.
fn stop(error: Error) -> Failure {
    let status = match error {
        Error::Unsolvable(_) => "unsolvable",
        Error::GaveUp(_) => "gave_up",
        Error::Input { .. } | Error::InvalidPlan(_) => return failure(error),
    };
    let answer = json!({"status": status, "action": null, "message": error.to_string()});
    Sink::create(None).ok().map(|sink| write_json(sink, &answer));
    failure(error)
}

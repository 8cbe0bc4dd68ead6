//! The `markovite` command, as a library, so that the Python package can ship it too.

mod commands;
mod context;
mod failure;
mod filter_state;
mod input;
mod judge;
mod live;
mod long_json;
mod merge;
mod planning;
mod reading;
mod report;
mod summary;

use std::ffi::OsString;
use std::num::NonZero;

use clap::Parser;
use markovite::Engine;

use crate::commands::Command;
use crate::context::Context;
pub use crate::report::model_html;
pub use crate::summary::text as model_text;

/// Hidden Markov models, plans and decisions
#[derive(Parser)]
#[command(
    name = "markovite",
    bin_name = "markovite",
    version,
    after_help = "Example:
  markovite fit examples/nile.csv --states 2 -o nile.json
  markovite decode nile.json examples/nile.csv --segments

Exit codes: 0 done, 1 a fault in the input or in writing, 2 a fault in the command line,
3 proved unsolvable, 4 gave up at a limit, 5 an invalid plan, 130 stopped by Ctrl-C."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object in place of the table
    #[arg(long, global = true, help_heading = "General")]
    json: bool,
    /// Use at most this many threads [default: every core]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    threads: Option<NonZero<usize>>,
    /// Print no notes or progress, only warnings and errors
    #[arg(short, long, global = true, help_heading = "General")]
    quiet: bool,
}

/// Runs a command line, whose first item is the program's name, and returns the exit code.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(stop) => {
            // Help and the version come this way too.
            stop.print().ok();
            return if stop.use_stderr() { failure::USAGE } else { 0 };
        }
    };
    let engine = Engine::default();
    let engine = cli.threads.map_or(engine, |threads| engine.with_threads(threads.get()));
    let context = Context { json: cli.json, quiet: cli.quiet, engine };
    cli.command.run(&context).map_or_else(failure::Failure::report, |()| 0)
}

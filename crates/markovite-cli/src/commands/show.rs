//! `markovite show`

use std::path::PathBuf;

use crate::context::{Context, OutputArgs};
use crate::failure::Result;
use crate::summary;

/// Print a model for a person to read
#[derive(clap::Args)]
#[command(after_help = "Example:\n  markovite show examples/urns.json")]
pub struct Args {
    /// The model file
    model: PathBuf,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let mut sink = args.output.open([&args.model])?;
    let model = markovite_io::load(&args.model)?;
    sink.put(if context.json { markovite_io::to_json(&model)? } else { summary::text(&model) })?;
    Ok(sink.finish()?)
}

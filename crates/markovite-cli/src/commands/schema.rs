//! `markovite schema`

use crate::context::OutputArgs;
use crate::failure::Result;

/// Print the JSON Schema of the model file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  markovite schema -o model.schema.json")]
pub struct Args {
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let mut sink = args.output.open([])?;
    sink.put(markovite_io::schema())?;
    Ok(sink.finish()?)
}

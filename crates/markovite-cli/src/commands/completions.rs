//! `markovite completions`

use clap::CommandFactory;
use clap_complete::Shell;
use markovite_io::Sink;

use crate::failure::Result;

/// Print a script that makes a shell complete this command
#[derive(clap::Args)]
#[command(after_help = "Example:
  markovite completions bash > ~/.local/share/bash-completion/completions/markovite")]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: &Args) -> Result<()> {
    let (mut script, mut sink) = (Vec::new(), Sink::create(None)?);
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "markovite", &mut script);
    sink.put(script)?;
    Ok(sink.finish()?)
}

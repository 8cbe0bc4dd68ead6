//! The commands, a file each. To add one, give it `Args` and `run`, and list it below.

mod completions;
mod decode;
mod fit;
mod probabilities;
mod report;
mod sample;
mod schema;
mod score;
mod show;

use crate::context::Context;
use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Fit(fit::Args),
    Score(score::Args),
    Decode(decode::Args),
    Smooth(probabilities::SmoothArgs),
    Filter(probabilities::FilterArgs),
    Sample(sample::Args),
    Show(show::Args),
    Report(report::Args),
    Schema(schema::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Fit(args) => fit::run(&args, context),
            Self::Score(args) => score::run(&args, context),
            Self::Decode(args) => decode::run(&args, context),
            Self::Smooth(args) => probabilities::smooth(&args, context),
            Self::Filter(args) => probabilities::filter(&args, context),
            Self::Sample(args) => sample::run(&args, context),
            Self::Show(args) => show::run(&args, context),
            Self::Report(args) => report::run(&args, context),
            Self::Schema(args) => schema::run(&args),
            Self::Completions(args) => completions::run(&args),
        }
    }
}

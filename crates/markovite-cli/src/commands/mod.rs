//! The commands, a file each. To add one, give it `Args` and `run`, and list it below.

mod classify;
mod completions;
pub mod decode;
mod execute;
mod fit;
mod forecast;
mod paths;
mod plan;
mod policy;
mod probabilities;
mod report;
mod residuals;
mod sample;
mod schema;
mod score;
mod show;
mod table;
mod uncertainty;
mod validate;

use crate::context::Context;
use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Fit(Box<fit::Args>),
    Score(score::Args),
    Decode(decode::Args),
    Smooth(probabilities::SmoothArgs),
    Filter(probabilities::FilterArgs),
    Forecast(forecast::Args),
    Residuals(residuals::Args),
    Uncertainty(uncertainty::Args),
    Classify(classify::Args),
    Table(table::Args),
    Sample(sample::Args),
    Show(show::Args),
    Report(report::Args),
    Plan(plan::Args),
    Validate(validate::Args),
    Execute(execute::Args),
    Policy(policy::Args),
    Schema(schema::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Fit(args) => fit::run(*args, context),
            Self::Score(args) => score::run(&args, context),
            Self::Decode(args) => decode::run(args, context),
            Self::Smooth(args) => probabilities::smooth(&args, context),
            Self::Filter(args) => probabilities::filter(&args, context),
            Self::Forecast(args) => forecast::run(&args, context),
            Self::Residuals(args) => residuals::run(&args, context),
            Self::Uncertainty(args) => uncertainty::run(&args, context),
            Self::Classify(args) => classify::run(&args, context),
            Self::Table(args) => table::run(&args, context),
            Self::Sample(args) => sample::run(&args, context),
            Self::Show(args) => show::run(&args, context),
            Self::Report(args) => report::run(&args, context),
            Self::Plan(args) => plan::run(&args, context),
            Self::Validate(args) => validate::run(&args, context),
            Self::Execute(args) => execute::run(&args, context),
            Self::Policy(args) => policy::run(&args, context),
            Self::Schema(args) => schema::run(&args),
            Self::Completions(args) => completions::run(&args),
        }
    }
}

//! `markovite smooth` and `markovite filter`

use markovite::Inference;
use markovite_io::{Buffer, write_steps};
use serde::Serialize;

use crate::context::{Context, Number, write_json};
use crate::failure::Result;
use crate::input::QueryArgs;

/// The probability of each state at each step, given the whole sequence
#[derive(clap::Args)]
#[command(after_help = "Example:\n  markovite smooth examples/urns.json --symbols RRGGBRGR")]
pub struct SmoothArgs {
    #[command(flatten)]
    query: QueryArgs,
}

/// The probability of each state at each step, given the sequence up to that step
#[derive(clap::Args)]
#[command(after_help = "Example:\n  markovite filter examples/urns.json --symbols RRGGBRGR")]
pub struct FilterArgs {
    #[command(flatten)]
    query: QueryArgs,
}

#[derive(Serialize)]
struct Probabilities<'a> {
    log_likelihood: Number,
    states: &'a [String],
    probabilities: Vec<&'a [f64]>,
}

pub fn smooth(args: &SmoothArgs, context: &Context) -> Result<()> {
    run(&args.query, context, |inference, table| inference.smooth_into(table))
}

pub fn filter(args: &FilterArgs, context: &Context) -> Result<()> {
    run(&args.query, context, |inference, table| inference.filter_into(table))
}

fn run(
    args: &QueryArgs,
    context: &Context,
    fill: fn(Inference, &mut [f64]) -> markovite::Result<f64>,
) -> Result<()> {
    let (query, mut sink) = args.open(context)?;
    let (observations, states) = (&query.observations, query.model.state_names());
    let mut table = Buffer::zeroed(observations.steps() * states.len())?;
    let log_likelihood = Number(query.ask(|inference| fill(inference, &mut table))?);
    let (table, width) = (&table[..], states.len());
    let at = |step: usize| &table[step * width..][..width];
    if context.json {
        let probabilities =
            (0..observations.steps()).map(observations.steps_by_row()).map(at).collect();
        return write_json(sink, &Probabilities { log_likelihood, states: &states, probabilities });
    }
    write_steps(&mut sink, observations, &states, |step, csv| {
        at(step).iter().fold(csv, |csv, &probability| csv.number(probability));
    })?;
    Ok(sink.finish()?)
}

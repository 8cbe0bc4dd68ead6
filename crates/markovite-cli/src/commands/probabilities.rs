//! `markovite smooth` and `markovite filter`

use std::path::PathBuf;

use markovite::{Hmm, Inference};
use markovite_io::{Buffer, Question, write_steps};
use serde::Serialize;

use crate::context::{Context, Number, write_json};
use crate::failure::Result;
use crate::input::{Need, QueryArgs};
use crate::{live, stored};

/// The probability of each state at each step, given the whole sequence
#[derive(clap::Args)]
#[command(after_help = "Example:\n  markovite smooth examples/urns.json --symbols RRGGBRGR")]
pub struct SmoothArgs {
    /// Use only this many later steps; on standard input, each row is answered once they arrive
    #[arg(long, value_name = "STEPS")]
    lag: Option<usize>,
    #[command(flatten)]
    query: QueryArgs,
}

/// The probability of each state at each step, given the sequence up to that step
#[derive(clap::Args)]
#[command(after_help = "Examples:
  markovite filter examples/urns.json --symbols RRGGBRGR
  tail -n +1 -f readings.csv | markovite filter model.json -")]
pub struct FilterArgs {
    /// Go on from the state in this file, if it exists, and keep the latest there
    #[arg(long, value_name = "FILE", conflicts_with_all = ["output", "json"])]
    state: Option<PathBuf>,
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
    let whole = match args.lag.filter(|_| args.query.data.is_piped() && !context.json) {
        Some(lag) => live::smooth(&args.query, lag, context)?,
        None => Some(args.query.open_for(context, |model| need(model, args.lag.map(|_| "--lag")))?),
    };
    run(whole, Question::Smooth, context, |inference, table| match args.lag {
        Some(lag) => inference.smooth_with_lag_into(lag, table),
        None => inference.smooth_into(table),
    })
}

pub fn filter(args: &FilterArgs, context: &Context) -> Result<()> {
    let whole = match args.state.is_some() || args.query.data.is_piped() && !context.json {
        true => live::filter(&args.query, args.state.as_deref(), context)?,
        false => Some(args.query.open_for(context, |model| need(model, None))?),
    };
    run(whole, Question::Filter, context, |inference, table| inference.filter_into(table))
}

fn need(model: &Hmm, obstacle: Option<&'static str>) -> Need {
    Need { answer_bytes: 8 * model.states() + 16, obstacle }
}

fn run(
    whole: live::Unanswered,
    question: Question,
    context: &Context,
    fill: impl FnOnce(Inference, &mut [f64]) -> markovite::Result<f64>,
) -> Result<()> {
    let Some((query, mut sink)) = whole else { return Ok(()) };
    if query.observations.is_stored() {
        return stored::probabilities(&query, sink, question, context);
    }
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

//! `markovite smooth` and `markovite filter`

use std::path::PathBuf;

use markovite_io::{Question, StepWriter, TableQuestion};
use serde::Serialize;

use crate::context::{Context, Number};
use crate::failure::Result;
use crate::input::{Need, QueryArgs};
use crate::live;
use crate::long_json::LongObject;
use crate::merge::MergeArgs;

/// The probability of each state at each step, given the whole sequence
#[derive(clap::Args)]
#[command(after_help = "Example:\n  markovite smooth examples/urns.json --symbols RRGGBRGR")]
pub struct SmoothArgs {
    /// Use only this many later steps; on standard input, each row is answered once they arrive
    #[arg(long, value_name = "STEPS")]
    lag: Option<usize>,
    #[command(flatten)]
    merge: MergeArgs,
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
    #[arg(long, value_name = "FILE", conflicts_with_all = ["output", "json", "merge"])]
    state: Option<PathBuf>,
    #[command(flatten)]
    merge: MergeArgs,
    #[command(flatten)]
    query: QueryArgs,
}

#[derive(Serialize)]
struct Probabilities<'a> {
    log_likelihood: Number,
    states: &'a [String],
}

pub fn smooth(args: &SmoothArgs, context: &Context) -> Result<()> {
    let whole = match args
        .lag
        .filter(|_| args.query.data.is_piped() && !(context.json || args.merge.merge))
    {
        Some(lag) => live::smooth(&args.query, lag, context)?,
        None if args.lag.is_some() => Some(args.query.open_for(context, Need::lagged)?),
        None => Some(args.query.open_for(context, Need::table)?),
    };
    run(whole, args.lag.map_or(TableQuestion::Smooth, TableQuestion::Lag), &args.merge, context)
}

pub fn filter(args: &FilterArgs, context: &Context) -> Result<()> {
    let whole = match args.state.is_some()
        || args.query.data.is_piped() && !(context.json || args.merge.merge)
    {
        true => live::filter(&args.query, args.state.as_deref(), context)?,
        false => Some(args.query.open_for(context, Need::table)?),
    };
    run(whole, TableQuestion::Filter, &args.merge, context)
}

fn run(
    whole: live::Unanswered,
    question: TableQuestion,
    merge: &MergeArgs,
    context: &Context,
) -> Result<()> {
    let Some((query, mut sink)) = whole else { return Ok(()) };
    let (observations, (states, groups)) = (&query.observations, merge.states(&query.model));
    let (answer, width) = (query.answer(Question::Table(question))?.merged(groups), states.len());
    if context.json {
        let head = Probabilities { log_likelihood: Number(answer.log), states: &states };
        let mut object = LongObject::new(sink, &head, "probabilities")?;
        observations.each_batch(|batch| {
            let (table, own) = (batch.probabilities(&answer)?, batch.observations);
            let steps = (0..own.steps()).map(own.steps_by_row());
            object.extend(steps.map(|step| &table[step * width..][..width]))
        })?;
        return object.finish();
    }
    let mut writer = StepWriter::new(&mut sink, observations, &states)?;
    observations.each_batch(|batch| {
        let table = &*batch.probabilities(&answer)?;
        writer.write(&batch, |step, csv| {
            csv.numbers(&table[step * width..][..width]);
        })
    })?;
    Ok(sink.finish()?)
}

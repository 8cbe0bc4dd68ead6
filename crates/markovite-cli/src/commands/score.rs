//! `markovite score`

use std::collections::BTreeMap;

use markovite_io::Csv;
use serde::Serialize;

use crate::context::{Context, Number, write_json};
use crate::failure::Result;
use crate::input::{Need, QueryArgs};

/// The log-likelihood of each sequence
#[derive(clap::Args)]
#[command(after_help = "Example:\n  markovite score examples/urns.json --symbols RRGGBRGR")]
pub struct Args {
    /// Score the data together with this path: a table with a state column, or names, as U1,U3,U2
    #[arg(long, value_name = "PATH")]
    path: Option<String>,
    #[command(flatten)]
    query: QueryArgs,
}

#[derive(Serialize)]
struct Scores<'a> {
    log_likelihood: Number,
    steps: usize,
    sequences: Vec<Score<'a>>,
}

#[derive(Serialize)]
struct Score<'a> {
    key: BTreeMap<&'a str, &'a str>,
    steps: usize,
    log_likelihood: Number,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let (query, mut sink) = args.query.open_for(context, |_| match args.path {
        Some(_) => Need { answer_bytes: 16, obstacle: Some("--path") },
        None => Need::default(),
    })?;
    if let Some(path) = &args.path {
        return super::paths::score(&query, sink, path, context);
    }
    let logs = query.ask(|inference| inference.score_each())?;
    let names = query.observations.sequence_names()?;
    let lengths: Vec<_> = query.observations.sequences().map(|steps| steps.len()).collect();
    if context.json {
        let score = |at: usize| Score {
            key: names.iter().map(|(heading, texts)| (&**heading, &*texts[at])).collect(),
            steps: lengths[at],
            log_likelihood: Number(logs[at]),
        };
        let scores = Scores {
            log_likelihood: Number(logs.iter().sum()),
            steps: query.observations.steps(),
            sequences: (0..logs.len()).map(score).collect(),
        };
        return write_json(sink, &scores);
    }
    let mut header = Csv::default();
    header
        .texts(names.iter().map(|(heading, _)| heading))
        .texts(["steps", "log_likelihood"])
        .end_row();
    sink.put(header.as_bytes())?;
    sink.put_rows(context.engine, logs.len(), |at, csv| {
        csv.texts(names.iter().map(|(_, texts)| &texts[at])).integer(lengths[at]).number(logs[at]);
    })?;
    Ok(sink.finish()?)
}

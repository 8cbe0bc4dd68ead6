//! `markovite decode`

use std::num::NonZero;

use markovite::{Dynamics, Hmm};
use markovite_io::{Buffer, Csv, Segment, segments, write_segments, write_steps};
use serde::Serialize;

use super::paths;
use crate::context::{Context, Number, write_json};
use crate::failure::Result;
use crate::input::{Need, QueryArgs};
use crate::judge::JudgeArgs;
use crate::{live, stored};

/// The likeliest path of states (Viterbi)
#[derive(clap::Args)]
#[command(after_help = "Examples:
  markovite decode examples/urns.json --symbols RRGGBRGR --best 3
  markovite decode islands.json genome.fa.gz --segments -o islands.bed")]
pub struct Args {
    /// Take the likeliest state at each step by itself; the path that they make may be impossible
    #[arg(long, visible_alias = "posterior")]
    likeliest: bool,
    /// Write a row for each run of one state: BED for FASTA, or for chrom, start and end columns
    #[arg(long)]
    segments: bool,
    /// Take the likeliest path that stays in each state for at least this many steps
    #[arg(long, value_name = "STEPS", conflicts_with = "likeliest")]
    min_run: Option<NonZero<usize>>,
    /// Give this many of the likeliest paths, a column each
    #[arg(long, value_name = "K", conflicts_with_all = ["likeliest", "segments", "min_run"])]
    best: Option<NonZero<usize>>,
    /// Give this many paths drawn from the posterior, a column each
    #[arg(long, value_name = "K", conflicts_with_all = ["likeliest", "segments", "min_run", "best"])]
    draws: Option<NonZero<usize>>,
    /// The seed of those draws
    #[arg(long, value_name = "S", default_value_t = 0, requires = "draws")]
    seed: u64,
    /// On standard input, the most rows to hold while their states are in doubt [default: 1000000]
    #[arg(long, value_name = "ROWS")]
    hold: Option<usize>,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    query: QueryArgs,
}

#[derive(Serialize)]
struct Decoded<'a> {
    log_probability: Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    accuracy: Option<f64>,
    states: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    origins: Option<Vec<usize>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Vec<usize>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    segments: Option<Vec<Run>>,
}

#[derive(Serialize)]
struct Run {
    sequence: usize,
    start: usize,
    end: usize,
    state: usize,
}

/// Why decoding with `model` needs all of the data in memory, if it does.
pub fn model_obstacle(model: &Hmm) -> Option<&'static str> {
    (model.form().dynamics == Dynamics::Arcs).then_some("decoding with emissions on arcs")
}

impl Args {
    fn need(&self, model: &Hmm) -> Need {
        let obstacles = [
            (self.likeliest, "--likeliest"),
            (self.min_run.is_some(), "--min-run"),
            (self.best.is_some(), "--best"),
            (self.draws.is_some(), "--draws"),
        ];
        let paths = self.best.or(self.draws).map_or(1, NonZero::get);
        // At worst, each step is a segment.
        let segment = if self.segments { size_of::<Segment>() } else { 0 };
        Need {
            answer_bytes: paths.min(1 << 20) * 8 + segment,
            obstacle: obstacles
                .into_iter()
                .find(|pair| pair.0)
                .map(|pair| pair.1)
                .or(model_obstacle(model)),
        }
    }
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let is_plain =
        !(args.likeliest || args.segments || context.json) && args.judge.labels.is_none();
    let is_one_path = args.min_run.or(args.best).or(args.draws).is_none();
    let whole = match is_plain && is_one_path && args.query.data.is_piped() {
        true => live::decode(&args.query, args.hold, context)?,
        false => Some(args.query.open_for(context, |model| args.need(model))?),
    };
    let Some((query, mut sink)) = whole else { return Ok(()) };
    if query.observations.is_stored() {
        return stored::decode(&query, sink, (args.segments, &args.judge), context);
    }
    if let Some(count) = args.best {
        return paths::best(&query, sink, count.get(), context);
    }
    if let Some(count) = args.draws {
        return paths::drawn(&query, sink, count.get(), args.seed, context);
    }
    let (observations, states) = (&query.observations, query.model.state_names());
    let mut path = Buffer::zeroed(observations.steps())?;
    let log_probability = Number(query.ask(|inference| match args.min_run {
        Some(least) => inference.decode_with_min_run_into(least.get(), &mut path),
        None if args.likeliest => inference.likeliest_states_into(&mut path),
        None => inference.decode_into(&mut path),
    })?);
    let path = &path[..];
    let accuracy = args.judge.accuracy(&query, path, context)?;
    let origins = if query.model.is_plain() {
        None
    } else {
        query.model.origins(&observations.data()?, path)?
    };
    let runs = args.segments.then(|| segments(observations, path, context.engine)).transpose()?;
    if context.json {
        let by_row =
            || (0..path.len()).map(observations.steps_by_row()).map(|step| path[step]).collect();
        let run = |Segment { sequence, steps, position, state }| Run {
            sequence,
            start: position,
            end: position + steps.len(),
            state,
        };
        let path = runs.is_none().then(by_row);
        let segments = runs.map(|runs| runs.into_iter().map(run).collect());
        return write_json(
            sink,
            &Decoded { log_probability, accuracy, states: &states, origins, path, segments },
        );
    }
    if let Some(runs) = runs {
        write_segments(&mut sink, observations, &runs, &states)?;
    } else if let Some(origins) = origins {
        let (cells, mut before) = (Csv::prepare(&states), [&[0], path].concat());
        observations
            .sequences()
            .zip(origins)
            .for_each(|(steps, origin)| before[steps.start] = origin);
        write_steps(&mut sink, observations, &["from".into(), "state".into()], |step, csv| {
            csv.cells(&cells[before[step]]).cells(&cells[path[step]]);
        })?;
    } else if !args.judge.write_retagged(&query, path, &mut sink)? {
        let cells = Csv::prepare(&states);
        write_steps(&mut sink, observations, &["state".into()], |step, csv| {
            csv.cells(&cells[path[step]]);
        })?;
    }
    Ok(sink.finish()?)
}

//! `markovite decode`

use std::num::NonZero;

use markovite::{Dynamics, Hmm};
use markovite_io::{
    Answer, Csv, PathQuestion, Question, Segment, Sink, StepWriter, each_segments, write_segments,
    write_steps,
};
use serde::Serialize;

use super::paths;
use crate::context::{Context, Number};
use crate::failure::Result;
use crate::input::{Need, Query, QueryArgs};
use crate::judge::JudgeArgs;
use crate::live;
use crate::long_json::LongObject;
use crate::merge::MergeArgs;

/// The likeliest path of states (Viterbi)
#[derive(clap::Args)]
#[command(after_help = "Examples:
  markovite decode examples/urns.json --symbols RRGGBRGR --best 3
  markovite decode examples/cpg.json examples/genome.fa --merge -o islands.bed")]
pub struct Args {
    /// Take the likeliest state at each step by itself; the path that they make may be impossible
    #[arg(long, visible_alias = "posterior", conflicts_with = "merge")]
    likeliest: bool,
    /// Write a row for each run of one state: BED for FASTA, or for chrom, start and end columns [default: if the output is *.bed]
    #[arg(long)]
    segments: bool,
    /// Take the likeliest path that stays in each state for at least this many steps
    #[arg(long, value_name = "STEPS", conflicts_with_all = ["likeliest", "merge"])]
    min_run: Option<NonZero<usize>>,
    /// Give this many of the likeliest paths, a column each
    #[arg(long, value_name = "K", conflicts_with_all = ["likeliest", "segments", "min_run", "merge"])]
    best: Option<NonZero<usize>>,
    /// Give this many paths drawn from the posterior, a column each
    #[arg(long, value_name = "K", conflicts_with_all = ["likeliest", "segments", "min_run", "best", "merge"])]
    draws: Option<NonZero<usize>>,
    /// The seed of those draws
    #[arg(long, value_name = "S", default_value_t = 0, requires = "draws")]
    seed: u64,
    /// On standard input, the most rows to hold while their states are in doubt [default: 1000000]
    #[arg(long, value_name = "ROWS")]
    hold: Option<usize>,
    #[command(flatten)]
    merge: MergeArgs,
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
}

#[derive(Serialize)]
struct Run {
    sequence: usize,
    start: usize,
    end: usize,
    state: usize,
}

fn is_on_arcs(model: &Hmm) -> bool {
    model.form().dynamics == Dynamics::Arcs
}

impl Args {
    fn need(&self, model: &Hmm) -> Need {
        let obstacles = [
            (self.min_run.is_some(), "--min-run"),
            (self.best.is_some(), "--best"),
            (self.draws.is_some(), "--draws"),
            (is_on_arcs(model), "decoding with emissions on arcs"),
        ];
        let paths = self.best.or(self.draws).map_or(1, NonZero::get);
        let choices = self.min_run.map_or(0, |_| 6 * model.states());
        // At worst, each step is a segment.
        let segment = if self.segments { size_of::<Segment>() } else { 0 };
        Need {
            answer_bytes: paths.min(1 << 20) * 8 + choices + segment,
            obstacle: obstacles.into_iter().find(|pair| pair.0).map(|pair| pair.1),
        }
    }

    fn question(&self) -> Question {
        Question::Path(match self.min_run {
            Some(least) => PathQuestion::MinRun(least.get()),
            None if self.likeliest => PathQuestion::EachLikeliest,
            None => PathQuestion::Likeliest,
        })
    }
}

pub fn run(mut args: Args, context: &Context) -> Result<()> {
    args.segments |= args.query.output.has_extension("bed") && !context.json;
    let is_plain = !(args.likeliest || args.segments || args.merge.merge || context.json)
        && args.judge.labels.is_none();
    let is_one_path = args.min_run.or(args.best).or(args.draws).is_none();
    let whole = match is_plain && is_one_path && args.query.data.is_piped() {
        true => live::decode(&args.query, args.hold, |model| args.need(model), context)?,
        false => Some(args.query.open_for(context, |model| args.need(model))?),
    };
    let Some((query, mut sink)) = whole else { return Ok(()) };
    if let Some(count) = args.best {
        return paths::best(&query, sink, count.get(), context);
    }
    if let Some(count) = args.draws {
        return paths::drawn(&query, sink, count.get(), args.seed, context);
    }
    let (observations, (states, groups)) = (&query.observations, args.merge.states(&query.model));
    let path = query.answer(args.question())?;
    let origins = match is_on_arcs(&query.model) {
        true => {
            query.model.origins(&observations.data()?, &path.states(0..observations.steps())?)?
        }
        false => None,
    };
    let reported = |state: usize| groups.as_ref().map_or(state, |groups| groups[state]);
    let origins: Option<Vec<_>> =
        origins.map(|origins| origins.into_iter().map(reported).collect());
    let path = path.merged(groups);
    let accuracy = args.judge.accuracy(&query, (&path, &states), context)?;
    if context.json {
        let head =
            Decoded { log_probability: Number(path.log), accuracy, states: &states, origins };
        return write_object(sink, &head, &query, &path, args.segments);
    }
    let cells = Csv::prepare(&states);
    if args.segments {
        write_segments(&mut sink, observations, &path, &states)?;
    } else if let Some(origins) = origins {
        let path = path.states(0..observations.steps())?;
        let mut before = [&[0], &path[..]].concat();
        observations
            .sequences()
            .zip(origins)
            .for_each(|(steps, origin)| before[steps.start] = origin);
        write_steps(&mut sink, observations, &["from".into(), "state".into()], |step, csv| {
            csv.cells(&cells[before[step]]).cells(&cells[path[step]]);
        })?;
    } else if !args.judge.write_retagged(&query, (&path, &states), &mut sink)? {
        let mut writer = StepWriter::new(&mut sink, observations, &["state".into()])?;
        observations.each_batch(|batch| {
            let path = &*batch.path(&path)?;
            writer.write(&batch, |step, csv| {
                csv.cells(&cells[path[step]]);
            })
        })?;
    }
    Ok(sink.finish()?)
}

fn write_object(
    sink: Sink,
    head: &Decoded,
    query: &Query,
    path: &Answer,
    as_segments: bool,
) -> Result<()> {
    let mut object = LongObject::new(sink, head, if as_segments { "segments" } else { "path" })?;
    let run = |&Segment { sequence, ref steps, position, state }: &Segment| Run {
        sequence,
        start: position,
        end: position + steps.len(),
        state,
    };
    match as_segments {
        true => each_segments(&query.observations, path, query.engine, |some| {
            object.extend(some.iter().map(run))
        }),
        false => query.observations.each_batch(|batch| {
            let (path, step_of) = (batch.path(path)?, batch.observations.steps_by_row());
            object.extend((0..path.len()).map(|row| path[step_of(row)]))
        }),
    }?;
    object.finish()
}

//! `markovite table`

use std::fmt::Write;

use markovite::{Data, Dynamics, Hmm, Scale, TableOptions};
use markovite_io::{Csv, Sink};
use serde::Serialize;
use serde_json::json;

use crate::context::{Array, Context, Number, write_json};
use crate::failure::{Failure, Result, USAGE};
use crate::input::{Query, QueryArgs};

/// The tables behind the answers: forward, backward, Viterbi, pairs of steps, expected counts
#[derive(clap::Args)]
#[command(after_help = "Examples:
  markovite table forward examples/bbba.json --symbols bbba --scale plain
  markovite table backward examples/umbrella.json --symbols yes --message 1,1 --scale plain
  markovite table counts examples/urns.json --symbols RRGGBRGR")]
pub struct Args {
    which: Which,
    /// How to give forward, backward and Viterbi: scaled to sum to 1 (the default), plain or log
    #[arg(long)]
    scale: Option<Scale>,
    /// The forward message before the first step, or the backward one at the last
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    message: Vec<f64>,
    #[command(flatten)]
    query: QueryArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Which {
    /// P(the observations so far, state)
    Forward,
    /// P(the later observations | state)
    Backward,
    /// The same as forward for the best path into each state, and where that came from
    Viterbi,
    /// P(the state at the step before, the state at this step | the whole sequence)
    Pairs,
    /// How often each state is expected to start, to be visited, and to lead to each
    Counts,
}

/// Rows of numbers, of which each sequence has one for each step from `first` on.
struct Rows {
    first: usize,
    names: Vec<String>,
    values: Vec<f64>,
    pointers: Vec<isize>,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let are_messages = matches!(args.which, Which::Forward | Which::Backward);
    if !args.message.is_empty() && !are_messages {
        return Err(Failure::new(USAGE, "--message goes with forward and backward"));
    }
    if args.scale.is_some() && matches!(args.which, Which::Pairs | Which::Counts) {
        return Err(Failure::new(USAGE, "--scale goes with forward, backward and viterbi"));
    }
    let (query, sink) = args.query.open(context)?;
    let (model, data, scale) =
        (&query.model, query.observations.data()?, args.scale.unwrap_or_default());
    let options = TableOptions { scale, message: None, engine: context.engine };
    let explain = |error| query.observations.explain(error);
    let mut rows = match args.which {
        Which::Counts => return counts(&query, sink, context),
        Which::Pairs => {
            let states = model.state_names();
            let names =
                states.iter().flat_map(|from| states.iter().map(move |to| format!("{from}>{to}")));
            let values = query.ask(|inference| inference.pairwise())?;
            Rows { first: 2, names: names.collect(), values, pointers: Vec::new() }
        }
        Which::Viterbi => {
            let table = model.viterbi_table(&data, options).map_err(explain)?;
            Rows {
                first: 1,
                names: model.message_names()?,
                values: table.values,
                pointers: table.pointers,
            }
        }
        _ => messages(model, &data, args, options).map_err(explain)?,
    };
    if scale == Scale::Plain {
        let mut text = String::new();
        rows.values.iter_mut().for_each(|value| *value = tidied(*value, &mut text));
    }
    write(&query, &data, &rows, sink, context)
}

/// `value` to 14 digits. It came through logarithms, which turn 0.2 into 0.20000000000000007.
fn tidied(value: f64, text: &mut String) -> f64 {
    if !value.is_normal() {
        return value;
    }
    // Formatting with a precision takes four times as long. In two halves, the scale cannot overflow.
    let power = 13 - value.log10().floor() as i32;
    let digits = (value * 10f64.powi(power / 2) * 10f64.powi(power - power / 2)).round() as u64;
    text.clear();
    write!(text, "{digits}e{}", -power).ok();
    text.parse().unwrap_or(value)
}

/// They begin at step 0 if the model's start, or a given message, is before the first observation.
fn messages(
    model: &Hmm,
    data: &Data,
    args: &Args,
    options: TableOptions,
) -> markovite::Result<Rows> {
    let scale = options.scale;
    let (names, forward) = (model.message_names()?, args.which == Which::Forward);
    let given = (!args.message.is_empty()).then_some(&args.message[..]);
    let tabulate = if forward { Hmm::forward_table } else { Hmm::backward_table };
    let table = tabulate(model, data, TableOptions { message: given, ..options })?;
    if given.is_none() && !model.form().prior && model.form().dynamics != Dynamics::Arcs {
        return Ok(Rows { first: 1, names, values: table, pointers: Vec::new() });
    }
    let start: Vec<_> =
        model.start().iter().map(|&p| if scale == Scale::Log { p.ln() } else { p }).collect();
    let (mut values, mut observation) = (Vec::new(), vec![0.0; data.width()]);
    for rows in (0..data.sequences()).map(|sequence| data.sequence(sequence)) {
        let own = &table[rows.start * names.len()..rows.end * names.len()];
        if forward {
            values.extend(given.unwrap_or(&start));
        } else {
            data.read_rows(rows.start, &mut observation);
            values.extend(model.backward_step(Some(&own[..names.len()]), &observation, scale)?);
        }
        values.extend(own);
    }
    Ok(Rows { first: 0, names, values, pointers: Vec::new() })
}

#[derive(Serialize)]
struct Table<'a, S, T, V, P> {
    columns: &'a [String],
    sequences: S,
    steps: T,
    values: V,
    #[serde(skip_serializing_if = "Option::is_none")]
    pointers: Option<P>,
}

fn write(query: &Query, data: &Data, rows: &Rows, mut sink: Sink, context: &Context) -> Result<()> {
    let Rows { first, names, values, pointers } = rows;
    let column = |&pointer: &isize| usize::try_from(pointer).ok();
    let steps_of =
        |sequence| (*first..=data.sequence(sequence).len()).map(move |step| (sequence, step));
    let places: Vec<_> = (0..data.sequences()).flat_map(steps_of).collect();
    if context.json {
        let table = Table {
            columns: names,
            sequences: Array(places.iter().map(|place| place.0)),
            steps: Array(places.iter().map(|place| place.1)),
            values: Array(
                values.chunks(names.len()).map(|row| Array(row.iter().copied().map(Number))),
            ),
            pointers: (!pointers.is_empty()).then(|| {
                Array(pointers.chunks(names.len()).map(|row| Array(row.iter().map(column))))
            }),
        };
        return write_json(sink, &table);
    }
    let keys = if data.sequences() > 1 { query.observations.sequence_names()? } else { Vec::new() };
    let (symbols, mut header) = (query.observations.symbols(), Csv::default());
    header
        .texts(keys.iter().map(|key| &key.0))
        .text("step")
        .texts(symbols.map(|_| "symbol"))
        .texts(names);
    header.texts(names.iter().take(pointers.len()).map(|name| format!("{name}_from"))).end_row();
    sink.put(header.as_bytes())?;
    sink.put_rows(context.engine, places.len(), |at, csv| {
        let ((sequence, step), cells) = (places[at], at * names.len()..(at + 1) * names.len());
        csv.texts(keys.iter().map(|key| &key.1[sequence])).integer(step);
        if let Some(symbols) = symbols {
            let mut code = [f64::NAN];
            if step > 0 {
                data.read_rows(data.sequence(sequence).start + step - 1, &mut code);
            }
            csv.text(if code[0].is_nan() { "" } else { &symbols[code[0] as usize] });
        }
        csv.numbers(&values[cells.clone()]);
        csv.texts(
            pointers
                .get(cells)
                .unwrap_or_default()
                .iter()
                .map(|from| column(from).map_or("", |from| &names[from])),
        );
    })?;
    Ok(sink.finish()?)
}

fn counts(query: &Query, mut sink: Sink, context: &Context) -> Result<()> {
    let (counts, states) = (query.ask(|inference| inference.counts())?, query.model.state_names());
    let moves: Vec<_> = counts.transitions.chunks(states.len()).collect();
    if context.json {
        let (starts, visits) = (&counts.starts, &counts.visits);
        return write_json(
            sink,
            &json!({"states": states, "starts": starts, "visits": visits, "transitions": moves}),
        );
    }
    let mut csv = Csv::default();
    csv.texts(["state", "starts", "visits"])
        .texts(states.iter().map(|name| format!("to_{name}")))
        .end_row();
    for (state, name) in states.iter().enumerate() {
        csv.text(name).number(counts.starts[state]).number(counts.visits[state]);
        csv.numbers(moves[state]).end_row();
    }
    sink.put(csv.as_bytes())?;
    Ok(sink.finish()?)
}

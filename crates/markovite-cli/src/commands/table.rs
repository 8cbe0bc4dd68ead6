//! `markovite table`

use markovite::{Data, Dynamics, Hmm, Scale};
use markovite_io::{Csv, Sink};
use serde_json::json;

use crate::context::{Context, Number, write_json};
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
    pointers: Vec<Option<usize>>,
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
            let table = model.viterbi_table(&data, scale).map_err(explain)?;
            Rows {
                first: 1,
                names: model.message_names()?,
                values: table.values,
                pointers: table.pointers,
            }
        }
        _ => messages(model, &data, args, scale).map_err(explain)?,
    };
    if scale == Scale::Plain {
        // They came through logarithms, whose rounding would show 0.2 as 0.20000000000000007.
        rows.values
            .iter_mut()
            .for_each(|value| *value = format!("{value:.13e}").parse().unwrap_or(*value));
    }
    write(&query, &data, &rows, sink, context)
}

/// They begin at step 0 if the model's start, or a given message, is before the first observation.
fn messages(model: &Hmm, data: &Data, args: &Args, scale: Scale) -> markovite::Result<Rows> {
    let (names, forward) = (model.message_names()?, args.which == Which::Forward);
    let given = !args.message.is_empty();
    let starts_early = model.form().prior || model.form().dynamics == Dynamics::Arcs;
    let table = match (given, forward) {
        (true, _) => Vec::new(),
        (_, true) => model.forward_table(data, scale)?,
        (_, false) => model.backward_table(data, scale)?,
    };
    if !given && !starts_early {
        return Ok(Rows { first: 1, names, values: table, pointers: Vec::new() });
    }
    let step = |message: &[f64], row: usize| {
        let mut observation = vec![0.0; data.width()];
        data.read_rows(row, &mut observation);
        let step = if forward { Hmm::forward_step } else { Hmm::backward_step };
        step(model, Some(message), &observation, scale)
    };
    // This places any bad value, which a single step cannot.
    model.score(data)?;
    let mut values = Vec::new();
    for rows in (0..data.sequences()).map(|sequence| data.sequence(sequence)) {
        if given {
            let mut messages = vec![args.message.clone()];
            for at in 0..rows.len() {
                messages.push(step(
                    &messages[at],
                    if forward { rows.start + at } else { rows.end - 1 - at },
                )?);
            }
            if !forward {
                messages.reverse();
            }
            values.extend(messages.concat());
            continue;
        }
        let own = &table[rows.start * names.len()..rows.end * names.len()];
        match forward {
            true => values.extend(
                model.start().iter().map(|&p| if scale == Scale::Log { p.ln() } else { p }),
            ),
            false => values.extend(step(&own[..names.len()], rows.start)?),
        }
        values.extend(own);
    }
    Ok(Rows { first: 0, names, values, pointers: Vec::new() })
}

fn write(query: &Query, data: &Data, rows: &Rows, mut sink: Sink, context: &Context) -> Result<()> {
    let Rows { first, names, values, pointers } = rows;
    let steps_of =
        |sequence| (*first..=data.sequence(sequence).len()).map(move |step| (sequence, step));
    let places: Vec<_> = (0..data.sequences()).flat_map(steps_of).collect();
    if context.json {
        let numbers = |row: &[f64]| row.iter().copied().map(Number).collect::<Vec<_>>();
        let mut report = json!({
            "columns": names,
            "sequences": Vec::from_iter(places.iter().map(|place| place.0)),
            "steps": Vec::from_iter(places.iter().map(|place| place.1)),
            "values": Vec::from_iter(values.chunks(names.len()).map(numbers)),
        });
        if !pointers.is_empty() {
            report["pointers"] = json!(Vec::from_iter(pointers.chunks(names.len())));
        }
        return write_json(sink, &report);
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
        values[cells.clone()].iter().fold(&mut *csv, |csv, &value| csv.number(value));
        csv.texts(
            pointers
                .get(cells)
                .unwrap_or_default()
                .iter()
                .map(|from| from.map_or("", |from| &names[from])),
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
        moves[state].iter().fold(&mut csv, |csv, &count| csv.number(count)).end_row();
    }
    sink.put(csv.as_bytes())?;
    Ok(sink.finish()?)
}

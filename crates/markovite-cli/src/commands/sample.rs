//! `markovite sample`

use std::num::NonZero;
use std::path::PathBuf;

use markovite_io::{Buffer, Csv};
use serde::Serialize;

use crate::context::{Array, Context, OutputArgs, write_json};
use crate::failure::Result;
use crate::summary::counted;

/// Draw sequences from a model
#[derive(clap::Args)]
#[command(after_help = "Example:\n  markovite sample examples/urns.json --steps 20 --seed 7")]
pub struct Args {
    /// The model file
    model: PathBuf,
    /// The length of each sequence; its limit, if the model has end probabilities
    #[arg(long, value_name = "T")]
    steps: NonZero<usize>,
    /// How many sequences; with more than one, a sequence column tells them apart
    #[arg(long, value_name = "K", default_value = "1")]
    sequences: NonZero<usize>,
    /// One seed always gives the same sample
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Serialize)]
struct Drawn<'a, S, V> {
    states: &'a [String],
    columns: &'a [String],
    lengths: &'a [usize],
    path: &'a [usize],
    #[serde(skip_serializing_if = "Option::is_none")]
    symbols: Option<S>,
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<V>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Cell<'a> {
    Symbol(&'a str),
    Number(f64),
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let mut sink = args.output.open([&args.model])?;
    let model = markovite_io::load(&args.model)?;
    let mut lengths = Buffer::zeroed(args.sequences.get())?;
    lengths.fill(args.steps.get());
    let markovite::Sample { states: path, values, lengths, unfinished } =
        model.sample(&lengths, args.seed)?;
    if unfinished > 0 {
        let cut = counted(unfinished, "sequence");
        context.warn(format_args!("--steps cut short {cut} that had not ended"));
    }
    let (states, mut names) = (model.state_names(), model.column_names());
    let read = |name: &String| markovite::Covariates::lagged(name).unwrap_or(name).to_owned();
    names.extend(model.form().covariates().iter().map(read));
    let mut symbols: Vec<_> =
        (0..model.emission().width()).map(|at| model.emission().symbols(at)).collect();
    symbols.resize(names.len(), None);
    // A column that two families are given is written once.
    let mut shown = model.emission().kind().without_lags((0..names.len()).collect());
    shown.retain(|&at| !names[..at].contains(&names[at]));
    let columns: Vec<_> = shown.iter().map(|&at| names[at].clone()).collect();
    if context.json {
        let cell = |row: &[f64], at: usize| match &symbols[at] {
            Some(names) => Cell::Symbol(&names[row[at] as usize]),
            None => Cell::Number(row[at]),
        };
        let (rows, lone) = (values.chunks(names.len()), matches!(symbols[..], [Some(_)]));
        let symbols = lone.then(|| Array(rows.clone().map(|row| cell(row, 0))));
        let values =
            (!lone).then(|| Array(rows.map(|row| Array(shown.iter().map(|&at| cell(row, at))))));
        let (states, columns, lengths, path) = (&*states, &*columns, &*lengths, &*path);
        return write_json(sink, &Drawn { states, columns, lengths, path, symbols, values });
    }
    let several = lengths.len() > 1;
    let free = |name: &str| {
        let taken = columns.iter().any(|column| column == name);
        if taken { format!("sampled_{name}") } else { name.to_owned() }
    };
    let mut header = Csv::default();
    header.texts(several.then(|| free("sequence"))).texts(&columns).text(&free("state")).end_row();
    sink.put(header.as_bytes())?;
    let states = Csv::prepare(&states);
    let symbols: Vec<_> = symbols.iter().map(|names| names.as_deref().map(Csv::prepare)).collect();
    let ends =
        lengths.iter().scan(0, |end, length| Some(*end + length).inspect(|next| *end = *next));
    let ends: Vec<_> = ends.collect();
    sink.put_rows(context.engine, path.len(), |step, csv| {
        if several {
            csv.integer(ends.partition_point(|&end| end <= step) + 1);
        }
        for &at in &shown {
            let value = values[step * names.len() + at];
            match &symbols[at] {
                Some(symbols) => csv.cells(&symbols[value as usize]),
                None => csv.number(value),
            };
        }
        csv.cells(&states[path[step]]);
    })?;
    Ok(sink.finish()?)
}

//! `markovite classify`

use std::path::{Path, PathBuf};

use markovite::{Hmm, class_probabilities};
use markovite_io::{Csv, Observations};
use serde::Serialize;

use crate::context::{Context, OutputArgs, write_json};
use crate::failure::{Failure, Result, USAGE};
use crate::input::DataArgs;

/// The probability that each sequence came from each of several models
#[derive(clap::Args)]
#[command(after_help = "Example:
  markovite classify gestures.csv --by trial --model wave.json --model point=p2.json")]
pub struct Args {
    /// A class's model, which is named for its file unless it is given as NAME=FILE; one for each
    #[arg(long = "model", value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
    /// How common each class is, in any unit [default: all alike]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    priors: Option<Vec<f64>>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    data: DataArgs,
}

#[derive(Serialize)]
struct Classes<'a> {
    classes: &'a [String],
    likeliest: Vec<usize>,
    probabilities: Vec<&'a [f64]>,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let (classes, paths): (Vec<_>, Vec<_>) = args.models.iter().map(|model| named(model)).unzip();
    if let Some(at) = (1..classes.len()).find(|&at| classes[..at].contains(&classes[at])) {
        let message = format!("two classes are called {:?}; give them as NAME=FILE", classes[at]);
        return Err(Failure::new(USAGE, message));
    }
    let mut sink = args.output.open(paths.iter().chain(&args.data.files))?;
    let models = paths.iter().map(markovite_io::load).collect::<markovite_io::Result<Vec<_>>>()?;
    let (scores, observations) = scores(&models, &args.data, context)?;
    let table = class_probabilities(&scores, args.priors.as_deref())?;
    let probabilities: Vec<_> = table.chunks(classes.len()).collect();
    let best =
        |row: &&[f64]| (0..row.len()).rev().max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or(0);
    let likeliest: Vec<_> = probabilities.iter().map(best).collect();
    if context.json {
        return write_json(sink, &Classes { classes: &classes, likeliest, probabilities });
    }
    let keys = observations.sequence_names()?;
    let mut header = Csv::default();
    header.texts(keys.iter().map(|(heading, _)| heading)).text("class").texts(&classes).end_row();
    sink.put(header.as_bytes())?;
    sink.put_rows(context.engine, likeliest.len(), |at, csv| {
        csv.texts(keys.iter().map(|(_, texts)| &texts[at]));
        csv.text(&classes[likeliest[at]]).numbers(probabilities[at]);
    })?;
    Ok(sink.finish()?)
}

fn named(model: &Path) -> (String, PathBuf) {
    match model.to_str().and_then(|text| text.split_once('=')).filter(|_| !model.exists()) {
        Some((name, path)) => (name.into(), path.into()),
        None => (model.file_stem().unwrap_or_default().to_string_lossy().into(), model.into()),
    }
}

/// Each model's score of each sequence. The data is read again for a model that numbers its columns
/// or its symbols in another way.
fn scores(
    models: &[Hmm],
    data: &DataArgs,
    context: &Context,
) -> Result<(Vec<Vec<f64>>, Observations)> {
    let reading = |model: &Hmm| {
        let symbols = |at| model.emission().symbols(at).map(|symbols| symbols.to_vec());
        (model.column_names(), (0..model.emission().width()).map(symbols).collect::<Vec<_>>())
    };
    let sorted = |model: &Hmm| {
        let mut names = model.column_names();
        names.sort_unstable();
        names
    };
    if data.columns.is_empty() && models.iter().any(|model| sorted(model) != sorted(&models[0])) {
        let message = "the models describe different columns, so their likelihoods do not compare";
        return Err(Failure::new(USAGE, message));
    }
    if data.by.is_empty()
        && models.iter().any(|model| model.sequence_columns() != models[0].sequence_columns())
    {
        return Err(Failure::new(
            USAGE,
            "the models divide their data in different ways; give --by",
        ));
    }
    let (mut observations, mut scores) = (data.for_model(&models[0], context)?, Vec::new());
    for (at, model) in models.iter().enumerate() {
        if at > 0 && reading(model) != reading(&models[at - 1]) {
            if data.files.iter().any(|path| !path.is_file()) {
                let message =
                    "the models' columns or symbols differ, so the data must be in a file";
                return Err(Failure::new(USAGE, message));
            }
            observations = data.for_model(model, &Context { quiet: true, ..*context })?;
        }
        let rows = observations.data()?;
        let each =
            model.on(&rows).and_then(|inference| inference.using(context.engine).score_each());
        scores.push(each.map_err(|error| observations.explain(error))?);
    }
    Ok((scores, observations))
}

//! `markovite forecast`

use std::num::NonZero;

use markovite::{Forecast, ForecastOptions, Hmm, Prediction};
use markovite_io::Csv;
use serde::Serialize;

use crate::context::{Context, Number, write_json};
use crate::failure::Result;
use crate::input::QueryArgs;

/// The states and the observations that follow each sequence
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  markovite forecast examples/urns.json --symbols RRGGBRGR --steps 3"
)]
pub struct Args {
    /// How far ahead
    #[arg(long, value_name = "H")]
    steps: NonZero<usize>,
    /// The levels of the quantiles, each between 0 and 1
    #[arg(long, value_name = "P,Q", value_delimiter = ',', default_value = "0.025,0.5,0.975")]
    quantiles: Vec<f64>,
    #[command(flatten)]
    query: QueryArgs,
}

#[derive(Serialize)]
struct Outlook<'a> {
    states: &'a [String],
    steps: usize,
    probabilities: Vec<&'a [f64]>,
    levels: &'a [f64],
    columns: Vec<Column<'a>>,
    stationary: Option<Vec<f64>>,
    dwell_times: Option<Vec<Number>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Column<'a> {
    Symbols { name: String, symbols: Vec<String>, probabilities: Vec<&'a [f64]> },
    Numbers { name: String, mean: Vec<f64>, quantiles: Vec<&'a [f64]> },
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let (query, mut sink) = args.query.open(context)?;
    let (model, steps, states) = (&query.model, args.steps.get(), query.model.state_names());
    let mut options = ForecastOptions::new(steps);
    (options.quantiles, options.engine) = (args.quantiles.clone(), context.engine);
    let forecast = query.with_data(|data| model.forecast(data, &options))?;
    let columns = columns(model, &forecast, args.quantiles.len());
    if model.width() > columns.len() + model.emission().kind().lags().len() {
        context.note("note: the columns that are not forecast keep the values of the last row");
    }
    if context.json {
        let outlook = Outlook {
            states: &states,
            steps,
            probabilities: forecast.states.chunks(states.len()).collect(),
            levels: &args.quantiles,
            columns,
            stationary: model.stationary().ok(),
            dwell_times: model
                .dwell_times()
                .ok()
                .map(|times| times.into_iter().map(Number).collect()),
        };
        return write_json(sink, &outlook);
    }

    let several = query.observations.sequences().len() > 1;
    let keys = if several { query.observations.sequence_names()? } else { Vec::new() };
    let mut header = Csv::default();
    let step = if keys.iter().any(|(heading, _)| heading == "step") { "ahead" } else { "step" };
    header.texts(keys.iter().map(|(heading, _)| heading)).text(step).texts(&*states);
    for column in &columns {
        match column {
            Column::Symbols { name, symbols, .. } => {
                header.texts(symbols.iter().map(|symbol| format!("{name}_{symbol}")))
            }
            Column::Numbers { name, .. } => header
                .text(&format!("{name}_mean"))
                .texts(args.quantiles.iter().map(|level| format!("{name}_q{level}"))),
        };
    }
    header.end_row();
    sink.put(header.as_bytes())?;
    sink.put_rows(context.engine, forecast.states.len() / states.len(), |row, csv| {
        csv.texts(keys.iter().map(|(_, texts)| &texts[row / steps])).integer(row % steps + 1);
        csv.numbers(&forecast.states[row * states.len()..][..states.len()]);
        for column in &columns {
            match column {
                Column::Symbols { probabilities, .. } => csv.numbers(probabilities[row]),
                Column::Numbers { mean, quantiles, .. } => {
                    csv.number(mean[row]).numbers(quantiles[row])
                }
            };
        }
    })?;
    Ok(sink.finish()?)
}

fn columns<'a>(model: &Hmm, forecast: &'a Forecast, levels: usize) -> Vec<Column<'a>> {
    let column = |(at, (prediction, name)): (usize, (&'a Prediction, String))| match prediction {
        Prediction::Given => None,
        Prediction::Symbols(table) => {
            let symbols = model.emission().symbols(at)?.into_owned();
            Some(Column::Symbols {
                name,
                probabilities: table.chunks(symbols.len()).collect(),
                symbols,
            })
        }
        Prediction::Numbers(table) => {
            let (mean, quantiles) = table.chunks(1 + levels).map(|row| (row[0], &row[1..])).unzip();
            Some(Column::Numbers { name, mean, quantiles })
        }
    };
    forecast.columns.iter().zip(model.column_names()).enumerate().filter_map(column).collect()
}

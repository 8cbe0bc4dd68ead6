//! `markovite uncertainty`

use markovite::{Estimate, UncertaintyOptions};
use markovite_io::Csv;
use serde::Serialize;

use crate::context::{Context, Number, write_json};
use crate::failure::Result;
use crate::input::QueryArgs;

/// Standard errors and confidence intervals of a model that was fitted to the data
#[derive(clap::Args)]
#[command(after_help = "Examples:
  markovite uncertainty nile.json examples/nile.csv
  markovite uncertainty m.json d.csv --fixed start --tied 'transitions[S0, S0]=transitions[S1, S1]'")]
pub struct Args {
    /// How often an interval should hold the truth
    #[arg(long, value_name = "P", default_value_t = 0.95)]
    level: f64,
    /// A parameter, or a whole array, that the fit did not estimate; may be repeated
    #[arg(long, value_name = "NAME")]
    fixed: Vec<String>,
    /// Parameters that the fit kept equal; may be repeated
    #[arg(long, value_name = "NAME=NAME")]
    tied: Vec<String>,
    #[command(flatten)]
    query: QueryArgs,
}

#[derive(Serialize)]
struct Outcome<'a> {
    log_likelihood: Number,
    level: f64,
    parameters: Vec<Row<'a>>,
    covariance: Vec<&'a [f64]>,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct Row<'a> {
    parameter: &'a str,
    value: f64,
    standard_error: f64,
    low: Number,
    high: Number,
    gradient: Number,
    standing: String,
}

impl<'a> From<&'a Estimate> for Row<'a> {
    fn from(estimate: &'a Estimate) -> Self {
        Self {
            parameter: &estimate.parameter.name,
            value: estimate.parameter.value,
            standard_error: estimate.error,
            low: Number(estimate.interval.0),
            high: Number(estimate.interval.1),
            gradient: Number(estimate.gradient),
            standing: estimate.standing.to_string(),
        }
    }
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let (query, mut sink) = args.query.open(context)?;
    let mut options = UncertaintyOptions::default();
    (options.level, options.fixed, options.engine) =
        (args.level, args.fixed.clone(), context.engine);
    options.tied = args.tied.iter().map(|tie| tie.split('=').map(String::from).collect()).collect();
    let found = query.with_data(|data| query.model.uncertainty(data, &options))?;
    found.warnings.iter().for_each(|warning| context.warn(warning));
    let parameters: Vec<_> = found.estimates.iter().map(Row::from).collect();
    if context.json {
        let covariance = found.covariance.chunks(parameters.len()).collect();
        let (log_likelihood, warnings) = (Number(found.log_likelihood), &found.warnings);
        return write_json(
            sink,
            &Outcome { log_likelihood, level: args.level, parameters, covariance, warnings },
        );
    }
    let mut table = Csv::default();
    table
        .texts(["parameter", "value", "standard_error", "low", "high", "gradient", "standing"])
        .end_row();
    for row in parameters {
        let numbers = [row.value, row.standard_error, row.low.0, row.high.0, row.gradient.0];
        table.text(row.parameter).numbers(&numbers).text(&row.standing).end_row();
    }
    sink.put(table.as_bytes())?;
    Ok(sink.finish()?)
}

//! `markovite residuals`

use markovite::{ColumnKind, ResidualOptions};
use markovite_io::write_steps;
use serde::Serialize;

use crate::context::{Array, Context, write_json};
use crate::failure::Result;
use crate::input::QueryArgs;

/// Pseudo-residuals, which are independent and standard normal if the model is right
#[derive(clap::Args)]
#[command(after_help = "Example:\n  markovite residuals nile.json examples/nile.csv")]
pub struct Args {
    /// Give a count or a symbol a random point in its range of probability, not the middle
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    #[command(flatten)]
    query: QueryArgs,
}

#[derive(Serialize)]
struct Residuals<'a, R> {
    columns: Vec<&'a String>,
    residuals: R,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let (query, mut sink) = args.query.open(context)?;
    let (model, observations) = (&query.model, &query.observations);
    let mut options = ResidualOptions::default();
    (options.seed, options.engine) = (args.seed, context.engine);
    let table = query.with_data(|data| model.residuals(data, &options))?;
    let (kinds, names) = (model.emission().columns(), observations.column_names());
    let modelled: Vec<_> = (0..kinds.len()).filter(|&at| kinds[at] != ColumnKind::Given).collect();
    let of_step = |step: usize| {
        let row = &table[step * kinds.len()..];
        modelled.iter().map(move |&at| row[at])
    };
    let columns = modelled.iter().map(|&at| &names[at]);
    if context.json {
        let step_of = &observations.steps_by_row();
        let residuals = Array((0..observations.steps()).map(|row| Array(of_step(step_of(row)))));
        return write_json(sink, &Residuals { columns: columns.collect(), residuals });
    }
    let added: Vec<_> = columns.map(|name| format!("{name}_residual")).collect();
    write_steps(&mut sink, observations, &added, |step, csv| {
        of_step(step).fold(csv, |csv, residual| csv.number(residual));
    })?;
    Ok(sink.finish()?)
}

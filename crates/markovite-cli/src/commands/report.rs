//! `markovite report`

use std::path::PathBuf;

use markovite_io::{Buffer, segments};

use crate::context::{Context, Number, open_output, write_json};
use crate::failure::Result;
use crate::input::QueryArgs;
use crate::report::{self, Analysis};

/// Write a self-contained HTML page that shows a model on its data
#[derive(clap::Args)]
#[command(after_help = "Example:\n  markovite report nile.json examples/nile.csv -o nile.html")]
pub struct Args {
    /// Also write each plot as an SVG file in this folder
    #[arg(long, value_name = "FOLDER")]
    svg: Option<PathBuf>,
    /// How far ahead the forecast goes
    #[arg(long, value_name = "H", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=500))]
    steps: u16,
    #[command(flatten)]
    query: QueryArgs,
}

#[derive(serde::Serialize)]
struct Page {
    log_likelihood: Number,
    html: String,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let (query, mut sink) = args.query.open(context)?;
    let (model, observations) = (&query.model, &query.observations);
    let mut path = Buffer::zeroed(observations.steps())?;
    let mut posteriors = Buffer::zeroed(observations.steps() * model.states())?;
    query.ask(|inference| inference.decode_into(&mut path))?;
    let log_likelihood = query.ask(|inference| inference.smooth_into(&mut posteriors))?;
    let runs = segments(observations, &path, context.engine)?;
    let analysis = Analysis::new(model, observations, &path, &runs, &posteriors, context.engine)?;
    let figures = report::figures(&analysis, args.steps.into())?;
    if let Some(folder) = &args.svg {
        let refused = |error| markovite_io::Error::io(folder.display(), error);
        std::fs::create_dir_all(folder).map_err(refused)?;
        for figure in &figures {
            let path = folder.join(format!("{}.svg", figure.name));
            let mut file = open_output(Some(&path), args.query.inputs())?;
            file.put(&figure.svg)?;
            file.finish()?;
        }
    }
    let html = report::page(&analysis, &figures, log_likelihood);
    if context.json {
        return write_json(sink, &Page { log_likelihood: Number(log_likelihood), html });
    }
    sink.put(html)?;
    Ok(sink.finish()?)
}

//! The report: plots as SVG, and the HTML page that holds them.
//!
//! Every plot first sums the data into a fixed number of bins, so its size has a bound.

mod analysis;
mod checks;
mod density;
mod diagram;
mod dwell;
mod outlook;
mod palette;
mod plot;
mod series;
pub(crate) mod svg;

use markovite::Hmm;

pub(crate) use self::analysis::Analysis;
use self::palette::Palette;
use self::svg::escape;
use crate::failure::Result;
use crate::summary::{self, Section, counted, probability, rounded};

/// The columns after these get no plots.
const MOST_COLUMNS: usize = 6;
/// A table of parameters is cut after this many rows or columns.
const MOST_CELLS: usize = 40;

const STYLE: &str = "<style>\
.markovite{font:15px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:960px;margin:auto;padding:12px}\
.markovite h1{font-size:1.5em;margin:.3em 0}\
.markovite h2{font-size:1.1em;margin:1.4em 0 0}\
.markovite p{margin:.2em 0 .5em;color:#555;overflow-wrap:anywhere}\
.markovite svg{max-width:100%;height:auto}\
.markovite .tables{display:flex;flex-wrap:wrap;gap:12px 40px;align-items:start;overflow-x:auto}\
.markovite table{border-collapse:collapse;font-variant-numeric:tabular-nums}\
.markovite caption{text-align:left;font-weight:600;white-space:nowrap;padding:4px 0}\
.markovite td,.markovite th{padding:2px 10px;text-align:right;border-bottom:1px solid #ddd;font-weight:400}\
.markovite th{color:#555}.markovite th:first-child{text-align:left;padding-left:0}\
</style>";

pub(crate) struct Figure {
    /// The stem of its file's name.
    pub name: String,
    title: String,
    caption: &'static str,
    pub svg: String,
}

pub(crate) fn figures(analysis: &Analysis, ahead: usize) -> Result<Vec<Figure>> {
    let names = analysis.observations.column_names();
    let kinds = analysis.model.emission().columns();
    let modelled = |&(at, _): &(usize, _)| kinds[at] != markovite::ColumnKind::Given;
    let columns = || {
        names
            .iter()
            .enumerate()
            .take(MOST_COLUMNS.min(analysis.model.emission().width()))
            .filter(modelled)
    };
    let mut figures = series::figures(analysis, columns())?;
    figures.push(diagram::figure(analysis.model, &analysis.palette));
    // A state whose arcs emit has no density of its own.
    let has_densities = analysis.model.emission().states() == analysis.model.states();
    for (column, name) in columns().filter(|_| has_densities) {
        figures.push(density::figure(analysis, column, name)?);
    }
    figures.push(dwell::figure(analysis));
    figures.extend(outlook::fans(analysis, columns(), ahead));
    figures.extend(checks::figures(analysis, columns())?);
    Ok(figures)
}

pub(crate) fn page(analysis: &Analysis, figures: &[Figure], log_likelihood: f64) -> String {
    let (model, observations) = (analysis.model, analysis.observations);
    let title = escape(&summary::headline(model));
    let width = model.emission().width();
    let unplotted = match width > MOST_COLUMNS {
        true => format!(" The plots show the first {MOST_COLUMNS} of {width} columns."),
        false => String::new(),
    };
    let about = format!(
        "{}: {} in {}; log-likelihood {log_likelihood:.3}.{unplotted}",
        observations.description(),
        counted(observations.steps(), "step"),
        counted(observations.sequences().len(), "sequence"),
    );
    let figure = |Figure { title, caption, svg, .. }: &Figure| {
        format!("<h2>{}</h2>\n<p>{caption}</p>\n{svg}\n", escape(title))
    };
    let sections = [usage(analysis)].into_iter().chain(summary::sections(model));
    let intervals = outlook::intervals(analysis)
        .map_or_else(|why| format!("<p>{}</p>\n", escape(&why)), tables);
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n\
         <title>{title}</title>\n{STYLE}\n</head>\n<body>\n<main class=\"markovite\">\n\
         <h1>{title}</h1>\n<p>{}</p>\n{}<h2>Parameters</h2>\n{}\
         <h2>Standard errors and intervals</h2>\n{intervals}</main>\n</body>\n</html>\n",
        escape(&about),
        figures.iter().map(figure).collect::<String>(),
        tables(sections),
    )
}

/// A model's state diagram and parameters as a piece of HTML, such as a notebook displays.
pub fn model_html(model: &Hmm) -> String {
    let draw = || diagram::figure(model, &Palette::new(&model.state_names(), &[])).svg;
    let diagram = if model.is_plain() { draw() } else { String::new() };
    let (title, tables) = (escape(&summary::headline(model)), tables(summary::sections(model)));
    format!("<div class=\"markovite\">{STYLE}<p>{title}</p>\n{diagram}\n{tables}</div>")
}

/// How much of the data each state takes.
fn usage(analysis: &Analysis) -> Section {
    let mut runs = vec![(0, 0); analysis.shares.len()];
    for run in analysis.runs {
        runs[run.state] = (runs[run.state].0 + 1, runs[run.state].1 + run.steps.len());
    }
    let cells =
        analysis.shares.iter().zip(runs).map(|(&share, (count, steps)): (_, (usize, _))| {
            let mean =
                if count == 0 { String::new() } else { rounded(steps as f64 / count as f64) };
            vec![probability(share), count.to_string(), mean]
        });
    let states = analysis.model.state_names();
    Section::new(
        "In this data",
        ["share of steps", "visits", "mean steps a visit"],
        states.iter().zip(cells),
    )
}

fn tables(sections: impl IntoIterator<Item = Section>) -> String {
    let table = |Section { title, rows }| {
        let row = |(index, cells): (usize, &Vec<String>)| {
            let cell = |(column, text): (usize, &String)| {
                let tag = if index == 0 || column == 0 { "th" } else { "td" };
                format!("<{tag}>{}</{tag}>", escape(&svg::shortened(text, 60)))
            };
            format!(
                "<tr>{}</tr>\n",
                cells.iter().enumerate().take(MOST_CELLS + 1).map(cell).collect::<String>()
            )
        };
        let cut = rows.len().max(rows[0].len()) > MOST_CELLS + 1;
        let cut = if cut { format!(" (cut after {MOST_CELLS})") } else { String::new() };
        let rows: String = rows.iter().enumerate().take(MOST_CELLS + 1).map(row).collect();
        format!("<table><caption>{}{cut}</caption>\n{rows}</table>\n", escape(&title))
    };
    let tables: String = sections.into_iter().take(MOST_CELLS).map(table).collect();
    format!("<div class=\"tables\">\n{tables}</div>\n")
}

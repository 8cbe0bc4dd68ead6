//! What comes after the data, and how sure the parameters are.

use markovite::{ColumnKind, Estimate, ForecastOptions, Prediction, Standing, UncertaintyOptions};

use super::Figure;
use super::analysis::Analysis;
use super::palette::GREY;
use super::plot::{Axis, Plot};
use super::svg::Path;
use crate::summary::{Section, probability, resolved};

/// The ends of the bands, from the outside in, and their shades.
const BANDS: [(f64, f64, &str); 3] =
    [(0.025, 0.975, "#e2e2e2"), (0.1, 0.9, "#c8c8c8"), (0.25, 0.75, "#a6a6a6")];
/// The steps that are shown before the forecast, for each of its own.
const PAST: usize = 3;
/// Intervals are left out where steps x states x parameters is more than this.
const MOST_WORK: usize = 200_000_000;

/// A fan for each column of numbers, after the last sequence.
pub(super) fn fans<'a>(
    analysis: &Analysis,
    columns: impl Iterator<Item = (usize, &'a String)>,
    steps: usize,
) -> Vec<Figure> {
    let kinds = analysis.model.emission().columns();
    let is_plotted = |kind: &ColumnKind| matches!(kind, ColumnKind::Reals | ColumnKind::Counts);
    let mut options = ForecastOptions::new(steps);
    options.quantiles = BANDS.iter().flat_map(|band| [band.0, band.1]).collect();
    options.engine = analysis.engine;
    let last = analysis.data.sequence(analysis.data.sequences() - 1);
    let forecast = kinds.iter().any(is_plotted).then(|| {
        analysis.model.forecast(&markovite::last_sequence(&analysis.data).ok()?, &options).ok()
    });
    // A model may have no forecast, and the rest of its report is still of use.
    let Some(forecast) = forecast.flatten() else { return Vec::new() };
    let shown = last.end - last.len().min(PAST * steps)..last.end;
    let fan = |(column, name): (usize, &String)| {
        let Prediction::Numbers(table) = &forecast.columns[column] else { return None };
        let (low, high) = analysis.extent(column, shown.clone());
        let (low, high) =
            table.iter().fold((low, high), |(low, high), &y| (low.min(y), high.max(y)));
        let y = Axis::linear(name, low - 0.04 * (high - low), high + 0.04 * (high - low), false);
        let x = Axis::linear(
            "steps after the last",
            0.5 - shown.len() as f64,
            steps as f64 + 0.5,
            true,
        );
        let title = format!("{name}: forecast");
        let mut plot = Plot::new(&title, 280.0, x, y, &analysis.palette);
        let rows =
            || table.chunks(1 + options.quantiles.len()).zip((1..=steps).map(|step| step as f64));
        let edge = |at: usize| {
            rows()
                .flat_map(move |(row, x)| [(x - 0.5, row[at]), (x + 0.5, row[at])])
                .collect::<Vec<_>>()
        };
        for (band, (.., shade)) in BANDS.iter().enumerate() {
            let outline =
                edge(1 + 2 * band).into_iter().chain(edge(2 + 2 * band).into_iter().rev());
            let outline: Vec<_> = outline.map(|(x, y)| plot.at(x, y)).collect();
            plot.svg.fill(Path::default().line(outline), shade);
        }
        plot.line(edge(0), "#000", 2.0, "");
        let mut past = Vec::new();
        analysis.each_value(column, shown.clone(), |step, value| {
            past.push((step, (step as f64 + 1.0 - shown.end as f64, value)));
        });
        plot.line(past.iter().map(|&(_, point)| point), GREY, 1.0, "");
        for (step, point) in past {
            plot.line(
                [point, point],
                analysis.palette.colour(analysis.path[step]),
                6.0,
                r#"stroke-linecap="round""#,
            );
        }
        let caption = "The end of the last sequence, then the mean of what follows, with bands that \
                       hold 50%, 80% and 95% of it if the parameters are right.";
        Some(Figure {
            name: format!("forecast-{}", column + 1),
            title,
            caption,
            svg: plot.svg.finish(),
        })
    };
    columns.filter(|(at, _)| is_plotted(&kinds[*at])).filter_map(fan).collect()
}

/// A table of intervals for each array of parameters, or why there are none.
pub(super) fn intervals(analysis: &Analysis) -> Result<Vec<Section>, String> {
    let (model, states) = (analysis.model, analysis.model.states());
    let parameters = states * states * states.pow(model.form().order() as u32 - 1)
        + model.emission().parameters();
    if parameters > 400 || analysis.path.len() * states * parameters > MOST_WORK {
        return Err("For a job of this size, markovite uncertainty gives them.".into());
    }
    let mut options = UncertaintyOptions::default();
    options.engine = analysis.engine;
    let found = model
        .uncertainty(&analysis.data, &options)
        .map_err(|error| format!("There are none: {error}."))?;
    if !found.warnings.is_empty() {
        return Err("There are none, since the model is not the free estimate from this data. If \
                    parameters were fixed or tied, markovite uncertainty can allow for that."
            .into());
    }
    let parts = |estimate: &Estimate| {
        let (array, labels) = estimate.parameter.name.split_once('[').unwrap_or_default();
        (array.to_owned(), labels.strip_suffix(']').unwrap_or(labels).to_owned())
    };
    let cells =
        |&Estimate { ref parameter, error, interval: (low, high), standing, .. }: &Estimate| {
            let shown = |value: f64| match parameter.distribution {
                Some(_) => probability(value),
                None => resolved(value, if error > 0.0 { error } else { value }),
            };
            match standing {
                Standing::Estimated => vec![
                    shown(parameter.value),
                    resolved(error, error),
                    format!("{} to {}", shown(low), shown(high)),
                ],
                Standing::Boundary => {
                    vec![shown(parameter.value), String::new(), "on a boundary".into()]
                }
                other => vec![shown(parameter.value), String::new(), other.to_string()],
            }
        };
    let section = |estimates: &[Estimate]| {
        let labels: Vec<_> = estimates.iter().map(|estimate| parts(estimate).1).collect();
        let rows = labels.iter().zip(estimates.iter().map(cells));
        Section::new(parts(&estimates[0]).0, ["estimate", "standard error", "95% interval"], rows)
    };
    Ok(found.estimates.chunk_by(|a, b| parts(a).0 == parts(b).0).map(section).collect())
}

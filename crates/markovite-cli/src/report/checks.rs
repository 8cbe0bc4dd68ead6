//! Whether the model suits the data: plots of its pseudo-residuals.

use markovite::{ColumnKind, ResidualOptions, autocorrelations, first_rows, normal_scores};

use super::Figure;
use super::analysis::Analysis;
use super::palette::GREY;
use super::plot::{Axis, Plot};
use super::svg::Path;
use crate::failure::Result;

/// Later steps would not change the picture.
const MOST_STEPS: usize = 100_000;
const MOST_LAGS: usize = 30;
/// A dot that is nearer than this many pixels to the last is left out.
const NEAREST: f64 = 1.5;
const INK: &str = "#333";

pub(super) fn figures<'a>(
    analysis: &Analysis,
    columns: impl Iterator<Item = (usize, &'a String)>,
) -> Result<Vec<Figure>> {
    let (data, kinds) =
        (first_rows(&analysis.data, MOST_STEPS)?, analysis.model.emission().columns());
    let mut options = ResidualOptions::default();
    (options.seed, options.engine) = (Some(0), analysis.engine);
    let table = analysis.model.residuals(&data, &options)?;
    let part = match data.rows() < analysis.path.len() {
        true => format!(": the first {MOST_STEPS} steps"),
        false => String::new(),
    };
    let mut figures = Vec::new();
    for (column, name) in columns.filter(|&(at, _)| kinds[at] != ColumnKind::Given) {
        let residuals: Vec<_> = table[column..].iter().step_by(kinds.len()).copied().collect();
        let mut sorted: Vec<_> = residuals.iter().copied().filter(|x| !x.is_nan()).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let lags = MOST_LAGS.min(data.longest() - 1).min(sorted.len() / 4);
        if lags == 0 {
            continue;
        }
        let title = format!("{name}: pseudo-residuals against the normal{part}");
        let caption = "Where each value fell in the forecast from the steps before it, as a normal \
                       score. If the family suits the data, the dots follow the line.";
        let svg = quantiles(&title, &sorted);
        figures.push(Figure { name: format!("qq-{}", column + 1), title, caption, svg });
        let title = format!("{name}: autocorrelation of the pseudo-residuals{part}");
        let caption = "If the states account for all that links the steps, about 19 bars in 20 stay \
                       between the dashed lines.";
        let svg = correlations(&title, &autocorrelations(&residuals, &data, lags), sorted.len());
        figures.push(Figure {
            name: format!("autocorrelation-{}", column + 1),
            title,
            caption,
            svg,
        });
    }
    Ok(figures)
}

fn quantiles(title: &str, sorted: &[f64]) -> String {
    let scores = normal_scores(sorted.len());
    let reach = 0.2 - scores[0];
    let (low, high) = ((sorted[0] - 0.2).min(-reach), (sorted[sorted.len() - 1] + 0.2).max(reach));
    let x = Axis::linear("expected of the standard normal", -reach, reach, false);
    let mut plot = Plot::bare(title, 300.0, x, Axis::linear("pseudo-residual", low, high, false));
    plot.line([(-reach, -reach), (reach, reach)], GREY, 2.0, "");
    let mut points: Vec<_> = scores.iter().zip(sorted).map(|(&x, &y)| plot.at(x, y)).collect();
    points.dedup_by(|a, b| (a.0 - b.0).hypot(a.1 - b.1) < NEAREST);
    let mut dots = Path::default();
    points.into_iter().fold(&mut dots, |dots, point| dots.line([point, point]));
    plot.svg.stroke(&dots, INK, 4.0, r#"stroke-linecap="round""#);
    plot.svg.finish()
}

fn correlations(title: &str, correlations: &[f64], count: usize) -> String {
    let (chance, end) = (1.96 / (count as f64).sqrt(), correlations.len() as f64 + 0.5);
    let reach = 1.1 * correlations.iter().fold(1.5 * chance, |reach, r| reach.max(r.abs()));
    let (x, y) =
        (Axis::linear("lag", 0.5, end, true), Axis::linear("correlation", -reach, reach, false));
    let mut plot = Plot::bare(title, 200.0, x, y);
    let mut bars = Path::default();
    for (&correlation, lag) in correlations.iter().zip((1..).map(f64::from)) {
        bars.rectangle(plot.at(lag - 0.2, correlation), plot.at(lag + 0.2, 0.0));
    }
    plot.svg.fill(&bars, INK);
    for level in [-chance, chance] {
        plot.line([(0.5, level), (end, level)], "#777", 1.2, r#"stroke-dasharray="5 4""#);
    }
    plot.svg.finish()
}

//! What each state emits, over the data's histogram.

use std::f64::consts::{PI, TAU};

use markovite::ColumnKind;

use super::Figure;
use super::analysis::Analysis;
use super::plot::{Axis, Plot};
use super::svg::Path;
use crate::failure::Result;

const BARS: &str = "#dddddd";
const HEIGHT: f64 = 270.0;
const CURVE_POINTS: usize = 300;
const GIVEN_ROWS: usize = 16;
const MOST_SYMBOLS: usize = 24;

pub(super) fn figure(analysis: &Analysis, column: usize, name: &str) -> Result<Figure> {
    let title = format!("{name}: the data and the model");
    let (plot, caption) = match analysis.observations.column_symbols(column) {
        Some(names) => (
            symbols(analysis, &title, name, column, names),
            "Grey: how often the commonest symbols occur. Colours: their probabilities in each state.",
        ),
        None => (curves(analysis, &title, name, column), CURVES),
    };
    Ok(Figure { name: format!("density-{}", column + 1), title, caption, svg: plot.svg.finish() })
}

const CURVES: &str = "Grey: the data's histogram. Colours: each state's density, weighted by its \
                      share of the steps. Dashed: their sum.";

/// P(`column` is above `low` and at most `high` | `state`), on average over `rows`.
fn mass(
    analysis: &Analysis,
    state: usize,
    column: usize,
    (low, high): (f64, f64),
    rows: &[Vec<f64>],
) -> f64 {
    let cdf = |value, row| analysis.model.emission().cdf(state, column, value, row);
    // A row that lacks its lags has no distribution.
    let masses =
        rows.iter().map(|row| cdf(high, row) - cdf(low, row)).filter(|mass| !mass.is_nan());
    let (count, sum) =
        masses.fold((0.0, 0.0), |(count, sum), mass| (count + 1.0, sum + mass.max(0.0)));
    sum / f64::max(count, 1.0)
}

fn curves(analysis: &Analysis, title: &str, name: &str, column: usize) -> Plot {
    let kinds = analysis.model.emission().columns();
    let whole = kinds[column] == ColumnKind::Counts;
    // Trials and the like differ from step to step, so the curves are means over some of them.
    let rows = analysis.spaced_rows(if kinds.iter().all(|&kind| kind == ColumnKind::Reals) {
        1
    } else {
        GIVEN_ROWS
    });
    let (steps, palette) = (analysis.path.len(), &analysis.palette);
    let (low, high) = analysis.extent(column, 0..steps);
    let margin = if whole { 0.5 } else { 0.08 * (high - low) };
    let x = Axis::linear(name, low - margin, high + margin, whole);
    let bar = (x.high - x.low) / (2.0 * (steps as f64).sqrt()).clamp(8.0, 100.0).round();
    let bar = if whole { bar.ceil() } else { bar };
    let mut counts = vec![0usize; ((x.high - x.low) / bar).ceil() as usize + 1];
    let last = counts.len() - 1;
    analysis.each_value(column, 0..steps, |_, value| {
        counts[last.min(((value - x.low) / bar) as usize)] += 1
    });
    let seen = counts.iter().sum::<usize>().max(1) as f64;
    let heights: Vec<_> = counts.into_iter().map(|count| count as f64 / seen / bar).collect();

    let point = |index: usize| x.low + (x.high - x.low) * index as f64 / CURVE_POINTS as f64;
    let on_support = |value: f64| if whole { value.round().clamp(low, high) } else { value };
    let mut points: Vec<_> = (0..=CURVE_POINTS).map(point).map(on_support).collect();
    points.dedup();
    let reach = if whole { 0.5 } else { 0.5 * (x.high - x.low) / CURVE_POINTS as f64 };
    let mut curves = vec![vec![0.0; points.len()]; palette.groups.len()];
    for (state, share) in analysis.shares.iter().enumerate() {
        for (sum, &point) in curves[palette.group_of[state]].iter_mut().zip(&points) {
            let middle = match kinds[column] {
                ColumnKind::Angles => {
                    ((point + PI).rem_euclid(TAU) - PI).clamp(reach - PI, PI - reach)
                }
                _ => point,
            };
            *sum += share * mass(analysis, state, column, (middle - reach, middle + reach), &rows)
                / (2.0 * reach);
        }
    }
    let total: Vec<f64> =
        (0..points.len()).map(|at| curves.iter().map(|curve| curve[at]).sum()).collect();

    // A state with next to no variance must not flatten the rest.
    let top = largest(&total).clamp(largest(&heights), 2.0 * largest(&heights));
    let mut plot =
        Plot::new(title, HEIGHT, x, Axis::linear("density", 0.0, 1.05 * top, false), palette);
    let mut bars = Path::default();
    for (index, &height) in heights.iter().enumerate() {
        let edge = |fraction: f64| plot.x.low + (index as f64 + fraction) * bar;
        bars.rectangle(plot.at(edge(0.03), height), plot.at(edge(0.97), 0.0));
    }
    plot.svg.fill(&bars, BARS);
    for (curve, (_, colour)) in curves.into_iter().zip(&palette.groups) {
        plot.line(points.iter().copied().zip(curve), colour, 2.5, "");
    }
    plot.line(points.into_iter().zip(total), "#333", 1.2, r#"stroke-dasharray="5 4""#);
    plot
}

fn symbols(analysis: &Analysis, title: &str, name: &str, column: usize, names: &[String]) -> Plot {
    let (palette, rows) = (&analysis.palette, analysis.spaced_rows(1));
    let probability = |state, symbol| mass(analysis, state, column, (symbol - 0.5, symbol), &rows);
    let mut counts = vec![0usize; names.len()];
    analysis.each_value(column, 0..analysis.path.len(), |_, symbol| counts[symbol as usize] += 1);
    let total = counts.iter().sum::<usize>().max(1) as f64;
    let mut shown: Vec<_> = (0..names.len()).collect();
    if shown.len() > MOST_SYMBOLS {
        shown.sort_by_key(|&symbol| std::cmp::Reverse(counts[symbol]));
        shown.truncate(MOST_SYMBOLS);
    }
    let fitted = palette.own.iter().map(|&state| {
        (
            shown.iter().map(|&symbol| probability(state, symbol as f64)).collect(),
            palette.colour(state),
        )
    });
    let observed = (shown.iter().map(|&symbol| counts[symbol] as f64 / total).collect(), BARS);
    let rows: Vec<(Vec<f64>, _)> = [observed].into_iter().chain(fitted).collect();
    let labels: Vec<_> = shown.iter().map(|&symbol| names[symbol].clone()).collect();
    let top = rows.iter().map(|(row, _)| largest(row)).fold(0.0, f64::max);
    let (x, y) = (
        Axis::named(name, &labels, 120 / labels.len()),
        Axis::linear("probability", 0.0, 1.05 * top, false),
    );
    let mut plot = Plot::new(title, HEIGHT, x, y, palette);
    for (index, (row, colour)) in rows.iter().enumerate() {
        let mut bars = Path::default();
        for (symbol, &height) in row.iter().enumerate() {
            let edge =
                |part: f64| symbol as f64 - 0.4 + 0.8 * (index as f64 + part) / rows.len() as f64;
            bars.rectangle(plot.at(edge(0.04), height), plot.at(edge(0.96), 0.0));
        }
        plot.svg.fill(&bars, colour);
    }
    plot
}

fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

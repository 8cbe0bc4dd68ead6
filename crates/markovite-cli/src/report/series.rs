//! The plots along time: the data coloured by state, and the states' probabilities.

use std::ops::Range;

use super::Figure;
use super::analysis::{Analysis, bins};
use super::palette::GREY;
use super::plot::{Axis, Plot};
use super::svg::{Path, shortened};
use crate::failure::Result;

/// Up to this many steps are drawn one by one.
const MOST_POINTS: usize = 2000;
const CLOSE_UP: usize = 400;
const MOST_SYMBOLS: usize = 12;
const MOST_BORDERS: usize = 60;

pub(super) fn figures<'a>(
    analysis: &Analysis,
    columns: impl Iterator<Item = (usize, &'a String)>,
) -> Result<Vec<Figure>> {
    let (steps, mut figures) = (analysis.path.len(), Vec::new());
    let symbols = |column| analysis.observations.column_symbols(column).map(<[_]>::len);
    for (column, name) in
        columns.filter(|&(at, _)| symbols(at).is_none_or(|count| count <= MOST_SYMBOLS))
    {
        if steps <= MOST_POINTS || symbols(column).is_none() {
            figures.push(values(analysis, column, name, steps)?);
        }
        if steps > MOST_POINTS && column == 0 {
            figures.push(values(analysis, column, name, CLOSE_UP)?);
        }
    }
    if symbols(0).is_some() || steps > MOST_POINTS {
        let shares = |bin: &Range<usize>| {
            let mut counts = vec![0usize; analysis.model.states()];
            analysis.path[bin.clone()].iter().for_each(|&state| counts[state] += 1);
            counts.into_iter().map(|count| count as f64 / bin.len() as f64).collect()
        };
        let shares: Vec<_> = analysis.bins.iter().map(shares).collect();
        let caption = "The share of each stretch that the likeliest path spends in each state.";
        figures.push(bands(analysis, &shares, ["path", "The likeliest path", "share", caption])?);
    }
    let caption = "How sure the model is of the state, given the whole sequence.";
    figures.push(bands(
        analysis,
        &analysis.bands,
        ["posterior", "Probability of each state", "probability", caption],
    )?);
    Ok(figures)
}

/// Step `s` spans `s` to `s + 1`. Ticks are labelled from the column of times, if there is one.
fn time_axis(analysis: &Analysis, steps: usize) -> Result<Axis> {
    let mut axis = Axis::linear("step", 0.0, steps as f64, true);
    let ticked: Vec<_> =
        axis.ticks.iter().map(|tick| tick.0 as usize).filter(|&at| at < steps).collect();
    if let Some((title, labels)) = analysis.observations.times(&ticked)? {
        let tick = |(step, label): (usize, String)| (step as f64 + 0.5, shortened(&label, 19));
        (axis.title, axis.ticks) = (title, ticked.into_iter().zip(labels).map(tick).collect());
    }
    Ok(axis)
}

fn draw_borders(plot: &mut Plot, analysis: &Analysis, steps: usize) {
    let starts = analysis.observations.sequences().skip(1).map(|sequence| sequence.start);
    let starts: Vec<_> = starts.take_while(|&start| start < steps).take(MOST_BORDERS + 1).collect();
    for &start in starts.iter().filter(|_| starts.len() <= MOST_BORDERS) {
        let ends = [(start as f64, plot.y.low), (start as f64, plot.y.high)];
        plot.line(ends, "#333", 1.0, r#"stroke-dasharray="3 3""#);
    }
}

fn values(analysis: &Analysis, column: usize, name: &str, steps: usize) -> Result<Figure> {
    let y = match analysis.observations.column_symbols(column) {
        Some(symbols) => Axis::named(name, symbols, 8),
        None => {
            let (low, high) = analysis.extent(column, 0..steps);
            Axis::linear(name, low - 0.04 * (high - low), high + 0.04 * (high - low), false)
        }
    };
    let (stem, title) = match steps == analysis.path.len() {
        true => ("series", format!("{name}, by state")),
        false => ("close-up", format!("{name}, by state: the first {steps} steps")),
    };
    let palette = &analysis.palette;
    let mut plot = Plot::new(&title, 280.0, time_axis(analysis, steps)?, y, palette);
    let marks = if steps <= MOST_POINTS { points } else { ranges };
    let (paths, width, style) = marks(&mut plot, analysis, column, steps);
    for (path, (_, colour)) in paths.iter().zip(&palette.groups) {
        plot.svg.stroke(path, colour, width, style);
    }
    draw_borders(&mut plot, analysis, steps);
    let caption = match steps <= MOST_POINTS {
        true => "Each observation has the colour of its state on the likeliest path.",
        false => {
            "The range of the values that each state takes in each stretch, on the likeliest path."
        }
    };
    Ok(Figure { name: format!("{stem}-{}", column + 1), title, caption, svg: plot.svg.finish() })
}

/// A path for each group of states, with the width and the style of its stroke.
type Marks = (Vec<Path>, f64, &'static str);

fn points(plot: &mut Plot, analysis: &Analysis, column: usize, steps: usize) -> Marks {
    let mut dots: Vec<_> = analysis.palette.groups.iter().map(|_| Path::default()).collect();
    let mut thread = Path::default();
    for sequence in analysis.observations.sequences().take_while(|sequence| sequence.start < steps)
    {
        let mut points = Vec::new();
        analysis.each_value(column, sequence.start..sequence.end.min(steps), |step, value| {
            let point = plot.at(step as f64 + 0.5, value);
            dots[analysis.palette.group_of[analysis.path[step]]].line([point, point]);
            points.push(point);
        });
        thread.line(points);
    }
    if analysis.observations.column_symbols(column).is_none() {
        plot.svg.stroke(&thread, GREY, 1.0, "");
    }
    (dots, (2000.0 / steps as f64).clamp(3.0, 7.0), r#"stroke-linecap="round""#)
}

fn ranges(plot: &mut Plot, analysis: &Analysis, column: usize, steps: usize) -> Marks {
    let palette = &analysis.palette;
    let mut strokes: Vec<_> = palette.groups.iter().map(|_| Path::default()).collect();
    for bin in bins(steps) {
        let mut extents = vec![(f64::INFINITY, f64::NEG_INFINITY); strokes.len()];
        let middle = (bin.start + bin.end) as f64 / 2.0;
        analysis.each_value(column, bin, |step, value| {
            let (low, high) = &mut extents[palette.group_of[analysis.path[step]]];
            (*low, *high) = (low.min(value), high.max(value));
        });
        for (path, (low, high)) in
            strokes.iter_mut().zip(extents).filter(|(_, (low, high))| low <= high)
        {
            path.line([plot.at(middle, low), plot.at(middle, high)]);
        }
    }
    (strokes, 1.2, r#"stroke-linecap="square" opacity=".75""#)
}

/// Stacks `shares`, which has a value for each state in each bin.
fn bands(analysis: &Analysis, shares: &[Vec<f64>], words: [&'static str; 4]) -> Result<Figure> {
    let ([name, title, quantity, caption], palette) = (words, &analysis.palette);
    let (steps, y) = (analysis.path.len(), Axis::linear(quantity, 0.0, 1.0, false));
    let mut plot = Plot::new(title, 190.0, time_axis(analysis, steps)?, y, palette);
    let pooled: Vec<_> = shares.iter().map(|bin| palette.pool(bin.iter().copied())).collect();
    // Each band reaches down to the axis, and the next is painted over it: no seam shows.
    for (group, (_, colour)) in palette.groups.iter().enumerate().rev() {
        let mut outline = vec![plot.at(0.0, 0.0)];
        for (bin, shares) in analysis.bins.iter().zip(&pooled) {
            let top = shares[..=group].iter().sum();
            outline.extend([bin.start, bin.end].map(|step| plot.at(step as f64, top)));
        }
        outline.push(plot.at(steps as f64, 0.0));
        plot.svg.fill(Path::default().line(outline), colour);
    }
    draw_borders(&mut plot, analysis, steps);
    Ok(Figure { name: name.into(), title: title.into(), caption, svg: plot.svg.finish() })
}

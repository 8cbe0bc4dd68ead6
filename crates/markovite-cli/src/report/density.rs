//! What each state emits, over the data's histogram.

use markovite::{
    Covariance, Data, Emission, Gaussian, Hmm, Mixture, Multinomial, Poisson, Transitions,
};

use super::Figure;
use super::analysis::Analysis;
use super::plot::{Axis, Plot};
use super::svg::Path;
use crate::failure::Result;
use crate::summary::variances;

const BARS: &str = "#dddddd";
const HEIGHT: f64 = 270.0;
const CURVE_POINTS: usize = 300;
const MOST_SYMBOLS: usize = 24;

pub(super) fn figure(analysis: &Analysis, column: usize, name: &str) -> Result<Figure> {
    let title = format!("{name}: the data and the model");
    let (states, width) = (analysis.model.states(), analysis.model.emission().width());
    let at = |state: usize| state * width + column;
    let (plot, caption) = match analysis.model.emission() {
        Emission::Categorical(family) => (
            symbols(analysis, &title, name, &family.probs()),
            "Grey: how often the commonest symbols occur. Colours: their probabilities in each state.",
        ),
        Emission::Gaussian(family) => {
            let variances = variances(family, states);
            let alone = |state| {
                let variance = Covariance::Diagonal(vec![variances[at(state)]]);
                Gaussian::new(1, vec![family.means()[at(state)]], variance).map(Emission::from)
            };
            (curves(analysis, &title, name, column, false, alone)?, CURVES)
        }
        Emission::Mixture(family) => {
            let (each, gaussian) = (family.components(), family.gaussian());
            let variances = variances(gaussian, states * each);
            let alone = |state: usize| {
                let components = state * each..(state + 1) * each;
                let own = |table: &[f64]| components.clone().map(|k| table[at(k)]).collect();
                let spread = Covariance::Diagonal(own(&variances));
                let parts = Gaussian::new(each, own(gaussian.means()), spread)?;
                Mixture::new(1, family.weights()[components].to_vec(), parts).map(Emission::from)
            };
            (curves(analysis, &title, name, column, false, alone)?, CURVES)
        }
        Emission::Multinomial(family) => {
            let alone = |state| {
                let p = family.probs()[at(state)].min(1.0);
                Multinomial::new(1, vec![p, 1.0 - p], family.trials()).map(Emission::from)
            };
            (curves(analysis, &title, name, column, true, alone)?, CURVES)
        }
        Emission::Poisson(family) => {
            let alone =
                |state| Poisson::new(1, vec![family.rates()[at(state)]]).map(Emission::from);
            (curves(analysis, &title, name, column, true, alone)?, CURVES)
        }
    };
    Ok(Figure { name: format!("density-{}", column + 1), title, caption, svg: plot.svg.finish() })
}

const CURVES: &str = "Grey: the data's histogram. Colours: each state's density, weighted by its \
                      share of the steps. Dashed: their sum.";

/// The density at each of `points`, which is its likelihood as a sequence by itself.
fn densities(emission: Emission, points: &[f64]) -> markovite::Result<Vec<f64>> {
    let rows = match &emission {
        // One outcome against the rest, out of the model's own number of trials.
        Emission::Multinomial(family) => {
            let trials = family.trials() as f64;
            let row = |&count: &f64| [count, (trials - count).max(0.0)];
            points.iter().flat_map(row).collect()
        }
        _ => points.to_vec(),
    };
    let model = Hmm::new(vec![1.0], Transitions::new(1, &[1.0])?, emission)?;
    let data = Data::new(&rows, model.emission().width())?.with_lengths(&vec![1; points.len()])?;
    Ok(model.on(&data)?.score_each()?.into_iter().map(f64::exp).collect())
}

/// `alone` gives one state's distribution of this column, which holds counts if `whole` is set.
fn curves(
    analysis: &Analysis,
    title: &str,
    name: &str,
    column: usize,
    whole: bool,
    alone: impl Fn(usize) -> markovite::Result<Emission>,
) -> Result<Plot> {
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
    let heights: Vec<_> =
        counts.into_iter().map(|count| count as f64 / steps as f64 / bar).collect();

    let point = |index: usize| x.low + (x.high - x.low) * index as f64 / CURVE_POINTS as f64;
    let on_support = |value: f64| if whole { value.round().clamp(low, high) } else { value };
    let mut points: Vec<_> = (0..=CURVE_POINTS).map(point).map(on_support).collect();
    points.dedup();
    let mut curves = vec![vec![0.0; points.len()]; palette.groups.len()];
    for (state, share) in analysis.shares.iter().enumerate() {
        let curve = curves[palette.group_of[state]].iter_mut();
        curve
            .zip(densities(alone(state)?, &points)?)
            .for_each(|(sum, density)| *sum += share * density);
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
    Ok(plot)
}

fn symbols(analysis: &Analysis, title: &str, name: &str, probs: &[f64]) -> Plot {
    let (names, palette) = (analysis.observations.symbols().unwrap_or_default(), &analysis.palette);
    let mut counts = vec![0usize; names.len()];
    analysis.each_value(0, 0..analysis.path.len(), |_, symbol| counts[symbol as usize] += 1);
    let total = counts.iter().sum::<usize>().max(1) as f64;
    let mut shown: Vec<_> = (0..names.len()).collect();
    if shown.len() > MOST_SYMBOLS {
        shown.sort_by_key(|&symbol| std::cmp::Reverse(counts[symbol]));
        shown.truncate(MOST_SYMBOLS);
    }
    let fitted = palette.own.iter().map(|&state| {
        (
            shown.iter().map(|&symbol| probs[state * names.len() + symbol]).collect(),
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

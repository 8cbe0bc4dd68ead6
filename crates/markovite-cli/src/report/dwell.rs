//! How long visits to each state last, beside what the model expects.

use markovite::Dynamics;

use super::Figure;
use super::analysis::Analysis;
use super::plot::{Axis, Plot};

const CURVE_POINTS: u32 = 430;

pub(super) fn figure(analysis: &Analysis) -> Figure {
    let (title, palette) = ("Dwell times", &analysis.palette);
    let mut lengths = vec![Vec::new(); palette.groups.len()];
    analysis.runs.iter().for_each(|run| lengths[palette.group_of[run.state]].push(run.steps.len()));
    lengths.iter_mut().for_each(|lengths| lengths.sort_unstable());
    let longest = lengths.iter().filter_map(|lengths| lengths.last()).max().copied().unwrap_or(1);
    let high = (1.5 * longest as f64 + 1.0).log10();
    let multiples: &[f64] = if high < 3.5 { &[1.0, 2.0, 5.0] } else { &[1.0] };
    let ticks =
        (0..=high as i32).flat_map(|power| multiples.iter().map(move |n| n * 10f64.powi(power)));
    let ticks = ticks.map(|steps| (steps.log10(), steps.to_string())).filter(|tick| tick.0 <= high);
    let x = Axis { title: "steps".into(), low: 0.0, high, ticks: ticks.collect() };
    let mut plot = Plot::new(
        title,
        250.0,
        x,
        Axis::linear("share that last longer", 0.0, 1.0, false),
        palette,
    );
    let grid = || (0..=CURVE_POINTS).map(|index| high * f64::from(index) / f64::from(CURVE_POINTS));
    let (moves, dynamics) = (analysis.model.transitions(), &analysis.model.form().dynamics);
    for (group, (lengths, (_, colour))) in lengths.iter().zip(&palette.groups).enumerate() {
        // Above the first order, and with covariates, a visit's length depends on more than its state.
        let is_known = !matches!(dynamics, Dynamics::Order(_) | Dynamics::Covariates(_));
        if let Some(&state) = palette.own.get(group).filter(|_| is_known) {
            let lengths = if let Dynamics::Durations(stays) = dynamics {
                Some(stays.probabilities(state))
            } else {
                None
            };
            let longer = |steps: f64| match &lengths {
                Some(lengths) => lengths.iter().skip(steps as usize).sum(),
                None => (moves.log_weight(state, state) * steps).exp(),
            };
            let expected = grid().map(|x| (x, longer(10f64.powf(x).floor())));
            plot.line(expected, colour, 1.5, r#"stroke-dasharray="5 4""#);
        }
        let longer =
            |x: f64| lengths.len() - lengths.partition_point(|&n| n as f64 <= 10f64.powf(x));
        if !lengths.is_empty() {
            plot.line(
                grid().map(|x| (x, longer(x) as f64 / lengths.len() as f64)),
                colour,
                2.5,
                "",
            );
        }
    }
    let caption = "The share of the visits to each state that last longer than so many steps. \
                   Solid: on the likeliest path, where a sequence's end cuts a visit short. \
                   Dashed: what the model expects.";
    Figure { name: "dwell".into(), title: title.into(), caption, svg: plot.svg.finish() }
}

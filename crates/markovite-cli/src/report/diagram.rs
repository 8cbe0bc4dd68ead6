//! The states on a circle, with an arrow for each likely transition.

use std::f64::consts::{PI, TAU};

use markovite::Hmm;

use super::Figure;
use super::palette::Palette;
use super::svg::{Path, Point, Svg, shortened};
use crate::summary::{probability, transitions_title};

const RADIUS: f64 = 42.0;
const MOST_STATES: usize = 12;
/// With more arrows than this, their labels would hide each other.
const MOST_LABELS: usize = 14;
/// An arrow is left out if it takes less than this share of the moves out of its state.
const LEAST_SHARE: f64 = 0.02;

pub(super) fn figure(model: &Hmm, palette: &Palette) -> Figure {
    let (names, mut stay) = (model.state_names(), vec![0.0; model.states()]);
    model
        .transitions()
        .entries()
        .filter(|(from, to, _)| from == to)
        .for_each(|(at, _, p)| stay[at] = p);
    let all = names.len() <= MOST_STATES;
    let shown = if all { (0..names.len()).collect() } else { palette.own.clone() };
    let moves = transitions_title(model);
    let title = match all {
        true => moves.to_owned(),
        false => format!("{moves} among {} of the {} states", shown.len(), names.len()),
    };
    let (rx, ry) = match shown.len() {
        1 => (0.0, 0.0),
        2 => (150.0, 0.0),
        count => (150.0 + 22.0 * count as f64, 70.0 + 15.0 * count as f64),
    };
    let centre = (rx + RADIUS + 34.0, ry + RADIUS + 16.0);
    let place = |index: usize| {
        let angle = PI + TAU * index as f64 / shown.len() as f64;
        (centre.0 + rx * angle.cos(), centre.1 + ry * angle.sin())
    };
    let mut svg = Svg::new(&title, 2.0 * centre.0, 2.0 * centre.1);
    let drawn = |(from, to, p): (usize, usize, f64)| {
        let ends = (shown.binary_search(&from).ok()?, shown.binary_search(&to).ok()?);
        (from != to && p >= LEAST_SHARE * (1.0 - stay[from]))
            .then(|| (place(ends.0), place(ends.1), from, p))
    };
    let arrows: Vec<_> = model.transitions().entries().filter_map(drawn).collect();
    let largest = arrows.iter().map(|arrow| arrow.3).fold(0.0, f64::max);
    let boldest = if arrows.len() <= MOST_LABELS { 3.7 } else { 50.0 / arrows.len() as f64 };
    let draw = |&(from, to, state, p): &(Point, Point, usize, f64)| {
        (arrow(&mut svg, from, to, palette.colour(state), 0.8 + boldest * p / largest), p)
    };
    let labels: Vec<_> = arrows.iter().map(draw).collect();
    for (point, p) in labels.into_iter().filter(|_| arrows.len() <= MOST_LABELS) {
        svg.text(
            point,
            "middle",
            &probability(p),
            r##"stroke="#fff" stroke-width="6" paint-order="stroke""##,
        );
    }
    for (index, &state) in shown.iter().enumerate() {
        let (x, y) = place(index);
        svg.ring((x, y), RADIUS, palette.colour(state));
        svg.text((x, y - 9.0), "middle", &shortened(&names[state], 9), r#"font-weight="600""#);
        svg.text(
            (x, y + 8.0),
            "middle",
            &format!("stay {}", probability(stay[state])),
            r#"font-size="10""#,
        );
    }
    let caption = "An arrow is thicker the likelier its move. Those that take under 2% of the \
                   moves out of a state are left out.";
    Figure { name: "diagram".into(), title, caption, svg: svg.finish() }
}

/// Draws an arrow between two rings, bent so that it misses the one back, and returns a place on it.
fn arrow(svg: &mut Svg, from: Point, to: Point, colour: &str, width: f64) -> Point {
    let direction = |a: Point, b: Point| {
        let length = (b.0 - a.0).hypot(b.1 - a.1);
        ((b.0 - a.0) / length, (b.1 - a.1) / length)
    };
    let moved =
        |point: Point, along: Point, by: f64| (point.0 + along.0 * by, point.1 + along.1 * by);
    let across = |along: Point| (along.1, -along.0);
    let middle = ((from.0 + to.0) / 2.0, (from.1 + to.1) / 2.0);
    let control = moved(middle, across(direction(from, to)), 36.0);
    let start = moved(from, direction(from, control), RADIUS);
    let back = direction(to, control);
    let tip = moved(to, back, RADIUS + 4.0);
    let base = moved(tip, back, 8.0 + 1.5 * width);
    svg.stroke(Path::default().curve(start, control, base), colour, width, "");
    let wing = |side: f64| moved(base, across(back), side * (3.0 + width));
    svg.fill(Path::default().line([tip, wing(1.0), wing(-1.0)]), colour);
    // A third of the way along, since arrows across the circle meet in their middles.
    let blend = |a: f64, b: f64, c: f64| (4.0 * a + 4.0 * b + c) / 9.0;
    (blend(start.0, control.0, base.0), blend(start.1, control.1, base.1))
}

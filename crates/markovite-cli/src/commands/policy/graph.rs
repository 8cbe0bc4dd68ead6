//! The policy's graph as SVG: a box for each state, in one column, so that long names fit. Arcs to
//! later states are on the right, and arcs back on the left.

use markovite_mdp::{Mdp, Solution};

use crate::failure::{Failure, INPUT, Result};
use crate::report::svg::{Path, Svg, shortened};
use crate::summary::{probability, rounded};

const MOST_STATES: usize = 60;
const LONGEST_LINE: usize = 110;
const HEIGHT: f64 = 46.0;
const PITCH: f64 = 72.0;
const MARGIN: f64 = 14.0;
const INK: &str = "#46607a";

/// `states` must hold the successors of each of its members.
pub fn draw(mdp: &Mdp, solution: &Solution, start: usize, states: &[u32]) -> Result<String> {
    if states.len() > MOST_STATES {
        let message = format!("--svg draws up to {MOST_STATES} states, not {}", states.len());
        return Err(Failure::new(INPUT, message));
    }
    let (mut boxes, mut arcs) = (Vec::new(), Vec::new());
    for (from, &state) in states.iter().enumerate() {
        let state = state as usize;
        let choice = solution.policy[state].and_then(|action| mdp.choice(state, action));
        let mut deed = match choice {
            Some(choice) => mdp.action_name(choice.action),
            None => if mdp.is_goal(state) { "goal" } else { "dead end" }.to_owned(),
        };
        for (to, &next) in states.iter().enumerate() {
            let outcomes = choice.iter().flat_map(|choice| choice.outcomes());
            let chance: f64 = outcomes.filter(|outcome| outcome.0 == next).map(|o| o.1).sum();
            if chance > 0.0 && to == from {
                deed += &format!(" · stays {}", probability(chance));
            } else if chance > 0.0 {
                arcs.push((from, to, chance));
            }
        }
        let first = if state == start { "start · " } else { "" };
        let detail = format!("{first}{deed} · value {}", rounded(solution.values[state]));
        boxes.push([mdp.state_name(state), detail].map(|line| shortened(&line, LONGEST_LINE)));
    }

    let bulge = |from: usize, to: usize| 24.0 + 30.0 * (from.abs_diff(to) as f64).sqrt();
    let side = arcs.iter().map(|arc| bulge(arc.0, arc.1)).fold(0.0, f64::max) + 2.0 * MARGIN;
    let letters = boxes.iter().flatten().map(|line| line.chars().count()).max().unwrap_or(0);
    let (left, width) = (side.ceil(), 7.0 * letters as f64 + 2.0 * MARGIN);
    let middle = |row: usize| MARGIN + HEIGHT / 2.0 + PITCH * row as f64;
    let mut svg = Svg::new("Policy", 2.0 * left + width, middle(states.len()) - HEIGHT / 2.0);
    let mut labels = Vec::new();
    for &(from, to, chance) in &arcs {
        let (edge, outward) = if to > from { (left + width, 1.0) } else { (left, -1.0) };
        let (tail, tip) =
            ((edge, middle(from) + 12.0 * outward), (edge, middle(to) - 12.0 * outward));
        let control = (edge + 2.0 * outward * bulge(from, to), (tail.1 + tip.1) / 2.0);
        svg.stroke(Path::default().curve(tail, control, tip), INK, 0.8 + 1.4 * chance, "");
        let back = (control.1 - tip.1).atan2(control.0 - tip.0);
        let wing =
            |turn: f64| (tip.0 + 11.0 * (back + turn).cos(), tip.1 + 11.0 * (back + turn).sin());
        svg.fill(Path::default().line([tip, wing(0.4), wing(-0.4)]), INK);
        labels.push(((edge + outward * bulge(from, to), control.1), probability(chance)));
    }
    for (point, label) in labels {
        svg.text(
            point,
            "middle",
            &label,
            r##"stroke="#fff" stroke-width="5" paint-order="stroke""##,
        );
    }
    for (row, ([name, detail], &state)) in boxes.iter().zip(states).enumerate() {
        let (x, y) = (left + width / 2.0, middle(row));
        let mut outline = Path::default();
        outline.rectangle((left, y - HEIGHT / 2.0), (left + width, y + HEIGHT / 2.0));
        svg.fill(&outline, if mdp.is_goal(state as usize) { "#dff2df" } else { "#eef3f8" });
        svg.stroke(&outline, INK, 1.0, "");
        svg.text((x, y - 9.0), "middle", name, r#"font-weight="600""#);
        svg.text((x, y + 9.0), "middle", detail, "");
    }
    Ok(svg.finish())
}

//! Writing a policy, the outcome of a plan, or a run.

use markovite_io::{Csv, Sink};
use markovite_mdp::{Mdp, Objective, Options, PlanOutcome, SimulatedStep, Solution};
use serde::Serialize;
use serde_json::json;

use super::input::Input;
use crate::context::{Context, Number, write_json};
use crate::failure::Result;

#[derive(Serialize)]
struct Report<'a> {
    value: Number,
    objective: &'a str,
    error_bound: f64,
    method: &'a str,
    states: usize,
    transitions: usize,
    policy: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<usize>,
    state: String,
    action: Option<String>,
    /// With a horizon, only the first step has one.
    value: Option<Number>,
}

pub fn policy(
    sink: Sink,
    Input { mdp, start, .. }: &Input,
    (solution, options): (&Solution, &Options),
    states: &[u32],
    context: &Context,
) -> Result<()> {
    let rows = states.len() * options.horizon.unwrap_or(1);
    let row = |at: usize| {
        let (step, state) = (at / states.len(), states[at % states.len()] as usize);
        Row {
            step: options.horizon.map(|_| step + 1),
            state: mdp.state_name(state),
            action: solution.policy[step * mdp.states() + state].map(|a| mdp.action_name(a)),
            value: (step == 0).then_some(Number(solution.values[state])),
        }
    };
    if context.json {
        let report = Report {
            value: Number(solution.values[*start]),
            objective: options.objective.name(),
            error_bound: solution.error_bound,
            method: solution.method.name(),
            states: mdp.states(),
            transitions: mdp.transitions(),
            policy: (0..rows).map(row).collect(),
        };
        return write_json(sink, &report);
    }
    let header = &["step", "state", "action", "value"][usize::from(options.horizon.is_none())..];
    table(sink, header, rows, context, |at, csv| {
        let Row { step, state, action, value } = row(at);
        if let Some(step) = step {
            csv.integer(step);
        }
        csv.text(&state).text(&action.unwrap_or_default()).number(value.map_or(f64::NAN, |v| v.0));
    })
}

pub fn plan(sink: Sink, input: &Input, outcome: &PlanOutcome, context: &Context) -> Result<()> {
    let PlanOutcome { goal_probability, stuck_probability, reward, ref ends } = *outcome;
    let name = |state: u32| input.mdp.state_name(state as usize);
    let (objective, value) = match input.objective {
        Objective::Reward => ("reward", reward),
        Objective::Cost => ("cost", 0.0 - reward),
        Objective::Probability => ("probability", goal_probability),
    };
    if context.json {
        let end = |&(state, p): &(u32, f64)| json!({"state": name(state), "probability": p});
        let report = json!({
            "value": value,
            "objective": objective,
            "goal_probability": goal_probability,
            "stuck_probability": stuck_probability,
            "ends": ends.iter().map(end).collect::<Vec<_>>(),
        });
        return write_json(sink, &report);
    }
    context.note(format!(
        "{objective} of the plan: {value} (it reaches a goal with probability {goal_probability}, \
         and gets stuck with {stuck_probability})"
    ));
    table(sink, &["state", "probability"], ends.len(), context, |at, csv| {
        csv.text(&name(ends[at].0)).number(ends[at].1);
    })
}

pub fn run(sink: Sink, mdp: &Mdp, run: &[SimulatedStep], context: &Context) -> Result<()> {
    let names = |step: &SimulatedStep| {
        let [state, next] = [step.state, step.next].map(|state| mdp.state_name(state as usize));
        [state, mdp.action_name(step.action), next]
    };
    if context.json {
        let object = |step: &SimulatedStep| {
            let [state, action, next] = names(step);
            json!({"state": state, "action": action, "next": next, "reward": step.reward})
        };
        return write_json(sink, &json!({"run": run.iter().map(object).collect::<Vec<_>>()}));
    }
    table(sink, &["step", "state", "action", "next", "reward"], run.len(), context, |at, csv| {
        csv.integer(at + 1).texts(names(&run[at])).number(run[at].reward);
    })
}

fn table(
    mut sink: Sink,
    header: &[&str],
    rows: usize,
    context: &Context,
    fill: impl Fn(usize, &mut Csv) + Sync,
) -> Result<()> {
    let mut csv = Csv::default();
    csv.texts(header).end_row();
    sink.put(csv.as_bytes())?;
    sink.put_rows(context.engine, rows, fill)?;
    Ok(sink.finish()?)
}

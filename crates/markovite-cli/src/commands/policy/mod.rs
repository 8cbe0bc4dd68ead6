//! `markovite policy`

mod graph;
mod input;
mod output;

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use markovite_mdp::{Objective, Options};

use self::input::Input;
use crate::context::{Context, OutputArgs, open_output};
use crate::failure::Result;
use crate::planning::LimitArgs;
use crate::reading::ReadArgs;

/// The best action in each state, when actions can fail
#[derive(clap::Args)]
#[command(after_help = "Example:
  markovite policy examples/robot.csv --discount 0.9
  markovite policy examples/slippery-blocks/domain.pddl examples/slippery-blocks/problem.pddl")]
pub struct Args {
    /// A table of state,action,next,probability,reward; or a PPDDL domain and problem
    #[arg(value_name = "FILE", required = true, num_args = 1..=2)]
    files: Vec<PathBuf>,
    /// What to optimise [default: what the file asks for]
    #[arg(long, value_parser = PossibleValuesParser::new(["reward", "cost", "probability"])
        .try_map(|name| name.parse::<Objective>()))]
    objective: Option<Objective>,
    /// What a reward one step later is worth
    #[arg(long, value_name = "G", default_value_t = 1.0, allow_negative_numbers = true)]
    discount: f64,
    /// Stop after this many steps
    #[arg(long, value_name = "STEPS")]
    horizon: Option<usize>,
    /// A table's goal; repeat it for several
    #[arg(long, value_name = "STATE", allow_negative_numbers = true)]
    goal: Vec<String>,
    /// The initial state [default: the first]
    #[arg(long, value_name = "STATE", allow_negative_numbers = true)]
    start: Option<String>,
    /// The error to prove
    #[arg(long, value_name = "E", default_value = "1e-6")]
    tolerance: f64,
    /// Take the policy from this table of state,action, and give its values
    #[arg(long, value_name = "FILE")]
    evaluate: Option<PathBuf>,
    /// Take this fixed plan, one action a line, and say what comes of it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["evaluate", "horizon", "svg"])]
    plan: Option<PathBuf>,
    /// Print one random run of up to this many steps
    #[arg(long, value_name = "STEPS")]
    simulate: Option<usize>,
    /// The seed of that run
    #[arg(long, value_name = "S", default_value_t = 0, requires = "simulate")]
    seed: u64,
    /// For PPDDL, list the states that the policy never visits too
    #[arg(long)]
    all: bool,
    /// Draw the policy's graph in this file too
    #[arg(long, value_name = "FILE", conflicts_with = "horizon")]
    svg: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let inputs = || args.files.iter().chain(&args.evaluate).chain(&args.plan);
    let sink = args.output.open(inputs())?;
    let drawing = args.svg.as_deref().map(|path| open_output(Some(path), inputs())).transpose()?;
    let limits = args.limits.limits();
    let input = Input::read(args, &limits, context)?;
    let Input { ref mdp, start, objective, .. } = input;
    if let Some(path) = &args.plan {
        let plan = input.read_plan(path)?;
        return match args.simulate {
            Some(steps) => {
                let run = mdp.simulate_plan(&plan[..steps.min(plan.len())], start, args.seed)?;
                output::run(sink, mdp, &run, context)
            }
            None => output::plan(
                sink,
                &input,
                &mdp.evaluate_plan(start, &plan, args.discount)?,
                context,
            ),
        };
    }

    let Args { discount, horizon, tolerance, .. } = *args;
    let mut options =
        Options { objective, discount, horizon, tolerance, engine: context.engine, limits };
    let given = args.evaluate.as_ref().map(|path| input.read_policy(path, context)).transpose()?;
    let solve = |options: &Options| match &given {
        Some(given) => mdp.evaluate(&given.completed, options),
        None => mdp.solve(options),
    };
    let mut solution = solve(&options)?;
    if solution.values[start].is_infinite() {
        let cause = "a goal is not sure to be reached from the start, so its value is infinite";
        if args.objective.is_none() && input.is_task() {
            context.warn(format!("{cause}; the values are the probabilities of reaching one"));
            options.objective = Objective::Probability;
            solution = solve(&options)?;
        } else {
            context.warn(format!("{cause}; try --objective probability"));
        }
    }
    if solution.error_bound > tolerance {
        context.warn("the values are too large for 64-bit floats to meet the tolerance");
    }
    context.note(format!(
        "{} from the start: {} (within {:.1e}, by {}; {} states, {} transitions)",
        options.objective.name(),
        solution.values[start],
        solution.error_bound,
        solution.method.name(),
        mdp.states(),
        mdp.transitions(),
    ));

    let partial = given.is_some_and(|given| given.is_partial);
    let states = match partial || input.is_task() && !args.all && horizon.is_none() {
        true => mdp.visited(&solution.policy[..mdp.states()], start)?,
        false => (0..mdp.states() as u32).collect(),
    };
    if let Some(mut drawing) = drawing {
        drawing.put(graph::draw(mdp, &solution, start, &states)?)?;
        drawing.finish()?;
    }
    match args.simulate {
        Some(steps) => {
            let run = mdp.simulate(&solution.policy, start, steps, args.seed)?;
            output::run(sink, mdp, &run, context)
        }
        None => output::policy(sink, &input, (&solution, &options), &states, context),
    }
}

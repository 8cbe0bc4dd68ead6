//! `markovite fit`

mod advice;
mod chain;
mod constraints;
mod emission;
mod keeping;
mod known;
mod meter;
mod outcome;

use std::num::NonZero;
use std::ops::{ControlFlow, RangeInclusive};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use markovite::{FitOptions, Hmm, Init, Priors, Start, Stop};
use markovite_io::Observations;
use markovite_io::names::listed;

use self::chain::ChainArgs;
use self::constraints::ConstraintArgs;
use self::emission::EmissionArgs;
use self::keeping::{CheckpointArgs, Interrupt};
use self::known::KnownArgs;
use self::meter::Meter;
use self::outcome::print;
use crate::context::{Context, open_output};
use crate::failure::{Failure, INTERRUPTED, Result, USAGE};
use crate::input::{DataArgs, Need};
use crate::summary::counted;

/// Estimate a model from data (Baum-Welch)
#[derive(clap::Args)]
#[command(after_help = "Examples:
  markovite fit examples/nile.csv --states 2 -o nile.json
  markovite fit visits.csv --states 2..6 --columns count --by shop -o shops.json")]
pub struct Args {
    /// How many states; 2..6 fits each count and keeps the best by BIC
    #[arg(long, value_name = "N", value_parser = states)]
    states: Option<RangeInclusive<usize>>,
    #[command(flatten)]
    emission: EmissionArgs,
    #[command(flatten)]
    chain: ChainArgs,
    #[command(flatten)]
    constraints: ConstraintArgs,
    #[command(flatten)]
    known: KnownArgs,
    /// Start from this model, keeping its zeros, names and order of states
    #[arg(long, value_name = "MODEL")]
    init: Option<PathBuf>,
    /// Where the model goes [default: standard output, in place of the table]
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Give the textbook maximum-likelihood estimate, with the first state's distribution like this
    #[arg(long, help_heading = "Method")]
    start: Option<StartName>,
    /// Run textbook Baum-Welch rounds: no prior, acceleration or restart
    #[arg(long, conflicts_with = "restarts", help_heading = "Method")]
    plain: bool,
    /// Run variational Bayes, which leaves spare states idle, and give the posterior's means
    #[arg(long, conflicts_with = "start", help_heading = "Method")]
    variational: bool,
    /// With a range of states, the share of the rows that a second fit of each holds out
    #[arg(long, value_name = "SHARE", default_value_t = 0.2, help_heading = "Method")]
    held_out: f64,
    /// The most rounds [default: 1000]
    #[arg(long, value_name = "N", help_heading = "Method")]
    iterations: Option<usize>,
    /// Stop when a round gains less log-likelihood than this [default: grows with the data]
    #[arg(long, value_name = "E", allow_hyphen_values = true, help_heading = "Method")]
    tolerance: Option<f64>,
    /// How many starts race [default: grows with the number of states]
    #[arg(long, value_name = "R", help_heading = "Method")]
    restarts: Option<NonZero<usize>>,
    /// One seed always gives the same model
    #[arg(long, value_name = "S", default_value_t = 0, help_heading = "Method")]
    seed: u64,
    /// Keep these parameters as --init has them
    #[arg(
        long,
        value_name = "GROUPS",
        value_delimiter = ',',
        requires = "init",
        help_heading = "Method"
    )]
    freeze: Vec<Group>,
    /// Add this many imagined steps to each state's transition to itself
    #[arg(long, value_name = "COUNT", help_heading = "Method")]
    sticky: Option<f64>,
    #[command(flatten)]
    keeping: CheckpointArgs,
    #[command(flatten)]
    data: DataArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum StartName {
    Free,
    Stationary,
}

#[derive(Clone, Copy, ValueEnum)]
enum Group {
    Start,
    Transitions,
    Emission,
    Means,
    Covariances,
}

fn states(text: &str) -> std::result::Result<RangeInclusive<usize>, String> {
    let (least, most) = text.split_once("..").unwrap_or((text, text));
    match (least.parse(), most.trim_start_matches('=').parse()) {
        (Ok(least @ 1..), Ok(most @ ..=markovite::MAX_STATES)) if least <= most => Ok(least..=most),
        _ => Err(format!(
            "expected a count from 1 to {}, or a range such as 2..6",
            markovite::MAX_STATES
        )),
    }
}

pub fn run(mut args: Args, context: &Context) -> Result<()> {
    args.data.reserved.extend(args.known.columns());
    args.data.covariates.clone_from(&args.chain.covariates);
    let path = args.output.as_deref().filter(|&path| path != Path::new("-"));
    open_output(path, args.data.files.iter().chain(&args.init))?;
    args.keeping.check(args.data.files.iter().chain(&args.init))?;
    let (observations, mut options) = match args.keeping.resumed(context).or(args.init.as_deref()) {
        Some(path) => args.resume(markovite_io::load(path)?, context)?,
        None => args.begin(context)?,
    };
    args.set_method(&mut options, context);
    options.engine = observations.engine(options.engine);
    let known =
        args.known.read(&mut options, args.states.is_some(), &args.data, &observations, context)?;
    args.chain.apply(&mut options);
    args.constraints.apply(&mut options)?;
    observations.check_room_to_fit(&options)?;
    let mut meter = Meter::new(context);
    let (data, interrupt) = (known.attach(observations.data()?)?, Interrupt::catch()?);
    let checkpoints = args.keeping.checkpoints(|model| known.remembered_by(model), context);
    let fitted = markovite::fit_with(None, checkpoints, &data, &options, |progress| {
        meter.show(progress);
        if interrupt.is_raised() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    drop(meter);
    let mut fitted = fitted.map_err(|error| observations.explain(error))?;
    fitted.model = known.remembered_by(fitted.model);
    fitted.warnings().iter().for_each(|warning| context.warn(warning));
    if matches!(options.init, Init::Parts(_)) && options.constraints == Default::default() {
        advice::give(&fitted.model, &data, &observations, context);
    }
    let rounds = counted(fitted.iterations, "round");
    match fitted.stopped {
        _ if options.tagger => context
            .note(format_args!("Counted a tagger: {}.", counted(fitted.model.states(), "tag"))),
        Stop::Converged => context.note(format_args!(
            "Converged after {rounds}: {}, log-likelihood {:.4}.",
            counted(fitted.model.states(), "state"),
            fitted.log_likelihood,
        )),
        Stop::Interrupted => {}
        Stop::IterationLimit => {
            context.warn(format_args!("the limit of {rounds} stopped the fit before it converged"))
        }
    }
    if let Some(path) = path {
        markovite_io::save(&fitted.model, path)?;
    }
    drop(interrupt);
    if fitted.stopped != Stop::Interrupted {
        return print(&fitted, &observations, path.is_none(), context);
    }
    let place = path.map_or("on standard output".into(), |path| format!("in {}", path.display()));
    context.warn(format_args!(
        "interrupted after {rounds}; the best model so far is {place}, with log-likelihood {:.4}",
        fitted.log_likelihood
    ));
    print(&fitted, &observations, path.is_none(), context)?;
    Err(Failure::new(INTERRUPTED, ""))
}

impl Args {
    fn resume(&self, model: Hmm, context: &Context) -> Result<(Observations, FitOptions)> {
        let (states, emission) = (model.states(), model.emission());
        let other_states = self.states.as_ref().is_some_and(|range| *range != (states..=states));
        let disagreement = self.emission.spec()?.and_then(|spec| spec.disagreement(emission));
        if let Some(option) = other_states.then_some("states").or(disagreement) {
            let message =
                format!("--{option} does not agree with the model that the fit starts from");
            return Err(Failure::new(USAGE, message));
        }
        let observations = self.data.for_job(&model, Need::FIT, context)?;
        let renamed = !self.data.columns.is_empty() && observations.has_column_names();
        let model = if renamed {
            let width = model.emission().width();
            model.with_columns(observations.column_names()[..width].into())?
        } else {
            model
        };
        Ok((observations, FitOptions::from_model(model)))
    }

    fn begin(&self, context: &Context) -> Result<(Observations, FitOptions)> {
        let observations = self.data.for_fit(self.emission.spec()?.as_ref(), context)?;
        let (family, reason) = observations.family();
        let (columns, mut unused) = (observations.emitted_names(), observations.unused_columns());
        unused.retain(|name| !self.data.reserved.contains(name));
        let reason =
            reason.map_or(String::new(), |reason| format!(", since {reason} (see --emission)"));
        context.note(format_args!(
            "Modelling {} as {}{reason}: {} in {}.",
            listed(&family.without_lags(columns.clone())),
            family.names(),
            counted(observations.steps(), "step"),
            counted(observations.sequences().len(), "sequence"),
        ));
        if self.data.columns.is_empty() && !unused.is_empty() {
            context.note(format_args!("Not modelled: {} (see --columns).", listed(&unused)));
        }
        let mut options = FitOptions::new(1, family.clone());
        options.states = self.states.clone().unwrap_or(options.states);
        options.columns = observations.has_column_names().then_some(columns);
        options.symbols = observations.symbols().map(<[_]>::to_vec);
        Ok((observations, options))
    }

    fn set_method(&self, options: &mut FitOptions, context: &Context) {
        options.start = self.start.map(|name| match name {
            StartName::Free => Start::Free,
            StartName::Stationary => Start::Stationary,
        });
        options.plain = self.plain;
        options.held_out = self.held_out;
        options.variational = self.variational;
        options.iterations = self.iterations.unwrap_or(options.iterations);
        options.tolerance = self.tolerance;
        options.restarts = self.restarts.map(NonZero::get);
        options.seed = self.seed;
        options.engine = context.engine;
        options.priors = self.sticky.map(|sticky| Priors { sticky, ..options.default_priors() });
        for group in &self.freeze {
            *match group {
                Group::Start => &mut options.frozen.start,
                Group::Transitions => &mut options.frozen.transitions,
                Group::Emission => &mut options.frozen.emission,
                Group::Means => &mut options.frozen.means,
                Group::Covariances => &mut options.frozen.covariances,
            } = true;
        }
    }
}

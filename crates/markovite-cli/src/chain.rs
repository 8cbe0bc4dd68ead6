//! The options of `fit` that say what the chain is like, and what is known of its states.

use std::num::NonZero;

use clap::ValueEnum;
use markovite::{Data, DurationKind, FitOptions, Hmm, Init, Structure, Switching};
use markovite_io::names::{did_you_mean, quoted};
use markovite_io::{Labelling, Observations};

use crate::context::Context;
use crate::failure::{Failure, INPUT, Result, USAGE};
use crate::input::DataArgs;

#[derive(clap::Args)]
pub struct ChainArgs {
    /// How many states the next one depends on [default: 1]
    #[arg(long, value_name = "K", help_heading = "Chain")]
    order: Option<NonZero<usize>>,
    /// Put the first distribution on the state before the first observation
    #[arg(long, help_heading = "Chain")]
    prior_state: bool,
    /// Give each state a probability of ending the sequence
    #[arg(long, help_heading = "Chain")]
    end: bool,
    /// What emits the observations [default: states]
    #[arg(long, value_name = "WHAT", help_heading = "Chain")]
    emits: Option<Emits>,
    /// How long a state lasts, if not geometrically: poisson, negative-binomial or free
    #[arg(long, value_name = "FAMILY", help_heading = "Chain")]
    durations: Option<DurationKind>,
    /// The most steps that such a stay can have [default: twice the data's longest, and ten more]
    #[arg(long, value_name = "STEPS", requires = "durations", help_heading = "Chain")]
    longest: Option<NonZero<usize>>,
    /// Columns whose values drive the move into their row; lag(A) drives the move out of it
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Chain")]
    covariates: Vec<String>,
    /// Hamilton's form of --emission gaussian:lags=P, and what switches: mean or mean-and-variance
    #[arg(long, value_name = "WHAT", help_heading = "Chain")]
    switching: Option<Switching>,
    /// Which moves there are: left-to-right or banded, with a reach as in banded:2 [default: full]
    #[arg(long, value_name = "SHAPE", help_heading = "Chain")]
    structure: Option<Structure>,
    /// Transitions or emission parameters that keep a value, as in S0:S1=0.05,means[S0]=0
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Chain")]
    fix: Vec<String>,
    /// What shares a value: S0:S1,S1:S0; stay; shapes[S0],shapes[S1]; or variances, in all states
    #[arg(long, value_name = "NAMES", help_heading = "Chain")]
    tie: Vec<String>,
    /// The column that gives the state, where it is known [default: the tags of tagged words]
    #[arg(long, value_name = "COLUMN", help_heading = "Labels")]
    labels: Option<String>,
    /// Count a tagger, which also takes unknown words [default: for CoNLL-U and tagged words]
    #[arg(long, help_heading = "Labels")]
    tagger: bool,
    /// The column that says how many times each sequence counts
    #[arg(long, value_name = "COLUMN", help_heading = "Labels")]
    weights: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emits {
    States,
    Arcs,
}

/// What the data says beside its observations.
pub struct Known {
    labelling: Option<Labelling>,
    weights: Option<Vec<f64>>,
    /// The columns that the user named to tell sequences apart, if any were named.
    pub by: Option<Vec<String>>,
}

impl Known {
    pub fn attach<'a>(&'a self, data: Data<'a>) -> Result<Data<'a>> {
        let data = self
            .labelling
            .iter()
            .map(|known| &known.labels[..])
            .try_fold(data, Data::with_labels)?;
        Ok(self.weights.as_deref().into_iter().try_fold(data, Data::with_weights)?)
    }

    /// `model`, which then knows where to look for labels and for sequences.
    pub fn remembered_by(&self, model: Hmm) -> Hmm {
        let model = self.by.iter().cloned().fold(model, Hmm::with_sequence_columns);
        let Some(labelling) = &self.labelling else { return model };
        model.with_label_column(Some(labelling.column.clone()))
    }
}

impl ChainArgs {
    /// Tells the reader which columns are not observations.
    pub fn reserve_columns(&self, data: &mut DataArgs) {
        data.reserved.extend(self.labels.iter().chain(&self.weights).cloned());
        data.covariates.clone_from(&self.covariates);
    }

    /// Adds these to `options`, whose method is set already. `counted` is whether the user said how
    /// many states there are.
    pub fn apply(
        &self,
        options: &mut FitOptions,
        counted: bool,
        observations: &Observations,
        context: &Context,
    ) -> Result<Known> {
        let given = match &options.init {
            Init::Model(model) => Some(model.state_names().into_owned()),
            Init::Parts(_) => None,
        };
        let tags =
            observations.tag_column().filter(|_| given.is_none() && (self.tagger || !counted));
        let column = self.labels.as_deref().or(tags);
        let mut labelling =
            column.map(|column| observations.labelling(column, given.as_deref())).transpose()?;
        match &mut labelling {
            Some(labelling) => {
                labelling.stranger.take().map_or(Ok(()), Err)?;
                if given.is_none() {
                    name_states(options, counted, labelling)?;
                    let counts = !options.plain && options.start.is_none() && !counted;
                    options.tagger = counts
                        && observations.tag_column().is_some()
                        && observations.symbols().is_some();
                }
                context.note(format_args!("Taking states from {}.", quoted(&labelling.column)));
            }
            None if counted || given.is_some() => {}
            None => return Err(Failure::new(USAGE, "give --states, or else --labels or --init")),
        }
        options.tagger |= self.tagger;
        let names = given.or(options.state_names.clone()).unwrap_or_default();
        self.set_form(options);
        self.set_constraints(options, &names)?;
        let weights =
            self.weights.as_deref().map(|column| observations.weights(column)).transpose()?;
        Ok(Known { labelling, weights, by: None })
    }

    fn set_form(&self, options: &mut FitOptions) {
        let form = &mut options.form;
        form.order = self.order.map_or(form.order, NonZero::get);
        form.prior |= self.prior_state;
        form.end |= self.end;
        form.switching = self.switching.or(form.switching);
        form.arcs = self.emits.map_or(form.arcs, |emits| emits == Emits::Arcs);
        form.durations = self.durations.or(form.durations);
        form.longest = self.longest.map(NonZero::get).or(form.longest);
        if !self.covariates.is_empty() {
            form.covariates.clone_from(&self.covariates);
        }
    }

    fn set_constraints(&self, options: &mut FitOptions, names: &[String]) -> Result<()> {
        let state = |text: &str| {
            let numbered = || text.strip_prefix('S').unwrap_or(text).parse().ok();
            names.iter().position(|name| name == text).or_else(numbered).ok_or_else(|| {
                let hint = did_you_mean(text, names).unwrap_or_default();
                Failure::new(USAGE, format!("there is no state {}{hint}", quoted(text)))
            })
        };
        let misspelt = |text: &str, like: &str| {
            Failure::new(USAGE, format!("{} is not like {like}", quoted(text)))
        };
        let entry = |text: &str| {
            let (from, to) = text.split_once(':').ok_or_else(|| misspelt(text, "S0:S1"))?;
            Ok((state(from.trim())?, state(to.trim())?))
        };
        let constraints = &mut options.constraints;
        constraints.structure = self.structure.unwrap_or_default();
        for text in self.fix.iter().flat_map(|text| items(text)) {
            let parts = text
                .rsplit_once('=')
                .and_then(|(at, value)| Some((at, value.trim().parse().ok()?)));
            let (at, value) = parts.ok_or_else(|| misspelt(text, "S0:S1=0.05 or means[S0]=0"))?;
            match is_move(at) {
                true => constraints.fixed.push((entry(at)?, value)),
                false => constraints.fixed_emission.push((at.into(), value)),
            }
        }
        for text in &self.tie {
            match &**text {
                "stay" => constraints.shared_stay = true,
                _ if items(text).any(is_move) => {
                    constraints.tied.push(items(text).map(entry).collect::<Result<_>>()?)
                }
                _ => constraints.tied_emission.push(items(text).map(String::from).collect()),
            }
        }
        Ok(())
    }
}

/// The parts of a list, whose commas inside brackets belong to a name.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split(move |letter| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ',' && depth <= 0
    })
}

/// Whether `name` is of a transition, and not of an emission parameter.
fn is_move(name: &str) -> bool {
    name.split('[').next().is_some_and(|head| head.contains(':'))
}

/// The labels' states come first, and any more that were asked for are numbered.
fn name_states(options: &mut FitOptions, counted: bool, labelling: &Labelling) -> Result<()> {
    let (held, column) = (labelling.states.len(), quoted(&labelling.column));
    if held == 0 {
        return Err(Failure::new(
            INPUT,
            format!("the column {column} has no labels; give --states to fit without any"),
        ));
    }
    let count = if counted { *options.states.end() } else { held };
    if count < held || counted && *options.states.start() != count {
        let cause = format!(
            "the column {column} has {held} labels, so --states must be one count of at least that"
        );
        return Err(Failure::new(USAGE, cause));
    }
    options.name_states(&labelling.states, count);
    Ok(())
}

//! The options that choose a form of chain.

use std::num::NonZero;

use clap::ValueEnum;
use markovite::{DurationKind, FitOptions, Switching};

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
    pub covariates: Vec<String>,
    /// Hamilton's form of --emission gaussian:lags=P, and what switches: mean or mean-and-variance
    #[arg(long, value_name = "WHAT", help_heading = "Chain")]
    switching: Option<Switching>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emits {
    States,
    Arcs,
}

impl ChainArgs {
    pub fn apply(&self, options: &mut FitOptions) {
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
}

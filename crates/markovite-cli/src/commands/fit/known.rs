//! What the data says beside its observations: labels, weights, and what divides its sequences.

use markovite::{Data, FitOptions, Hmm, Init};
use markovite_io::names::quoted;
use markovite_io::{Labelling, Observations};

use crate::context::Context;
use crate::failure::{Failure, INPUT, Result, USAGE};
use crate::input::DataArgs;

#[derive(clap::Args)]
pub struct KnownArgs {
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

pub struct Known {
    labelling: Option<Labelling>,
    weights: Option<Vec<f64>>,
    /// The columns that the user named to tell sequences apart, if any were named.
    by: Option<Vec<String>>,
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

impl KnownArgs {
    /// The columns that are not observations.
    pub fn columns(&self) -> impl Iterator<Item = String> {
        self.labels.iter().chain(&self.weights).cloned()
    }

    /// Names the states in `options`, whose method is set already. `counted` is whether the user
    /// said how many there are.
    pub fn read(
        &self,
        options: &mut FitOptions,
        counted: bool,
        data: &DataArgs,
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
                    let alike = markovite_io::names::look_alikes(&labelling.states);
                    alike.iter().for_each(|note| context.note(format_args!("note: {note}")));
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
        let weights =
            self.weights.as_deref().map(|column| observations.weights(column)).transpose()?;
        let is_divided = !data.by.is_empty() && observations.has_column_names();
        Ok(Known { labelling, weights, by: is_divided.then(|| observations.sequence_columns()) })
    }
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

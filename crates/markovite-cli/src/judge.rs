//! What `decode` does with true states, where the data has them.

use markovite::UNLABELLED;
use markovite_io::{Labelling, Sink, StoredAnswer};

use crate::context::Context;
use crate::failure::Result;
use crate::input::Query;

#[derive(clap::Args)]
pub struct JudgeArgs {
    /// The column of true states, for the accuracy [default: the model's, the tags, or state]
    #[arg(long, value_name = "COLUMN")]
    pub labels: Option<String>,
}

/// How a path compares with the labels.
#[derive(Default)]
struct Tally {
    column: String,
    labelled: usize,
    right: usize,
    has_states: bool,
    stranger: Option<markovite_io::Error>,
}

impl Tally {
    fn add(&mut self, labelling: Labelling, path: impl Iterator<Item = usize>) {
        for (&label, state) in labelling.labels.iter().zip(path) {
            self.labelled += usize::from(label != UNLABELLED);
            self.right += usize::from(label as usize == state);
            self.has_states |= (label as usize) < labelling.states.len();
        }
        self.stranger = self.stranger.take().or(labelling.stranger);
        self.column = labelling.column;
    }
}

impl JudgeArgs {
    fn column(&self, query: &Query) -> Option<String> {
        self.labels.clone().or_else(|| query.observations.label_column(&query.model))
    }

    /// The share of the labelled steps that `path` gets right. The user is told it too.
    pub fn accuracy(
        &self,
        query: &Query,
        path: &[usize],
        context: &Context,
    ) -> Result<Option<f64>> {
        let Some(column) = self.column(query) else { return Ok(None) };
        let mut tally = Tally::default();
        let labelling = query.observations.labelling(&column, Some(&query.model.state_names()))?;
        tally.add(labelling, path.iter().copied());
        self.verdict(tally, context)
    }

    /// The same, for data that is not in memory.
    pub fn stored_accuracy(
        &self,
        query: &Query,
        path: &StoredAnswer,
        context: &Context,
    ) -> Result<Option<f64>> {
        let Some(column) = self.column(query) else { return Ok(None) };
        let (mut tally, states) = (Tally::default(), query.model.state_names());
        query.observations.each_batch(|batch| {
            let labelling = batch.observations.labelling(&column, Some(&states))?;
            tally.add(labelling, batch.path(path)?.into_iter().map(usize::from));
            Ok(())
        })?;
        self.verdict(tally, context)
    }

    fn verdict(&self, tally: Tally, context: &Context) -> Result<Option<f64>> {
        // A column in which no label is a state is about something else.
        if !tally.has_states {
            let stranger = tally.stranger.filter(|_| self.labels.is_some());
            return stranger.map_or(Ok(None), |error| Err(error.into()));
        }
        let accuracy = tally.right as f64 / tally.labelled as f64;
        if !context.json {
            let (column, percent) = (tally.column, 100.0 * accuracy);
            context.note(format_args!("Accuracy against {column}: {percent:.2}%."));
        }
        Ok(Some(accuracy))
    }

    /// Writes tagged words back in their own format, if that is what the data is.
    pub fn write_retagged(&self, query: &Query, path: &[usize], sink: &mut Sink) -> Result<bool> {
        let Some(column) = self.column(query) else { return Ok(false) };
        Ok(query.observations.write_retagged(sink, &column, path, &query.model.state_names())?)
    }
}

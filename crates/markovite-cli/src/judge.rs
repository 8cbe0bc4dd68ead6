//! What `decode` does with true states, where the data has them.

use markovite::UNLABELLED;
use markovite_io::{Answer, Labelling, Sink, write_retagged};

use crate::context::Context;
use crate::failure::Result;
use crate::input::Query;

#[derive(clap::Args)]
pub struct JudgeArgs {
    /// The column of true states, for the accuracy [default: the model's, the tags, or state]
    #[arg(long, value_name = "COLUMN")]
    pub labels: Option<String>,
}

/// A path, and the names of its states.
type Named<'a> = (&'a Answer, &'a [String]);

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
    fn add(&mut self, labelling: Labelling, path: &[usize]) {
        for (&label, &state) in labelling.labels.iter().zip(path) {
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
        (path, states): Named,
        context: &Context,
    ) -> Result<Option<f64>> {
        let Some(column) = self.column(query) else { return Ok(None) };
        let mut tally = Tally::default();
        query.observations.each_batch(|batch| {
            let labelling = batch.observations.labelling(&column, Some(states))?;
            batch.path(path).map(|path| tally.add(labelling, &path))
        })?;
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
    pub fn write_retagged(&self, query: &Query, path: Named, sink: &mut Sink) -> Result<bool> {
        let Some(column) = self.column(query) else { return Ok(false) };
        Ok(write_retagged(sink, &query.observations, &column, path)?)
    }
}

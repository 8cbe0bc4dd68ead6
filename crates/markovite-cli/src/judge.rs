//! What `decode` does with true states, where the data has them.

use markovite_io::Sink;

use crate::context::Context;
use crate::failure::Result;
use crate::input::Query;

#[derive(clap::Args)]
pub struct JudgeArgs {
    /// The column of true states, for the accuracy [default: the model's, the tags, or state]
    #[arg(long, value_name = "COLUMN")]
    pub labels: Option<String>,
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
        let mut labelling =
            query.observations.labelling(&column, Some(&query.model.state_names()))?;
        // A column in which no label is a state is about something else.
        if !labelling.labels.iter().any(|&label| (label as usize) < query.model.states()) {
            return labelling
                .stranger
                .take()
                .filter(|_| self.labels.is_some())
                .map_or(Ok(None), |error| Err(error.into()));
        }
        let accuracy = labelling.accuracy(path);
        if let Some(accuracy) = accuracy.filter(|_| !context.json) {
            context.note(format_args!(
                "Accuracy against {}: {:.2}%.",
                labelling.column,
                100.0 * accuracy
            ));
        }
        Ok(accuracy)
    }

    /// Writes tagged words back in their own format, if that is what the data is.
    pub fn write_retagged(&self, query: &Query, path: &[usize], sink: &mut Sink) -> Result<bool> {
        let Some(column) = self.column(query) else { return Ok(false) };
        Ok(query.observations.write_retagged(sink, &column, path, &query.model.state_names())?)
    }
}

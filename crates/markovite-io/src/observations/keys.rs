//! What the sequences are called.

use super::{Input, Observations, names_of};
use crate::Result;
use crate::table::locate;

/// Columns, each with a heading and a text for each sequence.
pub(crate) type Keys = Vec<(String, Vec<String>)>;

impl Observations {
    /// The names of the columns that tell sequences apart.
    pub fn sequence_columns(&self) -> Vec<String> {
        let Input { table, roles, .. } = &self.inputs[0];
        names_of(table, &roles.by)
    }

    /// Columns that name the sequences: each has a heading, and a text for each sequence.
    pub fn sequence_names(&self) -> Result<Keys> {
        let (mut columns, count, table) =
            (self.keys()?, self.sequences().len(), &self.inputs[0].table);
        // Gaps can cut what those columns call one sequence into several.
        let same =
            |at: usize| columns.iter().all(|(_, texts): &(_, Vec<_>)| texts[at] == texts[at - 1]);
        if columns.is_empty() || table.main_column.is_none() && (1..count).any(same) {
            let taken = columns.iter().any(|(name, _)| name == "sequence");
            let numbers = (1..=count).map(|number| number.to_string()).collect();
            columns.push((if taken { "stretch" } else { "sequence" }.to_owned(), numbers));
        }
        Ok(columns)
    }

    /// Those of them that the input has.
    pub(crate) fn keys(&self) -> Result<Keys> {
        if let Some(stored) = &self.stored {
            return Ok(stored.keys.clone());
        }
        let firsts = || self.sequences().map(|steps| steps.start);
        let (Input { table, roles, .. }, mut columns) = (&self.inputs[0], Vec::new());
        if self.inputs.len() > 1 {
            let file = |step| self.inputs[locate(&self.input_starts, step).0].table.name().into();
            columns.push(("file".to_owned(), firsts().map(file).collect()));
        }
        for (index, &column) in roles.by.iter().enumerate() {
            let mut texts = Vec::with_capacity(self.sequences().len());
            for (input, &end) in self.inputs.iter().zip(&self.input_starts[1..]) {
                let own = input.keys.get(index);
                texts.extend(
                    own.iter()
                        .flat_map(|own| (0..own.codes.len()).map(|at| own.get(at).to_owned())),
                );
                texts.resize(
                    self.sequence_starts.partition_point(|&first| first < end),
                    String::new(),
                );
            }
            columns.push((table.names()[column].clone(), texts));
        }
        if roles.by.is_empty() && table.main_column.is_some() {
            columns.push(("sequence".to_owned(), self.record_names()?));
        }
        Ok(columns)
    }

    /// The name of the record in which each sequence starts, in a format that has such.
    pub(crate) fn record_names(&self) -> Result<Vec<String>> {
        if let Some((_, names)) = self.stored.as_ref().and_then(|stored| stored.keys.last()) {
            return Ok(names.clone());
        }
        let records = self.inputs.iter().map(|input| input.table.records.as_ref());
        let are_whole =
            self.spans.is_empty() && self.inputs.iter().all(|own| own.roles.by.is_empty());
        match records.collect::<Option<Vec<_>>>().filter(|_| are_whole) {
            Some(records) => Ok(records.iter().flat_map(|own| &own.names).cloned().collect()),
            None => {
                self.pick(&Vec::from_iter(self.sequences().map(|steps| steps.start)), |_| Some(0))
            }
        }
    }
}

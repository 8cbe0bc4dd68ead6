//! What the data says beside its observations: true states, and the weights of sequences.

use markovite::{Hmm, UNLABELLED};

use super::symbols::{self, Alphabet, Text};
use super::{Input, Observations};
use crate::names::{did_you_mean, listed, quoted};
use crate::table::locate;
use crate::{Labels, Result, Sink, Table};

/// A column of true states.
pub struct Labelling {
    /// Its name.
    pub column: String,
    /// The names of the states.
    pub states: Vec<String>,
    /// For each step, the index of its state, or [`UNLABELLED`].
    pub labels: Vec<u32>,
    /// The complaint about the first label that is none of the states. Those come after the last.
    pub stranger: Option<crate::Error>,
}

fn is_unknown(table: &Table, text: &str) -> bool {
    text == "_" || table.tagged.is_none() && text == "?" || symbols::means_missing(table, text)
}

impl Observations {
    /// The usual column of tags, if the data is in a format for tagged words.
    pub fn tag_column(&self) -> Option<&'static str> {
        self.inputs
            .iter()
            .map(|input| input.table.tagged.as_ref())
            .collect::<Option<Vec<_>>>()
            .map(|texts| texts[0].tags)
    }

    /// The column that would give `model`'s true states, if the data has it beside its observations.
    pub fn label_column(&self, model: &Hmm) -> Option<String> {
        let has = |name: &&str| {
            let free = |Input { table, roles }: &Input| {
                table.column(name).is_ok_and(|at| !roles.modelled.contains(&at))
            };
            self.inputs.iter().all(free)
        };
        let usual = model.label_column().and(self.tag_column());
        [model.label_column(), usual, Some("state")]
            .into_iter()
            .flatten()
            .find(has)
            .map(str::to_owned)
    }

    /// Reads `column` as these `states`, or else as those that it holds, in order. States that are
    /// only numbered may also be given by their numbers.
    pub fn labelling(&self, column: &str, states: Option<&[String]>) -> Result<Labelling> {
        self.held_for("a column of labels")?;
        let mut columns: Vec<(&Table, usize, Labels)> = Vec::new();
        for Input { table, .. } in &self.inputs {
            let at = table.column(column)?;
            columns.push((table, at, table.labels(at)?));
        }
        let states = states.map_or_else(|| held(&columns), <[_]>::to_vec);
        let (alphabet, mut stranger, mut by_row) = (Alphabet::new(&states), None, Vec::new());
        for (table, at, labels) in &columns {
            let mut index = |(name, code): (&String, u32)| match alphabet
                .find(name)
                .or_else(|| alphabet.find(&format!("S{name}")))
            {
                Some(state) => state as u32,
                None if is_unknown(table, name) => UNLABELLED,
                None => {
                    stranger.get_or_insert_with(|| {
                        let hint = did_you_mean(name, &states)
                            .unwrap_or_else(|| format!("; it has {}", listed(&states)));
                        let row = labels.codes.iter().position(|&other| other == code).unwrap_or(0);
                        table
                            .place(row, Some(*at))
                            .error(format!("the model has no state {}{hint}", quoted(name)))
                    });
                    states.len() as u32
                }
            };
            let indices: Vec<_> = labels.names.iter().zip(0..).map(&mut index).collect();
            by_row.extend(labels.codes.iter().map(|&code| indices[code as usize]));
        }
        let labels = (0..self.steps()).map(|step| by_row[self.row(step)]).collect();
        Ok(Labelling {
            column: columns[0].0.names()[columns[0].1].clone(),
            states,
            labels,
            stranger,
        })
    }

    /// Each sequence's weight, which each of its rows must have in `column`.
    pub fn weights(&self, column: &str) -> Result<Vec<f64>> {
        self.held_for("a column of weights")?;
        let mut by_row = Vec::new();
        for Input { table, .. } in &self.inputs {
            by_row.extend_from_slice(&table.numbers(&[table.column(column)?])?);
        }
        let weigh = |mut steps: std::ops::Range<usize>| {
            let weight = by_row[self.row(steps.start)];
            let valid = (0.0..=1e15).contains(&weight);
            let Some(step) = steps.find(|&step| !valid || by_row[self.row(step)] != weight) else {
                return Ok(weight);
            };
            let (input, row) = locate(&self.input_starts, self.row(step));
            let table = &self.inputs[input].table;
            Err(table.place(row, Some(table.column(column)?)).error(match valid {
                true => {
                    "a sequence has one weight, but it changes here; tell sequences apart with --by"
                }
                false => "a weight is a number from 0 to 1e15",
            }))
        };
        self.sequences().map(weigh).collect()
    }

    /// Writes files of tagged words back with the `states` of `path` in `column`, and nothing else
    /// changed. Returns false, with nothing written, for other data.
    pub fn write_retagged(
        &self,
        sink: &mut Sink,
        column: &str,
        path: &[usize],
        states: &[String],
    ) -> Result<bool> {
        let mut texts = Vec::new();
        for Input { table, .. } in &self.inputs {
            let field = table.column(column)?.saturating_sub(table.main_column.unwrap_or(0));
            let fits = field > 0 && table.format == self.inputs[0].table.format;
            let Some(text) = table.tagged.as_ref().filter(|_| fits) else { return Ok(false) };
            texts.push((text, field));
        }
        if states.iter().any(|name| name.contains(['\t', '\n', '\r'])) {
            return Ok(false);
        }
        let step_of = self.steps_by_row();
        for (index, ((text, field), first)) in texts.iter().zip(&self.input_starts).enumerate() {
            let mut bytes = text.retagged(*field, |row| &states[path[step_of(first + row)]]);
            while index + 1 < texts.len()
                && !bytes.ends_with(b"\n\n")
                && !bytes.ends_with(b"\n\r\n")
            {
                bytes.push(b'\n');
            }
            sink.put(bytes)?;
        }
        Ok(true)
    }
}

/// The states that some columns of labels hold.
fn held(columns: &[(&Table, usize, Labels)]) -> Vec<String> {
    let known = |(table, _, labels): &(&Table, usize, Labels)| -> Vec<_> {
        labels.names.iter().filter(|name| !is_unknown(table, name)).cloned().collect()
    };
    let all = Labels { names: columns.iter().flat_map(known).collect(), codes: Vec::new() };
    symbols::learn(std::slice::from_ref(columns[0].0), &[Text::Labels(all)])
}

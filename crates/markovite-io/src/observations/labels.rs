//! What the data says beside its observations: true states, and the weights of sequences.

use markovite::{Hmm, UNLABELLED};

use super::symbols::{self, Alphabet};
use super::{Input, Observations};
use crate::names::{did_you_mean, listed, quoted};
use crate::table::labels::LabelsBuilder;
use crate::table::locate;
use crate::{Error, Result, Table};

/// A label, a copy of it, and a path to compare it with, which a fit may hold for each step;
/// and a share for all else.
const LABEL_BYTES: usize = 24;

/// A column of true states.
pub struct Labelling {
    /// Its name.
    pub column: String,
    /// The names of the states.
    pub states: Vec<String>,
    /// For each step, the index of its state, or [`UNLABELLED`].
    pub labels: Vec<u32>,
    /// The complaint about the first label that is none of the states. Those come after the last.
    pub stranger: Option<Error>,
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
            let free = |Input { table, roles, .. }: &Input| {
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
        self.check_bytes("labels", LABEL_BYTES * self.steps())?;
        let (alphabet, mut met) = (states.map(Alphabet::new), LabelsBuilder::default());
        let (mut labels, mut stranger) = (vec![UNLABELLED; self.steps()], None);
        self.each_batch(|batch| {
            let mut by_row = Vec::with_capacity(batch.observations.steps());
            for Input { table, .. } in &batch.observations.inputs {
                let at = table.column(column)?;
                let own = table.labels(at)?;
                let mut index = |(name, code): (&String, u32)| {
                    let find =
                        |all: &Alphabet| all.find(name).or_else(|| all.find(&format!("S{name}")));
                    match (alphabet.as_ref().and_then(find), states) {
                        (Some(state), _) => state as u32,
                        _ if is_unknown(table, name) => UNLABELLED,
                        (None, None) => met.code(&symbols::canonical(name)),
                        (None, Some(states)) => {
                            stranger.get_or_insert_with(|| {
                                let row = own.codes.iter().position(|&other| other == code);
                                table
                                    .place(row.unwrap_or(0), Some(at))
                                    .error(no_such_state(name, states))
                            });
                            states.len() as u32
                        }
                    }
                };
                let indices: Vec<_> = own.names.iter().zip(0..).map(&mut index).collect();
                by_row.extend(own.codes.iter().map(|&code| indices[code as usize]));
            }
            for (steps, run) in batch.sequences() {
                let own = steps.map(|step| by_row[batch.observations.row(step)]);
                labels[run.steps()].iter_mut().zip(own).for_each(|(label, own)| *label = own);
            }
            Ok::<_, Error>(())
        })?;
        let states = states.map_or_else(|| put_in_order(met, &mut labels), <[_]>::to_vec);
        let table = &self.inputs[0].table;
        Ok(Labelling {
            column: table.name_of(table.column(column)?).into(),
            states,
            labels,
            stranger,
        })
    }

    /// Each sequence's weight, which each of its rows must have in `column`.
    pub fn weights(&self, column: &str) -> Result<Vec<f64>> {
        let mut weights = vec![None; self.sequences().len()];
        self.each_batch(|batch| {
            let (own, mut by_row) = (batch.observations, Vec::new());
            for Input { table, .. } in &own.inputs {
                by_row.extend_from_slice(&table.numbers(&[table.column(column)?])?);
            }
            for (mut steps, run) in batch.sequences() {
                let weight = *weights[run.sequence].get_or_insert(by_row[own.row(steps.start)]);
                let valid = (0.0..=1e15).contains(&weight);
                let Some(step) = steps.find(|&step| !valid || by_row[own.row(step)] != weight) else {
                    continue;
                };
                let (input, row) = locate(&own.input_starts, own.row(step));
                let table = &own.inputs[input].table;
                return Err(table.place(row, Some(table.column(column)?)).error(match valid {
                    true => "a sequence has one weight, but it changes here; tell sequences apart with --by",
                    false => "a weight is a number from 0 to 1e15",
                }));
            }
            Ok(())
        })?;
        Ok(weights.into_iter().flatten().collect())
    }
}

fn no_such_state(name: &str, states: &[String]) -> String {
    let hint = did_you_mean(name, states).unwrap_or_else(|| format!("; it has {}", listed(states)));
    format!("the model has no state {}{hint}", quoted(name))
}

/// The states that were `met`, in order. The `labels` become their indices there.
fn put_in_order(met: LabelsBuilder, labels: &mut [u32]) -> Vec<String> {
    let met = met.finish().names;
    let states = symbols::in_order(met.iter().cloned().collect());
    let alphabet = Alphabet::new(&states);
    let way: Vec<_> =
        met.iter().map(|name| alphabet.find(name).map_or(UNLABELLED, |at| at as u32)).collect();
    labels.iter_mut().for_each(|label| *label = *way.get(*label as usize).unwrap_or(&UNLABELLED));
    states
}

//! Parsing large inputs once, a batch at a time, into a temporary file.

use std::sync::Arc;

use markovite::MISSING_CODE;

use super::history::History;
use super::ledger::{Closed, Entries, Ledger};
use super::recipe::Recipe;
use super::{Run, Stored};
use crate::large::origin::Origin;
use crate::large::values::SpilledValues;
use crate::large::{Flow, Halt};
use crate::names::look_alikes;
use crate::observations::draw::Drawer;
use crate::observations::roles::Purpose;
use crate::observations::sequences::TIME_GOES_BACK;
use crate::observations::symbols::{self, Alphabet};
use crate::observations::values::{Reading, Values};
use crate::observations::{EMPTY_COLUMN, Files, Input, Observations};
use crate::table::columns::Column;
use crate::table::labels::LabelsBuilder;
use crate::table::running_totals;
use crate::{Format, Place, Result, Source, Table};

/// What a symbol of a new model takes, here and in the model's names.
const SYMBOL_BYTES: usize = 192;

/// What the batches so far have given.
#[derive(Default)]
struct Gathered {
    inputs: Vec<Input>,
    /// The rows of each.
    rows: Vec<usize>,
    reading: Option<Reading>,
    notes: Vec<String>,
    ledger: Ledger,
    history: Option<History>,
    values: Option<SpilledValues>,
    /// For a new model, each column's symbols, numbered as they turn up.
    symbols: Vec<LabelsBuilder>,
    /// For a new model of FASTA: how often each file has each letter.
    letters: Vec<[usize; 256]>,
}

pub(in crate::observations) fn read(
    files: &Files,
    origins: Arc<[Origin]>,
    purpose: Purpose,
) -> Flow<Observations> {
    let (recipe, mut all) = (Recipe::new(files, origins, purpose)?, Gathered::default());
    recipe.each_input(&mut |drawer, file, input, notes| {
        if notes.is_some() {
            all.begin_file(&recipe, &input)?;
        }
        all.rows[file] += all.add(&recipe, drawer, input, notes)?;
        let symbols: usize = all.symbols.iter().map(LabelsBuilder::distinct).sum();
        let bytes = all.ledger.bytes + all.history.as_ref().map_or(0, History::bytes);
        let (memory, what) = match bytes >= SYMBOL_BYTES * symbols {
            true => (recipe.options.memory, format!("names and places of its first {} sequences", all.ledger.sequences())),
            false => (recipe.options.memory, format!("first {symbols} of its symbols")),
        };
        if bytes + SYMBOL_BYTES * symbols > memory.bytes() / 2 {
            return Err(Halt::Fault(Place::file(&recipe.origins[file].name).error(format!(
                "the {what} fill half of the {memory} of memory; allow more with --memory, or divide the file"
            ))));
        }
        Ok(())
    })?;
    Ok(all.finish(recipe)?)
}

impl Gathered {
    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn begin_file(&mut self, recipe: &Recipe, Input { table, roles, .. }: &Input) -> Flow<()> {
        let kind = |table: &Table| (table.format == Format::Fasta, table.main_column.is_some());
        if self.inputs.first().is_some_and(|first| kind(&first.table) != kind(table)) {
            return Err(Halt::Obstacle("this mixture of formats"));
        }
        if table.format == Format::Fasta && (!roles.by.is_empty() || roles.time.is_some()) {
            return Err(Halt::Obstacle("--by or --time with FASTA"));
        }
        self.ledger.begin_file((recipe.origins.len() > 1).then(|| table.name()));
        self.rows.push(0);
        Ok(())
    }

    /// Takes in a batch, which has `notes` if it is its file's first. Returns its number of rows.
    fn add(
        &mut self,
        recipe: &Recipe,
        drawer: &Drawer,
        input: Input,
        notes: Option<Vec<String>>,
    ) -> Flow<usize> {
        let (Input { table, roles, .. }, is_first) = (&input, notes.is_some());
        for note in table.notes().iter().filter(|_| !is_first) {
            self.note(note.clone());
        }
        let records = table.records.as_ref().filter(|_| roles.by.is_empty());
        let goes_on = records.map(|records| records.skipped > 0);
        let letters = match (&roles.modelled[..], records) {
            (&[column], Some(records)) if recipe.is_for_new_model() => {
                table.typed(column).zip(Some(records))
            }
            _ => None,
        };
        let (batch, rows) = if let Some((Column::Letters(letters), records)) = letters {
            // A batch may hold nothing but N, so what the letters mean waits until all are counted.
            self.add_letters(letters)?;
            let keys = vec![("sequence".into(), records.names.clone())];
            let entries =
                Entries { lengths: records.lengths().collect(), keys, goes_on, times: None };
            self.ledger.add(entries).expect("there are no times");
            if !is_first {
                return Ok(letters.len());
            }
            let stand_in =
                Table::read(Source::new(table.name(), b">\nA".to_vec())?, &Default::default())?;
            let stand_in = Input { table: stand_in, roles: roles.clone(), keys: Vec::new() };
            (drawer.draw(vec![stand_in], notes.unwrap_or_default())?, letters.len())
        } else {
            let batch = drawer.draw(vec![input], notes.unwrap_or_default())?;
            self.add_batch(recipe, &batch, goes_on)?;
            let rows = batch.steps();
            (batch, rows)
        };
        self.notes.retain(|note| !note.starts_with(EMPTY_COLUMN) || batch.notes.contains(note));
        if is_first {
            let Observations { mut inputs, reading, notes, .. } = batch;
            let (Input { table, roles, .. }, are_several) = (inputs.remove(0), self.rows.len() > 1);
            self.inputs.push(Input { table: table.without_rows(), roles, keys: Vec::new() });
            let is_news = |note: &String| !(are_several && note.starts_with(EMPTY_COLUMN));
            self.notes.extend(notes.into_iter().filter(is_news));
            self.reading.get_or_insert(reading);
        }
        Ok(rows)
    }

    fn add_batch(
        &mut self,
        recipe: &Recipe,
        batch: &Observations,
        goes_on: Option<bool>,
    ) -> Flow<()> {
        if batch.is_turned() {
            return Err(Halt::Obstacle(crate::observations::NEWEST_FIRST));
        }
        let times = recipe.selection.gap.map(|gap| (gap, &batch.spans[..]));
        if times.is_some() && goes_on.is_some() {
            return Err(Halt::Obstacle("--gap with a format that marks its own sequences"));
        }
        if self.values.is_none() {
            self.history = History::for_rows_like(batch);
        }
        let lengths = batch.sequences().map(|steps| steps.len()).collect();
        let runs = self.ledger.add(Entries { lengths, keys: batch.keys()?, goes_on, times });
        let runs = runs.map_err(|sequence| {
            let (Input { table, roles, .. }, step) =
                (&batch.inputs[0], batch.sequence_starts[sequence]);
            table.place(batch.row(step), roles.time).error(TIME_GOES_BACK)
        })?;
        let joined =
            self.history.as_mut().map(|history| history.values(batch, runs)).transpose()?;
        let joined = joined.map(|floats| Values::Floats(floats.into()));
        let symbols = &batch.reading.symbols;
        Ok(self.add_values(
            joined.as_ref().unwrap_or(&batch.values),
            symbols,
            recipe.is_for_new_model(),
        )?)
    }

    /// Makes room for codes of so many `symbols`, or else for doubles.
    fn values_for(&mut self, symbols: Option<usize>) -> Result<&mut SpilledValues> {
        let mut values = self.values.take().map_or_else(|| SpilledValues::new(symbols), Ok)?;
        values.allow(symbols.unwrap_or(usize::MAX))?;
        Ok(self.values.insert(values))
    }

    fn add_letters(&mut self, letters: &[u8]) -> Result<()> {
        self.symbols.resize_with(1, Default::default);
        self.letters.resize(self.rows.len(), [0; 256]);
        let (counts, known) = (&mut self.letters[self.rows.len() - 1], &mut self.symbols[0]);
        symbols::count_letters(letters, counts);
        let codes: [u8; 256] = std::array::from_fn(|letter| match counts[letter] {
            0 => MISSING_CODE,
            _ => known.code(&char::from(letter as u8).to_ascii_uppercase().to_string()) as u8,
        });
        let count = known.distinct();
        self.values_for(Some(count))?
            .push_codes(letters.iter().map(|&letter| codes[usize::from(letter)]))
    }

    /// `values` index these `symbols`, which for a new model are only those of their own batch.
    fn add_values(
        &mut self,
        values: &Values,
        symbols: &[Option<Vec<String>>],
        is_new: bool,
    ) -> Result<()> {
        self.symbols.resize_with(symbols.len(), Default::default);
        let renumber = |(names, known): (&Option<Vec<String>>, &mut LabelsBuilder)| {
            Some(names.as_ref().filter(|_| is_new)?.iter().map(|name| known.code(name)).collect())
        };
        let ways: Vec<Option<Vec<u32>>> =
            symbols.iter().zip(&mut self.symbols).map(renumber).collect();
        let count = self.symbols[0].distinct().max(symbols[0].as_ref().map_or(0, Vec::len));
        let stored = self.values_for(matches!(values, Values::Codes(_)).then_some(count))?;
        match (values, &ways[0]) {
            (Values::Codes(codes), None) => stored.push_codes(codes.iter().copied()),
            (Values::Codes(codes), Some(way)) if stored.are_codes() => {
                let renumbered =
                    |&code: &u8| way.get(usize::from(code)).map_or(MISSING_CODE, |&own| own as u8);
                stored.push_codes(codes.iter().map(renumbered))
            }
            (Values::Floats(floats), _) if ways.iter().all(Option::is_none) => {
                stored.push_floats(floats)
            }
            _ => {
                let renumbered = |(at, way): (usize, &Option<Vec<u32>>)| match (values.get(at), way)
                {
                    (value, Some(way)) if !value.is_nan() => way[value as usize].into(),
                    (value, _) => value,
                };
                stored.push_floats(&Vec::from_iter(
                    (0..values.len()).zip(ways.iter().cycle()).map(renumbered),
                ))
            }
        }
    }

    /// Names a new model's symbols. Returns each column's way from what is stored to their indices.
    fn name_symbols(&mut self, reading: &mut Reading) -> Result<Vec<Option<Vec<f64>>>> {
        let mut ways = vec![None; reading.symbols.len()];
        for (column, met) in std::mem::take(&mut self.symbols).into_iter().enumerate() {
            let (Some(own), met) = (&mut reading.symbols[column], met.finish().names) else {
                continue;
            };
            *own = symbols::in_order(match &self.letters[..] {
                [] => met.iter().cloned().collect(),
                files => files.iter().flat_map(symbols::letters_in).collect(),
            });
            let alphabet = Alphabet::new(own);
            let codes = symbols::letter_codes(&alphabet);
            for (Input { table, .. }, counts) in self.inputs.iter().zip(&self.letters) {
                if let Some(letter) =
                    (0..128).find(|&at| counts[at] > 0 && codes[at] == symbols::UNKNOWN)
                {
                    return Err(
                        table.error(alphabet.unknown(&char::from(letter as u8).to_string()))
                    );
                }
            }
            let index = |name: &String| alphabet.find(name).map_or(f64::NAN, |index| index as f64);
            ways[column] = Some(met.iter().map(index).collect());
            reading.family.name_symbols(column, own);
        }
        reading.require_symbols(&self.inputs[0].table)?;
        self.notes.extend(reading.look_alikes(&self.inputs[0].table));
        Ok(ways)
    }

    fn finish(mut self, recipe: Recipe) -> Result<Observations> {
        let (Some(mut reading), Some(mut values)) = (self.reading.take(), self.values.take())
        else {
            return Err(Place::default().error("there is no data"));
        };
        let ways =
            if recipe.is_for_new_model() { self.name_symbols(&mut reading)? } else { Vec::new() };
        let Closed { runs, sequence_starts, keys } = std::mem::take(&mut self.ledger).close();
        if !runs.iter().flatten().is_sorted_by_key(|run| run.start) {
            values = in_order_of_steps(&mut values, &runs, reading.symbols.len())?;
        }
        // Keys that look alike may have been in different batches.
        if let [Input { table, roles, .. }] = &self.inputs[..] {
            let notes =
                keys.iter().take(roles.by.len()).filter_map(|(_, texts)| look_alikes(texts));
            let notes: Vec<_> = notes.map(|note| format!("{}: {note}", table.name())).collect();
            notes.into_iter().for_each(|note| self.note(note));
        }
        Ok(Observations {
            inputs: self.inputs,
            input_starts: running_totals(self.rows),
            sequence_starts,
            rows: None,
            spans: Vec::new(),
            values: Values::Codes(Vec::new().into()),
            stored: Some(Stored { recipe, values: values.finish(&ways)?, runs, keys }),
            reading,
            notes: self.notes,
        })
    }
}

/// `values`, which are in the order of the `runs`, with each sequence in one piece.
fn in_order_of_steps(
    values: &mut SpilledValues,
    runs: &[Vec<Run>],
    width: usize,
) -> Result<SpilledValues> {
    let mut end = 0;
    let place = |run: &Run| {
        end += run.len * width;
        (run.start, end - run.len * width..end)
    };
    let mut places: Vec<_> = runs.iter().flatten().map(place).collect();
    places.sort_unstable_by_key(|&(start, _)| start);
    values.reordered(places.into_iter().map(|(_, place)| place))
}

//! Parsing large inputs once, a batch at a time, into a temporary file.

use std::sync::Arc;

use foldhash::HashMap;
use markovite::MISSING_CODE;

use super::roles::Purpose;
use super::stored::{Recipe, Run, Stored};
use super::symbols::{self, Alphabet};
use super::values::{Reading, Values};
use super::{EMPTY_COLUMN, Input, Observations};
use crate::large::spill::{Spill, SpilledValues};
use crate::large::{Flow, Halt};
use crate::names::composed;
use crate::table::columns::Column;
use crate::table::running_totals;
use crate::{Format, Place, Result, Source, Table};

/// What a sequence takes beside its name, here, in the kernels and in the output.
const SEQUENCE_BYTES: usize = 128;

/// What the batches so far have given.
#[derive(Default)]
struct Gathered {
    inputs: Vec<Input>,
    rows: Vec<usize>,
    reading: Option<Reading>,
    are_codes: bool,
    notes: Vec<String>,
    runs: Vec<Vec<Run>>,
    lengths: Vec<usize>,
    keys: Vec<(String, Vec<String>)>,
    /// The sequence of each key in the latest file.
    sequences: HashMap<String, usize>,
    /// For a new model, each column's symbols, numbered as they turn up.
    symbols: Vec<HashMap<String, usize>>,
    /// For a new model of FASTA, whose letters are stored as they are: how often each file has each.
    letters: Vec<[usize; 256]>,
    /// The memory that all of this takes.
    bytes: usize,
}

pub(super) fn read(recipe: Arc<Recipe>) -> Flow<Observations> {
    let (mut all, mut spill, mut drawer) = (Gathered::default(), Spill::new()?, recipe.drawer());
    let (files, is_new) = (&recipe.files, matches!(recipe.purpose(), Purpose::Fit(_)));
    recipe.each_table(|file, table| {
        let is_fasta = table.format == Format::Fasta;
        if all.inputs.first().is_some_and(|first| (first.table.format == Format::Fasta) != is_fasta)
        {
            return Err(Halt::Obstacle("a mixture of FASTA and other formats"));
        }
        if is_fasta && !files.selection.by.is_empty() {
            return Err(Halt::Obstacle("--by with FASTA"));
        }
        let continues = table.records.as_ref().is_some_and(|records| records.skipped > 0);
        if file == all.inputs.len() {
            all.sequences.clear();
            all.rows.push(0);
        }
        let file_name = (recipe.origins.len() > 1).then(|| table.name().to_owned());
        let batch = match (table.main_column.and_then(|main| table.typed(main)), &table.records) {
            (Some(Column::Letters(letters)), Some(records)) if is_new => {
                // A batch may hold nothing but N, so the symbols wait until all are counted.
                all.letters.resize(file + 1, [0; 256]);
                symbols::count_letters(letters, &mut all.letters[file]);
                spill.append(letters)?;
                let starts = [0].iter().chain(&records.ends);
                let lengths = records.ends.iter().zip(starts).map(|(end, start)| end - start);
                let keys = vec![("sequence".into(), records.names.clone())];
                all.add_runs(lengths, keys, file_name, Some(continues));
                let stand_in = Source::new(table.name(), b">\nA".to_vec())?;
                drawer.draw(file, Table::read(stand_in, &files.options)?)?
            }
            _ => {
                let batch = drawer.draw(file, table)?;
                batch
                    .obstacle_to_more()
                    .map_or(Ok(()), |obstacle| Err(Halt::Obstacle(obstacle)))?;
                all.add_values(&batch, is_new, &mut spill)?;
                let lengths = batch.sequences().map(|steps| steps.len());
                all.add_runs(lengths, batch.keys()?, file_name, is_fasta.then_some(continues));
                batch
            }
        };
        if all.bytes > files.options.memory.bytes() / 2 {
            let (count, memory) = (all.lengths.len(), files.options.memory);
            return Err(Halt::Fault(Place::file(&recipe.origins[file].name).error(format!(
                "the names and places of its first {count} sequences fill half of the {memory} of \
                 memory; allow more with --memory, or divide the file"
            ))));
        }
        all.notes.retain(|note| !note.starts_with(EMPTY_COLUMN) || batch.notes.contains(note));
        if file == all.inputs.len() {
            let Observations { mut inputs, reading, notes, .. } = batch;
            let Input { table, roles } = inputs.remove(0);
            all.inputs.push(Input { table: table.without_rows(), roles });
            all.notes.extend(
                notes.into_iter().filter(|note| file == 0 || !note.starts_with(EMPTY_COLUMN)),
            );
            all.reading.get_or_insert(reading);
        }
        Ok(())
    })?;
    all.finish(recipe.clone(), spill)
}

impl Gathered {
    fn add_values(&mut self, batch: &Observations, is_new: bool, spill: &mut Spill) -> Flow<()> {
        let (own, is_first) = (&batch.reading.symbols, spill.len == 0);
        self.symbols.resize(own.len(), HashMap::default());
        let renumber = |(names, known): (&Option<Vec<String>>, &mut HashMap<_, _>)| {
            let number = |name: &String| {
                let next = known.len();
                *known.entry(name.clone()).or_insert_with(|| {
                    self.bytes += 128 + 4 * name.len();
                    next
                })
            };
            Some(names.as_ref().filter(|_| is_new)?.iter().map(number).collect())
        };
        let numbers: Vec<Option<Vec<_>>> =
            own.iter().zip(&mut self.symbols).map(renumber).collect();
        self.are_codes |= is_first && matches!(batch.values, Values::Codes(_));
        if self.are_codes && self.symbols[0].len() > usize::from(MISSING_CODE) {
            // The symbols have outgrown a byte.
            let codes =
                SpilledValues { spill: std::mem::replace(spill, Spill::new()?), are_codes: true };
            let mut floats = vec![0.0; 1 << 16];
            for first in (0..codes.spill.len).step_by(1 << 16) {
                floats.truncate(codes.spill.len - first);
                markovite::Store::read(&codes, first, &mut floats);
                spill.append(bytemuck::cast_slice(&floats))?;
            }
            codes.spill.check()?;
            self.are_codes = false;
        }
        let as_it_is = numbers.iter().all(Option::is_none);
        let mut bytes = match &batch.values {
            Values::Codes(codes) if as_it_is => return Ok(spill.append(codes)?),
            Values::Floats(floats) if as_it_is => {
                return Ok(spill.append(bytemuck::cast_slice(floats))?);
            }
            Values::Codes(codes) if self.are_codes => codes.to_vec(),
            values => {
                (0..batch.steps() * own.len()).flat_map(|at| values.get(at).to_ne_bytes()).collect()
            }
        };
        translate(&mut bytes, self.are_codes, &numbers);
        Ok(spill.append(&bytes)?)
    }

    /// `continues` is set where sequences follow one another, whatever their names.
    fn add_runs(
        &mut self,
        lengths: impl Iterator<Item = usize>,
        mut keys: Vec<(String, Vec<String>)>,
        file: Option<String>,
        continues: Option<bool>,
    ) {
        if self.runs.is_empty() {
            let headings = file.iter().map(|_| "file").chain(keys.iter().map(|key| &*key.0));
            self.keys = headings.map(|heading| (heading.to_owned(), Vec::new())).collect();
        }
        let mut runs = Vec::new();
        for (index, len) in lengths.enumerate() {
            let next = self.lengths.len();
            let sequence = match continues {
                Some(continues) => next - usize::from(continues && index == 0),
                None => {
                    let texts: Vec<_> =
                        keys.iter().map(|(_, texts)| composed(&texts[index])).collect();
                    *self.sequences.entry(texts.join("\0")).or_insert(next)
                }
            };
            if sequence == next {
                let own = keys.iter_mut().map(|(_, texts)| std::mem::take(&mut texts[index]));
                let mut texts = file.iter().cloned().chain(own);
                for (_, column) in &mut self.keys {
                    column.push(texts.next().unwrap_or_default());
                    self.bytes += 3 * (32 + column[next].len());
                }
                self.lengths.push(0);
                self.bytes += SEQUENCE_BYTES;
            }
            runs.push(Run { sequence, start: self.lengths[sequence], len });
            self.lengths[sequence] += len;
        }
        if let Some(rows) = self.rows.last_mut() {
            *rows += runs.iter().map(|run| run.len).sum::<usize>();
        }
        runs.shrink_to_fit();
        self.bytes += size_of_val(&runs[..]);
        self.runs.push(runs);
    }

    /// Names a new model's symbols. Returns each column's way from what is stored to their indices.
    fn name_symbols(&mut self, reading: &mut Reading) -> Result<Vec<Option<Vec<usize>>>> {
        let (table, mut numbers) = (&self.inputs[0].table, vec![None; reading.symbols.len()]);
        for (column, own) in reading.symbols.iter_mut().enumerate().filter(|pair| pair.1.is_some())
        {
            let names = if self.letters.is_empty() {
                let met = &self.symbols[column];
                let names = symbols::in_order(met.keys().cloned().collect());
                let way = numbers[column].insert(vec![0; met.len()]);
                names.iter().enumerate().for_each(|(index, name)| way[met[name]] = index);
                names
            } else {
                let names =
                    symbols::in_order(self.letters.iter().flat_map(symbols::letters_in).collect());

                let (alphabet, way) = (Alphabet::new(&names), &mut numbers[column]);
                let codes = symbols::letter_codes(&alphabet);
                for (Input { table, .. }, counts) in self.inputs.iter().zip(&self.letters) {
                    let is_strange = |&l: &u8| {
                        counts[usize::from(l)] > 0 && codes[usize::from(l)] == symbols::UNKNOWN
                    };
                    if let Some(letter) = (0..128).find(is_strange) {
                        return Err(table.error(alphabet.unknown(&char::from(letter).to_string())));
                    }
                }
                *way = Some(codes.map(usize::from).into());
                self.are_codes = true;
                names
            };
            let is_code = |name: &String| name.parse::<u8>().is_ok_and(|code| code <= 12);
            let guessed = reading.reason.is_some() && self.inputs[0].roles.numeric[column];
            if guessed && !names.iter().all(is_code) {
                return Err(table.error(
                    "its first rows look like codes, but later ones do not; name the family with --emission",
                ));
            }
            reading.family.name_symbols(column, &names);
            self.notes.extend(
                crate::names::look_alikes(&names).filter(|note| !self.notes.contains(note)),
            );
            *own = Some(names);
        }
        reading.require_symbols(table)?;
        let moves = |way: &Vec<usize>| !way.iter().copied().eq(0..way.len());
        Ok(numbers.into_iter().map(|way| way.filter(moves)).collect())
    }

    fn finish(mut self, recipe: Arc<Recipe>, mut spill: Spill) -> Flow<Observations> {
        let mut reading =
            self.reading.take().ok_or_else(|| Place::default().error("there is no data"))?;
        let numbers = match recipe.purpose() {
            Purpose::Fit(_) => self.name_symbols(&mut reading)?,
            Purpose::Model(_) => Vec::new(),
        };
        let sequence_starts = running_totals(self.lengths);
        let (mut rows, mut interleaved) = (0, false);
        for run in self.runs.iter_mut().flatten() {
            run.start += sequence_starts[run.sequence];
            interleaved |= run.start != rows;
            rows += run.len;
        }
        if interleaved || numbers.iter().any(Option::is_some) {
            let sorted = interleaved.then(|| Spill::zeroed(spill.len)).transpose()?;
            let (row_bytes, mut read, mut bytes) = (spill.len / rows, 0, Vec::new());
            for runs in &self.runs {
                bytes.resize(runs.iter().map(|run| run.len * row_bytes).sum(), 0);
                spill.read(read, &mut bytes);
                translate(&mut bytes, self.are_codes, &numbers);
                match &sorted {
                    None => spill.write(read, &bytes),
                    Some(sorted) => {
                        let mut at = 0;
                        for run in runs {
                            sorted
                                .write(run.start * row_bytes, &bytes[at..][..run.len * row_bytes]);
                            at += run.len * row_bytes;
                        }
                    }
                }
                read += bytes.len();
            }
            spill.check()?;
            spill = sorted.unwrap_or(spill);
            spill.check()?;
        }
        mend_lags(&spill, &reading, self.runs.iter().flatten(), &sequence_starts)?;
        let values = SpilledValues { spill, are_codes: self.are_codes };
        Ok(Observations {
            inputs: self.inputs,
            input_starts: running_totals(self.rows),
            sequence_starts,
            rows: None,
            values: Values::Codes(Vec::new().into()),
            stored: Some(Stored { recipe, values, runs: self.runs, keys: self.keys }),
            reading,
            notes: self.notes,
        })
    }
}

/// Fills in the lags that reach back into an earlier batch, which their own batch left missing.
fn mend_lags<'a>(
    spill: &Spill,
    reading: &Reading,
    runs: impl Iterator<Item = &'a Run>,
    sequence_starts: &[usize],
) -> Result<()> {
    let (lags, width, mut cell) = (reading.family.lags(), reading.symbols.len(), [0; 8]);
    for run in runs {
        for lag in &lags {
            let first = run.start.max(sequence_starts[run.sequence] + lag.steps);
            for step in first..run.start + run.len.min(lag.steps) {
                spill.read(8 * ((step - lag.steps) * width + lag.source), &mut cell);
                spill.write(8 * (step * width + lag.column), &cell);
            }
        }
    }
    spill.check()
}

/// Renumbers the symbols in rows of codes or of doubles, in the columns that have new `numbers`.
fn translate(rows: &mut [u8], are_codes: bool, numbers: &[Option<Vec<usize>>]) {
    for (column, way) in
        numbers.iter().enumerate().filter_map(|(at, way)| Some((at, way.as_ref()?)))
    {
        if are_codes {
            let codes: [u8; 256] =
                std::array::from_fn(|at| way.get(at).map_or(MISSING_CODE, |&code| code as u8));
            rows.iter_mut().for_each(|code| *code = codes[usize::from(*code)]);
            continue;
        }
        for cell in rows.as_chunks_mut().0[column..].iter_mut().step_by(numbers.len()) {
            let value = f64::from_ne_bytes(*cell);
            if !value.is_nan() {
                *cell = (way[value as usize] as f64).to_ne_bytes();
            }
        }
    }
}

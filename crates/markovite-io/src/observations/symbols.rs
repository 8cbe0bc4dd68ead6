//! From text to the indices of a model's symbols.

use std::borrow::Cow;
use std::collections::BTreeSet;

use bytemuck::Pod;
use foldhash::HashMap;
use markovite::{Hmm, MISSING_CODE};

use super::values::Values;
use crate::names::{composed, did_you_mean, listed, quoted};
use crate::table::columns::Column;
use crate::table::number::{is_missing, plain};
use crate::{Buffer, Labels, Result, Table, parallel};

const BASES: &[u8] = b"ACGTU";
/// IUPAC's codes for a base that is not known for certain, and the marks of a gap.
const UNSURE_BASES: &[u8] = b"NRYSWKMBDHVX-.*";
const UNSURE_RESIDUES: &[u8] = b"X-.*";

/// The symbols of a model that has one column, of symbols: `0`, `1` and so on if it does not name them.
pub fn of(model: &Hmm) -> Option<Cow<'_, [String]>> {
    model.emission().symbols(0).filter(|_| model.emission().width() == 1)
}

/// One spelling for what is one symbol: a spreadsheet may write 3 as `3.0`.
pub(super) fn canonical(text: &str) -> Cow<'_, str> {
    match text.split_once(['.', ',']) {
        Some((whole, "0" | "00")) if whole.parse::<i64>().is_ok() => whole.into(),
        _ => composed(text),
    }
}

pub(super) struct Alphabet<'a> {
    names: &'a [String],
    index: HashMap<Cow<'a, str>, usize>,
    /// What finds a symbol for an unknown word, in a model that has a rule for those.
    pub vocabulary: Option<markovite::Vocabulary>,
}

impl<'a> Alphabet<'a> {
    pub fn new(names: &'a [String]) -> Self {
        let loose = names.iter().map(|name| canonical(name)).zip(0..);
        Self {
            names,
            index: loose.chain(names.iter().map(Cow::from).zip(0..)).collect(),
            vocabulary: None,
        }
    }

    pub fn find(&self, text: &str) -> Option<usize> {
        // The apostrophe is the one that our own tables put before text that looks like a formula.
        let found = self.index.get(text).or_else(|| self.index.get(&*canonical(text)));
        found.or_else(|| self.index.get(text.strip_prefix('\'')?)).copied()
    }

    pub fn unknown(&self, text: &str) -> String {
        let all = || format!("; it has {}", listed(self.names));
        let hint = did_you_mean(text, self.names).unwrap_or_else(all);
        format!("the model has no symbol {}{hint}", quoted(text))
    }
}

/// One table's column of symbols, before they are given their indices.
pub(super) enum Text<'a> {
    Letters(&'a [u8]),
    Labels(Cow<'a, Labels>),
}

impl<'a> Text<'a> {
    pub fn read(table: &'a Table, column: usize) -> Result<Self> {
        match table.typed(column) {
            Some(Column::Letters(letters)) => Ok(Self::Letters(letters)),
            Some(Column::Labels(labels)) => Ok(Self::Labels(Cow::Borrowed(labels))),
            _ => table.labels(column).map(Cow::Owned).map(Self::Labels),
        }
    }
}

/// In running text, `NA` and `null` are words like any other.
pub(super) fn means_missing(table: &Table, text: &str) -> bool {
    text.is_empty() || table.tagged.is_none() && is_missing(text)
}

/// The symbols that occur, in order: by value if all are numbers.
pub(super) fn learn(tables: &[Table], texts: &[Text]) -> Vec<String> {
    let mut found = BTreeSet::new();
    for (table, text) in tables.iter().zip(texts) {
        match text {
            Text::Letters(letters) => {
                let mut counts = [0; 256];
                count_letters(letters, &mut counts);
                found.extend(letters_in(&counts));
            }
            Text::Labels(labels) => {
                let present = labels.names.iter().filter(|name| !means_missing(table, name));
                found.extend(present.map(|name| canonical(name).into_owned()));
            }
        }
    }
    in_order(found)
}

/// Among numbers, a lone point is a missing value.
fn are_numbers(symbols: &[String]) -> bool {
    symbols != ["."] && symbols.iter().all(|symbol| symbol == "." || plain(symbol).is_some())
}

pub(super) fn in_order(found: BTreeSet<String>) -> Vec<String> {
    let mut symbols: Vec<_> = found.into_iter().collect();
    if are_numbers(&symbols) {
        symbols.retain(|symbol| symbol != ".");
        symbols.sort_by(|a, b| plain(a).unwrap_or(0.0).total_cmp(&plain(b).unwrap_or(0.0)));
    }
    symbols
}

pub(super) fn count_letters(letters: &[u8], counts: &mut [usize; 256]) {
    // With one table, each count would wait for the last of the same letter.
    let (mut tables, (groups, rest)) = ([[0; 256]; 4], letters.as_chunks::<4>());
    for group in groups {
        tables.iter_mut().zip(group).for_each(|(table, &letter)| table[usize::from(letter)] += 1);
    }
    rest.iter().for_each(|&letter| counts[usize::from(letter)] += 1);
    for table in tables {
        counts.iter_mut().zip(table).for_each(|(count, more)| *count += more);
    }
}

pub(super) fn letters_in(counts: &[usize; 256]) -> impl Iterator<Item = String> {
    let count = move |letter: u8| counts[usize::from(letter)] + lower_case(counts, letter);
    let bases: usize = BASES.iter().chain(b"N-").map(|&base| count(base)).sum();
    let unsure =
        if 10 * bases >= 9 * counts.iter().sum::<usize>() { UNSURE_BASES } else { UNSURE_RESIDUES };
    let symbol = move |l: &u8| !l.is_ascii_lowercase() && count(*l) > 0 && !unsure.contains(l);
    (0..128).filter(symbol).map(|letter| char::from(letter).to_string())
}

fn lower_case(counts: &[usize; 256], letter: u8) -> usize {
    if letter.is_ascii_uppercase() { counts[usize::from(letter.to_ascii_lowercase())] } else { 0 }
}

/// The index of each row's symbol.
pub(super) fn encode(
    table: &Table,
    column: usize,
    text: &Text,
    alphabet: &Alphabet,
) -> Result<Values> {
    let small = alphabet.names.len() <= usize::from(MISSING_CODE);
    let unknown =
        |row: usize, name: &str| table.place(row, Some(column)).error(alphabet.unknown(name));
    match text {
        Text::Letters(letters) if small && alphabet.vocabulary.is_none() => {
            encode_letters(table, letters, alphabet, &unknown)
        }
        Text::Letters(_) => {
            encode(table, column, &Text::Labels(Cow::Owned(table.labels(column)?)), alphabet)
        }
        Text::Labels(labels) => {
            let index = |(name, code): (&String, u32)| match alphabet.find(name) {
                None if name == "." && are_numbers(alphabet.names) => Ok(None),
                None if !means_missing(table, name) => match &alphabet.vocabulary {
                    Some(vocabulary) => Ok(Some(vocabulary.find(&composed(name)))),
                    None => Err(unknown(
                        labels.codes.iter().position(|&c| c == code).unwrap_or(0),
                        name,
                    )),
                },
                found => Ok(found),
            };
            let indices = labels.names.iter().zip(0..).map(index).collect::<Result<Vec<_>>>()?;
            let indices = indices.into_iter();
            match small {
                true => looked_up(labels, indices.map(|at| at.map_or(MISSING_CODE, |at| at as u8)))
                    .map(Values::Codes),
                false => looked_up(labels, indices.map(|at| at.map_or(f64::NAN, |at| at as f64)))
                    .map(Values::Floats),
            }
        }
    }
}

/// For each row, the one of `values` that goes with its text.
fn looked_up<T: Pod>(labels: &Labels, values: impl Iterator<Item = T>) -> Result<Buffer<T>> {
    let (values, mut rows) = (Vec::from_iter(values), Buffer::zeroed(labels.codes.len())?);
    rows.iter_mut().zip(&labels.codes).for_each(|(row, &code)| *row = values[code as usize]);
    Ok(rows)
}

/// Letters are ASCII, so a model that is meant for them leaves this code free.
pub(super) const UNKNOWN: u8 = MISSING_CODE - 1;

/// The code of each letter.
pub(super) fn letter_codes(alphabet: &Alphabet) -> [u8; 256] {
    let find = |letter: u8| alphabet.find(&char::from(letter).to_string());
    let is_base = |name: &String| matches!(name.as_bytes(), [b] if b"ACGTUN".contains(&b.to_ascii_uppercase()));
    let unsure = if alphabet.names.iter().all(is_base) { UNSURE_BASES } else { UNSURE_RESIDUES };
    std::array::from_fn(|letter| {
        let (letter, upper) = (letter as u8, (letter as u8).to_ascii_uppercase());
        match find(letter).or_else(|| find(upper)).or_else(|| find(letter.to_ascii_lowercase())) {
            Some(index) => index as u8,
            None if unsure.contains(&upper) => MISSING_CODE,
            None => UNKNOWN,
        }
    })
}

fn encode_letters(
    table: &Table,
    letters: &[u8],
    alphabet: &Alphabet,
    unknown: &(dyn Fn(usize, &str) -> crate::Error + Sync),
) -> Result<Values> {
    const PIECE: usize = 256 << 10;
    let code_of = letter_codes(alphabet);
    let mut codes = Buffer::zeroed(letters.len())?;
    let pieces = codes.chunks_mut(PIECE).zip(letters.chunks(PIECE)).enumerate();
    parallel::try_map(table.engine, pieces, |(piece, (codes, letters))| {
        codes.iter_mut().zip(letters).for_each(|(code, &l)| *code = code_of[usize::from(l)]);
        match memchr::memchr(UNKNOWN, codes) {
            Some(at) => Err(unknown(piece * PIECE + at, &char::from(letters[at]).to_string())),
            None => Ok(()),
        }
    })?;
    Ok(Values::Codes(codes))
}

//! Plain symbols, a sequence on each line: `RRGGB`, `rain rain sun` or `R,R,G`.

use std::collections::HashSet;

use super::{Progress, sequence_table};
use crate::names::{composed, folded};
use crate::table::columns::Column;
use crate::table::labels::LabelsBuilder;
use crate::table::number::is_number;
use crate::table::records::Records;
use crate::{ReadOptions, Result, Source, Table};

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Characters,
    Words,
    Commas,
}

/// What a text so far shows of its [`Spelling`].
#[derive(Default, Clone, Copy)]
pub(crate) struct Clues {
    commas: bool,
    /// A blank within an item between commas.
    phrases: bool,
    /// A blank within a line.
    blanks: bool,
    /// The spelling that the first part of the text was read in.
    first: Option<Spelling>,
    /// Whether a later part has shown it to be wrong.
    pub has_changed: bool,
}

impl Clues {
    fn with(mut self, text: &str) -> Self {
        let lines = || text.lines().map(str::trim);
        let is_phrase = |item: &str| item.trim().contains(' ');
        self.commas |= text.contains(',');
        if memchr::memchr2(b' ', b'\t', text.as_bytes()).is_some() {
            self.phrases = self.phrases || lines().any(|line| line.split(',').any(is_phrase));
            self.blanks = self.blanks || lines().any(|line| line.contains([' ', '\t']));
        }
        self
    }

    fn spelling(self, known: &[String]) -> Spelling {
        let letters = !known.is_empty() && known.iter().all(|name| name.chars().count() == 1);
        if self.commas && !self.phrases && !known.iter().any(|name| name == ",") {
            Spelling::Commas
        } else if letters || known.is_empty() && !self.blanks {
            Spelling::Characters
        } else {
            Spelling::Words
        }
    }

    /// The last place between two symbols in some of a line.
    pub(super) fn cut(self, text: &[u8], known: &[String]) -> Option<usize> {
        let spelling =
            self.first.unwrap_or_else(|| self.with(&String::from_utf8_lossy(text)).spelling(known));
        match spelling {
            Spelling::Commas => memchr::memrchr(b',', text).map(|at| at + 1),
            Spelling::Words => memchr::memrchr2(b' ', b'\t', text),
            // No accent can be torn from its letter there.
            Spelling::Characters => text.iter().rposition(u8::is_ascii),
        }
        .filter(|&at| at > 0)
    }
}

impl Spelling {
    fn split<'a>(self, line: &'a str, spaces: bool, mut visit: impl FnMut(&'a str)) {
        match self {
            Self::Words => line.split_whitespace().for_each(visit),
            Self::Commas => line.split_terminator(',').map(str::trim).for_each(visit),
            Self::Characters => {
                for (at, symbol) in line.char_indices().filter(|c| spaces || !c.1.is_whitespace()) {
                    visit(&line[at..at + symbol.len_utf8()]);
                }
            }
        }
    }
}

/// Whether `head` is lines of symbols rather than a table.
pub(super) fn recognises(head: &str, options: &ReadOptions) -> bool {
    let known = &options.expected_symbols;
    let spelling = Clues::default().with(head).spelling(known);
    let lines: Vec<_> = head.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let symbols = |line| {
        let mut symbols = Vec::new();
        spelling.split(line, false, |symbol| symbols.push(symbol));
        symbols
    };
    let Some(first) = lines.first().map(|line| symbols(line)) else { return false };
    let names: Vec<_> = lines[0].split([',', ';', '\t', ' ']).map(folded).collect();
    if options.expected_names.iter().any(|name| names.contains(&folded(name))) {
        return false;
    }
    let single = lines.iter().skip(1).filter(|line| symbols(line).len() == 1).count();
    if first.len() < 2 || 2 * single >= lines.len() {
        return false;
    }
    if !known.is_empty() {
        let found = first.iter().filter(|symbol| known.iter().any(|name| name == *symbol)).count();
        return lines.len() == 1 || 2 * found > first.len();
    }
    let fraction = |word: &str| word.contains(['.', ',']) && is_number(word);
    if head.contains(['\t', ';']) || head.split([',', ' ', '\r', '\n']).any(fraction) {
        return false;
    }
    if spelling == Spelling::Characters {
        // A column of words or numbers has short lines that recur.
        let distinct = lines.iter().collect::<HashSet<_>>().len();
        let long = lines.iter().map(|line| line.len()).sum::<usize>() > 20 * lines.len();
        return long || lines.len() == 1 && !is_number(lines[0]) || {
            let alphabet = head.chars().filter(|c| !c.is_whitespace()).collect::<HashSet<_>>();
            let recurs = first.iter().collect::<HashSet<_>>().len() < first.len();
            2 * distinct > lines.len() && alphabet.len() <= 5 && recurs && !is_number(lines[0])
        };
    }
    // A table's rows are equally long, and its first has no word twice.
    let words = !head.split([',', ' ', '\r', '\n']).any(is_number);
    let uneven = lines.iter().filter(|line| symbols(line).len() != first.len()).count();
    let repeats = first.iter().collect::<HashSet<_>>().len() < first.len();
    let commonest =
        lines.iter().filter(|l| symbols(l).len() == symbols(lines[lines.len() / 2]).len());
    lines.len() == 1
        || words && repeats
        || 2 * uneven >= lines.len() && 3 * commonest.count() < 2 * lines.len()
}

pub(super) fn read(
    source: &Source,
    options: &ReadOptions,
    progress: &mut Progress,
) -> Result<Table> {
    let (text, known) = (composed(source.text(0..source.bytes.len())?), &options.expected_symbols);
    let (mut records, mut lines) = (Records::default(), progress.lines(source));
    let clues = &mut progress.spelling;
    *clues = clues.with(&text);
    let (spelling, spaces) = (clues.spelling(known), known.iter().any(|symbol| symbol == " "));
    clues.has_changed |= *clues.first.get_or_insert(spelling) != spelling;
    let mut symbols =
        LabelsBuilder::with_capacity(if spelling == Spelling::Characters { text.len() } else { 0 });
    for (line, number) in text.split_inclusive('\n').zip(source.earlier_lines + 1..) {
        let (before, content) = (symbols.len(), line.trim_end_matches(['\r', '\n']));
        let goes_on = number == source.earlier_lines + 1 && progress.cut_line.is_some();
        if spelling == Spelling::Characters
            && content.bytes().fold(true, |all, b| all & b.is_ascii_graphic())
        {
            symbols.push_letters(content);
        } else if goes_on || !content.trim().is_empty() {
            spelling.split(content, spaces, |symbol| symbols.push(symbol));
        }
        lines.push(before, number, symbols.len() - before);
        if line.ends_with('\n') {
            progress.record.close(&mut records, symbols.len());
        }
    }
    let records = progress.record.pause(records, symbols.len());
    let are_several = records.ends.len() > 1;
    let columns = vec![("symbol", Column::Labels(symbols.finish()))];
    let mut table = sequence_table(&source.name, records, lines, columns, options.engine);
    table.spelt_out = spelling == Spelling::Characters;
    if are_several && options.format.is_none() {
        table.notes.push(format!(
            "{}: read as sequences of symbols, one a line; for a table, give --format csv",
            source.name,
        ));
    }
    Ok(table)
}

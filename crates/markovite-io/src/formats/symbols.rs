//! Plain symbols, a sequence on each line: `RRGGB`, `rain rain sun` or `R,R,G`.

use std::collections::HashSet;

use super::sequence_table;
use crate::names::{composed, folded};
use crate::table::columns::{Column, LineMap, Records};
use crate::table::labels::LabelsBuilder;
use crate::table::number::is_number;
use crate::{ReadOptions, Result, Source, Table};

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Characters,
    Words,
    Commas,
}

impl Spelling {
    fn of(text: &str, known: &[String]) -> Self {
        let is_known = |symbol: &str| known.iter().any(|name| name == symbol);
        let mut lines = text.lines().map(str::trim);
        let letters = !known.is_empty() && known.iter().all(|name| name.chars().count() == 1);
        let listed = |line: &str| line.split(',').all(|item| !item.trim().contains(' '));
        if text.contains(',') && !is_known(",") && lines.clone().all(listed) {
            Self::Commas
        } else if letters || known.is_empty() && !lines.any(|line| line.contains([' ', '\t'])) {
            Self::Characters
        } else {
            Self::Words
        }
    }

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
    let spelling = Spelling::of(head, known);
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

pub(super) fn read(source: &Source, options: &ReadOptions) -> Result<Table> {
    let text = composed(source.text(0..source.bytes.len())?);
    let spelling = Spelling::of(&text, &options.expected_symbols);
    let spaces = options.expected_symbols.iter().any(|symbol| symbol == " ");
    let (mut records, mut lines) = (Records::default(), LineMap::default());
    let mut symbols = LabelsBuilder::default();
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let before = symbols.len();
        spelling.split(line, spaces, |symbol| symbols.push(symbol));
        lines.push(before, number, symbols.len() - before);
        records.close(|count| count.to_string(), symbols.len());
    }
    let count = records.names.len();
    let columns = vec![("symbol", Column::Labels(symbols.finish()))];
    let mut table = sequence_table(&source.name, records, lines, columns, options.engine);
    table.spelt_out = spelling == Spelling::Characters;
    if count > 1 && options.format.is_none() {
        table.notes.push(format!(
            "{}: read as {count} sequences of symbols, one a line; for a table, give --format csv",
            source.name,
        ));
    }
    Ok(table)
}

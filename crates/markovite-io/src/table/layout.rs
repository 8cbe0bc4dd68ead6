//! Working out, from the first rows of a text, how its table is laid out.

use std::collections::BTreeMap;

use super::fields::{Delimiter, Fields};
use super::number::{self, Decimal, Marks, Notation, is_missing, is_number};
use crate::ReadOptions;
use crate::names::folded;

/// Enough to outvote the notes above a table.
const SAMPLE_ROWS: usize = 400;

pub(super) struct Layout {
    pub delimiter: Delimiter,
    pub header: Option<Vec<String>>,
    /// Where the header, or else the first row, starts.
    pub top: usize,
    /// Where the rows of data start.
    pub body: usize,
    /// One for each column.
    pub marks: Vec<Notation>,
    /// Whether the header is one word above other words, and so might be data.
    pub doubtful_header: bool,
    /// Where a row of units starts, if there is one under the header.
    pub units: Option<usize>,
}

struct Line {
    start: usize,
    end: usize,
    cells: Vec<String>,
    quoted: bool,
}

impl Line {
    fn is_comment(&self) -> bool {
        let first = &self.cells[0];
        first.starts_with("# ") || first.starts_with("##") || first == "#" && self.cells.len() == 1
    }

    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// The layout of the table that `text` starts, or `None` if it holds nothing.
pub(super) fn detect(text: &str, options: &ReadOptions) -> Option<Layout> {
    let delimiter = options.delimiter.unwrap_or_else(|| choose_delimiter(text, options));
    let mut lines = split(text, delimiter);
    let (width, _) = commonest_width(&lines)?;
    for line in lines.iter_mut().filter(|line| line.cells[0] == "#" && line.cells.len() > width) {
        line.cells.remove(0);
    }
    let sample = Sample::new(&lines, width, delimiter);
    let (first, has_header) = sample.find_top(options);
    let top = &lines[first];
    let header = has_header.then(|| sample.names(top));
    let rows = &lines[first + usize::from(has_header)..];
    let marks = decimal_marks(rows, header.as_ref().map_or(width, Vec::len), delimiter, options);
    let body = if has_header { top.end.min(text.len()) } else { top.start };
    let asked_for = options.header.is_some() || !options.expected_names.is_empty();
    let doubtful_header = has_header && sample.numeric == [false] && !asked_for;
    let units = (has_header && sample.begins_with_units(rows)).then(|| rows[0].start);
    Some(Layout { delimiter, header, top: top.start, body, marks, doubtful_header, units })
}

fn split(text: &str, delimiter: Delimiter) -> Vec<Line> {
    let (mut fields, mut lines) = (Fields::new(text, delimiter), Vec::new());
    while lines.len() < SAMPLE_ROWS {
        match fields.advance() {
            Ok(false) => break,
            Ok(true) => {
                let cells = (0..fields.len()).map(|at| fields.get(at).to_owned()).collect();
                lines.push(Line {
                    start: fields.start,
                    end: fields.next,
                    cells,
                    quoted: fields.quoted,
                });
            }
            // Kept whole, so that the scan comes to this line and reports it.
            Err(_) => {
                let rest = &text[fields.start..];
                let line = rest.split_inclusive('\n').next().unwrap_or(rest);
                fields.next = fields.start + line.len();
                let (start, end) = (fields.start, fields.next);
                lines.push(Line { start, end, cells: vec![line.into()], quoted: true });
            }
        }
    }
    lines
}

/// The commonest number of fields, and the share of the lines that have it.
fn commonest_width(lines: &[Line]) -> Option<(usize, f64)> {
    // Notes come first, so the later a line is, the more it counts.
    let mut weights = BTreeMap::new();
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.is_comment()) {
        *weights.entry(line.cells.len()).or_insert(0) += index + 2;
    }
    let total: usize = weights.values().sum();
    let (width, weight) = weights.into_iter().max_by_key(|&(_, weight)| weight)?;
    Some((width, weight as f64 / total as f64))
}

fn choose_delimiter(text: &str, options: &ReadOptions) -> Delimiter {
    if let [b's', b'e', b'p', b'=', byte, b'\r' | b'\n', ..] = *text.as_bytes() {
        return Delimiter::Byte(byte);
    }
    let share = |delimiter| match commonest_width(&split(text, delimiter)) {
        Some((2.., share)) => share,
        _ => 0.0,
    };
    // A comma comes late, since it is the one that also occurs inside numbers.
    let marked = b"\t;,|".map(Delimiter::Byte).map(|delimiter| (delimiter, share(delimiter)));
    let best = marked.iter().map(|&(_, share)| share).fold(0.0, f64::max);
    let marked = marked.into_iter().find(|&(_, share)| share > 0.0 && share >= 0.9 * best);
    let blanks = || {
        let columns = share(Delimiter::Blanks) > 0.6 && !is_one_column_of_phrases(text);
        if columns { Delimiter::Blanks } else { Delimiter::None }
    };
    match marked {
        Some((Delimiter::Byte(b','), _)) if commas_are_decimal(text, options) => blanks(),
        Some((delimiter, _)) => delimiter,
        None => blanks(),
    }
}

/// Whether a one-word header stands above values that have spaces, such as `light rain`.
fn is_one_column_of_phrases(text: &str) -> bool {
    let lines = split(text, Delimiter::Blanks);
    lines[0].cells.len() == 1 && !lines.iter().flat_map(|line| &line.cells).any(|c| is_number(c))
}

/// Whether the commas are inside numbers: rows such as `1,5` under a header that has no comma.
fn commas_are_decimal(text: &str, options: &ReadOptions) -> bool {
    let lines = split(text, Delimiter::Blanks);
    let value = |cell: &String| is_number(cell) || is_missing(cell);
    let is_row = |line: &Line| {
        line.cells.iter().any(value) && line.cells.iter().all(|c| value(c) || !c.contains(','))
    };
    let rows = lines.iter().rev().take_while(|line| is_row(line)).count();
    let header = lines.iter().rev().nth(rows);
    let named = header.is_some_and(|line| !line.cells.iter().any(|cell| cell.contains(',')));
    rows > 0 && (named || header.is_none() && options.decimal == Some(Decimal::Comma))
}

fn decimal_marks(
    rows: &[Line],
    width: usize,
    delimiter: Delimiter,
    options: &ReadOptions,
) -> Vec<Notation> {
    let cells = |column| rows.iter().map(move |row| row.cell(column));
    let proven: Vec<_> = (0..width).map(|column| number::proven_mark(cells(column))).collect();
    let elsewhere = proven.iter().flatten().next();
    let elsewhere = elsewhere.filter(|&first| proven.iter().flatten().all(|mark| mark == first));
    let marks = |column: usize| {
        let has = |mark| cells(column).any(|cell| cell.contains(mark));
        let whole = cells(column).any(|cell| is_number(cell) && !cell.contains('.'));
        let padded = cells(column).any(|cell| cell.contains('.') && cell.ends_with('0'));
        match options.decimal.or(proven[column]).or(elsewhere.copied()) {
            Some(decimal) => Marks::Known(decimal),
            // A program that writes 963 without a fraction does not write one as 1.120.
            None if delimiter != Delimiter::Byte(b',') && whole && padded && !has(',') => {
                Marks::Doubtful
            }
            None if delimiter != Delimiter::Byte(b';') => Marks::Usual,
            // Spreadsheets write semicolons where the comma is decimal: 963 and 1.120 may be whole.
            None if has(',') => Marks::Known(Decimal::Comma),
            None if has('.') && whole => Marks::Doubtful,
            None => Marks::Usual,
        }
    };
    let notation =
        |column| Notation { marks: marks(column), unit: number::usual_unit(cells(column)) };
    (0..width).map(notation).collect()
}

/// The first lines, and what the later half of them says about each column.
struct Sample<'a> {
    lines: &'a [Line],
    width: usize,
    delimiter: Delimiter,
    used: Vec<bool>,
    numeric: Vec<bool>,
}

impl<'a> Sample<'a> {
    fn new(lines: &'a [Line], width: usize, delimiter: Delimiter) -> Self {
        let full: Vec<_> = lines.iter().filter(|line| line.cells.len() == width).collect();
        let later = &full[full.len() / 2..];
        let values = |column| later.iter().map(move |l| l.cell(column)).filter(|c| !is_missing(c));
        let used = (0..width).map(|column| values(column).next().is_some()).collect();
        let numeric = |column| {
            let numbers = values(column).filter(|cell| is_number(cell)).count();
            numbers > 0 && 2 * numbers >= values(column).count()
        };
        Self { lines, width, delimiter, used, numeric: (0..width).map(numeric).collect() }
    }

    /// The index of the table's first line, and whether that is a header.
    fn find_top(&self, options: &ReadOptions) -> (usize, bool) {
        let lines = self.lines;
        let expected: Vec<_> = options.expected_names.iter().map(|name| folded(name)).collect();
        let names_expected = |line: &Line| {
            let names: Vec<_> = self.names(line).iter().map(|name| folded(name)).collect();
            expected.iter().any(|name| names.contains(name) && !is_number(name))
        };
        if options.header != Some(false)
            && let Some(at) = lines.iter().position(|l| self.fits(l) && names_expected(l))
            && !lines[..at].iter().any(|line| self.spans(line) && self.is_data(line))
        {
            return (at, true);
        }
        let starts_table =
            |line: &Line| self.spans(line) && !line.is_comment() || self.is_data(line);
        let mut at = lines.iter().position(starts_table).unwrap_or(0);
        while let Some(next) = self.header_below(at) {
            at = next;
        }
        if self.is_header(at, options) {
            return (at, true);
        }
        // R leaves out the name of its first column, and NumPy writes its header as a comment.
        let above = at.checked_sub(1).filter(|&above| {
            let line = &lines[above];
            let words = line.cells.iter().all(|cell| !is_number(cell) && !cell.is_empty());
            let listed = line.cells.len() > 1 && self.delimiter != Delimiter::Blanks;
            let wide = listed || (self.width - 1..=self.width).contains(&line.cells.len());
            words && wide && line.end == lines[at].start && options.header.is_none()
        });
        // A faulty first row is not a title: it stays, and is reported.
        let faulty = lines[..at].iter().rev().take_while(|line| is_number(&line.cells[0])).count();
        above.map_or((at - faulty, false), |above| (above, true))
    }

    fn fits(&self, line: &Line) -> bool {
        self.spans(line) || line.cells.len() > self.width
    }

    /// Whether `line` has something above every column in use. Pandas leaves the first unnamed.
    fn spans(&self, line: &Line) -> bool {
        let filled = |column| !line.cell(column).is_empty();
        (1..self.width).all(|column| filled(column) || !self.used[column])
            && line.cells.len() >= self.width.min(2)
    }

    fn is_data(&self, line: &Line) -> bool {
        let number = |column: usize| self.numeric[column] && is_number(line.cell(column));
        line.cells.len() == self.width && (0..self.width).any(number) && !line.is_comment()
    }

    /// A later header, if the line at `at` is only a note that is as wide as the table.
    fn header_below(&self, at: usize) -> Option<usize> {
        let lines = self.lines;
        let line = &lines[at];
        let wordy =
            |cell: &String| !cell.starts_with(|c: char| c.is_ascii_digit()) && !is_number(cell);
        let numbers = (0..self.width).filter(|&column| self.numeric[column]);
        if numbers.clone().all(|column| is_number(line.cell(column))) {
            return None;
        }
        let names_numbers =
            |line: &Line| numbers.clone().all(|column| !is_missing(line.cell(column)));
        let notes = lines[at + 1..]
            .iter()
            .take_while(|line| !self.is_data(line) || line.cells[0].ends_with(':'));
        let below = notes.zip(at + 1..).find(|(line, _)| {
            self.spans(line) && line.cells.iter().all(wordy) && names_numbers(line)
        });
        let (header, below) = below?;
        let set_apart = (at..below).any(|index| lines[index].end < lines[index + 1].start);
        let units = header.cells.iter().any(|cell| cell.starts_with(['(', '[']));
        let sentence = line.cells.iter().any(|cell| cell.contains([' ', ':']))
            && !header.cells.iter().any(|cell| cell.contains([' ', '#', '/']));
        let grouped = (1..line.cells.len()).any(|at| line.cells[at] == line.cells[at - 1]);
        let wider = line.cells.len() > self.width && header.cells.len() == self.width;
        (!units && (set_apart || sentence || grouped || wider)).then_some(below)
    }

    fn is_header(&self, at: usize, options: &ReadOptions) -> bool {
        let (line, rows) = (&self.lines[at], &self.lines[at + 1..]);
        if let Some(header) = options.header {
            return header;
        }
        if self.numeric.contains(&true) {
            let gap = |column: usize| !self.numeric[column] || is_missing(line.cell(column));
            return self.is_numbered_header(line, rows)
                || !self.is_data(line) && !(0..self.width).all(gap);
        }
        // A name does not turn up again among the values below it.
        let is_value = |(column, cell): (usize, &String)| {
            let recurs = || rows.iter().any(|row| row.cell(column) == cell);
            let dated = cell.starts_with(|c: char| c.is_ascii_digit()) && !is_number(cell);
            !cell.is_empty() && (options.expected_symbols.contains(cell) || dated || recurs())
        };
        !line.cells.iter().enumerate().any(is_value)
    }

    /// Whether the first of `rows` has text above every column of numbers, and is like no other.
    fn begins_with_units(&self, rows: &[Line]) -> bool {
        let Some((first, others)) = rows.split_first() else { return false };
        let stands_out = |column: usize| {
            let cell = first.cell(column);
            let unlike = !cell.starts_with(|c: char| c.is_ascii_digit())
                && others.iter().all(|row| row.cell(column) != cell);
            match self.numeric[column] {
                true => {
                    unlike && !is_missing(cell) && number::plain(cell).is_none() && !is_number(cell)
                }
                false => unlike || cell.is_empty(),
            }
        };
        self.width > 1 && self.numeric.contains(&true) && (0..self.width).all(stands_out)
    }

    /// Pandas calls the columns of a bare array 0, 1, 2, where a fraction would be `0.0`.
    fn is_numbered_header(&self, line: &Line, rows: &[Line]) -> bool {
        let indexed = line.cells[0].is_empty();
        let names = &line.cells[usize::from(indexed)..];
        let fractions = || rows.iter().flat_map(|row| &row.cells).all(|cell| cell.contains('.'));
        !names.is_empty()
            && names.iter().enumerate().all(|(index, name)| *name == index.to_string())
            && (indexed || !rows.is_empty() && fractions())
    }

    fn names(&self, line: &Line) -> Vec<String> {
        let mut names = line.cells.clone();
        names[0] = names[0].trim_start_matches("# ").to_owned();
        // Between commas, a field too many is more often a decimal comma than R's row name.
        let from_r = line.quoted || self.delimiter != Delimiter::Byte(b',');
        if names.len() + 1 == self.width && self.used[self.width - 1] && from_r {
            names.insert(0, String::new());
        }
        while names.len() > 1
            && names.last().is_some_and(String::is_empty)
            && self.used.get(names.len() - 1) != Some(&true)
        {
            names.pop();
        }
        names
    }
}

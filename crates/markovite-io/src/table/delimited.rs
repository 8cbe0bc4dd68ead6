//! A table that stays as the text it was read from, cut into blocks for the threads.

use std::ops::{Range, RangeInclusive};

use markovite::Engine;

use super::fields::{Delimiter, Fields, closing_quote};
use super::number::{Marks, Notation, is_number};
use super::{Body, Fault, MAX_COLUMNS, Row, Table, layout};
use crate::names::{folded, quoted};
use crate::{Place, ReadOptions, Result, Source, parallel};

/// A block, and what is written from it, stay in a core's cache.
const BLOCK_BYTES: usize = 256 << 10;
/// How much of the text is looked at to find its layout.
const HEAD_BYTES: usize = 64 << 10;
/// What a row that sums up the others is called.
const TOTALS: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];

pub(crate) struct Delimited {
    pub source: Source,
    pub delimiter: Delimiter,
    pub blocks: Vec<Block>,
    pub marks: Vec<Notation>,
}

/// Whole rows of the text.
pub(crate) struct Block {
    range: Range<usize>,
    /// At least the number of rows.
    pub lines: usize,
    has_quotes: bool,
}

/// Reads CSV, TSV and the like.
pub(crate) fn read(mut source: Source, options: &ReadOptions) -> Result<Table> {
    blank_lines(&mut source, &options.skip_lines);
    let least = (0..20).fold(0, |end, _| source.line_end(end));
    let first = source.bytes.iter().position(|byte| !byte.is_ascii_whitespace()).unwrap_or(0);
    let head = source.text(0..source.line_end(first + HEAD_BYTES).max(least))?;
    let crowded = |line: &str| line.matches([',', ';', '\t']).nth(MAX_COLUMNS).is_some();
    if head.lines().any(crowded) {
        let cause = format!("it has more than the limit of {MAX_COLUMNS} columns");
        return Err(Place::file(&source.name).error(cause));
    }
    let layout = layout::detect(head, options);
    let layout = layout.ok_or_else(|| Place::file(&source.name).error("it is empty"))?;
    if let Some(place) = layout.units.map(|start| source.place(start)) {
        let line = place.line.unwrap_or(0);
        return Err(place.error(format!(
            "this row has text where the others have numbers; if it gives units, leave it out with \
             --skip-lines {line}"
        )));
    }
    let mut notes = Vec::new();
    if !head[..layout.top].trim().is_empty() {
        notes.push(format!("{}: the table starts here", source.place(layout.top)));
    }
    if layout.marks.len() == 1 && head[layout.body..].trim().lines().any(|l| l.trim().is_empty()) {
        notes.push(format!(
            "{}: empty lines are skipped; write NA for a missing value",
            source.name
        ));
    }
    if layout.doubtful_header {
        let place = source.place(layout.top);
        notes.push(format!("{place}: taken as the header; if it is data, give --no-header"));
    }
    let blocks = blocks(&source, layout.body, layout.delimiter, options.engine)?;
    let (name, width) = (source.name.clone(), layout.marks.len());
    let body = Delimited { source, delimiter: layout.delimiter, blocks, marks: layout.marks };
    body.refuse_totals(&[])?;
    Ok(Table { notes, ..Table::new(name, layout.header, width, Body::Text(body), options.engine) })
}

/// The layout that a table's first lines have settled, for reading more of it.
pub(crate) struct Shape {
    header: Option<Vec<String>>,
    delimiter: Delimiter,
    marks: Vec<Notation>,
    /// Whether the rows begin with a number or a time, so that one beginning with a word stands out.
    pub is_numbered: bool,
    /// Those of [`TOTALS`] that have turned out to be data.
    pub ordinary: Vec<&'static str>,
}

impl Shape {
    /// The layout of a table whose first lines are all that are ever looked at.
    pub fn settled(table: &Table) -> Option<Self> {
        let Body::Text(Delimited { delimiter, marks, source, blocks }) = &table.body else {
            return None;
        };
        let first = blocks.first().map_or(0..0, |block| block.range.clone());
        let rows = String::from_utf8_lossy(&source.bytes[first]).to_ascii_lowercase();
        let ordinary = TOTALS.into_iter().filter(|word| rows.contains(word)).collect();
        let header = table.has_header.then(|| table.names.clone());
        Some(Self {
            header,
            delimiter: *delimiter,
            marks: marks.clone(),
            is_numbered: false,
            ordinary,
        })
    }

    /// The layout of a table that may have had only a few rows so far.
    pub fn of(table: &Table) -> Option<Self> {
        let mut shape = Self::settled(table)?;
        shape.is_numbered = table.pick(0, &[0]).ok()?[0].starts_with(|c: char| c.is_ascii_digit());
        // Between semicolons, a few rows are too few to rule out that 1.120 is a whole number.
        if shape.delimiter == Delimiter::Byte(b';') {
            let usual = shape
                .marks
                .iter_mut()
                .map(|own| &mut own.marks)
                .filter(|marks| **marks == Marks::Usual);
            usual.for_each(|marks| *marks = Marks::Doubtful);
        }
        Some(shape)
    }

    /// How much of some whole `lines` is surely whole rows: the last line may end inside quotes.
    pub fn whole_rows(&self, lines: &[u8]) -> usize {
        if memchr::memchr(b'"', lines).is_none() {
            return lines.len();
        }
        let source = Source::part("", lines.to_vec(), 0);
        let last = cut_outside_quotes(&source, 0, self.delimiter).pop();
        last.map(|block| block.start).filter(|&start| start > 0).unwrap_or(lines.len())
    }

    /// The word by which the last of some `lines` seems to sum up the others, if it does.
    pub fn last_total(&self, lines: &[u8]) -> Option<&'static str> {
        let last = lines.trim_ascii_end().rsplit(|&byte| byte == b'\n').next()?;
        let (_, word, _) = summing_row(str::from_utf8(last).ok()?, self.delimiter, true)?;
        (!self.ordinary.contains(&word)).then_some(word)
    }

    /// More whole rows.
    pub fn read(&self, mut source: Source, options: &ReadOptions, is_last: bool) -> Result<Table> {
        let earlier = source.earlier_lines;
        source.decode(options.encoding.as_deref())?;
        let shifted = |lines: &RangeInclusive<usize>| {
            lines.start().saturating_sub(earlier)..=lines.end().saturating_sub(earlier)
        };
        blank_lines(&mut source, &Vec::from_iter(options.skip_lines.iter().map(shifted)));
        let (name, blocks) =
            (source.name.clone(), blocks(&source, 0, self.delimiter, options.engine)?);
        let body =
            Delimited { source, delimiter: self.delimiter, blocks, marks: self.marks.clone() };
        // A pipe may never say that it has ended.
        let last_row = body.source.bytes.trim_ascii_end().rsplit(|&byte| byte == b'\n').next();
        let stands_out = last_row.and_then(<[u8]>::first).is_some_and(u8::is_ascii_alphabetic);
        if is_last || self.is_numbered && stands_out {
            body.refuse_totals(&self.ordinary)?;
        }
        Ok(Table::new(
            name,
            self.header.clone(),
            self.marks.len(),
            Body::Text(body),
            options.engine,
        ))
    }
}

/// Overwrites these lines with spaces, so that the others keep their numbers.
fn blank_lines(source: &mut Source, lines: &[RangeInclusive<usize>]) {
    let last = lines.iter().map(|range| *range.end()).max().unwrap_or(0);
    for (number, line) in (1..=last).zip(source.bytes.split_mut(|&byte| byte == b'\n')) {
        if lines.iter().any(|range| range.contains(&number)) {
            line.fill(b' ');
        }
    }
}

/// Most text has no quotes, and can be cut at any line end without being read in sequence.
fn blocks(
    source: &Source,
    body: usize,
    delimiter: Delimiter,
    engine: Engine,
) -> Result<Vec<Block>> {
    let survey = |ranges: Vec<Range<usize>>| {
        parallel::try_map(engine, ranges.into_iter(), |range| {
            let bytes = &source.bytes[range.clone()];
            let ends = memchr::memchr_iter(b'\n', bytes).count();
            let lines = ends + usize::from(bytes.last() != Some(&b'\n'));
            Ok(Block { range, lines, has_quotes: memchr::memchr(b'"', bytes).is_some() })
        })
    };
    let from =
        |start| (start < source.bytes.len()).then(|| start..source.line_end(start + BLOCK_BYTES));
    let blocks = survey(std::iter::successors(from(body), |range| from(range.end)).collect())?;
    match blocks.iter().any(|block| block.has_quotes) {
        true => survey(cut_outside_quotes(source, body, delimiter)),
        false => Ok(blocks),
    }
}

fn cut_outside_quotes(source: &Source, body: usize, delimiter: Delimiter) -> Vec<Range<usize>> {
    let bytes = &source.bytes[..];
    let opens_field = |quote: usize| {
        let ends_field = |byte: u8| match delimiter {
            Delimiter::Byte(separator) => byte == separator || byte == b'\n',
            Delimiter::Blanks => byte.is_ascii_whitespace(),
            Delimiter::None => byte == b'\n',
        };
        let mut before = bytes[..quote].iter().rev();
        before.find(|&&b| ends_field(b) || !b.is_ascii_whitespace()).is_none_or(|&b| ends_field(b))
    };
    let (mut blocks, mut start) = (Vec::new(), body);
    while start < bytes.len() {
        let (mut at, mut end) = (start, source.line_end(start + BLOCK_BYTES));
        while let Some(quote) = memchr::memchr(b'"', &bytes[at..end]).map(|found| at + found) {
            let close = if opens_field(quote) { closing_quote(bytes, quote) } else { Some(quote) };
            at = close.map_or(bytes.len(), |close| close + 1);
            if at >= end {
                end = source.line_end(at);
            }
        }
        blocks.push(start..end);
        start = end;
    }
    blocks
}

impl Delimited {
    #[inline]
    pub fn scan(
        &self,
        block: usize,
        mut visit: impl FnMut(Row) -> std::result::Result<(), Fault>,
    ) -> Result<std::result::Result<(), (Place, Fault)>> {
        let (range, width) = (self.blocks[block].range.clone(), self.marks.len());
        let mut fields = Fields::new(self.source.text(range.clone())?, self.delimiter);
        let fault = loop {
            match fields.advance() {
                Ok(false) => return Ok(Ok(())),
                Err(_) => {
                    break Fault::in_row(
                        "a field starts with a quote, but does not end with one; \
                     a quote inside quotes is written twice",
                    );
                }
                Ok(true) if fields.len() < width || !fields.empty_from(width) => {
                    break Fault::in_row(ragged(&fields, width));
                }
                Ok(true) => match visit(Row::Text(&fields)) {
                    Ok(()) => {}
                    Err(fault) => break fault,
                },
            }
        };
        Ok(Err((self.source.place(range.start + fields.start), fault)))
    }

    /// A last row of totals would pass for one huge observation.
    fn refuse_totals(&self, ordinary: &[&str]) -> Result<()> {
        let Some(range) = self.blocks.last().map(|block| block.range.clone()) else {
            return Ok(());
        };
        let has_more_above = self.source.earlier_lines > 0;
        match summing_row(self.source.text(range.clone())?, self.delimiter, has_more_above) {
            Some((start, word, label)) if !ordinary.contains(&word) => {
                let place = self.source.place(range.start + start);
                let (label, line) = (quoted(&label), place.line.unwrap_or(0));
                Err(place.error(format!(
                    "this row, {label}, seems to sum up the others; leave it out with --skip-lines {line}"
                )))
            }
            _ => Ok(()),
        }
    }
}

/// If the last row of `text` seems to sum up the others: where it starts, and the word of
/// [`TOTALS`] that it has, also as it is spelt there.
fn summing_row(
    text: &str,
    delimiter: Delimiter,
    has_more_above: bool,
) -> Option<(usize, &'static str, String)> {
    let rows = text.trim_end_matches(|c: char| c.is_whitespace() || ",;|".contains(c));
    let (above, last) = rows.rsplit_once('\n').or(has_more_above.then_some(("", rows)))?;
    let mut fields = Fields::new(last, delimiter);
    fields.advance().ok().filter(|&found| found)?;
    let mut cells = (0..fields.len()).map(|index| fields.get(index));
    let word = |cell: &str| {
        let own = cell.starts_with(char::is_alphabetic).then(|| folded(cell))?;
        TOTALS.into_iter().find(|&word| word == own.trim_end_matches(':'))
    };
    let (word, label) = cells.clone().find_map(|cell| Some((word(cell)?, cell)))?;
    let body = above.split_once('\n').map_or(above, |(_, rest)| rest);
    (!body.contains(label) && cells.any(is_number))
        .then(|| (rows.len() - last.len(), word, label.into()))
}

#[cold]
fn ragged(fields: &Fields, width: usize) -> String {
    let found = fields.len();
    let hint = if found > width {
        "put quotes around a value that holds the delimiter, or name another with --delimiter"
    } else {
        "if it is not data, leave it out with --skip-lines"
    };
    let (first, plural) = (quoted(fields.get(0)), if found == 1 { "" } else { "s" });
    format!("this row, from {first}, has {found} field{plural}, but the table has {width}; {hint}")
}

//! A table that stays as the text it was read from, cut into blocks for the threads.

use std::ops::{Range, RangeInclusive};

use markovite::Engine;

use super::fields::{Delimiter, Fields, closing_quote, next_quote};
use super::number::Notation;
use super::{Body, Fault, MAX_COLUMNS, Row, Table, layout};
use crate::names::quoted;
use crate::{Place, ReadOptions, Result, Source, parallel};

/// A block, and what is written from it, stay in a core's cache.
const BLOCK_BYTES: usize = 256 << 10;
/// How much of the text is looked at to find its layout.
const HEAD_BYTES: usize = 64 << 10;

pub(crate) struct Delimited {
    pub source: Source,
    pub delimiter: Delimiter,
    pub blocks: Vec<Block>,
    pub marks: Vec<Notation>,
}

/// Whole rows of the text.
pub(crate) struct Block {
    pub range: Range<usize>,
    /// At least the number of rows.
    pub lines: usize,
    /// Whether it ends outside quotes, if it starts there.
    is_whole: bool,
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

/// Overwrites these lines with spaces, so that the others keep their numbers.
pub(super) fn blank_lines(source: &mut Source, lines: &[RangeInclusive<usize>]) {
    let last = lines.iter().map(|range| *range.end()).max().unwrap_or(0);
    for (number, line) in (1..=last).zip(source.bytes.split_mut(|&byte| byte == b'\n')) {
        if lines.iter().any(|range| range.contains(&number)) {
            line.fill(b' ');
        }
    }
}

/// Few fields hold a line end, so the text is cut at any, and the threads check that none was in one.
pub(super) fn blocks(
    source: &Source,
    body: usize,
    delimiter: Delimiter,
    engine: Engine,
) -> Result<Vec<Block>> {
    let (bytes, rough_end) =
        (&source.bytes[..], |start: usize| source.line_end(start + BLOCK_BYTES));
    let cut = |end: &dyn Fn(usize) -> usize| -> Vec<_> {
        let from = |start| (start < bytes.len()).then(|| start..end(start));
        std::iter::successors(from(body), |range| from(range.end)).collect()
    };
    let survey = |ranges: Vec<Range<usize>>| {
        parallel::try_map(engine, ranges.into_iter(), |range| {
            let ends = memchr::memchr_iter(b'\n', &bytes[range.clone()]).count();
            let lines = ends + usize::from(bytes[range.end - 1] != b'\n');
            let is_whole = rows_end(bytes, range.clone(), delimiter) == range.end;
            Ok(Block { range, lines, is_whole })
        })
    };
    let blocks = survey(cut(&rough_end))?;
    match blocks.iter().all(|block| block.is_whole) {
        true => Ok(blocks),
        false => survey(cut(&|start| rows_end(bytes, start..rough_end(start), delimiter))),
    }
}

/// The end of the last row that starts in some `lines`, of which the first starts one.
pub(super) fn rows_end(bytes: &[u8], lines: Range<usize>, delimiter: Delimiter) -> usize {
    let opens_field = |quote: usize| {
        let ends_field = |byte: u8| match delimiter {
            Delimiter::Byte(separator) => byte == separator || byte == b'\n',
            Delimiter::Blanks => byte.is_ascii_whitespace(),
            Delimiter::None => byte == b'\n',
        };
        let mut before = bytes[..quote].iter().rev();
        before.find(|&&b| ends_field(b) || !b.is_ascii_whitespace()).is_none_or(|&b| ends_field(b))
    };
    let Range { start: mut at, mut end } = lines;
    while let Some(quote) = next_quote(&bytes[..end], at) {
        let close = if opens_field(quote) { closing_quote(bytes, quote) } else { Some(quote) };
        at = close.map_or(bytes.len(), |close| close + 1);
        if at >= end {
            end = memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |found| at + found + 1);
        }
    }
    end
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

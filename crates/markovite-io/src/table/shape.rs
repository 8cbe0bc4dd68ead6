//! Reading more of a delimited table, in the layout that its first lines have settled.

use std::ops::RangeInclusive;

use super::delimited::{Delimited, blank_lines, blocks, rows_end};
use super::fields::Delimiter;
use super::number::{Marks, Notation};
use super::totals::{TOTALS, summing_row};
use super::{Body, Table};
use crate::{ReadOptions, Result, Source};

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
        let cells = || rows.split([',', ';', '|', '\t', '\n', '"']).map(str::trim);
        let is_cell = |word: &&str| rows.contains(word) && cells().any(|cell| cell == *word);
        let ordinary = TOTALS.into_iter().filter(is_cell).collect();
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
        let early = memchr::memrchr(b'\n', &lines[..lines.len() - lines.len() / 8]);
        early.map_or(lines.len(), |at| rows_end(lines, 0..at + 1, self.delimiter))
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

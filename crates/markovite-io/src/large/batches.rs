//! One input as a series of tables, each of which the usual readers make of a part of it.

use std::io::Read;

use super::origin::Origin;
use super::{Flow, Halt};
use crate::formats::{self, fasta, npy};
use crate::source::read_into;
use crate::table::delimited::Shape;
use crate::{Buffer, Error, Format, Place, ReadOptions, Result, Source, Table};

enum Layout {
    Fasta(fasta::Progress),
    Csv(Shape),
    Npy(npy::Rows),
}

/// How much of the input comes before a batch.
#[derive(Clone, Copy, Default)]
struct Offset {
    lines: usize,
    /// The bytes of a line that was cut.
    columns: usize,
    /// In a format that has no lines.
    rows: usize,
}

struct Batches<'a> {
    name: &'a str,
    options: &'a ReadOptions,
    reader: Box<dyn Read + 'a>,
    size: usize,
    pending: Buffer<u8>,
    offset: Offset,
}

/// Calls `visit` with each table, of about `size` bytes, that has rows. The faults that it finds
/// there get their place in the whole input.
pub(crate) fn each_table(
    origin: &Origin,
    options: &ReadOptions,
    size: usize,
    mut visit: impl FnMut(Table) -> Flow<()>,
) -> Flow<()> {
    let (name, reader, pending) = (&origin.name, origin.reader()?, Vec::new().into());
    let mut batches = Batches { name, options, reader, size, pending, offset: Offset::default() };
    batches.take(0)?;
    let (mut layout, mut found) = (batches.layout()?, false);
    while !batches.pending.is_empty() {
        let offset = batches.offset;
        let outcome = batches.next(&mut layout).and_then(|table| {
            let mut rows = 0;
            (0..table.blocks()).try_for_each(|block| match rows {
                0 => table.each_row(block, |_| rows += 1),
                _ => Ok(()),
            })?;
            found |= rows > 0;
            if rows > 0 { visit(table) } else { Ok(()) }
        });
        outcome.map_err(|halt| offset.add_to(halt))?;
    }
    if found { Ok(()) } else { Err(Place::file(name).error("there are no rows of data").into()) }
}

impl Offset {
    fn add_to(self, mut halt: Halt) -> Halt {
        if let Halt::Fault(Error::Invalid { place: Place { line, row, column, .. }, .. }) =
            &mut halt
        {
            if *line == Some(1) && self.columns > 0 {
                let own = column.as_ref().and_then(|text| text.parse().ok()).unwrap_or(1);
                *column = Some((self.columns + own).to_string());
            }
            *line = line.map(|line| line + self.lines);
            *row = row.map(|row| row + self.rows);
        }
        halt
    }
}

impl Batches<'_> {
    fn has_ended(&self) -> bool {
        self.pending.len() < self.size
    }

    /// Takes the first `len` pending bytes, and reads on.
    fn take(&mut self, len: usize) -> Result<Source> {
        let (mut next, kept) = (Buffer::zeroed(self.size)?, self.pending.len() - len);
        next[..kept].copy_from_slice(&self.pending[len..]);
        let more = read_into(self.name, &mut self.reader, &mut next[kept..])?;
        next.truncate(kept + more);
        let mut bytes = std::mem::replace(&mut self.pending, next);
        bytes.truncate(len);
        Ok(Source { name: self.name.to_owned(), bytes })
    }

    /// The length of the whole lines, if there are any.
    fn lines_end(&self) -> Option<usize> {
        let all_but_last = &self.pending[..self.pending.len().saturating_sub(1)];
        match self.has_ended() {
            true => Some(self.pending.len()),
            false => (memchr::memrchr(b'\n', &self.pending))
                .or_else(|| memchr::memrchr(b'\r', all_but_last))
                .map(|at| at + 1),
        }
    }

    fn layout(&mut self) -> Flow<Layout> {
        if matches!(self.options.format, None | Some(Format::Npy))
            && self.pending.starts_with(npy::MAGIC)
        {
            let obstacle = Halt::Obstacle("an array that has three axes or is in Fortran order");
            let (rows, header) = npy::Rows::of(&self.pending).ok_or(obstacle)?;
            self.take(header)?;
            return Ok(Layout::Npy(rows));
        }
        let other = Halt::Obstacle("any format but CSV, FASTA and .npy, or text in UTF-16,");
        if self.pending.iter().take(4096).any(|&byte| byte == 0) {
            return Err(other);
        }
        let head = self.pending[..self.lines_end().unwrap_or(self.size)].to_vec();
        let source = || Source { name: self.name.to_owned(), bytes: head.clone().into() };
        match formats::detect(&mut source(), self.options)? {
            Format::Fasta => Ok(Layout::Fasta(Default::default())),
            Format::Csv => {
                Shape::settled(&Table::read(source(), self.options)?).map(Layout::Csv).ok_or(other)
            }
            _ => Err(other),
        }
    }

    fn next(&mut self, layout: &mut Layout) -> Flow<Table> {
        let (before, options) = (self.offset, self.options);
        let long_line = Halt::Obstacle("a line as long as this file has");
        match layout {
            Layout::Npy(rows) => {
                let count = rows.within(self.pending.len(), self.has_ended());
                let count = count.ok_or(Halt::Obstacle("an array that is so wide"))?;
                let len = if self.has_ended() { self.pending.len() } else { rows.bytes(count) };
                let table = rows.read(&self.take(len)?, count, options)?;
                self.offset.rows += count;
                match (rows.left(), self.pending.is_empty()) {
                    (0, _) => self.pending.truncate(0),
                    (_, true) => return Err(table.error("the array is cut short").into()),
                    _ => {}
                }
                Ok(table)
            }
            Layout::Fasta(progress) => {
                let end = self.lines_end();
                let is_title = matches!(self.pending.trim_ascii_start(), [b'>' | b';', ..]);
                if end.is_none() && before.columns == 0 && is_title {
                    return Err(long_line);
                }
                // A carriage return stays with the line feed that may follow it.
                let len = end.unwrap_or(self.size - 1);
                let mut source = self.take(len)?;
                source.decode(options.encoding.as_deref())?;
                self.offset.lines += count_lines(&source.bytes);
                self.offset.columns = end.map_or(before.columns + len, |_| 0);
                Ok(fasta::read_more(source, options, progress, before.columns > 0)?)
            }
            Layout::Csv(shape) => {
                let end = self.lines_end().ok_or(long_line)?;
                let len =
                    if self.has_ended() { end } else { shape.whole_rows(&self.pending[..end]) };
                let source = self.take(len)?;
                self.offset.lines += count_lines(&source.bytes);
                Ok(match before.lines {
                    0 => Table::read(
                        source,
                        &ReadOptions { format: Some(Format::Csv), ..options.clone() },
                    )?,
                    earlier => shape.read(source, options, earlier, self.pending.is_empty())?,
                })
            }
        }
    }
}

fn count_lines(text: &[u8]) -> usize {
    match memchr::memchr_iter(b'\n', text).count() {
        0 => memchr::memchr_iter(b'\r', text).count(),
        lines => lines,
    }
}

//! One input as a series of tables, each of which the usual readers make of a part of it.

use std::io::{BufRead, BufReader, Read};

use encoding_rs::{Decoder, DecoderResult, UTF_8};

use super::origin::Origin;
use super::{Flow, Halt};
use crate::formats::npy::Array;
use crate::formats::parquet::{Parquet, Storage};
use crate::formats::{self, Progress};
use crate::source::{encoding_of, not_text, read_into, read_up_to, unreadable};
use crate::table::shape::Shape;
use crate::{Buffer, Format, Place, ReadOptions, Result, Source, Table};

/// A file's format and layout are found in this much of it.
const HEAD_BYTES: usize = 128 << 10;
/// A batch of letters that is no larger stays in the cache, and needs no fresh pages.
const LETTERS: usize = 1 << 20;

/// The most that a batch may have.
#[derive(Clone, Copy)]
pub(crate) struct BatchSize {
    /// Of text, or of numbers as doubles.
    pub bytes: usize,
    pub rows: usize,
}

/// Calls `visit` with each table that has rows.
pub(crate) fn each_table(
    origin: &Origin,
    options: &ReadOptions,
    size: BatchSize,
    visit: &mut dyn FnMut(Table) -> Flow<()>,
) -> Flow<()> {
    let (name, mut found) = (&origin.name, false);
    let head = read_up_to(name, origin.reader()?, HEAD_BYTES, HEAD_BYTES)?;
    let mut visit = |table| {
        found = true;
        visit(table)
    };
    let ranges = |rows: usize, width: usize| {
        let each = (size.bytes / (8 * width)).clamp(1, size.rows);
        (0..rows).step_by(each).map(move |first| first..rows.min(first + each))
    };
    match options.format.or(formats::binary_format(&head)) {
        Some(Format::Parquet) => {
            let file = Parquet::open(name, Storage::File(origin.file()?), options)?;
            // Few columns of a wide table are ever held for a whole batch.
            ranges(file.rows(), file.width().min(32))
                .try_for_each(|rows| visit(file.table(rows)))?;
        }
        Some(Format::Npy) => {
            let (file, record) = (origin.file()?, &mut Default::default());
            let array = Array::open(name, &head, &file)?;
            if array.is_scattered() {
                return Err(Halt::Obstacle("an array that has three axes in Fortran order"));
            }
            for rows in ranges(array.rows(), array.width) {
                visit(array.read_rows(&file, rows, options, record)?)?;
            }
        }
        _ => Text::open(origin, &head, options, size)?.each_table(&mut visit)?,
    }
    if found { Ok(()) } else { Err(Place::file(name).error("there are no rows of data").into()) }
}

/// A text that is cut into parts.
struct Text<'a> {
    name: &'a str,
    /// These name no encoding, since the parts are in UTF-8.
    options: ReadOptions,
    reader: BufReader<Box<dyn Read>>,
    decoder: Option<Decoder>,
    size: BatchSize,
    /// What has been read, and not yet taken.
    pending: Buffer<u8>,
    has_ended: bool,
    /// The lines before that.
    lines: usize,
}

impl<'a> Text<'a> {
    fn open(
        origin: &'a Origin,
        head: &[u8],
        options: &ReadOptions,
        size: BatchSize,
    ) -> Result<Self> {
        let (encoding, _) = encoding_of(head, options.encoding.as_deref())?;
        let mut text = Self {
            name: &origin.name,
            options: ReadOptions { encoding: None, ..options.clone() },
            reader: BufReader::with_capacity(HEAD_BYTES, origin.reader()?),
            decoder: (encoding != UTF_8).then(|| encoding.new_decoder_with_bom_removal()),
            size,
            pending: Vec::new().into(),
            has_ended: false,
            lines: 0,
        };
        text.take(0).map(|_| text)
    }

    /// Fills `out` with UTF-8, or nearly so, unless the text ends. Returns the number of bytes.
    fn fill(&mut self, out: &mut [u8]) -> Result<usize> {
        let Some(decoder) = self.decoder.as_mut().filter(|_| !self.has_ended) else {
            let count = read_into(self.name, &mut self.reader, out)?;
            self.has_ended = count < out.len();
            return Ok(count);
        };
        let mut count = 0;
        while !self.has_ended {
            let bytes = self.reader.fill_buf().map_err(|error| unreadable(self.name, error))?;
            let is_last = bytes.is_empty();
            let (outcome, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut out[count..], is_last);
            self.reader.consume(read);
            count += written;
            match outcome {
                DecoderResult::InputEmpty => self.has_ended = is_last,
                DecoderResult::OutputFull => break,
                DecoderResult::Malformed(..) => {
                    return Err(not_text(Place::file(self.name), decoder.encoding()));
                }
            }
        }
        Ok(count)
    }

    /// Takes the first `len` pending bytes, and reads on.
    fn take(&mut self, len: usize) -> Result<Source> {
        let kept = self.pending.len() - len;
        let mut next = Buffer::zeroed(self.size.bytes.max(kept + 8))?;
        next[..kept].copy_from_slice(&self.pending[len..]);
        let more = self.fill(&mut next[kept..])?;
        next.truncate(kept + more);
        let mut bytes = std::mem::replace(&mut self.pending, next);
        bytes.truncate(len);
        Ok(Source::part(self.name, bytes, self.lines))
    }

    /// The length of the whole lines among the first `len` pending bytes, if there are any.
    fn lines_end(&self, len: usize) -> Option<usize> {
        if self.has_ended && len >= self.pending.len() {
            return Some(self.pending.len());
        }
        let text = &self.pending[..len.min(self.pending.len())];
        // A carriage return stays with the line feed that may follow it.
        let lone = || memchr::memrchr(b'\r', &text[..text.len() - 1]);
        memchr::memrchr(b'\n', text).or_else(lone).map(|at| at + 1)
    }

    fn each_table(mut self, visit: &mut dyn FnMut(Table) -> Flow<()>) -> Flow<()> {
        let head = &self.pending[..self.pending.len().min(HEAD_BYTES)];
        let format =
            formats::detect(&mut Source::part(self.name, head.to_vec(), 0), &self.options)?;
        if matches!(format, Format::Fasta | Format::Symbols) {
            self.size.bytes = self.size.bytes.min(self.size.rows).min(LETTERS);
        }
        let (mut progress, mut shape) = (Progress::default(), None::<Shape>);
        while !self.pending.is_empty() {
            let (len, ends_line) = self.cut(format, shape.as_ref(), &progress)?;
            let mut source = self.take(len)?;
            source.decode(None)?;
            self.lines += memchr::memchr_iter(b'\n', &source.bytes).count();
            let table = match &shape {
                Some(shape) => shape.read(source, &self.options, self.pending.is_empty())?,
                None => formats::read_as(format, source, &self.options, &mut progress)?,
            };
            if progress.spelling.has_changed {
                return Err(Halt::Obstacle(
                    "text whose later lines separate their symbols otherwise",
                ));
            }
            shape = shape.or_else(|| Shape::settled(&table));
            progress.cut_line = match ends_line {
                true => None,
                false => Some(progress.cut_line.unwrap_or(0) + table.rows()?),
            };
            if table.has_rows()? {
                visit(table)?;
            }
        }
        Ok(())
    }

    /// The length of the next part, and whether it ends with a line.
    fn cut(
        &self,
        format: Format,
        shape: Option<&Shape>,
        progress: &Progress,
    ) -> Flow<(usize, bool)> {
        let (text, long_line) =
            (&self.pending[..], Halt::Obstacle("a line as long as this file has"));
        let mut most = self.size.bytes.min(text.len());
        if most > self.size.rows && memchr::memchr_iter(b'\n', text).count() > self.size.rows {
            most = memchr::memchr_iter(b'\n', text).nth(self.size.rows).map_or(most, |at| at + 1);
        }
        let Some(end) = self.lines_end(most) else {
            let len = formats::cut_within_line(format, &text[..most - 1], &self.options, progress);
            return Ok((len.ok_or(long_line)?, false));
        };
        let len = match (format, shape) {
            _ if self.has_ended && end == text.len() => end,
            (Format::Csv, Some(shape)) => shape.whole_rows(&text[..end]),
            (Format::Csv, None) => {
                let mut head = Source::part(self.name, text[..end].to_vec(), 0);
                head.decode(None)?;
                let shape = Shape::settled(&formats::read_as(
                    format,
                    head,
                    &self.options,
                    &mut Progress::default(),
                )?);
                shape.map_or(end, |shape| shape.whole_rows(&text[..end]))
            }
            // So that the next part has a row too, and is written back with the lines around it.
            (Format::Tagged | Format::Conllu, _) => start_of_last_word(&text[..end]).unwrap_or(end),
            _ => end,
        };
        Ok((len, true))
    }
}

fn start_of_last_word(lines: &[u8]) -> Option<usize> {
    let starts = memchr::memrchr_iter(b'\n', lines).map(|at| at + 1);
    starts.take(1000).find(|&at| lines.get(at).is_some_and(u8::is_ascii_alphanumeric))
}

//! Telling the formats apart, and the options of their readers.

mod conllu;
mod fasta;
pub(crate) mod npy;
pub(crate) mod parquet;
mod symbols;
pub(crate) mod tagged;

use std::ops::RangeInclusive;
use std::sync::Arc;

use markovite::Engine;

use crate::table::columns::{Column, Columns, LineMap};
use crate::table::records::{OpenRecord, Records};
use crate::table::{Body, delimited};
use crate::{Decimal, Delimiter, Memory, Place, Result, Source, Table};

/// A kind of data file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Delimited text: CSV, TSV and the like.
    Csv,
    /// Named sequences of bases or amino acids.
    Fasta,
    /// A sequence of symbols on each line.
    Symbols,
    /// Sentences of Universal Dependencies.
    Conllu,
    /// A word and its tag on each line, and an empty line after each sentence.
    Tagged,
    /// Apache Parquet.
    Parquet,
    /// One NumPy array.
    Npy,
}

/// How to read a data file. Whatever is left unset is worked out from the file.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// The kind of file.
    pub format: Option<Format>,
    /// The name of the encoding of text that has no byte-order mark; UTF-8 if unset.
    pub encoding: Option<String>,
    /// What separates fields.
    pub delimiter: Option<Delimiter>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// Whether the table's first row names its columns.
    pub header: Option<bool>,
    /// Lines of delimited text to leave out, from 1.
    pub skip_lines: Vec<RangeInclusive<usize>>,
    /// Columns that the caller will ask for: they help to tell the header from a title.
    pub expected_names: Vec<String>,
    /// The model's symbols: they help to tell the first row from a header.
    pub expected_symbols: Vec<String>,
    /// The threads that do the reading.
    pub engine: Engine,
    /// The most memory to use.
    pub memory: Memory,
}

/// How far the earlier parts of a text have come.
#[derive(Default)]
pub(crate) struct Progress {
    record: OpenRecord,
    /// The rows so far on a line that was cut, if one was.
    pub cut_line: Option<usize>,
    pub spelling: symbols::Clues,
    /// Whether what stands above the first row is past.
    is_below_top: bool,
}

impl Progress {
    fn lines(&self, source: &Source) -> LineMap {
        LineMap::within_line(source.earlier_lines + 1, self.cut_line.unwrap_or(0))
    }
}

pub(crate) fn binary_format(bytes: &[u8]) -> Option<Format> {
    if bytes.starts_with(parquet::MAGIC) && bytes.iter().take(4096).any(|&byte| byte == 0) {
        return Some(Format::Parquet);
    }
    bytes.starts_with(npy::MAGIC).then_some(Format::Npy)
}

/// The format of text in which ASCII stands for itself.
pub(crate) fn sniff(source: &Source, options: &ReadOptions) -> Result<Format> {
    options.format.map_or_else(|| text_format(source, options), Ok)
}

/// The format of `source`, which is then in UTF-8 if it is text.
pub(crate) fn detect(source: &mut Source, options: &ReadOptions) -> Result<Format> {
    if let [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] = &source.bytes[..] {
        let cause = "this is a workbook or an archive; save the table as CSV, or unpack it";
        return Err(Place::file(&source.name).error(cause));
    }
    match options.format.or(binary_format(&source.bytes)) {
        Some(format @ (Format::Parquet | Format::Npy)) => Ok(format),
        _ => source.decode(options.encoding.as_deref()).and_then(|()| sniff(source, options)),
    }
}

pub(crate) fn read(mut source: Source, options: &ReadOptions) -> Result<Table> {
    let format = detect(&mut source, options)?;
    read_as(format, source, options, &mut Progress::default())
}

/// Reads a file, or the next part of one that marks its own sequences. Text is in UTF-8 by now.
pub(crate) fn read_as(
    format: Format,
    source: Source,
    options: &ReadOptions,
    progress: &mut Progress,
) -> Result<Table> {
    let mut table = match format {
        Format::Csv => delimited::read(source, options),
        Format::Fasta => fasta::read(source, options, progress),
        Format::Symbols => symbols::read(&source, options, progress),
        Format::Conllu => conllu::read(source, options, progress),
        Format::Tagged => tagged::read(source, options, progress),
        Format::Parquet => parquet::read(source, options),
        Format::Npy => npy::read(source, options),
    }?;
    table.format = format;
    Ok(table)
}

/// Where a line of letters or symbols can be cut, near the end of `text`.
pub(crate) fn cut_within_line(
    format: Format,
    text: &[u8],
    options: &ReadOptions,
    progress: &Progress,
) -> Option<usize> {
    match format {
        Format::Fasta => {
            let is_title = matches!(text.trim_ascii_start(), [b'>' | b';', ..]);
            (progress.cut_line.is_some() || !is_title).then_some(text.len())
        }
        Format::Symbols => progress.spelling.cut(text, &options.expected_symbols),
        _ => None,
    }
}

fn text_format(source: &Source, options: &ReadOptions) -> Result<Format> {
    const HEAD_BYTES: usize = 16 << 10;
    let head = String::from_utf8_lossy(&source.bytes[..source.bytes.len().min(HEAD_BYTES)]);
    Ok(match &*source.extension() {
        "tsv" | "tab" if tagged::recognises(&head, options) => Format::Tagged,
        "csv" | "tsv" | "tab" | "bed" => Format::Csv,
        "fa" | "fasta" | "fna" | "faa" | "ffn" | "fas" => Format::Fasta,
        "conllu" => Format::Conllu,
        _ if options.delimiter.is_some() || options.header.is_some() => Format::Csv,
        _ if head.trim_start().starts_with('>') => Format::Fasta,
        _ if head.trim_start().starts_with(['{', '[']) && head.contains("\":") => {
            return Err(Place::file(&source.name).error("this is JSON, which is not read as data"));
        }
        _ if conllu::recognises(&head) => Format::Conllu,
        _ if tagged::recognises(&head, options) => Format::Tagged,
        _ if symbols::recognises(&head, options) => Format::Symbols,
        _ => Format::Csv,
    })
}

/// A table of sequences that has their name, the position, and then `columns`, of which the first
/// holds the observations.
fn sequence_table(
    name: &str,
    records: Records,
    lines: LineMap,
    columns: Vec<(&str, Column)>,
    engine: Engine,
) -> Table {
    let (rows, records) = (records.ends.last().copied().unwrap_or(0), Arc::new(records));
    let keys = [
        ("sequence", Column::RecordName(records.clone())),
        ("position", Column::Position(records.clone())),
    ];
    let (names, columns): (Vec<_>, Vec<_>) =
        keys.into_iter().chain(columns).map(|(name, column)| (name.to_owned(), column)).unzip();
    let (width, body) = (names.len(), Body::Typed(Columns { rows, columns, lines }));
    let mut table = Table::new(name.to_owned(), Some(names), width, body, engine);
    (table.records, table.main_column) = (Some(records), Some(2));
    table
}

//! FASTA: a line that starts with `>` names the letters on the lines below it.

use super::sequence_table;
use crate::table::columns::{Column, LineMap, Records};
use crate::{Format, Place, ReadOptions, Result, Source, Table};

/// How far the earlier parts of a file have come.
#[derive(Default)]
pub(crate) struct Progress {
    /// The latest record's name, and how many letters it has had.
    name: String,
    letters: usize,
    /// The records before that one.
    records: usize,
}

pub(super) fn read(source: Source, options: &ReadOptions) -> Result<Table> {
    read_more(source, options, &mut Progress::default(), false)
}

/// Reads the next part of a file, which may begin `within` a line of letters.
pub(crate) fn read_more(
    source: Source,
    options: &ReadOptions,
    progress: &mut Progress,
    within: bool,
) -> Result<Table> {
    let Source { name: file, mut bytes } = source;
    let Progress { mut name, letters: skipped, records: earlier } = std::mem::take(progress);
    let (mut records, mut lines) = (Records { skipped, ..Records::default() }, LineMap::default());
    // The row at which the latest record began, if that was in this part.
    let (mut began, mut earlier) = (None, earlier);
    let named = |name: String, earlier: usize| {
        move |n: usize| if name.is_empty() { (earlier + n).to_string() } else { name }
    };
    // The letters move to the front of the text that they came from.
    let text = &mut bytes[..];
    let (mut start, mut rows) = (0, 0);
    for number in 1.. {
        let Some(rest) = text.get(start..) else { break };
        let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
        let (next, line) = (start + line.len() + 1, line.trim_ascii_end());
        let (end, before) = (start + line.len(), rows);
        let is_whole = number > 1 || !within;
        match line.trim_ascii_start() {
            [b'>', title @ ..] if is_whole => {
                let word = title.trim_ascii_start().split(u8::is_ascii_whitespace).next();
                let word = str::from_utf8(word.unwrap_or_default()).map_err(|_| {
                    Place::line(&file, number).error("this name is not UTF-8; see --encoding")
                })?;
                if rows == 0 && std::mem::take(&mut records.skipped) > 0 {
                    earlier += 1;
                }
                records.close(named(std::mem::replace(&mut name, word.to_owned()), earlier), rows);
                began = Some(rows);
            }
            [b';', ..] if is_whole => {}
            _ if line.iter().fold(true, |all, byte| all & byte.is_ascii_graphic()) => {
                text.copy_within(start..end, rows);
                rows += end - start;
            }
            _ => {
                for at in start..end {
                    if text[at].is_ascii_graphic() {
                        text[rows] = text[at];
                        rows += 1;
                    } else if !text[at].is_ascii_whitespace() {
                        let column = Some((at - start + 1).to_string());
                        let place = Place { column, ..Place::line(&file, number) };
                        return Err(place.error("this is not a letter of a sequence"));
                    }
                }
            }
        }
        lines.push(before, number, rows - before);
        start = next;
    }
    let letters = began.map_or(skipped + rows, |began| rows - began);
    *progress = Progress { name: name.clone(), letters, records: earlier + records.ends.len() };
    records.close(named(name, earlier), rows);
    bytes.truncate(rows);
    let columns = vec![("symbol", Column::Letters(bytes))];
    let mut table = sequence_table(&file, records, lines, columns, options.engine);
    table.format = Format::Fasta;
    Ok(table)
}

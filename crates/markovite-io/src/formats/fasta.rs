//! FASTA: a line that starts with `>` names the letters on the lines below it.

use super::{Progress, sequence_table};
use crate::table::columns::Column;
use crate::table::records::Records;
use crate::{Place, ReadOptions, Result, Source, Table};

pub(super) fn read(
    source: Source,
    options: &ReadOptions,
    progress: &mut Progress,
) -> Result<Table> {
    let (mut records, mut lines) = (Records::default(), progress.lines(&source));
    let Source { name: file, mut bytes, earlier_lines } = source;
    // The letters move to the front of the text that they came from.
    let text = &mut bytes[..];
    let (mut start, mut rows) = (0, 0);
    for number in earlier_lines + 1.. {
        let Some(rest) = text.get(start..) else { break };
        let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
        let (next, line) = (start + line.len() + 1, line.trim_ascii_end());
        let (end, before) = (start + line.len(), rows);
        let cut = progress.cut_line.filter(|_| start == 0);
        match line.trim_ascii_start() {
            [b'>', title @ ..] if cut.is_none() => {
                let word = title.trim_ascii_start().split(u8::is_ascii_whitespace).next();
                let word = str::from_utf8(word.unwrap_or_default()).map_err(|_| {
                    Place::line(&file, number).error("this name is not UTF-8; see --encoding")
                })?;
                progress.record.close(&mut records, rows);
                progress.record.name = word.to_owned();
            }
            [b';', ..] if cut.is_none() => {}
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
                        let column = Some((cut.unwrap_or(0) + at - start + 1).to_string());
                        let place = Place { column, ..Place::line(&file, number) };
                        return Err(place.error("this is not a letter of a sequence"));
                    }
                }
            }
        }
        lines.push(before, number, rows - before);
        start = next;
    }
    bytes.truncate(rows);
    let (records, letters) = (progress.record.pause(records, rows), Column::Letters(bytes));
    Ok(sequence_table(&file, records, lines, vec![("symbol", letters)], options.engine))
}

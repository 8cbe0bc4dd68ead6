//! FASTA: a line that starts with `>` names the letters on the lines below it.

use super::sequence_table;
use crate::table::columns::{Column, LineMap, Records};
use crate::{Place, ReadOptions, Result, Source, Table};

pub(super) fn read(source: Source, options: &ReadOptions) -> Result<Table> {
    let Source { name: file, mut bytes } = source;
    let (mut records, mut lines) = (Records::default(), LineMap::default());
    let mut name = String::new();
    let named = |name: String| move |n: usize| if name.is_empty() { n.to_string() } else { name };
    // The letters move to the front of the text that they came from.
    let text = &mut bytes[..];
    let (mut start, mut rows) = (0, 0);
    for number in 1.. {
        let Some(rest) = text.get(start..) else { break };
        let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
        let (next, line) = (start + line.len() + 1, line.trim_ascii_end());
        let (end, before) = (start + line.len(), rows);
        match line.trim_ascii_start() {
            [b'>', title @ ..] => {
                let word = title.trim_ascii_start().split(u8::is_ascii_whitespace).next();
                let word = str::from_utf8(word.unwrap_or_default()).map_err(|_| {
                    Place::line(&file, number).error("this name is not UTF-8; see --encoding")
                })?;
                records.close(named(std::mem::replace(&mut name, word.to_owned())), rows);
            }
            [b';', ..] => {}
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
    records.close(named(name), rows);
    bytes.truncate(rows);
    Ok(sequence_table(
        &file,
        records,
        lines,
        vec![("symbol", Column::Letters(bytes))],
        options.engine,
    ))
}

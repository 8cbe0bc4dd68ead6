//! CoNLL-U: a word on each line, and an empty line after each sentence.

use super::tagged::{Text, split_at_tabs};
use super::{Progress, sequence_table};
use crate::table::columns::{Column, LineMap};
use crate::table::labels::LabelsBuilder;
use crate::table::records::Records;
use crate::{Place, ReadOptions, Result, Source, Table};

const FIELDS: usize = 10;
/// The fields after the word's number that become columns.
const KEPT: [&str; 4] = ["form", "lemma", "upos", "xpos"];

pub(super) fn recognises(head: &str) -> bool {
    let first = head.lines().find(|line| !line.starts_with('#') && !line.trim().is_empty());
    first.is_some_and(|line| {
        let numbered = line.starts_with("1\t") || line.starts_with("1-");
        numbered && line.split('\t').count() == FIELDS && head.contains("\t_")
    })
}

pub(super) fn read(
    source: Source,
    options: &ReadOptions,
    progress: &mut Progress,
) -> Result<Table> {
    let (mut records, mut lines) = (Records::default(), LineMap::default());
    let mut columns = KEPT.map(|_| LabelsBuilder::default());
    let mut words = Vec::new();
    let text = source.text(0..source.bytes.len())?;
    for (line, number) in text.lines().zip(source.earlier_lines + 1..) {
        let rows = columns[0].len();
        if line.trim().is_empty() {
            progress.record.close(&mut records, rows);
        } else if let Some(comment) = line.strip_prefix('#') {
            if let Some(("sent_id", id)) = comment.split_once('=').map(|(k, id)| (k.trim(), id)) {
                progress.record.name = id.trim().into();
            }
        } else {
            let count = 1 + line.bytes().map(|byte| usize::from(byte == b'\t')).sum::<usize>();
            let mut fields = split_at_tabs(line);
            let fields = [(); 1 + KEPT.len()].map(|()| fields.next().unwrap_or(""));
            if count != FIELDS {
                let cause = format!("a word has {FIELDS} fields between tabs, not {count}");
                return Err(Place::line(&source.name, number).error(cause));
            }
            // Ranges (3-4) and empty nodes (3.1) are not words of the sentence.
            if !fields[0].bytes().any(|byte| matches!(byte, b'-' | b'.')) {
                columns.iter_mut().zip(&fields[1..]).for_each(|(column, field)| column.push(field));
                lines.push(rows, number, 1);
                words.push(Text::span(text, &line[fields[0].len() + 1..]));
            }
        }
    }
    let records = progress.record.pause(records, words.len());
    let columns = KEPT.into_iter().zip(columns.map(|column| Column::Labels(column.finish())));
    let mut table = sequence_table(&source.name, records, lines, columns.collect(), options.engine);
    table.tagged = Some(Text { source, words, tags: "upos" });
    Ok(table)
}

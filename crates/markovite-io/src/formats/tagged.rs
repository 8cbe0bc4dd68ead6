//! A word on each line, with or without a tab and its tag, and an empty line after each sentence.

use std::ops::Range;

use markovite::Vocabulary;

use super::sequence_table;
use crate::table::columns::{Column, LineMap, Records};
use crate::table::labels::LabelsBuilder;
use crate::table::number::plain;
use crate::{Place, ReadOptions, Result, Source, Table};

/// A file of words, kept so that it can be written back with other tags.
pub(crate) struct Text {
    pub source: Source,
    /// For each row, its line from the word on. The fields there are the table's, from its word on.
    pub words: Vec<Range<usize>>,
    /// The usual column of tags.
    pub tags: &'static str,
}

impl Text {
    /// Where `part` lies in `text`.
    pub fn span(text: &str, part: &str) -> Range<usize> {
        let first = part.as_ptr().addr() - text.as_ptr().addr();
        first..first + part.len()
    }

    /// The text, with field `field` after each row's word replaced by `tag` of that row.
    pub fn retagged<'a>(&self, field: usize, tag: impl Fn(usize) -> &'a str) -> Vec<u8> {
        let bytes = &self.source.bytes[..];
        let (mut out, mut copied) = (Vec::with_capacity(bytes.len() + 4 * self.words.len()), 0);
        for (row, line) in self.words.iter().enumerate() {
            let mut tabs =
                memchr::memchr_iter(b'\t', &bytes[line.clone()]).map(|at| line.start + at);
            out.extend_from_slice(&bytes[copied..tabs.nth(field - 1).unwrap_or(line.end)]);
            out.push(b'\t');
            out.extend_from_slice(tag(row).as_bytes());
            copied = tabs.next().unwrap_or(line.end);
        }
        out.extend_from_slice(&bytes[copied..]);
        out
    }
}

fn is_header(line: &str) -> bool {
    let among = |field: &str, names: &[&str]| {
        names.iter().any(|name| field.trim().eq_ignore_ascii_case(name))
    };
    line.split_once('\t').is_some_and(|(word, tag)| {
        among(word, &["word", "token", "form"])
            && among(tag, &["tag", "label", "pos", "upos", "xpos"])
    })
}

fn unquoted(field: &str) -> Option<String> {
    Some(field.strip_prefix('"')?.strip_suffix('"')?.replace("\"\"", "\""))
}

fn is_comment(line: &str) -> bool {
    line.starts_with("# ") && !line.contains('\t')
}

/// For a tagger, any such lines will do. Otherwise, to be told from a table, they must all have a
/// tag that is no number, and make several sentences.
pub(super) fn recognises(head: &str, options: &ReadOptions) -> bool {
    let whole = head.rsplit_once('\n').map_or(head, |(whole, _)| whole).trim_matches(['\r', '\n']);
    let lines = || whole.lines().map(str::trim_end).filter(|line| !is_comment(line));
    let words = || lines().filter(|line| !line.is_empty()).map(|line| line.split_once('\t'));
    let is_tagged = |(_, tag): (&str, &str)| !tag.contains('\t') && plain(tag).is_none();
    if options.delimiter.is_some()
        || !options.expected_names.iter().all(|name| ["word", "tag", "form"].contains(&&**name))
    {
        return false;
    }
    let is_row =
        |line: &&str| line.len() > 2 && line.contains([',', ';', '|']) && !line.contains('\t');
    if 2 * lines().filter(is_row).count() > words().count() {
        return false;
    }
    if Vocabulary::is_open(&options.expected_symbols) {
        let bare = lines().all(|line| !line.contains([' ', '\t'])) && lines().count() > 1;
        return bare
            || words().all(|word| word.is_none_or(is_tagged))
                && words().any(|word| word.is_some());
    }
    let rows = words().flatten().count();
    let textual = words().flatten().filter(|(word, _)| plain(word).is_none()).count();
    lines().any(str::is_empty)
        && 2 * textual > rows
        && 2 * rows > words().count()
        && words().flatten().all(is_tagged)
}

pub(super) fn read(source: Source, options: &ReadOptions) -> Result<Table> {
    let (mut records, mut lines, mut words) = (Records::default(), LineMap::default(), Vec::new());
    let mut columns = [LabelsBuilder::default(), LabelsBuilder::default()];
    let (text, mut header) = (source.text(0..source.bytes.len())?, options.header);
    for (line, number) in text.lines().chain([""]).zip(1..) {
        if line.trim().is_empty() {
            records.close(|n| n.to_string(), words.len());
        } else if !is_comment(line) && !header.replace(false).unwrap_or_else(|| is_header(line)) {
            let (word, tag) = line.trim_end().split_once('\t').unwrap_or((line, ""));
            if tag.contains('\t') {
                let cause = "a line has a word, a tab and a tag, and no more";
                return Err(Place::line(&source.name, number).error(cause));
            }
            // A word may be a quotation mark, so only a quoted tag shows that a spreadsheet wrote it.
            match (unquoted(word.trim()), unquoted(tag.trim())) {
                (Some(word), Some(tag)) => columns
                    .iter_mut()
                    .zip([word, tag])
                    .for_each(|(column, text)| column.push(&text)),
                _ => columns
                    .iter_mut()
                    .zip([word, tag])
                    .for_each(|(column, text)| column.push(text.trim())),
            }
            lines.push(words.len(), number, 1);
            words.push(Text::span(text, line));
        }
    }
    let columns =
        ["word", "tag"].into_iter().zip(columns.map(|column| Column::Labels(column.finish())));
    let mut table = sequence_table(&source.name, records, lines, columns.collect(), options.engine);
    table.tagged = Some(Text { source, words, tags: "tag" });
    Ok(table)
}

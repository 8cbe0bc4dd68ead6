//! A word on each line, with or without a tab and its tag, and an empty line after each sentence.

use std::ops::Range;

use markovite::Vocabulary;

use super::{Progress, sequence_table};
use crate::table::columns::{Column, LineMap};
use crate::table::labels::LabelsBuilder;
use crate::table::number::plain;
use crate::table::records::Records;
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

/// Fields are too short to repay the search that `str::split` sets up for each.
pub(super) fn split_at_tabs(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some(tab) = text.bytes().position(|byte| byte == b'\t') else { return Some(text) };
        rest = Some(&text[tab + 1..]);
        Some(&text[..tab])
    })
}

/// How many lines stand above the first word: a header, and titles, which have blanks but no tag.
fn top_lines(text: &str, header: Option<bool>) -> usize {
    const MOST: usize = 50;
    let lines: Vec<_> = text.lines().take(MOST).map(str::trim_end).collect();
    let is_idle = |line: &str| line.is_empty() || is_comment(line);
    let has_tags = lines.iter().any(|line| line.contains('\t'));
    let is_title = |line: &str| has_tags && line.contains(' ') && !line.contains('\t');
    let first = lines.iter().position(|line| !is_idle(line) && !is_title(line)).unwrap_or(0);
    // Further down, a word may well be "word".
    let is_top = |at: usize| at == first || lines[first..at].iter().all(|line| !is_word(line));
    match header {
        Some(header) => first + usize::from(header),
        None => (first..lines.len())
            .find(|&at| is_header(lines[at]) && is_top(at))
            .map_or(first, |at| at + 1),
    }
}

/// Whether `line` is surely a word and its tag.
fn is_word(line: &str) -> bool {
    line.split_once('\t').is_some_and(|(word, _)| !word.ends_with(':') && !line.contains(' '))
}

fn is_header(line: &str) -> bool {
    line.split_once('\t').is_some_and(|(word, tag)| are_headings(word, tag))
}

fn are_headings(word: &str, tag: &str) -> bool {
    let among = |field: &str, names: &[&str]| {
        names.iter().any(|name| field.trim().trim_matches('"').eq_ignore_ascii_case(name))
    };
    among(word, &["word", "token", "form"]) && among(tag, &["tag", "label", "pos", "upos", "xpos"])
}

fn unquoted(field: &str) -> Option<String> {
    Some(field.strip_prefix('"')?.strip_suffix('"')?.replace("\"\"", "\""))
}

fn is_comment(line: &str) -> bool {
    (line.starts_with("# ") || line.starts_with("```")) && !line.contains('\t')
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

pub(super) fn read(
    source: Source,
    options: &ReadOptions,
    progress: &mut Progress,
) -> Result<Table> {
    let (mut records, mut lines, mut words) = (Records::default(), LineMap::default(), Vec::new());
    let mut columns = [LabelsBuilder::default(), LabelsBuilder::default()];
    let text = source.text(0..source.bytes.len())?;
    let is_below_top = std::mem::replace(&mut progress.is_below_top, true);
    let top = if is_below_top { 0 } else { top_lines(text, options.header) };
    for (line, number) in text.lines().zip(source.earlier_lines + 1..).skip(top) {
        if line.trim().is_empty() {
            progress.record.close(&mut records, words.len());
        } else if !is_comment(line) {
            let mut fields = split_at_tabs(line.trim_end());
            let [word, tag] = [(); 2].map(|()| fields.next().unwrap_or(""));
            if fields.next().is_some() {
                let cause = "a line has a word, a tab and a tag, and no more";
                return Err(Place::line(&source.name, number).error(cause));
            }
            if !is_below_top && words.is_empty() && are_headings(tag, word) {
                let cause = "the tags come before the words; swap the two columns";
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
    let records = progress.record.pause(records, words.len());
    let has_title = |line: &str| !line.trim().is_empty() && !is_comment(line) && !is_header(line);
    let has_title = text.lines().take(top).any(has_title) && options.header != Some(true);
    let columns =
        ["word", "tag"].into_iter().zip(columns.map(|column| Column::Labels(column.finish())));
    let mut table = sequence_table(&source.name, records, lines, columns.collect(), options.engine);
    if has_title {
        table.notes.push(format!("{}: the words start here", Place::line(&source.name, top + 1)));
    }
    table.tagged = Some(Text { source, words, tags: "tag" });
    Ok(table)
}

//! A pipe's rows as they arrive.
//!
//! The first lines are read like any file, which settles the layout and the columns. Each later
//! run of whole lines goes through the same reader, as more of that table.

use std::io::Read;
use std::time::Duration;

use markovite::Hmm;

use super::dates::Lead;
use super::draw::Drawer;
use super::pipe::{BATCH_BYTES, Pipe};
use super::roles::Purpose;
use super::sequences;
use super::{Files, Observations};
use crate::table::shape::Shape;
use crate::{Format, Place, ReadOptions, Result, Source, Table};

/// How long to gather the first lines, since the layout is surer from many than from one.
const GATHERING: Duration = Duration::from_millis(25);
/// How long to wait for lines that might make sense of the first, as a header does of a title.
const PATIENCE: Duration = Duration::from_secs(2);
const MOST_TITLE_LINES: usize = 50;
/// A longer line means that this is no table of steps.
const LONGEST_LINE: usize = 64 << 20;

/// Observations from a pipe, in batches. Only delimited text comes in more than one.
pub struct Feed<'a> {
    pipe: Pipe,
    model: &'a Hmm,
    files: Files,
    options: ReadOptions,
    drawer: Drawer<'a>,
    /// The table's layout, if it can be read a line at a time.
    shape: Option<Shape>,
    /// The first batch, and its length.
    head: Option<(Observations, usize)>,
    /// The column of dates, and how they may be written.
    dates: Option<(usize, &'static [Lead])>,
    /// Whether an input that is one batch has been read.
    is_spent: bool,
}

impl<'a> Feed<'a> {
    /// Waits for the first rows of `reader`, which stands for the one path of `files`.
    pub fn open(reader: impl Read + Send + 'static, files: Files, model: &'a Hmm) -> Result<Self> {
        let (pipe, purpose) = (Pipe::new("standard input", reader)?, Purpose::Model(model));
        let (options, drawer) =
            (files.options_for(purpose), Drawer::new(&files.selection, purpose));
        let mut feed = Self {
            pipe,
            model,
            files,
            options,
            drawer,
            shape: None,
            head: None,
            dates: None,
            is_spent: false,
        };
        feed.head = feed.read_head()?;
        feed.shape = feed.head.as_ref().and_then(|(head, _)| Shape::of(&head.inputs[0].table));
        // Once rows have been answered, no later ones can be put before them.
        feed.dates = feed.drawer.roles.dates.take();
        Ok(feed)
    }

    /// None where the input must be read whole, or has ended already.
    fn read_head(&mut self) -> Result<Option<(Observations, usize)>> {
        let Self { pipe, options, files, drawer, .. } = self;
        pipe.wait(Duration::MAX)?;
        loop {
            pipe.gather(GATHERING)?;
            let lines = memchr::memchr_iter(b'\n', &pipe.pending).count();
            let crowded = pipe.pending.len() >= BATCH_BYTES;
            if pipe.ended
                || !pipe.is_plain_text()
                || files.selection.gap.is_some()
                || crowded && lines < 2
            {
                return Ok(None);
            }
            let is_table = std::cell::Cell::new(true);
            let head = pipe.read_lines(|source, _| {
                if source.bytes.trim_ascii().is_empty() {
                    return Ok(None);
                }
                let table = Table::read(source, options)?;
                // One word, such as a header, looks like a line of letters.
                is_table.set(table.format == Format::Csv || lines < 2);
                if table.format != Format::Csv || table.rows()? == 0 {
                    return Ok(None);
                }
                let mut notes = Vec::new();
                let input = drawer.begin(table, false, &mut notes)?;
                drawer.draw(vec![input], notes).map(Some)
            });
            match head {
                Ok((Some(head), _)) if head.obstacle_to_more().is_some() => return Ok(None),
                Ok((Some(head), end)) => return Ok(Some((head, end))),
                _ if !is_table.get() || crowded && head.is_ok() => return Ok(None),
                Ok((None, end)) if end == pipe.lines_end() => drop(pipe.wait(Duration::MAX)?),
                _ if !crowded
                    && lines <= MOST_TITLE_LINES
                    && (pipe.wait(PATIENCE)? || pipe.ended) => {}
                // Read as a whole, these lines give their error.
                _ => {
                    pipe.pending.truncate(pipe.lines_end());
                    pipe.ended = true;
                    return Ok(None);
                }
            }
        }
    }

    /// Whether more than one batch may come.
    pub fn is_live(&self) -> bool {
        self.shape.is_some()
    }

    /// Whether columns tell several sequences apart in the batches, before any has been taken.
    pub fn has_keys(&self) -> bool {
        self.head.as_ref().is_some_and(|(head, _)| !head.inputs[0].roles.by.is_empty())
    }

    /// Makes the first batch wait for the end of the input, and hold all of it.
    pub fn take_whole(&mut self) {
        (self.shape, self.head) = (None, None);
    }

    /// The rows that have arrived since the last batch. It waits for one, unless the input ends.
    pub fn next_batch(&mut self) -> Result<Option<Observations>> {
        if let Some((head, end)) = self.head.take() {
            self.pipe.advance(end);
            return Ok(Some(head));
        }
        if self.shape.is_none() {
            return self.read_whole();
        }
        loop {
            self.pipe.gather(Duration::ZERO)?;
            if self.pipe.lines_end() == 0 {
                if self.pipe.pending.len() > LONGEST_LINE {
                    let cause = format!("it is longer than {} MiB", LONGEST_LINE >> 20);
                    return Err(Place::line(&self.pipe.name, self.pipe.lines + 1).error(cause));
                }
                if !self.pipe.wait(Duration::MAX)? && self.pipe.pending.is_empty() {
                    return Ok(None);
                }
                continue;
            }
            let Some(has_ended) = self.has_table_ended()? else { continue };
            match self.pipe.read_lines(|source, is_all| self.read_more(source, is_all && has_ended))
            {
                Ok((batch, end)) => {
                    self.pipe.advance(end);
                    let Some(batch) = batch else { continue };
                    if let Some(dates) = self.dates {
                        sequences::require_forward(&batch, dates, &self.files.selection)?;
                    }
                    return Ok(Some(batch));
                }
                Err(_) if self.pipe.is_inside_quotes() => drop(self.pipe.wait(Duration::MAX)?),
                Err(error) => return Err(error),
            }
        }
    }

    /// Whether the lines in hand are the table's last, or `None` if more have just come. Only what
    /// follows shows whether a row sums up the others, and a pipe may never say that it has ended.
    fn has_table_ended(&mut self) -> Result<Option<bool>> {
        let Self { pipe, shape: Some(shape), .. } = self else { return Ok(Some(true)) };
        let end = pipe.lines_end();
        let Some(word) = shape.last_total(&pipe.pending[..end]).filter(|_| !pipe.ended) else {
            return Ok(Some(pipe.ended));
        };
        let has_more = |pipe: &Pipe| !pipe.pending[end..].trim_ascii().is_empty();
        if !has_more(pipe) && (pipe.wait(PATIENCE)? || pipe.ended) && !has_more(pipe) {
            return Ok(None);
        }
        let is_total = !has_more(pipe) && word.contains("total");
        shape.ordinary.extend((!is_total && !shape.is_numbered).then_some(word));
        Ok(Some(is_total))
    }

    fn read_more(&self, source: Source, is_last: bool) -> Result<Option<Observations>> {
        let Some(shape) = &self.shape else { return Ok(None) };
        let table = shape.read(source, &self.options, is_last)?;
        if table.rows()? == 0 {
            return Ok(None);
        }
        self.drawer.draw(vec![self.drawer.go_on(table)?], Vec::new()).map(Some)
    }

    fn read_whole(&mut self) -> Result<Option<Observations>> {
        if std::mem::replace(&mut self.is_spent, true) {
            return Ok(None);
        }
        self.files.read(Purpose::Model(self.model), &mut self.pipe).map(Some)
    }
}

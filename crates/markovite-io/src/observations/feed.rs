//! A pipe's rows as they arrive.
//!
//! The first lines are read like any file, which settles the layout and the columns. Each later
//! run of whole lines goes through the same reader, as more of that table.

use std::io::{ErrorKind, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use markovite::{Covariates, Hmm};

use super::roles::Purpose;
use super::{Files, Input, Observations, Selection};
use crate::table::delimited::Shape;
use crate::{Error, Format, Place, ReadOptions, Result, Source, Table};

const READ_BYTES: usize = 256 << 10;
/// Lines that have piled up are taken together, up to about this much.
const BATCH_BYTES: usize = 1 << 20;
/// How long to gather the first lines, since the layout is surer from many than from one.
const GATHERING: Duration = Duration::from_millis(25);
/// How long to wait for lines that might make sense of the first, as a header does of a title.
const PATIENCE: Duration = Duration::from_secs(2);
const MOST_TITLE_LINES: usize = 50;
/// A longer line means that this is no table of steps.
const LONGEST_LINE: usize = 64 << 20;

/// The text that has arrived and is not yet answered.
struct Pipe {
    name: String,
    arrivals: Receiver<std::io::Result<Vec<u8>>>,
    pending: Vec<u8>,
    ended: bool,
}

impl Pipe {
    fn new(name: &str, mut reader: impl Read + Send + 'static) -> Result<Self> {
        let (sender, arrivals) = sync_channel(16);
        let mut buffer = vec![0; READ_BYTES];
        let read = move || {
            loop {
                let arrived = match reader.read(&mut buffer) {
                    Ok(0) => break,
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    result => result.map(|count| buffer[..count].to_vec()),
                };
                if sender.send(arrived).is_err() {
                    break;
                }
            }
        };
        std::thread::Builder::new().spawn(read).map_err(|error| Error::io(name, error))?;
        Ok(Self { name: name.to_owned(), arrivals, pending: Vec::new(), ended: false })
    }

    /// Waits this long for more, and says whether any came.
    fn wait(&mut self, limit: Duration) -> Result<bool> {
        match self.arrivals.recv_timeout(limit) {
            Ok(bytes) => self.pending.extend(bytes.map_err(|error| Error::io(&self.name, error))?),
            Err(cause) => {
                self.ended = cause == RecvTimeoutError::Disconnected;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Takes in what arrives within this time, up to a batch.
    fn gather(&mut self, time: Duration) -> Result<()> {
        let until = Instant::now() + time;
        while self.pending.len() < BATCH_BYTES
            && self.wait(until.saturating_duration_since(Instant::now()))?
        {}
        Ok(())
    }

    /// The length of the whole lines.
    fn lines_end(&self) -> usize {
        match self.ended {
            true => self.pending.len(),
            false => memchr::memrchr(b'\n', &self.pending).map_or(0, |at| at + 1),
        }
    }

    /// Where the line at fault starts, if `error` names one.
    fn start_of_fault(&self, error: &Error) -> Option<usize> {
        let Error::Invalid { place: Place { line: Some(line), .. }, .. } = error else {
            return None;
        };
        let mut starts =
            [0].into_iter().chain(memchr::memchr_iter(b'\n', &self.pending).map(|at| at + 1));
        starts.nth(line - 1)
    }

    /// What `read` makes of as many whole lines as it can, and their length. A faulty line is an
    /// error only once it is the first, so that every line before it gets its answer.
    fn read_lines<T>(&self, read: impl Fn(Source, bool) -> Result<T>) -> Result<(T, usize)> {
        let mut end = self.lines_end();
        loop {
            let source =
                Source { name: self.name.clone(), bytes: self.pending[..end].to_vec().into() };
            match read(source, self.ended && end == self.pending.len()) {
                Ok(value) => return Ok((value, end)),
                Err(error) => {
                    end = self
                        .start_of_fault(&error)
                        .filter(|at| (1..end).contains(at))
                        .ok_or(error)?
                }
            }
        }
    }

    /// Whether the first row stops inside quotes, whose other lines may be on their way.
    fn is_inside_quotes(&self) -> bool {
        let odd = |text: &[u8]| memchr::memchr_iter(b'"', text).count() % 2 == 1;
        let first_line = self.pending.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let open = odd(first_line) && odd(&self.pending[..self.lines_end()]);
        open && !self.ended && self.pending.len() < 2 * BATCH_BYTES
    }

    /// Whether the text can be cut at its line ends: it is not packed, binary or UTF-16.
    fn is_plain_text(&self) -> bool {
        let is_control = |&byte: &u8| byte < b'\t' || byte == 0x1f || byte >= 0xfe;
        !self.pending.iter().take(4).any(is_control) && !self.pending.contains(&0)
    }
}

impl Read for Pipe {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        if self.pending.is_empty() && !self.ended {
            self.wait(Duration::MAX).map_err(std::io::Error::other)?;
        }
        let count = (&self.pending[..]).read(out)?;
        self.pending.drain(..count);
        Ok(count)
    }
}

/// Observations from a pipe, in batches. Only delimited text comes in more than one.
pub struct Feed<'a> {
    pipe: Pipe,
    model: &'a Hmm,
    options: ReadOptions,
    selection: Selection,
    /// The table's layout, if it can be read a line at a time.
    shape: Option<Shape>,
    /// The first batch, and its length.
    head: Option<(Observations, usize)>,
    /// The lines before the latest batch, and before the next.
    lines: [usize; 2],
    /// What needs an input that comes as one batch to be in memory, if anything does.
    pub obstacle: Option<&'static str>,
}

impl<'a> Feed<'a> {
    /// Waits for the first rows of `reader`, which messages call `name`.
    pub fn open(
        name: &str,
        reader: impl Read + Send + 'static,
        (options, selection): (ReadOptions, Selection),
        model: &'a Hmm,
    ) -> Result<Self> {
        let pipe = Pipe::new(name, reader)?;
        let mut feed = Self {
            pipe,
            model,
            options,
            selection,
            shape: None,
            head: None,
            lines: [0; 2],
            obstacle: Some("this option, on a pipe,"),
        };
        feed.head = feed.read_head()?;
        feed.shape = feed.head.as_ref().and_then(|(head, _)| Shape::of(&head.inputs[0].table));
        Ok(feed)
    }

    /// None where the input must be read whole, or has ended already.
    fn read_head(&mut self) -> Result<Option<(Observations, usize)>> {
        let Self { pipe, options, selection, model, .. } = self;
        pipe.wait(Duration::MAX)?;
        loop {
            pipe.gather(GATHERING)?;
            let lines = memchr::memchr_iter(b'\n', &pipe.pending).count();
            let crowded = pipe.pending.len() >= BATCH_BYTES;
            if pipe.ended
                || !pipe.is_plain_text()
                || selection.gap.is_some()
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
                Observations::for_model(vec![table], selection, model).map(Some)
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
            if self.selection.columns.is_empty() {
                let mut names = self.model.emission().kind().without_lags(head.column_names());
                names.truncate(names.len() - self.model.form().covariates().len());
                self.selection.columns = names;
            }
            self.selection.file_order = true;
            self.advance(end);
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
                    return Err(Place::line(&self.pipe.name, self.lines[1] + 1).error(cause));
                }
                if !self.pipe.wait(Duration::MAX)? && self.pipe.pending.is_empty() {
                    return Ok(None);
                }
                continue;
            }
            match self.pipe.read_lines(|source, is_last| self.read_more(source, is_last)) {
                Ok((batch, end)) => {
                    self.advance(end);
                    if batch.is_some() {
                        return Ok(batch);
                    }
                }
                Err(_) if self.pipe.is_inside_quotes() => drop(self.pipe.wait(Duration::MAX)?),
                Err(error) => return Err(shifted(error, self.lines[1])),
            }
        }
    }

    fn read_more(&self, source: Source, is_last: bool) -> Result<Option<Observations>> {
        let Some(shape) = &self.shape else { return Ok(None) };
        let table = shape.read(source, &self.options, self.lines[1], is_last)?;
        if table.rows()? == 0 {
            return Ok(None);
        }
        Observations::for_model(vec![table], &self.selection, self.model).map(Some)
    }

    fn read_whole(&mut self) -> Result<Option<Observations>> {
        if std::mem::replace(&mut self.lines[1], 1) > 0 {
            return Ok(None);
        }
        let files = Files {
            paths: vec!["-".into()],
            options: self.options.clone(),
            selection: self.selection.clone(),
            answer_bytes: 8 * self.model.states() + 16,
            obstacle: self.obstacle,
        };
        files.read(Purpose::Model(self.model), &mut self.pipe).map(Some)
    }

    fn advance(&mut self, bytes: usize) {
        let lines = memchr::memchr_iter(b'\n', &self.pipe.pending[..bytes]).count();
        self.lines = [self.lines[1], self.lines[1] + lines];
        self.pipe.pending.drain(..bytes);
    }

    /// A fault that was placed within the latest batch, placed within the whole input.
    pub fn place(&self, error: Error) -> Error {
        shifted(error, self.lines[0])
    }
}

impl Observations {
    /// A row for each step, as the streams of `model` take them: they see to the lags themselves.
    pub fn rows_for_stream(&self, model: &Hmm) -> Result<Vec<f64>> {
        let (data, kind) = (self.data()?, model.emission().kind());
        let mut values = vec![0.0; data.rows() * data.width()];
        data.read_rows(0, &mut values);
        for (place, name) in (model.emission().width()..).zip(model.form().covariates()) {
            let Some(own) = Covariates::lagged(name) else { continue };
            let mut by_row = Vec::new();
            for Input { table, .. } in &self.inputs {
                by_row.extend_from_slice(&table.numbers(&[table.column(own)?])?);
            }
            let cells = values[place..].iter_mut().step_by(data.width());
            cells.enumerate().for_each(|(step, cell)| *cell = by_row[self.row(step)]);
        }
        let given = kind.without_lags((0..data.width()).collect());
        if given.len() == data.width() {
            return Ok(values);
        }
        Ok(values
            .chunks(data.width())
            .flat_map(|row| given.iter().map(|&place| row[place]))
            .collect())
    }
}

fn shifted(mut error: Error, lines: usize) -> Error {
    if let Error::Invalid { place: Place { line: Some(line), .. }, .. } = &mut error {
        *line += lines;
    }
    error
}

//! The text of a pipe, which a thread of its own waits for.

use std::io::{ErrorKind, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use crate::{Error, Place, Result, Source};

const READ_BYTES: usize = 256 << 10;
/// Lines that have piled up are taken together, up to about this much.
pub(super) const BATCH_BYTES: usize = 1 << 20;

/// The text that has arrived and is not yet answered.
pub(super) struct Pipe {
    pub name: String,
    arrivals: Receiver<std::io::Result<Vec<u8>>>,
    pub pending: Vec<u8>,
    pub ended: bool,
    /// The lines that have been taken.
    pub lines: usize,
}

impl Pipe {
    pub fn new(name: &str, mut reader: impl Read + Send + 'static) -> Result<Self> {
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
        Ok(Self { name: name.to_owned(), arrivals, pending: Vec::new(), ended: false, lines: 0 })
    }

    /// Waits this long for more, and says whether any came.
    pub fn wait(&mut self, limit: Duration) -> Result<bool> {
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
    pub fn gather(&mut self, time: Duration) -> Result<()> {
        let until = Instant::now() + time;
        while self.pending.len() < BATCH_BYTES
            && self.wait(until.saturating_duration_since(Instant::now()))?
        {}
        Ok(())
    }

    /// The length of the whole lines.
    pub fn lines_end(&self) -> usize {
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
        starts.nth(line.checked_sub(self.lines + 1)?)
    }

    /// What `read` makes of as many whole lines as it can, and their length. A faulty line is an
    /// error only once it is the first, so that every line before it gets its answer. `read` is told
    /// whether it has them all.
    pub fn read_lines<T>(
        &self,
        mut read: impl FnMut(Source, bool) -> Result<T>,
    ) -> Result<(T, usize)> {
        let mut end = self.lines_end();
        loop {
            let source = Source::part(&self.name, self.pending[..end].to_vec(), self.lines);
            match read(source, end == self.lines_end()) {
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

    /// Drops the first `bytes`, which have been read.
    pub fn advance(&mut self, bytes: usize) {
        self.lines += memchr::memchr_iter(b'\n', &self.pending[..bytes]).count();
        self.pending.drain(..bytes);
    }

    /// Whether the first row stops inside quotes, whose other lines may be on their way.
    pub fn is_inside_quotes(&self) -> bool {
        let odd = |text: &[u8]| memchr::memchr_iter(b'"', text).count() % 2 == 1;
        let first_line = self.pending.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let open = odd(first_line) && odd(&self.pending[..self.lines_end()]);
        open && !self.ended && self.pending.len() < 2 * BATCH_BYTES
    }

    /// Whether the text can be cut at its line ends: it is not packed, binary or UTF-16.
    pub fn is_plain_text(&self) -> bool {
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

//! A temporary file that many threads read in short runs.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use markovite::{MISSING_CODE, Store};

use crate::{Error, Result};

/// A page for each of a thread's sixteen lanes fits a core's cache, with room to spare.
const PAGE: usize = 16 << 10;
const SLOTS: usize = 40;

/// A temporary file. Unless it is given one, it has no name, and so never outlives the process.
#[derive(Debug)]
pub(crate) struct Spill {
    file: File,
    /// Tells its pages from those of other files.
    id: u64,
    pub len: usize,
    failure: OnceLock<io::Error>,
}

/// The pages that one thread has read last. They need no lock, since the files do not change.
struct Pages {
    files: [u64; SLOTS],
    numbers: [usize; SLOTS],
    used: [u64; SLOTS],
    /// The slot that was wanted after each, last time. Lanes take turns, so it is mostly next again.
    after: [usize; SLOTS],
    latest: usize,
    clock: u64,
    words: Vec<f64>,
}

thread_local! {
    static PAGES: RefCell<Pages> = const {
        RefCell::new(Pages {
            files: [0; SLOTS],
            numbers: [0; SLOTS],
            used: [0; SLOTS],
            after: [0; SLOTS],
            latest: 0,
            clock: 0,
            words: Vec::new(),
        })
    };
}

impl Pages {
    #[inline(always)]
    fn get(&mut self, spill: &Spill, number: usize) -> Option<&[u8]> {
        let mut slot = self.after[self.latest];
        if (self.files[slot], self.numbers[slot]) != (spill.id, number) {
            slot = self.find(spill, number)?;
        }
        self.clock += 1;
        (self.latest, self.used[slot]) = (slot, self.clock);
        Some(&bytemuck::cast_slice(&self.words)[slot * PAGE..][..PAGE])
    }

    fn find(&mut self, spill: &Spill, number: usize) -> Option<usize> {
        let held = (0..SLOTS).find(|&at| self.numbers[at] == number && self.files[at] == spill.id);
        let slot = held.or_else(|| {
            let slot = (0..SLOTS).min_by_key(|&slot| self.used[slot])?;
            self.words.resize(SLOTS * PAGE / 8, 0.0);
            let page = &mut bytemuck::cast_slice_mut(&mut self.words)[slot * PAGE..];
            self.files[slot] = 0;
            let len = PAGE.min(spill.len - number * PAGE);
            spill.note(read_at(&spill.file, number * PAGE, &mut page[..len]))?;
            (self.files[slot], self.numbers[slot]) = (spill.id, number);
            Some(slot)
        })?;
        self.after[self.latest] = slot;
        Some(slot)
    }
}

impl Spill {
    pub fn new() -> Result<Self> {
        Self::in_file(tempfile::tempfile().map_err(refused)?, 0)
    }

    /// `len` zeros in `file`, which is empty.
    pub fn in_file(file: File, len: usize) -> Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        file.set_len(len as u64).map_err(refused)?;
        Ok(Self { file, id: NEXT.fetch_add(1, Relaxed), len, failure: OnceLock::new() })
    }

    pub fn zeroed(len: usize) -> Result<Self> {
        Self::in_file(tempfile::tempfile().map_err(refused)?, len)
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.write(self.len, bytes);
        self.len += bytes.len();
        self.check()
    }

    /// All writing comes before the first [`Self::visit`]. [`Self::check`] reports a failure.
    pub fn write(&self, at: usize, bytes: &[u8]) {
        if self.failure.get().is_none() {
            self.note(write_at(&self.file, at, bytes));
        }
    }

    /// Reads a long run. [`Self::check`] reports a failure.
    pub fn read(&self, at: usize, out: &mut [u8]) {
        self.note(read_at(&self.file, at, out));
    }

    fn note(&self, outcome: io::Result<()>) -> Option<()> {
        outcome.map_err(|error| self.failure.set(error)).ok()
    }

    /// The first failure to read or write, if there has been one.
    pub fn check(&self) -> Result<()> {
        let copy = |error: &io::Error| io::Error::new(error.kind(), error.to_string());
        self.failure.get().map_or(Ok(()), |error| Err(refused(copy(error))))
    }

    /// Has `convert` fill `out` from a short run of values of `size` bytes, from value `from` on.
    #[inline(always)]
    fn visit(
        &self,
        from: usize,
        size: usize,
        out: &mut [f64],
        convert: impl Fn(&[u8], &mut [f64]),
    ) {
        PAGES.with_borrow_mut(|pages| {
            let (mut at, mut rest) = (from * size, out);
            while !rest.is_empty() {
                let Some(page) = pages.get(self, at / PAGE) else {
                    return rest.fill(f64::INFINITY);
                };
                let count = rest.len().min((PAGE - at % PAGE) / size);
                let (now, later) = rest.split_at_mut(count);
                convert(&page[at % PAGE..][..count * size], now);
                (at, rest) = (at + count * size, later);
            }
        });
    }

    #[inline]
    pub fn floats(&self, from: usize, out: &mut [f64]) {
        self.visit(from, 8, out, |bytes, out| bytemuck::cast_slice_mut(out).copy_from_slice(bytes));
    }
}

impl io::Read for Cursor<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = out.len().min(self.0.len - self.1);
        read_at(&self.0.file, self.1, &mut out[..count])?;
        self.1 += count;
        Ok(count)
    }
}

/// A file, and how much of it has been read.
pub(crate) struct Cursor<'a>(pub &'a Spill, pub usize);

/// Observations in a temporary file: doubles, or a byte for each symbol.
#[derive(Debug)]
pub(crate) struct SpilledValues {
    pub spill: Spill,
    pub are_codes: bool,
}

impl Store for SpilledValues {
    fn count(&self) -> usize {
        if self.are_codes { self.spill.len } else { self.spill.len / 8 }
    }

    fn read(&self, from: usize, out: &mut [f64]) {
        static VALUES: [f64; 256] = {
            let (mut values, mut code) = ([f64::NAN; 256], 0);
            while code < MISSING_CODE {
                values[code as usize] = code as f64;
                code += 1;
            }
            values
        };
        match self.are_codes {
            true => self.spill.visit(from, 1, out, |codes, out| {
                out.iter_mut().zip(codes).for_each(|(out, &code)| *out = VALUES[usize::from(code)]);
            }),
            false => self.spill.floats(from, out),
        }
    }
}

fn refused(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::io(format_args!("a temporary file in {} (see TMPDIR)", folder.display()), error)
}

#[cfg(unix)]
fn read_at(file: &File, at: usize, out: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, out, at as u64)
}

#[cfg(unix)]
fn write_at(file: &File, at: usize, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, at as u64)
}

#[cfg(not(unix))]
fn read_at(file: &File, at: usize, out: &mut [u8]) -> io::Result<()> {
    at_offset(file, at, |mut file| io::Read::read_exact(&mut file, out))
}

#[cfg(not(unix))]
fn write_at(file: &File, at: usize, bytes: &[u8]) -> io::Result<()> {
    at_offset(file, at, |mut file| io::Write::write_all(&mut file, bytes))
}

#[cfg(not(unix))]
fn at_offset(
    mut file: &File,
    at: usize,
    work: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    static SEEKING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = SEEKING.lock();
    io::Seek::seek(&mut file, io::SeekFrom::Start(at as u64))?;
    work(file)
}

//! A temporary file that many threads read in short runs.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::positioned::{read_at, write_at};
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
    bytes: Vec<u8>,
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
            bytes: Vec::new(),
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
        Some(&self.bytes[slot * PAGE..][..PAGE])
    }

    fn find(&mut self, spill: &Spill, number: usize) -> Option<usize> {
        let held = (0..SLOTS).find(|&at| self.numbers[at] == number && self.files[at] == spill.id);
        let slot = held.or_else(|| {
            let slot = (0..SLOTS).min_by_key(|&slot| self.used[slot])?;
            self.bytes.resize(SLOTS * PAGE, 0);
            let page = &mut self.bytes[slot * PAGE..];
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
        Self::zeroed(None, 0)
    }

    /// `len` zeros, in `file` if that is given. It must be empty.
    pub fn zeroed(file: Option<File>, len: usize) -> Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let file = file.map_or_else(tempfile::tempfile, Ok).map_err(refused)?;
        file.set_len(len as u64).map_err(refused)?;
        Ok(Self { file, id: NEXT.fetch_add(1, Relaxed), len, failure: OnceLock::new() })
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

    /// Shows `visit` a short run, in one or more parts. Returns false if it could not be read.
    #[inline(always)]
    pub fn visit(
        &self,
        Range { mut start, end }: Range<usize>,
        mut visit: impl FnMut(&[u8]),
    ) -> bool {
        PAGES.with_borrow_mut(|pages| {
            while start < end {
                let Some(page) = pages.get(self, start / PAGE) else { return false };
                let len = (end - start).min(PAGE - start % PAGE);
                visit(&page[start % PAGE..][..len]);
                start += len;
            }
            true
        })
    }

    pub fn into_file(self) -> File {
        self.file
    }
}

fn refused(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::io(format_args!("a temporary file in {} (see TMPDIR)", folder.display()), error)
}

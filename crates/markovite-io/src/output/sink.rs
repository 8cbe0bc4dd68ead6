//! Where output goes: standard output, or a file that appears only when it is whole.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex};

use markovite::Engine;

use super::Csv;
use crate::{AtomicFile, Error, Result};

/// A destination for output.
pub struct Sink {
    path: Option<PathBuf>,
    /// Made at the first write, so that a run that is killed before then leaves nothing behind.
    file: Option<AtomicFile>,
}

impl Sink {
    /// The file at `path`; standard output if there is none, or if it is `-`.
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let path = path.filter(|&path| path != Path::new("-"));
        path.map(AtomicFile::probe).transpose()?;
        Ok(Self { path: path.map(Path::to_owned), file: None })
    }

    /// Appends `bytes`.
    pub fn put(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.put_with(|writer| writer.write_all(bytes.as_ref()))
    }

    /// Appends whatever `write` writes.
    pub fn put_with(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let Some(path) = &self.path else {
            let mut stdout = io::stdout().lock();
            let written = write(&mut stdout).and_then(|()| stdout.flush());
            return written.map_err(|error| Error::io("standard output", error));
        };
        let file = self.file.take().map_or_else(|| AtomicFile::create(path), Ok)?;
        write(self.file.insert(file)).map_err(|error| Error::io(path.display(), error))
    }

    /// Appends `rows` rows, which `fill` builds on the engine's threads.
    pub fn put_rows(
        &mut self,
        engine: Engine,
        rows: usize,
        fill: impl Fn(usize, &mut Csv) + Sync,
    ) -> Result<()> {
        const BLOCK_ROWS: usize = 4096;
        self.put_blocks(engine, rows.div_ceil(BLOCK_ROWS), |block, csv| {
            for row in (block * BLOCK_ROWS..rows).take(BLOCK_ROWS) {
                fill(row, csv);
                csv.end_row();
            }
            Ok(())
        })
    }

    /// Appends blocks in order. Each thread builds one, waits for its turn, and writes it.
    pub(super) fn put_blocks(
        &mut self,
        engine: Engine,
        blocks: usize,
        fill: impl Fn(usize, &mut Csv) -> Result<()> + Sync,
    ) -> Result<()> {
        const HELD: &str = "no worker panics while it holds a lock";
        // The block whose turn it is, or the first error.
        let (turn, changed) = (Mutex::new((self, Ok(0))), Condvar::new());
        let spare = Mutex::new(Vec::<Csv>::new());
        let failed = AtomicBool::new(false);
        engine.for_each((0..blocks).take_while(|_| !failed.load(Relaxed)), |block| {
            let mut csv = spare.lock().expect(HELD).pop().unwrap_or_default();
            csv.bytes.clear();
            let filled = fill(block, &mut csv);
            let early =
                |(_, next): &mut (_, Result<usize>)| next.as_ref().is_ok_and(|&n| n < block);
            let mut guard = changed.wait_while(turn.lock().expect(HELD), early).expect(HELD);
            let (sink, next) = &mut *guard;
            if next.is_ok() {
                *next = filled.and_then(|()| sink.put(&csv.bytes)).map(|()| block + 1);
                failed.store(next.is_err(), Relaxed);
            }
            drop(guard);
            changed.notify_all();
            spare.lock().expect(HELD).push(csv);
        });
        turn.into_inner().expect(HELD).1.map(|_| ())
    }

    /// Puts a file in place. Without this, it vanishes.
    pub fn finish(mut self) -> Result<()> {
        self.put("")?;
        self.file.map_or(Ok(()), AtomicFile::commit)
    }
}

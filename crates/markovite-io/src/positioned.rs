//! Reading and writing at an offset, which several threads may do to one file at once.

use std::fs::File;
use std::io;
use std::sync::Arc;

/// A reader with a position of its own.
pub(crate) struct Cursor {
    pub file: Arc<File>,
    pub at: usize,
}

impl io::Read for Cursor {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = out.len().min(len(&self.file)?.saturating_sub(self.at));
        read_at(&self.file, self.at, &mut out[..count])?;
        self.at += count;
        Ok(count)
    }
}

pub(crate) fn len(file: &File) -> io::Result<usize> {
    Ok(file.metadata()?.len() as usize)
}

#[cfg(unix)]
pub(crate) fn read_at(file: &File, at: usize, out: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, out, at as u64)
}

#[cfg(unix)]
pub(crate) fn write_at(file: &File, at: usize, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, at as u64)
}

#[cfg(not(unix))]
pub(crate) fn read_at(file: &File, at: usize, out: &mut [u8]) -> io::Result<()> {
    at_offset(file, at, |mut file| io::Read::read_exact(&mut file, out))
}

#[cfg(not(unix))]
pub(crate) fn write_at(file: &File, at: usize, bytes: &[u8]) -> io::Result<()> {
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

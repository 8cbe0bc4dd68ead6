//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

/// A file that replaces its destination on [`AtomicFile::commit`], and vanishes if it is dropped
/// before that. A device or a pipe, which cannot be replaced, is written directly.
#[derive(Debug)]
pub struct AtomicFile {
    name: String,
    file: File,
    /// The temporary file and its destination.
    pending: Option<(TempPath, PathBuf)>,
}

impl AtomicFile {
    /// Starts a file that is to be called `path`.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::try_create(path).map_err(|error| Error::io(path.display(), error))
    }

    fn try_create(path: &Path) -> io::Result<Self> {
        let name = path.display().to_string();
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(Self { name, file: File::options().write(true).open(path)?, pending: None });
        }
        // A symbolic link stays one: what it points to is replaced.
        let destination = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = destination.parent().unwrap_or(&destination);
        let temporary = tempfile::Builder::new()
            .prefix(".markovite-")
            .make_in(folder, |path| File::create_new(path))?;
        let (file, temporary) = temporary.into_parts();
        if let Some(metadata) = existing {
            file.set_permissions(metadata.permissions())?;
        }
        Ok(Self { name, file, pending: Some((temporary, destination)) })
    }

    /// Checks that a file can be made at `path`, and leaves nothing there.
    pub fn probe(path: &Path) -> Result<()> {
        // Opening a pipe and closing it again would end its reader.
        let is_stream = fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir());
        if is_stream { Ok(()) } else { Self::create(path).map(drop) }
    }

    /// Puts the file in place.
    pub fn commit(self) -> Result<()> {
        drop(self.file);
        let Some((temporary, destination)) = self.pending else { return Ok(()) };
        temporary.persist(destination).map_err(|failure| Error::io(self.name, failure.error))
    }

    /// Writes `bytes`, waits until the disk has them, and puts the file in place.
    pub fn commit_with(mut self, bytes: &[u8]) -> Result<()> {
        let written = self.file.write_all(bytes);
        let on_disk = || if self.pending.is_some() { self.file.sync_all() } else { Ok(()) };
        written.and_then(|()| on_disk()).map_err(|error| Error::io(&self.name, error))?;
        self.commit()
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

//! Inputs that can be read more than once.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::spill::Spill;
use crate::positioned::{self, Cursor};
use crate::source::{Compression, read_file, read_up_to, unpacked};
use crate::{Buffer, Error, Result, Source};

/// One input.
pub(crate) struct Origin {
    pub name: String,
    content: Content,
}

enum Content {
    File(PathBuf),
    /// A pipe can be read only once.
    Copy(Arc<File>),
}

/// All of the inputs.
pub(crate) enum Opened {
    Held(Vec<Source>),
    Large(Vec<Origin>),
}

/// Reads the inputs whole, if together they `weigh` no more than `room`. Each weighs at least its
/// unpacked bytes.
pub(crate) fn open(
    paths: &[PathBuf],
    stdin: &mut dyn Read,
    mut room: usize,
    weigh: impl Fn(&Source) -> usize,
) -> Result<Opened> {
    let (mut held, mut origins) = (Vec::<(Source, &Path)>::new(), Vec::new());
    let is_pipe = |path: &Path| path == "-" || path.metadata().is_ok_and(|own| !own.is_file());
    let again = |name: String, path: &Path, mut pipe: Box<dyn Read + '_>| {
        let content = if is_pipe(path) {
            Content::Copy(copy(&name, &mut pipe)?)
        } else {
            Content::File(path.into())
        };
        Ok::<_, Error>(Origin { name, content })
    };
    for path in paths {
        let name = if path == "-" { "standard input".into() } else { path.display().to_string() };
        let mut pipe: Box<dyn Read> = match is_pipe(path) {
            true if path == "-" => Box::new(&mut *stdin),
            true => Box::new(File::open(path).map_err(|error| Error::io(&name, error))?),
            false => Box::new(io::empty()),
        };
        let mut head = Buffer::from(Vec::new());
        if origins.is_empty() {
            let bytes = match is_pipe(path) {
                true => Some(read_up_to(&name, &mut pipe, 0, room)?),
                false => read_file(&name, path, room)?,
            };
            match bytes.map(|bytes| Source::within(&name, bytes, room)).transpose()? {
                Some(Ok(source)) => match room.checked_sub(weigh(&source)) {
                    Some(left) => {
                        room = left;
                        held.push((source, path));
                        continue;
                    }
                    None => head = source.bytes,
                },
                Some(Err(bytes)) => head = bytes,
                None => {}
            }
            for (Source { name, bytes, .. }, path) in held.drain(..) {
                origins.push(again(name, path, Box::new(&bytes[..]))?);
            }
        }
        origins.push(again(name, path, Box::new(head[..].chain(pipe)))?);
    }
    Ok(match origins.is_empty() {
        true => Opened::Held(held.into_iter().map(|(source, _)| source).collect()),
        false => Opened::Large(origins),
    })
}

fn copy(name: &str, mut pipe: impl Read) -> Result<Arc<File>> {
    const PIECE: usize = 1 << 20;
    let mut spill = Spill::new()?;
    loop {
        match &read_up_to(name, &mut pipe, PIECE, PIECE)?[..] {
            [] => return Ok(spill.into_file().into()),
            bytes => spill.append(bytes)?,
        }
    }
}

impl Origin {
    pub fn refused(&self, error: io::Error) -> Error {
        Error::io(&self.name, error)
    }

    fn cursor(&self) -> Result<Cursor> {
        let file = match &self.content {
            Content::File(path) => File::open(path).map_err(|error| self.refused(error))?.into(),
            Content::Copy(file) => file.clone(),
        };
        Ok(Cursor { file, at: 0 })
    }

    /// Its unpacked bytes, from the start.
    pub fn reader(&self) -> Result<Box<dyn Read>> {
        unpacked(&self.name, BufReader::with_capacity(128 << 10, self.cursor()?))
    }

    /// Its unpacked bytes, to be read in any order.
    pub fn file(&self) -> Result<Arc<File>> {
        match Compression::of(&read_up_to(&self.name, self.cursor()?, 0, 4)?) {
            Some(_) => copy(&self.name, self.reader()?),
            None => Ok(self.cursor()?.file),
        }
    }

    /// All of it, if it has no more than `room` bytes.
    pub fn whole(&self, room: usize) -> Result<Option<Source>> {
        let bytes = match &self.content {
            Content::File(path) => read_file(&self.name, path, room)?,
            Content::Copy(file) => {
                let len = positioned::len(file).map_err(|error| self.refused(error))?;
                (len <= room)
                    .then(|| read_up_to(&self.name, self.cursor()?, len, room))
                    .transpose()?
            }
        };
        let source = bytes.map(|bytes| Source::within(&self.name, bytes, room)).transpose()?;
        Ok(source.and_then(|source| source.ok()))
    }
}

//! Inputs that can be read more than once.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use super::spill::{Cursor, Spill};
use crate::source::{read_file, read_up_to, unpacked};
use crate::{Buffer, Error, Result, Source};

/// One input.
pub(crate) struct Origin {
    pub name: String,
    content: Content,
}

enum Content {
    File(PathBuf),
    /// A pipe can be read only once.
    Copy(Spill),
}

/// All of the inputs.
pub(crate) enum Opened {
    Held(Vec<Source>),
    Large(Vec<Origin>),
}

/// Reads the inputs whole, if they have no more than `room` bytes together once unpacked.
pub(crate) fn open(paths: &[PathBuf], stdin: &mut dyn Read, mut room: usize) -> Result<Opened> {
    let (mut held, mut origins) = (Vec::<(Source, &Path)>::new(), Vec::new());
    let is_pipe = |path: &Path| path == "-" || path.metadata().is_ok_and(|own| !own.is_file());
    let again = |name: String, path: &Path, mut pipe: Box<dyn Read + '_>| {
        let content =
            if is_pipe(path) { copy(&name, &mut pipe)? } else { Content::File(path.into()) };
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
                Some(Ok(source)) => {
                    room -= source.bytes.len();
                    held.push((source, path));
                    continue;
                }
                Some(Err(bytes)) => head = bytes,
                None => {}
            }
            for (Source { name, bytes }, path) in held.drain(..) {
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

fn copy(name: &str, mut pipe: impl Read) -> Result<Content> {
    const PIECE: usize = 1 << 20;
    let mut spill = Spill::new()?;
    loop {
        match &read_up_to(name, &mut pipe, PIECE, PIECE)?[..] {
            [] => return Ok(Content::Copy(spill)),
            bytes => spill.append(bytes)?,
        }
    }
}

impl Origin {
    /// Its unpacked bytes, from the start.
    pub fn reader(&self) -> Result<Box<dyn Read + '_>> {
        let packed: Box<dyn Read> = match &self.content {
            Content::File(path) => {
                Box::new(File::open(path).map_err(|error| Error::io(&self.name, error))?)
            }
            Content::Copy(spill) => Box::new(Cursor(spill, 0)),
        };
        unpacked(&self.name, BufReader::with_capacity(128 << 10, packed))
    }

    /// All of it, if it has no more than `room` bytes.
    pub fn whole(&self, room: usize) -> Result<Option<Source>> {
        let bytes = match &self.content {
            Content::File(path) => read_file(&self.name, path, room)?,
            Content::Copy(spill) if spill.len > room => None,
            Content::Copy(spill) => {
                Some(read_up_to(&self.name, Cursor(spill, 0), spill.len, room)?)
            }
        };
        let source = bytes.map(|bytes| Source::within(&self.name, bytes, room)).transpose()?;
        Ok(source.and_then(|source| source.ok()))
    }
}

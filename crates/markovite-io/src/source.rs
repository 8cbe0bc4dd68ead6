//! From a path to its bytes: unpacked, and for text, in UTF-8 with plain line ends.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use crate::names::quoted;
use crate::{Buffer, Error, Memory, Place, Result};

const ENCODING_HINT: &str = "name the file's encoding with --encoding, such as \
     --encoding windows-1252 or --encoding utf-16le";

/// The content of one input, or some whole lines of it.
#[derive(Debug)]
pub struct Source {
    pub(crate) name: String,
    pub(crate) bytes: Buffer<u8>,
    /// The lines of the input that come before these.
    pub(crate) earlier_lines: usize,
}

impl Source {
    /// Reads a file, or standard input if `path` is `-`, and unpacks gzip, bgzip and zstd.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (is_piped, room) = (path == Path::new("-"), most_bytes());
        let name = if is_piped { "standard input".into() } else { path.display().to_string() };
        let bytes = match is_piped {
            true => read_up_to(&name, io::stdin().lock(), 0, room)?,
            false => read_file(&name, path, room)?.ok_or_else(|| too_large(&name))?,
        };
        Self::new(&name, bytes)
    }

    /// Bytes that are in memory already; messages call them `name`.
    pub fn new(name: &str, bytes: impl Into<Buffer<u8>>) -> Result<Self> {
        Self::within(name, bytes.into(), most_bytes())?.map_err(|_| too_large(name))
    }

    /// Unpacked bytes that come after `earlier_lines`.
    pub(crate) fn part(name: &str, bytes: impl Into<Buffer<u8>>, earlier_lines: usize) -> Self {
        Self { name: name.to_owned(), bytes: bytes.into(), earlier_lines }
    }

    /// As [`Self::new`], but it gives `bytes` back if they are more than `room`, packed or unpacked.
    pub(crate) fn within(
        name: &str,
        bytes: Buffer<u8>,
        room: usize,
    ) -> Result<std::result::Result<Self, Buffer<u8>>> {
        let plain = (bytes.len() <= room && Compression::of(&bytes).is_some())
            .then(|| read_up_to(name, unpacked(name, &bytes[..])?, 4 * bytes.len(), room))
            .transpose()?;
        Ok(match plain.as_ref().unwrap_or(&bytes).len() <= room {
            true => Ok(Self::part(name, plain.unwrap_or(bytes), 0)),
            false => Err(bytes),
        })
    }

    /// The last extension but for those of compression, in lower case.
    pub(crate) fn extension(&self) -> String {
        let name = self.name.to_lowercase();
        let packing = ["gz", "bgz", "zst", "zstd"];
        name.rsplit('.').find(|part| !packing.contains(part)).unwrap_or_default().to_owned()
    }

    /// Converts to UTF-8 from the encoding that a byte-order mark or else `label` names. Text that
    /// is taken to be UTF-8 is checked later, by [`Source::text`], a piece at a time.
    pub(crate) fn decode(&mut self, label: Option<&str>) -> Result<()> {
        let (encoding, mark) = encoding_of(&self.bytes, label)?;
        if encoding != UTF_8 {
            let text =
                encoding.decode_without_bom_handling_and_without_replacement(&self.bytes[mark..]);
            let text = text.ok_or_else(|| not_text(Place::file(&self.name), encoding))?;
            self.bytes = text.into_owned().into_bytes().into();
        } else if mark > 0 {
            let len = self.bytes.len() - mark;
            self.bytes.copy_within(mark.., 0);
            self.bytes.truncate(len);
        }
        if self.bytes.iter().take(4).any(|&byte| byte == 0) {
            return Err(not_text(self.place(0), UTF_8));
        }
        self.mend_line_ends();
        Ok(())
    }

    /// Old Macs end a line with a lone carriage return.
    fn mend_line_ends(&mut self) {
        let bytes = &mut self.bytes[..];
        let lone =
            |bytes: &[u8], at: usize| bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
        if memchr::memchr_iter(b'\r', &bytes[..bytes.len().min(1 << 16)]).any(|at| lone(bytes, at))
        {
            for at in 0..bytes.len() {
                if lone(bytes, at) {
                    bytes[at] = b'\n';
                }
            }
        }
    }

    /// The text between two offsets that are at line ends.
    pub(crate) fn text(&self, range: std::ops::Range<usize>) -> Result<&str> {
        simdutf8::compat::from_utf8(&self.bytes[range.clone()])
            .map_err(|fault| not_text(self.place(range.start + fault.valid_up_to()), UTF_8))
    }

    /// The offset after the first line end at or after `offset`.
    pub(crate) fn line_end(&self, offset: usize) -> usize {
        let rest = self.bytes.get(offset..).unwrap_or_default();
        memchr::memchr(b'\n', rest).map_or(self.bytes.len(), |at| offset + at + 1)
    }

    /// The line that holds the byte at `offset`.
    pub(crate) fn place(&self, offset: usize) -> Place {
        let above = memchr::memchr_iter(b'\n', &self.bytes[..offset]).count();
        Place::line(&self.name, self.earlier_lines + above + 1)
    }
}

/// The encoding that a byte-order mark or else `label` names, and the length of the mark.
pub(crate) fn encoding_of(head: &[u8], label: Option<&str>) -> Result<(&'static Encoding, usize)> {
    let named = |label: &str| {
        let found = Encoding::for_label_no_replacement;
        let bare = label.replace(['-', '_'], "");
        found(label.as_bytes()).or_else(|| found(bare.as_bytes())).ok_or_else(|| {
            let cause = format!("there is no encoding {}; {ENCODING_HINT}", quoted(label));
            Place::default().error(cause)
        })
    };
    let unmarked = (label.map(named).transpose()?.unwrap_or(UTF_8), 0);
    Ok(Encoding::for_bom(head).unwrap_or(unmarked))
}

pub(crate) fn not_text(place: Place, encoding: &'static Encoding) -> Error {
    place.error(format!("this is not {} text; {ENCODING_HINT}", encoding.name()))
}

/// The most bytes that an input may have if it must be held whole.
pub(crate) fn most_bytes() -> usize {
    Memory::default().bytes() / 2
}

pub(crate) fn too_large(name: &str) -> Error {
    Place::file(name).error(format!("it is too large to hold in {} of memory", Memory::default()))
}

pub(crate) enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }
}

pub(crate) fn unpacked<'a>(
    name: &str,
    mut reader: impl BufRead + 'a,
) -> Result<Box<dyn Read + 'a>> {
    let refused = |error| Error::io(name, error);
    Ok(match Compression::of(reader.fill_buf().map_err(refused)?) {
        Some(Compression::Gzip) => Box::new(flate2::bufread::MultiGzDecoder::new(reader)),
        Some(Compression::Zstd) => Box::new(zstd::Decoder::with_buffer(reader).map_err(refused)?),
        None => Box::new(reader),
    })
}

/// The file's bytes, unless it is known to have more than `room`.
pub(crate) fn read_file(name: &str, path: &Path, room: usize) -> Result<Option<Buffer<u8>>> {
    // From here on, copying a file would take a good part of the time that parsing it does.
    const LARGE_FILE: usize = 16 << 20;
    let refused = |error| Error::io(name, error);
    let file = File::open(path).map_err(refused)?;
    let metadata = file.metadata().map_err(refused)?;
    let size = metadata.len() as usize;
    if size > room {
        return Ok(None);
    }
    let mapped = (metadata.is_file() && size >= LARGE_FILE).then(|| Buffer::map(&file).ok());
    mapped.flatten().map_or_else(|| read_up_to(name, file, size, room), Ok).map(Some)
}

/// Reads to the end, or else one byte more than `most`.
pub(crate) fn read_up_to(
    name: &str,
    mut reader: impl Read,
    expected: usize,
    most: usize,
) -> Result<Buffer<u8>> {
    let room = |size: usize| Buffer::zeroed(size.min(most + 1));
    let (mut bytes, mut filled) = (room(expected + 4096)?, 0);
    loop {
        filled += read_into(name, &mut reader, &mut bytes[filled..])?;
        if filled < bytes.len() || filled > most {
            bytes.truncate(filled);
            return Ok(bytes);
        }
        let mut larger = room(filled.saturating_mul(4))?;
        larger[..filled].copy_from_slice(&bytes);
        bytes = larger;
    }
}

/// Fills `out`, unless the input ends first, and returns the number of bytes.
pub(crate) fn read_into(name: &str, mut reader: impl Read, out: &mut [u8]) -> Result<usize> {
    let mut filled = 0;
    while filled < out.len() {
        match reader.read(&mut out[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(unreadable(name, error)),
        }
    }
    Ok(filled)
}

pub(crate) fn unreadable(name: &str, error: io::Error) -> Error {
    match error.raw_os_error() {
        Some(_) => Error::io(name, error),
        None => Place::file(name)
            .error(format!("the compressed data is damaged or cut short ({error})")),
    }
}

//! From a path to its bytes: unpacked, and for text, in UTF-8 with plain line ends.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use crate::names::quoted;
use crate::{Buffer, Error, Place, Result};

/// The most bytes that one input may have, once unpacked.
pub const MAX_INPUT_BYTES: u64 = 8 << 30;

const ENCODING_HINT: &str = "name the file's encoding with --encoding, such as \
     --encoding windows-1252 or --encoding utf-16le";

/// The whole content of one input.
#[derive(Debug)]
pub struct Source {
    pub(crate) name: String,
    pub(crate) bytes: Buffer<u8>,
}

impl Source {
    /// Reads a file, or standard input if `path` is `-`, and unpacks gzip, bgzip and zstd.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path == Path::new("-") {
            let name = "standard input";
            return Self::new(name, read_to_end(name, io::stdin().lock(), 0)?);
        }
        let name = path.display().to_string();
        let bytes = read_file(&name, path)?;
        Self::new(&name, bytes)
    }

    /// Bytes that are in memory already; messages call them `name`.
    pub fn new(name: &str, bytes: impl Into<Buffer<u8>>) -> Result<Self> {
        let bytes = bytes.into();
        let bytes = match &bytes[..] {
            packed @ [0x1f, 0x8b, ..] => {
                read_to_end(name, flate2::bufread::MultiGzDecoder::new(packed), 4 * packed.len())?
            }
            packed @ ([0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..]) => {
                let decoder = zstd::Decoder::with_buffer(packed).map_err(|e| Error::io(name, e))?;
                read_to_end(name, decoder, 4 * packed.len())?
            }
            _ => bytes,
        };
        Ok(Self { name: name.to_owned(), bytes })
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
        let named = |label: &str| {
            let found = Encoding::for_label_no_replacement;
            let bare = label.replace(['-', '_'], "");
            found(label.as_bytes()).or_else(|| found(bare.as_bytes())).ok_or_else(|| {
                let cause = format!("there is no encoding {}; {ENCODING_HINT}", quoted(label));
                Place::default().error(cause)
            })
        };
        let unmarked = (label.map(named).transpose()?.unwrap_or(UTF_8), 0);
        let (encoding, mark) = Encoding::for_bom(&self.bytes).unwrap_or(unmarked);
        if encoding != UTF_8 {
            let text =
                encoding.decode_without_bom_handling_and_without_replacement(&self.bytes[mark..]);
            let cause = format!("this is not {} text; {ENCODING_HINT}", encoding.name());
            let text = text.ok_or_else(|| Place::file(&self.name).error(cause))?;
            self.bytes = text.into_owned().into_bytes().into();
        } else if mark > 0 {
            let len = self.bytes.len() - mark;
            self.bytes.copy_within(mark.., 0);
            self.bytes.truncate(len);
        }
        if self.bytes.iter().take(4).any(|&byte| byte == 0) {
            let cause = format!("this is not UTF-8 text; {ENCODING_HINT}");
            return Err(Place::line(&self.name, 1).error(cause));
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
        simdutf8::compat::from_utf8(&self.bytes[range.clone()]).map_err(|fault| {
            let cause = format!("this is not UTF-8 text; {ENCODING_HINT}");
            self.place(range.start + fault.valid_up_to()).error(cause)
        })
    }

    /// The offset after the first line end at or after `offset`.
    pub(crate) fn line_end(&self, offset: usize) -> usize {
        let rest = self.bytes.get(offset..).unwrap_or_default();
        memchr::memchr(b'\n', rest).map_or(self.bytes.len(), |at| offset + at + 1)
    }

    /// The line that holds the byte at `offset`.
    pub(crate) fn place(&self, offset: usize) -> Place {
        Place::line(&self.name, 1 + memchr::memchr_iter(b'\n', &self.bytes[..offset]).count())
    }
}

pub(crate) fn too_large(name: &str) -> Error {
    Place::file(name).error(format!("it is larger than the limit of {} GiB", MAX_INPUT_BYTES >> 30))
}

fn read_file(name: &str, path: &Path) -> Result<Buffer<u8>> {
    // From here on, copying a file would take a good part of the time that parsing it does.
    const LARGE_FILE: usize = 16 << 20;
    let refused = |error| Error::io(name, error);
    let file = File::open(path).map_err(refused)?;
    let metadata = file.metadata().map_err(refused)?;
    if metadata.len() > MAX_INPUT_BYTES {
        return Err(too_large(name));
    }
    let size = metadata.len() as usize;
    let mapped = (metadata.is_file() && size >= LARGE_FILE).then(|| Buffer::map(&file).ok());
    mapped.flatten().map_or_else(|| read_to_end(name, file, size), Ok)
}

fn read_to_end(name: &str, mut reader: impl Read, expected: usize) -> Result<Buffer<u8>> {
    let room = |size: usize| Buffer::zeroed((size as u64).min(MAX_INPUT_BYTES + 1) as usize);
    let (mut bytes, mut filled) = (room(expected + 4096)?, 0);
    loop {
        if filled as u64 > MAX_INPUT_BYTES {
            return Err(too_large(name));
        }
        if filled == bytes.len() {
            let mut larger = room(filled.saturating_mul(4))?;
            larger[..filled].copy_from_slice(&bytes);
            bytes = larger;
        }
        match reader.read(&mut bytes[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.raw_os_error().is_some() => return Err(Error::io(name, error)),
            Err(error) => {
                let cause = format!("the compressed data is damaged or cut short ({error})");
                return Err(Place::file(name).error(cause));
            }
        }
    }
    bytes.truncate(filled);
    Ok(bytes)
}

//! What the Parquet library reads from, and how its panics are kept from the user.

use std::cell::Cell;
use std::fs::File;
use std::io::{BufReader, Read};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};

use bytes::{Buf, Bytes};
use parquet::errors::{ParquetError, Result as Outcome};
use parquet::file::reader::{ChunkReader, Length};

use crate::Buffer;
use crate::positioned::{self, Cursor, read_at};

/// The library's own reader of a `File` moves one position, which threads cannot share.
pub(crate) enum Storage {
    Held(Bytes),
    File(Arc<File>),
}

struct Owner(Buffer<u8>);

impl AsRef<[u8]> for Owner {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Storage {
    pub(super) fn held(bytes: Buffer<u8>) -> Self {
        Self::Held(Bytes::from_owner(Owner(bytes)))
    }
}

impl Length for Storage {
    fn len(&self) -> u64 {
        match self {
            Self::Held(bytes) => bytes.len() as u64,
            Self::File(file) => positioned::len(file).unwrap_or(0) as u64,
        }
    }
}

impl ChunkReader for Storage {
    type T = Box<dyn Read>;

    fn get_read(&self, start: u64) -> Outcome<Self::T> {
        Ok(match self {
            Self::Held(bytes) => Box::new(bytes.slice(start as usize..).reader()),
            Self::File(file) => {
                Box::new(BufReader::new(Cursor { file: file.clone(), at: start as usize }))
            }
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Outcome<Bytes> {
        match self {
            _ if start.saturating_add(length as u64) > self.len() => {
                Err(ParquetError::EOF("it is cut short".into()))
            }
            Self::Held(bytes) => bytes.get_bytes(start, length),
            Self::File(file) => {
                let mut bytes = vec![0; length];
                read_at(file, start as usize, &mut bytes)?;
                Ok(bytes.into())
            }
        }
    }
}

/// The library panics on some damaged files. That becomes an error, and prints nothing.
pub(super) fn guarded<T>(read: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    thread_local!(static GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                usual(info);
            }
        }));
    });
    GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    GUARDED.set(false);
    outcome.unwrap_or_else(|_| Err(ParquetError::General("the file is damaged".into())))
}

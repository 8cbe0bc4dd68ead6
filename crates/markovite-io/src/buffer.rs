//! Large arrays on huge pages.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::{Place, Result};

/// From this size on, faulting in small pages costs more than the work that fills them.
const LARGE_BYTES: usize = 2 << 20;

/// An array of numbers that starts as zeros and is cheap to fill, however large it is.
#[derive(Debug)]
pub struct Buffer<T> {
    store: Store<T>,
    len: usize,
}

#[derive(Debug)]
enum Store<T> {
    Heap(Vec<T>),
    Mapped(MmapMut),
}

impl<T: Pod> Buffer<T> {
    /// `len` zeros, or an error if they do not fit in memory.
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        if bytes < LARGE_BYTES {
            return Ok(vec![T::zeroed(); len].into());
        }
        // A whole number of huge pages, which the system then aligns.
        let map = MmapMut::map_anon(bytes.saturating_add(LARGE_BYTES) / LARGE_BYTES * LARGE_BYTES)
            .map_err(|_| Place::default().error(format!("{bytes} bytes do not fit in memory")))?;
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
        Ok(Self { store: Store::Mapped(map), len })
    }

    /// Keeps the first `len` values.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

impl Buffer<u8> {
    /// A private copy of `file` that shares the system's cache until it is written to.
    #[allow(unsafe_code)]
    pub(crate) fn map(file: &std::fs::File) -> std::io::Result<Self> {
        // SAFETY: the mapping is sound while no other process rewrites or shortens the file. That
        // cannot be enforced, so it is a stated condition on large inputs. Appending is harmless,
        // and we never write to an input.
        let map = unsafe { memmap2::MmapOptions::new().map_copy(file) }?;
        Ok(Self { len: map.len(), store: Store::Mapped(map) })
    }
}

impl<T> From<Vec<T>> for Buffer<T> {
    fn from(values: Vec<T>) -> Self {
        Self { len: values.len(), store: Store::Heap(values) }
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.store {
            Store::Heap(values) => &values[..self.len],
            Store::Mapped(map) => bytemuck::cast_slice(&map[..self.len * size_of::<T>()]),
        }
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.store {
            Store::Heap(values) => &mut values[..self.len],
            Store::Mapped(map) => bytemuck::cast_slice_mut(&mut map[..self.len * size_of::<T>()]),
        }
    }
}

//! Where an answer's rows go.

use std::marker::PhantomData;

use super::lanes::Extent;

#[cfg(not(target_pointer_width = "64"))]
compile_error!("the kernels keep indices in the lanes of doubles, and so need a 64-bit target");

/// A caller's array of 8-byte words, of which each thread writes its own rows.
pub struct Output<'a> {
    words: *mut f64,
    len: usize,
    borrowed: PhantomData<&'a mut [f64]>,
    /// What takes each stretch of words and its place, if there is no array.
    receiver: Option<Receiver<'a>>,
    pub(crate) inner: bool,
    pub(crate) last_rows: bool,
}

type Receiver<'a> = &'a (dyn Fn(usize, &[f64]) + Sync);

#[allow(unsafe_code)]
// SAFETY: the array is borrowed exclusively, and is reached only through `part`.
unsafe impl Sync for Output<'_> {}

impl<'a> Output<'a> {
    pub fn new<T: bytemuck::Pod>(array: &'a mut [T]) -> Self {
        let words: &mut [f64] = bytemuck::cast_slice_mut(array);
        let (len, words) = (words.len(), words.as_mut_ptr());
        Self { words, len, borrowed: PhantomData, receiver: None, inner: false, last_rows: false }
    }

    pub fn to(receiver: Receiver<'a>) -> Self {
        Self { receiver: Some(receiver), ..Self::new::<f64>(&mut []) }
    }

    /// Takes a column for each inner state, not for each of the user's.
    pub fn of_inner_states(self) -> Self {
        Self { inner: true, ..self }
    }

    /// Takes only the last row of each sequence's table.
    pub fn of_last_rows(self) -> Self {
        Self { last_rows: true, ..self }
    }

    pub(crate) fn is_array(&self) -> bool {
        self.receiver.is_none()
    }

    /// Writes words that are the caller's own: see [`Self::part`].
    #[inline(always)]
    pub(crate) fn put(&self, start: usize, words: &[f64]) {
        match self.receiver {
            Some(receiver) => receiver(start, words),
            None => self.part(start, words.len()).copy_from_slice(words),
        }
    }

    pub(crate) fn extent(&self, width: usize) -> Extent {
        Extent(self.words.addr(), if self.len > 0 && !self.last_rows { 8 * width } else { 0 })
    }

    /// Only for the sink, which passes rows that are its own: a plan gives each row of the data to
    /// one lane of one task at a time, and each part is dropped before the next one of that lane is
    /// taken.
    #[allow(unsafe_code, clippy::mut_from_ref)]
    #[inline(always)]
    pub(crate) fn part(&self, start: usize, len: usize) -> &mut [f64] {
        assert!(start <= self.len && len <= self.len - start);
        // SAFETY: the range is inside the array, and no other live part overlaps it (see above).
        unsafe { std::slice::from_raw_parts_mut(self.words.add(start), len) }
    }
}

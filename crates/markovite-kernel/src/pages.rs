//! Large arrays. Touching a fresh small page costs more than the work on it, so they ask for huge ones.

/// Two huge pages, so that at least one lies wholly inside.
const LEAST_BYTES: usize = 4 << 20;

/// `len` zeros, unless there is no memory for them.
pub fn try_zeros<T: bytemuck::Zeroable>(len: usize) -> Option<Vec<T>> {
    let mut array = bytemuck::allocation::try_zeroed_vec(len).ok()?;
    prefer_huge_pages(&mut array);
    Some(array)
}

/// `len` zeros.
pub fn zeros<T: bytemuck::Zeroable>(len: usize) -> Vec<T> {
    let mut array = bytemuck::allocation::zeroed_vec(len);
    prefer_huge_pages(&mut array);
    array
}

/// Asks that the room which `array` has be backed by huge pages, if it is large.
#[allow(unsafe_code)]
pub fn prefer_huge_pages<T>(array: &mut Vec<T>) {
    let bytes = array.capacity() * size_of::<T>();
    if bytes >= LEAST_BYTES {
        #[cfg(target_os = "linux")]
        {
            // A multiple of every size of small page.
            const ALIGNMENT: usize = 1 << 16;
            let first = array.as_mut_ptr().cast::<u8>();
            let skipped = first.align_offset(ALIGNMENT);
            let len = (bytes - skipped) / ALIGNMENT * ALIGNMENT;
            // SAFETY: the range is inside the allocation, and this advice changes no contents.
            unsafe { libc::madvise(first.add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
        }
    }
}

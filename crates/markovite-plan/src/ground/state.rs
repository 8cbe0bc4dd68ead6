//! States as sets of bits in 64-bit words.

/// A state in which none of `count` facts holds. It has at least one word.
pub fn empty(count: usize) -> Vec<u64> {
    vec![0; count.div_ceil(64).max(1)]
}

/// Whether `fact` holds.
#[inline]
pub fn contains(state: &[u64], fact: u32) -> bool {
    state[fact as usize / 64] >> (fact % 64) & 1 == 1
}

/// Makes `fact` true.
#[inline]
pub fn insert(state: &mut [u64], fact: u32) {
    state[fact as usize / 64] |= 1 << (fact % 64);
}

/// Makes `fact` false.
#[inline]
pub fn remove(state: &mut [u64], fact: u32) {
    state[fact as usize / 64] &= !(1 << (fact % 64));
}

/// The facts that hold, in ascending order.
#[inline]
pub fn facts(state: &[u64]) -> impl Iterator<Item = u32> {
    state.iter().zip((0..).step_by(64)).flat_map(|(&word, base)| {
        let nonzero = |word: u64| (word != 0).then_some(word);
        std::iter::successors(nonzero(word), move |word| nonzero(word & (word - 1)))
            .map(move |word| base + word.trailing_zeros())
    })
}

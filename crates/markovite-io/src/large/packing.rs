//! Small numbers, several to a byte: filling the system's cache is most of what a file costs.

use std::ops::Range;

use super::spill::Spill;

/// A multiple of every number of digits that a byte may hold.
pub(super) const WHOLE_BYTES: usize = 120;

/// How digits share a byte: as those of a number in some radix, the first the least.
#[derive(Debug, Clone)]
pub(crate) struct Packing {
    pub radix: usize,
    pub per_byte: usize,
    /// The digits of each byte.
    pub digits: Box<[[u8; 8]; 256]>,
}

impl Packing {
    /// The tightest for digits below `count`, which is at most 256.
    pub fn of(count: usize) -> Self {
        let choices = [(2usize, 8), (3, 5), (4, 4), (6, 3), (16, 2)];
        let (radix, per_byte) = choices.into_iter().find(|own| count <= own.0).unwrap_or((256, 1));
        let digits =
            |byte: usize| std::array::from_fn(|at| (byte / radix.pow(at as u32) % radix) as u8);
        Self { radix, per_byte, digits: Box::new(std::array::from_fn(digits)) }
    }

    /// The bytes of `digits`, of which the last may be only partly used.
    pub fn pack(&self, digits: &[u8]) -> Vec<u8> {
        let each = self.per_byte;
        if each == 1 {
            return digits.into();
        }
        // One product adds up the digits of a word, each times its power, in its byte `each - 1`.
        let powers = (0..each).fold(0u64, |sum, at| sum << 8 | (self.radix as u64).pow(at as u32));
        let pack = |first: usize| {
            let padded = || std::array::from_fn(|at| digits.get(first + at).copied().unwrap_or(0));
            let word =
                u64::from_le_bytes(digits[first..].first_chunk().map_or_else(padded, |w| *w));
            (word.wrapping_mul(powers) >> (8 * each - 8)) as u8
        };
        (0..digits.len().div_ceil(each)).map(|byte| pack(byte * each)).collect()
    }

    /// The digits at these places in `spill`. [`Spill::check`] reports a failure.
    pub fn read(&self, spill: &Spill, places: Range<usize>) -> Vec<u8> {
        let (each, first) = (self.per_byte, places.start / self.per_byte);
        let mut bytes = vec![0; places.end.div_ceil(each) - first];
        spill.read(first, &mut bytes);
        if each == 1 {
            return bytes;
        }
        let mut digits = vec![0; bytes.len() * each + 8];
        for (at, &byte) in bytes.iter().enumerate() {
            digits[at * each..][..8].copy_from_slice(&self.digits[usize::from(byte)]);
        }
        digits.drain(..places.start % each);
        digits.truncate(places.len());
        digits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_stretch_comes_back() {
        for count in [1, 2, 3, 4, 5, 6, 7, 16, 17, 256] {
            let digit = |at: usize| if at < 16 { count - 1 } else { at * at / 7 % count };
            let digits: Vec<_> = (0..61).map(|at| digit(at) as u8).collect();
            let (packing, mut spill) = (Packing::of(count), Spill::new().unwrap());
            spill.append(&packing.pack(&digits)).unwrap();
            for places in (0..61).flat_map(|first| [first..first + 1, first..61]) {
                assert_eq!(packing.read(&spill, places.clone()), digits[places], "{count}");
            }
        }
    }
}

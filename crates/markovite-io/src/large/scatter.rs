//! Short writes from many threads, in any order, gathered into pages.

use std::fs::File;
use std::sync::Mutex;

use super::packing::{Packing, WHOLE_BYTES};
use super::spill::Spill;
use crate::Result;

const PAGE: usize = 256 * WHOLE_BYTES;
const WAYS: usize = 4;
/// With so many for its sixteen lanes, more than [`WAYS`] pages in use hardly ever share a set.
const SETS_A_THREAD: usize = 64;
const HELD: &str = "no worker panics while it holds a lock";

struct Page {
    number: usize,
    bytes: Vec<u8>,
}

/// Each set has a cache line to itself, and keeps its pages in the order of their last use.
#[derive(Default)]
#[repr(align(64))]
struct Set {
    pages: Vec<Page>,
    /// A bit for each of its pages that has been written out. The others hold only zeros.
    written: Vec<u64>,
}

/// A set-associative cache in front of a file, with a lock for each set.
pub(crate) struct Scatter {
    spill: Spill,
    /// How the bytes shrink on their way to the file.
    packing: Packing,
    len: usize,
    sets: Vec<Mutex<Set>>,
}

impl Scatter {
    /// `len` zeros, in `file` if that is given.
    pub fn new(file: Option<File>, len: usize, packing: Packing, threads: usize) -> Result<Self> {
        let spill = Spill::zeroed(file, len.div_ceil(packing.per_byte))?;
        let count = (SETS_A_THREAD * threads).next_power_of_two();
        Ok(Self { spill, packing, len, sets: (0..count).map(|_| Mutex::default()).collect() })
    }

    /// Has `fill` write `len` bytes from `at` on. It gets each part, and where that is among them.
    #[inline]
    pub fn put(&self, at: usize, len: usize, fill: impl Fn(usize, &mut [u8])) {
        let mut done = 0;
        while done < len {
            let (number, within) = ((at + done) / PAGE, (at + done) % PAGE);
            // Lanes are evenly spaced, so each turn through the sets starts somewhere else.
            let shift = self.turn(number).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
            let mut set = self.sets[(number + shift) & (self.sets.len() - 1)].lock().expect(HELD);
            if set.pages.first().is_none_or(|page| page.number != number) {
                self.bring_to_front(&mut set, number);
            }
            let count = (len - done).min(PAGE - within);
            fill(done, &mut set.pages[0].bytes[within..][..count]);
            done += count;
        }
    }

    /// A page's index among those of its set.
    #[inline]
    fn turn(&self, number: usize) -> usize {
        number >> self.sets.len().trailing_zeros()
    }

    fn bring_to_front(&self, Set { pages, written }: &mut Set, number: usize) {
        if let Some(at) = pages.iter().position(|page| page.number == number) {
            return pages[..=at].rotate_right(1);
        }
        let mut bytes = Vec::new();
        if let Some(oldest) = (pages.len() == WAYS).then(|| pages.pop()).flatten() {
            self.write(&oldest);
            let turn = self.turn(oldest.number);
            written.resize(written.len().max(turn / 64 + 1), 0);
            written[turn / 64] |= 1 << (turn % 64);
            bytes = oldest.bytes;
            bytes.clear();
        }
        let (places, turn) = (number * PAGE..self.len.min((number + 1) * PAGE), self.turn(number));
        bytes.resize(places.len(), 0);
        if written.get(turn / 64).is_some_and(|bits| bits >> (turn % 64) & 1 == 1) {
            bytes = self.packing.read(&self.spill, places);
        }
        pages.insert(0, Page { number, bytes });
    }

    fn write(&self, Page { number, bytes }: &Page) {
        match self.packing.per_byte {
            1 => self.spill.write(number * PAGE, bytes),
            each => self.spill.write(number * PAGE / each, &self.packing.pack(bytes)),
        }
    }

    pub fn finish(self) -> Result<(Spill, Packing)> {
        for set in &self.sets {
            set.lock().expect(HELD).pages.iter().for_each(|page| self.write(page));
        }
        self.spill.check().map(|()| (self.spill, self.packing))
    }
}

//! A priority queue of atoms for Dijkstra-like passes, fast for small keys.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::relaxation::NONE;

const BUCKETS: usize = 64 * 64;

/// Small keys go to linked buckets, found through two levels of bits; large ones to a heap.
pub(super) struct AtomQueue {
    heads: Box<[u32; BUCKETS]>,
    /// An atom, and the next link in its bucket.
    links: Vec<(u32, u32)>,
    occupied: [u64; 64],
    occupied_words: u64,
    large: BinaryHeap<Reverse<(u32, u32)>>,
}

impl AtomQueue {
    pub fn new() -> Self {
        Self {
            heads: Box::new([NONE; BUCKETS]),
            links: Vec::new(),
            occupied: [0; 64],
            occupied_words: 0,
            large: BinaryHeap::new(),
        }
    }

    pub fn clear(&mut self) {
        self.large.clear();
        while self.occupied_words != 0 {
            self.empty_bucket(self.first_bucket());
        }
        self.links.clear();
    }

    #[inline]
    pub fn push(&mut self, key: u32, atom: u32) {
        let bucket = key as usize;
        if bucket >= BUCKETS {
            return self.large.push(Reverse((key, atom)));
        }
        let next = std::mem::replace(&mut self.heads[bucket], self.links.len() as u32);
        self.links.push((atom, next));
        self.occupied[bucket / 64] |= 1 << (bucket % 64);
        self.occupied_words |= 1 << (bucket / 64);
    }

    /// The least key and its atom.
    #[inline]
    pub fn pop(&mut self) -> Option<(u32, u32)> {
        if self.occupied_words == 0 {
            return self.large.pop().map(|entry| entry.0);
        }
        let bucket = self.first_bucket();
        let (atom, next) = self.links[self.heads[bucket] as usize];
        self.heads[bucket] = next;
        if next == NONE {
            self.empty_bucket(bucket);
        }
        Some((bucket as u32, atom))
    }

    #[inline]
    fn first_bucket(&self) -> usize {
        let word = self.occupied_words.trailing_zeros() as usize % 64;
        word * 64 + self.occupied[word].trailing_zeros() as usize % 64
    }

    #[inline]
    fn empty_bucket(&mut self, bucket: usize) {
        self.heads[bucket] = NONE;
        self.occupied[bucket / 64] &= !(1 << (bucket % 64));
        self.occupied_words &= !(u64::from(self.occupied[bucket / 64] == 0) << (bucket / 64));
    }
}

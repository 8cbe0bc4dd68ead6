//! Many short lists in one allocation, and a set of them that numbers each distinct list.

use std::hash::{BuildHasher, Hash};
use std::ops::Index;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;

/// A list of lists, stored end to end.
#[derive(Debug, Clone)]
pub(crate) struct Lists<T = u32> {
    bounds: Vec<usize>,
    items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self {
            bounds: vec![0],
            items: Vec::new(),
        }
    }
}

impl<T> Lists<T> {
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.bounds[..]) + size_of_val(&self.items[..])
    }

    /// Appends a list and returns its number.
    pub fn push(&mut self, list: impl IntoIterator<Item = T>) -> u32 {
        self.items.extend(list);
        self.bounds.push(self.items.len());
        (self.len() - 1) as u32
    }
}

impl Lists {
    /// For each number below `count`, the lists that hold it.
    pub fn transpose(&self, count: usize) -> Self {
        let mut bounds = vec![0; count + 1];
        self.items
            .iter()
            .for_each(|&item| bounds[item as usize + 1] += 1);
        (0..count).for_each(|item| bounds[item + 1] += bounds[item]);
        let mut free = bounds.clone();
        let mut items = vec![0; self.items.len()];
        for list in 0..self.len() as u32 {
            for &item in &self[list] {
                items[free[item as usize]] = list;
                free[item as usize] += 1;
            }
        }
        Self { bounds, items }
    }
}

impl<T> Index<u32> for Lists<T> {
    type Output = [T];

    #[inline]
    fn index(&self, list: u32) -> &[T] {
        let list = list as usize;
        &self.items[self.bounds[list]..self.bounds[list + 1]]
    }
}

/// Numbers distinct tuples in the order in which they are first seen.
#[derive(Debug, Clone, Default)]
pub(crate) struct TupleSet<T = u32> {
    tuples: Lists<T>,
    table: HashTable<u32>,
}

impl<T: Copy + Eq + Hash> TupleSet<T> {
    pub fn len(&self) -> usize {
        self.tuples.len()
    }

    pub fn bytes(&self) -> usize {
        self.tuples.bytes() + self.table.allocation_size()
    }

    pub fn find(&self, tuple: &[T]) -> Option<u32> {
        self.table
            .find(FxBuildHasher.hash_one(tuple), |&id| {
                &self.tuples[id] == tuple
            })
            .copied()
    }

    /// Returns the tuple's number, and whether it is new.
    pub fn insert(&mut self, tuple: &[T]) -> (u32, bool) {
        let tuples = &mut self.tuples;
        let entry = self.table.entry(
            FxBuildHasher.hash_one(tuple),
            |&id| &tuples[id] == tuple,
            |&id| FxBuildHasher.hash_one(&tuples[id]),
        );
        match entry {
            Entry::Occupied(entry) => (*entry.get(), false),
            Entry::Vacant(entry) => (
                *entry.insert(tuples.push(tuple.iter().copied())).get(),
                true,
            ),
        }
    }
}

impl<T> Index<u32> for TupleSet<T> {
    type Output = [T];

    #[inline]
    fn index(&self, id: u32) -> &[T] {
        &self.tuples[id]
    }
}

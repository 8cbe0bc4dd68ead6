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
        Self { bounds: vec![0], items: Vec::new() }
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

impl<T: Copy + Default> Lists<T> {
    /// Makes `count` lists, and deals each item to the one that it names, keeping their order.
    pub fn grouped(count: usize, items: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut bounds = vec![0; count + 1];
        items.clone().for_each(|(list, _)| bounds[list as usize + 1] += 1);
        (0..count).for_each(|list| bounds[list + 1] += bounds[list]);
        let mut free = bounds.clone();
        let mut dealt = vec![T::default(); bounds[count]];
        items.for_each(|(list, item)| {
            dealt[free[list as usize]] = item;
            free[list as usize] += 1;
        });
        Self { bounds, items: dealt }
    }

    /// Every item, with the number of its list.
    pub fn numbered_items(&self) -> impl Iterator<Item = (u32, T)> + Clone {
        (0..self.len() as u32).flat_map(|list| self[list].iter().map(move |&item| (list, item)))
    }
}

impl Lists {
    /// For each number below `count`, the lists that hold it.
    pub fn transpose(&self, count: usize) -> Self {
        Self::grouped(count, self.numbered_items().map(|(list, item)| (item, list)))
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
pub struct TupleSet<T = u32> {
    tuples: Lists<T>,
    table: HashTable<u32>,
}

impl<T: Copy + Eq + Hash> TupleSet<T> {
    /// The number of tuples.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.tuples.len()
    }

    /// The memory in use.
    pub fn bytes(&self) -> usize {
        self.tuples.bytes() + self.table.allocation_size()
    }

    pub(crate) fn into_lists(self) -> Lists<T> {
        self.tuples
    }

    /// The tuple's number, if it has one.
    pub fn find(&self, tuple: &[T]) -> Option<u32> {
        self.table.find(FxBuildHasher.hash_one(tuple), |&id| &self.tuples[id] == tuple).copied()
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
            Entry::Vacant(entry) => (*entry.insert(tuples.push(tuple.iter().copied())).get(), true),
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

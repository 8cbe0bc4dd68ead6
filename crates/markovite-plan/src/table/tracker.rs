//! The highest true kernel of a table, kept up to date as facts change.

use rustc_hash::FxHashMap;

use super::TriangleTable;
use crate::{Claim, Fact, World};

/// The kernels in a block, which is summed again only if one of its counts has changed.
const BLOCK: usize = 64;

/// A false literal rules out a run of kernels. So each kernel holds how many more false literals
/// it has than the one above, and a kernel is true where those sum to 0 from the top.
#[derive(Debug, Clone)]
pub(crate) struct KernelTracker {
    /// For each fact: the value that an entry needs, its column and its last kernel.
    runs: FxHashMap<Fact, Vec<(bool, usize, usize)>>,
    /// From "kernel 0", which nothing rules out.
    changes: Vec<i32>,
    /// For each block, unless it has changed: its sum, and the least of its sums from its top.
    blocks: Vec<Option<(i32, i32)>>,
}

impl KernelTracker {
    pub fn new(table: &TriangleTable, world: &World) -> Self {
        let changes = vec![0; table.steps.len() + 2];
        let blocks = vec![None; changes.len().div_ceil(BLOCK)];
        let mut tracker = Self { runs: FxHashMap::default(), changes, blocks };
        for entry in table.entries.iter().filter(|entry| !entry.marks.is_empty()) {
            let (Claim { fact, value }, last) = (&entry.claim, *entry.kernels().end());
            tracker.runs.entry(fact.clone()).or_default().push((*value, entry.column, last));
            if !world.satisfies(&entry.claim) {
                tracker.changes[last] += 1;
                tracker.changes[entry.column] -= 1;
            }
        }
        tracker
    }

    /// Learns that `claim`, which was false, is now true.
    pub fn note(&mut self, claim: &Claim) {
        for &(needed, column, last) in self.runs.get(&claim.fact).into_iter().flatten() {
            let change = if needed == claim.value { -1 } else { 1 };
            for (kernel, change) in [(last, change), (column, -change)] {
                self.changes[kernel] += change;
                self.blocks[kernel / BLOCK] = None;
            }
        }
    }

    pub fn highest(&mut self) -> Option<usize> {
        let mut falsehoods = 0;
        let blocks = self.changes.chunks(BLOCK).zip(&mut self.blocks).enumerate();
        for (index, (changes, block)) in blocks.rev() {
            let add =
                |(sum, least): (i32, i32), change: &i32| (sum + change, least.min(sum + change));
            let (sum, least) =
                *block.get_or_insert_with(|| changes.iter().rfold((0, i32::MAX), add));
            if falsehoods + least == 0 {
                let is_true = |change: &i32| {
                    falsehoods += change;
                    falsehoods == 0
                };
                return Some(index * BLOCK + changes.iter().rposition(is_true)?).filter(|&k| k > 0);
            }
            falsehoods += sum;
        }
        None
    }
}

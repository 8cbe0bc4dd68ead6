//! Which sequence each run of rows belongs to, from batch to batch.

use super::Run;
use crate::names::composed;
use crate::observations::Gap;
use crate::observations::keys::Keys;
use crate::table::labels::LabelsBuilder;
use crate::table::running_totals;

/// What a sequence takes beside its name, here, in the kernels and in the output.
const SEQUENCE_BYTES: usize = 128;
/// What a run takes, here and while the values or the segments are put in order.
const RUN_BYTES: usize = 64;

/// A *group* is what the keys call one sequence. Gaps may cut it into several.
#[derive(Default)]
pub(super) struct Ledger {
    /// For each batch. Until the end, each starts where it does in its own sequence.
    runs: Vec<Vec<Run>>,
    lengths: Vec<usize>,
    /// Each sequence's group, by the first sequence of that.
    groups: Vec<usize>,
    keys: Keys,
    /// The latest file's name, if there are several; its groups by their keys; and their ends.
    file: Option<String>,
    known: LabelsBuilder,
    ends: Vec<End>,
    /// The memory that all of this takes.
    pub bytes: usize,
}

/// A group's latest sequence, and its latest time.
#[derive(Clone, Copy)]
struct End {
    sequence: usize,
    time: f64,
}

/// The sequences of one batch.
pub(super) struct Entries<'a> {
    pub lengths: Vec<usize>,
    pub keys: Keys,
    /// Where records follow one another, whatever their names: whether the first has begun before.
    pub goes_on: Option<bool>,
    /// The gap that ends a sequence, and each one's first and last time.
    pub times: Option<(Gap, &'a [[f64; 2]])>,
}

/// All sequences, in the order that they have in memory.
pub(super) struct Closed {
    pub runs: Vec<Vec<Run>>,
    pub sequence_starts: Vec<usize>,
    pub keys: Keys,
}

impl Ledger {
    pub fn begin_file(&mut self, name: Option<&str>) {
        (self.file, self.known, self.ends) = (name.map(Into::into), Default::default(), Vec::new());
    }

    pub fn sequences(&self) -> usize {
        self.lengths.len()
    }

    /// The batch's runs; or else the index of one that begins before its group's latest time.
    pub fn add(
        &mut self,
        Entries { lengths, mut keys, goes_on, times }: Entries,
    ) -> Result<&[Run], usize> {
        if self.runs.is_empty() {
            let headings = self.file.iter().map(|_| "file").chain(keys.iter().map(|key| &*key.0));
            self.keys = headings.map(|heading| (heading.to_owned(), Vec::new())).collect();
        }
        let (mut runs, mut joined) = (Vec::with_capacity(lengths.len()), String::new());
        for (index, len) in lengths.into_iter().enumerate() {
            let group = match goes_on {
                Some(goes_on) => self.ends.len() - usize::from(goes_on && index == 0),
                None => {
                    joined.clear();
                    keys.iter()
                        .for_each(|(_, texts)| joined.extend([&*composed(&texts[index]), "\0"]));
                    self.known.code(&joined) as usize
                }
            };
            let (end, next) = (self.ends.get(group).copied(), self.lengths.len());
            let [first, time] = times.map_or([0.0; 2], |(_, spans)| spans[index]);
            let sequence = match end {
                Some(end) if first < end.time => return Err(index),
                Some(end) if times.is_none_or(|(gap, _)| !gap.is_exceeded(end.time, first)) => {
                    end.sequence
                }
                _ => {
                    let own = keys.iter_mut().map(|(_, texts)| std::mem::take(&mut texts[index]));
                    self.open(end.map_or(next, |end| self.groups[end.sequence]), own);
                    next
                }
            };
            self.ends.resize(self.ends.len().max(group + 1), End { sequence, time });
            self.ends[group] = End { sequence, time };
            runs.push(Run { sequence, start: self.lengths[sequence], len });
            self.lengths[sequence] += len;
        }
        self.bytes += RUN_BYTES * runs.len();
        self.runs.push(runs);
        Ok(&self.runs[self.runs.len() - 1])
    }

    fn open(&mut self, group: usize, keys: impl Iterator<Item = String>) {
        let mut texts = self.file.iter().cloned().chain(keys);
        for (_, column) in &mut self.keys {
            let text = texts.next().unwrap_or_default();
            self.bytes += 2 * (32 + text.len());
            column.push(text);
        }
        self.lengths.push(0);
        self.groups.push(group);
        self.bytes += SEQUENCE_BYTES;
    }

    pub fn close(self) -> Closed {
        let Self { mut runs, lengths, groups, mut keys, .. } = self;
        let mut order: Vec<_> = (0..lengths.len()).collect();
        order.sort_by_key(|&sequence| groups[sequence]);
        let mut numbers = groups;
        order.iter().enumerate().for_each(|(number, &sequence)| numbers[sequence] = number);
        for (_, texts) in &mut keys {
            *texts = order.iter().map(|&sequence| std::mem::take(&mut texts[sequence])).collect();
        }
        let sequence_starts = running_totals(order.iter().map(|&sequence| lengths[sequence]));
        for run in runs.iter_mut().flatten() {
            run.sequence = numbers[run.sequence];
            run.start += sequence_starts[run.sequence];
        }
        Closed { runs, sequence_starts, keys }
    }
}

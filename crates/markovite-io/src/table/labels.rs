//! A column of text, held as its distinct values and an index for each row.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// A column of text.
#[derive(Debug, Clone, Default)]
pub struct Labels {
    /// The distinct values, in the order in which they first appear.
    pub names: Vec<String>,
    /// For each row, the index of its value in `names`.
    pub codes: Vec<u32>,
}

impl Labels {
    /// The text of one row.
    #[inline]
    pub fn get(&self, row: usize) -> &str {
        &self.names[self.codes[row] as usize]
    }
}

/// All of a text of up to 16 bytes, and else its hash: most texts are found by this alone.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Print {
    words: [u64; 2],
    len: usize,
}

impl Print {
    const WHOLE: usize = 16;

    #[inline(always)]
    fn of(text: &[u8], hasher: &RandomState) -> Self {
        // The two ends cover it, and may overlap.
        let words = match (
            text.first_chunk().zip(text.last_chunk()),
            text.first_chunk().zip(text.last_chunk()),
        ) {
            _ if text.len() > Self::WHOLE => [hasher.hash_one(text), 0],
            (Some((&first, &last)), _) => [first, last].map(u64::from_ne_bytes),
            (_, Some((&first, &last))) => [first, last].map(|own| u32::from_ne_bytes(own).into()),
            _ => [text.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0],
        };
        Self { words, len: text.len() }
    }

    #[inline(always)]
    fn hash(self, hasher: &RandomState) -> u64 {
        hasher.hash_one((self.words[0], self.words[1].wrapping_add(self.len as u64)))
    }
}

/// Collects [`Labels`] a row at a time.
#[derive(Default)]
pub(crate) struct LabelsBuilder {
    /// The distinct values end to end, and the end of each.
    text: String,
    ends: Vec<usize>,
    index: HashTable<(Print, u32)>,
    hasher: RandomState,
    /// One more than the index of each ASCII character that is known.
    letters: Vec<u32>,
    codes: Vec<u32>,
}

impl LabelsBuilder {
    #[inline]
    pub fn push(&mut self, text: &str) {
        let code = self.code(text);
        self.codes.push(code);
    }

    /// Adds a row whose value has this [`Self::code`].
    #[inline]
    pub fn push_code(&mut self, code: u32) {
        self.codes.push(code);
    }

    /// Adds a row for each character of ASCII `text`.
    pub fn push_letters(&mut self, text: &str) {
        self.letters.resize(256, 0);
        self.codes.reserve(text.len());
        for (at, letter) in text.bytes().map(usize::from).enumerate() {
            if self.letters[letter] == 0 {
                self.letters[letter] = self.code(&text[at..=at]) + 1;
            }
            self.codes.push(self.letters[letter] - 1);
        }
    }

    /// Adds a row, unless `bytes` are not UTF-8.
    #[inline]
    pub fn push_if_text(&mut self, bytes: &[u8]) {
        let code = self.find(bytes).or_else(|| Some(self.insert(str::from_utf8(bytes).ok()?)));
        self.codes.extend(code);
    }

    /// The rows of all `parts`, end to end.
    pub fn joined<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Labels {
        let mut all = Self::with_capacity(parts.clone().map(Self::len).sum());
        for part in parts {
            let codes: Vec<_> = (0..part.ends.len()).map(|at| all.code(part.name(at))).collect();
            all.codes.extend(part.codes.iter().map(|&code| codes[code as usize]));
        }
        all.finish()
    }

    pub fn with_capacity(rows: usize) -> Self {
        Self { codes: Vec::with_capacity(rows), ..Self::default() }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// The number of distinct values.
    pub fn distinct(&self) -> usize {
        self.ends.len()
    }

    pub fn finish(self) -> Labels {
        let names = (0..self.ends.len()).map(|at| self.name(at).to_owned()).collect();
        Labels { names, codes: self.codes }
    }

    #[inline]
    fn name(&self, at: usize) -> &str {
        &self.text[at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]]
    }

    /// The index of `text` among the distinct values, which it joins if it is new.
    #[inline]
    pub fn code(&mut self, text: &str) -> u32 {
        self.find(text.as_bytes()).unwrap_or_else(|| self.insert(text))
    }

    #[inline]
    fn find(&self, text: &[u8]) -> Option<u32> {
        let print = Print::of(text, &self.hasher);
        let is_same = |&(own, code): &(Print, u32)| {
            own == print
                && (text.len() <= Print::WHOLE || self.name(code as usize).as_bytes() == text)
        };
        self.index.find(print.hash(&self.hasher), is_same).map(|&(_, code)| code)
    }

    #[inline(never)]
    fn insert(&mut self, text: &str) -> u32 {
        let (print, code) = (Print::of(text.as_bytes(), &self.hasher), self.ends.len() as u32);
        self.text.push_str(text);
        self.ends.push(self.text.len());
        let hash = |(print, _): &(Print, u32)| print.hash(&self.hasher);
        self.index.insert_unique(hash(&(print, code)), (print, code), hash);
        code
    }
}

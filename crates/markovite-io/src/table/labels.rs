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

/// Collects [`Labels`] a row at a time.
#[derive(Default)]
pub(crate) struct LabelsBuilder {
    /// The distinct values end to end, where a search stays in the cache, and the end of each.
    text: String,
    ends: Vec<usize>,
    /// Each one's index, and its hash, which spares most comparisons and all hashing anew.
    index: HashTable<(u32, u32)>,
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

    /// Adds the rows of another.
    pub fn extend(&mut self, more: &Self) {
        let codes: Vec<_> = (0..more.ends.len()).map(|at| self.code(more.name(at))).collect();
        self.codes.extend(more.codes.iter().map(|&code| codes[code as usize]));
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
        let (hash, spread) =
            (self.hasher.hash_one(text) as u32, |hash| u64::from(hash) * 0x1_0000_0001);
        let is_same = |&(code, own): &(u32, u32)| own == hash && self.name(code as usize) == text;
        if let Some(&(code, _)) = self.index.find(spread(hash), is_same) {
            return code;
        }
        let code = self.ends.len() as u32;
        self.text.push_str(text);
        self.ends.push(self.text.len());
        self.index.insert_unique(spread(hash), (code, hash), |&(_, hash)| spread(hash));
        code
    }
}

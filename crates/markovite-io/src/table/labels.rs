//! A column of text, held as its distinct values and an index for each row.

use foldhash::HashMap;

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
    labels: Labels,
    index: HashMap<String, u32>,
}

impl LabelsBuilder {
    #[inline]
    pub fn push(&mut self, text: &str) {
        let code = self.code(text);
        self.labels.codes.push(code);
    }

    pub fn extend(&mut self, more: &Labels) {
        let codes: Vec<_> = more.names.iter().map(|name| self.code(name)).collect();
        self.labels.codes.extend(more.codes.iter().map(|&code| codes[code as usize]));
    }

    pub fn len(&self) -> usize {
        self.labels.codes.len()
    }

    pub fn finish(self) -> Labels {
        self.labels
    }

    #[inline]
    fn code(&mut self, text: &str) -> u32 {
        self.index.get(text).copied().unwrap_or_else(|| {
            let code = self.labels.names.len() as u32;
            self.labels.names.push(text.to_owned());
            self.index.insert(text.to_owned(), code);
            code
        })
    }
}

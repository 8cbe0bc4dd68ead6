//! CSV in which text stays text.

use crate::table::number::is_number;

/// Rows of CSV, built a cell at a time.
#[derive(Debug, Default)]
pub struct Csv {
    /// Each cell is followed by a comma, which [`Csv::end_row`] turns into a line end.
    pub(super) bytes: Vec<u8>,
}

/// Whether a spreadsheet would evaluate `text`. A lone sign, as for a strand, is left alone.
#[inline]
pub(super) fn is_formula(text: &str) -> bool {
    match text.trim_ascii_start().as_bytes() {
        [b'=' | b'@', _, ..] => true,
        [b'+' | b'-', rest @ ..] => {
            !rest.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.') && !is_number(text)
        }
        _ => false,
    }
}

impl Csv {
    /// Adds text: in quotes if it needs them, and after an apostrophe if it looks like a formula.
    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        let special = |byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t');
        if text.bytes().any(special) {
            let apostrophe = if is_formula(text) { "'" } else { "" };
            self.raw(format!("\"{apostrophe}{}\"", text.replace('"', "\"\"")).as_bytes())
        } else {
            self.bare_text(text)
        }
    }

    /// Adds text that is known to need no quotes.
    #[inline]
    pub(super) fn bare_text(&mut self, text: &str) -> &mut Self {
        if is_formula(text) {
            self.bytes.push(b'\'');
        }
        self.raw(text.as_bytes())
    }

    /// Adds each of `texts`.
    pub fn texts(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        texts.into_iter().fold(self, |csv, text| csv.text(text.as_ref()))
    }

    /// Adds a number in the fewest digits that read back exactly. NaN is an empty cell.
    #[inline]
    pub fn number(&mut self, value: f64) -> &mut Self {
        let whole = value as i64;
        if whole as f64 == value && value.abs() < 1e15 {
            self.integer(whole)
        } else if value.is_nan() {
            self.raw(b"")
        } else {
            self.raw(zmij::Buffer::new().format(value).as_bytes())
        }
    }

    /// Adds each of `values`.
    #[inline]
    pub fn numbers(&mut self, values: &[f64]) -> &mut Self {
        values.iter().fold(self, |csv, &value| csv.number(value))
    }

    /// Adds a whole number.
    #[inline]
    pub fn integer(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.raw(itoa::Buffer::new().format(value).as_bytes())
    }

    /// Adds the cells of another unfinished row: quicker than adding the same text many times.
    #[inline]
    pub fn cells(&mut self, cells: &Self) -> &mut Self {
        self.bytes.extend_from_slice(&cells.bytes);
        self
    }

    /// Each of `texts` as a cell, for [`Csv::cells`].
    pub fn prepare(texts: &[String]) -> Vec<Self> {
        texts.iter().map(|text| std::mem::take(Self::default().text(text))).collect()
    }

    /// Ends the row.
    #[inline]
    pub fn end_row(&mut self) {
        if let Some(last) = self.bytes.last_mut() {
            *last = b'\n';
        }
    }

    /// The text so far.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline]
    pub(super) fn raw(&mut self, cell: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(cell);
        self.bytes.push(b',');
        self
    }
}

//! Splitting delimited text into rows and fields, without copying it.

/// What separates the fields of a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delimiter {
    /// One ASCII character.
    Byte(u8),
    /// Any run of spaces and tabs.
    Blanks,
    /// Nothing: a line is one field.
    None,
}

/// A cursor over the rows of a text.
///
/// Unlike in strict CSV, blanks around a field are dropped, also outside its quotes, and a quote
/// inside a field that does not start with one is an ordinary character.
pub(crate) struct Fields<'a> {
    text: &'a str,
    delimiter: Delimiter,
    /// Where the current row starts, and where the next does.
    pub start: usize,
    pub next: usize,
    /// A span that starts past the end of `text` is in `unescaped`.
    spans: Vec<(usize, usize)>,
    unescaped: String,
    /// Whether any field of the current row is in quotes.
    pub quoted: bool,
}

/// A field opens with a quote that is not closed where a field can end.
#[derive(Debug)]
pub(crate) struct OpenQuote;

impl<'a> Fields<'a> {
    pub fn new(text: &'a str, delimiter: Delimiter) -> Self {
        let (spans, unescaped) = Default::default();
        Self { text, delimiter, start: 0, next: 0, spans, unescaped, quoted: false }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &str {
        let (from, to) = self.spans[index];
        match from.checked_sub(self.text.len() + 1) {
            None => &self.text[from..to],
            Some(at) => &self.unescaped[at..at + to - from],
        }
    }

    /// Whether the fields from `index` on are all empty.
    #[inline]
    pub fn empty_from(&self, index: usize) -> bool {
        self.spans[index..].iter().all(|(from, to)| from == to)
    }

    /// Moves to the next row that holds anything. A lone `""` is a row with an empty field.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool, OpenQuote> {
        while self.next < self.text.len() {
            self.split_row()?;
            if !self.empty_from(0) || (self.quoted && self.len() == 1) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline(always)]
    fn split_row(&mut self) -> Result<(), OpenQuote> {
        let bytes = self.text.as_bytes();
        let (separator, blanks) = match self.delimiter {
            Delimiter::Byte(byte) => (byte, false),
            Delimiter::Blanks => (b'\n', true),
            Delimiter::None => (b'\n', false),
        };
        let padding = |byte: u8| matches!(byte, b' ' | b'\t' | b'\r') && byte != separator;
        let skip_padding = |mut at: usize| {
            while bytes.get(at).is_some_and(|&byte| padding(byte)) {
                at += 1;
            }
            at
        };
        self.spans.clear();
        self.unescaped.clear();
        (self.start, self.quoted) = (self.next, false);
        let mut at = self.next;
        loop {
            at = skip_padding(at);
            if bytes.get(at) == Some(&b'"') {
                let close = closing_quote(bytes, at).ok_or(OpenQuote)?;
                self.push_quoted(at + 1, close);
                at = skip_padding(close + 1);
                if !blanks && bytes.get(at).is_some_and(|&byte| byte != separator && byte != b'\n')
                {
                    return Err(OpenQuote);
                }
            } else {
                let from = at;
                at = if blanks { find_blank(bytes, at) } else { find_end(bytes, at, separator) };
                let mut to = at;
                while to > from && padding(bytes[to - 1]) {
                    to -= 1;
                }
                self.spans.push((from, to));
                at = if blanks { skip_padding(at) } else { at };
            }
            if bytes.get(at).is_none_or(|&byte| byte == b'\n') {
                self.next = at + 1;
                return Ok(());
            }
            at += usize::from(!blanks);
        }
    }

    #[inline(never)]
    fn push_quoted(&mut self, from: usize, to: usize) {
        self.quoted = true;
        let inside = self.text[from..to].trim_ascii_start();
        let (from, inside) = (to - inside.len(), inside.trim_ascii_end());
        if find_end(self.text.as_bytes(), from, b'"') < to && inside.contains('"') {
            let offset = self.text.len() + 1;
            let from = offset + self.unescaped.len();
            self.unescaped += &inside.replace("\"\"", "\"");
            self.spans.push((from, offset + self.unescaped.len()));
        } else {
            self.spans.push((from, from + inside.len()));
        }
    }
}

/// The quote that closes the one at `open`.
#[inline]
pub(crate) fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut at = open + 1;
    loop {
        at = next_quote(bytes, at)?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

#[inline]
pub(crate) fn next_quote(bytes: &[u8], from: usize) -> Option<usize> {
    let at = find_end(bytes, from, b'"');
    if *bytes.get(at)? == b'"' {
        Some(at)
    } else {
        memchr::memchr(b'"', &bytes[at..]).map(|found| at + found)
    }
}

fn find_blank(bytes: &[u8], from: usize) -> usize {
    let blank = |byte: &u8| matches!(byte, b' ' | b'\t' | b'\n');
    bytes[from..].iter().position(blank).map_or(bytes.len(), |at| from + at)
}

/// The next separator or line end. Fields are too short to repay a call to `memchr`, so this looks
/// at eight bytes at a time: subtracting 1 from each sets the top bit of the first that is zero.
#[inline(always)]
fn find_end(bytes: &[u8], mut at: usize, separator: u8) -> usize {
    const ONES: u64 = u64::MAX / 255;
    while let Some(word) = bytes[at..].first_chunk::<8>() {
        let equal_to = |byte: u8| {
            let difference = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference & (ONES << 7)
        };
        let found = equal_to(separator) | equal_to(b'\n');
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + bytes[at..].iter().take_while(|&&byte| byte != separator && byte != b'\n').count()
}

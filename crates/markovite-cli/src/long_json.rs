//! A JSON object whose last value is an array that may not fit in memory.

use markovite_io::Sink;
use serde::Serialize;

use crate::failure::Result;

/// The array is handed to the output in parts of about this size.
const PART_BYTES: usize = 1 << 16;

pub struct LongObject {
    sink: Sink,
    text: Vec<u8>,
    is_empty: bool,
}

impl LongObject {
    /// `head` has the keys, at least one, that come before that of the array, which is `name`.
    pub fn new(sink: Sink, head: &impl Serialize, name: &str) -> Result<Self> {
        let mut text = serde_json::to_vec(head)?;
        text.pop();
        text.extend(format!(",\"{name}\":[").bytes());
        Ok(Self { sink, text, is_empty: true })
    }

    pub fn extend(&mut self, items: impl Iterator<Item: Serialize>) -> markovite_io::Result<()> {
        for item in items {
            if !std::mem::take(&mut self.is_empty) {
                self.text.push(b',');
            }
            serde_json::to_writer(&mut self.text, &item).expect("numbers can be written to memory");
            if self.text.len() >= PART_BYTES {
                self.sink.put(&self.text)?;
                self.text.clear();
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.text.extend(b"]}\n");
        self.sink.put(self.text)?;
        Ok(self.sink.finish()?)
    }
}

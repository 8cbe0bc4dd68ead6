//! Rows of the input that wait for their answers.

use std::collections::VecDeque;

use markovite::Engine;

use super::steps::{Copier, header};
use super::{Csv, Sink};
use crate::{Observations, Result, parallel};

/// Marks the end of a row. No UTF-8 text holds this byte.
const END: u8 = 0xff;

/// The rows of a stream, as [`super::write_steps`] would begin them, in a queue.
pub struct HeldRows {
    engine: Engine,
    /// The names of the answers' columns, until the header has been written.
    added: Option<Vec<String>>,
    text: Vec<u8>,
    /// Where each row starts in the text, then where the last ends.
    starts: VecDeque<usize>,
}

impl HeldRows {
    /// An empty queue, whose rows will get the columns `added`.
    pub fn new(added: Vec<String>, engine: Engine) -> Self {
        Self { engine, added: Some(added), text: Vec::new(), starts: [0].into() }
    }

    /// Takes in the rows of a batch. The first batch writes the header.
    pub fn hold(&mut self, sink: &mut Sink, batch: &Observations) -> Result<()> {
        if let Some(added) = self.added.take() {
            sink.put(header(batch, &added).as_bytes())?;
        }
        let written = self.starts[0];
        if 2 * written >= self.text.len() {
            self.text.drain(..written);
            self.starts.iter_mut().for_each(|start| *start -= written);
        }
        let mark = |_, csv: &mut Csv| {
            csv.raw(&[END]);
        };
        Copier::new(&batch.inputs).copy_all(batch, 0, mark, |engine, blocks, copy| {
            let block = |block| {
                let mut csv = Csv::default();
                copy(block, &mut csv).map(|()| csv.bytes)
            };
            for bytes in parallel::try_map(engine, 0..blocks, block)? {
                let first = self.text.len();
                self.starts.extend(memchr::memchr_iter(END, &bytes).map(|end| first + end + 2));
                self.text.extend(bytes);
            }
            Ok(())
        })
    }

    /// Writes the oldest `count` rows, each with the cells that `fill` builds for it.
    pub fn write(
        &mut self,
        sink: &mut Sink,
        count: usize,
        fill: impl Fn(usize, &mut Csv) + Sync,
    ) -> Result<()> {
        sink.put_rows(self.engine, count, |row, csv| {
            csv.bytes.extend_from_slice(&self.text[self.starts[row]..self.starts[row + 1] - 2]);
            fill(row, csv);
        })?;
        self.starts.drain(..count);
        Ok(())
    }
}

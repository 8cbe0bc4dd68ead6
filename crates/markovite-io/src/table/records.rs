//! Sequences that a format marks itself, such as the records of a FASTA file.

use std::sync::OnceLock;

/// Among many records, the search for a row starts from a note on every so many.
const NOTED_ROWS: usize = 256;

/// Named runs of rows.
#[derive(Debug, Default)]
pub(crate) struct Records {
    pub names: Vec<String>,
    /// The row after each record's last.
    pub ends: Vec<usize>,
    /// The rows of the first record that are in earlier parts of the file.
    pub skipped: usize,
    /// The record that holds every [`NOTED_ROWS`]th row.
    holders: OnceLock<Vec<usize>>,
}

impl Records {
    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        self.ends.iter().zip([0].iter().chain(&self.ends)).map(|(end, start)| end - start)
    }

    /// The record that holds `row`, and the position within it.
    pub(super) fn locate(&self, row: usize) -> (usize, usize) {
        let holder = |row: usize| self.ends.partition_point(|&end| end <= row);
        let noted = || {
            (0..self.ends[self.ends.len() - 1] + NOTED_ROWS)
                .step_by(NOTED_ROWS)
                .map(holder)
                .collect()
        };
        let record = match self.ends.len() {
            ..32 => holder(row),
            _ => {
                let near = &self.holders.get_or_init(noted)[row / NOTED_ROWS..];
                near[0] + self.ends[near[0]..near[1]].partition_point(|&end| end <= row)
            }
        };
        (record, record.checked_sub(1).map_or(self.skipped + row, |before| row - self.ends[before]))
    }
}

/// The record that a reader is in. It outlasts one part of a file.
#[derive(Debug, Default)]
pub(crate) struct OpenRecord {
    /// Without a name, it is called by its number.
    pub name: String,
    /// Its rows in earlier parts.
    rows: usize,
    /// The records before it.
    earlier: usize,
}

impl OpenRecord {
    /// Ends it before row `end` of this part. One that has no rows is left out.
    pub fn close(&mut self, records: &mut Records, end: usize) {
        let name = std::mem::take(&mut self.name);
        self.add(records, name, end);
        self.earlier += usize::from(std::mem::take(&mut self.rows) > 0);
    }

    /// The records of a part that has `rows` rows. The last may go on in the next part.
    pub fn pause(&mut self, mut records: Records, rows: usize) -> Records {
        self.add(&mut records, self.name.clone(), rows);
        records
    }

    fn add(&mut self, records: &mut Records, name: String, end: usize) {
        let rows = end - records.ends.last().copied().unwrap_or(0);
        if rows > 0 {
            if records.ends.is_empty() {
                records.skipped = self.rows;
            }
            records.names.push(if name.is_empty() { (self.earlier + 1).to_string() } else { name });
            records.ends.push(end);
            self.rows += rows;
        }
    }
}

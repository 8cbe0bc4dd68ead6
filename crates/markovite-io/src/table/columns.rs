//! A table held as typed columns, for the formats that are not delimited text.

use std::sync::Arc;

use super::{Cell, Labels};
use crate::{Buffer, Place};

/// Named runs of rows, such as the records of a FASTA file.
#[derive(Debug, Default)]
pub(crate) struct Records {
    pub names: Vec<String>,
    /// The row after each record's last.
    pub ends: Vec<usize>,
    /// The rows of the first record that are in earlier parts of the file.
    pub skipped: usize,
}

impl Records {
    /// Ends a record before row `end`. One that has no rows is left out.
    pub fn close(&mut self, name: impl FnOnce(usize) -> String, end: usize) {
        if end > self.ends.last().copied().unwrap_or(0) {
            self.names.push(name(self.names.len() + 1));
            self.ends.push(end);
        }
    }

    /// The record that holds `row`, and the position within it.
    fn locate(&self, row: usize) -> (usize, usize) {
        let record = self.ends.partition_point(|&end| end <= row);
        (record, record.checked_sub(1).map_or(self.skipped + row, |before| row - self.ends[before]))
    }
}

/// What the ticks of a column of times are, with the nanoseconds in each.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Clock {
    Date,
    Moment { nanoseconds: u32, utc: bool },
    TimeOfDay { nanoseconds: u32 },
}

impl Clock {
    /// The time as ISO 8601 writes it, or the bare ticks if it is beyond the calendar.
    pub fn text(self, ticks: i64) -> String {
        let tick = match self {
            Self::Date => 86_400_000_000_000,
            Self::Moment { nanoseconds, .. } | Self::TimeOfDay { nanoseconds } => {
                nanoseconds.into()
            }
        };
        let nanoseconds: i128 = i128::from(ticks) * tick;
        let seconds = i64::try_from(nanoseconds / 1_000_000_000).unwrap_or(i64::MAX);
        let Ok(moment) = jiff::Timestamp::new(seconds, (nanoseconds % 1_000_000_000) as i32) else {
            return ticks.to_string();
        };
        let civil = jiff::tz::Offset::UTC.to_datetime(moment);
        match self {
            Self::Date => civil.date().to_string(),
            Self::Moment { utc: true, .. } => moment.to_string(),
            Self::Moment { .. } => civil.to_string(),
            Self::TimeOfDay { .. } => civil.time().to_string(),
        }
    }
}

pub(crate) enum Column {
    Numbers(Vec<f64>),
    /// Whole numbers, which may be identifiers too long for a float.
    Integers(Vec<Option<i64>>),
    /// Ticks since 1970, or since midnight.
    Times(Vec<Option<i64>>, Clock),
    Labels(Labels),
    /// One ASCII character a row.
    Letters(Buffer<u8>),
    RecordName(Arc<Records>),
    /// The position within the record, from 1.
    Position(Arc<Records>),
}

impl Column {
    #[inline]
    pub fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Numbers(values) => Cell::Number(values[row]),
            Self::Integers(values) => values[row].map_or(Cell::Text(""), Cell::Integer),
            Self::Times(ticks, clock) => {
                ticks[row].map_or(Cell::Text(""), |t| Cell::Time(t, *clock))
            }
            Self::Labels(labels) => Cell::Text(labels.get(row)),
            Self::Letters(letters) => {
                Cell::Text(str::from_utf8(&letters[row..=row]).unwrap_or("?"))
            }
            Self::RecordName(records) => Cell::Text(&records.names[records.locate(row).0]),
            Self::Position(records) => Cell::Integer(records.locate(row).1 as i64 + 1),
        }
    }
}

/// Which line of a text each row came from, as stretches of lines that hold equally many rows.
#[derive(Debug, Default)]
pub(crate) struct LineMap {
    /// The first row, its line, and the rows on each line.
    stretches: Vec<(usize, usize, usize)>,
}

impl LineMap {
    /// Notes that `count` rows, from `row` on, are on `line`.
    pub fn push(&mut self, row: usize, line: usize, count: usize) {
        let continues =
            |&(first, top, width): &_| width == count && row - first == (line - top) * width;
        if count > 0 && !self.stretches.last().is_some_and(continues) {
            self.stretches.push((row, line, count));
        }
    }

    /// The place of `row`; where a line has several rows, the column is the position among them.
    pub fn place(&self, file: &str, row: usize) -> Place {
        match self.stretches[..self.stretches.partition_point(|s| s.0 <= row)].last() {
            None => Place { row: Some(row + 1), ..Place::file(file) },
            Some(&(first, top, width)) => Place {
                column: (width > 1).then(|| ((row - first) % width + 1).to_string()),
                ..Place::line(file, top + (row - first) / width)
            },
        }
    }
}

pub(crate) struct Columns {
    pub rows: usize,
    pub columns: Vec<Column>,
    pub lines: LineMap,
}

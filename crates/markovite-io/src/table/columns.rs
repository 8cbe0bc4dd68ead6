//! A table held as typed columns, for the formats that are not delimited text.

use std::ops::Range;
use std::sync::Arc;

use super::records::Records;
use super::{Cell, Labels};
use crate::formats::npy::Strided;
use crate::{Buffer, Place};

/// What the ticks of a column of times are, with the nanoseconds in each.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Clock {
    Date,
    Moment { nanoseconds: u32, utc: bool },
    TimeOfDay { nanoseconds: u32 },
}

impl Clock {
    /// The moment after so many ticks, unless it is beyond the calendar.
    #[inline]
    pub fn moment(self, ticks: i64) -> Option<jiff::Timestamp> {
        let (seconds, rest) = match self {
            Self::Date => (ticks.checked_mul(86_400)?, 0),
            Self::Moment { nanoseconds, .. } | Self::TimeOfDay { nanoseconds } => {
                let each_second = i64::from(1_000_000_000 / nanoseconds);
                (ticks / each_second, ticks % each_second * i64::from(nanoseconds))
            }
        };
        jiff::Timestamp::new(seconds, rest as i32).ok()
    }

    /// The time as ISO 8601 writes it, or else the bare ticks.
    pub fn text(self, ticks: i64) -> String {
        let Some(moment) = self.moment(ticks) else { return ticks.to_string() };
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
    /// Numbers that stay where an array has them.
    Strided(Strided),
    /// One ASCII character a row.
    Letters(Buffer<u8>),
    RecordName(Arc<Records>),
    /// The position within the record, from 1.
    Position(Arc<Records>),
}

impl Column {
    /// If it holds only numbers, writes some `rows` to every `stride`th place of `out`.
    pub fn copy_numbers(&self, rows: Range<usize>, out: &mut [f64], stride: usize) -> bool {
        match self {
            Self::Numbers(values) if stride == 1 => out.copy_from_slice(&values[rows]),
            Self::Numbers(values) => {
                out.iter_mut()
                    .step_by(stride)
                    .zip(&values[rows])
                    .for_each(|(out, &value)| *out = value);
            }
            Self::Integers(values) => {
                let numbers = values[rows].iter().map(|own| own.map_or(f64::NAN, |own| own as f64));
                out.iter_mut().step_by(stride).zip(numbers).for_each(|(out, value)| *out = value);
            }
            Self::Strided(values) => values.copy(rows, out, stride),
            _ => return false,
        }
        true
    }

    #[inline]
    pub fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Numbers(values) => Cell::Number(values[row]),
            Self::Integers(values) => values[row].map_or(Cell::Text(""), Cell::Integer),
            Self::Times(ticks, clock) => {
                ticks[row].map_or(Cell::Text(""), |t| Cell::Time(t, *clock))
            }
            Self::Labels(labels) => Cell::Text(labels.get(row)),
            Self::Strided(values) => values.cell(row),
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
    /// The rows in earlier parts of the file: all of them if it has no lines, and else those on
    /// the line that was cut.
    earlier_rows: usize,
    cut_line: usize,
}

impl LineMap {
    /// For a part of a file that has no lines.
    pub fn after_rows(earlier_rows: usize) -> Self {
        Self { earlier_rows, ..Self::default() }
    }

    /// For a part of a text, whose first `line` has had so many rows already.
    pub fn within_line(line: usize, earlier_rows: usize) -> Self {
        Self { earlier_rows, cut_line: line, ..Self::default() }
    }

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
            None => Place { row: Some(self.earlier_rows + row + 1), ..Place::file(file) },
            Some(&(first, top, width)) => {
                let line = top + (row - first) / width;
                let earlier = if line == self.cut_line { self.earlier_rows } else { 0 };
                let column = earlier + (row - first) % width + 1;
                let column = (earlier + width > 1).then(|| column.to_string());
                Place { column, ..Place::line(file, line) }
            }
        }
    }
}

pub(crate) struct Columns {
    pub rows: usize,
    pub columns: Vec<Column>,
    pub lines: LineMap,
}

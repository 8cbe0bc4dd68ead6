//! Going through a table's rows, in blocks that threads can share out.

use std::borrow::Cow;
use std::ops::Range;

use super::columns::{Clock, Column, Columns};
use super::fields::Fields;
use super::{Body, Table, running_totals};
use crate::formats::parquet::Part;
use crate::names::quoted;
use crate::{Error, Place, Result, parallel};

const BLOCK_CELLS: usize = 1 << 17;

/// One value, as the file holds it.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Cell<'a> {
    Text(&'a str),
    Number(f64),
    Integer(i64),
    Time(i64, Clock),
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Number(value) if value.is_nan() => "".into(),
            Self::Number(value) => value.to_string().into(),
            Self::Integer(value) => value.to_string().into(),
            Self::Time(ticks, clock) => clock.text(ticks).into(),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Row<'a> {
    Text(&'a Fields<'a>),
    Typed(&'a [Column], usize),
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn cell(self, column: usize) -> Cell<'a> {
        match self {
            Self::Text(fields) => Cell::Text(fields.get(column)),
            Self::Typed(columns, row) => columns[column].cell(row),
        }
    }
}

/// What is wrong with the row that a scan is at. The scan knows the place.
pub(crate) struct Fault {
    pub column: Option<usize>,
    pub cause: String,
}

impl Fault {
    pub fn in_row(cause: impl Into<String>) -> Self {
        Self { column: None, cause: cause.into() }
    }
}

impl Table {
    pub(crate) fn blocks(&self) -> usize {
        match &self.body {
            Body::Text(body) => body.blocks.len(),
            Body::Typed(body) => body.rows.div_ceil(self.block_rows()),
            Body::Parquet(part) => part.blocks.len(),
        }
    }

    /// Those of a block of typed columns.
    fn block_rows(&self) -> usize {
        (BLOCK_CELLS / self.names.len()).clamp(16, 16 << 10)
    }

    pub(super) fn most_rows(&self, block: usize) -> usize {
        match &self.body {
            Body::Text(body) => body.blocks[block].lines,
            Body::Typed(body) => self.block_rows().min(body.rows - block * self.block_rows()),
            Body::Parquet(part) => part.blocks[block].len(),
        }
    }

    /// The first row of each block, then the number of rows.
    pub(crate) fn starts(&self) -> Result<&[usize]> {
        if let Some(starts) = self.starts.get() {
            return Ok(starts);
        }
        let counts = match self.body {
            Body::Text(_) => parallel::try_map(self.engine, 0..self.blocks(), |block| {
                let mut rows = 0;
                self.each_row(block, &[], |_| rows += 1).map(|()| rows)
            })?,
            _ => (0..self.blocks()).map(|block| self.most_rows(block)).collect(),
        };
        Ok(self.starts.get_or_init(|| running_totals(counts)))
    }

    /// Whether there is any row, which is quicker to learn than how many.
    pub(crate) fn has_rows(&self) -> Result<bool> {
        let mut found = false;
        for block in 0..self.blocks() {
            let scanned = self.scan(block, &[], |_| {
                found = true;
                Err(Fault::in_row(""))
            });
            if found {
                return Ok(true);
            }
            scanned?;
        }
        Ok(false)
    }

    /// Visits up to `most` rows from the start, the middle and the end. Returns whether that was all.
    pub(crate) fn each_sampled_row(
        &self,
        most: usize,
        wanted: &[usize],
        mut visit: impl FnMut(Row),
    ) -> Result<bool> {
        if let Body::Parquet(Part { file, .. }) = &self.body {
            for Columns { rows, columns, .. } in file.sample(most, wanted)? {
                (0..rows).for_each(|row| visit(Row::Typed(&columns, row)));
            }
            return Ok(file.rows() <= most);
        }
        let mut blocks = vec![0, self.blocks() / 2, self.blocks().saturating_sub(1)];
        blocks.dedup();
        let mut whole = self.blocks() <= 3;
        for block in blocks.into_iter().take(self.blocks()) {
            let mut rows = 0;
            self.each_row(block, &[], |row| {
                rows += 1;
                if rows <= most {
                    visit(row);
                }
            })?;
            whole &= rows <= most;
        }
        Ok(whole)
    }

    #[inline]
    pub(crate) fn each_row(
        &self,
        block: usize,
        wanted: &[usize],
        mut visit: impl FnMut(Row),
    ) -> Result<()> {
        self.scan(block, wanted, |row| {
            visit(row);
            Ok(())
        })
    }

    /// Visits the rows of one block, up to the first fault. Those of Parquet have only the `wanted`
    /// columns.
    #[inline]
    pub(super) fn scan(
        &self,
        block: usize,
        wanted: &[usize],
        mut visit: impl FnMut(Row) -> std::result::Result<(), Fault>,
    ) -> Result<()> {
        if let Body::Text(body) = &self.body {
            return body.scan(block, visit)?.map_err(|fault| self.placed(fault));
        }
        let each = |body: &Columns, mut rows: Range<usize>| {
            rows.try_for_each(|row| {
                let placed = |fault| self.placed((body.lines.place(&self.name, row), fault));
                visit(Row::Typed(&body.columns, row)).map_err(placed)
            })
        };
        self.with_typed(block, wanted, each).unwrap_or(Ok(()))
    }

    /// Does `job` on one block's rows of some columns, unless the table is text.
    #[inline]
    pub(super) fn with_typed<T>(
        &self,
        block: usize,
        wanted: &[usize],
        job: impl FnOnce(&Columns, Range<usize>) -> Result<T>,
    ) -> Option<Result<T>> {
        let (mut decoded, rows) = (None, self.most_rows(block));
        let (body, first) = match &self.body {
            Body::Text(_) => return None,
            Body::Typed(body) => (body, block * self.block_rows()),
            Body::Parquet(part) => match part.file.read(part.blocks[block].clone(), wanted) {
                Ok(columns) => (&*decoded.insert(columns), 0),
                Err(error) => return Some(Err(error)),
            },
        };
        Some(job(body, first..first + rows))
    }

    #[cold]
    pub(super) fn placed(&self, (place, Fault { column, cause }): (Place, Fault)) -> Error {
        let named = |column: usize| match &*self.names[column] {
            name if self.has_header && !name.is_empty() => quoted(name),
            _ => (column + 1).to_string(),
        };
        Place { column: place.column.or(column.map(named)), ..place }.error(cause)
    }
}

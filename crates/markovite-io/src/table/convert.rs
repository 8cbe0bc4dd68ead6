//! A table's columns as numbers or as text.

use std::ops::Range;

use foldhash::HashMap;

use super::columns::{Column, Columns};
use super::labels::LabelsBuilder;
use super::{Cell, Fault, Labels, Table, locate, number, running_totals};
use crate::names::quoted;
use crate::{Buffer, Result, parallel};

const HELD: &str = "nothing panics while it holds the lock";

/// The number that a cell of some column stands for, or else why there is none.
type Value = std::result::Result<f64, String>;

/// One block of a column, as text.
#[derive(Default)]
struct Texts {
    labels: LabelsBuilder,
    /// Writing a number out takes much longer than looking it up.
    numbers: HashMap<u64, u32>,
}

impl Texts {
    #[inline]
    fn push(&mut self, cell: Cell) {
        let bits = match cell {
            Cell::Text(text) => return self.labels.push(text),
            Cell::Number(value) => value.to_bits(),
            Cell::Integer(value) | Cell::Time(value, _) => value as u64,
        };
        let code = *self.numbers.entry(bits).or_insert_with(|| self.labels.code(&cell.text()));
        self.labels.push_code(code);
    }

    fn push_all(&mut self, column: &Column, rows: Range<usize>) {
        match column {
            Column::Labels(Labels { names, codes }) if codes.len() == rows.len() => {
                let own: Vec<_> = names.iter().map(|name| self.labels.code(name)).collect();
                codes.iter().for_each(|&code| self.labels.push_code(own[code as usize]));
            }
            _ => rows.for_each(|row| self.push(column.cell(row))),
        }
    }
}

impl Table {
    /// These columns as a rows x columns matrix, with NaN where a value is missing.
    pub fn numbers(&self, columns: &[usize]) -> Result<Buffer<f64>> {
        let marks: Vec<_> = (0..self.names.len()).map(|column| self.marks(column)).collect();
        let sources: Vec<_> = columns.iter().map(|&column| self.source_of(column)).collect();
        let mut values = self.convert(&sources, true, |column, cell| match cell {
            Cell::Text(text) => number::parse(text, marks[column]),
            Cell::Number(value) => Ok(value),
            Cell::Integer(value) => Ok(value as f64),
            Cell::Time(..) => Err(format!("{} is a time, not a number", cell.text())),
        })?;
        self.put_derived(columns, &mut values);
        Ok(values)
    }

    /// Says that [`Self::labels`] will be asked for these columns, so that the next pass over the
    /// rows reads them too.
    pub fn plan_labels(&self, columns: &[usize]) {
        let mut planned = self.planned.lock().expect(HELD);
        for &column in columns.iter().filter(|&&column| column < self.names.len()) {
            if !matches!(self.typed(column), Some(Column::Labels(_)))
                && planned.iter().all(|own| own.0 != column)
            {
                planned.push((column, None));
            }
        }
    }

    /// One column as text.
    pub fn labels(&self, column: usize) -> Result<Labels> {
        if column >= self.names.len() {
            return Err(
                self.error(format!("{} holds numbers, not symbols", quoted(self.name_of(column))))
            );
        }
        if let Some(Column::Labels(labels)) = self.typed(column) {
            return Ok(labels.clone());
        }
        loop {
            let mut planned = self.planned.lock().expect(HELD);
            if let Some((_, Some(labels))) =
                planned.extract_if(.., |own| own.0 == column && own.1.is_some()).next()
            {
                return Ok(labels);
            }
            drop(planned);
            self.plan_labels(&[column]);
            self.convert(&[], true, |_, _| Ok(f64::NAN))?;
        }
    }

    /// The matrix of `value(column, cell)`. If it `keeps_numbers` as they are, it is not asked
    /// about the columns that hold nothing else.
    pub(crate) fn convert(
        &self,
        columns: &[usize],
        keeps_numbers: bool,
        value: impl Fn(usize, Cell) -> Value + Sync,
    ) -> Result<Buffer<f64>> {
        let along: Vec<_> =
            (self.planned.lock().expect(HELD).extract_if(.., |own| own.1.is_none()))
                .map(|(column, _)| column)
                .collect();
        let wanted = [columns, &along].concat();
        // Each block gets room for all of its lines; the gaps that empty ones leave are closed after.
        let width = columns.len();
        let room: Vec<_> = (0..self.blocks()).map(|block| self.most_rows(block)).collect();
        let mut values = Buffer::zeroed(room.iter().sum::<usize>().saturating_mul(width))?;
        let mut rest = &mut values[..];
        let pieces = room.iter().map(|rows| rest.split_off_mut(..rows * width).unwrap_or_default());
        let blocks = parallel::try_map(self.engine, pieces.enumerate(), |(block, piece)| {
            let mut texts: Vec<_> = along.iter().map(|_| Texts::default()).collect();
            let by_column = |body: &Columns, rows: Range<usize>| {
                for (at, &column) in columns.iter().enumerate() {
                    let (own, out) = (&body.columns[column], &mut piece[at..]);
                    if keeps_numbers && own.copy_numbers(rows.clone(), out, width) {
                        continue;
                    }
                    for (out, row) in out.iter_mut().step_by(width).zip(rows.clone()) {
                        let fault = |cause| {
                            (
                                body.lines.place(&self.name, row),
                                Fault { column: Some(column), cause },
                            )
                        };
                        *out = value(column, own.cell(row))
                            .map_err(|cause| self.placed(fault(cause)))?;
                    }
                }
                texts
                    .iter_mut()
                    .zip(&along)
                    .for_each(|(own, &at)| own.push_all(&body.columns[at], rows.clone()));
                Ok(rows.len())
            };
            if let Some(rows) = self.with_typed(block, &wanted, by_column) {
                return Ok((rows?, texts));
            }
            let mut rows = 0;
            self.scan(block, &wanted, |row| {
                for (out, &column) in piece[rows * width..].iter_mut().zip(columns) {
                    let fault = |cause: String| {
                        let first = block == 0 && rows == 0;
                        let hint = "; if this row is not data, leave it out with --skip-lines";
                        Fault { column: Some(column), cause: cause + if first { hint } else { "" } }
                    };
                    *out = value(column, row.cell(column)).map_err(fault)?;
                }
                texts.iter_mut().zip(&along).for_each(|(own, &column)| own.push(row.cell(column)));
                rows += 1;
                Ok(())
            })?;
            Ok((rows, texts))
        })?;
        let joined = parallel::try_map(self.engine, along.iter().enumerate(), |(at, &column)| {
            let all = LabelsBuilder::joined(blocks.iter().map(|(_, texts)| &texts[at].labels));
            Ok((column, Some(all)))
        })?;
        self.planned.lock().expect(HELD).extend(joined);
        let starts =
            self.starts.get_or_init(|| running_totals(blocks.iter().map(|&(rows, _)| rows)));
        for (from, rows) in running_totals(room).into_iter().zip(starts.windows(2)) {
            if from != rows[0] {
                values
                    .copy_within(from * width..(from + rows[1] - rows[0]) * width, rows[0] * width);
            }
        }
        values.truncate(starts[self.blocks()] * width);
        Ok(values)
    }

    /// The text of one column at these rows, which are in rising order.
    pub(crate) fn pick(&self, column: usize, rows: &[usize]) -> Result<Vec<String>> {
        self.pick_with(column, rows, |cell| cell.text().into_owned())
    }

    /// The same, but what `read` makes of each cell.
    pub(crate) fn pick_with<T: Send>(
        &self,
        column: usize,
        rows: &[usize],
        read: impl Fn(Cell) -> T + Sync,
    ) -> Result<Vec<T>> {
        if let Some(column) = self.typed(column) {
            return Ok(rows.iter().map(|&row| read(column.cell(row))).collect());
        }
        let starts = self.starts()?;
        let groups = rows.chunk_by(|&a, &b| locate(starts, a).0 == locate(starts, b).0);
        let picked = parallel::try_map(self.engine, groups, |rows| {
            let block = locate(starts, rows[0]).0;
            let (mut at, mut texts) = (starts[block], Vec::with_capacity(rows.len()));
            self.each_row(block, &[column], |row| {
                while rows.get(texts.len()) == Some(&at) {
                    texts.push(read(row.cell(column)));
                }
                at += 1;
            })?;
            Ok(texts)
        })?;
        Ok(picked.into_iter().flatten().collect())
    }
}

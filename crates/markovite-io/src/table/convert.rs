//! A table's columns as numbers or as text.

use foldhash::HashMap;

use super::columns::Column;
use super::labels::LabelsBuilder;
use super::{Cell, Fault, Labels, Row, Table, locate, number, running_totals};
use crate::names::quoted;
use crate::{Buffer, Result, parallel};

impl Table {
    /// These columns as a rows x columns matrix, with NaN where a value is missing.
    pub fn numbers(&self, columns: &[usize]) -> Result<Buffer<f64>> {
        let marks: Vec<_> = (0..self.names.len()).map(|column| self.marks(column)).collect();
        let sources: Vec<_> = columns.iter().map(|&column| self.source_of(column)).collect();
        let mut values = self.convert(&sources, |column, cell| match cell {
            Cell::Text(text) => number::parse(text, marks[column]),
            Cell::Number(value) => Ok(value),
            Cell::Integer(value) => Ok(value as f64),
            Cell::Time(..) => Err(format!("{} is a time, not a number", cell.text())),
        })?;
        self.put_derived(columns, &mut values);
        Ok(values)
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
        let blocks = parallel::try_map(self.engine, 0..self.blocks(), |block| {
            // Writing a number out takes much longer than looking it up.
            let (mut labels, mut known) = (LabelsBuilder::default(), HashMap::default());
            self.each_row(block, &[column], |row| {
                let cell = row.cell(column);
                let bits = match cell {
                    Cell::Text(text) => return labels.push(text),
                    Cell::Number(value) => value.to_bits(),
                    Cell::Integer(value) | Cell::Time(value, _) => value as u64,
                };
                let code = *known.entry(bits).or_insert_with(|| labels.code(&cell.text()));
                labels.push_code(code);
            })?;
            Ok(labels)
        })?;
        self.starts.get_or_init(|| running_totals(blocks.iter().map(LabelsBuilder::len)));
        let mut all = LabelsBuilder::default();
        blocks.into_iter().for_each(|block| all.extend(&block));
        Ok(all.finish())
    }

    /// The matrix of `value(column, cell)`.
    pub(crate) fn convert(
        &self,
        columns: &[usize],
        value: impl Fn(usize, Cell) -> std::result::Result<f64, String> + Sync,
    ) -> Result<Buffer<f64>> {
        // Each block gets room for all of its lines; the gaps that empty ones leave are closed after.
        let width = columns.len();
        let room: Vec<_> = (0..self.blocks()).map(|block| self.most_rows(block)).collect();
        let mut values = Buffer::zeroed(room.iter().sum::<usize>().saturating_mul(width))?;
        let mut rest = &mut values[..];
        let pieces = room.iter().map(|rows| rest.split_off_mut(..rows * width).unwrap_or_default());
        let counts = parallel::try_map(self.engine, pieces.enumerate(), |(block, piece)| {
            let mut rows = 0;
            let filled = self.scan(block, columns, |row| {
                for (out, &column) in piece[rows * width..].iter_mut().zip(columns) {
                    let fault = |cause: String| {
                        let first = block == 0 && rows == 0 && matches!(row, Row::Text(_));
                        let hint = "; if this row is not data, leave it out with --skip-lines";
                        Fault { column: Some(column), cause: cause + if first { hint } else { "" } }
                    };
                    *out = value(column, row.cell(column)).map_err(fault)?;
                }
                rows += 1;
                Ok(())
            });
            filled.map(|()| rows)
        })?;
        let starts = self.starts.get_or_init(|| running_totals(counts));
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
        if let Some(column) = self.typed(column) {
            return Ok(rows.iter().map(|&row| column.cell(row).text().into_owned()).collect());
        }
        let starts = self.starts()?;
        let groups = rows.chunk_by(|&a, &b| locate(starts, a).0 == locate(starts, b).0);
        let picked = parallel::try_map(self.engine, groups, |rows| {
            let block = locate(starts, rows[0]).0;
            let (mut at, mut texts) = (starts[block], Vec::with_capacity(rows.len()));
            self.each_row(block, &[column], |row| {
                while rows.get(texts.len()) == Some(&at) {
                    texts.push(row.cell(column).text().into_owned());
                }
                at += 1;
            })?;
            Ok(texts)
        })?;
        Ok(picked.into_iter().flatten().collect())
    }
}

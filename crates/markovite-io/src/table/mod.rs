//! Any input as named columns, whatever its format.

pub(crate) mod columns;
pub(crate) mod delimited;
pub(crate) mod derived;
mod fields;
pub(crate) mod labels;
mod layout;
pub(crate) mod number;

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use markovite::Engine;

use self::columns::{Clock, Column, Columns, Records};
use self::delimited::Delimited;
pub use self::fields::Delimiter;
use self::fields::Fields;
pub use self::labels::Labels;
use self::labels::LabelsBuilder;
use self::number::Notation;
pub use self::number::{Decimal, are_measurements, read_numbers};
use crate::names::{did_you_mean, folded, listed, quoted};
use crate::{Buffer, Error, Format, Place, ReadOptions, Result, Source, parallel};

/// The most columns that a table may have.
pub const MAX_COLUMNS: usize = 100_000;

const BLOCK_ROWS: usize = 16 << 10;

/// One input, as named columns. Rows and columns count from 0.
///
/// ```
/// use markovite_io::{ReadOptions, Source, Table};
///
/// let text = Vec::from("Year;River;Flow\n1871;Nile;1120,5\n1872;Nile;NA\n");
/// let table = Table::read(Source::new("flow.csv", text)?, &ReadOptions::default())?;
/// assert_eq!(table.numbers(&[table.column("flow")?])?[0], 1120.5);
/// assert_eq!(table.labels(table.column("river")?)?.get(1), "Nile");
/// assert_eq!(table.place(1, Some(2)).to_string(), "flow.csv, line 3, column \"Flow\"");
/// # Ok::<(), markovite_io::Error>(())
/// ```
pub struct Table {
    name: String,
    names: Vec<String>,
    has_header: bool,
    pub(crate) format: Format,
    pub(crate) body: Body,
    /// The sequences, in a format that marks them itself.
    pub(crate) records: Option<Arc<Records>>,
    /// The column of observations, in a format that has one.
    pub(crate) main_column: Option<usize>,
    /// The text of a file of words, in which tags can be replaced.
    pub(crate) tagged: Option<crate::formats::tagged::Text>,
    /// Whether each character was taken for a symbol.
    pub(crate) spelt_out: bool,
    /// Columns that are worked out from others. They are numbered after those of the file.
    pub(crate) derived: Vec<derived::Derived>,
    pub(crate) notes: Vec<String>,
    pub(crate) engine: Engine,
    /// The first row of each block, then the number of rows.
    starts: OnceLock<Vec<usize>>,
}

pub(crate) enum Body {
    Text(Delimited),
    Typed(Columns),
}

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
    #[inline]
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
    /// Reads a file, or standard input if `path` is `-`.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Self::read(Source::open(path)?, options)
    }

    /// Reads `source`, in whichever format it has.
    pub fn read(source: Source, options: &ReadOptions) -> Result<Self> {
        crate::formats::read(source, options)
    }

    pub(crate) fn new(
        name: String,
        header: Option<Vec<String>>,
        width: usize,
        body: Body,
        engine: Engine,
    ) -> Self {
        let has_header = header.is_some();
        let names = header.unwrap_or_else(|| (1..=width).map(|n| format!("column{n}")).collect());
        let (records, main_column, spelt_out, notes, starts) = Default::default();
        let format = Format::Csv;
        Self {
            name,
            names,
            has_header,
            format,
            body,
            records,
            main_column,
            tagged: None,
            derived: Vec::new(),
            spelt_out,
            notes,
            engine,
            starts,
        }
    }

    /// Its names and format alone.
    pub(crate) fn without_rows(self) -> Self {
        let body = Body::Typed(Columns { rows: 0, columns: Vec::new(), lines: Default::default() });
        Self { body, records: None, starts: OnceLock::new(), ..self }
    }

    /// The file's name, as the user gave it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The columns' names: `column1`, `column2` and so on if the file has none.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Whether the names are the file's own.
    pub fn has_header(&self) -> bool {
        self.has_header
    }

    /// What the user should know of how the file was read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The column called `name`, in any letter case and spacing; or else the one with that number,
    /// from 1.
    pub fn column(&self, name: &str) -> Result<usize> {
        let matching = |same: &dyn Fn(&str) -> bool| -> Vec<_> {
            (0..self.names.len()).filter(|&column| same(&self.names[column])).collect()
        };
        if let Some(at) = self.derived.iter().position(|derived| derived.name == name) {
            return Ok(self.names.len() + at);
        }
        let (mut found, loosely) = (matching(&|other| other == name), folded(name));
        if found.is_empty() {
            found = matching(&|other| folded(other) == loosely);
        }
        let cause = match (&found[..], name.parse::<usize>()) {
            (&[column], _) => return Ok(column),
            ([], Ok(number)) if (1..=self.names.len()).contains(&number) => return Ok(number - 1),
            ([], _) => {
                let all = || format!("; the columns are {}", listed(&self.names));
                let hint = did_you_mean(name, &self.names).unwrap_or_else(all);
                format!("there is no column {}{hint}", quoted(name))
            }
            ([first, second, ..], _) => {
                let (name, first, second) = (quoted(name), first + 1, second + 1);
                format!(
                    "columns {first} and {second} are both called {name}; give one by its number"
                )
            }
        };
        Err(self.error(cause))
    }

    /// The number of rows of data.
    pub fn rows(&self) -> Result<usize> {
        Ok(self.starts()?[self.blocks()])
    }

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
            let mut labels = LabelsBuilder::default();
            self.each_row(block, |row| labels.push(&row.cell(column).text()))?;
            Ok(labels.finish())
        })?;
        self.starts.get_or_init(|| running_totals(blocks.iter().map(|block| block.codes.len())));
        let mut all = LabelsBuilder::default();
        blocks.into_iter().for_each(|block| all.extend(&block));
        Ok(all.finish())
    }

    /// Where a row, or one cell of it, is in the file.
    pub fn place(&self, row: usize, column: Option<usize>) -> Place {
        let column = column.map(|column| self.source_of(column));
        let (block, mut before) = self.starts().map_or((0, 0), |starts| locate(starts, row));
        let stop = |_: Row| {
            before = before.checked_sub(1).ok_or(Fault { column, cause: String::new() })?;
            Ok(())
        };
        match (block < self.blocks()).then(|| self.scan(block, stop)) {
            Some(Err(Error::Invalid { place, .. })) => place,
            _ => Place::file(&self.name),
        }
    }

    pub(crate) fn error(&self, cause: impl Into<String>) -> Error {
        Place::file(&self.name).error(cause)
    }

    pub(crate) fn typed(&self, column: usize) -> Option<&Column> {
        match &self.body {
            Body::Text(_) => None,
            Body::Typed(body) => body.columns.get(column),
        }
    }

    pub(crate) fn marks(&self, column: usize) -> Notation {
        match &self.body {
            Body::Text(body) => body.marks[column],
            Body::Typed(_) => Notation::USUAL,
        }
    }

    pub(crate) fn blocks(&self) -> usize {
        match &self.body {
            Body::Text(body) => body.blocks.len(),
            Body::Typed(body) => body.rows.div_ceil(BLOCK_ROWS),
        }
    }

    fn most_rows(&self, block: usize) -> usize {
        match &self.body {
            Body::Text(body) => body.blocks[block].lines,
            Body::Typed(body) => BLOCK_ROWS.min(body.rows - block * BLOCK_ROWS),
        }
    }

    /// The first row of each block, then the number of rows.
    pub(crate) fn starts(&self) -> Result<&[usize]> {
        if let Some(starts) = self.starts.get() {
            return Ok(starts);
        }
        let counts = match self.body {
            Body::Typed(_) => (0..self.blocks()).map(|block| self.most_rows(block)).collect(),
            Body::Text(_) => parallel::try_map(self.engine, 0..self.blocks(), |block| {
                let mut rows = 0;
                self.each_row(block, |_| rows += 1).map(|()| rows)
            })?,
        };
        Ok(self.starts.get_or_init(|| running_totals(counts)))
    }

    #[inline]
    pub(crate) fn each_row(&self, block: usize, mut visit: impl FnMut(Row)) -> Result<()> {
        self.scan(block, |row| {
            visit(row);
            Ok(())
        })
    }

    /// Visits the rows of one block, up to the first fault.
    #[inline]
    fn scan(
        &self,
        block: usize,
        mut visit: impl FnMut(Row) -> std::result::Result<(), Fault>,
    ) -> Result<()> {
        let outcome = match &self.body {
            Body::Text(body) => body.scan(block, visit)?,
            Body::Typed(body) => {
                (block * BLOCK_ROWS..).take(self.most_rows(block)).try_for_each(|row| {
                    let placed = |fault| (body.lines.place(&self.name, row), fault);
                    visit(Row::Typed(&body.columns, row)).map_err(placed)
                })
            }
        };
        outcome.map_err(|(place, Fault { column, cause })| {
            let named = |column: usize| match &*self.names[column] {
                name if self.has_header && !name.is_empty() => quoted(name),
                _ => (column + 1).to_string(),
            };
            Place { column: place.column.or(column.map(named)), ..place }.error(cause)
        })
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
            let filled = self.scan(block, |row| {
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
            self.each_row(block, |row| {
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

/// 0, then the total after each of `counts`.
pub(crate) fn running_totals(counts: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut totals = vec![0];
    counts.into_iter().for_each(|count| totals.push(totals[totals.len() - 1] + count));
    totals
}

/// The stretch that holds `row`, given where each starts, and the position within it.
pub(crate) fn locate(starts: &[usize], row: usize) -> (usize, usize) {
    let index = starts.partition_point(|&start| start <= row) - 1;
    (index, row - starts[index])
}

//! Any input as named columns, whatever its format.

pub(crate) mod columns;
mod convert;
pub(crate) mod delimited;
pub(crate) mod derived;
mod fields;
pub(crate) mod labels;
mod layout;
pub(crate) mod number;
pub(crate) mod records;
mod scan;
pub(crate) mod shape;
mod totals;

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use markovite::Engine;

use self::columns::{Column, Columns};
use self::delimited::Delimited;
pub use self::fields::Delimiter;
pub use self::labels::Labels;
use self::number::Notation;
pub use self::number::{Decimal, are_measurements, read_numbers};
use self::records::Records;
pub(crate) use self::scan::{Cell, Fault, Row};
use crate::formats::parquet::Part;
use crate::names::{did_you_mean, folded, listed, quoted};
use crate::{Error, Format, Place, ReadOptions, Result, Source};

/// The most columns that a table may have.
pub const MAX_COLUMNS: usize = 100_000;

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
    /// Columns that will be wanted as text, and that text once a pass has read it.
    planned: Mutex<Vec<(usize, Option<Labels>)>>,
}

pub(crate) enum Body {
    Text(Delimited),
    Typed(Columns),
    Parquet(Part),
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
            planned: Mutex::default(),
        }
    }

    /// Its names and format alone.
    pub(crate) fn without_rows(mut self) -> Self {
        if let Some(text) = &mut self.tagged {
            (text.source.bytes, text.words) = (Vec::new().into(), Vec::new());
        }
        self.derived.iter_mut().for_each(|derived| derived.values = Vec::new());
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
            ([], _) if matches!(&self.body, Body::Parquet(part) if part.file.skips(name)) => {
                format!(
                    "the column {} is of a type that is not read; save it as numbers or text",
                    quoted(name)
                )
            }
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

    /// Where a row, or one cell of it, is in the file.
    pub fn place(&self, row: usize, column: Option<usize>) -> Place {
        let column = column.map(|column| self.source_of(column));
        let (block, mut before) = self.starts().map_or((0, 0), |starts| locate(starts, row));
        let stop = |_: Row| {
            before = before.checked_sub(1).ok_or(Fault { column, cause: String::new() })?;
            Ok(())
        };
        match (block < self.blocks()).then(|| self.scan(block, &[], stop)) {
            Some(Err(Error::Invalid { place, .. })) => place,
            _ => Place::file(&self.name),
        }
    }

    pub(crate) fn error(&self, cause: impl Into<String>) -> Error {
        Place::file(&self.name).error(cause)
    }

    pub(crate) fn typed(&self, column: usize) -> Option<&Column> {
        match &self.body {
            Body::Typed(body) => body.columns.get(column),
            _ => None,
        }
    }

    pub(crate) fn marks(&self, column: usize) -> Notation {
        match &self.body {
            Body::Text(body) => body.marks[column],
            _ => Notation::USUAL,
        }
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

//! Parquet: its flat columns of numbers, text, dates and times.
//!
//! As with delimited text, a block of rows is decoded each time that it is wanted, and then only in
//! the columns that are.

mod leaf;
mod storage;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use markovite::Engine;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};

use self::leaf::{Bookmark, Leaf};
pub(crate) use self::storage::Storage;
use self::storage::guarded;
use crate::names::listed;
use crate::table::columns::{Column, Columns, LineMap};
use crate::table::{Body, MAX_COLUMNS, locate, running_totals};
use crate::{Error, Format, Memory, Place, ReadOptions, Result, Source, Table, parallel};

pub(super) const MAGIC: &[u8] = b"PAR1";

const BLOCK_CELLS: usize = 1 << 19;
const BLOCK_ROWS: Range<usize> = 256..1 << 17;
/// A page of the usual size, its dictionary, and the compressed bytes of one.
const READER_BYTES: usize = 3 << 20;
const HELD: &str = "no worker panics while it holds a lock";

/// An open file.
pub(crate) struct Parquet {
    name: String,
    file: SerializedFileReader<Storage>,
    /// The columns that can be read: each one's name, and its index in the file.
    columns: Vec<(String, usize)>,
    skipped: Vec<String>,
    /// The first row of each row group, then the number of rows.
    groups: Vec<usize>,
    /// For each column, readers that stopped within a row group.
    bookmarks: Vec<Mutex<Vec<Bookmark>>>,
    memory: Memory,
    engine: Engine,
}

/// Some rows of a file.
pub(crate) struct Part {
    pub file: Arc<Parquet>,
    /// No block spans two row groups.
    pub blocks: Vec<Range<usize>>,
}

pub(super) fn read(Source { name, bytes, .. }: Source, options: &ReadOptions) -> Result<Table> {
    let file = Parquet::open(&name, Storage::held(bytes), options)?;
    if file.rows().saturating_mul(8) > options.memory.bytes() {
        let (rows, memory) = (file.rows(), options.memory);
        return Err(
            Place::file(&name).error(format!("{rows} rows do not fit in {memory} of memory"))
        );
    }
    Ok(file.table(0..file.rows()))
}

/// The rows and the columns of a file, if it is Parquet and says so.
pub(crate) fn shape(bytes: &[u8]) -> Option<(usize, usize)> {
    let (rest, [length @ .., _, _, _, _]) = bytes.strip_prefix(MAGIC)?.split_last_chunk::<8>()?;
    let footer = &rest[rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?..];
    let metadata =
        guarded(|| parquet::file::metadata::ParquetMetaDataReader::decode_metadata(footer)).ok()?;
    let file = metadata.file_metadata();
    Some((file.num_rows().try_into().ok()?, file.schema_descr().num_columns()))
}

fn damaged(name: &str, error: &ParquetError) -> Error {
    Place::file(name).error(format!("it cannot be read as Parquet ({error})"))
}

impl Parquet {
    pub fn open(name: &str, storage: Storage, options: &ReadOptions) -> Result<Arc<Self>> {
        let refuse = |cause: String| Place::file(name).error(cause);
        let file = guarded(|| SerializedFileReader::new(storage))
            .map_err(|error| damaged(name, &error))?;
        let metadata = file.metadata();
        let fields = metadata.file_metadata().schema_descr().columns();
        if fields.len() > MAX_COLUMNS {
            return Err(refuse(format!("it has more than the limit of {MAX_COLUMNS} columns")));
        }
        let mut chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
        if chunks
            .any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO))
        {
            return Err(refuse(
                "Brotli and LZO are not read; write it with Snappy, zstd, gzip or LZ4".into(),
            ));
        }
        let sizes =
            metadata.row_groups().iter().map(|group| group.num_rows().clamp(0, 1 << 40) as usize);
        let groups = running_totals(sizes);
        if groups.last() != Some(&(metadata.file_metadata().num_rows() as usize)) {
            return Err(damaged(name, &ParquetError::General("its counts of rows differ".into())));
        }
        let (mut columns, mut skipped) = (Vec::new(), Vec::new());
        for (index, field) in fields.iter().enumerate() {
            let leaf = Leaf { file: &file, index, group: 0, rows: 0..0, bookmark: &mut None };
            match leaf.column() {
                Ok(Some(_)) => columns.push((field.path().string(), index)),
                _ => skipped.push(field.path().string()),
            }
        }
        if columns.is_empty() {
            return Err(refuse("it has no flat column of numbers or text".into()));
        }
        let (name, bookmarks) =
            (name.to_owned(), columns.iter().map(|_| Mutex::default()).collect());
        let ReadOptions { memory, engine, .. } = *options;
        Ok(Arc::new(Self { name, file, columns, skipped, groups, bookmarks, memory, engine }))
    }

    pub fn rows(&self) -> usize {
        self.groups[self.groups.len() - 1]
    }

    /// Whether it has a column of this name that cannot be read.
    pub fn skips(&self, name: &str) -> bool {
        self.skipped.iter().any(|path| path.split('.').next() == Some(name))
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn table(self: &Arc<Self>, rows: Range<usize>) -> Table {
        let (mut blocks, mut first) = (Vec::new(), rows.start);
        while first < rows.end {
            let block = self.block_from(first);
            blocks.push(first..block.end.min(rows.end));
            first = block.end;
        }
        let names = self.columns.iter().map(|(name, _)| name.clone()).collect();
        let body = Body::Parquet(Part { file: self.clone(), blocks });
        let mut table = Table::new(self.name.clone(), Some(names), self.width(), body, self.engine);
        table.format = Format::Parquet;
        if !self.skipped.is_empty() {
            let (name, skipped) = (&self.name, listed(&self.skipped));
            table.notes.push(format!("{name}: columns of lists, bytes, half floats or very long decimals are not read: {skipped}"));
        }
        table
    }

    fn block_from(&self, first: usize) -> Range<usize> {
        let size = (BLOCK_CELLS / self.width()).clamp(BLOCK_ROWS.start, BLOCK_ROWS.end);
        first..self.groups[locate(&self.groups, first).0 + 1].min(first + size)
    }

    /// The `wanted` columns of some rows of one row group. The others are left empty.
    pub fn read(&self, rows: Range<usize>, wanted: &[usize]) -> Result<Columns> {
        // Without its bookmark, a reader must unpack a page again to go on.
        let readers = wanted.len() * self.engine.threads();
        let keeps_bookmarks = readers * READER_BYTES <= self.memory.bytes() / 4;
        let mut all = self.blank(&rows);
        for &column in wanted {
            let mut bookmark = self.take_bookmark(column, rows.start);
            all.columns[column] = self.read_column(rows.clone(), column, &mut bookmark)?;
            if let Some(own) =
                bookmark.filter(|own| keeps_bookmarks && rows.end < self.groups[own.group + 1])
            {
                let mut kept = self.bookmarks[column].lock().expect(HELD);
                let spare = (kept.len() + 1).saturating_sub(self.engine.threads());
                kept.drain(..spare);
                kept.push(own);
            }
        }
        Ok(all)
    }

    fn blank(&self, rows: &Range<usize>) -> Columns {
        let columns = self.columns.iter().map(|_| Column::Numbers(Vec::new())).collect();
        Columns { rows: rows.len(), columns, lines: LineMap::after_rows(rows.start) }
    }

    /// The nearest from which `row` can be reached.
    fn take_bookmark(&self, column: usize, row: usize) -> Option<Bookmark> {
        let (group, within) = locate(&self.groups, row);
        let mut kept = self.bookmarks[column].lock().expect(HELD);
        kept.retain(|own| own.group == group);
        let usable = (0..kept.len()).filter(|&at| kept[at].row <= within);
        usable.max_by_key(|&at| kept[at].row).map(|at| kept.swap_remove(at))
    }

    /// Up to `most` rows from the start, the middle and the end of the whole file.
    pub fn sample(&self, most: usize, wanted: &[usize]) -> Result<Vec<Columns>> {
        let (all, mut next, mut stretches) = (self.rows(), 0, Vec::new());
        for from in [0, all / 2, all.saturating_sub(most)] {
            next = next.max(from);
            while next < all.min(from + most) {
                let end = self.block_from(next).end.min(from + most);
                stretches.push(std::mem::replace(&mut next, end)..end);
            }
        }
        let read = parallel::try_map(self.engine, wanted.iter(), |&column| {
            let mut bookmark = None;
            let read = |rows: &Range<usize>| self.read_column(rows.clone(), column, &mut bookmark);
            stretches.iter().map(read).collect::<Result<Vec<_>>>()
        })?;
        let mut parts: Vec<_> = stretches.iter().map(|rows| self.blank(rows)).collect();
        for (&column, read) in wanted.iter().zip(read) {
            parts.iter_mut().zip(read).for_each(|(part, own)| part.columns[column] = own);
        }
        Ok(parts)
    }

    /// `bookmark` must not be past `rows`, and is left at their end.
    fn read_column(
        &self,
        rows: Range<usize>,
        column: usize,
        bookmark: &mut Option<Bookmark>,
    ) -> Result<Column> {
        let ((group, first), index) = (locate(&self.groups, rows.start), self.columns[column].1);
        bookmark.take_if(|own| own.group != group);
        let leaf =
            Leaf { file: &self.file, index, group, rows: first..first + rows.len(), bookmark };
        let read = guarded(|| leaf.column()).map_err(|error| damaged(&self.name, &error))?;
        Ok(read.expect("only columns that can be read are listed"))
    }
}

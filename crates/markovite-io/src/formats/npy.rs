//! NumPy's `.npy`: a header that is a Python dictionary, then the array's bytes.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use crate::positioned::{self, read_at};
use crate::table::columns::{Column, Columns, LineMap};
use crate::table::records::{OpenRecord, Records};
use crate::table::{Body, Cell, MAX_COLUMNS};
use crate::{Buffer, Error, Format, Place, ReadOptions, Result, Source, Table};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// How to read the values of one type.
#[derive(Clone, Copy)]
struct Element {
    bytes: usize,
    /// Gives the one that some bytes begin with.
    cell: fn(&[u8]) -> Cell<'static>,
    /// Converts one at each stride of some bytes, for each stride of some numbers.
    copy: fn(&[u8], usize, &mut [f64], usize),
}

/// What a file's header says.
pub(crate) struct Array {
    name: String,
    element: Element,
    fortran_order: bool,
    sequences: usize,
    steps: usize,
    pub width: usize,
    /// Where the values start.
    first: usize,
}

/// One column of an array.
pub(crate) struct Strided {
    bytes: Arc<Buffer<u8>>,
    element: Element,
    first: usize,
    stride: usize,
    /// Where the next row is not always one stride on: the steps and the stride of a sequence.
    wrap: Option<(usize, usize)>,
}

impl Strided {
    #[inline]
    fn bytes_from(&self, row: usize) -> &[u8] {
        let offset = match self.wrap {
            None => row * self.stride,
            Some((steps, stride)) => row / steps * stride + row % steps * self.stride,
        };
        &self.bytes[self.first + offset..]
    }

    #[inline]
    pub fn cell(&self, row: usize) -> Cell<'static> {
        (self.element.cell)(self.bytes_from(row))
    }

    /// Writes some `rows` to every `stride`th place of `out`.
    pub fn copy(&self, rows: Range<usize>, out: &mut [f64], stride: usize) {
        let (steps, mut row) = (self.wrap.map_or(rows.end, |(steps, _)| steps), rows.start);
        while row < rows.end {
            let end = rows.end.min((row + 1).next_multiple_of(steps));
            let out = &mut out[(row - rows.start) * stride..=(end - 1 - rows.start) * stride];
            (self.element.copy)(self.bytes_from(row), self.stride, out, stride);
            row = end;
        }
    }
}

/// The type, as in `<f8`; whether it is in Fortran order; the shape; and the header's length.
fn parse(file: &[u8]) -> Option<(&str, bool, Vec<usize>, usize)> {
    let (length, rest) = match file.strip_prefix(MAGIC)? {
        [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return None,
    };
    let (header, bytes) = rest.split_at_checked(length as usize)?;
    let header = str::from_utf8(header).ok()?;
    let value = |key: &str| Some(header.split_once(key)?.1.trim_start_matches(['\'', ':', ' ']));
    let sizes = value("'shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    let shape = sizes.filter(|size| !size.is_empty()).map(|size| size.parse().ok());
    Some((
        value("'descr")?.split('\'').next()?,
        value("'fortran_order")?.starts_with("True"),
        shape.collect::<Option<_>>()?,
        file.len() - bytes.len(),
    ))
}

fn element(kind: &str) -> Option<Element> {
    macro_rules! of {
        ($type:ty, $cell:expr) => {{
            fn read<const BIG: bool>(bytes: &[u8]) -> $type {
                let own = *bytes.first_chunk().expect("the array's length has been checked");
                if BIG { <$type>::from_be_bytes(own) } else { <$type>::from_le_bytes(own) }
            }
            fn element<const BIG: bool>() -> Element {
                Element {
                    bytes: size_of::<$type>(),
                    cell: |bytes| $cell(read::<BIG>(bytes)),
                    copy: |bytes, step, out, stride| {
                        for (at, out) in out.iter_mut().step_by(stride).enumerate() {
                            *out = read::<BIG>(&bytes[at * step..]) as f64;
                        }
                    },
                }
            }
            if kind.starts_with('>') { element::<true>() } else { element::<false>() }
        }};
    }
    fn number(value: impl Into<f64>) -> Cell<'static> {
        Cell::Number(value.into())
    }
    Some(match kind.get(1..)? {
        "f8" => of!(f64, number),
        "f4" => of!(f32, number),
        "i8" => of!(i64, Cell::Integer),
        "i4" => of!(i32, number),
        "i2" => of!(i16, number),
        "i1" => of!(i8, number),
        "u8" => of!(u64, |value| number(value as f64)),
        "u4" => of!(u32, number),
        "u2" => of!(u16, number),
        "u1" | "b1" => of!(u8, number),
        _ => return None,
    })
}

pub(super) fn read(Source { name, bytes, .. }: Source, options: &ReadOptions) -> Result<Table> {
    let array = Array::new(&name, &bytes, bytes.len())?;
    Ok(array.table((bytes, array.first), 0..array.rows(), options, &mut OpenRecord::default()))
}

impl Array {
    /// That of a file of `len` bytes that begins with `head`.
    pub fn new(name: &str, head: &[u8], len: usize) -> Result<Self> {
        let refuse = |cause: String| Place::file(name).error(cause);
        let (kind, fortran_order, shape, first) =
            parse(head).ok_or_else(|| refuse("this is not a whole .npy file".into()))?;
        let (sequences, steps, width) = match shape[..] {
            [steps] => (1, steps, 1),
            [steps, width] => (1, steps, width),
            [sequences, steps, width] => (sequences, steps, width),
            _ => Err(refuse(format!(
                "the array has {} dimensions; it should be steps, steps x columns, or sequences x \
                 steps x columns",
                shape.len(),
            )))?,
        };
        let rows = sequences.saturating_mul(steps);
        if rows == 0 || !(1..=MAX_COLUMNS).contains(&width) {
            return Err(refuse(format!(
                "it has {rows} rows and {width} columns; the limit is {MAX_COLUMNS} columns"
            )));
        }
        let element = element(kind).ok_or_else(|| {
            let kind = if kind.starts_with('[') {
                "a record of fields".into()
            } else {
                format!("{kind:?}")
            };
            refuse(format!(
                "its type, {kind}, is not read; save integers, or floats of 32 or 64 bits"
            ))
        })?;
        if len - first < rows.saturating_mul(width * element.bytes) {
            return Err(refuse("the array is cut short".into()));
        }
        let name = name.to_owned();
        Ok(Self { name, element, fortran_order, sequences, steps, width, first })
    }

    pub fn open(name: &str, head: &[u8], file: &File) -> Result<Self> {
        Self::new(name, head, positioned::len(file).map_err(|error| Error::io(name, error))?)
    }

    pub fn rows(&self) -> usize {
        self.sequences * self.steps
    }

    /// Whether consecutive rows are scattered all over the file.
    pub fn is_scattered(&self) -> bool {
        self.fortran_order && self.sequences > 1
    }

    /// Reads the next `rows` of a file that is not scattered.
    pub fn read_rows(
        &self,
        file: &File,
        rows: Range<usize>,
        options: &ReadOptions,
        record: &mut OpenRecord,
    ) -> Result<Table> {
        let (runs, each) = if self.fortran_order { (self.width, 1) } else { (1, self.width) };
        let row_bytes = each * self.element.bytes;
        let mut bytes = Buffer::zeroed(runs * rows.len() * row_bytes)?;
        for (run, out) in bytes.chunks_mut(rows.len() * row_bytes).enumerate() {
            let at = self.first + (run * self.rows() + rows.start) * row_bytes;
            read_at(file, at, out).map_err(|error| Error::io(&self.name, error))?;
        }
        Ok(self.table((bytes, 0), rows, options, record))
    }

    /// The table of some `rows`, which are an array of their own in `bytes`, from `first` on.
    fn table(
        &self,
        (bytes, first): (Buffer<u8>, usize),
        rows: Range<usize>,
        options: &ReadOptions,
        record: &mut OpenRecord,
    ) -> Table {
        let (bytes, size) = (Arc::new(bytes), self.element.bytes);
        let (column_stride, stride) = match self.fortran_order {
            true => (rows.len() * size, self.sequences * size),
            false => (size, self.width * size),
        };
        let wrap = self.is_scattered().then_some((self.steps, size));
        let column = |column: usize| {
            let first = first + column * column_stride;
            Column::Strided(Strided {
                bytes: bytes.clone(),
                element: self.element,
                first,
                stride,
                wrap,
            })
        };
        let (columns, lines) =
            ((0..self.width).map(column).collect(), LineMap::after_rows(rows.start));
        let body = Body::Typed(Columns { rows: rows.len(), columns, lines });
        let mut table = Table::new(self.name.clone(), None, self.width, body, options.engine);
        table.format = Format::Npy;
        if self.sequences > 1 {
            let (mut records, end) =
                (Records::default(), (rows.start + 1).next_multiple_of(self.steps));
            (end..=rows.end)
                .step_by(self.steps)
                .for_each(|end| record.close(&mut records, end - rows.start));
            table.records = Some(record.pause(records, rows.len()).into());
        }
        table
    }
}

//! NumPy's `.npy`: a header that is a Python dictionary, then the array's bytes.

use crate::table::columns::{Column, Columns, Records};
use crate::table::{Body, MAX_COLUMNS};
use crate::{Format, Place, ReadOptions, Result, Source, Table};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

struct Array<'a> {
    /// Such as `<f8`.
    kind: &'a str,
    fortran_order: bool,
    shape: Vec<usize>,
    bytes: &'a [u8],
}

fn parse(file: &[u8]) -> Option<Array<'_>> {
    let (length, rest) = match file.strip_prefix(MAGIC)? {
        [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return None,
    };
    let (header, bytes) = rest.split_at_checked(length as usize)?;
    let header = str::from_utf8(header).ok()?;
    let value = |key: &str| Some(header.split_once(key)?.1.trim_start_matches(['\'', ':', ' ']));
    let sizes = value("'shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    Some(Array {
        kind: value("'descr")?.split('\'').next()?,
        fortran_order: value("'fortran_order")?.starts_with("True"),
        shape: sizes
            .filter(|size| !size.is_empty())
            .map(|size| size.parse().ok())
            .collect::<Option<_>>()?,
        bytes,
    })
}

/// The size of each of a file's values.
pub(crate) fn element_bytes(file: &[u8]) -> usize {
    parse(file).and_then(|array| array.kind.get(2..)?.parse().ok()).unwrap_or(1).max(1)
}

/// The rows that are still to be read, in an array that has them one after another.
pub(crate) struct Rows {
    kind: String,
    width: usize,
    row_bytes: usize,
    left: usize,
}

impl Rows {
    /// Those of the file that begins with `head`, and the length of its header.
    pub fn of(head: &[u8]) -> Option<(Self, usize)> {
        let Array { kind, fortran_order, shape, bytes } = parse(head)?;
        let (left, width) = match shape[..] {
            [steps] | [steps, 1] => (steps, 1),
            [steps, width @ (1..)] if !fortran_order => (steps, width),
            _ => return None,
        };
        let row_bytes = width.checked_mul(element_bytes(head))?;
        Some((Self { kind: kind.into(), width, row_bytes, left }, head.len() - bytes.len()))
    }

    pub fn left(&self) -> usize {
        self.left
    }

    pub fn bytes(&self, rows: usize) -> usize {
        rows * self.row_bytes
    }

    /// How many to read from so many bytes, which may be the `last`.
    pub fn within(&self, bytes: usize, last: bool) -> Option<usize> {
        // A value takes several words once it is read, however small it is in the file.
        let most = (bytes / self.row_bytes.max(4 * self.width)).min(self.left);
        if last { Some(self.left) } else { Some(most).filter(|&rows| rows > 0) }
    }

    pub fn read(&mut self, source: &Source, rows: usize, options: &ReadOptions) -> Result<Table> {
        self.left -= rows;
        let (shape, bytes) = (vec![rows, self.width], &source.bytes[..]);
        let mut table = table(
            source,
            Some(Array { kind: &self.kind, fortran_order: false, shape, bytes }),
            options,
        )?;
        table.format = Format::Npy;
        Ok(table)
    }
}

pub(super) fn read(source: &Source, options: &ReadOptions) -> Result<Table> {
    table(source, parse(&source.bytes), options)
}

fn table(source: &Source, array: Option<Array>, options: &ReadOptions) -> Result<Table> {
    let refuse = |cause: String| Place::file(&source.name).error(cause);
    let array = array.ok_or_else(|| refuse("this is not a whole .npy file".into()))?;
    let (sequences, steps, width) = match array.shape[..] {
        [steps] => (1, steps, 1),
        [steps, width] => (1, steps, width),
        [sequences, steps, width] => (sequences, steps, width),
        _ => Err(refuse(format!(
            "the array has {} dimensions; it should be steps, steps x columns, or sequences x steps x columns",
            array.shape.len(),
        )))?,
    };
    let (rows, code) = (sequences.saturating_mul(steps), array.kind.get(1..).unwrap_or(""));
    if rows == 0 || !(1..=MAX_COLUMNS).contains(&width) {
        return Err(refuse(format!(
            "it has {rows} rows and {width} columns; the limit is {MAX_COLUMNS} columns"
        )));
    }
    let indices = |column: usize| {
        let strides =
            if array.fortran_order { [1, sequences, rows] } else { [steps * width, width, 1] };
        let sequence =
            move |at: usize| (0..steps).map(move |step| at * strides[0] + step * strides[1]);
        (0..sequences).flat_map(sequence).map(move |index| index + column * strides[2])
    };
    macro_rules! columns {
        ($element:ty, $variant:ident, $convert:expr) => {{
            let (elements, _) = array.bytes.as_chunks::<{ size_of::<$element>() }>();
            if elements.len() < rows.saturating_mul(width) {
                return Err(refuse("the array is cut short".into()));
            }
            let big_endian = array.kind.starts_with('>');
            let value = |index: usize| match big_endian {
                true => <$element>::from_be_bytes(elements[index]),
                false => <$element>::from_le_bytes(elements[index]),
            };
            let column = |column| {
                let mut values = Vec::with_capacity(rows);
                indices(column).map(value).map($convert).for_each(|value| values.push(value));
                Column::$variant(values)
            };
            (0..width).map(column).collect()
        }};
    }
    let columns = match code {
        "f8" => columns!(f64, Numbers, |value| value),
        "f4" => columns!(f32, Numbers, f64::from),
        "i8" => columns!(i64, Integers, Some),
        "i4" => columns!(i32, Numbers, f64::from),
        "i2" => columns!(i16, Numbers, f64::from),
        "i1" => columns!(i8, Numbers, f64::from),
        "u8" => columns!(u64, Numbers, |value| value as f64),
        "u4" => columns!(u32, Numbers, f64::from),
        "u2" => columns!(u16, Numbers, f64::from),
        "u1" | "b1" => columns!(u8, Numbers, f64::from),
        _ => Err(refuse(format!(
            "its type, {:?}, is not read; save integers, or floats of 32 or 64 bits",
            array.kind,
        )))?,
    };
    let body = Body::Typed(Columns { rows, columns, lines: Default::default() });
    let mut table = Table::new(source.name.clone(), None, width, body, options.engine);
    if sequences > 1 {
        let mut records = Records::default();
        (1..=sequences).for_each(|count| records.close(|number| number.to_string(), count * steps));
        table.records = Some(records.into());
    }
    Ok(table)
}

//! Parquet: its flat columns of numbers, text, dates and times.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::get_typed_column_reader;
use parquet::data_type::{
    AsBytes, BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType,
    Int32Type, Int64Type, Int96Type,
};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use crate::names::listed;
use crate::table::columns::{Clock, Column, Columns};
use crate::table::labels::LabelsBuilder;
use crate::table::{Body, MAX_COLUMNS};
use crate::{Buffer, Place, ReadOptions, Result, Source, Table, parallel};

pub(super) const MAGIC: &[u8] = b"PAR1";

type Outcome<T> = std::result::Result<T, ParquetError>;

struct Owner(Buffer<u8>);

impl AsRef<[u8]> for Owner {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub(super) fn read(Source { name, bytes }: Source, options: &ReadOptions) -> Result<Table> {
    let refuse = |cause: String| Place::file(&name).error(cause);
    let damaged = |error: ParquetError| refuse(format!("it cannot be read as Parquet ({error})"));
    let file = guarded(|| SerializedFileReader::new(bytes::Bytes::from_owner(Owner(bytes))))
        .map_err(damaged)?;
    let metadata = file.metadata().file_metadata();
    let (fields, rows) = (metadata.schema_descr().columns(), metadata.num_rows() as usize);
    if fields.len() > MAX_COLUMNS
        || rows.saturating_mul(8 * fields.len()) > options.memory.bytes() / 4
    {
        let (width, most) = (fields.len(), options.memory.bytes() >> 22);
        let limits =
            format!("the limit of {MAX_COLUMNS} columns and {most} MiB, a quarter of --memory");
        return Err(refuse(format!("{rows} rows of {width} columns are past {limits}")));
    }
    let read = parallel::try_map(options.engine, fields.iter().enumerate(), |(index, field)| {
        guarded(|| Leaf { file: &file, index, field, rows }.column()).map_err(damaged)
    })?;
    let (mut names, mut columns, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
    for (field, column) in fields.iter().zip(read) {
        if column.is_some() { &mut names } else { &mut skipped }.push(field.path().string());
        columns.extend(column);
    }
    if columns.is_empty() {
        return Err(refuse("it has no flat column of numbers or text".into()));
    }
    let (width, body) =
        (columns.len(), Body::Typed(Columns { rows, columns, lines: Default::default() }));
    let mut table = Table::new(name.clone(), Some(names), width, body, options.engine);
    if !skipped.is_empty() {
        table
            .notes
            .push(format!("{name}: lists and binary columns are not read: {}", listed(&skipped)));
    }
    Ok(table)
}

/// The library panics on some damaged files. That becomes an error, and prints nothing.
fn guarded<T>(read: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    thread_local!(static GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                usual(info);
            }
        }));
    });
    GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    GUARDED.set(false);
    outcome.unwrap_or_else(|_| Err(ParquetError::General("the file is damaged".into())))
}

struct Leaf<'a> {
    file: &'a SerializedFileReader<bytes::Bytes>,
    index: usize,
    field: &'a ColumnDescriptor,
    rows: usize,
}

impl Leaf<'_> {
    fn column(&self) -> Outcome<Option<Column>> {
        let (field, converted) = (self.field, self.field.converted_type());
        if field.max_rep_level() > 0 {
            return Ok(None);
        }
        let unsigned = matches!(converted, ConvertedType::UINT_32 | ConvertedType::UINT_64);
        let scale = (converted == ConvertedType::DECIMAL).then(|| 10f64.powi(field.type_scale()));
        let decimal = |bytes: &[u8], scale: f64| {
            let sign = bytes.first().map_or(0, |&byte| i128::from(byte as i8) >> 8);
            bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte)) as f64 / scale
        };
        let whole = |values: Vec<Option<i64>>| match self.clock() {
            Some(clock) => Column::Times(values, clock),
            None => Column::Integers(values),
        };
        Ok(Some(match (field.physical_type(), scale) {
            (Type::DOUBLE, _) => self.numbers::<DoubleType>(|&value| value)?,
            (Type::FLOAT, _) => self.numbers::<FloatType>(|&value| value.into())?,
            (Type::INT32, Some(scale)) => self.numbers::<Int32Type>(|&v| f64::from(v) / scale)?,
            (Type::INT64, Some(scale)) => self.numbers::<Int64Type>(|&v| v as f64 / scale)?,
            (Type::BYTE_ARRAY, Some(scale)) => {
                self.numbers::<ByteArrayType>(|v| decimal(v.as_bytes(), scale))?
            }
            (Type::FIXED_LEN_BYTE_ARRAY, Some(scale)) if field.type_length() <= 16 => {
                self.numbers::<FixedLenByteArrayType>(|value| decimal(value.as_bytes(), scale))?
            }
            (Type::INT32, _) if unsigned => {
                whole(self.integers::<Int32Type>(|&v| (v as u32).into())?)
            }
            (Type::INT32, _) => whole(self.integers::<Int32Type>(|&value| value.into())?),
            (Type::INT64, _) if unsigned => {
                self.labels::<Int64Type>(|&v| Some((v as u64).to_string().into()))?
            }
            (Type::INT64, _) => whole(self.integers::<Int64Type>(|&value| value)?),
            (Type::INT96, _) => {
                let clock = Clock::Moment { nanoseconds: 1000, utc: false };
                Column::Times(self.integers::<Int96Type>(|value| value.to_micros())?, clock)
            }
            (Type::BOOLEAN, _) => {
                self.labels::<BoolType>(|&v| Some(if v { "true" } else { "false" }.into()))?
            }
            (Type::BYTE_ARRAY, _)
                if matches!(converted, ConvertedType::UTF8 | ConvertedType::ENUM) =>
            {
                self.labels::<ByteArrayType>(|value| value.as_utf8().ok().map(Into::into))?
            }
            _ => return Ok(None),
        }))
    }

    fn clock(&self) -> Option<Clock> {
        let tick = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1000,
            TimeUnit::NANOS => 1,
        };
        let moment = |nanoseconds, utc| Some(Clock::Moment { nanoseconds, utc });
        match (self.field.logical_type_ref(), self.field.converted_type()) {
            (Some(LogicalType::Timestamp(kind)), _) => {
                moment(tick(&kind.unit), kind.is_adjusted_to_u_t_c)
            }
            (Some(LogicalType::Time(kind)), _) => {
                Some(Clock::TimeOfDay { nanoseconds: tick(&kind.unit) })
            }
            (_, ConvertedType::TIMESTAMP_MILLIS) => moment(1_000_000, true),
            (_, ConvertedType::TIMESTAMP_MICROS) => moment(1000, true),
            (_, ConvertedType::DATE) => Some(Clock::Date),
            _ => None,
        }
    }

    fn numbers<T: DataType>(&self, convert: impl Fn(&T::T) -> f64) -> Outcome<Column> {
        let mut values = Vec::with_capacity(self.rows);
        self.each::<T>(|value| values.push(value.map_or(f64::NAN, &convert)))?;
        Ok(Column::Numbers(values))
    }

    fn integers<T: DataType>(&self, convert: impl Fn(&T::T) -> i64) -> Outcome<Vec<Option<i64>>> {
        let mut values = Vec::with_capacity(self.rows);
        self.each::<T>(|value| values.push(value.map(&convert)))?;
        Ok(values)
    }

    /// `convert` gives nothing for a value that is not text.
    fn labels<T: DataType>(
        &self,
        convert: impl Fn(&T::T) -> Option<std::borrow::Cow<'_, str>>,
    ) -> Outcome<Column> {
        let mut labels = LabelsBuilder::default();
        self.each::<T>(|value| {
            value.map_or(Some("".into()), &convert).iter().for_each(|t| labels.push(t))
        })?;
        match labels.len() == self.rows {
            true => Ok(Column::Labels(labels.finish())),
            false => Err(self.fault("has text that is not UTF-8")),
        }
    }

    /// Visits the value of each row, if it has one.
    fn each<T: DataType>(&self, mut visit: impl FnMut(Option<&T::T>)) -> Outcome<()> {
        const BATCH_ROWS: usize = 8192;
        let (mut levels, mut values, mut rows) = (Vec::new(), Vec::new(), 0);
        let present = self.field.max_def_level();
        for group in 0..self.file.num_row_groups() {
            let reader = self.file.get_row_group(group)?.get_column_reader(self.index)?;
            let mut reader = get_typed_column_reader::<T>(reader);
            while rows <= self.rows {
                levels.clear();
                values.clear();
                let (count, ..) =
                    reader.read_records(BATCH_ROWS, Some(&mut levels), None, &mut values)?;
                if count == 0 {
                    break;
                }
                rows += count;
                levels.resize(count, present);
                let mut values = values.iter();
                levels
                    .iter()
                    .for_each(|&level| visit((level == present).then(|| values.next()).flatten()));
            }
        }
        if rows == self.rows { Ok(()) } else { Err(self.fault("has the wrong number of rows")) }
    }

    fn fault(&self, cause: &str) -> ParquetError {
        ParquetError::General(format!("column {} {cause}", self.field.path()))
    }
}

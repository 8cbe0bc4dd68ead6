//! Decoding some rows of one column.

use std::any::Any;
use std::borrow::Cow;
use std::ops::Range;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReaderImpl, get_typed_column_reader};
use parquet::data_type::{
    AsBytes, BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType,
    Int32Type, Int64Type, Int96Type,
};
use parquet::errors::{ParquetError, Result as Outcome};
use parquet::file::reader::FileReader;
use parquet::schema::types::ColumnDescriptor;

use crate::table::columns::{Clock, Column};
use crate::table::labels::LabelsBuilder;

/// A column's reader, and the row of a row group that it has come to.
pub(super) struct Bookmark {
    pub group: usize,
    pub row: usize,
    reader: Box<dyn Any + Send>,
}

pub(super) struct Leaf<'a> {
    pub file: &'a dyn FileReader,
    pub index: usize,
    pub group: usize,
    /// Within that row group.
    pub rows: Range<usize>,
    /// One from which those rows can be reached, if there is any; afterwards, one at their end.
    pub bookmark: &'a mut Option<Bookmark>,
}

impl<'a> Leaf<'a> {
    fn field(&self) -> &'a ColumnDescriptor {
        &self.file.metadata().file_metadata().schema_descr().columns()[self.index]
    }

    /// `None` if the column is of a kind that is not read.
    pub fn column(mut self) -> Outcome<Option<Column>> {
        let (field, converted) = (self.field(), self.field().converted_type());
        if field.max_rep_level() > 0 {
            return Ok(None);
        }
        let unsigned = matches!(converted, ConvertedType::UINT_32 | ConvertedType::UINT_64);
        let scale = (converted == ConvertedType::DECIMAL).then(|| 10f64.powi(field.type_scale()));
        let decimal = |bytes: &[u8], scale: f64| {
            let sign = bytes.first().map_or(0, |&byte| i128::from(byte as i8) >> 8);
            bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte)) as f64 / scale
        };
        let clock = self.clock();
        let whole = |values: Vec<Option<i64>>| match clock {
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
                self.labels::<Int64Type>(|&v| (v as u64).to_string().into_bytes().into())?
            }
            (Type::INT64, _) => whole(self.integers::<Int64Type>(|&value| value)?),
            (Type::INT96, _) => {
                let clock = Clock::Moment { nanoseconds: 1000, utc: false };
                Column::Times(self.integers::<Int96Type>(|value| value.to_micros())?, clock)
            }
            (Type::BOOLEAN, _) => {
                self.labels::<BoolType>(|&v| if v { "true" } else { "false" }.as_bytes().into())?
            }
            (Type::BYTE_ARRAY, _)
                if matches!(converted, ConvertedType::UTF8 | ConvertedType::ENUM) =>
            {
                self.labels::<ByteArrayType>(|value| value.data().into())?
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
        match (self.field().logical_type_ref(), self.field().converted_type()) {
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

    fn numbers<T: DataType>(&mut self, convert: impl Fn(&T::T) -> f64) -> Outcome<Column> {
        let mut values = Vec::with_capacity(self.rows.len());
        self.each::<T>(|value| values.push(value.map_or(f64::NAN, &convert)))?;
        Ok(Column::Numbers(values))
    }

    fn integers<T: DataType>(
        &mut self,
        convert: impl Fn(&T::T) -> i64,
    ) -> Outcome<Vec<Option<i64>>> {
        let mut values = Vec::with_capacity(self.rows.len());
        self.each::<T>(|value| values.push(value.map(&convert)))?;
        Ok(values)
    }

    fn labels<T: DataType>(&mut self, convert: impl Fn(&T::T) -> Cow<'_, [u8]>) -> Outcome<Column> {
        let mut labels = LabelsBuilder::default();
        self.each::<T>(|value| labels.push_if_text(&value.map_or(Cow::default(), &convert)))?;
        match labels.len() == self.rows.len() {
            true => Ok(Column::Labels(labels.finish())),
            false => Err(self.fault("has text that is not UTF-8")),
        }
    }

    /// Visits the value of each row, if it has one.
    fn each<T: DataType>(&mut self, mut visit: impl FnMut(Option<&T::T>)) -> Outcome<()> {
        const BATCH_ROWS: usize = 4096;
        if self.rows.is_empty() {
            return Ok(());
        }
        let kept = |own: Bookmark| Some((own.row, own.reader.downcast().ok()?));
        let (mut row, mut reader): (_, Box<ColumnReaderImpl<T>>) =
            match self.bookmark.take().and_then(kept) {
                Some(kept) => kept,
                None => {
                    let reader =
                        self.file.get_row_group(self.group)?.get_column_reader(self.index)?;
                    (0, Box::new(get_typed_column_reader(reader)))
                }
            };
        row += reader.skip_records(self.rows.start - row)?;
        let (mut levels, mut values, present) =
            (Vec::new(), Vec::new(), self.field().max_def_level());
        while row < self.rows.end {
            levels.clear();
            values.clear();
            let wanted = BATCH_ROWS.min(self.rows.end - row);
            let (count, ..) = reader.read_records(wanted, Some(&mut levels), None, &mut values)?;
            if count == 0 {
                return Err(self.fault("has too few rows"));
            }
            row += count;
            if values.len() == count {
                values.iter().for_each(|value| visit(Some(value)));
                continue;
            }
            levels.resize(count, present);
            let mut values = values.iter();
            levels
                .iter()
                .for_each(|&level| visit((level == present).then(|| values.next()).flatten()));
        }
        *self.bookmark = Some(Bookmark { group: self.group, row, reader });
        Ok(())
    }

    fn fault(&self, cause: &str) -> ParquetError {
        ParquetError::General(format!("column {} {cause}", self.field().path()))
    }
}

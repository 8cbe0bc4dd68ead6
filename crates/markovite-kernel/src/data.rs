//! Borrowed observations, divided into sequences.

use std::ops::Range;

use crate::lanes::Extent;
use crate::sum::Sum;
use crate::{Error, Result};

/// The value in [`Values::Codes`] that stands for a missing symbol.
pub const MISSING_CODE: u8 = u8::MAX;

/// The label of a step whose state is not known.
pub const UNLABELLED: u32 = u32::MAX;

const HEAVIEST: f64 = 1e15;

/// Observations as the caller holds them. They are converted a block at a time, never whole.
#[derive(Debug, Clone, Copy)]
pub enum Values<'a> {
    /// 64-bit floats.
    F64(&'a [f64]),
    /// 32-bit floats.
    F32(&'a [f32]),
    /// 64-bit integers.
    I64(&'a [i64]),
    /// 32-bit integers.
    I32(&'a [i32]),
    /// Bytes.
    U8(&'a [u8]),
    /// Symbol indices, of which [`MISSING_CODE`] is a missing symbol, as NaN is among floats.
    Codes(&'a [u8]),
    /// Values that are not in memory.
    Stored(&'a dyn Store),
}

/// Observations that are kept somewhere else, such as in a file. They are read in short runs, from
/// several threads, and more than once.
pub trait Store: Sync + std::fmt::Debug {
    /// The number of values.
    fn count(&self) -> usize;

    /// Fills `out` with the values from index `from` on. If that fails, it fills it with infinity,
    /// which ends the query with an error.
    fn read(&self, from: usize, out: &mut [f64]);
}

macro_rules! values_from {
    ($($variant:ident $element:ty),*) => {$(
        impl<'a> From<&'a [$element]> for Values<'a> {
            fn from(values: &'a [$element]) -> Self {
                Self::$variant(values)
            }
        }
        impl<'a> From<&'a Vec<$element>> for Values<'a> {
            fn from(values: &'a Vec<$element>) -> Self {
                Self::$variant(values)
            }
        }
    )*};
}
values_from!(F64 f64, F32 f32, I64 i64, I32 i32, U8 u8);

impl Values<'_> {
    fn len(&self) -> usize {
        match self {
            Self::F64(values) => values.len(),
            Self::F32(values) => values.len(),
            Self::I64(values) => values.len(),
            Self::I32(values) => values.len(),
            Self::U8(values) | Self::Codes(values) => values.len(),
            Self::Stored(store) => store.count(),
        }
    }

    /// The values at these indices, unless they are not in memory.
    pub fn slice(self, cells: Range<usize>) -> Option<Self> {
        Some(match self {
            Self::F64(values) => Self::F64(&values[cells]),
            Self::F32(values) => Self::F32(&values[cells]),
            Self::I64(values) => Self::I64(&values[cells]),
            Self::I32(values) => Self::I32(&values[cells]),
            Self::U8(values) => Self::U8(&values[cells]),
            Self::Codes(values) => Self::Codes(&values[cells]),
            Self::Stored(_) => return None,
        })
    }

    pub(crate) fn extent(&self) -> Extent {
        fn of<T>(values: &[T]) -> Extent {
            Extent(values.as_ptr().addr(), size_of::<T>())
        }
        match self {
            Self::F64(values) => of(values),
            Self::F32(values) => of(values),
            Self::I64(values) => of(values),
            Self::I32(values) => of(values),
            Self::U8(values) | Self::Codes(values) => of(values),
            Self::Stored(_) => Extent::default(),
        }
    }

    /// Fills `out` with the values from index `from` on.
    #[inline(always)]
    #[doc(hidden)]
    pub fn read(&self, from: usize, out: &mut [f64]) {
        #[inline(always)]
        fn convert<T: Copy>(values: &[T], out: &mut [f64], to_float: impl Fn(T) -> f64) {
            for (&value, out) in values[..out.len()].iter().zip(out) {
                *out = to_float(value);
            }
        }
        match self {
            Self::F64(values) => out.copy_from_slice(&values[from..][..out.len()]),
            Self::F32(values) => convert(&values[from..], out, f64::from),
            Self::I64(values) => convert(&values[from..], out, |value| value as f64),
            Self::I32(values) => convert(&values[from..], out, f64::from),
            Self::Stored(store) => store.read(from, out),
            Self::U8(values) => convert(&values[from..], out, f64::from),
            Self::Codes(values) => convert(&values[from..], out, |code| {
                if code == MISSING_CODE { f64::NAN } else { f64::from(code) }
            }),
        }
    }
}

/// One or more sequences of observations, end to end, with a row for each step.
#[derive(Debug, Clone)]
pub struct Data<'a> {
    values: Values<'a>,
    width: usize,
    gaps: bool,
    /// The first row of each sequence, then the number of rows.
    bounds: Vec<usize>,
    longest: usize,
    labels: Option<&'a [u32]>,
    /// The greatest label, and a row that has it.
    greatest_label: Option<(usize, usize)>,
    weights: Option<&'a [f64]>,
}

impl<'a> Data<'a> {
    /// One sequence whose rows have `width` columns.
    pub fn new(values: impl Into<Values<'a>>, width: usize) -> Result<Self> {
        let values = values.into();
        let count = values.len();
        if count == 0 {
            return Err(Error::invalid("data", "there are no observations"));
        }
        if !count.is_multiple_of(width) {
            let cause = format!("{count} values do not make rows of {width} columns");
            return Err(Error::invalid("data", cause));
        }
        let (bounds, longest) = (vec![0, count / width], count / width);
        Ok(Self {
            values,
            width,
            bounds,
            longest,
            labels: None,
            greatest_label: None,
            weights: None,
            gaps: true,
        })
    }

    /// The same rows, divided into sequences of these lengths.
    pub fn with_lengths(mut self, lengths: &[usize]) -> Result<Self> {
        let rows = self.rows();
        let (mut end, mut shortest, mut longest) = (0usize, usize::MAX, 0);
        self.bounds.truncate(1);
        self.bounds.extend(lengths.iter().map(|&length| {
            (shortest, longest) = (shortest.min(length), longest.max(length));
            end = end.saturating_add(length);
            end
        }));
        self.longest = longest;
        if shortest == 0 {
            let at = lengths.iter().take_while(|&&length| length > 0).count();
            let cause = "a sequence needs at least one step";
            return Err(Error::invalid(format!("lengths[{at}]"), cause));
        }
        if end != rows {
            let cause = format!("they add up to {end}, but the data has {rows} rows");
            return Err(Error::invalid("lengths", cause));
        }
        match self.weights {
            Some(weights) => self.with_weights(weights),
            None => Ok(self),
        }
    }

    /// The same data with the state of each row, or [`UNLABELLED`]. Every query and fit is then of
    /// the observations and these labels together.
    pub fn with_labels(mut self, labels: &'a [u32]) -> Result<Self> {
        crate::check::length("labels", labels.len(), self.rows())?;
        let given = labels.iter().zip(0..).filter(|(label, _)| **label != UNLABELLED);
        self.greatest_label = given.map(|(&label, row)| (label as usize, row)).max();
        Ok(Self { labels: Some(labels), ..self })
    }

    /// The same data without its labels.
    pub fn without_labels(self) -> Self {
        Self { labels: None, greatest_label: None, ..self }
    }

    /// The same data with a weight for each sequence: it counts as if seen that many times, in
    /// totals and in fits.
    pub fn with_weights(self, weights: &'a [f64]) -> Result<Self> {
        crate::check::length("weights", weights.len(), self.sequences())?;
        if let Some(at) = weights.iter().position(|weight| !(0.0..=HEAVIEST).contains(weight)) {
            let cause = format!("{:?} is not a number from 0 to {HEAVIEST:e}", weights[at]);
            return Err(Error::invalid(format!("weights[{at}]"), cause));
        }
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::invalid("weights", "they are all 0"));
        }
        Ok(Self { weights: Some(weights), ..self })
    }

    /// Each row's label, if any were given.
    pub fn labels(&self) -> Option<&'a [u32]> {
        self.labels
    }

    /// Checks that each label is one of `states`.
    pub fn check_labels(&self, states: usize) -> Result<()> {
        let Some((label, row)) = self.greatest_label.filter(|&(label, _)| label >= states) else {
            return Ok(());
        };
        let cause = format!("there is no state {label} among {states}");
        Err(Error::invalid(format!("labels[{row}]"), cause))
    }

    /// Each sequence's weight, if any were given.
    pub fn weights(&self) -> Option<&'a [f64]> {
        self.weights
    }

    /// How many times a sequence counts.
    pub fn weight(&self, sequence: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[sequence])
    }

    /// The weighted sum of a logarithm for each sequence.
    pub fn total(&self, logs: Vec<f64>) -> f64 {
        let Some(weights) = self.weights else { return Sum::of(logs) };
        let counted = logs.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
        Sum::of(counted.map(|(log, weight)| log * weight))
    }

    /// The number of steps, each counted by its sequence's weight.
    pub fn weighted_rows(&self) -> f64 {
        let Some(weights) = self.weights else { return self.rows() as f64 };
        weights.iter().enumerate().map(|(at, weight)| weight * self.sequence(at).len() as f64).sum()
    }

    /// The observations.
    pub fn values(&self) -> Values<'a> {
        self.values
    }

    /// The same data, in which NaN among real numbers or counts is an error, not a missing value.
    pub fn complete(self) -> Self {
        Self { gaps: false, ..self }
    }

    /// Whether NaN is a missing value.
    pub fn may_have_gaps(&self) -> bool {
        self.gaps
    }

    /// The number of columns.
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of steps in all sequences together.
    #[inline]
    pub fn rows(&self) -> usize {
        self.bounds[self.sequences()]
    }

    /// The number of sequences.
    #[inline]
    pub fn sequences(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The number of steps in the longest sequence.
    pub fn longest(&self) -> usize {
        self.longest
    }

    /// The rows of one sequence.
    #[inline]
    pub fn sequence(&self, index: usize) -> Range<usize> {
        self.bounds[index]..self.bounds[index + 1]
    }

    /// Fills `out` with whole rows, from row `first` on.
    #[inline]
    pub fn read_rows(&self, first: usize, out: &mut [f64]) {
        self.values.read(first * self.width, out);
    }

    /// The sequence that holds `row`, and the position within it.
    pub fn locate(&self, row: usize) -> (usize, usize) {
        let sequence = self.bounds.partition_point(|&first| first <= row) - 1;
        (sequence, row - self.bounds[sequence])
    }
}

//! The values that a law can describe.

use std::f64::consts::TAU;

use fearless_simd::Simd;

use crate::emission::ColumnKind;
use crate::kernel::{Lanes, Mask};

/// The least positive value: its logarithm and its inverse are ordinary numbers.
pub(super) const TINY: f64 = 1e-300;
pub(super) const LARGEST_COUNT: f64 = (1u64 << 52) as f64;

/// The values that a law can describe.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    /// Any number.
    Reals,
    /// Numbers above 0.
    Positive,
    /// Numbers from 0.
    NonNegative,
    /// Numbers between 0 and 1, but neither.
    Fractions,
    /// Radians, from -2π to 2π.
    Angles,
    /// 0 and 1.
    Binary,
    /// Whole numbers from 0.
    Counts,
}

impl Domain {
    pub(super) fn bounds(self) -> (f64, f64) {
        match self {
            Self::Reals => (-1e150, 1e150),
            Self::Positive => (TINY, 1e150),
            Self::NonNegative => (0.0, 1e150),
            Self::Fractions => (TINY, 1f64.next_down()),
            // A full turn may have been rounded up.
            Self::Angles => (-TAU - 0.02, TAU + 0.02),
            Self::Binary => (0.0, 1.0),
            Self::Counts => (0.0, LARGEST_COUNT),
        }
    }

    pub(super) fn is_whole(self) -> bool {
        matches!(self, Self::Binary | Self::Counts)
    }

    /// Whether extra zeros make sense.
    pub(in crate::emission) fn inflates(self) -> bool {
        matches!(self, Self::Positive | Self::NonNegative | Self::Fractions | Self::Counts)
    }

    pub(super) fn column(self) -> ColumnKind {
        match self {
            Self::Binary | Self::Counts => ColumnKind::Counts,
            Self::Angles => ColumnKind::Angles,
            _ => ColumnKind::Reals,
        }
    }

    /// What completes the sentence "is not ...".
    pub(super) fn wanted(self) -> &'static str {
        match self {
            Self::Reals => "a finite number within 1e150",
            Self::Positive => "a positive number, from 1e-300 to 1e150",
            Self::NonNegative => "a number from 0 to 1e150",
            Self::Fractions => "strictly between 0 and 1",
            Self::Angles => "an angle in radians, from -2π to 2π",
            Self::Binary => "0 or 1",
            Self::Counts => "a count: a whole number from 0 to 2^52",
        }
    }

    pub(super) fn has(self, x: f64) -> bool {
        let (low, high) = self.bounds();
        (low..=high).contains(&x) && (!self.is_whole() || x.fract() == 0.0)
    }

    #[inline(always)]
    pub(super) fn holds<S: Simd>(self, x: Lanes<S>) -> Mask<S, 2> {
        let (low, high) = self.bounds();
        let within = x.ge(x.same(low)) & x.same(high).ge(x);
        if self.is_whole() { within & x.is_whole() } else { within }
    }
}

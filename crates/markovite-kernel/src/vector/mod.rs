//! Vectors of doubles, written once for every instruction set, and the loops built on them.
//!
//! Whatever takes a [`Simd`] token must be `#[inline(always)]`, closures included: only code
//! inlined into [`with_simd`] is compiled for the chosen instructions. Arrays of vectors are
//! iterated by reference: iterating by value sends them through memory.

pub mod lookup;
pub mod math;
pub mod moments;
pub mod quadratic;
pub mod transpose;

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8, u64x8};

/// How many pieces advance together: two AVX-512 vectors, so that two chains overlap.
pub const LANES: usize = 16;

/// Evaluates the body with `$simd` bound to the token of the instruction set `$level`.
#[macro_export]
macro_rules! with_simd {
    ($level:expr, $simd:ident => $body:expr) => {{
        // SSE4.2 would add a fourth copy of every kernel for next to no gain.
        #[cfg(target_arch = "x86_64")]
        let result = match $level {
            fearless_simd::Level::Avx512($simd) => $crate::with_simd!(@enter $simd, $body),
            fearless_simd::Level::Avx2($simd) => $crate::with_simd!(@enter $simd, $body),
            other => {
                let $simd = other.as_sse2().expect("every x86-64 processor has SSE2");
                $crate::with_simd!(@enter $simd, $body)
            }
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!($level, $simd => $body);
        result
    }};
    (@enter $simd:ident, $body:expr) => {
        fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
    };
}
pub(crate) use with_simd;

/// Evaluates the body with `$width` as a constant if it is small, to unroll its loops.
#[macro_export]
macro_rules! with_few {
    ($width:ident => $body:expr) => {
        $crate::with_few!($width => $body; 2, 3, 4)
    };
    ($width:ident => $body:expr; $($few:literal),*) => {
        match $width {
            $($few => {
                let $width = $few;
                $body
            })*
            _ => $body,
        }
    };
}

/// Whether one register holds eight numbers, and there are 32 registers.
#[inline(always)]
pub fn is_widest<S: Simd>(_simd: S) -> bool {
    S::f64s::LEN == 8
}

/// One number for each lane, in memory.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [f64; LANES]);

impl Row {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Lanes<S> {
        Lanes::load(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, value: Lanes<S>) {
        value.store(&mut self.0);
    }
}

/// 8 K doubles, in registers.
#[derive(Clone, Copy)]
pub struct Vector<S: Simd, const K: usize>(pub [f64x8<S>; K]);

/// The result of comparing two [`Vector`]s.
#[derive(Clone, Copy)]
pub struct Mask<S: Simd, const K: usize>([mask64x8<S>; K]);

/// One number for each lane.
pub type Lanes<S> = Vector<S, 2>;
/// Eight numbers.
pub type Oct<S> = Vector<S, 1>;

/// An array with an entry for each of the K parts; `array::from_fn` is not always inlined.
macro_rules! parts {
    ($k:ident => $value:expr) => {{
        let $k = 0;
        let mut parts = [$value; K];
        for ($k, part) in parts.iter_mut().enumerate().skip(1) {
            *part = $value;
        }
        parts
    }};
}

macro_rules! lane_wise {
    ($($name:ident -> $result:ident by $method:ident),*) => {$(
        #[inline(always)]
        pub fn $name(self, other: Self) -> $result<S, K> {
            $result(parts!(k => self.0[k].$method(other.0[k])))
        }
    )*};
}

impl<S: Simd, const K: usize> Vector<S, K> {
    lane_wise!(max -> Vector by max, min -> Vector by min);
    lane_wise!(gt -> Mask by simd_gt, ge -> Mask by simd_ge, eq -> Mask by simd_eq);

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self([f64x8::splat(simd, value); K])
    }

    #[inline(always)]
    pub fn simd(self) -> S {
        self.0[0].simd
    }

    /// `value` in every lane of a vector like this one.
    #[inline(always)]
    pub fn same(self, value: f64) -> Self {
        Self::splat(self.simd(), value)
    }

    /// The first 8 K of `values`.
    #[inline(always)]
    pub fn load(simd: S, values: &[f64]) -> Self {
        let values = &values[..8 * K];
        Self(parts!(k => f64x8::from_slice(simd, &values[8 * k..][..8])))
    }

    #[inline(always)]
    pub fn store(self, values: &mut [f64]) {
        let values = &mut values[..8 * K];
        for k in 0..K {
            self.0[k].store_slice(&mut values[8 * k..][..8]);
        }
    }

    /// self x `factor` + `term`, fused where the processor can.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(parts!(k => self.0[k].mul_add(factor.0[k], term.0[k])))
    }

    #[inline(always)]
    pub fn round(self) -> Self {
        Self(parts!(k => self.0[k].round_ties_even()))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(parts!(k => self.0[k].sqrt()))
    }

    /// Applies an integer operation to the bits of each lane.
    #[inline(always)]
    pub fn map_bits(self, operation: impl Fn(u64x8<S>) -> u64x8<S>) -> Self {
        Self(parts!(k => f64x8::from_bits(operation(self.0[k].to_bits()))))
    }

    /// Converts lanes that hold the bits of signed integers.
    #[inline(always)]
    pub fn integer_bits_to_float(self) -> Self {
        Self(parts!(k => self.0[k].to_bits().cast_signed().to_float()))
    }

    /// The sum of the lanes. K is 1 or 2.
    #[inline(always)]
    pub fn sum(self) -> f64 {
        if K == 1 { self.0[0].reduce_sum() } else { (self.0[0] + self.0[K - 1]).reduce_sum() }
    }

    #[inline(always)]
    pub fn largest(self) -> f64 {
        self.0[0].max(self.0[K - 1]).reduce_max()
    }
}

impl<S: Simd, const K: usize> Mask<S, K> {
    #[inline(always)]
    pub fn select(self, yes: Vector<S, K>, no: Vector<S, K>) -> Vector<S, K> {
        Vector(parts!(k => self.0[k].select(yes.0[k], no.0[k])))
    }

    /// `value` where the mask holds, and zero elsewhere.
    #[inline(always)]
    pub fn keep(self, value: Vector<S, K>) -> Vector<S, K> {
        self.select(value, value.same(0.0))
    }

    #[inline(always)]
    #[allow(clippy::should_implement_trait, reason = "callers would each have to import the trait")]
    pub fn not(self) -> Self {
        Self(parts!(k => !self.0[k]))
    }

    /// A bit for each lane, set where it holds.
    #[inline(always)]
    pub fn bits(self) -> u64 {
        let mut bits = 0;
        for (k, part) in self.0.iter().enumerate() {
            bits |= part.to_bitmask() << (8 * k);
        }
        bits
    }

    /// The lanes where it holds, in order.
    #[inline(always)]
    pub fn lanes(self) -> impl Iterator<Item = usize> {
        let mut bits = self.bits();
        (0..bits.count_ones()).map(move |_| {
            let lane = bits.trailing_zeros() as usize;
            bits &= bits - 1;
            lane % (8 * K)
        })
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        (self.0[0] | self.0[K - 1]).any_true()
    }
}

macro_rules! operators {
    ($type:ident: $($trait:ident $method:ident),*) => {$(
        impl<S: Simd, const K: usize> $trait for $type<S, K> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(parts!(k => self.0[k].$method(other.0[k])))
            }
        }
    )*};
}
operators!(Vector: Add add, Sub sub, Mul mul, Div div);
operators!(Mask: BitAnd bitand, BitOr bitor);

macro_rules! scalar_operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<S: Simd, const K: usize> $trait<f64> for Vector<S, K> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.same(other))
            }
        }
    )*};
}
scalar_operators!(Add add, Sub sub, Mul mul);

/// Asks for the cache line that holds `value`, ahead of its use.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch<T>(value: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that never faults, whatever the address; SSE is always there.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(value.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

//! Exponentials, logarithms and powers of two on vectors, accurate to a unit or two in the last
//! place.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use fearless_simd::prelude::*;
use fearless_simd::{Level, f64x8, u64x8};

use super::{LANES, Lanes, Oct, Vector, with_simd};
use crate::Engine;

/// Adding this rounds a number below 2^51 to an integer, and leaves that in the low bits.
const ROUNDER: f64 = 1.5 * power_of_two(52);
const BIAS: f64 = 1023.0;
const EXPONENT_BITS: u64 = 0x7ff << 52;
/// ln 2 in two parts, of which the first has few enough bits for its multiples to be exact.
const LN_2_HIGH: f64 = 2_977_044_471.0 / power_of_two(32);
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// Chebyshev's fit to e^x for |x| up to ln(2) / 2, within 4e-16, from the tenth power down.
const EXP_SERIES: [f64; 11] = [
    2.7626371065696354e-07,
    2.764019739169484e-06,
    2.480150431378554e-05,
    0.00019841170230570286,
    0.001388888893251478,
    0.008333333385699212,
    0.041666666666573066,
    0.16666666666554314,
    0.5000000000000006,
    1.0000000000000067,
    1.0,
];

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// AVX-512 does in one instruction what takes the others three.
    #[inline(always)]
    fn scale(avx512: Avx512, values: [f64; 8], exponents: [f64; 8]) -> [f64; 8] {
        let [values, exponents] =
            [values, exponents].map(|part| f64x8::simd_from(avx512, part).into());
        f64x8::simd_from(avx512, std::arch::x86_64::_mm512_scalef_pd(values, exponents)).to_array()
    }
);

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// Reciprocals to 14 bits.
    #[inline(always)]
    fn rough_reciprocals(avx512: Avx512, values: [f64; 8]) -> [f64; 8] {
        let values = fearless_simd::f64x8::simd_from(avx512, values).into();
        fearless_simd::f64x8::simd_from(avx512, std::arch::x86_64::_mm512_rcp14_pd(values))
            .to_array()
    }
);

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// e^x as 2^(n/16) e^rest. Picking from sixteen numbers is one instruction here, and leaves so
    /// small a rest that the series is half as long.
    #[inline(always)]
    fn exp_by_table(avx512: Avx512, x: [f64; 8]) -> [f64; 8] {
        use std::arch::x86_64::{_mm512_castpd_si512, _mm512_permutex2var_pd, _mm512_scalef_pd};
        const POWERS: [f64; 16] = [
            1.0,
            1.0442737824274138,
            1.0905077326652577,
            1.1387886347566916,
            1.189207115002721,
            1.241857812073484,
            1.2968395546510096,
            1.3542555469368927,
            SQRT_2,
            1.4768261459394993,
            1.5422108254079407,
            1.6104903319492543,
            1.681792830507429,
            1.7562521603732995,
            1.8340080864093424,
            1.9152065613971474,
        ];
        const SERIES: [f64; 7] = [
            0.001388906347556763,
            0.008333473002881155,
            0.04166666666359425,
            0.16666666664208724,
            0.5000000000000001,
            1.0000000000000007,
            1.0,
        ];
        let (x, rounder) = (Oct::load(avx512, &x), ROUNDER / 16.0);
        let rounded = x.mul_add(x.same(LOG2_E), x.same(rounder));
        let exponent = rounded - rounder;
        let rest = exponent.mul_add(x.same(-LN_2), x);
        let ([low, high], index) = (Lanes::load(avx512, &POWERS).0, rounded.0[0].into());
        let power = _mm512_permutex2var_pd(low.into(), _mm512_castpd_si512(index), high.into());
        let power = f64x8::simd_from(avx512, _mm512_scalef_pd(power, exponent.0[0].into()));
        let mut sum = x.same(SERIES[0]);
        for &coefficient in &SERIES[1..] {
            sum = sum.mul_add(rest, x.same(coefficient));
        }
        (sum.0[0] * power).to_array()
    }
);

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// ln((x + `whole`) 2^`exponent`), where `whole` is 0 or 1. The sum is divided by the nearest of
    /// sixteen points and a power of two, which leaves a short series and no division.
    #[inline(always)]
    fn ln_by_table(avx512: Avx512, x: [f64; 8], whole: f64, exponent: [f64; 8]) -> [f64; 8] {
        use std::arch::x86_64::_mm512_permutex2var_pd;
        const INVERSES: [f64; 16] = {
            let (mut inverses, mut at) = ([0.0; 16], 0);
            while at < 16 {
                inverses[at] = 32.0 / if at < 8 { 24 + at } else { 16 + 2 * at } as f64;
                at += 1;
            }
            inverses
        };
        /// Minus the logarithms of those.
        const LOGS: [f64; 16] = [
            -0.28768207245178085,
            -0.2468600779315258,
            -0.20763936477824455,
            -0.16989903679539742,
            -0.13353139262452257,
            -0.09844007281325251,
            -0.06453852113757116,
            -0.03174869831458027,
            0.0,
            0.060624621816434854,
            0.11778303565638351,
            0.17185025692665928,
            0.2231435513142097,
            0.2719337154836418,
            0.3184537311185346,
            0.3629054936893685,
        ];
        /// Chebyshev's fit to (ln(1 + r) - r) / r^2 for |r| up to 1/32.
        const SERIES: [f64; 8] = [
            0.11128886987006753,
            -0.1251955312667663,
            0.14285703432369223,
            -0.1666665472825626,
            0.20000000002120089,
            -0.2500000000233204,
            0.3333333333333327,
            -0.4999999999999993,
        ];
        /// The least number that belongs to the first point.
        const LEAST: u64 = 0.734375f64.to_bits();
        let x = Oct::load(avx512, &x);
        let place = if whole == 0.0 { x } else { x + whole }.0[0].to_bits() - LEAST;
        let (index, power) = ((place >> 48u32).into(), place & (0xfff_u64 << 52));
        let [inverses, logs] = [Lanes::load(avx512, &INVERSES).0, Lanes::load(avx512, &LOGS).0];
        let inverse = _mm512_permutex2var_pd(inverses[0].into(), index, inverses[1].into());
        let log = _mm512_permutex2var_pd(logs[0].into(), index, logs[1].into());
        let (inverse, log) = (f64x8::simd_from(avx512, inverse), f64x8::simd_from(avx512, log));
        let r = if whole == 0.0 {
            let mantissa = Vector([f64x8::from_bits(x.0[0].to_bits() - power)]);
            mantissa.mul_add(Vector([inverse]), x.same(-1.0))
        } else {
            let scale = Vector([f64x8::from_bits(inverse.to_bits() - power)]);
            x.mul_add(scale, scale - 1.0)
        };
        let power = Vector([f64x8::from_bits(power)]).integer_bits_to_float();
        let exponent = power.mul_add(x.same(power_of_two(-52)), Oct::load(avx512, &exponent));
        let large = exponent.mul_add(x.same(LN_2), Vector([log]));
        (r.polynomial(&SERIES).mul_add(r * r, r) + large).0[0].to_array()
    }
);

impl<S: Simd, const K: usize> Vector<S, K> {
    /// The polynomial with these coefficients, an even number of them, from the highest power down.
    #[inline(always)]
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        // The even and the odd powers make two short chains in place of one long one.
        let (square, pairs) = (self * self, coefficients.as_chunks::<2>().0);
        let (mut odd, mut even) = (self.same(pairs[0][0]), self.same(pairs[0][1]));
        for pair in &pairs[1..] {
            odd = odd.mul_add(square, self.same(pair[0]));
            even = even.mul_add(square, self.same(pair[1]));
        }
        odd.mul_add(self, even)
    }

    /// 1 / self to eight digits or more, where both are normal numbers.
    #[inline(always)]
    pub fn rough_recip(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some((rough, error)) = self.first_recip() {
            return rough.mul_add(error, rough);
        }
        self.same(1.0) / self
    }

    /// With AVX-512, 1 / self to 14 bits, and 1 less its product with self.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn first_recip(self) -> Option<(Self, Self)> {
        let (avx512, mut rough) = (self.simd().level().as_avx512()?, self);
        for part in &mut rough.0 {
            *part = rough_reciprocals(avx512, part.to_array()).simd_into(self.simd());
        }
        Some((rough, (self * -1.0).mul_add(rough, self.same(1.0))))
    }

    /// 1 / self, where both are normal numbers. With AVX-512 this is three times as fast as a
    /// division.
    #[inline(always)]
    pub fn recip(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some((rough, error)) = self.first_recip() {
            // 1 / x = r (1 + e)(1 + e^2) but for e^4, where e = 1 - r x.
            return rough.mul_add((error * error).mul_add(error + 1.0, error), rough);
        }
        self.same(1.0) / self
    }

    /// e^self, for self within ln(2) / 2 of zero.
    #[inline(always)]
    fn exp_near_zero(self) -> Self {
        self.polynomial(&EXP_SERIES[..10]).mul_add(self, self.same(EXP_SERIES[10]))
    }

    /// e^self, for self between -700 and 700, as accurate as the last place of self allows.
    #[inline(always)]
    pub fn exp(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = self.simd().level().as_avx512() {
            let mut result = self;
            for part in &mut result.0 {
                *part = exp_by_table(avx512, part.to_array()).simd_into(self.simd());
            }
            return result;
        }
        let rounded = self.mul_add(self.same(LOG2_E), self.same(ROUNDER));
        let mut result = (rounded - ROUNDER).mul_add(self.same(-LN_2), self).exp_near_zero();
        for (part, rounded) in result.0.iter_mut().zip(&rounded.0) {
            *part = f64x8::from_bits(part.to_bits() + (rounded.to_bits() << 52));
        }
        result
    }

    /// e^self for any self up to 709, and 0 where no double is that small.
    #[inline(always)]
    pub fn exp_or_zero(self) -> Self {
        let (mantissa, exponent) = self.max(self.same(-750.0)).exp_split();
        let half = (exponent * 0.5).round();
        mantissa.times_power(half).times_power(exponent - half)
    }

    /// e^self as a mantissa and a whole power of two, for any self. Zero is (0, minus infinity).
    #[inline(always)]
    pub fn exp_split(self) -> (Self, Self) {
        let nowhere = self.same(f64::NEG_INFINITY);
        let (possible, log) = (self.gt(nowhere), self.max(self.same(-1e300)));
        let exponent = (log * LOG2_E).round();
        let rest =
            exponent.mul_add(self.same(-LN_2_LOW), exponent.mul_add(self.same(-LN_2_HIGH), log));
        let mantissa = rest.max(self.same(-0.5)).min(self.same(0.5)).exp_near_zero();
        (possible.keep(mantissa), possible.select(exponent, nowhere))
    }

    /// self x 2^`exponent`, for a whole exponent of at most 1023. One below -1000 counts as -1000.
    #[inline(always)]
    pub fn times_power(self, exponent: Self) -> Self {
        let exponent = exponent.max(self.same(-1000.0));
        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = self.simd().level().as_avx512() {
            let mut scaled = self;
            for (part, exponent) in scaled.0.iter_mut().zip(&exponent.0) {
                *part = scale(avx512, part.to_array(), exponent.to_array()).simd_into(self.simd());
            }
            return scaled;
        }
        self * (exponent + (ROUNDER + BIAS)).map_bits(
            #[inline(always)]
            |bits| bits << 52,
        )
    }

    /// The whole part of log2(self), for a positive normal number.
    #[inline(always)]
    pub fn exponent(self) -> Self {
        self.map_bits(
            #[inline(always)]
            |bits| (bits >> 52) | ROUNDER.to_bits(),
        ) - (ROUNDER + BIAS)
    }

    /// self / 2^exponent: from 1 up to 2.
    #[inline(always)]
    pub fn mantissa(self) -> Self {
        self.map_bits(
            #[inline(always)]
            |bits| (bits & !EXPONENT_BITS) | 1f64.to_bits(),
        )
    }

    /// The power of two that gives self the exponent `target`.
    #[inline(always)]
    pub fn factor_to(self, target: i32) -> Self {
        let sum = u64x8::splat(self.simd(), ((2046 + target) as u64) << 52);
        self.map_bits(
            #[inline(always)]
            |bits| sum - (bits & EXPONENT_BITS),
        )
    }

    /// ln(self x 2^`exponent`), for a positive normal self.
    #[inline(always)]
    pub fn ln_scaled(self, exponent: Self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(log) = self.ln_by_table(0.0, exponent) {
            return log;
        }
        let (mantissa, exponent) = (self.mantissa(), self.exponent() + exponent);
        let high = mantissa.gt(self.same(SQRT_2));
        let mantissa = high.select(mantissa * 0.5, mantissa);
        let exponent = high.select(exponent + 1.0, exponent);
        // ln m = 2 (s + s^3/3 + s^5/5 + ...), where s = (m - 1) / (m + 1).
        let s = (mantissa - 1.0) * (mantissa + 1.0).recip();
        let (square, mut series) = (s * s, self.same(2.0 / 21.0));
        for k in (0..10).rev() {
            series = series.mul_add(square, self.same(2.0 / f64::from(2 * k + 1)));
        }
        exponent.mul_add(self.same(LN_2_HIGH), exponent.mul_add(self.same(LN_2_LOW), series * s))
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn ln_by_table(mut self, whole: f64, exponent: Self) -> Option<Self> {
        let (simd, avx512) = (self.simd(), self.simd().level().as_avx512()?);
        for (part, exponent) in self.0.iter_mut().zip(&exponent.0) {
            *part =
                ln_by_table(avx512, part.to_array(), whole, exponent.to_array()).simd_into(simd);
        }
        Some(self)
    }

    /// ln(self), for zero or a positive normal number.
    #[inline(always)]
    pub fn ln_or_nowhere(self) -> Self {
        self.gt(self.same(0.0)).select(self.ln(), self.same(f64::NEG_INFINITY))
    }

    /// ln(self), for a positive normal number.
    #[inline(always)]
    pub fn ln(self) -> Self {
        self.ln_scaled(self.same(0.0))
    }

    /// ln(1 + self), for self from 0 to 1e307, with the rounding of that sum put back.
    #[inline(always)]
    pub fn ln_1p(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(log) = self.ln_by_table(1.0, self.same(0.0)) {
            return log;
        }
        let sum = self + 1.0;
        sum.ln() + (self - (sum - 1.0)) * sum.recip()
    }

    /// Whether each lane, from 0 to 2^52, is a whole number.
    #[inline(always)]
    pub fn is_whole(self) -> super::Mask<S, K> {
        ((self + power_of_two(52)) - power_of_two(52)).eq(self)
    }

    /// The bits of the integer that each lane, a whole number from 0 to 2^52, equals.
    #[inline(always)]
    pub fn to_integer_bits(self) -> Self {
        (self + power_of_two(52)).map_bits(
            #[inline(always)]
            |bits| bits & !EXPONENT_BITS,
        )
    }
}

impl<S: Simd> Lanes<S> {
    /// Each lane, a whole number from 0 to 2^52, as an integer.
    #[inline(always)]
    pub fn to_indices(self) -> [usize; LANES] {
        let mut bits = [0.0; LANES];
        self.to_integer_bits().store(&mut bits);
        bytemuck::cast(bits)
    }
}

/// Replaces each of `logs`, which are at most 709, with its exponential.
pub fn exponentiate(level: Level, logs: &mut [f64]) {
    let (whole, rest) = logs.as_chunks_mut::<8>();
    let mut last = [0.0; 8];
    last[..rest.len()].copy_from_slice(rest);
    with_simd!(level, simd => {
        for group in whole.iter_mut().chain([&mut last]) {
            Oct::load(simd, group).exp_or_zero().store(group);
        }
    });
    rest.copy_from_slice(&last[..rest.len()]);
}

/// The natural logarithm of each of `values`, which are not negative.
pub fn logarithms(values: &[f64]) -> Vec<f64> {
    let mut logs = Vec::with_capacity(values.len() + 8);
    logs.extend_from_slice(values);
    logs.resize(values.len().next_multiple_of(8), 1.0);
    with_simd!(Engine::default().level, simd => {
        for group in logs.chunks_exact_mut(8) {
            let x = Oct::load(simd, group);
            // The factor lifts subnormal numbers.
            let log = (x * power_of_two(64)).ln_scaled(x.same(-64.0));
            x.gt(x.same(0.0)).select(log, x.same(f64::NEG_INFINITY)).store(group);
        }
    });
    logs.truncate(values.len());
    logs
}

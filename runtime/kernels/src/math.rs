//! Functions of `java.lang.Math` and bit operations that are not simply those of Rust.
//!
//! `sin`, `cos`, `tan`, `exp`, `log` and `pow` come from the C library. They round correctly in nearly every case, as
//! HotSpot's own do, so the two agree more often than either does with `StrictMath`.

use std::arch::x86_64::*;

use crate::cpu::{if_level, up_to_avx2};

pub fn pow(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 {
        base * base
    } else if exponent == 0.5 && base > 0.0 {
        base.sqrt()
    } else if base.abs() == 1.0 && !exponent.is_finite() {
        // C says 1.
        f64::NAN
    } else {
        base.powf(exponent)
    }
}

/// The C library's can be two units off in the last place, where Java allows one.
pub fn log10(x: f64) -> f64 {
    if x > 0.0 && x.is_finite() { up_to_avx2!(positive_log10(x)) } else { x.log10() }
}

/// A number as the sum of a double and a much smaller one.
type Precise = (f64, f64);

#[inline(always)]
fn product((a, a_low): Precise, (b, b_low): Precise) -> Precise {
    let high = a * b;
    (high, a.mul_add(b, -high) + a.mul_add(b_low, a_low * b))
}

/// `a` is zero, or no smaller in magnitude than `b`.
#[inline(always)]
fn sum(a: f64, b: f64) -> Precise {
    let high = a + b;
    (high, a - high + b)
}

/// With `x = m * 2^k` and `m` near 1, the natural logarithm of `m` is `2 atanh((m - 1) / (m + 1))`.
#[inline(always)]
fn positive_log10(x: f64) -> f64 {
    const LOG10_2: Precise = (std::f64::consts::LOG10_2, -2.803_728_127_785_170_4e-18);
    const TWICE_LOG10_E: Precise = (2.0 * std::f64::consts::LOG10_E, 2.0 * 1.098_319_650_216_765e-17);
    const SUBNORMAL_SHIFT: i64 = 54;
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

    let (x, shift) = if x.is_normal() { (x, 0) } else { (x * (1u64 << SUBNORMAL_SHIFT) as f64, SUBNORMAL_SHIFT) };
    let bits = x.to_bits() as i64;
    let k = (bits - std::f64::consts::FRAC_1_SQRT_2.to_bits() as i64) >> FRACTION_BITS;
    let f = f64::from_bits((bits - (k << FRACTION_BITS)) as u64) - 1.0;

    let (divisor, divisor_low) = sum(2.0, f);
    let reciprocal = 1.0 / divisor;
    let s = f * reciprocal;
    let s_low = (-s).mul_add(divisor_low, (-s).mul_add(divisor, f)) * reciprocal;
    let (square, fourth) = (s * s, s * s * (s * s));
    // The series of atanh(s) / s after its first term, as two chains that run side by side.
    let (mut even, mut odd) = (0.0f64, 0.0f64);
    for divisor in [23.0, 19.0, 15.0, 11.0, 7.0, 3.0] {
        (even, odd) = (even.mul_add(fourth, 1.0 / divisor), odd.mul_add(fourth, 1.0 / (divisor + 2.0)));
    }
    let (atanh, atanh_low) = sum(s, s * square * odd.mul_add(square, even));
    let fraction = product((atanh, s_low.mul_add(square, s_low) + atanh_low), TWICE_LOG10_E);
    let whole = product(((k - shift) as f64, 0.0), LOG10_2);
    let (high, low) = sum(whole.0, fraction.0);
    high + (low + whole.1 + fraction.1)
}

/// Gathers the bits of `value` that `mask` selects.
pub fn compress(value: u64, mask: u64) -> u64 {
    let by_bits = || set_bits(mask).enumerate().fold(0, |result, (to, from)| result | (value >> from & 1) << to);
    if_level!(Avx2, _pext_u64(value, mask), by_bits())
}

/// Spreads the low bits of `value` over the places that `mask` selects.
pub fn expand(value: u64, mask: u64) -> u64 {
    let by_bits = || set_bits(mask).enumerate().fold(0, |result, (from, to)| result | (value >> from & 1) << to);
    if_level!(Avx2, _pdep_u64(value, mask), by_bits())
}

fn set_bits(mask: u64) -> impl Iterator<Item = u32> {
    (0..u64::BITS).filter(move |bit| mask >> bit & 1 != 0)
}

crate::cpu::for_avx2! {
    fn widen_half(bits: u16) -> f32 {
        _mm_cvtss_f32(_mm_cvtph_ps(_mm_cvtsi32_si128(bits.into())))
    }

    fn narrow_to_half(value: f32) -> i16 {
        _mm_cvtsi128_si32(_mm_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm_set_ss(value))) as i16
    }
}

/// `None` if the processor has no instruction for it.
pub fn from_half(bits: u16) -> Option<f32> {
    if_level!(Avx2, Some(widen_half(bits)), None)
}

pub fn to_half(value: f32) -> Option<i16> {
    if_level!(Avx2, Some(narrow_to_half(value)), None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::tests::at_each_level;

    #[test]
    fn log10_is_exact_for_powers_of_ten_and_close_elsewhere() {
        at_each_level(|random| {
            for exponent in 0..=22 {
                assert_eq!(log10(format!("1e{exponent}").parse().unwrap()), f64::from(exponent));
            }
            for _ in 0..10_000 {
                for x in [f64::from_bits(random.u64(1..f64::INFINITY.to_bits())), random.f64() * 2.0, 5e-324] {
                    assert!(log10(x).to_bits().abs_diff(x.log10().to_bits()) <= 2, "log10({x:e})");
                }
            }
        });
    }

    #[test]
    fn expanding_undoes_compressing() {
        at_each_level(|random| {
            assert_eq!(compress(0xcafe_babe, 0xff00_fff0), 0xcabab);
            for _ in 0..1000 {
                let (value, mask) = (random.u64(..), random.u64(..));
                assert_eq!(expand(compress(value, mask), mask), value & mask);
            }
        });
    }
}

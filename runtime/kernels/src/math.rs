//! Functions of `java.lang.Math` and bit operations that are not simply those of Rust.
//!
//! `tan`, `exp`, `log` and `pow` come from the C library. They and these round correctly in nearly every case, as
//! HotSpot's own do, so the two agree more often than either does with `StrictMath`.

use std::arch::x86_64::*;

use crate::cpu::{for_avx2, if_level};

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
    if x > 0.0 && x.is_finite() { if_level!(Avx2, fused_log10(x), positive_log10(x)) } else { x.log10() }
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

/// The C library's sine and cosine branch on the argument, and take half as long again.
pub fn sin(x: f64) -> f64 {
    if is_moderate(x) { if_level!(Avx2, shifted_sine(x, 0), x.sin()) } else { x.sin() }
}

pub fn cos(x: f64) -> f64 {
    if is_moderate(x) { if_level!(Avx2, shifted_sine(x, QUARTER_TURN), x.cos()) } else { x.cos() }
}

fn is_moderate(x: f64) -> bool {
    (1e-8..1e6).contains(&x.abs())
}

/// In steps of π/32.
const QUARTER_TURN: usize = 16;

/// The sine of each step of a whole turn.
static SINES: [Precise; 4 * QUARTER_TURN] = {
    const RISING: [Precise; QUARTER_TURN + 1] = [
        (0.0, 0.0),
        (0.0980171403295606, -1.634582362244256e-18),
        (0.19509032201612828, -7.991079068461731e-18),
        (0.2902846772544624, -1.892797870777425e-17),
        (0.3826834323650898, -1.0050772696461588e-17),
        (0.47139673682599764, 6.516678136069013e-18),
        (0.5555702330196022, 4.709410940561677e-17),
        (0.6343932841636455, 1.0420901929280035e-17),
        (std::f64::consts::FRAC_1_SQRT_2, -4.833646656726457e-17),
        (0.773010453362737, -3.256590703364977e-17),
        (0.8314696123025452, 1.4073856984728024e-18),
        (0.881921264348355, -1.9843248405890562e-17),
        (0.9238795325112867, 1.7645047084336677e-17),
        (0.9569403357322088, 4.05538698618757e-17),
        (0.9807852804032304, 1.8546939997825006e-17),
        (0.9951847266721969, -4.248691367830441e-17),
        (1.0, 0.0),
    ];
    let (mut sines, mut step) = ([(0.0, 0.0); _], 0);
    while step < 2 * QUARTER_TURN {
        let (high, low) = RISING[QUARTER_TURN - step.abs_diff(QUARTER_TURN)];
        (sines[step], sines[step + 2 * QUARTER_TURN]) = ((high, low), (-high, -low));
        step += 1;
    }
    sines
};

for_avx2! {
    fn fused_log10(x: f64) -> f64 {
        positive_log10(x)
    }

    /// The sine of `x` plus some steps, as `sin a cos r + cos a sin r` for the nearest step `a`.
    fn shifted_sine(x: f64, shift: usize) -> f64 {
        const STEP: [f64; 3] = [std::f64::consts::PI / 32.0, 3.827021247335479e-18, -9.358655655369811e-35];
        /// Adding this leaves a small number, rounded to an integer, in the low bits.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let rounded = x.mul_add(1.0 / STEP[0], ROUNDER);
        let (back, index) = (ROUNDER - rounded, rounded.to_bits() as usize + shift);
        let (exact, small) = (back.mul_add(STEP[0], x), back * STEP[1]);
        let r = exact + small;
        let taken = r - exact;
        let r_low = (exact - (r - taken)) + (small - taken) + back.mul_add(STEP[2], back.mul_add(STEP[1], -small));

        let (sine, cosine, square) = (SINES[index % SINES.len()], SINES[(index + QUARTER_TURN) % SINES.len()], r * r);
        let series = |[a, b, c, d]: [f64; 4]| square * d.mul_add(square, c).mul_add(square, b).mul_add(square, a);
        let sin_rest = r * series([-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0]);
        let cos_rest = series([-0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0]);
        let linear = product(cosine, (r, r_low));
        let (high, low) = sum(sine.0, linear.0);
        high + sine.0.mul_add(cos_rest, cosine.0.mul_add(sin_rest, low + linear.1 + sine.1))
    }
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

for_avx2! {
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
    fn sine_and_cosine_nearly_always_equal_those_of_c() {
        at_each_level(|random| {
            let near_zeros = (1..5000).map(|turns| f64::from(turns * 101) * std::f64::consts::FRAC_PI_2);
            let spread = (0..20_000).map(|index| (random.f64() - 0.5) * 10f64.powi(index % 14 - 7));
            let pairs = near_zeros.chain(spread).flat_map(|x| [(sin(x), x.sin()), (cos(x), x.cos())]);
            let errors: Vec<u64> = pairs.map(|(ours, c)| ours.to_bits().abs_diff(c.to_bits())).collect();
            assert!(errors.iter().all(|&error| error <= 1) && errors.iter().sum::<u64>() < 100);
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

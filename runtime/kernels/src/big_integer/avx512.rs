//! Montgomery multiplication on digits of 52 bits, which AVX-512 multiplies eight at a time (Gueron and Krasnov, 2016).

use std::arch::x86_64::*;

use super::{Montgomery, load, store_reduced};
use crate::cpu::for_avx512;

const LANES: usize = 8;
const BITS: usize = 52;
const MASK: u64 = (1 << BITS) - 1;
const MAX_VECTORS: usize = 10;

pub const MAX_LIMBS: usize = MAX_VECTORS * LANES * BITS / 64;

type Digits<const N: usize> = [[u64; LANES]; N];

for_avx512! {
    /// The modulus has at most [`MAX_LIMBS`].
    pub fn multiply(operands: Montgomery, result: &mut [u32]) {
        match (32 * operands.modulus.len()).div_ceil(LANES * BITS) {
            0..=2 => multiply_within::<2>(operands, result),
            3 => multiply_within::<3>(operands, result),
            4 => multiply_within::<4>(operands, result),
            5 => multiply_within::<5>(operands, result),
            6..=8 => multiply_within::<8>(operands, result),
            _ => multiply_within::<MAX_VECTORS>(operands, result),
        }
    }

    /// The digits of the number, shifted left by less than one.
    #[inline]
    fn split<const N: usize>(words: &[u32], shift: usize) -> [__m512i; N] {
        let mut vectors = [_mm512_setzero_si512(); N];
        let words_of_lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        // Each vector's bits lie in 16 words, counted from two before those of its share of the unshifted number.
        let starts = _mm512_setr_epi64(0, 52, 104, 156, 208, 260, 312, 364);
        let starts = _mm512_add_epi64(starts, _mm512_set1_epi64((64 - shift) as i64));
        let (limbs, offsets) = (_mm512_srli_epi64::<6>(starts), _mm512_and_si512(starts, _mm512_set1_epi64(63)));
        for (index, vector) in vectors.iter_mut().enumerate() {
            let first = words.len() as isize - (index * LANES * BITS / 32 + 14) as isize;
            let positions = _mm512_add_epi32(words_of_lanes, _mm512_set1_epi32(first as i32));
            let within = _mm512_cmplt_epu32_mask(positions, _mm512_set1_epi32(words.len() as i32));
            // SAFETY: only lanes within the slice are read.
            let window = unsafe { _mm512_maskz_loadu_epi32(within, words.as_ptr().wrapping_offset(first).cast()) };
            let window = _mm512_permutexvar_epi32(_mm512_xor_si512(words_of_lanes, _mm512_set1_epi32(15)), window);
            let low = _mm512_srlv_epi64(_mm512_permutexvar_epi64(limbs, window), offsets);
            let next = _mm512_permutexvar_epi64(_mm512_add_epi64(limbs, _mm512_set1_epi64(1)), window);
            let high = _mm512_sllv_epi64(next, _mm512_sub_epi64(_mm512_set1_epi64(64), offsets));
            *vector = _mm512_and_si512(_mm512_or_si512(low, high), _mm512_set1_epi64(MASK as i64));
        }
        vectors
    }

    #[inline]
    fn digits<const N: usize>(vectors: [__m512i; N]) -> Digits<N> {
        // SAFETY: both are the same number of any bytes.
        unsafe { std::mem::transmute_copy(&vectors) }
    }

    #[inline]
    fn lowest(vector: __m512i) -> u64 {
        _mm_cvtsi128_si64(_mm512_castsi512_si128(vector)) as u64
    }

    /// Each turn divides by one digit, which is a few bits more in all than was asked, so `y` is shifted to make up.
    fn multiply_within<const N: usize>(Montgomery { x, y, modulus, inverse }: Montgomery, result: &mut [u32]) {
        let (bits, zero) = (32 * modulus.len(), _mm512_setzero_si512());
        let count = bits.div_ceil(BITS);
        let (a, n, b) = (split::<N>(x, 0), split::<N>(modulus, 0), digits(split::<N>(y, count * BITS - bits)));
        let (a_first, n_first) = (u128::from(lowest(a[0])), u128::from(lowest(n[0])));
        // The lowest digit of the sum, which each turn waits for, is kept out of the vectors.
        let (mut sum, mut first) = ([zero; N], 0u64);
        for &factor in &b.as_flattened()[..count] {
            let partial = u128::from(first) + a_first * u128::from(factor);
            let multiplier = (partial as u64).wrapping_mul(inverse) & MASK;
            first = ((partial + n_first * u128::from(multiplier)) >> BITS) as u64;
            let (factor, multiplier) = (_mm512_set1_epi64(factor as i64), _mm512_set1_epi64(multiplier as i64));
            let mut high = [zero; N];
            for index in 0..N {
                let low = _mm512_add_epi64(sum[index], _mm512_madd52lo_epu64(zero, a[index], factor));
                sum[index] = _mm512_madd52lo_epu64(low, n[index], multiplier);
                high[index] = _mm512_madd52hi_epu64(_mm512_madd52hi_epu64(zero, a[index], factor), n[index], multiplier);
            }
            first += _mm_extract_epi64::<1>(_mm512_castsi512_si128(sum[0])) as u64;
            for index in 0..N {
                let next = if index + 1 < N { sum[index + 1] } else { zero };
                sum[index] = _mm512_add_epi64(_mm512_alignr_epi64::<1>(next, sum[index]), high[index]);
            }
        }

        let mut sum = digits(sum);
        sum[0][0] = first;
        let (mut limbs, mut modulus_limbs): (Digits<N>, Digits<N>) = ([[0; LANES]; N], [[0; LANES]; N]);
        let (limbs, mut pending, mut filled, mut done) = (limbs.as_flattened_mut(), 0u128, 0, 0);
        for &digit in &sum.as_flattened()[..count] {
            pending += u128::from(digit) << filled;
            filled += BITS;
            if filled >= 64 {
                (limbs[done], pending, filled, done) = (pending as u64, pending >> 64, filled - 64, done + 1);
            }
        }
        let modulus = load(modulus, &mut modulus_limbs.as_flattened_mut()[..done]);
        store_reduced(&limbs[..done], pending as u64, modulus, result);
    }
}

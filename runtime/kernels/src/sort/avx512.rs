//! The sort's operations on vectors, for AVX-512.

use std::arch::x86_64::*;

use crate::cpu::{first_lanes, for_avx512};

type Vector = __m512i;

super::algorithm::define!(for_avx512);

for_avx512! {
    #[inline]
    fn splat<K: Key>(key: i64) -> __m512i {
        by_width!(_mm512_set1_epi32(key as i32), _mm512_set1_epi64(key))
    }

    /// The first keys, and the largest possible where there are too few.
    #[inline]
    fn load<K: Key>(keys: &[K]) -> __m512i {
        let (padding, first) = (splat::<K>(K::LARGEST.into()), keys.as_ptr());
        let mask = first_lanes(keys.len().min(lanes::<K>()));
        // SAFETY: only lanes within the slice are read.
        unsafe {
            by_width!(
                _mm512_mask_loadu_epi32(padding, mask as u16, first.cast()),
                _mm512_mask_loadu_epi64(padding, mask as u8, first.cast())
            )
        }
    }

    /// As many lanes as there is room for. `T` is a key or room for one.
    #[inline]
    fn store<K: Key, T>(keys: &mut [T], vector: __m512i) {
        let (mask, first) = (first_lanes(keys.len().min(lanes::<K>())), keys.as_mut_ptr());
        assert_eq!(size_of::<T>(), size_of::<K>());
        // SAFETY: only lanes within the slice are written.
        unsafe {
            by_width!(
                _mm512_mask_storeu_epi32(first.cast(), mask as u16, vector),
                _mm512_mask_storeu_epi64(first.cast(), mask as u8, vector)
            )
        }
    }

    #[inline]
    fn ordered<K: Key>(a: __m512i, b: __m512i) -> (__m512i, __m512i) {
        by_width!((_mm512_min_epi32(a, b), _mm512_max_epi32(a, b)), (_mm512_min_epi64(a, b), _mm512_max_epi64(a, b)))
    }

    #[inline]
    fn int_indices() -> Vector {
        _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
    }

    /// Exchanges the ints whose indices differ in these bits.
    #[inline]
    fn exchanged(vector: Vector, bits: usize) -> Vector {
        _mm512_permutexvar_epi32(_mm512_xor_si512(int_indices(), _mm512_set1_epi32(bits as i32)), vector)
    }

    /// The ints of `high` where the index has this bit, and those of `low` elsewhere.
    #[inline]
    fn blend(low: Vector, high: Vector, bit: u32) -> Vector {
        _mm512_mask_blend_epi32(_mm512_test_epi32_mask(int_indices(), _mm512_set1_epi32(1 << bit)), low, high)
    }

    /// The keys below the limit and the others, each at the front of a vector and in order, and how many are below.
    #[inline]
    fn split<K: Key>(vector: Vector, limit: Vector) -> (Vector, Vector, u32) {
        by_width!({
            let less = _mm512_cmplt_epi32_mask(vector, limit);
            (_mm512_maskz_compress_epi32(less, vector), _mm512_maskz_compress_epi32(!less, vector), less.count_ones())
        }, {
            let less = _mm512_cmplt_epi64_mask(vector, limit);
            (_mm512_maskz_compress_epi64(less, vector), _mm512_maskz_compress_epi64(!less, vector), less.count_ones())
        })
    }
}

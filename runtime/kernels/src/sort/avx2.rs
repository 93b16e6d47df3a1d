//! The sort's operations on vectors, for AVX2. Each does what its namesake for AVX-512 does.

use std::arch::x86_64::*;

use crate::cpu::for_avx2;

type Vector = __m256i;

super::algorithm::define!(for_avx2);

/// For each mask of ints, the indices of those that it has, a byte each.
static COMPRESSIONS: [u64; 256] = {
    let (mut table, mut mask) = ([0; _], 1usize);
    while mask < table.len() {
        table[mask] = table[mask & (mask - 1)] << 8 | mask.trailing_zeros() as u64;
        mask += 1;
    }
    table
};

for_avx2! {
    #[inline]
    fn splat<K: Key>(key: i64) -> Vector {
        by_width!(_mm256_set1_epi32(key as i32), _mm256_set1_epi64x(key))
    }

    /// The ints of the first keys, which do not fill a vector.
    #[inline]
    fn mask_of<K: Key>(count: usize) -> Vector {
        _mm256_cmpgt_epi32(_mm256_set1_epi32((count * size_of::<K>() / 4) as i32), int_indices())
    }

    #[inline]
    fn load<K: Key>(keys: &[K]) -> Vector {
        let (padding, mask) = (splat::<K>(K::LARGEST.into()), mask_of::<K>(keys.len()));
        // SAFETY: only lanes within the slice are read.
        unsafe {
            match keys.len() {
                0 => padding,
                count if count >= lanes::<K>() => _mm256_loadu_si256(keys.as_ptr().cast()),
                _ => _mm256_blendv_epi8(padding, _mm256_maskload_epi32(keys.as_ptr().cast(), mask), mask),
            }
        }
    }

    #[inline]
    fn store<K: Key, T>(keys: &mut [T], vector: Vector) {
        assert_eq!(size_of::<T>(), size_of::<K>());
        // SAFETY: only lanes within the slice are written.
        unsafe {
            match keys.len() {
                0 => {}
                count if count >= lanes::<K>() => _mm256_storeu_si256(keys.as_mut_ptr().cast(), vector),
                count => _mm256_maskstore_epi32(keys.as_mut_ptr().cast(), mask_of::<K>(count), vector),
            }
        }
    }

    #[inline]
    fn ordered<K: Key>(a: Vector, b: Vector) -> (Vector, Vector) {
        by_width!((_mm256_min_epi32(a, b), _mm256_max_epi32(a, b)), {
            let is_greater = _mm256_cmpgt_epi64(a, b);
            (_mm256_blendv_epi8(a, b, is_greater), _mm256_blendv_epi8(b, a, is_greater))
        })
    }

    #[inline]
    fn int_indices() -> Vector {
        _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)
    }

    #[inline]
    fn exchanged(vector: Vector, bits: usize) -> Vector {
        _mm256_permutevar8x32_epi32(vector, _mm256_xor_si256(int_indices(), _mm256_set1_epi32(bits as i32)))
    }

    #[inline]
    fn blend(low: Vector, high: Vector, bit: u32) -> Vector {
        match bit {
            0 => _mm256_blend_epi32::<0b1010_1010>(low, high),
            1 => _mm256_blend_epi32::<0b1100_1100>(low, high),
            _ => _mm256_blend_epi32::<0b1111_0000>(low, high),
        }
    }

    #[inline]
    fn split<K: Key>(vector: Vector, limit: Vector) -> (Vector, Vector, u32) {
        let is_less = by_width!(_mm256_cmpgt_epi32(limit, vector), _mm256_cmpgt_epi64(limit, vector));
        let less = _mm256_movemask_ps(_mm256_castsi256_ps(is_less)) as u8;
        let compress = |mask: u8| {
            let indices = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(COMPRESSIONS[usize::from(mask)] as i64));
            _mm256_permutevar8x32_epi32(vector, indices)
        };
        (compress(less), compress(!less), less.count_ones() / (size_of::<K>() as u32 / 4))
    }
}

//! Sorting integers: a quicksort that partitions a vector at a time, and finishes with bitonic networks.

use std::arch::x86_64::*;
use std::mem::MaybeUninit;

use smallvec::SmallVec;

use crate::cpu::{first_lanes, for_avx512, if_level};
use crate::object::Element;

/// The largest network has this many vectors.
const MAX_VECTORS: usize = 8;

/// An `i32` or an `i64`.
pub trait Key: Element + Ord + Into<i64> {
    const LANES: usize = size_of::<__m512i>() / size_of::<Self>();
    const LARGEST: Self;

    /// Turns the bits of a floating-point number into an integer of the same order, and back.
    fn reorder_float(self) -> Self;
}

macro_rules! keys {
    ($($type:ty)*) => {$(
        impl Key for $type {
            const LARGEST: Self = Self::MAX;

            fn reorder_float(self) -> Self {
                self ^ (self >> (Self::BITS - 1) & Self::MAX)
            }
        }
    )*};
}

keys!(i32 i64);

pub fn sort<K: Key>(keys: &mut [K]) {
    if keys.len() <= MAX_VECTORS * K::LANES || !keys.is_sorted() {
        if_level!(Avx512, sort_vectors(keys), sort_copy(keys));
    }
}

pub fn sort_floats<K: Key>(bits: &mut [K]) {
    // Without a negative number the orders agree, and a vector load need not wait for narrower stores.
    let has_negatives = bits.iter().any(|&bits| bits.into() < 0);
    let reorder = |bits: &mut [K]| bits.iter_mut().for_each(|bits| *bits = bits.reorder_float());
    if has_negatives {
        reorder(bits);
    }
    sort(bits);
    if has_negatives {
        reorder(bits);
    }
}

/// The standard sort may panic if another thread changes the keys, so it gets a copy.
fn sort_copy<K: Key>(keys: &mut [K]) {
    let mut copy = SmallVec::<[K; 128]>::from_slice(keys);
    copy.sort_unstable();
    keys.copy_from_slice(&copy);
}

/// The first expression for keys of 32 bits, and the second for those of 64.
macro_rules! by_width {
    ($ints:expr, $longs:expr) => {
        if size_of::<K>() == 4 { $ints } else { $longs }
    };
}

for_avx512! {
    #[inline]
    fn splat<K: Key>(key: i64) -> __m512i {
        by_width!(_mm512_set1_epi32(key as i32), _mm512_set1_epi64(key))
    }

    /// The first keys, and the largest possible where there are too few.
    #[inline]
    fn load<K: Key>(keys: &[K]) -> __m512i {
        let (padding, first) = (splat::<K>(K::LARGEST.into()), keys.as_ptr());
        let lanes = first_lanes(keys.len().min(K::LANES));
        // SAFETY: only lanes within the slice are read.
        unsafe {
            by_width!(
                _mm512_mask_loadu_epi32(padding, lanes as u16, first.cast()),
                _mm512_mask_loadu_epi64(padding, lanes as u8, first.cast())
            )
        }
    }

    /// As many lanes as there is room for. `T` is a key or room for one.
    #[inline]
    fn store<K: Key, T>(keys: &mut [T], vector: __m512i) {
        let (lanes, first) = (first_lanes(keys.len().min(K::LANES)), keys.as_mut_ptr());
        assert_eq!(size_of::<T>(), size_of::<K>());
        // SAFETY: only lanes within the slice are written.
        unsafe {
            by_width!(
                _mm512_mask_storeu_epi32(first.cast(), lanes as u16, vector),
                _mm512_mask_storeu_epi64(first.cast(), lanes as u8, vector)
            )
        }
    }

    #[inline]
    fn ordered<K: Key>(a: __m512i, b: __m512i) -> (__m512i, __m512i) {
        by_width!((_mm512_min_epi32(a, b), _mm512_max_epi32(a, b)), (_mm512_min_epi64(a, b), _mm512_max_epi64(a, b)))
    }

    /// One layer of a network: orders each key with that whose index differs in the bits of `PARTNER`.
    #[inline]
    fn layer<K: Key, const N: usize, const PARTNER: usize>(vectors: &mut [__m512i; N]) {
        if PARTNER >= N * K::LANES {
            return;
        }
        // Lanes are taken as ints here, so a long is two.
        let ints = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        let (across, within) = (PARTNER / K::LANES, PARTNER % K::LANES * (size_of::<K>() / 4));
        let partners = _mm512_xor_si512(ints, _mm512_set1_epi32(within as i32));
        for index in 0..N {
            let (low, high) = ordered::<K>(vectors[index], _mm512_permutexvar_epi32(partners, vectors[index ^ across]));
            if across == 0 {
                let is_later = _mm512_test_epi32_mask(ints, _mm512_set1_epi32(1 << within.ilog2()));
                vectors[index] = _mm512_mask_blend_epi32(is_later, low, high);
            } else if index < index ^ across {
                (vectors[index], vectors[index ^ across]) = (low, _mm512_permutexvar_epi32(partners, high));
            }
        }
    }

    /// Sorts up to `N` vectors of keys.
    fn sort_network<K: Key, const N: usize>(keys: &mut [K]) {
        let mut vectors = [_mm512_setzero_si512(); N];
        for (index, vector) in vectors.iter_mut().enumerate() {
            *vector = load(&keys[keys.len().min(index * K::LANES)..]);
        }
        macro_rules! merges {
            ($($size:literal: $($distance:literal)*;)*) => {$(
                if $size <= N * K::LANES {
                    layer::<K, N, { $size - 1 }>(&mut vectors);
                    $(layer::<K, N, $distance>(&mut vectors);)*
                }
            )*};
        }
        merges! { 2: ; 4: 1; 8: 2 1; 16: 4 2 1; 32: 8 4 2 1; 64: 16 8 4 2 1; 128: 32 16 8 4 2 1; }
        for (index, &vector) in vectors.iter().enumerate() {
            let start = keys.len().min(index * K::LANES);
            store::<K, K>(&mut keys[start..], vector);
        }
    }

    /// Moves the keys below `limit` to the front, and counts them. The others wait in `scratch` meanwhile.
    fn partition<K: Key>(keys: &mut [K], limit: i64, scratch: &mut [MaybeUninit<K>]) -> usize {
        let limit = splat::<K>(limit);
        // Gives the lesser keys, the others, and the number of the lesser. Padding is among the others, and last.
        let split = |vector| by_width!({
            let less = _mm512_cmplt_epi32_mask(vector, limit);
            (_mm512_maskz_compress_epi32(less, vector), _mm512_maskz_compress_epi32(!less, vector), less.count_ones())
        }, {
            let less = _mm512_cmplt_epi64_mask(vector, limit);
            (_mm512_maskz_compress_epi64(less, vector), _mm512_maskz_compress_epi64(!less, vector), less.count_ones())
        });
        let (scratch, mut at, mut front) = (&mut scratch[..keys.len()], 0, 0);
        while at + K::LANES <= keys.len() {
            let (less, others, count) = split(load(&keys[at..][..K::LANES]));
            // SAFETY: `front` is at most `at`, and both slices have a vector from there on.
            unsafe {
                _mm512_storeu_si512(keys.as_mut_ptr().add(front).cast(), less);
                _mm512_storeu_si512(scratch.as_mut_ptr().add(at - front).cast(), others);
            }
            (at, front) = (at + K::LANES, front + count as usize);
        }
        let (less, others, count) = split(load(&keys[at..]));
        store::<K, _>(&mut keys[front..], less);
        store::<K, _>(&mut scratch[at - front..], others);
        let back = &mut keys[front + count as usize..];
        // SAFETY: that many keys have been stored in the scratch space.
        back.copy_from_slice(unsafe { scratch[..back.len()].assume_init_ref() });
        front + count as usize
    }

    fn quicksort<K: Key>(mut keys: &mut [K], scratch: &mut [MaybeUninit<K>], mut depth_left: u32) {
        while keys.len() > MAX_VECTORS * K::LANES {
            if depth_left == 0 {
                return sort_copy(keys);
            }
            depth_left -= 1;
            let mut samples = [K::LARGEST; 8];
            for (index, sample) in samples.iter_mut().enumerate() {
                *sample = keys[(2 * index + 1) * keys.len() / 16];
            }
            sort_network::<K, 1>(&mut samples);
            let pivot: i64 = samples[4].into();
            let count = partition(keys, pivot, scratch);
            let (less, others) = keys.split_at_mut(count);
            if !less.is_empty() {
                quicksort(less, scratch, depth_left);
                keys = others;
            } else if pivot < K::LARGEST.into() {
                // The pivot is the least key, so its equals are in place once they are in front.
                let equal = partition(others, pivot + 1, scratch);
                keys = &mut others[equal..];
            } else {
                return;
            }
        }
        sort_few(keys);
    }

    #[inline]
    fn sort_few<K: Key>(keys: &mut [K]) {
        match keys.len().div_ceil(K::LANES) {
            0..=1 => sort_network::<K, 1>(keys),
            2 => sort_network::<K, 2>(keys),
            3..=4 => sort_network::<K, 4>(keys),
            _ => sort_network::<K, MAX_VECTORS>(keys),
        }
    }

    fn sort_vectors<K: Key>(keys: &mut [K]) {
        if keys.len() <= MAX_VECTORS * K::LANES {
            return sort_few(keys);
        }
        let mut scratch = Vec::with_capacity(keys.len());
        quicksort(keys, scratch.spare_capacity_mut(), 2 * (keys.len() | 1).ilog2());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::tests::at_each_level;

    fn check<K: Key + std::fmt::Debug>(length: usize, mut next: impl FnMut() -> K) {
        let mut keys: Vec<K> = (0..length).map(|_| next()).collect();
        let mut expected = keys.clone();
        expected.sort();
        sort(&mut keys);
        assert_eq!(keys, expected);
    }

    #[test]
    fn equals_the_standard_sort() {
        at_each_level(|random| {
            for length in (0..300).chain([5000]) {
                check(length, || random.i32(..));
                check(length, || random.i64(..));
                check(length, || random.i32(i32::MAX - 2..));
                check(length, || random.i64(..i64::MIN + 3));
            }
        });
    }

    #[test]
    fn orders_floats() {
        let sorted = [f32::NEG_INFINITY, -2.5, -1.0, -0.0, 0.0, 1e-40, 3.0].map(|value| value.to_bits() as i32);
        let mut bits = [3, 6, 1, 4, 0, 5, 2].map(|index| sorted[index]);
        sort_floats(&mut bits);
        assert_eq!(bits, sorted);
    }
}

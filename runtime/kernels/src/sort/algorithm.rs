//! The sort itself, on the vectors of the module that it is expanded in. A trait could not carry their target features.

/// Merges sorted runs into ones of each size: a layer that compares mirror images, and then one for each distance.
macro_rules! merges {
    ($vectors:ident, $($size:literal: $($distance:literal)*;)*) => {$(
        if $size <= N * lanes::<K>() {
            layer::<K, N, { $size - 1 }>(&mut $vectors);
            $(layer::<K, N, $distance>(&mut $vectors);)*
        }
    )*};
}

macro_rules! define {
    ($for_level:ident) => {
        use std::mem::MaybeUninit;

        use $crate::sort::{Key, by_width, sort_copy};

        /// The largest network has this many vectors.
        const MAX_VECTORS: usize = 8;

        const fn lanes<K>() -> usize {
            size_of::<Vector>() / size_of::<K>()
        }

        $for_level! {
            /// One layer of a network: orders each key with that whose index differs in the bits of `PARTNER`.
            #[inline]
            fn layer<K: Key, const N: usize, const PARTNER: usize>(vectors: &mut [Vector; N]) {
                if PARTNER >= N * lanes::<K>() {
                    return;
                }
                // Lanes are taken as ints here, so a long is two.
                let (across, within) = (PARTNER / lanes::<K>(), PARTNER % lanes::<K>() * (size_of::<K>() / 4));
                for index in 0..N {
                    let (low, high) = ordered::<K>(vectors[index], exchanged(vectors[index ^ across], within));
                    if across == 0 {
                        vectors[index] = blend(low, high, within.ilog2());
                    } else if index < index ^ across {
                        (vectors[index], vectors[index ^ across]) = (low, exchanged(high, within));
                    }
                }
            }

            /// Sorts up to `N` vectors of keys.
            fn sort_network<K: Key, const N: usize>(keys: &mut [K]) {
                let mut vectors = [splat::<K>(0); N];
                for (index, vector) in vectors.iter_mut().enumerate() {
                    *vector = load(&keys[keys.len().min(index * lanes::<K>())..]);
                }
                $crate::sort::algorithm::merges! {
                    vectors, 2: ; 4: 1; 8: 2 1; 16: 4 2 1; 32: 8 4 2 1; 64: 16 8 4 2 1; 128: 32 16 8 4 2 1;
                }
                for (index, &vector) in vectors.iter().enumerate() {
                    let start = keys.len().min(index * lanes::<K>());
                    store::<K, K>(&mut keys[start..], vector);
                }
            }

            /// Moves the keys below `limit` to the front, and counts them. The others wait in `scratch` meanwhile.
            fn partition<K: Key>(keys: &mut [K], limit: i64, scratch: &mut [MaybeUninit<K>]) -> usize {
                let limit = splat::<K>(limit);
                // Padding is among the others, and last.
                let split = |vector| split::<K>(vector, limit);
                let (scratch, mut at, mut front) = (&mut scratch[..keys.len()], 0, 0);
                while at + lanes::<K>() <= keys.len() {
                    let (less, others, count) = split(load(&keys[at..][..lanes::<K>()]));
                    // SAFETY: `front` is at most `at`, and both slices have a vector from there on.
                    unsafe {
                        keys.as_mut_ptr().add(front).cast::<Vector>().write_unaligned(less);
                        scratch.as_mut_ptr().add(at - front).cast::<Vector>().write_unaligned(others);
                    }
                    (at, front) = (at + lanes::<K>(), front + count as usize);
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
                while keys.len() > MAX_VECTORS * lanes::<K>() {
                    if depth_left == 0 {
                        return sort_copy(keys);
                    }
                    depth_left -= 1;
                    let mut samples = [K::LARGEST; 8];
                    for (index, sample) in samples.iter_mut().enumerate() {
                        *sample = keys[(2 * index + 1) * keys.len() / 16];
                    }
                    sort_few(&mut samples);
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
                match keys.len().div_ceil(lanes::<K>()) {
                    0..=1 => sort_network::<K, 1>(keys),
                    2 => sort_network::<K, 2>(keys),
                    3..=4 => sort_network::<K, 4>(keys),
                    _ => sort_network::<K, MAX_VECTORS>(keys),
                }
            }

            pub fn sort_vectors<K: Key>(keys: &mut [K]) {
                if keys.len() <= MAX_VECTORS * lanes::<K>() {
                    return sort_few(keys);
                }
                let mut scratch = Vec::with_capacity(keys.len());
                quicksort(keys, scratch.spare_capacity_mut(), 2 * (keys.len() | 1).ilog2());
            }
        }
    };
}

pub(super) use {define, merges};

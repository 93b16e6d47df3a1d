//! Sorting integers: a quicksort that partitions a vector at a time, and finishes with bitonic networks.

mod algorithm;
mod avx2;
mod avx512;

use smallvec::SmallVec;

use crate::cpu::if_level;
use crate::object::Element;

/// So few keys are sorted about as fast as they are found to be in order already.
const FEW_KEYS: usize = 64;

/// An `i32` or an `i64`.
pub trait Key: Element + Ord + Into<i64> {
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
    if keys.len() <= FEW_KEYS || !keys.is_sorted() {
        if_level!(Avx512, avx512::sort_vectors(keys), if_level!(Avx2, avx2::sort_vectors(keys), sort_copy(keys)));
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

use by_width;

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

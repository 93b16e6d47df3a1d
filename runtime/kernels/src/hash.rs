//! The hash of Java's strings and arrays: each element is added to 31 times the hash of those before it.

use std::arch::x86_64::*;

use crate::cpu::{first_lanes, for_avx512, if_level, up_to_avx2};
use crate::object::Element;

/// How many elements one turn of a loop takes.
const CHUNK: usize = 64;
const LANES: usize = 16;
/// What portable code takes at a time where a chunk is not full.
const GROUP: usize = 8;

/// Below this length, adding up a vector takes longer than the plain loop.
const MIN_VECTOR_LENGTH: usize = 5;

/// The powers of 31, falling to 1 at `POWERS[ONE]`. A vector of padding follows.
static POWERS: [i32; ONE + 1 + LANES] = {
    let (mut powers, mut index) = ([1i32; _], ONE);
    while index > 0 {
        powers[index - 1] = powers[index].wrapping_mul(31);
        index -= 1;
    }
    powers
};
const ONE: usize = 2 * CHUNK - 1;

/// The last `count` powers at the end of a group, after zeros.
static LAST_POWERS: [[i32; GROUP]; GROUP] = {
    let (mut table, mut count) = ([[0; _]; _], 1);
    while count < GROUP {
        table[count] = table[count - 1];
        table[count][GROUP - count] = POWERS[ONE + 1 - count];
        count += 1;
    }
    table
};

pub trait Hashed: Element + Into<i32> {
    const IS_SIGNED: bool;
}

macro_rules! hashed {
    ($($type:ty)*) => {$(
        impl Hashed for $type {
            const IS_SIGNED: bool = <$type>::MIN != 0;
        }
    )*};
}

hashed!(u8 i8 u16 i16 i32);

#[inline(always)]
pub fn polynomial<T: Hashed>(initial: i32, values: &[T]) -> i32 {
    if values.len() < MIN_VECTOR_LENGTH {
        return one_by_one(initial, values);
    }
    if_level!(Avx512, with_avx512(initial, values), up_to_avx2!(portable(initial, values)))
}

#[inline(always)]
fn one_by_one<T: Hashed>(initial: i32, values: &[T]) -> i32 {
    values.iter().fold(initial, |hash, &value| hash.wrapping_mul(31).wrapping_add(value.into()))
}

#[inline(always)]
fn portable<T: Hashed>(mut hash: i32, values: &[T]) -> i32 {
    if values.len() < GROUP {
        return one_by_one(hash, values);
    }
    let (chunks, rest) = values.as_chunks::<CHUNK>();
    // Each lane keeps its own sum, as adding them up in every turn would make the next one wait.
    let mut sums = [0i32; GROUP];
    for chunk in chunks {
        let mut added = [0; GROUP];
        for (index, group) in chunk.as_chunks::<GROUP>().0.iter().enumerate() {
            add_weighed(&mut added, group, &POWERS[ONE + 1 - CHUNK + index * GROUP..]);
        }
        add_weighed(&mut added, &sums, &[POWERS[ONE - CHUNK]; GROUP]);
        (sums, hash) = (added, hash.wrapping_mul(POWERS[ONE - CHUNK]));
    }
    let step = POWERS[ONE - rest.len()];
    sums = sums.map(|sum| sum.wrapping_mul(step));
    let (groups, odd) = rest.as_chunks::<GROUP>();
    for (index, group) in groups.iter().enumerate() {
        add_weighed(&mut sums, group, &POWERS[ONE + 1 - rest.len() + index * GROUP..]);
    }
    // The last group overlaps what has been added already, so only its odd lanes count.
    add_weighed(&mut sums, &values[values.len() - GROUP..], &LAST_POWERS[odd.len()]);
    sums.into_iter().fold(hash.wrapping_mul(step), i32::wrapping_add)
}

#[inline(always)]
fn add_weighed<T: Hashed>(sums: &mut [i32; GROUP], group: &[T], powers: &[i32]) {
    for lane in 0..GROUP {
        sums[lane] = sums[lane].wrapping_add(powers[..GROUP][lane].wrapping_mul(group[..GROUP][lane].into()));
    }
}

for_avx512! {
    /// The first values as ints, and zeros where there are too few.
    #[inline]
    fn load<T: Hashed>(values: &[T]) -> __m512i {
        let (lanes, first) = (first_lanes(values.len().min(LANES)) as u16, values.as_ptr());
        // SAFETY: only lanes within the slice are read.
        unsafe {
            match (size_of::<T>(), T::IS_SIGNED) {
                (1, false) => _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(lanes, first.cast())),
                (1, true) => _mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(lanes, first.cast())),
                (2, false) => _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(lanes, first.cast())),
                (2, true) => _mm512_cvtepi16_epi32(_mm256_maskz_loadu_epi16(lanes, first.cast())),
                _ => _mm512_maskz_loadu_epi32(lanes, first.cast()),
            }
        }
    }

    fn with_avx512<T: Hashed>(mut initial: i32, values: &[T]) -> i32 {
        let (chunks, rest) = values.as_chunks::<CHUNK>();
        let mut total = _mm512_setzero_si512();
        // Weighs a vector whose first lane is that far from the end.
        let mut add = |vector, distance: usize| {
            total = _mm512_add_epi32(total, _mm512_mullo_epi32(vector, load(&POWERS[ONE + 1 - distance..][..LANES])));
        };
        if !chunks.is_empty() {
            let (mut sums, step) = ([_mm512_setzero_si512(); CHUNK / LANES], POWERS[ONE - CHUNK]);
            for chunk in chunks {
                initial = initial.wrapping_mul(step);
                for (sum, part) in sums.iter_mut().zip(chunk.as_chunks::<LANES>().0) {
                    *sum = _mm512_add_epi32(_mm512_mullo_epi32(*sum, _mm512_set1_epi32(step)), load(part));
                }
            }
            for (index, sum) in sums.into_iter().enumerate() {
                add(sum, rest.len() + CHUNK - index * LANES);
            }
        }
        let mut at = 0;
        while at < rest.len() {
            add(load(&rest[at..]), rest.len() - at);
            at += LANES;
        }
        initial.wrapping_mul(POWERS[ONE - rest.len()]).wrapping_add(_mm512_reduce_add_epi32(total))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::tests::at_each_level;

    fn check<T: Hashed>(mut next: impl FnMut() -> T) {
        for length in 0..300 {
            let values: Vec<T> = (0..length).map(|_| next()).collect();
            assert_eq!(polynomial(-7, &values), one_by_one(-7, &values), "{length} elements");
        }
    }

    #[test]
    fn equals_the_plain_loop() {
        at_each_level(|random| {
            check(|| random.u8(..));
            check(|| random.i8(..));
            check(|| random.u16(..));
            check(|| random.i16(..));
            check(|| random.i32(..));
        });
    }
}

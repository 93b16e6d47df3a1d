//! The text kernels that scan, for AVX2. Those that write are left to the Rust compiler.
//!
//! A short text is read as one whole vector, whose other lanes are ignored. Near the end of a page that could fault, and
//! the portable kernel takes over.

use std::arch::asm;
use std::arch::x86_64::*;

use rjvm_heap::layout::PAGE_SIZE;

use super::{Unit, portable};
use crate::cpu::{for_avx2, up_to_avx2};
use crate::object::view;

const VECTOR_BYTES: usize = size_of::<__m256i>();

/// Where a vector can be read at the start of some units, and at each index from which they fill one.
#[derive(Clone, Copy)]
struct Readable<T>(*const T);

impl<T> Readable<T> {
    #[inline(always)]
    fn new(units: &[T]) -> Option<Self> {
        if units.as_ptr() as usize % PAGE_SIZE > PAGE_SIZE - VECTOR_BYTES || units.is_empty() {
            // Keeps this a branch, or every call would work out both conditions in full.
            std::hint::black_box(());
            std::hint::cold_path();
            return (size_of_val(units) >= VECTOR_BYTES).then_some(Self(units.as_ptr()));
        }
        Some(Self(units.as_ptr()))
    }

    #[inline(always)]
    fn pair<U>(a: &[T], b: &[U]) -> Option<(Self, Readable<U>)> {
        Some((Self::new(a)?, Readable::new(b)?))
    }
}

/// Compares a place whose first and last units match already. A call would cost more than most patterns take.
#[inline(always)]
fn matches<T: Unit, P: Unit>(found: &[T], pattern: &[P]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }
    let (Some(a), Some(b), true) = (view::<T, u8>(found), view::<P, u8>(pattern), size_of::<T>() == size_of::<P>())
    else {
        return found.iter().zip(pattern).all(|(&a, &b)| a.into() == b.into());
    };
    match b.len() {
        ..4 => ends::<2>(a, b),
        4..8 => ends::<4>(a, b),
        _ => ends::<8>(a, b) && a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0).all(|(a, b)| a == b),
    }
}

for_avx2! {
    /// # Safety
    /// The index is 0, or the units that `units` was made of fill a vector from there.
    #[inline]
    unsafe fn load<T>(units: Readable<T>, index: usize) -> __m256i {
        let vector;
        // SAFETY: all of it is mapped. It is assembly because Rust may not read beyond a slice.
        unsafe {
            asm!(
                "vmovdqu {}, [{}]",
                out(ymm_reg) vector,
                in(reg) units.0.add(index),
                options(pure, readonly, nostack, preserves_flags),
            );
        }
        vector
    }

    /// A bit for each byte of the units that are equal.
    #[inline]
    fn equal<T>(a: __m256i, b: __m256i) -> u32 {
        _mm256_movemask_epi8(if size_of::<T>() == 1 { _mm256_cmpeq_epi8(a, b) } else { _mm256_cmpeq_epi16(a, b) }) as u32
    }

    #[inline]
    fn splat<T>(unit: u16) -> __m256i {
        if size_of::<T>() == 1 { _mm256_set1_epi8(unit as i8) } else { _mm256_set1_epi16(unit as i16) }
    }

    /// The first index that `hits` has a bit for, or else `length`. It asks only for the vector at 0, and
    /// for those that lie within the length.
    #[inline]
    fn scan<T>(length: usize, hits: impl Fn(usize) -> u32) -> usize {
        let (size, lanes) = (size_of::<T>(), VECTOR_BYTES / size_of::<T>());
        let (last, mut index) = (length.saturating_sub(lanes), 0);
        while index + lanes < last {
            match hits(index) {
                0 => index += lanes,
                found => return index + found.trailing_zeros() as usize / size,
            }
        }
        // The last two vectors, which may overlap or be the same, take no branch.
        let found = u64::from(hits(index)) | u64::from(hits(last)) << ((last - index) * size);
        length.min(index + found.trailing_zeros() as usize / size)
    }

    #[inline]
    pub fn common_prefix<A: Unit, B: Unit>(a: &[A], b: &[B]) -> usize {
        let Some((x, y)) = Readable::pair(a, b).filter(|_| size_of::<A>() == size_of::<B>()) else {
            return up_to_avx2!(portable::common_prefix(a, b));
        };
        // SAFETY: the scan is within both.
        scan::<A>(a.len().min(b.len()), |index| unsafe { !equal::<A>(load(x, index), load(y, index)) })
    }

    #[inline]
    pub fn ascii_prefix(bytes: &[u8]) -> usize {
        let Some(readable) = Readable::new(bytes) else { return up_to_avx2!(portable::ascii_prefix(bytes)) };
        // SAFETY: the scan is within the bytes.
        scan::<u8>(bytes.len(), |index| _mm256_movemask_epi8(unsafe { load(readable, index) }) as u32)
    }

    #[inline]
    pub fn find_unit<T: Unit>(text: &[T], unit: T) -> Option<usize> {
        let Some(readable) = Readable::new(text) else { return up_to_avx2!(portable::find_unit(text, unit)) };
        let wanted = splat::<T>(unit.into());
        // SAFETY: the scan is within the text.
        let index = scan::<T>(text.len(), |index| equal::<T>(unsafe { load(readable, index) }, wanted));
        (index < text.len()).then_some(index)
    }

    #[inline]
    pub fn find<T: Unit, P: Unit>(text: &[T], pattern: &[P]) -> Option<usize> {
        let (Some(&first), Some(&last)) = (pattern.first(), pattern.last()) else { return Some(0) };
        let (first, last) = (splat::<T>(first.into()), splat::<T>(last.into()));
        let ends = text.get(pattern.len() - 1..)?;
        let Some((x, y)) = Readable::pair(text, ends) else { return up_to_avx2!(portable::find(text, pattern)) };
        let lanes = VECTOR_BYTES / size_of::<T>();
        let (last_index, mut index) = (ends.len().saturating_sub(lanes), 0);
        loop {
            // SAFETY: the index is 0, or a vector from there is within the shorter of the two.
            let mut candidates = unsafe { equal::<T>(load(x, index), first) & equal::<T>(load(y, index), last) };
            while candidates != 0 {
                let at = index + candidates.trailing_zeros() as usize / size_of::<T>();
                if matches(text.get(at..at + pattern.len())?, pattern) {
                    return Some(at);
                }
                candidates &= candidates - 1;
            }
            if index == last_index {
                return None;
            }
            index = last_index.min(index + lanes);
        }
    }
}

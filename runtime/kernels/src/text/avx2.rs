//! The text kernels that scan, for AVX2. Those that write are left to the Rust compiler.

use std::arch::asm;
use std::arch::x86_64::*;

use rjvm_heap::layout::PAGE_SIZE;

use super::{Unit, portable};
use crate::cpu::for_avx2;

const VECTOR_BYTES: usize = size_of::<__m256i>();

for_avx2! {
    /// The vector that starts at `index`. Lanes beyond the slice hold anything, so a short text needs no special case.
    #[inline]
    fn load<T: Unit>(units: &[T], index: usize) -> __m256i {
        let first = units.as_ptr().wrapping_add(index);
        let bytes_left = units.len().saturating_sub(index) * size_of::<T>();
        if bytes_left < VECTOR_BYTES && (first as usize).wrapping_sub(1) % PAGE_SIZE >= PAGE_SIZE - VECTOR_BYTES {
            return load_at_end_of_page(units.get(index..).unwrap_or_default());
        }
        let vector;
        // SAFETY: `scan` asks only for a vector that starts in the slice, and this one ends in it or in the same page.
        unsafe { asm!("vmovdqu {}, [{}]", out(ymm_reg) vector, in(reg) first, options(pure, readonly, nostack, preserves_flags)) };
        vector
    }

    #[cold]
    #[inline]
    fn load_at_end_of_page<T: Unit>(units: &[T]) -> __m256i {
        let mut copy = [0u8; VECTOR_BYTES];
        // A loop of volatile reads, since a call here would give every kernel a stack frame.
        for (index, byte) in copy.iter_mut().take(size_of_val(units)).enumerate() {
            // SAFETY: the byte is one of the slice's.
            *byte = unsafe { units.as_ptr().cast::<u8>().add(index).read_volatile() };
        }
        // SAFETY: the copy is as large as a vector.
        unsafe { _mm256_loadu_si256(copy.as_ptr().cast()) }
    }

    /// A bit for each byte of the units that are equal.
    #[inline]
    fn equal<T: Unit>(a: __m256i, b: __m256i) -> u32 {
        _mm256_movemask_epi8(if size_of::<T>() == 1 { _mm256_cmpeq_epi8(a, b) } else { _mm256_cmpeq_epi16(a, b) }) as u32
    }

    #[inline]
    fn splat<T: Unit>(unit: u16) -> __m256i {
        if size_of::<T>() == 1 { _mm256_set1_epi8(unit as i8) } else { _mm256_set1_epi16(unit as i16) }
    }

    /// The first index from `start` that `hits` has a bit for, or else `end`.
    #[inline]
    fn scan<T: Unit>(start: usize, end: usize, hits: impl Fn(usize) -> u32) -> usize {
        let (lanes, mut index) = (VECTOR_BYTES / size_of::<T>(), start);
        while index < end {
            let found = hits(index);
            if found != 0 || index + lanes >= end {
                return end.min(index + found.trailing_zeros() as usize / size_of::<T>());
            }
            index += lanes;
        }
        end
    }

    pub fn common_prefix<A: Unit, B: Unit>(a: &[A], b: &[B]) -> usize {
        if size_of::<A>() != size_of::<B>() {
            return portable::common_prefix(a, b);
        }
        let length = a.len().min(b.len());
        let (a, b) = (&a[..length], &b[..length]);
        scan::<A>(0, length, |index| !equal::<A>(load(a, index), load(b, index)))
    }

    pub fn ascii_prefix(bytes: &[u8]) -> usize {
        scan::<u8>(0, bytes.len(), |index| _mm256_movemask_epi8(load(bytes, index)) as u32)
    }

    pub fn find_unit<T: Unit>(text: &[T], unit: T) -> Option<usize> {
        let wanted = splat::<T>(unit.into());
        Some(scan::<T>(0, text.len(), |index| equal::<T>(load(text, index), wanted))).filter(|&index| index < text.len())
    }

    pub fn find<T: Unit, P: Unit>(text: &[T], pattern: &[P]) -> Option<usize> {
        let (Some(&first), Some(&last)) = (pattern.first(), pattern.last()) else { return Some(0) };
        let (first, last) = (splat::<T>(first.into()), splat::<T>(last.into()));
        let (ends, mut at) = (text.get(pattern.len() - 1..)?, 0);
        loop {
            at = scan::<T>(at, ends.len(), |at| equal::<T>(load(text, at), first) & equal::<T>(load(ends, at), last));
            if at == ends.len() {
                return None;
            }
            if common_prefix(&text[at..], pattern) == pattern.len() {
                return Some(at);
            }
            at += 1;
        }
    }
}

//! The text kernels with AVX-512, whose masks let a short input take one step and no branch on its length.

use std::arch::x86_64::*;

use super::Unit;
use crate::cpu::{first_lanes, for_avx512};
use crate::object::Element;

const VECTOR_SIZE: usize = size_of::<__m512i>();

/// The lanes of one step, which are all within the length that was given to [`scan`].
#[derive(Clone, Copy)]
struct Step {
    at: usize,
    lanes: u64,
}

for_avx512! {
    /// The index of the first lane that `hits` reports, or else `length`.
    #[inline]
    fn scan(length: usize, lane_size: usize, mut hits: impl FnMut(Step) -> u64) -> usize {
        let (width, mut at) = (VECTOR_SIZE / lane_size, 0);
        while length - at > width {
            match hits(Step { at, lanes: first_lanes(width) }) {
                0 => at += width,
                found => return at + found.trailing_zeros() as usize,
            }
        }
        let lanes = _bzhi_u64(u64::MAX, (length - at) as u32);
        at + (hits(Step { at, lanes }) | !lanes).trailing_zeros() as usize
    }

    /// The step's units in lanes of one or two bytes, and zeros after them.
    ///
    /// # Safety
    /// The step is within `units`.
    #[inline]
    unsafe fn load<T: Unit>(units: &[T], step: Step, lane_size: usize) -> __m512i {
        let first = units.as_ptr().wrapping_add(step.at);
        // SAFETY: only the step's lanes are read.
        unsafe {
            match (size_of::<T>(), lane_size) {
                (1, 1) => _mm512_maskz_loadu_epi8(step.lanes, first.cast()),
                (1, _) => _mm512_cvtepu8_epi16(_mm256_maskz_loadu_epi8(step.lanes as u32, first.cast())),
                _ => _mm512_maskz_loadu_epi16(step.lanes as u32, first.cast()),
            }
        }
    }

    #[inline]
    fn splat(unit: u16, lane_size: usize) -> __m512i {
        if lane_size == 1 { _mm512_set1_epi8(unit as i8) } else { _mm512_set1_epi16(unit as i16) }
    }

    #[inline]
    fn equal(a: __m512i, b: __m512i, lane_size: usize) -> u64 {
        if lane_size == 1 { _mm512_cmpeq_epi8_mask(a, b) } else { _mm512_cmpeq_epi16_mask(a, b).into() }
    }

    #[inline]
    pub fn common_prefix<A: Unit, B: Unit>(a: &[A], b: &[B]) -> usize {
        let size = size_of::<A>().max(size_of::<B>());
        scan(a.len().min(b.len()), size, |step| {
            // SAFETY: the scan is within both.
            let (a, b) = unsafe { (load(a, step, size), load(b, step, size)) };
            if size == 1 { _mm512_cmpneq_epi8_mask(a, b) } else { _mm512_cmpneq_epi16_mask(a, b).into() }
        })
    }

    pub fn ascii_prefix(bytes: &[u8]) -> usize {
        // SAFETY: the scan is within the bytes.
        scan(bytes.len(), 1, |step| _mm512_movepi8_mask(unsafe { load(bytes, step, 1) }))
    }

    pub fn prefix_below(words: &[u32], limit: u32) -> usize {
        scan(words.len(), 4, |step| {
            // SAFETY: the scan is within the words.
            let words = unsafe { _mm512_maskz_loadu_epi32(step.lanes as u16, words.as_ptr().add(step.at).cast()) };
            _mm512_cmpge_epu32_mask(words, _mm512_set1_epi32(limit as i32)).into()
        })
    }

    pub fn find_unit<T: Unit>(text: &[T], unit: T) -> Option<usize> {
        let size = size_of::<T>();
        let wanted = splat(unit.into(), size);
        // SAFETY: the scan is within the text.
        let index = scan(text.len(), size, |step| equal(unsafe { load(text, step, size) }, wanted, size));
        (index < text.len()).then_some(index)
    }

    /// Compares the whole pattern only where its first and last units match.
    pub fn find<T: Unit, P: Unit>(text: &[T], pattern: &[P]) -> Option<usize> {
        let (Some(&first), Some(&last)) = (pattern.first(), pattern.last()) else { return Some(0) };
        let (ends, size) = (text.get(pattern.len() - 1..)?, size_of::<T>());
        let (first, last) = (splat(first.into(), size), splat(last.into(), size));
        let index = scan(ends.len(), size, |step| {
            // SAFETY: the scan is within `ends`, and the text is no shorter.
            let (heads, tails) = unsafe { (load(text, step, size), load(ends, step, size)) };
            let mut candidates = equal(heads, first, size) & equal(tails, last, size) & step.lanes;
            while candidates != 0
                && common_prefix(&text[step.at + candidates.trailing_zeros() as usize..], pattern) != pattern.len()
            {
                candidates &= candidates - 1;
            }
            candidates
        });
        (index < ends.len()).then_some(index)
    }

    pub fn widen(from: &[u8], to: &mut [u16]) {
        scan(from.len().min(to.len()), 2, |step| {
            // SAFETY: the scan is within both.
            unsafe {
                let target = to.as_mut_ptr().add(step.at).cast();
                _mm512_mask_storeu_epi16(target, step.lanes as u32, load(from, step, 2));
            }
            0
        });
    }

    pub fn narrow(from: &[u16], to: &mut [u8], limit: u8) -> usize {
        let limit = splat(limit.into(), 2);
        scan(from.len().min(to.len()), 2, |step| {
            // SAFETY: the scan is within both, and only lanes of the step are written.
            unsafe {
                let units = load(from, step, 2);
                let above = _mm512_cmpgt_epu16_mask(units, limit);
                let target = to.as_mut_ptr().add(step.at).cast();
                let store = |lanes| _mm256_mask_storeu_epi8(target, lanes, _mm512_cvtepi16_epi8(units));
                if above == 0 { store(step.lanes as u32) } else { store((above - 1) & !above) }
                above.into()
            }
        })
    }

    pub fn fill<T: Element>(values: &mut [T], value: T) {
        let (pattern, first, size) = ([value; VECTOR_SIZE], values.as_mut_ptr().cast::<u8>(), size_of_val(values));
        assert!(size >= VECTOR_SIZE);
        // SAFETY: the pattern has at least a vector of bytes, and every store is within `values`.
        unsafe {
            let vector = _mm512_loadu_si512(pattern.as_ptr().cast());
            // The first and the last store overlap the aligned ones between them.
            _mm512_storeu_si512(first.cast(), vector);
            let mut at = VECTOR_SIZE - first.addr() % VECTOR_SIZE;
            while at + VECTOR_SIZE < size {
                _mm512_store_si512(first.add(at).cast(), vector);
                at += VECTOR_SIZE;
            }
            _mm512_storeu_si512(first.add(size - VECTOR_SIZE).cast(), vector);
        }
    }
}

//! Comparing, searching, widening and narrowing bytes and UTF-16 code units.

mod avx2;
mod avx512;
mod portable;

use crate::cpu::{if_level, up_to_avx2};
use crate::object::Element;

/// A byte or a UTF-16 code unit.
pub trait Unit: Element + Eq + Into<u16> {}

impl Unit for u8 {}
impl Unit for u16 {}

macro_rules! dispatch {
    ($function:ident $arguments:tt) => {
        if_level!(Avx512, avx512::$function $arguments, up_to_avx2!(portable::$function $arguments))
    };
}

macro_rules! dispatch_scan {
    ($function:ident $arguments:tt) => {
        if_level!(Avx512, avx512::$function $arguments, {
            if_level!(Avx2, avx2::$function $arguments, up_to_avx2!(portable::$function $arguments))
        })
    };
}

/// The first index at which they differ, or else the shorter length.
#[inline(always)]
pub fn common_prefix<A: Unit, B: Unit>(a: &[A], b: &[B]) -> usize {
    dispatch_scan!(common_prefix(a, b))
}

/// How many bytes come before the first that is not ASCII.
#[inline(always)]
pub fn ascii_prefix(bytes: &[u8]) -> usize {
    dispatch_scan!(ascii_prefix(bytes))
}

/// How many words come before the first that is `limit` or more.
pub fn prefix_below(words: &[u32], limit: u32) -> usize {
    dispatch!(prefix_below(words, limit))
}

#[inline(always)]
pub fn find_unit<T: Unit>(text: &[T], unit: T) -> Option<usize> {
    dispatch_scan!(find_unit(text, unit))
}

/// The units of `pattern` are no wider than those of `text`.
#[inline(always)]
pub fn find<T: Unit, P: Unit>(text: &[T], pattern: &[P]) -> Option<usize> {
    const { assert!(size_of::<P>() <= size_of::<T>()) };
    dispatch_scan!(find(text, pattern))
}

/// Widens as many bytes as both have room for.
#[inline(always)]
pub fn widen(from: &[u8], to: &mut [u16]) {
    dispatch!(widen(from, to))
}

/// Narrows the units before the first above `limit`, and counts them. It leaves the rest of `to` alone.
#[inline(always)]
pub fn narrow(from: &[u16], to: &mut [u8], limit: u8) -> usize {
    dispatch!(narrow(from, to, limit))
}

#[inline(always)]
pub fn fill<T: Element>(values: &mut [T], value: T) {
    if !portable::fill_short(values, value) {
        if_level!(Avx512, avx512::fill(values, value), up_to_avx2!(values.fill(value)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::tests::at_each_level;

    /// Every length up to a few vectors, with something special at each position or at none.
    fn for_each_case(test: impl Fn(usize, usize)) {
        at_each_level(|_| (0..150).for_each(|length| (0..=length).for_each(|at| test(length, at))));
    }

    fn marked<T: Copy>(length: usize, at: usize, plain: T, special: T) -> Vec<T> {
        (0..length).map(|index| if index == at { special } else { plain }).collect()
    }

    #[test]
    fn scans_stop_at_the_first_hit() {
        for_each_case(|length, at| {
            let (bytes, units) = (marked(length, at, 0u8, 0x80), marked(length, at, 0u16, 0x100));
            assert_eq!(common_prefix(&bytes, &[0u8; 200]), at);
            assert_eq!(common_prefix(&[0u8; 200], &units), at);
            assert_eq!(common_prefix(&units, &[0u16; 200]), at);
            assert_eq!(ascii_prefix(&bytes), at);
            assert_eq!(prefix_below(&marked(length, at, 1 << 31, u32::MAX), u32::MAX), at);
            assert_eq!(find_unit(&marked(length, at, 1u8, 0), 0), (at < length).then_some(at));
            assert_eq!(find_unit(&marked(length, at, 0x100u16, 0), 0), (at < length).then_some(at));
        });
    }

    #[test]
    fn scans_reach_the_end_of_a_page() {
        #[repr(align(4096))]
        struct Page([u8; 4096]);
        let mut page = Box::new(Page([1; _]));
        page.0[4095] = 0x80;
        at_each_level(|_| (4000..4096).for_each(|start| assert_eq!(ascii_prefix(&page.0[start..]), 4095 - start)));
    }

    #[test]
    fn writes_stay_within_their_range() {
        for_each_case(|length, at| {
            let (mut bytes, mut units) = ([7u8; 200], [7u16; 200]);
            assert_eq!(narrow(&marked(length, at, 0x7f, 0x80), &mut bytes, 0x7f), at);
            assert!(bytes.iter().enumerate().all(|(index, &byte)| byte == if index < at { 0x7f } else { 7 }));
            widen(&vec![0xe9; length], &mut units);
            fill(&mut units[at..length], 0x1234);
            let expected = |index| [0xe9, 0x1234, 7][usize::from(index >= at) + usize::from(index >= length)];
            assert!(units.iter().enumerate().all(|(index, &unit)| unit == expected(index)));
        });
    }

    #[test]
    fn fills_cover_each_length_at_each_width() {
        fn check<T: Element + PartialEq + From<u8>>(length: usize) {
            let mut values = [T::from(7); 302];
            fill(&mut values[1..=length], T::from(9));
            let expected = |index| T::from(if (1..=length).contains(&index) { 9 } else { 7 });
            assert!(values.iter().enumerate().all(|(index, &value)| value == expected(index)), "{length}");
        }
        let widths = [check::<u8>, check::<u16>, check::<u32>, check::<u64>];
        at_each_level(|_| widths.iter().for_each(|check| (0..300).for_each(check)));
    }

    #[test]
    fn finds_the_first_occurrence() {
        at_each_level(|random| {
            for _ in 0..5000 {
                let [text, pattern] = [random.usize(..200), random.usize(..9)]
                    .map(|length| (0..length).map(|_| random.u8(..2)).collect::<Vec<_>>());
                let expected = (0..=text.len()).find(|&at| text[at..].starts_with(&pattern));
                let wide = |bytes: &[u8]| bytes.iter().map(|&byte| u16::from(byte)).collect::<Vec<_>>();
                assert_eq!(find(&text, &pattern), expected);
                assert_eq!(find(&wide(&text), &pattern), expected);
                assert_eq!(find(&wide(&text), &wide(&pattern)), expected);
            }
        });
    }
}

//! The text kernels, written for the Rust compiler to vectorise.

use super::Unit;
use crate::object::{Element, view};

const CHUNK: usize = 32;

/// How many pairs come before the first that stops the scan. Whole chunks are tested without a branch.
#[inline(always)]
fn prefix<A: Copy, B: Copy>(a: &[A], b: &[B], stops: impl Fn(A, B) -> bool) -> usize {
    let mut passed = 0;
    for (a, b) in a.as_chunks::<CHUNK>().0.iter().zip(b.as_chunks::<CHUNK>().0) {
        let mut any = false;
        for index in 0..CHUNK {
            any |= stops(a[index], b[index]);
        }
        if any {
            break;
        }
        passed += CHUNK;
    }
    passed + a[passed..].iter().zip(&b[passed..]).take_while(|&(&a, &b)| !stops(a, b)).count()
}

#[inline(always)]
pub fn common_prefix<A: Unit, B: Unit>(a: &[A], b: &[B]) -> usize {
    prefix(a, b, |a, b| a.into() != b.into())
}

#[inline(always)]
pub fn ascii_prefix(bytes: &[u8]) -> usize {
    prefix(bytes, bytes, |byte, _| !byte.is_ascii())
}

#[inline(always)]
pub fn prefix_below(words: &[u32], limit: u32) -> usize {
    prefix(words, words, |word, _| word >= limit)
}

#[inline(always)]
pub fn find_unit<T: Unit>(text: &[T], unit: T) -> Option<usize> {
    if size_of::<T>() == 1 {
        return memchr::memchr(unit.into() as u8, view(text)?);
    }
    Some(prefix(text, text, |other, _| other == unit)).filter(|&index| index < text.len())
}

#[inline(always)]
pub fn find<T: Unit, P: Unit>(text: &[T], pattern: &[P]) -> Option<usize> {
    let (Some(&first), Some(&last)) = (pattern.first(), pattern.last()) else { return Some(0) };
    let (ends, mut at) = (text.get(pattern.len() - 1..)?, 0);
    loop {
        at += prefix(&text[at..], &ends[at..], |a, b| (a.into() == first.into()) & (b.into() == last.into()));
        if at == ends.len() {
            return None;
        }
        if common_prefix(&text[at..], pattern) == pattern.len() {
            return Some(at);
        }
        at += 1;
    }
}

#[inline(always)]
pub fn widen(from: &[u8], to: &mut [u16]) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = from.into();
    }
}

#[inline(always)]
pub fn narrow(from: &[u16], to: &mut [u8], limit: u8) -> usize {
    let count = prefix(from, to, |unit, _| unit > limit.into());
    for (to, &from) in to.iter_mut().zip(&from[..count]) {
        *to = from as u8;
    }
    count
}

/// Two runs of a fixed size, which may overlap. A masked store is slow on Zen 3, and stalls the next load on Zen 5.
#[inline(always)]
fn fill_ends<T: Element, const BYTES: usize>(values: &mut [T], value: T) {
    let (count, length) = (BYTES / size_of::<T>(), values.len());
    values[..count].fill(value);
    values[length - count..].fill(value);
}

/// Says whether there were few enough.
#[inline(always)]
pub fn fill_short<T: Element>(values: &mut [T], value: T) -> bool {
    match size_of_val(values) {
        0 => {}
        1 => fill_ends::<T, 1>(values, value),
        2..4 => fill_ends::<T, 2>(values, value),
        4..8 => fill_ends::<T, 4>(values, value),
        8..16 => fill_ends::<T, 8>(values, value),
        16..32 => fill_ends::<T, 16>(values, value),
        32..64 => fill_ends::<T, 32>(values, value),
        64..128 => fill_ends::<T, 64>(values, value),
        128..256 => fill_ends::<T, 128>(values, value),
        _ => return false,
    }
    true
}

//! `StringLatin1`, `StringUTF16`, the encoders and Base64. A type parameter says what units a `byte[]` holds.

use super::{between, span};
use crate::leaf::Unused;
use crate::object::{Element, view, view_mut};
use crate::text::{self, Unit};
use crate::{base64, hash};

#[inline(always)]
pub fn equals(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && text::common_prefix(a, b) == a.len()
}

#[inline(always)]
fn order<A: Unit, B: Unit>(a: &[A], b: &[B]) -> i32 {
    let index = text::common_prefix(a, b);
    match (a.get(index), b.get(index)) {
        (Some(&a), Some(&b)) => i32::from(a.into()) - i32::from(b.into()),
        _ => a.len() as i32 - b.len() as i32,
    }
}

#[inline(always)]
pub fn compare<A: Unit, B: Unit>(a: &[u8], b: &[u8]) -> Option<i32> {
    Some(order::<A, B>(view(a)?, view(b)?))
}

pub fn hash<T: hash::Hashed>(bytes: &[u8]) -> Option<i32> {
    Some(hash::polynomial::<T>(0, view(bytes)?))
}

fn index(found: Option<usize>, start: i32) -> i32 {
    found.map_or(-1, |index| start + index as i32)
}

#[inline(always)]
pub fn index_of_char<T: Unit + TryFrom<i32>>(bytes: &[u8], character: i32, start: i32, end: i32) -> Option<i32> {
    let units = view::<u8, T>(bytes)?.get(between(start.min(end), end))?;
    Some(index(T::try_from(character).ok().and_then(|unit| text::find_unit(units, unit)), start))
}

#[inline(always)]
pub fn index_of<T: Unit, P: Unit>(text: &[u8], pattern: &[u8]) -> Option<i32> {
    Some(index(text::find::<T, P>(view(text)?, view(pattern)?), 0))
}

#[inline(always)]
pub fn index_from<T: Unit, P: Unit>(text: &[u8], end: i32, pattern: &[u8], length: i32, start: i32) -> Option<i32> {
    let (text, pattern) = (view(text)?.get(between(start, end))?, view(pattern)?.get(span(0, length))?);
    Some(index(text::find::<T, P>(text, pattern), start))
}

/// `Array` is the type of the elements that hold the UTF-16, here and below.
#[inline(always)]
pub fn inflate<Array: Element>(from: &[u8], start: i32, to: &mut [Array], at: i32, length: i32) -> Option<()> {
    text::widen(from.get(span(start, length))?, view_mut(to)?.get_mut(span(at, length))?);
    Some(())
}

/// Before JDK 22 `compress` gives 0 if it stops early, but its callers only ask whether it did.
#[inline(always)]
pub fn compress<Array: Element, const LIMIT: u8>(
    from: &[Array],
    start: i32,
    to: &mut [u8],
    at: i32,
    length: i32,
) -> Option<i32> {
    Some(text::narrow(view(from)?.get(span(start, length))?, to.get_mut(span(at, length))?, LIMIT) as i32)
}

pub fn get_chars(from: &[u8], start: i32, end: i32, to: &mut [u16], at: i32) -> Option<()> {
    let units = view(from)?.get(between(start, end))?;
    to.get_mut(span(at, units.len() as i32))?.copy_from_slice(units);
    Some(())
}

#[inline(always)]
pub fn count_positives(bytes: &[u8], start: i32, length: i32) -> Option<i32> {
    Some(text::ascii_prefix(bytes.get(span(start, length))?) as i32)
}

#[inline(always)]
pub fn has_negatives(bytes: &[u8], start: i32, length: i32) -> Option<bool> {
    Some(count_positives(bytes, start, length)? != length)
}

fn alphabet(is_url: bool) -> &'static base64::Alphabet {
    if is_url { &base64::URL_SAFE } else { &base64::STANDARD }
}

pub fn encode_base64(_: Unused, from: &[u8], start: i32, end: i32, to: &mut [u8], at: i32, is_url: bool) -> Option<()> {
    let (groups, []) = from.get(between(start, end))?.as_chunks() else { return None };
    alphabet(is_url).encode(groups, to.get_mut(at as usize..)?.as_chunks_mut().0.get_mut(..groups.len())?);
    Some(())
}

pub fn decode_base64(
    _: Unused,
    from: &[u8],
    start: i32,
    end: i32,
    to: &mut [u8],
    at: i32,
    is_url: bool,
) -> Option<i32> {
    let (digits, bytes) = (from.get(between(start, end))?.as_chunks().0, to.get_mut(at as usize..)?.as_chunks_mut().0);
    Some(3 * alphabet(is_url).decode(digits, bytes) as i32)
}

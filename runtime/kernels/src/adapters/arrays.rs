//! `Arrays`, `ArraysSupport`, and the sorts.

use rjvm_heap::ObjectRef;

use super::{between, span};
use crate::hash::{self, Hashed};
use crate::leaf::Unused;
use crate::object::{self, Element, view};
use crate::sort::{self, Key};
use crate::text;

/// A larger range is left for the JDK to partition first, so that no collection waits long for a sort.
const MAX_SORTED_LENGTH: usize = 1 << 21;

/// The JDK shares out no smaller range among threads.
const MAX_SEQUENTIAL_LENGTH: usize = 1 << 12;

#[inline(always)]
pub fn equals<T: Element>(a: Option<&[T]>, b: Option<&[T]>) -> Option<bool> {
    let (Some(a), Some(b)) = (a, b) else { return Some(a.is_none() && b.is_none()) };
    Some(super::strings::equals(view(a)?, view(b)?))
}

pub fn hash<T: Hashed>(values: Option<&[T]>) -> i32 {
    values.map_or(0, |values| hash::polynomial(1, values))
}

/// `code` names the type of the elements as `newarray` does, with `boolean` for unsigned bytes.
pub fn hash_range(array: ObjectRef, start: i32, length: i32, initial: i32, code: i32) -> Option<i32> {
    fn of<T: Hashed>(bytes: &[u8], start: i32, length: i32, initial: i32) -> Option<i32> {
        Some(hash::polynomial::<T>(initial, view(bytes)?.get(span(start, length))?))
    }
    let size = (array.array_length() as usize) << array.shape().element_shift;
    // SAFETY: the JDK passes an array of a primitive type, which has that many bytes.
    let bytes = unsafe { std::slice::from_raw_parts(object::elements::<u8>(array).cast(), size) };
    match code {
        4 => of::<u8>(bytes, start, length, initial),
        5 => of::<u16>(bytes, start, length, initial),
        8 => of::<i8>(bytes, start, length, initial),
        9 => of::<i16>(bytes, start, length, initial),
        10 => of::<i32>(bytes, start, length, initial),
        _ => None,
    }
}

#[inline(always)]
pub fn fill<T: Element>(values: &mut [T], value: T) {
    text::fill(values, value);
}

#[inline(always)]
pub fn fill_range<T: Element>(values: &mut [T], start: i32, end: i32, value: T) -> Option<()> {
    text::fill(values.get_mut(between(start, end))?, value);
    Some(())
}

pub fn sort<K: Key, const IS_FLOAT: bool>(
    parallel: Option<ObjectRef>,
    keys: &mut [K],
    _depth: Unused,
    start: i32,
    end: i32,
) -> Option<()> {
    let limit = if parallel.is_some() { MAX_SEQUENTIAL_LENGTH } else { MAX_SORTED_LENGTH };
    let keys = keys.get_mut(between(start, end)).filter(|keys| keys.len() <= limit)?;
    (if IS_FLOAT { sort::sort_floats } else { sort::sort })(keys);
    Some(())
}

/// An object, or null for an absolute address. The caller of `Unsafe` answers for the memory at an offset from it.
type Base = Option<ObjectRef>;

fn address(base: Base, offset: i64) -> *mut u8 {
    base.map_or(0, ObjectRef::address).wrapping_add(offset as usize) as *mut u8
}

/// The index of the first element that differs, or the complement of the number of those not compared.
#[inline(always)]
pub fn mismatch(a: Base, a_offset: i64, b: Base, b_offset: i64, length: i32, shift: u32) -> i32 {
    if length <= 0 {
        return !0;
    }
    let size = (length as usize) << shift;
    // SAFETY: see `Base`.
    let bytes = |base, offset| unsafe { std::slice::from_raw_parts(address(base, offset), size) };
    let common = text::common_prefix(bytes(a, a_offset), bytes(b, b_offset));
    if common == size { !0 } else { (common >> shift) as i32 }
}

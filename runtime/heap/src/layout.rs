//! The fixed address ranges and the object layout, which generated code relies on too.

use std::ops::Range;

pub use crate::memory::{HUGE_PAGE_SIZE, Mapping, PAGE_SIZE, Protection, prefetch, reserve, reserve_anywhere};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;
pub const GIB: usize = 1 << 30;

/// Classes, methods, mirrors and root slots. Objects here never move and are not traced.
pub const METADATA_RANGE: Range<usize> = 16 * MIB..768 * MIB;
/// Generated code.
pub const CODE_RANGE: Range<usize> = METADATA_RANGE.end..HEAP_START;
/// Promoted and large objects.
pub const OLD_RANGE: Range<usize> = HEAP_START..YOUNG_START;

pub const HEAP_START: usize = GIB;
/// Eden and the two survivor spaces lie from here to the end.
pub const YOUNG_START: usize = HEAP_END - 512 * MIB;
pub const HEAP_END: usize = 32 * GIB;

/// References below this one are null or point into metadata.
pub const HEAP_START_REFERENCE: u32 = (HEAP_START >> REFERENCE_SHIFT) as u32;
/// A reference is young when it is at least this, compared unsigned.
pub const YOUNG_START_REFERENCE: u32 = (YOUNG_START >> REFERENCE_SHIFT) as u32;

/// The smallest maximum heap that [`Heap::new`](crate::Heap::new) accepts.
pub const MIN_HEAP_SIZE: usize = 2 * MIB;
/// The largest maximum heap that [`Heap::new`](crate::Heap::new) accepts.
pub const MAX_HEAP_SIZE: usize = HEAP_END - HEAP_START;
/// The most that objects can occupy, 30.5 GiB: a full collection moves them all into the old space.
pub const MAX_USABLE_HEAP_SIZE: usize = YOUNG_START - HEAP_START;

/// An address is its reference shifted left by this.
pub const REFERENCE_SHIFT: u32 = 3;
pub const REFERENCE_SIZE: usize = 4;
pub const OBJECT_ALIGNMENT: usize = 1 << REFERENCE_SHIFT;
pub const CLASS_ALIGNMENT: usize = 64;

/// Fields start here.
pub const HEADER_SIZE: usize = 8;
pub const HASH_OFFSET: usize = 4;
pub const ARRAY_LENGTH_OFFSET: usize = 8;
pub const ARRAY_ELEMENTS_OFFSET: usize = 16;

pub const LOCK_MASK: u32 = 0b11;
pub const LOCK_UNLOCKED: u32 = 0b00;
pub const LOCK_LOCKED: u32 = 0b01;
pub const LOCK_INFLATED: u32 = 0b10;
/// Seen only during a minor collection: the hash word holds the reference of the copy.
pub const LOCK_FORWARDED: u32 = 0b11;
pub const AGE_SHIFT: u32 = 2;
pub const AGE_MASK: u32 = 0b1111 << AGE_SHIFT;
pub const CLASS_MASK: u32 = !(CLASS_ALIGNMENT as u32 - 1);
pub const HASH_MASK: u32 = u32::MAX >> 1;

/// Rounds a size up to a whole number of heap words.
#[inline(always)]
pub const fn align_object_size(size: usize) -> usize {
    (size + OBJECT_ALIGNMENT - 1) & !(OBJECT_ALIGNMENT - 1)
}

/// The bytes that an array takes, header and padding included.
#[inline(always)]
pub const fn array_size(element_shift: u8, length: u32) -> usize {
    align_object_size(ARRAY_ELEMENTS_OFFSET + ((length as usize) << element_shift))
}

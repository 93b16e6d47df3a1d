//! Executable memory. It lies below 1 GiB, so entry points are 32 bits and any `call rel32` reaches all of it.

use std::sync::atomic::{AtomicUsize, Ordering};

use rjvm_heap::layout::CODE_RANGE;

pub(crate) const ALIGNMENT: usize = 32;
/// Kept for stubs and thunks. A method can stay interpreted, but code that is running cannot do without those.
const RESERVE: usize = 16 << 20;

static TOP: AtomicUsize = AtomicUsize::new(CODE_RANGE.start);

/// The address of `size` writable and executable bytes for a method, or `None` if only the reserve is left.
pub(crate) fn allocate(size: usize) -> Option<usize> {
    allocate_below(CODE_RANGE.end - RESERVE, size)
}

fn allocate_below(limit: usize, size: usize) -> Option<usize> {
    let size = size.next_multiple_of(ALIGNMENT);
    TOP.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |top| Some(top + size).filter(|&end| end <= limit)).ok()
}

/// Copies position-independent code into the heap, and returns its address.
pub(crate) fn add(code: &[u8]) -> Option<usize> {
    let address = allocate_below(CODE_RANGE.end, code.len())?;
    // SAFETY: the memory was just set aside, and is mapped writable.
    unsafe { code.as_ptr().copy_to_nonoverlapping(address as *mut u8, code.len()) };
    Some(address)
}

pub fn used() -> usize {
    TOP.load(Ordering::Relaxed) - CODE_RANGE.start
}

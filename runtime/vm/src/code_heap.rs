//! Executable memory. It lies below 1 GiB, so entry points are 32 bits and any `call rel32` reaches all of it.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use rjvm_heap::layout::{CODE_RANGE, HUGE_PAGE_SIZE, KIB, Protection, reserve};

pub(crate) const ALIGNMENT: usize = 64;
/// Kept for stubs and thunks. A method can stay interpreted, but code that is running cannot do without those.
const RESERVE: usize = 16 << 20;

/// Huge pages spare a large program many misses of the TLB. A small one gets by with what lies before the first.
const HUGE_START: usize = CODE_RANGE.start + HUGE_PAGE_SIZE;
const START: usize = HUGE_START - 384 * KIB;

static TOP: AtomicUsize = AtomicUsize::new(START);

pub(crate) fn map() -> io::Result<()> {
    let mapping = reserve(CODE_RANGE, Protection::ReadWriteExecute)?;
    mapping.prefer_huge_pages(HUGE_START..CODE_RANGE.end);
    mapping.leak();
    Ok(())
}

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
    TOP.load(Ordering::Relaxed) - START
}

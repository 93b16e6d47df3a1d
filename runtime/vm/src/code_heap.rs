//! Executable memory. It lies below 1 GiB, so entry points are 32 bits and any `call rel32` reaches all of it.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rjvm_heap::layout::{CODE_RANGE, HUGE_PAGE_SIZE, KIB, MIB, Protection, reserve};

use crate::free_space::FreeSpace;
use crate::vm;

pub(crate) const ALIGNMENT: usize = 64;
/// Kept for stubs and thunks. A method can stay interpreted, but code that is running cannot do without those.
const RESERVE: usize = 16 * MIB;

/// Huge pages spare a large program many misses of the TLB. A small one gets by with what lies before the first.
const HUGE_START: usize = CODE_RANGE.start + HUGE_PAGE_SIZE;
const START: usize = HUGE_START - 384 * KIB;

/// `int3`.
const TRAP: u8 = 0xcc;

static BLOCKS: Mutex<Blocks> = Mutex::new(Blocks { top: START, free: FreeSpace::new(), ends: Vec::new() });
static USED: AtomicUsize = AtomicUsize::new(0);

struct Blocks {
    top: usize,
    free: FreeSpace,
    /// A bit for each granule, which is set in the last one of a block.
    ends: Vec<u64>,
}

impl Blocks {
    fn end_bit(&mut self, granule: usize) -> (&mut u64, u64) {
        let index = (granule - START) / ALIGNMENT;
        self.ends.resize(self.ends.len().max(index / 64 + 1), 0);
        (&mut self.ends[index / 64], 1 << (index % 64))
    }
}

pub(crate) fn map() -> io::Result<()> {
    let mapping = reserve(CODE_RANGE, Protection::ReadWriteExecute)?;
    mapping.prefer_huge_pages(HUGE_START..CODE_RANGE.end);
    mapping.leak();
    Ok(())
}

/// How much may be in use for a method to get code.
pub fn limit() -> usize {
    vm().options.max_code.unwrap_or(usize::MAX).min(CODE_RANGE.len() - RESERVE)
}

/// The address of `size` writable and executable bytes for a method, or `None` if only the reserve is left.
pub(crate) fn allocate(size: usize) -> Option<usize> {
    (used() + size <= limit()).then(|| allocate_below(CODE_RANGE.end - RESERVE, size))?
}

fn allocate_below(limit: usize, size: usize) -> Option<usize> {
    let (mut blocks, size) = (BLOCKS.lock(), size.next_multiple_of(ALIGNMENT));
    let address = blocks.free.take(size).or_else(|| {
        let end = Some(blocks.top + size).filter(|&end| end <= limit)?;
        Some(std::mem::replace(&mut blocks.top, end))
    })?;
    let (word, bit) = blocks.end_bit(address + size - ALIGNMENT);
    *word |= bit;
    USED.fetch_add(size, Ordering::Relaxed);
    Some(address)
}

/// Copies position-independent code into the heap, and returns its address.
pub(crate) fn add(code: &[u8]) -> Option<usize> {
    add_with(|size| allocate_below(CODE_RANGE.end, size), code)
}

/// As [`add`], but it keeps to the [`limit`] and leaves the reserve alone.
pub(crate) fn add_within_limit(code: &[u8]) -> Option<usize> {
    add_with(allocate, code)
}

fn add_with(allocate: fn(usize) -> Option<usize>, code: &[u8]) -> Option<usize> {
    let address = allocate(code.len())?;
    // SAFETY: the memory was just set aside, and is mapped writable.
    unsafe { code.as_ptr().copy_to_nonoverlapping(address as *mut u8, code.len()) };
    Some(address)
}

/// # Safety
/// A block starts there, which no thread is in and none will enter or return to.
pub(crate) unsafe fn free(start: u32) {
    let (mut blocks, start) = (BLOCKS.lock(), start as usize);
    let is_last = |&granule: &usize| {
        let (word, bit) = blocks.end_bit(granule);
        std::mem::replace(word, *word & !bit) & bit != 0
    };
    let end = (start..CODE_RANGE.end).step_by(ALIGNMENT).find(is_last).expect("a block has an end") + ALIGNMENT;
    // SAFETY: by the caller's word.
    unsafe { (start as *mut u8).write_bytes(TRAP, end - start) };
    blocks.free.add(start..end);
    USED.fetch_sub(end - start, Ordering::Relaxed);
}

pub fn used() -> usize {
    USED.load(Ordering::Relaxed)
}

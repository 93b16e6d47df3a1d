//! Small blocks of metadata that are freed one by one. A freed block waits for the next request of its size.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::Arena;

const ALIGNMENT: usize = 8;
/// Rounding wastes at most one part in this many.
const STEPS_PER_DOUBLING: usize = 16;

pub(crate) struct Slab {
    arena: Arena,
    /// Addresses, by size.
    free: Mutex<BTreeMap<usize, Vec<u32>>>,
}

fn rounded(size: usize) -> usize {
    size.next_multiple_of(ALIGNMENT.max(size.next_power_of_two() / STEPS_PER_DOUBLING))
}

impl Slab {
    pub const fn new() -> Self {
        Self { arena: Arena::new(), free: Mutex::new(BTreeMap::new()) }
    }

    /// The address of `size` zeroed bytes, aligned to 8.
    pub fn take(&self, size: usize) -> usize {
        let size = rounded(size);
        let freed = self.free.lock().get_mut(&size).and_then(Vec::pop);
        freed.map_or_else(|| self.arena.zeroed(size, ALIGNMENT), |address| address as usize)
    }

    /// # Safety
    /// The block was taken with this size, and is not used again.
    pub unsafe fn give_back(&self, address: usize, size: usize) {
        // SAFETY: by the caller's word.
        unsafe { (address as *mut u8).write_bytes(0, size) };
        self.free.lock().entry(rounded(size)).or_default().push(address as u32);
    }
}

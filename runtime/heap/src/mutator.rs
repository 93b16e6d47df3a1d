//! A thread's side of the heap: the allocation buffer and the write barrier.
//!
//! The barrier logs each slot outside the nursery that gets a reference at or above a floor. That is the nursery's start,
//! and while the old space is being marked it is 1. So marking costs the program's code no instruction of its own.

use crate::layout::{KIB, OBJECT_ALIGNMENT, YOUNG_START_REFERENCE};
use crate::object::{ObjectRef, Slot};
use crate::space::Grant;
use crate::{cycle, remembered};

const LOG_ENTRIES: usize = 256;
const LOG_BYTES: usize = LOG_ENTRIES * size_of::<Slot>();
type Log = [Slot; LOG_ENTRIES];

/// Buffers start small so that idle threads waste little of eden.
const MIN_BUFFER_SIZE: usize = KIB;
/// Compiled code prefetches one step ahead, which should seldom be in another thread's buffer.
const MAX_BUFFER_SIZE: usize = 512 * KIB;
/// A buffer is zeroed this much at a time, which should still be in the first-level cache when it is used.
pub(crate) const ZEROING_STEP: usize = 32 * KIB;

pub(crate) fn barrier_floor(is_marking: bool) -> u32 {
    if is_marking { 1 } else { YOUNG_START_REFERENCE }
}

/// Per-thread state. Generated code reads and writes the public fields. The value may be moved.
#[derive(Debug)]
#[repr(C)]
pub struct Mutator {
    /// The next free byte of the allocation buffer. An object fits if `alloc_top + size <= alloc_end`.
    pub alloc_top: usize,
    pub alloc_end: usize,
    /// Where the barrier logs the next slot address. It is below `remembered_end` between barriers.
    pub remembered_top: usize,
    pub remembered_end: usize,
    /// Storing a lower reference needs no barrier.
    pub barrier_floor: u32,
    /// Whether a weak reference has to be read through [`Mutator::referent`].
    pub is_clearing_references: bool,
    /// The part of the buffer from `alloc_end` on.
    unzeroed: Grant,
    /// All the bytes that this thread has taken, up to `alloc_end`.
    taken: u64,
    next_buffer_size: usize,
}

impl Mutator {
    pub fn new() -> Self {
        let log = Box::into_raw(Box::<Log>::new([Slot::from_address(0); LOG_ENTRIES])) as usize;
        Self {
            alloc_top: 0,
            alloc_end: 0,
            remembered_top: log,
            remembered_end: log + LOG_BYTES,
            barrier_floor: barrier_floor(true),
            is_clearing_references: true,
            unzeroed: Grant::default(),
            taken: 0,
            next_buffer_size: MIN_BUFFER_SIZE,
        }
    }

    /// Takes `size` zeroed bytes, a multiple of 8. On `None`, call [`Heap::allocate_slow`](crate::Heap::allocate_slow).
    #[inline(always)]
    pub fn try_allocate(&mut self, size: usize) -> Option<usize> {
        debug_assert!(size != 0 && size.is_multiple_of(OBJECT_ALIGNMENT));
        let address = self.alloc_top;
        if size > self.buffer_room() {
            return None;
        }
        self.alloc_top = address + size;
        Some(address)
    }

    /// Stores a reference in a field, element, static or root slot.
    #[inline(always)]
    pub fn write(&mut self, slot: Slot, value: Option<ObjectRef>) {
        slot.release(value);
        self.remember(slot, value);
    }

    /// The barrier alone, for a store that the caller has just made.
    #[inline(always)]
    pub fn remember(&mut self, slot: Slot, value: Option<ObjectRef>) {
        if ObjectRef::to_bits(value) >= self.barrier_floor && slot.is_below_nursery() {
            self.log(slot);
        }
    }

    /// The barrier for a reference that is kept where marking may have looked already, and not in a slot.
    #[inline]
    pub fn keep_alive(&mut self, object: ObjectRef) {
        if let Some(cycle) = self.cycle() {
            cycle.marking.add_unmarked(std::iter::once(object));
        }
    }

    /// What a weak or soft reference holds in `slot`, unless marking has condemned it and has yet to clear it.
    #[inline]
    pub fn referent(&self, reference: ObjectRef, slot: Slot) -> Option<ObjectRef> {
        let is_condemned = |&referent: &ObjectRef| {
            self.is_clearing_references
                && self.cycle().is_some_and(|cycle| cycle.marking.is_condemned(reference, referent))
        };
        slot.load().filter(|referent| !is_condemned(referent))
    }

    #[inline]
    pub(crate) fn cycle(&self) -> Option<std::sync::Arc<cycle::Cycle>> {
        if self.barrier_floor == barrier_floor(true) { cycle::current() } else { None }
    }

    /// The barrier for a slot outside the nursery that will be filled, without one, before the next collection.
    pub fn remember_ahead(&mut self, slot: Slot) {
        remembered::lock().insert_all(&[slot]);
    }

    /// The barrier for `count` adjacent slots that the caller has just filled.
    #[inline]
    pub fn remember_range(&mut self, first_slot: Slot, count: usize) {
        /// From here on, setting bits by the word repays taking the lock.
        const BULK_COUNT: usize = 64;
        if !first_slot.is_below_nursery() {
            return;
        }
        let slots = (0..count).map(|index| first_slot.offset_by(index));
        if count < BULK_COUNT {
            return slots.for_each(|slot| self.remember(slot, slot.load()));
        }
        remembered::lock().insert_young_in(first_slot, count);
        if let Some(cycle) = self.cycle() {
            cycle.marking.add_unmarked(slots.filter_map(Slot::load));
        }
    }

    #[inline(always)]
    fn log(&mut self, slot: Slot) {
        // SAFETY: the log always has room for one more entry.
        unsafe { (self.remembered_top as *mut Slot).write(slot) };
        self.remembered_top += size_of::<Slot>();
        if self.remembered_top == self.remembered_end {
            self.drain_remembered();
        }
    }

    /// Empties the barrier's log into the remembered set and the marking under way. Never collects.
    #[cold]
    pub extern "C" fn drain_remembered(&mut self) {
        let start = self.remembered_end - LOG_BYTES;
        let count = (self.remembered_top - start) / size_of::<Slot>();
        if count == 0 {
            return;
        }
        // SAFETY: this mutator owns the log, and has filled it this far.
        let mut slots = unsafe { std::slice::from_raw_parts_mut(start as *mut Slot, count) };
        if let Some(cycle) = self.cycle() {
            // A slot that changes meanwhile is logged again, by the thread that changes it.
            cycle.marking.add_unmarked(slots.iter().filter_map(|slot| slot.load()));
            let mut young = 0;
            for index in 0..count {
                slots[young] = slots[index];
                young += usize::from(slots[young].load_young().is_some());
            }
            slots = &mut slots[..young];
        }
        remembered::lock().insert_all(slots);
        self.remembered_top = start;
    }

    /// The bytes that this thread has allocated so far.
    pub fn allocated_bytes(&self) -> u64 {
        self.taken - self.buffer_room() as u64
    }

    /// Adds to [`Self::allocated_bytes`] an allocation that a collection made for this thread.
    pub fn count_allocation(&mut self, size: usize) {
        self.taken += size as u64;
    }

    #[inline(always)]
    pub(crate) fn buffer_room(&self) -> usize {
        self.alloc_end - self.alloc_top
    }

    /// With the part that is not zeroed yet.
    pub(crate) fn whole_room(&self) -> usize {
        self.buffer_room() + self.unzeroed.size()
    }

    /// As [`Self::try_allocate`], but goes on into the rest of the buffer.
    pub(crate) fn allocate_in_buffer(&mut self, size: usize) -> Option<usize> {
        if (self.buffer_room() + 1..=self.whole_room()).contains(&size) {
            let step = self.unzeroed.split_off_front((size - self.buffer_room()).max(ZEROING_STEP));
            self.count_allocation(step.size());
            self.alloc_end = step.size() + step.into_zeroed();
        }
        self.try_allocate(size)
    }

    /// How large the next buffer should be. Each refill doubles it.
    pub(crate) fn next_buffer_size(&self) -> usize {
        self.next_buffer_size
    }

    /// Goes on in a new buffer, keeping the rest of the last one if it is adjacent.
    pub(crate) fn refill(&mut self, buffer: Grant) {
        if buffer.start() != self.alloc_end {
            self.taken = self.allocated_bytes();
            (self.alloc_top, self.alloc_end) = (buffer.start(), buffer.start());
        }
        self.unzeroed = buffer;
        self.next_buffer_size = (self.next_buffer_size * 2).min(MAX_BUFFER_SIZE);
    }

    pub(crate) fn drop_buffer(&mut self) {
        self.taken = self.allocated_bytes();
        (self.alloc_top, self.alloc_end, self.unzeroed) = (0, 0, Grant::default());
        self.next_buffer_size = (self.next_buffer_size / 4).max(MIN_BUFFER_SIZE);
    }
}

impl Default for Mutator {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Mutator {
    fn drop(&mut self) {
        // SAFETY: `new` leaked this box, and nothing else refers to it.
        drop(unsafe { Box::from_raw((self.remembered_end - LOG_BYTES) as *mut Log) });
    }
}

//! The slots outside the nursery that may refer into it.
//!
//! One bit per slot removes duplicates, and a list of the words that have bits set keeps a minor collection's cost in
//! proportion to the stores. The set is a static, because the barrier has only its thread at hand.

use std::io;
use std::ops::Range;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::layout::{PAGE_SIZE, REFERENCE_SIZE, YOUNG_START};
use crate::memory::{self, Mapping, Protection, prefetch};
use crate::object::Slot;

const SLOTS_PER_WORD: usize = u64::BITS as usize;
/// The bytes of address space that one word of the bitmap covers.
const WORD_SPAN: usize = SLOTS_PER_WORD * REFERENCE_SIZE;
/// How many words ahead a sweep prefetches slots. It prefetches the bitmap twice as far.
const PREFETCH_DISTANCE: usize = 8;

static SET: Mutex<Option<RememberedSet>> = Mutex::new(None);

pub(crate) fn lock() -> MappedMutexGuard<'static, RememberedSet> {
    MutexGuard::map(SET.lock(), |set| set.as_mut().expect("the write barrier needs a heap"))
}

/// The address of the set's bitmap, which has a bit for each four bytes below the nursery. Only a collection clears
/// one, so a barrier that finds its slot's bit set has nothing to do.
pub fn remembered_bitmap() -> usize {
    lock().bitmap.start()
}

/// Owns the process's set for as long as a heap exists.
pub(crate) struct Installation(());

impl Installation {
    pub fn new() -> io::Result<Self> {
        let bitmap = memory::reserve_anywhere(YOUNG_START / WORD_SPAN * size_of::<u64>(), Protection::ReadWrite)?;
        *SET.lock() = Some(RememberedSet { bitmap, dirty_words: Vec::new(), spare: Vec::new() });
        Ok(Self(()))
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        *SET.lock() = None;
    }
}

pub(crate) struct RememberedSet {
    bitmap: Mapping,
    dirty_words: Vec<u32>,
    /// The list that the last sweep emptied, kept for its capacity.
    spare: Vec<u32>,
}

/// The words that a set held when a minor collection began.
pub(crate) struct Sweep {
    words: Vec<u32>,
    position: usize,
}

impl RememberedSet {
    #[inline(always)]
    fn word_address(&self, index: u32) -> usize {
        self.bitmap.start() + index as usize * size_of::<u64>()
    }

    #[inline(always)]
    fn word(&mut self, index: u32) -> &mut u64 {
        debug_assert!(self.word_address(index) < self.bitmap.end());
        // SAFETY: only slots below the nursery are inserted, and the bitmap covers them all.
        unsafe { &mut *(self.word_address(index) as *mut u64) }
    }

    #[inline(always)]
    fn set_bits(&mut self, index: u32, bits: u64) {
        let word = self.word(index);
        let before = std::mem::replace(word, *word | bits);
        if before == 0 {
            self.dirty_words.push(index);
        }
    }

    /// Adds a slot below the nursery.
    #[inline(always)]
    pub fn insert(&mut self, slot: Slot) {
        let (index, bit) = position_of(slot);
        self.set_bits(index, 1 << bit);
    }

    /// The write barrier, for a store that a collection has made.
    #[inline(always)]
    pub fn insert_if_old_to_young(&mut self, slot: Slot) {
        if slot.is_below_nursery() && slot.load_young().is_some() {
            self.insert(slot);
        }
    }

    /// Adds those of `count` adjacent slots below the nursery that hold young references.
    pub fn insert_young_in(&mut self, mut first: Slot, mut count: usize) {
        while count > 0 {
            let (index, first_bit) = position_of(first);
            let length = count.min(SLOTS_PER_WORD - first_bit);
            let is_young = |offset| first.offset_by(offset).load_young().is_some();
            let bits = (0..length).rev().fold(0, |bits, offset| bits << 1 | u64::from(is_young(offset)));
            if bits != 0 {
                self.set_bits(index, bits << first_bit);
            }
            first = first.offset_by(length);
            count -= length;
        }
    }

    /// Words that this empties stay listed, which is harmless.
    pub fn remove_range(&mut self, addresses: Range<usize>) {
        let (mut address, end) = (addresses.start, addresses.end);
        while address < end {
            let (index, first_bit) = position_of(Slot::from_address(address));
            let length = (end - address).div_ceil(REFERENCE_SIZE).min(SLOTS_PER_WORD - first_bit);
            let bits = u64::MAX >> (SLOTS_PER_WORD - length) << first_bit;
            if *self.word(index) & bits != 0 {
                *self.word(index) &= !bits;
            }
            address += length * REFERENCE_SIZE;
        }
    }

    pub fn contains(&mut self, slot: Slot) -> bool {
        let (index, bit) = position_of(slot);
        *self.word(index) >> bit & 1 != 0
    }

    /// Starts removing the slots. Those inserted meanwhile may turn up in the sweep too.
    pub fn start_sweep(&mut self) -> Sweep {
        Sweep { words: std::mem::replace(&mut self.dirty_words, std::mem::take(&mut self.spare)), position: 0 }
    }

    /// Removes the sweep's next batch of slots.
    #[inline(always)]
    pub fn take_next(&mut self, sweep: &mut Sweep) -> Option<SlotBatch> {
        let &index = sweep.words.get(sweep.position)?;
        if let Some(&far) = sweep.words.get(sweep.position + 2 * PREFETCH_DISTANCE) {
            prefetch(self.word_address(far));
            let near = sweep.words[sweep.position + PREFETCH_DISTANCE];
            prefetch(near as usize * WORD_SPAN + self.word(near).trailing_zeros() as usize * REFERENCE_SIZE);
        }
        sweep.position += 1;
        Some(SlotBatch {
            first: Slot::from_address(index as usize * WORD_SPAN),
            bits: std::mem::take(self.word(index)),
        })
    }

    pub fn finish_sweep(&mut self, mut sweep: Sweep) {
        sweep.words.clear();
        self.spare = sweep.words;
    }

    /// Empties the set.
    pub fn clear(&mut self) {
        for index in std::mem::take(&mut self.dirty_words) {
            *self.word(index) = 0;
        }
        self.spare = Vec::new();
    }

    /// Gives back the pages of an empty set's bitmap that cover `addresses`.
    pub fn release(&mut self, addresses: Range<usize>) {
        debug_assert!(self.dirty_words.is_empty());
        let page = |address| self.word_address((address / WORD_SPAN) as u32).next_multiple_of(PAGE_SIZE);
        self.bitmap.release(page(addresses.start)..page(addresses.end));
    }
}

#[inline(always)]
fn position_of(slot: Slot) -> (u32, usize) {
    ((slot.address() / WORD_SPAN) as u32, slot.address() / REFERENCE_SIZE % SLOTS_PER_WORD)
}

/// The slots of one word of the bitmap.
pub(crate) struct SlotBatch {
    first: Slot,
    bits: u64,
}

impl Iterator for SlotBatch {
    type Item = Slot;

    #[inline(always)]
    fn next(&mut self) -> Option<Slot> {
        if self.bits == 0 {
            return None;
        }
        let slot = self.first.offset_by(self.bits.trailing_zeros() as usize);
        self.bits &= self.bits - 1;
        Some(slot)
    }
}

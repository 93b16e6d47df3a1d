//! The slots outside the nursery that may refer into it.
//!
//! One bit per slot removes duplicates, and a list of the words that have bits set keeps a minor collection's cost in
//! proportion to the stores. The set is a static, because the barrier has only its thread at hand.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::layout::{REFERENCE_SIZE, YOUNG_START};
use crate::memory::prefetch;
use crate::object::Slot;
use crate::side_table::SideTable;

const SLOTS_PER_WORD: usize = u64::BITS as usize;
/// The bytes of address space that one word of the bitmap covers.
const WORD_SPAN: usize = SLOTS_PER_WORD * REFERENCE_SIZE;
/// How many words ahead a sweep prefetches slots. It prefetches the bitmap twice as far.
const PREFETCH_DISTANCE: usize = 8;

static SET: Mutex<Option<RememberedSet>> = Mutex::new(None);

pub(crate) fn lock() -> MappedMutexGuard<'static, RememberedSet> {
    MutexGuard::map(SET.lock(), |set| set.as_mut().expect("the write barrier needs a heap"))
}

/// The address of the set's bitmap, which has a bit for each four bytes below the nursery. The next collection looks at
/// each slot whose bit is set, so a barrier that finds it so has nothing to do.
pub fn remembered_bitmap() -> usize {
    lock().bitmap.0.at(0).as_ptr() as usize
}

/// Owns the process's set for as long as a heap exists.
pub(crate) struct Installation(());

impl Installation {
    pub fn new() -> io::Result<Self> {
        *SET.lock() = Some(RememberedSet { bitmap: Bitmap(SideTable::new(YOUNG_START)?), dirty_words: Vec::new() });
        Ok(Self(()))
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        *SET.lock() = None;
    }
}

/// The index of a word of the bitmap.
#[derive(Clone, Copy)]
pub(crate) struct DirtyWord(u32);

impl DirtyWord {
    #[inline(always)]
    fn first_slot(self) -> Slot {
        Slot::from_address(self.0 as usize * WORD_SPAN)
    }
}

#[inline(always)]
fn position_of(slot: Slot) -> (DirtyWord, usize) {
    (DirtyWord((slot.address() / WORD_SPAN) as u32), slot.address() / REFERENCE_SIZE % SLOTS_PER_WORD)
}

/// The threads of one minor collection may change it side by side, with `SHARED`, each keeping a list of its own.
pub(crate) struct Bitmap(SideTable<AtomicU64, WORD_SPAN>);

impl Bitmap {
    #[inline(always)]
    fn word(&self, word: DirtyWord) -> &AtomicU64 {
        self.0.at(word.first_slot().address())
    }

    #[inline(always)]
    fn set_bits<const SHARED: bool>(&self, word: DirtyWord, bits: u64, list: &mut Vec<DirtyWord>) {
        let cell = self.word(word);
        let before = if SHARED { cell.fetch_or(bits, Relaxed) } else { cell.load(Relaxed) };
        if !SHARED {
            cell.store(before | bits, Relaxed);
        }
        if before == 0 {
            list.push(word);
        }
    }

    /// Adds a slot below the nursery.
    #[inline(always)]
    pub fn insert<const SHARED: bool>(&self, slot: Slot, list: &mut Vec<DirtyWord>) {
        let (word, bit) = position_of(slot);
        self.set_bits::<SHARED>(word, 1 << bit, list);
    }

    /// Removes the slots of the first of `words`, and prefetches those to come.
    #[inline(always)]
    pub fn take_first<const SHARED: bool>(&self, words: &[DirtyWord]) -> SlotBatch {
        if let Some(&far) = words.get(2 * PREFETCH_DISTANCE) {
            prefetch(self.word(far).as_ptr() as usize);
            let near = words[PREFETCH_DISTANCE];
            prefetch(near.first_slot().offset_by(self.word(near).load(Relaxed).trailing_zeros() as usize).address());
        }
        let cell = self.word(words[0]);
        let bits = if SHARED { cell.swap(0, Relaxed) } else { cell.load(Relaxed) };
        if !SHARED {
            cell.store(0, Relaxed);
        }
        SlotBatch { first: words[0].first_slot(), bits }
    }
}

/// A word that has been emptied may stay listed, which is harmless.
pub(crate) struct RememberedSet {
    pub bitmap: Bitmap,
    pub dirty_words: Vec<DirtyWord>,
}

impl RememberedSet {
    /// Adds slots below the nursery.
    pub fn insert_all(&mut self, slots: &[Slot]) {
        slots.iter().for_each(|&slot| prefetch(self.bitmap.word(position_of(slot).0).as_ptr() as usize));
        slots.iter().for_each(|&slot| self.bitmap.insert::<false>(slot, &mut self.dirty_words));
    }

    /// The write barrier, for a store that a collection has made.
    #[inline(always)]
    pub fn insert_if_old_to_young(&mut self, slot: Slot) {
        if slot.is_below_nursery() && slot.load_young().is_some() {
            self.bitmap.insert::<false>(slot, &mut self.dirty_words);
        }
    }

    /// Adds those of `count` adjacent slots below the nursery that hold young references.
    pub fn insert_young_in(&mut self, first: Slot, count: usize) {
        for (word, first_bit, length) in words_spanning(first, count) {
            let is_young = |offset| word.first_slot().offset_by(first_bit + offset).load_young().is_some();
            let bits = (0..length).rev().fold(0, |bits, offset| bits << 1 | u64::from(is_young(offset)));
            if bits != 0 {
                self.bitmap.set_bits::<false>(word, bits << first_bit, &mut self.dirty_words);
            }
        }
    }

    pub fn remove_range(&mut self, addresses: Range<usize>) {
        let count = addresses.len().div_ceil(REFERENCE_SIZE);
        for (word, first_bit, length) in words_spanning(Slot::from_address(addresses.start), count) {
            let (cell, bits) = (self.bitmap.word(word), u64::MAX >> (SLOTS_PER_WORD - length) << first_bit);
            if cell.load(Relaxed) & bits != 0 {
                cell.fetch_and(!bits, Relaxed);
            }
        }
    }

    pub fn retain(&mut self, keep: impl Fn(Slot) -> bool) {
        let words = std::mem::take(&mut self.dirty_words);
        for index in 0..words.len() {
            for slot in self.bitmap.take_first::<false>(&words[index..]).filter(|&slot| keep(slot)) {
                self.bitmap.insert::<false>(slot, &mut self.dirty_words);
            }
        }
    }

    pub fn contains(&self, slot: Slot) -> bool {
        let (word, bit) = position_of(slot);
        self.bitmap.word(word).load(Relaxed) >> bit & 1 != 0
    }

    pub fn clear(&mut self) {
        std::mem::take(&mut self.dirty_words).into_iter().for_each(|word| self.bitmap.word(word).store(0, Relaxed));
    }

    /// Has the memory for slots at `addresses` provided.
    pub fn back_ahead(&self, addresses: Range<usize>) {
        self.bitmap.0.back_ahead(addresses);
    }

    /// Gives back the memory for `addresses`, where no slot is remembered.
    pub fn release(&mut self, addresses: Range<usize>) {
        self.bitmap.0.release(addresses);
    }
}

/// Each word that has some of `count` adjacent slots, with the bit of the first of them and their number.
fn words_spanning(mut first: Slot, mut count: usize) -> impl Iterator<Item = (DirtyWord, usize, usize)> {
    std::iter::from_fn(move || {
        let (word, first_bit) = position_of(first);
        let length = count.min(SLOTS_PER_WORD - first_bit);
        (first, count) = (first.offset_by(length), count - length);
        (length > 0).then_some((word, first_bit, length))
    })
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

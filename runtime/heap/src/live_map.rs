//! The result of one marking: a bit for each live heap word, and a flag for each block that has any.
//!
//! Marking whole objects, not their starts, lets sweeping and compaction work without reading a dead one. Positions are
//! word indices, which is what references are.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use crate::claims::claim_marks;
use crate::layout::{HEAP_END, KIB, OBJECT_ALIGNMENT};
use crate::memory::prefetch;
use crate::object::ObjectRef;
use crate::side_table::SideTable;

/// The old space is handed out, and given back, in blocks.
pub(crate) const BLOCK_SIZE: usize = 32 * KIB;
/// The heap words that one word of the map covers.
pub(crate) const GROUP_WORDS: usize = u64::BITS as usize;
const GROUP_SIZE: usize = GROUP_WORDS * OBJECT_ALIGNMENT;

pub(crate) struct LiveMap {
    groups: SideTable<AtomicU64, GROUP_SIZE>,
    blocks: SideTable<AtomicU8, BLOCK_SIZE>,
}

/// The words of a range of addresses.
pub(crate) fn words_of(addresses: &Range<usize>) -> Range<usize> {
    addresses.start / OBJECT_ALIGNMENT..addresses.end / OBJECT_ALIGNMENT
}

/// The bits of `words`, which are not empty, in the group of the first.
#[inline(always)]
fn first_bits(words: &Range<usize>) -> u64 {
    u64::MAX >> GROUP_WORDS.saturating_sub(words.len()) << (words.start % GROUP_WORDS)
}

impl LiveMap {
    /// All clear, and costing no memory yet.
    pub fn new() -> Self {
        Self { groups: SideTable::new_or_exit(HEAP_END), blocks: SideTable::new_or_exit(HEAP_END) }
    }

    /// Provides the memory for the marks of `addresses`.
    pub fn back(&self, addresses: Range<usize>) {
        self.groups.back(addresses);
    }

    pub fn back_ahead(&self, addresses: Range<usize>) {
        self.groups.back_ahead(addresses);
    }

    #[inline(always)]
    fn group(&self, word: usize) -> &AtomicU64 {
        self.groups.at(word * OBJECT_ALIGNMENT)
    }

    /// The marks of the group that `word` is in.
    #[inline(always)]
    pub fn group_bits(&self, word: usize) -> u64 {
        self.group(word).load(Relaxed)
    }

    #[inline(always)]
    pub fn prefetch(&self, object: ObjectRef) {
        prefetch(self.group(object.bits() as usize).as_ptr() as usize);
    }

    #[inline(always)]
    pub fn covers(&self, address: usize) -> bool {
        let word = address / OBJECT_ALIGNMENT;
        self.group_bits(word) >> (word % GROUP_WORDS) & 1 != 0
    }

    #[inline(always)]
    pub fn is_marked(&self, object: ObjectRef) -> bool {
        self.covers(object.address())
    }

    pub fn is_block_occupied(&self, address: usize) -> bool {
        self.blocks.at(address).load(Relaxed) != 0
    }

    #[inline(always)]
    fn note_occupied(&self, word: usize) {
        self.blocks.at(word * OBJECT_ALIGNMENT).store(1, Relaxed);
    }

    /// Marks an object of `size` bytes. True for exactly one of the threads that try.
    #[inline(always)]
    pub fn claim(&self, object: ObjectRef, size: usize) -> bool {
        let words = object.bits() as usize..object.bits() as usize + size / OBJECT_ALIGNMENT;
        let Some(before) = claim_marks(self.group(words.start), first_bits(&words)) else { return false };
        if before == 0 {
            self.note_occupied(words.start);
        }
        let next_group = (words.start + 1).next_multiple_of(GROUP_WORDS);
        if next_group < words.end {
            self.mark_words(next_group..words.end);
        }
        true
    }

    pub fn mark_words(&self, mut words: Range<usize>) {
        while !words.is_empty() {
            match first_bits(&words) {
                u64::MAX => self.group(words.start).store(u64::MAX, Relaxed),
                bits => _ = self.group(words.start).fetch_or(bits, Relaxed),
            }
            if !self.is_block_occupied(words.start * OBJECT_ALIGNMENT) {
                self.note_occupied(words.start);
            }
            words.start = (words.start + 1).next_multiple_of(GROUP_WORDS);
        }
    }

    /// The first live word among `words`, or their end.
    #[inline]
    pub fn next_live(&self, words: Range<usize>) -> usize {
        self.find(words, 0)
    }

    /// The first dead word among `words`, or their end.
    #[inline]
    pub fn next_dead(&self, words: Range<usize>) -> usize {
        self.find(words, u64::MAX)
    }

    /// The first run of dead words, which is empty if there is none.
    #[inline]
    pub fn next_gap(&self, words: Range<usize>) -> Range<usize> {
        let start = self.next_dead(words.clone());
        start..self.next_live(start..words.end)
    }

    #[inline(always)]
    fn find(&self, words: Range<usize>, invert: u64) -> usize {
        let mut word = words.start;
        while word < words.end {
            let bits = (self.group_bits(word) ^ invert) >> (word % GROUP_WORDS);
            if bits != 0 {
                return (word + bits.trailing_zeros() as usize).min(words.end);
            }
            word = (word + 1).next_multiple_of(GROUP_WORDS);
        }
        words.end
    }
}

//! The side table of full collections: a bit for each live heap word, and where each block of 64 words moves to.
//!
//! An object's new place is its block's destination plus the live words before it in the block, so headers are left
//! alone. Positions are word indices, which is what references are.

use std::io;
use std::ops::Range;

use crate::layout::{HEAP_END, KIB, OBJECT_ALIGNMENT, PAGE_SIZE};
use crate::memory::{self, Mapping, Protection};
use crate::object::ObjectRef;

const BLOCK_WORDS: usize = u64::BITS as usize;
/// A larger part of the table is cleared by giving its pages back.
const RETAINED_TABLE_SIZE: usize = 128 * KIB;

/// Packed, so that forwarding a reference nearly always costs one cache line.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Block {
    live: u64,
    destination: u32,
}

/// All clear between collections.
pub(crate) struct LiveMap {
    table: Mapping,
}

/// The words of a range of addresses.
pub(crate) fn words_of(addresses: &Range<usize>) -> Range<usize> {
    addresses.start / OBJECT_ALIGNMENT..addresses.end / OBJECT_ALIGNMENT
}

fn blocks_of(words: &Range<usize>) -> Range<usize> {
    words.start / BLOCK_WORDS..words.end.div_ceil(BLOCK_WORDS)
}

impl LiveMap {
    pub fn new() -> io::Result<Self> {
        let size = blocks_of(&words_of(&(0..HEAP_END))).len() * size_of::<Block>();
        Ok(Self { table: memory::reserve_anywhere(size, Protection::ReadWrite)? })
    }

    #[inline(always)]
    fn block_address(&self, index: usize) -> usize {
        self.table.start() + index * size_of::<Block>()
    }

    #[inline(always)]
    fn block(&self, index: usize) -> Block {
        debug_assert!(self.block_address(index) < self.table.end());
        // SAFETY: the table covers every word that a reference can name.
        unsafe { *(self.block_address(index) as *const Block) }
    }

    #[inline(always)]
    fn block_mut(&mut self, index: usize) -> &mut Block {
        debug_assert!(self.block_address(index) < self.table.end());
        // SAFETY: the table covers every word that a reference can name.
        unsafe { &mut *(self.block_address(index) as *mut Block) }
    }

    #[inline(always)]
    pub fn is_marked(&self, object: ObjectRef) -> bool {
        let word = object.bits() as usize;
        self.block(word / BLOCK_WORDS).live >> (word % BLOCK_WORDS) & 1 != 0
    }

    /// Marks an object's first word, and says whether it was unmarked.
    #[inline(always)]
    pub fn mark(&mut self, object: ObjectRef) -> bool {
        let word = object.bits() as usize;
        let bit = 1 << (word % BLOCK_WORDS);
        let block = self.block_mut(word / BLOCK_WORDS);
        let is_new = block.live & bit == 0;
        if is_new {
            block.live |= bit;
        }
        is_new
    }

    /// Marks all the words of an object of `size` bytes.
    #[inline(always)]
    pub fn mark_extent(&mut self, object: ObjectRef, size: usize) {
        let first = object.bits() as usize;
        let last = first + size / OBJECT_ALIGNMENT - 1;
        let mut bits = u64::MAX << (first % BLOCK_WORDS);
        let mut index = first / BLOCK_WORDS;
        while index < last / BLOCK_WORDS {
            self.block_mut(index).live |= bits;
            (index, bits) = (index + 1, u64::MAX);
        }
        self.block_mut(index).live |= bits & u64::MAX >> (BLOCK_WORDS - 1 - last % BLOCK_WORDS);
    }

    /// Sends the live ones among `words` to `destination` and up, and returns the next free destination.
    pub fn assign_destinations(&mut self, words: &Range<usize>, mut destination: usize) -> usize {
        for index in blocks_of(words) {
            let block = self.block_mut(index);
            // Leaving dead blocks alone leaves their pages untouched.
            if block.live != 0 {
                block.destination = destination as u32;
                destination += block.live.count_ones() as usize;
            }
        }
        destination
    }

    /// Where a live word goes.
    #[inline(always)]
    pub fn destination(&self, word: u32) -> u32 {
        let block = self.block(word as usize / BLOCK_WORDS);
        block.destination + (block.live & !(u64::MAX << (word as usize % BLOCK_WORDS))).count_ones()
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

    #[inline(always)]
    fn find(&self, words: Range<usize>, invert: u64) -> usize {
        let mut word = words.start;
        while word < words.end {
            let bits = (self.block(word / BLOCK_WORDS).live ^ invert) >> (word % BLOCK_WORDS);
            if bits != 0 {
                return (word + bits.trailing_zeros() as usize).min(words.end);
            }
            word = (word + 1).next_multiple_of(BLOCK_WORDS);
        }
        words.end
    }

    /// Clears the marks of a space, and perhaps of others, at the end of a traversal.
    pub fn clear(&mut self, words: &Range<usize>) {
        let blocks = blocks_of(words);
        let bytes = self.block_address(blocks.start)..self.block_address(blocks.end);
        if bytes.len() <= RETAINED_TABLE_SIZE {
            // SAFETY: the bytes are part of the table.
            unsafe { memory::fill(bytes, 0) };
        } else {
            self.table.release(bytes.start & !(PAGE_SIZE - 1)..bytes.end.next_multiple_of(PAGE_SIZE));
        }
    }
}

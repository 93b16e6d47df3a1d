//! The second half of a full collection: slides the marked objects together, updating their slots in the same pass.
//!
//! An object's new place is its group's destination plus the live words before it in the group, so headers are left alone.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::layout::{HEAP_END, KIB, OBJECT_ALIGNMENT};
use crate::live_map::{GROUP_WORDS, LiveMap, words_of};
use crate::object::{ObjectRef, Slot};
use crate::references::PendingList;
use crate::roots::{Globals, Roots, for_each_global_slot};
use crate::side_table::SideTable;

/// Adjacent objects move together, in batches small enough to be still in the cache.
const BATCH_WORDS: usize = 8 * KIB / OBJECT_ALIGNMENT;

/// Moves the marked objects of `spaces` to the start of the first, which has room for them, and returns their end.
pub(crate) fn compact(
    live: &LiveMap,
    spaces: &[Range<usize>; 3],
    globals: &dyn Globals,
    roots: &mut dyn Roots,
    pending: &PendingList,
) -> usize {
    let spaces = spaces.each_ref().map(words_of);
    let destinations = SideTable::new_or_exit(HEAP_END);
    let compactor = Compactor { live, destinations, first_gap: live.next_dead(spaces[0].clone()) as u32 };
    let end = spaces.iter().fold(spaces[0].start, |next, words| compactor.assign_destinations(words, next));

    for_each_global_slot(globals, roots, &mut |slot| compactor.update(slot));
    roots.thread_slots(&mut |slot| compactor.update(slot));
    compactor.update(pending.head());
    spaces.iter().for_each(|words| compactor.slide(words));
    end * OBJECT_ALIGNMENT
}

struct Compactor<'a> {
    live: &'a LiveMap,
    /// Where the first live word of each group goes.
    destinations: SideTable<AtomicU32, { GROUP_WORDS * OBJECT_ALIGNMENT }>,
    /// Nothing below this word moves. Long-lived objects settle there, along with null and the metadata.
    first_gap: u32,
}

impl Compactor<'_> {
    /// Sends the live ones among `words` to `next` and up, and returns the next free destination.
    fn assign_destinations(&self, words: &Range<usize>, mut next: usize) -> usize {
        for word in (words.start / GROUP_WORDS * GROUP_WORDS..words.end).step_by(GROUP_WORDS) {
            let bits = self.live.group_bits(word);
            // Leaving dead groups alone leaves their pages untouched.
            if bits != 0 {
                self.destinations.at(word * OBJECT_ALIGNMENT).store(next as u32, Relaxed);
                next += bits.count_ones() as usize;
            }
        }
        next
    }

    /// Where a live word goes.
    #[inline(always)]
    fn destination(&self, word: u32) -> u32 {
        let before = self.live.group_bits(word as usize) & !(u64::MAX << (word as usize % GROUP_WORDS));
        self.destinations.at(word as usize * OBJECT_ALIGNMENT).load(Relaxed) + before.count_ones()
    }

    #[inline(always)]
    fn update(&self, slot: Slot) {
        let reference = slot.atomic().load(Relaxed);
        if reference >= self.first_gap {
            slot.atomic().store(self.destination(reference), Relaxed);
        }
    }

    fn slide(&self, words: &Range<usize>) {
        let mut word = self.live.next_live(words.clone());
        while word < words.end {
            let run_end = self.live.next_dead(word..words.end);
            while word < run_end {
                let batch_end = self.update_objects(word..run_end.min(word + BATCH_WORDS));
                self.move_words(word..batch_end);
                word = batch_end;
            }
            word = self.live.next_live(run_end..words.end);
        }
    }

    /// Updates the adjacent objects that start among `words`, and returns the end of the last.
    #[inline(always)]
    fn update_objects(&self, words: Range<usize>) -> usize {
        let mut word = words.start;
        while word < words.end {
            let object = ObjectRef::from_address(word * OBJECT_ALIGNMENT);
            let shape = object.shape();
            word += object.size_as(shape) / OBJECT_ALIGNMENT;
            object.for_each_slot_as(
                shape,
                #[inline(always)]
                |slot| self.update(slot),
            );
        }
        word
    }

    #[inline(always)]
    fn move_words(&self, words: Range<usize>) {
        if words.start >= self.first_gap as usize {
            let from = (words.start * OBJECT_ALIGNMENT) as *const u64;
            let to = (self.destination(words.start as u32) as usize * OBJECT_ALIGNMENT) as *mut u64;
            // SAFETY: objects move down, in address order, so whatever was alive at the destination has left.
            unsafe { to.copy_from(from, words.len()) };
        }
    }
}

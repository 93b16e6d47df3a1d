//! Where one thread of a minor collection puts the objects that it promotes. This is the lazy sweep.
//!
//! It bumps through the gaps that the last marking left, in address order, and turns to free blocks when those do not
//! serve. Nothing is ever written to a gap that stays unused.

use std::ops::Range;

use super::OldSpace;
use super::blocks::PIECE_SIZE;
use super::holes::{Holes, SMALL_SIZE};
use crate::layout::OBJECT_ALIGNMENT;
use crate::live_map::{BLOCK_SIZE, LiveMap, words_of};
use crate::memory::prefetch;

/// How many pieces one object may have swept for it, so that a long stretch of full blocks delays no pause much.
const SWEEP_PIECES: usize = 8;
/// How many usable holes that may lose. The search goes on only in step with the use of free blocks.
const SWEEP_LOSSES: usize = 512;
/// How far ahead of the sweep the next holes are prefetched.
const PREFETCH_DISTANCE: usize = 1024;
/// Marks are set in batches, since each atomic operation waits for all the stores of the copying before it.
const MARK_BATCH: usize = 256;

#[derive(Default)]
pub(crate) struct Promoter {
    /// What has been filled of the current hole and is not yet accounted for. Its end is the next free byte.
    filled: Range<usize>,
    end: usize,
    /// The words of the current piece that the sweep has not reached.
    unswept: Range<usize>,
    holes: Holes,
    /// Filled words that have yet to be marked.
    unmarked: Vec<Range<usize>>,
    promoted: usize,
}

/// The old space, and the marks of the marking under way, for which whatever is promoted counts as alive.
#[derive(Clone, Copy)]
pub(crate) struct Destination<'a> {
    pub space: &'a OldSpace,
    pub marks: Option<&'a LiveMap>,
}

impl Promoter {
    #[inline(always)]
    pub fn allocate(&mut self, size: usize, destination: &Destination<'_>) -> usize {
        let address = self.filled.end;
        if size > self.end - address {
            return self.allocate_elsewhere(size, destination);
        }
        self.filled.end = address + size;
        address
    }

    /// Takes back the last allocation, if that is easy.
    pub fn undo(&mut self, address: usize, size: usize) {
        if address >= self.filled.start && address + size == self.filled.end {
            self.filled.end = address;
        }
    }

    /// Ends a collection, and returns the bytes that it promoted.
    pub fn finish(&mut self, destination: &Destination<'_>) -> usize {
        self.account(self.filled.clone(), destination);
        self.filled.start = self.filled.end;
        self.mark(destination);
        std::mem::take(&mut self.promoted)
    }

    #[inline(never)]
    fn allocate_elsewhere(&mut self, size: usize, destination: &Destination<'_>) -> usize {
        let space = destination.space;
        // A larger object leaves the current hole to the small ones, and they leave it the holes that are kept for it.
        if size > SMALL_SIZE {
            let hole = self.holes.take(size).or_else(|| self.sweep(size, space));
            let hole = hole.unwrap_or_else(|| free_blocks(size, space));
            self.holes.put(hole.start + size..hole.end);
            self.account(hole.start..hole.start + size, destination);
            return hole.start;
        }
        self.account(self.filled.clone(), destination);
        self.holes.put(self.filled.end..self.end);
        let hole = self.holes.take_small(size).or_else(|| self.sweep(size, space)).or_else(|| self.holes.take(size));
        let hole = hole.unwrap_or_else(|| free_blocks(size, space));
        (self.filled, self.end) = (hole.start..hole.start + size, hole.end);
        hole.start
    }

    #[inline(always)]
    fn sweep(&mut self, size: usize, space: &OldSpace) -> Option<Range<usize>> {
        let live = space.last_marks.as_deref().filter(|_| size < BLOCK_SIZE)?;
        let (mut pieces, mut losses) = (0, 0);
        while losses < SWEEP_LOSSES {
            let gap = live.next_gap(self.unswept.clone());
            self.unswept.start = gap.end;
            let hole = gap.start * OBJECT_ALIGNMENT..gap.end * OBJECT_ALIGNMENT;
            if hole.len() >= size {
                prefetch(hole.start + PREFETCH_DISTANCE);
                return Some(hole);
            }
            losses += usize::from(!self.holes.put(hole));
            if self.unswept.is_empty() {
                pieces += 1;
                self.unswept = words_of(&(pieces <= SWEEP_PIECES).then(|| space.blocks.lock().take_unswept())??);
            }
        }
        None
    }

    #[inline(always)]
    fn account(&mut self, filled: Range<usize>, destination: &Destination<'_>) {
        self.promoted += filled.len();
        if destination.marks.is_some() {
            if self.unmarked.len() == MARK_BATCH {
                self.mark(destination);
            }
            self.unmarked.push(words_of(&filled));
        }
    }

    fn mark(&mut self, destination: &Destination<'_>) {
        if let Some(marks) = destination.marks {
            self.unmarked.drain(..).for_each(|words| marks.mark_words(words));
        }
    }
}

fn free_blocks(size: usize, space: &OldSpace) -> Range<usize> {
    let least = size.next_multiple_of(BLOCK_SIZE);
    let grant = space.blocks.lock().take(least, least.max(PIECE_SIZE)).expect("the old space has room for the nursery");
    grant.start()..grant.start() + grant.size()
}

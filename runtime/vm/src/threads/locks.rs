//! A thread's lock stack: the objects that it has locked without a monitor. Generated code follows the same protocol.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use rjvm_heap::ObjectRef;
use rjvm_heap::layout::{LOCK_LOCKED, LOCK_MASK, LOCK_UNLOCKED};

/// An object has one entry for each time that it is locked, and its entries are adjacent.
#[derive(Default)]
#[repr(C)]
pub(crate) struct LockStack {
    /// The number of live entries.
    pub(crate) top: u32,
    pub(crate) entries: [Option<ObjectRef>; Self::CAPACITY],
    /// How many inflated monitors the thread owns. They have no entries.
    pub(super) monitors_owned: u32,
}

#[inline(always)]
pub(super) fn lock_bits(object: ObjectRef) -> u32 {
    object.header().load(Acquire) & LOCK_MASK
}

/// Changes the lock bits if they are `from`. The rest of the word changes only while the world is stopped.
#[inline(always)]
pub(super) fn change_lock_bits(object: ObjectRef, from: u32, to: u32) -> bool {
    let word = object.header().load(Relaxed);
    word & LOCK_MASK == from && object.header().compare_exchange(word, word & !LOCK_MASK | to, AcqRel, Relaxed).is_ok()
}

impl LockStack {
    pub(crate) const CAPACITY: usize = 16;

    #[inline(always)]
    pub(super) fn live(&self) -> &[Option<ObjectRef>] {
        &self.entries[..self.top as usize]
    }

    pub(crate) fn entries_mut(&mut self) -> impl Iterator<Item = &mut Option<ObjectRef>> {
        self.entries[..self.top as usize].iter_mut()
    }

    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.top as usize >= Self::CAPACITY
    }

    pub(super) fn contains(&self, object: ObjectRef) -> bool {
        self.live().contains(&Some(object))
    }

    #[inline(always)]
    pub(super) fn try_lock(&mut self, object: ObjectRef) -> bool {
        let is_locked = !self.is_full()
            && (change_lock_bits(object, LOCK_UNLOCKED, LOCK_LOCKED)
                || self.live().last() == Some(&Some(object)) && lock_bits(object) == LOCK_LOCKED);
        if is_locked {
            self.entries[self.top as usize] = Some(object);
            self.top += 1;
        }
        is_locked
    }

    #[inline(always)]
    pub(super) fn try_unlock(&mut self, object: ObjectRef) -> bool {
        let [below @ .., newest] = self.live() else { return false };
        let is_unlocked = *newest == Some(object)
            && (below.last() == Some(newest) || change_lock_bits(object, LOCK_LOCKED, LOCK_UNLOCKED));
        self.top -= u32::from(is_unlocked);
        is_unlocked
    }

    /// Takes out all of the object's entries, and counts them.
    pub(super) fn remove(&mut self, object: ObjectRef) -> u32 {
        let before = std::mem::take(&mut self.top);
        for entry in self.entries.into_iter().take(before as usize).filter(|&entry| entry != Some(object)) {
            self.entries[self.top as usize] = entry;
            self.top += 1;
        }
        before - self.top
    }
}

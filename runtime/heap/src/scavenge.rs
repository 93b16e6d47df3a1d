//! The minor collection: copies the nursery's live objects, depth first, so that children land beside their parents.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use crate::layout::{AGE_MASK, AGE_SHIFT, LOCK_FORWARDED, LOCK_MASK};
use crate::memory::prefetch;
use crate::object::{ObjectRef, Slot, shape_in};
use crate::references::{PendingList, ReferenceLayout};
use crate::remembered::RememberedSet;
use crate::roots::Roots;
use crate::shape::{Kind, ReferenceKind};
use crate::space::{COPY_OVERRUN, Space};

/// Work lists that are kept between collections, to spare each its allocations.
#[derive(Default)]
pub(crate) struct Scratch {
    /// Slots whose object may not have been copied yet.
    slots: Vec<Slot>,
    /// Copied weak and phantom references whose referents are young.
    discovered: Vec<ObjectRef>,
}

const RETAINED_SCRATCH_ENTRIES: usize = 16 << 10;

/// One minor collection. The old space must have room for the whole nursery.
pub(crate) struct Scavenge<'a> {
    pub survivor: &'a mut Space,
    pub survivor_capacity: usize,
    pub old: &'a mut Space,
    /// Objects that have survived this many collections are promoted.
    pub tenuring_age: u32,
    pub reference_layout: Option<ReferenceLayout>,
    pub remembered: &'a mut RememberedSet,
    pub scratch: &'a mut Scratch,
}

impl Scavenge<'_> {
    pub fn run(self, roots: &mut dyn Roots, pending: &PendingList) {
        let mut copier = Copier {
            survivor: self.survivor.bottom()..self.survivor.bottom() + self.survivor_capacity,
            survivor_top: self.survivor.top(),
            old_top: self.old.top(),
            tenuring_age_bits: self.tenuring_age << AGE_SHIFT,
            reference_layout: self.reference_layout,
            remembered: self.remembered,
            work: std::mem::take(self.scratch),
        };
        let mut sweep = copier.remembered.start_sweep();
        roots.thread_slots(&mut |slot| copier.update_root(slot));
        copier.update_root(pending.head());
        copier.drain();
        while let Some(slots) = copier.remembered.take_next(&mut sweep) {
            slots.for_each(|slot| copier.queue_remembered(slot));
            // Waiting for a few slots gives their prefetches time to arrive.
            if copier.work.slots.len() >= 32 {
                copier.drain();
            }
        }
        copier.drain();
        copier.remembered.finish_sweep(sweep);
        copier.process_references(pending);

        self.survivor.set_top(copier.survivor_top, COPY_OVERRUN);
        self.old.set_top(copier.old_top, COPY_OVERRUN);
        copier.work.slots.shrink_to(RETAINED_SCRATCH_ENTRIES);
        copier.work.discovered.shrink_to(RETAINED_SCRATCH_ENTRIES);
        *self.scratch = copier.work;
    }
}

struct Copier<'a> {
    survivor: Range<usize>,
    survivor_top: usize,
    old_top: usize,
    tenuring_age_bits: u32,
    reference_layout: Option<ReferenceLayout>,
    remembered: &'a mut RememberedSet,
    work: Scratch,
}

impl Copier<'_> {
    fn is_copy(&self, object: ObjectRef) -> bool {
        self.survivor.contains(&object.address())
    }

    /// Updates a slot that the next collection will be told of again, wherever it lies.
    fn update_root(&mut self, slot: Slot) {
        if let Some(object) = slot.load_young().filter(|&object| !self.is_copy(object)) {
            slot.store(Some(self.evacuate(object)));
        }
    }

    #[inline(always)]
    fn queue_remembered(&mut self, slot: Slot) {
        match slot.load_young() {
            // A slot of an object promoted a moment ago, in a word that the sweep had not reached.
            Some(object) if self.is_copy(object) => self.remembered.insert(slot),
            _ => self.queue(slot),
        }
    }

    #[inline(always)]
    fn queue(&mut self, slot: Slot) {
        if let Some(object) = slot.load_young() {
            prefetch(object.address());
            self.work.slots.push(slot);
        }
    }

    fn drain(&mut self) {
        while let Some(slot) = self.work.slots.pop() {
            let Some(object) = slot.load() else { continue };
            let copy = self.evacuate(object);
            slot.store(Some(copy));
            if slot.is_below_nursery() && copy.is_young() {
                self.remembered.insert(slot);
            }
        }
    }

    /// The object's copy, made now if need be, with its slots queued.
    #[inline(always)]
    fn evacuate(&mut self, object: ObjectRef) -> ObjectRef {
        if let Some(copy) = copy_of(object) {
            return copy;
        }
        let header = object.header().load(Relaxed);
        let shape = shape_in(header);
        let size = object.size_as(shape);
        let stays_young = header & AGE_MASK < self.tenuring_age_bits && self.survivor_top + size <= self.survivor.end;
        let top = if stays_young { &mut self.survivor_top } else { &mut self.old_top };
        let address = std::mem::replace(top, *top + size);
        let (from, to) = (object.address() as *const u8, address as *mut u8);
        // SAFETY: the destination is free space, and every space has room for the overrun after its last object.
        unsafe {
            match size {
                ..=32 => copy_ends::<16>(from, to, size.max(16)),
                33..=64 => copy_ends::<32>(from, to, size),
                _ => to.copy_from_nonoverlapping(from, size),
            }
        }
        let copy = ObjectRef::from_address(address);
        copy.header().store(header + (1 << AGE_SHIFT), Relaxed);

        match (shape.kind, self.reference_layout) {
            (Kind::Reference(ReferenceKind::Weak | ReferenceKind::Phantom), Some(layout)) => {
                self.discover(copy, layout)
            }
            _ => copy.for_each_slot_as(
                shape,
                #[inline(always)]
                |slot| self.queue(slot),
            ),
        }
        object.header().store(LOCK_FORWARDED, Relaxed);
        object.hash_word().store(copy.bits(), Relaxed);
        copy
    }

    /// Queues a reference's slots except its referent. Soft and final references count as strong here, so a referent
    /// that nothing else copies is beyond all of them.
    #[inline(never)]
    fn discover(&mut self, reference: ObjectRef, layout: ReferenceLayout) {
        let referent = layout.referent(reference);
        if referent.load_young().is_some() {
            self.work.discovered.push(reference);
        }
        reference.for_each_slot(|slot| {
            if slot != referent {
                self.queue(slot);
            }
        });
    }

    fn process_references(&mut self, pending: &PendingList) {
        let Some(layout) = self.reference_layout else { return };
        for reference in self.work.discovered.drain(..) {
            let referent = layout.referent(reference);
            let copy = referent.load().and_then(copy_of);
            referent.store(copy);
            if copy.is_some() {
                self.remembered.insert_if_old_to_young(referent);
            } else {
                pending.push(reference, layout);
                self.remembered.insert_if_old_to_young(layout.discovered(reference));
            }
        }
    }
}

/// Copies `END` to `2 * END` bytes. Reading on into the next object would stall if that has just been forwarded.
///
/// # Safety
/// Both ranges are valid for `size` bytes, and apart.
#[inline(always)]
unsafe fn copy_ends<const END: usize>(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: both ends lie within `size` bytes.
    unsafe {
        to.copy_from_nonoverlapping(from, END);
        to.add(size - END).copy_from_nonoverlapping(from.add(size - END), END);
    }
}

#[inline(always)]
fn copy_of(object: ObjectRef) -> Option<ObjectRef> {
    let is_forwarded = object.header().load(Relaxed) & LOCK_MASK == LOCK_FORWARDED;
    if is_forwarded { ObjectRef::from_bits(object.hash_word().load(Relaxed)) } else { None }
}

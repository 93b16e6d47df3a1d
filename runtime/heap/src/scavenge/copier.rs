//! One thread's copying in a minor collection.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::{Shared, Worker};
use crate::claims::forward;
use crate::crew::Backoff;
use crate::layout::{AGE_MASK, AGE_SHIFT, KIB, LOCK_FORWARDED, LOCK_MASK};
use crate::mark::Grey;
use crate::memory::prefetch;
use crate::object::{ObjectRef, Slot, shape_in};
use crate::old::Destination;
use crate::references::ReferenceLayout;
use crate::shape::{Kind, ReferenceKind, Shape};
use crate::work_pool::Shift;

/// Threads side by side take the survivor space, and the remembered set's words, in parts of these sizes.
const SURVIVOR_PART: usize = 32 * KIB;
const REMEMBERED_PART: usize = 512;
/// Waiting for this many remembered slots gives their prefetches time to arrive.
const REMEMBERED_BATCH: usize = 32;
/// After this many slots, a thread looks at whether others lack work.
const SHARING_STEP: u32 = 128;
const NEIGHBOURHOOD: usize = 1024;
const GREY_PACKET: usize = 1024;

/// With `SHARED`, other threads are copying too.
pub(super) struct Copier<'a, const SHARED: bool> {
    shared: &'a Shared<'a>,
    destination: Destination<'a>,
    tenuring_age_bits: u32,
    /// The rest of this thread's part of the survivor space.
    survivor: Range<usize>,
    work: Worker,
    /// References from this one up matter: the young ones or, while marking, all but null.
    floor: u32,
    /// Old objects for the marking.
    grey: Vec<Grey>,
    last_keeper: Option<ObjectRef>,
}

impl<'a, const SHARED: bool> Copier<'a, SHARED> {
    /// Returns when no thread has work left.
    pub fn run(
        shared: &'a Shared<'a>,
        shift: Shift<'_>,
        worker: &mut Worker,
        for_each_root: impl FnOnce(&mut dyn FnMut(Slot)),
    ) {
        let mut copier = Self {
            shared,
            destination: shared.destination,
            tenuring_age_bits: shared.tenuring_age_bits,
            survivor: 0..0,
            work: std::mem::take(worker),
            floor: crate::mutator::barrier_floor(shared.marking.is_some()),
            grey: Vec::new(),
            last_keeper: None,
        };
        for_each_root(&mut |slot| copier.update_root(slot));
        copier.drain();
        copier.update_remembered();
        drop(shift);
        let mut backoff = Backoff::default();
        let work = |mut packet| {
            copier.work.slots.append(&mut packet);
            copier.drain();
            true
        };
        shared.pool.work_off(work, || {
            backoff.wait();
            true
        });
        *worker = copier.finish();
    }

    fn finish(mut self) -> Worker {
        let _ = self.shared.survivor_top.compare_exchange(self.survivor.end, self.survivor.start, Relaxed, Relaxed);
        self.work.copied.promoted = self.work.promoter.finish(&self.destination);
        self.hand_over_grey();
        self.work
    }

    fn is_copy(&self, object: ObjectRef) -> bool {
        self.shared.survivor.contains(&object.address())
    }

    /// Updates a slot that the next collection will be told of again, wherever it lies.
    fn update_root(&mut self, slot: Slot) {
        if let Some(object) = self.young_or_grey(slot).filter(|&object| !self.is_copy(object)) {
            slot.release(Some(self.evacuate(object)));
        }
    }

    fn update_remembered(&mut self) {
        let Shared { words, bitmap, claimed_words, .. } = self.shared;
        let part_size = if SHARED { REMEMBERED_PART } else { words.len().max(1) };
        while let start = claimed_words.fetch_add(part_size, Relaxed)
            && start < words.len()
        {
            for index in start..words.len().min(start + part_size) {
                for slot in bitmap.take_first::<SHARED>(&words[index..]) {
                    match slot.load_young() {
                        // A slot of an object promoted a moment ago, in a word that no thread had reached.
                        Some(object) if self.is_copy(object) => self.remember(slot),
                        _ => self.queue(slot),
                    }
                }
                if self.work.slots.len() >= REMEMBERED_BATCH {
                    self.drain();
                }
            }
        }
        self.drain();
    }

    #[inline(always)]
    fn remember(&mut self, slot: Slot) {
        self.shared.bitmap.insert::<SHARED>(slot, &mut self.work.dirty_words);
    }

    /// The slot's object if it is young. An old one goes to the marking.
    #[inline(always)]
    fn young_or_grey(&mut self, slot: Slot) -> Option<ObjectRef> {
        let bits = slot.atomic().load(Relaxed);
        let object = if bits >= self.floor { ObjectRef::from_bits(bits)? } else { return None };
        if !object.is_young() {
            self.make_grey(object);
            return None;
        }
        Some(object)
    }

    #[inline(never)]
    fn make_grey(&mut self, object: ObjectRef) {
        self.grey.push(object.into());
        if self.grey.len() == GREY_PACKET {
            self.hand_over_grey();
        }
    }

    fn hand_over_grey(&mut self) {
        if let Some(marking) = self.shared.marking {
            marking.add(std::mem::take(&mut self.grey));
        }
    }

    #[inline(always)]
    fn queue(&mut self, slot: Slot) {
        self.queue_copy_of(slot, slot);
    }

    /// Reading the original spares the wait for the copy's stores.
    #[inline(always)]
    fn queue_copy_of(&mut self, original: Slot, slot: Slot) {
        if let Some(object) = self.young_or_grey(original) {
            prefetch(object.address());
            self.work.slots.push((slot, object));
        }
    }

    fn drain(&mut self) {
        let mut until_sharing = SHARING_STEP;
        while let Some((slot, object)) = self.work.slots.pop() {
            let copy = self.evacuate(object);
            slot.release(Some(copy));
            if copy.is_young() && slot.is_below_nursery() {
                self.remember(slot);
            }
            if SHARED {
                until_sharing -= 1;
                if until_sharing == 0 {
                    until_sharing = SHARING_STEP;
                    self.shared.pool.share(&mut self.work.slots);
                }
            }
        }
    }

    /// The object's copy, made now if need be, with its slots queued.
    #[inline(always)]
    fn evacuate(&mut self, object: ObjectRef) -> ObjectRef {
        let whole_header = object.whole_header().load(Acquire);
        if let Some(copy) = copy_named_by(whole_header) {
            return copy;
        }
        // What was allocated around a survivor tends to survive too, but is reached in an order that hides this from the processor.
        prefetch(object.address() + NEIGHBOURHOOD);
        let header = whole_header as u32;
        let shape = shape_in(header);
        let size = object.size_as(shape);
        let address = self.allocate(header & AGE_MASK < self.tenuring_age_bits, size);
        // SAFETY: the destination is free space of that size.
        unsafe { copy_object(object.address() as *const u8, address as *mut u8, size) };
        let copy = ObjectRef::from_address(address);
        copy.whole_header().store(whole_header + (1 << AGE_SHIFT), Relaxed);

        let forwarding = u64::from(copy.bits()) << u32::BITS | u64::from(LOCK_FORWARDED);
        if !SHARED {
            object.whole_header().store(forwarding, Relaxed);
        } else if let Err(winner) = forward(object.whole_header(), whole_header, forwarding) {
            self.undo(copy, size);
            return copy_named_by(winner).expect("only forwarding changes a header in a pause");
        }
        self.work.copied.aged += if header & AGE_MASK == 0 { 0 } else { size };
        self.queue_slots(object, copy, shape);
        copy
    }

    #[inline(always)]
    fn queue_slots(&mut self, original: ObjectRef, copy: ObjectRef, shape: &Shape) {
        if shape.keeper.is_some() && self.shared.marking.is_some() && shape.keeper != self.last_keeper {
            self.last_keeper = shape.keeper;
            shape.keeper.into_iter().for_each(|mirror| self.make_grey(mirror));
        }
        match (shape.kind, self.shared.reference_layout) {
            (Kind::Reference(ReferenceKind::Weak | ReferenceKind::Phantom), Some(layout)) => {
                self.discover(copy, layout)
            }
            _ => original.for_each_slot_as(
                shape,
                #[inline(always)]
                |slot| self.queue_copy_of(slot, copy.slot(slot.address() - original.address())),
            ),
        }
    }

    /// Queues a reference's slots except a young referent. An old one stays alive for the marking under way.
    #[inline(never)]
    fn discover(&mut self, reference: ObjectRef, layout: ReferenceLayout) {
        let referent = layout.referent(reference);
        if self.young_or_grey(referent).is_some() {
            self.work.discovered.push(reference);
        }
        reference.for_each_slot(|slot| {
            if slot != referent {
                self.queue(slot);
            }
        });
    }

    #[inline(always)]
    fn allocate(&mut self, stays_young: bool, size: usize) -> usize {
        if stays_young && (size <= self.survivor.end - self.survivor.start || self.take_survivor_part(size)) {
            self.survivor.start += size;
            return self.survivor.start - size;
        }
        self.work.promoter.allocate(size, &self.destination)
    }

    #[inline(never)]
    fn take_survivor_part(&mut self, size: usize) -> bool {
        let (top, end) = (&self.shared.survivor_top, self.shared.survivor.end);
        let part_end = |start: usize| if SHARED { end.min(start + size.max(SURVIVOR_PART)) } else { end };
        let taken = top.fetch_update(Relaxed, Relaxed, |start| (start + size <= end).then(|| part_end(start)));
        match taken {
            Ok(start) => self.survivor = start..part_end(start),
            // It is full, so the rest need not ask.
            Err(_) if size <= KIB => self.tenuring_age_bits = 0,
            Err(_) => {}
        }
        taken.is_ok()
    }

    #[cold]
    fn undo(&mut self, copy: ObjectRef, size: usize) {
        if copy.is_young() { self.survivor.start -= size } else { self.work.promoter.undo(copy.address(), size) }
    }
}

/// Copies all but the header, which may be changing. Reading on into the next object would stall if that has just been
/// forwarded, and writing on would reach a live neighbour.
///
/// # Safety
/// Both ranges are valid for `size` bytes, and apart.
#[inline(always)]
unsafe fn copy_object(from: *const u8, to: *mut u8, size: usize) {
    #[inline(always)]
    unsafe fn copy_ends<const END: usize>(from: *const u8, to: *mut u8, size: usize) {
        // SAFETY: `size` is at least `END`, so both ends lie within it.
        unsafe {
            to.copy_from_nonoverlapping(from, END);
            to.add(size - END).copy_from_nonoverlapping(from.add(size - END), END);
        }
    }
    // SAFETY: each case stays within the fields.
    unsafe {
        let (from, to, size) = (from.add(8), to.add(8), size - 8);
        match size {
            0 => {}
            1..=16 => copy_ends::<8>(from, to, size),
            17..=32 => copy_ends::<16>(from, to, size),
            33..=64 => copy_ends::<32>(from, to, size),
            _ => to.copy_from_nonoverlapping(from, size),
        }
    }
}

#[inline(always)]
fn copy_named_by(whole_header: u64) -> Option<ObjectRef> {
    let is_forwarded = whole_header as u32 & LOCK_MASK == LOCK_FORWARDED;
    if is_forwarded { ObjectRef::from_bits((whole_header >> u32::BITS) as u32) } else { None }
}

pub(super) fn copy_of(object: ObjectRef) -> Option<ObjectRef> {
    copy_named_by(object.whole_header().load(Relaxed))
}

//! One thread's tracing of the object graph.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::Marking;
use super::settling::Discovered;
use crate::layout::OBJECT_ALIGNMENT;
use crate::memory::prefetch;
use crate::object::{ObjectRef, Slot};
use crate::shape::{Kind, ReferenceKind};

/// Arrays are scanned this many elements at a time, which keeps the stack short.
const ARRAY_CHUNK: u32 = 512;
/// How many objects wait for their prefetches between the stack and their scan.
const PREFETCH_DEPTH: usize = 16;
/// After this many objects, a marker looks at the clock and at whether others lack work.
const STEP: usize = 1024;

/// An object that is alive and may not be marked yet, or the rest of an array.
#[derive(Clone, Copy)]
pub(crate) struct Grey {
    object: ObjectRef,
    /// Zero, unless the array is marked and scanned up to here.
    next_element: u32,
}

impl From<ObjectRef> for Grey {
    #[inline(always)]
    fn from(object: ObjectRef) -> Self {
        Self { object, next_element: 0 }
    }
}

pub(super) struct Marker<'a> {
    marking: &'a Marking,
    deadline: Option<Instant>,
    stack: Vec<Grey>,
    discovered: Discovered,
    traced_bytes: usize,
}

impl<'a> Marker<'a> {
    pub fn new(marking: &'a Marking, deadline: Option<Instant>) -> Self {
        Self { marking, deadline, stack: Vec::new(), discovered: Discovered::default(), traced_bytes: 0 }
    }

    /// Marks all that the packet reaches. What is left at the deadline goes back to the pool.
    pub fn trace(&mut self, packet: Vec<Grey>) {
        let marking = self.marking;
        let mut now = Instant::now();
        self.stack = packet;
        while !self.stack.is_empty() && !marking.is_abandoned.load(Relaxed) {
            marking.pool.share(&mut self.stack);
            self.step();
            marking.traced_bytes.fetch_add(std::mem::take(&mut self.traced_bytes), Relaxed);
            let start = std::mem::replace(&mut now, Instant::now());
            marking.busy_nanos.fetch_add((now - start).as_nanos() as u64, Relaxed);
            if self.deadline.is_some_and(|deadline| now >= deadline) {
                marking.pool.add(std::mem::take(&mut self.stack));
            }
        }
        if !self.discovered.is_empty() {
            marking.discovered.lock().absorb(std::mem::take(&mut self.discovered));
        }
    }

    /// Marks are tested only after the prefetch, so that neither they nor the objects stall the loop.
    fn step(&mut self) {
        let Some(&any) = self.stack.last() else { return };
        let mut arriving = [any; PREFETCH_DEPTH];
        let (mut scanned, mut fetched) = (0, 0);
        loop {
            while fetched < STEP.min(scanned + PREFETCH_DEPTH)
                && let Some(grey) = self.stack.pop()
            {
                prefetch(grey.object.address());
                prefetch(grey.object.address() + 3 * OBJECT_ALIGNMENT);
                self.marking.marks.prefetch(grey.object);
                arriving[fetched % PREFETCH_DEPTH] = grey;
                fetched += 1;
            }
            if scanned == fetched {
                return;
            }
            self.scan(arriving[scanned % PREFETCH_DEPTH]);
            scanned += 1;
        }
    }

    #[inline(always)]
    fn visit(&mut self, slot: Slot) {
        if let Some(object) = slot.acquire().filter(|&object| self.marking.traces(object)) {
            self.stack.push(object.into());
        }
    }

    #[inline(always)]
    fn scan(&mut self, Grey { object, next_element }: Grey) {
        let marks = &*self.marking.marks;
        if next_element != 0 {
            return self.scan_elements(object, next_element);
        }
        if marks.is_marked(object) {
            return;
        }
        if !object.is_in_heap() {
            return self.scan_mirror(object);
        }
        let shape = object.shape();
        let size = object.size_as(shape);
        if !marks.claim(object, size) {
            return;
        }
        self.traced_bytes += size;
        if let Some(mirror) = shape.keeper.filter(|&mirror| !marks.is_marked(mirror)) {
            self.stack.push(mirror.into());
        }
        match shape.kind {
            Kind::Instance => shape.for_each_field(
                #[inline(always)]
                |offset| self.visit(object.slot(offset)),
            ),
            Kind::Reference(kind) => self.scan_reference(object, kind),
            Kind::ReferenceArray => self.scan_elements(object, 0),
            Kind::PrimitiveArray => {}
        }
    }

    #[inline(never)]
    fn scan_mirror(&mut self, mirror: ObjectRef) {
        let globals = self.marking.globals;
        if self.marking.marks.claim(mirror, OBJECT_ALIGNMENT) && globals.can_unload(mirror) {
            globals.slots_kept_by(mirror, &mut |slot| self.visit(slot));
            if globals.may_pin(mirror) {
                self.discovered.pinning.push(mirror);
            }
        }
    }

    fn scan_elements(&mut self, array: ObjectRef, first: u32) {
        let length = array.array_length();
        let end = length.min(first + ARRAY_CHUNK);
        if end < length {
            self.stack.push(Grey { object: array, next_element: end });
        }
        (first..end).rev().for_each(|index| self.visit(array.element_slot(index as usize)));
    }

    #[inline(never)]
    fn scan_reference(&mut self, reference: ObjectRef, kind: ReferenceKind) {
        let deferred = self.discovered.consider(reference, kind, self.marking);
        reference.for_each_slot(|slot| {
            if Some(slot) != deferred {
                self.visit(slot);
            }
        });
    }
}

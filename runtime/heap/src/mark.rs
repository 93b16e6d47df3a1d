//! The first half of a full collection: finds what is alive, and settles references from the strongest down.

use std::collections::VecDeque;

use crate::live_map::LiveMap;
use crate::memory::prefetch;
use crate::object::{ObjectRef, Slot};
use crate::references::{PendingList, ReferenceLayout};
use crate::roots::{Globals, Roots};
use crate::shape::{Kind, ReferenceKind};

/// Arrays are scanned this many elements at a time, which keeps the stack short.
const ARRAY_CHUNK: usize = 512;
/// How many objects wait for their prefetch between the stack and their scan.
const PREFETCH_DEPTH: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SoftReferences {
    Keep,
    Clear,
}

/// What marking found besides the live objects.
pub(crate) struct Marked {
    /// Whether clearing soft references might free anything.
    pub kept_soft_referents: bool,
}

pub(crate) fn mark(
    live: &mut LiveMap,
    globals: &dyn Globals,
    roots: &mut dyn Roots,
    pending: &PendingList,
    layout: Option<ReferenceLayout>,
    soft: SoftReferences,
) -> Marked {
    let mut marker = Marker {
        live,
        globals,
        stack: Vec::new(),
        array_tails: Vec::new(),
        discovery: layout,
        soft,
        kept_soft_referents: false,
        weak: Vec::new(),
        finalizable: Vec::new(),
        phantom: Vec::new(),
    };
    roots.thread_slots(&mut |slot| marker.visit(slot));
    globals.strong_slots(&mut |slot| marker.visit(slot));
    marker.visit(pending.head());
    marker.drain();
    if let Some(layout) = layout {
        marker.process_references(pending, layout);
    }
    roots.weak_slots(&mut |slot| {
        if marker.refers_to_unmarked(slot) {
            slot.store(None);
        }
    });
    roots.unload(&|object| marker.is_live(object));
    Marked { kept_soft_referents: marker.kept_soft_referents }
}

struct Marker<'a> {
    live: &'a mut LiveMap,
    globals: &'a dyn Globals,
    /// Objects that are marked and not yet scanned.
    stack: Vec<ObjectRef>,
    /// The first slot and length of each part of an array that is not yet scanned.
    array_tails: Vec<(Slot, usize)>,
    /// `None` while referents count as strong.
    discovery: Option<ReferenceLayout>,
    soft: SoftReferences,
    kept_soft_referents: bool,
    /// Weak references, and soft ones when they are being cleared.
    weak: Vec<ObjectRef>,
    finalizable: Vec<ObjectRef>,
    phantom: Vec<ObjectRef>,
}

impl Marker<'_> {
    fn refers_to_unmarked(&self, slot: Slot) -> bool {
        slot.load().is_some_and(|object| !self.is_live(object))
    }

    fn is_live(&self, object: ObjectRef) -> bool {
        self.live.is_marked(object) || !(object.is_in_heap() || self.globals.can_unload(object))
    }

    #[inline(always)]
    fn visit(&mut self, slot: Slot) {
        if let Some(object) = slot.load()
            && self.live.mark(object)
        {
            self.stack.push(object);
        }
    }

    fn drain(&mut self) {
        let mut arriving = VecDeque::with_capacity(PREFETCH_DEPTH);
        loop {
            while arriving.len() < PREFETCH_DEPTH
                && let Some(object) = self.stack.pop()
            {
                prefetch(object.address());
                arriving.push_back(object);
            }
            if let Some(object) = arriving.pop_front() {
                self.scan(object);
            } else if let Some((first, length)) = self.array_tails.pop() {
                self.scan_elements(first, length);
            } else {
                return;
            }
        }
    }

    #[inline(always)]
    fn scan(&mut self, object: ObjectRef) {
        if !object.is_in_heap() {
            let globals = self.globals;
            if globals.can_unload(object) {
                globals.slots_kept_by(object, &mut |slot| self.visit(slot));
            }
            return;
        }
        let shape = object.shape();
        if let Some(mirror) = shape.keeper.filter(|&mirror| self.live.mark(mirror)) {
            self.stack.push(mirror);
        }
        self.live.mark_extent(object, object.size_as(shape));
        match shape.kind {
            Kind::Instance => shape.for_each_field(
                #[inline(always)]
                |offset| self.visit(object.slot(offset)),
            ),
            Kind::Reference(kind) => self.scan_reference(object, kind),
            Kind::ReferenceArray => self.scan_elements(object.element_slot(0), object.array_length() as usize),
            Kind::PrimitiveArray => {}
        }
    }

    fn scan_elements(&mut self, first: Slot, length: usize) {
        if length > ARRAY_CHUNK {
            self.array_tails.push((first.offset_by(ARRAY_CHUNK), length - ARRAY_CHUNK));
        }
        for index in (0..length.min(ARRAY_CHUNK)).rev() {
            self.visit(first.offset_by(index));
        }
    }

    #[inline(never)]
    fn scan_reference(&mut self, reference: ObjectRef, kind: ReferenceKind) {
        let deferred = self.discover(reference, kind);
        reference.for_each_slot(|slot| {
            if Some(slot) != deferred {
                self.visit(slot);
            }
        });
    }

    /// Lists a reference whose referent may turn out dead, and returns the slot that must not be traced.
    fn discover(&mut self, reference: ObjectRef, kind: ReferenceKind) -> Option<Slot> {
        let layout = self.discovery?;
        let referent = layout.referent(reference);
        if !self.refers_to_unmarked(referent) {
            return None;
        }
        let list = match kind {
            ReferenceKind::Soft if self.soft == SoftReferences::Keep => {
                self.kept_soft_referents = true;
                return None;
            }
            ReferenceKind::Soft | ReferenceKind::Weak => &mut self.weak,
            ReferenceKind::Final if layout.next(reference).load().is_some() => return None,
            ReferenceKind::Final => &mut self.finalizable,
            ReferenceKind::Phantom => &mut self.phantom,
        };
        list.push(reference);
        Some(referent)
    }

    fn process_references(&mut self, pending: &PendingList, layout: ReferenceLayout) {
        // References that only a finalisable object reaches keep their referents until it has been finalised.
        self.discovery = None;
        self.clear_dead(&self.weak, pending, layout);

        // All are judged before any is revived, so objects that die together are finalised together.
        let mut finalizable = std::mem::take(&mut self.finalizable);
        finalizable.retain(|&reference| self.refers_to_unmarked(layout.referent(reference)));
        for reference in finalizable {
            self.visit(layout.referent(reference));
            layout.next(reference).store(Some(reference));
            pending.push(reference, layout);
        }
        self.drain();

        self.clear_dead(&self.phantom, pending, layout);
    }

    fn clear_dead(&self, references: &[ObjectRef], pending: &PendingList, layout: ReferenceLayout) {
        for &reference in references {
            if self.refers_to_unmarked(layout.referent(reference)) {
                layout.referent(reference).store(None);
                pending.push(reference, layout);
            }
        }
    }
}

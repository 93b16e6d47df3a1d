//! The end of a marking: references are settled from the strongest down, and then weak slots and classes.

use std::sync::atomic::Ordering::Relaxed;

use super::{Grey, Marking};
use crate::memory::prefetch;
use crate::object::{ObjectRef, Slot};
use crate::references::{PendingList, ReferenceLayout};
use crate::remembered;
use crate::roots::Roots;
use crate::shape::ReferenceKind;

const PREFETCH_DISTANCE: usize = 16;

/// Marked references whose referents were not, when they were scanned.
#[derive(Default)]
pub(super) struct Discovered {
    /// With the soft ones that are being given up.
    weak: Vec<ObjectRef>,
    finalizable: Vec<ObjectRef>,
    phantom: Vec<ObjectRef>,
    kept_soft_referents: bool,
}

impl Discovered {
    pub fn is_empty(&self) -> bool {
        self.weak.is_empty() && self.finalizable.is_empty() && self.phantom.is_empty() && !self.kept_soft_referents
    }

    pub fn absorb(&mut self, other: Self) {
        self.weak.extend(other.weak);
        self.finalizable.extend(other.finalizable);
        self.phantom.extend(other.phantom);
        self.kept_soft_referents |= other.kept_soft_referents;
    }

    /// Lists a reference whose referent may turn out dead, and returns the slot that must not be traced.
    pub fn consider(&mut self, reference: ObjectRef, kind: ReferenceKind, marking: &Marking) -> Option<Slot> {
        let layout = marking.layout.filter(|_| marking.is_discovering.load(Relaxed))?;
        let referent = Some(layout.referent(reference)).filter(|&referent| marking.refers_to_unmarked(referent))?;
        let list = match kind {
            ReferenceKind::Soft if marking.soft.include(reference) => {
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
}

impl Marking {
    #[inline]
    fn refers_to_unmarked(&self, slot: Slot) -> bool {
        slot.load().is_some_and(|object| !self.is_live(object))
    }

    /// Whether clearing soft references might free anything.
    pub fn has_kept_soft_referents(&self) -> bool {
        self.discovered.lock().kept_soft_referents
    }

    /// Empties a list, and visits the references whose referents are not marked.
    fn drain_dead(&self, list: &mut Vec<ObjectRef>, layout: ReferenceLayout, mut visit: impl FnMut(ObjectRef)) {
        let references = std::mem::take(list);
        for (index, &reference) in references.iter().enumerate() {
            if let Some(&far) = references.get(index + PREFETCH_DISTANCE) {
                prefetch(layout.referent(far).address());
            }
            if self.refers_to_unmarked(layout.referent(reference)) {
                visit(reference);
            }
        }
    }

    fn retain_dead(&self, list: &mut Vec<ObjectRef>, layout: ReferenceLayout) {
        let mut dead = Vec::new();
        self.drain_dead(list, layout, |reference| dead.push(reference));
        *list = dead;
    }

    /// Spares the last pause the references whose referents have been marked by now. The program may be running.
    pub fn drop_live_references(&self) {
        let Discovered { weak, finalizable, phantom, .. } = &mut *self.discovered.lock();
        if let Some(layout) = self.layout {
            [weak, finalizable, phantom].into_iter().for_each(|list| self.retain_dead(list, layout));
        }
    }

    /// With the world stopped and no work left. False if objects have been revived for their finalizers: that is more
    /// work, which may be done beside the program, and then this is called again.
    pub fn settle(&self, roots: &mut dyn Roots, pending: &PendingList) -> bool {
        if self.layout.is_some_and(|layout| !self.settle_references(pending, layout)) {
            return false;
        }
        roots.weak_slots(&mut |slot| {
            if self.refers_to_unmarked(slot) {
                slot.store(None);
            }
        });
        roots.unload(&|object| self.is_live(object));
        true
    }

    fn settle_references(&self, pending: &PendingList, layout: ReferenceLayout) -> bool {
        let Discovered { weak, finalizable, phantom, .. } = &mut *self.discovered.lock();
        let mut remembered = remembered::lock();
        let mut hand_over = |reference| {
            pending.push(reference, layout);
            remembered.insert_if_old_to_young(layout.discovered(reference));
        };
        let mut clear = |reference| {
            layout.referent(reference).store(None);
            hand_over(reference);
        };
        // References that only a finalisable object reaches keep their referents until it has been finalised.
        if self.is_discovering.swap(false, Relaxed) {
            self.drain_dead(weak, layout, &mut clear);
            // All are judged before any is revived, so objects that die together are finalised together.
            self.retain_dead(finalizable, layout);
            if !finalizable.is_empty() {
                let referents = finalizable.iter().filter_map(|&reference| layout.referent(reference).load());
                self.add(referents.map(Grey::from).collect());
                return false;
            }
        }
        self.drain_dead(phantom, layout, clear);
        for reference in finalizable.drain(..) {
            layout.next(reference).store(Some(reference));
            hand_over(reference);
        }
        true
    }
}

//! The end of a marking: references are settled from the strongest down, and then weak slots and classes.
//!
//! A few references are cleared in the pause that finds marking complete. Many are cleared beside the program, while
//! tracing stands still so that the verdicts do not change, and [`Marking::is_condemned`] hides the delay from it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{Grey, Marking, Reach};
use crate::layout::OBJECT_ALIGNMENT;
use crate::live_map::LiveMap;
use crate::memory::prefetch;
use crate::object::{ObjectRef, Slot};
use crate::references::{PendingList, ReferenceLayout};
use crate::remembered;
use crate::roots::Roots;
use crate::shape::ReferenceKind;

const PREFETCH_DISTANCE: usize = 16;
/// More references than this are not worth a pause's time.
const MAX_CLEARED_IN_PAUSE: usize = 8192;

/// Which references have been judged.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    None,
    WeakAndFinal,
    Phantom,
}

/// References for the pending list, linked as they will be there.
#[derive(Default)]
pub(super) struct Chain {
    first: Option<ObjectRef>,
    last: Option<ObjectRef>,
}

impl Chain {
    fn push(&mut self, reference: ObjectRef, layout: ReferenceLayout) {
        layout.discovered(reference).store(self.first.replace(reference));
        self.last.get_or_insert(reference);
    }
}

/// Marked references whose referents were not, when they were scanned.
#[derive(Default)]
pub(super) struct Discovered {
    /// With the soft ones that are being given up.
    weak: Vec<ObjectRef>,
    finalizable: Vec<ObjectRef>,
    phantom: Vec<ObjectRef>,
    /// Not references, but objects in metadata whose pinned slots are yet to be traced.
    pub pinning: Vec<ObjectRef>,
    kept_soft_referents: bool,
    stage: Stage,
}

impl Discovered {
    pub fn is_empty(&self) -> bool {
        [&self.weak, &self.finalizable, &self.phantom, &self.pinning].iter().all(|list| list.is_empty())
            && !self.kept_soft_referents
    }

    pub fn absorb(&mut self, other: Self) {
        self.weak.extend(other.weak);
        self.finalizable.extend(other.finalizable);
        self.phantom.extend(other.phantom);
        self.pinning.extend(other.pinning);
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
            ReferenceKind::Soft | ReferenceKind::Weak => {
                if marking.reach == Reach::OutsideNursery {
                    marking.weak_references.get_or_init(LiveMap::new).claim(reference, OBJECT_ALIGNMENT);
                }
                &mut self.weak
            }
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

    /// With the world stopped and no work left. False if that has led to more work, which may be done beside the
    /// program, and then this is called again.
    pub fn settle(&self, roots: &mut dyn Roots, pending: &PendingList) -> bool {
        // Classes go last, since judging a reference to one reads its metadata.
        let is_settled = self.settle_references(roots, pending);
        if is_settled {
            roots.unload(&|object| self.is_live(object));
        }
        is_settled
    }

    fn settle_pins(&self, roots: &mut dyn Roots) -> bool {
        let is_live = |object| self.is_live(object);
        // A helper may trace them at once, and find more.
        while self.pool.is_done() {
            let pinning = std::mem::take(&mut self.discovered.lock().pinning);
            if pinning.is_empty() {
                return true;
            }
            self.add_roots(|visit| pinning.into_iter().for_each(|mirror| roots.pinned_slots(mirror, &is_live, visit)));
        }
        false
    }

    fn settle_references(&self, roots: &mut dyn Roots, pending: &PendingList) -> bool {
        self.hand_over(pending);
        while self.settle_pins(roots) {
            let mut found = self.discovered.lock();
            if found.stage != Stage::None {
                // Before phantoms are judged, for these could revive their referents. And at the end, for new ones.
                self.clear_weak_slots(roots);
            }
            let count;
            (found.stage, count) = match found.stage {
                Stage::None => (Stage::WeakAndFinal, found.weak.len() + found.finalizable.len()),
                Stage::WeakAndFinal => (Stage::Phantom, found.phantom.len() + found.finalizable.len()),
                Stage::Phantom => return true,
            };
            let is_last = found.stage == Stage::Phantom;
            // References that only a finalisable object reaches keep their referents until it has been finalised.
            self.is_discovering.store(false, Relaxed);
            self.is_clearing.store(true, Release);
            drop(found);
            if count > MAX_CLEARED_IN_PAUSE && self.reach == Reach::OutsideNursery {
                return false;
            }
            self.finish_clearing();
            self.hand_over(pending);
            if is_last {
                return true;
            }
        }
        false
    }

    fn clear_weak_slots(&self, roots: &mut dyn Roots) {
        roots.weak_slots(&mut |slot| {
            if self.refers_to_unmarked(slot) {
                slot.store(None);
            }
        });
    }

    pub fn is_clearing(&self) -> bool {
        self.is_clearing.load(Acquire)
    }

    /// Whether a weak or soft reference counts as cleared, although its field may still hold `referent`.
    pub fn is_condemned(&self, reference: ObjectRef, referent: ObjectRef) -> bool {
        let is_listed = || self.weak_references.get().is_some_and(|listed| listed.is_marked(reference));
        !self.is_discovering.load(Relaxed) && is_listed() && !self.is_live(referent)
    }

    /// Carries out the verdicts of the current stage, or waits for the thread that is doing so.
    pub(super) fn finish_clearing(&self) {
        let Discovered { weak, finalizable, phantom, stage, .. } = &mut *self.discovered.lock();
        if let Some(layout) = self.layout.filter(|_| self.is_clearing()) {
            let chain = &mut *self.cleared.lock();
            let list = if *stage == Stage::Phantom { phantom } else { weak };
            self.drain_dead(list, layout, |reference| {
                // The program may clear it first, and then it is not to be enqueued.
                if layout.referent(reference).atomic().swap(0, Relaxed) != 0 {
                    chain.push(reference, layout);
                }
            });
            if *stage == Stage::Phantom {
                for reference in std::mem::take(finalizable) {
                    layout.next(reference).store(Some(reference));
                    chain.push(reference, layout);
                }
            } else {
                // All are judged before any is revived, so objects that die together are finalised together.
                self.retain_dead(finalizable, layout);
                let referents = finalizable.iter().filter_map(|&reference| layout.referent(reference).load());
                self.add(referents.map(Grey::from).collect());
            }
        }
        self.is_clearing.store(false, Release);
    }

    /// With the world stopped: moves the references that have been cleared to the pending list.
    pub fn hand_over(&self, pending: &PendingList) {
        let Chain { first, last } = std::mem::take(&mut *self.cleared.lock());
        if let Some(link) = self.layout.zip(last).map(|(layout, last)| layout.discovered(last)) {
            link.store(pending.head().load());
            remembered::lock().insert_if_old_to_young(link);
            pending.head().store(first);
        }
    }
}

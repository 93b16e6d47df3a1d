//! The last resort: marking everything and compacting it in one pause.

use std::time::Instant;

use super::{Collector, Pause};
use crate::compact::compact;
use crate::heap::Collection;
use crate::mark::{Marking, Reach};
use crate::references::SoftReferences;
use crate::remembered;
use crate::space::Grant;

impl Collector {
    pub(super) fn collect_all(&mut self, soft: SoftReferences, pause: &mut Pause<'_>) {
        let start = Instant::now();
        self.end_marking(pause);
        let (extents, used_before) = (self.extents(), self.old.used());
        let marking = Marking::new(self.take_marks(), self.globals, Reach::Everything, self.reference_layout, soft);
        marking.marks.back(extents[0].clone());
        marking.add_global_roots();
        marking.add_roots(|visit| {
            pause.roots.thread_slots(visit);
            visit(pause.pending.head());
        });
        self.mark_and_settle(&marking, None, pause);
        // Objects slide into blocks that count as free until the reset. The lock keeps a helper from giving those back.
        let mut remembered = remembered::lock();
        remembered.clear();
        let top = compact(&marking.marks, &extents, self.globals, pause.roots, pause.pending);
        self.old.reset(top, self.verifies);
        drop(remembered);
        self.workers.clear();
        self.clear_nursery();
        (self.has_kept_soft_referents, self.is_marking_wanted) = (marking.has_kept_soft_referents(), false);

        let mut cost = self.full_history.record(start);
        cost.interval = start - self.marking_history.last_end;
        self.minor_history.last_end = self.full_history.last_end;
        self.marking_history.last_end = self.full_history.last_end;
        self.idleness.note_marking(cost.pause);
        self.old_policy.after_full(cost, used_before, self.old.used());
    }

    pub(super) fn collect_on_request(&mut self, pause: &mut Pause<'_>) -> Collection {
        self.collect_all(self.recent_soft_references(), pause);
        self.old_policy.after_requested_full();
        self.nursery_policy.halve(self.old_policy.limit());
        Collection::Full
    }

    /// Clears soft references if it has to. No grant means that memory has run out.
    pub(super) fn allocate_after_full(
        &mut self,
        size: usize,
        pause: &mut Pause<'_>,
    ) -> (Option<Collection>, Option<Grant>) {
        let mut collection = Collection::Full;
        if self.has_kept_soft_referents && self.old_policy.is_memory_short(self.used().saturating_add(size)) {
            collection = Collection::FullClearingSoft;
            self.collect_all(SoftReferences::None, pause);
        }
        if self.old_policy.gives_up(self.used().saturating_add(size)) {
            return (Some(collection), None);
        }
        let in_eden = if self.nursery_policy.is_large(size) { None } else { self.allocate_buffer(size, size) };
        let grant = in_eden.or_else(|| self.old.allocate_large(size));
        self.old_policy.count_as_live(self.old.used());
        (Some(collection), grant)
    }
}

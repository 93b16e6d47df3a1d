//! The steps of a minor collection.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Collector, Pause};
use crate::layout::MIB;
use crate::object::Slot;
use crate::policy::Minor;
use crate::remembered;
use crate::scavenge::Scavenge;

/// The remembered set gets its memory for this much of the old space at a time.
const BACKING_STEP: usize = 32 * MIB;
/// A smaller copy is not worth pages that it may never need.
const LARGE_COPY: usize = 16 * MIB;

/// Which threads' roots have to be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stacks {
    All,
    Changed,
}

impl Collector {
    pub(super) fn collect_nursery(&mut self, stacks: Stacks, pause: &mut Pause<'_>) {
        let start = Instant::now();
        let (eden_used, survivors_before) = (self.eden.used(), self.survivor.used());
        // With the verifier on, rare paths are made frequent.
        let wants_helpers =
            self.nursery_policy.wants_helpers() || self.verifies && self.minor_history.totals.count % 4 == 3;
        let helpers = if wants_helpers { self.goals.helpers().saturating_sub(self.crew.load()) } else { 0 };
        let mut remembered = remembered::lock();
        let top = self.old.extent().end;
        if top + self.young_used() + BACKING_STEP > self.backed_end {
            self.backed_end = top + self.young_used() + 2 * BACKING_STEP;
            remembered.back_ahead(top..self.backed_end);
        }
        if let Some(cycle) = &self.cycle {
            cycle.back_marks_ahead(top + self.young_used());
        }
        let mut root_time = Duration::ZERO;
        let for_each_root = |visit: &mut dyn FnMut(Slot)| {
            let start = Instant::now();
            match stacks {
                Stacks::All => pause.roots.thread_slots(visit),
                Stacks::Changed => pause.roots.changed_thread_slots(visit),
            }
            root_time = start.elapsed();
        };
        let scavenge = Scavenge {
            survivor: &mut self.spare_survivor,
            survivor_capacity: self.nursery_policy.survivor_capacity(),
            old: &self.old,
            marking: self.cycle.as_ref().map(|cycle| &cycle.marking),
            tenuring_age: self.nursery_policy.tenuring_age(),
            reference_layout: self.reference_layout,
            remembered: &mut remembered,
            workers: &mut self.workers,
            crew: &mut self.crew,
            helpers,
        };
        let copied = scavenge.run(for_each_root, pause.pending);
        drop(remembered);
        self.old.note_promoted(copied.promoted);
        if let Some(cycle) = &self.cycle {
            cycle.promoted.fetch_add(copied.promoted, Relaxed);
        }
        self.report_growth();
        self.prepare_marks();
        self.clear_nursery();
        std::mem::swap(&mut self.survivor, &mut self.spare_survivor);

        let cost = self.minor_history.record(start);
        let minor = Minor {
            cost,
            copying_time: cost.pause - root_time,
            threads: 1 + helpers,
            eden_used,
            survivors_before,
            aged: copied.aged,
            promoted: copied.promoted,
            old_live: self.old_policy.live(),
            survivors_after: self.survivor.used(),
        };
        // By the size that the old space will reach, or each marking would shrink eden for it to grow again.
        self.nursery_policy.after_minor(minor, self.old.used().max(self.old_policy.limit()));
        let growth = (self.eden_capacity() as f64 / eden_used.max(1) as f64).min(2.0);
        let grown = |size: usize| (size as f64 * growth) as usize;
        self.back_next_copy(grown(minor.survivors_after + minor.promoted), grown(minor.promoted));
    }

    /// Fresh pages can cost a pause more than the copying does. `promoted` is the least of `size` that will grow old.
    fn back_next_copy(&mut self, size: usize, promoted: usize) {
        if size >= LARGE_COPY {
            let room =
                if self.nursery_policy.tenuring_age() == 0 { 0 } else { self.nursery_policy.survivor_capacity() };
            // Both, since a collection that comes early makes them change places.
            self.spare_survivor.back_ahead(size.min(room));
            self.survivor.back_ahead(size.min(room));
            self.old.back_ahead(size.saturating_sub(room).max(promoted));
        }
    }

    pub(super) fn clear_nursery(&mut self) {
        self.idleness.note_allocated(self.eden.used());
        self.eden.clear(self.verifies);
        self.survivor.clear(self.verifies);
    }
}

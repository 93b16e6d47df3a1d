//! The pauses that begin and end a marking beside the program. Each is part of a minor collection's.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::minor::Stacks;
use super::{Collector, Pause};
use crate::cycle::Cycle;
use crate::heap::Collection;
use crate::layout::{HEAP_START, MIB};
use crate::live_map::LiveMap;
use crate::mark::{Marking, Reach};
use crate::policy::{Aim, Marked};
use crate::references::SoftReferences;
use crate::{page_ahead, remembered};

/// The next marking's table gets its memory for this much of the old space at a time.
const BACKING_STEP: usize = 128 * MIB;

impl Collector {
    /// Stacks lead all over the old space, so the first pauses of a marking would meet every fresh page of its table.
    pub(super) fn prepare_marks(&mut self) {
        // Mapping waits for any other thread that is changing mappings.
        let is_quiet = || self.cycle.is_none() && self.crew.load() == 0 && page_ahead::outstanding() == 0;
        if self.goals.aim != Aim::ShortPauses || !is_quiet() {
            return;
        }
        let extent = self.old.extent();
        if extent.len() > BACKING_STEP {
            let (marks, backed_end) = self.next_marks.get_or_insert_with(|| (LiveMap::new(), extent.start));
            if extent.end > *backed_end {
                marks.back_ahead(*backed_end..extent.end + BACKING_STEP);
                *backed_end = extent.end + BACKING_STEP;
            }
        }
    }

    pub(super) fn take_marks(&mut self) -> LiveMap {
        self.next_marks.take().map_or_else(LiveMap::new, |(marks, _)| marks)
    }

    pub(super) fn collect_nursery_and_begin_marking(&mut self, pause: &mut Pause<'_>) {
        // A marking that has been asked for is to judge everything, and whatever is young when it begins outlives it.
        if self.is_marking_wanted {
            self.nursery_policy.promote_all_once();
            self.collect_nursery(Stacks::Changed, pause);
        }
        let soft = if self.old_policy.marks_without_soft_references() {
            SoftReferences::None
        } else {
            self.recent_soft_references()
        };
        let marking = Marking::new(self.take_marks(), self.globals, Reach::OutsideNursery, self.reference_layout, soft);
        let cycle = Cycle::begin(marking, self.old_policy.pace(self.old.used(), self.eden_capacity()));
        (self.cycle, self.is_marking_wanted) = (Some(Arc::clone(&cycle)), false);
        self.collect_nursery(Stacks::All, pause);
        cycle.start_helpers(&mut self.crew, self.goals.markers(), self.old.extent());
    }

    pub(super) fn collect_for_marking(&mut self, pause: &mut Pause<'_>) -> Collection {
        self.is_marking_wanted = true;
        self.collect_what_is_due(0, pause)
    }

    pub(super) fn report_growth(&self) {
        if let Some(cycle) = &self.cycle {
            cycle.old_used.store(self.old.used(), Relaxed);
        }
    }

    /// Just after a minor collection: marks until the deadline, and frees the dead if that was enough.
    pub(super) fn finish_marking(&mut self, deadline: Option<Instant>, pause: &mut Pause<'_>) -> bool {
        let start = Instant::now();
        let cycle = self.cycle.clone().expect("marking is under way");
        cycle.add_globals();
        let deadline = deadline.filter(|_| !self.crew.is_empty());
        if !self.mark_and_settle(&cycle.marking, deadline, pause) {
            self.marking_history.totals.time += start.elapsed();
            return false;
        }
        self.end_marking(pause);
        let marking = &cycle.marking;
        remembered::lock().retain(|slot| slot.address() < HEAP_START || marking.marks.covers(slot.address()));
        if self.verifies {
            let mut check = |object| assert!(marking.is_live(object), "marking has missed {object:?}");
            self.walk(pause, &mut check).unwrap_or_else(|fault| panic!("the heap is corrupt after marking: {fault}"));
        }

        let (live, used_at_end) = (marking.traced_bytes(), self.old.used());
        let kept = used_at_end.min(live + cycle.promoted.load(Relaxed));
        let spent = self.old.free_unmarked(Arc::clone(&marking.marks), kept, self.verifies);
        self.workers.clear();
        self.crew.start(move || drop(spent));
        let cost = self.marking_history.record(start);
        self.idleness.note_marking(marking.busy_time());
        self.old_policy.after_marking(Marked {
            live,
            used_at_start: cycle.pace.start,
            used_at_end,
            used_after: self.old.used(),
            occupied_after: self.old.occupied(),
            busy_time: marking.busy_time(),
            interval: cost.interval,
        });
        true
    }

    /// Without a deadline, every processor takes part.
    pub(super) fn mark_and_settle(
        &mut self,
        marking: &Marking,
        deadline: Option<Instant>,
        pause: &mut Pause<'_>,
    ) -> bool {
        /// Less is marked before a helper would be awake.
        const SHARED_SIZE: usize = 4 << 20;
        let is_large = deadline.is_none() && self.used() >= SHARED_SIZE;
        let helpers = if is_large { self.goals.helpers() } else { 0 };
        loop {
            let mut is_done = false;
            self.crew.with_help(helpers, &|| _ = marking.work(deadline), || is_done = marking.work(deadline));
            if !is_done || marking.settle(pause.roots, pause.pending) {
                return is_done;
            }
        }
    }

    pub(super) fn end_marking(&mut self, pause: &Pause<'_>) {
        if let Some(cycle) = self.cycle.take() {
            cycle.end();
            cycle.marking.hand_over(pause.pending);
        }
    }
}

//! The collections that no allocation asks for: to finish a marking, and to give memory back when the program is idle.

use std::time::Duration;

use super::{Collector, Pause};
use crate::heap::{Collection, Request};
use crate::layout::MIB;

/// How long a marking waits for a minor collection to end it.
const FINISHING_DELAY: Duration = Duration::from_millis(20);
/// A program is idle after this long without a collection, or up to ten times as long if marking is costly.
const IDLE_TIME: Duration = Duration::from_secs(3);
/// A program that has allocated less since it was last idle has little to give back.
const BUSY_SIZE: usize = 32 * MIB;
/// A smaller old space is not worth marking for that.
const SMALL_OLD_SIZE: usize = 8 * MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chore {
    Collect(Request),
    /// Ask again after this long.
    Wait(Duration),
    /// Ask again after the next collection.
    Rest,
}

#[derive(Default)]
pub(super) struct Idleness {
    /// Since the heap was last trimmed.
    allocated: usize,
    is_trimmed: bool,
    marking_time: Duration,
}

impl Idleness {
    pub fn note_allocated(&mut self, size: usize) {
        self.allocated += size;
        self.is_trimmed &= self.allocated < BUSY_SIZE;
    }

    pub fn note_marking(&mut self, time: Duration) {
        self.marking_time = time;
    }

    pub fn is_trimmed(&self) -> bool {
        self.is_trimmed
    }
}

impl Collector {
    pub fn next_chore(&self) -> Chore {
        let quiet_time = self.minor_history.last_end.elapsed();
        let after = |time: Duration, request| time.checked_sub(quiet_time).map_or(Chore::Collect(request), Chore::Wait);
        match &self.cycle {
            _ if !self.goals.has_threads() => Chore::Rest,
            Some(cycle) if cycle.has_run_dry() => after(FINISHING_DELAY, Request::Minor),
            Some(_) => Chore::Wait(FINISHING_DELAY),
            None if self.is_marking_wanted => Chore::Collect(Request::Minor),
            None if self.old_policy.is_fragmented() => after(FINISHING_DELAY, Request::Minor),
            None if self.idleness.allocated < BUSY_SIZE => Chore::Rest,
            None => after(IDLE_TIME.max(100 * self.idleness.marking_time.min(IDLE_TIME / 10)), Request::Idle),
        }
    }

    pub(super) fn collect_for_idleness(&mut self, pause: &mut Pause<'_>) -> Collection {
        let collection = if self.old.resident() > SMALL_OLD_SIZE && self.old_policy.marks_concurrently() {
            self.old_policy.expect_no_growth();
            self.collect_for_marking(pause)
        } else {
            self.nursery_policy.promote_all_once();
            self.collect_what_is_due(0, pause)
        };
        self.nursery_policy.shrink();
        self.idleness = Idleness { allocated: 0, is_trimmed: true, ..self.idleness };
        collection
    }
}

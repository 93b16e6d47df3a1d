//! How large the old space may grow and when marking is due, decided from live data and the cost of collecting.

use std::time::Duration;

use super::{Aim, Cost, Goals, Pace};
use crate::layout::{KIB, MIB};

/// The old space's size when it is first collected.
const FIRST_LIMIT: usize = 24 * MIB;
const MIN_HEADROOM: usize = 8 * MIB;
/// Headroom may always reach this, however little is alive.
const MODEST_HEADROOM: usize = 32 * MIB;
/// It may also reach what lasts this long, up to that size: large arrays fill the modest one in a few milliseconds.
const MIN_INTERVAL: Duration = Duration::from_millis(25);
const MAX_LASTING_HEADROOM: usize = 64 * MIB;
/// Headroom aims to keep collection to these shares of the time: with the world stopped, and beside the program.
const STOPPED_SHARE: f64 = 0.04;
const CONCURRENT_SHARE: f64 = 0.08;

/// After this many full collections in a row that take nearly all the time and leave nearly nothing free, give up.
const MAX_FUTILE_COLLECTIONS: u32 = 5;
/// After this many markings in a row that leave the blocks mostly holes, compact.
const MAX_FRAGMENTED_MARKINGS: u32 = 2;

/// What a marking beside the program found. Sizes are of the old space, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Marked {
    /// What it traced. What was promoted meanwhile stays too, but may be dead.
    pub live: usize,
    pub used_at_start: usize,
    pub used_at_end: usize,
    pub used_after: usize,
    /// With the holes.
    pub occupied_after: usize,
    pub busy_time: Duration,
    /// Since the last collection of the old space ended.
    pub interval: Duration,
}

pub(crate) struct OldPolicy {
    goals: Goals,
    max: usize,
    initial: usize,
    /// The size that the space should not pass.
    limit: usize,
    /// What the last collection found alive, and what it left.
    live: usize,
    left: usize,
    /// The headroom that would keep collection to its share.
    wanted_headroom: usize,
    /// The headroom that would last for `MIN_INTERVAL`.
    lasting_headroom: usize,
    /// How much the space is expected to grow during a marking.
    runway: usize,
    futile_collections: u32,
    fragmented_markings: u32,
    /// Until the next marking ends.
    is_idle: bool,
}

impl OldPolicy {
    pub fn new(goals: Goals, max: usize, initial: usize) -> Self {
        let mut policy = Self {
            goals,
            max,
            initial,
            limit: 0,
            live: 0,
            left: 0,
            wanted_headroom: FIRST_LIMIT,
            lasting_headroom: 0,
            runway: 0,
            futile_collections: 0,
            fragmented_markings: 0,
            is_idle: false,
        };
        policy.set_limit(0);
        policy
    }

    pub fn max(&self) -> usize {
        self.max
    }

    pub fn live(&self) -> usize {
        self.live
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Whether the old space is collected while the program runs. In a nearly full heap that would never catch up.
    pub fn marks_concurrently(&self) -> bool {
        self.goals.has_threads() && !self.is_memory_short(self.live)
    }

    /// The size past which a collection of the old space has to begin.
    pub fn trigger(&self) -> usize {
        let runway = if self.marks_concurrently() { self.runway } else { 0 };
        self.limit - runway.min(self.limit.saturating_sub(self.left) / 8 * 7)
    }

    pub fn is_fragmented(&self) -> bool {
        self.fragmented_markings >= MAX_FRAGMENTED_MARKINGS
    }

    /// For a marking that begins now. Growing somewhat past the limit is better than slowing the program.
    pub fn pace(&self, used: usize, eden_size: usize) -> Pace {
        let wanted = self.limit.max(used) + MODEST_HEADROOM + 2 * eden_size + self.live / 2;
        let expected = if self.live > self.left / 2 { (self.live + self.live / 8).min(used) } else { used };
        Pace {
            start: used,
            end: wanted.min(used + self.ceiling(used, wanted).saturating_sub(used + 2 * eden_size) / 8 * 7),
            expected,
        }
    }

    fn want_headroom(&mut self, growth: usize, time: Duration, interval: Duration, share: f64) {
        let growth_in = |time: Duration| growth as f64 * time.div_duration_f64(interval.max(Duration::from_micros(1)));
        self.wanted_headroom = (growth_in(time) / share) as usize;
        self.lasting_headroom = (growth_in(MIN_INTERVAL) as usize).min(MAX_LASTING_HEADROOM);
    }

    pub fn after_marking(&mut self, marked: Marked) {
        let share = if self.goals.aim == Aim::Throughput { STOPPED_SHARE / 2.0 } else { CONCURRENT_SHARE };
        self.want_headroom(marked.used_at_end.saturating_sub(self.left), marked.busy_time, marked.interval, share);
        let growth = marked.used_at_end.saturating_sub(marked.used_at_start);
        self.runway = (growth + growth / 4).max(self.runway / 2);
        (self.live, self.left) = (marked.live.min(marked.used_after), marked.used_after);
        self.set_limit(self.left);
        // A large nursery takes the space well past its limit, and will fill those holes again.
        let reach = if std::mem::take(&mut self.is_idle) { self.limit } else { self.limit.max(marked.used_at_end) };
        let has_idle_holes = marked.occupied_after > reach + self.left + MODEST_HEADROOM;
        let counts = has_idle_holes && self.goals.aim != Aim::ShortPauses;
        self.fragmented_markings = if counts { self.fragmented_markings + 1 } else { 0 };
    }

    /// `used_before` is the size that the old space had reached.
    pub fn after_full(&mut self, cost: Cost, used_before: usize, live: usize) {
        self.want_headroom(used_before.saturating_sub(self.left), cost.pause, cost.interval, STOPPED_SHARE);
        let is_futile = self.max - live < self.max / 50 && cost.share() > 0.9;
        self.futile_collections = if is_futile { self.futile_collections + 1 } else { 0 };
        (self.live, self.left, self.fragmented_markings) = (live, live, 0);
        self.set_limit(live);
    }

    /// The program prefers a small heap for now.
    pub fn after_requested_full(&mut self) {
        (self.futile_collections, self.lasting_headroom) = (0, 0);
        self.set_limit(self.left);
    }

    /// The program is idle, so nothing would fill the holes, and one marking that finds them is enough.
    pub fn expect_no_growth(&mut self) {
        (self.wanted_headroom, self.runway, self.is_idle) = (0, 0, true);
        self.fragmented_markings = MAX_FRAGMENTED_MARKINGS - 1;
    }

    /// A large object has been allocated after a full collection.
    pub fn count_as_live(&mut self, used: usize) {
        (self.live, self.left) = (used, used);
        self.set_limit(used);
    }

    /// Leaves the space room to grow from `used`: more if collecting is costly, but in proportion to live data.
    fn set_limit(&mut self, used: usize) {
        let most = MODEST_HEADROOM + self.live * if self.goals.aim == Aim::Throughput { 6 } else { 3 } / 2;
        let headroom = self.wanted_headroom.clamp(MIN_HEADROOM.max(self.live / 3), most.max(self.lasting_headroom));
        let wanted = (self.live + headroom).max(used + headroom / 2).max(self.initial);
        // The last quarter of what is free belongs to the nursery, and to a marking that takes longer than the last.
        self.limit = wanted.min(used + self.ceiling(used, wanted).saturating_sub(used) / 4 * 3);
    }

    /// A maximum that the machine or the container cannot hold is approached only as the live data demands.
    fn ceiling(&self, used: usize, wanted: usize) -> usize {
        let memory = if wanted > 2 * MODEST_HEADROOM { (self.goals.host.memory)() } else { usize::MAX };
        self.max.min((memory / 8 * 7).max(used + used / 8 + MIN_HEADROOM))
    }

    /// Whether it is time to give up softly reachable objects, with `needed` bytes alive or asked for.
    pub fn is_memory_short(&self, needed: usize) -> bool {
        self.max.saturating_sub(needed) < (self.max / 16).max(self.reserve())
    }

    /// Short pauses cannot wait for a full collection to give them up.
    pub fn marks_without_soft_references(&self) -> bool {
        self.goals.aim == Aim::ShortPauses && self.free() < self.max / 3
    }

    /// What the last collection found free.
    pub fn free(&self) -> usize {
        self.max.saturating_sub(self.live)
    }

    /// Whether to fail an allocation after the most thorough collection. The next one gets a fresh chance.
    pub fn gives_up(&mut self, needed: usize) -> bool {
        let is_thrashing = self.futile_collections >= MAX_FUTILE_COLLECTIONS;
        if is_thrashing {
            self.futile_collections = 0;
        }
        is_thrashing || self.max.saturating_sub(needed) < self.reserve()
    }

    /// What is still free when allocation first fails: enough to throw the error and handle it.
    fn reserve(&self) -> usize {
        (self.max / 256).max(128 * KIB)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::GIB;
    use crate::policy::{TEST_HOST, cost_of};

    fn policy(aim: Aim, max: usize) -> OldPolicy {
        OldPolicy::new(Goals::new(aim, None, TEST_HOST), max, 0)
    }

    fn marked(occupied_after: usize) -> Marked {
        Marked {
            live: 300 * MIB,
            used_at_start: 500 * MIB,
            used_at_end: 600 * MIB,
            used_after: 400 * MIB,
            occupied_after,
            busy_time: Duration::from_millis(500),
            interval: Duration::from_secs(1),
        }
    }

    #[test]
    fn headroom_follows_cost_within_bounds_set_by_live_data() {
        let limit_at = |percent| {
            let mut policy = policy(Aim::NoHelperThreads, 8 * GIB);
            policy.after_full(cost_of(percent), 600 * MIB, 300 * MIB);
            assert_eq!(policy.trigger(), policy.limit());
            policy.limit() / MIB
        };
        assert_eq!(limit_at(0), 400);
        assert!((500..700).contains(&limit_at(2)));
        assert_eq!(limit_at(50), 782);
    }

    #[test]
    fn headroom_is_less_modest_if_it_fills_within_milliseconds() {
        let limit_after = |millis| {
            let mut policy = policy(Aim::NoHelperThreads, 8 * GIB);
            let interval = Duration::from_millis(millis);
            policy.after_full(Cost { pause: interval, interval }, 40 * MIB, 2 * MIB);
            let limit = policy.limit();
            policy.after_requested_full();
            [limit / MIB, policy.limit() / MIB]
        };
        assert_eq!([1000, 20, 2].map(limit_after), [[37, 37], [52, 37], [66, 37]]);
    }

    #[test]
    fn headroom_stays_within_the_memory_that_there_is() {
        let mut policy = policy(Aim::NoHelperThreads, 30 * GIB);
        policy.after_full(cost_of(50), 20 * GIB, 10 * GIB);
        assert_eq!(policy.limit(), 13 * GIB);
    }

    #[test]
    fn marking_begins_early_enough_to_end_at_the_limit() {
        let mut policy = policy(Aim::Balance, 8 * GIB);
        policy.after_marking(marked(600 * MIB));
        assert_eq!([policy.trigger(), policy.limit()], [657 * MIB, 782 * MIB]);
    }

    #[test]
    fn lasting_holes_call_for_compaction_unless_pauses_must_be_short() {
        for (aim, verdicts) in [(Aim::Balance, [false, true]), (Aim::ShortPauses, [false, false])] {
            let mut policy = policy(aim, 8 * GIB);
            let seen = [(); 2].map(|()| {
                policy.after_marking(marked(3 * GIB));
                policy.is_fragmented()
            });
            assert_eq!(seen, verdicts);
        }
    }

    #[test]
    fn holes_that_fill_between_markings_are_kept_until_the_program_is_idle() {
        let mut policy = policy(Aim::Balance, 8 * GIB);
        let overshoot = Marked { used_at_end: 2 * GIB, ..marked(2 * GIB) };
        (0..3).for_each(|_| policy.after_marking(overshoot));
        assert!(!policy.is_fragmented());
        policy.expect_no_growth();
        policy.after_marking(overshoot);
        assert!(policy.is_fragmented());
    }

    #[test]
    fn futile_collections_end_in_one_failure() {
        let mut policy = policy(Aim::Balance, 1000 * MIB);
        let verdicts = [(); 6].map(|()| {
            policy.after_full(cost_of(99), 998 * MIB, 990 * MIB);
            policy.gives_up(990 * MIB)
        });
        assert_eq!(verdicts, [false, false, false, false, true, false]);
    }
}

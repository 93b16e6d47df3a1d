//! How large the spaces are and when a full collection is due, decided from live data and the cost of collecting.

use std::time::Duration;

use crate::layout::{KIB, MIB, OBJECT_ALIGNMENT};

const MIN_EDEN_SIZE: usize = 4 * MIB;
/// Eden may always grow to this. Beyond it, it grows with the old space, or if minor collections stay costly.
const MODEST_EDEN_SIZE: usize = 32 * MIB;
pub(crate) const MAX_EDEN_SIZE: usize = 192 * MIB;
pub(crate) const MAX_SURVIVOR_SIZE: usize = MAX_EDEN_SIZE / 2;
/// Eden doubles while minor collections take more than the first share of the time, and halves below the second.
const COSTLY_MINOR_SHARE: f64 = 0.06;
const CHEAP_MINOR_SHARE: f64 = 0.01;
/// A short program keeps a small footprint: eden outgrows its ceiling only after asking to this often.
const REQUESTS_PER_RAISE: u32 = 8;
/// A collection that takes this share of the time counts for several requests.
const CRUSHING_SHARE: f64 = 0.5;
/// Keeps one slow collection, on a busy machine for instance, from growing eden by itself.
const SHARE_SAMPLE_CAP: f64 = 0.15;
const MAX_TENURING_AGE: u32 = 4;

/// The old space's size when the first full collection is due.
const FIRST_OLD_LIMIT: usize = 24 * MIB;
const MIN_OLD_HEADROOM: usize = 8 * MIB;
/// Headroom aims to keep full collections to this share of the time.
const FULL_SHARE: f64 = 0.04;

/// After this many full collections in a row that take nearly all the time and leave nearly nothing free, give up.
const MAX_FUTILE_COLLECTIONS: u32 = 5;

/// The time that a collection took, and the time between the last one of its kind and its start.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub pause: Duration,
    pub interval: Duration,
}

impl Cost {
    fn share(self) -> f64 {
        self.pause.as_secs_f64() / (self.pause + self.interval).as_secs_f64().max(f64::MIN_POSITIVE)
    }
}

pub(crate) struct Policy {
    max: usize,
    initial: usize,
    eden_target: usize,
    minor_share: f64,
    /// How often eden was kept from growing, less how often it has shrunk since.
    refused_growths: u32,
    tenuring_age: u32,
    /// A full collection is due once the old space is larger.
    old_limit: usize,
    /// What the last full collection left.
    live: usize,
    /// The headroom that would keep full collections to their share.
    wanted_headroom: usize,
    futile_collections: u32,
}

impl Policy {
    pub fn new(max: usize, initial: usize) -> Self {
        let mut policy = Self {
            max,
            initial,
            eden_target: 0,
            minor_share: 0.0,
            refused_growths: 0,
            tenuring_age: MAX_TENURING_AGE,
            old_limit: 0,
            live: 0,
            wanted_headroom: FIRST_OLD_LIMIT,
            futile_collections: 0,
        };
        policy.resize_eden(0, 0);
        policy.set_old_limit(0);
        policy
    }

    pub fn max(&self) -> usize {
        self.max
    }

    pub fn old_limit(&self) -> usize {
        self.old_limit
    }

    pub fn tenuring_age(&self) -> u32 {
        self.tenuring_age
    }

    pub fn max_eden_size(&self) -> usize {
        align_down(self.max / 4).min(MAX_EDEN_SIZE)
    }

    /// Eden shrinks near the limit, so that the nursery and a copy of it always fit: minor collections cannot fail.
    pub fn eden_capacity(&self, old_used: usize, survivor_used: usize) -> usize {
        align_down(self.max.saturating_sub(old_used + 2 * survivor_used) / 2).min(self.eden_target)
    }

    /// Eden is full, and cannot be collected yet.
    pub fn put_off_minor(&mut self) {
        self.eden_target = (self.eden_target * 2).min(self.max_eden_size());
    }

    pub fn survivor_capacity(&self) -> usize {
        align_down(self.eden_target / 2)
    }

    /// Whether an object is too costly to copy, and so starts in the old space.
    pub fn is_large(&self, size: usize) -> bool {
        size > self.eden_target / 4
    }

    /// Whether the old space may grow to `old_used` without a full collection.
    pub fn old_may_reach(&self, old_used: usize, young_used: usize) -> bool {
        old_used <= self.old_limit && old_used + 2 * young_used <= self.max
    }

    pub fn after_minor(&mut self, cost: Cost, eden_used: usize, survivor_used: usize, old_used: usize) {
        self.tenuring_age = if survivor_used > self.survivor_capacity() / 2 { 1 } else { MAX_TENURING_AGE };
        // A collection that was asked for early says nothing of eden's size.
        if eden_used < self.eden_target / 2 {
            return;
        }
        self.minor_share += (cost.share().min(SHARE_SAMPLE_CAP) - self.minor_share) / 3.0;
        let target = match self.minor_share {
            COSTLY_MINOR_SHARE.. => self.eden_target * 2,
            ..CHEAP_MINOR_SHARE => self.eden_target / 2,
            _ => return,
        };
        let before = self.eden_target;
        self.resize_eden(target, old_used);
        if target < before {
            self.refused_growths = self.refused_growths.saturating_sub(REQUESTS_PER_RAISE);
        } else if self.eden_target < target.min(self.max_eden_size()) {
            self.refused_growths += if cost.share() < CRUSHING_SHARE { 1 } else { REQUESTS_PER_RAISE / 2 };
        }
        // Start the evidence for the next step from the middle.
        self.minor_share = (COSTLY_MINOR_SHARE + CHEAP_MINOR_SHARE) / 2.0;
    }

    fn resize_eden(&mut self, target: usize, old_used: usize) {
        // By the size that the old space will reach, or each full collection would shrink eden for it to grow again.
        let earned = MODEST_EDEN_SIZE << (self.refused_growths / REQUESTS_PER_RAISE);
        let ceiling = earned.max(old_used.max(self.old_limit) / 2).max(self.initial / 4);
        self.eden_target = align_down(target.clamp(MIN_EDEN_SIZE, ceiling)).min(self.max_eden_size());
    }

    /// `old_before` is the size that the old space had reached.
    pub fn after_full(&mut self, cost: Cost, old_before: usize, live: usize) {
        let growth = old_before.saturating_sub(self.live) as f64;
        let growth_per_pause = growth * cost.pause.as_secs_f64() / cost.interval.as_secs_f64().max(1e-6);
        self.wanted_headroom = (growth_per_pause / FULL_SHARE) as usize;
        let is_futile = self.max - live < self.max / 50 && cost.share() > 0.9;
        self.futile_collections = if is_futile { self.futile_collections + 1 } else { 0 };
        self.live = live;
        self.set_old_limit(live);
        self.resize_eden(self.eden_target, live);
    }

    /// The program asked for a full collection, so it prefers a small heap to a fast one for now.
    pub fn after_requested_full(&mut self) {
        self.futile_collections = 0;
        self.resize_eden(self.eden_target / 2, self.live);
    }

    /// Leaves the old space room to grow from `used`: more if collecting is costly, but in proportion to live data.
    pub fn set_old_limit(&mut self, used: usize) {
        let headroom = self.wanted_headroom.clamp(MIN_OLD_HEADROOM.max(used / 3), MODEST_EDEN_SIZE + used + used / 2);
        let wanted = (used + headroom).max(self.initial);
        // The last quarter of what is free belongs to the nursery.
        self.old_limit = wanted.min(used + (self.max - used) / 4 * 3);
    }

    /// Whether it is time to give up softly reachable objects, with `needed` bytes alive or asked for.
    pub fn is_memory_short(&self, needed: usize) -> bool {
        self.max.saturating_sub(needed) < (self.max / 16).max(self.reserve())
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

fn align_down(size: usize) -> usize {
    size & !(OBJECT_ALIGNMENT - 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::GIB;

    fn cost(percent: u64) -> Cost {
        Cost { pause: Duration::from_millis(percent), interval: Duration::from_millis(100 - percent) }
    }

    fn eden_after(policy: &mut Policy, collections: usize, percent: u64, old_used: usize) -> usize {
        for _ in 0..collections {
            policy.after_minor(cost(percent), policy.eden_target, 0, old_used);
        }
        policy.eden_capacity(old_used, 0)
    }

    #[test]
    fn eden_follows_the_cost_of_collection() {
        let mut policy = Policy::new(8 * GIB, 0);
        assert_eq!(eden_after(&mut policy, 1, 90, 0), MIN_EDEN_SIZE);
        assert_eq!(eden_after(&mut policy, 10, 30, 0), MODEST_EDEN_SIZE);
        assert_eq!(eden_after(&mut policy, 8, 30, 0), 2 * MODEST_EDEN_SIZE);
        assert_eq!(eden_after(&mut policy, 20, 30, GIB), MAX_EDEN_SIZE);
        assert_eq!(eden_after(&mut policy, 20, 3, GIB), MAX_EDEN_SIZE);
        assert_eq!(eden_after(&mut policy, 40, 0, GIB), MIN_EDEN_SIZE);
    }

    #[test]
    fn headroom_follows_cost_within_bounds_set_by_live_data() {
        let limit_at = |percent| {
            let mut policy = Policy::new(8 * GIB, 0);
            policy.after_full(cost(percent), 600 * MIB, 300 * MIB);
            policy.old_limit() / MIB
        };
        assert_eq!(limit_at(0), 400);
        assert!((500..700).contains(&limit_at(2)));
        assert_eq!(limit_at(50), 782);
    }

    #[test]
    fn futile_collections_end_in_one_failure() {
        let mut policy = Policy::new(1000 * MIB, 0);
        let verdicts = [(); 6].map(|()| {
            policy.after_full(cost(99), 998 * MIB, 990 * MIB);
            policy.gives_up(990 * MIB)
        });
        assert_eq!(verdicts, [false, false, false, false, true, false]);
    }
}

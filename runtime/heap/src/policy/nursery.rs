//! Eden's size and the tenuring age, decided from the cost of minor collections and from what survives them.

use std::time::Duration;

use super::{Aim, Cost, Goals, align_down};
use crate::layout::{KIB, MIB};

const USUAL_MIN_EDEN_SIZE: usize = 4 * MIB;
/// For a pause goal, eden shrinks as far as this.
const TINY_EDEN_SIZE: usize = 512 * KIB;
/// Eden may always grow to this. Beyond it, it grows with the old space, or if minor collections stay costly.
const MODEST_EDEN_SIZE: usize = 16 * MIB;
pub(crate) const MAX_EDEN_SIZE: usize = 192 * MIB;
pub(crate) const MAX_SURVIVOR_SIZE: usize = MAX_EDEN_SIZE / 2;
/// Eden doubles while minor collections take more than the first share of the time, and halves below the second.
const COSTLY_SHARE: f64 = 0.06;
const CHEAP_SHARE: f64 = 0.01;
/// A short program keeps a small footprint: eden outgrows its ceiling only after asking to this often.
const REQUESTS_PER_RAISE: u32 = 8;
const MAX_RAISES: u32 = 4;
/// A collection that takes this share of the time counts for several requests.
const CRUSHING_SHARE: f64 = 0.5;
/// Keeps one slow collection, on a busy machine for instance, from growing eden by itself.
const SHARE_SAMPLE_CAP: f64 = 0.15;
/// What copying a MiB takes at worst: small objects, each held by a slot somewhere in a large old space.
const WORST_TIME_PER_MIB: Duration = Duration::from_micros(2500);
/// Below this much copying, helpers would wake up too late to be of use.
const SHARED_COPYING_TIME: Duration = Duration::from_millis(2);

const MAX_TENURING_AGE: u32 = 4;
/// When nearly all survivors survive again, ageing only copies them twice. It is tried again after this many collections.
const EAGER_COLLECTIONS: u32 = 24;

/// What a minor collection did.
#[derive(Clone, Copy)]
pub(crate) struct Minor {
    pub cost: Cost,
    /// The part of the pause that depends on eden's size, and how many threads shared it.
    pub copying_time: Duration,
    pub threads: usize,
    pub eden_used: usize,
    pub survivors_before: usize,
    /// The bytes of those that survived again.
    pub aged: usize,
    pub survivors_after: usize,
    pub promoted: usize,
    /// What the last collection of the old space found alive.
    pub old_live: usize,
}

pub(crate) struct NurseryPolicy {
    goals: Goals,
    max: usize,
    initial: usize,
    eden_target: usize,
    share: f64,
    /// How often eden was kept from growing, less how often it has shrunk since.
    refused_growths: u32,
    tenuring_age: u32,
    /// How many more collections promote every survivor.
    eager_collections: u32,
    /// What the last collection's copying would have taken one thread.
    copying_work: Duration,
    /// The recent cost of copying.
    seconds_per_byte: f64,
}

impl NurseryPolicy {
    pub fn new(goals: Goals, max: usize, initial: usize) -> Self {
        let mut policy = Self {
            goals,
            max,
            initial,
            eden_target: 0,
            share: 0.0,
            refused_growths: if goals.aim == Aim::Throughput { MAX_RAISES * REQUESTS_PER_RAISE } else { 0 },
            tenuring_age: MAX_TENURING_AGE,
            eager_collections: 0,
            copying_work: Duration::ZERO,
            seconds_per_byte: 0.0,
        };
        policy.shrink();
        policy
    }

    pub fn tenuring_age(&self) -> u32 {
        if self.eager_collections > 0 { 0 } else { self.tenuring_age }
    }

    pub fn wants_helpers(&self) -> bool {
        self.copying_work >= SHARED_COPYING_TIME
    }

    pub fn max_eden_size(&self) -> usize {
        align_down(self.max / 4).min(MAX_EDEN_SIZE)
    }

    /// Eden shrinks near the limit, so that the nursery and a copy of it always fit: minor collections cannot fail.
    pub fn eden_capacity(&self, old_used: usize, survivor_used: usize) -> usize {
        align_down(self.max.saturating_sub(old_used + 2 * survivor_used) / 2).min(self.eden_target)
    }

    /// During a marking, copying marks too and has a helper less. So a rare, long pause would take three times as long.
    pub fn eden_limit_while_marking(&self) -> usize {
        let has_rare_pauses = !self.goals.rare_pause.is_zero() && self.copying_work > self.goals.rare_pause / 2;
        // Any object that is not large still has to fit.
        if has_rare_pauses { self.eden_target / 4 } else { self.eden_target }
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

    /// `old_size` is what the old space has reached or is about to.
    pub fn after_minor(&mut self, minor: Minor, old_size: usize) {
        self.choose_tenuring_age(minor);
        // A collection that was asked for early says nothing of eden's size.
        if minor.eden_used < self.eden_target / 2 {
            return;
        }
        self.copying_work = minor.copying_time * minor.threads as u32;
        let load = self.allowed_copying_time(minor).map_or(0.0, |time| minor.copying_time.div_duration_f64(time));
        if load > 1.0 {
            let fitting = (self.eden_target as f64 / load.min(4.0) * 0.8) as usize;
            self.eden_target = align_down(fitting.max(TINY_EDEN_SIZE)).min(self.eden_target);
            return;
        }
        self.share += (minor.cost.share().min(SHARE_SAMPLE_CAP) - self.share) / 3.0;
        let before = self.eden_target;
        let target = match self.share {
            COSTLY_SHARE.. => (before as f64 * (0.8 / load).min(self.room_without_helpers()).clamp(1.0, 2.0)) as usize,
            ..CHEAP_SHARE => (before / 2).max(before.min(USUAL_MIN_EDEN_SIZE)),
            _ => return,
        };
        self.resize(target, old_size);
        if target < before && self.goals.aim != Aim::Throughput {
            self.refused_growths = self.refused_growths.saturating_sub(REQUESTS_PER_RAISE);
        } else if self.eden_target < align_down(target.min(self.largest_eden())) {
            self.refused_growths += if minor.cost.share() < CRUSHING_SHARE { 1 } else { REQUESTS_PER_RAISE / 2 };
        }
        // Start the evidence for the next step from the middle.
        self.share = (COSTLY_SHARE + CHEAP_SHARE) / 2.0;
    }

    fn allowed_copying_time(&mut self, minor: Minor) -> Option<Duration> {
        let copied = minor.survivors_after + minor.promoted;
        if copied >= TINY_EDEN_SIZE {
            self.seconds_per_byte += (minor.copying_time.as_secs_f64() / copied as f64 - self.seconds_per_byte) / 4.0;
        }
        // Past the size of all live data, a larger eden has no more to copy, and does so less often.
        let live = minor.old_live.max(copied);
        // An eden that has got there is judged mildly, or it would shrink and grow by turns.
        let live = if self.eden_target > live { live / 3 * 2 } else { live };
        let may_outgrow_live_data = 5 * live <= 2 * self.largest_eden()
            && live as f64 * self.seconds_per_byte < self.goals.rare_pause.as_secs_f64();
        // Half of the goal is left for the roots, for the end of a marking, and for bad luck.
        self.goals.pause.map(|goal| if may_outgrow_live_data { 2 * self.goals.rare_pause } else { goal / 2 })
    }

    /// How many times the last copy fits in a rare pause, should the helpers be kept from it.
    fn room_without_helpers(&self) -> f64 {
        if self.goals.rare_pause.is_zero() {
            f64::MAX
        } else {
            self.goals.rare_pause.div_duration_f64(self.copying_work)
        }
    }

    fn choose_tenuring_age(&mut self, minor: Minor) {
        let is_crowded = |survivors| survivors > self.survivor_capacity() / 2;
        let is_ageing_futile = is_crowded(minor.survivors_before) && minor.aged > minor.survivors_before / 8 * 7;
        self.tenuring_age = if is_crowded(minor.survivors_after) { 1 } else { MAX_TENURING_AGE };
        self.eager_collections =
            if is_ageing_futile { EAGER_COLLECTIONS } else { self.eager_collections.saturating_sub(1) };
    }

    /// Short pauses have to hold even when all of a sudden everything survives.
    fn largest_eden(&self) -> usize {
        let worst_case = |goal: Duration| (goal.div_duration_f64(WORST_TIME_PER_MIB) * MIB as f64) as usize;
        let for_pauses = self.goals.pause.filter(|_| self.goals.aim == Aim::ShortPauses).map(worst_case);
        for_pauses.map_or(usize::MAX, |size| size.max(TINY_EDEN_SIZE)).min(self.max_eden_size())
    }

    fn resize(&mut self, target: usize, old_size: usize) {
        let earned = MODEST_EDEN_SIZE << (self.refused_growths / REQUESTS_PER_RAISE).min(MAX_RAISES);
        let ceiling = earned.max(old_size / 2).max(self.initial / 4);
        self.eden_target = align_down(target.min(ceiling).min(self.largest_eden()));
    }

    /// The program has asked for a full collection, so it prefers a small heap to a fast one for now.
    pub fn halve(&mut self, old_size: usize) {
        self.resize((self.eden_target / 2).max(USUAL_MIN_EDEN_SIZE), old_size);
    }

    pub fn shrink(&mut self) {
        self.copying_work = Duration::ZERO;
        self.resize(USUAL_MIN_EDEN_SIZE, 0);
    }

    /// The next collection leaves the nursery empty.
    pub fn promote_all_once(&mut self) {
        self.eager_collections = 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::GIB;
    use crate::policy::{TEST_HOST, cost_of};

    fn policy(aim: Aim) -> NurseryPolicy {
        NurseryPolicy::new(Goals::new(aim, None, TEST_HOST), 8 * GIB, 0)
    }

    fn minor(policy: &NurseryPolicy, percent: u64) -> Minor {
        let (cost, eden_used) = (cost_of(percent), policy.eden_target);
        Minor {
            cost,
            copying_time: cost.pause,
            threads: 1,
            eden_used,
            survivors_before: 0,
            aged: 0,
            survivors_after: 0,
            promoted: 0,
            old_live: GIB,
        }
    }

    fn eden_after(policy: &mut NurseryPolicy, collections: usize, percent: u64, old_used: usize) -> usize {
        for _ in 0..collections {
            policy.after_minor(minor(policy, percent), old_used);
        }
        policy.eden_capacity(old_used, 0)
    }

    #[test]
    fn eden_follows_the_cost_of_collection() {
        let mut policy = policy(Aim::Balance);
        assert_eq!(eden_after(&mut policy, 1, 90, 0), USUAL_MIN_EDEN_SIZE);
        assert_eq!(eden_after(&mut policy, 10, 30, 0), MODEST_EDEN_SIZE);
        assert_eq!(eden_after(&mut policy, 8, 30, 0), 2 * MODEST_EDEN_SIZE);
        assert_eq!(eden_after(&mut policy, 20, 30, GIB), MAX_EDEN_SIZE);
        assert_eq!(eden_after(&mut policy, 20, 3, GIB), MAX_EDEN_SIZE);
        assert_eq!(eden_after(&mut policy, 40, 0, GIB), USUAL_MIN_EDEN_SIZE);
    }

    #[test]
    fn eden_settles_where_copying_fits_the_pause_goal() {
        for (aim, goal) in [(Aim::Balance, 20), (Aim::ShortPauses, 5)] {
            let mut policy = policy(aim);
            let copying_time = |policy: &NurseryPolicy| Duration::from_micros((3 * policy.eden_target / KIB) as u64);
            for _ in 0..30 {
                policy.after_minor(Minor { copying_time: copying_time(&policy), ..minor(&policy, 60) }, GIB);
            }
            assert!((goal * 300..=goal * 500).contains(&copying_time(&policy).as_micros()), "{aim:?}");
        }
    }

    #[test]
    fn eden_outgrows_live_data_that_is_quick_to_copy() {
        let eden_for = |micros_per_mib: usize| {
            let mut policy = policy(Aim::Balance);
            for _ in 0..50 {
                let promoted = policy.eden_target.min(64 * MIB);
                let copying_time = Duration::from_micros((promoted * micros_per_mib / MIB) as u64);
                policy.after_minor(Minor { copying_time, promoted, old_live: 64 * MIB, ..minor(&policy, 60) }, 0);
            }
            policy.eden_target
        };
        assert_eq!(eden_for(500), MAX_EDEN_SIZE);
        assert!(eden_for(2000) <= 5 * MIB);
    }

    #[test]
    fn eden_that_has_outgrown_live_data_stays_large_except_during_a_marking() {
        let mut policy = policy(Aim::Balance);
        for live in [64 * MIB, 100 * MIB] {
            for _ in 0..50 {
                let promoted = policy.eden_target.min(live);
                let copying_time = Duration::from_micros((promoted * 500 / MIB) as u64);
                policy.after_minor(Minor { copying_time, promoted, old_live: live, ..minor(&policy, 60) }, 0);
            }
            assert_eq!([policy.eden_target, policy.eden_limit_while_marking()], [MAX_EDEN_SIZE, MAX_EDEN_SIZE / 4]);
        }
    }

    #[test]
    fn eden_grows_only_until_one_thread_would_need_a_whole_rare_pause() {
        let mut policy = policy(Aim::Balance);
        for _ in 0..100 {
            let copying_time = Duration::from_micros((policy.eden_target / MIB * 250) as u64);
            policy.after_minor(Minor { copying_time, threads: 2, old_live: 64 * MIB, ..minor(&policy, 60) }, GIB);
        }
        assert!((110..=130).contains(&(policy.eden_target / MIB)), "{}", policy.eden_target);
    }

    #[test]
    fn eden_keeps_a_sound_size_under_any_goal() {
        for millis in [1, 7, 200] {
            let pause = Some(Duration::from_millis(millis));
            let goals = Goals::new(Aim::Balance.with_goal(pause), pause, TEST_HOST);
            let mut policy = NurseryPolicy::new(goals, GIB, 0);
            let first = policy.eden_target;
            for _ in 0..2000 {
                policy.after_minor(Minor { old_live: 0, ..minor(&policy, 20) }, 0);
                assert!(policy.eden_target >= first, "{millis} ms");
            }
            policy.shrink();
            assert_eq!(policy.eden_target, first);
        }
    }

    #[test]
    fn survivors_are_promoted_at_once_for_a_while_if_ageing_frees_nothing() {
        let mut policy = policy(Aim::Balance);
        let crowded = Minor { survivors_before: 2 * MIB, survivors_after: 2 * MIB, ..minor(&policy, 3) };
        policy.after_minor(Minor { aged: MIB, ..crowded }, 0);
        assert_eq!(policy.tenuring_age(), 1);
        policy.after_minor(Minor { aged: 2 * MIB, ..crowded }, 0);
        assert_eq!(policy.tenuring_age(), 0);
        eden_after(&mut policy, EAGER_COLLECTIONS as usize, 3, 0);
        assert_eq!(policy.tenuring_age(), MAX_TENURING_AGE);
    }
}

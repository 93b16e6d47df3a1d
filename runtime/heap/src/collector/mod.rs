//! The spaces, allocation in them, and which collections a request leads to. `policy` supplies the numbers.

mod chores;
mod concurrent;
mod full;
mod minor;

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::crew::Crew;
use crate::cycle::Cycle;
use crate::heap::{Collection, HeapConfig, Outcome, Request};
use crate::layout::{HEAP_END, HUGE_PAGE_SIZE, MIB, OBJECT_ALIGNMENT, YOUNG_START};
use crate::live_map::LiveMap;
use crate::object::ObjectRef;
use crate::old::OldSpace;
use crate::policy::{Cost, Goals, MAX_EDEN_SIZE, MAX_SURVIVOR_SIZE, NurseryPolicy, OldPolicy};
use crate::references::{PendingList, ReferenceLayout, SoftClock, SoftReferences};
use crate::roots::{Globals, Roots};
use crate::scavenge::Worker;
use crate::space::{Grant, QUARANTINE_SIZE, Space};
use crate::statistics::{CollectionTotals, PoolUsage, Statistics};
use crate::{remembered, verify};
pub use chores::Chore;

const EDEN_RANGE: Range<usize> = YOUNG_START..YOUNG_START + 256 * MIB;
const SURVIVOR_RANGES: [Range<usize>; 2] = [EDEN_RANGE.end..HEAP_END - 128 * MIB, HEAP_END - 128 * MIB..HEAP_END];
const _: () = assert!(EDEN_RANGE.start + QUARANTINE_SIZE + MAX_EDEN_SIZE < EDEN_RANGE.end);
const _: () = assert!(SURVIVOR_RANGES[1].start + QUARANTINE_SIZE + MAX_SURVIVOR_SIZE < HEAP_END);

/// No thread gets more of eden at once than one of this many parts.
const MIN_BUFFERS_IN_EDEN: usize = 32;
/// Holes may take the old space's blocks this far past the maximum heap before it is compacted.
const HOLE_ALLOWANCE: usize = 4 * MIB;

/// The totals of one kind of collection, and when the last one ended.
struct History {
    totals: CollectionTotals,
    last_end: Instant,
}

impl History {
    fn new(now: Instant) -> Self {
        Self { totals: CollectionTotals::default(), last_end: now }
    }

    fn record(&mut self, start: Instant) -> Cost {
        let end = Instant::now();
        let cost = Cost { pause: end - start, interval: start - self.last_end };
        self.totals.count += 1;
        self.totals.time += cost.pause;
        self.last_end = end;
        cost
    }
}

/// What a collection needs of the stopped world.
pub(crate) struct Pause<'a> {
    pub roots: &'a mut dyn Roots,
    pub pending: &'a PendingList,
}

pub(crate) struct Collector {
    // Dropped first and second: the next heap may install its own set as soon as the spaces are unmapped.
    crew: Crew,
    _remembered: remembered::Installation,
    globals: &'static dyn Globals,
    eden: Space,
    survivor: Space,
    /// Empty between collections.
    spare_survivor: Space,
    old: OldSpace,
    /// The remembered set has memory for promotions up to here.
    backed_end: usize,
    workers: Vec<Worker>,
    cycle: Option<Arc<Cycle>>,
    is_marking_wanted: bool,
    /// By the last full collection.
    has_kept_soft_referents: bool,
    pub goals: Goals,
    nursery_policy: NurseryPolicy,
    old_policy: OldPolicy,
    reference_layout: Option<ReferenceLayout>,
    soft_clock: Option<SoftClock>,
    soft_time_per_mib: Duration,
    verifies: bool,
    created: Instant,
    minor_history: History,
    /// Of the pauses that end a marking. Its `last_end` counts full collections too.
    marking_history: History,
    full_history: History,
    idleness: chores::Idleness,
    /// For the next marking, and the address up to which they have been backed.
    next_marks: Option<(LiveMap, usize)>,
}

impl Collector {
    pub fn new(config: HeapConfig, globals: &'static dyn Globals) -> io::Result<Self> {
        let now = Instant::now();
        let [first_survivor, second_survivor] = SURVIVOR_RANGES;
        let goals = Goals::new(config.aim, config.pause_goal, config.host);
        crate::page_ahead::allow(goals.has_threads());
        Ok(Self {
            globals,
            eden: Space::new(EDEN_RANGE, 0)?,
            survivor: Space::new(first_survivor, HUGE_PAGE_SIZE)?,
            spare_survivor: Space::new(second_survivor, HUGE_PAGE_SIZE)?,
            old: OldSpace::new(config.max)?,
            // Only now, when holding the address ranges has shown that this is the only heap.
            _remembered: remembered::Installation::new()?,
            crew: Crew::new(goals),
            backed_end: 0,
            next_marks: None,
            workers: Vec::new(),
            cycle: None,
            is_marking_wanted: false,
            has_kept_soft_referents: false,
            goals,
            nursery_policy: NurseryPolicy::new(goals, config.max, config.initial),
            old_policy: OldPolicy::new(goals, config.max, config.initial),
            reference_layout: None,
            soft_clock: None,
            soft_time_per_mib: config.soft_time_per_mib,
            verifies: config.verify,
            created: now,
            minor_history: History::new(now),
            marking_history: History::new(now),
            full_history: History::new(now),
            idleness: chores::Idleness::default(),
        })
    }

    pub fn back_first_objects(&self) {
        self.eden.back_first_page();
    }

    pub fn set_reference_layout(&mut self, layout: ReferenceLayout) {
        self.reference_layout = Some(layout);
    }

    pub fn set_soft_clock(&mut self, clock: SoftClock) {
        self.soft_clock = Some(clock);
    }

    pub fn request_marking(&mut self) {
        self.is_marking_wanted = true;
    }

    fn young_used(&self) -> usize {
        self.eden.used() + self.survivor.used()
    }

    fn used(&self) -> usize {
        self.old.used() + self.young_used()
    }

    fn eden_capacity(&self) -> usize {
        self.nursery_policy.eden_capacity(self.old.used(), self.survivor.used())
    }

    fn extents(&self) -> [Range<usize>; 3] {
        [self.old.extent(), self.survivor.occupied(), self.eden.occupied()]
    }

    /// As on HotSpot, a soft reference may go unused for longer the more memory is free.
    fn recent_soft_references(&self) -> SoftReferences {
        let allowance = self.soft_time_per_mib.as_millis() * (self.old_policy.free() / MIB) as u128;
        let since = |clock: SoftClock| clock.clock.load(Relaxed) - allowance.try_into().unwrap_or(i64::MAX);
        self.soft_clock.map_or(SoftReferences::All, |clock| SoftReferences::UsedSince(clock, since(clock)))
    }

    /// Takes up to `wanted` bytes of eden, and at least `least`.
    pub fn allocate_buffer(&mut self, least: usize, wanted: usize) -> Option<Grant> {
        let limit = if self.cycle.is_some() { self.nursery_policy.eden_limit_while_marking() } else { usize::MAX };
        let capacity = self.eden_capacity();
        let room = capacity.min(limit).saturating_sub(self.eden.used());
        let fair = (capacity / MIN_BUFFERS_IN_EDEN).next_multiple_of(OBJECT_ALIGNMENT).max(least);
        (least <= room).then(|| self.eden.allocate(wanted.min(fair).min(room)))
    }

    /// Whether a marking has been asked for that a collection could begin.
    pub fn owes_marking(&self) -> bool {
        self.is_marking_wanted && self.cycle.is_none()
    }

    /// Takes the memory of one object, if that needs no collection.
    pub fn allocate(&mut self, size: usize) -> Option<Grant> {
        if self.nursery_policy.is_large(size) && self.is_old_due(size) { None } else { self.allocate_even_if_due(size) }
    }

    /// Whether a pause should begin a marking or try to end one, before the old space grows by `size`.
    fn is_old_due(&self, size: usize) -> bool {
        let used = self.old.used().saturating_add(size);
        match &self.cycle {
            Some(cycle) => cycle.has_run_dry() || used > cycle.pace.end,
            None => self.is_marking_wanted || used > self.old_policy.trigger(),
        }
    }

    fn allocate_even_if_due(&mut self, size: usize) -> Option<Grant> {
        if !self.nursery_policy.is_large(size) {
            return self.allocate_buffer(size, size);
        }
        let max = self.old_policy.max();
        let fits = self.old.used().saturating_add(size) + 2 * self.young_used() <= max
            && self.old.occupied() + size <= max + HOLE_ALLOWANCE;
        let grant = fits.then(|| self.old.allocate_large(size))??;
        self.idleness.note_allocated(size);
        self.report_growth();
        Some(grant)
    }

    pub fn collect(&mut self, request: Request, pause: &mut Pause<'_>) -> Outcome {
        let start = Instant::now();
        let (used_before, had_cycle) = (self.used(), self.cycle.is_some());
        self.verify("before", pause);
        let (collection, allocation) = match request {
            Request::Minor => (Some(self.collect_what_is_due(0, pause)), None),
            Request::Marking => (Some(self.collect_for_marking(pause)), None),
            Request::Idle => (Some(self.collect_for_idleness(pause)), None),
            Request::Full => (Some(self.collect_on_request(pause)), None),
            Request::Allocate(size) => self.make_room(size, pause),
        };
        if let Some(soft) = self.soft_clock {
            soft.clock.store(self.created.elapsed().as_millis() as i64, Relaxed);
        }
        self.release_unused(request, collection);
        self.verify("after", pause);
        Outcome {
            used_after: self.used() - allocation.as_ref().map_or(0, Grant::size),
            allocation,
            collection,
            has_begun_marking: self.cycle.is_some() && !had_cycle,
            used_before,
            pause: start.elapsed(),
        }
    }

    pub fn serve_without_moving(&mut self, request: Request) -> Outcome {
        let used = self.used();
        let allocate = |size| {
            self.allocate_even_if_due(size).or_else(|| {
                self.nursery_policy.put_off_minor();
                self.allocate_even_if_due(size)
            })
        };
        Outcome {
            allocation: if let Request::Allocate(size) = request { Some(size).and_then(allocate) } else { None },
            collection: None,
            has_begun_marking: false,
            used_before: used,
            used_after: used,
            pause: Duration::ZERO,
        }
    }

    /// The old space is about to get an object of `large_size` bytes.
    fn collect_what_is_due(&mut self, large_size: usize, pause: &mut Pause<'_>) -> Collection {
        let is_due = self.is_old_due(large_size);
        let begins = is_due && self.cycle.is_none();
        // The end of a marking is likely to free some.
        let allowance = HOLE_ALLOWANCE + if self.cycle.is_some() { self.old_policy.max() / 8 } else { 0 };
        let lacks_blocks =
            self.old.occupied() > self.old_policy.max() + allowance || !self.old.can_promote(self.young_used());
        if lacks_blocks || self.old_policy.is_fragmented() || begins && !self.old_policy.marks_concurrently() {
            self.collect_all(self.recent_soft_references(), pause);
            return Collection::Full;
        }
        if begins {
            self.collect_nursery_and_begin_marking(pause);
            return Collection::Minor;
        }
        self.collect_nursery(minor::Stacks::Changed, pause);
        let deadline = Instant::now() + self.goals.finishing_time();
        if is_due && self.finish_marking(Some(deadline), pause) { Collection::EndOfMarking } else { Collection::Minor }
    }

    /// Tries ever more thorough collections until `size` bytes can be had.
    fn make_room(&mut self, size: usize, pause: &mut Pause<'_>) -> (Option<Collection>, Option<Grant>) {
        if let Some(grant) = (!self.owes_marking()).then(|| self.allocate(size)).flatten() {
            return (None, Some(grant));
        }
        let large_size = if self.nursery_policy.is_large(size) { size } else { 0 };
        let mut collection = self.collect_what_is_due(large_size, pause);
        if collection < Collection::Full {
            let mut grant = self.allocate_with_room_to_spare(size);
            if grant.is_none() && self.cycle.is_some() && self.finish_marking(None, pause) {
                (collection, grant) = (Collection::EndOfMarking, self.allocate_with_room_to_spare(size));
            }
            if grant.is_some() {
                return (Some(collection), grant);
            }
            self.collect_all(self.recent_soft_references(), pause);
        }
        self.allocate_after_full(size, pause)
    }

    /// Collecting a nursery that has shrunk to almost nothing would not be worth the pauses.
    fn allocate_with_room_to_spare(&mut self, size: usize) -> Option<Grant> {
        let is_short = self.old_policy.is_memory_short(self.used().saturating_add(size));
        if is_short && self.old_policy.marks_concurrently() { None } else { self.allocate_even_if_due(size) }
    }

    /// Gives back the pages that the spaces are not expected to need.
    fn release_unused(&mut self, request: Request, collection: Option<Collection>) {
        let is_frugal = request == Request::Full || self.idleness.is_trimmed();
        let eden_size = self.eden_capacity();
        let survivor_size = if is_frugal { 0 } else { self.nursery_policy.survivor_capacity().min(eden_size) };
        self.eden.release_beyond(eden_size);
        self.survivor.release_beyond(survivor_size);
        self.spare_survivor.release_beyond(survivor_size);
        // The minor collection that passes the limit may promote a nursery's worth.
        let old_size = if is_frugal { 0 } else { self.old_policy.limit() + self.old_policy.limit() / 8 + eden_size };
        match collection {
            _ if self.old.resident() <= old_size => {}
            Some(Collection::EndOfMarking) => _ = self.crew.start(self.old.release_beyond(old_size)),
            Some(Collection::Full | Collection::FullClearingSoft) => self.old.release_beyond(old_size)(),
            Some(Collection::Minor) | None => {}
        }
    }

    pub fn walk(&self, pause: &mut Pause<'_>, visit: &mut dyn FnMut(ObjectRef)) -> Result<(), String> {
        verify::walk(&self.extents(), self.globals, pause.roots, pause.pending, visit)
    }

    fn verify(&self, moment: &str, pause: &mut Pause<'_>) {
        if self.verifies
            && let Err(fault) = self.walk(pause, &mut |_| ())
        {
            panic!("the heap is corrupt {moment} a collection: {fault}");
        }
    }

    pub fn statistics(&self) -> Statistics {
        let max = self.old_policy.max();
        let max_eden = self.nursery_policy.max_eden_size();
        let eden = self.eden_capacity().max(self.eden.used());
        let survivor = self.survivor.used();
        let old = self.old_policy.limit().min(max.saturating_sub(eden + survivor)).max(self.old.used());
        Statistics {
            eden: PoolUsage { used: self.eden.used(), committed: eden, max: max_eden },
            survivor: PoolUsage { used: survivor, committed: survivor, max: max_eden / 2 },
            old: PoolUsage { used: self.old.used(), committed: old, max },
            minor: self.minor_history.totals,
            markings: self.marking_history.totals,
            full: self.full_history.totals,
        }
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        self.cycle.take().inspect(|cycle| cycle.end());
    }
}

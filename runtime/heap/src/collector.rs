//! The spaces, and the steps of each collection over them. [`Policy`] makes the decisions.

use std::io;
use std::ops::Range;
use std::time::Instant;

use crate::compact::compact;
use crate::heap::{Collection, HeapConfig, Outcome, Request};
use crate::layout::{HEAP_END, HEAP_START, HUGE_PAGE_SIZE, MIB, OBJECT_ALIGNMENT, YOUNG_START};
use crate::live_map::LiveMap;
use crate::mark::{Marked, SoftReferences, mark};
use crate::object::ObjectRef;
use crate::policy::{Cost, MAX_EDEN_SIZE, MAX_SURVIVOR_SIZE, Policy};
use crate::references::{PendingList, ReferenceLayout};
use crate::roots::{Globals, Roots};
use crate::scavenge::{Scavenge, Scratch};
use crate::space::{COPY_OVERRUN, Grant, QUARANTINE_SIZE, Space};
use crate::statistics::{CollectionTotals, PoolUsage, Statistics};
use crate::{remembered, verify};

const EDEN_RANGE: Range<usize> = YOUNG_START..YOUNG_START + 256 * MIB;
const SURVIVOR_RANGES: [Range<usize>; 2] = [EDEN_RANGE.end..HEAP_END - 128 * MIB, HEAP_END - 128 * MIB..HEAP_END];
const _: () = assert!(EDEN_RANGE.start + QUARANTINE_SIZE + MAX_EDEN_SIZE < EDEN_RANGE.end);
const _: () = assert!(SURVIVOR_RANGES[1].start + QUARANTINE_SIZE + MAX_SURVIVOR_SIZE < HEAP_END);

/// No thread gets more of eden at once than one of this many parts.
const MIN_BUFFERS_IN_EDEN: usize = 32;

/// The remembered set's bitmap is not worth giving back for a smaller old space.
const SMALL_OLD_SIZE: usize = 16 * MIB;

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

pub(crate) struct Collector {
    // Dropped first: the next heap may install its own set as soon as the spaces are unmapped.
    _remembered: remembered::Installation,
    globals: &'static dyn Globals,
    eden: Space,
    survivor: Space,
    /// Empty between collections.
    spare_survivor: Space,
    old: Space,
    live: LiveMap,
    scratch: Scratch,
    policy: Policy,
    reference_layout: Option<ReferenceLayout>,
    verifies: bool,
    minor_history: History,
    full_history: History,
}

impl Collector {
    pub fn new(config: HeapConfig, globals: &'static dyn Globals) -> io::Result<Self> {
        let now = Instant::now();
        let [first_survivor, second_survivor] = SURVIVOR_RANGES;
        Ok(Self {
            globals,
            eden: Space::new(EDEN_RANGE, 0)?,
            survivor: Space::new(first_survivor, HUGE_PAGE_SIZE)?,
            spare_survivor: Space::new(second_survivor, HUGE_PAGE_SIZE)?,
            old: Space::new(HEAP_START..HEAP_START + config.max, HUGE_PAGE_SIZE)?,
            live: LiveMap::new()?,
            // Only now, when holding the address ranges has shown that this is the only heap.
            _remembered: remembered::Installation::new()?,
            scratch: Scratch::default(),
            policy: Policy::new(config.max - COPY_OVERRUN, config.initial),
            reference_layout: None,
            verifies: config.verify,
            minor_history: History::new(now),
            full_history: History::new(now),
        })
    }

    pub fn back_first_objects(&self) {
        self.eden.back_first_page();
    }

    pub fn set_reference_layout(&mut self, layout: ReferenceLayout) {
        self.reference_layout = Some(layout);
    }

    fn young_used(&self) -> usize {
        self.eden.used() + self.survivor.used()
    }

    fn used(&self) -> usize {
        self.old.used() + self.young_used()
    }

    fn eden_capacity(&self) -> usize {
        self.policy.eden_capacity(self.old.used(), self.survivor.used())
    }

    fn occupied(&self) -> [Range<usize>; 3] {
        [&self.old, &self.survivor, &self.eden].map(Space::occupied)
    }

    /// Takes up to `wanted` bytes of eden, and at least `least`.
    pub fn allocate_buffer(&mut self, least: usize, wanted: usize) -> Option<Grant> {
        let room = self.eden_capacity().saturating_sub(self.eden.used());
        let fair = (self.eden_capacity() / MIN_BUFFERS_IN_EDEN).next_multiple_of(OBJECT_ALIGNMENT).max(least);
        (least <= room).then(|| self.eden.allocate(wanted.min(fair).min(room)))
    }

    /// Takes the memory of one object, if that needs no collection.
    pub fn allocate(&mut self, size: usize) -> Option<Grant> {
        if !self.policy.is_large(size) {
            return self.allocate_buffer(size, size);
        }
        let fits = self.policy.old_may_reach(self.old.used().saturating_add(size), self.young_used());
        fits.then(|| self.old.allocate(size))
    }

    pub fn collect(&mut self, request: Request, roots: &mut dyn Roots, pending: &PendingList) -> Outcome {
        let start = Instant::now();
        let used_before = self.used();
        self.verify("before", roots, pending);
        let (collection, grant) = match request {
            Request::Minor if !self.is_full_due() => {
                self.collect_nursery(roots, pending);
                (Some(Collection::Minor), None)
            }
            Request::Minor | Request::Full => {
                self.collect_all(roots, pending, SoftReferences::Keep);
                (Some(Collection::Full), None)
            }
            Request::Allocate(size) => self.make_room(size, roots, pending),
        };
        if request == Request::Full {
            self.policy.after_requested_full();
            self.release_unused(0, 0);
        } else {
            // The minor collection that passes the limit may promote a nursery's worth.
            self.release_unused(self.policy.old_limit() + self.eden_capacity(), self.policy.survivor_capacity());
        }
        self.verify("after", roots, pending);
        let used_after = self.used() - grant.as_ref().map_or(0, Grant::size);
        Outcome {
            allocation: grant.map(Grant::into_zeroed),
            collection,
            used_before,
            used_after,
            pause: start.elapsed(),
        }
    }

    pub fn serve_without_moving(&mut self, request: Request) -> Outcome {
        let used = self.used();
        let allocation = if let Request::Allocate(size) = request { self.allocate_regardless(size) } else { None };
        let allocation = allocation.map(Grant::into_zeroed);
        Outcome { allocation, collection: None, used_before: used, used_after: used, pause: Default::default() }
    }

    fn allocate_regardless(&mut self, size: usize) -> Option<Grant> {
        self.allocate(size).or_else(|| {
            self.policy.put_off_minor();
            let fits = self.old.used().saturating_add(size) + 2 * self.young_used() <= self.policy.max();
            if self.policy.is_large(size) { fits.then(|| self.old.allocate(size)) } else { self.allocate(size) }
        })
    }

    fn is_full_due(&self) -> bool {
        self.old.used() > self.policy.old_limit()
    }

    /// Tries ever more thorough collections until `size` bytes can be had.
    fn make_room(
        &mut self,
        size: usize,
        roots: &mut dyn Roots,
        pending: &PendingList,
    ) -> (Option<Collection>, Option<Grant>) {
        if let Some(grant) = self.allocate(size) {
            return (None, Some(grant));
        }
        if !self.policy.is_large(size) && !self.is_full_due() {
            self.collect_nursery(roots, pending);
            if let Some(grant) = self.allocate(size) {
                return (Some(Collection::Minor), Some(grant));
            }
        }
        let mut collection = Collection::Full;
        let marked = self.collect_all(roots, pending, SoftReferences::Keep);
        if marked.kept_soft_referents && self.policy.is_memory_short(self.used().saturating_add(size)) {
            collection = Collection::FullClearingSoft;
            self.collect_all(roots, pending, SoftReferences::Clear);
        }
        if self.policy.gives_up(self.used().saturating_add(size)) {
            return (Some(collection), None);
        }
        let in_eden = if self.policy.is_large(size) { None } else { self.allocate_buffer(size, size) };
        let grant = in_eden.unwrap_or_else(|| self.old.allocate(size));
        self.policy.set_old_limit(self.old.used());
        (Some(collection), Some(grant))
    }

    fn collect_nursery(&mut self, roots: &mut dyn Roots, pending: &PendingList) {
        let start = Instant::now();
        let eden_used = self.eden.used();
        let scavenge = Scavenge {
            survivor: &mut self.spare_survivor,
            survivor_capacity: self.policy.survivor_capacity(),
            old: &mut self.old,
            tenuring_age: self.policy.tenuring_age(),
            reference_layout: self.reference_layout,
            remembered: &mut remembered::lock(),
            scratch: &mut self.scratch,
        };
        scavenge.run(roots, pending);
        self.clear_nursery();
        std::mem::swap(&mut self.survivor, &mut self.spare_survivor);
        let cost = self.minor_history.record(start);
        self.policy.after_minor(cost, eden_used, self.survivor.used(), self.old.used());
    }

    fn collect_all(&mut self, roots: &mut dyn Roots, pending: &PendingList, soft: SoftReferences) -> Marked {
        let start = Instant::now();
        let old_before = self.old.occupied();
        let mut remembered = remembered::lock();
        remembered.clear();
        if old_before.len() > SMALL_OLD_SIZE {
            remembered.release(old_before.clone());
        }
        let spaces = self.occupied();
        let marked = mark(&mut self.live, self.globals, roots, pending, self.reference_layout, soft);
        let top = compact(&mut self.live, &spaces, self.globals, roots, pending);
        self.old.truncate(top, self.verifies);
        self.clear_nursery();
        let cost = self.full_history.record(start);
        self.minor_history.last_end = self.full_history.last_end;
        self.policy.after_full(cost, old_before.len(), self.old.used());
        marked
    }

    fn clear_nursery(&mut self) {
        self.eden.clear(self.verifies);
        self.survivor.clear(self.verifies);
    }

    /// Gives back the pages that the spaces are not expected to need.
    fn release_unused(&mut self, old_size: usize, survivor_size: usize) {
        let eden_size = self.eden_capacity();
        self.old.release_beyond(old_size);
        self.eden.release_beyond(eden_size);
        self.survivor.release_beyond(survivor_size.min(eden_size));
        self.spare_survivor.release_beyond(survivor_size.min(eden_size));
    }

    pub fn walk(
        &mut self,
        roots: &mut dyn Roots,
        pending: &PendingList,
        visit: &mut dyn FnMut(ObjectRef),
    ) -> Result<(), String> {
        verify::walk(&self.occupied(), &mut self.live, &mut remembered::lock(), self.globals, roots, pending, visit)
    }

    fn verify(&mut self, moment: &str, roots: &mut dyn Roots, pending: &PendingList) {
        if self.verifies
            && let Err(fault) = self.walk(roots, pending, &mut |_| ())
        {
            panic!("the heap is corrupt {moment} a collection: {fault}");
        }
    }

    pub fn statistics(&self) -> Statistics {
        let max = self.policy.max() + COPY_OVERRUN;
        let max_eden = self.policy.max_eden_size();
        let eden = self.eden_capacity().max(self.eden.used());
        let survivor = self.survivor.used();
        let old = self.policy.old_limit().min(max - eden - survivor).max(self.old.used());
        Statistics {
            eden: PoolUsage { used: self.eden.used(), committed: eden, max: max_eden },
            survivor: PoolUsage { used: survivor, committed: survivor, max: max_eden / 2 },
            old: PoolUsage { used: self.old.used(), committed: old, max },
            minor: self.minor_history.totals,
            full: self.full_history.totals,
        }
    }
}

//! Marking: finds what is alive, on any number of threads, either beside the program or with the world stopped.
//!
//! Beside the program it leaves the nursery to minor collections, which hand it every old object that they see. The
//! write barrier hands it those that are stored outside the nursery. So when it has no work left just after a minor
//! collection, with the world still stopped, it has marked everything that can be reached.

mod marker;
mod settling;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::crew::Backoff;
use crate::layout::{OBJECT_ALIGNMENT, YOUNG_START_REFERENCE};
use crate::live_map::LiveMap;
use crate::object::{ObjectRef, Slot};
use crate::references::{ReferenceLayout, SoftReferences};
use crate::roots::Globals;
use crate::work_pool::WorkPool;
pub(crate) use marker::Grey;
use marker::Marker;
use settling::{Chain, Discovered};

/// Roots go into the pool in packets of this many.
const ROOT_PACKET: usize = 1024;
/// Nothing slows a thread that only stores, so after this many each object is queued once at most.
const MAX_REPEATED_STORES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    OutsideNursery,
    Everything,
}

pub(crate) struct Marking {
    pub marks: Arc<LiveMap>,
    globals: &'static dyn Globals,
    reach: Reach,
    /// Objects with a higher reference count as alive, and are not traced.
    last_traced: u32,
    layout: Option<ReferenceLayout>,
    soft: SoftReferences,
    pool: WorkPool<Grey>,
    discovered: Mutex<Discovered>,
    /// Once weak references are cleared, the rest count as strong.
    is_discovering: AtomicBool,
    /// The weak and soft references that were discovered beside the program.
    weak_references: OnceLock<LiveMap>,
    /// References await their clearing, and nothing may be traced until then.
    is_clearing: AtomicBool,
    cleared: Mutex<Chain>,
    /// How many objects the program has handed over and, once those are many, which.
    stored_count: AtomicUsize,
    stored: OnceLock<LiveMap>,
    is_abandoned: AtomicBool,
    traced_bytes: AtomicUsize,
    busy_nanos: AtomicU64,
}

impl Marking {
    pub fn new(
        marks: LiveMap,
        globals: &'static dyn Globals,
        reach: Reach,
        layout: Option<ReferenceLayout>,
        soft: SoftReferences,
    ) -> Self {
        Self {
            marks: Arc::new(marks),
            globals,
            last_traced: if reach == Reach::Everything { u32::MAX } else { YOUNG_START_REFERENCE - 1 },
            reach,
            stored_count: AtomicUsize::new(0),
            stored: OnceLock::new(),
            layout,
            weak_references: OnceLock::new(),
            is_clearing: AtomicBool::new(false),
            cleared: Mutex::default(),
            soft,
            pool: WorkPool::new(),
            discovered: Mutex::default(),
            is_discovering: AtomicBool::new(true),
            is_abandoned: AtomicBool::new(false),
            traced_bytes: AtomicUsize::new(0),
            busy_nanos: AtomicU64::new(0),
        }
    }

    /// The bytes of the heap objects that it has marked by tracing.
    pub fn traced_bytes(&self) -> usize {
        self.traced_bytes.load(Relaxed)
    }

    /// The time that all threads have spent on it.
    pub fn busy_time(&self) -> Duration {
        Duration::from_nanos(self.busy_nanos.load(Relaxed))
    }

    #[inline(always)]
    fn traces(&self, object: ObjectRef) -> bool {
        object.bits() <= self.last_traced
    }

    #[inline]
    pub fn is_live(&self, object: ObjectRef) -> bool {
        !self.traces(object)
            || self.marks.is_marked(object)
            || !(object.is_in_heap() || self.globals.can_unload(object))
    }

    /// Hands over objects that are alive, and may be marked already.
    pub fn add(&self, packet: Vec<Grey>) {
        self.pool.add(packet);
    }

    /// As [`Self::add`], for what the program stores, which is mostly marked and might outrun the markers otherwise.
    pub fn add_unmarked(&self, objects: impl Iterator<Item = ObjectRef> + Clone) {
        let traced = objects.filter(|&object| self.traces(object));
        traced.clone().for_each(|object| self.marks.prefetch(object));
        let stored =
            (self.stored_count.load(Relaxed) > MAX_REPEATED_STORES).then(|| self.stored.get_or_init(LiveMap::new));
        let is_new = |object| stored.is_none_or(|stored| stored.claim(object, OBJECT_ALIGNMENT));
        let packet: Vec<_> = traced.filter(|&it| !self.marks.is_marked(it) && is_new(it)).map(Grey::from).collect();
        self.stored_count.fetch_add(packet.len(), Relaxed);
        self.add(packet);
    }

    pub fn add_roots(&self, for_each_slot: impl FnOnce(&mut dyn FnMut(Slot))) {
        let mut packet = Vec::new();
        for_each_slot(&mut |slot| {
            packet.extend(slot.acquire().filter(|&object| self.traces(object)).map(Grey::from));
            if packet.len() == ROOT_PACKET {
                self.add(std::mem::take(&mut packet));
            }
        });
        self.add(packet);
    }

    pub fn add_global_roots(&self) {
        self.add_roots(|visit| self.globals.strong_slots(visit));
    }

    /// Marks until no work is left, and says so, or until the deadline.
    pub fn work(&self, deadline: Option<Instant>) -> bool {
        let mut marker = Marker::new(self, deadline);
        let is_early = || deadline.is_none_or(|deadline| Instant::now() < deadline);
        let backoff = std::cell::RefCell::new(Backoff::default());
        let may_trace = || {
            if deadline.is_none() && self.is_clearing() {
                self.finish_clearing();
            }
            !self.is_clearing()
        };
        let work = |packet| {
            if !may_trace() {
                self.add(packet);
                return false;
            }
            backoff.take();
            marker.trace(packet);
            is_early()
        };
        may_trace()
            && self.pool.work_off(work, || {
                backoff.borrow_mut().wait();
                is_early()
            })
    }

    /// Returns once no thread looks at an object for it any more. [`Self::hand_over`] may still have references.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Relaxed);
        self.work(None);
        *self.discovered.lock() = Discovered::default();
    }
}

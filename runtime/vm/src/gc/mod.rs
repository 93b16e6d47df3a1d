//! The VM's side of collection: stopping the world, slowing a thread that outruns marking, and following up.

mod caretaker;

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rjvm_heap::{Aim, Chore, Collection, ObjectRef, Outcome, Request, SoftClock, Statistics};

use crate::exception::Result;
use crate::known::KnownField;
use crate::threads::{Thread, World, monitor};
use crate::{foreign, vm};

/// Under `--stress=gc`, the chances against a collection at a slow allocation, and against that one being full or
/// beginning a marking.
const STRESS_MINOR_ODDS: u64 = 2;
const STRESS_FULL_ODDS: u64 = 32;
const STRESS_MARKING_ODDS: u64 = 8;
/// Each collection verifies the whole heap, so they get rarer by one part for each this many bytes in use.
const STRESS_BYTES_PER_ODD: usize = 512 << 10;
/// They also get rarer as they add up, or a program that allocates gigabytes would never end.
const STRESS_COLLECTIONS_PER_FACTOR: u64 = 1024;

/// A thread that outruns marking helps with it once for each this many bytes that it allocates.
const ASSIST_SIZE: usize = 256 << 10;

static SOFT_CLOCK: KnownField = KnownField::new("java/lang/ref/SoftReference", "clock");
static SOFT_TIMESTAMP: KnownField = KnownField::new("java/lang/ref/SoftReference", "timestamp");

static PENDING_LOCK: Mutex<()> = Mutex::new(());
static REFERENCES_PENDING: Condvar = Condvar::new();

impl World<'_> {
    /// Visits each object in the heap that can be reached. `visit` must not call into the heap.
    pub fn for_each_object(&mut self, visit: impl FnMut(ObjectRef)) {
        let heap = &vm().heap;
        self.threads().for_each(|thread| heap.retire(&mut thread.mutator));
        // SAFETY: the world is stopped, every mutator is retired, and `World` reports all roots.
        unsafe { heap.for_each_object(self, visit) }
    }
}

pub fn collect(thread: &mut Thread, request: Request) -> Outcome {
    let heap = &vm().heap;
    connect_soft_clock();
    let collect = |world: &mut World<'_>| {
        world.threads().for_each(|thread| heap.retire(&mut thread.mutator));
        // SAFETY: the world is stopped, every mutator is retired, and `World` reports all roots.
        let outcome = crate::gc_history::record(request, || unsafe { heap.collect(request, world) });
        heap.resume(world.threads().map(|thread| &mut thread.mutator));
        monitor::deflate_idle(world);
        outcome
    };
    let outcome = loop {
        if let Some(outcome) = foreign::without_critical_sections(thread, collect) {
            break outcome;
        }
        let outcome = heap.serve_without_moving(request);
        let is_full = outcome.allocation.is_none() && matches!(request, Request::Allocate(_));
        if !is_full || thread.is_in_critical_section() {
            break outcome;
        }
    };
    if heap.has_pending_references() {
        drop(PENDING_LOCK.lock());
        REFERENCES_PENDING.notify_all();
    }
    caretaker::note(&outcome);
    if outcome.collection > Some(Collection::Minor) {
        caretaker::sweep_strings();
    }
    outcome
}

fn connect_soft_clock() {
    static IS_CONNECTED: AtomicBool = AtomicBool::new(false);
    if !IS_CONNECTED.load(Ordering::Relaxed) && SOFT_CLOCK.class().if_loaded().is_some() {
        // SAFETY: the field is a static `long` of a class that is never unloaded.
        let clock = unsafe { AtomicI64::from_ptr(SOFT_CLOCK.get().static_address() as usize as *mut i64) };
        vm().heap.set_soft_clock(SoftClock { clock, timestamp: SOFT_TIMESTAMP.get().offset });
        IS_CONNECTED.store(true, Ordering::Relaxed);
    }
}

/// A full collection that the program or a tool has asked for. It waits for critical sections, unless one seems to be
/// waiting for it.
pub fn collect_on_request(thread: &mut Thread) {
    const ATTEMPTS: u32 = 30;
    (0..ATTEMPTS).any(|_| collect(thread, Request::Full).collection.is_some());
    crate::unloading::finish(thread);
}

/// As [`collect_on_request`], and it clears soft references too.
pub(crate) fn collect_thoroughly(thread: &mut Thread) {
    // The heap tries everything before it refuses an allocation.
    collect(thread, Request::Allocate(rjvm_heap::layout::MAX_HEAP_SIZE));
    crate::unloading::finish(thread);
}

/// `System.gc()`. Where pauses have to be short, only the caller waits.
pub fn collect_for_program(thread: &mut Thread) {
    let options = vm().options.collector;
    if options.is_explicit_concurrent.unwrap_or(options.aim == Aim::ShortPauses) {
        await_marking(thread);
        crate::unloading::finish(thread);
    } else {
        collect_on_request(thread);
    }
}

fn await_marking(thread: &mut Thread) {
    const POLL_TIME: Duration = Duration::from_millis(2);
    let outcome = collect(thread, Request::Marking);
    let markings = match outcome.collection {
        // The one under way may have seen what has died since.
        Some(Collection::Minor) if !outcome.has_begun_marking => 2,
        Some(Collection::Minor | Collection::EndOfMarking) => 1,
        _ => return,
    };
    let before = vm().heap.statistics();
    let is_awaited = |now: Statistics| now.markings.count < before.markings.count + markings && now.full == before.full;
    while is_awaited(vm().heap.statistics()) {
        thread.blocking(|| std::thread::sleep(POLL_TIME));
        if matches!(vm().heap.next_chore(), Chore::Collect(_)) && collect(thread, Request::Minor).collection.is_none() {
            return;
        }
    }
}

/// Has the old space marked soon, so that dead classes are found.
pub fn request_marking() {
    vm().heap.request_marking();
    caretaker::wake();
}

/// Blocks until a collection has left references for the reference handler.
pub fn wait_for_pending_references(thread: &mut Thread) {
    thread
        .blocking(|| REFERENCES_PENDING.wait_while(&mut PENDING_LOCK.lock(), |()| !vm().heap.has_pending_references()));
}

fn stress_odds() -> u64 {
    let heap = vm().heap.statistics();
    let factor = 1 + heap.minor.count / STRESS_COLLECTIONS_PER_FACTOR;
    factor * STRESS_MINOR_ODDS.max((heap.total().used / STRESS_BYTES_PER_ODD) as u64)
}

/// Zeroed memory when the thread's buffer is used up. The caller initialises it before the next safepoint.
#[cold]
pub(crate) fn allocate_slowly(thread: &mut Thread, size: usize) -> Result<usize> {
    if vm().options.stress.gc && thread.next_random().is_multiple_of(stress_odds()) {
        let is_full = thread.next_random().is_multiple_of(STRESS_FULL_ODDS);
        if thread.next_random().is_multiple_of(STRESS_MARKING_ODDS) {
            vm().heap.request_marking();
        }
        collect(thread, if is_full { Request::Full } else { Request::Minor });
    }
    for _ in 0..size.div_ceil(ASSIST_SIZE) {
        if !vm().heap.is_behind(&thread.mutator) {
            break;
        }
        thread.blocking(|| vm().heap.assist());
    }
    if let Some(address) = vm().heap.allocate_slow(&mut thread.mutator, size) {
        return Ok(address);
    }
    let grant = collect(thread, Request::Allocate(size)).allocation.ok_or_else(|| thread.throw_out_of_memory())?;
    thread.mutator.count_allocation(size);
    Ok(grant.into_zeroed())
}

//! The VM's side of collection: stopping the world, naming the roots, and following up.

use parking_lot::{Condvar, Mutex};
use rjvm_heap::{Collection, ObjectRef, Outcome, Request};

use crate::exception::Result;
use crate::objects::string;
use crate::threads::{Thread, World, monitor};
use crate::{foreign, vm};

/// Under `--stress=gc`, the chances against a collection at a slow allocation, and against that one being full.
const STRESS_MINOR_ODDS: u64 = 2;
const STRESS_FULL_ODDS: u64 = 32;
/// Each collection verifies the whole heap, so they get rarer by one part for each this many bytes in use.
const STRESS_BYTES_PER_ODD: usize = 512 << 10;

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
    let collect = |world: &mut World<'_>| {
        world.threads().for_each(|thread| heap.retire(&mut thread.mutator));
        // SAFETY: the world is stopped, every mutator is retired, and `World` reports all roots.
        let outcome = crate::gc_history::record(request, || unsafe { heap.collect(request, world) });
        if outcome.collection > Some(Collection::Minor) {
            string::sweep_interned();
        }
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
    outcome
}

/// A full collection that the program or a tool has asked for. It waits for critical sections, unless one seems to be
/// waiting for it.
pub fn collect_on_request(thread: &mut Thread) {
    const ATTEMPTS: u32 = 30;
    (0..ATTEMPTS).any(|_| collect(thread, Request::Full).collection.is_some());
}

/// Has the old space marked soon, so that dead classes are found.
pub fn request_marking() {
    vm().heap.request_marking();
}

/// Blocks until a collection has left references for the reference handler.
pub fn wait_for_pending_references(thread: &mut Thread) {
    thread
        .blocking(|| REFERENCES_PENDING.wait_while(&mut PENDING_LOCK.lock(), |()| !vm().heap.has_pending_references()));
}

fn stress_odds() -> u64 {
    STRESS_MINOR_ODDS.max((vm().heap.statistics().total().used / STRESS_BYTES_PER_ODD) as u64)
}

/// Zeroed memory when the thread's buffer is used up. The caller initialises it before the next safepoint.
#[cold]
pub(crate) fn allocate_slowly(thread: &mut Thread, size: usize) -> Result<usize> {
    if vm().options.stress.gc && thread.next_random().is_multiple_of(stress_odds()) {
        let is_full = thread.next_random().is_multiple_of(STRESS_FULL_ODDS);
        collect(thread, if is_full { Request::Full } else { Request::Minor });
    }
    if let Some(address) = vm().heap.allocate_slow(&mut thread.mutator, size) {
        return Ok(address);
    }
    let address = collect(thread, Request::Allocate(size)).allocation.ok_or_else(|| thread.throw_out_of_memory())?;
    thread.mutator.count_allocation(size);
    Ok(address)
}

//! The processor time and memory that threads have used.

use rjvm_vm::host;
use rjvm_vm::known::KnownField;
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::Thread;
use rustc_hash::FxHashMap;

use crate::system::threads::{registry, snapshot};

/// In place of a thread's id: the caller or, when resetting, every thread.
const IMPLIED: i64 = 0;
/// The measure of a thread that is not alive.
const ABSENT: i64 = -1;

static ID: KnownField = KnownField::new("java/lang/Thread", "tid");

pub fn id_of(object: Handle) -> i64 {
    object.get(ID.get())
}

/// The live platform thread with each id.
fn find(thread: &mut Thread, ids: &[i64]) -> Vec<Option<Handle>> {
    let live = registry::platform_threads(thread);
    let by_id: FxHashMap<i64, Handle> = live.into_iter().map(|object| (id_of(object), object)).collect();
    ids.iter().map(|id| by_id.get(id).copied()).collect()
}

/// The live platform thread with each id in a `long[]`.
pub(super) fn find_all(thread: &mut Thread, ids: Handle) -> Vec<Option<Handle>> {
    let ids = ids.elements::<i64>(thread).to_vec();
    find(thread, &ids)
}

fn store(thread: &mut Thread, array: Handle, measures: Vec<i64>) {
    array.elements_mut(thread).iter_mut().zip(measures).for_each(|(cell, measure)| *cell = measure);
}

fn allocated_by(thread: &Thread) -> i64 {
    thread.mutator.allocated_bytes() as i64
}

fn allocated_by_each(thread: &mut Thread, objects: &[Option<Handle>]) -> Vec<i64> {
    snapshot::inspect(thread, objects, allocated_by).into_iter().map(|bytes| bytes.unwrap_or(ABSENT)).collect()
}

pub(super) fn allocated_bytes(thread: &mut Thread, id: i64) -> i64 {
    if id == IMPLIED {
        return allocated_by(thread);
    }
    let objects = find(thread, &[id]);
    allocated_by_each(thread, &objects)[0]
}

pub(super) fn fill_allocated_bytes(thread: &mut Thread, ids: Handle, results: Handle) {
    let objects = find_all(thread, ids);
    let measures = allocated_by_each(thread, &objects);
    store(thread, results, measures);
}

pub(super) fn total_allocated_bytes(thread: &mut Thread) -> i64 {
    thread.stop_the_world(|world| {
        let by_live: i64 = snapshot::stopped(world).into_values().map(allocated_by).sum();
        by_live + registry::census().allocated_by_ended as i64
    })
}

/// Nanoseconds, from the clock that Linux keeps for each thread.
pub fn read_cpu_clock(os_id: Option<libc::pid_t>, includes_system: bool) -> i64 {
    const OF_THREAD: i32 = 4;
    const USER_TIME: i32 = 1;
    const ALL_TIME: i32 = 2;
    let Some(os_id) = os_id else { return ABSENT };
    let clock = !os_id << 3 | OF_THREAD | if includes_system { ALL_TIME } else { USER_TIME };
    host::read_clock(clock).map_or(ABSENT, |time| time.tv_sec * 1_000_000_000 + time.tv_nsec)
}

fn os_id(thread: &Thread, object: Option<Handle>) -> Option<libc::pid_t> {
    registry::shared(thread, object?)?.os_id()
}

pub(super) fn cpu_time(thread: &mut Thread, id: i64, includes_system: bool) -> i64 {
    let object = if id == IMPLIED { thread.carrier() } else { find(thread, &[id])[0] };
    read_cpu_clock(os_id(thread, object), includes_system)
}

pub(super) fn fill_cpu_times(thread: &mut Thread, ids: Handle, results: Handle, includes_system: bool) {
    let objects = find_all(thread, ids);
    let measures = objects.into_iter().map(|object| read_cpu_clock(os_id(thread, object), includes_system)).collect();
    store(thread, results, measures);
}

pub(super) fn reset_stall_times(thread: &mut Thread, id: i64) {
    let objects = registry::platform_threads(thread).into_iter();
    let chosen = objects.filter(|&object| id == IMPLIED || id_of(object) == id);
    for shared in chosen.filter_map(|object| registry::shared(thread, object)) {
        shared.blocked.reset_time();
        shared.waited.reset_time();
    }
}

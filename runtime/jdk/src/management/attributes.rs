//! The numbers and switches that the management interface names by code.

use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use rjvm_vm::exception::Result;
use rjvm_vm::log::Topic;
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::{TIME_STALLS, Thread};
use rjvm_vm::{compiled, host, statistics, unloading, vm};

use super::{flags, memory, thread_usage, unsupported};
use crate::system::threads::registry;

const CLASSES_LOADED: i32 = 1;
const CLASSES_UNLOADED: i32 = 2;
const THREADS_STARTED: i32 = 3;
const THREADS_LIVE: i32 = 4;
const THREADS_PEAK: i32 = 5;
const DAEMON_THREADS: i32 = 6;
const START_TIME: i32 = 7;
const COMPILATION_TIME: i32 = 8;
const COLLECTION_TIME: i32 = 9;
const COLLECTION_COUNT: i32 = 10;
const UPTIME: i32 = 11;
const FLAG_COUNT: i32 = 104;
const PROCESS_ID: i32 = 201;
const PHYSICAL_MEMORY: i32 = 202;
const COLLECTOR_ATTRIBUTE_COUNT: i32 = 401;

const VERBOSE_GC: i32 = 21;
const VERBOSE_CLASS: i32 = 22;
const CONTENTION_MONITORING: i32 = 23;
const CPU_TIME: i32 = 24;
const ALLOCATED_MEMORY: i32 = 25;

const RESET_PEAK_THREADS: i32 = 801;
const RESET_CONTENTION_TIME: i32 = 803;
const RESET_PEAK_POOL_USAGE: i32 = 805;

// These only tell the library whether to ask: measuring costs nothing.
static REPORTS_CPU_TIME: AtomicBool = AtomicBool::new(true);
static REPORTS_ALLOCATION: AtomicBool = AtomicBool::new(true);

/// Since 1970.
static STARTED: LazyLock<Duration> =
    LazyLock::new(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(vm().started.elapsed()));

pub(super) fn milliseconds(time: Duration) -> i64 {
    time.as_millis() as i64
}

pub(super) fn optional_support(_: &mut Thread, features: *mut u32) -> i32 {
    /// All nine features.
    const SUPPORTED: u32 = 0b1_1111_1111;
    // SAFETY: the library passes a `jmmOptionalSupport`, which is 32 bits.
    unsafe { features.write(SUPPORTED) };
    0
}

/// `bean` is a collector for the attributes that belong to one.
pub(super) fn long(thread: &mut Thread, bean: Option<Handle>, attribute: i32) -> Result<i64> {
    Ok(match attribute {
        CLASSES_LOADED => statistics::classes_loaded() as i64,
        CLASSES_UNLOADED => unloading::classes_unloaded() as i64,
        THREADS_STARTED => registry::census().started as i64,
        THREADS_LIVE => registry::census().live as i64,
        THREADS_PEAK => registry::census().peak as i64,
        DAEMON_THREADS => registry::census().daemons as i64,
        START_TIME => milliseconds(*STARTED),
        COMPILATION_TIME => milliseconds(compiled::total_time()),
        COLLECTION_TIME => milliseconds(memory::collector_totals(thread, bean)?.time),
        COLLECTION_COUNT => memory::collector_totals(thread, bean)?.count as i64,
        UPTIME => milliseconds(vm().started.elapsed()),
        FLAG_COUNT => flags::all().len() as i64,
        PROCESS_ID => std::process::id().into(),
        PHYSICAL_MEMORY => host::memory_limit() as i64,
        COLLECTOR_ATTRIBUTE_COUNT => memory::COLLECTOR_ATTRIBUTES.into(),
        _ => return Err(unsupported(thread, format_args!("HotSpot's internal counter {attribute}"))),
    })
}

fn switch(attribute: i32) -> Option<&'static AtomicBool> {
    match attribute {
        CONTENTION_MONITORING => Some(&TIME_STALLS),
        CPU_TIME => Some(&REPORTS_CPU_TIME),
        ALLOCATED_MEMORY => Some(&REPORTS_ALLOCATION),
        _ => None,
    }
}

pub(super) fn boolean(_: &mut Thread, attribute: i32) -> bool {
    switch(attribute).map_or(attribute == VERBOSE_CLASS && Topic::Load.is_on(), |switch| switch.load(Relaxed))
}

/// Returns the old value.
pub(super) fn set_boolean(thread: &mut Thread, attribute: i32, value: bool) -> Result<bool> {
    match attribute {
        VERBOSE_GC if value => Err(unsupported(thread, "MemoryMXBean.setVerbose")),
        VERBOSE_CLASS if value != Topic::Load.is_on() => Err(unsupported(thread, "ClassLoadingMXBean.setVerbose")),
        _ => Ok(switch(attribute).is_some_and(|switch| switch.swap(value, Relaxed))),
    }
}

/// `subject` is a `jvalue`: a thread's id, or a pool.
pub(super) fn reset_statistic(thread: &mut Thread, subject: i64, statistic: i32) -> Result<bool> {
    match statistic {
        RESET_PEAK_THREADS => registry::reset_peak(),
        RESET_CONTENTION_TIME => thread_usage::reset_stall_times(thread, subject),
        RESET_PEAK_POOL_USAGE => {
            // SAFETY: for this statistic, the library passes the `jobject` of the pool whose method was called.
            let pool = unsafe { Handle::from_cell(subject as *const u32) };
            memory::reset_peak(thread, pool)?;
        }
        _ => return Err(unsupported(thread, format_args!("Resetting statistic {statistic}"))),
    }
    Ok(true)
}

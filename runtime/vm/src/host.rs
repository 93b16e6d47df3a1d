//! Plain requests to the system: the memory and processors that this process may use, its user, clocks, and its end.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::options::Options;

static PROCESSOR_COUNT: OnceLock<usize> = OnceLock::new();
static FOLLOWS_CONTROL_GROUPS: AtomicBool = AtomicBool::new(true);

/// Applies the options that overrule what the system says. It comes before any question.
pub(crate) fn configure(options: &Options) {
    FOLLOWS_CONTROL_GROUPS.store(options.container_support, Ordering::Relaxed);
    if let Some(count) = options.processor_count.or_else(|| (!options.container_support).then(processors_by_affinity)) {
        PROCESSOR_COUNT.get_or_init(|| count);
    }
}

fn processors_by_affinity() -> usize {
    // SAFETY: zeros are an empty set, and the call is told the set's size.
    let count = unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&set), &mut set);
        libc::CPU_COUNT(&set)
    };
    count.max(1) as usize
}

fn system_value(name: libc::c_int) -> usize {
    // SAFETY: a query with no preconditions.
    unsafe { libc::sysconf(name) as usize }
}

pub fn page_size() -> usize {
    system_value(libc::_SC_PAGESIZE)
}

pub fn physical_memory() -> usize {
    system_value(libc::_SC_PHYS_PAGES) * page_size()
}

/// The machine's memory, or the tightest limit of the process's control groups.
pub fn memory_limit() -> usize {
    let physical = physical_memory();
    if !FOLLOWS_CONTROL_GROUPS.load(Ordering::Relaxed) {
        return physical;
    }
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = groups.lines().filter_map(memory_group).flat_map(|(mount, group, file)| {
        let limit =
            move |folder: &Path| fs::read_to_string(Path::new(mount).join(folder).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(limit)
    });
    limits.fold(physical, usize::min)
}

/// For a line of `/proc/self/cgroup` that governs memory: the mount, the group, and the file with its limit.
fn memory_group(line: &str) -> Option<(&'static str, &str, &'static str)> {
    match line.split_once(':')?.1.split_once(':')? {
        ("", group) => Some(("/sys/fs/cgroup", group, "memory.max")),
        ("memory", group) => Some(("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes")),
        _ => None,
    }
}

/// By affinity and control-group quota, as first seen.
pub fn processor_count() -> usize {
    *PROCESSOR_COUNT.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// All of the machine's, whether or not this process may use them.
pub fn online_processors() -> usize {
    system_value(libc::_SC_NPROCESSORS_ONLN)
}

/// The effective one.
pub fn user_id() -> libc::uid_t {
    // SAFETY: a query with no preconditions.
    unsafe { libc::geteuid() }
}

/// `None` if there is no such clock, as for a thread that has ended.
#[inline]
pub fn read_clock(clock: libc::clockid_t) -> Option<libc::timespec> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to `time`.
    (unsafe { libc::clock_gettime(clock, &mut time) } == 0).then_some(time)
}

/// Other threads are running, so exit handlers must not. A signal handler may call it.
pub fn exit_at_once(status: i32) -> ! {
    // The first build of `scripts/build-guided` would write its counts from an exit handler.
    #[cfg(counting)]
    {
        unsafe extern "C" {
            safe fn __llvm_profile_write_file() -> i32;
        }
        __llvm_profile_write_file();
    }
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(status) }
}

//! The part of a thread that other threads may touch while it runs.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::time::{Duration, Instant};

use super::parker::Parker;
use crate::objects::Handle;

/// Whether stalls are timed as well as counted: `ThreadMXBean`'s contention monitoring.
pub static TIME_STALLS: AtomicBool = AtomicBool::new(false);

/// How often, and for how long, a thread has stood still for one kind of reason.
#[derive(Default)]
pub struct Stalls {
    count: AtomicU64,
    nanoseconds: AtomicU64,
}

impl Stalls {
    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    /// Of the stalls that began under [`TIME_STALLS`] and have ended.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Relaxed))
    }

    pub fn reset_time(&self) {
        self.nanoseconds.store(0, Relaxed);
    }

    pub(super) fn record<T>(&self, stall: impl FnOnce() -> T) -> T {
        self.count.store(self.count() + 1, Relaxed);
        let start = TIME_STALLS.load(Relaxed).then(Instant::now);
        let result = stall();
        if let Some(start) = start {
            self.nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        }
        result
    }
}

#[derive(Default)]
pub struct Shared {
    /// `LockSupport`'s permit.
    pub(super) permit: Parker,
    /// Tells a thread in `sleep` or `wait` to look again at why it waits.
    pub(super) wake_up: Parker,
    /// Entering monitors.
    pub blocked: Stalls,
    /// Sleeping, waiting and parking.
    pub waited: Stalls,
    /// The cell of a handle on the object whose monitor the thread is entering or waiting on.
    pub(super) monitor_object: AtomicPtr<u32>,
    os_id: OnceLock<libc::pid_t>,
}

impl Shared {
    pub fn unpark(&self) {
        self.permit.unpark();
    }

    /// Wakes the thread, whose `interrupted` field the caller has set.
    pub fn interrupt(&self) {
        self.wake_up.unpark();
        self.permit.unpark();
    }

    /// The kernel's id for the thread, once it has attached.
    pub fn os_id(&self) -> Option<libc::pid_t> {
        self.os_id.get().copied()
    }

    pub(super) fn bind_to_calling_thread(&self) {
        // SAFETY: it has no preconditions.
        self.os_id.get_or_init(|| unsafe { libc::gettid() });
    }

    pub(super) fn set_monitor_object(&self, object: Option<Handle>) {
        self.monitor_object.store(object.map_or(std::ptr::null_mut(), Handle::cell), Relaxed);
    }
}

//! The lock of an inflated monitor. Platform threads wait for it in the kernel, and virtual threads in a queue.
//!
//! Unlocking clears the bits that say that someone waits, and wakes one thread of each kind, which sets its bit again.
//! Until then the lock is cheap to take and release, so a busy owner does not wake a thread at every turn.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use parking_lot::Mutex;

use super::monitor_table::Waiter;
use super::parker::futex;
use super::virtual_monitors;

pub(super) const LOCKED: i32 = 1;
const HAS_SLEEPERS: i32 = 2;
const HAS_QUEUE: i32 = 4;

pub(super) struct MonitorLock {
    pub(super) state: AtomicI32,
    queue: Mutex<VecDeque<Arc<Waiter>>>,
}

impl MonitorLock {
    pub(super) fn locked() -> Self {
        Self { state: AtomicI32::new(LOCKED), queue: Mutex::default() }
    }

    #[inline]
    pub(super) fn try_lock(&self) -> bool {
        self.state.load(Relaxed) == 0 && self.state.compare_exchange(0, LOCKED, Acquire, Relaxed).is_ok()
    }

    /// Blocks the calling thread, which is in the safe state.
    pub(super) fn lock(&self) {
        if self.try_lock() {
            return;
        }
        loop {
            let state = self.state.fetch_or(LOCKED | HAS_SLEEPERS, AcqRel);
            if state & LOCKED == 0 {
                return;
            }
            futex(&self.state, libc::FUTEX_WAIT, state | HAS_SLEEPERS, None);
        }
    }

    /// Takes the lock for a virtual thread and returns true, or else sees to it that the thread is unblocked later.
    pub(super) fn lock_or_queue(&self, waiter: &Arc<Waiter>) -> bool {
        let mut queue = self.queue.lock();
        let was_free = self.state.fetch_or(LOCKED | HAS_QUEUE, AcqRel) & LOCKED == 0;
        match (was_free, waiter.is_queued.swap(!was_free, Relaxed)) {
            (true, true) => queue.retain(|other| !Arc::ptr_eq(other, waiter)),
            (false, false) => queue.push_back(Arc::clone(waiter)),
            _ => {}
        }
        was_free
    }

    /// For the owner, who has notified a virtual thread.
    pub(super) fn queue(&self, waiter: &Arc<Waiter>) {
        let was_free = self.lock_or_queue(waiter);
        debug_assert!(!was_free);
    }

    /// For whoever holds it.
    #[inline]
    pub(super) fn unlock(&self) {
        let state = self.state.swap(0, AcqRel);
        if state != LOCKED {
            self.wake(state);
        }
    }

    /// One of each kind, as the virtual thread may have no carrier until a platform thread has had the lock.
    #[cold]
    fn wake(&self, state: i32) {
        if state & HAS_SLEEPERS != 0 {
            futex(&self.state, libc::FUTEX_WAKE, 1, None);
        }
        if state & HAS_QUEUE != 0 {
            let next = self.queue.lock().pop_front().inspect(|next| next.is_queued.store(false, Relaxed));
            next.into_iter().for_each(virtual_monitors::unblock);
        }
    }
}
